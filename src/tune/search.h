// Builds a proxy program with every option set, and times them against each other.
#pragma once

#include "base/process.h"
#include "tune/database.h"
#include "tune/files.h"
#include "tune/proxy.h"

// Set the first three fields. Close it after a failure too.
struct rk_search {
	const char *program; // the compiler
	enum rk_family family;
	rk_argv flags;
	struct rk_temporary folder;
};

// A set that changes the results gets a speedup of 0, and one within the noise gets 1.
RK_CHECKED struct rk_error *rk_search_options(struct rk_search *search,
					      const struct rk_proxy *proxy,
					      double speedup[RK_MAX_OPTION_SETS]);
void rk_search_close(struct rk_search *search);
