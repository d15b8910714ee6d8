#include "model/overlap.h"

#include "model/unpack.h"

#include <math.h>

struct totals {
	double edges, blocks;
};

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

double rk_agreement_precision(const struct rk_agreement *a)
{
	return ratio((double)a->both, (double)(a->both + a->only_test));
}

double rk_agreement_recall(const struct rk_agreement *a)
{
	return ratio((double)a->both, (double)(a->both + a->only_reference));
}

double rk_agreement_f1(const struct rk_agreement *a)
{
	return ratio(2 * (double)a->both, (double)(2 * a->both + a->only_test + a->only_reference));
}

static void tally(struct rk_agreement *agreement, bool in_test, bool in_reference)
{
	agreement->both += in_test && in_reference;
	agreement->only_test += in_test && !in_reference;
	agreement->only_reference += !in_test && in_reference;
}

// One function in both profiles.
struct pair {
	const char *name;
	const struct rk_body *body;
	const struct rk_counts *test, *reference;
};

typedef RK_VEC(struct pair) pair_list;

static void add_pair(struct rk_arena *arena, pair_list *pairs, struct pair pair)
{
	if (pair.reference ? !pair.reference->opaque : pair.test != NULL)
		rk_push(arena, pairs, pair);
}

static double edge_count(const struct rk_counts *counts, uint32_t e)
{
	return counts ? (double)counts->edge[e] : 0;
}

static double block_count(const struct rk_counts *counts, uint32_t b)
{
	return counts ? (double)counts->block[b] : 0;
}

static void add_totals(const struct rk_body *body, const struct rk_counts *counts,
		       struct totals *totals)
{
	for (uint32_t e = 0; e < body->num_edges; e++)
		totals->edges += edge_count(counts, e);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		totals->blocks += block_count(counts, b);
}

static int compare_differences(const void *left, const void *right)
{
	const struct rk_difference *a = left, *b = right;
	return a->lost > b->lost ? -1 : a->lost < b->lost ? 1 : strcmp(a->name, b->name);
}

static void compare_edge(struct rk_overlap *overlap, struct rk_difference *difference, double x,
			 double y)
{
	overlap->edges += fmin(x, y);
	difference->test += x;
	difference->reference += y;
	difference->lost += fabs(x - y) / 2;
}

static void compare_block(struct rk_overlap *overlap, double x, double y)
{
	overlap->blocks += fmin(x, y);
	tally(&overlap->hot_blocks, x > 0, y > 0);
}

static struct rk_overlap compare_pairs(struct rk_arena *arena, const pair_list *pairs)
{
	struct totals of_test = {0}, of_reference = {0};
	rk_each (pair, pairs) {
		add_totals(pair->body, pair->test, &of_test);
		add_totals(pair->body, pair->reference, &of_reference);
	}
	struct rk_overlap overlap = {0};
	rk_each (pair, pairs) {
		const struct rk_counts *a = pair->test, *b = pair->reference;
		struct rk_difference difference = {.name = pair->name};
		for (uint32_t e = 0; e < pair->body->num_edges; e++)
			compare_edge(&overlap, &difference, ratio(edge_count(a, e), of_test.edges),
				     ratio(edge_count(b, e), of_reference.edges));
		for (uint32_t block = 0; block < pair->body->num_blocks; block++)
			compare_block(&overlap, ratio(block_count(a, block), of_test.blocks),
				      ratio(block_count(b, block), of_reference.blocks));
		tally(&overlap.hot_functions, a, b);
		if (difference.lost > 0)
			rk_push(arena, &overlap.differences, difference);
	}
	rk_vec_sort(&overlap.differences, compare_differences);
	return overlap;
}

struct rk_overlap rk_overlap_flows(struct rk_arena *arena, const struct rk_flow *test,
				   const struct rk_flow *reference)
{
	RK_SCRATCH scratch = {0};
	const struct rk_program *program = reference->program;
	pair_list pairs = {0};
	for (uint32_t f = 0; f < rk_num_functions(program); f++)
		add_pair(&scratch, &pairs,
			 (struct pair){rk_program_function(program, f)->name, program->bodies[f],
				       test->counts[f], reference->counts[f]});
	return compare_pairs(arena, &pairs);
}

