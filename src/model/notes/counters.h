// What an instrumented build counted: for each function its counters and the values that it saw.
// This is a .profdata file, or a folder of .gcda files. Only the notes say what a counter means.
#pragma once

#include "base/error.h"
#include "base/str.h"

// Packs hold these values, and those of the two enumerations below.
enum rk_compiler {
	RK_COMPILER_LLVM, // clang or rustc
	RK_COMPILER_GCC,
};

// How LLVM instrumented. With neither, clang's front end did.
enum rk_counting_flag {
	RK_COUNTING_IR = 1,
	RK_COUNTING_ENTRY_FIRST = 4,	// -pgo-instrument-entry
	RK_COUNTING_LOOP_ENTRIES = 256, // -pgo-instrument-loop-entries
};

// What a site watches, and what the pairs of value and count are then.
enum rk_watch {
	RK_WATCH_CALLEE,   // the ids of the functions that an indirect call went to
	RK_WATCH_SIZE,	   // LLVM: the sizes given to memcpy and the like
	RK_WATCH_VTABLE,   // LLVM: the ids of virtual tables
	RK_WATCH_COMMON,   // gcc: the most common divisors or sizes
	RK_WATCH_INTERVAL, // gcc: one pair for each of its four counters, numbered from 0
	RK_WATCH_POWER,	   // gcc: likewise for its two counters
	RK_WATCH_AVERAGE,  // gcc: one pair, the sum of the values and how many there were
	RK_WATCH_BITS,	   // gcc: one pair, all values or-ed together and no count
	RK_WATCH_ORDER,	   // gcc: one pair, the function's rank by first run and no count
	RK_NUM_WATCHES,
};

struct rk_seen {
	uint64_t value, count;
};

// The values of one site.
struct rk_watched {
	uint32_t watch; // enum rk_watch
	uint64_t total; // gcc: how often the site ran, which can be more than the pairs add up to
	RK_VEC(struct rk_seen) seen;
	uint32_t insn; // once it is bound: in its function's body, or RK_NONE
};

struct rk_counter_record {
	const char *unit; // gcc: the key of its object, as in struct rk_note_unit. LLVM: ""
	const char *name; // LLVM: such as "file.c;name". gcc: "" unless it was made from notes
	uint64_t id;	  // LLVM: from the MD5 digest of the name. gcc: the ident
	uint64_t hash;	  // LLVM: that of the graph. gcc: rk_pair(line checksum, graph checksum)
	uint32_t num_counters, num_sites;
	uint64_t *counters;
	struct rk_watched *sites; // by watch, then in the compiler's order
	// gcc, of its file: the runs, and the sum of each run's largest counter. Both 0 if unknown.
	uint32_t runs;
	uint64_t largest;
	uint64_t digest; // gcc: that of a struct rk_borrowed, once the notes are known; else 0
	// Once it is bound to notes; see bind.h.
	uint32_t function; // RK_NONE if the notes have none for it
	uint64_t shape;	   // see rk_note_shape
};

// gcc names a unit's file after the build's folder as the shell spells it, which may be through a
// link or not. So such a file is written under both names.
struct rk_other_key {
	const char *key, *other;
};

struct rk_counter_profile {
	const char *path; // for messages
	enum rk_compiler compiler;
	uint32_t flags;	  // enum rk_counting_flag
	uint32_t version; // of the file format: LLVM's number, or gcc's version word
	uint32_t runs;	  // gcc
	uint32_t dropped; // context-sensitive records that the file had
	RK_VEC(struct rk_counter_record) records;
	RK_VEC(struct rk_other_key) other_keys;
};

// Equal for the records that stand for the same function, in one profile or in several.
uint64_t rk_record_key(enum rk_compiler compiler, const char *unit, uint64_t id, uint64_t hash);
// Its name without the file of a local function. gcc's records have none, so they go by their
// ident.
const char *rk_record_symbol(struct rk_arena *arena, const struct rk_counter_record *record);
// The name of a unit's file, without the folders that gcc may have put into it.
const char *rk_unit_last_part(const char *unit);
// For each record of `from`, the one of `to` with the same function and graph, or RK_NONE. The two
// may have been made in different checkouts.
uint32_t *rk_records_pair(struct rk_arena *arena, const struct rk_counter_profile *from,
			  const struct rk_counter_profile *to);
// The sum of its counters.
double rk_record_weight(const struct rk_counter_record *record);
// The most frequent first, each value once, and none that was never seen.
void rk_watched_normalize(struct rk_watched *site);
struct rk_counter_record rk_record_copy(struct rk_arena *arena,
					const struct rk_counter_record *record);
// Fails unless both were counted in one way.
RK_CHECKED struct rk_error *rk_counters_require_alike(const struct rk_counter_profile *a,
						      const struct rk_counter_profile *b);
// Adds `part`, times `weight`, to `sum`, which may be all zeros.
RK_CHECKED struct rk_error *rk_counters_add(struct rk_arena *arena, struct rk_counter_profile *sum,
					    const struct rk_counter_profile *part, uint64_t weight);
// Such as "LLVM's IR instrumentation".
const char *rk_counting_name(enum rk_compiler compiler, uint32_t flags);
