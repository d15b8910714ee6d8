// The model is a logistic regression over hashed features of a branch and of the blocks it leads
// to. Its output and the rules' are log-odds of taking the branch, and add up.
#include "infer/predict.h"

#include <math.h>

#define TAKEN_ODDS (-0.5) // compilers lay the likelier side out next
#define FAR_ODDS 0.5	  // and the unlikely one far away
#define LOOP_ODDS 2.0	  // of staying in a loop
#define DOOMED_ODDS 8.0	  // against a dead end

#define EQUAL_ODDS 0.3 // against two values being equal
#define LEARNING_RATE 0.05
#define LEAST_TAUGHT 0.5 // the confidence of a share that is learned from
#define MAX_LEARNED_ODDS 4.0

enum {
	NUM_WEIGHTS = 1 << 18,
	NUM_FEATURES = 22,
	EPOCHS = 2,
	FAR_BLOCKS = 8,
	LOOKAHEAD = 12, // instructions searched for a call
};

struct example {
	uint32_t features[NUM_FEATURES]; // an index, and in the lowest bit whether its weight is
					 // negated
	float odds, taken;
};

typedef RK_VEC(struct example) example_list;

static const struct rk_insn *first_call(const struct rk_body *body, uint32_t block)
{
	uint32_t first = body->blocks[block].first_insn,
		 end = RK_MIN(body->blocks[block + 1].first_insn, first + LOOKAHEAD);
	for (uint32_t i = first; i < end; i++)
		if (rk_insn_calls(body, &body->insns[i]))
			return &body->insns[i];
	return NULL;
}

// The log-odds that the rules hold against going to `to`.
static double aversion(const struct rk_body *body, const struct rk_shape *shape, uint32_t from,
		       uint32_t to)
{
	to = rk_body_skip_empty(body, to);
	return (shape->doomed[to] ? DOOMED_ODDS : 0) +
	       (shape->depth[to] < shape->depth[from] ? LOOP_ODDS : 0);
}

static double rule_odds(const struct rk_body *body, const struct rk_shape *shape, uint32_t b)
{
	const struct rk_edge *taken = &body->edges[body->blocks[b].first_edge];
	uint8_t condition = rk_block_last(body, b)->condition;
	double odds =
		TAKEN_ODDS + aversion(body, shape, b, b + 1) - aversion(body, shape, b, taken->to);
	if (taken->to > b + FAR_BLOCKS && rk_group_size(&body->incoming, taken->to) == 1)
		odds -= FAR_ODDS;
	if ((condition & ~RK_IF_NOT) == RK_IF_EQUAL)
		odds += condition & RK_IF_NOT ? EQUAL_ODDS : -EQUAL_ODDS;
	return odds;
}

static uint32_t feature(uint64_t kind, uint64_t value, bool negated)
{
	return (uint32_t)rk_mix(kind, value) % NUM_WEIGHTS * 2 + negated;
}

static uint32_t line_hash(const struct rk_source_file *files, const struct rk_insn *insn)
{
	return files && rk_position_line(&insn->position)
		       ? rk_text_hash(&files[insn->position.file].text, insn->position.line)
		       : 0;
}

// Such as "return", "if" or a macro's name.
static uint64_t first_word(const struct rk_source_file *files, const struct rk_insn *insn)
{
	if (!line_hash(files, insn))
		return 0;
	struct rk_str line = rk_text_line(&files[insn->position.file].text, insn->position.line);
	while (line.len && (uint8_t)line.data[0] <= ' ')
		line = rk_str_skip(line, 1);
	size_t len = 1;
	while (len < line.len && (uint8_t)line.data[len] >= 'A')
		len++;
	return rk_str_hash(rk_str_head(line, len));
}