struct rk_error *rk_overlap_snapshots(struct rk_arena *arena, const struct rk_snapshot *test,
				      const struct rk_snapshot *reference, struct rk_overlap *out)
{
	RK_SCRATCH scratch = {0};
	pair_list pairs = {0};
	bool same = test->num_functions == reference->num_functions;
	for (uint32_t f = 0; same && f < test->num_functions; f++) {
		const struct rk_old_function *a = &test->functions[f],
					     *b = &reference->functions[f];
		same = a->size == b->size && strcmp(a->name, b->name) == 0 &&
		       (!a->body || !b->body || rk_same_graph(a->body, b->body));
		add_pair(&scratch, &pairs,
			 (struct pair){b->name, b->body ? b->body : a->body, a->counts, b->counts});
	}
	if (!same)
		return rk_error_new(
			"they are of different builds; carry both onto one build first");
	*out = compare_pairs(arena, &pairs);
	return NULL;
}

// A record's `count` is the test's, and its `mispredicts` holds the reference's count.
struct joint {
	struct rk_strings names;
	rk_record_list edges, blocks;
	struct rk_map by_edge, by_block;
	struct totals totals[2];
};

static void join(struct rk_arena *arena, struct joint *joint, const struct rk_records *records,
		 bool is_reference)
{
	uint32_t *names = rk_arena_ids(arena, records->names.text.len);
	for (uint32_t i = 0; i < records->names.text.len; i++)
		names[i] =
			rk_strings_add(arena, &joint->names, rk_str(records->names.text.data[i]));
	rk_each (record, &records->list) {
		struct rk_record edge = {.count = is_reference ? 0 : record->count,
					 .mispredicts = is_reference ? record->count : 0},
				 block = edge;
		if (record->from.is_symbol)
			edge.from = (struct rk_location){record->from.offset,
							 names[record->from.name], true};
		if (!records->samples && record->to.is_symbol)
			edge.to = (struct rk_location){record->to.offset, names[record->to.name],
						       true};
		block.from = records->samples ? edge.from : edge.to;
		if (edge.from.is_symbol) {
			rk_record_tally(arena, &joint->edges, &joint->by_edge, &edge);
			joint->totals[is_reference].edges += (double)record->count;
		}
		if (block.from.is_symbol) {
			rk_record_tally(arena, &joint->blocks, &joint->by_block, &block);
			joint->totals[is_reference].blocks += (double)record->count;
		}
	}
}

struct rk_overlap rk_overlap_records(struct rk_arena *arena, const struct rk_records *test,
				     const struct rk_records *reference)
{
	RK_SCRATCH scratch = {0};
	struct joint joint = {0};
	join(&scratch, &joint, test, false);
	join(&scratch, &joint, reference, true);
	struct function {
		struct rk_difference difference;
		bool entered[2];
	} *functions = rk_arena_array(&scratch, struct function, joint.names.text.len);
	struct rk_overlap overlap = {0};
	rk_each (edge, &joint.edges)
		compare_edge(&overlap, &functions[edge->from.name].difference,
			     ratio((double)edge->count, joint.totals[0].edges),
			     ratio((double)edge->mispredicts, joint.totals[1].edges));
	rk_each (block, &joint.blocks) {
		compare_block(&overlap, ratio((double)block->count, joint.totals[0].blocks),
			      ratio((double)block->mispredicts, joint.totals[1].blocks));
		functions[block->from.name].entered[0] |= block->count > 0;
		functions[block->from.name].entered[1] |= block->mispredicts > 0;
	}
	for (uint32_t name = 0; name < joint.names.text.len; name++) {
		struct function *f = &functions[name];
		tally(&overlap.hot_functions, f->entered[0] || f->difference.test > 0,
		      f->entered[1] || f->difference.reference > 0);
		if (f->difference.lost > 0) {
			f->difference.name = rk_str_dup(arena, rk_str(joint.names.text.data[name]));
			rk_push(arena, &overlap.differences, f->difference);
		}
	}
	rk_vec_sort(&overlap.differences, compare_differences);
	return overlap;
}

