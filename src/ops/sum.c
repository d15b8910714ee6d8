// The first good input settles the kind. If that is records, the rest go into one sum for each
// thread; saturating addition does not depend on order, so neither does the result.
#include "ops/sum.h"

#include "formats/fdata_sum.h"
#include "formats/gcc/names.h"
#include "formats/table.h"
#include "model/notes/bind.h"
#include "model/place.h"
#include "model/unpack.h"

struct partial_sum {
	_Alignas(64) struct rk_arena arena;
	struct rk_sum sum;
	struct rk_fdata_sum regular; // of the files that needed no parsing
};

struct adding {
	const struct rk_summing *summing;
	struct rk_pool *pool;
	struct rk_profile *out;	  // has the path, format and model of the first good input
	struct partial_sum *sums; // [worker]
	struct rk_records kind;	  // of the first input with branches or samples; only its flags
	uint32_t first;		  // input of the parallel loop
	struct rk_error **errors; // [input]
	bool *fatal;		  // [input]
	atomic_uint first_fatal;
};

rk_addends rk_addends_of(struct rk_arena *arena, const rk_names *paths, struct rk_profile *first)
{
	rk_addends inputs = {0};
	rk_each (path, paths)
		rk_push(arena, &inputs,
			(struct rk_addend){*path, 1, .opened = inputs.len ? NULL : first});
	return inputs;
}

struct rk_error *rk_addend_read(const struct rk_addend *input, struct rk_profile *out)
{
	if (!input->opened)
		return rk_profile_open(input->path, out);
	*out = *input->opened;
	*input->opened = (struct rk_profile){0};
	return NULL;
}

struct rk_error *rk_require_fdata(const struct rk_profile *profile)
{
	const struct rk_records *records = &profile->records;
	RK_TRY(rk_records_require_offsets(records));
	// YAML names a branch by its block's start, and BOLT ignores a record that ends where it
	// starts. Any other source must be an instruction, which only the binary can tell.
	rk_each (record, &records->list)
		if (profile->format == &rk_bolt_yaml && !records->samples && record->count &&
		    record->from.name == record->to.name &&
		    record->from.offset == record->to.offset)
			return rk_error_new("%s: a block of %s loops to itself, and BOLT would "
					    "drop that count from fdata that names only blocks; "
					    "give --binary BIN, or give BOLT the YAML",
					    profile->path,
					    records->names.text.data[record->from.name]);
	return NULL;
}

struct rk_error *rk_require_one_compiler(const struct rk_line_profile *first,
					 const struct rk_profile *other)
{
	if ((first->format == RK_LINES_GCC) == (other->lines.format == RK_LINES_GCC))
		return NULL;
	return rk_error_new(
		"%s: profiles for gcc and for clang do not mix; convert it with --format %s first",
		other->path, rk_format_of_lines(first)->name);
}

struct rk_error *rk_pack_snapshot(const struct rk_profile *pack, const char *path,
				  struct rk_snapshot *out)
{
	RK_SCRATCH scratch = {0};
	*out = pack->snapshot;
	if (!pack->modules.len)
		return NULL;
	uint32_t m = rk_module_named(&pack->modules, path);
	if (m == RK_NONE)
		return rk_error_new("%s is the pack of a product, and %s is not one of its "
				    "modules; give one of %s",
				    pack->path, path, rk_modules_words(&scratch, &pack->modules));
	*out = pack->modules.data[m].snapshot;
	return rk_snapshot_has_counts(out)
		       ? NULL
		       : rk_error_new("%s has no counts for %s", pack->path, path);
}

struct rk_error *rk_pack_flow(const struct rk_profile *pack, struct rk_binary *binary,
			      struct rk_flow *out)
{
	struct rk_snapshot snapshot;
	RK_TRY(rk_pack_snapshot(pack, binary->elf.path, &snapshot));
	return rk_error_wrap(rk_snapshot_flow(&snapshot, binary, out), "%s", pack->path);
}

