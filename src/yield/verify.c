// Puts the estimates to the test with the user's command. Hiding one miss exposes the next, so the
// rewritten program is profiled again, and the loads that it now waits for get yields too. Then
// each yield is timed against the program without it, and what remains against the original.
#include "yield/job.h"

#include "base/process.h"
#include "formats/open.h"
#include "model/place.h"

#include <sys/stat.h>

#define EXPOSED_SHARE 0.04 // of the samples in tasks
#define LEAST_GAIN 0.01

enum {
	MOST_PROFILES = 3,
	MOST_TIMED = 8, // yields, one by one
};

struct trial {
	struct rk_yield_job *job;
	const char *folder;
	const char *baseline, *candidate; // the programs being timed
};

// `prefix`, which ends in NULL, and then the command with `program` in place of the binary.
static const char *const *command_for(struct rk_arena *arena, const struct rk_yield_job *job,
				      const char *const *prefix, const char *program)
{
	RK_VEC(const char *) words = {0};
	while (*prefix)
		rk_push(arena, &words, *prefix++);
	for (uint32_t i = 0; i < job->options->command_length; i++) {
		const char *word = job->options->command[i];
		rk_push(arena, &words,
			rk_is_same_file(word, job->program.binary->elf.path) ? program : word);
	}
	rk_push(arena, &words, NULL);
	return words.data;
}

// Each version keeps the binary's name, in a folder of its own.
static struct rk_error *build(const struct trial *trial, const char *name, rk_code_map *map,
			      const char **path)
{
	struct rk_yield_job *job = trial->job;
	const char *folder = rk_format(job->arena, "%s/%s", trial->folder, name);
	if (!rk_is_directory(folder) && mkdir(folder, 0700) != 0)
		return rk_error_errno("creating %s", folder);
	*path = rk_format(job->arena, "%s/%s", folder, rk_path_base(job->program.binary->elf.path));
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(*path, &output));
	RK_TRY(rk_write_yields(job, &output, map));
	return rk_output_commit(&output);
}

static struct rk_error *run_side(void *context, enum rk_side side, double *seconds,
				 uint64_t *output)
{
	RK_SCRATCH scratch = {0};
	const struct trial *trial = context;
	struct rk_process process = {
		.argv = command_for(&scratch, trial->job, (const char *[]){NULL},
				    side == RK_CANDIDATE ? trial->candidate : trial->baseline),
		.capture = true};
	struct rk_process_result result;
	RK_TRY(rk_process_check(&scratch, &process, &result));
	*seconds = result.cpu_seconds;
	*output = rk_str_hash(result.out);
	return NULL;
}

static struct rk_error *compare(struct trial *trial, uint32_t rounds, struct rk_paired *out)
{
	RK_TRY(rk_paired_measure(run_side, trial, rounds, out));
	if (!out->same_output)
		return rk_error_new(
			"the command prints something else once its tasks interleave; put "
			"their shared writes in no-yield regions");
	return NULL;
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
	const char *program, *path = rk_format(&scratch, "%s/samples.fdata", trial->folder);
	rk_code_map map;
	RK_TRY(build(trial, "with", &map, &program));
	const char *record[] = {
		"/proc/self/exe", "record", "--mode", "samples", "--frequency", "4999",
		"--module",	  program,  "-o",     path,	 "--",		NULL};
	struct rk_process process = {.argv = command_for(&scratch, job, record, program),
				     .capture = true};
	struct rk_process_result result;
	RK_TRY(rk_process_check(&scratch, &process, &result));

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
		RK_TRY(build(trial, "with", NULL, &trial->candidate));
		struct rk_yield_candidate *candidate = most_doubtful(job);
		if (!candidate || job->result->num_yields < 2 || timed == MOST_TIMED)
			return NULL;
		candidate->verdict = RK_DROPPED;
		RK_TRY(build(trial, "without", NULL, &trial->baseline));
		struct rk_paired paired;
		RK_TRY(compare(trial, job->options->rounds, &paired));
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
	const char *path = result->binary->elf.path;
	trial->baseline = strchr(path, '/') ? path : rk_format(trial->job->arena, "./%s", path);
	RK_TRY(compare(trial, trial->job->options->rounds, &result->timing));
	result->verified = true;
	if (rk_paired_wins(&result->timing, LEAST_GAIN))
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
	const char *path = job->program.binary->elf.path;
	bool named = false;
	for (uint32_t i = 0; i < job->options->command_length; i++)
		named |= rk_is_same_file(job->options->command[i], path);
	if (!named)
		return rk_error_new(
			"no word of the command is %s, so no other version can take its "
			"place; pass it to a script as an argument",
			path);
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	struct trial trial = {.job = job, .folder = folder.path};
	RK_TRY(build(&trial, "with", NULL, &trial.candidate));
	for (uint32_t round = 0; job->result->num_yields && round < MOST_PROFILES; round++) {
		struct rk_stall_tally tally;
		RK_TRY(profile_again(&trial, &tally));
		if (!accept_exposed(job, &tally))
			break;
	}
	RK_TRY(time_each(&trial));
	return time_all(&trial);
}
