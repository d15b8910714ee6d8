// The modes for edges and for paths.
//
// Edges: only the arcs off a spanning tree of greatest cost get counters (Knuth and Stevenson), and
// readers work out the rest. A sample does not conserve flow, so there every arc has one.
//
// Paths: each frame has a path number, which starts and arcs add to. Here too the arcs of a
// spanning tree need no code: each node has a potential, by which the number is off while control
// is there.
#include "arch/x86_64/encoding.h"
#include "binary/returning.h"
#include "instrument/instrument.h"
#include "instrument/weights.h"
#include "model/counted/plan.h"

#include <math.h>

// Paths are hashed past this many, and so many more for each edge of a jump table.
enum {
	PATH_SLOTS = 1024,
	PATH_SLOTS_PER_CASE = 64,
	MOST_PATH_SITES = 1 << 14,
};

struct counting {
	struct rk_instrumenting *job;
	bool paths;
	const uint8_t *returning;
	struct rk_function_choices *choices; // [function]
	uint32_t **potentials;		     // [function][node]
};

// What a function's points share.
struct plotted {
	const struct rk_function_choices *choices;
	struct rk_function_counters counters;
	struct rk_path_numbers numbers;
	const uint32_t *potential;
	// [node] the number so far, if only one path can be under way there, else RK_NONE.
	uint32_t *certain;
	bool *needs_number; // [node] a path from there can end where its number is not certain
};

static bool is_unsure(const struct counting *c, const struct rk_insn *insn)
{
	struct rk_binary *binary = c->job->binary;
	if (insn->kind != RK_INSN_CALL)
		return false;
	if (c->paths)
		return insn->callee != RK_NONE &&
		       (c->returning[insn->callee] == RK_RETURNS_TWICE ||
			!rk_function_returns(&binary->elf, &binary->symbols, insn->callee));
	return c->job->sample == 1 && (insn->callee == RK_NONE || insn->skips_entry ||
				       c->returning[insn->callee] != RK_RETURNS_ONCE);
}

static double *costs_of(struct rk_arena *arena, const struct counting *c, uint32_t f,
			const struct rk_count_graph *graph, const struct rk_shape *shape)
{
	struct rk_liveness liveness =
		rk_liveness_compute(arena, c->job->binary, f, (struct rk_liveness_facts){0});
	return rk_arc_costs(arena, graph, shape, &liveness,
			    c->job->profile ? c->job->profile->counts[f] : NULL);
}

static void choose_edges(struct rk_arena *scratch, const struct counting *c, uint32_t f,
			 const struct rk_count_graph *graph, const struct rk_shape *shape,
			 bool *counted)
{
	double *cost = costs_of(scratch, c, f, graph, shape);
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		cost[a] = graph->arcs.data[a].kind == RK_ARC_LOST ? INFINITY
			  : c->job->sample > 1			  ? -1
								  : cost[a];
	const bool *in_tree = rk_spanning_tree(scratch, graph, cost);
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		counted[a] = !in_tree[a];
}

