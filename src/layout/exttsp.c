// Block layout by the extended travelling salesman score (Newell and Pupyrev, "Improved Basic Block
// Reordering"). A jump earns its count if it falls through, and up to a tenth of that if it is
// short. Each block starts as a chain of its own, and the two chains whose merger gains the most
// are merged until none gains. A merger may cut one chain, X, in two:
//
//	X = [test, join], Y = [arm]	->	X1 Y X2 = [test, arm, join]
//
// Three things keep the time near-linear. X is cut only beside a jump to or from Y. A merger is
// worked out only when its bound reaches the top of the queue. And the search has a budget in
// proportion to the graph: the hottest mergers come first, and what is left when the budget is
// spent is joined end to end in the order of the queue.
#include "base/heap.h"
#include "layout/graph.h"

#include <math.h>
#include <string.h>

#define SHORT_JUMP 0.1
#define FORWARD_REACH 1024.0 // bytes
#define BACKWARD_REACH 640.0
#define LONE_BONUS 1.05 // a block's only jump disappears altogether when it falls through
#define LEAST_GAIN 1e-6

enum {
	MAX_CUT_NODES = 512,
	BASE_BUDGET = 1 << 24, // arcs scored and neighbours visited
	BUDGET_PER_ARC = 256,
};

// Arcs, linked through `next_arc`.
struct arc_list {
	uint32_t head, tail;
};

struct chain {
	uint32_t head, tail, num_nodes; // no nodes: it was merged into another
	int64_t start, size;
	double heat;
	struct arc_list inner;
	rk_ids bonds;
};

enum piece {
	X1,
	X2,
	Y,
	NUM_PIECES
};

struct merger {
	uint32_t x, y;
	uint32_t cut; // the last node of X1; X2 is empty if that is X's tail
	const enum piece *order;
	double gain;
};

// All the arcs between two chains.
struct bond {
	uint32_t ends[2]; // RK_NONE once it is part of another bond or of a chain
	struct arc_list arcs;
	double bound;	// the gain if all its arcs fell through
	uint32_t stamp; // of its one valid entry in the queue
	bool worked_out;
	struct merger best;
};

struct search {
	struct rk_arena *arena;
	const struct rk_graph *graph;
	uint32_t *chain_of, *next, *previous; // [node]
	int64_t *place;			      // [node] on the same scale as its chain's start
	uint32_t *next_arc;
	double *fall_gain; // [arc]
	struct chain *chains;
	RK_VEC(struct bond) bonds;
	struct rk_map bond_by_ends;
	rk_heap queue;
	int64_t budget;
};

static const enum piece whole_orders[][NUM_PIECES] = {{X1, X2, Y}, {Y, X1, X2}};
static const enum piece cut_orders[][NUM_PIECES] = {
	{X1, Y, X2}, {X2, X1, Y}, {Y, X2, X1}, {X2, Y, X1}};

static int64_t size_of(const struct search *s, uint32_t node)
{
	return RK_MAX(s->graph->nodes.data[node].size, 1);
}

static void append(struct search *s, struct arc_list *list, struct arc_list more)
{
	if (more.head == RK_NONE)
		return;
	*(list->head == RK_NONE ? &list->head : &s->next_arc[list->tail]) = more.head;
	list->tail = more.tail;
}

static enum piece piece_of(const struct search *s, const struct merger *m, uint32_t node)
{
	if (s->chain_of[node] != m->x)
		return Y;
	return s->place[node] <= s->place[m->cut] ? X1 : X2;
}

// How far each piece moves. Y stays where it is.
static void find_shifts(const struct search *s, const struct merger *m, int64_t *shift)
{
	const struct chain *x = &s->chains[m->x], *y = &s->chains[m->y];
	int64_t middle = s->place[m->cut] + size_of(s, m->cut), at = 0;
	int64_t start[] = {x->start, middle, y->start};
	int64_t size[] = {middle - x->start, x->start + x->size - middle, y->size};
	for (int i = 0; i < NUM_PIECES; i++) {
		shift[m->order[i]] = at - start[m->order[i]];
		at += size[m->order[i]];
	}
	for (int piece = 0; piece < NUM_PIECES; piece++)
		shift[piece] -= shift[Y];
}

static double score(struct search *s, const struct merger *m, const int64_t *shift,
		    struct arc_list arcs)
{
	double sum = 0;
	for (uint32_t a = arcs.head; a != RK_NONE; a = s->next_arc[a], s->budget--) {
		const struct rk_transfer *arc = &s->graph->arcs.data[a];
		int64_t distance = s->place[arc->to] + shift[piece_of(s, m, arc->to)] -
				   (s->place[arc->from] + shift[piece_of(s, m, arc->from)] +
				    size_of(s, arc->from));
		double far = (double)distance / (distance > 0 ? FORWARD_REACH : -BACKWARD_REACH);
		if (!distance)
			sum += s->fall_gain[a];
		else if (far < 1)
			sum += SHORT_JUMP * (double)arc->count * (1 - far);
	}
	return sum;
}

