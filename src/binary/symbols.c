#include "binary/symbols.h"

#include "binary/name.h"
#include "binary/stubs.h"

enum {
	MAX_VENEERS = 4 // between one call and its callee
};

struct entry {
	const char *name, *unit;
	uint64_t address, size;
	uint32_t order;	 // in the table
	uint32_t object; // how many file symbols come before a local symbol; 0 for a global one
	uint32_t ordinal, unit_ordinal;
	bool is_code, is_typed, is_local, is_stub;
};

typedef RK_VEC(struct entry) entry_list;

static uint64_t name_key(struct rk_str name, struct rk_str unit, uint64_t ordinal)
{
	return rk_mix(rk_mix(rk_str_hash(name), unit.len ? rk_str_hash(unit) : 0), ordinal);
}

static bool is_mapping_symbol(const struct rk_elf *elf, const char *name)
{
	return elf->arch->has_mapping_symbols && *name == '$' &&
	       rk_str_among(rk_str(name), "$x $d $x.* $d.*");
}

// A mark is twice the address of a mapping symbol in code, and one more if code starts there.
static struct rk_error *read_table(struct rk_arena *arena, const struct rk_elf *elf,
				   entry_list *out, rk_keys *marks)
{
	const struct rk_section *table = rk_elf_symbol_table(elf);
	if (!table)
		return rk_error_new("%s: no symbol table; give the binary as it was before "
				    "stripping, or its debug file",
				    elf->path);
	Elf_Data *data = elf_getdata(table->scn, NULL);
	const char *unit = "";
	uint32_t object = 0;
	for (uint32_t i = 1; i < table->bytes.len / sizeof(Elf64_Sym); i++) {
		GElf_Sym symbol;
		const char *name =
			gelf_getsym(data, (int)i, &symbol)
				? elf_strptr(elf->handle, table->header.sh_link, symbol.st_name)
				: NULL;
		if (!name)
			return rk_error_new("%s: symbol %u is damaged: %s", elf->path, i,
					    elf_errmsg(-1));
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		uint64_t flags = symbol.st_shndx < elf->num_sections
					 ? elf->sections[symbol.st_shndx].header.sh_flags
					 : 0;
		if (type == STT_FILE && strcmp(name, "ld-temp.o") != 0)
			unit = name;
		object += type == STT_FILE;
		if (type == STT_FILE || type == STT_SECTION || !*name ||
		    !(flags & SHF_ALLOC || symbol.st_shndx == SHN_ABS))
			continue;
		if (is_mapping_symbol(elf, name)) {
			if (flags & SHF_EXECINSTR)
				rk_push(arena, marks, 2 * symbol.st_value + (name[1] == 'x'));
			continue;
		}
		bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
		rk_push(arena, out,
			(struct entry){.name = name,
				       .unit = is_local ? unit : "",
				       .address = symbol.st_value,
				       .size = symbol.st_size,
				       .order = i,
				       .object = is_local ? object : 0,
				       .is_code = flags & SHF_EXECINSTR && type != STT_OBJECT,
				       .is_typed = type == STT_FUNC || type == STT_GNU_IFUNC,
				       .is_local = is_local});
	}
	return NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	if (a->address != b->address)
		return RK_COMPARE(a->address, b->address);
	if (a->is_typed != b->is_typed)
		return a->is_typed ? -1 : 1;
	return RK_COMPARE(a->order, b->order);
}

static void number_locals(struct rk_arena *arena, entry_list *entries)
{
	struct rk_map counts = {0};
	rk_each (entry, entries) {
		if (!entry->is_local)
			continue;
		entry->ordinal =
			rk_map_count(arena, &counts, name_key(rk_str(entry->name), rk_str(""), 0));
		if (*entry->unit)
			entry->unit_ordinal =
				rk_map_count(arena, &counts,
					     name_key(rk_str(entry->name), rk_str(entry->unit), 0));
	}
}

static void add_name(struct rk_arena *arena, struct rk_symbols *symbols, const struct entry *entry)
{
	uint32_t id = symbols->names.len,
		 offset = (uint32_t)(entry->address - rk_last(&symbols->functions)->address);
	rk_push(arena, &symbols->names,
		(struct rk_symbol){entry->name, symbols->functions.len - 1, offset});
	rk_map_add(arena, &symbols->by_name,
		   name_key(rk_str(entry->name), rk_str(""), entry->ordinal), id);
	if (entry->unit_ordinal)
		rk_map_add(arena, &symbols->by_name,
			   name_key(rk_str(entry->name), rk_str(entry->unit), entry->unit_ordinal),
			   id);
}

