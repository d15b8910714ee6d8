// Each block is a link from its way in to its way out, and each arc a link between those. As much
// flows into every such node as out of it, so a node with one unknown link decides that link. The
// compiler leaves a spanning tree uncounted, which this peels from its leaves.
#include "model/notes/solve.h"

struct node {
	__int128 surplus; // what the known links bring, less what they take
	uint32_t unknown; // how many links are
	uint32_t which;	  // those links, xor-ed together
};

struct solver {
	const struct rk_note_function *function;
	struct rk_arena *arena;
	struct node *nodes; // 2b is block b's way in, 2b + 1 its way out, and the last is outside
	bool *known;	    // [link] arcs first, then blocks
	uint64_t *arcs;
	rk_ids ready;
	bool clamped;
};

static uint32_t tail_of(const struct rk_note_function *f, uint32_t link)
{
	if (link >= f->num_arcs)
		return 2 * (link - f->num_arcs);
	return f->arcs[link].from == RK_CALLERS ? 2 * f->num_blocks : 2 * f->arcs[link].from + 1;
}

static uint32_t head_of(const struct rk_note_function *f, uint32_t link)
{
	if (link >= f->num_arcs)
		return 2 * (link - f->num_arcs) + 1;
	return f->arcs[link].to == RK_CALLERS ? 2 * f->num_blocks : 2 * f->arcs[link].to;
}

// A negative count goes on as it is, so that the fault stays where it arose.
static void settle(struct solver *s, uint32_t link, __int128 count)
{
	s->known[link] = true;
	s->clamped |= count < 0 || count > RK_COUNT_MAX;
	if (link < s->function->num_arcs)
		s->arcs[link] = count < 0 ? 0 : (uint64_t)RK_MIN(count, RK_COUNT_MAX);
	uint32_t ends[] = {tail_of(s->function, link), head_of(s->function, link)};
	for (unsigned k = 0; k < 2; k++) {
		struct node *node = &s->nodes[ends[k]];
		node->surplus += k ? count : -count;
		node->which ^= link;
		if (--node->unknown == 1)
			rk_push(s->arena, &s->ready, ends[k]);
	}
}

static void peel(struct solver *s)
{
	for (uint32_t next = 0; next < s->ready.len; next++) {
		uint32_t n = s->ready.data[next];
		const struct node *node = &s->nodes[n];
		if (node->unknown == 1)
			settle(s, node->which,
			       tail_of(s->function, node->which) == n ? node->surplus
								      : -node->surplus);
	}
	s->ready.len = 0;
}

// Takes the arcs that are still open for never run, as compilers do, the unusual ones first.
static bool close_open_arcs(struct solver *s)
{
	bool any = false;
	for (unsigned plain = 0; plain < 2; plain++)
		for (uint32_t a = 0; a < s->function->num_arcs; a++)
			if (!s->known[a] && (plain || s->function->arcs[a].kind != RK_ARC_PLAIN)) {
				any = true;
				settle(s, a, 0);
				peel(s);
			}
	return any;
}

enum rk_solution rk_notes_solve(const struct rk_note_function *function, const uint64_t *counters,
				uint64_t *arcs)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_nodes = 2 * function->num_blocks + 1,
		 num_links = function->num_arcs + function->num_blocks;
	struct solver s = {function, &scratch, rk_arena_array(&scratch, struct node, num_nodes),
			   .known = rk_arena_array(&scratch, bool, num_links)};
	s.arcs = arcs;
	for (uint32_t link = 0; link < num_links; link++) {
		struct node *tail = &s.nodes[tail_of(function, link)],
			    *head = &s.nodes[head_of(function, link)];
		tail->unknown++;
		tail->which ^= link;
		head->unknown++;
		head->which ^= link;
	}
	for (uint32_t c = 0; c < function->num_counters; c++) {
		struct rk_counter_place place = function->counters[c];
		uint32_t link =
			place.block == RK_NONE ? place.arc : function->num_arcs + place.block;
		if (link != RK_NONE && !s.known[link])
			settle(&s, link, counters[c]);
	}
	for (uint32_t n = 0; n < num_nodes; n++)
		if (s.nodes[n].unknown == 1)
			rk_push(&scratch, &s.ready, n);
	peel(&s);
	bool open = close_open_arcs(&s);
	for (uint32_t n = 0; n < num_nodes; n++)
		s.clamped |= s.nodes[n].surplus != 0;
	return open ? RK_UNDETERMINED : s.clamped ? RK_CLAMPED : RK_SOLVED;
}

uint64_t *rk_notes_block_counts(struct rk_arena *arena, const struct rk_note_function *function,
				const uint64_t *arcs)
{
	uint64_t *blocks = rk_arena_array(arena, uint64_t, function->num_blocks);
	for (uint32_t a = 0; a < function->num_arcs; a++) {
		uint32_t to = function->arcs[a].to;
		if (to != RK_CALLERS)
			blocks[to] = rk_count_add(blocks[to], arcs[a]);
	}
	return blocks;
}

uint64_t *rk_notes_read_off(struct rk_arena *arena, const struct rk_note_function *function,
			    const uint64_t *arcs)
{
	RK_SCRATCH scratch = {0};
	const uint64_t *blocks = rk_notes_block_counts(&scratch, function, arcs);
	uint64_t *counters = rk_arena_array(arena, uint64_t, function->num_counters);
	for (uint32_t c = 0; c < function->num_counters; c++) {
		struct rk_counter_place place = function->counters[c];
		if (place.block != RK_NONE)
			counters[c] = blocks[place.block];
		else if (place.arc != RK_NONE)
			counters[c] = arcs[place.arc];
	}
	return counters;
}
