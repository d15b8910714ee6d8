#include "carry/prior_layout.h"

#include "infer/odds.h"

#include <math.h>

#define SURE_SHARE 0.9 // the confidence of a carried share that counts against the layout
#define SURE_COUNT 0.7 // the same for a count
#define MOSTLY 0.9     // of its runs
#define LIKELY_WAY 0.6 // a carried share that sends this much straight on agrees with the layout
// Compilers that guess make a quarter or more of the forward branches mostly jump, and with a
// profile about a tenth.
#define MOST_AGAINST 0.2
#define DEVIATIONS \
	2.0 // by which a program must be below that, so that a small one is not by chance

struct layout_tally {
	const struct rk_match *match;
	struct votes {
		uint32_t branches, against;
	} *of; // [function]
};

static void tally_function(void *context, struct rk_worker *worker, uint32_t f)
{
	(void)worker;
	struct layout_tally *tally = context;
	const struct rk_body *body = tally->match->new->bodies[f];
	if (!body || !rk_match_has_counts(tally->match, f))
		return;
	RK_SCRATCH scratch = {0};
	struct rk_evidence evidence = rk_match_shares(&scratch, tally->match, f);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (!rk_block_jumps_forwards(body, b) || evidence.share_confidence[b] < SURE_SHARE)
			continue;
		tally->of[f].branches++;
		tally->of[f].against += evidence.share[body->blocks[b].first_edge] > MOSTLY;
	}
}

bool rk_layout_is_profiled(const struct rk_match *match)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_binary_num_functions(match->new);
	struct layout_tally tally = {match, rk_arena_array(&scratch, struct votes, num_functions)};
	rk_pool_run(match->new->pool, "judging the layout", num_functions, tally_function, &tally);
	struct votes all = {0};
	for (uint32_t f = 0; f < num_functions; f++) {
		all.branches += tally.of[f].branches;
		all.against += tally.of[f].against;
	}
	double expected = MOST_AGAINST * all.branches;
	return all.against < expected - DEVIATIONS * sqrt(expected);
}

void rk_trust_layout(const struct rk_binary *binary, uint32_t function,
		     struct rk_evidence *evidence)
{
	const struct rk_body *body = binary->bodies[function];
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		struct rk_estimate *estimate = &evidence->block[b];
		if (b && fmaxf(estimate->floor, estimate->ceiling) < SURE_COUNT)
			*estimate = (struct rk_estimate){0};
		bool split_off = body->insns[body->blocks[b].first_insn].offset >=
				 rk_binary_function(binary, function)->size;
		if (split_off && !rk_is_anchor(estimate))
			*estimate = (struct rk_estimate){0, (float)SURE_COUNT, (float)SURE_COUNT};
		float *share = &evidence->share[body->blocks[b].first_edge];
		if (rk_block_jumps_forwards(body, b) &&
		    evidence->share_confidence[b] < SURE_SHARE && share[1] < LIKELY_WAY) {
			evidence->share_confidence[b] = 0;
			share[0] = share[1] = -1;
		}
	}
}
