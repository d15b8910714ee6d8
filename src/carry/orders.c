#include "carry/orders.h"

#include "layout/propeller.h"

#include <math.h>

// An order may name the parts that a function will be split into, which the old build lacks.
static rk_ids resolve(struct rk_arena *arena, enum rk_model model,
		      const struct rk_name_index *index, const struct rk_clustered_function *entry)
{
	rk_ids functions = {0};
	for (uint32_t i = 0; i < entry->names.len && !functions.len; i++) {
		const char *name = entry->names.data[i];
		rk_ids named = rk_functions_named(
			arena, index,
			model == RK_MODEL_FUNCTION_ORDER ? rk_name_owner(name) : rk_str(name));
		rk_each (f, &named) {
			const char *module =
				entry->module ? rk_function_module(index->binary, *f) : NULL;
			if (!module || strcmp(module, rk_module_plain(entry->module)) == 0)
				rk_push(arena, &functions, *f);
		}
	}
	return functions;
}

// The share of the entry's blocks that the function has.
static double fit_of(const struct rk_clustered_function *entry, rk_mapped_blocks blocks)
{
	RK_SCRATCH scratch = {0};
	struct rk_map ids = {0};
	rk_each (block, &blocks)
		rk_map_add(&scratch, &ids, block->id, 0);
	double found = 0;
	rk_each (block, &entry->blocks)
		found += rk_map_get(&ids, block->id) != RK_NONE;
	return entry->blocks.len ? found / entry->blocks.len : 1;
}

struct rk_error *rk_order_bind(const struct rk_profile *profile, struct rk_binary *binary,
			       double min_fit_percent, struct rk_bound_order *out,
			       struct rk_flow *counts)
{
	RK_SCRATCH scratch = {0};
	struct rk_arena *arena = &rk_pool_caller(binary->pool)->arena;
	*out = (struct rk_bound_order){profile->model, .clusters = profile->order.clusters};
	rk_each (symbol, &profile->order.symbols)
		rk_push(arena, &out->clusters.functions,
			(struct rk_clustered_function){.names = {symbol, 1, 1}});
	struct rk_block_map map = {0};
	if (out->model == RK_MODEL_BLOCK_ORDER)
		RK_TRY(rk_block_map_read(arena, binary, &map));
	struct rk_name_index index = rk_name_index_of(&scratch, binary);
	struct rk_strings data = {0};
	rk_each (name, &binary->symbols.data_names)
		rk_strings_add(&scratch, &data, rk_str(*name));
	out->functions = rk_arena_array(arena, rk_ids, out->clusters.functions.len);
	out->listed = rk_arena_array(arena, struct rk_listed, rk_binary_num_functions(binary));
	double checked = 0, fitting = 0;
	for (uint32_t e = 0; e < out->clusters.functions.len; e++) {
		const struct rk_clustered_function *entry = &out->clusters.functions.data[e];
		double fit = out->model == RK_MODEL_FUNCTION_ORDER &&
			     rk_strings_find(&data, rk_str(entry->names.data[0])) != RK_NONE;
		out->functions[e] = resolve(arena, out->model, &index, entry);
		rk_each (f, &out->functions[e]) {
			rk_mapped_blocks blocks = rk_block_map_find(&map, binary, *f);
			fit = fmax(fit, fit_of(entry, blocks));
			if (!out->listed[*f].is_listed)
				out->listed[*f] = (struct rk_listed){true, entry, blocks};
		}
		checked += RK_MAX(entry->blocks.len, 1);
		fitting += fit * RK_MAX(entry->blocks.len, 1);
	}
	RK_TRY(rk_layout_counts(binary, out->listed, counts));
	counts->checked = checked;
	counts->fitting = fitting;
	double percent = rk_flow_fit_percent(counts);
	if (percent > 0 && percent >= min_fit_percent)
		return NULL;
	return rk_error_new(
		"%s: only %.1f%% of the %s that it lists are in %s. Is that the build that "
		"it was made for, or are old and new swapped? --min-fit PERCENT lowers "
		"the bar",
		profile->path, floor(percent * 10) / 10,
		out->model == RK_MODEL_BLOCK_ORDER ? "blocks" : "symbols", binary->elf.path);
}

struct mover {
	struct rk_arena *arena;
	const struct rk_bound_order *order;
	const struct rk_carry *carry;
	struct rk_order_tally *tally;
	struct rk_propeller propeller; // of a symbol order, only the index and the symbols
	const struct rk_block_layout *layouts;
	bool *awaited; // [new function] it has no entry of its own, but deserves one
};

