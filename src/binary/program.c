#include "binary/program.h"

struct rk_error *rk_program_load(struct rk_program *program, const uint32_t *functions,
				 uint32_t count)
{
	return program->kind->load ? program->kind->load(program, functions, count) : NULL;
}

struct rk_error *rk_program_declarations(struct rk_program *program, const uint32_t *functions,
					 uint32_t count, struct rk_position *out)
{
	if (program->kind->declarations)
		return program->kind->declarations(program, functions, count, out);
	RK_TRY(rk_program_load(program, functions, count));
	for (uint32_t i = 0; i < count; i++) {
		const struct rk_body *body = program->bodies[functions[i]];
		out[i] = body ? body->scopes[0].declared : (struct rk_position){.file = RK_NONE};
	}
	return NULL;
}

uint32_t rk_program_instance(struct rk_program *program, uint32_t function)
{
	return program->kind->instance ? program->kind->instance(program, function) : 0;
}

uint32_t rk_program_referenced(const struct rk_program *program, uint32_t function, uint32_t insn)
{
	const struct rk_program_kind *kind = program->kind;
	return kind->referenced ? kind->referenced(program, function, insn) : RK_NONE;
}

bool rk_program_operands(const struct rk_program *program, uint32_t function, uint32_t insn,
			 struct rk_operands *out)
{
	return program->kind->operands && program->kind->operands(program, function, insn, out);
}

struct rk_debug_gaps rk_program_gaps(const struct rk_program *program)
{
	return program->kind->gaps ? program->kind->gaps(program) : (struct rk_debug_gaps){0};
}
