// Profiles that name only blocks. BOLT's blocks are ours, except that it keeps together what we
// split behind a branch with a jump after it, and behind a call that never returns.
#include "model/place.h"

#include "model/counted/read.h"
#include "model/modules.h"

struct placing {
	struct rk_arena *scratch;
	const struct rk_binary *binary;
	const struct rk_symbol **symbols; // [name]
	rk_keys *leaders; // [function] our blocks that start one of BOLT's, on demand
};

const struct rk_symbol **rk_records_symbols(struct rk_arena *arena, const struct rk_binary *binary,
					    const struct rk_records *records)
{
	const struct rk_symbol **symbols =
		rk_arena_array(arena, const struct rk_symbol *, records->names.text.len);
	for (uint32_t name = 0; name < records->names.text.len; name++)
		symbols[name] = rk_symbols_find(&binary->symbols, records->names.text.data[name]);
	return symbols;
}

bool rk_bolt_has_edge(const struct rk_body *body, const struct rk_edge *edge)
{
	const struct rk_block *target = &body->blocks[edge->to];
	switch (edge->kind) {
	case RK_EDGE_FALL:
	case RK_EDGE_PHANTOM:
		return target->flags & RK_BLOCK_JUMPED_TO;
	case RK_EDGE_NOT_TAKEN:
		return target->flags & RK_BLOCK_JUMPED_TO ||
		       body->insns[target->first_insn].kind != RK_INSN_JUMP ||
		       body->insns[target->first_insn].callee != RK_NONE;
	default:
		return edge->kind != RK_EDGE_GUESS;
	}
}

static bool has_lone_prefix(const struct rk_binary *binary, struct rk_spot spot)
{
	uint64_t address = rk_binary_function(binary, spot.function)->address + spot.offset;
	return binary->elf.arch->has_lone_prefix &&
	       binary->elf.arch->has_lone_prefix(rk_elf_bytes_at(&binary->elf, address));
}

struct rk_spot rk_bolt_spot(const struct rk_binary *binary, uint32_t function, uint32_t insn)
{
	const struct rk_insn *own = &binary->bodies[function]->insns[insn];
	struct rk_spot spot = rk_binary_spot(binary, function, own->offset);
	spot.offset += own->kind < RK_INSN_CALL && has_lone_prefix(binary, spot);
	return spot;
}

uint32_t rk_bolt_insn_at(const struct rk_binary *binary, uint32_t function, uint32_t offset)
{
	const struct rk_body *body = binary->bodies[function];
	uint32_t insn = rk_body_insn_at(body, offset);
	if (insn != RK_NONE || (insn = rk_body_insn_at(body, offset - 1)) == RK_NONE)
		return insn;
	return has_lone_prefix(binary, rk_binary_spot(binary, function, offset - 1)) ? insn
										     : RK_NONE;
}

static bool starts_bolt_block(const struct rk_body *body, uint32_t b)
{
	if (!b || body->blocks[b].flags & RK_BLOCK_PAD)
		return true;
	uint32_t edge = rk_body_edge(body, b - 1, b);
	return edge == RK_NONE || body->edges[edge].kind == RK_EDGE_GUESS ||
	       rk_bolt_has_edge(body, &body->edges[edge]);
}

static const struct rk_insn *insn_holding(const struct rk_body *body, uint32_t offset)
{
	return &body->insns[rk_body_insn_from(body, (uint64_t)offset + 1) - 1];
}

// Moves a location within its function, by the difference of two offsets in the body.
static void move(struct rk_location *location, uint32_t from, uint32_t to)
{
	location->offset += (uint64_t)to - from;
}

// The offset of BOLT's block that comes `steps` after the one at `offset`, or RK_NONE.
static uint32_t step_blocks(struct placing *p, uint32_t f, uint32_t offset, uint32_t steps)
{
	const struct rk_body *body = p->binary->bodies[f];
	rk_keys *leaders = &p->leaders[f];
	if (!leaders->len)
		for (uint32_t b = 0; b < body->num_blocks; b++)
			if (starts_bolt_block(body, b))
				rk_push(p->scratch, leaders,
					body->insns[body->blocks[b].first_insn].offset);
	uint64_t at = (uint64_t)rk_keys_lower_bound(leaders->data, leaders->len, offset + 1ULL) -
		      1 + steps;
	return at < leaders->len ? (uint32_t)leaders->data[at] : RK_NONE;
}

static void place_numbered_target(struct placing *p, struct rk_location *to)
{
	struct rk_location anchor = {rk_low(to->offset), to->name, to->is_symbol};
	struct rk_spot spot = rk_location_in_body(p->binary, p->symbols, &anchor);
	if (spot.function == RK_NONE || spot.offset == RK_NONE || !p->binary->bodies[spot.function])
		return;
	uint32_t offset = step_blocks(p, spot.function, spot.offset, rk_high(to->offset));
	if (offset != RK_NONE) {
		*to = anchor;
		move(to, spot.offset, offset);
	}
}

