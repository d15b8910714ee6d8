#include "binary/debug.h"

#include "binary/name.h"

#include <dwarf.h>
#include <inttypes.h>

// From a concrete copy to its abstract function to its declaration, and a little more.
enum {
	MAX_ORIGIN_HOPS = 8
};
// An attribute of inlined calls that libdw has no name for.
enum {
	GNU_DISCRIMINATOR = 0x2136
};

struct walk {
	const struct rk_debug_reader *reader;
	const struct rk_unit *unit;
	uint32_t function;
	struct rk_body *body;
	struct rk_arena *scratch;
	RK_VEC(struct rk_scope) scopes; // in the order found
	struct rk_map by_site;
};

// The attributes of an entry that we use, gathered in one pass over it.
struct attributes {
	Dwarf_Attribute name, linkage_name, origin, declared_file, declared_line;
	Dwarf_Attribute call_file, call_line, call_column, discriminator, low_pc, high_pc;
};

static int gather_attribute(Dwarf_Attribute *attribute, void *context)
{
	struct attributes *all = context;
	switch (dwarf_whatattr(attribute)) {
	case DW_AT_name:
		all->name = *attribute;
		break;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		all->linkage_name = *attribute;
		break;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		all->origin = *attribute;
		break;
	case DW_AT_decl_file:
		all->declared_file = *attribute;
		break;
	case DW_AT_decl_line:
		all->declared_line = *attribute;
		break;
	case DW_AT_call_file:
		all->call_file = *attribute;
		break;
	case DW_AT_call_line:
		all->call_line = *attribute;
		break;
	case DW_AT_call_column:
		all->call_column = *attribute;
		break;
	case DW_AT_low_pc:
		all->low_pc = *attribute;
		break;
	case DW_AT_high_pc:
		all->high_pc = *attribute;
		break;
	case GNU_DISCRIMINATOR:
		all->discriminator = *attribute;
		break;
	default:
		break;
	}
	return DWARF_CB_OK;
}

static struct attributes gather(Dwarf_Die *entry)
{
	struct attributes all = {0};
	dwarf_getattrs(entry, gather_attribute, &all, 0);
	return all;
}

static uint32_t number(Dwarf_Attribute *attribute, uint32_t otherwise)
{
	Dwarf_Word value;
	return dwarf_whatattr(attribute) && dwarf_formudata(attribute, &value) == 0
		       ? (uint32_t)value
		       : otherwise;
}

static const char *text(Dwarf_Attribute *attribute)
{
	return dwarf_whatattr(attribute) ? dwarf_formstring(attribute) : NULL;
}

static struct rk_position declaration_of(const struct rk_units *units, Dwarf_Die *entry)
{
	struct attributes all = gather(entry);
	return (struct rk_position){.file = rk_unit_file(rk_units_holding(units, entry),
							 number(&all.declared_file, RK_NONE)),
				    .line = number(&all.declared_line, 0)};
}

static bool follow_type(Dwarf_Die *entry)
{
	Dwarf_Attribute type;
	return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &type), entry) &&
	       dwarf_peel_type(entry, entry) == 0;
}

// gcc does not say where the methods that it writes itself are declared, such as the operator() of
// a lambda, and counts their lines from the class. A lambda's class is declared where its list of
// captures ends, so a capture may show an earlier line.
static struct rk_position declaration_of_class(const struct rk_units *units, Dwarf_Die *method)
{
	Dwarf_Die entry, member;
	int status = dwarf_child(method, &entry);
	while (status == 0 && dwarf_tag(&entry) != DW_TAG_formal_parameter)
		status = dwarf_siblingof(&entry, &entry);
	if (status != 0 || !dwarf_hasattr_integrate(&entry, DW_AT_artificial) ||
	    !follow_type(&entry) || dwarf_tag(&entry) != DW_TAG_pointer_type ||
	    !follow_type(&entry))
		return (struct rk_position){.file = RK_NONE};
	struct rk_position first = declaration_of(units, &entry);
	for (status = dwarf_hasattr(&entry, DW_AT_name) ? 1 : dwarf_child(&entry, &member);
	     status == 0; status = dwarf_siblingof(&member, &member)) {
		struct rk_position capture = declaration_of(units, &member);
		if (capture.file == first.file && capture.line && capture.line < first.line)
			first = capture;
	}
	return first;
}

