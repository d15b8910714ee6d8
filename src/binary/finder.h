// Finds the file of a build, and its debug file, by build id. It looks at the file or in the folder
// that the user gave, then in the debug directories, and last asks the servers in DEBUGINFOD_URLS
// if that is set. Each folder is read once, when it is first needed.
#pragma once

#include "binary/binary.h"
#include "binary/identity.h"

// An executable, a shared library or a debug file in a folder.
struct rk_shelved {
	const char *path, *id;
	bool has_code, from_bolt;
	uint32_t worth; // of two copies of a build, the one with more of it is used
};

typedef RK_VEC(struct rk_shelved) rk_shelf;

// Only one thread may use it at a time.
struct rk_finder {
	struct rk_arena *arena; // for results too
	const char *place;	// a file, a folder or NULL
	struct rk_debug_search debug;
	// The rest starts as all zeros.
	rk_shelf *shelves; // [place, then each debug directory]
	uint32_t num_read;
};

struct rk_found {
	const char *path;    // NULL if the build was not found
	const char *id;	     // as the file has it
	bool from_bolt;	     // see rk_finder_input
	const char *instead; // what was found in its place, in words, or NULL
};

// All that a folder and those below it hold, by path. A link comes behind the files.
rk_shelf rk_shelf_read(struct rk_arena *arena, const char *folder);

// Beside a file that was given, its neighbours are looked at too.
struct rk_found rk_finder_find(struct rk_finder *finder, const struct rk_identity *build);
// For a build of which only the name is known. It looks in the folder that was given, or beside the
// file, and nowhere else.
struct rk_found rk_finder_find_named(struct rk_finder *finder, const char *name);
// Finds the file that BOLT made `output` from.
struct rk_found rk_finder_input(struct rk_finder *finder, const struct rk_found *output);
// Opens a file with the debug file that is found for it in all those places. The finder must
// outlast the binary. Close the binary after a failure too.
RK_CHECKED struct rk_error *rk_finder_open(struct rk_finder *finder, struct rk_pool *pool,
					   const char *path, enum rk_detail detail,
					   struct rk_binary *out);
// An error which says that `what` was not found, where it was looked for, and what to do.
struct rk_error *rk_finder_miss(const struct rk_finder *finder, const struct rk_found *found,
				const char *what);
