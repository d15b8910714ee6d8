#include "tune/meter.h"

#include "base/folder.h"
#include "binary/elf.h"
#include "binary/symbols.h"
#include "record/sampler.h"

#include <unistd.h>

enum {
	FREQUENCY = 10000, // samples a second
	CACHE_LINE = 64,
};

// Our children inherit the sampler's events, which start to count when one of them runs a program.
static struct rk_error *open_sampler(struct rk_tally *tally, struct rk_sampler *out)
{
	return rk_sampler_open(tally, getpid(), false, FREQUENCY, out);
}

bool rk_meter_works(void)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_tally_close) struct rk_tally tally = {&scratch, .plain = true};
	RK_CLEANUP(rk_sampler_close) struct rk_sampler sampler = {0};
	struct rk_error *err = open_sampler(&tally, &sampler);
	bool works = !err;
	rk_error_free(err);
	return works;
}

// Addresses change when other functions do, so they are left out.
static uint64_t hash_code(const struct rk_elf *elf, const struct rk_function *function)
{
	uint64_t hash = function->address % CACHE_LINE;
	for (uint64_t at = function->address; at < function->address + function->size;) {
		struct rk_decoded insn = rk_elf_decode(elf, at);
		if (!insn.length)
			break;
		hash = rk_mix(hash, insn.target || insn.reference
					    ? rk_pair(insn.op, insn.length)
					    : rk_str_hash(rk_str_head(rk_elf_bytes_at(elf, at),
								      insn.length)));
		at += insn.length;
	}
	return hash;
}

static struct rk_error *read_module(const struct rk_meter *meter, const struct rk_tally *tally,
				    uint32_t number)
{
	RK_SCRATCH scratch = {0};
	const struct rk_module *module = &tally->modules.data[number - 1];
	RK_CLEANUP(rk_elf_close) struct rk_elf elf = {0};
	struct rk_symbols symbols = {0};
	RK_TRY(rk_elf_open(&scratch, module->path, &elf));
	RK_TRY(rk_symbols_read(&scratch, &elf, &elf, &symbols));
	uint32_t *lane = rk_arena_ids(&scratch, symbols.functions.len);
	for (uint32_t f = 0; f < symbols.functions.len; f++) {
		struct rk_function *function = &symbols.functions.data[f];
		if (!function->is_stub)
			lane[f] = rk_map_get(&meter->lanes, rk_function_key(function));
		if (lane[f] != RK_NONE && function->owner == f)
			meter->readings[lane[f]].code += hash_code(&elf, function);
	}
	rk_each (trace, &tally->traces) {
		if (rk_place_module(trace->from) != number)
			continue;
		uint32_t f = rk_symbols_function_at(
			&symbols, rk_module_address(module, rk_place_address(trace->from)));
		if (f != RK_NONE && lane[f] != RK_NONE)
			meter->readings[lane[f]].samples += (double)trace->count;
	}
	return NULL;
}

static void drain(void *sampler)
{
	rk_sampler_drain(sampler);
}

struct rk_error *rk_meter_run(struct rk_arena *arena, const struct rk_meter *meter,
			      struct rk_launch launch, struct rk_run *out)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_tally_close) struct rk_tally tally = {&scratch, .plain = true};
	RK_CLEANUP(rk_sampler_close) struct rk_sampler sampler = {0};
	RK_TRY(open_sampler(&tally, &sampler));
	launch.meanwhile = drain;
	launch.meanwhile_context = &sampler;
	RK_TRY(rk_supervise(arena, &launch, out));
	rk_sampler_drain(&sampler);
	memset(meter->readings, 0, meter->num_lanes * sizeof(*meter->readings));
	// A module that has no symbols, or is gone, leaves its lanes without samples.
	for (uint32_t i = 0; i < tally.modules.len; i++)
		if (rk_path_inside(meter->root, tally.modules.data[i].path))
			rk_error_free(read_module(meter, &tally, i + 1));
	return NULL;
}
