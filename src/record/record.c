#include "record/record.h"

#include "arch/host.h"
#include "binary/foreign.h"
#include "record/choice.h"
#include "record/mapped.h"

#include <math.h>

#define SAVE_SECONDS 0.75    // so that a checkpoint is not a second old
#define SAVED_A_SECOND 3000  // traces that get symbols, at some 1.5 microseconds each
#define LONGEST_DELAY 60     // seconds between checkpoints
#define DRAIN_SECONDS 0.1    // at most
#define SAMPLES_A_DRAIN 200  // from one busy thread, at most
#define SURE_FREQUENCY 35    // that ticks keep up with, even on a busy machine
#define LEAST_SAMPLES_DUE 30 // fewer say nothing about gaps
#define USUAL_YIELD 0.8	     // of the samples that are due; a process's start is not sampled
#define USUAL_STOPS 0.99
#define EXEC_SECONDS 0.03 // for a process to load the library again after exec

// For each second of a thread's CPU time.
enum {
	SAMPLES_A_SECOND = 1999, // a prime, to stay out of step with the program
	BURSTS_A_SECOND = 35,
};

// At the usual frequency, only a part of the bursts is taken once there are enough for a first
// profile, to keep the cost near 3%. Those of a large program cost more to take and to count.
enum {
	UNTHINNED_BURSTS = 100,
	THINNING = 2,
	THINNING_IF_LARGE = 3,
	LARGE_TRACES = 50000,
};

static struct rk_error *check_program(const char *path)
{
	if (rk_is_foreign(path))
		return rk_error_new("%s is built for another architecture, so a recording would be "
				    "one of its emulator; record it on its own machine, or carry "
				    "the profile of a build for this one",
				    path);
	if (rk_target_is_privileged(path))
		return rk_error_new("%s is setuid, setgid or has capabilities, so the system keeps "
				    "profilers out of it; record it as the user that it runs as, "
				    "or record a copy without them",
				    path);
	return NULL;
}

static const struct rk_module *find_mapped(const rk_mapped_list *list, const char *wanted)
{
	rk_each (code, list)
		if (code->module.path && rk_is_called(code->module.path, wanted))
			return &code->module;
	return NULL;
}

// A process goes on with the build that it has loaded, whatever is deployed meanwhile. If its
// mappings cannot be read, the start of the recording says why.
static struct rk_error *foresee_running(struct rk_pool *pool, pid_t pid, const char *wanted,
					struct rk_module *out)
{
	rk_mapped_list list;
	rk_error_free(rk_mapped_read(&rk_pool_caller(pool)->arena, pid, &list));
	const struct rk_module *found = find_mapped(&list, wanted);
	if (found) {
		*out = *found;
		return rk_module_hold(out)
			       ? NULL
			       : rk_error_new("%s was replaced or removed after process %d had "
					      "loaded it, so its samples would have no symbols",
					      out->path, pid);
	}
	// It may yet load the file.
	if ((found = find_mapped(&list, rk_path_base(wanted))))
		rk_warn(pool,
			"process %d has loaded %s, and not %s; give that as --module if you mean "
			"it",
			pid, found->path, wanted);
	return NULL;
}

static const char *foresee_path(struct rk_arena *arena, const struct rk_record_options *options,
				const char *path)
{
	if (path)
		return strchr(path, '/') && rk_is_file(path) ? path : NULL;
	if (!options->argv)
		return NULL;
	struct rk_error *err = rk_target_find(arena, options->argv[0], &path);
	bool is_sure = !err && rk_target_works_alone(path);
	rk_error_free(err);
	return is_sure ? path : NULL;
}

struct rk_error *rk_record_foresee(struct rk_pool *pool, const struct rk_record_options *options,
				   const struct rk_subject *subject, struct rk_module *out)
{
	*out = (struct rk_module){0};
	if (!options->argv && subject->wanted)
		RK_TRY(foresee_running(pool, options->pid, subject->wanted, out));
	if (!out->path)
		out->path = foresee_path(&rk_pool_caller(pool)->arena, options, subject->wanted);
	return NULL;
}

bool rk_recording_has_gaps(const struct rk_recording *recording)
{
	double due =
		recording->target.user_seconds * fmin(recording->options.frequency, SURE_FREQUENCY);
	// Chance explains three standard deviations, at most.
	return !recording->is_traced && due >= LEAST_SAMPLES_DUE &&
	       (double)(recording->bursts.due + recording->tally.lost) <
		       fmax(due / 2, USUAL_YIELD * due - 3 * sqrt(due));
}

// Whether what is to be profiled cannot load the library. `program` is NULL for a process that is
// running.
static bool needs_tracer(const struct rk_record_options *options, const char *program)
{
	for (uint32_t i = 0; i < options->num_subjects; i++) {
		const char *path = options->subjects[i].wanted;
		if (path && strchr(path, '/') && rk_target_is_static(path))
			return true;
	}
	return !program || rk_target_is_static(program);
}

static struct rk_error *prepare_bursts(struct rk_recording *r, const char *program)
{
	RK_TRY(rk_bursts_open(&r->tally, r->options.frequency, r->options.burst, &r->bursts));
	return r->is_traced ? rk_tracer_open(&r->bursts, program, &r->tracer)
			    : rk_bursts_preload(&r->bursts);
}