// `before` is the score of X's inner arcs, which only a cut changes.
static void consider(struct search *s, struct bond *bond, struct merger m, double before)
{
	bool has_entry = s->chain_of[0] == m.x || s->chain_of[0] == m.y;
	if (has_entry && piece_of(s, &m, 0) != m.order[0])
		return;
	int64_t shift[NUM_PIECES];
	find_shifts(s, &m, shift);
	m.gain = score(s, &m, shift, bond->arcs);
	if (m.cut != s->chains[m.x].tail)
		m.gain += score(s, &m, shift, s->chains[m.x].inner) - before;
	if (m.gain > bond->best.gain)
		bond->best = m;
}

static void consider_cuts(struct search *s, struct bond *bond, uint32_t x, uint32_t y)
{
	const struct chain *chain = &s->chains[x];
	if (chain->num_nodes > MAX_CUT_NODES || s->budget <= 0)
		return;
	double before = score(s, &(struct merger){.x = x, .cut = chain->tail},
			      (int64_t[NUM_PIECES]){0}, chain->inner);
	for (uint32_t a = bond->arcs.head; a != RK_NONE && s->budget > 0; a = s->next_arc[a]) {
		const struct rk_transfer *arc = &s->graph->arcs.data[a];
		uint32_t cut = s->chain_of[arc->from] == x ? arc->from : s->previous[arc->to];
		for (size_t i = 0;
		     i < RK_LENGTH(cut_orders) && cut != RK_NONE && cut != chain->tail; i++)
			consider(s, bond, (struct merger){x, y, cut, cut_orders[i], 0}, before);
	}
}

static void work_out(struct search *s, struct bond *bond)
{
	// X is the one whose nodes move, so without a cut it is the shorter.
	bool swap = s->chains[bond->ends[0]].num_nodes > s->chains[bond->ends[1]].num_nodes;
	uint32_t x = bond->ends[swap], y = bond->ends[!swap];
	bond->best = (struct merger){.gain = LEAST_GAIN};
	bond->worked_out = true;
	for (size_t i = 0; i < RK_LENGTH(whole_orders); i++)
		consider(s, bond, (struct merger){x, y, s->chains[x].tail, whole_orders[i], 0}, 0);
	consider_cuts(s, bond, x, y);
	consider_cuts(s, bond, y, x);
}

static void enqueue(struct search *s, uint32_t id, double gain)
{
	int64_t bits; // positive doubles sort as their bits do
	memcpy(&bits, &gain, sizeof(bits));
	rk_heap_push(s->arena, &s->queue, -bits, rk_pair(id, ++s->bonds.data[id].stamp));
}

static void reopen(struct search *s, uint32_t id)
{
	s->bonds.data[id].worked_out = false;
	enqueue(s, id, s->bonds.data[id].bound);
}

// Adds arcs to the bond between two chains. Chains that are gone never come back, so their keys
// can stay in the map.
static void bind(struct search *s, uint32_t a, uint32_t b, struct arc_list arcs, double bound)
{
	uint32_t id =
		rk_map_number(s->arena, &s->bond_by_ends, rk_pair(RK_MIN(a, b), RK_MAX(a, b)));
	if (id == s->bonds.len) {
		rk_push(s->arena, &s->bonds, (struct bond){.ends = {a, b}, {RK_NONE, RK_NONE}});
		rk_push(s->arena, &s->chains[a].bonds, id);
		rk_push(s->arena, &s->chains[b].bonds, id);
	}
	append(s, &s->bonds.data[id].arcs, arcs);
	s->bonds.data[id].bound += bound;
	reopen(s, id);
}

static void move_nodes(struct search *s, const struct merger *m)
{
	struct chain *x = &s->chains[m->x], *y = &s->chains[m->y];
	int64_t shift[NUM_PIECES];
	find_shifts(s, m, shift);
	uint32_t head[] = {x->head, s->next[m->cut], y->head}, tail[] = {m->cut, x->tail, y->tail};
	enum piece moving = X1;
	for (uint32_t node = x->head; node != RK_NONE; node = s->next[node]) {
		s->place[node] += shift[moving];
		s->chain_of[node] = m->y;
		moving = node == m->cut ? X2 : moving;
	}
	y->tail = RK_NONE;
	for (const enum piece *piece = m->order; piece < m->order + NUM_PIECES; piece++) {
		if (head[*piece] == RK_NONE)
			continue;
		*(y->tail == RK_NONE ? &y->head : &s->next[y->tail]) = head[*piece];
		s->previous[head[*piece]] = y->tail;
		y->tail = tail[*piece];
	}
	s->next[y->tail] = RK_NONE;
	y->start = s->place[y->head];
	y->size += x->size;
	y->heat += x->heat;
	y->num_nodes += x->num_nodes;
	x->num_nodes = 0;
}

