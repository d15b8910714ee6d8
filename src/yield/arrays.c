// An array is listed if its base can be had without risk: it is the context, a variable, or a
// pointer that one of those holds. A pointer further away might not be valid when the loop starts.
//
//	job->out[i] = job->in[i + 1] + job->table[hash]
//
// gives `out` and `in` with a stride, and the first byte of `table`.
#include "yield/arrays.h"

#include "co/abi.h"
#include "yield/footprint.h"

#include <stdlib.h>

enum {
	LARGEST_NUMBER = 1 << 28 // bytes of an offset, a stride or a size, so that sums fit
};

static bool find_base(const struct rk_guesses *g, uint32_t origin, uint64_t settings,
		      struct rk_co_array *out)
{
	const struct rk_pointer_origin *from = &g->origins.data[origin];
	bool is_pointer = from->kind == RK_FROM_FIELD;
	uint32_t holder = is_pointer ? from->parent : origin;
	bool in_context = holder == RK_FROM_CONTEXT;
	int64_t field = from->offset - (in_context ? 0 : (int64_t)settings);
	*out = (struct rk_co_array){(int32_t)field, in_context, is_pointer, .size = 1};
	return field == out->field && (in_context || (is_pointer && holder == RK_FROM_IMAGE) ||
				       from->kind == RK_FROM_GLOBAL);
}

static bool describe(const struct rk_guesses *g, const struct rk_touch *touch, uint32_t origin,
		     uint64_t settings, struct rk_co_array *out)
{
	struct rk_guess at = g->all.data[touch->address];
	if (at.exact && origin == RK_FROM_IMAGE) {
		int64_t field = at.offset - (int64_t)settings;
		*out = (struct rk_co_array){(int32_t)field, .size = 1};
		at.offset = 0;
		if (field != out->field)
			return false;
	} else if (!find_base(g, origin, settings, out)) {
		return false;
	}
	if (!at.exact || llabs(at.offset) > LARGEST_NUMBER || llabs(at.stride) > LARGEST_NUMBER ||
	    touch->size > LARGEST_NUMBER)
		return true;
	out->offset = (int32_t)at.offset;
	out->stride = (int32_t)at.stride;
	out->size = (int32_t)RK_MAX(touch->size, 1);
	// Any other store clashes with all that a pointer leads to.
	out->written = touch->writes && at.stride;
	return true;
}

// Accesses that differ only in their offset become one.
static void add(struct rk_arena *arena, rk_co_arrays *arrays, struct rk_co_array new)
{
	rk_each (old, arrays) {
		if (old->field != new.field || old->in_context != new.in_context ||
		    old->is_pointer != new.is_pointer || old->written != new.written ||
		    old->stride != new.stride)
			continue;
		int32_t end = RK_MAX(old->offset + old->size, new.offset + new.size);
		old->offset = RK_MIN(old->offset, new.offset);
		old->size = end - old->offset;
		return;
	}
	rk_push(arena, arrays, new);
}

rk_co_arrays rk_list_arrays(struct rk_arena *arena, const struct rk_footprint *footprint,
			    uint64_t settings)
{
	rk_co_arrays arrays = {0};
	bool has_results = false;
	struct rk_co_array array;
	rk_each (touch, &footprint->touches)
		rk_each_origin (o, &footprint->guesses, touch->address)
			if (describe(&footprint->guesses, touch, o, settings, &array)) {
				has_results |= array.written;
				add(arena, &arrays, array);
			}
	return has_results ? arrays : (rk_co_arrays){0};
}
