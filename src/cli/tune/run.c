// The part of the command that only rekindle-tune has.
#include "cli/guard.h"
#include "cli/options.h"
#include "cli/tune.h"
#include "ops/tune/steps.h"
#include "report/report.h"
#include "report/tune.h"
#include "report/words.h"

enum {
	DEFAULT_ROUNDS = 18,
	LEAST_ROUNDS = 6,     // fewer cannot give 95% confidence
	DEFAULT_BUDGET = 600, // seconds
};

static void show_template(const struct rk_template *template, uint32_t done, uint32_t total)
{
	RK_SCRATCH scratch = {0};
	double best = 1;
	rk_each (range, &template->ranges)
		best = RK_MAX(best, range->speedup);
	fprintf(stderr, "template %u of %u: %s%s%s; loops %u, ranges %u, best %.2fx\n", done, total,
		template->shape, template->traits ? " " : "",
		rk_traits_text(&scratch, template->traits), template->members, template->ranges.len,
		best);
}

static struct rk_error *train(struct cli_args *args, const struct rk_tune_job *job)
{
	struct rk_training training = {cli_required(args, FLAG_OUTPUT), .progress = show_template};
	if (rk_is_standard_output(training.path))
		cli_usage_error(args, "train saves its work as it goes, so -o must name a file");
	struct rk_trained trained;
	RK_TRY(rk_tune_train(job, cli_value(args, FLAG_COSTS), &training, &trained));
	printf("Trained %u of %u templates, which stand for %u of %u loops.\n", trained.finished,
	       trained.templates, trained.covered, trained.segments);
	if (trained.resumed)
		printf("An earlier run had finished %u of them.\n", trained.resumed);
	if (trained.finished < trained.templates)
		puts("The budget is spent. Run the same command again to go on.");
	return NULL;
}

static void show_measurement(const rk_changes *changes, const struct rk_comparison *comparison)
{
	RK_SCRATCH scratch = {0};
	const struct rk_choice *first = changes->data[0];
	fprintf(stderr, "%s:%u%s: %s\n",
		rk_printable(&scratch, rk_str(rk_path_base(first->file->path))),
		rk_choice_line(first),
		changes->len > 1 ? rk_format(&scratch, " and %u more", changes->len - 1) : "",
		!comparison		 ? "does not build"
		: comparison->difference ? "changes the output"
					 : rk_paired_text(&scratch, &comparison->cpu));
}

static void show_find(const struct rk_choice *choice, const char *option,
		      const struct rk_ratio *gain)
{
	RK_SCRATCH scratch = {0};
	fprintf(stderr, "%s:%u: %s%s gains %.3fx in its functions\n",
		rk_printable(&scratch, rk_str(rk_path_base(choice->file->path))),
		rk_choice_line(choice), option, choice->loop ? "" : " on the function",
		gain->median);
}

static void check_learning(struct cli_args *args)
{
	const char *db = cli_value(args, FLAG_DB);
	if (!db || !cli_value(args, FLAG_VERIFY) || !cli_value(args, FLAG_PROFILE))
		cli_usage_error(args, "--learn needs --db, --profile and --verify");
	const char *outputs[] = {cli_value(args, FLAG_OUTPUT), cli_value(args, FLAG_JSON)};
	for (size_t i = 0; i < RK_LENGTH(outputs); i++)
		if (outputs[i] && strcmp(rk_output_place_of(&args->arena, outputs[i]).path,
					 rk_output_place_of(&args->arena, db).path) == 0)
			cli_usage_error(
				args, "'%s' is given for two things, and would be overwritten", db);
}

static void check_usage(struct cli_args *args, const rk_names *rest, bool apply)
{
	bool verifies = cli_value(args, FLAG_VERIFY);
	if (apply)
		cli_required(args, FLAG_OUTPUT);
	if (cli_value(args, FLAG_LEARN))
		check_learning(args);
	if (verifies && !rest->len)
		cli_usage_error(args, "--verify needs a benchmark's command after --");
	if (!verifies && (cli_value(args, FLAG_BUILD) || cli_value(args, FLAG_ROUNDS) ||
			  cli_value(args, FLAG_BUDGET)))
		cli_usage_error(args, "--build, --rounds and --budget need --verify");
	if (!verifies && rest->len && *rest->data[0] != '-')
		cli_usage_error(args, "'%s' is not a compiler's flag; a benchmark needs --verify",
				rest->data[0]);
}

