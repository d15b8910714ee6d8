// Views of the options that were chosen for loops.
#pragma once

#include "tune/choose.h"

#include <stdio.h>

struct rk_tuning {
	const struct rk_database *db;
	enum rk_strategy strategy;
	const char *root; // paths below it are shown relative to it
	bool profiled;
	rk_loop_files files;
	rk_choices choices;
	struct rk_paired verified; // all zeros unless changes were timed, and stayed
};

// A line for each loop that gets options, then the match rates.
void rk_report_tuning(FILE *stream, const struct rk_tuning *tuning);
json_t *rk_tuning_json(const struct rk_tuning *tuning);
// Such as "1.042x (1.031 to 1.050); control 1.001x".
const char *rk_paired_text(struct rk_arena *arena, const struct rk_paired *paired);
