#include "record/addresses.h"

#include "model/modules.h"

static struct rk_location locate(const struct rk_tally *tally, const uint32_t *names,
				 uint64_t place)
{
	uint32_t number = rk_place_module(place);
	if (names[number] == names[0])
		return (struct rk_location){.name = names[0]};
	uint64_t offset = rk_place_address(place);
	if (tally->plain)
		offset = rk_module_address(&tally->modules.data[number - 1], offset);
	return (struct rk_location){offset, names[number], false};
}

// Returns each module's, by its number. Stripping may move code within the file, so plain samples
// keep their offsets only if nothing tells their addresses.
static uint32_t *name_modules(struct rk_arena *arena, const struct rk_tally *tally,
			      struct rk_strings *pool)
{
	uint32_t *names = rk_arena_array(arena, uint32_t, tally->modules.len + 1), *name = names;
	*name = rk_strings_add(arena, pool, rk_str(RK_OUTSIDE));
	rk_each (module, &tally->modules) {
		struct rk_profiled profiled = {module->name, module->identity,
					       .at_offsets = tally->plain && !module->segments.len};
		*++name = strcmp(module->path, RK_VDSO) == 0
				  ? names[0]
				  : rk_strings_add(arena, pool,
						   rk_str(rk_profiled_label(arena, &profiled)));
	}
	return names;
}

struct rk_records rk_tally_addresses(struct rk_arena *arena, const struct rk_tally *tally,
				     enum rk_portion portion)
{
	struct rk_records records = {.path = "the recording",
				     .placing = RK_AT_ADDRESSES,
				     .samples = tally->plain,
				     .event = tally->event};
	const uint32_t *names = name_modules(arena, tally, &records.names);
	rk_ids ids = rk_tally_portion(arena, tally, portion);
	rk_vec_reserve(arena, &records.list, ids.len);
	rk_vec_reserve(arena, &records.runs, ids.len);
	rk_each (id, &ids) {
		const struct rk_trace *trace = &tally->traces.data[*id];
		uint64_t count = trace->count - (portion == RK_UNSAVED_COUNTS ? trace->saved : 0);
		struct rk_location from = locate(tally, names, trace->from),
				   to = locate(tally, names, trace->to),
				   end = locate(tally, names, trace->end);
		if (trace->from && (from.name != names[0] || to.name != names[0]))
			rk_push(arena, &records.list, (struct rk_record){from, to, count, 0});
		if (to.name != names[0] && to.name == end.name)
			rk_push(arena, &records.runs, (struct rk_record){to, end, count, 0});
	}
	return records;
}
