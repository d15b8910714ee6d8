#include "model/counted/read.h"

#include "binary/binary.h"

// No counter gets this far, so one that did is damaged.
#define IMPOSSIBLE_COUNT ((int64_t)1 << 56)

struct keyed {
	uint64_t site, key, count;
	uint64_t bias;
};

typedef RK_VEC(struct keyed) key_list;

struct reading {
	struct rk_binary *binary;
	const struct rk_counted *files;
	uint32_t num_files;
	struct rk_counted_profile *profile;
	uint64_t *sums;	  // [counter]
	key_list tallies; // by site and key
	rk_keys sites;	  // [tally]
	rk_plan ran;
	atomic_bool misfit, *impossible;
};

static bool add_chunk(struct rk_arena *scratch, struct reading *r,
		      const struct rk_counted_chunk *chunk)
{
	uint32_t num_counters = r->profile->header.num_counters;
	for (uint32_t i = 0; chunk->kind == RK_CHUNK_COUNTERS && i < num_counters; i++)
		r->sums[i] += rk_chunk_counter(chunk, i);
	struct rk_key_tally tally;
	for (size_t at = 0;
	     chunk->kind == RK_CHUNK_TALLIES && at + sizeof(tally) <= chunk->bytes.len;
	     at += sizeof(tally)) {
		memcpy(&tally, chunk->bytes.data + at, sizeof(tally));
		if (!tally.count)
			continue;
		if (tally.site >= num_counters)
			return false;
		rk_push(scratch, &r->tallies,
			(struct keyed){tally.site, tally.key, tally.count, chunk->bias});
	}
	return true;
}

static int compare_tallies(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;
	return a->site != b->site ? RK_COMPARE(a->site, b->site) : RK_COMPARE(a->key, b->key);
}

static struct rk_error *damaged(const struct rk_counted *file)
{
	return rk_error_new(
		"%s is damaged: it has counts that cannot be; run the instrumented program again",
		file->path);
}

static struct rk_error *add_files(struct rk_arena *scratch, struct reading *r)
{
	for (const struct rk_counted *file = r->files; file < r->files + r->num_files; file++) {
		RK_TRY(rk_counted_require_binary(file, r->binary));
		if (file->header.checksum != r->files->header.checksum ||
		    file->header.num_counters != r->files->header.num_counters)
			return rk_error_new("%s and %s come from programs that were instrumented "
					    "differently; 'rekindle merge' adds up their edges",
					    r->files->path, file->path);
		rk_each (chunk, &file->chunks)
			if (!add_chunk(scratch, r, chunk))
				return damaged(file);
	}
	rk_vec_sort(&r->tallies, compare_tallies);
	rk_each (tally, &r->tallies)
		rk_push(scratch, &r->sites, tally->site);
	return NULL;
}

static uint32_t first_tally(const struct reading *r, uint32_t site)
{
	return rk_keys_lower_bound(r->sites.data, r->sites.len, site);
}

static bool has_run(const struct reading *r, const struct rk_function_choices *choices)
{
	uint32_t end = choices->first_counter + choices->num_counters;
	for (uint32_t i = choices->first_counter; i < end; i++)
		if (r->sums[i])
			return true;
	return first_tally(r, choices->first_counter) != first_tally(r, end);
}

static uint64_t scaled(const struct reading *r, int64_t count)
{
	if (count >= IMPOSSIBLE_COUNT || count <= -IMPOSSIBLE_COUNT)
		*r->impossible = true;
	return count > 0 ? rk_count_times((uint64_t)count, r->profile->header.sample) : 0;
}

// Appends the keys of one site. They may repeat.
static void list_keys(struct rk_arena *arena, const struct reading *r, uint32_t site,
		      key_list *keys)
{
	for (uint32_t k = 0; r->sums[site + 1] && k < r->num_files; k++)
		rk_each (chunk, &r->files[k].chunks)
			if (chunk->kind == RK_CHUNK_COUNTERS && rk_chunk_counter(chunk, site + 1))
				rk_push(arena, keys,
					(struct keyed){site, rk_chunk_counter(chunk, site),
						       rk_chunk_counter(chunk, site + 1),
						       chunk->bias});
	for (uint32_t t = first_tally(r, site); t < r->sites.len && r->sites.data[t] == site; t++)
		rk_push(arena, keys, r->tallies.data[t]);
}

static void add_targets(struct rk_arena *arena, const struct reading *r, rk_call_list *calls,
			uint32_t insn, uint32_t site)
{
	RK_SCRATCH scratch = {0};
	key_list targets = {0};
	list_keys(&scratch, r, site, &targets);
	rk_each (target, &targets) {
		uint32_t callee = rk_keys_find(r->binary->symbols.addresses,
					       rk_binary_num_functions(r->binary),
					       target->key - target->bias);
		rk_push(arena, calls,
			(struct rk_call){insn, callee, scaled(r, (int64_t)target->count)});
	}
}

