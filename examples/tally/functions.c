// Built-in scalar and aggregate functions.
#include <string.h>

#include "tally.h"

enum {
	ABS,
	COALESCE,
	LEFT,
	LENGTH,
	UPPER,
	COUNT,
	SUM,
	AVG,
	MIN,
	MAX,
	NUM_FUNCTIONS
};

static const struct {
	const char *name;
	int arity;
} functions[NUM_FUNCTIONS] = {
	{"abs", 1},   {"coalesce", 2}, {"left", 2}, {"length", 1}, {"upper", 1},
	{"count", 1}, {"sum", 1},      {"avg", 1},  {"min", 1},	   {"max", 1},
};

void bind_function(struct expr *call)
{
	while (compare(TEXT(functions[call->index].name), call->value) != 0) {
		if (++call->index == NUM_FUNCTIONS)
			fail("no function named %s", call->value.text);
	}
	if (functions[call->index].arity != (call->right ? 2 : 1))
		fail("wrong number of arguments to %s", call->value.text);
	if (call->index >= COUNT)
		call->node = NODE_AGGREGATE;
}

static const char *upper(const char *text)
{
	char *copy = scratch_text(text, strlen(text));
	for (char *c = copy; *c; c++) {
		if (*c >= 'a' && *c <= 'z')
			*c -= 'a' - 'A';
	}
	return copy;
}

static const char *left(const char *text, double most)
{
	size_t length = 0;
	while (text[length] && (double)length < most)
		length++;
	return scratch_text(text, length);
}

struct value call_function(int function, struct value a, struct value b)
{
	if (a.type == TYPE_NULL)
		return function == COALESCE ? b : a;
	switch (function) {
	case ABS:
		if (a.type == TYPE_INTEGER && a.integer != INT64_MIN)
			return INTEGER(a.integer < 0 ? -a.integer : a.integer);
		return REAL(__builtin_fabs(as_real(a)));
	case LEFT:
		return TEXT(left(as_text(a), as_real(b)));
	case LENGTH:
		return INTEGER((int64_t)strlen(as_text(a)));
	case UPPER:
		return TEXT(upper(as_text(a)));
	default:
		return a;
	}
}

void accumulate(int function, struct accumulator *state, struct value value)
{
	if (value.type == TYPE_NULL)
		return;
	if (state->count++ == 0) { // NOLINT(bugprone-branch-clone)
		state->value = value;
	} else if (function == SUM || function == AVG) {
		if (state->value.type == TYPE_INTEGER && value.type == TYPE_INTEGER)
			state->value.integer += value.integer;
		else
			state->value = REAL(as_real(state->value) + as_real(value));
	} else if (function != COUNT && (compare(value, state->value) < 0) == (function == MIN)) {
		state->value = value;
	}
}

struct value accumulated(int function, const struct accumulator *state)
{
	if (function == COUNT)
		return INTEGER(state->count);
	if (function == AVG && state->count)
		return REAL(as_real(state->value) / (double)state->count);
	return state->value;
}
