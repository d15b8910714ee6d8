// Four sources speak of a branch, and each overrules those before it as far as it is trusted:
//
//	the prediction, bent away from cold code	taken 0.40
//	a hint of weight 0.8, never taken in it		taken 0.08
//	the counts carried to the blocks behind it	(none here)
//	a carried share of 0.5, half trusted		taken 0.29
#include "infer/odds.h"

#include "base/tuned.h"

#include <math.h>

double rk_trust(double confidence)
{
	return confidence >= FULL_TRUST ? 1
					: confidence * confidence / (2 * FULL_TRUST * FULL_TRUST);
}

static double total_probability(const struct rk_odds *odds, uint32_t b)
{
	double total = 0;
	rk_each_edge (e, odds->body, b)
		total += odds->probability[e];
	return total;
}

static void rescale(struct rk_odds *odds, uint32_t b, double total)
{
	double now = total_probability(odds, b);
	rk_each_edge (e, odds->body, b)
		odds->probability[e] *= (float)(now > 0 ? total / now : 0);
}

double rk_share_trust(const struct rk_evidence *evidence, uint32_t block)
{
	return fmin(evidence->share_confidence[block] / FULL_SHARE_TRUST, 1);
}

static const struct rk_estimate *estimate_behind(const struct rk_odds *odds, uint32_t e)
{
	return &odds->evidence->block[rk_body_skip_empty(odds->body, odds->body->edges[e].to)];
}

static void adopt_hint(struct rk_odds *odds, uint32_t b)
{
	float weight = odds->evidence->hint_weight[b];
	rk_each_edge (e, odds->body, b)
		odds->probability[e] +=
			weight * (odds->evidence->hint_share[e] - odds->probability[e]);
}

static void adopt_shares(struct rk_odds *odds, uint32_t b)
{
	const float *share = odds->evidence->share;
	double weight = rk_share_trust(odds->evidence, b),
	       new_case = fmax(NEW_CASE_SHARE, odds->evidence->hint_weight[b]);
	rk_each_edge (e, odds->body, b) {
		odds->probability[e] *= (float)(share[e] < 0 ? new_case : 1 - weight);
		odds->probability[e] += share[e] < 0 ? 0 : (float)(weight * share[e]);
	}
}

// The count of an edge that is the only way into a block with one, or -1.
static double count_behind(const struct rk_odds *odds, uint32_t e)
{
	const struct rk_body *body = odds->body;
	uint32_t next = body->edges[e].to, to = rk_body_skip_empty(body, next);
	const struct rk_estimate *estimate = &odds->evidence->block[to];
	bool only_way = rk_group_size(&body->incoming, next) == 1 &&
			rk_group_size(&body->incoming, to) == 1;
	return only_way && rk_is_anchor(estimate) ? estimate->count : -1;
}

// A test that was added to old code mostly guards a special case, so the way that leads straight on
// into old code is the likelier.
static void favour_old_code(struct rk_odds *odds, uint32_t b)
{
	rk_each_edge (e, odds->body, b)
		if (estimate_behind(odds, e)->count > 0)
			odds->probability[e] *=
				(float)exp(OLD_CODE_ODDS * estimate_behind(odds, e)->floor);
}

// The counts around a branch say more than a prediction.
static void adopt_neighbours(struct rk_odds *odds, uint32_t b)
{
	const struct rk_estimate *own = &odds->evidence->block[b];
	uint32_t e = odds->body->blocks[b].first_edge;
	double taken = count_behind(odds, e), not_taken = count_behind(odds, e + 1);
	if (taken < 0 && not_taken >= 0 && rk_is_anchor(own))
		taken = fmax(own->count - not_taken, 0);
	else if (not_taken < 0 && taken >= 0 && rk_is_anchor(own))
		not_taken = fmax(own->count - taken, 0);
	if (taken < 0 || not_taken < 0 || taken + not_taken <= 0)
		return;
	odds->probability[e] = (float)(taken / (taken + not_taken));
	odds->probability[e + 1] = 1 - odds->probability[e];
}