// The first instruction from `insn` to the end of BOLT's block that can go to `to`, or NULL.
static const struct rk_insn *find_source(const struct placing *p, uint32_t f,
					 const struct rk_insn *insn, struct rk_spot to)
{
	const struct rk_body *body = p->binary->bodies[f];
	bool within = to.function == f && to.offset != RK_NONE;
	if (within && !to.offset && insn->kind == RK_INSN_CALL && insn->callee == f)
		return insn;
	for (uint32_t b = insn->block; within && b < body->num_blocks; b++) {
		if (b > insn->block && starts_bolt_block(body, b))
			break;
		if (rk_body_edge(body, b, insn_holding(body, to.offset)->block) != RK_NONE)
			return rk_block_last(body, b);
	}
	if (within && to.offset)
		return rk_block_last(body, insn->block);
	for (; insn < body->insns + body->num_insns; insn++) {
		if (rk_insn_calls(body, insn) &&
		    (insn->callee == RK_NONE || to.function == RK_NONE ||
		     insn->callee == to.function ||
		     rk_binary_function(p->binary, insn->callee)->is_stub))
			return insn;
		if (insn == rk_block_last(body, insn->block) &&
		    (insn->block + 1 == body->num_blocks ||
		     starts_bolt_block(body, insn->block + 1)))
			break;
	}
	return NULL;
}

static void place_record(struct placing *p, struct rk_record *record, bool is_sample)
{
	if (rk_high(record->to.offset))
		place_numbered_target(p, &record->to);
	struct rk_spot from = rk_location_in_body(p->binary, p->symbols, &record->from);
	if (from.function == RK_NONE || from.offset == RK_NONE || !p->binary->bodies[from.function])
		return;
	const struct rk_insn *insn = insn_holding(p->binary->bodies[from.function], from.offset);
	if (is_sample) {
		move(&record->from, from.offset, insn->offset);
		return;
	}
	// YAML does not say where a jump out of a split-off part lands.
	const struct rk_symbol *target = record->to.is_symbol ? p->symbols[record->to.name] : NULL;
	struct rk_spot spot = rk_binary_spot(p->binary, from.function, insn->offset);
	if (target && !target->offset && target->function != spot.function &&
	    (insn->kind == RK_INSN_JUMP || insn->kind == RK_INSN_BRANCH)) {
		struct rk_spot lands = rk_binary_target(p->binary, spot);
		if (lands.function == target->function) {
			record->to.offset = lands.offset;
			move(&record->from, from.offset, insn->offset);
			return;
		}
	}
	insn = find_source(p, from.function, insn,
			   rk_location_in_body(p->binary, p->symbols, &record->to));
	if (insn)
		move(&record->from, from.offset, insn->offset);
}

static struct rk_error *place_blocks(struct rk_binary *binary, struct rk_records *records)
{
	RK_SCRATCH scratch = {0};
	struct placing p = {&scratch, binary, rk_records_symbols(&scratch, binary, records),
			    rk_arena_array(&scratch, rk_keys, rk_binary_num_functions(binary))};
	rk_ids functions = {0};
	for (uint32_t name = 0; name < records->names.text.len; name++)
		if (p.symbols[name])
			rk_push(&scratch, &functions,
				rk_binary_function(binary, p.symbols[name]->function)->owner);
	RK_TRY(rk_binary_load(binary, functions.data, functions.len));
	rk_each (record, &records->list)
		place_record(&p, record, records->samples);
	records->placing = RK_AT_INSTRUCTIONS;
	return NULL;
}

// The binary itself may have run, and so may each layout that BOLT made of it.
static struct rk_error *place_addresses(struct rk_arena *arena, struct rk_binary *binary,
					struct rk_records *records)
{
	RK_SCRATCH scratch = {0};
	RK_VEC(struct rk_binary *) ran = {0};
	struct rk_map seen = {0};
	rk_profiled_list modules = rk_records_modules(&scratch, records);
	rk_each (module, &modules) {
		struct rk_binary *form;
		RK_TRY(rk_error_wrap(rk_module_made_from(binary, module, &form), "%s",
				     records->path));
		if (!form && rk_identity_matches(&module->build, rk_binary_identity(binary)))
			form = binary;
		if (form && rk_map_number(&scratch, &seen, (uintptr_t)form) == ran.len)
			rk_push(&scratch, &ran, form);
	}
	if (!ran.len || (ran.len == 1 && ran.data[0] == binary))
		return rk_records_symbolize(arena, binary, records);
	struct rk_sum sum = {0};
	rk_each (form, &ran) {
		struct rk_records part = *records;
		RK_TRY(rk_records_symbolize(&scratch, *form, &part));
		if (*form != binary)
			RK_TRY(place_blocks(binary, &part));
		rk_sum_add(arena, &sum, &part, 1);
	}
	*records = sum.records;
	rk_records_sort(records);
	return NULL;
}

struct rk_error *rk_records_place(struct rk_arena *arena, struct rk_binary *binary,
				  struct rk_records *records)
{
	if (records->placing == RK_AT_ADDRESSES)
		return place_addresses(arena, binary, records);
	if (records->placing == RK_AT_COUNTERS)
		return rk_counted_place(arena, binary, records);
	return records->placing == RK_AT_BLOCKS ? place_blocks(binary, records)
						: rk_records_require_offsets(records);
}
