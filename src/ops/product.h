// A build that is a folder, and which of its modules each profile has counts for. The operations
// then treat each module as they treat a single binary.
#pragma once

#include "model/product.h"
#include "ops/sum.h"
#include "ops/write.h"

// It lives in the pool.
struct rk_product {
	struct rk_pool *pool;
	const struct rk_build *build;
	struct rk_finder *finder;
	rk_product_modules modules;
	uint64_t *counted_as; // [module] see rk_counted_identity; NULL until it is needed
};

// Profiles of a product, by module. It lives in the pool.
struct rk_shares {
	rk_names *paths;	 // [module] the files with counts for it
	double *counts;		 // [module] in the files that hold several modules
	double total;		 // of those
	struct rk_profile first; // stays open, since it may be a pipe
	const char *first_path;
	rk_names outside; // modules that ran and are not in the product, such as the system's
};

// Opens the first of the paths, unless it is a product's folder of profiles, and tells whether the
// operation is on the build's modules. One --module of a recording is found as a single binary is.
// `opened` may be NULL, or else is that profile, open; it is used up.
RK_CHECKED struct rk_error *rk_first_profile(const struct rk_build *build, const rk_names *paths,
					     struct rk_profile *opened, struct rk_profile *out,
					     bool *is_product);
RK_CHECKED struct rk_error *rk_product_open(struct rk_pool *pool, const struct rk_build *build,
					    struct rk_product *out);
// One module as a build of its own.
struct rk_build rk_product_build(const struct rk_product *product, uint32_t module);

// `paths` with the files of each folder in its place.
RK_CHECKED struct rk_error *rk_profile_files(struct rk_arena *arena, const rk_names *paths,
					     rk_names *out);
// Fails if a file has counts for none of the modules. `opened` may be NULL, or else is the first of
// the paths, from rk_first_profile; it is used up.
RK_CHECKED struct rk_error *rk_product_share(struct rk_product *product, const rk_names *paths,
					     struct rk_profile *opened, struct rk_shares *out);
// The first of the module's files, open, for an operation to use up. NULL if it is not open.
struct rk_profile *rk_shares_first(struct rk_arena *arena, const struct rk_shares *shares,
				   uint32_t module);
// For the result of an operation on a module. The failure of one that hardly ran, such as a library
// from elsewhere that has no symbols, is only a warning.
RK_CHECKED struct rk_error *rk_shares_excuse(const struct rk_product *product,
					     const struct rk_shares *shares, uint32_t module,
					     struct rk_error *cause);

// Gives each module its snapshot. That of a module without counts has only names.
RK_CHECKED struct rk_error *rk_product_snapshots(struct rk_product *product,
						 const struct rk_shares *shares, bool repair);
// The module's snapshot without counts, which has no functions either if it cannot be read.
void rk_product_names(struct rk_product *product, uint32_t module);

// Fails if a product cannot be written so.
RK_CHECKED struct rk_error *rk_product_format(const struct rk_writing *to,
					      const struct rk_file_format **out);
// Whether a product gives a file for each module in that format, which may be NULL for fdata.
bool rk_format_is_by_module(const struct rk_file_format *format);
// Adds the module's file to the folder, if `to` has one.
struct rk_writing rk_module_writing(const struct rk_writing *to, const char *name);
