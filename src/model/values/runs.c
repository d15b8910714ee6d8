#include "model/values/runs.h"

#include "model/records.h"

// Records are summed, and their memory is freed, when there are this many times more of them.
enum {
	GROWTH = 4
};

struct rk_error *rk_value_runs_require_alike(const struct rk_value_runs *runs,
					     const struct rk_counted *file)
{
	const struct rk_counted_header *ours = &runs->header, *theirs = &file->header;
	if (runs->first && ours->binary != theirs->binary)
		return rk_error_new(
			"%s and %s were counted on different binaries; give the runs of one",
			runs->first, file->path);
	if (runs->first && (ours->options != theirs->options || ours->sample != theirs->sample))
		return rk_error_new(
			"%s and %s differ in --pointer-values, --floats or --sample; give "
			"runs that were instrumented alike",
			runs->first, file->path);
	return NULL;
}

static void move_out(struct rk_value_runs *runs)
{
	RK_SCRATCH old = runs->arena;
	runs->arena = (struct rk_arena){0};
	rk_vec_keep(&runs->arena, &runs->counts);
	rk_each (calls, &runs->counts) {
		calls->streams =
			rk_arena_clone(&runs->arena, calls->streams, rk_value_num_streams(calls));
		for (uint32_t i = 0; i < rk_value_num_streams(calls); i++)
			rk_vec_keep(&runs->arena, &calls->streams[i].top);
	}
	runs->summed = runs->counts.len;
	runs->plan.data = rk_arena_clone(&runs->arena, runs->plan.data, runs->plan.len);
	runs->counters = rk_arena_clone(&runs->arena, runs->counters, runs->header.num_counters);
}

static void add_edges(struct rk_value_runs *runs, const struct rk_counted *file, uint64_t weight)
{
	if (file->header.checksum != runs->header.checksum ||
	    file->header.num_counters != runs->header.num_counters) {
		runs->header.num_counters = 0;
		runs->plan.len = 0;
	}
	rk_each (chunk, &file->chunks)
		for (uint32_t i = 0;
		     chunk->kind == RK_CHUNK_COUNTERS && i < runs->header.num_counters; i++)
			runs->counters[i] =
				rk_count_add(runs->counters[i],
					     rk_count_times(rk_chunk_counter(chunk, i), weight));
}

struct rk_error *rk_value_runs_add(struct rk_value_runs *runs, const struct rk_counted *file,
				   uint64_t weight)
{
	if (file->header.num_counters > RK_MAX_COUNTERS)
		return rk_error_new("%s is damaged: it has too many counters", file->path);
	rk_value_counts own = {0};
	rk_each (chunk, &file->chunks)
		if (chunk->kind == RK_CHUNK_VALUES)
			RK_TRY(rk_error_wrap(
				rk_value_counts_parse(&runs->arena, chunk->bytes, weight, &own),
				"%s", file->path));
	RK_TRY(rk_error_wrap(rk_value_counts_sum(&runs->arena, &own), "%s", file->path));
	if (!runs->first) {
		runs->first = file->path;
		runs->header = file->header;
		runs->plan = (struct rk_str){
			rk_arena_clone(&runs->arena, file->plan.data, file->plan.len),
			file->plan.len};
		runs->counters = rk_arena_array(&runs->arena, uint64_t, file->header.num_counters);
	}
	add_edges(runs, file, weight);
	rk_value_counts_close_run(&own);
	runs->num_runs += own.len > 0;
	rk_each (calls, &own)
		rk_push(&runs->arena, &runs->counts, *calls);
	if (runs->counts.len / GROWTH > RK_MAX(runs->summed, own.len)) {
		RK_TRY(rk_value_counts_sum(&runs->arena, &runs->counts));
		move_out(runs);
	}
	return NULL;
}

struct rk_error *rk_value_runs_finish(struct rk_value_runs *runs)
{
	if (!runs->counts.len)
		return rk_error_new(
			"%s holds no calls: no instrumented function with parameters ran",
			runs->first);
	return rk_value_counts_sum(&runs->arena, &runs->counts);
}

struct rk_counted rk_value_runs_edges(const struct rk_value_runs *runs,
				      struct rk_counted_chunk *chunk)
{
	uint32_t count = runs->header.num_counters;
	*chunk =
		(struct rk_counted_chunk){RK_CHUNK_COUNTERS, .bytes = {(const char *)runs->counters,
								       count * sizeof(uint64_t)}};
	return (struct rk_counted){runs->first, runs->header, runs->plan,
				   .chunks = {chunk, count > 0, 1}};
}

void rk_value_runs_write(FILE *stream, const struct rk_value_runs *runs)
{
	RK_SCRATCH scratch = {0};
	struct rk_counted_chunk edges;
	struct rk_counted file = rk_value_runs_edges(runs, &edges);
	rk_push(&scratch, &file.chunks,
		(struct rk_counted_chunk){
			RK_CHUNK_VALUES, .bytes = rk_value_counts_encode(&scratch, &runs->counts)});
	rk_counted_write(stream, &file);
}

void rk_value_runs_close(struct rk_value_runs *runs)
{
	rk_arena_deinit(&runs->arena);
}
