// Puts the estimates to the test with the user's command. Hiding one miss exposes the next, so the
// rewritten program is profiled again, and the loads that it now waits for get yields too. Then
// each yield is timed against the program without it, and what remains against the original.
#include "yield/job.h"

#include "formats/open.h"
#include "model/place.h"
#include "trial/judge.h"

#define EXPOSED_SHARE 0.04 // of the samples in tasks
#define LEAST_GAIN 0.01

enum {
	MOST_PROFILES = 3,
	MOST_TIMED = 8, // yields, one by one
};

struct trial {
	struct rk_yield_job *job;
	const char *folder;
	rk_variants *programs; // one, whose baseline and candidate are being timed
};

// `prefix`, which ends in NULL, and then the command. The binary's bare name is not looked up in
// PATH.
static const char *const *command_for(struct rk_arena *arena, const struct trial *trial,
				      const char *const *prefix)
{
	const char *place = trial->programs->data->place;
	RK_VEC(const char *) words = {0};
	while (*prefix)
		rk_push(arena, &words, *prefix++);
	for (uint32_t i = 0; i < trial->job->options->command_length; i++) {
		const char *word = trial->job->options->command[i];
		rk_push(arena, &words, rk_is_same_file(word, place) ? place : word);
	}
	rk_push(arena, &words, NULL);
	return words.data;
}

static struct rk_error *build(const struct trial *trial, const char *name, rk_code_map *map,
			      const char **path)
{
	struct rk_yield_job *job = trial->job;
	*path = rk_format(job->arena, "%s/%s", trial->folder, name);
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(*path, &output));
	RK_TRY(rk_write_yields(job, &output, map));
	return rk_output_commit(&output);
}

static struct rk_error *compare(const struct trial *trial, struct rk_measure *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_rules rules = {command_for(&scratch, trial, (const char *[]){NULL}),
				 .rounds = trial->job->options->rounds};
	RK_CLEANUP(rk_judge_close) struct rk_judge judge = {0};
	RK_TRY(rk_judge_open(&rules, trial->programs, &judge));
	struct rk_comparison comparison;
	RK_TRY(rk_judge_compare(&scratch, &judge, &comparison));
	if (comparison.difference)
		return rk_error_new(
			"the command fails or prints something else once its tasks "
			"interleave: it %s. Put their shared writes in no-yield regions",
			comparison.difference);
	*out = comparison.cpu;
	return NULL;
}

static struct rk_error *record_candidate(const struct trial *trial, const char *profile)
{
	RK_SCRATCH scratch = {0};
	const char *record[] = {"/proc/self/exe",
				"record",
				"--mode",
				"samples",
				"--frequency",
				"4999",
				"--module",
				trial->programs->data->place,
				"-o",
				profile,
				"--",
				NULL};
	RK_CLEANUP(rk_swap_close) struct rk_swap swap = {0};
	RK_TRY(rk_swap_open(trial->programs, (struct rk_swap_options){0}, &swap));
	struct rk_run run;
	RK_TRY(rk_swap_run(&scratch, &swap, RK_CANDIDATE,
			   (struct rk_launch){.argv = command_for(&scratch, trial, record)}, &run));
	return rk_run_succeeded(&run) ? NULL
				      : rk_error_new("recording the command with yields %s",
						     rk_run_failure(&scratch, &run));
}

// Fails unless the command runs the original, and can be judged.
static struct rk_error *try_command(const struct trial *trial)
{
	RK_SCRATCH scratch = {0};
	struct rk_rules rules = {.command = command_for(&scratch, trial, (const char *[]){NULL})};
	RK_CLEANUP(rk_judge_close) struct rk_judge judge = {0};
	RK_TRY(rk_judge_open(&rules, trial->programs, &judge));
	return rk_judge_prepare(&judge);
}

// Counts a sample of the rewritten program on the instruction that it stands for.
static void count_sample(const struct rk_yield_job *job, const rk_code_map *map, uint64_t address,
			 double count, double **raw)
{
	uint32_t low = rk_bisect(entry, map, entry->address <= address);
	// The start of inserted code is where the wait for the instruction before it shows.
	const struct rk_origin_of_code *origin = low ? &map->data[low - 1] : NULL;
	if (origin && origin->inserted && origin->address != address)
		return;
	address = origin ? origin->old : address;
	const struct rk_binary *binary = job->program.binary;
	uint32_t f = rk_symbols_function_at(&binary->symbols, address);
	const struct rk_function *part = f == RK_NONE ? NULL : rk_binary_function(binary, f);
	if (!part || !binary->bodies[part->owner])
		return;
	uint32_t insn = rk_insn_at_address(binary, part->owner, address);
	if (insn != RK_NONE)
		rk_count_at(&job->program, raw, part->owner, insn, count);
}

