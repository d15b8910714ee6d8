// What BOLT would keep of the old profile if it were given the new build with no carry.
// BOLT looks a function up by name, and drops all of its counts if one record is no edge or call of
// the code that it finds. A pack has no records, so they are rebuilt from the snapshot's counts.
// To BOLT a split-off part is a function of its own, and it is judged on its own here too.
#include "carry/steps.h"

enum part {
	MAIN_PART,
	COLD_PART,
	NUM_PARTS
};

// An old function laid over the new one of its name.
struct overlay {
	const struct rk_old_function *old;
	const struct rk_body *new;
	uint32_t new_size; // of the main part
};

// BOLT lets a function take the profile of one whose name is the same up to such a marker.
static bool differ_only_after_marker(const char *a, const char *b)
{
	static const char *const markers[] = {".__uniq.", ".lto_priv.", ".constprop.", ".llvm."};
	for (size_t i = 0; i < RK_LENGTH(markers); i++) {
		const char *at = strstr(a, markers[i]);
		if (at)
			return strncmp(a, b, (size_t)(at - a) + strlen(markers[i])) == 0;
	}
	return false;
}

static uint32_t namesake(struct rk_arena *arena, const struct rk_carry *carry, uint32_t f)
{
	const struct rk_old_function *old = &carry->old.functions[f];
	const struct rk_symbol *symbol = rk_symbols_find(
		carry->new->symbols, rk_function_profile_name(arena, old->name, old->ordinal));
	if (symbol)
		return symbol->offset ? RK_NONE : symbol->function;
	uint32_t partner = carry->match.new_function[f];
	if (partner != RK_NONE &&
	    differ_only_after_marker(old->name, rk_program_function(carry->new, partner)->name))
		return partner;
	return RK_NONE;
}

static enum part part_of(const struct rk_old_function *old, uint32_t insn)
{
	return old->body->insns[insn].offset < old->size ? MAIN_PART : COLD_PART;
}

// The new instruction at the same part and offset as an old one, or RK_NONE.
static uint32_t same_place(const struct overlay *o, uint32_t insn)
{
	uint64_t offset = o->old->body->insns[insn].offset;
	if (part_of(o->old, insn) == COLD_PART)
		return rk_body_insn_at(o->new, offset - o->old->size + o->new_size);
	return offset < o->new_size ? rk_body_insn_at(o->new, offset) : RK_NONE;
}

static bool transfers(const struct rk_insn *insn)
{
	return insn->kind >= RK_INSN_CALL && insn->kind != RK_INSN_TRAP;
}

// The target of a record that leaves the function is not checked.
static bool accepts_departure(const struct overlay *o, uint32_t old_from)
{
	uint32_t from = same_place(o, old_from);
	return from != RK_NONE && transfers(&o->new->insns[from]);
}

static bool accepts_edge(const struct overlay *o, uint32_t old_from, uint32_t old_to)
{
	if (part_of(o->old, old_from) != part_of(o->old, old_to))
		return accepts_departure(o, old_from);
	const struct rk_body *body = o->new;
	uint32_t from = same_place(o, old_from), to = same_place(o, old_to);
	if (from == RK_NONE || to == RK_NONE)
		return false;
	const struct rk_insn *source = &body->insns[from];
	if (source->kind == RK_INSN_RETURN)
		return true;
	if (!rk_body_is_leader(body, to) ||
	    (!transfers(source) && source->kind != RK_INSN_NOP &&
	     source != rk_body_last_real_insn(body, source->block) &&
	     source != rk_block_last(body, source->block)))
		return false;
	uint32_t block = source->block, target = body->insns[to].block;
	if (rk_body_edge(body, block, target) != RK_NONE)
		return true;
	// A branch may also name the block behind the padding or the lone jump that follows it.
	return source->kind == RK_INSN_BRANCH && block + 1 < body->num_blocks &&
	       rk_block_degree(body, block + 1) == 1 &&
	       rk_body_edge(body, block + 1, target) != RK_NONE;
}

static double accepted_weight(const struct overlay *o)
{
	const struct rk_body *body = o->old->body;
	const struct rk_counts *counts = o->old->counts;
	bool stale[NUM_PARTS] = {false};
	for (uint32_t e = 0; e < body->num_edges; e++) {
		uint32_t from = body->blocks[body->edges[e].from + 1].first_insn - 1;
		if (counts->edge[e] && !counts->opaque &&
		    !accepts_edge(o, from, body->blocks[body->edges[e].to].first_insn))
			stale[part_of(o->old, from)] = true;
	}
	rk_each (call, &counts->calls)
		if (call->count && !counts->opaque && !accepts_departure(o, call->insn))
			stale[part_of(o->old, call->insn)] = true;
	double weight = 0;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (!stale[part_of(o->old, body->blocks[b].first_insn)])
			weight += rk_block_weight(body, counts, b);
	return weight;
}

struct weighing {
	const struct rk_carry *carry;
	const uint32_t *namesakes; // [old function]
	double *weight;
};

static void weigh_function(void *context, struct rk_worker *worker, uint32_t f)
{
	(void)worker;
	struct weighing *w = context;
	const struct rk_program *program = w->carry->new;
	uint32_t new = w->namesakes[f];
	w->weight[f] = 0;
	if (new != RK_NONE && program->bodies[new])
		w->weight[f] = accepted_weight(
			&(struct overlay){&w->carry->old.functions[f], program->bodies[new],
					  rk_program_function(program, new)->size});
}

struct rk_error *rk_carry_as_is(struct rk_carry *carry, double *weight)
{
	RK_SCRATCH scratch = {0};
	const struct rk_snapshot *old = &carry->old;
	uint32_t *new = rk_arena_ids(&scratch, old->num_functions);
	for (uint32_t f = 0; f < old->num_functions; f++)
		if (old->functions[f].body)
			new[f] = namesake(&scratch, carry, f);
	RK_TRY(rk_program_load(carry->new, new, old->num_functions));
	rk_pool_run(carry->new->pool, "trying the profile as it is", old->num_functions,
		    weigh_function, &(struct weighing){carry, new, weight});
	return NULL;
}
