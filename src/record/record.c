#include "record/record.h"

#include <math.h>

#define SAVE_SECONDS 0.75    // so that a checkpoint is never a second old
#define DRAIN_SECONDS 0.1    // at most
#define SAMPLES_A_DRAIN 200  // from one busy thread, at most
#define SURE_FREQUENCY 35    // that ticks keep up with, even on a busy machine
#define LEAST_SAMPLES_DUE 30 // fewer say nothing about gaps
#define USUAL_YIELD 0.8	     // of the samples that are due; a process's start is not sampled
#define EXEC_SECONDS 0.03    // for a process to load the library again after exec

static struct rk_error *check_program(const struct rk_record_options *options)
{
	RK_SCRATCH scratch = {0};
	const char *path;
	RK_TRY(rk_target_find(&scratch, options->argv[0], &path));
	if (rk_target_is_privileged(path))
		return rk_error_new("%s is setuid, setgid or has capabilities, so the system keeps "
				    "profilers out of it; record it as the user that it runs as, "
				    "or record a copy without them",
				    path);
	if (!options->plain && rk_target_is_static(path))
		return rk_error_new("%s is statically linked, so it cannot load the library that "
				    "takes bursts; use --mode samples",
				    path);
	return NULL;
}

const char *rk_record_foresee(struct rk_arena *arena, const struct rk_record_options *options,
			      const struct rk_subject *subject)
{
	const char *path = subject->wanted;
	if (path)
		return strchr(path, '/') && rk_is_file(path) ? path : NULL;
	if (!options->argv)
		return NULL;
	struct rk_error *err = rk_target_find(arena, options->argv[0], &path);
	bool is_sure = !err && rk_target_works_alone(path);
	rk_error_free(err);
	return is_sure ? path : NULL;
}

bool rk_recording_has_gaps(const struct rk_recording *recording)
{
	double due =
		recording->target.user_seconds * fmin(recording->options.frequency, SURE_FREQUENCY);
	// Chance explains three standard deviations, at most.
	return due >= LEAST_SAMPLES_DUE &&
	       (double)(recording->tally.samples + recording->tally.lost) <
		       fmax(due / 2, USUAL_YIELD * due - 3 * sqrt(due));
}

static struct rk_error *start(struct rk_recording *r)
{
	const struct rk_record_options *options = &r->options;
	if (!options->argv) {
		rk_target_attach(options->pid, &r->target);
		return rk_sampler_open(&r->tally, options->pid, true, options->frequency,
				       &r->sampler);
	}
	RK_TRY(check_program(options));
	if (!options->plain)
		RK_TRY(rk_bursts_open(&r->tally, options->frequency, options->burst, &r->bursts));
	RK_TRY(rk_target_start(options->argv, r->bursts.environment, &r->target));
	if (options->plain)
		RK_TRY(rk_sampler_open(&r->tally, r->target.pid, false, options->frequency,
				       &r->sampler));
	return rk_target_release(&r->target);
}

static void stop(struct rk_recording *r)
{
	struct rk_channel *channel = r->bursts.channel;
	if (channel) {
		channel->stopped = true;
		r->processes = channel->processes;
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
	bool any = r->options.plain ? rk_sampler_in_use(&r->sampler) : rk_bursts_in_use(&r->bursts);
	r->was_outlived = any && !follows;
	return any && follows && !stopped;
}

struct rk_error *rk_record(struct rk_pool *pool, const struct rk_record_options *options,
			   struct rk_recording *out)
{
	*out = (struct rk_recording){
		.pool = pool,
		.options = *options,
		.tally = {.arena = &rk_pool_caller(pool)->arena, .plain = options->plain}};
	RK_TRY(start(out));
	double started = rk_clock(), saved = 0;
	double limit = options->duration > 0 ? options->duration : INFINITY;
	double step = fmin(DRAIN_SECONDS, (double)SAMPLES_A_DRAIN / options->frequency);
	for (bool goes_on = true; goes_on && out->seconds < limit;) {
		if (out->seconds - saved >= SAVE_SECONDS) {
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
	rk_target_close(&recording->target);
	rk_bursts_close(&recording->bursts);
	rk_tally_close(&recording->tally);
}
