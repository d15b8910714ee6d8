// Asks the servers that the user lists in DEBUGINFOD_URLS for a file, by build id. libdwfl does the
// asking, through libdebuginfod, which keeps what it fetches in its own cache.
#pragma once

#include "base/str.h"

#define RK_SERVERS_VARIABLE "DEBUGINFOD_URLS"

enum rk_fetch {
	RK_FETCH_CODE,
	RK_FETCH_DEBUG_FILE
};

bool rk_debuginfod_is_set(void);
// The path of the file in the cache. NULL if no server has it, or if there is no server or no id.
const char *rk_debuginfod_fetch(struct rk_arena *arena, const char *id, enum rk_fetch what);
