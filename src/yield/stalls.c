// An interrupt waits for the oldest instruction to finish, so a timer sample lies on the one after
// the load that stalled. Where the processor fuses a comparison with its branch, that is the start
// of the next block.
#include "yield/stalls.h"

#include "formats/perf_events.h"
#include "infer/samples.h"
#include "model/place.h"

#include <stdlib.h>

#define LONGEST_PERIOD 1e15

enum {
	MOST_SKID = 3, // instructions
	// Even code that always misses runs an instruction more often than this. Counts that say
	// otherwise are a sample.
	SLOWEST_INSN_NS = 100,
	// A fused pair is now and then split, and its branch then takes up to one sample in this
	// many.
	STRAY_SAMPLES = 10,
};

// From a name in perf's syntax, such as cpu-clock:u or mem_load_retired.l3_miss/period=1009/pp.
struct event {
	bool counts_time, counts_misses, precise;
	double unit;
};

static struct event parse_event(const char *name, const struct rk_machine *machine)
{
	if (!name)
		return (struct event){.counts_time = true};
	const char *period = strstr(name, "period="), *slash = strrchr(name, '/'),
		   *modifiers = slash ? slash : strchr(name, ':');
	bool in_cycles = strcasestr(name, "cycles") || strcasestr(name, "stall");
	bool of_code = strcasestr(name, "branch") || strcasestr(name, "br_") ||
		       strcasestr(name, "icache") || strcasestr(name, "itlb");
	return (struct event){
		.counts_time = in_cycles || strcasestr(name, "clock"),
		.counts_misses = !in_cycles && !of_code &&
				 (strcasestr(name, "miss") || strcasestr(name, "fills") ||
				  strcasestr(name, "mem-loads")),
		.precise = modifiers && strpbrk(modifiers, "pP"),
		.unit = period ? strtod(period + strlen("period="), NULL) *
					 (in_cycles ? machine->cycle_ns : 1)
			       : 0,
	};
}

void rk_count_at(const struct rk_task_code *program, double **table, uint32_t function,
		 uint32_t insn, double count)
{
	if (!table[function])
		table[function] = rk_arena_array(program->arena, double,
						 program->binary->bodies[function]->num_insns);
	table[function][insn] += count;
}

// The load that the samples just after `insn`, `after` in number, waited for, or RK_NONE.
static uint32_t load_up_to(const struct rk_body *body, const struct rk_step *steps,
			   const double *raw, uint32_t insn, double after)
{
	// A branch with samples of its own was not fused, and what follows it is misprediction.
	if (body->insns[insn].kind >= RK_INSN_CALL &&
	    (body->insns[insn].kind != RK_INSN_BRANCH || raw[insn] * (double)STRAY_SAMPLES > after))
		return RK_NONE;
	uint32_t first = body->blocks[body->insns[insn].block].first_insn;
	for (uint32_t i = insn + 1; i-- > first && insn - i < MOST_SKID;) {
		if (steps[i].loads)
			return steps[i].on_stack ? RK_NONE : i;
		if (steps[i].stores || body->insns[i].kind == RK_INSN_CALL)
			break;
	}
	return RK_NONE;
}

static void trace_back(const struct rk_task_code *program, struct rk_stall_tally *tally, uint32_t f,
		       const double *raw, uint32_t insn, double count)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = program->binary->bodies[f];
	const struct rk_step *steps = rk_task_code_steps(program, f);
	uint32_t block = body->insns[insn].block;
	rk_ids before = {0}, loads = {0};
	if (insn != body->blocks[block].first_insn)
		rk_push(&scratch, &before, insn - 1);
	else
		rk_each_member (e, &body->incoming, block)
			rk_push(&scratch, &before,
				body->blocks[body->edges[*e].from + 1].first_insn - 1);
	rk_each (previous, &before) {
		uint32_t load = load_up_to(body, steps, raw, *previous, raw[insn]);
		if (load != RK_NONE)
			rk_push(&scratch, &loads, load);
	}
	rk_each (load, &loads)
		rk_count_at(program, tally->at, f, *load, count / loads.len);
	// What no load explains must not be blamed on one that happens to come next.
	while (!loads.len && insn < body->num_insns - 1 && rk_step_loads_data(&steps[insn]))
		insn++;
	if (!loads.len)
		rk_count_at(program, tally->at, f, insn, count);
}

void rk_tally_add(const struct rk_task_code *program, struct rk_stall_tally *tally,
		  double *const *raw, bool precise, double weight)
{
	if (!tally->at)
		tally->at = rk_arena_array(program->arena, double *, program->num_functions);
	for (uint32_t f = 0; f < program->num_functions; f++)
		for (uint32_t i = 0; raw[f] && i < program->binary->bodies[f]->num_insns; i++) {
			double count = raw[f][i] * weight;
			tally->total += count;
			if (count > 0 && precise && rk_task_code_steps(program, f)[i].loads)
				rk_count_at(program, tally->at, f, i, count);
			else if (count > 0)
				trace_back(program, tally, f, raw[f], i, count);
		}
}

