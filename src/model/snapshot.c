#include "model/snapshot.h"

#include "base/file.h"
#include "model/source_check.h"

static const char *copy(struct rk_arena *arena, const char *text)
{
	return rk_str_dup(arena, rk_str(text));
}

static void take_functions(struct rk_arena *arena, const struct rk_flow *flow,
			   struct rk_snapshot *out)
{
	const struct rk_program *program = flow->program;
	out->num_functions = rk_num_functions(program);
	out->functions = rk_arena_array(arena, struct rk_old_function, out->num_functions);
	for (uint32_t f = 0; f < out->num_functions; f++) {
		const struct rk_function *function = rk_program_function(program, f);
		struct rk_old_function *old = &out->functions[f];
		bool same_unit = f && function->unit == function[-1].unit;
		*old = (struct rk_old_function){.name = copy(arena, function->name),
						.unit = same_unit ? old[-1].unit
								  : copy(arena, function->unit),
						.ordinal = function->ordinal,
						.size = function->size,
						.is_fragment = !rk_program_has_body(program, f),
						.counts = flow->counts[f]};
		if (old->counts) {
			old->instance = rk_program_instance(flow->program, f);
			old->body = program->bodies[f];
			old->weight = rk_counts_weight(old->body, old->counts);
			out->weight += old->weight;
		}
	}
	out->aliases = rk_arena_array(arena, struct rk_symbol,
				      program->symbols->names.len - out->num_functions);
	rk_each (symbol, &program->symbols->names)
		if (!symbol->offset &&
		    strcmp(symbol->name, out->functions[symbol->function].name) != 0)
			out->aliases[out->num_aliases++] =
				(struct rk_symbol){copy(arena, symbol->name), symbol->function, 0};
}

struct line_use {
	const struct rk_snapshot *snapshot;
	rk_keys *lines; // [function] file and line, each once
};

static void list_lines(void *context, struct rk_worker *worker, uint32_t f)
{
	struct line_use *use = context;
	const struct rk_body *body = use->snapshot->functions[f].body;
	if (!body)
		return;
	RK_SCRATCH scratch = {0};
	use->lines[f] = rk_body_lines(&scratch, body);
	rk_vec_keep(&worker->arena, &use->lines[f]);
}

static void keep_used_lines(struct rk_snapshot *snapshot, const rk_keys *used)
{
	RK_SCRATCH scratch = {0};
	bool **keep = rk_arena_array(&scratch, bool *, snapshot->num_files);
	for (uint32_t file = 0; file < snapshot->num_files; file++)
		keep[file] = rk_arena_array(&scratch, bool, snapshot->files[file].text.num_lines);
	for (uint32_t f = 0; f < snapshot->num_functions; f++)
		rk_each (line, &used[f])
			if (rk_low(*line) <= snapshot->files[rk_high(*line)].text.num_lines)
				keep[rk_high(*line)][rk_low(*line) - 1] = true;
	for (uint32_t file = 0; file < snapshot->num_files; file++) {
		struct rk_text *text = &snapshot->files[file].text;
		for (uint32_t i = 0; i < text->num_lines; i++)
			if (!keep[file][i])
				text->lines[i] = (struct rk_str){0};
	}
}

static struct rk_error *take_sources(const struct rk_program *program,
				     const struct rk_tree *sources, struct rk_snapshot *out)
{
	struct rk_pool *pool = program->pool;
	RK_SCRATCH scratch = {0};
	struct line_use use = {out, rk_arena_array(&scratch, rk_keys, out->num_functions)};
	rk_pool_run(pool, "listing source lines", out->num_functions, list_lines, &use);
	bool *wanted = rk_arena_array(&scratch, bool, out->num_files);
	for (uint32_t f = 0; f < out->num_functions; f++)
		rk_each (line, &use.lines[f])
			wanted[rk_high(*line)] = true;
	RK_TRY(rk_tree_read(sources, pool, out->files, wanted, out->num_files));
	rk_sources_check(program, out->files);
	keep_used_lines(out, use.lines);
	return NULL;
}

struct rk_error *rk_snapshot_take(const struct rk_flow *flow, const struct rk_tree *sources,
				  struct rk_snapshot *out)
{
	struct rk_pool *pool = flow->program->pool;
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	const struct rk_strings *paths = flow->program->files;
	*out = (struct rk_snapshot){.binary = copy(arena, rk_path_base(flow->program->path)),
				    .arch = flow->program->arch,
				    .has_sources = sources->directory != NULL,
				    .gaps = rk_program_gaps(flow->program),
				    .num_files = paths->text.len,
				    .fit_percent = rk_flow_fit_percent(flow),
				    .sparse = flow->sparse,
				    .counters = flow->counters};
	take_functions(arena, flow, out);
	out->files = rk_arena_array(arena, struct rk_source_file, out->num_files);
	for (uint32_t file = 0; file < out->num_files; file++)
		out->files[file].path = copy(arena, paths->text.data[file]);
	return sources->directory ? take_sources(flow->program, sources, out) : NULL;
}

void rk_snapshot_drop_sources(struct rk_snapshot *snapshot)
{
	for (uint32_t file = 0; file < snapshot->num_files; file++)
		snapshot->files[file] = (struct rk_source_file){.path = snapshot->files[file].path};
}

bool rk_snapshot_has_counts(const struct rk_snapshot *snapshot)
{
	for (uint32_t f = 0; f < snapshot->num_functions; f++)
		if (snapshot->functions[f].body)
			return true;
	return false;
}
