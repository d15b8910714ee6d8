// What a yield before a load would gain and cost, each time that the load runs.
//
//	wait		the time spent stalled on the load, over its executions
//	likelihood	of a miss: the wait, over the time of one miss
//	cost		a switch that saves what is live there, with a margin for what it disturbs
//	gain		the part of the wait that other tasks can fill, less the cost
//
// Executions need exact counts. Without them, the instructions around the load serve as a clock:
// they ran about as often, and each takes about a cycle's worth of samples.
#include "yield/job.h"

#include <math.h>

#define HIDDEN_PART 0.875 // only so many misses can be under way at once
#define DISTURBANCE 1.5	  // a switch also costs branch history, and overlap with what follows
#define HIT_NS 5.0 // a load may wait this long without a miss, as after a mispredicted branch
#define INSN_NS 0.25
#define LEAST_SHARE 0.005 // of the samples in tasks, to be a candidate

enum {
	NEIGHBOURHOOD = 24 // instructions on each side
};

struct rk_yield_candidate *rk_candidate_for(struct rk_yield_job *job, uint32_t function,
					    uint32_t insn)
{
	__typeof__(job->result->candidates) *list = &job->result->candidates;
	uint32_t at = rk_bisect(c, list, rk_pair(c->function, c->insn) <= rk_pair(function, insn));
	if (at && list->data[at - 1].function == function && list->data[at - 1].insn == insn)
		return &list->data[at - 1];
	struct rk_yield_candidate candidate = {
		.function = function,
		.insn = insn,
		.address = rk_insn_address(job->program.binary, function, insn),
		.cost_ns = DISTURBANCE * job->result->machine.switch_ns *
			   rk_stub_cost(rk_task_code_live(&job->program, function)[insn],
					job->hook.function != RK_NONE),
		.basis = RK_FROM_NOTHING,
		.verdict = RK_DOES_NOT_PAY,
	};
	rk_push(job->arena, list, candidate);
	memmove(&list->data[at + 1], &list->data[at], (list->len - 1 - at) * sizeof(candidate));
	list->data[at] = candidate;
	return &list->data[at];
}

static bool refuse(struct rk_yield_candidate *candidate, enum rk_verdict verdict, const char *why)
{
	candidate->verdict = verdict;
	candidate->why = why;
	return false;
}

bool rk_candidate_accept(const struct rk_yield_job *job, struct rk_yield_candidate *candidate)
{
	uint32_t f = candidate->function;
	if (!job->program.routines[f].in_tasks)
		return refuse(candidate, RK_OUTSIDE_TASKS, NULL);
	if (!rk_sharing_is_open(&job->sharing, f, candidate->insn) && job->sharing.why[f])
		return refuse(candidate, RK_UNSAFE, job->sharing.why[f]);
	if (job->safety.hazard[f])
		return refuse(candidate, RK_UNSAFE, job->safety.hazard[f]);
	if (!rk_sharing_is_open(&job->sharing, f, candidate->insn))
		return refuse(candidate, RK_UNSAFE,
			      "no task that may be interleaved is known to run it");
	if (job->obstacles[f])
		return refuse(candidate, RK_NOT_MOVABLE, job->obstacles[f]);
	if (job->options->policy != RK_POLICY_ALL &&
	    !rk_task_code_steps(&job->program, f)[candidate->insn].prefetchable)
		return refuse(candidate, RK_DOES_NOT_PAY, "it has no one address to prefetch");
	candidate->verdict = RK_YIELDS;
	candidate->why = NULL;
	return true;
}

static const struct rk_counts *counts_of(const struct rk_yield_job *job, uint32_t function)
{
	return job->stalls.flow.counts ? job->stalls.flow.counts[function] : NULL;
}

// Sampled branch counts, if there are any, say how often each neighbour runs for one run of the
// load.
static double wait_by_neighbours(const struct rk_yield_job *job, uint32_t f, uint32_t load)
{
	const struct rk_body *body = job->program.binary->bodies[f];
	const struct rk_step *steps = rk_task_code_steps(&job->program, f);
	const struct rk_counts *counts = counts_of(job, f);
	const double *time = job->stalls.time.at[f];
	double own_count = counts ? (double)counts->block[body->insns[load].block] : 0;
	double runs = 0, samples = 1, longest = time[load];
	for (uint32_t i = load - RK_MIN(load, NEIGHBOURHOOD);
	     i < RK_MIN(body->num_insns, load + NEIGHBOURHOOD); i++) {
		uint32_t block = body->insns[i].block;
		runs += own_count > 0 ? (double)counts->block[block] / own_count
				      : rk_tally_in_block(&job->stalls.time, body, block) > 0;
		samples += rk_step_loads_data(&steps[i]) ? 0 : time[i];
		longest = fmax(longest, time[i]);
	}
	// The longest wait nearby is one miss at most, which corrects a clock that runs fast.
	return time[load] * fmin(runs * INSN_NS / samples, job->result->machine.miss_ns / longest);
}

