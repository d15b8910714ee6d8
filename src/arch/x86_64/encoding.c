#include "arch/x86_64/encoding.h"

#include "arch/x86_64/instruction.h"

void rk_jump_encode(uint8_t *out, uint32_t condition, bool is_long, int64_t distance)
{
	if (condition == RK_X86_ALWAYS) {
		*out++ = is_long ? 0xe9 : 0xeb;
	} else {
		if (is_long)
			*out++ = 0x0f;
		*out++ = (uint8_t)((is_long ? 0x80 : 0x70) | condition);
	}
	memcpy(out, &distance, is_long ? 4 : 1);
}

void rk_padding_encode(uint8_t *out, uint32_t size)
{
	if (size)
		ZydisEncoderNopFill(out, size);
}

uint32_t rk_landing_size(struct rk_str code)
{
	return rk_str_starts(code, "\xf3\x0f\x1e\xfa") ? 4 : 0;
}

bool rk_is_padding(struct rk_str code)
{
	struct rk_x86_instruction i;
	for (; code.len; code = rk_str_skip(code, i.insn.length)) {
		if (!rk_x86_decode(code, &i) || (i.insn.mnemonic != ZYDIS_MNEMONIC_NOP &&
						 i.insn.mnemonic != ZYDIS_MNEMONIC_INT3))
			return false;
	}
	return true;
}

bool rk_branch_can_move(struct rk_str code)
{
	return !rk_str_starts(code, "\xc7\xf8") && !rk_str_starts(code, "\x66\xc7\xf8"); // xbegin
}

uint32_t rk_branch_condition(struct rk_str code)
{
	// Hints and other prefixes come first.
	for (size_t at = 0; at + 1 < code.len; at++) {
		uint8_t byte = (uint8_t)code.data[at];
		if (byte >> 4 == 7 || byte == 0x0f)
			return (uint8_t)code.data[at + (byte == 0x0f)] & 15;
		if (byte >= 0xe0 && byte <= 0xe3)
			break;
	}
	return RK_NONE;
}

void rk_copy_odd_branch(struct rk_code *code, struct rk_str insn, struct rk_target otherwise)
{
	rk_code_bytes(code, insn.data, insn.len - 1);
	rk_code_bytes(code, "\x05\xe9", 2);
	rk_code_relative(code, otherwise, 0);
}

void rk_copy_instruction(struct rk_code *code, struct rk_str bytes, uint64_t address)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction insn;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderDecodeInstruction(&decoder, NULL, bytes.data, bytes.len, &insn);
	if (!(insn.attributes & ZYDIS_ATTRIB_IS_RELATIVE)) {
		rk_code_bytes(code, bytes.data, bytes.len);
		return;
	}
	// Decoding gives no target for a branch to address 0, which is that of a missing weak
	// symbol.
	bool branches = insn.raw.imm[0].is_relative;
	uint32_t at = branches ? insn.raw.imm[0].offset : insn.raw.disp.offset;
	if (at + 4 > bytes.len) {
		rk_code_bytes(code, "\x0f\x0b", 2); // ud2: a short one cannot reach it
		return;
	}
	uint32_t trailing = (uint32_t)bytes.len - at - 4;
	int64_t distance = branches ? insn.raw.imm[0].value.s : insn.raw.disp.value;
	rk_code_bytes(code, bytes.data, at);
	rk_code_relative(code, rk_to_address(address + bytes.len + (uint64_t)distance), trailing);
	rk_code_bytes(code, bytes.data + at + 4, trailing);
}

static uint32_t number_of(ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_NONE ? RK_NONE : (uint32_t)ZydisRegisterGetId(reg);
}

struct rk_x86_operand rk_x86_target_of(struct rk_str code, uint64_t address)
{
	struct rk_x86_instruction i = {0};
	const ZydisDecodedOperand *from = &i.operands[0];
	if (rk_x86_decode(code, &i) && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return rk_x86_reg(number_of(from->reg.value));
	if (from->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return rk_x86_at(rk_to_address(address));
	struct rk_x86_operand operand =
		from->mem.base == ZYDIS_REGISTER_RIP || from->mem.base == ZYDIS_REGISTER_EIP
			? rk_x86_at(rk_to_address(address + i.insn.length +
						  (uint64_t)from->mem.disp.value))
			: rk_x86_indexed(number_of(from->mem.base), number_of(from->mem.index),
					 (uint8_t)__builtin_ctz(from->mem.scale | 8),
					 (int32_t)from->mem.disp.value);
	operand.short_address = i.insn.address_width == 32;
	operand.segment = from->mem.segment == ZYDIS_REGISTER_FS   ? RK_X86_FS
			  : from->mem.segment == ZYDIS_REGISTER_GS ? RK_X86_GS
								   : 0;
	return operand;
}

rk_regs rk_x86_registers_of(struct rk_x86_operand operand)
{
	return (operand.base == RK_NONE ? 0 : RK_REG(operand.base)) |
	       (operand.index == RK_NONE ? 0 : RK_REG(operand.index));
}

void rk_x86_load(struct rk_code *code, uint32_t reg, struct rk_x86_operand operand)
{
	if (operand.kind == RK_X86_MEMORY && operand.base == RK_RSP)
		operand.displacement += (int32_t)rk_code_stack_now(code);
	rk_x86_op(code, RK_X86_LOAD | RK_X86_WIDE, reg, operand);
}
