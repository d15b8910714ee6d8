// Loop nests as streams of statement structures, and what is compared of them.
//
//	for (i = 0; i < n; i++) {	L	slot 0: the loop's header and the next statement
//		x = a[i];		G A
//		if (x > top)		C	slot 1: the test and its body
//			top = x;	G A
//	}					slot 2: what follows the `if`, here nothing
//
// Its shape is "L(C)". A run of assignments is one compound whatever its length, and may be empty,
// so l structures have 2l - 1 slots between and inside them. Each slot has a weight.
#pragma once

#include "tune/costs.h"

enum rk_node_type {
	RK_NODE_LOOP = 'L',
	RK_NODE_CONDITION = 'C',
	RK_NODE_ELSE = 'E', // a condition whose test is that of the one before it
	RK_NODE_SWITCH = 'S',
	RK_NODE_COMPOUND = 'G',
	RK_NODE_ASSIGNMENT = 'A', // or any other simple statement
};

// What decides whether an option can help, and a sum of latencies does not show.
enum rk_trait {
	RK_TRAIT_FLOATING = 1,
	RK_TRAIT_CALLS = 2,
	RK_TRAIT_CARRIES = 4, // an innermost loop hands a value from one round to the next
	RK_TRAIT_LEAVES = 8,  // the number of rounds is not known at the start
	RK_NUM_TRAITS = 4,
};

extern const char *const rk_trait_names[RK_NUM_TRAITS];

struct rk_node_operand {
	uint32_t variable; // RK_NONE: an element, or a field behind a pointer
	bool stored;	   // on the left side of an assignment; else it is loaded
	bool steps;	   // stored only to move a counter or a pointer on
};

// Operands and operators are those of the statement itself: of a loop, its test and its step.
struct rk_source_node {
	enum rk_node_type type;
	uint32_t end; // one past the last node inside this one
	uint32_t first_operand, num_operands;
	uint32_t operators[RK_NUM_OPERATIONS];
	uint32_t traits;
};

// Any number of nests, in preorder.
struct rk_stream {
	RK_VEC(struct rk_source_node) nodes;
	RK_VEC(struct rk_node_operand) operands; // in the order of evaluation
};

// The nest that starts at one loop.
struct rk_segment {
	const char *shape;
	uint32_t traits;
	uint32_t num_weights, *weights, total;
	uint32_t statements, operands, operators;
};

struct rk_segment rk_segment_of(struct rk_arena *arena, const struct rk_stream *stream,
				uint32_t loop, const struct rk_costs *costs);
// The stream as letters, such as "LGACGA".
const char *rk_stream_text(struct rk_arena *arena, const struct rk_stream *stream, uint32_t loop);
// How many weights go with a shape.
uint32_t rk_shape_slots(const char *shape);
// Such as "floating,carries".
const char *rk_traits_text(struct rk_arena *arena, uint32_t traits);

// The same structures in the same order and nesting.
static inline bool rk_segments_similar(const struct rk_segment *a, const struct rk_segment *b)
{
	return strcmp(a->shape, b->shape) == 0;
}
