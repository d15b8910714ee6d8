#include "ops/write.h"

#include "formats/table.h"
#include "layout/link_order.h"
#include "layout/propeller.h"
#include "model/lines/project.h"
#include "ops/load.h"

static struct rk_error *require_convertible(const struct rk_writing *to,
					    const struct rk_profile *profile,
					    const struct rk_file_format *format)
{
	if (profile->model == RK_MODEL_LINES && format->model != RK_MODEL_LINES)
		return rk_error_usage(
			"a compiler's profile counts lines, so --format takes llvm-sample, "
			"llvm-sample-binary or gcc-afdo for it, not '%s'",
			format->name);
	const struct rk_counter_profile *counters = rk_profile_counters(profile);
	if (counters && format != rk_format_of_counters(counters) && format != &rk_pack)
		return rk_error_usage("a compiler's counters have no addresses or sampled lines, "
				      "so --format takes %s or pack for them, not '%s'",
				      rk_format_of_counters(counters)->name, format->name);
	if (!counters && format->model == RK_MODEL_COUNTERS && !to->reads_counters_off)
		return rk_error_usage("--format %s is for instrumented profiles; to make one from "
				      "a recording, carry that with --new BIN and --new-build DIR",
				      format->name);
	if (format == &rk_raw &&
	    (profile->model != RK_MODEL_RECORDS || profile->records.placing != RK_AT_ADDRESSES))
		return rk_error_usage("--format raw is for addresses as they were recorded, by "
				      "'rekindle record', perf or pprof, and with no binary");
	if (rk_profile_is_order(profile) && format != profile->format)
		return rk_error_usage("%s has no counts, so it can only be carried to --format %s",
				      profile->path, profile->format->name);
	if (profile->model == RK_MODEL_VALUES && format != profile->format)
		return rk_profile_refusal(profile);
	if (profile->model != RK_MODEL_VALUES && format->model == RK_MODEL_VALUES)
		return rk_error_usage("--format %s is for the value tables of 'instrument "
				      "--values'; leave it out",
				      format->name);
	return NULL;
}

static struct rk_error *require_place(const struct rk_output *output,
				      const struct rk_file_format *format)
{
	if (!output || !output->path)
		return NULL;
	if (format->check_folder)
		return format->check_folder(output->path);
	return output->stream ? NULL
			      : rk_error_new("cannot write %s: it names a folder; give a file",
					     output->path);
}

struct rk_error *rk_result_format(const struct rk_writing *to, const struct rk_profile *profile,
				  const struct rk_file_format **out)
{
	const struct rk_file_format *format = *out =
		to->format		       ? to->format
		: rk_profile_counters(profile) ? rk_format_of_counters(rk_profile_counters(profile))
		: profile->model == RK_MODEL_LINES ? rk_format_of_lines(&profile->lines)
		: profile->model == RK_MODEL_VALUES || rk_profile_is_order(profile)
			? profile->format
			: &rk_fdata;
	if (to->symbol_order && format->model != RK_MODEL_BLOCK_ORDER)
		return rk_error_usage(
			"--symbol-order goes with --format propeller; %s is written to -o alone",
			format->name);
	if (to->gcc && format != &rk_gcc_afdo)
		return rk_error_usage("--compiler-version goes with --format gcc-afdo");
	RK_TRY(require_convertible(to, profile, format));
	return require_place(to->output, format);
}

enum rk_detail rk_format_detail(const struct rk_file_format *format)
{
	return format->model == RK_MODEL_RECORDS || format->model == RK_MODEL_FUNCTION_ORDER
		       ? RK_CODE_ONLY
		       : RK_WITH_DEBUG;
}

bool rk_holds_profile(const char *path)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile;
	struct rk_error *err = rk_profile_open(path, &profile);
	bool holds = !err && !rk_profile_is_order(&profile);
	rk_error_free(err);
	return holds;
}

bool rk_has_result_format(const char *path, const struct rk_file_format *wanted)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile;
	const struct rk_file_format *format = NULL;
	struct rk_error *err = rk_profile_open(path, &profile);
	// fdata that cannot be read is still fdata, and reading it as an input says what is wrong.
	if (!err || profile.format == &rk_fdata)
		rk_error_free(rk_result_format(&(struct rk_writing){.format = wanted}, &profile,
					       &format));
	rk_error_free(err);
	// A pack of a carry has lost the old build, and a count file of edges is never written.
	return format && format == profile.format && format->model == profile.model &&
	       format != &rk_pack;
}

static struct rk_error *project(struct rk_profile *profile, const struct rk_file_format *format,
				const struct rk_build *build)
{
	struct rk_arena *arena = &profile->arena;
	struct rk_flow *flow = &profile->flow;
	switch (profile->model = format->model) {
	case RK_MODEL_RECORDS:
		profile->records = rk_flow_records(arena, flow);
		return profile->records.list.len ? NULL
						 : rk_error_new("no branch or call of %s has a "
								"count; is that the same program?",
								flow->program->path);
	case RK_MODEL_SNAPSHOT:
		RK_TRY(rk_snapshot_of(flow, build, true, &profile->snapshot));
		rk_warn_of_snapshot(flow->program->pool, &profile->snapshot, build);
		return rk_flow_builder(flow, &profile->snapshot.builder);
	case RK_MODEL_COUNTERS:
		profile->counters = *flow->counters;
		return NULL;
	case RK_MODEL_LINES:
		return rk_flow_lines(arena, flow, format->dialect, &profile->lines);
	case RK_MODEL_FUNCTION_ORDER:
		return rk_order_functions(arena, flow, &profile->order);
	case RK_MODEL_BLOCK_ORDER:
		return rk_order_blocks(arena, flow, &profile->order);
	default:
		return NULL;
	}
}

// It is for the gcc that the user named, or else for its own.
static void fit_to_gcc(const struct rk_writing *to, struct rk_profile *profile)
{
	enum rk_gcc gcc = to->gcc ?: profile->lines.traits.gcc;
	if (!gcc)
		rk_warn(to->pool,
			"no build by gcc 12 or later tells which gcc the profile is for, so it is "
			"written for gcc 12; for a later one, give --compiler-version");
	profile->lines = rk_lines_for_gcc(&profile->arena, &profile->lines, gcc ?: RK_GCC_12);
}

struct rk_error *rk_profile_write(const struct rk_writing *to, struct rk_profile *profile,
				  const struct rk_build *build)
{
	const struct rk_file_format *format;
	RK_TRY(rk_result_format(to, profile, &format));
	if (profile->model == RK_MODEL_FLOW)
		RK_TRY(project(profile, format, build));
	if (rk_profile_counters(profile) && rk_profile_counters(profile)->dropped)
		rk_warn(to->pool, "%u context-sensitive records were dropped",
			rk_profile_counters(profile)->dropped);
	if (format == &rk_gcc_afdo)
		fit_to_gcc(to, profile);
	if (to->format)
		profile->lines.format = format->dialect;
	return format->write(to, profile);
}