// `runs` is by node.
static struct rk_counts *make_counts(struct rk_arena *arena, const struct reading *r,
				     const struct rk_function_counters *counters,
				     const int64_t *flow, const int64_t *runs)
{
	const struct rk_count_graph *graph = &counters->graph;
	const struct rk_body *body = graph->body;
	struct rk_counts *counts = rk_counts_new(arena, body);
	counts->entry = scaled(r, flow[0]);
	for (uint32_t e = 0; e < body->num_edges; e++)
		if (graph->of_edge[e] != RK_NONE)
			counts->edge[e] = scaled(r, flow[graph->of_edge[e]]);
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (graph->node[i] == RK_NONE)
			continue;
		if (i == body->blocks[insn->block].first_insn)
			counts->block[insn->block] = scaled(r, runs[graph->node[i]]);
		uint64_t count = insn->kind == RK_INSN_CALL ? scaled(r, runs[graph->node[i]])
				 : graph->of_leaving[i] != RK_NONE
					 ? scaled(r, flow[graph->of_leaving[i]])
					 : 0;
		if (insn->callee != RK_NONE && count)
			rk_push(arena, &counts->calls, (struct rk_call){i, insn->callee, count});
		else if (counters->of_site[i] != RK_NONE && rk_insn_calls(body, insn))
			add_targets(arena, r, &counts->calls, i, counters->of_site[i]);
	}
	rk_calls_normalize(&counts->calls);
	return counts;
}

