// What each counter of an edge or path profile means. The count file keeps only the choices that
// were made; the rest is worked out again from the binary.
#pragma once

#include "binary/binary.h"
#include "model/counted/paths.h"

// As the file has it, after a function's address.
struct rk_function_choices {
	uint32_t function;
	uint32_t first_counter, num_counters;
	uint32_t check;	     // a hash of the graph and of its numbering
	uint32_t path_slots; // counters for its paths; they are hashed if they are more
	// A bit for each call, whether it is unsure, and then one for each arc, whether it is
	// counted.
	struct rk_str bits;
};

typedef RK_VEC(struct rk_function_choices) rk_plan;

// A function's counters are those of its arcs, then two for each indirect call and jump, then those
// of its paths. Such a pair is a site: the first key that came, and its count. Other keys are
// tallied under the site. Hashed paths have sites too, whose keys are their numbers plus 1.
struct rk_function_counters {
	struct rk_count_graph graph;
	uint32_t *of_arc;  // [arc] or RK_NONE
	uint32_t *of_site; // [insn] or RK_NONE
	uint32_t first_path, end;
};

// `counted` is by arc.
struct rk_function_counters rk_assign_counters(struct rk_arena *arena,
					       const struct rk_count_graph *graph,
					       const bool *counted, uint32_t first,
					       uint32_t path_slots);
// All but `first_counter`. `numbers` is NULL for an edge profile.
struct rk_function_choices rk_choices_make(struct rk_arena *arena, uint32_t function,
					   const struct rk_count_graph *graph, const bool *counted,
					   const struct rk_path_numbers *numbers,
					   uint32_t path_slots);
// The reverse. False if the choices do not go with the body. Check them with rk_choices_check too.
bool rk_choices_apply(struct rk_arena *arena, const struct rk_function_choices *choices,
		      const struct rk_body *body, struct rk_function_counters *out);
uint32_t rk_choices_check(const struct rk_count_graph *graph,
			  const struct rk_path_numbers *numbers);

struct rk_str rk_plan_encode(struct rk_arena *arena, const struct rk_binary *binary,
			     const rk_plan *plan);
// False if the bytes are no plan for this binary with that many counters.
bool rk_plan_decode(struct rk_arena *arena, const struct rk_binary *binary, struct rk_str bytes,
		    uint32_t num_counters, rk_plan *out);