static bool calls_cold_function(const struct rk_body *body, const struct rk_predictor *predictor,
				uint32_t b)
{
	if (!predictor->never_ran || !(body->blocks[b].flags & (RK_BLOCK_CALLS | RK_BLOCK_EXITS)))
		return false;
	rk_each_insn (i, body, b)
		if (rk_insn_calls_directly(&body->insns[i]) &&
		    predictor->never_ran[body->insns[i].callee])
			return true;
	return false;
}

// Works backwards to find each block's chance of getting to hot code or an exit without passing
// through cold code, and weighs the edges into it by that.
static void choose_probabilities(struct rk_odds *odds, const struct rk_predictor *predictor,
				 const struct rk_scene *scene, float *escape)
{
	const struct rk_body *body = odds->body;
	for (uint32_t k = odds->shape.order.len; k--;) {
		uint32_t b = odds->shape.order.data[k];
		const struct rk_estimate *estimate = &odds->evidence->block[b];
		bool forks = rk_block_forks(body, b);
		// Predictions take time, and these would count for nothing.
		if (forks && (rk_share_trust(odds->evidence, b) >= 1 ||
			      (estimate->count <= 0 && rk_is_anchor(estimate))))
			rk_each_edge (e, body, b)
				odds->probability[e] = 0.5F;
		else
			rk_predict(predictor, scene, b, odds->probability);
		double before = total_probability(odds, b);
		rk_each_edge (e, body, b)
			if (!rk_edge_goes_back(&odds->shape, &body->edges[e]))
				odds->probability[e] *= escape[body->edges[e].to];
		double chance = 1 - before + total_probability(odds, b);
		if (rk_is_anchor(estimate) && estimate->count > 0)
			chance = 1;
		else if (calls_cold_function(body, predictor, b))
			chance *= COLD_CALL_ESCAPE;
		if (estimate->count <= 0)
			chance *= 1 - (1 - COLD_ESCAPE) * rk_trust(estimate->ceiling);
		escape[b] = (float)fmax(chance, COLD_ESCAPE * COLD_ESCAPE);
		if (forks)
			favour_old_code(odds, b);
		rescale(odds, b, before);
		adopt_hint(odds, b);
		before = total_probability(odds, b);
		if (forks)
			adopt_neighbours(odds, b);
		if (odds->evidence->share_confidence[b] > 0) {
			adopt_shares(odds, b);
			rescale(odds, b, before);
		}
	}
}

// A block can take no more than its own ceiling, and no more than the blocks behind it can.
static void find_room(struct rk_odds *odds)
{
	const struct rk_body *body = odds->body;
	for (uint32_t k = odds->shape.order.len; k--;) {
		uint32_t b = odds->shape.order.data[k];
		const struct rk_estimate *estimate = &odds->evidence->block[b];
		double room =
			body->blocks[b].flags & (RK_BLOCK_EXITS | RK_BLOCK_DEAD_END) ? INFINITY : 0;
		rk_each_edge (e, body, b)
			room += rk_edge_goes_back(&odds->shape, &body->edges[e])
					? INFINITY
					: odds->room[body->edges[e].to];
		if (rk_is_anchor(estimate))
			room = INFINITY;
		odds->room[b] = estimate->ceiling >= ROOM_SURE ? fmin(room, estimate->count) : room;
	}
}

struct rk_odds rk_odds_of(struct rk_arena *arena, const struct rk_body *body,
			  const struct rk_evidence *evidence, const struct rk_predictor *predictor)
{
	struct rk_scene scene = rk_scene_of(arena, predictor->program, predictor->files, body);
	struct rk_odds odds = {body,
			       evidence,
			       scene.shape,
			       rk_arena_array(arena, float, body->num_edges),
			       rk_arena_array(arena, float, body->num_blocks),
			       rk_arena_array(arena, double, body->num_blocks)};
	choose_probabilities(&odds, predictor, &scene,
			     rk_arena_array(arena, float, body->num_blocks));
	find_room(&odds);
	odds.reach[0] = evidence->entry_backing.reach;
	return odds;
}

