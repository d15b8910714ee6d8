#include "layout/names.h"

struct rk_name_index rk_name_index_of(struct rk_arena *arena, const struct rk_binary *binary)
{
	RK_SCRATCH scratch = {0};
	struct rk_name_index index = {.binary = binary};
	uint32_t count = binary->symbols.names.len;
	uint32_t *name = rk_arena_ids(&scratch, count), *function = rk_arena_ids(&scratch, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct rk_symbol *symbol = &binary->symbols.names.data[i];
		if (symbol->offset)
			continue;
		name[i] = rk_strings_add(arena, &index.names, rk_str(symbol->name));
		function[i] = symbol->function;
	}
	index.by_name = rk_group_by(arena, name, sizeof(*name), count, index.names.text.len);
	index.by_function = rk_group_by(arena, function, sizeof(*function), count,
					rk_binary_num_functions(binary));
	return index;
}

rk_ids rk_functions_named(struct rk_arena *arena, const struct rk_name_index *index,
			  struct rk_str name)
{
	rk_ids functions = {0};
	uint32_t id = rk_strings_find(&index->names, name);
	if (id == RK_NONE)
		return functions;
	rk_each_member (i, &index->by_name, id)
		rk_push(arena, &functions, index->binary->symbols.names.data[*i].function);
	return functions;
}

bool rk_name_is_shared(const struct rk_name_index *index, const char *name)
{
	uint32_t id = rk_strings_find(&index->names, rk_str(name));
	return id != RK_NONE && rk_group_size(&index->by_name, id) > 1;
}

rk_names rk_function_names(struct rk_arena *arena, const struct rk_name_index *index,
			   uint32_t function)
{
	rk_names names = {0};
	rk_each_member (i, &index->by_function, function)
		rk_push(arena, &names, index->binary->symbols.names.data[*i].name);
	return names;
}

const char *rk_module_plain(const char *path)
{
	while (path[0] == '.' && path[1] == '/')
		path += 1 + strspn(path + 1, "/");
	return path;
}

const char *rk_function_module(const struct rk_binary *binary, uint32_t function)
{
	const struct rk_units *units = &binary->units;
	uint32_t unit = units->list.len ? units->places[function].unit : RK_NONE;
	Dwarf_Die root, split;
	if (unit == RK_NONE ||
	    !dwarf_offdie(units->own.handles[0], units->list.data[unit].offset, &root))
		return NULL;
	const char *name = dwarf_diename(&root);
	if (!name && !dwarf_cu_info(root.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) &&
	    split.addr)
		name = dwarf_diename(&split);
	return name ? rk_module_plain(name) : NULL;
}

bool rk_name_is_word(const char *name)
{
	return *name && *name != '#' && !name[strcspn(name, " \t\n\v\f\r")];
}

struct rk_str rk_name_owner(const char *name)
{
	struct rk_str whole = rk_str(name);
	const char *part = strstr(name, ".__part.");
	if (!part && (rk_str_ends(whole, ".cold") || rk_str_ends(whole, ".eh")))
		part = strrchr(name, '.');
	return part ? rk_str_head(whole, (size_t)(part - name)) : whole;
}
