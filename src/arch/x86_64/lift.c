#include "arch/x86_64/hooks.h"
#include "arch/x86_64/instruction.h"
#include "arch/x86_64/registers.h"

enum {
	// No instruction writes this one, so it can stand for the unknown start of a segment.
	SEGMENT = RK_DWARF_RETURN_ADDRESS,
};

static uint8_t number_of(ZydisRegister reg)
{
	ZydisRegister whole = rk_x86_whole(reg);
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
		return (uint8_t)(RK_DWARF_XMM0 + whole - ZYDIS_REGISTER_ZMM0);
	for (uint32_t number = 0; number < RK_NUM_GPRS; number++)
		if (rk_dwarf_register(number) == rk_x86_gpr(whole))
			return (uint8_t)number;
	return RK_NO_REGISTER;
}

static uint64_t bit_of(ZydisRegister reg)
{
	return number_of(reg) == RK_NO_REGISTER ? 0 : UINT64_C(1) << number_of(reg);
}

static struct rk_term constant(int64_t value)
{
	return (struct rk_term){value, RK_TERM_CONSTANT, .size = RK_WORD};
}

static struct rk_term term_of(const ZydisDecodedOperand *op, uint64_t next)
{
	uint8_t size = (uint8_t)RK_MIN(op->size / 8, UINT8_MAX);
	if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return op->imm.is_relative ? (struct rk_term){0} : constant(op->imm.value.s);
	if (op->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		const ZydisDecodedOperandMem *mem = &op->mem;
		bool far = mem->segment == ZYDIS_REGISTER_FS || mem->segment == ZYDIS_REGISTER_GS;
		struct rk_term term = {
			mem->disp.value + (mem->base == ZYDIS_REGISTER_RIP ? (int64_t)next : 0),
			RK_TERM_MEMORY,
			size,
			number_of(mem->base),
			number_of(mem->index),
			(uint8_t)(mem->scale ? __builtin_ctz(mem->scale) : 0)};
		if (far && term.reg == RK_NO_REGISTER)
			term.reg = SEGMENT;
		else if (far && term.index == RK_NO_REGISTER)
			term.index = SEGMENT;
		return term;
	}
	if (op->type != ZYDIS_OPERAND_TYPE_REGISTER || !bit_of(op->reg.value))
		return (struct rk_term){0};
	bool high = op->reg.value >= ZYDIS_REGISTER_AH && op->reg.value <= ZYDIS_REGISTER_BH;
	return (struct rk_term){.kind = RK_TERM_REGISTER,
				.size = (uint8_t)RK_MIN(size, RK_WORD),
				.reg = number_of(op->reg.value),
				.shift = high ? 8 : 0};
}

static enum rk_verb verb_of(const ZydisDecodedInstruction *insn)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVD:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_MOVSS:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVAPD:
	case ZYDIS_MNEMONIC_VMOVD:
	case ZYDIS_MNEMONIC_VMOVQ:
	case ZYDIS_MNEMONIC_VMOVSS:
	case ZYDIS_MNEMONIC_VMOVSD:
	case ZYDIS_MNEMONIC_VMOVAPS:
	case ZYDIS_MNEMONIC_VMOVAPD:
		return RK_DO_COPY;
	case ZYDIS_MNEMONIC_MOVSD:
		return insn->meta.category == ZYDIS_CATEGORY_STRINGOP ? RK_DO_OTHER : RK_DO_COPY;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CWDE:
	case ZYDIS_MNEMONIC_CDQE:
		return RK_DO_EXTEND;
	case ZYDIS_MNEMONIC_LEA:
		return RK_DO_ADDRESS;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		return RK_DO_ADD;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_NEG:
		return RK_DO_SUBTRACT;
	case ZYDIS_MNEMONIC_IMUL:
		return insn->operand_count_visible > 1 ? RK_DO_MULTIPLY : RK_DO_OTHER;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_TEST:
		return RK_DO_AND;
	case ZYDIS_MNEMONIC_OR:
		return RK_DO_OR;
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_NOT:
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
	case ZYDIS_MNEMONIC_XORPD:
	case ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_VXORPD:
		return RK_DO_XOR;
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHLX:
		return RK_DO_SHIFT_LEFT;
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SHRX:
		return RK_DO_SHIFT_RIGHT;
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_SARX:
	case ZYDIS_MNEMONIC_CDQ:
	case ZYDIS_MNEMONIC_CQO:
		return RK_DO_SHIFT_SIGNED;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return RK_DO_DIVIDE;
	case ZYDIS_MNEMONIC_BT:
		return RK_DO_TEST_BIT;
	case ZYDIS_MNEMONIC_COMISS:
	case ZYDIS_MNEMONIC_COMISD:
	case ZYDIS_MNEMONIC_UCOMISS:
	case ZYDIS_MNEMONIC_UCOMISD:
	case ZYDIS_MNEMONIC_VCOMISS:
	case ZYDIS_MNEMONIC_VCOMISD:
	case ZYDIS_MNEMONIC_VUCOMISS:
	case ZYDIS_MNEMONIC_VUCOMISD:
		return RK_DO_COMPARE_FLOATS;
	case ZYDIS_MNEMONIC_MULSS:
	case ZYDIS_MNEMONIC_MULSD:
	case ZYDIS_MNEMONIC_VMULSS:
	case ZYDIS_MNEMONIC_VMULSD:
		return RK_DO_MULTIPLY_FLOATS;
	case ZYDIS_MNEMONIC_DIVSS:
	case ZYDIS_MNEMONIC_DIVSD:
	case ZYDIS_MNEMONIC_VDIVSS:
	case ZYDIS_MNEMONIC_VDIVSD:
		return RK_DO_DIVIDE_FLOATS;
	case ZYDIS_MNEMONIC_PUSH:
		return RK_DO_PUSH;
	case ZYDIS_MNEMONIC_POP:
		return RK_DO_POP;
	case ZYDIS_MNEMONIC_LEAVE:
		return RK_DO_LEAVE;
	case ZYDIS_MNEMONIC_JMP:
		return RK_DO_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return RK_DO_CALL;
	default:
		break;
	}
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_SETCC:
		return RK_DO_SET;
	case ZYDIS_CATEGORY_CMOV:
		return RK_DO_SELECT;
	case ZYDIS_CATEGORY_COND_BR: // the opcodes of the others end in no condition
		return (insn->opcode & 0xf0) == 0x70 || (insn->opcode & 0xf0) == 0x80 ? RK_DO_BRANCH
										      : RK_DO_OTHER;
	default:
		return RK_DO_OTHER;
	}
}

