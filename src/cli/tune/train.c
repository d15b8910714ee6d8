#include "tune/train.h"

#include "arch/processor.h"
#include "cli/tune/steps.h"

enum {
	DEFAULT_BUDGET = 600 // seconds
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

struct rk_error *cli_tune_train(struct cli_args *args, const cli_words *rest)
{
	struct rk_training training = {
		.path = cli_required(args, FLAG_OUTPUT),
		.budget = cli_count(args, FLAG_BUDGET, 0, UINT32_MAX, DEFAULT_BUDGET),
		.progress = show_template};
	if (rk_is_standard_output(training.path))
		cli_usage_error(args, "train saves its work as it goes, so -o must name a file");
	rk_compiles compiles = {0};
	RK_TRY(cli_tune_compiles(args, rest, &compiles));
	RK_TRY(rk_costs_load(cli_value(args, FLAG_COSTS), &training.costs));
	const struct rk_compile *first = &compiles.data[0];
	training.program = first->argv.data[0];
	rk_each (flag, &first->argv)
		if (rk_flag_selects_target(rk_str(*flag)))
			rk_push(&args->arena, &training.target_flags, *flag);

	rk_loop_files files = cli_tune_parse(args, &compiles);
	RK_TRY(cli_tune_name_skipped(&files));
	rk_segments samples = {0};
	rk_each (file, &files)
		rk_each (loop, &file->loops)
			if (loop->obstacle != RK_FEW_ROUNDS && loop->obstacle != RK_NOT_A_STREAM)
				rk_push(&args->arena, &samples,
					rk_segment_of(&args->arena, &file->stream, loop->node,
						      &training.costs));
	struct rk_trained trained;
	RK_TRY(rk_train(&args->arena, &training, &samples, &trained));
	printf("Trained %u of %u templates, which stand for %u of %u loops.\n", trained.finished,
	       trained.templates, trained.covered, trained.segments);
	if (trained.resumed)
		printf("An earlier run had finished %u of them.\n", trained.resumed);
	if (trained.finished < trained.templates)
		puts("The budget is spent. Run the same command again to go on.");
	return NULL;
}
