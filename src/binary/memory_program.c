#include "binary/memory_program.h"

#include "binary/name.h"

void rk_memory_program_init(struct rk_memory_program *memory, struct rk_pool *pool,
			    const char *path)
{
	static const struct rk_program_kind no_hooks;
	*memory = (struct rk_memory_program){
		.program = {&no_hooks, path, pool, &memory->symbols, .files = &memory->files}};
}

uint32_t rk_memory_program_add(struct rk_memory_program *memory, const char *name, const char *unit)
{
	struct rk_arena *arena = &rk_pool_caller(memory->program.pool)->arena;
	uint32_t function = rk_symbols_add(arena, &memory->symbols, name, unit);
	rk_last(&memory->symbols.functions)->is_stub = true;
	rk_push(arena, &memory->bodies, NULL);
	memory->program.bodies = memory->bodies.data;
	return function;
}

static void finish_insns(const struct rk_program *program, struct rk_body *body)
{
	for (uint32_t i = body->num_insns; i--;) {
		struct rk_insn *insn = &body->insns[i];
		insn->offset = body->blocks[insn->block].first_insn = i;
		if (insn->kind == RK_INSN_CALL)
			body->blocks[insn->block].flags |= RK_BLOCK_CALLS;
		if (insn->callee != RK_NONE)
			insn->detail = rk_function_key(rk_program_function(program, insn->callee));
	}
}

static void finish_edges(struct rk_body *body)
{
	for (uint32_t b = 0, e = 0; b < body->num_blocks; b++) {
		uint32_t first = body->blocks[b].first_edge = e,
			 last = rk_block_last(body, b)->kind;
		for (; e < body->num_edges && body->edges[e].from == b; e++)
			if (last == RK_INSN_BRANCH)
				body->edges[e].kind =
					e == first ? RK_EDGE_TAKEN : RK_EDGE_NOT_TAKEN;
			else if (last == RK_INSN_INDIRECT_JUMP)
				body->edges[e].kind = RK_EDGE_TABLE;
			else
				body->edges[e].kind =
					body->edges[e].to == b + 1 ? RK_EDGE_FALL : RK_EDGE_JUMP;
		if (e == first)
			body->blocks[b].flags |= last == RK_INSN_CALL || last == RK_INSN_TRAP
							 ? RK_BLOCK_DEAD_END
							 : RK_BLOCK_EXITS;
		if (last == RK_INSN_JUMP && e > first && rk_block_length(body, b) == 1)
			body->blocks[b].flags |= RK_BLOCK_EMPTY;
	}
}

static void finish_scopes(struct rk_body *body)
{
	for (uint32_t s = body->num_scopes; s--;) {
		struct rk_scope *scope = &body->scopes[s];
		scope->key = rk_name_key_of_symbol(scope->name);
		scope->end = RK_MAX(scope->end, s + 1);
		if (s)
			body->scopes[scope->parent].end =
				RK_MAX(body->scopes[scope->parent].end, scope->end);
	}
}

void rk_memory_program_define(struct rk_memory_program *memory, uint32_t function,
			      const struct rk_sketch *sketch)
{
	struct rk_arena *arena = &rk_pool_caller(memory->program.pool)->arena;
	uint32_t num_blocks = rk_last(&sketch->insns)->block + 1;
	struct rk_body *body = memory->bodies.data[function] = rk_arena_new(arena, struct rk_body);
	*body = (struct rk_body){sketch->insns.len,
				 num_blocks,
				 sketch->edges.len,
				 sketch->scopes.len,
				 rk_arena_clone(arena, sketch->insns.data, sketch->insns.len),
				 rk_arena_array(arena, struct rk_block, num_blocks + 1),
				 rk_arena_clone(arena, sketch->edges.data, sketch->edges.len),
				 rk_arena_clone(arena, sketch->scopes.data, sketch->scopes.len),
				 .function = function};
	body->blocks[num_blocks] = (struct rk_block){body->num_insns, body->num_edges, 0};
	finish_insns(&memory->program, body);
	finish_edges(body);
	finish_scopes(body);
	rk_body_index(arena, body);
	memory->symbols.functions.data[function].size = body->num_insns;
	memory->symbols.functions.data[function].is_stub = false;
}
