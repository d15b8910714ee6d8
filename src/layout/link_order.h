// The files that tell a linker where to put functions.
#pragma once

#include "layout/names.h"
#include "model/flow.h"

RK_CHECKED struct rk_error *rk_symbol_order_parse(struct rk_arena *arena, const char *path,
						  struct rk_str text, rk_names *out);
// Writes each name once, and none that lld would read as something else.
void rk_symbol_order_write(FILE *stream, const rk_names *symbols);

// For lld's --symbol-ordering-file and --call-graph-ordering-file, gold's --section-ordering-file,
// and the -T of GNU ld and lld. Each fails if there is nothing to write.
RK_CHECKED struct rk_error *rk_lld_order_write(FILE *stream, const struct rk_flow *flow);
RK_CHECKED struct rk_error *rk_lld_call_graph_write(FILE *stream, const struct rk_flow *flow);
RK_CHECKED struct rk_error *rk_gold_order_write(FILE *stream, const struct rk_flow *flow);
RK_CHECKED struct rk_error *rk_ld_script_write(FILE *stream, const struct rk_flow *flow);