static void estimate(const struct rk_yield_job *job, struct rk_yield_candidate *c,
		     double most_misses)
{
	const struct rk_stalls *stalls = &job->stalls;
	const struct rk_counts *counts = counts_of(job, c->function);
	double time = rk_tally_at(&stalls->time, c->function, c->insn),
	       misses = rk_tally_at(&stalls->misses, c->function, c->insn),
	       miss_ns = job->result->machine.miss_ns;
	if (stalls->exact && counts)
		c->executions =
			(double)counts->block
				[job->program.binary->bodies[c->function]->insns[c->insn].block];
	c->share = stalls->time.total > 0     ? time / stalls->time.total
		   : stalls->misses.total > 0 ? misses / stalls->misses.total
					      : 0;
	// Without counts, the load that misses most is taken to miss always.
	c->likelihood = c->executions > 0 && stalls->misses.unit > 0
				? fmin(1, misses * stalls->misses.unit / c->executions)
				: misses / fmax(most_misses, 1);
	if (time > 0 && c->executions > 0 && stalls->time.unit > 0) {
		c->basis = RK_FROM_COUNTS;
		c->wait_ns = time * stalls->time.unit / c->executions;
	} else if (time > 0) {
		c->basis = RK_FROM_NEIGHBOURS;
		c->wait_ns = wait_by_neighbours(job, c->function, c->insn);
	} else if (misses > 0 && stalls->time.total <= 0) {
		c->basis = RK_FROM_MISSES;
		c->wait_ns = c->likelihood * miss_ns;
	}
	// A stall counts only as far as misses explain it.
	if (stalls->misses.total > 0)
		c->wait_ns = fmin(c->wait_ns, 2 * c->likelihood * miss_ns);
	else
		c->likelihood = fmin(1, c->wait_ns / miss_ns);
	c->gain_ns = HIDDEN_PART * fmax(0, c->wait_ns - HIT_NS) - c->cost_ns;
}

static void decide(const struct rk_yield_job *job, struct rk_yield_candidate *c)
{
	if (!rk_candidate_accept(job, c))
		return;
	if (job->options->policy == RK_POLICY_THRESHOLD &&
	    c->likelihood < job->options->least_likelihood)
		refuse(c, RK_DOES_NOT_PAY, "a miss is less likely than the threshold");
	if (job->options->policy != RK_POLICY_MODEL)
		return;
	if (c->gain_ns <= 0)
		refuse(c, RK_DOES_NOT_PAY, NULL);
	else if (c->basis != RK_FROM_COUNTS && c->gain_ns < c->cost_ns)
		refuse(c, RK_DOES_NOT_PAY, "the gain is too slight for a rough estimate");
	else if (c->basis != RK_FROM_COUNTS && rk_load_streams(&job->program, c->function, c->insn))
		refuse(c, RK_DOES_NOT_PAY, "it walks an array, which the processor prefetches");
}

// A hash table's bucket shows little wait, as the processor fetches it while the previous lookup
// waits for its entry. Once that wait is hidden, the bucket's is not.
static void accept_feeders(struct rk_yield_job *job)
{
	RK_SCRATCH scratch = {0};
	rk_keys feeders = {0};
	rk_each (c, &job->result->candidates) {
		if (c->verdict != RK_YIELDS)
			continue;
		rk_ids found = rk_hashed_feeders(&scratch, &job->program, c->function, c->insn);
		rk_each (insn, &found)
			rk_push(&scratch, &feeders, rk_pair(c->function, *insn));
	}
	feeders.len = rk_keys_unique(feeders.data, feeders.len);
	rk_each (c, &job->result->candidates)
		if (c->verdict == RK_DOES_NOT_PAY &&
		    rk_keys_find(feeders.data, feeders.len, rk_pair(c->function, c->insn)) !=
			    RK_NONE &&
		    rk_candidate_accept(job, c))
			c->why =
				"its miss overlaps that of the load it feeds, until that is hidden";
}

static void list_candidates(struct rk_yield_job *job)
{
	const struct rk_stall_tally *tally =
		job->stalls.time.total > 0 ? &job->stalls.time : &job->stalls.misses;
	double least[2] = {fmax(RK_LEAST_SAMPLES, LEAST_SHARE * tally->total),
			   rk_least_samples(&job->program, tally, LEAST_SHARE)};
	for (uint32_t f = 0; f < job->program.num_functions; f++) {
		const struct rk_routine *routine = &job->program.routines[f];
		const struct rk_body *body = job->program.binary->bodies[f];
		bool all = job->options->policy == RK_POLICY_ALL && routine->in_tasks &&
			   !routine->is_library;
		if (!body || !(all || (tally->at && tally->at[f])))
			continue;
		const struct rk_step *steps = rk_task_code_steps(&job->program, f);
		for (uint32_t i = 0; i < body->num_insns; i++)
			if (rk_step_loads_data(&steps[i]) &&
			    (all || rk_tally_at(tally, f, i) >= least[routine->in_tasks]))
				rk_candidate_for(job, f, i);
	}
}

void rk_choose_loads(struct rk_yield_job *job)
{
	list_candidates(job);
	double most_misses = 0;
	rk_each (c, &job->result->candidates)
		if (job->program.routines[c->function].in_tasks)
			most_misses = fmax(most_misses,
					   rk_tally_at(&job->stalls.misses, c->function, c->insn));
	rk_each (c, &job->result->candidates) {
		estimate(job, c,
			 fmax(most_misses, rk_tally_at(&job->stalls.misses, c->function, c->insn)));
		decide(job, c);
	}
	if (job->options->policy == RK_POLICY_MODEL)
		accept_feeders(job);
}
