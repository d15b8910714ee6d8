#include "arch/processor.h"
#include "ops/tune/steps.h"

struct rk_error *rk_tune_train(const struct rk_tune_job *job, const char *costs,
			       struct rk_training *training, struct rk_trained *out)
{
	training->budget = job->budget;
	rk_compiles compiles = {0};
	RK_TRY(rk_tune_compiles(job, &compiles));
	RK_TRY(rk_costs_load(costs, &training->costs));
	const struct rk_compile *first = &compiles.data[0];
	training->program = first->argv.data[0];
	rk_each (flag, &first->argv)
		if (rk_flag_selects_target(rk_str(*flag)))
			rk_push(job->arena, &training->target_flags, *flag);

	rk_loop_files files = rk_tune_parse(job, &compiles, NULL);
	RK_TRY(rk_tune_name_skipped(job, &files));
	rk_segments segments = {0};
	rk_each (file, &files)
		rk_each (loop, &file->loops)
			if (loop->obstacle != RK_FEW_ROUNDS && loop->obstacle != RK_NOT_A_STREAM)
				rk_push(job->arena, &segments,
					rk_segment_of(job->arena, &file->stream, loop->node,
						      &training->costs));
	return rk_train(job->arena, training, &segments, out);
}
