// What the functions of the C and C++ libraries do to memory and to state of their own. One that
// is not listed may do anything.
#pragma once

#include "base/str.h"

enum rk_import_trait {
	RK_KEEPS_STATE = 1, // so the order of its calls matters
	RK_SETS_ERRNO = 2,
	RK_READS_ERRNO = 4,
	RK_THROWS = 8,
	RK_OPENS_REGION = 16,
	RK_FAILS = 32, // it ends the program after an error; a task waits for that if it can
};

// `arguments` has a letter for each integer or pointer argument, and ends early if the rest are
// of no interest:
//
//	-  a number, or a handle of the library's	n  the size of what is read and written
//	r  read						w  written, or freed
//	R  read, with all that it leads to		f  a format, as of printf
//	s  an exit status. If it may be 0, later tasks may not be meant to start at all
//
// `result` is 'a' for memory that is new, '0' for a pointer into the first argument, 'R' for one
// that it leads to, 'e' for errno's address, 'p' for another pointer, and '-' for a number.
struct rk_import {
	const char *arguments;
	char result;
	uint32_t traits; // enum rk_import_trait
};

// NULL if nothing is known of the function.
const struct rk_import *rk_import_find(struct rk_str name);

// The arguments that follow a format, in the letters above. NULL if it may write, or read errno.
const char *rk_format_arguments(struct rk_arena *arena, struct rk_str format);
