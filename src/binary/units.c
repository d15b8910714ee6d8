#include "binary/units.h"

#include <dwarf.h>
#include <inttypes.h>

#define IN_SHARED_FILE (UINT64_C(1) << 63)

static struct rk_error *libdw_error(Dwarf_Off offset)
{
	return rk_error_new("debug information at 0x%" PRIx64 ": %s", offset, dwarf_errmsg(-1));
}

struct opening {
	struct rk_arena *arena, *scratch;
	struct rk_units *units;
	struct rk_line_sections sections;
	uint64_t file_mark;	 // 0, or IN_SHARED_FILE
	struct rk_map by_table;	 // dwz makes many units that have one line table
	struct rk_map spellings; // most files recur in unit after unit, and joining a path is slow
};

static uint32_t add_file(struct opening *o, const char *unit_directory,
			 const struct rk_line_file *file)
{
	if (!file->name)
		return RK_NONE;
	uint64_t spelling = rk_mix(
		rk_mix(rk_str_hash(rk_str(unit_directory)), rk_str_hash(rk_str(file->directory))),
		rk_str_hash(rk_str(file->name)));
	uint32_t *id = rk_map_slot(o->scratch, &o->spellings, spelling);
	if (*id == RK_NONE) {
		const char *path = rk_path_join(
			o->scratch, rk_path_join(o->scratch, unit_directory, file->directory),
			file->name);
		*id = rk_strings_add(o->arena, &o->units->files, rk_str(path));
		if (*id == o->units->checksums.len)
			rk_push(o->arena, &o->units->checksums, file->md5);
	}
	return *id;
}

// Linkers give discarded code the address 0.
static void claim_functions(struct rk_units *units, Dwarf_Die *root)
{
	const struct rk_symbols *symbols = units->symbols;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(root, at, &base, &start, &end)) > 0;) {
		uint32_t f = rk_keys_lower_bound(symbols->addresses, symbols->functions.len, start);
		for (; start && f < symbols->functions.len && symbols->addresses[f] < end; f++)
			if (units->places[f].unit == RK_NONE)
				units->places[f].unit = units->list.len;
	}
}

static struct rk_error *open_table(struct opening *o, uint64_t table, const char *directory,
				   struct rk_unit *unit)
{
	uint32_t first = rk_map_add(o->scratch, &o->by_table,
				    rk_mix(rk_str_hash(rk_str(directory)), table | o->file_mark),
				    o->units->list.len);
	if (first < o->units->list.len) {
		unit->table = o->units->list.data[first].table;
		unit->files = o->units->list.data[first].files;
		return NULL;
	}
	RK_SCRATCH scratch = {0};
	rk_line_files files;
	RK_TRY(rk_line_table_open(&scratch, &o->sections, table, &unit->table, &files));
	unit->files = (rk_ids){rk_arena_ids(o->arena, files.len), files.len, files.len};
	for (uint32_t i = 0; i < files.len; i++)
		unit->files.data[i] = add_file(o, directory, &files.data[i]);
	return NULL;
}

static struct rk_error *add_unit(struct opening *o, Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	Dwarf_Word table;
	if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &table) != 0)
		return NULL;
	struct rk_unit unit = {.offset = dwarf_dieoffset(root), .lock = PTHREAD_MUTEX_INITIALIZER};
	const char *directory = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
	RK_TRY(open_table(o, table, directory ? directory : "", &unit));
	if (!o->file_mark)
		claim_functions(o->units, root);
	uint8_t type;
	uint64_t id;
	if (dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) == 0 &&
	    type == DW_UT_skeleton)
		rk_map_add(o->arena, &o->units->by_split_id, id, o->units->list.len);
	rk_push(o->arena, &o->units->list, unit);
	rk_push(o->arena, &o->units->offsets, unit.offset | o->file_mark);
	return NULL;
}

static struct rk_error *add_units(struct opening *o, const struct rk_dwarf_file *file)
{
	o->sections = (struct rk_line_sections){rk_dwarf_file_section(file, ".debug_line"),
						rk_dwarf_file_section(file, ".debug_line_str"),
						rk_dwarf_file_section(file, ".debug_str")};
	Dwarf_Off at = 0;
	size_t header_size;
	for (Dwarf_Off next;
	     dwarf_nextcu(file->handles[0], at, &next, &header_size, NULL, NULL, NULL) == 0;
	     at = next) {
		Dwarf_Die root;
		if (!dwarf_offdie(file->handles[0], at + header_size, &root))
			return libdw_error(at);
		if (dwarf_tag(&root) != DW_TAG_type_unit)
			RK_TRY(add_unit(o, &root));
	}
	return at == rk_dwarf_file_section(file, ".debug_info").len
		       ? NULL
		       : rk_error_new("debug information at 0x%" PRIx64 ": damaged unit", at);
}

