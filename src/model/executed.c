#include "model/executed.h"

rk_executed_list rk_flow_executed(struct rk_arena *arena, const struct rk_flow *flow,
				  uint32_t function)
{
	const struct rk_binary *binary = rk_binary_of(flow->program);
	const struct rk_counts *counts = flow->counts[function];
	const struct rk_body *body = binary->bodies[function];
	rk_executed_list listing = {0};
	for (uint32_t i = 0; counts && i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (!counts->block[insn->block])
			continue;
		struct rk_spot spot = rk_binary_spot(binary, function, insn->offset);
		struct rk_executed listed = {binary->symbols.addresses[spot.function] + spot.offset,
					     counts->block[insn->block], .insn = insn};
		rk_call_list calls = rk_insn_calls(body, insn) ? rk_calls_at(&counts->calls, i)
							       : (rk_call_list){0};
		rk_each (call, &calls)
			if (call->count && call->callee != RK_NONE)
				rk_push(arena, &listed.calls, *call);
		rk_push(arena, &listing, listed);
	}
	return listing;
}

struct rk_error *rk_flow_require_executed(const struct rk_flow *flow)
{
	const struct rk_program *program = flow->program;
	if (!rk_binary_of(program))
		return rk_error_new("%s has no addresses; give a linked program", program->path);
	for (uint32_t f = 0; f < rk_num_functions(program); f++)
		if (flow->counts[f] && rk_counts_weight(program->bodies[f], flow->counts[f]) > 0)
			return NULL;
	return rk_error_new("no instruction of %s has a count; is that the same program?",
			    program->path);
}

const char *rk_flow_file(const struct rk_flow *flow, const struct rk_position *position)
{
	return position->file == RK_NONE ? NULL : flow->program->files->text.data[position->file];
}

struct rk_position rk_flow_declared(const struct rk_flow *flow, uint32_t function)
{
	const struct rk_body *body = flow->program->bodies[function];
	if (!body)
		return (struct rk_position){.file = RK_NONE};
	return body->scopes[0].declared.file != RK_NONE ? body->scopes[0].declared
							: body->insns[0].position;
}

// Tarjan's search for circles, which finishes callees before their callers.
struct search {
	const struct rk_flow *flow;
	struct rk_call_costs costs;
	uint32_t *arrival, *lowest, *next_call; // [function]
	double *called;				// [function] how often
	uint32_t arrivals;
	rk_ids path, open; // the latter have arrived, and are in no circle yet
};

static rk_call_list calls_of(const struct rk_flow *flow, uint32_t function)
{
	return flow->counts[function] ? flow->counts[function]->calls : (rk_call_list){0};
}

static void close_circle(struct search *s, uint32_t head)
{
	uint32_t first = s->open.len;
	do
		s->costs.circle[s->open.data[--first]] = head;
	while (s->open.data[first] != head);
	rk_ids members = {s->open.data + first, s->open.len - first, 0};
	s->open.len = first;
	double cost = 0, entries = 0;
	rk_each (f, &members) {
		const struct rk_counts *counts = s->flow->counts[*f];
		// Sampled counts need not agree, and callers must not share out more than there is.
		entries += RK_MAX(s->called[*f], counts ? (double)counts->entry : 0);
		if (!counts)
			continue;
		cost += rk_counts_weight(s->flow->program->bodies[*f], counts);
		rk_each (call, &counts->calls) {
			if (call->callee == RK_NONE || !call->count)
				continue;
			if (s->costs.circle[call->callee] == head)
				entries -= (double)call->count;
			else
				cost += (double)call->count * s->costs.per_call[call->callee];
		}
	}
	rk_each (f, &members)
		s->costs.per_call[*f] = cost / RK_MAX(entries, 1);
}

static void arrive(struct search *s, uint32_t function)
{
	s->arrival[function] = s->lowest[function] = s->arrivals++;
	s->path.data[s->path.len++] = s->open.data[s->open.len++] = function;
}

static void step(struct search *s)
{
	uint32_t f = *rk_last(&s->path);
	rk_call_list calls = calls_of(s->flow, f);
	if (s->next_call[f] < calls.len) {
		const struct rk_call *call = &calls.data[s->next_call[f]++];
		if (call->callee == RK_NONE || !call->count)
			return;
		if (s->arrival[call->callee] == RK_NONE)
			arrive(s, call->callee);
		else if (s->costs.circle[call->callee] == RK_NONE)
			s->lowest[f] = RK_MIN(s->lowest[f], s->arrival[call->callee]);
		return;
	}
	if (s->lowest[f] == s->arrival[f])
		close_circle(s, f);
	if (--s->path.len)
		s->lowest[*rk_last(&s->path)] = RK_MIN(s->lowest[*rk_last(&s->path)], s->lowest[f]);
}

struct rk_call_costs rk_call_costs_of(struct rk_arena *arena, const struct rk_flow *flow)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = rk_num_functions(flow->program);
	struct search s = {
		.flow = flow,
		.costs = {rk_arena_array(arena, double, count), rk_arena_ids(arena, count)},
		.arrival = rk_arena_ids(&scratch, count),
		.lowest = rk_arena_ids(&scratch, count),
		.next_call = rk_arena_array(&scratch, uint32_t, count),
		.called = rk_arena_array(&scratch, double, count)};
	rk_vec_reserve(&scratch, &s.path, count);
	rk_vec_reserve(&scratch, &s.open, count);
	for (uint32_t f = 0; f < count; f++) {
		rk_call_list calls = calls_of(flow, f);
		rk_each (call, &calls)
			if (call->callee != RK_NONE)
				s.called[call->callee] += (double)call->count;
	}
	for (uint32_t f = 0; f < count; f++) {
		if (s.arrival[f] == RK_NONE)
			arrive(&s, f);
		while (s.path.len)
			step(&s);
	}
	return s.costs;
}
