// For each function, in the order of addresses: the distance from the last one's address, the
// number of counters, that of path slots, and that of bytes of bits, as LEB128; 4 bytes of check;
// the bits.
#include "model/counted/plan.h"

#include "base/bytes.h"
#include "base/cursor.h"

static bool has_targets(const struct rk_insn *insn)
{
	return insn->kind == RK_INSN_INDIRECT_JUMP ||
	       (insn->kind == RK_INSN_CALL && insn->callee == RK_NONE);
}

struct rk_function_counters rk_assign_counters(struct rk_arena *arena,
					       const struct rk_count_graph *graph,
					       const bool *counted, uint32_t first,
					       uint32_t path_slots)
{
	const struct rk_body *body = graph->body;
	struct rk_function_counters counters = {*graph, rk_arena_ids(arena, graph->arcs.len),
						rk_arena_ids(arena, body->num_insns), .end = first};
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		if (counted[a])
			counters.of_arc[a] = counters.end++;
	for (uint32_t i = 0; i < body->num_insns; i++) {
		if (graph->node[i] != RK_NONE && has_targets(&body->insns[i])) {
			counters.of_site[i] = counters.end;
			counters.end += 2;
		}
	}
	counters.first_path = counters.end;
	counters.end += path_slots;
	return counters;
}

uint32_t rk_choices_check(const struct rk_count_graph *graph, const struct rk_path_numbers *numbers)
{
	uint64_t hash = graph->num_nodes;
	for (uint32_t a = 0; a < graph->arcs.len; a++) {
		const struct rk_arc *arc = &graph->arcs.data[a];
		hash = rk_mix(rk_mix(hash, rk_pair(arc->from, arc->to)),
			      rk_pair(arc->kind, arc->index));
		if (numbers)
			hash = rk_mix(hash, rk_pair(numbers->role[a], numbers->worth[a]));
	}
	return rk_low(hash);
}

static void put_bit(char *bits, uint32_t index, bool value)
{
	bits[index / 8] = (char)(bits[index / 8] | value << index % 8);
}

static bool get_bit(struct rk_str bits, uint32_t index)
{
	return index / 8 < bits.len && bits.data[index / 8] >> index % 8 & 1;
}

struct rk_function_choices rk_choices_make(struct rk_arena *arena, uint32_t function,
					   const struct rk_count_graph *graph, const bool *counted,
					   const struct rk_path_numbers *numbers,
					   uint32_t path_slots)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = graph->body;
	char *bits = rk_arena_array(&scratch, char, (body->num_insns + graph->arcs.len) / 8 + 1);
	uint32_t used = 0;
	for (uint32_t i = 0; i < body->num_insns; i++)
		if (body->insns[i].kind == RK_INSN_CALL)
			put_bit(bits, used++, graph->of_losing[i] != RK_NONE);
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		put_bit(bits, used++, counted[a]);
	size_t size = (used + 7) / 8;
	return (struct rk_function_choices){
		.function = function,
		.num_counters = rk_assign_counters(&scratch, graph, counted, 0, path_slots).end,
		.check = rk_choices_check(graph, numbers),
		.path_slots = path_slots,
		.bits = {rk_arena_clone(arena, bits, size), size}};
}

bool rk_choices_apply(struct rk_arena *arena, const struct rk_function_choices *choices,
		      const struct rk_body *body, struct rk_function_counters *out)
{
	bool *unsure = rk_arena_array(arena, bool, body->num_insns);
	uint32_t used = 0;
	for (uint32_t i = 0; i < body->num_insns; i++)
		if (body->insns[i].kind == RK_INSN_CALL)
			unsure[i] = get_bit(choices->bits, used++);
	struct rk_count_graph graph = rk_count_graph_of(arena, body, unsure);
	bool *counted = rk_arena_array(arena, bool, graph.arcs.len);
	for (uint32_t a = 0; a < graph.arcs.len; a++)
		counted[a] = get_bit(choices->bits, used++);
	*out = rk_assign_counters(arena, &graph, counted, choices->first_counter,
				  choices->path_slots);
	return (used + 7) / 8 == choices->bits.len &&
	       choices->path_slots <= choices->num_counters &&
	       out->end - choices->first_counter == choices->num_counters;
}

struct rk_str rk_plan_encode(struct rk_arena *arena, const struct rk_binary *binary,
			     const rk_plan *plan)
{
	struct rk_bytes out = {.arena = arena};
	uint64_t address = 0;
	rk_each (choices, plan) {
		rk_put_uleb(&out, binary->symbols.addresses[choices->function] - address);
		address = binary->symbols.addresses[choices->function];
		rk_put_uleb(&out, choices->num_counters);
		rk_put_uleb(&out, choices->path_slots);
		rk_put_uleb(&out, choices->bits.len);
		rk_put_uint(&out, choices->check, 4);
		rk_put(&out, choices->bits.data, choices->bits.len);
	}
	return rk_bytes_str(&out);
}

bool rk_plan_decode(struct rk_arena *arena, const struct rk_binary *binary, struct rk_str bytes,
		    uint32_t num_counters, rk_plan *out)
{
	*out = (rk_plan){0};
	struct rk_cursor c = rk_cursor(bytes);
	uint32_t used = 0;
	for (uint64_t address = 0; rk_cursor_left(&c);) {
		address += rk_cursor_uleb(&c);
		uint32_t f = rk_keys_find(binary->symbols.addresses,
					  rk_binary_num_functions(binary), address);
		uint64_t count = rk_cursor_uleb(&c), slots = rk_cursor_uleb(&c),
			 size = rk_cursor_uleb(&c), check = rk_cursor_uint(&c, 4);
		if (f == RK_NONE || (out->len && f <= rk_last(out)->function) || !count ||
		    count > num_counters - used)
			return false;
		rk_push(arena, out,
			(struct rk_function_choices){f, used, (uint32_t)count, (uint32_t)check,
						     (uint32_t)slots, rk_cursor_bytes(&c, size)});
		used += (uint32_t)count;
	}
	return !c.failed && used == num_counters;
}
