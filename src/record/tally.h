// What a recording has counted, in every module. Its size depends on how much code ran, and not on
// for how long.
#pragma once

#include "profile/records.h"
#include "record/channel.h"

enum {
	RK_MAX_BURST = 4096
};

// A taken branch, and the place up to which code then ran straight. A burst's first trace has no
// `from`, and a plain sample has nothing else.
struct rk_trace {
	uint64_t from, to, end;
	uint64_t count, saved;		    // `saved` of `count` are in a checkpoint
	uint64_t first_sample, last_sample; // that held it, by number
};

struct rk_module {
	const char *path;
	uint64_t samples;
	uint64_t build; // what its file was when the recording first met it; 0 if unknown
	bool is_program;
};

// Returns a descriptor of the file that is at the module's path now, or -1.
int rk_module_open(const struct rk_module *module);
// Whether `file` is known to hold something other than the build that was sampled.
bool rk_module_differs(const struct rk_module *module, int file);
bool rk_module_was_replaced(const struct rk_module *module);

struct rk_tally {
	struct rk_arena *arena;
	bool plain; // samples at offsets into files; else bursts at addresses as they were linked
	const char *event; // of plain samples, as perf would name it
	struct rk_strings paths;
	RK_VEC(struct rk_module) modules; // module 1 is the first
	RK_VEC(struct rk_trace) traces;
	struct rk_map index;
	uint64_t samples, lost, branches;
	uint64_t endings[RK_NUM_ENDINGS];
	uint64_t lengths[RK_MAX_BURST + 1]; // bursts by their taken branches
};

// Returns the module's number.
uint32_t rk_tally_module(struct rk_tally *tally, const char *path, bool is_program);
// It belongs to the sample that was counted last.
void rk_tally_trace(struct rk_tally *tally, uint64_t from, uint64_t to, uint64_t end,
		    uint64_t weight);
// Counts a sample for the module that `place` is in.
void rk_tally_sample(struct rk_tally *tally, uint64_t place);

// The program with the most samples, or 0 if none has any.
uint32_t rk_tally_busiest(const struct rk_tally *tally);
uint32_t rk_tally_median_length(const struct rk_tally *tally);
// The share of the module's counts that lie on traces of a single sample. By Good and Turing's
// rule, that is how much of its work the recording has not seen.
double rk_tally_unseen(const struct rk_tally *tally, uint32_t module);

enum rk_portion {
	RK_ALL_COUNTS,
	RK_UNSAVED_COUNTS
};

// One module's counts, RK_AT_ADDRESSES, under the name `path`.
struct rk_records rk_tally_records(struct rk_arena *arena, struct rk_tally *tally, uint32_t module,
				   const char *path, enum rk_portion portion);
void rk_tally_mark_saved(struct rk_tally *tally);
