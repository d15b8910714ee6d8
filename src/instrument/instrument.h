// Makes a binary count what it does. This joins the rewriter, the runtime and one mode.
#pragma once

#include "arch/x86_64/probes.h"
#include "model/counted/layout.h"
#include "model/flow.h"
#include "rewrite/rewriter.h"

struct rk_instrumenting {
	struct rk_binary *binary;
	const struct rk_mode *mode;
	const bool *chosen;	       // [function], or NULL for all
	const struct rk_flow *profile; // says where counters cost most; may be NULL
	uint32_t sample;	       // 1 for exact counts
	uint32_t burst;		       // checks in a row that are counted; 0 is 1
	uint32_t options;	       // the mode's own; the count file keeps them
	const char *count_file; // an absolute path that the environment cannot change, or NULL

	// Set before the mode is called.
	struct rk_arena *arena;
	struct rk_rewriter *rewriter;
	uint64_t runtime; // the address of its image

	// Set by the mode's `plan`.
	void *state;
	void *values; // that of --values, which leaves `state` to the edges that it counts too
	struct rk_str plan; // the count file keeps it
	uint32_t num_counters;
	uint64_t extra_size; // see rk_runtime_extra
	uint64_t extra[4];   // for the runtime's settings; `finish` may set them too

	// Set before code is inserted.
	struct rk_probing probing; // at first, its settings have only what concerns a window
	uint32_t *first_countdown; // [function]
	bool *follows_caller; // [function] it is counted when its caller is, and has no check at
			      // its entry
};

// One kind of profile. With sampling, `insert` is called only for the copy that counts, and each
// sample runs from an entry or a loop's header to the next header or the way out.
struct rk_mode {
	enum rk_counted_mode id;
	// Whether a sample may also start at a loop's header or a landing pad. If not, it is a
	// whole call.
	bool samples_loops;
	struct rk_error *(*plan)(struct rk_instrumenting *job);
	// As in struct rk_inserter, with the job as the context.
	void *(*begin)(void *job, struct rk_arena *scratch, uint32_t function);
	void (*insert)(void *job, struct rk_code *code, const struct rk_point *point);
	// A sample starts at block `point->index`. May be NULL.
	void (*resume)(void *job, struct rk_code *code, const struct rk_point *point);
	// After the move, when rk_rewriter_map is known. May be NULL.
	void (*finish)(struct rk_instrumenting *job);
};

extern const struct rk_mode rk_mode_edges, rk_mode_paths, rk_mode_values;

struct rk_str rk_runtime_image(void);
// The address of a global symbol of the runtime.
uint64_t rk_runtime_symbol(const struct rk_instrumenting *job, const char *name);

struct rk_left_function {
	uint32_t function;
	const char *why;
};

struct rk_instrumented {
	uint32_t num_moved;
	uint64_t moved_bytes, left_bytes;
	RK_VEC(struct rk_left_function) left;
};

RK_CHECKED struct rk_error *rk_instrument(struct rk_arena *arena, struct rk_instrumenting *job,
					  struct rk_output *output, struct rk_instrumented *out);
