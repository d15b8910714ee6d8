// Decides whether a condition holds, by itself or because of others.
#pragma once

#include "fold/known.h"

enum rk_truth {
	RK_OPEN,
	RK_FAILS_ALWAYS,
	RK_HOLDS_ALWAYS,
};

struct rk_claim {
	struct rk_compared compared;
	uint8_t when; // enum rk_when
};

// `facts` are claims that are known to hold.
enum rk_truth rk_claim_truth(const struct rk_claim *claim, const struct rk_claim *facts,
			     uint32_t num_facts);