static int64_t sum_of(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void add_path(struct rk_arena *arena, struct rk_counted_function *function, uint64_t number,
		     uint64_t count)
{
	// A switch of stacks between threads can leave a path with any number.
	if (!count || number >= function->numbers.count)
		return;
	if (!function->paths.len || rk_last(&function->paths)->number != number)
		rk_push(arena, &function->paths,
			(struct rk_path_count){.number = (uint32_t)number});
	rk_last(&function->paths)->count = rk_count_add(rk_last(&function->paths)->count, count);
}

static void walk_paths(struct rk_arena *arena, const struct reading *r,
		       const struct rk_function_choices *choices,
		       struct rk_counted_function *function, int64_t *flow, int64_t *runs)
{
	RK_SCRATCH scratch = {0};
	const struct rk_count_graph *graph = &function->counters.graph;
	uint32_t first = function->counters.first_path;
	bool hashed = choices->path_slots < function->numbers.count;
	key_list keys = {0};
	for (uint32_t p = 0; !hashed && p < choices->path_slots; p++)
		add_path(arena, function, p, r->sums[first + p]);
	for (uint32_t p = 0; hashed && p + 1 < choices->path_slots; p += 2)
		list_keys(&scratch, r, first + p, &keys);
	// A number always hashes to the same site.
	rk_vec_sort(&keys, compare_tallies);
	rk_each (key, &keys)
		add_path(arena, function, key->key - 1, key->count);
	uint32_t *length = rk_arena_array(&scratch, uint32_t, graph->num_nodes);
	for (uint32_t i = 0; i < graph->body->num_insns; i++)
		if (graph->node[i] != RK_NONE)
			length[graph->node[i]]++;
	rk_ids arcs = {0};
	rk_each (path, &function->paths) {
		rk_path_arcs(&scratch, &function->numbers, path->number, &arcs);
		rk_each (a, &arcs) {
			uint32_t from = graph->arcs.data[*a].from;
			flow[*a] = sum_of(flow[*a], (int64_t)path->count);
			runs[from] = sum_of(runs[from], (int64_t)path->count);
			path->length += length[from];
		}
		path->count = scaled(r, (int64_t)path->count);
	}
	uint64_t open = 0;
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		if (graph->arcs.data[a].kind != RK_ARC_EDGE)
			open += function->numbers.role[a] == RK_PATH_STARTS ? (uint64_t)flow[a]
									    : -(uint64_t)flow[a];
	function->abandoned = r->profile->header.sample == 1 && open < RK_COUNT_MAX ? open : 0;
}

static void read_function(void *context, struct rk_worker *worker, uint32_t item)
{
	struct reading *r = context;
	const struct rk_function_choices *choices = &r->ran.data[item];
	struct rk_counted_function *function = &r->profile->functions.data[item];
	const struct rk_count_graph *graph = &function->counters.graph;
	const struct rk_body *body = r->binary->bodies[choices->function];
	bool paths = r->profile->header.mode == RK_COUNTED_PATHS;
	RK_SCRATCH scratch = {0};
	function->function = choices->function;
	if (!body || !rk_choices_apply(&worker->arena, choices, body, &function->counters)) {
		r->misfit = true;
		return;
	}
	if (paths) {
		struct rk_shape shape = rk_shape_of(&scratch, body);
		function->numbers = rk_number_paths(&worker->arena, graph, &shape,
						    r->profile->header.sample > 1);
	}
	if (choices->check != rk_choices_check(graph, paths ? &function->numbers : NULL)) {
		r->misfit = true;
		return;
	}
	int64_t *flow = rk_arena_array(&scratch, int64_t, graph->arcs.len),
		*runs = rk_arena_array(&scratch, int64_t, graph->num_nodes);
	bool *known = rk_arena_array(&scratch, bool, graph->arcs.len);
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		if ((known[a] = function->counters.of_arc[a] != RK_NONE))
			flow[a] = (int64_t)r->sums[function->counters.of_arc[a]];
	if (paths) {
		walk_paths(&worker->arena, r, choices, function, flow, runs);
	} else {
		rk_count_graph_solve(graph, known, flow);
		for (uint32_t a = 0; a < graph->arcs.len; a++)
			runs[graph->arcs.data[a].to] =
				sum_of(runs[graph->arcs.data[a].to], flow[a]);
	}
	r->profile->flow.counts[choices->function] =
		make_counts(&worker->arena, r, &function->counters, flow, runs);
}

static struct rk_error *misfit(const struct reading *r)
{
	return rk_error_new("%s does not go with the functions that this rekindle finds in %s; "
			    "give the same symbols, and use the rekindle that instrumented it",
			    r->files->path, r->binary->elf.path);
}

struct rk_error *rk_counted_read(struct rk_binary *binary, const struct rk_counted *files,
				 uint32_t num_files, struct rk_counted_profile *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_counted_profile){files->header, .flow = rk_flow_new(&binary->program)};
	atomic_bool impossible = false;
	struct reading r = {binary, files, num_files, .profile = out, .impossible = &impossible};
	rk_plan plan;
	RK_TRY(rk_counted_require_binary(files, binary));
	if (out->header.num_counters > RK_MAX_COUNTERS ||
	    !rk_plan_decode(&scratch, binary, files->plan, out->header.num_counters, &plan))
		return misfit(&r);
	r.sums = rk_arena_array(&scratch, uint64_t, out->header.num_counters);
	RK_TRY(add_files(&scratch, &r));
	for (uint32_t i = 0; i < num_files; i++)
		if (files[i].incomplete && binary->pool->warn)
			binary->pool->warn(RK_COUNTED_INCOMPLETE, files[i].path);
	rk_ids functions = {0};
	rk_each (choices, &plan) {
		if (has_run(&r, choices)) {
			rk_push(&scratch, &r.ran, *choices);
			rk_push(&scratch, &functions, choices->function);
		}
	}
	RK_TRY(rk_binary_load(binary, functions.data, functions.len));
	out->num_instrumented = plan.len;
	out->flow.checked = out->flow.fitting = 1;
	out->flow.sparse = out->header.sample > 1;
	out->functions.len = out->functions.cap = functions.len;
	out->functions.data = rk_arena_array(&rk_pool_caller(binary->pool)->arena,
					     struct rk_counted_function, functions.len);
	rk_pool_run(binary->pool, "working out counts", functions.len, read_function, &r);
	if (*r.impossible && num_files > 1)
		return rk_error_new(
			"one of the count files is damaged; 'rekindle merge' says which");
	return r.misfit ? misfit(&r) : *r.impossible ? damaged(files) : NULL;
}

void rk_counted_path(struct rk_arena *arena, const struct rk_counted_function *function,
		     uint32_t number, rk_ids *insns)
{
	const struct rk_count_graph *graph = &function->counters.graph;
	rk_ids arcs = {0};
	rk_path_arcs(arena, &function->numbers, number, &arcs);
	struct rk_groups by_node = rk_group_by(arena, graph->node, sizeof(*graph->node),
					       graph->body->num_insns, graph->num_nodes);
	rk_each (a, &arcs) {
		uint32_t node = graph->arcs.data[*a].from;
		for (uint32_t k = by_node.first[node]; k < by_node.first[node + 1]; k++)
			rk_push(arena, insns, by_node.item[k]);
	}
}

struct rk_error *rk_counted_place(struct rk_arena *arena, struct rk_binary *binary,
				  struct rk_records *records)
{
	struct rk_counted_profile profile;
	const struct rk_counted *file = records->counted;
	RK_TRY(rk_counted_read(binary, file, 1, &profile));
	*records = rk_flow_records(arena, &profile.flow);
	records->path = file->path;
	records->counted = file;
	return NULL;
}