// Those that took over code that was listed, and new ones that such code calls.
static void find_awaited(struct mover *m)
{
	const struct rk_carry *carry = m->carry;
	struct rk_strings old_names = {0};
	for (uint32_t f = 0; f < carry->old.num_functions; f++)
		rk_strings_add(m->arena, &old_names, rk_str(carry->old.functions[f].name));
	m->awaited = rk_arena_array(m->arena, bool, rk_num_functions(carry->new));
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++) {
		struct rk_str name = rk_str(rk_program_function(carry->new, f)->name);
		m->awaited[f] =
			carry->flow.counts[f] && (rk_match_has_counts(&carry->match, f) ||
						  (carry->match.old_function[f] == RK_NONE &&
						   rk_strings_find(&old_names, name) == RK_NONE));
	}
	for (uint32_t f = 0; f < carry->old.num_functions; f++)
		if (m->order->listed[f].is_listed && carry->match.new_function[f] != RK_NONE)
			m->awaited[carry->match.new_function[f]] = false;
}

static bool add_laid_out(struct mover *m, uint32_t function)
{
	struct rk_clustered_function entry = {0};
	if (m->layouts)
		entry = rk_propeller_entry(&m->propeller, function, &m->layouts[function].hot);
	return rk_propeller_add(&m->propeller, function, &entry) || !m->layouts;
}

// Adds the awaited functions that `function` leads to. It may be awaited itself.
static void add_awaited(struct mover *m, uint32_t function)
{
	rk_ids pending = {0};
	rk_push(m->arena, &pending, function);
	for (uint32_t i = 0; i < pending.len; i++) {
		const struct rk_counts *counts = m->carry->flow.counts[pending.data[i]];
		if (!counts)
			continue;
		rk_each (call, &counts->calls) {
			if (call->callee == RK_NONE || !m->awaited[call->callee])
				continue;
			m->awaited[call->callee] = false;
			m->tally->added += add_laid_out(m, call->callee);
			rk_push(m->arena, &pending, call->callee);
		}
	}
}

static bool has_same_code(const struct rk_carry *carry, uint32_t old, uint32_t new)
{
	if (!carry->old.functions[old].body)
		return carry->old.functions[old].size == rk_program_function(carry->new, new)->size;
	const struct rk_match *match = &carry->match;
	for (uint32_t l = match->first_link[new]; l != RK_NONE; l = match->links.data[l].next)
		if (match->links.data[l].identical && match->links.data[l].ends.old_function == old)
			return true;
	return false;
}

static bool has_same_blocks(const struct mover *m, uint32_t old, uint32_t new)
{
	rk_mapped_blocks after =
		rk_block_map_find(&m->propeller.map, rk_binary_of(m->carry->new), new);
	return rk_mapped_blocks_alike(m->order->listed[old].blocks, after) &&
	       has_same_code(m->carry, old, new);
}

static bool answers_to(const struct mover *m, uint32_t function, struct rk_str name)
{
	rk_names names = rk_function_names(m->arena, &m->propeller.index, function);
	rk_each (own, &names)
		if (rk_str_is(name, *own))
			return true;
	return false;
}

// Whether the entry as it stands picks out the new function, and no new namesake of it.
static bool still_names(const struct mover *m, uint32_t e, uint32_t function)
{
	const struct rk_clustered_function *entry = &m->order->clusters.functions.data[e];
	const char *module =
		entry->module ? rk_function_module(rk_binary_of(m->carry->new), function) : NULL;
	if (module && strcmp(module, rk_module_plain(entry->module)) != 0)
		return false;
	rk_each (name, &entry->names)
		if (answers_to(m, function, rk_str(*name)))
			return entry->module || m->order->functions[e].len > 1 ||
			       !rk_name_is_shared(&m->propeller.index, *name);
	return false;
}

static void move_clusters(struct mover *m, uint32_t e, uint32_t old, uint32_t new)
{
	struct rk_clustered_function entry = m->order->clusters.functions.data[e];
	if (!has_same_blocks(m, old, new)) {
		bool added = add_laid_out(m, new);
		m->tally->changed += added;
		m->tally->dropped += !added;
		return;
	}
	bool named = still_names(m, e, new);
	if (!named) {
		rk_ids first = {&(uint32_t){0}, 1, 1};
		struct rk_clustered_function heading =
			rk_propeller_entry(&m->propeller, new, &first);
		entry.names = heading.names;
		entry.module = heading.module;
	}
	if (rk_propeller_add(&m->propeller, new, &entry))
		++*(named ? &m->tally->kept : &m->tally->changed);
}

