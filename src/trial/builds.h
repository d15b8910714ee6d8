// Works out which files differ between two builds.
#pragma once

#include "base/error.h"
#include "base/str.h"

// A program or a shared library in both builds.
struct rk_variant {
	// The real path at which the command finds it. NULL for a library that only the candidate
	// has.
	const char *place;
	const char *baseline, *candidate; // the files that take that place
	const char *name;		  // by which a library without a place is loaded
	bool is_library;
	const char *search_path; // for its libraries, as the linker was given it, or NULL
	bool was_written;	 // by the last run
	bool ran;		 // in the last run
};

typedef RK_VEC(struct rk_variant) rk_variants;

// Adds the program or library at `path`, with itself as both builds.
RK_CHECKED struct rk_error *rk_variants_add(struct rk_arena *arena, const char *path,
					    rk_variants *variants);
// Pairs two files, or the files of two folders by their paths within them. The libraries that the
// candidate finds through $ORIGIN where it lies belong to it, and are paired too.
RK_CHECKED struct rk_error *rk_variants_pair(struct rk_arena *arena, const char *baseline,
					     const char *candidate, rk_variants *out);
