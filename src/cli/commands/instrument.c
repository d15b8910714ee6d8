#include "instrument/instrument.h"
#include "binary/name.h"
#include "cli/inputs.h"
#include "infer/load.h"
#include "model/values/layout.h"
#include "report/counted.h"
#include "report/report.h"

#include <regex.h>

enum {
	MAX_SAMPLE = 1000000000, // times the length of a burst
	MAX_BURST = 4096,
	DEFAULT_BURST = 32,
};

static const struct rk_mode *choose_mode(const struct cli_args *args)
{
	static const struct {
		enum cli_flag flag;
		const struct rk_mode *mode;
	} modes[] = {{FLAG_EDGES, &rk_mode_edges},
		     {FLAG_PATHS, &rk_mode_paths},
		     {FLAG_VALUES, &rk_mode_values}};
	const struct rk_mode *mode = NULL;
	uint32_t given = 0;
	for (size_t i = 0; i < RK_LENGTH(modes); i++) {
		if (cli_value(args, modes[i].flag)) {
			mode = modes[i].mode;
			given++;
		}
	}
	if (given != 1)
		cli_usage_error(args, "give one of --edges, --paths and --values");
	return mode;
}

static uint32_t choose_value_options(const struct cli_args *args)
{
	uint32_t options = (cli_value(args, FLAG_POINTER_VALUES) ? RK_VALUES_FULL_POINTERS : 0) |
			   (cli_value(args, FLAG_FLOATS) ? RK_VALUES_FLOATS : 0);
	if (options && !cli_value(args, FLAG_VALUES))
		cli_usage_error(args, "--pointer-values and --floats go with --values");
	return options;
}

static uint32_t choose_burst(const struct cli_args *args, uint32_t sample)
{
	const char *given = cli_value(args, FLAG_BURST);
	if (given && sample == 1)
		cli_usage_error(args, "--burst goes with --sample N");
	uint32_t burst = cli_count(args, FLAG_BURST, 1, MAX_BURST, given ? DEFAULT_BURST : 1);
	if (sample > MAX_SAMPLE / burst)
		cli_usage_error(args, "with bursts of %u, --sample takes %u at most", burst,
				MAX_SAMPLE / burst);
	return burst;
}

static void compile_pattern(const struct cli_args *args, regex_t *pattern)
{
	const char *text = cli_value(args, FLAG_FUNCTION_PATTERN);
	int failure = regcomp(pattern, text ? text : "", REG_EXTENDED | REG_NOSUB);
	if (!failure)
		return;
	char why[100];
	regerror(failure, pattern, why, sizeof(why));
	cli_usage_error(args, "--function takes an extended regular expression, not '%s': %s", text,
			why);
}

static struct rk_error *choose_functions(struct cli_args *args, const regex_t *pattern,
					 struct rk_instrumenting *job)
{
	const struct rk_binary *binary = job->binary;
	if (!cli_value(args, FLAG_FUNCTION_PATTERN))
		return NULL;
	bool *chosen = rk_arena_array(&args->arena, bool, rk_binary_num_functions(binary)),
	     any = false;
	rk_each (symbol, &binary->symbols.names) {
		RK_SCRATCH scratch = {0};
		if (rk_binary_has_body(binary, symbol->function) &&
		    (regexec(pattern, symbol->name, 0, NULL, 0) == 0 ||
		     regexec(pattern, rk_name_demangle(&scratch, symbol->name), 0, NULL, 0) == 0))
			any = chosen[symbol->function] = true;
	}
	job->chosen = chosen;
	return any ? NULL
		   : rk_error_new("no function of %s matches '%s'", binary->elf.path,
				  cli_value(args, FLAG_FUNCTION_PATTERN));
}

static struct rk_error *run(struct cli_args *args)
{
	struct rk_instrumenting job = {.mode = choose_mode(args),
				       .sample = cli_count(args, FLAG_SAMPLE, 1, MAX_SAMPLE, 1)};
	job.options = choose_value_options(args);
	job.burst = choose_burst(args, job.sample);
	if (rk_is_standard_output(cli_required(args, FLAG_OUTPUT)))
		cli_usage_error(args, "-o takes a file here, since the result is a program");
	double min_fit = cli_min_fit(args);
	struct rk_debug_search search = cli_debug_search(args, FLAG_DEBUG);
	RK_CLEANUP(regfree) regex_t pattern;
	compile_pattern(args, &pattern);

	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open_with(&args->pool, args->operands.data[0],
				   job.mode == &rk_mode_values ? RK_WITH_DEBUG : RK_CODE_ONLY,
				   &search, &binary));
	job.binary = &binary;
	RK_TRY(choose_functions(args, &pattern, &job));
	struct rk_flow profile;
	if (cli_value(args, FLAG_PROFILE)) {
		RK_TRY(rk_flow_load(&binary, args->values[FLAG_PROFILE].data,
				    args->values[FLAG_PROFILE].len, min_fit, &profile));
		job.profile = &profile;
	}
	RK_CLEANUP(rk_output_close) struct rk_output program = {0}, json = {0};
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, &program));
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	struct rk_instrumented result;
	RK_TRY(rk_instrument(&args->arena, &job, &program, &result));
	if (json.stream)
		rk_report_json(json.stream, rk_instrumented_json(&job, &result));
	RK_TRY(cli_commit((struct rk_output *[]){&program, &json}, 2));
	if (json.stream != stdout)
		rk_report_instrumented(stdout, &job, &result);
	return NULL;
}

const struct cli_command cli_instrument = {
	.name = "instrument",
	.summary = "make a binary count its edges, paths or parameter values",
	.synopsis = "BIN -o OUT --edges|--paths|--values [--sample N [--burst]] [--function REGEX]",
	.description =
		"Rewrites an executable or shared library; no rebuild is needed. When OUT runs, "
		"it\n"
		"counts into the file that REKINDLE_PROFILE names, where %p stands for the "
		"process\n"
		"id (default: rekindle.%p.rkc). Give that file, with --binary BIN, to show, "
		"convert,\n"
		"merge or pack, or to carry. Functions that cannot safely be moved are listed.",
	.example = "rekindle instrument app -o app.inst --edges\n"
		   "  REKINDLE_PROFILE=run.%p.rkc ./app.inst\n"
		   "  rekindle show run.*.rkc --binary app",
	.flags =
		(const enum cli_flag[]){FLAG_OUTPUT, FLAG_EDGES, FLAG_PATHS, FLAG_VALUES,
					FLAG_POINTER_VALUES, FLAG_FLOATS, FLAG_SAMPLE, FLAG_BURST,
					FLAG_FUNCTION_PATTERN, FLAG_PROFILE, FLAG_MIN_FIT,
					FLAG_DEBUG, FLAG_DEBUG_DIR, FLAG_JSON, FLAG_JOBS, FLAG_END},
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