struct rk_error *rk_units_open(struct rk_arena *arena, struct rk_pool *pool,
			       const struct rk_elf *elf, const struct rk_elf *shared,
			       const struct rk_symbols *symbols, struct rk_units *out)
{
	*out = (struct rk_units){.symbols = symbols};
	out->places = rk_arena_array(arena, struct rk_debug_place, symbols->functions.len);
	for (uint32_t f = 0; f < symbols->functions.len; f++)
		out->places[f].unit = RK_NONE;
	if (!elf)
		return NULL;
	RK_TRY(rk_dwarf_file_open(arena, pool, elf, &out->own));
	if (shared)
		RK_TRY(rk_error_wrap(rk_dwarf_file_open(arena, pool, shared, &out->shared), "%s",
				     shared->path));
	for (uint32_t i = 0; i < out->shared.num_handles; i++)
		dwarf_setalt(out->own.handles[i], out->shared.handles[i]);
	RK_SCRATCH scratch = {0};
	struct opening opening = {.arena = arena, .scratch = &scratch, .units = out};
	RK_TRY(add_units(&opening, &out->own));
	opening.file_mark = IN_SHARED_FILE;
	return shared ? rk_error_wrap(add_units(&opening, &out->shared), "%s", shared->path) : NULL;
}

void rk_units_close(struct rk_units *units)
{
	rk_dwarf_file_close(&units->own);
	rk_dwarf_file_close(&units->shared);
	*units = (struct rk_units){0};
}

// The place of the function at `address`, if this unit is the one that describes it.
static struct rk_debug_place *owned_place(struct rk_units *units, uint32_t unit, uint64_t address)
{
	uint32_t f = rk_symbols_function_at(units->symbols, address);
	return f != RK_NONE && units->places[f].unit == unit ? &units->places[f] : NULL;
}

static struct rk_error *index_rows(struct rk_units *units, uint32_t u)
{
	const struct rk_line_table *table = &units->list.data[u].table;
	struct rk_line_row row = RK_LINE_START;
	uint64_t start = 0, size = 0; // of the function that the rows are in
	for (bool first = true, discarded = false; rk_line_table_next(table, &row);
	     first = row.ends_sequence) {
		discarded = first ? !row.address : discarded;
		if (discarded || row.ends_sequence || row.address - start < size)
			continue;
		struct rk_debug_place *place = owned_place(units, u, row.address);
		if (!place)
			continue;
		if (!place->first_row.next)
			place->first_row = row;
		start = units->symbols->addresses[place - units->places];
		size = units->symbols->functions.data[place - units->places].size;
	}
	if (row.next != table->program.len)
		return rk_error_new("line table of the unit at 0x%" PRIx64 ": damaged at byte %zu",
				    units->list.data[u].offset, row.next);
	return NULL;
}

static void note_subprogram(struct rk_units *units, uint32_t u, Dwarf_Die *entry)
{
	if (!dwarf_hasattr(entry, DW_AT_low_pc) && !dwarf_hasattr(entry, DW_AT_ranges))
		return;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
		struct rk_debug_place *place = owned_place(units, u, start);
		if (place && !place->entry)
			place->entry = dwarf_dieoffset(entry);
	}
}

// Definitions are at the top or in namespaces, but for gcc's lambdas and Rust's methods.
static struct rk_error *index_entries(struct rk_units *units, uint32_t u, Dwarf_Die *parent,
				      bool everywhere, unsigned depth)
{
	Dwarf_Die entry;
	int status = depth < RK_MAX_DEBUG_DEPTH ? dwarf_child(parent, &entry) : 1;
	for (; status == 0; status = dwarf_siblingof(&entry, &entry)) {
		int tag = dwarf_tag(&entry);
		if (tag == DW_TAG_subprogram)
			note_subprogram(units, u, &entry);
		if (tag == DW_TAG_namespace || (everywhere && tag != DW_TAG_inlined_subroutine))
			RK_TRY(index_entries(units, u, &entry, everywhere, depth + 1));
	}
	return status < 0 ? libdw_error(dwarf_dieoffset(parent)) : NULL;
}

