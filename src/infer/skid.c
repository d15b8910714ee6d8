// An interrupt waits for the instruction in progress, so a sample lands on the one after it. One at
// the start of a block is the time of the branch that led there.
//
// All of a block's instructions run equally often, so differences between them are differences in
// cost. Each instruction is classed by what ran before it, and its samples are modelled as its
// block's rate times its class's cost. The two are fitted in turn over the whole program, which
// needs no table of any processor's latencies. A single load that always misses the cache fits no
// class, and neither does a branch that is often mispredicted. So if a block's most sampled
// instruction follows one of those, it counts only up to a multiple of what the others suggest. Any
// other is believed: instructions retire in groups, and one of a group gets all its samples.
#include "infer/skid.h"

#include "base/tuned.h"
#include "binary/binary.h"
#include "model/place.h"

#include <math.h>

enum {
	AFTER_CALL = UINT16_MAX + 1,
	AFTER_ENTERING,
	AFTER_FORK,
	AFTER_INDIRECT_JUMP,
	AFTER_JUMP,
	NUM_CLASSES
};

static uint32_t class_of(const struct rk_body *body, uint32_t i)
{
	uint32_t b = body->insns[i].block;
	if (i != body->blocks[b].first_insn)
		return body->insns[i - 1].kind == RK_INSN_CALL ? AFTER_CALL : body->insns[i - 1].op;
	uint32_t class = b ? AFTER_JUMP : AFTER_ENTERING;
	for (uint32_t k = body->incoming.first[b]; b && k < body->incoming.first[b + 1]; k++) {
		uint32_t kind = body->edges[body->incoming.item[k]].kind;
		if (kind == RK_EDGE_TABLE || kind == RK_EDGE_GUESS)
			return AFTER_INDIRECT_JUMP;
		if (kind == RK_EDGE_TAKEN || kind == RK_EDGE_NOT_TAKEN)
			class = AFTER_FORK;
	}
	return class;
}

static bool follows_a_stall(const struct rk_binary *binary, const struct rk_body *body, uint32_t i)
{
	return i == body->blocks[body->insns[i].block].first_insn ||
	       (body->insns[i - 1].kind != RK_INSN_CALL &&
		binary->elf.arch->uses_memory(body->insns[i - 1].op));
}

struct block_rate {
	double samples;	  // that are believed
	double rate;	  // samples for each unit of cost
	uint32_t slowest; // instruction
	double believed;  // of its samples
};

static struct block_rate rate_of(const struct rk_timing *timing, uint32_t f, uint32_t b)
{
	const struct rk_body *body = timing->binary->bodies[f];
	struct block_rate out = {.slowest = RK_NONE};
	double samples = 0, costs = 0, slowest_cost = 1;
	rk_each_insn (i, body, b) {
		double cost = timing->cost[class_of(body, i)], own = timing->samples[f][i];
		samples += own;
		costs += cost;
		if (own / cost > out.believed / slowest_cost) {
			out.slowest = i;
			out.believed = own;
			slowest_cost = cost;
		}
	}
	double others = samples - out.believed;
	if (out.slowest != RK_NONE && rk_block_length(body, b) > 1 &&
	    follows_a_stall(timing->binary, body, out.slowest))
		out.believed = fmin(out.believed,
				    OUTLIER_TIMES * slowest_cost * others / (costs - slowest_cost) +
					    OUTLIER_SLACK * costs);
	out.samples = others + out.believed;
	out.rate = out.samples / costs;
	return out;
}

double rk_timing_block(const struct rk_timing *timing, uint32_t function, uint32_t block)
{
	return rate_of(timing, function, block).rate *
	       rk_block_length(timing->binary->bodies[function], block);
}

static void fit_costs(struct rk_timing *timing)
{
	RK_SCRATCH scratch = {0};
	double *seen = rk_arena_array(&scratch, double, NUM_CLASSES);
	double *rates = rk_arena_array(&scratch, double, NUM_CLASSES);
	for (uint32_t f = 0; f < rk_binary_num_functions(timing->binary); f++) {
		const struct rk_body *body = timing->binary->bodies[f];
		for (uint32_t b = 0; timing->samples[f] && b < body->num_blocks; b++) {
			struct block_rate block = rate_of(timing, f, b);
			double say = fmin(1, MOST_SAY / block.samples);
			for (uint32_t i = body->blocks[b].first_insn;
			     block.rate > 0 && i < body->blocks[b + 1].first_insn; i++) {
				uint32_t class = class_of(body, i);
				seen[class] += say * (i == block.slowest ? block.believed
									 : timing->samples[f][i]);
				rates[class] += say * block.rate;
			}
		}
	}
	for (uint32_t class = 0; class < NUM_CLASSES; class ++)
		timing->cost[class] = fmax(
			(seen[class] + PRIOR_SAMPLES) / (rates[class] + PRIOR_SAMPLES), LEAST_COST);
}

bool rk_timing_learn(struct rk_arena *arena, const struct rk_flow *flow,
		     const struct rk_records *records, struct rk_timing *out)
{
	const struct rk_binary *binary = rk_binary_of(flow->program);
	*out = (struct rk_timing){
		binary, rk_arena_array(arena, uint32_t *, rk_binary_num_functions(binary)),
		rk_arena_array(arena, double, NUM_CLASSES)};
	const struct rk_symbol **symbols = rk_records_symbols(arena, binary, records);
	double all = 0, at_starts = 0;
	rk_each (record, &records->list) {
		struct rk_spot spot = rk_location_in_body(binary, symbols, &record->from);
		uint32_t f = spot.function;
		uint32_t i = f == RK_NONE || !flow->counts[f]
				     ? RK_NONE
				     : rk_bolt_insn_at(binary, f, spot.offset);
		if (i == RK_NONE)
			continue;
		const struct rk_body *body = binary->bodies[f];
		if (!out->samples[f])
			out->samples[f] = rk_arena_array(arena, uint32_t, body->num_insns);
		out->samples[f][i] = (uint32_t)RK_MIN(
			rk_count_add(out->samples[f][i], record->count), UINT32_MAX);
		all += (double)record->count;
		at_starts += i == body->blocks[body->insns[i].block].first_insn
				     ? (double)record->count
				     : 0;
	}
	if (at_starts >= COARSE_SHARE * all)
		return false;
	for (uint32_t class = 0; class < NUM_CLASSES; class ++)
		out->cost[class] = 1;
	for (int round = 0; round < SKID_ROUNDS; round++)
		fit_costs(out);
	return true;
}
