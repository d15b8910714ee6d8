// The programs and libraries of a profile that is RK_AT_ADDRESSES, and the files that they are.
//
// Such a profile's names say all that is known of each module, so sums keep builds apart by
// themselves:
//
//	[build] 3f2a…/9c1e… app   addresses as it was linked; its build id, code hash and name
//	[file] 77b0… libz.so.1    offsets into its file
//	/usr/lib/libz.so.1        the same, from a profiler that gave only the path
#pragma once

#include "binary/finder.h"
#include "model/records.h"

struct rk_profiled {
	const char *name; // of its file where it ran, without the folder; may be empty
	struct rk_identity build;
	bool at_offsets;
	double count; // of the samples or branches that start in it
};

typedef RK_VEC(struct rk_profiled) rk_profiled_list;

// The name under which records refer to the module.
const char *rk_profiled_label(struct rk_arena *arena, const struct rk_profiled *module);
// The reverse. False if the name is no file's, as RK_OUTSIDE and "[vdso]" are not.
bool rk_profiled_parse(struct rk_arena *arena, const char *label, struct rk_profiled *out);
// Such as "app (build id 3f2a…)".
const char *rk_profiled_words(struct rk_arena *arena, const struct rk_profiled *module);
// Whether `name` is the module's, with or without a folder and a library's version.
bool rk_profiled_answers_to(const struct rk_profiled *module, const char *name);
bool rk_profiled_is_library(const struct rk_profiled *module);

// Each build that has counts, once, with the busiest first. Empty for a profile by symbols.
rk_profiled_list rk_records_modules(struct rk_arena *arena, const struct rk_records *records);
// Whether some module is known by more than its name.
bool rk_records_name_builds(const struct rk_records *records);

// Goes by its name only where its build id and the hash of its code leave that open.
struct rk_found rk_module_find(struct rk_finder *finder, const struct rk_profiled *module);
// Opens the file on which rk_records_place can put the counts of a module that was found. That is
// BOLT's input, if BOLT's output ran; with RK_AS_DEPLOYED, the output does if the input is missing.
// Close the binary after a failure too.
RK_CHECKED struct rk_error *rk_module_open(struct rk_finder *finder, struct rk_pool *pool,
					   const struct rk_found *found, enum rk_detail detail,
					   struct rk_binary *out);
// The same for a result that is of one module: the file that the finder was given, or the module
// called `wanted` if that is not NULL, or the only program that is found, or the only library.
RK_CHECKED struct rk_error *rk_module_open_one(struct rk_finder *finder, struct rk_pool *pool,
					       const struct rk_records *records, const char *wanted,
					       enum rk_detail detail, struct rk_binary *out);
// If BOLT made the module from `binary`, finds and opens it; else `*out` is NULL. It is closed with
// the binary.
RK_CHECKED struct rk_error *rk_module_made_from(struct rk_binary *binary,
						const struct rk_profiled *module,
						struct rk_binary **out);
// Says that none of the modules is `elf`.
struct rk_error *rk_records_foreign(const struct rk_records *records, const struct rk_elf *elf);