// Along the tree's arcs, potentials differ by just what those are worth.
static uint32_t *find_potentials(struct rk_arena *arena, const struct rk_path_numbers *numbers,
				 double *cost)
{
	RK_SCRATCH scratch = {0};
	const struct rk_count_graph *graph = numbers->graph;
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		cost[a] = numbers->role[a] == RK_PATH_GOES_ON ? cost[a] : -1;
	const bool *in_tree = rk_spanning_tree(&scratch, graph, cost);
	uint32_t *ends = rk_arena_ids(&scratch, (size_t)2 * graph->arcs.len);
	for (size_t a = 0; a < graph->arcs.len; a++) {
		ends[2 * a] = in_tree[a] ? graph->arcs.data[a].from : RK_NONE;
		ends[2 * a + 1] = in_tree[a] ? graph->arcs.data[a].to : RK_NONE;
	}
	struct rk_groups at =
		rk_group_by(&scratch, ends, sizeof(*ends), 2 * graph->arcs.len, graph->num_nodes);
	uint32_t *potential = rk_arena_array(arena, uint32_t, graph->num_nodes);
	bool *seen = rk_arena_array(&scratch, bool, graph->num_nodes);
	rk_ids waiting = {0};
	for (uint32_t root = 0; root < graph->num_nodes; root++) {
		if (!seen[root])
			rk_push(&scratch, &waiting, root);
		while (waiting.len) {
			uint32_t n = waiting.data[--waiting.len];
			seen[n] = true;
			for (uint32_t k = at.first[n]; k < at.first[n + 1]; k++) {
				uint32_t other = ends[at.item[k] ^ 1],
					 worth = numbers->worth[at.item[k] / 2];
				if (seen[other])
					continue;
				potential[other] = potential[n] + (at.item[k] & 1 ? -worth : worth);
				rk_push(&scratch, &waiting, other);
			}
		}
	}
	return potential;
}

static uint32_t choose_path_slots(const struct rk_body *body, uint32_t num_paths)
{
	uint64_t most = PATH_SLOTS;
	for (uint32_t e = 0; e < body->num_edges; e++)
		most += body->edges[e].kind == RK_EDGE_TABLE ? PATH_SLOTS_PER_CASE : 0;
	if (num_paths <= RK_MIN(most, RK_MAX_PATH_SLOTS))
		return num_paths;
	uint32_t sites = PATH_SLOTS / 8;
	while (sites < body->num_edges && sites < MOST_PATH_SITES && 4 * sites < num_paths)
		sites *= 2;
	return 2 * sites;
}

static bool frames_are_known(const struct counting *c, uint32_t f,
			     const struct rk_count_graph *graph)
{
	for (uint32_t i = 0; i < graph->body->num_insns; i++)
		if (graph->node[i] != RK_NONE &&
		    rk_rewriter_frame_base(c->job->rewriter, f, i).reg == RK_NONE)
			return false;
	return true;
}

static void plan_function(void *context, struct rk_worker *worker, uint32_t f)
{
	struct counting *c = context;
	if (!rk_rewriter_moves(c->job->rewriter, f))
		return;
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = c->job->binary->bodies[f];
	bool *unsure = rk_arena_array(&scratch, bool, body->num_insns);
	for (uint32_t i = 0; i < body->num_insns; i++)
		unsure[i] = is_unsure(c, &body->insns[i]);
	struct rk_count_graph graph = rk_count_graph_of(&scratch, body, unsure);
	struct rk_shape shape = rk_shape_of(&scratch, body);
	bool *counted = rk_arena_array(&scratch, bool, graph.arcs.len);
	if (!c->paths) {
		choose_edges(&scratch, c, f, &graph, &shape, counted);
		c->choices[f] = rk_choices_make(&worker->arena, f, &graph, counted, NULL, 0);
		return;
	}
	if (!frames_are_known(c, f, &graph)) {
		rk_rewriter_leave(c->job->rewriter, f,
				  "no unwind table gives its frame as a register and an offset");
		return;
	}
	struct rk_path_numbers numbers =
		rk_number_paths(&scratch, &graph, &shape, c->job->sample > 1);
	// Those that start and do not end have been abandoned.
	for (uint32_t a = 0; a < graph.arcs.len; a++)
		counted[a] = numbers.role[a] == RK_PATH_STARTS;
	c->potentials[f] =
		find_potentials(&worker->arena, &numbers, costs_of(&scratch, c, f, &graph, &shape));
	c->choices[f] = rk_choices_make(&worker->arena, f, &graph, counted, &numbers,
					choose_path_slots(body, numbers.count));
}

