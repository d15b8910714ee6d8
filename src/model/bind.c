// Lays records on a binary's graphs. Profilers spell one transfer in several ways, and BOLT's
// instrumentation misreports jumps out of .cold parts, so the instruction has the last word.
#include "binary/binary.h"
#include "model/flow.h"
#include "model/place.h"

enum verdict {
	FITS,
	MISFITS,
	UNCHECKED
};

struct binding {
	struct rk_flow *flow;
	const struct rk_records *records;
	const struct rk_symbol **symbols; // [name]
	rk_ids functions;		  // those that records name
	struct rk_groups by_source;
	uint8_t *verdicts;	 // [record]
	struct rk_arena *arenas; // [worker] for counts that will not be kept, or NULL
};

static struct rk_spot resolve(const struct binding *b, const struct rk_location *location)
{
	return rk_location_in_body(rk_binary_of(b->flow->program), b->symbols, location);
}

static void add(uint64_t *count, uint64_t more)
{
	*count = rk_count_add(*count, more);
}

// Counts the way from one block to another, directly or through padding or a lone jump.
static bool count_edge(const struct rk_body *body, struct rk_counts *counts, uint32_t from,
		       uint32_t to, uint64_t count)
{
	uint32_t edge = rk_body_edge(body, from, to);
	if (edge != RK_NONE) {
		add(&counts->edge[edge], count);
		return true;
	}
	if (rk_block_last(body, from)->kind != RK_INSN_BRANCH ||
	    !(body->blocks[from + 1].flags & RK_BLOCK_EMPTY))
		return false;
	uint32_t first = rk_body_edge(body, from, from + 1),
		 second = rk_body_edge(body, from + 1, to);
	if (first == RK_NONE || second == RK_NONE)
		return false;
	add(&counts->edge[first], count);
	add(&counts->edge[second], count);
	return true;
}

static bool bind_within(const struct binding *b, uint32_t f, uint32_t from, uint32_t to_offset,
			uint64_t count)
{
	const struct rk_body *body = b->flow->program->bodies[f];
	struct rk_counts *counts = b->flow->counts[f];
	const struct rk_insn *source = &body->insns[from];
	uint32_t to = rk_bolt_insn_at(rk_binary_of(b->flow->program), f, to_offset),
		 block = source->block;
	if (to == RK_NONE)
		return false;
	// From a prefix to the rest of its instruction.
	if (to == from && to_offset != source->offset)
		return true;
	bool ends_block =
		source >= rk_body_last_real_insn(body, block) || source->kind == RK_INSN_CALL;
	if (ends_block && rk_body_is_leader(body, to) &&
	    count_edge(body, counts, block, body->insns[to].block, count))
		return true;
	bool jumps = source->kind == RK_INSN_JUMP || source->kind == RK_INSN_BRANCH;
	if (jumps && rk_block_degree(body, block)) {
		struct rk_spot spot =
			rk_binary_spot(rk_binary_of(b->flow->program), f, source->offset);
		uint32_t part = rk_binary_target(rk_binary_of(b->flow->program), spot).function;
		if (part == spot.function ||
		    part != rk_binary_spot(rk_binary_of(b->flow->program), f, to_offset).function)
			return false;
		add(&counts->edge[body->blocks[block].first_edge], count);
		return true;
	}
	// BOLT knows of a block or a jump table that we do not; repair will make up for it.
	return to == from + 1 || (source->kind == RK_INSN_INDIRECT_JUMP &&
				  body->blocks[block].flags & RK_BLOCK_EXITS);
}

static enum verdict bind_record(const struct binding *b, struct rk_arena *arena, uint32_t f,
				const struct rk_record *record)
{
	const struct rk_binary *binary = rk_binary_of(b->flow->program);
	const struct rk_body *body = binary->bodies[f];
	struct rk_spot to = resolve(b, &record->to);
	uint32_t from = rk_bolt_insn_at(binary, f, resolve(b, &record->from).offset);
	if (from == RK_NONE)
		return MISFITS;
	const struct rk_insn *insn = &body->insns[from];
	if (b->records->samples) {
		add(&b->flow->counts[f]->block[insn->block], record->count);
		return FITS;
	}
	if (insn->kind == RK_INSN_RETURN)
		return FITS;
	bool calls = rk_insn_calls(body, insn);
	// The way to a veneer stands for the way to its target, or for no jump at all.
	if (to.function != RK_NONE && rk_binary_function(binary, to.function)->veneer_target) {
		if (!calls)
			return FITS;
		to.function = RK_NONE;
	}
	if (to.function == f && (!calls || to.offset))
		return bind_within(b, f, from, to.offset, record->count) ? FITS : MISFITS;
	if (!calls)
		return MISFITS;
	uint32_t callee = insn->callee;
	if (callee == RK_NONE)
		callee = to.offset ? RK_NONE : to.function;
	else if (to.function != RK_NONE &&
		 to.function != rk_binary_function(binary, callee)->owner &&
		 !rk_binary_function(binary, callee)->is_stub)
		return MISFITS;
	rk_push(arena, &b->flow->counts[f]->calls, (struct rk_call){from, callee, record->count});
	return FITS;
}

