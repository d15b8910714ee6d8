// Places the checks that bring a scavenger back. Each takes from the budget the time that is
// expected to pass until the next, and yields when none is left.
//
// Every cycle that has no yield gets one, among blocks and among functions, so no task runs for
// ever without. What remains is acyclic, and is gone through backwards: a block gets a check when
// the common path from it, by the profile, has grown to a quarter of the interval, or the longest
// path to a whole one.
#include "yield/job.h"

#include "base/graph.h"
#include "co/abi.h"

#include <math.h>

#define INSN_NS 0.125
#define UNKNOWN_CALL_NS 8.0

// The time from some place to the next check or yield, or to the function's end.
struct span {
	double expected, longest;
};

struct blocks {
	const struct rk_body *body;
	const bool *yields; // [block]
};

struct placement {
	struct rk_arena *arena;
	const struct rk_yield_job *job;
	struct span *of_function;
	struct rk_map yielding; // pairs of function and block
	rk_site_list *sites;
};

static struct rk_walk walk_all(struct rk_arena *arena, uint32_t count, rk_successor *successor,
			       const void *graph)
{
	struct rk_walk search = rk_walk_new(arena, count);
	for (uint32_t node = 0; node < count; node++)
		rk_walk_from(&search, node, successor, graph);
	return search;
}

static bool next_block(const void *graph, uint32_t block, uint32_t n, uint32_t *out)
{
	const struct blocks *blocks = graph;
	if (n == rk_block_degree(blocks->body, block))
		return false;
	const struct rk_edge *edge =
		&blocks->body->edges[blocks->body->blocks[block].first_edge + n];
	*out = blocks->yields[edge->to] || edge->kind == RK_EDGE_PHANTOM ? RK_NONE : edge->to;
	return true;
}

static bool next_function(const void *graph, uint32_t function, uint32_t n, uint32_t *out)
{
	const struct rk_routine *routine =
		&((const struct rk_task_code *)graph)->routines[function];
	if (n == routine->calls.len)
		return false;
	*out = routine->calls.data[n].callee;
	return true;
}

// Measured, if there are exact counts and enough samples; else by its length.
static double block_ns(const struct placement *p, uint32_t f, uint32_t block)
{
	const struct rk_stalls *stalls = &p->job->stalls;
	const struct rk_body *body = p->job->program.binary->bodies[f];
	const struct rk_counts *counts = stalls->exact ? stalls->flow.counts[f] : NULL;
	double samples = rk_tally_in_block(&stalls->time, body, block);
	if (counts && counts->block[block] && stalls->time.unit > 0 && samples >= 10)
		return samples * stalls->time.unit / (double)counts->block[block];
	return INSN_NS * rk_block_length(body, block);
}

// How much an edge weighs among its block's: by its count, or else by the samples behind it.
static double edge_weight(const struct placement *p, uint32_t f, uint32_t edge)
{
	const struct rk_stalls *stalls = &p->job->stalls;
	const struct rk_body *body = p->job->program.binary->bodies[f];
	if (stalls->flow.counts && stalls->flow.counts[f])
		return 1 + (double)stalls->flow.counts[f]->edge[edge];
	uint32_t to = body->edges[edge].to;
	double samples = rk_tally_in_block(&stalls->time, body, to);
	return 0.1 + samples / rk_block_length(body, to);
}

// `ahead` is zero for the blocks that have a check or a yield.
static struct span span_from(const struct placement *p, uint32_t f, uint32_t block,
			     const struct span *ahead)
{
	const struct rk_binary *binary = p->job->program.binary;
	const struct rk_body *body = binary->bodies[f];
	struct span span = {0};
	double weights = 0;
	rk_each_edge (e, body, block) {
		double weight = edge_weight(p, f, e);
		weights += weight;
		span.expected += weight * ahead[body->edges[e].to].expected;
		span.longest = fmax(span.longest, ahead[body->edges[e].to].longest);
	}
	double own = block_ns(p, f, block);
	span = (struct span){own + (weights > 0 ? span.expected / weights : 0), own + span.longest};
	rk_each_insn (i, body, block) {
		uint32_t callee = body->insns[i].callee;
		if (!rk_insn_calls(body, &body->insns[i]))
			continue;
		struct span call = callee == RK_NONE
					   ? (struct span){UNKNOWN_CALL_NS, UNKNOWN_CALL_NS}
					   : p->of_function[callee];
		span.expected += call.expected;
		span.longest += call.longest;
	}
	return span;
}

// It goes where the flags need not be saved, if the block has such a place.
static void add_check(struct placement *p, uint32_t f, uint32_t block, double ns)
{
	const struct rk_body *body = p->job->program.binary->bodies[f];
	const rk_regs *live = rk_task_code_live(&p->job->program, f);
	uint32_t first = body->blocks[block].first_insn, insn = first;
	while (insn < body->blocks[block + 1].first_insn && live[insn] & RK_REGS_FLAGS)
		insn++;
	insn = insn == body->blocks[block + 1].first_insn ? first : insn;
	int32_t ticks = (int32_t)fmin(ceil(ns * (double)RK_CO_TICKS_PER_NS), 1 << 24);
	rk_push(p->arena, p->sites, (struct rk_yield_site){f, insn, live[insn], {0}, ticks});
}

static void place_in_function(struct placement *p, uint32_t f, bool recursive)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = p->job->program.binary->bodies[f];
	bool *yields = rk_arena_array(&scratch, bool, body->num_blocks);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		yields[b] = rk_map_get(&p->yielding, rk_pair(f, b)) != RK_NONE;
	struct rk_walk w =
		walk_all(&scratch, body->num_blocks, next_block, &(struct blocks){body, yields});
	w.on_cycle[0] |= recursive;
	struct span *ahead = rk_arena_array(&scratch, struct span, body->num_blocks);
	double interval = p->job->options->interval_ns;
	rk_each (b, &w.finished) {
		if (yields[*b])
			continue;
		struct span span = span_from(p, f, *b, ahead);
		if (w.on_cycle[*b] || span.expected > interval / 4 || span.longest > interval)
			add_check(p, f, *b, span.expected);
		else
			ahead[*b] = span;
	}
	p->of_function[f] = ahead[0];
}

void rk_place_checks(struct rk_arena *arena, const struct rk_yield_job *job, rk_site_list *sites)
{
	const struct rk_task_code *program = &job->program;
	struct placement p = {
		arena, job, rk_arena_array(arena, struct span, program->num_functions), {0}, sites};
	rk_each (site, sites)
		rk_map_add(
			arena, &p.yielding,
			rk_pair(site->function,
				program->binary->bodies[site->function]->insns[site->insn].block),
			0);
	struct rk_walk w = walk_all(arena, program->num_functions, next_function, program);
	rk_each (f, &w.finished) {
		const struct rk_routine *routine = &program->routines[*f];
		// A cycle through a pointer passes a function whose address is taken.
		if (rk_job_may_change(job, *f))
			place_in_function(&p, *f,
					  w.on_cycle[*f] ||
						  ((routine->address_taken || routine->is_task) &&
						   routine->calls.len));
		else
			p.of_function[*f] = (struct span){UNKNOWN_CALL_NS, UNKNOWN_CALL_NS};
	}
}
