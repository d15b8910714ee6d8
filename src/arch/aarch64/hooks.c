// AArch64's table of hooks. An address takes two instructions there, which may lie far apart:
//
//	adrp x1, 0x41000	the page; the trail keeps it for x1
//	ldr  w0, [x1, 0x28]	refers to 0x41028, and has no displacement of its own
#include "arch/aarch64/hooks.h"

#include "arch/aarch64/instruction.h"

#include <elf.h>

static bool decode(struct rk_str code, uint64_t address, struct rk_decoded *out)
{
	struct rk_a64_instruction a;
	if (!rk_a64_decode(code, address, &a))
		return false;
	*out = a.decoded;
	return true;
}

static void follow(struct rk_trail *trail, struct rk_str code, uint64_t address,
		   struct rk_decoded *insn)
{
	enum {
		CALLEE_SAVED = 0x1ff80000 // x19 to x28
	};
	struct rk_a64_instruction a;
	if (!rk_a64_decode(code, address, &a))
		return;
	uint64_t base = trail->value[a.n], result = a.form == RK_A64_ADDRESS ? a.value
						    : a.form == RK_A64_COPY  ? base
									     : 0;
	if (base &&
	    (a.form == RK_A64_ADD_CONSTANT || a.form == RK_A64_LOAD || a.form == RK_A64_STORE)) {
		insn->reference = base + a.value;
		insn->immediate = insn->displacement = 0;
		result = a.form == RK_A64_ADD_CONSTANT ? insn->reference : 0;
	}
	// The code behind an epilogue is reached from before it, with the registers as they were.
	if (a.form == RK_A64_LOAD && a.n == RK_A64_SP && a.m != RK_A64_SP)
		a.writes &= ~(uint32_t)CALLEE_SAVED;
	for (; a.writes; a.writes &= a.writes - 1)
		trail->value[__builtin_ctz(a.writes)] = result;
}

static enum rk_op_class classify(uint16_t op)
{
	return op & RK_A64_CLASS_MASK;
}

static bool uses_memory(uint16_t op)
{
	return op & RK_A64_USES_MEMORY;
}

const struct rk_arch rk_aarch64 = {
	.name = "AArch64",
	.machine = EM_AARCH64,
	.page_size = 4096,
	.relative_relocation = R_AARCH64_RELATIVE,
	.has_mapping_symbols = true,
	.decode = decode,
	.follow = follow,
	.classify = classify,
	.stub_around = rk_a64_stub_around,
	.veneer_target = rk_a64_veneer_target,
	.find_table = rk_a64_find_table,
	.uses_memory = uses_memory,
};
