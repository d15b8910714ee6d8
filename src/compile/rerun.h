// Turns a build's command into one that writes the compiler's notes, and nothing else.
//
// The command still runs in its own folder and spells its files as before, since those spellings
// go into the names of static functions. All that it writes goes to a folder of ours.
#pragma once

#include "compile/commands.h"
#include "compile/toolchain.h"

struct rk_rerun {
	rk_argv argv;	  // ends in NULL
	bool stops_early; // nothing is needed after the first file that it writes
};

// The name that gcc gives the files that go with an object, without their suffix: obj/e for
// `-c -o obj/e.o`, and prog-e for `e.c f.c -o prog`. `is_alone` says that no other source goes into
// the command's output.
const char *rk_gcc_auxiliary_name(struct rk_arena *arena, const struct rk_compile *compile,
				  bool is_alone);
// The value of the last flag of this name, as "x" for "-o x" or "-ox", or NULL.
const char *rk_compile_flag_value(const struct rk_compile *compile, const char *name);
// Whether it only precompiles a header.
bool rk_compile_makes_header(const struct rk_compile *compile);

// The files that gcc then writes.
#define RK_GCC_NOTES "unit.gcno"
#define RK_GCC_DUMP "unit.profile"

RK_CHECKED struct rk_error *rk_rerun_gcc(struct rk_arena *arena, const struct rk_compile *compile,
					 const char *auxiliary_name, const char *folder,
					 struct rk_rerun *out);
// clang writes one file of LLVM IR. `counting` holds values of enum rk_counting_flag.
struct rk_rerun rk_rerun_clang(struct rk_arena *arena, const struct rk_compile *compile,
			       uint32_t counting, const char *folder);