static void bind_function(void *context, struct rk_worker *worker, uint32_t item)
{
	struct binding *b = context;
	uint32_t f = b->functions.data[item];
	if (!b->flow->program->bodies[f])
		return;
	RK_SCRATCH scratch = {0};
	struct rk_arena *arena = b->arenas ? &b->arenas[worker->index] : &worker->arena;
	struct rk_counts *counts = b->flow->counts[f] =
		rk_counts_new(arena, b->flow->program->bodies[f]);
	for (uint32_t k = b->by_source.first[f]; k < b->by_source.first[f + 1]; k++) {
		uint32_t r = b->by_source.item[k];
		b->verdicts[r] = (uint8_t)bind_record(b, &scratch, f, &b->records->list.data[r]);
	}
	rk_calls_normalize(&counts->calls);
	rk_vec_keep(arena, &counts->calls);
}

// A record from outside counts if it enters a function or a landing pad. Others are returns.
static enum verdict bind_arrival(const struct binding *b, const struct rk_record *record)
{
	struct rk_spot to = resolve(b, &record->to);
	if (record->from.is_symbol && !b->symbols[record->from.name])
		return strstr(b->records->names.text.data[record->from.name], "__BOLT_") ? UNCHECKED
											 : MISFITS;
	uint32_t from = resolve(b, &record->from).function;
	if (from != RK_NONE && rk_program_function(b->flow->program, from)->veneer_target)
		return UNCHECKED;
	if (b->records->samples || to.function == RK_NONE || !b->flow->counts[to.function])
		return UNCHECKED;
	const struct rk_body *body = b->flow->program->bodies[to.function];
	struct rk_counts *counts = b->flow->counts[to.function];
	uint32_t insn = rk_body_insn_at(body, to.offset);
	if (insn == RK_NONE)
		return MISFITS;
	if (!insn)
		add(&counts->entry, record->count);
	else if (body->blocks[body->insns[insn].block].flags & RK_BLOCK_PAD &&
		 rk_body_is_leader(body, insn))
		add(&counts->block[body->insns[insn].block], record->count);
	return FITS;
}

// BOLT takes a branch and the jump behind it for one block, and records only the jump.
static void fill_silent_edge(const struct rk_body *body, struct rk_counts *counts, uint32_t block)
{
	if (rk_group_size(&body->incoming, block) != 1 ||
	    body->insns[body->blocks[block].first_insn].kind != RK_INSN_JUMP)
		return;
	uint32_t edge = body->incoming.item[body->incoming.first[block]];
	if (body->edges[edge].kind == RK_EDGE_NOT_TAKEN)
		counts->edge[edge] =
			RK_MAX(counts->edge[edge], rk_counts_outflow(body, counts, block));
}

static void count_blocks(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct binding *b = context;
	uint32_t f = b->functions.data[item];
	const struct rk_body *body = b->flow->program->bodies[f];
	struct rk_counts *counts = b->flow->counts[f];
	if (!counts)
		return;
	for (uint32_t block = 0; block < body->num_blocks; block++)
		fill_silent_edge(body, counts, block);
	bool ran = false, seen_inside = counts->calls.len;
	for (uint32_t block = 0; block < body->num_blocks; block++) {
		uint64_t outflow = rk_counts_outflow(body, counts, block);
		add(&counts->block[block], rk_counts_inflow(body, counts, block));
		counts->block[block] = RK_MAX(counts->block[block], outflow);
		ran |= counts->block[block] > 0;
		seen_inside |= outflow > 0;
	}
	rk_each (call, &counts->calls) {
		uint64_t *block = &counts->block[body->insns[call->insn].block];
		*block = RK_MAX(*block, call->count);
	}
	counts->opaque = !seen_inside &&
			 (rk_block_degree(body, 0) || body->blocks[0].flags & RK_BLOCK_CALLS);
	if (!ran && !seen_inside)
		b->flow->counts[f] = NULL;
}

