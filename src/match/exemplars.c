// Where the new build runs old source code from a place that the old build did not, no count can
// be carried. But the hottest old copy of that code still shows which way its branches go.
#include "match/links.h"
#include "match/pairing.h"

static uint64_t name_key(const struct rk_scope *scope)
{
	return rk_str_hash(rk_str(scope->name));
}

// Returns the greatest count of a branch in each scope or in those inside it.
static uint64_t *find_heat(struct rk_arena *arena, const struct rk_old_function *function)
{
	const struct rk_body *body = function->body;
	uint64_t *heat = rk_arena_array(arena, uint64_t, body->num_scopes);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		uint64_t *own = &heat[rk_block_last(body, b)->scope];
		if (rk_block_degree(body, b) > 1)
			*own = RK_MAX(*own, function->counts->block[b]);
	}
	for (uint32_t s = body->num_scopes; s-- > 1;)
		heat[body->scopes[s].parent] = RK_MAX(heat[body->scopes[s].parent], heat[s]);
	return heat;
}

void rk_links_index_exemplars(struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	struct rk_arena *arena = rk_match_arena(match);
	rk_keys hottest = {0};
	for (uint32_t f = 0; f < match->old->num_functions; f++) {
		const struct rk_old_function *function = &match->old->functions[f];
		if (!function->body || function->counts->opaque)
			continue;
		const uint64_t *heat = find_heat(&scratch, function);
		for (uint32_t s = 0; s < function->body->num_scopes; s++) {
			const struct rk_scope *scope = &function->body->scopes[s];
			for (int by_base = 0; heat[s] && by_base < 2; by_base++) {
				uint32_t id = rk_map_number(arena, &match->exemplar_by_name,
							    by_base ? scope->key : name_key(scope));
				if (id == hottest.len) {
					rk_push(&scratch, &hottest, 0);
					rk_push(arena, &match->exemplars, 0);
				}
				if (heat[s] > hottest.data[id]) {
					hottest.data[id] = heat[s];
					match->exemplars.data[id] = rk_pair(f, s);
				}
			}
		}
	}
}

// Code that neither branches nor calls has nothing to learn from an exemplar.
static bool transfers_control(const struct rk_body *body, uint32_t scope)
{
	for (uint32_t k = body->in_scope.first[scope];
	     k < body->in_scope.first[body->scopes[scope].end]; k++) {
		const struct rk_insn *insn = &body->insns[body->in_scope.item[k]];
		if (insn->kind == RK_INSN_BRANCH || insn->kind == RK_INSN_INDIRECT_JUMP ||
		    rk_insn_calls(body, insn))
			return true;
	}
	return false;
}

bool rk_find_exemplar(const struct rk_match *match, uint32_t new_function, uint32_t new_scope,
		      struct rk_lead *out)
{
	const struct rk_body *body = match->new->bodies[new_function];
	if (!transfers_control(body, new_scope))
		return false;
	const struct rk_scope *scope = &body->scopes[new_scope];
	uint32_t exact = rk_map_get(&match->exemplar_by_name, name_key(scope));
	uint32_t id = exact != RK_NONE ? exact : rk_map_get(&match->exemplar_by_name, scope->key);
	if (id == RK_NONE)
		return false;
	struct rk_link_ends ends = {rk_high(match->exemplars.data[id]),
				    rk_low(match->exemplars.data[id]), new_function, new_scope};
	*out = (struct rk_lead){ends, exact != RK_NONE ? RK_LINK_SAME_CALLEE : RK_LINK_OTHER_CALLEE,
				-1, false, RK_NONE};
	return true;
}
