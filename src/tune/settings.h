// Finds the options that a file's own text gives the compiler, with attributes and pragmas. They
// may stand on a prototype, come from a macro or be meant for gcc alone, so the real compiler
// preprocesses the file.
#pragma once

#include "base/pool.h"
#include "tune/choose.h"

// Looks at the files whose choices could clash with such options. A function that has some loses
// its place for an attribute, which would replace them. Sets `again` if the choices must be made
// anew.
RK_CHECKED struct rk_error *rk_settings_find(struct rk_pool *pool, rk_loop_files *files,
					     const rk_choices *choices, enum rk_family family,
					     bool *again);
