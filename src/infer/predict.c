// Habits are a logistic regression over hashed features that only mean something within one
// program: its callees, fields, macros and lines. Its output and the shipped model's are log-odds
// of taking the branch, and add up.
#include "infer/predict.h"

#include "base/tuned.h"
#include "binary/binary.h"
#include "infer/model.h"

#include <math.h>

enum {
	NUM_WEIGHTS = 1 << 18,
	NUM_TRAITS = 17,
};

// A trait is a weight's index, and in the lowest bit whether the weight is negated.
struct example {
	uint32_t *traits, num_traits; // those past NUM_TRAITS are words
	float odds, taken;
	bool open_choice; // it surely corresponds, jumps forwards, and nothing marks that as rare
};

typedef RK_VEC(struct example) example_list;

static uint32_t trait(uint64_t kind, uint64_t value, bool negated)
{
	return (uint32_t)rk_mix(kind, value) % NUM_WEIGHTS * 2 + negated;
}

static uint32_t *describe_way(const struct rk_scene *scene, uint32_t b, unsigned way,
			      struct rk_features *features, uint32_t *out)
{
	const struct rk_body *body = scene->body;
	uint32_t to = rk_body_skip_empty(body, body->edges[body->blocks[b].first_edge + way].to);
	const struct rk_insn *call = rk_early_call(body, to),
			     *first = &body->insns[body->blocks[to].first_insn];
	const uint8_t *seen = rk_way_features(features, way);
	uint64_t outline = rk_mix(rk_pair(seen[RK_WAY_ENDING], seen[RK_WAY_LOOP_STEP]),
				  rk_pair(seen[RK_WAY_ARRIVALS] > 1, seen[RK_WAY_GOES_BACK]));
	*out++ = trait(1, rk_mix(outline, way), way);
	*out++ = trait(2, call ? call->detail : 1, way);
	*out++ = trait(3, rk_pair(first->op, first->detail), way);
	*out++ = trait(4, first->scope ? body->scopes[first->scope].key : 0, way);
	return out;
}

// `out` has room for NUM_TRAITS and all words.
static struct example describe(const struct rk_scene *scene, uint32_t b, uint32_t *out)
{
	struct rk_features features;
	rk_features_of(scene, b, &features);
	struct example example = {out, .odds = (float)rk_model_odds(&features)};
	const struct rk_body *body = scene->body;
	const struct rk_insn *branch = rk_block_last(body, b);
	struct rk_operands operands;
	if (scene->program && rk_program_operands(scene->program, body->function,
						  (uint32_t)(branch - body->insns), &operands))
		example.odds += (float)(EXPECTED_ODDS * operands.expected);
	const struct rk_insn *test = rk_block_length(body, b) > 1 ? branch - 1 : branch;
	const struct rk_insn *load = rk_block_length(body, b) > 2 ? branch - 2 : branch;
	bool negated = branch->condition & RK_IF_NOT;
	uint64_t question = rk_mix(branch->condition & ~(unsigned)RK_IF_NOT, branch->detail),
		 asker = rk_mix(question, body->scopes[branch->scope].key);
	uint8_t backwards = features.value[RK_BRANCH_BACKWARDS];
	*out++ = trait(5, rk_pair(backwards, features.value[RK_BRANCH_DISTANCE] / 4), false);
	*out++ = trait(6, rk_pair(backwards, (uint32_t)lroundf(example.odds)), false);
	*out++ = trait(14,
		       rk_mix(rk_pair(features.value[RK_BRANCH_TEST], branch->condition / 2U),
			      rk_pair(features.value[RK_BRANCH_MEMORY] * 3U +
					      features.value[RK_BRANCH_MEMORY_BEFORE],
				      features.value[RK_BRANCH_CONSTANT] > 2)),
		       negated);
	*out++ = trait(7, question, negated);
	*out++ = trait(8, rk_mix(rk_mix(question, test->op), rk_pair(load->op, load->detail)),
		       negated);
	*out++ = trait(9, asker, negated);
	*out++ = trait(10, rk_mix(asker, branch->position.column), negated);
	*out++ = trait(11, rk_mix(question, rk_str_hash(rk_scene_line(scene, &branch->position))),
		       negated);
	*out++ = trait(12,
		       rk_mix(rk_mix(branch->condition / 2U, test->op),
			      rk_pair(load->op, branch->detail != 0)),
		       negated);
	for (unsigned way = 0; way < 2; way++)
		out = describe_way(scene, b, way, &features, out);
	for (unsigned way = 0; way < 2; way++)
		for (uint32_t i = 0; i < features.words[way].len; i++)
			*out++ = trait(13, features.words[way].hash[i], way);
	example.num_traits = (uint32_t)(out - example.traits);
	return example;
}

static double learned_odds(const float *habits, const struct example *example)
{
	double odds = 0;
	for (const uint32_t *t = example->traits; t < example->traits + example->num_traits; t++)
		odds += *t & 1 ? -habits[*t / 2] : habits[*t / 2];
	return odds;
}

static double logistic(double odds)
{
	return 1 / (1 + exp(-odds));
}

struct training {
	const struct rk_predictor *predictor;
	rk_teacher *teacher;
	void *context;
	example_list *examples;			// [item]
	struct rk_arena arenas[RK_MAX_THREADS]; // [worker]
};

