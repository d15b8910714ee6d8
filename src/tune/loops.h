// The loops of one source file, and where options can be written for them.
#pragma once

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

struct rk_loop {
	uint32_t node;
	uint32_t end;	   // one past the last loop inside this one
	uint32_t function; // an index into the file's
	uint32_t offset, line, last_line;
	enum rk_obstacle obstacle;
	bool simple_test; // gcc takes no pragma on a loop whose test is missing or branches
};

struct rk_loop_function {
	const char *name;
	uint32_t offset, line; // where an attribute would go
	uint32_t nests;
	bool takes_attribute;
};

struct rk_loop_file {
	const struct rk_compile *compile;
	const char *problem; // why it was skipped, or NULL
	struct rk_str text;
	bool shows_numbers; // of lines to the program, so a patch must keep them; see screen.h
	struct rk_stream stream;
	RK_VEC(struct rk_loop) loops; // in preorder
	RK_VEC(struct rk_loop_function) functions;
};

typedef RK_VEC(struct rk_loop_file) rk_loop_files;

// These are in clang/, which only rekindle-tune links. Call this one before starting threads.
void rk_loops_prepare(void);
// Loops in included files are not read.
struct rk_loop_file rk_loops_parse(struct rk_arena *arena, const struct rk_compile *compile);