// The entry that holds the unit's functions. With split DWARF it lies in another file.
static struct rk_error *open_root(struct rk_units *units, const struct rk_worker *worker,
				  uint32_t u, Dwarf_Die *out)
{
	Dwarf_Die split;
	uint8_t type;
	if (!dwarf_offdie(units->own.handles[worker->index], units->list.data[u].offset, out) ||
	    dwarf_cu_info(out->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0)
		return libdw_error(units->list.data[u].offset);
	if (type == DW_UT_skeleton && split.addr)
		*out = split;
	return NULL;
}

static struct rk_error *note_missing_split(struct rk_units *units, struct rk_unit *unit,
					   Dwarf_Die *root)
{
	Dwarf_Attribute name;
	uint8_t type;
	if (dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
	    type != DW_UT_skeleton ||
	    !(dwarf_attr(root, DW_AT_dwo_name, &name) ||
	      dwarf_attr(root, DW_AT_GNU_dwo_name, &name)))
		return NULL;
	unit->missing_split = dwarf_formstring(&name);
	if (unit->missing_split && units->package)
		return rk_error_new(
			"%s is a DWARF package, and %s cannot be read from it. That takes "
			"libdw 0.191 or later, and the name %s.dwp; or keep the .dwo files",
			units->package, unit->missing_split, units->own.elf->path);
	return NULL;
}

// Takes the unit one state further. The caller holds its lock.
static struct rk_error *advance(struct rk_units *units, const struct rk_worker *worker, uint32_t u)
{
	struct rk_unit *unit = &units->list.data[u];
	bool first = unit->state == RK_UNIT_UNREAD;
	Dwarf_Die root;
	unit->state++;
	if (first)
		RK_TRY(index_rows(units, u));
	RK_TRY(open_root(units, worker, u, &root));
	RK_TRY(note_missing_split(units, unit, &root));
	return index_entries(units, u, &root, !first, 0);
}

struct rk_error *rk_units_index(struct rk_units *units, const struct rk_worker *worker, uint32_t u)
{
	struct rk_unit *unit = &units->list.data[u];
	pthread_mutex_lock(&unit->lock);
	struct rk_error *err = unit->state == RK_UNIT_UNREAD ? advance(units, worker, u) : NULL;
	pthread_mutex_unlock(&unit->lock);
	return err;
}

struct rk_error *rk_units_find_entry(struct rk_units *units, const struct rk_worker *worker,
				     uint32_t function, Dwarf_Die *out)
{
	const struct rk_debug_place *place = &units->places[function];
	*out = (Dwarf_Die){0};
	if (place->unit == RK_NONE)
		return NULL;
	struct rk_unit *unit = &units->list.data[place->unit];
	struct rk_error *err = NULL;
	pthread_mutex_lock(&unit->lock);
	while (!err && !place->entry && unit->state != RK_UNIT_SEARCHED)
		err = advance(units, worker, place->unit);
	Dwarf_Off entry = place->entry;
	pthread_mutex_unlock(&unit->lock);
	if (err || !entry)
		return err;
	Dwarf_Die root;
	RK_TRY(open_root(units, worker, place->unit, &root));
	return dwarf_offdie(dwarf_cu_getdwarf(root.cu), entry, out) ? NULL : libdw_error(entry);
}

const struct rk_unit *rk_units_holding(const struct rk_units *units, Dwarf_Die *entry)
{
	Dwarf_Die root;
	uint8_t type;
	uint64_t id;
	if (dwarf_cu_info(entry->cu, NULL, &type, &root, NULL, &id, NULL, NULL) != 0 ||
	    type == DW_UT_type || type == DW_UT_split_type)
		return NULL;
	bool shared = units->shared.num_handles && dwarf_getelf(dwarf_cu_getdwarf(entry->cu)) ==
							   dwarf_getelf(units->shared.handles[0]);
	uint32_t u = type == DW_UT_split_compile
			     ? rk_map_get(&units->by_split_id, id)
			     : rk_keys_find(units->offsets.data, units->offsets.len,
					    dwarf_dieoffset(&root) | (shared ? IN_SHARED_FILE : 0));
	return u == RK_NONE ? NULL : &units->list.data[u];
}
