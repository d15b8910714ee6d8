#include "ops/merge.h"

#include "ops/carry.h"
#include "ops/convert.h"

bool rk_addend_parse(struct rk_arena *arena, struct rk_str text, struct rk_addend *out)
{
	const char *comma = memchr(text.data, ',', text.len);
	if (!comma)
		return false;
	struct rk_str weight = rk_str_head(text, (size_t)(comma - text.data));
	*out = (struct rk_addend){.path = rk_str_dup(arena, rk_str_skip(text, weight.len + 1))};
	return rk_str_to_number(weight, 10, &out->weight) && out->weight && *out->path;
}

struct rk_error *rk_addends_read(struct rk_arena *arena, const char *path, rk_addends *inputs)
{
	RK_CLEANUP(rk_input_close) struct rk_input file;
	RK_TRY(rk_input_open(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &file));
	struct rk_str text = file.bytes, line;
	if (text.len && memchr(text.data, '\0', text.len))
		return rk_error_new("%s: not a text file with one FILE or W,FILE on each line",
				    path);
	for (size_t number = 0; rk_str_next_entry(&text, &number, &line);) {
		struct rk_addend input;
		if (!rk_addend_parse(arena, line, &input)) {
			input = (struct rk_addend){.path = rk_str_dup(arena, line), .weight = 1};
			if (strchr(input.path, ',') && !rk_is_file(input.path))
				return rk_error_new(
					"%s:%zu: '%s' is neither a file nor W,FILE with a "
					"whole W above 0",
					path, number, input.path);
		}
		rk_push(arena, inputs, input);
	}
	return NULL;
}

// Each carry has a pool of its own, so that its memory goes with it.
static struct rk_error *carry_pack(void *context, struct rk_profile *pack)
{
	const struct rk_merge_job *merge = context;
	const char *path = pack->path;
	RK_CLEANUP(rk_pool_deinit) struct rk_pool pool;
	rk_pool_init(&pool, merge->to.pool->num_workers, merge->to.pool->progress);
	struct rk_carry_job job = {{&path, 1, 1}, .new = merge->new, .to.pool = &pool};
	RK_CLEANUP(rk_carried_close) struct rk_carried carried;
	RK_TRY(rk_carry_run(&job, pack, &carried));
	RK_TRY(rk_carried_require_some(&carried));
	merge->carried(path, rk_summary_carried_percent(&carried.summary));
	const struct rk_counter_profile *counters = carried.profile.flow.counters;
	*pack = (struct rk_profile){path, &rk_pack,
				    .model = counters ? RK_MODEL_COUNTERS : RK_MODEL_RECORDS};
	if (counters)
		return rk_counters_add(&pack->arena, &pack->counters, counters, 1);
	pack->records = rk_flow_records(&pack->arena, &carried.profile.flow);
	pack->records.path = path;
	// Its weight among the other packs is that of its own counts.
	double gain = carried.summary.gain;
	rk_each (record, &pack->records.list)
		record->count =
			gain > 1 ? rk_count_round((double)record->count / gain) : record->count;
	return NULL;
}

static struct rk_error *add_up(struct rk_merge_job *job, struct rk_profile *sum)
{
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile first = {0};
	struct rk_addend *input = job->inputs.data;
	// The sum reports a file that cannot be read, when it tries again.
	if (job->build.path && rk_is_file(input->path)) {
		struct rk_error *err = rk_profile_open(input->path, &first);
		input->opened = err ? NULL : &first;
		rk_error_free(err);
	}
	if (job->build.path)
		RK_TRY(rk_build_open_for(job->to.pool, &job->build, &first, RK_CODE_ONLY, &binary));
	// The sum has no build ids left, by which a conversion could find the binary again.
	if (binary.finder) {
		job->build.path = binary.elf.path;
		job->build.finder = binary.finder;
	}
	struct rk_summing summing = {job->inputs,
				     job->skip_bad,
				     job->build.path ? &binary : NULL,
				     job->build.min_fit_percent,
				     rk_build_name(&job->new) ? carry_pack : NULL,
				     .context = job,
				     .keeps_addresses = job->to.format == &rk_raw};
	return rk_profiles_add(job->to.pool, &summing, sum);
}

struct rk_error *rk_merge(struct rk_merge_job *job)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile sum = {0};
	RK_TRY(add_up(job, &sum));
	bool has_addresses = sum.records.placing == RK_AT_ADDRESSES;
	if (has_addresses && !job->to.format)
		job->to.format = &rk_raw;
	const struct rk_file_format *format;
	RK_TRY(rk_result_format(&job->to, &sum, &format));
	if (format->model == sum.model && !has_addresses)
		return rk_profile_write(&job->to, &sum, NULL);
	const char *path = sum.path;
	return rk_convert(&(struct rk_conversion){{&path, 1, 1},
						  rk_build_name(&job->new) ? job->new : job->build,
						  .to = job->to},
			  &sum);
}
