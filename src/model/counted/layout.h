// The bytes of a count file, version 1, which the instrumented program writes through shared
// mappings. The runtime includes this too. All numbers are little-endian.
//
//	header, plan, zeros to the next page, chunk, chunk, ...
#pragma once

#include <stdint.h>

#define RK_COUNTED_MAGIC "\x89RKC\r\n\x1a\n"

enum {
	RK_COUNTED_VERSION = 1,
	RK_COUNTED_PAGE = 4096,
	RK_MAX_COUNTERS = 1 << 26,
	RK_CHUNK_MAGIC = 0x6b6e6863,
};

enum rk_counted_mode {
	RK_COUNTED_EDGES = 1,
	RK_COUNTED_PATHS,
	RK_COUNTED_VALUES,
};

struct rk_counted_header {
	char magic[8];
	uint32_t version;
	uint32_t mode;
	uint64_t size;	   // of the file; it grows once a chunk is ready
	uint64_t checksum; // of the rest of the header, and the plan
	uint64_t binary;   // see rk_counted_identity
	uint32_t sample;   // one check in so many is counted; 1 for exact counts
	uint32_t burst;	   // checks in a row that are counted
	uint32_t options;  // the mode's own
	uint32_t num_counters;
	uint64_t plan_size;
};

enum rk_chunk_kind {
	RK_CHUNK_COUNTERS = 1, // one thread's: `num_counters` of 64 bits
	RK_CHUNK_TALLIES,      // of struct rk_key_tally; those with a count of 0 mean nothing
	RK_CHUNK_VALUES,
};

// A chunk starts on a page, with this.
struct rk_chunk_header {
	uint32_t magic;
	uint32_t kind;
	uint64_t size;	  // with this header; a multiple of the page
	uint64_t bias;	  // how far from its linked addresses the binary was loaded
	uint64_t unsaved; // not 0 if its process, or a child, could not add a later chunk
	uint64_t reserved[4];
};

// How often a site met a key: a function's path, or an indirect call's target.
struct rk_key_tally {
	uint64_t key, count;
	uint64_t site;
	struct rk_key_tally *next; // means nothing in the file
};