static struct rk_error *plan(struct rk_instrumenting *job)
{
	uint32_t count = rk_binary_num_functions(job->binary);
	struct counting *c = job->state = rk_arena_new(job->arena, struct counting);
	*c = (struct counting){
		job, job->mode->id == RK_COUNTED_PATHS,
		rk_find_returning(job->arena, &job->binary->symbols, job->binary->bodies),
		rk_arena_array(job->arena, struct rk_function_choices, count),
		rk_arena_array(job->arena, uint32_t *, count)};
	rk_pool_run(job->binary->pool, "placing counters", count, plan_function, c);
	rk_plan all = {0};
	for (uint32_t f = 0; f < count; f++) {
		c->choices[f].first_counter = job->num_counters;
		job->num_counters += c->choices[f].num_counters;
		if (job->num_counters > RK_MAX_COUNTERS)
			return rk_error_new(
				"%s needs over %d counters; choose fewer functions with "
				"--function REGEX",
				job->binary->elf.path, RK_MAX_COUNTERS);
		if (rk_rewriter_moves(job->rewriter, f))
			rk_push(job->arena, &all, c->choices[f]);
	}
	job->plan = rk_plan_encode(job->arena, job->binary, &all);
	return NULL;
}

static bool is_hashed(const struct plotted *p)
{
	return p->choices->path_slots < p->numbers.count;
}

static void find_certain(struct rk_arena *scratch, struct plotted *p)
{
	const struct rk_path_numbers *numbers = &p->numbers;
	const struct rk_count_graph *graph = numbers->graph;
	p->certain = rk_arena_clone(scratch, numbers->start, graph->num_nodes);
	p->needs_number = rk_arena_array(scratch, bool, graph->num_nodes);
	bool *reached = rk_arena_array(scratch, bool, graph->num_nodes);
	rk_each (start, &numbers->starts)
		reached[rk_low(*start)] = true;
	rk_each (n, &numbers->order)
		for (uint32_t a = graph->first_arc[*n]; a < graph->first_arc[*n + 1]; a++) {
			uint32_t to = graph->arcs.data[a].to;
			if (numbers->role[a] != RK_PATH_GOES_ON)
				continue;
			p->certain[to] = reached[to] || p->certain[*n] == RK_NONE
						 ? RK_NONE
						 : p->certain[*n] + numbers->worth[a];
			reached[to] = true;
		}
	for (uint32_t k = numbers->order.len; k--;) {
		uint32_t n = numbers->order.data[k];
		p->needs_number[n] = p->certain[n] == RK_NONE || is_hashed(p);
		for (uint32_t a = graph->first_arc[n]; a < graph->first_arc[n + 1]; a++)
			p->needs_number[n] |= numbers->role[a] == RK_PATH_GOES_ON &&
					      p->needs_number[graph->arcs.data[a].to];
	}
}

static void *begin(void *context, struct rk_arena *scratch, uint32_t f)
{
	const struct rk_instrumenting *job = context;
	const struct counting *c = job->state;
	const struct rk_body *body = job->binary->bodies[f];
	struct plotted *p = rk_arena_new(scratch, struct plotted);
	p->choices = &c->choices[f];
	rk_choices_apply(scratch, p->choices, body, &p->counters);
	if (c->paths) {
		struct rk_shape shape = rk_shape_of(scratch, body);
		p->numbers = rk_number_paths(scratch, &p->counters.graph, &shape, job->sample > 1);
		p->potential = c->potentials[f];
		find_certain(scratch, p);
	}
	return p;
}

static uint32_t arc_at(const struct rk_count_graph *graph, const struct rk_point *point)
{
	switch (point->kind) {
	case RK_AT_ENTRY:
		return 0;
	case RK_AT_PAD:
		return graph->of_pad[point->index];
	case RK_BEFORE:
		return graph->of_losing[point->index];
	case RK_AFTER_CALL:
		return graph->of_return[point->index];
	case RK_ON_EDGE:
		return graph->of_edge[point->index];
	case RK_ON_LEAVING:
		return graph->of_leaving[point->index];
	default:
		return RK_NONE;
	}
}

