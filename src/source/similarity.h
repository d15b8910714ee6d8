// How alike two strings are, from 0 to 1.
#pragma once

#include "base/str.h"

enum rk_metric {
	RK_LEVENSHTEIN, // 1 - edits / longer length
	RK_LCS,		// longest common subsequence / longer length
	RK_PREFIX,	// common prefix / longer length
};

// Past their common start and end, strings are compared on this many bytes; the rest counts as
// different. It bounds the cost of generated lines and template names.
enum {
	RK_SIMILARITY_SPAN = 1024
};

// False if `name` is not "levenshtein", "lcs" or "prefix".
bool rk_metric_parse(const char *name, enum rk_metric *out);
// Two empty strings are alike.
double rk_similarity(enum rk_metric metric, struct rk_str a, struct rk_str b);