// A symbol inside a function names a second entry to it, or is a label.
static void add_code(struct rk_arena *arena, const struct rk_elf *elf, struct rk_symbols *symbols,
		     const struct entry *entry)
{
	size_t room = RK_MIN(rk_elf_bytes_at(elf, entry->address).len, INT32_MAX);
	struct rk_function *last = symbols->functions.len ? rk_last(&symbols->functions) : NULL;
	uint32_t size = (uint32_t)RK_MIN(entry->size, room);
	if (!room)
		return;
	if (last && entry->address == last->address) {
		last->size = RK_MAX(last->size, size);
	} else if (!last || entry->address - last->address >= last->size) {
		if (!entry->is_typed && entry->is_local && !size)
			return;
		rk_push(arena, &symbols->functions,
			(struct rk_function){.name = entry->name,
					     .unit = entry->unit,
					     .address = entry->address,
					     .size = size,
					     .ordinal = entry->ordinal,
					     .owner = symbols->functions.len,
					     .next_part = RK_NONE,
					     .is_stub = entry->is_stub});
	}
	add_name(arena, symbols, entry);
}

// Assembly often gives no size; such a function runs to the next one.
static void close_functions(struct rk_arena *arena, const struct rk_elf *elf,
			    struct rk_symbols *symbols)
{
	symbols->addresses = rk_arena_array(arena, uint64_t, symbols->functions.len);
	for (uint32_t f = 0; f < symbols->functions.len; f++) {
		struct rk_function *function = &symbols->functions.data[f];
		symbols->addresses[f] = function->address;
		if (function->size)
			continue;
		size_t room = RK_MIN(rk_elf_bytes_at(elf, function->address).len, INT32_MAX);
		if (f + 1 < symbols->functions.len)
			room = RK_MIN(room, function[1].address - function->address);
		function->size = (uint32_t)room;
	}
}

static void find_islands(struct rk_arena *arena, rk_keys *marks, rk_keys *islands)
{
	rk_keys_sort(marks->data, marks->len);
	rk_each (mark, marks)
		if (*mark % 2 == islands->len % 2)
			rk_push(arena, islands, *mark / 2);
}

static void find_veneers(const struct rk_elf *elf, struct rk_symbols *symbols)
{
	rk_each (function, &symbols->functions) {
		if (function->is_stub)
			continue;
		function->veneer_target = elf->arch->veneer_target(
			function->name, rk_elf_bytes_at(elf, function->address), function->address);
		function->is_stub = function->veneer_target;
	}
}

// The name of the function that `name` is a split-off part of; empty if it is none.
static struct rk_str owner_name(const char *name)
{
	struct rk_str whole = rk_str(name);
	const char *part = strstr(name, ".__part.");
	if (part)
		return rk_str_head(whole, (size_t)(part - name));
	return rk_str_head(whole, rk_str_ends(whole, ".cold") ? whole.len - strlen(".cold") : 0);
}

// A part's owner is the local function of its own object file, else the global one. Several object
// files may have one name, so they are told apart by their place in the table. A linker may have
// made the global one local, and listed it with no file.
static uint32_t find_owner(const struct rk_symbols *symbols, const struct rk_map *by_object,
			   const struct entry *part)
{
	struct rk_str name = owner_name(part->name), none = rk_str("");
	uint32_t found = rk_map_get(by_object, name_key(name, none, part->object));
	if (found != RK_NONE)
		return found;
	uint64_t spellings[] = {name_key(name, none, 0), name_key(name, none, part->ordinal)};
	for (size_t i = 0; i < RK_LENGTH(spellings) && found == RK_NONE; i++)
		found = rk_map_get(&symbols->by_name, spellings[i]);
	return found == RK_NONE ? RK_NONE : symbols->names.data[found].function;
}

static void join_parts(struct rk_symbols *symbols, const entry_list *entries)
{
	RK_SCRATCH scratch = {0};
	struct rk_function *functions = symbols->functions.data;
	struct rk_map by_object = {0};
	rk_each (entry, entries) {
		uint32_t f = entry->object && entry->is_code
				     ? rk_symbols_function_at(symbols, entry->address)
				     : RK_NONE;
		if (f != RK_NONE)
			rk_map_add(&scratch, &by_object,
				   name_key(rk_str(entry->name), rk_str(""), entry->object), f);
	}
	rk_each (entry, entries) {
		uint32_t f = entry->is_code && owner_name(entry->name).len
				     ? rk_symbols_function_at(symbols, entry->address)
				     : RK_NONE;
		if (f == RK_NONE || functions[f].name != entry->name || functions[f].owner != f)
			continue;
		uint32_t owner = find_owner(symbols, &by_object, entry), last = owner;
		if (owner == RK_NONE || owner_name(functions[owner].name).len)
			continue;
		while (functions[last].next_part != RK_NONE)
			last = functions[last].next_part;
		if ((uint64_t)functions[last].base + functions[last].size + functions[f].size >
		    INT32_MAX)
			continue;
		functions[last].next_part = f;
		functions[f].owner = owner;
		functions[f].base = functions[last].base + functions[last].size;
	}
}