static void move_symbol(struct mover *m, uint32_t e, uint32_t new, bool is_first)
{
	const char *name = m->order->clusters.functions.data[e].names.data[0];
	struct rk_str owner = rk_name_owner(name);
	bool named = answers_to(m, new, owner);
	if (!named)
		name = rk_format(m->arena, "%s%s", rk_program_function(m->carry->new, new)->name,
				 name + owner.len);
	rk_push(m->arena, &m->propeller.order.symbols, name);
	*(named ? &m->tally->kept : &m->tally->changed) += is_first;
}

// An entry for data, or for something that the old build lacks, is none of our business.
static void keep_unknown(struct mover *m, const struct rk_clustered_function *entry)
{
	if (m->layouts)
		rk_propeller_add(&m->propeller, RK_NONE, entry);
	else
		rk_push(m->arena, &m->propeller.order.symbols, entry->names.data[0]);
}

// A function without a partner may still be in the new build under its name.
static uint32_t partner_of(const struct mover *m, uint32_t old)
{
	if (m->carry->match.new_function[old] != RK_NONE)
		return m->carry->match.new_function[old];
	rk_ids named = rk_functions_named(m->arena, &m->propeller.index,
					  rk_str(m->carry->old.functions[old].name));
	rk_each (f, &named)
		if (m->carry->match.old_function[*f] == RK_NONE)
			return *f;
	return RK_NONE;
}

static void move_entry(struct mover *m, uint32_t e)
{
	if (!m->order->functions[e].len) {
		keep_unknown(m, &m->order->clusters.functions.data[e]);
		return;
	}
	bool moved = false;
	rk_each (old, &m->order->functions[e]) {
		uint32_t new = partner_of(m, *old);
		if (new == RK_NONE)
			continue;
		m->awaited[new] = false;
		if (m->layouts)
			move_clusters(m, e, *old, new);
		else
			move_symbol(m, e, new, !moved);
		add_awaited(m, new);
		moved = true;
	}
	m->tally->dropped += !moved;
}

// Each entry weighs 1, whatever counts were made up for it.
static void weigh_entry(const struct mover *m, uint32_t function, struct rk_order_tally before,
			struct rk_summary *summary)
{
	struct rk_function_fate fate = rk_carry_fate(m->carry, function);
	fate.weight = 1;
	fate.stale = m->tally->kept == before.kept;
	fate.lost = fate.stale > 0 && m->tally->changed == before.changed;
	summary->weight++;
	summary->as_is += 1 - fate.stale;
	summary->by_basis[fate.lost > 0		       ? RK_LOST
			  : fate.method == RK_BY_LINES ? RK_FROM_SOURCE
						       : RK_FROM_CODE]++;
	rk_push(m->arena, &summary->functions, fate);
}

struct rk_error *rk_order_move(struct rk_arena *arena, const struct rk_bound_order *order,
			       const struct rk_carry *carry, struct rk_order *out,
			       struct rk_summary *summary)
{
	*summary =
		(struct rk_summary){order->model, .fit_percent = carry->old.fit_percent, .gain = 1};
	struct rk_order_tally *tally = &summary->entries;
	struct mover m = {.arena = arena, .order = order, .carry = carry, .tally = tally};
	if (order->model == RK_MODEL_BLOCK_ORDER) {
		RK_TRY(rk_propeller_init(arena, rk_binary_of(carry->new), order->clusters.version,
					 &m.propeller));
		m.layouts = rk_layout_all_blocks(&carry->flow, &m.propeller.map);
	} else {
		m.propeller = (struct rk_propeller){
			.arena = arena, .index = rk_name_index_of(arena, rk_binary_of(carry->new))};
	}
	find_awaited(&m);
	for (uint32_t e = 0; e < order->clusters.functions.len; e++) {
		struct rk_order_tally before = *tally;
		move_entry(&m, e);
		if (order->functions[e].len)
			weigh_entry(&m, order->functions[e].data[0], before, summary);
	}
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++)
		tally->added += m.awaited[f] && add_laid_out(&m, f);
	summary->output = (struct rk_grounds){.carried = tally->kept + tally->changed,
					      .guessed = tally->added};
	summary->new_functions = tally->kept + tally->changed + tally->added;
	summary->inferred_functions = tally->added;
	rk_summary_finish(arena, summary, &carry->match.lines);
	*out = m.propeller.order;
	return NULL;
}
