// The main program of a proxy: it checks and times the functions that `rekindle tune train` wrote.
//
//	proxy ELEMENTS NUM_SETS NUM_PLACES ROUNDS BRANCHY
//
// ELEMENTS has a letter for each variant's type. It prints a line for each option set, 1 if its
// results are those of set 0 and else 0. Then for each round it prints each set's speedup over set
// 0, as a geometric mean over the variants and over short and long loops. Set 0's own figure comes
// from timing it twice, and so shows the noise.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef double proxy(void **arrays, int n, int m, int factor);
// By variant, then set, then place. Where a loop lies within a cache line can matter more than any
// option, so each function is there several times, at different offsets.
extern proxy *const proxies[];

enum {
	SOURCE = 1 << 15, // elements; too many for a branch predictor to learn
	TARGET = 4096,
	OUTER_ROUNDS = 3,
	CALLEE_ROUNDS = 8,
	BATCH_NANOSECONDS = 40000,
	MAX_SETS = 32,
	MAX_ROUNDS = 99,
};

static _Alignas(64) char sources[(SOURCE + TARGET) * sizeof(double)];
static _Alignas(64) char targets[2][TARGET * sizeof(double) + 1216];
static int zeros[TARGET];
static size_t element_size;
static int num_sets, num_places;
static unsigned window_step;
static volatile double sink;

int opaque_int(int value);
float opaque_float(float value);

// A callee does some work, or else the cost of the loop around it would seem to matter.
int opaque_int(int value)
{
	for (volatile int round = 0; round < CALLEE_ROUNDS; round++)
		value = value / 2 + (round & 5);
	return value;
}

float opaque_float(float value)
{
	return value * 0.5F + (float)opaque_int((int)value);
}

static void fill(char element)
{
	uint64_t state = 1;
	element_size = element == 'd'	? sizeof(double)
		       : element == 's' ? sizeof(short)
					: sizeof(int);
	for (size_t i = 0; i < SOURCE + TARGET; i++) {
		state = state * 6364136223846793005U + 1442695040888963407U;
		int number = (int)(state >> 59);
		union {
			int i;
			short s;
			float f;
			double d;
		} value = {number};
		if (element == 's')
			value.s = (short)number;
		else if (element == 'f')
			value.f = (float)number + 0.1F;
		else if (element == 'd')
			value.d = number + 0.1;
		memcpy(sources + i * element_size, &value, element_size);
	}
}

// Counts vary from call to call, as they do in real programs.
static double run(proxy *function, int is_long, unsigned calls)
{
	double sum = 0;
	for (unsigned call = 0; call < calls; call++) {
		char *window = sources + call * window_step % SOURCE * element_size;
		void *arrays[] = {targets[0],
				  targets[1],
				  window,
				  window + 656 * element_size,
				  window + 1328 * element_size,
				  zeros};
		int extra = (int)(call * 7 % 16);
		sum += function(arrays, is_long ? 400 + extra : 24 + extra, OUTER_ROUNDS, 3);
	}
	return sum;
}

static uint64_t result_of(proxy *function)
{
	memset(targets, 0, sizeof(targets));
	double sum = run(function, 1, 2) + run(function, 0, 3);
	uint64_t hash, word;
	memcpy(&hash, &sum, sizeof(hash));
	for (size_t at = 0; at < sizeof(targets); at += sizeof(word)) {
		memcpy(&word, (char *)targets + at, sizeof(word));
		hash = (hash ^ hash >> 31 ^ word) * 0x9e3779b97f4a7c15U;
	}
	return hash;
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_places(proxy *const *places, int is_long, unsigned calls)
{
	double total = 1;
	for (int place = 0; place < num_places; place++) {
		sink = run(places[place], is_long, calls / 4 + 1);
		double start = now();
		sink = run(places[place], is_long, calls);
		total += now() - start;
	}
	return total;
}

static void time_rounds(proxy *const *sets, int is_long, int rounds, double logs[][MAX_SETS])
{
	double each = time_places(sets, is_long, 16) / num_places / 16;
	unsigned calls = (unsigned)(BATCH_NANOSECONDS / each) + 1;
	for (int round = 0; round < rounds; round++) {
		double time[MAX_SETS + 1] = {0};
		for (int turn = 0; turn <= num_sets; turn++) {
			int set = (turn + round) % (num_sets + 1);
			time[set] = time_places(sets + (size_t)(set % num_sets * num_places),
						is_long, calls);
		}
		for (int set = 0; set < num_sets; set++)
			logs[round][set] += log(time[num_sets] / time[set]);
	}
}

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	static double logs[MAX_ROUNDS][MAX_SETS];
	static int differs[MAX_SETS];
	if (argc != 6)
		return 2;
	int variants = (int)strlen(argv[1]), rounds = number(argv[4]);
	num_sets = number(argv[2]), num_places = number(argv[3]);
	if (num_sets < 1 || num_sets > MAX_SETS || num_places < 1 || rounds > MAX_ROUNDS)
		return 2;
	for (int variant = 0; variant < variants; variant++) {
		proxy *const *sets = proxies + (size_t)(variant * num_sets * num_places);
		fill(argv[1][variant]);
		window_step = variant && number(argv[5]) ? 416 : 0;
		for (int set = 1; set < num_sets; set++)
			differs[set] |=
				result_of(sets[(size_t)(set * num_places)]) != result_of(sets[0]);
		time_rounds(sets, 0, rounds, logs);
		time_rounds(sets, 1, rounds, logs);
	}
	for (int set = 0; set < num_sets; set++)
		printf("%d\n", !differs[set]);
	for (int round = 0; round < rounds; round++)
		for (int set = 0; set < num_sets; set++)
			printf("%f\n", exp(logs[round][set] / (2 * variants)));
	return 0;
}
