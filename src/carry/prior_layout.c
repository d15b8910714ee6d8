// A build that was compiled with a profile shows that profile in its layout. It is then better
// evidence than a guess or a doubtful match.
#include "carry/steps.h"

#include "base/tuned.h"
#include "infer/odds.h"

#include <math.h>

void rk_trust_layout(const struct rk_program *program, uint32_t function,
		     struct rk_evidence *evidence)
{
	const struct rk_body *body = program->bodies[function];
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		struct rk_estimate *estimate = &evidence->block[b];
		if (b && fmaxf(estimate->floor, estimate->ceiling) < OVER_LAYOUT_COUNT)
			*estimate = (struct rk_estimate){0};
		bool split_off = body->insns[body->blocks[b].first_insn].offset >=
				 rk_program_function(program, function)->size;
		if (split_off && !rk_is_anchor(estimate))
			*estimate = (struct rk_estimate){0, (float)OVER_LAYOUT_COUNT,
							 (float)OVER_LAYOUT_COUNT};
		float *share = &evidence->share[body->blocks[b].first_edge];
		if (!rk_block_jumps_forwards(body, b) ||
		    evidence->share_confidence[b] >= OVER_LAYOUT_SHARE || share[1] >= LIKELY_WAY)
			continue;
		evidence->by_layout[b] = true;
		evidence->share_confidence[b] = (float)LAYOUT_SURE;
		share[0] = (float)JUMP_SHARE;
		share[1] = 1 - share[0];
	}
}
