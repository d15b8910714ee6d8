// Successive shortest paths. Every arc starts at its target, which is the cheapest flow but leaves
// some nodes with a surplus and others short. Each surplus is then sent to the nearest node that is
// short. Node potentials keep all costs non-negative, so Dijkstra's search applies, and it stops at
// the first such node. Estimates mostly agree, so searches are short and cold code is never
// visited.
#include "infer/mincost.h"

#include "base/heap.h"

// Beyond any path. A step that has no room costs twice as much.
#define FAR ((int64_t)1 << 60)

// A step crosses arc `step / 2`: forwards if even, adding flow, and backwards if odd. Searches read
// only the ways, which hold each step's end and present price.
struct solver {
	struct rk_arena *arena;
	struct rk_flow_arc *arcs;
	struct rk_groups steps; // by the node that they leave
	struct way {
		uint32_t step, end;
		int64_t price;
	} *ways;	  // in the order of `steps`
	uint32_t *way_of; // [step]
	struct node {
		int64_t surplus, potential;
		int64_t distance; // FAR between searches
		uint32_t reached_by;
	} *nodes;
	rk_heap queue;
	RK_VEC(struct rk_heap_entry) beyond; // nodes that were reached past the frontier
	uint32_t num_queued;		     // of those
	rk_ids settled;			     // in order of distance
	int64_t frontier;		     // the distance being explored
	int64_t bound;			     // that of the nearest shortage so far
	uint32_t shortage;
};

struct offer {
	int64_t room, cost;
};

static int64_t gentle(int32_t cost)
{
	return cost / 4;
}

// How much can cross at the present price.
static struct offer offer(const struct rk_flow_arc *arc, bool backwards)
{
	int64_t low = arc->target - arc->slack, high = arc->target + arc->slack, flow = arc->flow;
	if (backwards) {
		if (flow > high)
			return (struct offer){flow - high, -arc->above};
		if (flow > arc->target)
			return (struct offer){flow - arc->target, -gentle(arc->above)};
		if (flow > low)
			return (struct offer){flow - low, gentle(arc->below)};
		return flow > arc->reserve ? (struct offer){flow - arc->reserve, arc->below}
					   : (struct offer){flow, arc->steep};
	}
	if (flow < arc->reserve)
		return (struct offer){arc->reserve - flow, -arc->steep};
	if (flow < low)
		return (struct offer){low - flow, -arc->below};
	if (flow < arc->target)
		return (struct offer){arc->target - flow, -gentle(arc->below)};
	return flow < high ? (struct offer){high - flow, gentle(arc->above)}
			   : (struct offer){INT64_MAX, arc->above};
}

static uint32_t step_end(const struct solver *s, uint32_t step)
{
	return step & 1 ? s->arcs[step / 2].from : s->arcs[step / 2].to;
}

static void set_prices(struct solver *s, uint32_t arc)
{
	for (unsigned backwards = 0; backwards < 2; backwards++) {
		struct offer o = offer(&s->arcs[arc], backwards);
		s->ways[s->way_of[2 * arc + backwards]].price = o.room ? o.cost : 2 * FAR;
	}
}

// Most steps cost nothing once potentials have settled, and those need no heap.
static inline void reach(struct solver *s, uint32_t node, int64_t distance, uint32_t step)
{
	struct node *n = &s->nodes[node];
	if (distance >= RK_MIN(s->bound, n->distance))
		return;
	n->distance = distance;
	n->reached_by = step;
	if (distance == s->frontier)
		rk_push(s->arena, &s->settled, node);
	else
		rk_push(s->arena, &s->beyond, (struct rk_heap_entry){distance, node});
	if (n->surplus < 0) {
		s->bound = distance;
		s->shortage = node;
	}
}

static void expand(struct solver *s, uint32_t node)
{
	int64_t start = s->frontier + s->nodes[node].potential;
	const struct way *way = &s->ways[s->steps.first[node]],
			 *end = &s->ways[s->steps.first[node + 1]];
	for (; way < end && s->frontier < s->bound; way++)
		reach(s, way->end, start + way->price - s->nodes[way->end].potential, way->step);
}

