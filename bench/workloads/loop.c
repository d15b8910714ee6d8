// Times one function of a packaged source for `bench/run tune-loops`, and prints a hash of its
// results and then the nanoseconds that a call took.
//
//	loop NUMBER SECONDS [BATCHES]
//
// With BATCHES it does that much work, and prints only the hash. The benchmark writes `run_loops`,
// each of which calls a function on these arrays.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	LENGTH = 8192,
	MARGIN = 64 // some functions read a few elements before their input
};

struct inputs {
	int *i32, *bits, *small;
	int64_t *i64;
	short *i16;
	float *f32;
	unsigned char *bytes, *small_bytes;
	void *out;
};

typedef uint64_t loop_runner(const struct inputs *in, long calls);
extern loop_runner *const run_loops[];

static _Alignas(64) struct {
	int i32[LENGTH + 80], bits[LENGTH + 80], small[LENGTH + 80];
	int64_t i64[LENGTH + 40];
	short i16[LENGTH + 160];
	float f32[LENGTH + 80];
	unsigned char bytes[LENGTH + 320], small_bytes[LENGTH + 320];
	float out[LENGTH];
} data;

static void fill(void)
{
	uint64_t state = 1;
	for (int i = 0; i < LENGTH; i++) {
		state = state * 6364136223846793005U + 1442695040888963407U;
		int number = (int)(state >> 52);
		data.i32[i] = number - 2048;
		data.bits[i] = number & 1;
		data.small[i] = number & 15;
		data.i64[i] = number;
		data.i16[i] = (short)(number - 2048);
		data.f32[i] = (float)number / 4096;
		data.bytes[i] = (unsigned char)number;
		data.small_bytes[i] = number & 15;
		data.out[i] = (float)number / 64;
	}
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	struct inputs in = {data.i32 + MARGIN, data.bits,	 data.small,
			    data.i64,	       data.i16,	 data.f32,
			    data.bytes,	       data.small_bytes, data.out + MARGIN};
	if (argc < 3)
		return 2;
	loop_runner *run_loop = run_loops[strtol(argv[1], NULL, 10)];
	fill();
	uint64_t hash = run_loop(&in, 2);
	for (size_t i = 0; i < sizeof(data); i++)
		hash = (hash ^ ((unsigned char *)&data)[i]) * 0x100000001b3U;
	// Short batches from fresh data, since some functions work in place and would reach
	// infinity.
	static float fresh[LENGTH];
	fill();
	memcpy(fresh, data.out, sizeof(fresh));
	double seconds = strtod(argv[2], NULL), spent = 0;
	long calls = 0, batches = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	do {
		memcpy(data.out, fresh, sizeof(fresh));
		long batch = 100;
		double start = now();
		run_loop(&in, batch);
		spent += now() - start;
		calls += batch;
	} while (spent < seconds || --batches > 0);
	printf("%llx %f\n", (unsigned long long)hash, argc > 3 ? 0 : spent * 1e9 / (double)calls);
	return 0;
}