static struct rk_error *start(struct rk_recording *r)
{
	const struct rk_record_options *options = &r->options;
	const char *program = NULL;
	if (options->argv) {
		RK_TRY(rk_target_find(r->tally.arena, options->argv[0], &program));
		RK_TRY(check_program(program));
	}
	r->is_traced = !options->plain && needs_tracer(options, program);
	if (!options->frequency)
		r->options.frequency = options->plain ? SAMPLES_A_SECOND : BURSTS_A_SECOND;
	if (!options->plain)
		RK_TRY(prepare_bursts(r, program));
	if (program)
		RK_TRY(rk_target_start(options->argv, r->bursts.environment, r->tracer.part.pid,
				       &r->target));
	else
		rk_target_attach(options->pid, &r->target);
	if (options->plain)
		RK_TRY(rk_sampler_open(&r->tally, r->target.pid, !program, options->frequency,
				       &r->sampler));
	if (r->is_traced)
		RK_TRY(rk_tracer_aim(&r->tracer, r->target.pid, !program));
	if (program)
		RK_TRY(rk_target_release(&r->target));
	if (r->is_traced)
		rk_tracer_in_use(&r->tracer);
	return NULL;
}

static double usual_longest_stop(const struct rk_channel *channel)
{
	double all = 0, within = 0;
	for (uint32_t i = 0; i < RK_CHANNEL_STOPS; i++)
		all += channel->stops[i];
	uint32_t steps = 0;
	while (within < USUAL_STOPS * all && steps < RK_CHANNEL_STOPS)
		within += channel->stops[steps++];
	return steps * ((double)RK_STOP_STEP / 1e9);
}

static void stop(struct rk_recording *r)
{
	struct rk_channel *channel = r->bursts.channel;
	rk_tracer_close(&r->tracer);
	if (channel) {
		channel->stopped = true;
		r->processes = channel->processes + r->is_traced;
		r->untraced = channel->untraced;
		r->stop_seconds = r->is_traced ? usual_longest_stop(channel) : 0;
		r->slow_threads = channel->slow_threads;
		r->failed_threads = channel->failed_threads;
		r->confined = channel->confined;
		r->cramped_threads = channel->cramped_threads;
	}
	rk_sampler_close(&r->sampler);
}

// A server that puts itself in the background outlives its command. So may a helper that never
// ends, so these are followed only if a duration bounds the wait. Returns whether to go on.
static bool await_others(struct rk_recording *r, double seconds)
{
	bool follows = r->options.duration > 0;
	bool stopped = rk_target_pause(&r->target, fmax(follows ? seconds : 0, EXEC_SECONDS));
	bool any = r->options.plain ? rk_sampler_in_use(&r->sampler)
		   : r->is_traced   ? rk_tracer_in_use(&r->tracer)
				    : rk_bursts_in_use(&r->bursts);
	r->was_outlived = any && !follows;
	return any && follows && !stopped;
}

// Giving symbols to all that a large program runs in a second would cost it 2%. But it soon runs
// the same code again, so its checkpoints are put off until they are worth their cost.
static bool is_time_to_save(const struct rk_recording *r, double saved_at, uint64_t saved_samples)
{
	double waited = r->seconds - saved_at;
	double worked = (double)(r->tally.samples - saved_samples) / r->options.frequency;
	bool is_raw = true;
	for (uint32_t i = 0; i < r->options.num_subjects; i++)
		is_raw &= r->options.subjects[i].is_raw;
	return waited >= SAVE_SECONDS &&
	       (is_raw || !saved_samples || waited >= LONGEST_DELAY ||
		r->tally.unsaved.len <= SAVED_A_SECOND * fmax(waited, worked));
}

struct rk_error *rk_record(struct rk_pool *pool, const struct rk_record_options *options,
			   struct rk_recording *out)
{
	*out = (struct rk_recording){
		.pool = pool,
		.options = *options,
		.tally = {.arena = &rk_pool_caller(pool)->arena, .plain = options->plain}};
	if (!options->plain)
		RK_TRY(rk_host_require_x86_64("bursts work", "use --mode samples, or perf record"));
	RK_TRY(start(out));
	double started = rk_clock(), saved = 0;
	uint64_t saved_samples = 0;
	double limit = options->duration > 0 ? options->duration : INFINITY;
	double step = fmin(DRAIN_SECONDS, (double)SAMPLES_A_DRAIN / out->options.frequency);
	for (bool goes_on = true; goes_on && out->seconds < limit;) {
		if (is_time_to_save(out, saved, saved_samples)) {
			saved_samples = out->tally.samples;
			saved = out->seconds;
			rk_subjects_save(out);
		}
		if (out->target.ended)
			goes_on = options->argv && await_others(out, step);
		else
			rk_target_wait(&out->target, fmin(step, limit - out->seconds));
		if (options->plain)
			rk_sampler_drain(&out->sampler);
		else
			rk_bursts_drain(&out->bursts);
		if (!options->plain && !options->frequency &&
		    out->tally.samples >= UNTHINNED_BURSTS)
			out->bursts.channel->thinning =
				out->tally.traces.len > LARGE_TRACES ? THINNING_IF_LARGE : THINNING;
		out->seconds = rk_clock() - started;
	}
	stop(out);
	return NULL;
}

void rk_recording_close(struct rk_recording *recording)
{
	for (uint32_t i = 0; i < recording->options.num_subjects; i++)
		rk_subject_close(&recording->options.subjects[i]);
	rk_sampler_close(&recording->sampler);
	rk_tracer_close(&recording->tracer);
	rk_target_close(&recording->target);
	rk_bursts_close(&recording->bursts);
	rk_tally_close(&recording->tally);
}
