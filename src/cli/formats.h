// The formats that --format can ask of a flow profile.
#pragma once

#include "cli/cli.h"
#include "model/flow.h"
#include "model/lines/profile.h"

#define CLI_FORMAT_FLAGS FLAG_FORMAT, FLAG_SYMBOL_ORDER, FLAG_COMPILER_VERSION
// For the help of the commands that take them.
#define CLI_FORMAT_HELP \
	"Formats:\n" \
	"  fdata           for llvm-bolt -data (the default)\n" \
	"  llvm-sample     for clang -fprofile-sample-use; llvm-sample-binary is smaller\n" \
	"  gcc-afdo        for gcc -fauto-profile\n" \
	"  propeller       for clang -fbasic-block-sections=list=, with --symbol-order\n" \
	"  lld-order       for lld --symbol-ordering-file\n" \
	"  lld-call-graph  for lld --call-graph-ordering-file\n" \
	"  gold-order      for gold --section-ordering-file\n" \
	"  ld-script       for GNU ld -T"

// A format has one of the two writers, or else is a compiler's.
struct cli_format {
	const char *name;
	enum rk_detail detail; // what it needs of the binary
	struct rk_error *(*write)(FILE *stream, const struct rk_flow *flow);
	// `symbol_order` is NULL without that flag.
	struct rk_error *(*write_with_order)(FILE *stream, FILE *symbol_order,
					     const struct rk_flow *flow);
	enum rk_lines_format samples;
};

// The one that --format names, else the one called `otherwise`. A mistake ends the run with
// status 2.
const struct cli_format *cli_format(const struct cli_args *args, const char *otherwise);

// The files that -o and --symbol-order name. The caller commits them, with its other outputs.
struct cli_result {
	struct rk_output profile, symbol_order;
};

RK_CHECKED struct rk_error *cli_result_open(const struct cli_args *args, struct cli_result *out);
RK_CHECKED struct rk_error *cli_result_write(const struct cli_args *args, struct cli_result *result,
					     const struct cli_format *format,
					     const struct rk_flow *flow);
void cli_result_close(struct cli_result *result);