static struct rk_error *suggest(struct cli_args *args, const struct rk_tune_job *job)
{
	rk_compiles compiles = {0};
	RK_TRY(rk_tune_compiles(job, &compiles));
	rk_each (compile, &compiles)
		cli_guard_input(args, compile->path);
	RK_TRY(cli_open_outputs(args));
	struct rk_tuning tuning;
	RK_TRY(rk_tune_suggest(
		job, &compiles,
		&(struct rk_verification){.progress = show_measurement, .found = show_find},
		&tuning));
	if (job->applies)
		rk_tune_write_patch(cli_stream(args, FLAG_OUTPUT), &tuning);
	if (job->applies && rk_chosen(job->arena, &tuning.choices, NULL).len &&
	    strcmp(tuning.root, rk_path_real(job->arena, NULL, ".")) != 0)
		fprintf(stderr, "Apply the patch in %s\n",
			rk_printable(job->arena, rk_str(tuning.root)));
	if (cli_stream(args, FLAG_JSON))
		rk_report_json(cli_stream(args, FLAG_JSON), rk_tuning_json(&tuning));
	RK_TRY(cli_commit(args));
	rk_report_tuning(cli_stdout_is_taken(args) ? stderr : stdout, &tuning);
	return job->learns ? rk_tune_learn(job, &tuning) : NULL;
}

static struct rk_error *launch(const struct rk_tune_job *job, const rk_names *command)
{
	struct rk_process_result result;
	bool done;
	RK_TRY(rk_tune_launch(job, *command, &result, &done));
	if (!done)
		return cli_tune_execute(job->arena, *command);
	fwrite(result.out.data, 1, result.out.len, stdout);
	fwrite(result.err.data, 1, result.err.len, stderr);
	return NULL;
}

struct rk_error *cli_tune_run(struct cli_args *args, enum cli_tune_step step, const rk_names *rest)
{
	static const char *const strategies[] = {
		[RK_PRECISE] = "precise", [RK_FUZZY] = "fuzzy", NULL};
	if (!cli_value(args, FLAG_PROFILE) != !cli_value(args, FLAG_BINARY))
		cli_usage_error(args, "--profile and --binary go together");
	struct rk_tune_job job = {
		&args->pool,
		&args->arena,
		cli_value(args, FLAG_COMPILE_COMMANDS),
		cli_value(args, FLAG_COMPILER),
		args->operands,
		.db = cli_value(args, FLAG_DB),
		.strategy = cli_choice(args, FLAG_MATCH, strategies, RK_FUZZY),
		.profiles = args->values[FLAG_PROFILE],
		.build = cli_build(args),
		.most = cli_count(args, FLAG_TOPN, 1, UINT32_MAX, UINT32_MAX),
		.applies = step == TUNE_APPLY,
		.build_command = cli_value(args, FLAG_BUILD),
		.rounds = cli_count(args, FLAG_ROUNDS, LEAST_ROUNDS, 10000, DEFAULT_ROUNDS),
		.budget = cli_count(args, FLAG_BUDGET, 0, UINT32_MAX, DEFAULT_BUDGET),
		.learns = cli_value(args, FLAG_LEARN)};
	if (step == TUNE_CC)
		return launch(&job, rest);
	if (step != TUNE_TRAIN)
		check_usage(args, rest, job.applies);
	if (!job.compile_commands && !job.sources.len)
		cli_usage_error(args, "expected -p DIR, or source files");
	if (cli_value(args, FLAG_CFLAGS))
		rk_argv_split(job.arena, &job.flags, cli_value(args, FLAG_CFLAGS));
	rk_each (word, rest)
		rk_push(job.arena, cli_value(args, FLAG_VERIFY) ? &job.benchmark : &job.flags,
			*word);
	return step == TUNE_TRAIN ? train(args, &job) : suggest(args, &job);
}
