// Text and JSON views of an instrumented binary, and of what it counted.
#pragma once

#include "instrument/instrument.h"
#include "model/counted/read.h"
#include "source/tree.h"

#include <jansson.h>

void rk_report_instrumented(FILE *stream, const struct rk_instrumenting *job,
			    const struct rk_instrumented *result);
json_t *rk_instrumented_json(const struct rk_instrumenting *job,
			     const struct rk_instrumented *result);

struct rk_listed_path {
	const struct rk_counted_function *function;
	const struct rk_path_count *path;
};

struct rk_counted_showing {
	const struct rk_counted_profile *profile;
	const struct rk_source_file *files; // the binary's, with the text that is known
	RK_VEC(struct rk_listed_path) paths;
};

// Lists the `most` paths that ran the most instructions, in the function `wanted` or, if that is
// NULL, in any.
void rk_choose_paths(struct rk_arena *arena, struct rk_counted_showing *showing, const char *wanted,
		     uint32_t most);
void rk_report_counted(FILE *stream, const struct rk_counted_showing *showing);
json_t *rk_counted_json(const struct rk_counted_showing *showing);
