// A counter is the sum of the runs of the instructions that increment it, of which inlining and
// unrolling may have made several. Atomic increments stay where the compiler put them, while others
// are gathered in registers, so only those can be read off.
//
// The sums need not conserve flow in the compiler's own graphs, and so are repaired there. The
// targets of an indirect call come from the binary's calls at the same line and column.
#include "carry/counters/increments.h"

#include "base/file.h"
#include "binary/name.h"
#include "carry/counters/sites.h"
#include "infer/conserve.h"
#include "model/notes/solve.h"

#include <math.h>

struct job {
	struct rk_arena *arena, *scratch;
	const struct rk_carry *carry;
	const struct rk_binary *binary;
	const struct rk_notes *notes;
	struct rk_map by_address; // an index into `counters`
	RK_VEC(uint64_t *) counters;
	uint32_t atomic, other; // instructions that touch counters
	struct rk_strings symbols;
	rk_keys ids;			   // [symbol] the compiler's id of that function
	struct rk_map by_place;		   // an index into `callees`
	RK_VEC(struct rk_watched) callees; // of the indirect calls at one place
};

static void index_counters(struct job *job, const struct rk_counter_tables *tables)
{
	for (uint32_t r = 0; r < tables->addresses.len; r++) {
		const struct rk_counter_record *record = &tables->profile.records.data[r];
		for (uint32_t c = 0; c < record->num_counters; c++) {
			rk_map_add(job->scratch, &job->by_address,
				   tables->addresses.data[r] + (uint64_t)c * RK_COUNTER_SIZE,
				   job->counters.len);
			rk_push(job->scratch, &job->counters, &record->counters[c]);
		}
	}
	rk_each (function, &job->notes->functions)
		if (rk_strings_add(job->scratch, &job->symbols, rk_str(function->symbol)) ==
		    job->ids.len)
			rk_push(job->scratch, &job->ids, function->id);
}

// An instruction that only takes a counter's address leads to an increment that several ways share.
// One that adds a register counts the true side of a select, of which nothing is known.
static void add_increment(struct job *job, uint64_t address, uint64_t runs)
{
	const struct rk_elf *elf = &job->binary->elf;
	uint32_t at = rk_map_get(&job->by_address, rk_elf_decode(elf, address).reference);
	if (at == RK_NONE)
		return;
	uint64_t step = 1;
	bool is_atomic = elf->arch->adds_atomically(rk_elf_bytes_at(elf, address), &step);
	job->atomic += is_atomic;
	job->other += !is_atomic;
	uint64_t *counter = job->counters.data[at];
	*counter =
		rk_count_add(*counter, rk_count_round((double)runs * (step ? (double)step : 0.5)));
}

static uint64_t place_key(const struct rk_strings *files, const struct rk_position *position)
{
	if (!rk_position_line(position))
		return 0;
	return rk_mix(rk_str_hash(rk_str(rk_path_base(files->text.data[position->file]))),
		      rk_pair(position->line, position->column));
}

static void add_callee(struct job *job, const struct rk_insn *insn, const struct rk_call *call)
{
	uint64_t place = place_key(job->carry->new->files, &insn->position);
	if (!place || insn->callee != RK_NONE)
		return;
	uint32_t at = rk_map_number(job->scratch, &job->by_place, place);
	if (at == job->callees.len)
		rk_push(job->scratch, &job->callees, (struct rk_watched){.watch = RK_WATCH_CALLEE});
	struct rk_watched *site = &job->callees.data[at];
	site->total = rk_count_add(site->total, call->count);
	const char *name =
		call->callee == RK_NONE ? "" : rk_binary_function(job->binary, call->callee)->name;
	uint32_t symbol = rk_strings_find(&job->symbols, rk_name_stem(name));
	if (symbol != RK_NONE)
		rk_push(job->scratch, &site->seen,
			(struct rk_seen){job->ids.data[symbol], call->count});
}

static struct rk_error *read_code(struct job *job)
{
	const struct rk_flow *flow = &job->carry->flow;
	const char *path = job->binary->elf.path;
	if (!job->binary->elf.arch->adds_atomically)
		return rk_error_new("%s: counters can be read off only from x86-64 code", path);
	for (uint32_t f = 0; f < rk_num_functions(flow->program); f++) {
		const struct rk_counts *counts = flow->counts[f];
		const struct rk_body *body = flow->program->bodies[f];
		if (!counts)
			continue;
		for (uint32_t i = 0; i < body->num_insns; i++)
			if (counts->block[body->insns[i].block])
				add_increment(job, rk_insn_address(job->binary, f, i),
					      counts->block[body->insns[i].block]);
		rk_each (call, &counts->calls)
			add_callee(job, &body->insns[call->insn], call);
	}
	rk_each (site, &job->callees)
		rk_watched_normalize(site);
	if (job->other > job->atomic)
		return rk_error_new(
			"%s keeps counters in registers, where they cannot be followed; "
			"build it with -fprofile-update=atomic",
			path);
	return job->atomic ? NULL
			   : rk_error_new("none of the code that ran has counters in %s; is that "
					  "the same program?",
					  path);
}

