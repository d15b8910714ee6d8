#include "cli/formats.h"

#include "cli/samples.h"
#include "formats/fdata.h"
#include "layout/link_order.h"
#include "layout/propeller.h"
#include "model/lines/project.h"

static struct rk_error *write_fdata(FILE *stream, const struct rk_flow *flow)
{
	RK_SCRATCH scratch = {0};
	struct rk_records records = rk_flow_records(&scratch, flow);
	if (!records.list.len)
		return rk_error_new(
			"no branch or call of %s has a count; is that the same program?",
			flow->program->path);
	rk_fdata_write(stream, &records);
	return NULL;
}

// A new format gets a row here and a line in CLI_FORMAT_HELP.
static const struct cli_format formats[] = {
	{"fdata", RK_CODE_ONLY, .write = write_fdata},
	{"llvm-sample", RK_WITH_DEBUG, .samples = RK_LINES_TEXT},
	{"llvm-sample-binary", RK_WITH_DEBUG, .samples = RK_LINES_EXTENSIBLE},
	{"gcc-afdo", RK_WITH_DEBUG, .samples = RK_LINES_GCC},
	{"propeller", RK_WITH_DEBUG, .write_with_order = rk_propeller_write},
	{"lld-order", RK_CODE_ONLY, .write = rk_lld_order_write},
	{"lld-call-graph", RK_CODE_ONLY, .write = rk_lld_call_graph_write},
	{"gold-order", RK_CODE_ONLY, .write = rk_gold_order_write},
	{"ld-script", RK_CODE_ONLY, .write = rk_ld_script_write},
};

static const struct cli_format *format_named(const struct cli_args *args, const char *name)
{
	RK_SCRATCH scratch = {0};
	const char *known = NULL;
	for (const struct cli_format *format = formats; format < formats + RK_LENGTH(formats);
	     format++) {
		if (strcmp(format->name, name) == 0)
			return format;
		known = known ? rk_format(&scratch, "%s, %s", known, format->name) : format->name;
	}
	cli_usage_error(args, "--format takes one of %s, not '%s'", known, name);
}

const struct cli_format *cli_format(const struct cli_args *args, const char *otherwise)
{
	const char *name = cli_value(args, FLAG_FORMAT);
	const struct cli_format *format = format_named(args, name ? name : otherwise);
	if (cli_value(args, FLAG_SYMBOL_ORDER) && !format->write_with_order)
		cli_usage_error(args,
				"--symbol-order goes with --format propeller; %s is written "
				"to -o alone",
				format->name);
	cli_gcc(args, format->samples);
	return format;
}

struct rk_error *cli_result_open(const struct cli_args *args, struct cli_result *out)
{
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &out->profile));
	return cli_open_output(args, FLAG_SYMBOL_ORDER, &out->symbol_order);
}

struct rk_error *cli_result_write(const struct cli_args *args, struct cli_result *result,
				  const struct cli_format *format, const struct rk_flow *flow)
{
	if (format->write)
		return format->write(result->profile.stream, flow);
	if (format->write_with_order)
		return format->write_with_order(result->profile.stream, result->symbol_order.stream,
						flow);
	RK_SCRATCH scratch = {0};
	struct rk_line_profile samples;
	RK_TRY(rk_flow_lines(&scratch, flow, format->samples, &samples));
	return cli_put_samples(args, result->profile.stream, &samples, format->samples);
}

void cli_result_close(struct cli_result *result)
{
	rk_output_close(&result->profile);
	rk_output_close(&result->symbol_order);
}
