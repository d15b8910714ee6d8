// Hints: profiles of the new build from brief runs, such as its tests. Their weights are wrong, but
// they show how code behaves where the old profile cannot.
#pragma once

#include "match/evidence.h"

struct rk_hint {
	const char *path;
	struct rk_flow flow;
	double coverage; // the share of the carried weight that lies on blocks which it ran
	double overlap;	 // of its weights with the carried ones, from 0 to 1
	double novelty;	 // the share of its own weight that lies on blocks without a carried count
	double scale;	 // carried counts for each of its own, in a typical function
	bool used;	 // it is trusted somewhere
	uint32_t module; // in the summary of a product
	float *trust;	 // [function] how far its branches are believed there, from 0 to 1
};

typedef RK_VEC(struct rk_hint) rk_hints;

// Sets each hint's trust, by comparing it with what was carried.
void rk_hints_weigh(rk_hints *hints, const struct rk_match *match);

// The most trust that any hint has in the function, or 0.
double rk_hints_trust(const rk_hints *hints, uint32_t function);
// Of the trusted hints that saw into the function, the one most like the old workload, or NULL.
const struct rk_hint *rk_hints_best(const rk_hints *hints, uint32_t function);
// How often the function would run in the old workload, going by the hints alone.
double rk_hints_entries(const rk_hints *hints, uint32_t function);
// Whether a trusted hint saw the function call a new one through a pointer.
bool rk_hints_have_new_target(const rk_hints *hints, const struct rk_match *match,
			      uint32_t function);
// Adds the hints' branch shares and call targets to a function's evidence.
void rk_hints_apply(struct rk_arena *arena, const rk_hints *hints, const struct rk_match *match,
		    uint32_t function, struct rk_evidence *evidence);