static struct rk_origin read_origin(const struct rk_units *units, Dwarf_Die entry)
{
	struct rk_position declared = {.file = RK_NONE};
	const char *name = NULL, *linkage_name = NULL;
	for (unsigned hops = 0; hops < MAX_ORIGIN_HOPS; hops++) {
		struct attributes all = gather(&entry);
		// gcc names the variants of a constructor "__ct_base" and so on, so the last name
		// wins.
		name = text(&all.name) ? text(&all.name) : name;
		linkage_name = linkage_name ? linkage_name : text(&all.linkage_name);
		declared.line = declared.line ? declared.line : number(&all.declared_line, 0);
		if (declared.file == RK_NONE && dwarf_whatattr(&all.declared_file))
			declared.file = rk_unit_file(rk_units_holding(units, &entry),
						     number(&all.declared_file, RK_NONE));
		if (!dwarf_whatattr(&all.origin) || !dwarf_formref_die(&all.origin, &entry))
			break;
	}
	if (!declared.line && dwarf_hasattr(&entry, DW_AT_artificial))
		declared = declaration_of_class(units, &entry);
	if (!linkage_name)
		linkage_name = name ? name : "";
	uint32_t key = name ? rk_name_key_of_source(name) : rk_name_key_of_symbol(linkage_name);
	return (struct rk_origin){linkage_name, key, declared};
}

static struct rk_origin find_origin(const struct rk_debug_reader *reader, const Dwarf_Die *entry)
{
	struct rk_origins *origins = reader->origins;
	uint32_t id = rk_map_number(reader->arena, &origins->by_entry, (uintptr_t)entry->addr);
	if (id == origins->list.len) {
		struct rk_origin origin = read_origin(reader->units, *entry);
		origin.name = rk_str_dup(reader->arena, rk_str(origin.name));
		rk_push(reader->arena, &origins->list, origin);
	}
	return origins->list.data[id];
}

// Copies of one inlined call, as unrolling makes, are one scope. So are a function and the rest of
// it that gcc split off and inlined again.
static uint32_t add_scope(struct walk *w, struct attributes *all, uint32_t parent)
{
	Dwarf_Die abstract;
	if (!dwarf_whatattr(&all->origin) || !dwarf_formref_die(&all->origin, &abstract))
		return parent;
	struct rk_origin origin = find_origin(w->reader, &abstract);
	struct rk_position call = {rk_unit_file(w->unit, number(&all->call_file, RK_NONE)),
				   number(&all->call_line, 0), number(&all->call_column, 0),
				   number(&all->discriminator, 0)};
	const struct rk_scope *outer = &w->scopes.data[parent];
	if (origin.key == outer->key && origin.declared.line == outer->declared.line &&
	    (!call.line || call.line == origin.declared.line))
		return parent;
	uint64_t site = rk_mix(rk_mix(rk_pair(parent, origin.key), rk_pair(call.line, call.column)),
			       origin.declared.line);
	if (w->reader->exact)
		site = rk_mix(rk_mix(site, call.discriminator), rk_str_hash(rk_str(origin.name)));
	uint32_t scope = rk_map_add(w->scratch, &w->by_site, site, w->scopes.len);
	if (scope == w->scopes.len)
		rk_push(w->scratch, &w->scopes,
			(struct rk_scope){origin.name, origin.key, parent, 0, origin.declared,
					  call});
	return scope;
}

static void cover(struct walk *w, Dwarf_Addr start, Dwarf_Addr end, uint32_t scope)
{
	const struct rk_function *functions = w->reader->units->symbols->functions.data;
	for (uint32_t f = w->function; f != RK_NONE && start < end; f = functions[f].next_part) {
		if (start - functions[f].address >= functions[f].size)
			continue;
		uint64_t from = start - functions[f].address + functions[f].base;
		for (uint32_t i = rk_body_insn_from(w->body, from);
		     i < w->body->num_insns && w->body->insns[i].offset - from < end - start; i++)
			w->body->insns[i].scope = scope;
	}
}

// Returns the call's scope, and gives that to its instructions.
static uint32_t read_inlined_call(struct walk *w, Dwarf_Die *entry, uint32_t parent)
{
	struct attributes all = gather(entry);
	uint32_t scope = add_scope(w, &all, parent);
	if (scope == parent)
		return scope;
	Dwarf_Addr base, start, end;
	Dwarf_Word size;
	// Most have a start and a size, for which dwarf_ranges would pass over the entry three
	// times.
	if (dwarf_whatattr(&all.low_pc) && dwarf_whatform(&all.high_pc) == DW_FORM_data4 &&
	    dwarf_formaddr(&all.low_pc, &start) == 0 && dwarf_formudata(&all.high_pc, &size) == 0)
		cover(w, start, start + size, scope);
	else
		for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
			cover(w, start, end, scope);
	return scope;
}

