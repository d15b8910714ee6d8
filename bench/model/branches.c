// branches [--odds] BINARY PROFILE [SOURCES]: prints each branch that ran, as the trainer reads it.
//
//	TAKEN NOT-TAKEN ; FEATURE... ; WORD OF THE TAKEN WAY... ; WORD OF THE OTHER...
//
// The first line tells where the features that the trainer knows by name stand. With --odds, a
// last field has the log-odds that the built-in model gives.
#include "binary/binary.h"
#include "infer/features.h"
#include "infer/model.h"
#include "infer/repair.h"
#include "ops/load.h"

#include <inttypes.h>
#include <stdio.h>

static bool with_odds;

static void print_branch(const struct rk_scene *scene, const struct rk_counts *counts, uint32_t b)
{
	const uint64_t *edges = &counts->edge[scene->body->blocks[b].first_edge];
	if (!edges[0] && !edges[1])
		return;
	struct rk_features features;
	rk_features_of(scene, b, &features);
	printf("%" PRIu64 " %" PRIu64 ";", edges[0], edges[1]);
	for (unsigned i = 0; i < RK_NUM_FEATURES; i++)
		printf(" %u", features.value[i]);
	for (unsigned way = 0; way < 2; way++) {
		putchar(';');
		for (uint32_t i = 0; i < features.words[way].len; i++)
			printf(" %u", features.words[way].hash[i]);
	}
	if (with_odds)
		printf("; %.17g", rk_model_odds(&features));
	putchar('\n');
}

static struct rk_error *read_sources(struct rk_binary *binary, const char *directory,
				     struct rk_source_file **out)
{
	struct rk_arena *arena = &rk_pool_caller(binary->pool)->arena;
	uint32_t count = binary->units.files.text.len;
	bool *wanted = rk_arena_array(arena, bool, count);
	*out = rk_arena_array(arena, struct rk_source_file, count);
	for (uint32_t file = 0; file < count; file++) {
		(*out)[file].path = binary->units.files.text.data[file];
		wanted[file] = true;
	}
	struct rk_tree tree;
	RK_TRY(rk_tree_open(directory, NULL, (rk_path_maps){0}, &tree));
	return rk_tree_read(&tree, binary->pool, *out, wanted, count);
}

static struct rk_error *print_branches(struct rk_pool *pool, const char *path, const char *profile,
				       const char *sources)
{
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open(pool, path, RK_WITH_DEBUG, &binary));
	struct rk_flow flow;
	RK_TRY(rk_flow_load(&binary, &(rk_names){&profile, 1, 1}, NULL, 0, &flow));
	rk_repair(&flow);
	struct rk_source_file *files = NULL;
	if (sources)
		RK_TRY(read_sources(&binary, sources, &files));
	printf("ways=%d way=%d condition=%d negated=%d far=%d doomed=%d loop_step=%d arrivals=%d "
	       "words=%d\n",
	       RK_NUM_BRANCH_FEATURES, RK_NUM_WAY_FEATURES, RK_BRANCH_CONDITION, RK_BRANCH_NEGATED,
	       RK_BRANCH_FAR, RK_WAY_DOOMED, RK_WAY_LOOP_STEP, RK_WAY_ARRIVALS, RK_WAY_WORDS);
	for (uint32_t f = 0; f < rk_binary_num_functions(&binary); f++) {
		if (!flow.counts[f])
			continue;
		RK_SCRATCH scratch = {0};
		struct rk_scene scene =
			rk_scene_of(&scratch, &binary.program, files, binary.bodies[f]);
		for (uint32_t b = 0; b < scene.body->num_blocks; b++)
			if (rk_block_forks(scene.body, b))
				print_branch(&scene, flow.counts[f], b);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	with_odds = argc > 1 && strcmp(argv[1], "--odds") == 0;
	argc -= with_odds;
	argv += with_odds;
	if (argc != 3 && argc != 4) {
		fputs("usage: branches [--odds] BINARY PROFILE [SOURCES]\n", stderr);
		return 2;
	}
	static struct rk_pool pool;
	rk_pool_init(&pool, 0, NULL);
	struct rk_error *err = print_branches(&pool, argv[1], argv[2], argv[3]);
	if (err) {
		fprintf(stderr, "branches: %s\n", err->message);
		rk_error_free(err);
	}
	rk_pool_deinit(&pool);
	return err != NULL;
}
