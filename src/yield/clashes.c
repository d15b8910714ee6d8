// A store clashes with every access that is not known to go elsewhere. These are known to:
//
//	total = x	any access to another variable, and any through a pointer if the address of
//			`total` is formed nowhere in the binary
//	job->sum = x	accesses to other fields through the same pointer
//	out[i] = x	accesses to the same element, since each task has another index
//
// The last is a *result*, and one thing is assumed of it: that tasks reach its array in no second
// way, by a pointer that has nothing to do with the first. Signs of such a way do count as a clash,
// and the library compares the pointers that it can find; see arrays.c.
// The context of a task without an index is treated alike; the library sees to it that no two such
// contexts overlap.
#include "yield/clashes.h"

#include <stdlib.h>

enum {
	SMALL_VARIABLE = 64, // bytes; an array's base may be folded this far into its neighbour
	LONGEST_LAG = 1024, // elements by which one call may look back at another that is under way
};

struct judge {
	const struct rk_variables *variables;
	struct rk_footprint *footprint;
	struct rk_guesses *g;
	bool has_index;
};

// One origin of one access.
struct reach {
	const struct rk_touch *touch;
	struct rk_value_guess address;
	uint32_t origin;
	bool in_image, is_fixed; // the latter: it has one offset and size, for every task
	uint32_t first, last;	 // variables that it may go to, if in the image
};

// An index into `pointed_to`.
static uint32_t variable_at(const struct rk_binary *binary, uint64_t address)
{
	const rk_keys *starts = &binary->symbols.data_addresses;
	return rk_keys_lower_bound(starts->data, starts->len, address + 1);
}

// The variables that an array access with that base may go to. As `a[i - 1]` has its base just
// before `a`, a base near the end of one variable may belong to the next.
static void array_at(const struct rk_binary *binary, uint64_t base, uint32_t *first, uint32_t *last)
{
	const rk_keys *starts = &binary->symbols.data_addresses;
	*first = variable_at(binary, base);
	*last = variable_at(binary, base + SMALL_VARIABLE - 1);
	if (*first == *last && *first && *first < starts->len &&
	    base - starts->data[*first - 1] > starts->data[*first] - base)
		++*last;
}

static void mark_pointed_to(struct rk_variables *variables, uint64_t address)
{
	const struct rk_binary *binary = variables->binary;
	if (address < binary->elf.low || address > binary->elf.high)
		return;
	uint32_t first, last;
	array_at(binary, address, &first, &last);
	variables->pointed_to[first] = true;
	if (!first || binary->symbols.data_addresses.data[first - 1] != address)
		memset(&variables->pointed_to[first], true, last - first + 1);
}

// Without a decoder, any four bytes of code may be an address, or the distance to one.
static void scan_code(struct rk_variables *variables, const struct rk_function *part, bool relative)
{
	struct rk_str code =
		rk_str_head(rk_elf_bytes_at(&variables->binary->elf, part->address), part->size);
	int32_t word;
	for (size_t at = 0; at + sizeof(word) <= code.len; at++) {
		memcpy(&word, code.data + at, sizeof(word));
		mark_pointed_to(variables, (relative ? part->address + at + sizeof(word) : 0) +
						   (uint64_t)word);
	}
}

struct rk_variables rk_variables_scan(struct rk_arena *arena, const struct rk_task_code *program)
{
	const struct rk_binary *binary = program->binary;
	struct rk_variables variables = {
		binary, rk_arena_array(arena, bool, binary->symbols.data_addresses.len + 1)};
	for (uint32_t f = 0; f < program->num_functions; f++) {
		const struct rk_function *part = rk_binary_function(binary, f);
		rk_each (address, &program->routines[f].formed)
			mark_pointed_to(&variables, *address);
		if (!binary->elf.position_independent)
			scan_code(&variables, part, false);
		if (!part->is_stub && !binary->bodies[part->owner])
			scan_code(&variables, part, true);
	}
	rk_each (address, &program->addresses_in_data)
		mark_pointed_to(&variables, *address);
	return variables;
}