// The counts of one profile on the entries of both. Adding the same profiles in the same order
// numbers the entries alike, whatever the weights.
static struct rk_line_profile spread(struct rk_arena *arena, const struct rk_line_profile *test,
				     const struct rk_line_profile *reference, bool of_test)
{
	struct rk_line_profile joint = {0};
	rk_lines_merge(arena, &joint, test, of_test);
	rk_lines_merge(arena, &joint, reference, !of_test);
	return joint;
}

struct rk_overlap rk_overlap_lines(struct rk_arena *arena, const struct rk_line_profile *test,
				   const struct rk_line_profile *reference)
{
	RK_SCRATCH scratch = {0};
	struct rk_line_profile a = spread(&scratch, test, reference, true),
			       b = spread(&scratch, test, reference, false);
	uint32_t *root = rk_arena_ids(&scratch, a.instances.len);
	for (uint32_t i = 0; i < a.instances.len; i++)
		root[i] = a.instances.data[i].parent == RK_NONE ? i
								: root[a.instances.data[i].parent];
	struct rk_difference *functions =
		rk_arena_array(&scratch, struct rk_difference, a.instances.len);
	struct rk_overlap overlap = {.of_lines = true};
	double a_weight = fmax(rk_lines_weight(&a), 1), b_weight = fmax(rk_lines_weight(&b), 1);
	for (uint32_t l = 0; l < a.lines.len; l++) {
		double x = (double)a.lines.data[l].count / a_weight,
		       y = (double)b.lines.data[l].count / b_weight;
		compare_edge(&overlap, &functions[root[a.lines.data[l].instance]], x, y);
		compare_block(&overlap, x, y);
	}
	for (uint32_t i = 0; i < a.instances.len; i++) {
		tally(&overlap.hot_functions, functions[i].test > 0, functions[i].reference > 0);
		if (functions[i].lost > 0) {
			functions[i].name = rk_str_dup(arena, rk_str(rk_instance_name(&a, i)));
			rk_push(arena, &overlap.differences, functions[i]);
		}
	}
	rk_vec_sort(&overlap.differences, compare_differences);
	return overlap;
}

// Either record may be NULL.
static void compare_records(struct rk_arena *arena, struct rk_overlap *overlap,
			    const struct rk_counter_record *a, const struct rk_counter_record *b,
			    const double totals[2])
{
	const struct rk_counter_record *either = a ?: b;
	struct rk_difference difference = {0};
	for (uint32_t c = 0; c < either->num_counters; c++) {
		double x = a ? ratio((double)a->counters[c], totals[0]) : 0,
		       y = b ? ratio((double)b->counters[c], totals[1]) : 0;
		compare_edge(overlap, &difference, x, y);
		compare_block(overlap, x, y);
	}
	tally(&overlap->hot_functions, difference.test > 0, difference.reference > 0);
	if (difference.lost > 0) {
		difference.name = rk_record_symbol(arena, either);
		rk_push(arena, &overlap->differences, difference);
	}
}

struct rk_overlap rk_overlap_counters(struct rk_arena *arena, const struct rk_counter_profile *test,
				      const struct rk_counter_profile *reference)
{
	RK_SCRATCH scratch = {0};
	double totals[2] = {0};
	const uint32_t *partner = rk_records_pair(&scratch, reference, test);
	bool *paired = rk_arena_array(&scratch, bool, test->records.len);
	rk_each (record, &test->records)
		totals[0] += rk_record_weight(record);
	rk_each (record, &reference->records)
		totals[1] += rk_record_weight(record);
	struct rk_overlap overlap = {0};
	rk_each (record, &reference->records) {
		uint32_t r = partner[record - reference->records.data];
		if (r != RK_NONE)
			paired[r] = true;
		compare_records(arena, &overlap, r == RK_NONE ? NULL : &test->records.data[r],
				record, totals);
	}
	for (uint32_t r = 0; r < test->records.len; r++)
		if (!paired[r])
			compare_records(arena, &overlap, &test->records.data[r], NULL, totals);
	rk_vec_sort(&overlap.differences, compare_differences);
	return overlap;
}
