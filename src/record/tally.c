#include "record/tally.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// The first page has the build id and the size of each segment. Times would not do, since scripts
// copy the same build again and again.
static uint64_t identify_build(int file)
{
	char page[4096];
	struct stat status;
	ssize_t length = pread(file, page, sizeof(page), 0);
	if (length < 0 || fstat(file, &status) != 0)
		return 0;
	uint64_t hash = rk_str_hash((struct rk_str){page, (size_t)length});
	return rk_mix(hash, (uint64_t)status.st_size) | 1;
}

int rk_module_open(const struct rk_module *module)
{
	return rk_is_file(module->path) ? open(module->path, O_RDONLY | O_CLOEXEC) : -1;
}

static uint64_t current_build(const struct rk_module *module)
{
	int file = rk_module_open(module);
	if (file < 0)
		return 0;
	uint64_t build = identify_build(file);
	close(file);
	return build;
}

static bool is_other_build(const struct rk_module *module, uint64_t build)
{
	return module->build && build && build != module->build;
}

bool rk_module_differs(const struct rk_module *module, int file)
{
	return is_other_build(module, identify_build(file));
}

bool rk_module_was_replaced(const struct rk_module *module)
{
	return is_other_build(module, current_build(module));
}

uint32_t rk_tally_module(struct rk_tally *tally, const char *path, bool is_program)
{
	uint32_t id = rk_strings_add(tally->arena, &tally->paths, rk_str(path));
	if (id == tally->modules.len) {
		struct rk_module module = {.path = tally->paths.text.data[id]};
		module.build = current_build(&module);
		rk_push(tally->arena, &tally->modules, module);
	}
	tally->modules.data[id].is_program |= is_program;
	return id + 1;
}

void rk_tally_trace(struct rk_tally *tally, uint64_t from, uint64_t to, uint64_t end,
		    uint64_t weight)
{
	for (uint64_t key = rk_mix(rk_mix(from, to), end);; key++) {
		uint32_t id = rk_map_add(tally->arena, &tally->index, key, tally->traces.len);
		if (id == tally->traces.len)
			rk_push(tally->arena, &tally->traces,
				(struct rk_trace){.from = from,
						  .to = to,
						  .end = end,
						  .first_sample = tally->samples});
		struct rk_trace *trace = &tally->traces.data[id];
		if (trace->from == from && trace->to == to && trace->end == end) {
			trace->count += weight;
			trace->last_sample = tally->samples;
			return;
		}
	}
}

void rk_tally_sample(struct rk_tally *tally, uint64_t place)
{
	tally->samples++;
	if (rk_place_module(place))
		tally->modules.data[rk_place_module(place) - 1].samples++;
}

uint32_t rk_tally_busiest(const struct rk_tally *tally)
{
	uint32_t best = 0;
	uint64_t most = 0;
	for (uint32_t m = 0; m < tally->modules.len; m++) {
		if (tally->modules.data[m].is_program && tally->modules.data[m].samples > most) {
			most = tally->modules.data[m].samples;
			best = m + 1;
		}
	}
	return best;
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
			once += trace->first_sample == trace->last_sample ? trace->count : 0;
			all += trace->count;
		}
	}
	return all ? (double)once / (double)all : 1;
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
	rk_each (trace, &tally->traces) {
		struct rk_location at[3];
		const uint64_t places[] = {trace->from, trace->to, trace->end};
		for (size_t i = 0; i < RK_LENGTH(places); i++)
			at[i] = rk_place_module(places[i]) == module
					? (struct rk_location){rk_place_address(places[i]), inside,
							       false}
					: (struct rk_location){0, outside, false};
		uint64_t count = trace->count - (portion == RK_UNSAVED_COUNTS ? trace->saved : 0);
		if (!count || (at[0].name == outside && at[1].name == outside))
			continue;
		if (trace->from)
			rk_push(arena, &records.list, (struct rk_record){at[0], at[1], count, 0});
		if (at[1].name == inside && at[2].name == inside)
			rk_push(arena, &records.runs, (struct rk_record){at[1], at[2], count, 0});
	}
	return records;
}

void rk_tally_mark_saved(struct rk_tally *tally)
{
	rk_each (trace, &tally->traces)
		trace->saved = trace->count;
}
