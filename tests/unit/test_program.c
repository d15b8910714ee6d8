// Carries a profile between two programs that are made by hand, with no ELF file.
#include "binary/memory_program.h"
#include "carry/carry.h"
#include "carry/counting.h"
#include "carry/thin.h"
#include "unit.h"

// A block with one statement, which may be a call, and up to two successors. The entry is none's.
struct block {
	uint32_t line;
	const char *callee;
	uint32_t taken, next;
};

static uint32_t find(const struct rk_memory_program *memory, const char *name)
{
	return name ? rk_symbols_find(&memory->symbols, name)->function : RK_NONE;
}

static void define(struct rk_memory_program *memory, const char *name, uint32_t line,
		   const struct block *blocks, uint32_t count)
{
	RK_SCRATCH scratch = {0};
	struct rk_sketch sketch = {0};
	rk_push(&scratch, &sketch.scopes,
		(struct rk_scope){name, .parent = RK_NONE, .declared = {.line = line},
				  .call = {.file = RK_NONE}});
	for (uint32_t b = 0; b < count; b++) {
		const struct block *block = &blocks[b];
		struct rk_insn insn = {.callee = find(memory, block->callee),
				       .block = b,
				       .position = {.line = line + block->line},
				       .kind = block->callee ? RK_INSN_CALL : RK_INSN_PLAIN};
		rk_push(&scratch, &sketch.insns, insn);
		insn.callee = RK_NONE;
		insn.kind = block->taken  ? RK_INSN_BRANCH
			    : block->next ? RK_INSN_JUMP
					  : RK_INSN_RETURN;
		rk_push(&scratch, &sketch.insns, insn);
		if (block->taken)
			rk_push(&scratch, &sketch.edges, (struct rk_edge){b, block->taken, 0});
		if (block->next)
			rk_push(&scratch, &sketch.edges, (struct rk_edge){b, block->next, 0});
	}
	rk_memory_program_define(memory, find(memory, name), &sketch);
}

static void start(struct rk_memory_program *memory, struct rk_pool *pool, const char *const *names)
{
	rk_memory_program_init(memory, pool, "program");
	rk_strings_add(&rk_pool_caller(pool)->arena, &memory->files, rk_str("serve.c"));
	for (; *names; names++)
		rk_memory_program_add(memory, *names, "");
}

// The new `serve` lies further down, has its two ways in the other order, and calls a new function
// on the common one.
TEST(carries_between_graphs)
{
	static struct rk_pool pool;
	rk_pool_init(&pool, 1, NULL);
	struct rk_arena *arena = &rk_pool_caller(&pool)->arena;
	struct rk_memory_program old, new;
	start(&old, &pool, (const char *[]){"serve", "hit", "miss", NULL});
	define(&old, "serve", 10,
	       (struct block[]){
		       {1, NULL, 2, 1}, {2, "hit", 0, 3}, {4, "miss", 0, 3}, {5, NULL, 0, 0}},
	       4);
	start(&new, &pool, (const char *[]){"miss", "audit", "hit", "serve", NULL});
	define(&new, "audit", 1, (struct block[]){{1, NULL, 0, 0}}, 1);
	define(&new, "serve", 30,
	       (struct block[]){{1, NULL, 2, 1},
				{4, "miss", 0, 4},
				{2, "hit", 0, 3},
				{3, "audit", 0, 4},
				{5, NULL, 0, 0}},
	       5);

	struct rk_flow flow = rk_flow_new(&old.program);
	struct rk_counts *counts = flow.counts[0] = rk_arena_new(arena, struct rk_counts);
	*counts = (struct rk_counts){.entry = 1000,
				     .block = (uint64_t[]){1000, 930, 70, 1000},
				     .edge = (uint64_t[]){70, 930, 930, 70}};
	rk_push(arena, &counts->calls, (struct rk_call){2, find(&old, "hit"), 930});
	rk_push(arena, &counts->calls, (struct rk_call){4, find(&old, "miss"), 70});

	struct rk_carry carry = {.new = &new.program};
	struct rk_tree no_sources = {0};
	assert_null(rk_snapshot_take(&flow, &no_sources, &carry.old));
	rk_carry_thicken(&pool, &carry, true);
	assert_null(rk_match_builds(&carry.old, carry.new, &no_sources,
				    &(struct rk_match_options){0}, &carry.match));
	assert_null(rk_carry_count(&carry));

	const struct rk_counts *serve = carry.flow.counts[find(&new, "serve")];
	const uint64_t expected[] = {1000, 70, 930, 930, 1000};
	for (size_t b = 0; b < RK_LENGTH(expected); b++)
		assert_int_equal(serve->block[b], expected[b]);
	assert_int_equal(carry.flow.counts[find(&new, "audit")]->entry, 930);
	rk_pool_deinit(&pool);
}

TEST(numbers_local_namesakes)
{
	RK_SCRATCH scratch = {0};
	struct rk_symbols symbols = {0};
	uint32_t first = rk_symbols_add(&scratch, &symbols, "step", "a.c"),
		 global = rk_symbols_add(&scratch, &symbols, "step", ""),
		 second = rk_symbols_add(&scratch, &symbols, "step", "b.c");
	assert_int_equal(rk_symbols_find(&symbols, "step/1")->function, first);
	assert_int_equal(rk_symbols_find(&symbols, "step")->function, global);
	assert_int_equal(rk_symbols_find(&symbols, "step/2")->function, second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(carries_between_graphs),
		cmocka_unit_test(numbers_local_namesakes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
