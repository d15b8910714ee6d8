#include "layout/link_order.h"

#include "layout/functions.h"
#include "layout/names.h"

// The input sections that may hold the function. A section is named after one of the function's
// symbols, behind a prefix that tells what the compiler thought of it. Globs for the prefix would
// be shorter, but linkers try every glob on every section.
static rk_names sections_of(struct rk_arena *arena, const struct rk_name_index *index, uint32_t f,
			    struct rk_strings *seen)
{
	const struct rk_function *function = rk_binary_function(index->binary, f);
	static const char *const of_whole[] = {"unlikely.", "", "hot.", "startup.", "exit.", NULL};
	static const char *const of_part[] = {"unlikely.", "split.", NULL};
	const char *const *prefixes = of_whole;
	if (function->owner != f)
		prefixes = of_part;
	else if (function->next_part != RK_NONE)
		prefixes++; // that section holds its cold part
	rk_names names = rk_function_names(arena, index, function->owner), sections = {0};
	rk_each (name, &names) {
		for (const char *const *prefix = prefixes; *prefix; prefix++) {
			const char *section = rk_format(arena, ".text.%s%s", *prefix, *name);
			if (!rk_str_has_control(rk_str(section)) &&
			    rk_strings_add_new(arena, seen, rk_str(section)))
				rk_push(arena, &sections, section);
		}
	}
	return sections;
}

static void name_calls(struct rk_arena *arena, const struct rk_flow *flow, struct rk_order *order)
{
	RK_SCRATCH scratch = {0};
	struct rk_call_graph calls = rk_call_graph_of(&scratch, flow, NULL);
	rk_each (arc, &calls.graph.arcs) {
		struct rk_named_call call = {
			rk_program_function(flow->program, calls.functions.data[arc->from])->name,
			rk_program_function(flow->program, calls.functions.data[arc->to])->name,
			arc->count};
		if (rk_name_is_word(call.caller) && rk_name_is_word(call.callee))
			rk_push(arena, &order->calls, call);
	}
}

struct rk_error *rk_order_functions(struct rk_arena *arena, const struct rk_flow *flow,
				    struct rk_order *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_order){0};
	rk_ids order = rk_layout_functions(&scratch, flow, NULL);
	if (!order.len)
		return rk_error_new("no function of %s ran, so there is nothing to order",
				    flow->program->path);
	struct rk_name_index index = rk_name_index_of(&scratch, rk_binary_of(flow->program));
	struct rk_strings seen = {0};
	rk_each (f, &order) {
		rk_push(arena, &out->symbols, rk_program_function(flow->program, *f)->name);
		rk_names sections = sections_of(arena, &index, *f, &seen);
		if (sections.len)
			rk_push(arena, &out->sections, sections);
	}
	name_calls(arena, flow, out);
	return NULL;
}
