// The counts of a thin profile were multiplied by its module's gain. Weights are divided by that
// again, so that each module weighs what it did in the profile.
#include "carry/product_summary.h"

static void add_paths(struct rk_arena *arena, rk_names *sum, const rk_names *more)
{
	rk_each (path, more) {
		bool is_known = false;
		rk_each (known, sum)
			is_known |= strcmp(*known, *path) == 0;
		if (!is_known)
			rk_push(arena, sum, *path);
	}
}

static void add_faults(struct rk_arena *arena, struct rk_source_faults *sum,
		       const struct rk_source_faults *more)
{
	add_paths(arena, &sum->missing, &more->missing);
	add_paths(arena, &sum->changed, &more->changed);
}

static void note_move(struct rk_arena *arena, struct rk_summary *sum, const char *from,
		      const char *to, double weight)
{
	struct rk_moved_code *moved = sum->moves.len ? rk_last(&sum->moves) : NULL;
	if (!moved || moved->from != from || moved->to != to) {
		rk_push(arena, &sum->moves, (struct rk_moved_code){.from = from, .to = to});
		moved = rk_last(&sum->moves);
	}
	moved->functions++;
	moved->weight += weight;
}

// A function that was inlined before it moved counts once, with the weight that it has now.
static void add_moves(struct rk_arena *arena, const struct rk_module_fate *module,
		      struct rk_summary *sum)
{
	RK_SCRATCH scratch = {0};
	const struct rk_carry *carry = module->carry;
	struct rk_map seen = {0};
	for (uint32_t f = 0; f < carry->old.num_functions; f++) {
		const struct rk_old_function *old = &carry->old.functions[f];
		const struct rk_journey *journey = old->journey;
		if (!journey || !journey->from)
			continue;
		if (!journey->counts_elsewhere) {
			rk_map_number(&scratch, &seen, carry->match.new_function[f]);
			note_move(arena, sum, journey->from, module->new_name,
				  old->weight / carry->gain);
		}
		for (uint32_t s = 0; journey->heirs && s < old->body->num_scopes; s++) {
			uint32_t heir = journey->heirs[s], known = seen.len;
			if (heir != RK_NONE && carry->flow.counts[heir] &&
			    rk_map_number(&scratch, &seen, heir) == known)
				note_move(arena, sum, journey->from, module->new_name,
					  rk_counts_weight(carry->new->bodies[heir],
							   carry->flow.counts[heir]) /
						  carry->gain);
		}
	}
}

static void add_lists(struct rk_arena *arena, const struct rk_module_fate *module, uint32_t index,
		      struct rk_summary *sum)
{
	const struct rk_summary *own = module->summary;
	rk_each (function, &own->functions) {
		struct rk_function_fate fate = *function;
		fate.module = index;
		fate.weight /= own->gain;
		fate.lost /= own->gain;
		fate.stale /= own->gain;
		rk_push(arena, &sum->functions, fate);
	}
	rk_each (guess, &own->output.guesses)
		rk_push(arena, &sum->output.guesses,
			(struct rk_guess){guess->function, guess->name, guess->weight / own->gain,
					  index});
	rk_each (hint, &own->hints) {
		rk_push(arena, &sum->hints, *hint);
		rk_last(&sum->hints)->module = index;
	}
	add_faults(arena, &sum->old_sources, &own->old_sources);
	add_faults(arena, &sum->new_sources, &own->new_sources);
	if (module->carry)
		add_moves(arena, module, sum);
}

void rk_summary_of_product(struct rk_arena *arena, struct rk_module_fate *modules, uint32_t count,
			   struct rk_summary *out)
{
	*out = (struct rk_summary){RK_MODEL_FLOW, .gain = 1, .modules = {modules, count, count},
				   .outside = out->outside};
	double misfit = 0;
	for (uint32_t m = 0; m < count; m++) {
		const struct rk_summary *own = modules[m].summary;
		if (!own)
			continue;
		modules[m].weight = own->weight / own->gain;
		out->weight += modules[m].weight;
		misfit += modules[m].weight * RK_MAX(0, 1 - own->fit_percent / 100);
		out->as_is += own->as_is / own->gain;
		for (int basis = 0; basis < RK_NUM_BASES; basis++)
			out->by_basis[basis] += own->by_basis[basis] / own->gain;
		out->output.carried += own->output.carried / own->gain;
		out->output.hinted += own->output.hinted / own->gain;
		out->output.guessed += own->output.guessed / own->gain;
		out->new_functions += own->new_functions;
		out->inferred_functions += own->inferred_functions;
		out->sparse |= own->sparse;
		out->profiled_layout |= own->profiled_layout;
		add_lists(arena, &modules[m], m, out);
	}
	out->fit_percent = out->weight > 0 ? 100 * (1 - misfit / out->weight) : 100;
	rk_summary_sort(out);
}
