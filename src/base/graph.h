// Depth-first search and union-find, over nodes that are numbered from 0.
#pragma once

#include "base/vec.h"

// Gives the node's nth successor, or RK_NONE to pass over it. False after the last.
typedef bool rk_successor(const void *graph, uint32_t node, uint32_t n, uint32_t *out);

// A search keeps its own stack, which no depth of the graph can overflow.
struct rk_walk {
	struct rk_arena *arena;
	uint8_t *mark;
	bool *on_cycle;	 // [node] the search came back to it; every cycle has one such
	rk_ids finished; // in postorder
	rk_keys path;	 // pairs of a node and the number of its next successor
};

static inline struct rk_walk rk_walk_new(struct rk_arena *arena, uint32_t num_nodes)
{
	return (struct rk_walk){arena, rk_arena_array(arena, uint8_t, num_nodes),
				.on_cycle = rk_arena_array(arena, bool, num_nodes)};
}

// Visits what `start` leads to and the search has not yet seen.
static inline void rk_walk_from(struct rk_walk *s, uint32_t start, rk_successor *successor,
				const void *graph)
{
	enum {
		UNSEEN,
		OPEN,
		DONE
	};
	if (s->mark[start] != UNSEEN)
		return;
	s->mark[start] = OPEN;
	rk_push(s->arena, &s->path, rk_pair(start, 0));
	while (s->path.len) {
		uint64_t top = (*rk_last(&s->path))++;
		uint32_t next;
		if (!successor(graph, rk_high(top), rk_low(top), &next)) {
			s->mark[rk_high(top)] = DONE;
			rk_push(s->arena, &s->finished, rk_high(top));
			s->path.len--;
		} else if (next != RK_NONE && s->mark[next] == OPEN) {
			s->on_cycle[next] = true;
		} else if (next != RK_NONE && s->mark[next] == UNSEEN) {
			s->mark[next] = OPEN;
			rk_push(s->arena, &s->path, rk_pair(next, 0));
		}
	}
}

// The root of the node's set, which is the one whose parent is RK_NONE. It shortens the way there.
static inline uint32_t rk_root_of(uint32_t *parent, uint32_t node)
{
	while (parent[node] != RK_NONE) {
		if (parent[parent[node]] != RK_NONE)
			parent[node] = parent[parent[node]];
		node = parent[node];
	}
	return node;
}
