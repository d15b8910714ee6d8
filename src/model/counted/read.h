// From the counters of an edge or path profile to counts on the binary.
#pragma once

#include "model/counted/file.h"
#include "model/counted/plan.h"
#include "model/flow.h"

struct rk_path_count {
	uint32_t number;
	uint32_t length; // in instructions
	uint64_t count;
};

struct rk_counted_function {
	uint32_t function;
	struct rk_function_counters counters;
	// Only a path profile has the rest.
	struct rk_path_numbers numbers;
	RK_VEC(struct rk_path_count) paths; // that ran
	// Paths that started and did not end: an exception or a longjmp passed through the
	// function, or the program ended inside it. It is 0 if the profile is a sample.
	uint64_t abandoned;
};

struct rk_counted_profile {
	struct rk_counted_header header; // of the first file
	struct rk_flow flow;		 // a sample's counts are scaled up
	uint32_t num_instrumented;
	RK_VEC(struct rk_counted_function) functions; // that ran
};

// Adds up files of one instrumented program. The result lives in the binary's pool.
RK_CHECKED struct rk_error *rk_counted_read(struct rk_binary *binary,
					    const struct rk_counted *files, uint32_t num_files,
					    struct rk_counted_profile *out);
// Appends the instructions of a path to `insns`.
void rk_counted_path(struct rk_arena *arena, const struct rk_counted_function *function,
		     uint32_t number, rk_ids *insns);

// What rk_records_place does with records that are RK_AT_COUNTERS.
RK_CHECKED struct rk_error *rk_counted_place(struct rk_arena *arena, struct rk_binary *binary,
					     struct rk_records *records);
