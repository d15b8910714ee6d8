// With few samples, most edges that ran have none. But a sample speaks for every edge on the way to
// it, and a way that is long and has no samples was hardly taken:
//
//	a -> b -> c -> d	samples 0, 1, 1		so a -> b ran too
//	a -> x -> y -> z	samples 0, 0, 0		so a -> x ran less
//
// This seeks the branch probabilities under which the samples are likeliest, with the predictions
// as a prior. In each round, a pass forwards gives the flow. A pass backwards then gives, for each
// edge, the samples that lie behind it and the samples that are due there. The edge's probability
// is multiplied by their ratio, as in Richardson-Lucy deconvolution.
//
// Edges that go back end a path, and a loop's header starts new ones at a rate of its own, so each
// pass visits a block once. Balancing joins the loops up again at the end.
#include "infer/smooth.h"

#include "base/tuned.h"
#include "infer/balance.h"
#include "infer/infer.h"
#include "model/place.h"

#include <math.h>

#define TINY 1e-12

// Summed over the paths behind a point, for each run that passes it.
struct prospect {
	double seen, due;
};

struct fitted_block {
	double flow, source;	  // runs in all, and those that start here
	double samples, counters; // of its calls, which a profiler counts as it does edges
	struct prospect behind;
};

struct fit {
	const struct rk_body *body;
	struct rk_shape shape;
	float *prior;		       // [edge]
	double *samples, *probability; // [edge]
	struct fitted_block *at;
};

static bool goes_on(const struct fit *f, uint32_t e)
{
	return !rk_edge_goes_back(&f->shape, &f->body->edges[e]);
}

static void pass_forwards(struct fit *f)
{
	rk_each (b, &f->shape.order)
		f->at[*b].flow = f->at[*b].source;
	rk_each (b, &f->shape.order)
		rk_each_edge (e, f->body, *b)
			if (goes_on(f, e))
				f->at[f->body->edges[e].to].flow +=
					f->at[*b].flow * f->probability[e];
}

static struct prospect behind_edge(const struct fit *f, uint32_t e)
{
	const struct rk_edge *edge = &f->body->edges[e];
	struct prospect behind = goes_on(f, e) ? f->at[edge->to].behind : (struct prospect){0};
	behind.seen += f->samples[e] / (f->at[edge->from].flow * f->probability[e] + TINY);
	behind.due += rk_bolt_has_edge(f->body, edge);
	return behind;
}

static void refit_block(struct fit *f, uint32_t b)
{
	struct fitted_block *block = &f->at[b];
	struct prospect all = {block->samples / (block->flow + TINY), block->counters};
	double before = 0, total = 0;
	rk_each_edge (e, f->body, b) {
		struct prospect behind = behind_edge(f, e);
		all.seen += f->probability[e] * behind.seen;
		all.due += f->probability[e] * behind.due;
		before += f->probability[e];
		f->probability[e] = (f->probability[e] * block->flow * behind.seen +
				     PREDICTION_SAMPLES * f->prior[e]) /
				    (block->flow * behind.due + PREDICTION_SAMPLES);
		total += f->probability[e];
	}
	rk_each_edge (e, f->body, b)
		f->probability[e] *= total > 0 ? before / total : 0;
	block->behind = all;
	block->source *= all.seen / (all.due + TINY);
}

static void count_samples(struct fit *f, const struct rk_counts *seen, double unit)
{
	const struct rk_body *body = f->body;
	for (uint32_t i = 0; i < body->num_insns; i++)
		f->at[body->insns[i].block].counters += body->insns[i].kind == RK_INSN_CALL;
	rk_each (call, &seen->calls)
		if (body->insns[call->insn].kind == RK_INSN_CALL)
			f->at[body->insns[call->insn].block].samples += (double)call->count / unit;
	for (uint32_t e = 0; e < body->num_edges; e++)
		if (rk_bolt_has_edge(body, &body->edges[e]))
			f->samples[e] = (double)seen->edge[e] / unit;
	if (f->shape.loop[0] != 0) {
		f->at[0].samples += (double)seen->entry / unit;
		f->at[0].counters++;
	}
}

// Each branch starts at its own samples and the prior.
static void start(struct fit *f, const struct rk_counts *seen, double unit)
{
	const struct rk_body *body = f->body;
	f->at[0].source = (double)seen->entry / unit + PREDICTION_SAMPLES;
	rk_each (b, &f->shape.order) {
		double total = 0, staying = 0;
		rk_each_edge (e, body, *b) {
			total += f->samples[e];
			staying += f->prior[e];
		}
		rk_each_edge (e, body, *b) {
			f->probability[e] = (staying * f->samples[e] + f->prior[e]) / (total + 1);
			if (!goes_on(f, e))
				f->at[body->edges[e].to].source += f->samples[e] + FIRST_RATE;
		}
		if (body->blocks[*b].flags & RK_BLOCK_PAD)
			f->at[*b].source += (double)seen->block[*b] / unit;
	}
}

// `scale` is the count of one sample in the result.
static void balance(const struct fit *f, const struct rk_counts *seen, double entry, double scale,
		    struct rk_counts *out)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = f->body;
	struct rk_estimate *blocks = rk_arena_array(&scratch, struct rk_estimate, body->num_blocks),
			   *edges = rk_arena_array(&scratch, struct rk_estimate, body->num_edges);
	bool *warm = rk_arena_array(&scratch, bool, body->num_blocks);
	float *probability = rk_arena_array(&scratch, float, body->num_edges);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		blocks[b].count = fmin(f->at[b].flow * scale, (double)RK_COUNT_MAX);
		warm[b] = seen->block[b] > 0;
		rk_each_edge (e, body, b) {
			probability[e] = (float)f->probability[e];
			edges[e] =
				(struct rk_estimate){f->at[b].flow * f->probability[e] < FAINTEST
							     ? 0
							     : blocks[b].count * f->probability[e],
						     FITTED_SURE, FITTED_SURE};
		}
	}
	struct rk_estimate entering = {fmin(entry * scale, (double)RK_COUNT_MAX), FITTED_SURE,
				       FITTED_SURE};
	rk_balance(body, &(struct rk_targets){entering, blocks, edges}, out);
	rk_connect(body, probability, warm, out);
}

struct rk_counts *rk_smooth(struct rk_arena *arena, const struct rk_body *body,
			    const struct rk_counts *seen, double unit, double gain,
			    const struct rk_predictor *predictor)
{
	RK_SCRATCH scratch = {0};
	struct rk_scene scene = rk_scene_of(&scratch, predictor->program, predictor->files, body);
	struct fit f = {body,
			scene.shape,
			rk_arena_array(&scratch, float, body->num_edges),
			rk_arena_array(&scratch, double, body->num_edges),
			rk_arena_array(&scratch, double, body->num_edges),
			rk_arena_array(&scratch, struct fitted_block, body->num_blocks)};
	rk_each (b, &f.shape.order)
		rk_predict(predictor, &scene, *b, f.prior);
	count_samples(&f, seen, unit);
	start(&f, seen, unit);
	pass_forwards(&f);
	for (unsigned round = 0; round < SMOOTHING_ROUNDS; round++) {
		for (uint32_t k = f.shape.order.len; k--;)
			refit_block(&f, f.shape.order.data[k]);
		pass_forwards(&f);
	}
	struct rk_counts *counts = rk_counts_new(arena, body);
	balance(&f, seen, f.shape.loop[0] == 0 ? (double)seen->entry / unit : f.at[0].flow,
		unit * gain, counts);
	rk_infer_calls(arena, body, &seen->calls, counts);
	return counts;
}
