#include "ops/overlap.h"

#include "ops/counters.h"
#include "ops/load.h"

static struct rk_error *compare_on(struct rk_pool *pool, const struct rk_build *build,
				   struct rk_profile *test, struct rk_profile *reference,
				   struct rk_overlap *out)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_build_open_for(pool, build,
				 test->records.placing == RK_AT_ADDRESSES ? test : reference,
				 RK_CODE_ONLY, &binary));
	struct rk_flow a, b;
	RK_TRY(rk_flow_of(&binary, test, build->min_fit_percent, &a));
	RK_TRY(rk_flow_of(&binary, reference, build->min_fit_percent, &b));
	*out = rk_overlap_flows(arena, &a, &b);
	rk_each (difference, &out->differences)
		difference->name = rk_str_dup(arena, rk_str(difference->name));
	return NULL;
}

static struct rk_error *compare_on_notes(struct rk_pool *pool, const struct rk_build *build,
					 struct rk_profile *test, struct rk_profile *reference,
					 struct rk_overlap *out)
{
	struct rk_flow a, b;
	RK_TRY(rk_flow_of_notes(
		pool, build, (rk_addends){&(struct rk_addend){test->path, 1, .opened = test}, 1, 1},
		&a));
	RK_TRY(rk_flow_add_counters(
		a.program,
		(rk_addends){&(struct rk_addend){reference->path, 1, .opened = reference}, 1, 1},
		build->min_fit_percent, &b));
	*out = rk_overlap_flows(&rk_pool_caller(pool)->arena, &a, &b);
	return NULL;
}

// Fails if it cannot be compared without its binary.
static struct rk_error *require_counts(const struct rk_profile *profile)
{
	const struct rk_records *records = &profile->records;
	if (profile->modules.len)
		return rk_error_new(
			"%s is the pack of a product; give the module to compare as --binary BIN",
			profile->path);
	if (profile->model == RK_MODEL_LINES && rk_lines_weight(&profile->lines) <= 0)
		return rk_error_new("%s: all its counts are 0", profile->path);
	if (profile->model == RK_MODEL_LINES || profile->model == RK_MODEL_SNAPSHOT ||
	    profile->model == RK_MODEL_COUNTERS)
		return NULL;
	if (profile->model != RK_MODEL_RECORDS)
		return rk_profile_refusal(profile);
	if (records->placing == RK_AT_ADDRESSES || records->counted)
		return rk_records_require_offsets(records);
	return records->list.len
		       ? NULL
		       : rk_error_new("%s holds only memory records, and no branches or samples",
				      profile->path);
}

static struct rk_error *compare_alone(struct rk_arena *arena, struct rk_profile *a,
				      struct rk_profile *b, struct rk_overlap *out)
{
	RK_TRY(require_counts(a));
	RK_TRY(require_counts(b));
	const struct rk_counter_profile *test = rk_profile_counters(a),
					*reference = rk_profile_counters(b);
	if (test && reference && (a->model == RK_MODEL_COUNTERS || b->model == RK_MODEL_COUNTERS)) {
		*out = rk_overlap_counters(arena, test, reference);
		return rk_counters_require_alike(test, reference);
	}
	if (!test != !reference)
		return rk_error_new("only one of %s and %s comes from a compiler's "
				    "instrumentation; compare two of a kind",
				    a->path, b->path);
	if (a->model != b->model)
		return rk_error_new("%s is %s and %s is %s; %s to compare them", a->path,
				    rk_profile_noun(a), b->path, rk_profile_noun(b),
				    a->model == RK_MODEL_LINES || b->model == RK_MODEL_LINES
					    ? "give both one format with 'rekindle convert'"
					    : "give --binary BIN");
	if (a->model == RK_MODEL_SNAPSHOT)
		return rk_error_wrap(rk_overlap_snapshots(arena, &a->snapshot, &b->snapshot, out),
				     "%s and %s", a->path, b->path);
	if (a->model == RK_MODEL_RECORDS) {
		RK_TRY(rk_records_require_alike(&a->records, &b->records));
		*out = rk_overlap_records(arena, &a->records, &b->records);
		return NULL;
	}
	if (rk_lines_numbering(&a->lines) != rk_lines_numbering(&b->lines)) {
		a->lines = rk_lines_fold(arena, &a->lines);
		b->lines = rk_lines_fold(arena, &b->lines);
	}
	*out = rk_overlap_lines(arena, &a->lines, &b->lines);
	return NULL;
}

static struct rk_error *compare_values(struct rk_pool *pool, const struct rk_overlap_job *job,
				       struct rk_profile *a, struct rk_profile *b,
				       struct rk_overlapping *out)
{
	if (a->model != b->model)
		return rk_error_new("%s is %s and %s is %s; compare two of a kind", a->path,
				    rk_profile_noun(a), b->path, rk_profile_noun(b));
	RK_TRY(rk_value_runs_require_alike(
		&(struct rk_value_runs){.first = a->path, .header = a->value_file->header},
		b->value_file));
	RK_TRY(rk_build_open(pool, &job->build, RK_WITH_DEBUG, &out->binary));
	struct rk_studied_values *values = out->values;
	for (int side = 0; side < 2; side++) {
		struct rk_addend input = {job->paths[side], 1, .opened = side ? b : a};
		RK_TRY(rk_values_study(&out->binary, (rk_addends){&input, 1, 1}, job->study,
				       &values[side]));
	}
	out->of_values = true;
	out->contrast = rk_value_contrast(
		&rk_pool_caller(pool)->arena,
		(const struct rk_value_runs *[]){&values[0].sum.values, &values[1].sum.values},
		(const struct rk_value_study *[]){&values[0].study, &values[1].study});
	return NULL;
}

struct rk_error *rk_overlap_profiles(struct rk_pool *pool, const struct rk_overlap_job *job,
				     struct rk_overlapping *out)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	const struct rk_build *build = &job->build;
	*out = (struct rk_overlapping){0};
	RK_CLEANUP(rk_profile_close) struct rk_profile a = {0}, b = {0};
	RK_TRY(rk_profile_open(job->paths[0], &a));
	RK_TRY(rk_profile_open(job->paths[1], &b));
	if (a.model == RK_MODEL_VALUES || b.model == RK_MODEL_VALUES)
		return compare_values(pool, job, &a, &b, out);
	if (job->wants_values)
		return rk_error_usage("--min-calls and --min-invariance are for the counts of "
				      "'instrument --values'");
	if (build->path && a.model == RK_MODEL_LINES && b.model == RK_MODEL_LINES)
		return rk_error_usage(
			"a compiler's profile needs no binary here; leave out --binary");
	RK_TRY(rk_build_require_kind(build, &a));
	RK_TRY(rk_build_require_kind(build, &b));
	if (build->notes)
		return compare_on_notes(pool, build, &a, &b, &out->overlap);
	if (rk_build_is_at_hand(build, &a) || rk_build_is_at_hand(build, &b))
		return compare_on(pool, build, &a, &b, &out->overlap);
	// The result has names of both.
	rk_arena_adopt(arena, &a.arena);
	rk_arena_adopt(arena, &b.arena);
	return compare_alone(arena, &a, &b, &out->overlap);
}

void rk_overlapping_close(struct rk_overlapping *overlapping)
{
	rk_profile_close(&overlapping->values[0].sum);
	rk_profile_close(&overlapping->values[1].sum);
	rk_binary_close(&overlapping->binary);
}