const char *rk_variable_touched(const struct rk_variables *variables,
				const struct rk_footprint *footprint, const struct rk_touch *touch)
{
	const struct rk_value_guess *address = &footprint->guesses.all.data[touch->address];
	if (address->base == RK_FROM_ERRNO)
		return "errno";
	uint32_t at = address->base == RK_FROM_IMAGE && !address->stride
			      ? variable_at(variables->binary, (uint64_t)address->offset)
			      : 0;
	return at ? variables->binary->symbols.data_names.data[at - 1] : NULL;
}

static bool is_constant(const struct rk_elf *elf, uint64_t address)
{
	const struct rk_section *section = rk_elf_section_at(elf, address);
	return section && (!(section->header.sh_flags & SHF_WRITE) ||
			   rk_str_starts(rk_str(section->name), ".data.rel.ro") ||
			   rk_str_starts(rk_str(section->name), ".got"));
}

// Returns false if no other task can write there.
static bool reach_of(const struct judge *j, const struct rk_touch *touch, uint32_t origin,
		     struct reach *out)
{
	const struct rk_pointer_origin *from = &j->g->origins.data[origin];
	*out = (struct reach){touch, j->g->all.data[touch->address], origin,
			      .in_image = origin == RK_FROM_IMAGE || from->kind == RK_FROM_GLOBAL};
	out->is_fixed = out->address.exact && !out->address.stride && touch->size;
	if (!out->in_image)
		return origin != RK_FROM_DIFFERENCE && !rk_origin_is_private(j->g, origin);
	const struct rk_binary *binary = j->variables->binary;
	uint64_t start = (uint64_t)(out->address.exact ? out->address.offset : from->offset);
	if (out->is_fixed) {
		out->first = variable_at(binary, start);
		out->last = variable_at(binary, start + touch->size - 1);
	} else if (out->address.exact && !out->address.stride) {
		out->first = out->last = variable_at(binary, start);
	} else {
		array_at(binary, start, &out->first, &out->last);
		// A base beyond the first element of its variable may be that of `later[i - 100]`.
		uint64_t stride = (uint64_t)llabs(out->address.stride);
		if (stride &&
		    (!out->first ||
		     start - binary->symbols.data_addresses.data[out->first - 1] >= stride))
			out->last = RK_MAX(out->last,
					   variable_at(binary, start + LONGEST_LAG * stride));
	}
	return touch->writes || !is_constant(&binary->elf, start);
}

static bool is_pointed_to(const struct judge *j, const struct reach *a)
{
	return !a->in_image ||
	       memchr(&j->variables->pointed_to[a->first], true, a->last - a->first + 1);
}

// The bytes from the start of the earlier access to the end of the later, in one task.
static int64_t span_of(const struct reach *a, const struct reach *b)
{
	return RK_MAX(a->address.offset + a->touch->size, b->address.offset + b->touch->size) -
	       RK_MIN(a->address.offset, b->address.offset);
}

static bool is_element(const struct reach *a)
{
	return a->address.stride && a->touch->size && a->touch->size <= llabs(a->address.stride);
}

static bool in_own_context(const struct judge *j, const struct reach *a)
{
	return !j->has_index && a->origin == RK_FROM_CONTEXT && a->is_fixed &&
	       a->address.offset >= 0;
}

// For two accesses with the same origin.
static bool may_overlap(const struct judge *j, const struct reach *store, const struct reach *other)
{
	if (in_own_context(j, store))
		return other->address.exact && other->address.offset < 0;
	if (store->is_fixed && other->is_fixed)
		return span_of(store, other) < (int64_t)store->touch->size + other->touch->size;
	return !is_element(store) || !is_element(other) ||
	       store->address.stride != other->address.stride ||
	       span_of(store, other) > llabs(store->address.stride);
}

