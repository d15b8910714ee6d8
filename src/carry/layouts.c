#include "carry/layouts.h"

#include "formats/layout_text.h"
#include "layout/link_order.h"
#include "layout/propeller.h"

#include <math.h>

enum rk_layout_kind rk_layout_detect(struct rk_str text)
{
	if (rk_clusters_detect(text))
		return RK_CLUSTER_FILE;
	return rk_symbol_order_detect(text) ? RK_SYMBOL_ORDER : RK_NOT_A_LAYOUT;
}

struct rk_error *rk_layout_file_parse(struct rk_arena *arena, const char *path, struct rk_str text,
				      struct rk_layout_file *out)
{
	*out = (struct rk_layout_file){
		.arena = arena, .path = path, .kind = rk_layout_detect(text)};
	if (out->kind == RK_CLUSTER_FILE)
		return rk_clusters_parse(arena, path, text, &out->clusters);
	rk_names symbols;
	RK_TRY(rk_symbol_order_parse(arena, path, text, &symbols));
	rk_each (symbol, &symbols)
		rk_push(arena, &out->clusters.functions,
			(struct rk_clustered_function){.names = {symbol, 1, 1}});
	return NULL;
}

// An order may name the parts that a function will be split into, which the old build lacks.
static rk_ids resolve(struct rk_layout_file *file, const struct rk_name_index *index,
		      const struct rk_clustered_function *entry)
{
	rk_ids functions = {0};
	for (uint32_t i = 0; i < entry->names.len && !functions.len; i++) {
		const char *name = entry->names.data[i];
		rk_ids named = rk_functions_named(
			file->arena, index,
			file->kind == RK_SYMBOL_ORDER ? rk_name_owner(name) : rk_str(name));
		rk_each (f, &named) {
			const char *module =
				entry->module ? rk_function_module(index->binary, *f) : NULL;
			if (!module || strcmp(module, rk_module_plain(entry->module)) == 0)
				rk_push(file->arena, &functions, *f);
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

static struct rk_error *require_fit(const struct rk_layout_file *file, const struct rk_flow *flow)
{
	double percent = rk_flow_fit_percent(flow);
	if (percent > 0 && percent >= file->min_fit_percent)
		return NULL;
	return rk_error_new(
		"%s: only %.1f%% of the %s that it lists are in %s. Is that the build that "
		"it was made for, or are old and new swapped? --min-fit PERCENT lowers "
		"the bar",
		file->path, floor(percent * 10) / 10,
		file->kind == RK_CLUSTER_FILE ? "blocks" : "symbols", flow->program->path);
}

static struct rk_error *bind(void *context, struct rk_binary *binary, struct rk_flow *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_layout_file *file = context;
	struct rk_block_map map = {0};
	if (file->kind == RK_CLUSTER_FILE)
		RK_TRY(rk_block_map_read(file->arena, binary, &map));
	struct rk_name_index index = rk_name_index_of(&scratch, binary);
	struct rk_strings data = {0};
	rk_each (name, &binary->symbols.data_names)
		rk_strings_add(&scratch, &data, rk_str(*name));
	file->functions = rk_arena_array(file->arena, rk_ids, file->clusters.functions.len);
	file->listed =
		rk_arena_array(file->arena, struct rk_listed, rk_binary_num_functions(binary));
	double checked = 0, fitting = 0;
	for (uint32_t e = 0; e < file->clusters.functions.len; e++) {
		const struct rk_clustered_function *entry = &file->clusters.functions.data[e];
		double fit = file->kind == RK_SYMBOL_ORDER &&
			     rk_strings_find(&data, rk_str(entry->names.data[0])) != RK_NONE;
		file->functions[e] = resolve(file, &index, entry);
		rk_each (f, &file->functions[e]) {
			rk_mapped_blocks blocks = rk_block_map_find(&map, binary, *f);
			fit = fmax(fit, fit_of(entry, blocks));
			if (!file->listed[*f].is_listed)
				file->listed[*f] = (struct rk_listed){true, entry, blocks};
		}
		checked += RK_MAX(entry->blocks.len, 1);
		fitting += fit * RK_MAX(entry->blocks.len, 1);
	}
	RK_TRY(rk_layout_counts(binary, file->listed, out));
	out->checked = checked;
	out->fitting = fitting;
	return require_fit(file, out);
}

void rk_layout_file_attach(struct rk_layout_file *file, struct rk_carry_inputs *inputs)
{
	file->min_fit_percent = inputs->min_fit_percent;
	inputs->bind = bind;
	inputs->bind_context = file;
	// Made-up counts teach nothing about the program's branches.
	inputs->options.disabled[RK_STAGE_LEARNING] = true;
	inputs->options.disabled[RK_STAGE_REPAIR] = true;
}

struct mover {
	struct rk_arena *arena;
	const struct rk_layout_file *file;
	const struct rk_carry *carry;
	struct rk_layout_tally *tally;
	struct rk_propeller propeller; // of a symbol order, only the index and the hot symbols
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
		if (m->file->listed[f].is_listed && carry->match.new_function[f] != RK_NONE)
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
	rk_mapped_blocks before = m->file->listed[old].blocks;
	rk_mapped_blocks after =
		rk_block_map_find(&m->propeller.map, rk_binary_of(m->carry->new), new);
	bool same = before.len == after.len && has_same_code(m->carry, old, new);
	for (uint32_t b = 0; same && b < before.len; b++)
		same = before.data[b].id == after.data[b].id &&
		       before.data[b].flags == after.data[b].flags;
	return same;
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
	const struct rk_clustered_function *entry = &m->file->clusters.functions.data[e];
	const char *module =
		entry->module ? rk_function_module(rk_binary_of(m->carry->new), function) : NULL;
	if (module && strcmp(module, rk_module_plain(entry->module)) != 0)
		return false;
	rk_each (name, &entry->names)
		if (answers_to(m, function, rk_str(*name)))
			return entry->module || m->file->functions[e].len > 1 ||
			       !rk_name_is_shared(&m->propeller.index, *name);
	return false;
}

static void move_clusters(struct mover *m, uint32_t e, uint32_t old, uint32_t new)
{
	struct rk_clustered_function entry = m->file->clusters.functions.data[e];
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
	const char *name = m->file->clusters.functions.data[e].names.data[0];
	struct rk_str owner = rk_name_owner(name);
	bool named = answers_to(m, new, owner);
	if (!named)
		name = rk_format(m->arena, "%s%s", rk_program_function(m->carry->new, new)->name,
				 name + owner.len);
	rk_push(m->arena, &m->propeller.hot_symbols, name);
	*(named ? &m->tally->kept : &m->tally->changed) += is_first;
}

// An entry for data, or for something that the old build lacks, is none of our business.
static void keep_unknown(struct mover *m, const struct rk_clustered_function *entry)
{
	if (m->layouts)
		rk_propeller_add(&m->propeller, RK_NONE, entry);
	else
		rk_push(m->arena, &m->propeller.hot_symbols, entry->names.data[0]);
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
	if (!m->file->functions[e].len) {
		keep_unknown(m, &m->file->clusters.functions.data[e]);
		return;
	}
	bool moved = false;
	rk_each (old, &m->file->functions[e]) {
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

struct rk_error *rk_layout_file_write(FILE *stream, FILE *symbol_order,
				      const struct rk_layout_file *file,
				      const struct rk_carry *carry, struct rk_layout_tally *tally)
{
	RK_SCRATCH scratch = {0};
	*tally = (struct rk_layout_tally){0};
	struct mover m = {.arena = &scratch, .file = file, .carry = carry, .tally = tally};
	if (file->kind == RK_CLUSTER_FILE) {
		RK_TRY(rk_propeller_init(&scratch, rk_binary_of(carry->new), file->clusters.version,
					 &m.propeller));
		m.layouts = rk_layout_all_blocks(&carry->flow, &m.propeller.map);
	} else {
		m.propeller = (struct rk_propeller){
			.arena = &scratch,
			.index = rk_name_index_of(&scratch, rk_binary_of(carry->new))};
	}
	find_awaited(&m);
	for (uint32_t e = 0; e < file->clusters.functions.len; e++)
		move_entry(&m, e);
	for (uint32_t f = 0; f < rk_num_functions(carry->new); f++)
		tally->added += m.awaited[f] && add_laid_out(&m, f);
	if (!tally->kept && !tally->changed)
		return rk_error_new("nothing in %s matches code of %s; is that the same program?",
				    file->path, carry->new->path);
	if (m.layouts)
		rk_propeller_finish(&m.propeller, stream, symbol_order);
	else
		rk_symbol_order_write(stream, &m.propeller.hot_symbols);
	return NULL;
}
