// An instruction with all its operands, as Zydis gives them. Only the files of this folder use it.
#pragma once

#include "base/str.h"

#include <Zydis/Zydis.h>

struct rk_x86_instruction {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

// False if `code` does not start with a valid instruction.
static inline bool rk_x86_decode(struct rk_str code, struct rk_x86_instruction *out)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, code.data, code.len, &out->insn, out->operands));
}

// The whole register that `reg` is a part of.
static inline ZydisRegister rk_x86_whole(ZydisRegister reg)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

// An enum rk_gpr for a general register of 64 bits, else RK_NONE.
static inline uint32_t rk_x86_gpr(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ? reg - ZYDIS_REGISTER_RAX
								      : RK_NONE;
}