// Visits the children of `parent`. Their list ends at `*next`, so that no entry is parsed once for
// each level above it, as dwarf_siblingof alone would do where there is no DW_AT_sibling.
static struct rk_error *walk_children(struct walk *w, Dwarf_Die *parent, uint32_t scope,
				      unsigned depth, void **next)
{
	Dwarf_Die entry;
	int status = depth < RK_MAX_DEBUG_DEPTH ? dwarf_child(parent, &entry) : 1;
	*next = NULL;
	while (status == 0) {
		int tag = dwarf_tag(&entry);
		uint32_t inner = tag == DW_TAG_inlined_subroutine
					 ? read_inlined_call(w, &entry, scope)
					 : scope;
		void *after = NULL;
		if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
			RK_TRY(walk_children(w, &entry, inner, depth + 1, &after));
		Dwarf_Die sibling = {0};
		if (!after)
			status = dwarf_siblingof(&entry, &sibling);
		else if (!dwarf_die_addr_die(dwarf_cu_getdwarf(entry.cu), after, &sibling))
			status = -1;
		else
			status = *(uint8_t *)after == 0;
		entry = sibling;
		// At the end of a list, dwarf_siblingof gives the address of its closing zero.
		if (status == 1 && entry.addr && depth > 0)
			*next = (uint8_t *)entry.addr + 1;
	}
	return status < 0 ? rk_error_new("debug information at 0x%" PRIx64 ": %s",
					 dwarf_dieoffset(parent), dwarf_errmsg(-1))
			  : NULL;
}

static void store_in_preorder(struct walk *w)
{
	struct rk_body *body = w->body;
	body->num_scopes = w->scopes.len;
	body->scopes = rk_arena_clone(w->reader->arena, w->scopes.data, w->scopes.len);
	const uint32_t *place = rk_scopes_order(w->scratch, body->scopes, body->num_scopes);
	for (uint32_t i = 0; i < body->num_insns; i++)
		body->insns[i].scope = place[body->insns[i].scope];
}

// An instruction has the position of the last row at or before it.
static void read_positions(const struct rk_units *units, uint32_t f, struct rk_body *body)
{
	const struct rk_debug_place *place = &units->places[f];
	const struct rk_function *part = &units->symbols->functions.data[f];
	if (!place->first_row.next)
		return;
	const struct rk_unit *unit = &units->list.data[place->unit];
	struct rk_line_row row = place->first_row;
	uint32_t i = rk_body_insn_from(body, row.address - part->address + part->base);
	while (!row.ends_sequence && row.address - part->address < part->size) {
		struct rk_position position = {rk_unit_file(unit, row.file), row.line, row.column,
					       row.discriminator};
		if (!rk_line_table_next(&unit->table, &row))
			break;
		if (position.file == RK_NONE || !position.line)
			position = (struct rk_position){.file = RK_NONE};
		uint64_t end = RK_MIN(row.address - part->address, part->size) + part->base;
		for (; i < body->num_insns && body->insns[i].offset < end; i++)
			body->insns[i].position = position;
	}
}

static struct rk_error *read_function(struct walk *w)
{
	struct rk_units *units = w->reader->units;
	Dwarf_Die entry;
	RK_TRY(rk_units_find_entry(units, w->reader->worker, w->function, &entry));
	for (uint32_t f = w->function; f != RK_NONE;
	     f = units->symbols->functions.data[f].next_part)
		if (units->places[f].unit == units->places[w->function].unit)
			read_positions(units, f, w->body);
	if (!entry.addr)
		return NULL;
	struct rk_origin origin = read_origin(units, entry);
	w->unit = &units->list.data[units->places[w->function].unit];
	w->scopes.data[0].declared = origin.declared;
	w->scopes.data[0].key = *origin.name ? origin.key : w->scopes.data[0].key;
	if (w->reader->exact && *origin.name)
		w->scopes.data[0].name = rk_str_dup(w->reader->arena, rk_str(origin.name));
	void *next;
	return walk_children(w, &entry, 0, 0, &next);
}

struct rk_error *rk_debug_annotate(const struct rk_debug_reader *reader, uint32_t function,
				   struct rk_body *body)
{
	RK_SCRATCH scratch = {0};
	struct walk w = {.reader = reader, .function = function, .body = body, .scratch = &scratch};
	struct rk_function *symbol = &reader->units->symbols->functions.data[function];
	rk_push(&scratch, &w.scopes,
		(struct rk_scope){.name = rk_str_dup(reader->arena, rk_name_stem(symbol->name)),
				  .key = rk_function_key(symbol),
				  .parent = RK_NONE,
				  .declared.file = RK_NONE,
				  .call.file = RK_NONE});
	struct rk_error *err = read_function(&w);
	store_in_preorder(&w);
	return err;
}

struct rk_error *rk_debug_declaration(const struct rk_debug_reader *reader, uint32_t function,
				      struct rk_position *out)
{
	Dwarf_Die entry;
	*out = (struct rk_position){.file = RK_NONE};
	RK_TRY(rk_units_find_entry(reader->units, reader->worker, function, &entry));
	if (entry.addr)
		*out = read_origin(reader->units, entry).declared;
	return NULL;
}
