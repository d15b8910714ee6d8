// The batch loop. A few workers each take the next index until none is left.
//
// Timer samples cannot tell a load that misses from one that is merely on the critical path, and
// the data of one run may fit the cache where that of another did not. So a loop tries both ways
// for a moment, keeps to the faster, and tries again ever more rarely while the verdict stands.
#include "scheduler.h"

#define LEAST_SPEEDUP 1.05 // trials are short, and doubt favours the code as it was built

enum {
	MOST_WORKERS = 1024,
	TRIAL_NS = 30000,
	TRIAL_ROUNDS = 8, // calls for each worker, so that starting and ending count for little
	LEAST_PATIENCE = 4,
	MOST_PATIENCE = 1024,
	REMEMBERED_LOOPS = 8,
};

struct trial {
	size_t calls;
	int64_t ns;
};

// What is known of one loop. It lasts from call to call, since a batch may be short.
struct pace {
	rk_co_body *body;
	bool plain;	 // is the faster way
	size_t credit;	 // calls until the next trials
	size_t patience; // that credit, as a multiple of a trial's calls
	struct trial interleaved_trial, plain_trial;
};

static void rk_co_work_alone(void *argument)
{
	struct rk_co_range *range = argument, own = *range;
	rk_co_no_yield_begin();
	for (size_t i = own.next; i < own.end; i++)
		own.body(i, own.context);
	rk_co_no_yield_end();
	range->next = own.end;
}

// Even one call at a time runs on a task's stack, so that rewriting does not change its size.
static void rk_co_run_calls(struct rk_co_range *range, size_t calls, size_t width)
{
	rk_co_body *as_built = range->body;
	void (*work)(void *) = rk_co_work_alone;
	if (width > 1) {
		range->body = rk_co_rewritten(as_built);
		work = rk_co_entry_of(as_built, RK_CO_IN_BATCH)->traits & RK_CO_WAITS
			       ? rk_co_work_in_turn
			       : rk_co_work;
	}
	range->end = range->next + calls;
	struct rk_co_queue workers = {0};
	for (size_t i = 0; i < width && i < calls; i++) {
		struct rk_co_task *task = rk_co_task_new(work, range);
		if (!task)
			break;
		rk_co_enqueue(&workers, task);
	}
	if (workers.first)
		rk_co_run_ring(workers);
	else
		rk_co_work(range);
	range->body = as_built;
}

static struct pace *rk_co_pace_of(rk_co_body *body)
{
	static __thread struct pace paces[REMEMBERED_LOOPS];
	static __thread unsigned oldest;
	for (struct pace *pace = paces; pace < paces + REMEMBERED_LOOPS; pace++)
		if (pace->body == body)
			return pace;
	struct pace *pace = &paces[oldest++ % REMEMBERED_LOOPS];
	*pace = (struct pace){.body = body, .patience = LEAST_PATIENCE};
	return pace;
}

static size_t rk_co_least(size_t a, size_t b)
{
	return a < b ? a : b;
}

static void rk_co_try(struct trial *trial, struct rk_co_range *range, size_t left, size_t width)
{
	size_t calls = trial->calls ? trial->calls : width > 1 ? TRIAL_ROUNDS * width : 1;
	calls = rk_co_least(calls, left);
	int64_t start = rk_co_now();
	rk_co_run_calls(range, calls, width);
	trial->ns += rk_co_now() - start;
	trial->calls += calls;
}

static void rk_co_judge(struct pace *pace)
{
	struct trial a = pace->interleaved_trial, b = pace->plain_trial;
	bool plain =
		(double)b.ns / (double)b.calls < LEAST_SPEEDUP * (double)a.ns / (double)a.calls;
	pace->patience = plain == pace->plain ? rk_co_least(4 * pace->patience, MOST_PATIENCE)
					      : LEAST_PATIENCE;
	pace->plain = plain;
	pace->credit = pace->patience * (a.calls > b.calls ? a.calls : b.calls);
	pace->interleaved_trial = pace->plain_trial = (struct trial){0};
}

static void rk_co_run_paced(struct rk_co_range *range, size_t count, size_t width)
{
	struct pace *pace = rk_co_pace_of(range->body);
	for (size_t left; (left = count - range->next);) {
		if (pace->credit) {
			size_t calls = rk_co_least(pace->credit, left);
			pace->credit -= calls;
			rk_co_run_calls(range, calls, pace->plain ? 1 : width);
		} else if (pace->interleaved_trial.ns < TRIAL_NS) {
			rk_co_try(&pace->interleaved_trial, range, left, width);
		} else if (pace->plain_trial.ns < TRIAL_NS) {
			rk_co_try(&pace->plain_trial, range, left, 1);
		} else {
			rk_co_judge(pace);
		}
	}
}

void rk_co_for_each(size_t count, void (*body)(size_t i, void *context), void *context,
		    unsigned width)
{
	struct rk_co_scheduler *scheduler = &rk_co_scheduler;
	struct rk_co_range range = {0, count, body, context};
	if (scheduler->running || scheduler->no_yield_depth) {
		range.body = rk_co_rewritten(body);
		rk_co_work(&range);
		return;
	}
	scheduler->running = true;
	if (rk_co_settings.mode == RK_CO_AS_BUILT || width <= 1 ||
	    !rk_co_may_interleave(body, context, count))
		rk_co_run_calls(&range, count, 1);
	else if (rk_co_settings.mode == RK_CO_ALWAYS)
		rk_co_run_calls(&range, count, rk_co_least(width, MOST_WORKERS));
	else
		rk_co_run_paced(&range, count, rk_co_least(width, MOST_WORKERS));
	scheduler->running = false;
}