// Whether control goes on to the lines just below the branch, as into the body of an `if`.
static uint64_t line_step(const struct rk_insn *branch, const struct rk_insn *target)
{
	if (branch->scope != target->scope)
		return target->scope > branch->scope ? 6 : 7;
	int64_t step = (int64_t)target->position.line - branch->position.line;
	return step < 0 ? 0 : step <= 2 ? (uint64_t)step + 1 : step < 12 ? 4 : 5;
}

static uint32_t *describe_target(const struct rk_source_file *files, const struct rk_body *body,
				 const struct rk_shape *shape, uint32_t from, uint32_t to,
				 bool negated, uint32_t *out)
{
	bool back = shape->rank[to] <= shape->rank[from],
	     joins = rk_group_size(&body->incoming, to) > 1;
	to = rk_body_skip_empty(body, to);
	const struct rk_insn *call = first_call(body, to),
			     *first = &body->insns[body->blocks[to].first_insn];
	uint64_t outline = rk_mix(rk_mix(body->blocks[to].flags & ~(uint32_t)RK_BLOCK_JUMPED_TO,
					 rk_block_last(body, to)->kind),
				  joins * 2U + back);
	*out++ = feature(
		1, rk_mix(outline, (uint64_t)RK_COMPARE(shape->depth[to], shape->depth[from])),
		negated);
	*out++ = feature(2, rk_mix(outline, negated), negated);
	*out++ = feature(3, call ? call->detail : 1, negated);
	*out++ = feature(4, rk_pair(first->op, first->detail), negated);
	*out++ = feature(5, first->scope ? body->scopes[first->scope].key : 0, negated);
	uint64_t step = line_step(rk_block_last(body, from), first);
	*out++ = feature(12, rk_mix(first_word(files, first), step), negated);
	*out++ = feature(
		13,
		rk_mix(rk_mix(first_word(files, rk_block_last(body, from)), step), call != NULL),
		negated);
	return out;
}

static void describe(const struct rk_source_file *files, const struct rk_body *body,
		     const struct rk_shape *shape, uint32_t b, uint32_t *out)
{
	const struct rk_insn *branch = rk_block_last(body, b);
	const struct rk_insn *test = rk_block_length(body, b) > 1 ? branch - 1 : branch;
	const struct rk_insn *load = rk_block_length(body, b) > 2 ? branch - 2 : branch;
	uint32_t to = body->edges[body->blocks[b].first_edge].to;
	bool negated = branch->condition & RK_IF_NOT;
	uint64_t question = rk_mix(branch->condition & ~(unsigned)RK_IF_NOT, branch->detail);
	uint32_t reach = rk_distance(body->blocks[to].first_insn, body->blocks[b + 1].first_insn);
	*out++ = feature(6, rk_pair(to > b, (uint32_t)__builtin_clz(reach | 1) / 2), false);
	*out++ = feature(7, rk_pair(branch->condition, to > b), false);
	*out++ = feature(8, question, negated);
	*out++ = feature(9, rk_mix(rk_mix(question, test->op), rk_pair(load->op, load->detail)),
			 negated);
	*out++ = feature(10, rk_mix(question, body->scopes[branch->scope].key), negated);
	*out++ = feature(
		11,
		rk_mix(rk_mix(question, body->scopes[branch->scope].key), branch->position.column),
		negated);
	*out++ = feature(14, rk_mix(question, line_hash(files, branch)), negated);
	*out++ = feature(15,
			 rk_mix(rk_mix(branch->condition / 2U, test->op),
				rk_pair(load->op, branch->detail != 0)),
			 negated);
	out = describe_target(files, body, shape, b, to, false, out);
	describe_target(files, body, shape, b, b + 1, true, out);
}

static double learned_odds(const float *weights, const uint32_t *features)
{
	double odds = 0;
	for (unsigned i = 0; i < NUM_FEATURES; i++)
		odds += features[i] & 1 ? -weights[features[i] / 2] : weights[features[i] / 2];
	return odds;
}

static double logistic(double odds)
{
	return 1 / (1 + exp(-odds));
}