// Fails for a kind of profile that this sum cannot take, whatever the other inputs are.
static struct rk_error *require_addable(const struct rk_summing *summing,
					const struct rk_profile *one)
{
	bool is_pack = one->model == RK_MODEL_SNAPSHOT;
	if (summing->unpack && !is_pack)
		return rk_error_new(
			"--new is for merging packs, and %s is none; make one of it with "
			"'rekindle pack', or for profiles of one build leave --new out",
			one->path);
	if (summing->notes && !rk_profile_counters(one))
		return rk_error_new("%s is %s, which no compiler's notes can place; give a "
				    ".profdata file or a folder of .gcda files",
				    one->path, rk_profile_noun(one));
	if (summing->binary && rk_profile_counters(one))
		return rk_profile_refusal(one);
	if (is_pack && !summing->unpack && !summing->binary && !summing->notes)
		return rk_error_new("%s is a pack, and packs merge by a carry onto one build; give "
				    "it as --new BIN, "
				    "or the build that all inputs are of as --binary BIN",
				    one->path);
	return one->model == RK_MODEL_LINES && summing->binary ? rk_profile_refusal(one) : NULL;
}

// Makes the profile one of records that fdata can hold, unless it is of lines, counters or values.
static struct rk_error *prepare(const struct rk_summing *summing, struct rk_profile *one)
{
	struct rk_binary *binary = summing->binary;
	if (summing->unpack)
		return summing->unpack(summing->context, one);
	if (summing->notes) {
		one->counters = *rk_profile_counters(one);
		one->counters.path = one->path;
		one->model = RK_MODEL_COUNTERS;
		const struct rk_notes *notes = &rk_noted(summing->notes)->notes;
		if (notes->compiler == RK_COMPILER_GCC && one->counters.compiler == RK_COMPILER_GCC)
			rk_gcda_adopt(notes, &one->counters);
		return rk_counters_require_fit(notes, &one->counters, summing->min_fit_percent);
	}
	if (one->model == RK_MODEL_SNAPSHOT) {
		RK_TRY(rk_pack_flow(one, binary, &one->flow));
		one->model = RK_MODEL_RECORDS;
		one->records = rk_flow_records(&one->arena, &one->flow);
		one->records.path = one->path;
		return NULL;
	}
	if (one->model == RK_MODEL_VALUES && binary)
		return rk_counted_require_binary(one->value_file, binary);
	if (one->model != RK_MODEL_RECORDS)
		return NULL;
	if (!binary && one->records.placing == RK_AT_ADDRESSES &&
	    (summing->keeps_addresses || one->format == &rk_raw))
		return NULL;
	if (!binary)
		return rk_require_fdata(one);
	RK_TRY(rk_records_place(&one->arena, binary, &one->records));
	return one->records.list.len
		       ? rk_records_require_fit(binary, &one->records, summing->min_fit_percent)
		       : NULL;
}

static struct rk_error *require_alike(const struct adding *a, const struct rk_profile *one)
{
	const struct rk_profile *sum = a->out;
	if (!sum->path)
		return NULL;
	if (one->model != sum->model)
		return rk_error_new(
			"%s is %s and %s is %s, which do not mix; merge each kind on its own",
			sum->path, rk_profile_noun(sum), one->path, rk_profile_noun(one));
	if (one->model == RK_MODEL_COUNTERS)
		return rk_counters_require_alike(&sum->counters, &one->counters);
	if (one->model == RK_MODEL_LINES)
		return rk_require_one_compiler(&sum->lines, one);
	return one->model == RK_MODEL_VALUES
		       ? rk_value_runs_require_alike(&sum->values, one->value_file)
		       : rk_records_require_alike(&a->kind, &one->records);
}

static struct rk_error *add(struct adding *a, struct partial_sum *partial,
			    const struct rk_profile *one, uint64_t weight)
{
	struct rk_profile *sum = a->out;
	if (one->model == RK_MODEL_RECORDS)
		rk_sum_add(&partial->arena, &partial->sum, &one->records, weight);
	else if (one->model == RK_MODEL_LINES)
		rk_lines_add_file(&sum->arena, &sum->lines, &one->lines, weight);
	else if (one->model == RK_MODEL_COUNTERS)
		RK_TRY(rk_counters_add(&sum->arena, &sum->counters, &one->counters, weight));
	else
		RK_TRY(rk_value_runs_add(&sum->values, one->value_file, weight));
	if (one->value_file && one->value_file->incomplete)
		rk_warn(a->pool, RK_COUNTED_INCOMPLETE, one->path);
	if (!sum->path) {
		sum->path = one->path;
		sum->format = one->format;
		sum->model = one->model;
	}
	return NULL;
}

