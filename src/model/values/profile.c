#include "model/values/profile.h"

#include "binary/binary.h"
#include "model/counted/read.h"

#include <inttypes.h>

static int compare_sites(const void *left, const void *right)
{
	const struct rk_value_calls *a = ((const struct rk_value_site *)left)->counts,
				    *b = ((const struct rk_value_site *)right)->counts;
	return a->calls != b->calls ? RK_COMPARE(b->calls, a->calls) : RK_COMPARE(a->site, b->site);
}

static int compare_functions(const void *left, const void *right)
{
	const struct rk_value_function *a = left, *b = right;
	int order = RK_COMPARE(b->counts->calls, a->counts->calls);
	return order ? order : RK_COMPARE(a->id, b->id);
}

// A function's own record comes before those of its sites, and is counted first too.
static struct rk_error *group_records(struct rk_arena *arena, const rk_value_counts *counts,
				      struct rk_value_profile *profile)
{
	const struct rk_symbols *symbols = &profile->binary->symbols;
	rk_each (calls, counts) {
		uint32_t f = rk_symbols_function_at(symbols, calls->function);
		if (f == RK_NONE || symbols->addresses[f] != calls->function)
			return rk_error_new("no function starts at 0x%" PRIx64, calls->function);
		if (calls->site == RK_SITE_ALL) {
			rk_push(arena, &profile->functions,
				(struct rk_value_function){.id = f, .counts = calls});
			continue;
		}
		if (!profile->functions.len || rk_last(&profile->functions)->id != f)
			return rk_error_new("%s has call sites but no calls",
					    symbols->functions.data[f].name);
		rk_push(arena, &rk_last(&profile->functions)->sites,
			(struct rk_value_site){calls, rk_symbols_function_at(symbols, calls->site),
					       calls->site, .position = {.file = RK_NONE}});
	}
	return NULL;
}

static struct rk_error *name_streams(struct rk_arena *arena, const struct rk_value_profile *profile,
				     struct rk_value_function *function)
{
	function->profiled = rk_arena_array(arena, const struct rk_parameter *,
					    rk_value_num_streams(function->counts));
	uint32_t stream = 0;
	for (uint64_t left = function->counts->parameters; left; left &= left - 1) {
		uint32_t p = (uint32_t)__builtin_ctzll(left);
		if (p >= function->parameters.len ||
		    !rk_values_want(profile->options, function->parameters.data[p].type))
			return rk_error_new("the debug information of %s has no such parameter as "
					    "its number %u, which was profiled",
					    rk_binary_function(profile->binary, function->id)->name,
					    p + 1);
		function->profiled[stream++] = &function->parameters.data[p];
	}
	return NULL;
}

static void place_site(const struct rk_binary *binary, struct rk_value_site *site)
{
	const struct rk_function *part = rk_binary_function(binary, site->caller);
	const struct rk_body *body = binary->bodies[part->owner];
	site->caller = part->owner;
	uint64_t offset = site->address - part->address + part->base;
	uint32_t after = body ? rk_body_insn_from(body, offset + 1) : 0;
	if (!after)
		return;
	const struct rk_insn *insn = &body->insns[after - 1];
	site->address -= offset - insn->offset;
	site->position = insn->position;
	site->is_tail_call = insn->kind != RK_INSN_CALL;
	site->is_indirect = insn->callee == RK_NONE;
}

static struct rk_error *read_edges(struct rk_binary *binary, const struct rk_value_runs *runs,
				   struct rk_value_profile *out)
{
	struct rk_counted_chunk chunk;
	struct rk_counted file = rk_value_runs_edges(runs, &chunk);
	if (!file.chunks.len)
		return NULL;
	struct rk_counted_profile edges;
	RK_TRY(rk_counted_read(binary, &file, 1, &edges));
	out->counts = edges.flow.counts;
	rk_each (function, &edges.functions)
		out->instructions += rk_counts_weight(binary->bodies[function->function],
						      out->counts[function->function]);
	return NULL;
}

struct rk_error *rk_value_profile_bind(struct rk_arena *arena, struct rk_binary *binary,
				       const struct rk_value_runs *runs,
				       struct rk_value_profile *out)
{
	*out = (struct rk_value_profile){.binary = binary,
					 .sample = runs->header.sample,
					 .options = runs->header.options,
					 .num_runs = runs->num_runs};
	RK_TRY(read_edges(binary, runs, out));
	RK_TRY(rk_error_wrap(group_records(arena, &runs->counts, out), "%s: damaged value tables",
			     runs->first));
	rk_vec_sort(&out->functions, compare_functions);
	RK_SCRATCH scratch = {0};
	rk_ids called = {0}, callers = {0};
	rk_each (function, &out->functions) {
		rk_push(&scratch, &called, function->id);
		rk_each (site, &function->sites)
			if (site->caller != RK_NONE)
				rk_push(&scratch, &callers,
					rk_binary_function(binary, site->caller)->owner);
	}
	rk_parameters *parameters = rk_arena_array(&scratch, rk_parameters, called.len);
	RK_TRY(rk_binary_load(binary, callers.data, callers.len));
	RK_TRY(rk_parameters_load(binary, called.data, called.len, parameters));
	rk_each (function, &out->functions) {
		function->parameters = parameters[function - out->functions.data];
		RK_TRY(name_streams(arena, out, function));
		rk_vec_sort(&function->sites, compare_sites);
		rk_each (site, &function->sites)
			if (site->caller != RK_NONE)
				place_site(binary, site);
	}
	return NULL;
}
