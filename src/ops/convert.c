#include "ops/convert.h"

#include "infer/repair.h"
#include "model/place.h"
#include "ops/counters.h"
#include "ops/load.h"
#include "ops/product.h"

// Branch records keep their mispredictions and memory records, which a flow has no room for.
static struct rk_error *place_records(const struct rk_conversion *job, struct rk_profile *profile)
{
	struct rk_records *records = &profile->records;
	double min_fit = job->build.min_fit_percent;
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_build_open_for(
		job->to.pool, &job->build, profile,
		records->placing == RK_AT_ADDRESSES ? RK_AS_DEPLOYED : RK_CODE_ONLY, &binary));
	if (profile->model == RK_MODEL_RECORDS) {
		RK_TRY(rk_records_place(&profile->arena, &binary, records));
		// What ran in BOLT's output now speaks of its input, which is not at hand.
		if ((!records->list.len && !records->counted) || binary.optimized)
			return NULL;
		if (!records->samples)
			return rk_records_require_fit(&binary, records, min_fit);
	}
	struct rk_flow flow;
	RK_TRY(rk_flow_of(&binary, profile, min_fit, &flow));
	struct rk_sum sum = {0};
	struct rk_records inferred = rk_flow_records(&profile->arena, &flow);
	records->list.len = 0;
	rk_sum_add(&profile->arena, &sum, &inferred, 1);
	rk_sum_add(&profile->arena, &sum, records, 1);
	*records = sum.records;
	profile->model = RK_MODEL_RECORDS;
	return NULL;
}

static struct rk_error *write_records(const struct rk_conversion *job, struct rk_profile *profile)
{
	if (!job->build.path && profile->model == RK_MODEL_SNAPSHOT)
		return rk_error_new("%s is a pack; give its build as --binary BIN, or carry it",
				    profile->path);
	RK_TRY(rk_build_is_at_hand(&job->build, profile) ? place_records(job, profile)
							 : rk_require_fdata(profile));
	if (!profile->records.list.len && !profile->records.memory.len)
		return rk_error_new("%s gives no branch or call a count; record for longer",
				    profile->path);
	return rk_profile_write(&job->to, profile, &job->build);
}

static void tally_packed(struct rk_conversion *job, const struct rk_snapshot *snapshot)
{
	for (uint32_t f = 0; f < snapshot->num_functions; f++)
		job->packed_functions += snapshot->functions[f].body != NULL;
	for (uint32_t file = 0; file < snapshot->num_files; file++)
		job->packed_files += snapshot->files[file].relative != NULL;
}

static struct rk_error *write_flow(struct rk_conversion *job, const struct rk_file_format *format,
				   struct rk_profile *first)
{
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile result = {.model = RK_MODEL_FLOW};
	if (rk_profile_counters(first)) {
		RK_TRY(rk_flow_of_notes(job->to.pool, &job->build,
					rk_addends_of(&result.arena, &job->paths, first),
					&result.flow));
	} else {
		RK_TRY(rk_build_open_for(job->to.pool, &job->build, first, rk_format_detail(format),
					 &binary));
		RK_TRY(rk_flow_load(&binary, &job->paths, first, job->build.min_fit_percent,
				    &result.flow));
	}
	// Taking a snapshot does both in its own way.
	if (format->model != RK_MODEL_SNAPSHOT)
		rk_warn_of_misfit(job->to.pool, rk_flow_fit_percent(&result.flow),
				  result.flow.program->path);
	// A viewer gets the counts as they were measured, as `show` prints them.
	if (format->model != RK_MODEL_SNAPSHOT && format->model != RK_MODEL_FLOW)
		rk_repair(&result.flow);
	RK_TRY(rk_profile_write(&job->to, &result, &job->build));
	tally_packed(job, &result.snapshot);
	return NULL;
}

