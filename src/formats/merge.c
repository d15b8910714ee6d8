// The first good input settles the kind. The rest go into one sum for each thread; saturating
// addition does not depend on order, so neither does the result.
#include "formats/merge.h"

#include "formats/fdata_sum.h"
#include "formats/reader.h"
#include "model/flow.h"
#include "model/place.h"

struct partial_sum {
	_Alignas(64) struct rk_arena arena;
	struct rk_sum sum;
	struct rk_fdata_sum regular; // of the files that needed no parsing
};

struct merging {
	struct rk_merge *merge;
	struct partial_sum *sums; // [worker]
	struct rk_records kind;	  // of the first input with branches or samples; only its flags
	uint32_t first;		  // input of the parallel loop
	struct rk_error **errors; // [input]
	bool *fatal;		  // [input]
	atomic_uint first_fatal;
};

// Sets `*added` if the input went straight into the sum, and `out` if not.
static struct rk_error *read_input(const struct merging *m, struct partial_sum *partial,
				   const struct rk_merge_input *input, struct rk_arena *arena,
				   bool *added, struct rk_records *out)
{
	const struct rk_merge *merge = m->merge;
	if (merge->read)
		return merge->read(merge->context, arena, input->path, out);
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	RK_TRY(rk_profile_open(input->path, &file));
	*added = !merge->binary && m->kind.list.len && file.format == RK_FORMAT_FDATA &&
		 rk_fdata_sum_add(&partial->arena, &partial->regular, &m->kind, file.bytes,
				  input->weight);
	if (*added)
		return NULL;
	if (!merge->binary)
		return rk_profile_records_for_bolt(arena, &file, out);
	RK_TRY(rk_profile_records(arena, &file, out));
	RK_TRY(rk_records_place(arena, merge->binary, out));
	return out->list.len ? rk_records_require_fit(merge->binary, out, merge->min_fit_percent)
			     : NULL;
}

static void add_input(void *context, struct rk_worker *worker, uint32_t item)
{
	struct merging *m = context;
	uint32_t i = m->first + item;
	if (i > atomic_load(&m->first_fatal))
		return;
	RK_SCRATCH scratch = {0};
	const struct rk_merge_input *input = &m->merge->inputs[i];
	struct partial_sum *partial = &m->sums[worker->index];
	struct rk_records records;
	bool added = false;
	if ((m->errors[i] = read_input(m, partial, input, &scratch, &added, &records)))
		m->fatal[i] = !m->merge->skip_bad || input->required;
	else if (added)
		return;
	else if ((m->errors[i] = rk_records_require_alike(&m->kind, &records)))
		m->fatal[i] = true;
	else
		rk_sum_add(&partial->arena, &partial->sum, &records, input->weight);
	// Racing threads may leave a later input here, which only costs some needless reading.
	if (m->fatal[i])
		atomic_store(&m->first_fatal, i);
}

static struct rk_error *settle_errors(struct rk_arena *arena, struct merging *m)
{
	struct rk_error *err = NULL;
	uint32_t num_bad = 0;
	for (uint32_t i = 0; i < m->merge->num_inputs; i++) {
		if (m->fatal[i] && !err) {
			err = m->errors[i];
		} else if (m->errors[i]) {
			if (!m->fatal[i])
				m->merge->inputs[i].failure =
					rk_str_dup(arena, rk_str(m->errors[i]->message));
			rk_error_free(m->errors[i]);
			num_bad++;
		}
	}
	if (!err && num_bad == m->merge->num_inputs)
		return rk_error_new("none of the inputs can be merged");
	return err;
}

struct rk_error *rk_merge_run(struct rk_arena *arena, struct rk_pool *pool, struct rk_merge *merge,
			      struct rk_records *out)
{
	RK_SCRATCH scratch = {0};
	struct partial_sum sums[RK_MAX_THREADS] = {0};
	struct merging m = {.merge = merge,
			    .sums = sums,
			    .errors =
				    rk_arena_array(&scratch, struct rk_error *, merge->num_inputs),
			    .fatal = rk_arena_array(&scratch, bool, merge->num_inputs),
			    .first_fatal = RK_NONE};
	// Work on a binary is parallel in itself.
	bool serial = merge->binary || merge->read;
	for (; m.first < merge->num_inputs && (serial || !m.kind.list.len); m.first++) {
		add_input(&m, rk_pool_caller(pool), 0);
		m.kind = sums[0].sum.records;
	}
	rk_pool_run(pool, "merging", merge->num_inputs - m.first, add_input, &m);
	struct rk_sum total = {0};
	for (uint32_t w = 0; w < pool->num_workers; w++) {
		if (sums[w].sum.records.path)
			rk_sum_add(arena, &total, &sums[w].sum.records, 1);
		if (sums[w].regular.lines.len)
			rk_sum_add(arena, &total, rk_fdata_sum_finish(&sums[w].regular), 1);
		rk_arena_deinit(&sums[w].arena);
	}
	*out = total.records;
	rk_records_sort(out);
	RK_TRY(settle_errors(arena, &m));
	// One count file may be empty, as that of a child which only ran another program.
	if (merge->binary && !out->list.len && !out->memory.len)
		return rk_error_new("%s has no counts%s", merge->inputs->path,
				    merge->num_inputs > 1 ? ", and neither has any other input"
							  : "");
	return NULL;
}
