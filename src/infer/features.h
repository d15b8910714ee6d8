// What the branch model sees of a conditional branch. None of it depends on the architecture.
// After a change here, `bench/model/train` must make a new model.
#pragma once

#include "infer/words.h"

struct rk_scene rk_scene_of(struct rk_arena *arena, const struct rk_program *program,
			    const struct rk_source_file *files, const struct rk_body *body);

// Of the branch itself. Sizes and distances are on a logarithmic scale.
enum rk_branch_feature {
	RK_BRANCH_CONDITION,
	RK_BRANCH_NEGATED,
	RK_BRANCH_SIGNED,
	RK_BRANCH_TEST,
	RK_BRANCH_WIDTH,
	RK_BRANCH_CONSTANT,
	RK_BRANCH_MEMORY,	 // what the test reads: no memory, a field or a global
	RK_BRANCH_MEMORY_BEFORE, // the same for the instruction before it
	RK_BRANCH_BACKWARDS,
	RK_BRANCH_DISTANCE,
	RK_BRANCH_FAR, // its target lies many blocks on
	RK_BRANCH_LENGTH,
	RK_BRANCH_SINCE_CALL,
	RK_BRANCH_STORES,
	RK_BRANCH_LOOP_DEPTH,
	RK_BRANCH_HEADS_LOOP,
	RK_BRANCH_LOOP_SIZE,
	RK_BRANCH_FROM_ENTRY,
	RK_BRANCH_ARRIVALS,
	RK_BRANCH_FUNCTION_SIZE,
	RK_BRANCH_INLINED,
	RK_BRANCH_REJOINS,
	RK_BRANCH_PLACE, // how far into the function it lies, in sixteenths
	RK_BRANCH_BEHIND_RETURN,
	RK_BRANCH_SAME_LINE_BEFORE,
	RK_NUM_BRANCH_FEATURES
};

// Of one of the two ways on. Its region is the code that no other way leads to.
enum rk_way_feature {
	RK_WAY_DOOMED,
	RK_WAY_LOOP_STEP, // 0 leaves a loop, 1 stays, 2 enters one
	RK_WAY_GOES_BACK,
	RK_WAY_ARRIVALS,
	RK_WAY_IS_JOIN,
	RK_WAY_FALLS_INTO_OTHER,
	RK_WAY_SHARES_TARGET, // it branches to where the other way goes, as in `a && b`
	RK_WAY_LENGTH,
	RK_WAY_ENDING,
	RK_WAY_ENDS_BACKWARDS,
	RK_WAY_NEXT_LOOP_STEP,
	RK_WAY_NEXT_CONDITION,
	RK_WAY_TO_EXIT,
	RK_WAY_INSNS,
	RK_WAY_CALLS,
	RK_WAY_STORES,
	RK_WAY_FORKS,
	RK_WAY_LOOPS,
	RK_WAY_EXITS,
	RK_WAY_TO_CALL,
	RK_WAY_CALLEE, // none, indirect, in a library, itself, or by its size
	RK_WAY_LINE_STEP,
	RK_WAY_LAST_LINE_STEP,
	RK_WAY_NESTING, // its source is less, equally or more deeply indented than the test
	RK_WAY_NEXT_ON_SAME_LINE,
	RK_WAY_PLACE,
	RK_WAY_HAS_TEXT,
	RK_WAY_WORDS, // the model's verdict on its words; the model fills it in
	RK_NUM_WAY_FEATURES
};

enum {
	RK_NUM_FEATURES = RK_NUM_BRANCH_FEATURES + 2 * RK_NUM_WAY_FEATURES,
};

// Way 0 is the taken one.
struct rk_features {
	uint8_t value[RK_NUM_FEATURES];
	struct rk_words_seen words[2];
};

static inline uint8_t *rk_way_features(struct rk_features *features, unsigned way)
{
	return &features->value[RK_NUM_BRANCH_FEATURES + way * RK_NUM_WAY_FEATURES];
}

// The block must fork.
void rk_features_of(const struct rk_scene *scene, uint32_t block, struct rk_features *out);
// The block's first call within a few instructions, or NULL.
const struct rk_insn *rk_early_call(const struct rk_body *body, uint32_t block);
