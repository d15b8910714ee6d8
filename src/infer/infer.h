// From partial and conflicting evidence to counts that conserve flow.
#pragma once

#include "infer/predict.h"

// Sets the entry, block and edge counts.
void rk_infer(const struct rk_body *body, const struct rk_evidence *evidence,
	      const struct rk_predictor *predictor, struct rk_counts *out);

// Also says what each block's count rests on. `backing` starts as zeros, and may be NULL.
void rk_infer_with_backing(const struct rk_body *body, const struct rk_evidence *evidence,
			   const struct rk_predictor *predictor, struct rk_counts *out,
			   struct rk_backing *backing);

// Gives each call its block's count. An indirect one's is divided in the proportions of `targets`.
void rk_infer_calls(struct rk_arena *arena, const struct rk_body *body, const rk_call_list *targets,
		    struct rk_counts *counts);
