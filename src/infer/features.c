#include "infer/features.h"

enum {
	FAR_BLOCKS = 8,
	LOOKAHEAD = 16, // instructions searched for a call
	LOOKBACK = 5,	// and for a branch's test
	NONE_NEAR = 31,
	PLACES = 16,
};

struct rk_scene rk_scene_of(struct rk_arena *arena, const struct rk_program *program,
			    const struct rk_source_file *files, const struct rk_body *body)
{
	struct rk_scene scene = {program, files, body, rk_shape_of(arena, body), {0}};
	scene.regions = rk_regions_of(arena, body, &scene.shape);
	return scene;
}

// Two steps for each doubling: 0 1 2 3 4 6 8 12 16 ... become 0 1 2 3 4 5 6 7 8 ...
static uint8_t magnitude(uint32_t n)
{
	if (n < 4)
		return (uint8_t)n;
	unsigned bits = 31U - (unsigned)__builtin_clz(n);
	return (uint8_t)(2 * bits + (n >> (bits - 1) & 1));
}

const struct rk_insn *rk_early_call(const struct rk_body *body, uint32_t block)
{
	uint32_t first = body->blocks[block].first_insn,
		 end = RK_MIN(body->blocks[block + 1].first_insn, first + LOOKAHEAD);
	for (uint32_t i = first; i < end; i++)
		if (rk_insn_calls(body, &body->insns[i]))
			return &body->insns[i];
	return NULL;
}

static const struct rk_insn *late_call(const struct rk_body *body, uint32_t block)
{
	const struct rk_insn *last = rk_block_last(body, block);
	for (uint32_t back = 1; back < RK_MIN(rk_block_length(body, block), LOOKAHEAD); back++)
		if ((last - back)->kind == RK_INSN_CALL)
			return last - back;
	return NULL;
}

// How the source goes on from a branch to an instruction: back, on the same line, one, two, a few
// or many lines down, into an inlined call or out of one.
static uint8_t line_step(const struct rk_insn *branch, const struct rk_insn *target)
{
	if (branch->scope != target->scope)
		return target->scope > branch->scope ? 6 : 7;
	int64_t step = (int64_t)target->position.line - branch->position.line;
	return step < 0 ? 0 : step <= 2 ? (uint8_t)(step + 1) : step < 12 ? 4 : 5;
}

static uint8_t loop_step(const struct rk_shape *shape, uint32_t from, uint32_t to)
{
	return (uint8_t)(1 + RK_COMPARE(shape->depth[to], shape->depth[from]));
}

static uint8_t place_of(const struct rk_body *body, uint32_t block)
{
	return (uint8_t)((uint64_t)body->blocks[block].first_insn * PLACES / body->num_insns);
}

static bool decode(const struct rk_scene *scene, const struct rk_insn *insn,
		   struct rk_operands *out)
{
	const struct rk_body *body = scene->body;
	return rk_program_operands(scene->program, body->function, (uint32_t)(insn - body->insns),
				   out);
}

static void describe_test(const struct rk_scene *scene, uint32_t b, uint8_t *out)
{
	const struct rk_insn *first = &scene->body->insns[scene->body->blocks[b].first_insn],
			     *branch = rk_block_last(scene->body, b), *insn = branch;
	struct rk_operands test;
	if (!scene->program || !decode(scene, branch, &test))
		return;
	out[RK_BRANCH_SIGNED] = test.is_signed;
	while (!test.test)
		if (insn == first || branch - insn == LOOKBACK || !decode(scene, --insn, &test))
			return;
	out[RK_BRANCH_TEST] = test.test;
	out[RK_BRANCH_WIDTH] = test.width;
	out[RK_BRANCH_CONSTANT] =
		test.immediate < 0 ? test.immediate == -1
				   : 2 + magnitude((uint32_t)RK_MIN(test.immediate, UINT16_MAX));
	out[RK_BRANCH_MEMORY] = test.memory;
	if (insn > first && decode(scene, insn - 1, &test))
		out[RK_BRANCH_MEMORY_BEFORE] = test.memory;
}

static uint8_t callee_class(const struct rk_scene *scene, const struct rk_insn *call)
{
	if (!call || call->callee == RK_NONE || !scene->program)
		return call != NULL;
	const struct rk_function *callee = rk_program_function(scene->program, call->callee);
	if (callee->is_stub)
		return 2;
	return call->detail == scene->body->scopes[0].key ? 3 : 4 + magnitude(callee->size) / 2;
}

static void describe_branch(const struct rk_scene *scene, uint32_t b, uint8_t *out)
{
	const struct rk_body *body = scene->body;
	const struct rk_insn *branch = rk_block_last(body, b), *call = late_call(body, b);
	uint32_t to = body->edges[body->blocks[b].first_edge].to, loop = scene->shape.loop[b],
		 above = scene->regions.dominator[b];
	out[RK_BRANCH_CONDITION] = branch->condition / 2;
	out[RK_BRANCH_NEGATED] = branch->condition & RK_IF_NOT;
	describe_test(scene, b, out);
	out[RK_BRANCH_BACKWARDS] = to <= b;
	out[RK_BRANCH_DISTANCE] =
		magnitude(rk_distance(body->blocks[to].first_insn, body->blocks[b + 1].first_insn));
	out[RK_BRANCH_FAR] = to > b + FAR_BLOCKS;
	out[RK_BRANCH_LENGTH] = magnitude(rk_block_length(body, b));
	out[RK_BRANCH_SINCE_CALL] = call ? (uint8_t)(branch - call) : NONE_NEAR;
	rk_each_insn (i, body, b)
		out[RK_BRANCH_STORES] |= body->insns[i].kind == RK_INSN_STORE;
	out[RK_BRANCH_LOOP_DEPTH] = magnitude(scene->shape.depth[b]);
	out[RK_BRANCH_HEADS_LOOP] = loop == b;
	out[RK_BRANCH_LOOP_SIZE] =
		loop == RK_NONE ? 0 : magnitude(scene->regions.below[loop].insns);
	out[RK_BRANCH_FROM_ENTRY] = magnitude(scene->regions.from_entry[b]);
	out[RK_BRANCH_ARRIVALS] = magnitude(rk_group_size(&body->incoming, b));
	out[RK_BRANCH_FUNCTION_SIZE] = magnitude(body->num_blocks);
	out[RK_BRANCH_INLINED] = branch->scope != 0;
	out[RK_BRANCH_REJOINS] = scene->regions.join[b] != RK_NONE;
	out[RK_BRANCH_PLACE] = place_of(body, b);
	out[RK_BRANCH_BEHIND_RETURN] = b && rk_block_last(body, b - 1)->kind > RK_INSN_BRANCH;
	out[RK_BRANCH_SAME_LINE_BEFORE] =
		above != RK_NONE &&
		rk_block_last(body, above)->position.line == branch->position.line;
}

