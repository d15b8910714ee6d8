#include "yield/yield.h"

#include "yield/job.h"

#include "binary/name.h"

static struct rk_error *skip_named(struct rk_yield_job *job, const char *name)
{
	const struct rk_binary *binary = job->program.binary;
	bool found = false;
	for (uint32_t f = 0; f < job->program.num_functions; f++) {
		const struct rk_function *function = rk_binary_function(binary, f);
		if (rk_name_answers_to(function->name, function->ordinal, name)) {
			job->safety.hazard[function->owner] = "it was named with --skip";
			found = true;
		}
	}
	return found ? NULL
		     : rk_error_new(
			       "%s has no function %s to skip; if it was inlined, name its caller",
			       binary->elf.path, name);
}

static void find_hazards(struct rk_yield_job *job)
{
	bool *can_fence = rk_arena_array(job->arena, bool, job->program.num_functions);
	for (uint32_t f = 0; f < job->program.num_functions; f++)
		can_fence[f] = job->region_begin != RK_NONE && job->region_end != RK_NONE &&
			       !job->obstacles[f];
	job->safety = rk_find_hazards(&job->program, job->hook.function, can_fence);
}

static void list_skipped(struct rk_yield_job *job)
{
	for (uint32_t f = 0; f < job->program.num_functions; f++) {
		const struct rk_routine *routine = &job->program.routines[f];
		const char *why = job->safety.hazard[f] ? job->safety.hazard[f] : job->obstacles[f];
		why = !job->sharing.open[f] && job->sharing.why[f] ? job->sharing.why[f] : why;
		if (why && routine->in_tasks && !routine->is_library &&
		    rk_binary_has_body(job->program.binary, f))
			rk_push(job->arena, &job->result->skipped,
				(struct rk_skipped_function){f, why});
	}
}

// Where tasks are handed on as pointers, any function may be one. Only those count that have or
// hinder a candidate.
static void list_shared(struct rk_yield_job *job)
{
	RK_SCRATCH scratch = {0};
	bool *counts = rk_arena_array(&scratch, bool, job->program.num_functions);
	struct rk_map reasons = {0};
	rk_each (candidate, &job->result->candidates) {
		counts[candidate->function] = true;
		rk_map_add(&scratch, &reasons, (uintptr_t)candidate->why, 0);
	}
	rk_each (use, &job->sharing.uses)
		counts[use->task] |= job->program.routines[use->task].is_task ||
				     rk_map_get(&reasons, (uintptr_t)use->why) != RK_NONE;
	rk_each (use, &job->sharing.uses)
		if (counts[use->task])
			rk_push(job->arena, &job->result->shared, *use);
}

struct rk_error *rk_yield(struct rk_arena *arena, struct rk_binary *binary,
			  const struct rk_yield_options *options, struct rk_output *output,
			  struct rk_yield_result *out)
{
	*out = (struct rk_yield_result){.binary = binary, .machine = options->machine};
	struct rk_yield_job job = {.arena = arena, .options = options, .result = out};
	RK_TRY(rk_task_code_scan(arena, binary, options->yield_function, &job.program));
	RK_TRY(rk_find_hook(&job));
	find_hazards(&job);
	for (uint32_t i = 0; i < options->num_skipped; i++)
		RK_TRY(skip_named(&job, options->skipped[i]));
	RK_TRY(rk_find_sharing(&job.program,
			       &(struct rk_sharing_options){options->vouched, options->num_vouched,
							    options->yield_function, job.obstacles,
							    job.settings_address},
			       &job.sharing));
	rk_machine_measure(&out->machine);
	RK_TRY(rk_stalls_load(&job.program, options, &out->machine, &job.stalls));
	rk_choose_loads(&job);
	if (options->command)
		RK_TRY(rk_error_wrap(rk_verify_yields(&job), "verifying"));
	RK_TRY(rk_write_yields(&job, output, NULL));
	list_skipped(&job);
	list_shared(&job);
	return NULL;
}
