// What the examples share. Each is run as
//
//     EXAMPLE MIB LOOKUPS [hand]
//
// and builds about MIB mebibytes of data, makes the lookups, and prints a checksum of their
// results. The time of the lookups goes to standard error. With `hand`, a twin does the same
// lookups as state machines that were interleaved by hand: the code that `rekindle yield` saves you
// writing.
#pragma once

#include <rekindle/co.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
	WIDTH = 16 // lookups under way at once
};

struct options {
	size_t bytes, lookups;
	bool by_hand;
};

static inline struct options read_options(int argc, char **argv)
{
	struct options options = {0, 0, argc == 4 && strcmp(argv[3], "hand") == 0};
	if (argc == 3 || options.by_hand) {
		options.bytes = (size_t)(strtod(argv[1], NULL) * (1 << 20));
		options.lookups = strtoul(argv[2], NULL, 10);
	}
	if (options.bytes < 4096 || !options.lookups) {
		fprintf(stderr, "usage: %s MIB LOOKUPS [hand]\n", argv[0]);
		exit(2);
	}
	return options;
}

// Zeroed, and in huge pages where the system has them, as databases keep their tables.
static inline void *allocate(size_t count, size_t size)
{
	void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED) {
		perror("mmap");
		exit(1);
	}
	madvise(memory, count * size, MADV_HUGEPAGE);
	return memory;
}

// Looks random, and no two inputs give the same output.
static inline uint64_t scramble(uint64_t x)
{
	x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U;
	return (x ^ x >> 29) * 0xd6e8feb86659fd93U;
}

// A number below `limit`, from the high bits of `hash`.
static inline size_t below(uint64_t hash, size_t limit)
{
	return (size_t)((unsigned __int128)hash * limit >> 64);
}

// A random number below `limit` for each lookup.
static inline uint64_t *draw(size_t lookups, size_t limit)
{
	uint64_t *numbers = (uint64_t *)allocate(lookups, sizeof(*numbers));
	for (size_t i = 0; i < lookups; i++)
		numbers[i] = below(scramble(~i), limit);
	return numbers;
}

// Room for the results, already paged in.
static inline uint64_t *make_results(size_t lookups)
{
	return (uint64_t *)memset(allocate(lookups, sizeof(uint64_t)), 1,
				  lookups * sizeof(uint64_t));
}

static inline double cpu_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline void report(const uint64_t *results, size_t lookups, double start_ns)
{
	fprintf(stderr, "%.3f ns per lookup\n", (cpu_ns() - start_ns) / (double)lookups);
	uint64_t checksum = 0;
	for (size_t i = 0; i < lookups; i++)
		checksum = checksum * 31 + results[i];
	printf("checksum %016" PRIx64 "\n", checksum);
}
