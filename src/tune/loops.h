// The loops of one source file, and where options can be written for them.
#pragma once

#include "tune/heat.h"
#include "tune/segment.h"
#include "tune/units.h"

// Why a loop is left alone.
enum rk_obstacle {
	RK_NO_OBSTACLE,
	RK_IN_MACRO,
	RK_HAS_OPTIONS,	 // a pragma on it or around it, or an attribute on its function
	RK_FEW_ROUNDS,	 // a small constant count, which compilers unroll in full
	RK_NOT_A_STREAM, // it holds assembly, a lambda or a `try`, or is nested too deeply
	RK_LOOSE_FLOATS, // the compiler's flags would let an option change its results
	RK_COLD,
	RK_NUM_OBSTACLES
};

// A function of the profiled binary that holds some of a loop's or a function's code.
struct rk_host {
	uint32_t key; // of its name
	double percent;
	const struct rk_loop_function *function; // NULL if the sources have none for it
};

// What a profile says of a loop or a function; see heat.h. All zeros without one. A function has
// the weight of its own symbol, with all that was inlined there.
struct rk_usage {
	double percent, looped;
	double own; // of a loop: outside the loops in it
	double rounds, entries, tests, rare;
	RK_VEC(struct rk_host) hosts;
	bool has_options_to_try;
};

// As debug information numbers them.
struct rk_line_span {
	uint32_t first, last;
};

struct rk_loop {
	uint32_t node;
	uint32_t end;	   // one past the last loop inside this one
	uint32_t function; // an index into the file's
	uint32_t offset, line;
	struct rk_line_span span;
	enum rk_obstacle obstacle;
	bool simple_test; // gcc takes no pragma on a loop whose test is missing or branches
	bool has_place;	  // its keyword stands at `offset`, or a macro that always starts with it
	struct rk_usage usage;
};

struct rk_loop_function {
	const char *name;
	uint32_t offset, line; // where an attribute would go
	struct rk_line_span span;
	uint32_t nests;
	bool has_place;	      // an attribute can be written there, and it has none of ours yet
	bool takes_attribute; // even unverified, since it is not meant to be inlined
	struct rk_usage usage;
	const struct rk_loop *hottest; // of those in its code, in any file; or NULL
};

struct rk_loop_file {
	const char *path;
	const struct rk_compile *compile;	     // its own, or the first that includes it
	RK_VEC(const struct rk_compile *) includers; // none unless it is a header
	const char *problem;			     // why it was skipped, or NULL
	struct rk_str text;
	bool loosens_floats; // by an attribute or a pragma; see settings.h
	bool shows_numbers;  // of lines to the program, so a patch must keep them; see screen.h
	struct rk_stream stream;
	RK_VEC(struct rk_loop) loops; // in preorder
	RK_VEC(struct rk_loop_function) functions;
};

typedef RK_VEC(struct rk_loop_file) rk_loop_files;

static inline bool rk_loop_is_innermost(const struct rk_loop_file *file, const struct rk_loop *loop)
{
	return file->loops.data + loop->end == loop + 1;
}

// The mean number of rounds of its machine loops, each time that one starts; 0 if none did.
static inline double rk_usage_rounds(const struct rk_usage *usage)
{
	return usage->entries > 0 ? usage->rounds / usage->entries : 0;
}

// How often its branches go their rarer way, from 0 to 0.5.
static inline double rk_usage_rare_share(const struct rk_usage *usage)
{
	return usage->tests > 0 ? usage->rare / usage->tests : 0;
}

// These are in clang/, which only rekindle-tune links. Call this one before starting threads.
void rk_loops_prepare(void);
// The source comes first. The files that it includes follow if they are hot in `heat`, which may be
// NULL, and are not the system's.
rk_loop_files rk_loops_parse(struct rk_arena *arena, const struct rk_compile *compile,
			     const struct rk_heat *heat);