static void collect_examples(void *context, struct rk_worker *worker, uint32_t item)
{
	struct training *t = context;
	RK_SCRATCH scratch = {0};
	struct rk_evidence evidence;
	const struct rk_body *body = t->teacher(t->context, &scratch, item, &evidence);
	if (!body)
		return;
	struct rk_arena *arena = &t->arenas[worker->index];
	struct rk_scene scene =
		rk_scene_of(&scratch, t->predictor->program, t->predictor->files, body);
	example_list examples = {0};
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (!rk_block_forks(body, b) || evidence.share_confidence[b] < LEAST_TAUGHT)
			continue;
		uint32_t traits[NUM_TRAITS + 2 * RK_MAX_WORDS];
		struct example example = describe(&scene, b, traits);
		example.traits = rk_arena_clone(arena, traits, example.num_traits);
		example.taken = evidence.share[body->blocks[b].first_edge];
		example.open_choice = rk_block_jumps_forwards(body, b) &&
				      example.odds > OPEN_ODDS &&
				      evidence.share_confidence[b] >= OVER_LAYOUT_SHARE;
		rk_push(&scratch, &examples, example);
	}
	rk_vec_keep(arena, &examples);
	t->examples[item] = examples;
}

// AdaGrad: a weight moves less the more it has moved.
static void learn(const struct example *example, float *habits, float *moved)
{
	float error =
		example->taken - (float)logistic(example->odds + learned_odds(habits, example));
	for (uint32_t i = 0; i < example->num_traits; i++) {
		uint32_t w = example->traits[i] / 2;
		float rate = (float)(LEARNING_RATE * (i < NUM_TRAITS ? 1 : WORD_RATE));
		moved[w] += error * error;
		habits[w] +=
			rate * (example->traits[i] & 1 ? -error : error) / sqrtf(moved[w] + 0.1F);
	}
}

// A compiler that knew the counts put the likely way next even where nothing in the code tells
// which it is. So far fewer of those jumps are mostly taken than the model expects.
static bool layout_is_profiled(const example_list *examples, uint32_t num_items)
{
	double expected = 0, taken = 0;
	for (uint32_t f = 0; f < num_items; f++) {
		rk_each (example, &examples[f]) {
			expected += example->open_choice ? logistic(example->odds) : 0;
			taken += example->open_choice && example->taken > MOSTLY_TAKEN;
		}
	}
	return taken < MOST_AGAINST * expected - LAYOUT_DEVIATIONS * sqrt(MOST_AGAINST * expected);
}

void rk_predictor_learn(struct rk_pool *pool, struct rk_predictor *predictor, uint32_t num_items,
			rk_teacher *teacher, void *context)
{
	RK_SCRATCH scratch = {0};
	struct training t = {predictor, teacher, context,
			     .examples = rk_arena_array(&scratch, example_list, num_items)};
	rk_pool_run(pool, "learning branch habits", num_items, collect_examples, &t);
	float *habits = rk_arena_array(&rk_pool_caller(pool)->arena, float, NUM_WEIGHTS);
	float *moved = rk_arena_array(&scratch, float, NUM_WEIGHTS);
	for (unsigned epoch = 0; epoch < EPOCHS; epoch++)
		for (uint32_t f = 0; f < num_items; f++)
			rk_each (example, &t.examples[f])
				learn(example, habits, moved);
	predictor->profiled_layout = predictor->program && rk_binary_of(predictor->program) &&
				     layout_is_profiled(t.examples, num_items);
	for (uint32_t i = 0; i < pool->num_workers; i++)
		rk_arena_deinit(&t.arenas[i]);
	predictor->habits = habits;
}

static double taken_probability(const struct rk_predictor *predictor, const struct rk_scene *scene,
				uint32_t b)
{
	uint32_t traits[NUM_TRAITS + 2 * RK_MAX_WORDS];
	struct example example = describe(scene, b, traits);
	double learned = predictor->habits ? learned_odds(predictor->habits, &example) : 0;
	return logistic(example.odds + fmax(-MAX_LEARNED_ODDS, fmin(learned, MAX_LEARNED_ODDS)));
}

// The model knows only branches with two ways.
static double case_weight(const struct rk_scene *scene, uint32_t from, uint32_t to)
{
	to = rk_body_skip_empty(scene->body, to);
	return (scene->shape.doomed[to] ? DOOMED_CASE : 1) *
	       (scene->shape.depth[to] < scene->shape.depth[from] ? LEAVING_CASE : 1);
}

void rk_predict(const struct rk_predictor *predictor, const struct rk_scene *scene, uint32_t block,
		float *probability)
{
	const struct rk_body *body = scene->body;
	uint32_t first = body->blocks[block].first_edge;
	if (rk_block_forks(body, block)) {
		float *known = predictor->remembered ? predictor->remembered[body->function] : NULL;
		probability[first] = known && known[block] > 0
					     ? known[block]
					     : (float)taken_probability(predictor, scene, block);
		if (known)
			known[block] = probability[first];
		probability[first + 1] = 1 - probability[first];
		return;
	}
	// A tail call is one more way on.
	double total = body->blocks[block].flags & RK_BLOCK_EXITS ? 0.5 : 0;
	bool chooses = total > 0 || rk_block_degree(body, block) > 1;
	rk_each_edge (e, body, block) {
		probability[e] = chooses ? (float)case_weight(scene, block, body->edges[e].to) : 1;
		total += probability[e];
	}
	rk_each_edge (e, body, block)
		probability[e] = body->edges[e].kind == RK_EDGE_PHANTOM
					 ? 0
					 : (float)(probability[e] / total);
}