static void describe_region(const struct rk_region *region, uint8_t *out)
{
	out[RK_WAY_INSNS] = magnitude(region->insns);
	out[RK_WAY_CALLS] = magnitude(region->calls);
	out[RK_WAY_STORES] = magnitude(region->stores);
	out[RK_WAY_FORKS] = magnitude(region->forks);
	out[RK_WAY_LOOPS] = magnitude(region->loops);
	out[RK_WAY_EXITS] = magnitude(region->exits);
}

static void describe_sequel(const struct rk_scene *scene, uint32_t to, uint32_t other, uint8_t *out)
{
	const struct rk_body *body = scene->body;
	const struct rk_insn *last = rk_block_last(body, to);
	uint32_t degree = rk_block_degree(body, to);
	out[RK_WAY_ENDING] = last->kind > RK_INSN_CALL ? last->kind - RK_INSN_CALL : 0;
	out[RK_WAY_NEXT_CONDITION] = last->condition;
	out[RK_WAY_NEXT_LOOP_STEP] = 1;
	for (uint32_t k = 0; degree <= 2 && k < degree; k++) {
		const struct rk_edge *edge = &body->edges[body->blocks[to].first_edge + k];
		uint32_t next = rk_body_skip_empty(body, edge->to);
		out[degree == 1 ? RK_WAY_FALLS_INTO_OTHER : RK_WAY_SHARES_TARGET] |= next == other;
		out[RK_WAY_ENDS_BACKWARDS] |= edge->to <= to;
		if (loop_step(&scene->shape, to, next) != 1)
			out[RK_WAY_NEXT_LOOP_STEP] = loop_step(&scene->shape, to, next);
	}
}

static void describe_way(const struct rk_scene *scene, uint32_t b, unsigned way,
			 struct rk_features *features)
{
	const struct rk_body *body = scene->body;
	const struct rk_edge *edges = &body->edges[body->blocks[b].first_edge];
	uint32_t to = rk_body_skip_empty(body, edges[way].to),
		 other = rk_body_skip_empty(body, edges[!way].to), join = scene->regions.join[b];
	const struct rk_insn *branch = rk_block_last(body, b), *call = rk_early_call(body, to),
			     *first = &body->insns[body->blocks[to].first_insn];
	uint8_t *out = rk_way_features(features, way);
	out[RK_WAY_DOOMED] = scene->shape.doomed[to];
	out[RK_WAY_LOOP_STEP] = loop_step(&scene->shape, b, to);
	out[RK_WAY_GOES_BACK] = scene->shape.rank[to] <= scene->shape.rank[b];
	out[RK_WAY_ARRIVALS] = magnitude(rk_group_size(&body->incoming, to));
	out[RK_WAY_IS_JOIN] = join != RK_NONE && rk_body_skip_empty(body, join) == to;
	out[RK_WAY_LENGTH] = magnitude(rk_block_length(body, to));
	out[RK_WAY_TO_EXIT] = magnitude(scene->regions.to_exit[to]);
	out[RK_WAY_TO_CALL] = call ? (uint8_t)(call - first) : NONE_NEAR;
	out[RK_WAY_CALLEE] = callee_class(scene, call);
	out[RK_WAY_LINE_STEP] = line_step(branch, first);
	out[RK_WAY_LAST_LINE_STEP] = line_step(branch, rk_block_last(body, to));
	out[RK_WAY_NESTING] = rk_nesting(scene, branch, to);
	out[RK_WAY_NEXT_ON_SAME_LINE] = rk_block_forks(body, to) && out[RK_WAY_LAST_LINE_STEP] == 1;
	out[RK_WAY_PLACE] = place_of(body, to);
	out[RK_WAY_HAS_TEXT] = rk_scene_line(scene, &branch->position).len > 0;
	describe_sequel(scene, to, other, out);
	bool own = !out[RK_WAY_IS_JOIN] && !out[RK_WAY_GOES_BACK];
	if (own && scene->regions.dominator[edges[way].to] == b)
		describe_region(&scene->regions.below[edges[way].to], out);
	rk_words_of_test(scene, branch, late_call(body, b), way,
			 own ? out[RK_WAY_NESTING] : RK_NESTING_UNKNOWN, &features->words[way]);
	if (own)
		rk_words_of_block(scene, to, branch, &features->words[way]);
}

void rk_features_of(const struct rk_scene *scene, uint32_t block, struct rk_features *out)
{
	memset(out->value, 0, sizeof(out->value));
	describe_branch(scene, block, out->value);
	for (unsigned way = 0; way < 2; way++) {
		out->words[way].len = 0;
		describe_way(scene, block, way, out);
	}
}