// Whether the access goes through a pointer that was loaded from the store's array.
static bool descends(const struct judge *j, const struct reach *store, const struct reach *other)
{
	for (uint32_t o = j->g->origins.data[other->origin].parent; o;
	     o = j->g->origins.data[o].parent) {
		const struct rk_pointer_origin *from = &j->g->origins.data[o];
		if (!store->in_image && o == store->origin)
			return true;
		uint32_t at = variable_at(j->variables->binary, (uint64_t)from->offset);
		if (store->in_image && from->kind == RK_FROM_GLOBAL && at >= store->first &&
		    at <= store->last)
			return true;
	}
	return false;
}

// Whether the task fills most of the store's element. If not, it updates an object in place.
static bool fills_element(const struct judge *j, const struct reach *store)
{
	RK_SCRATCH scratch = {0};
	struct rk_map seen = {0};
	int64_t filled = 0, stride = llabs(store->address.stride);
	rk_each (touch, &j->footprint->touches) {
		const struct rk_value_guess *at = &j->g->all.data[touch->address];
		uint32_t before = seen.len;
		if (touch->writes && at->base == store->origin &&
		    at->stride == store->address.stride &&
		    llabs(at->offset - store->address.offset) < stride &&
		    rk_map_number(&scratch, &seen, (uint64_t)at->offset) == before)
			filled += touch->size;
	}
	return 2 * filled > stride;
}

// Whether the access looks like one to the field that the store updates in place.
static bool is_same_field(const struct judge *j, const struct reach *store,
			  const struct reach *other)
{
	const rk_keys *starts = &j->variables->binary->symbols.data_addresses;
	int64_t stride = llabs(store->address.stride), field = other->touch->field,
		offset = store->address.offset - (store->in_image && store->first
							  ? (int64_t)starts->data[store->first - 1]
							  : 0);
	offset = (offset % stride + stride) % stride;
	if (other->in_image || other->origin == RK_FROM_CONTEXT || other->address.stride ||
	    2 * (int64_t)store->touch->size > stride)
		return false;
	return field >= 0 && field < offset + store->touch->size &&
	       offset < field + other->touch->size && !fills_element(j, store);
}

static bool clash(const struct judge *j, const struct reach *store, const struct reach *other)
{
	if (store->origin == RK_FROM_ERRNO || other->origin == RK_FROM_ERRNO)
		return store->origin == other->origin;
	if (store->in_image && other->in_image)
		return store->first <= other->last && other->first <= store->last &&
		       may_overlap(j, store, other);
	if (store->origin == other->origin)
		return may_overlap(j, store, other);
	if (!is_pointed_to(j, store) || !is_pointed_to(j, other))
		return false;
	if (other->origin == RK_FROM_ANYWHERE || !(is_element(store) || in_own_context(j, store)))
		return true;
	if (!is_element(store))
		return false;
	bool is_earlier_element = other->address.stride == store->address.stride &&
				  !other->in_image && other->address.offset < 0;
	return is_earlier_element || descends(j, store, other) || is_same_field(j, store, other);
}

uint32_t *rk_find_clashes(struct rk_arena *arena, const struct rk_variables *variables,
			  struct rk_footprint *footprint, bool has_index)
{
	RK_SCRATCH scratch = {0};
	struct judge j = {variables, footprint, &footprint->guesses, has_index};
	RK_VEC(struct reach) reaches = {0};
	struct reach reach;
	rk_each (touch, &footprint->touches)
		rk_each_origin (o, j.g, touch->address)
			if (reach_of(&j, touch, o, &reach))
				rk_push(&scratch, &reaches, reach);
	uint32_t *partner = rk_arena_ids(arena, footprint->touches.len);
	rk_each (store, &reaches) {
		if (!store->touch->writes)
			continue;
		uint32_t s = (uint32_t)(store->touch - footprint->touches.data);
		rk_each (other, &reaches) {
			uint32_t o = (uint32_t)(other->touch - footprint->touches.data);
			if ((partner[s] != RK_NONE && partner[o] != RK_NONE) ||
			    !clash(&j, store, other))
				continue;
			partner[s] = partner[s] == RK_NONE ? o : partner[s];
			partner[o] = partner[o] == RK_NONE ? s : partner[o];
		}
	}
	return partner;
}