double rk_least_samples(const struct rk_task_code *program, const struct rk_stall_tally *tally,
			double share)
{
	double total = 0;
	for (uint32_t f = 0; tally->at && f < program->num_functions; f++)
		if (tally->at[f] && program->routines[f].in_tasks)
			for (uint32_t i = 0; i < program->binary->bodies[f]->num_insns; i++)
				total += tally->at[f][i];
	return RK_MAX(RK_LEAST_SAMPLES, share * total);
}

static void add_samples(const struct rk_task_code *program, const struct rk_records *records,
			struct event event, struct rk_stalls *out)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = program->binary;
	const struct rk_symbol **symbols = rk_records_symbols(&scratch, binary, records);
	double **raw = rk_arena_array(&scratch, double *, program->num_functions);
	rk_each (record, &records->list) {
		struct rk_spot spot = rk_location_in_body(binary, symbols, &record->from);
		if (spot.function == RK_NONE || spot.offset == RK_NONE ||
		    !binary->bodies[spot.function])
			continue;
		uint32_t insn = rk_bolt_insn_at(binary, spot.function, spot.offset);
		if (insn != RK_NONE)
			rk_count_at(program, raw, spot.function, insn, (double)record->count);
	}
	// Later profiles are put in the unit of the first.
	struct rk_stall_tally *tally = event.counts_misses ? &out->misses : &out->time;
	if (!tally->at || !(event.unit > 0 && event.unit < LONGEST_PERIOD))
		tally->unit = event.unit > 0 && event.unit < LONGEST_PERIOD ? event.unit : 0;
	rk_tally_add(program, tally, raw, event.precise,
		     tally->unit > 0 ? event.unit / tally->unit : 1);
	tally->num_profiles++;
}

static bool counts_everything(const struct rk_task_code *program, const struct rk_stalls *stalls)
{
	double instructions = 0;
	for (uint32_t f = 0; f < program->num_functions; f++)
		if (stalls->flow.counts[f])
			instructions += rk_counts_weight(program->binary->bodies[f],
							 stalls->flow.counts[f]);
	return !stalls->flow.sparse &&
	       instructions * (double)SLOWEST_INSN_NS >= stalls->time.total * stalls->time.unit &&
	       instructions >= stalls->misses.total * stalls->misses.unit;
}

static struct rk_error *add_records(struct rk_arena *arena, const struct rk_task_code *program,
				    struct rk_records *records, struct event event,
				    double min_fit_percent, struct rk_stalls *out)
{
	if (records->samples && records->placing == RK_AT_BLOCKS)
		return rk_error_new("%s counts samples by block, which does not tell loads apart; "
				    "give the samples as they were recorded",
				    records->path);
	RK_TRY(rk_records_place(arena, program->binary, records));
	if (records->samples) {
		RK_TRY(rk_records_require_fit(program->binary, records, min_fit_percent));
		add_samples(program, records, event, out);
		return NULL;
	}
	if (out->flow.counts)
		return rk_error_new("%s is a second profile of branches; join them with "
				    "'rekindle merge'",
				    records->path);
	return rk_flow_from_records(program->binary, records, min_fit_percent, &out->flow);
}

static struct rk_error *load_one(const struct rk_task_code *program, const char *path,
				 double min_fit_percent, const struct rk_machine *machine,
				 struct rk_stalls *out)
{
	RK_SCRATCH scratch = {0};
	rk_event_list events;
	RK_TRY(rk_events_read(&scratch, path, &events));
	bool any = false;
	rk_each (records, &events) {
		struct event event = parse_event(records->event, machine);
		if (records->samples && !event.counts_time && !event.counts_misses)
			continue;
		RK_TRY(add_records(&scratch, program, records, event, min_fit_percent, out));
		any = true;
	}
	return any ? NULL
		   : rk_error_new("%s has samples of %s, which tell nothing of waiting for data; "
				  "sample a clock, cycles, stalls or cache misses",
				  path, events.data[0].event);
}

struct rk_error *rk_stalls_load(const struct rk_task_code *program,
				const struct rk_yield_options *options,
				const struct rk_machine *machine, struct rk_stalls *out)
{
	*out = (struct rk_stalls){0};
	for (uint32_t i = 0; i < options->num_profiles; i++)
		RK_TRY(load_one(program, options->profiles[i], options->min_fit_percent, machine,
				out));
	// Each profile measures the same work, so they are averaged.
	out->time.unit /= RK_MAX(1, out->time.num_profiles);
	out->misses.unit /= RK_MAX(1, out->misses.num_profiles);
	if (options->policy != RK_POLICY_ALL && out->time.total + out->misses.total <= 0)
		return rk_error_new(
			"no profile has samples in %s, and branches do not tell where it "
			"waits; record some with 'rekindle record --mode samples'",
			program->binary->elf.path);
	out->exact = out->flow.counts && counts_everything(program, out);
	return NULL;
}