// BOLT's instrumentation reports each loop back to a function's start as an entry from outside too.
// That shows as more entering the first block than leaves it.
static void add_callers(const struct rk_body *body, struct rk_counts *counts, uint64_t calls)
{
	uint64_t outside = counts->entry;
	counts->entry = 0;
	uint64_t loops = rk_counts_inflow(body, counts, 0),
		 leaving = rk_counts_outflow(body, counts, 0);
	counts->entry = rk_count_add(outside, calls);
	uint64_t entering = rk_count_add(counts->entry, loops);
	if (entering > leaving)
		counts->entry -= RK_MIN(RK_MIN(outside, loops), entering - leaving);
}

static void group_records(struct rk_arena *arena, struct binding *b)
{
	const struct rk_binary *binary = rk_binary_of(b->flow->program);
	const struct rk_records *records = b->records;
	bool *named = rk_arena_array(arena, bool, rk_binary_num_functions(binary));
	b->symbols = rk_records_symbols(arena, binary, records);
	for (uint32_t name = 0; name < records->names.text.len; name++)
		if (b->symbols[name])
			named[rk_binary_function(binary, b->symbols[name]->function)->owner] = true;
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++)
		if (named[f])
			rk_push(arena, &b->functions, f);
	uint32_t *source = rk_arena_ids(arena, records->list.len);
	for (uint32_t r = 0; r < records->list.len; r++)
		source[r] = resolve(b, &records->list.data[r].from).function;
	b->by_source = rk_group_by(arena, source, sizeof(*source), records->list.len,
				   rk_binary_num_functions(binary));
	b->verdicts = memset(rk_arena_array(arena, uint8_t, records->list.len), UNCHECKED,
			     records->list.len);
}

static struct rk_error *bind_records(struct rk_arena *scratch, struct binding *b)
{
	struct rk_flow *flow = b->flow;
	group_records(scratch, b);
	RK_TRY(rk_program_load(flow->program, b->functions.data, b->functions.len));
	rk_pool_run(flow->program->pool, "placing the profile", b->functions.len, bind_function, b);
	for (uint32_t r = 0; r < b->records->list.len; r++) {
		const struct rk_record *record = &b->records->list.data[r];
		enum verdict verdict =
			b->verdicts[r] == UNCHECKED ? bind_arrival(b, record) : b->verdicts[r];
		flow->checked += verdict == UNCHECKED ? 0 : (double)record->count;
		flow->fitting += verdict == FITS ? (double)record->count : 0;
	}
	return NULL;
}

struct rk_error *rk_records_require_fit(struct rk_binary *binary, const struct rk_records *records,
					double min_percent)
{
	RK_SCRATCH scratch = {0};
	struct rk_arena arenas[RK_MAX_THREADS] = {0};
	struct rk_flow flow = {.program = &binary->program,
			       .counts = rk_arena_array(&scratch, struct rk_counts *,
							rk_binary_num_functions(binary))};
	struct rk_error *err = bind_records(
		&scratch, &(struct binding){.flow = &flow, .records = records, .arenas = arenas});
	for (uint32_t i = 0; i < binary->pool->num_workers; i++)
		rk_arena_deinit(&arenas[i]);
	return err ? err : rk_flow_require_fit(&flow, records, min_percent);
}

struct rk_error *rk_flow_bind(struct rk_binary *binary, const struct rk_records *records,
			      struct rk_flow *out)
{
	RK_SCRATCH scratch = {0};
	*out = rk_flow_new(&binary->program);
	out->memory_records = records->memory.len;
	struct binding b = {.flow = out, .records = records};
	RK_TRY(bind_records(&scratch, &b));
	if (records->samples)
		return NULL;
	uint64_t *incoming = rk_flow_incoming(&scratch, out);
	rk_each (f, &b.functions)
		if (out->counts[*f])
			add_callers(binary->bodies[*f], out->counts[*f], incoming[*f]);
	rk_pool_run(binary->pool, "counting blocks", b.functions.len, count_blocks, &b);
	return NULL;
}
