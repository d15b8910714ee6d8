#include "model/packed.h"

#include "binary/memory_program.h"
#include "binary/name.h"

// Of a constructor's or destructor's symbols, compilers' profiles use that for a base object: C2
// and not C1.
static void prefer_name(struct rk_scope *scope, const char *alias)
{
	if (strlen(alias) == strlen(scope->name) && strcmp(alias, scope->name) > 0 &&
	    rk_name_key_of_symbol(alias) == rk_name_key_of_symbol(scope->name))
		scope->name = alias;
}

struct rk_flow rk_packed_flow(struct rk_pool *pool, const struct rk_snapshot *snapshot,
			      const char *path)
{
	struct rk_arena *arena = &rk_pool_caller(pool)->arena;
	struct rk_memory_program *memory = rk_arena_new(arena, struct rk_memory_program);
	rk_memory_program_init(memory, pool, path);
	memory->program.builder = snapshot->builder;
	for (uint32_t file = 0; file < snapshot->num_files; file++)
		rk_push(arena, &memory->files.text, snapshot->files[file].path);
	for (uint32_t f = 0; f < snapshot->num_functions; f++) {
		const struct rk_old_function *old = &snapshot->functions[f];
		rk_memory_program_add(memory, old->name, old->unit);
		if (!old->body)
			continue;
		struct rk_body *body = memory->bodies.data[f] =
			rk_arena_copy(arena, old->body, 1, sizeof(*body));
		body->scopes = rk_arena_clone(arena, old->body->scopes, body->num_scopes);
		body->scopes[0].name = old->name;
		memory->symbols.functions.data[f].is_stub = false;
		// The sizes of split-off parts are not known.
		memory->symbols.functions.data[f].size =
			RK_MAX(old->size, body->insns[body->num_insns - 1].offset + 1);
	}
	for (uint32_t a = 0; a < snapshot->num_aliases; a++) {
		const struct rk_symbol *alias = &snapshot->aliases[a];
		rk_push(arena, &memory->symbols.names, *alias);
		if (memory->bodies.data[alias->function])
			prefer_name(memory->bodies.data[alias->function]->scopes, alias->name);
	}
	struct rk_flow flow = rk_flow_new(&memory->program);
	flow.sparse = snapshot->sparse;
	for (uint32_t f = 0; f < snapshot->num_functions; f++)
		if (snapshot->functions[f].body)
			flow.counts[f] = rk_arena_copy(arena, snapshot->functions[f].counts, 1,
						       sizeof(struct rk_counts));
	return flow;
}
