// A few milliseconds of sorting, of which -DPERCENT=105 does 5% more. The output is the same.
#include <stdio.h>
#include <stdlib.h>

#ifndef PERCENT
#define PERCENT 100
#endif

enum {
	COUNT = 1500
};

static int compare(const void *a, const void *b)
{
	return (*(const unsigned *)a > *(const unsigned *)b) -
	       (*(const unsigned *)a < *(const unsigned *)b);
}

int main(void)
{
	static unsigned numbers[COUNT];
	for (int pass = PERCENT; pass > 0; pass--) {
		unsigned state = (unsigned)pass;
		for (int i = 0; i < COUNT; i++)
			numbers[i] = state = state * 1664525 + 1013904223;
		qsort(numbers, COUNT, sizeof(*numbers), compare);
	}
	printf("%u\n", numbers[COUNT / 2]);
}
