// arguments RANGE CALLS: calls a function of one parameter with random values below RANGE, and
// prints how often it passed each of the first five, then how often the value changed.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t counts[8], last, changes;

__attribute__((noipa)) static void take(uint64_t value)
{
	counts[value < 5 ? value : 5]++;
	changes += value != last;
	last = value;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint64_t range = strtoull(argv[1], NULL, 10), seed = 0;
	// The first value is 0, which is no change.
	for (uint64_t calls = strtoull(argv[2], NULL, 10); calls--;) {
		take((seed >> 32) * range >> 32);
		seed = seed * 6364136223846793005U + 1442695040888963407U;
	}
	for (int i = 0; i < 5; i++)
		printf("%" PRIu64 " ", counts[i]);
	printf("%" PRIu64 "\n", changes);
	return 0;
}
