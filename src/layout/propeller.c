#include "layout/propeller.h"

#include "layout/functions.h"

struct rk_error *rk_propeller_init(struct rk_arena *arena, const struct rk_binary *binary,
				   unsigned version, struct rk_propeller *out)
{
	*out = (struct rk_propeller){.arena = arena,
				     .index = rk_name_index_of(arena, binary),
				     .order.clusters.version = version};
	return rk_block_map_read(arena, binary, &out->map);
}

// Whether clang would apply the entry to a namesake with other blocks too, and so scatter its code.
static bool reaches_stranger(const struct rk_propeller *p, uint32_t function,
			     const struct rk_clustered_function *entry)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = p->index.binary;
	rk_mapped_blocks own = rk_block_map_find(&p->map, binary, function);
	rk_each (name, &entry->names) {
		rk_ids namesakes = rk_functions_named(&scratch, &p->index, rk_str(*name));
		rk_each (other, &namesakes) {
			rk_mapped_blocks blocks = rk_block_map_find(&p->map, binary, *other);
			if (!blocks.len || rk_mapped_blocks_alike(own, blocks))
				continue;
			const char *module = rk_function_module(binary, *other);
			if (!entry->module || (module && strcmp(module, entry->module) == 0))
				return true;
		}
	}
	return false;
}

// The symbol table does not tell which of a function's names is the compiler's, so all are given.
struct rk_clustered_function rk_propeller_entry(const struct rk_propeller *propeller,
						uint32_t function, const rk_ids *hot)
{
	struct rk_arena *arena = propeller->arena;
	struct rk_clustered_function entry = {0};
	rk_names names = rk_function_names(arena, &propeller->index, function);
	rk_each (name, &names) {
		if (!hot->len || !rk_name_is_word(*name) ||
		    (!propeller->order.clusters.version && (**name == '!' || strchr(*name, '/'))))
			continue;
		rk_push(arena, &entry.names, *name);
		if (rk_name_is_shared(&propeller->index, *name))
			entry.module = rk_function_module(propeller->index.binary, function);
	}
	if (entry.module && !rk_name_is_word(entry.module))
		entry.module = NULL;
	if (reaches_stranger(propeller, function, &entry))
		entry.names.len = 0;
	rk_each (id, hot)
		rk_push(arena, &entry.blocks, (struct rk_cluster_block){*id, 0, id == hot->data});
	return entry;
}

// Two entries that fit one function are a fatal error in clang.
static bool claim_names(struct rk_propeller *p, const struct rk_clustered_function *entry)
{
	const char *module = entry->module ? rk_module_plain(entry->module) : NULL;
	struct rk_strings *own = module ? &p->named_in_module : &p->named_bare;
	rk_names keys = {0};
	rk_each (name, &entry->names) {
		rk_push(p->arena, &keys,
			module ? rk_format(p->arena, "%s %s", *name, module) : *name);
		if (rk_strings_find(module ? &p->named_bare : &p->named, rk_str(*name)) !=
			    RK_NONE ||
		    rk_strings_find(own, rk_str(*rk_last(&keys))) != RK_NONE)
			return false;
	}
	for (uint32_t i = 0; i < keys.len; i++) {
		rk_strings_add(p->arena, &p->named, rk_str(entry->names.data[i]));
		rk_strings_add(p->arena, own, rk_str(keys.data[i]));
	}
	return keys.len;
}

static void order_parts(struct rk_propeller *p, uint32_t function,
			const struct rk_clustered_function *entry)
{
	const char *name = rk_binary_function(p->index.binary, function)->name;
	uint32_t clusters = 0, originals = 0;
	rk_each (block, &entry->blocks) {
		originals += !block->clone;
		if (block->starts_cluster && clusters++)
			rk_push(p->arena, &p->order.symbols,
				rk_format(p->arena, "%s.__part.%u", name, clusters - 1));
	}
	if (clusters && originals < rk_block_map_find(&p->map, p->index.binary, function).len)
		rk_push(p->arena, &p->order.cold_symbols, rk_format(p->arena, "%s.cold", name));
}

bool rk_propeller_add(struct rk_propeller *propeller, uint32_t function,
		      const struct rk_clustered_function *entry)
{
	if (function != RK_NONE)
		rk_push(propeller->arena, &propeller->order.symbols,
			rk_binary_function(propeller->index.binary, function)->name);
	if (!claim_names(propeller, entry))
		return false;
	rk_push(propeller->arena, &propeller->order.clusters.functions, *entry);
	// Parts take the compiler's name for the function, and lld warns of a wrong guess.
	if (function != RK_NONE && rk_group_size(&propeller->index.by_function, function) == 1)
		order_parts(propeller, function, entry);
	return true;
}

struct rk_error *rk_order_blocks(struct rk_arena *arena, const struct rk_flow *flow,
				 struct rk_order *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_propeller propeller;
	RK_TRY(rk_propeller_init(arena, rk_binary_of(flow->program), 1, &propeller));
	const struct rk_block_layout *layouts = rk_layout_all_blocks(flow, &propeller.map);
	rk_ids order = rk_layout_functions(&scratch, flow, layouts);
	rk_each (f, &order) {
		struct rk_clustered_function entry =
			rk_propeller_entry(&propeller, *f, &layouts[*f].hot);
		rk_propeller_add(&propeller, *f, &entry);
	}
	if (!propeller.order.clusters.functions.len)
		return rk_error_new("%s: no function that ran is in the block address map; compile "
				    "all of the program with -fbasic-block-address-map",
				    flow->program->path);
	*out = propeller.order;
	return NULL;
}
