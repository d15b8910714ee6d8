// An array is listed if its base can be had without risk: it is the context, a variable, or a
// pointer that one of those holds. A pointer behind that one, as in a vector that a lambda
// captures, might be out of reach when the loop starts. It is listed only if every call loads it
// anyway.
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

struct listing {
	const struct rk_footprint *footprint;
	const struct rk_guesses *g;
	const struct rk_body *body;
	uint32_t task;
	uint64_t settings;
	bool writes_only_results;	       // so no pointer is first made valid by a call
	int8_t always_loaded[RK_MOST_ORIGINS]; // 1 or -1, once it is known
};

// Marks the task's own blocks that are sure to load the pointer.
static void mark_loads(const struct listing *l, const struct rk_pointer_origin *pointer,
		       bool *blocks)
{
	RK_SCRATCH scratch = {0};
	bool *loads = rk_arena_array(&scratch, bool, l->body->num_insns),
	     *strays = rk_arena_array(&scratch, bool, l->body->num_insns);
	rk_each (touch, &l->footprint->touches) {
		const struct rk_value_guess *at = &l->g->all.data[touch->address];
		bool hits = at->exact && at->base == pointer->parent && !at->stride &&
			    at->offset == pointer->offset && touch->size >= sizeof(uint64_t);
		if (rk_high(touch->place) == l->task)
			(hits ? loads : strays)[rk_low(touch->place)] = true;
	}
	for (uint32_t i = 0; i < l->body->num_insns; i++)
		blocks[l->body->insns[i].block] |= loads[i] && !strays[i];
}

// Whether no way through the task avoids loading the pointer.
static bool is_always_loaded(const struct listing *l, const struct rk_pointer_origin *pointer)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = l->body;
	bool *closed = rk_arena_array(&scratch, bool, body->num_blocks);
	mark_loads(l, pointer, closed);
	rk_ids work = {0};
	rk_push(&scratch, &work, 0);
	while (work.len) {
		uint32_t b = work.data[--work.len], waiting = work.len;
		if (closed[b])
			continue;
		closed[b] = true;
		rk_each_edge (e, body, b)
			rk_push(&scratch, &work, body->edges[e].to);
		if (body->blocks[b].flags & RK_BLOCK_EXITS || work.len == waiting)
			return false;
	}
	return true;
}

static bool find_base(struct listing *l, uint32_t origin, struct rk_co_array *out)
{
	const struct rk_pointer_origin *origins = l->g->origins.data, *own = &origins[origin],
				       *first = own;
	*out = (struct rk_co_array){.depth = own->kind == RK_FROM_FIELD, .size = 1};
	if (out->depth && origins[own->parent].kind == RK_FROM_FIELD) {
		if (!l->always_loaded[origin])
			l->always_loaded[origin] =
				l->writes_only_results && is_always_loaded(l, own) ? 1 : -1;
		if (l->always_loaded[origin] < 0 || llabs(own->offset) > LARGEST_NUMBER)
			return false;
		out->fields[out->depth++] = (int32_t)own->offset;
		first = &origins[own->parent];
	}
	uint32_t holder = out->depth ? first->parent : origin;
	out->in_context = holder == RK_FROM_CONTEXT;
	int64_t field = first->offset - (out->in_context ? 0 : (int64_t)l->settings);
	out->fields[0] = (int32_t)field;
	return field == out->fields[0] &&
	       (out->in_context || (out->depth && holder == RK_FROM_IMAGE) ||
		own->kind == RK_FROM_GLOBAL);
}

static bool describe(struct listing *l, const struct rk_touch *touch, uint32_t origin,
		     struct rk_co_array *out)
{
	struct rk_value_guess at = l->g->all.data[touch->address];
	if (at.exact && origin == RK_FROM_IMAGE) {
		int64_t field = at.offset - (int64_t)l->settings;
		*out = (struct rk_co_array){{(int32_t)field}, .size = 1};
		at.offset = 0;
		if (field != out->fields[0])
			return false;
	} else if (!find_base(l, origin, out)) {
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
		if (memcmp(old->fields, new.fields, sizeof(new.fields)) != 0 ||
		    old->in_context != new.in_context || old->depth != new.depth ||
		    old->written != new.written || old->stride != new.stride)
			continue;
		int32_t end = RK_MAX(old->offset + old->size, new.offset + new.size);
		old->offset = RK_MIN(old->offset, new.offset);
		old->size = end - old->offset;
		return;
	}
	rk_push(arena, arrays, new);
}

rk_co_arrays rk_list_arrays(struct rk_arena *arena, const struct rk_footprint *footprint,
			    uint32_t task, const struct rk_body *body, uint64_t settings)
{
	struct listing l = {footprint, &footprint->guesses,	   body, task,
			    settings,  .writes_only_results = true};
	rk_each (touch, &footprint->touches)
		l.writes_only_results &= !touch->writes || l.g->all.data[touch->address].stride;
	rk_co_arrays arrays = {0};
	bool has_results = false;
	struct rk_co_array array;
	rk_each (touch, &footprint->touches)
		rk_each_origin (o, &footprint->guesses, touch->address)
			if (describe(&l, touch, o, &array)) {
				has_results |= array.written;
				add(arena, &arrays, array);
			}
	return has_results ? arrays : (rk_co_arrays){0};
}
