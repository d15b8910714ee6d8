// How the views of a value profile put things. All text is printable.
#pragma once

#include "report/values/views.h"
#include "report/words.h"

extern const struct rk_words rk_absence_words[RK_NUM_ABSENCES], rk_measure_words[RK_NUM_MEASURES],
	rk_fold_words[RK_NUM_FOLD_KINDS];

// One of the paper's tables 2 to 5, or half of its table 6: the lowest and the highest tenth of
// some measures.
struct rk_value_row {
	int table;
	const char *key, *title;
	const struct rk_spread *spread;
	enum rk_value_measure first, last;
};

enum {
	RK_NUM_VALUE_ROWS = 6
};

void rk_value_rows(const struct rk_value_study *study, struct rk_value_row *out);
// Static and dynamic share, in percent.
struct rk_value_tally rk_value_share(const struct rk_spread *spread, struct rk_value_tally part);

// An enum by its name, a pointer by its symbol, and so on.
const char *rk_value_text(struct rk_arena *arena, const struct rk_value_profile *profile,
			  const struct rk_type *type, uint64_t value);
// Such as "4.1 M".
const char *rk_value_amount(struct rk_arena *arena, double amount);
// Such as "4.1 M calls".
const char *rk_value_calls_text(struct rk_arena *arena, uint64_t calls);
// Such as "98%" or "99.9%". It rounds down, so "100%" means all.
const char *rk_value_percent(struct rk_arena *arena, uint64_t part, uint64_t whole);
const char *rk_value_function_name(struct rk_arena *arena, const struct rk_value_profile *profile,
				   uint32_t function);
// Such as "parse.c:120 in parse_term".
const char *rk_value_site_text(struct rk_arena *arena, const struct rk_value_profile *profile,
			       const struct rk_value_site *site);
// Such as "flags is 0 in 98% of 4.1 M calls from parse.c:120 in parse_term".
const char *rk_value_candidate_text(struct rk_arena *arena, const struct rk_value_profile *profile,
				    const struct rk_candidate *candidate);
// Sentences on what it would save, whether it is constant at the call and in which runs it holds.
rk_names rk_value_verdicts(struct rk_arena *arena, const struct rk_value_view *view,
			   const struct rk_candidate *candidate);
bool rk_candidate_is_constant(const struct rk_candidate *candidate);
bool rk_candidate_always_holds(const struct rk_value_view *view,
			       const struct rk_candidate *candidate);
// Such as "divisor at hash.c:12 in bucket_of", and the line's text if that is known.
const char *rk_value_fold_text(struct rk_arena *arena, const struct rk_value_view *view,
			       const struct rk_fold *fold);
// Sentences on what was profiled and what was not, one on each line.
const char *rk_value_overview(struct rk_arena *arena, const struct rk_value_view *view);
