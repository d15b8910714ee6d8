#include "arch/x86_64/operation.h"

#include "arch/x86_64/instruction.h"

enum {
	CANARY = 0x28 // from the thread pointer, for -fstack-protector
};

static uint8_t place_of(ZydisRegister reg)
{
	ZydisRegister whole = rk_x86_whole(reg);
	switch (ZydisRegisterGetClass(whole)) {
	case ZYDIS_REGCLASS_GPR64:
		return (uint8_t)(whole - ZYDIS_REGISTER_RAX);
	case ZYDIS_REGCLASS_ZMM:
		return (uint8_t)(RK_NUM_GPRS + (int)(whole - ZYDIS_REGISTER_ZMM0));
	default:
		return RK_NO_PLACE;
	}
}

static void describe_address(const ZydisDecodedInstruction *insn, const ZydisDecodedOperandMem *mem,
			     uint64_t address, struct rk_operand *out)
{
	out->kind = RK_IN_MEMORY;
	out->in_image = mem->base == ZYDIS_REGISTER_RIP;
	out->per_thread = mem->segment == ZYDIS_REGISTER_FS;
	out->repeated = insn->attributes &
			(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
	out->constant = mem->disp.value + (out->in_image ? (int64_t)(address + insn->length) : 0);
	out->place = place_of(mem->base);
	out->index = place_of(mem->index);
	out->shift = (uint8_t)(mem->scale ? __builtin_ctz(mem->scale) : 0);
	if (out->per_thread && !mem->base && !mem->index && !out->writes &&
	    (!out->constant || out->constant == CANARY))
		out->kind = out->constant ? RK_CONSTANT : RK_THREAD_POINTER;
}

// Returns false for an operand that is left out.
static bool describe(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *op,
		     uint64_t address, struct rk_operand *out)
{
	*out = (struct rk_operand){.size = op->size / 8,
				   .reads = op->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
				   .writes = op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE};
	if (op->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		describe_address(insn, &op->mem, address, out);
		return true;
	}
	if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->kind = RK_CONSTANT;
		out->constant = op->imm.value.s;
		return true;
	}
	out->place =
		op->type == ZYDIS_OPERAND_TYPE_REGISTER ? place_of(op->reg.value) : RK_NO_PLACE;
	// What may keep a part of its old value is as good as read.
	out->reads |=
		op->actions & ZYDIS_OPERAND_ACTION_CONDWRITE ||
		(out->place >= RK_NUM_GPRS && out->size < 16 &&
		 insn->mnemonic != ZYDIS_MNEMONIC_MOVQ && insn->mnemonic != ZYDIS_MNEMONIC_VMOVQ);
	return out->place != RK_NO_PLACE;
}

static enum rk_operation_kind with_constant(struct rk_operation *out, enum rk_operation_kind kind,
					    int64_t constant)
{
	out->operands[1] = (struct rk_operand){constant, RK_WORD, RK_CONSTANT, .reads = true};
	out->num_operands = 2;
	return kind;
}

static enum rk_operation_kind kind_by_category(const ZydisDecodedInstruction *insn)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_CMOV:
		return RK_OP_SELECT;
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
		return RK_OP_SCRAMBLE;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
		return RK_OP_NOTHING;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_RDWRFSGS:
	case ZYDIS_CATEGORY_PKU:
	case ZYDIS_CATEGORY_XSAVE:
	case ZYDIS_CATEGORY_AMX_TILE:
		return insn->mnemonic == ZYDIS_MNEMONIC_INT3 ||
				       insn->mnemonic == ZYDIS_MNEMONIC_XGETBV
			       ? RK_OP_BLEND
			       : RK_OP_UNKNOWN;
	default:
		return RK_OP_BLEND;
	}
}