// Many searches end before they need the queue, and by then most nodes are too far for it.
static struct rk_heap_entry take_nearest(struct solver *s)
{
	while (s->num_queued < s->beyond.len) {
		struct rk_heap_entry entry = s->beyond.data[s->num_queued++];
		if (entry.priority <= s->bound && entry.priority == s->nodes[entry.item].distance)
			rk_heap_push(s->arena, &s->queue, entry.priority, entry.item);
	}
	return rk_heap_pop(&s->queue);
}

// There always is one: the flow that made the surplus can be sent back.
static uint32_t nearest_shortage(struct solver *s, uint32_t source)
{
	s->queue.len = s->beyond.len = s->num_queued = s->settled.len = 0;
	s->frontier = 0;
	s->bound = FAR;
	reach(s, source, 0, RK_NONE);
	for (uint32_t expanded = 0; s->frontier < s->bound;) {
		if (expanded < s->settled.len) {
			expand(s, s->settled.data[expanded++]);
			continue;
		}
		struct rk_heap_entry next = take_nearest(s);
		s->frontier = next.priority;
		if (next.priority == s->nodes[next.item].distance)
			rk_push(s->arena, &s->settled, (uint32_t)next.item);
	}
	return s->shortage;
}

// Makes the path that was found free of cost.
static void end_search(struct solver *s)
{
	rk_each (node, &s->settled) {
		s->nodes[*node].potential += s->nodes[*node].distance - s->bound;
		s->nodes[*node].distance = FAR;
	}
	rk_each (entry, &s->beyond)
		s->nodes[entry->item].distance = FAR;
}

static void send(struct solver *s, uint32_t source, uint32_t sink)
{
	int64_t amount = RK_MIN(s->nodes[source].surplus, -s->nodes[sink].surplus);
	for (uint32_t node = sink; node != source;
	     node = step_end(s, s->nodes[node].reached_by ^ 1)) {
		uint32_t step = s->nodes[node].reached_by;
		int64_t room = offer(&s->arcs[step / 2], step & 1).room;
		amount = RK_MIN(amount, room);
	}
	for (uint32_t node = sink; node != source;
	     node = step_end(s, s->nodes[node].reached_by ^ 1)) {
		uint32_t step = s->nodes[node].reached_by;
		s->arcs[step / 2].flow += step & 1 ? -amount : amount;
		set_prices(s, step / 2);
	}
	s->nodes[source].surplus -= amount;
	s->nodes[sink].surplus += amount;
}

static void list_ways(struct solver *s, uint32_t num_arcs)
{
	s->ways = rk_arena_array(s->arena, struct way, 2 * (size_t)num_arcs);
	s->way_of = rk_arena_ids(s->arena, 2 * (size_t)num_arcs);
	for (uint32_t k = 0; k < 2 * num_arcs; k++) {
		s->way_of[s->steps.item[k]] = k;
		s->ways[k] = (struct way){s->steps.item[k], step_end(s, s->steps.item[k]), 0};
	}
	for (uint32_t arc = 0; arc < num_arcs; arc++)
		set_prices(s, arc);
}

void rk_mincost_solve(struct rk_flow_arc *arcs, uint32_t num_arcs, uint32_t num_nodes)
{
	RK_SCRATCH scratch = {0};
	struct solver s = {.arena = &scratch,
			   .arcs = arcs,
			   .nodes = rk_arena_array(&scratch, struct node, num_nodes)};
	uint32_t *start = rk_arena_ids(&scratch, 2 * (size_t)num_arcs);
	for (size_t a = 0; a < num_arcs; a++) {
		arcs[a].flow = arcs[a].target;
		s.nodes[arcs[a].from].surplus -= arcs[a].flow;
		s.nodes[arcs[a].to].surplus += arcs[a].flow;
		start[2 * a] = arcs[a].from;
		start[2 * a + 1] = arcs[a].to;
	}
	s.steps = rk_group_by(&scratch, start, sizeof(*start), 2 * num_arcs, num_nodes);
	list_ways(&s, num_arcs);
	for (uint32_t node = 0; node < num_nodes; node++)
		s.nodes[node].distance = FAR;
	for (uint32_t source = 0; source < num_nodes; source++) {
		while (s.nodes[source].surplus > 0) {
			uint32_t sink = nearest_shortage(&s, source);
			end_search(&s);
			send(&s, source, sink);
		}
	}
}
