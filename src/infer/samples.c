#include "infer/samples.h"

#include "infer/infer.h"
#include "infer/skid.h"

#include <math.h>

// As in BOLT, so that a single sample in a long block still rounds to a count.
#define COUNTS_PER_SAMPLE 1000.0
// A block is trusted half as much as it can be at this many samples, and this many instructions.
#define HALF_SURE_SAMPLES 0.5
#define HALF_SURE_LENGTH 8.0
#define SAMPLED_FLOOR 0.11 // enough for inference to keep a block with any sample warm

struct sampling {
	struct rk_flow *flow;
	bool by_branch; // the event counts branches; any other grows with the instructions run
	const struct rk_timing *timing; // NULL if samples are taken as they lie
};

// A short block with few samples says little: chance and skid both count for more there.
static struct rk_estimate estimate_block(const struct sampling *s, const struct rk_body *body,
					 uint32_t b, double corrected, double samples)
{
	double length = rk_block_length(body, b), chances = length;
	if (s->by_branch) {
		chances = 1;
		rk_each_insn (i, body, b)
			chances += body->insns[i].kind == RK_INSN_CALL;
	}
	double sure = length / (length + HALF_SURE_LENGTH);
	if (samples <= 0)
		return (struct rk_estimate){0, 0, (float)sure};
	return (struct rk_estimate){
		fmin(corrected * COUNTS_PER_SAMPLE / chances, (double)RK_COUNT_MAX),
		(float)fmax(sure * samples / (samples + HALF_SURE_SAMPLES), SAMPLED_FLOOR),
		(float)sure};
}

static void infer_function(void *context, struct rk_worker *worker, uint32_t f)
{
	const struct sampling *s = context;
	struct rk_counts *counts = s->flow->counts[f];
	const struct rk_body *body = s->flow->program->bodies[f];
	if (counts && rk_counts_weight(body, counts) > 0) {
		RK_SCRATCH scratch = {0};
		struct rk_evidence evidence = rk_evidence_new(&scratch, body);
		for (uint32_t b = 0; b < body->num_blocks; b++)
			evidence.block[b] =
				estimate_block(s, body, b,
					       s->timing ? rk_timing_block(s->timing, f, b)
							 : (double)counts->block[b],
					       (double)counts->block[b]);
		rk_infer(body, &evidence, &(struct rk_predictor){.program = s->flow->program},
			 counts);
		rk_infer_calls(&worker->arena, body, &evidence.targets, counts);
	}
	if (counts && rk_counts_weight(body, counts) <= 0)
		s->flow->counts[f] = NULL;
}

struct rk_error *rk_flow_from_records(struct rk_binary *binary, const struct rk_records *records,
				      double min_fit_percent, struct rk_flow *out)
{
	RK_TRY(rk_flow_bind(binary, records, out));
	RK_TRY(rk_flow_require_fit(out, records, min_fit_percent));
	if (records->samples) {
		RK_SCRATCH scratch = {0};
		struct rk_timing timing;
		struct sampling sampling = {.flow = out,
					    .by_branch = records->event &&
							 strstr(records->event, "branches")};
		if (!sampling.by_branch && rk_timing_learn(&scratch, out, records, &timing))
			sampling.timing = &timing;
		rk_pool_run(binary->pool, "inferring edges from samples",
			    rk_binary_num_functions(binary), infer_function, &sampling);
		out->sparse = true;
	}
	return NULL;
}
