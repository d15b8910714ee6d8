// What a recording has counted, in every module. Its size depends on how much code ran, and not on
// for how long.
#pragma once

#include "model/records.h"
#include "record/channel.h"
#include "record/module.h"

enum {
	RK_MAX_BURST = 4096
};

// A taken branch, and the place up to which code then ran straight. A burst's first trace has no
// `from`, and a plain sample has nothing else.
struct rk_trace {
	uint64_t from, to, end;
	uint64_t count, saved; // `saved` of `count` are in a checkpoint
	uint64_t first_sample; // that held it, by number
	bool repeated;	       // by another sample
};

// An instruction at which bursts ended early.
struct rk_stop {
	uint64_t place, bursts;
	uint8_t code[RK_STOP_CODE_BYTES];
};

struct rk_tally {
	struct rk_arena *arena;
	bool plain; // samples at offsets into files; else bursts at addresses as they were linked
	const char *event; // of plain samples, as perf would name it
	uint16_t machine;  // as ELF numbers it
	struct rk_map by_build;
	uint32_t files_held;
	RK_VEC(struct rk_module) modules; // module 1 is the first
	RK_VEC(struct rk_trace) traces;
	struct rk_map index;
	rk_ids unsaved; // the traces that were counted since the last checkpoint
	uint64_t samples, lost, branches;
	uint64_t continued; // bursts that ended early, and were continued with others
	RK_VEC(struct rk_stop) stops;
	struct rk_map by_stop;
	uint64_t endings[RK_NUM_ENDINGS];
	uint64_t lengths[RK_MAX_BURST + 1]; // bursts by their taken branches
};

// Returns the module's number. Only its path, link, build and `is_program` need be set.
uint32_t rk_tally_module(struct rk_tally *tally, struct rk_module module);
// `sample` is a number for the sample that held it.
void rk_tally_trace(struct rk_tally *tally, uint64_t from, uint64_t to, uint64_t end,
		    uint64_t weight, uint64_t sample);
// Says that the trace will be counted soon.
void rk_tally_expect(const struct rk_tally *tally, uint64_t from, uint64_t to, uint64_t end);
// Counts a sample for the module that `place` is in.
void rk_tally_sample(struct rk_tally *tally, uint64_t place);
// Counts the burst as a sample, and how it ended, but not its traces.
void rk_tally_burst(struct rk_tally *tally, const struct rk_burst *burst);
void rk_tally_close(struct rk_tally *tally);

// The instruction that ended the most bursts, or NULL.
const struct rk_stop *rk_tally_commonest_stop(const struct rk_tally *tally);
// Its mnemonic.
const char *rk_stop_name(const struct rk_tally *tally, const struct rk_stop *stop);
uint32_t rk_tally_median_length(const struct rk_tally *tally);
// The share of the module's counts that lie on traces of a single sample. By Good and Turing's
// rule, that is how much of its work the recording has not seen.
double rk_tally_unseen(const struct rk_tally *tally, uint32_t module);

enum rk_portion {
	RK_ALL_COUNTS,
	RK_UNSAVED_COUNTS
};

// The ids of the portion's traces, by where they lead.
rk_ids rk_tally_portion(struct rk_arena *arena, const struct rk_tally *tally,
			enum rk_portion portion);
// One module's counts, RK_AT_ADDRESSES, under the name `path`.
struct rk_records rk_tally_records(struct rk_arena *arena, struct rk_tally *tally, uint32_t module,
				   const char *path, enum rk_portion portion);
void rk_tally_mark_saved(struct rk_tally *tally);
