#include "record/tally.h"

#include "arch/arch.h"

enum {
	MOST_FILES_HELD = 256 // the files of further modules are opened when they are needed
};

uint32_t rk_tally_module(struct rk_tally *tally, struct rk_module module)
{
	uint32_t id = rk_map_number(tally->arena, &tally->by_build,
				    rk_mix(rk_str_hash(rk_str(module.path)), module.build));
	if (id == tally->modules.len) {
		module.path = rk_str_dup(tally->arena, rk_str(module.path));
		if (module.link)
			module.link = rk_str_dup(tally->arena, rk_str(module.link));
		rk_module_identify(tally->arena, &module);
		rk_push(tally->arena, &tally->modules, module);
	}
	tally->modules.data[id].is_program |= module.is_program;
	return id + 1;
}

static uint64_t key_of(uint64_t from, uint64_t to, uint64_t end)
{
	return rk_mix(rk_mix(from, to), end);
}

void rk_tally_expect(const struct rk_tally *tally, uint64_t from, uint64_t to, uint64_t end)
{
	if (tally->index.cap)
		rk_map_prefetch(&tally->index, key_of(from, to, end));
}

void rk_tally_trace(struct rk_tally *tally, uint64_t from, uint64_t to, uint64_t end,
		    uint64_t weight, uint64_t sample)
{
	for (uint64_t key = key_of(from, to, end);; key++) {
		uint32_t id = rk_map_add(tally->arena, &tally->index, key, tally->traces.len);
		if (id == tally->traces.len)
			rk_push(tally->arena, &tally->traces,
				(struct rk_trace){.from = from,
						  .to = to,
						  .end = end,
						  .first_sample = sample});
		struct rk_trace *trace = &tally->traces.data[id];
		if (trace->from == from && trace->to == to && trace->end == end) {
			if (trace->count == trace->saved)
				rk_push(tally->arena, &tally->unsaved, id);
			trace->count += weight;
			trace->repeated |= sample != trace->first_sample;
			return;
		}
	}
}

void rk_tally_sample(struct rk_tally *tally, uint64_t place)
{
	tally->samples++;
	if (!rk_place_module(place))
		return;
	struct rk_module *module = &tally->modules.data[rk_place_module(place) - 1];
	if (!module->samples++ && tally->files_held < MOST_FILES_HELD)
		tally->files_held += rk_module_hold(module);
}

void rk_tally_burst(struct rk_tally *tally, const struct rk_burst *burst)
{
	rk_tally_sample(tally, burst->start);
	tally->branches += burst->length;
	tally->lengths[burst->length]++;
	tally->endings[burst->ending]++;
	if (burst->ending == RK_END_FULL || !burst->stop)
		return;
	uint32_t id = rk_map_number(tally->arena, &tally->by_stop, burst->stop);
	if (id == tally->stops.len)
		rk_push(tally->arena, &tally->stops, (struct rk_stop){.place = burst->stop});
	tally->stops.data[id].bursts++;
	memcpy(tally->stops.data[id].code, burst->stop_code, RK_STOP_CODE_BYTES);
}

void rk_tally_close(struct rk_tally *tally)
{
	rk_each (module, &tally->modules)
		rk_module_close(module);
}

const struct rk_stop *rk_tally_commonest_stop(const struct rk_tally *tally)
{
	const struct rk_stop *best = NULL;
	rk_each (stop, &tally->stops)
		if (!best || stop->bursts > best->bursts)
			best = stop;
	return best;
}

const char *rk_stop_name(const struct rk_tally *tally, const struct rk_stop *stop)
{
	const struct rk_arch *arch = rk_arch_find(tally->machine);
	struct rk_str code = {(const char *)stop->code, sizeof(stop->code)};
	const char *name = arch ? arch->mnemonic(code) : NULL;
	return name ? name : "invalid";
}

uint32_t rk_tally_median_length(const struct rk_tally *tally)
{
	uint64_t seen = 0;
	for (uint32_t length = 0; length <= RK_MAX_BURST; length++)
		if (2 * (seen += tally->lengths[length]) >= tally->samples)
			return length;
	return 0;
}

double rk_tally_unseen(const struct rk_tally *tally, uint32_t module)
{
	uint64_t once = 0, all = 0;
	rk_each (trace, &tally->traces) {
		if (rk_place_module(trace->from) == module) {
			once += trace->repeated ? 0 : trace->count;
			all += trace->count;
		}
	}
	return all ? (double)once / (double)all : 1;
}

// In this order, neighbours in the code are looked up together, which takes half the time.
rk_ids rk_tally_portion(struct rk_arena *arena, const struct rk_tally *tally,
			enum rk_portion portion)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = portion == RK_ALL_COUNTS ? tally->traces.len : tally->unsaved.len;
	uint64_t *keys = rk_arena_array(&scratch, uint64_t, count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t id = portion == RK_ALL_COUNTS ? i : tally->unsaved.data[i];
		keys[i] = rk_pair(rk_low(tally->traces.data[id].to), id);
	}
	rk_keys_sort(keys, count);
	rk_ids ids = {0};
	for (rk_vec_reserve(arena, &ids, count); ids.len < count; ids.len++)
		ids.data[ids.len] = rk_low(keys[ids.len]);
	return ids;
}

// Traces that lead to one place mostly share their branch or their run.
static void add_record(rk_record_list *list, struct rk_location from, struct rk_location to,
		       uint64_t count)
{
	struct rk_record *last = list->len ? rk_last(list) : NULL;
	if (last && last->from.offset == from.offset && last->from.name == from.name &&
	    last->to.offset == to.offset && last->to.name == to.name)
		last->count += count;
	else
		list->data[list->len++] = (struct rk_record){from, to, count, 0};
}

struct rk_records rk_tally_records(struct rk_arena *arena, struct rk_tally *tally, uint32_t module,
				   const char *path, enum rk_portion portion)
{
	struct rk_records records = {.path = "the recording",
				     .placing = RK_AT_ADDRESSES,
				     .samples = tally->plain,
				     .event = tally->event};
	uint32_t outside = rk_strings_add(arena, &records.names, rk_str(RK_OUTSIDE));
	uint32_t inside =
		rk_strings_add(arena, &records.names, rk_str(tally->plain ? path : RK_ADDRESS));
	rk_ids ids = rk_tally_portion(arena, tally, portion);
	rk_vec_reserve(arena, &records.list, ids.len);
	rk_vec_reserve(arena, &records.runs, ids.len);
	rk_each (id, &ids) {
		const struct rk_trace *trace = &tally->traces.data[*id];
		struct rk_location at[3];
		const uint64_t places[] = {trace->from, trace->to, trace->end};
		for (size_t i = 0; i < RK_LENGTH(places); i++)
			at[i] = rk_place_module(places[i]) == module
					? (struct rk_location){rk_place_address(places[i]), inside,
							       false}
					: (struct rk_location){0, outside, false};
		uint64_t count = trace->count - (portion == RK_UNSAVED_COUNTS ? trace->saved : 0);
		if (at[0].name == outside && at[1].name == outside)
			continue;
		if (trace->from)
			add_record(&records.list, at[0], at[1], count);
		if (at[1].name == inside && at[2].name == inside)
			add_record(&records.runs, at[1], at[2], count);
	}
	return records;
}

void rk_tally_mark_saved(struct rk_tally *tally)
{
	rk_each (id, &tally->unsaved)
		tally->traces.data[*id].saved = tally->traces.data[*id].count;
	tally->unsaved.len = 0;
}
