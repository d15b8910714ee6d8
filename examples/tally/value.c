// Conversion, ordering and hashing of dynamically typed values.
#include <stdio.h>
#include <stdlib.h>

#include "tally.h"

double as_real(struct value value)
{
	if (value.type == TYPE_TEXT)
		return strtod(value.text, NULL);
	if (value.type == TYPE_NULL)
		return 0;
	return value.type == TYPE_REAL ? value.real : (double)value.integer;
}

static const char *format_number(int64_t number, int decimals)
{
	char *digit = (char *)scratch_alloc(32) + 31;
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	for (int place = 0; rest || place <= decimals; place++) {
		if (decimals && place == decimals)
			*--digit = '.';
		*--digit = (char)('0' + rest % 10);
		rest /= 10;
	}
	if (number < 0)
		*--digit = '-';
	return digit;
}

static const char *format_real(double real)
{
	if (!(real > -1e15 && real < 1e15)) {
		char *text = scratch_alloc(32);
		snprintf(text, 32, "%g", real);
		return text;
	}
	return format_number((int64_t)(real * 100 + (real < 0 ? -0.5 : 0.5)), 2);
}

const char *as_text(struct value value)
{
	switch (value.type) {
	case TYPE_INTEGER:
		return format_number(value.integer, 0);
	case TYPE_REAL:
		return format_real(value.real);
	case TYPE_TEXT:
		return value.text;
	default:
		return "";
	}
}

bool is_true(struct value value)
{
	return value.type == TYPE_INTEGER ? value.integer != 0 : as_real(value) != 0;
}

static int compare_text(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return (unsigned char)*a - (unsigned char)*b;
}

// Null sorts first, then numbers, then text.
int compare(struct value a, struct value b)
{
	if (a.type == TYPE_NULL || b.type == TYPE_NULL)
		return (a.type != TYPE_NULL) - (b.type != TYPE_NULL);
	if (a.type == TYPE_TEXT && b.type == TYPE_TEXT)
		return compare_text(a.text, b.text);
	if (a.type == TYPE_TEXT || b.type == TYPE_TEXT)
		return a.type == TYPE_TEXT ? 1 : -1;
	if (a.type == TYPE_INTEGER && b.type == TYPE_INTEGER)
		return (a.integer > b.integer) - (a.integer < b.integer);
	double x = as_real(a), y = as_real(b);
	return (x > y) - (x < y);
}

uint32_t hash(struct value value)
{
	uint32_t sum = 0;
	if (value.type != TYPE_TEXT) {
		double real = as_real(value);
		return real > -1e15 && real < 1e15 ? (uint32_t)(int64_t)real : 0;
	}
	for (const char *c = value.text; *c; c++)
		sum = sum * 31 + (unsigned char)*c;
	return sum;
}