// Sets `*misplaced` if the error is that of an input of the wrong kind.
static struct rk_error *read_and_add(struct adding *a, struct partial_sum *partial,
				     const struct rk_addend *input, bool *misplaced)
{
	const struct rk_summing *summing = a->summing;
	RK_CLEANUP(rk_profile_close) struct rk_profile one = {0};
	if (input->opened || summing->binary || summing->unpack || !a->kind.list.len) {
		RK_TRY(rk_addend_read(input, &one));
	} else {
		RK_CLEANUP(rk_profile_file_close) struct rk_profile_file file;
		RK_TRY(rk_profile_file_open(input->path, &file));
		if (file.format == &rk_fdata &&
		    rk_fdata_sum_add(&partial->arena, &partial->regular, &a->kind, file.bytes,
				     input->weight))
			return NULL;
		RK_TRY(rk_profile_read(&file, &one));
	}
	// Any lone word reads as an order, so that is a bad input, and no other kind.
	if (rk_profile_is_order(&one))
		return rk_profile_refusal(&one);
	struct rk_error *err = require_addable(summing, &one);
	if (!err) {
		RK_TRY(prepare(summing, &one));
		err = require_alike(a, &one);
	}
	*misplaced = err;
	return err ? err : add(a, partial, &one, input->weight);
}

static void add_input(void *context, struct rk_worker *worker, uint32_t item)
{
	struct adding *a = context;
	uint32_t i = a->first + item;
	if (i > atomic_load(&a->first_fatal))
		return;
	const struct rk_addend *input = &a->summing->inputs.data[i];
	a->errors[i] = read_and_add(a, &a->sums[worker->index], input, &a->fatal[i]);
	a->fatal[i] |= a->errors[i] && (!a->summing->skip_bad || input->required);
	// Racing threads may leave a later input here, which only costs some needless reading.
	if (a->fatal[i])
		atomic_store(&a->first_fatal, i);
}

static struct rk_error *settle_errors(struct adding *a)
{
	struct rk_error *err = NULL;
	for (uint32_t i = 0; i < a->summing->inputs.len; i++) {
		if (a->errors[i] && !a->fatal[i] && !err)
			rk_warn(a->pool, "left out: %s", a->errors[i]->message);
		if (a->fatal[i] && !err)
			err = a->errors[i];
		else
			rk_error_free(a->errors[i]);
	}
	return err || a->out->path ? err : rk_error_new("none of the inputs can be merged");
}

struct rk_error *rk_profiles_add(struct rk_pool *pool, const struct rk_summing *summing,
				 struct rk_profile *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_profile){0};
	uint32_t count = summing->inputs.len;
	struct partial_sum sums[RK_MAX_THREADS] = {0};
	struct adding a = {summing,
			   pool,
			   out,
			   sums,
			   .errors = rk_arena_array(&scratch, struct rk_error *, count),
			   .fatal = rk_arena_array(&scratch, bool, count),
			   .first_fatal = RK_NONE};
	// Work on a binary is parallel in itself.
	bool serial = summing->binary || summing->unpack;
	for (; a.first < count && (serial || !a.kind.list.len); a.first++) {
		add_input(&a, rk_pool_caller(pool), 0);
		a.kind = sums[0].sum.records;
	}
	rk_pool_run(pool, "merging", count - a.first, add_input, &a);
	struct rk_sum total = {0};
	for (uint32_t w = 0; w < pool->num_workers; w++) {
		if (sums[w].sum.records.path)
			rk_sum_add(&out->arena, &total, &sums[w].sum.records, 1);
		if (sums[w].regular.lines.len)
			rk_sum_add(&out->arena, &total, rk_fdata_sum_finish(&sums[w].regular), 1);
		rk_arena_deinit(&sums[w].arena);
	}
	out->records = total.records;
	rk_records_sort(&out->records);
	RK_TRY(settle_errors(&a));
	if (out->model == RK_MODEL_VALUES)
		return rk_value_runs_finish(&out->values);
	// One count file may be empty, as that of a child which only ran another program.
	if (summing->binary && !out->records.list.len && !out->records.memory.len)
		return rk_error_new("%s has no counts%s", out->path,
				    count > 1 ? ", and neither has any other input" : "");
	return NULL;
}