static struct rk_error *write_counters(struct rk_conversion *job, struct rk_profile *profile)
{
	const struct rk_file_format *format;
	RK_TRY(rk_result_format(&job->to, profile, &format));
	if (job->build.notes || format == &rk_pack)
		return write_flow(job, format, profile);
	profile->counters = *rk_profile_counters(profile);
	profile->model = RK_MODEL_COUNTERS;
	return rk_profile_write(&job->to, profile, &job->build);
}

static struct rk_error *convert_module(const struct rk_conversion *job,
				       const struct rk_product *product,
				       const struct rk_shares *shares, uint32_t m)
{
	RK_SCRATCH scratch = {0};
	struct rk_conversion own = {
		shares->paths[m], rk_product_build(product, m),
		.to = rk_module_writing(&job->to, product->modules.data[m].name)};
	struct rk_profile *first = rk_shares_first(&scratch, shares, m);
	if (own.paths.len == 1)
		return rk_convert(&own, first);
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_build_open(job->to.pool, &own.build, RK_CODE_ONLY, &binary));
	RK_CLEANUP(rk_profile_close) struct rk_profile sum = {0};
	RK_TRY(rk_profiles_add(job->to.pool,
			       &(struct rk_summing){rk_addends_of(&scratch, &own.paths, first),
						    .binary = &binary,
						    .min_fit_percent = own.build.min_fit_percent},
			       &sum));
	own.paths.len = 1;
	return rk_convert(&own, &sum);
}

static struct rk_error *convert_product(struct rk_conversion *job, struct rk_profile *first)
{
	const struct rk_file_format *format;
	RK_TRY(rk_product_format(&job->to, &format));
	struct rk_product product;
	struct rk_shares shares;
	RK_TRY(rk_product_open(job->to.pool, &job->build, &product));
	RK_TRY(rk_product_share(&product, &job->paths, first, &shares));
	job->outside = shares.outside;
	if (format == &rk_pack)
		RK_TRY(rk_product_snapshots(&product, &shares, true));
	for (uint32_t m = 0; m < product.modules.len; m++) {
		const struct rk_product_module *module = &product.modules.data[m];
		if (format == &rk_pack ? !rk_snapshot_has_counts(&module->snapshot)
				       : !shares.paths[m].len)
			continue;
		struct rk_error *err =
			format == &rk_pack ? NULL : convert_module(job, &product, &shares, m);
		if (err && job->to.folder)
			rk_folder_output_drop(job->to.folder);
		if (!err)
			rk_push(&rk_pool_caller(job->to.pool)->arena, &job->modules, module->name);
		RK_TRY(rk_shares_excuse(&product, &shares, m, err));
		tally_packed(job, &module->snapshot);
	}
	struct rk_profile pack = {.model = RK_MODEL_SNAPSHOT, .modules = product.modules};
	return format == &rk_pack ? rk_profile_write(&job->to, &pack, &job->build) : NULL;
}

struct rk_error *rk_convert(struct rk_conversion *job, struct rk_profile *opened)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile;
	struct rk_profile *first = &profile;
	bool is_product;
	RK_TRY(rk_first_profile(&job->build, &job->paths, opened, first, &is_product));
	if (is_product && (job->to.format != &rk_raw || !first->path))
		return convert_product(job, first);
	RK_TRY(rk_build_require_kind(&job->build, first));
	if (rk_profile_counters(first))
		return write_counters(job, first);
	bool has_code = first->model == RK_MODEL_RECORDS || first->model == RK_MODEL_SNAPSHOT;
	if (!has_code && (first->model != RK_MODEL_LINES || job->to.format == &rk_pack))
		return rk_profile_refusal(first);
	const struct rk_file_format *format;
	RK_TRY(rk_result_format(&job->to, first, &format));
	if (format == &rk_raw)
		return rk_profile_write(&job->to, first, NULL);
	if (has_code)
		return format->model == RK_MODEL_RECORDS ? write_records(job, first)
							 : write_flow(job, format, first);
	if (!job->to.format)
		return rk_error_usage("--format FORMAT is required");
	if (job->build.path)
		return rk_error_usage(
			"a compiler's profile needs no binary here; leave out --binary");
	return rk_profile_write(&job->to, first, &job->build);
}
