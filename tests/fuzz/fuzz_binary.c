// The input is an ELF file. Every function in it is decoded, with its exception tables, graph and
// debug information.
#include "binary/binary.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_body(const struct rk_body *body)
{
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (body->blocks[b].first_insn >= body->blocks[b + 1].first_insn)
			abort();
		rk_each_edge (e, body, b)
			if (body->edges[e].from != b || body->edges[e].to >= body->num_blocks)
				abort();
	}
	for (uint32_t i = 0; i < body->num_insns; i++)
		if (body->insns[i].block >= body->num_blocks ||
		    body->insns[i].scope >= body->num_scopes)
			abort();
	for (uint32_t s = 1; s < body->num_scopes; s++)
		if (body->scopes[s].parent >= s || body->scopes[s].end > body->num_scopes)
			abort();
}

static struct rk_error *read_all(struct rk_pool *pool, const char *path)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open(pool, path, RK_WITH_DEBUG, &binary));
	rk_ids functions = {0};
	for (uint32_t f = 0; f < rk_binary_num_functions(&binary); f++)
		if (rk_binary_has_body(&binary, f))
			rk_push(&scratch, &functions, f);
	RK_TRY(rk_binary_load(&binary, functions.data, functions.len));
	rk_each (f, &functions)
		if (binary.bodies[*f])
			check_body(binary.bodies[*f]);
	return rk_program_declarations(&binary.program, functions.data, functions.len,
				       rk_arena_array(&scratch, struct rk_position, functions.len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH scratch = {0};
	int file = memfd_create("binary", 0);
	if (file < 0 || write(file, data, size) != (ssize_t)size)
		abort();
	static struct rk_pool pool;
	rk_pool_init(&pool, 1, NULL);
	rk_error_free(read_all(&pool, rk_format(&scratch, "/proc/self/fd/%d", file)));
	rk_pool_deinit(&pool);
	close(file);
	return 0;
}