static void add_sites(struct job *job, const struct rk_note_function *function,
		      const uint64_t *blocks, struct rk_counter_record *record)
{
	record->num_sites = function->num_sites;
	record->sites = rk_arena_array(job->arena, struct rk_watched, function->num_sites);
	for (uint32_t s = 0; s < function->num_sites; s++) {
		const struct rk_note_site *noted = &function->sites[s];
		const struct rk_note_op *op =
			noted->op == RK_NONE ? NULL : &function->ops[noted->op];
		uint32_t at = op && noted->watch == RK_WATCH_CALLEE
				      ? rk_map_get(&job->by_place,
						   place_key(&job->notes->files, &op->position))
				      : RK_NONE;
		record->sites[s] = rk_site_for(job->arena, job->notes->compiler, noted->watch,
					       at == RK_NONE ? NULL : &job->callees.data[at],
					       op ? blocks[op->block] : 0);
	}
	rk_sites_check(job->notes->compiler, function, record);
}

static struct rk_error *add_record(struct job *job, const struct rk_note_function *function,
				   const uint64_t *sums, struct rk_counter_profile *out)
{
	RK_SCRATCH scratch = {0};
	uint64_t *arcs = rk_arena_array(&scratch, uint64_t, function->num_arcs);
	rk_notes_solve(function, sums, arcs);
	rk_notes_conserve(function, arcs);
	struct rk_counter_record record = {job->notes->units.data[function->unit].key,
					   function->name,
					   function->id,
					   function->hash,
					   function->num_counters,
					   .counters =
						   rk_notes_read_off(job->arena, function, arcs),
					   .function = RK_NONE};
	add_sites(job, function, rk_notes_block_counts(&scratch, function, arcs), &record);
	rk_push(job->arena, &out->records, record);
	if (rk_notes_solve(function, record.counters, arcs) != RK_CLAMPED)
		return NULL;
	return rk_error_new("the counters derived for %s do not solve, so nothing was written; its "
			    "notes may be damaged",
			    function->symbol);
}

// A thin profile does not show that a function never runs, and none shows it of a new function.
static bool is_known_cold(const struct job *job, const struct rk_note_function *function)
{
	const struct rk_symbol *symbol = rk_symbols_find(&job->binary->symbols, function->symbol);
	return !job->carry->old.sparse &&
	       (!symbol || job->carry->match.old_function[symbol->function] != RK_NONE);
}

struct rk_error *rk_count_increments(const struct rk_carry *carry,
				     const struct rk_counter_tables *tables,
				     const struct rk_notes *notes, double min_fit_percent,
				     struct rk_counter_profile *out)
{
	RK_SCRATCH scratch = {0};
	struct job job = {&rk_pool_caller(carry->new->pool)->arena, &scratch, carry,
			  rk_binary_of(carry->new), .notes = notes};
	index_counters(&job, tables);
	RK_TRY(read_code(&job));
	*out = (struct rk_counter_profile){notes->path, notes->compiler, notes->flags,
					   notes->version, .runs = 1};
	bool *done = rk_arena_array(&scratch, bool, notes->functions.len);
	double all = 0, fitting = 0;
	rk_each (record, &tables->profile.records) {
		uint32_t f = rk_map_get(&notes->by_key, rk_record_key(notes->compiler, record->unit,
								      record->id, record->hash));
		double weight = rk_record_weight(record);
		// gcc's notes leave out what a unit borrows, so those counters cannot be repaired.
		if (record->digest)
			continue;
		all += weight;
		if (f == RK_NONE || done[f] ||
		    notes->functions.data[f].num_counters != record->num_counters)
			continue;
		fitting += weight;
		done[f] = weight > 0 || is_known_cold(&job, &notes->functions.data[f]);
		if (done[f])
			RK_TRY(add_record(&job, &notes->functions.data[f], record->counters, out));
	}
	double percent = fitting > 0 ? 100 * fitting / all : 0;
	if (percent > 0 && percent >= min_fit_percent)
		return NULL;
	return rk_error_new(
		"only %.1f%% of the counts of %s belong to functions of %s, and %g%% are needed; "
		"are both built from the same sources, by the same commands?",
		floor(percent * 10) / 10, carry->new->path, notes->path, min_fit_percent);
}