void rk_odds_clip(struct rk_odds *odds, uint32_t b, double count)
{
	const struct rk_body *body = odds->body;
	if (count <= 0 || (rk_block_forks(body, b) && rk_share_trust(odds->evidence, b) >= 1))
		return;
	double excess = 0, free = 0;
	rk_each_edge (e, body, b) {
		double most = odds->room[body->edges[e].to] / count;
		excess += fmax(odds->probability[e] - most, 0);
		free += odds->probability[e] < most ? odds->probability[e] : 0;
	}
	if (excess <= 0 || free <= 0)
		return;
	rk_each_edge (e, body, b) {
		double most = odds->room[body->edges[e].to] / count;
		odds->probability[e] = (float)(odds->probability[e] < most
						       ? odds->probability[e] * (1 + excess / free)
						       : most);
	}
}

// The chance that the edge is ever taken if its block runs.
static double chance_ever(const struct rk_odds *odds, uint32_t e)
{
	const struct rk_evidence *evidence = odds->evidence;
	uint32_t b = odds->body->edges[e].from, degree = rk_block_degree(odds->body, b);
	if (evidence->share[e] > 0 && rk_share_trust(evidence, b) >= 1)
		return 1;
	// The cases of a switch share its runs, yet many of them are used.
	double predicted = odds->probability[e] * EVER_FACTOR * sqrt(degree > 2 ? degree : 1);
	return fmin(fmax(predicted, evidence->hint_share[e] > 0 && odds->probability[e] > 0
					    ? evidence->hint_weight[b]
					    : 0),
		    1);
}

double rk_odds_prune(struct rk_odds *odds, uint32_t b, double count)
{
	const struct rk_body *body = odds->body;
	const struct rk_estimate *estimate = &odds->evidence->block[b];
	if (rk_is_anchor(estimate) && estimate->count > 0)
		odds->reach[b] = 1;
	if (count <= 0)
		return 0;
	double least = LEAST_REACH * pow(fmax(count, 1), -HEAT_POWER),
	       before = total_probability(odds, b);
	uint32_t likeliest = body->blocks[b].first_edge;
	rk_each_edge (e, body, b)
		likeliest = odds->probability[e] > odds->probability[likeliest] ? e : likeliest;
	rk_each_edge (e, body, b) {
		uint32_t to = body->edges[e].to;
		double reach = odds->reach[b] * chance_ever(odds, e);
		bool needed = e == likeliest || odds->shape.depth[to] < odds->shape.depth[b] ||
			      (estimate_behind(odds, e)->count > 0 &&
			       estimate_behind(odds, e)->floor > 0);
		if (reach < least && !needed)
			odds->probability[e] = 0;
		else
			odds->reach[to] = (float)fmin(odds->reach[to] + reach, 1);
	}
	rescale(odds, b, before);
	return odds->reach[b] / least;
}

bool rk_odds_learn(struct rk_odds *odds, const struct rk_counts *counts)
{
	const struct rk_body *body = odds->body;
	bool guessed = false;
	rk_each (b, &odds->shape.order) {
		if (!counts->block[*b] || rk_block_degree(body, *b) < 2)
			continue;
		guessed |= !rk_is_anchor(&odds->evidence->block[*b]);
		double free_before = 0, free_now = 0;
		bool anchored = false;
		rk_each_edge (e, body, *b) {
			if (rk_is_anchor(estimate_behind(odds, e))) {
				anchored = true;
			} else {
				free_before += odds->probability[e];
				free_now += (double)counts->edge[e];
			}
		}
		if (!anchored ||
		    (rk_share_trust(odds->evidence, *b) >= 1 && rk_block_forks(body, *b)))
			continue;
		guessed |= free_before > 0;
		rk_each_edge (e, body, *b) {
			bool is_free = !rk_is_anchor(estimate_behind(odds, e)) && free_before > 0;
			double count = is_free ? free_now * odds->probability[e] / free_before
					       : (double)counts->edge[e];
			odds->probability[e] = (float)(count / (double)counts->block[*b]);
		}
	}
	return guessed;
}
