// LLVM's indexed profiles, which -fprofile-use reads.
#pragma once

#include "model/notes/counters.h"

// The profile does not point into `bytes`.
RK_CHECKED struct rk_error *rk_profdata_parse(struct rk_arena *arena, const char *path,
					      struct rk_str bytes, struct rk_counter_profile *out);
struct rk_str rk_profdata_encode(struct rk_arena *arena, const struct rk_counter_profile *profile);

// The id that LLVM derives from a function's name in the profile.
uint64_t rk_profdata_id(struct rk_str name);
// The flags of enum rk_counting_flag in a version word, of a profile or of an instrumented module.
RK_CHECKED struct rk_error *rk_profdata_flags(uint64_t version_word, uint32_t *out);

enum {
	RK_PROFDATA_OLDEST = 7, // every LLVM since 12 reads it, so it is the one that we write
	// From this version on, clang's front end clears the top bits of its hashes. It goes by the
	// version of the profile that it reads, so such hashes must be written in this one.
	RK_PROFDATA_SHORT_HASHES = 13,
	RK_PROFDATA_NEWEST = 13,
};