static enum rk_operation_kind kind_of(const ZydisDecodedInstruction *insn, struct rk_operation *out)
{
	const struct rk_operand *a = &out->operands[0], *b = &out->operands[1];
	bool with_itself = out->num_operands == 2 && a->kind == RK_IN_REGISTER &&
			   b->kind == RK_IN_REGISTER && a->place == b->place;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return out->num_operands == 2 ? RK_OP_COPY : RK_OP_UNKNOWN;
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		return RK_OP_COPY;
	case ZYDIS_MNEMONIC_LEA:
		return RK_OP_ADDRESS;
	case ZYDIS_MNEMONIC_ADD:
		return RK_OP_ADD;
	case ZYDIS_MNEMONIC_INC:
		return with_constant(out, RK_OP_ADD, 1);
	case ZYDIS_MNEMONIC_DEC:
		return with_constant(out, RK_OP_SUBTRACT, 1);
	case ZYDIS_MNEMONIC_SUB:
		return with_itself ? with_constant(out, RK_OP_COPY, 0) : RK_OP_SUBTRACT;
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
	case ZYDIS_MNEMONIC_XORPD:
		return with_itself ? with_constant(out, RK_OP_COPY, 0) : RK_OP_BLEND;
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_NOT:
		return RK_OP_NEGATE;
	case ZYDIS_MNEMONIC_AND:
		if (b->kind != RK_CONSTANT)
			return RK_OP_BLEND;
		if (a->kind == RK_IN_REGISTER && a->place == RK_RSP)
			return RK_OP_ALIGN_STACK;
		return b->constant < 0 ? RK_OP_BLEND : RK_OP_SCRAMBLE;
	case ZYDIS_MNEMONIC_SHL:
		return b->kind == RK_CONSTANT && (uint64_t)b->constant < 32
			       ? with_constant(out, RK_OP_MULTIPLY, (int64_t)1 << b->constant)
			       : RK_OP_SCRAMBLE;
	case ZYDIS_MNEMONIC_IMUL:
		return out->operands[out->num_operands - 1].kind == RK_CONSTANT ? RK_OP_MULTIPLY
										: RK_OP_SCRAMBLE;
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_MULX:
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
	case ZYDIS_MNEMONIC_SHLX:
	case ZYDIS_MNEMONIC_SHRX:
	case ZYDIS_MNEMONIC_SARX:
	case ZYDIS_MNEMONIC_RORX:
	case ZYDIS_MNEMONIC_CRC32:
	case ZYDIS_MNEMONIC_POPCNT:
	case ZYDIS_MNEMONIC_LZCNT:
	case ZYDIS_MNEMONIC_TZCNT:
	case ZYDIS_MNEMONIC_CVTTSD2SI:
	case ZYDIS_MNEMONIC_VCVTTSD2SI:
		return RK_OP_SCRAMBLE;
	case ZYDIS_MNEMONIC_PUSH:
		return RK_OP_PUSH;
	case ZYDIS_MNEMONIC_POP:
		return RK_OP_POP;
	case ZYDIS_MNEMONIC_LEAVE:
		return RK_OP_LEAVE;
	// The rounding mode and the floating-point exceptions.
	case ZYDIS_MNEMONIC_LDMXCSR:
	case ZYDIS_MNEMONIC_VLDMXCSR:
	case ZYDIS_MNEMONIC_STMXCSR:
	case ZYDIS_MNEMONIC_VSTMXCSR:
	case ZYDIS_MNEMONIC_FLDCW:
	case ZYDIS_MNEMONIC_FLDENV:
	case ZYDIS_MNEMONIC_FRSTOR:
	case ZYDIS_MNEMONIC_FXRSTOR:
	case ZYDIS_MNEMONIC_FXRSTOR64:
	case ZYDIS_MNEMONIC_STD:
	case ZYDIS_MNEMONIC_XBEGIN:
		return RK_OP_UNKNOWN;
	default:
		return kind_by_category(insn);
	}
}

struct rk_operation rk_operation_decode(struct rk_str code, uint64_t address)
{
	struct rk_x86_instruction x;
	struct rk_operation out = {.kind = RK_OP_UNKNOWN};
	if (!rk_x86_decode(code, &x) || x.insn.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS)
		return out;
	for (uint32_t i = 0; i < x.insn.operand_count; i++) {
		struct rk_operand operand;
		if (!describe(&x.insn, &x.operands[i], address, &operand))
			continue;
		if (out.num_operands == RK_MOST_OPERANDS)
			return out;
		out.operands[out.num_operands++] = operand;
	}
	out.kind = (uint8_t)kind_of(&x.insn, &out);
	return out;
}
