// The tool cannot tell whether two pointers lead to the same array, as `job->in` and `job->out`
// may. So it lists the arrays of a batch loop's task, and here they are compared before the loop
// starts.
#include "scheduler.h"

enum {
	NULL_PAGE = 4096 // bytes
};

// Where the first call uses the array, or 0 if a pointer on the way is null.
static uintptr_t rk_co_start_of(struct rk_co_array array, const void *context)
{
	const char *base = array.in_context ? context : (const char *)&rk_co_settings;
	for (unsigned k = 0; k < array.depth && (uintptr_t)base >= NULL_PAGE; k++)
		__builtin_memcpy(&base, base + array.fields[k], sizeof(base));
	if ((uintptr_t)base < NULL_PAGE)
		return 0;
	return (uintptr_t)base + (uintptr_t)(array.depth ? 0 : array.fields[0]) +
	       (uintptr_t)array.offset;
}

static uintptr_t rk_co_lowest(struct rk_co_array array, uintptr_t start, size_t count)
{
	return start + (array.stride < 0 ? (uintptr_t)array.stride * (count - 1) : 0);
}

static uintptr_t rk_co_highest(struct rk_co_array array, uintptr_t start, size_t count)
{
	return start + (uintptr_t)array.size - 1 +
	       (array.stride > 0 ? (uintptr_t)array.stride * (count - 1) : 0);
}

// Whether one call may use in `b` what another writes to `a`.
static bool rk_co_meet(struct rk_co_array a, struct rk_co_array b, const void *context,
		       size_t count)
{
	// The tool has compared those of one base, and the variables.
	if (a.in_context == b.in_context && a.depth == b.depth &&
	    (!a.depth || (a.fields[0] == b.fields[0] && a.fields[1] == b.fields[1])))
		return false;
	uintptr_t x = rk_co_start_of(a, context), y = rk_co_start_of(b, context);
	if (!x || !y || rk_co_highest(a, x, count) < rk_co_lowest(b, y, count) ||
	    rk_co_highest(b, y, count) < rk_co_lowest(a, x, count))
		return false;
	// In place, each call keeps to its own element.
	uintptr_t element = (uintptr_t)(a.stride < 0 ? -a.stride : a.stride);
	return a.stride != b.stride || x + (uintptr_t)a.size > y + element ||
	       y + (uintptr_t)b.size > x + element;
}

bool rk_co_may_interleave(rk_co_body *body, const void *context, size_t count)
{
	const volatile struct rk_co_entry *entry = rk_co_entry_of(body, RK_CO_IN_BATCH);
	if (!entry)
		return false;
	const volatile struct rk_co_array *first = &rk_co_settings.arrays[entry->first_array],
					  *end = first + (count > 1 ? entry->num_arrays : 0);
	for (const volatile struct rk_co_array *a = first; a < end; a++)
		for (const volatile struct rk_co_array *b = first; a->written && b < end; b++)
			if (rk_co_meet(*a, *b, context, count))
				return false;
	return true;
}
