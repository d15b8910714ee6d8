// A product is a folder of programs and libraries, its *modules*. A module may have several paths
// in the folder: links to it, copies of it, stripped or not, and what BOLT made of it.
#pragma once

#include "binary/finder.h"
#include "model/snapshot.h"

struct rk_product_module {
	// That of its file, or its path if another module has that name too. Reports use it, and so
	// do the files that are written for the module.
	const char *name;
	rk_names paths; // within the folder; the one that gave the name is first
	// A module of a folder has these two, and one of a pack has the snapshot.
	const char *file; // to open; it may lie in a debug directory
	const char *id;	  // of the build; may be empty
	struct rk_snapshot snapshot;
};

typedef RK_VEC(struct rk_product_module) rk_product_modules;

// The modules in the finder's place, in the order of their paths. A file is a product of one.
RK_CHECKED struct rk_error *rk_product_list(struct rk_finder *finder, rk_product_modules *out);

// How surely `path` means the module, or 0 if it does not. The names must be the same but for
// their versions. Each folder above that is the same too counts for more than the version does.
uint32_t rk_module_likeness(const struct rk_product_module *module, const char *path);
// The module that `path` means. RK_NONE if there is none, or if several are as likely.
uint32_t rk_module_named(const rk_product_modules *modules, const char *path);
// Such as "app, libx.so.2 and 3 more".
const char *rk_modules_words(struct rk_arena *arena, const rk_product_modules *modules);
