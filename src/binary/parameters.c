// The abstract function lists every parameter in order. A clone or out-of-line copy has locations
// for those that are left, in any order, and each points back to its abstract one.
#include "binary/parameters.h"

#include <dwarf.h>

enum {
	MAX_ORIGIN_HOPS = 8,
	MAX_PARAMETERS = 1024, // any more are passed over
};

typedef RK_VEC(Dwarf_Die) entries;

struct loading {
	struct rk_binary *binary;
	const uint32_t *functions;
	rk_parameters *out;
	struct rk_types *types; // [worker]
	struct rk_error **errors;
};

static Dwarf_Die first_origin(Dwarf_Die entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	for (int hops = 0;
	     hops < MAX_ORIGIN_HOPS &&
	     dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute), &origin);
	     hops++)
		entry = origin;
	return entry;
}

static void list_parameters(struct rk_arena *arena, Dwarf_Die *parent, bool in_pack, entries *out)
{
	Dwarf_Die entry;
	for (int end = dwarf_child(parent, &entry); !end && out->len < MAX_PARAMETERS;
	     end = dwarf_siblingof(&entry, &entry)) {
		if (dwarf_tag(&entry) == DW_TAG_formal_parameter)
			rk_push(arena, out, entry);
		else if (dwarf_tag(&entry) == DW_TAG_GNU_formal_parameter_pack && !in_pack)
			list_parameters(arena, &entry, true, out);
	}
}

// The entries that describe the function's parameters here, or else the abstract ones.
static entries parameter_entries(struct rk_arena *arena, Dwarf_Die *function)
{
	entries concrete = {0}, abstract = {0}, all = {0};
	list_parameters(arena, function, false, &concrete);
	Dwarf_Die origin = first_origin(*function);
	if (origin.addr == function->addr)
		return concrete;
	list_parameters(arena, &origin, false, &abstract);
	struct rk_map by_origin = {0};
	for (uint32_t i = 0; i < concrete.len; i++)
		rk_map_add(arena, &by_origin, (uintptr_t)first_origin(concrete.data[i]).addr, i);
	uint32_t matched = 0;
	rk_each (entry, &abstract) {
		uint32_t i = rk_map_get(&by_origin, (uintptr_t)entry->addr);
		matched += i != RK_NONE;
		// gcc's abstract constructors have hidden parameters that few variants take.
		if (i != RK_NONE || !dwarf_hasattr(entry, DW_AT_artificial))
			rk_push(arena, &all, i == RK_NONE ? *entry : concrete.data[i]);
	}
	return matched == concrete.len ? all : concrete;
}

// Whether `later` can be passed after `earlier`.
static bool in_turn(const struct rk_entry_rules *rules, const struct rk_parameter *earlier,
		    const struct rk_parameter *later)
{
	bool is_float = earlier->type->kind == RK_TYPE_FLOAT;
	if (earlier->home.kind == RK_HOME_STACK && later->home.kind == RK_HOME_STACK)
		return earlier->home.at < later->home.at;
	if (is_float != (later->type->kind == RK_TYPE_FLOAT) || later->home.kind == RK_HOME_STACK)
		return true;
	return earlier->home.kind == RK_HOME_REGISTER &&
	       rules->argument_turn(earlier->home.at, is_float) <
		       rules->argument_turn(later->home.at, is_float);
}

// After `a = b` as the first statement, clang says that both are in b's register from the start.
static void drop_contradictions(const struct rk_entry_rules *rules, rk_parameters *parameters,
				uint64_t taken)
{
	rk_each (a, parameters) {
		if (a->home.kind == RK_HOME_REGISTER && taken >> a->home.at & 1)
			a->absence = RK_ABSENT_AMBIGUOUS;
		for (struct rk_parameter *b = parameters->data; b < a; b++)
			if (a->home.kind && b->home.kind && !in_turn(rules, b, a))
				a->absence = b->absence = RK_ABSENT_AMBIGUOUS;
	}
	rk_each (parameter, parameters)
		if (parameter->absence)
			parameter->home = (struct rk_home){0};
}

// Of several ranges, the first holds the entry.
static uint64_t entry_address(Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;
	return dwarf_ranges(function, 0, &base, &start, &end) > 0 ? start : 0;
}

static void load_function(void *context, struct rk_worker *worker, uint32_t item)
{
	struct loading *loading = context;
	struct rk_binary *binary = loading->binary;
	const struct rk_function *function = rk_binary_function(binary, loading->functions[item]);
	struct rk_locator locator = {
		.rules = binary->elf.arch->entry_rules,
		.address = function->address,
		.code = rk_str_head(rk_elf_bytes_at(&binary->elf, function->address),
				    function->size)};
	rk_parameters *out = &loading->out[item];
	*out = (rk_parameters){0};
	loading->errors[item] = rk_units_find_entry(&binary->units, worker,
						    loading->functions[item], &locator.function);
	if (loading->errors[item] || !locator.function.addr ||
	    entry_address(&locator.function) != function->address)
		return;
	RK_SCRATCH scratch = {0};
	entries found = parameter_entries(&scratch, &locator.function);
	uint64_t taken = 0; // registers that hold parts of structures
	rk_each (entry, &found) {
		const char *name = dwarf_diename(entry);
		struct rk_parameter parameter = {
			.name = name ? rk_str_dup(&worker->arena, rk_str(name))
				     : rk_format(&worker->arena, "#%u", out->len + 1),
			.type = rk_type_of(&worker->arena, &loading->types[worker->index], entry),
			.absence = RK_ABSENT_COMPUTED};
		if (parameter.type->kind == RK_TYPE_OTHER)
			taken |= rk_locate_registers(&locator, entry);
		else
			parameter.absence =
				rk_locate(&locator, entry, parameter.type, &parameter.home);
		rk_push(&scratch, out, parameter);
	}
	rk_vec_keep(&worker->arena, out);
	drop_contradictions(locator.rules, out, taken);
}

struct rk_error *rk_parameters_load(struct rk_binary *binary, const uint32_t *functions,
				    uint32_t count, rk_parameters *out)
{
	RK_SCRATCH scratch = {0};
	struct loading loading = {binary, functions, out,
				  rk_arena_array(&scratch, struct rk_types, RK_MAX_THREADS),
				  rk_arena_array(&scratch, struct rk_error *, count)};
	rk_pool_run(binary->pool, "locating parameters", count, load_function, &loading);
	return rk_error_wrap(rk_error_first(loading.errors, count), "%s", binary->elf.path);
}