struct training {
	const struct rk_source_file *files;
	rk_teacher *teacher;
	void *context;
	example_list *examples; // [function]
};

static void collect_examples(void *context, struct rk_worker *worker, uint32_t item)
{
	struct training *t = context;
	RK_SCRATCH scratch = {0};
	struct rk_evidence evidence;
	const struct rk_body *body = t->teacher(t->context, &scratch, item, &evidence);
	if (!body)
		return;
	struct rk_shape shape = rk_shape_of(&scratch, body);
	example_list examples = {0};
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (!rk_block_forks(body, b) || evidence.share_confidence[b] < LEAST_TAUGHT)
			continue;
		struct example example = {.odds = (float)rule_odds(body, &shape, b),
					  .taken = evidence.share[body->blocks[b].first_edge]};
		describe(t->files, body, &shape, b, example.features);
		rk_push(&scratch, &examples, example);
	}
	rk_vec_keep(&worker->arena, &examples);
	t->examples[item] = examples;
}

// AdaGrad: a weight moves less the more it has moved.
static void learn(const struct example *example, float *weights, float *moved)
{
	float error = example->taken -
		      (float)logistic(example->odds + learned_odds(weights, example->features));
	for (unsigned i = 0; i < NUM_FEATURES; i++) {
		uint32_t w = example->features[i] / 2;
		moved[w] += error * error;
		weights[w] += (float)LEARNING_RATE * (example->features[i] & 1 ? -error : error) /
			      sqrtf(moved[w] + 0.1F);
	}
}

struct rk_predictor rk_predictor_train(struct rk_pool *pool, const struct rk_source_file *files,
				       uint32_t num_items, rk_teacher *teacher, void *context)
{
	RK_SCRATCH scratch = {0};
	struct training t = {files, teacher, context,
			     rk_arena_array(&scratch, example_list, num_items)};
	rk_pool_run(pool, "learning branch habits", num_items, collect_examples, &t);
	float *weights = rk_arena_array(&rk_pool_caller(pool)->arena, float, NUM_WEIGHTS);
	float *moved = rk_arena_array(&scratch, float, NUM_WEIGHTS);
	for (unsigned epoch = 0; epoch < EPOCHS; epoch++)
		for (uint32_t f = 0; f < num_items; f++)
			rk_each (example, &t.examples[f])
				learn(example, weights, moved);
	return (struct rk_predictor){.weights = weights, .files = files};
}

static double taken_probability(const struct rk_predictor *predictor, const struct rk_body *body,
				const struct rk_shape *shape, uint32_t b)
{
	double odds = rule_odds(body, shape, b);
	if (predictor->weights) {
		uint32_t features[NUM_FEATURES];
		describe(predictor->files, body, shape, b, features);
		odds += fmax(-MAX_LEARNED_ODDS,
			     fmin(learned_odds(predictor->weights, features), MAX_LEARNED_ODDS));
	}
	return logistic(odds);
}

void rk_predict(const struct rk_predictor *predictor, const struct rk_body *body,
		const struct rk_shape *shape, uint32_t block, float *probability)
{
	uint32_t first = body->blocks[block].first_edge;
	if (rk_block_forks(body, block)) {
		probability[first] = (float)taken_probability(predictor, body, shape, block);
		probability[first + 1] = 1 - probability[first];
		return;
	}
	// A tail call is one more way on.
	double total = body->blocks[block].flags & RK_BLOCK_EXITS ? 0.5 : 0;
	bool chooses = total > 0 || rk_block_degree(body, block) > 1;
	rk_each_edge (e, body, block) {
		probability[e] =
			chooses ? (float)exp(-aversion(body, shape, block, body->edges[e].to)) : 1;
		total += probability[e];
	}
	rk_each_edge (e, body, block)
		probability[e] = body->edges[e].kind == RK_EDGE_PHANTOM
					 ? 0
					 : (float)(probability[e] / total);
}