// Where the indirect call or jump at the point takes its target from.
static struct rk_x86_operand target_at(const struct rk_binary *binary, const struct rk_point *point)
{
	uint64_t address = rk_insn_address(binary, point->function, point->insn);
	return rk_x86_target_of(rk_elf_bytes_at(&binary->elf, address), address);
}

static void insert_counters(void *context, struct rk_code *code, const struct rk_point *point)
{
	const struct rk_instrumenting *job = context;
	const struct plotted *p = point->state;
	uint32_t a = arc_at(&p->counters.graph, point), site = p->counters.of_site[point->insn];
	bool calls = point->body->insns[point->insn].kind == RK_INSN_CALL;
	if (a != RK_NONE && p->counters.of_arc[a] != RK_NONE)
		rk_probe_count(code, &job->probing, point->live, p->counters.of_arc[a]);
	// Value tables have no use for targets, and counters without keys simply add up.
	if (site != RK_NONE && job->mode->id != RK_COUNTED_VALUES &&
	    point->kind == (calls ? RK_BEFORE : RK_ON_LEAVING))
		rk_probe_target(code, &job->probing, point->live, target_at(job->binary, point),
				site);
}

static struct rk_frame_base frame_at(const struct rk_instrumenting *job,
				     const struct rk_point *point)
{
	return rk_rewriter_frame_base(job->rewriter, point->function, point->insn);
}

static void start_path(const struct rk_instrumenting *job, struct rk_code *code,
		       const struct rk_point *point, uint32_t node)
{
	const struct plotted *p = point->state;
	if (p->needs_number[node])
		rk_probe_path(code, &job->probing, point->live, frame_at(job, point), RK_X86_STORE,
			      p->numbers.start[node] - p->potential[node]);
}

static void end_path(const struct rk_instrumenting *job, struct rk_code *code,
		     const struct rk_point *point, uint32_t node, uint32_t worth)
{
	const struct plotted *p = point->state;
	if (!is_hashed(p) && p->certain[node] != RK_NONE) {
		rk_probe_count(code, &job->probing, point->live,
			       p->counters.first_path + p->certain[node] + worth);
		return;
	}
	struct rk_path_end end = {frame_at(job, point), p->potential[node] + worth,
				  p->counters.first_path, p->choices->path_slots,
				  is_hashed(p) ? p->choices->path_slots / 2 : 0};
	rk_probe_path_end(code, &job->probing, point->live, &end);
}

static void insert_paths(void *context, struct rk_code *code, const struct rk_point *point)
{
	const struct rk_instrumenting *job = context;
	const struct plotted *p = point->state;
	insert_counters(context, code, point);
	uint32_t a = arc_at(&p->counters.graph, point);
	if (a == RK_NONE)
		return;
	const struct rk_arc *arc = &p->counters.graph.arcs.data[a];
	uint32_t role = p->numbers.role[a], worth = p->numbers.worth[a],
		 more = worth + p->potential[arc->from] - p->potential[arc->to];
	if (role == RK_PATH_GOES_ON && more && p->needs_number[arc->to])
		rk_probe_path(code, &job->probing, point->live, frame_at(job, point), RK_X86_ADD,
			      more);
	if (role & RK_PATH_ENDS)
		end_path(context, code, point, arc->from, worth);
	if (role & RK_PATH_STARTS)
		start_path(context, code, point, arc->to);
}

static void resume_paths(void *context, struct rk_code *code, const struct rk_point *point)
{
	const struct plotted *p = point->state;
	start_path(context, code, point, p->counters.graph.node[point->insn]);
}

const struct rk_mode rk_mode_edges = {RK_COUNTED_EDGES, true, plan, begin,
				      .insert = insert_counters};
const struct rk_mode rk_mode_paths = {RK_COUNTED_PATHS,	     true, plan, begin, insert_paths,
				      .resume = resume_paths};
