// Zydis lists each instruction's operands, hidden ones too. This adds what its tables leave out:
// writes that keep part of the old value, idioms that ignore their input, and implicit state.
#include "arch/x86_64/registers.h"

#include "arch/x86_64/instruction.h"

const uint8_t rk_argument_places[] = {RK_RDI, RK_RSI, RK_RDX, RK_RCX, RK_R8, RK_R9};

uint32_t rk_dwarf_register(uint64_t column)
{
	static const uint8_t first[] = {RK_RAX, RK_RDX, RK_RCX, RK_RBX,
					RK_RSI, RK_RDI, RK_RBP, RK_RSP};
	return column < RK_LENGTH(first) ? first[column]
	       : column < RK_NUM_GPRS	 ? (uint32_t)column
					 : RK_NONE;
}

static rk_regs regs_of(ZydisRegister reg)
{
	unsigned id = (uint8_t)ZydisRegisterGetId(reg);
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		return RK_REG(rk_x86_whole(reg) - ZYDIS_REGISTER_RAX);
	case ZYDIS_REGCLASS_XMM:
		return RK_REG_XMM(id);
	case ZYDIS_REGCLASS_YMM:
		return RK_REG_XMM(id) | RK_REG_YMM_HIGH(id);
	case ZYDIS_REGCLASS_ZMM:
		return RK_REG_VECTOR(id);
	case ZYDIS_REGCLASS_MASK:
		return RK_REG_MASK(id);
	case ZYDIS_REGCLASS_X87:
	case ZYDIS_REGCLASS_MMX:
		return RK_REG_X87;
	default:
		return 0;
	}
}

rk_regs rk_regs_widen(rk_regs set)
{
	return set | RK_REGS_VECTORS_OF(set >> 32);
}

static rk_regs flags_of(ZydisAccessedFlagsMask mask)
{
	return (mask & ZYDIS_CPUFLAG_CF ? RK_REG_CF : 0) |
	       (mask & ZYDIS_CPUFLAG_PF ? RK_REG_PF : 0) |
	       (mask & ZYDIS_CPUFLAG_AF ? RK_REG_AF : 0) |
	       (mask & ZYDIS_CPUFLAG_ZF ? RK_REG_ZF : 0) |
	       (mask & ZYDIS_CPUFLAG_SF ? RK_REG_SF : 0) |
	       (mask & ZYDIS_CPUFLAG_OF ? RK_REG_OF : 0);
}

// Scalar loads clear the rest of the register; other narrow SSE writes keep it.
static bool fills_xmm(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_MOVD:
	case ZYDIS_MNEMONIC_MOVQ:
		return true;
	case ZYDIS_MNEMONIC_MOVSS:
	case ZYDIS_MNEMONIC_MOVSD:
		return operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
	case ZYDIS_MNEMONIC_MOVLHPS:
	case ZYDIS_MNEMONIC_MOVHLPS:
		return false;
	default:
		return operands[0].size == 128;
	}
}

static rk_regs killed_by_write(const ZydisDecodedInstruction *insn,
			       const ZydisDecodedOperand *operands, ZydisRegister reg)
{
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
	case ZYDIS_REGCLASS_MASK:
		return regs_of(reg);
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
			return rk_regs_widen(regs_of(reg));
		return fills_xmm(insn, operands) ? regs_of(reg) : 0;
	default:
		return 0;
	}
}