static struct rk_error *profile_again(const struct trial *trial, struct rk_stall_tally *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_yield_job *job = trial->job;
	const char *path = rk_format(&scratch, "%s/samples.fdata", trial->folder);
	rk_code_map map;
	RK_TRY(build(trial, "with", &map, &trial->programs->data->candidate));
	RK_TRY(record_candidate(trial, path));
	const char *program = trial->programs->data->candidate;

	RK_CLEANUP(rk_binary_close) struct rk_binary rewritten = {0};
	RK_TRY(rk_binary_open(job->program.binary->pool, program, RK_CODE_ONLY, &rewritten));
	RK_CLEANUP(rk_profile_close) struct rk_profile profile;
	RK_TRY(rk_profile_open_records(path, &profile));
	const struct rk_symbol **symbols =
		rk_records_symbols(&scratch, &rewritten, &profile.records);
	double **raw = rk_arena_array(&scratch, double *, job->program.num_functions);
	rk_each (sample, &profile.records.list) {
		const struct rk_symbol *symbol =
			sample->from.is_symbol ? symbols[sample->from.name] : NULL;
		if (symbol)
			count_sample(job, &map,
				     rewritten.symbols.addresses[symbol->function] +
					     symbol->offset + sample->from.offset,
				     (double)sample->count, raw);
	}
	*out = (struct rk_stall_tally){0};
	rk_tally_add(&job->program, out, raw, false, 1);
	return NULL;
}

// Returns whether there was any.
static bool accept_exposed(struct rk_yield_job *job, const struct rk_stall_tally *tally)
{
	bool any = false;
	double least = rk_least_samples(&job->program, tally, EXPOSED_SHARE);
	for (uint32_t f = 0; f < job->program.num_functions; f++) {
		if (!tally->at[f] || !rk_job_may_change(job, f))
			continue;
		const struct rk_step *steps = rk_task_code_steps(&job->program, f);
		for (uint32_t i = 0; i < job->program.binary->bodies[f]->num_insns; i++) {
			if (!rk_step_loads_data(&steps[i]) || tally->at[f][i] < least)
				continue;
			struct rk_yield_candidate *candidate = rk_candidate_for(job, f, i);
			if (candidate->verdict == RK_DOES_NOT_PAY &&
			    rk_candidate_accept(job, candidate)) {
				candidate->why = "the rewritten program waited for it";
				any = true;
			}
		}
	}
	return any;
}

// The yield with the least gain by the model that has not been timed, or NULL.
static struct rk_yield_candidate *most_doubtful(const struct rk_yield_job *job)
{
	struct rk_yield_candidate *found = NULL;
	rk_each (c, &job->result->candidates)
		if (c->verdict == RK_YIELDS && c->speedup <= 0 &&
		    (!found || c->gain_ns < found->gain_ns))
			found = c;
	return found;
}

static struct rk_error *time_each(struct trial *trial)
{
	struct rk_yield_job *job = trial->job;
	for (uint32_t timed = 0;; timed++) {
		RK_TRY(build(trial, "with", NULL, &trial->programs->data->candidate));
		struct rk_yield_candidate *candidate = most_doubtful(job);
		if (!candidate || job->result->num_yields < 2 || timed == MOST_TIMED)
			return NULL;
		candidate->verdict = RK_DROPPED;
		RK_TRY(build(trial, "without", NULL, &trial->programs->data->baseline));
		struct rk_measure paired;
		RK_TRY(compare(trial, &paired));
		candidate->speedup = paired.speedup.median;
		if (candidate->speedup >= 1 + LEAST_GAIN)
			candidate->verdict = RK_YIELDS;
		else
			candidate->why = "the command is as fast without it";
	}
}

static struct rk_error *time_all(struct trial *trial)
{
	struct rk_yield_result *result = trial->job->result;
	if (!result->num_yields)
		return NULL;
	trial->programs->data->baseline = trial->programs->data->place;
	RK_TRY(compare(trial, &result->timing));
	result->verified = true;
	if (rk_measure_wins(&result->timing, LEAST_GAIN))
		return NULL;
	rk_each (candidate, &result->candidates)
		if (rk_candidate_is_hidden(candidate)) {
			candidate->verdict = RK_DROPPED;
			candidate->why = "the command is not clearly faster than the original";
		}
	return NULL;
}

struct rk_error *rk_verify_yields(struct rk_yield_job *job)
{
	rk_variants programs = {0};
	RK_TRY(rk_variants_add(job->arena, job->program.binary->elf.path, &programs));
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	struct trial trial = {.job = job, .folder = folder.path, .programs = &programs};
	RK_TRY(try_command(&trial));
	RK_TRY(build(&trial, "with", NULL, &programs.data->candidate));
	for (uint32_t round = 0; job->result->num_yields && round < MOST_PROFILES; round++) {
		struct rk_stall_tally tally;
		RK_TRY(profile_again(&trial, &tally));
		if (!accept_exposed(job, &tally))
			break;
	}
	RK_TRY(time_each(&trial));
	return time_all(&trial);
}
