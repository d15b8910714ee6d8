// Turns a flow profile into records. One record that is no edge of BOLT's own graph makes it throw
// away the whole function, so an edge is written only where BOLT is certain to have it too.
#include "binary/binary.h"
#include "model/flow.h"
#include "model/place.h"

struct projection {
	struct rk_arena *arena;
	const struct rk_binary *binary;
	struct rk_records records;
	uint32_t *names; // [function] in the records' pool
	struct rk_location outside;
};

static struct rk_location locate(struct projection *p, struct rk_spot spot)
{
	if (spot.function == RK_NONE)
		return p->outside;
	if (p->names[spot.function] == RK_NONE) {
		const struct rk_function *function = rk_binary_function(p->binary, spot.function);
		const char *name =
			rk_function_profile_name(p->arena, function->name, function->ordinal);
		p->names[spot.function] = rk_strings_add(p->arena, &p->records.names, rk_str(name));
	}
	return (struct rk_location){spot.offset, p->names[spot.function], true};
}

static struct rk_spot spot_of(const struct projection *p, uint32_t f, uint32_t insn)
{
	return rk_binary_spot(p->binary, f, p->binary->bodies[f]->insns[insn].offset);
}

static void add_record(struct projection *p, struct rk_spot from, struct rk_spot to, uint64_t count)
{
	struct rk_location source = locate(p, from), target = locate(p, to);
	rk_push(p->arena, &p->records.list, (struct rk_record){source, target, count, 0});
}

static void project_function(struct projection *p, uint32_t f, const struct rk_counts *counts,
			     uint64_t incoming)
{
	const struct rk_body *body = p->binary->bodies[f];
	const struct rk_spot outside = {RK_NONE, 0};
	if (counts->entry > incoming)
		add_record(p, outside, spot_of(p, f, 0), counts->entry - incoming);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		uint64_t inflow = body->blocks[b].flags & RK_BLOCK_PAD
					  ? rk_counts_inflow(body, counts, b)
					  : RK_COUNT_MAX;
		if (counts->block[b] > inflow)
			add_record(p, outside, spot_of(p, f, body->blocks[b].first_insn),
				   counts->block[b] - inflow);
		rk_each_edge (e, body, b)
			if (counts->edge[e] && rk_bolt_has_edge(body, &body->edges[e]))
				add_record(
					p,
					rk_bolt_spot(p->binary, f,
						     body->blocks[b + 1].first_insn - 1),
					spot_of(p, f, body->blocks[body->edges[e].to].first_insn),
					counts->edge[e]);
	}
	rk_each (call, &counts->calls) {
		// BOLT would take a call into the function's own middle for an edge, and has none.
		if (call->callee == f && body->insns[call->insn].kind == RK_INSN_CALL &&
		    body->insns[call->insn].skips_entry)
			continue;
		struct rk_spot from = spot_of(p, f, call->insn), to = {call->callee, 0};
		add_record(p, from,
			   body->insns[call->insn].skips_entry ? rk_binary_target(p->binary, from)
							       : to,
			   call->count);
	}
}

struct rk_records rk_flow_records(struct rk_arena *arena, const struct rk_flow *flow)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_num_functions(flow->program);
	struct projection p = {.arena = arena,
			       .binary = rk_binary_of(flow->program),
			       .names = rk_arena_ids(&scratch, num_functions)};
	p.outside.name = rk_strings_add(arena, &p.records.names, rk_str(RK_OUTSIDE));
	uint64_t *incoming = rk_flow_incoming(&scratch, flow);
	for (uint32_t f = 0; f < num_functions; f++)
		if (flow->counts[f])
			project_function(&p, f, flow->counts[f], incoming[f]);
	return p.records;
}