static void add_operands(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
			 struct rk_effects *out)
{
	bool merges = insn->avx.mask.mode == ZYDIS_MASK_MODE_MERGING;
	for (const ZydisDecodedOperand *op = operands; op < operands + insn->operand_count; op++) {
		if (op->type == ZYDIS_OPERAND_TYPE_MEMORY)
			out->reads |= regs_of(op->mem.base) | regs_of(op->mem.index);
		if (op->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    (op->encoding == ZYDIS_OPERAND_ENCODING_MASK &&
		     op->reg.value == ZYDIS_REGISTER_K0))
			continue;
		if (op->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			out->reads |= regs_of(op->reg.value);
		if (op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			out->writes |= regs_of(op->reg.value);
		if (op->actions & ZYDIS_OPERAND_ACTION_WRITE && !merges)
			out->kills |= killed_by_write(insn, operands, op->reg.value);
	}
}

// A shift by zero, and a string instruction that repeats no times, leave the flags alone.
static bool may_keep_flags(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands)
{
	if (insn->meta.category == ZYDIS_CATEGORY_SHIFT ||
	    insn->meta.category == ZYDIS_CATEGORY_ROTATE) {
		const ZydisDecodedOperand *count = &operands[insn->operand_count_visible - 1];
		return count->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || !(count->imm.value.u & 31);
	}
	return insn->attributes & (ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

static void add_flags(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
		      struct rk_effects *out)
{
	const ZydisAccessedFlags *flags = insn->cpu_flags;
	if (!flags)
		return;
	rk_regs written =
		flags_of(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
	out->reads |= flags_of(flags->tested);
	out->writes |= written;
	if (!may_keep_flags(insn, operands))
		out->kills |= written;
}

// `xor r, r` gives zero whatever r held.
static void forget_cancelled_input(const ZydisDecodedInstruction *insn,
				   const ZydisDecodedOperand *operands, struct rk_effects *out)
{
	const ZydisDecodedOperand *last = &operands[insn->operand_count_visible - 1];
	if (last->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER && last->reg.value == last[-1].reg.value)
		out->reads &= ~regs_of(last->reg.value) | RK_REG_X87;
}

static void add_exceptions(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
			   struct rk_effects *out)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
	case ZYDIS_MNEMONIC_XORPD:
	case ZYDIS_MNEMONIC_VPXOR:
	case ZYDIS_MNEMONIC_VPXORD:
	case ZYDIS_MNEMONIC_VPXORQ:
	case ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_VXORPD:
		forget_cancelled_input(insn, operands, out);
		break;
	case ZYDIS_MNEMONIC_NOP:
		out->reads = 0;
		break;
	case ZYDIS_MNEMONIC_BSF: // with an input of zero these keep their destination
	case ZYDIS_MNEMONIC_BSR:
	case ZYDIS_MNEMONIC_RDSSPD: // and these do without a shadow stack
	case ZYDIS_MNEMONIC_RDSSPQ:
		out->kills &= RK_REGS_FLAGS;
		break;
	case ZYDIS_MNEMONIC_VZEROUPPER:
		out->kills = RK_REGS_VECTORS_OF(0xffff) & ~(RK_REG_YMM_HIGH(0) - 1);
		break;
	case ZYDIS_MNEMONIC_VZEROALL:
		out->kills = out->writes = RK_REGS_VECTORS_OF(0xffff);
		break;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_XBEGIN:
		out->reads |= RK_REGS_GENERAL;
		out->kills = 0;
		break;
	case ZYDIS_MNEMONIC_XLAT:
		out->reads |= RK_REG(RK_RAX);
		break;
	case ZYDIS_MNEMONIC_FXSAVE:
	case ZYDIS_MNEMONIC_FXSAVE64:
	case ZYDIS_MNEMONIC_XSAVE:
	case ZYDIS_MNEMONIC_XSAVE64:
	case ZYDIS_MNEMONIC_XSAVEC:
	case ZYDIS_MNEMONIC_XSAVEC64:
	case ZYDIS_MNEMONIC_XSAVEOPT:
	case ZYDIS_MNEMONIC_XSAVEOPT64:
		out->reads |= RK_REGS_VECTORS | RK_REGS_MASKS | RK_REG_X87;
		break;
	default:
		break;
	}
}

static bool reloads(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands)
{
	return insn->meta.category == ZYDIS_CATEGORY_DATAXFER && insn->operand_count_visible == 2 &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       (operands[1].mem.base == ZYDIS_REGISTER_RSP ||
		operands[1].mem.base == ZYDIS_REGISTER_RBP);
}

struct rk_effects rk_effects_of(struct rk_str code)
{
	struct rk_x86_instruction x;
	if (!rk_x86_decode(code, &x))
		return (struct rk_effects){.reads = RK_REGS_ALL};
	struct rk_effects effects = {
		.pops = x.insn.mnemonic == ZYDIS_MNEMONIC_POP,
		.reloads = reloads(&x.insn, x.operands),
		.keeps_all = rk_str_starts(code, "\xff\x10"), // call *(%rax)
	};
	add_operands(&x.insn, x.operands, &effects);
	add_flags(&x.insn, x.operands, &effects);
	add_exceptions(&x.insn, x.operands, &effects);
	// The x87 registers form a stack, so a write to one depends on all.
	if (x.insn.meta.isa_ext == ZYDIS_ISA_EXT_X87 || x.insn.meta.isa_ext == ZYDIS_ISA_EXT_MMX ||
	    effects.writes & RK_REG_X87) {
		effects.reads |= RK_REG_X87;
		effects.writes |= RK_REG_X87;
	}
	return effects;
}
