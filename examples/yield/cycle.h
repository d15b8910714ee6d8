// A linked list that visits its nodes, a cache line each, in random order and returns to its start.
#pragma once

#include "example.h"

struct node {
	_Alignas(64) const struct node *next;
	uint64_t value;
};

static inline struct node *make_cycle(size_t count)
{
	struct node *nodes = allocate(count, sizeof(*nodes));
	for (size_t i = 0; i < count; i++)
		nodes[i] = (struct node){&nodes[i], scramble(i)};
	// Sattolo's shuffle leaves a single cycle.
	for (size_t i = count - 1; i > 0; i--) {
		struct node *other = &nodes[below(scramble(i), i)];
		const struct node *next = nodes[i].next;
		nodes[i].next = other->next;
		other->next = next;
	}
	return nodes;
}
