// The steps from a function's bytes to its body. Only binary/ uses them.
#pragma once

#include "binary/body.h"
#include "binary/elf.h"
#include "binary/symbols.h"

// A body in the making.
struct rk_draft {
	const struct rk_elf *elf;
	struct rk_symbols *symbols;
	uint32_t function;
	struct rk_arena *scratch;
	struct rk_body *body;
	uint64_t *target; // [insn] the address that a direct jump or call goes to, else 0
};

// A target of an indirect jump.
struct rk_case {
	uint32_t jump, target; // instructions
	bool certain;
};

typedef RK_VEC(struct rk_case) rk_case_list;

// Decodes an instruction as it was before the linker sent it through any veneer. `trail` may be
// NULL.
bool rk_decode_linked(const struct rk_elf *elf, const struct rk_symbols *symbols,
		      struct rk_trail *trail, struct rk_str code, uint64_t address,
		      struct rk_decoded *out);
// Fills in the body's instructions. Returns false if some bytes are not an instruction.
bool rk_decode_insns(struct rk_arena *arena, struct rk_draft *draft);
// The instruction of the body at `address`, or RK_NONE.
uint32_t rk_part_insn_at(const struct rk_symbols *symbols, const struct rk_body *body,
			 uint64_t address);
// The distinct targets of each jump table, by jump and then in the order of the table.
rk_case_list rk_find_cases(const struct rk_draft *draft);
// Cuts the instructions into blocks and joins those by edges.
void rk_build_graph(struct rk_arena *arena, const struct rk_draft *draft);

// The part of function `owner` that holds `offset` of its body.
static inline const struct rk_function *rk_part_at(const struct rk_symbols *symbols, uint32_t owner,
						   uint32_t offset)
{
	const struct rk_function *part = &symbols->functions.data[owner];
	while (offset - part->base >= part->size && part->next_part != RK_NONE)
		part = &symbols->functions.data[part->next_part];
	return part;
}