// `terms` are the explicit operands, or for an instruction without any, the first implicit ones.
static void place_terms(const ZydisDecodedInstruction *insn, const struct rk_term *terms,
			struct rk_lifted *out)
{
	uint32_t last = insn->operand_count_visible > 2 ? 2 : 1;
	out->a = terms[last - 1];
	out->b = terms[last];
	if (out->verb >= RK_DO_COPY && out->verb <= RK_DO_ADDRESS)
		out->a = terms[last];
	if (out->verb == RK_DO_DIVIDE)
		out->b = terms[0];
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_INC:
		out->b = constant(1);
		break;
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_NOT:
		out->b = constant(-1);
		break;
	case ZYDIS_MNEMONIC_NEG:
		out->a = constant(0);
		out->b = terms[0];
		break;
	case ZYDIS_MNEMONIC_CDQ:
	case ZYDIS_MNEMONIC_CQO:
		out->a = terms[1];
		out->b = constant(insn->operand_width - 1);
		break;
	default:
		break;
	}
}

// Compilers read no register after a call that the callee may have changed, and gcc does keep
// values in those that it knows the callee to leave alone. So only the results are spoiled.
static uint64_t spoiled_by_call(void)
{
	return bit_of(ZYDIS_REGISTER_RAX) | bit_of(ZYDIS_REGISTER_RDX) |
	       bit_of(ZYDIS_REGISTER_XMM0) | bit_of(ZYDIS_REGISTER_XMM1);
}

struct rk_lifted rk_x86_lift(struct rk_str code, uint64_t address)
{
	struct rk_x86_instruction x;
	if (!rk_x86_decode(code, &x))
		return (struct rk_lifted){.spoils = UINT64_MAX, .sets_flags = true, .stores = true};
	const ZydisAccessedFlags *flags = x.insn.cpu_flags;
	struct rk_lifted out = {.verb = (uint8_t)verb_of(&x.insn),
				.when = x.insn.opcode & 15,
				.sets_flags = flags && flags->modified | flags->set_0 |
							       flags->set_1 | flags->undefined};
	bool moves_stack = out.verb >= RK_DO_CALL && out.verb <= RK_DO_LEAVE;
	struct rk_term terms[ZYDIS_MAX_OPERAND_COUNT] = {0};
	for (uint32_t i = 0;
	     i < (moves_stack ? x.insn.operand_count_visible : x.insn.operand_count); i++) {
		const ZydisDecodedOperand *op = &x.operands[i];
		terms[i] = term_of(op, address + x.insn.length);
		if (!(op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (!i)
			out.to = terms[i];
		else if (terms[i].kind == RK_TERM_REGISTER)
			out.spoils |= bit_of(op->reg.value);
		else
			out.stores |= terms[i].kind == RK_TERM_MEMORY;
	}
	place_terms(&x.insn, terms, &out);
	if (x.insn.attributes & ZYDIS_ATTRIB_HAS_REP &&
	    x.insn.meta.category == ZYDIS_CATEGORY_STRINGOP) {
		out.verb = RK_DO_REPEAT;
		out.b = (struct rk_term){.kind = RK_TERM_REGISTER,
					 .size = RK_WORD,
					 .reg = number_of(ZYDIS_REGISTER_RCX)};
		out.stores = true;
	} else if (out.verb == RK_DO_CALL) {
		out.spoils = spoiled_by_call();
		out.stores = out.sets_flags = true;
	}
	return out;
}
