#include "fold/propagate.h"

enum {
	MOST_ROUNDS = 40,
	LARGEST_LOOP = 2000, // instructions, for one whose bound is sought
};

// The whole function, or one trip of a loop.
struct region {
	struct rk_arena *arena;
	struct rk_propagation *p;
	rk_ids blocks; // in reverse postorder
	bool is_trip;  // it ends where it comes back to its first block
	const struct rk_abstract *entry;
};

static struct rk_propagation empty(struct rk_arena *arena, const struct rk_lifted_body *routine)
{
	const struct rk_body *body = routine->body;
	return (struct rk_propagation){
		routine, rk_arena_array(arena, struct rk_abstract *, body->num_blocks),
		rk_arena_array(arena, struct rk_abstract *, body->num_blocks),
		rk_arena_array(arena, bool, body->num_edges)};
}

enum ways {
	FORWARDS = 1,
	BACKWARDS = 2,
};

// Adds what comes by live edges to `out`, which holds something already if `any`.
static bool gather(const struct rk_propagation *p, uint32_t b, unsigned ways, bool any,
		   struct rk_abstract *out)
{
	const struct rk_body *body = p->routine->body;
	rk_each_member (e, &body->incoming, b) {
		const struct rk_edge *edge = &body->edges[*e];
		if (!p->live[*e] ||
		    !(ways & (rk_edge_goes_back(&p->routine->shape, edge) ? BACKWARDS : FORWARDS)))
			continue;
		if (any)
			rk_abstract_meet(out, p->after[edge->from], b);
		else
			*out = *p->after[edge->from];
		any = true;
	}
	return any;
}

// Returns whether an edge that goes back has come to life.
static bool open_edges(struct rk_propagation *p, uint32_t b, const struct rk_stepped *last)
{
	const struct rk_body *body = p->routine->body;
	uint32_t target = RK_NONE;
	if (rk_block_last(body, b)->kind == RK_INSN_INDIRECT_JUMP && rk_is_constant(&last->a))
		target = rk_insn_at_address(p->routine->binary, body->function, last->a.offset);
	bool opened = false, branches = rk_block_last(body, b)->kind == RK_INSN_BRANCH;
	rk_each_edge (e, body, b) {
		const struct rk_edge *edge = &body->edges[e];
		if (edge->kind == RK_EDGE_PHANTOM ||
		    (target != RK_NONE && edge->to != body->insns[target].block) ||
		    (branches && last->truth &&
		     (edge->kind == RK_EDGE_TAKEN) != (last->truth == RK_HOLDS_ALWAYS)))
			continue;
		opened |= !p->live[e] && rk_edge_goes_back(&p->routine->shape, edge);
		p->live[e] = true;
	}
	return opened;
}

// Returns whether another round is needed.
static bool visit(const struct region *r, uint32_t b, uint32_t first)
{
	struct rk_propagation *p = r->p;
	struct rk_abstract m;
	if (b == first)
		m = *r->entry;
	bool is_fixed = b == first && r->is_trip;
	if (!is_fixed && !gather(p, b, FORWARDS | BACKWARDS, b == first, &m))
		return false;
	bool again = false;
	if (!p->before[b]) {
		p->before[b] = rk_arena_take(r->arena, 1, sizeof(m));
		p->after[b] = rk_arena_take(r->arena, 1, sizeof(m));
	} else if (p->routine->shape.loop[b] == b && !is_fixed) {
		again = rk_abstract_settle(&m, p->before[b], b);
	}
	*p->before[b] = m;
	struct rk_stepped last = {0};
	rk_each_insn (i, p->routine->body, b)
		last = rk_abstract_step(&m, p->routine, i);
	*p->after[b] = m;
	return open_edges(p, b, &last) || again;
}

static bool settle(const struct region *r, uint32_t first)
{
	for (uint32_t round = 0; round < MOST_ROUNDS; round++) {
		bool again = false;
		rk_each (b, &r->blocks)
			again |= visit(r, *b, first);
		if (!again)
			return true;
	}
	return false;
}

struct rk_propagation rk_propagate(struct rk_arena *arena, const struct rk_lifted_body *routine,
				   const struct rk_abstract *entry)
{
	struct rk_propagation p = empty(arena, routine);
	return settle(&(struct region){arena, &p, routine->shape.order, false, entry}, 0)
		       ? p
		       : empty(arena, routine);
}

static uint32_t live_edges(const struct rk_propagation *p, uint32_t b)
{
	uint32_t count = 0;
	rk_each_edge (e, p->routine->body, b)
		count += p->live[e];
	return count;
}

// Returns the way out that this trip decided, although it is open in general.
static uint32_t decided_exit(const struct rk_propagation *whole, const struct region *trip,
			     uint32_t header, bool *exact)
{
	const struct rk_lifted_body *routine = whole->routine;
	const struct rk_body *body = routine->body;
	uint32_t branch = RK_NONE;
	rk_each (b, &trip->blocks) {
		bool leaves = false;
		rk_each_edge (e, body, *b)
			leaves |= whole->live[e] && !routine->shape.doomed[body->edges[e].to] &&
				  !rk_loop_holds(&routine->shape, header, body->edges[e].to);
		if (!leaves || !trip->p->before[*b])
			continue;
		if (live_edges(trip->p, *b) == 1 && rk_block_forks(body, *b))
			branch = body->blocks[*b + 1].first_insn - 1;
		else
			*exact = false;
	}
	return branch;
}

struct rk_loop_bound rk_bound_of(const struct rk_propagation *whole, uint32_t header)
{
	RK_SCRATCH scratch = {0};
	const struct rk_lifted_body *routine = whole->routine;
	const struct rk_shape *shape = &routine->shape;
	struct rk_loop_bound none = {.branch = RK_NONE}, bound = {RK_NONE, 0, true};
	struct rk_abstract m;
	if (!gather(whole, header, BACKWARDS, false, &m))
		return (struct rk_loop_bound){RK_NONE, 1, true};
	if (!gather(whole, header, FORWARDS, false, &m))
		return none;
	struct region trip = {.is_trip = true, .entry = &m};
	uint32_t size = 0;
	for (uint32_t k = shape->rank[header]; k < shape->order.len && size <= LARGEST_LOOP; k++) {
		if (rk_loop_holds(shape, header, shape->order.data[k])) {
			rk_push(&scratch, &trip.blocks, shape->order.data[k]);
			size += rk_block_length(routine->body, shape->order.data[k]);
		}
	}
	for (uint32_t trips = 1; size <= LARGEST_LOOP && trips <= RK_MOST_TRIPS; trips++) {
		RK_SCRATCH states = {0};
		struct rk_propagation p = empty(&states, routine);
		trip.arena = &states;
		trip.p = &p;
		m.round = trips;
		if (!settle(&trip, header))
			return none;
		bound.branch = decided_exit(whole, &trip, header, &bound.exact);
		if (bound.branch == RK_NONE)
			return none;
		if (!gather(&p, header, BACKWARDS, false, &m)) {
			bound.trips = trips;
			break;
		}
	}
	return bound;
}
