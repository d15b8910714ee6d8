// What .gcno and .gcda files have in common. After a header of four words come records: a tag, a
// length in bytes, and the data. Words are 32 bits and little-endian, and nothing is padded.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "model/notes/counters.h"

#define RK_GCNO_MAGIC "oncg"
#define RK_GCDA_MAGIC "adcg"

#define RK_GCOV_FUNCTION 0x01000000U
#define RK_GCOV_BLOCKS 0x01410000U
#define RK_GCOV_ARCS 0x01430000U
#define RK_GCOV_LINES 0x01450000U
#define RK_GCOV_SUMMARY 0xa1000000U
// Kind 0 counts arcs.
#define RK_GCOV_COUNTERS(kind) (0x01a10000U + ((kind) << 17))

// One kind of value counter.
struct rk_gcov_kind {
	uint32_t number; // in its tag, and in the name of its array, as in __gcov4.main
	uint32_t width;	 // elements of that array for each site; 0 if gcc has no such watch
	bool has_pairs;	 // a file holds a total, a number of pairs, and the pairs
};

extern const struct rk_gcov_kind rk_gcov_kinds[RK_NUM_WATCHES];

// The watch of a kind's number, or RK_NONE.
uint32_t rk_gcov_watch(uint64_t number);

static inline uint32_t rk_gcov_word(struct rk_cursor *in)
{
	return (uint32_t)rk_cursor_uint(in, 4);
}

// Refuses the releases of gcc whose files we do not know.
RK_CHECKED struct rk_error *rk_gcov_header(struct rk_cursor *in, const char *magic,
					   uint32_t *version, uint32_t *stamp);
// The ident of a function that other units can call.
uint32_t rk_gcov_ident(const char *symbol);