struct rk_error *rk_symbols_read(struct rk_arena *arena, const struct rk_elf *elf,
				 const struct rk_elf *table, struct rk_symbols *out)
{
	*out = (struct rk_symbols){0};
	RK_SCRATCH scratch = {0};
	entry_list entries = {0};
	rk_keys marks = {0};
	RK_TRY(read_table(&scratch, table, &entries, &marks));
	find_islands(arena, &marks, &out->islands);
	rk_stub_list stubs = rk_stubs_read(arena, elf, &out->relocated, &out->relocated_values);
	rk_each (stub, &stubs)
		rk_push(&scratch, &entries,
			(struct entry){.name = stub->name,
				       .unit = "",
				       .address = stub->address,
				       .size = stub->size,
				       .is_code = true,
				       .is_typed = true,
				       .is_stub = true});
	rk_vec_sort(&entries, compare_entries);
	number_locals(&scratch, &entries);
	rk_map_reserve(arena, &out->by_name, entries.len);
	rk_each (entry, &entries) {
		if (entry->is_code) {
			add_code(arena, elf, out, entry);
		} else if (entry->size) {
			rk_push(arena, &out->data_addresses, entry->address);
			rk_push(arena, &out->data_names, entry->name);
		}
	}
	if (!out->functions.len)
		return rk_error_new(
			"%s: holds no code; give the program, not its separate debug file",
			elf->path);
	close_functions(arena, elf, out);
	if (elf->arch->veneer_target)
		find_veneers(elf, out);
	join_parts(out, &entries);
	return NULL;
}

uint32_t rk_symbols_add(struct rk_arena *arena, struct rk_symbols *symbols, const char *name,
			const char *unit)
{
	uint32_t f = symbols->functions.len, ordinal = *unit != 0;
	while (ordinal && rk_map_get(&symbols->by_name,
				     name_key(rk_str(name), rk_str(""), ordinal)) != RK_NONE)
		ordinal++;
	rk_push(arena, &symbols->functions,
		(struct rk_function){name, unit, .ordinal = ordinal, .owner = f,
				     .next_part = RK_NONE});
	add_name(arena, symbols, &(struct entry){.name = name, .ordinal = ordinal});
	return f;
}

uint32_t rk_symbols_function_at(const struct rk_symbols *symbols, uint64_t address)
{
	uint32_t f =
		rk_keys_lower_bound(symbols->addresses, symbols->functions.len, address + 1) - 1;
	return f != RK_NONE && address - symbols->addresses[f] < symbols->functions.data[f].size
		       ? f
		       : RK_NONE;
}

uint64_t rk_symbols_island_at(const struct rk_symbols *symbols, uint64_t address)
{
	const rk_keys *islands = &symbols->islands;
	uint32_t passed = rk_keys_lower_bound(islands->data, islands->len, address + 1);
	return passed % 2 ? (passed < islands->len ? islands->data[passed] : UINT64_MAX) - address
			  : 0;
}

uint64_t rk_behind_veneers(const struct rk_symbols *symbols, uint64_t address)
{
	for (unsigned step = 0; step < MAX_VENEERS; step++) {
		uint32_t f = rk_keys_find(symbols->addresses, symbols->functions.len, address);
		if (f == RK_NONE || !symbols->functions.data[f].veneer_target)
			break;
		address = symbols->functions.data[f].veneer_target;
	}
	return address;
}

const struct rk_symbol *rk_symbols_find(const struct rk_symbols *symbols, const char *name)
{
	struct rk_str stem = rk_str(name), unit = rk_str("");
	const char *first = strchr(name, '/'), *last = strrchr(name, '/');
	uint64_t ordinal = 0;
	if (last && rk_str_to_number(rk_str(last + 1), 10, &ordinal)) {
		stem.len = (size_t)(first - name);
		if (first != last)
			unit = (struct rk_str){first + 1, (size_t)(last - first - 1)};
	}
	uint32_t id = rk_map_get(&symbols->by_name, name_key(stem, unit, ordinal));
	return id == RK_NONE ? NULL : &symbols->names.data[id];
}

uint32_t rk_function_key(struct rk_function *function)
{
	uint32_t key = atomic_load_explicit(&function->key, memory_order_relaxed);
	if (!key) {
		key = rk_name_key_of_symbol(function->name);
		atomic_store_explicit(&function->key, key, memory_order_relaxed);
	}
	return key;
}

const char *rk_function_profile_name(struct rk_arena *arena, const char *name, uint32_t ordinal)
{
	return ordinal ? rk_format(arena, "%s/%u", name, ordinal) : name;
}

uint32_t rk_behind_stub(const struct rk_symbols *symbols, uint32_t function)
{
	const struct rk_function *stub = &symbols->functions.data[function];
	if (!stub->is_stub)
		return function;
	uint32_t id =
		rk_map_get(&symbols->by_name, name_key(rk_name_bare(stub->name), rk_str(""), 0));
	return id == RK_NONE ? function : symbols->names.data[id].function;
}
