// Adds up profiles of any one kind, one at a time on each thread. Memory grows with the number of
// different records, not with that of files.
#pragma once

#include "binary/binary.h"
#include "formats/open.h"

struct rk_addend {
	const char *path;
	uint64_t weight;
	bool required; // it is never left out, since the sum will replace it
	// A pipe can be read only once, so whoever has looked into an input leaves it here. Reading
	// the input takes it away.
	struct rk_profile *opened;
};

typedef RK_VEC(struct rk_addend) rk_addends;

// Each with a weight of 1. `first` may be NULL, or else is the first, open.
rk_addends rk_addends_of(struct rk_arena *arena, const rk_names *paths, struct rk_profile *first);
// Close `out` after a failure too.
RK_CHECKED struct rk_error *rk_addend_read(const struct rk_addend *input, struct rk_profile *out);

struct rk_summing {
	rk_addends inputs; // at least one
	// Leaves out inputs that cannot be read or do not fit, with a warning. Those of another
	// kind always fail the sum, so that the order of the inputs decides nothing.
	bool skip_bad;
	// If there is one, each input must fit it. Records are placed on it, and packs become
	// records.
	struct rk_binary *binary;
	double min_fit_percent;
	// If there is one, each input must be a pack, and this turns it into records or counters.
	// It is called from one thread.
	struct rk_error *(*unpack)(void *context, struct rk_profile *profile);
	void *context;
	// If there are any, each input must be an instrumented profile that fits them, or a pack of
	// one.
	struct rk_program *notes;
	bool keeps_addresses; // with no binary, those of any format; raw recordings always do
};

// A sum of records is sorted. Close `out` after a failure too.
RK_CHECKED struct rk_error *rk_profiles_add(struct rk_pool *pool, const struct rk_summing *summing,
					    struct rk_profile *out);
// Fails unless fdata can hold these records as they are, with no binary to place them on.
RK_CHECKED struct rk_error *rk_require_fdata(const struct rk_profile *profile);
// Fails unless both line profiles are for gcc, or both for clang.
RK_CHECKED struct rk_error *rk_require_one_compiler(const struct rk_line_profile *first,
						    const struct rk_profile *other);
// What a pack holds of the binary at `path`. Of a product, that is the module of that name.
RK_CHECKED struct rk_error *rk_pack_snapshot(const struct rk_profile *pack, const char *path,
					     struct rk_snapshot *out);
// Puts a pack's counts back on the build that it was made of.
RK_CHECKED struct rk_error *rk_pack_flow(const struct rk_profile *pack, struct rk_binary *binary,
					 struct rk_flow *out);