static void merge(struct search *s, struct merger m)
{
	struct chain *x = &s->chains[m.x], *y = &s->chains[m.y];
	move_nodes(s, &m);
	append(s, &y->inner, x->inner);
	rk_each (id, &x->bonds) {
		struct bond old = s->bonds.data[*id];
		if (old.ends[0] == RK_NONE)
			continue;
		s->bonds.data[*id].ends[0] = RK_NONE;
		uint32_t other = old.ends[old.ends[0] == m.x];
		if (other == m.y)
			append(s, &y->inner, old.arcs);
		else
			bind(s, m.y, other, old.arcs, old.bound);
	}
	// A bond costs memory, so moving one weighs as much as scoring many arcs.
	s->budget -= (int64_t)x->bonds.len * 64;
	if (s->budget <= 0)
		return;
	uint32_t kept = 0;
	rk_each (id, &y->bonds) {
		if (s->bonds.data[*id].ends[0] == RK_NONE)
			continue;
		y->bonds.data[kept++] = *id;
		s->budget -= s->bonds.data[*id].worked_out ? 16 : 1;
		if (s->bonds.data[*id].worked_out)
			reopen(s, *id);
	}
	y->bonds.len = kept;
}

static void start_chains(struct search *s)
{
	const struct rk_graph *graph = s->graph;
	uint32_t *degree = rk_arena_array(s->arena, uint32_t, graph->nodes.len);
	for (uint32_t n = 0; n < graph->nodes.len; n++) {
		s->chain_of[n] = n;
		s->chains[n] = (struct chain){.head = n,
					      .tail = n,
					      .num_nodes = 1,
					      .size = size_of(s, n),
					      .heat = graph->nodes.data[n].heat,
					      .inner = {RK_NONE, RK_NONE}};
	}
	rk_each (arc, &graph->arcs)
		degree[arc->from]++;
	for (uint32_t a = 0; a < graph->arcs.len; a++) {
		const struct rk_transfer *arc = &graph->arcs.data[a];
		double factor = degree[arc->from] == 1 ? LONE_BONUS : 1;
		s->fall_gain[a] = (double)arc->count * (arc->indirect ? SHORT_JUMP : factor);
		bind(s, arc->from, arc->to, (struct arc_list){a, a}, s->fall_gain[a]);
	}
}

static void merge_chains(struct search *s)
{
	while (s->queue.len) {
		uint64_t item = rk_heap_pop(&s->queue).item;
		struct bond *bond = &s->bonds.data[rk_high(item)];
		if (bond->ends[0] == RK_NONE || bond->stamp != rk_low(item))
			continue;
		bool settled = bond->worked_out || s->budget <= 0;
		if (!bond->worked_out || s->budget <= 0)
			work_out(s, bond);
		if (bond->best.order && settled)
			merge(s, bond->best);
		else if (bond->best.order)
			enqueue(s, rk_high(item), bond->best.gain);
	}
}

uint32_t *rk_graph_order_blocks(struct rk_arena *arena, const struct rk_graph *graph)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = graph->nodes.len, num_runs = 0;
	struct search s = {.arena = &scratch,
			   .graph = graph,
			   .chain_of = rk_arena_ids(&scratch, count),
			   .next = rk_arena_ids(&scratch, count),
			   .previous = rk_arena_ids(&scratch, count),
			   .place = rk_arena_array(&scratch, int64_t, count),
			   .next_arc = rk_arena_ids(&scratch, graph->arcs.len),
			   .fall_gain = rk_arena_array(&scratch, double, graph->arcs.len),
			   .chains = rk_arena_array(&scratch, struct chain, count),
			   .budget = BASE_BUDGET + (int64_t)graph->arcs.len * BUDGET_PER_ARC};
	start_chains(&s);
	merge_chains(&s);
	struct rk_stretch *runs = rk_arena_array(&scratch, struct rk_stretch, count);
	for (const struct chain *chain = s.chains; chain < s.chains + count; chain++)
		if (chain->num_nodes)
			runs[num_runs++] = (struct rk_stretch){
				chain->head,
				chain->head ? chain->heat / (double)chain->size : INFINITY};
	return rk_stretches_flatten(arena, runs, num_runs, s.next, count);
}
