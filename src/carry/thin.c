#include "carry/thin.h"

#include "base/tuned.h"
#include "infer/repair.h"
#include "infer/smooth.h"

struct smoothing {
	struct rk_snapshot *old;
	struct rk_predictor predictor;
	double unit, gain;
};

// What one sample counts is about what the faintest function has.
static double sample_unit(const struct rk_snapshot *old)
{
	uint64_t least = RK_COUNT_MAX;
	for (const struct rk_old_function *f = old->functions;
	     f < old->functions + old->num_functions; f++) {
		uint64_t peak = 0;
		for (uint32_t b = 0; f->body && b < f->body->num_blocks; b++)
			peak = RK_MAX(peak, f->counts->block[b]);
		least = peak ? RK_MIN(least, peak) : least;
	}
	return (double)least;
}

static const struct rk_body *teach(void *context, struct rk_arena *arena, uint32_t function,
				   struct rk_evidence *out)
{
	const struct smoothing *s = context;
	const struct rk_old_function *f = &s->old->functions[function];
	if (!f->body)
		return NULL;
	*out = rk_evidence_new(arena, f->body);
	for (uint32_t b = 0; b < f->body->num_blocks; b++) {
		uint64_t total = rk_counts_outflow(f->body, f->counts, b);
		out->share_confidence[b] = total ? 1.0F : 0;
		rk_each_edge (e, f->body, b)
			out->share[e] = total ? (float)f->counts->edge[e] / (float)total : -1;
	}
	return f->body;
}

static const struct rk_counts *scale_opaque(struct rk_arena *arena, const struct rk_old_function *f,
					    double gain)
{
	struct rk_counts *counts = rk_counts_new(arena, f->body);
	counts->entry = counts->block[0] = rk_count_round((double)f->counts->entry * gain);
	counts->opaque = true;
	return counts;
}

static void smooth_function(void *context, struct rk_worker *worker, uint32_t function)
{
	const struct smoothing *s = context;
	struct rk_old_function *f = &s->old->functions[function];
	if (!f->body)
		return;
	bool hidden = f->counts->opaque && (double)f->counts->entry >= SURELY_OPAQUE * s->unit;
	f->counts = hidden ? scale_opaque(&worker->arena, f, s->gain)
			   : rk_smooth(&worker->arena, f->body, f->counts, s->unit, s->gain,
				       &s->predictor);
	f->weight = rk_counts_weight(f->body, f->counts);
}

void rk_carry_thicken(struct rk_pool *pool, struct rk_carry *carry, bool smooth)
{
	struct rk_snapshot *old = &carry->old;
	carry->gain = 1;
	if (!old->sparse)
		return;
	struct smoothing s = {old, {.files = old->files}, sample_unit(old), 1};
	carry->sample = s.unit;
	if (!smooth || !rk_needs_smoothing(old))
		return;
	carry->gain = s.gain = s.unit < COARSE_SAMPLE ? COARSE_GAIN : 1;
	carry->sample *= s.gain;

	rk_predictor_learn(pool, &s.predictor, old->num_functions, teach, &s);
	rk_pool_run(pool, "smoothing the profile", old->num_functions, smooth_function, &s);
	old->weight = 0;
	for (uint32_t f = 0; f < old->num_functions; f++)
		old->weight += old->functions[f].weight;
}
