#include "arch/x86_64/step.h"

#include "arch/x86_64/instruction.h"

enum {
	LONGEST_STRIDE = 128 // bytes that the hardware's own prefetcher follows
};

static uint8_t gpr_of(ZydisRegister reg)
{
	return (uint8_t)RK_MIN(rk_x86_gpr(reg), RK_NO_GPR);
}

static void describe_memory(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *op,
			    uint64_t next, bool has_frame_pointer, struct rk_step *out)
{
	const ZydisDecodedOperandMem *mem = &op->mem;
	bool relative = mem->base == ZYDIS_REGISTER_RIP;
	out->address = (struct rk_address){mem->disp.value + (relative ? (int64_t)next : 0),
					   gpr_of(mem->base), gpr_of(mem->index),
					   (uint8_t)(mem->scale ? __builtin_ctz(mem->scale) : 0)};
	out->replayable &= !relative;
	if (mem->type == ZYDIS_MEMOP_TYPE_AGEN) {
		out->mentions = relative ? (uint64_t)out->address.displacement : 0;
		out->strides = !relative && !mem->index &&
			       RK_REG(out->address.base) == out->effects.writes &&
			       mem->disp.value >= -LONGEST_STRIDE &&
			       mem->disp.value <= LONGEST_STRIDE;
		return;
	}
	out->loads = op->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
	out->stores = op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	out->on_stack =
		out->address.base == RK_RSP || (out->address.base == RK_RBP && has_frame_pointer);
	out->prefetchable = mem->type == ZYDIS_MEMOP_TYPE_MEM && insn->address_width == 64 &&
			    mem->segment != ZYDIS_REGISTER_FS &&
			    mem->segment != ZYDIS_REGISTER_GS && rk_address_regs(&out->address);
}

static void describe_operation(const ZydisDecodedInstruction *insn, struct rk_step *out)
{
	int64_t constant = insn->raw.imm[0].size ? insn->raw.imm[0].value.s : INT64_MAX;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		out->strides = constant >= -LONGEST_STRIDE && constant <= LONGEST_STRIDE;
		return;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		out->strides = true;
		return;
	case ZYDIS_MNEMONIC_MOV:
		if (insn->raw.imm[0].size)
			out->mentions = (uint64_t)constant;
		return;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_CRC32:
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_MULX:
	case ZYDIS_MNEMONIC_ROL:
	case ZYDIS_MNEMONIC_ROR:
	case ZYDIS_MNEMONIC_RORX:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SHRX:
	case ZYDIS_MNEMONIC_XOR:
		out->scrambles = out->effects.reads != 0;
		return;
	case ZYDIS_MNEMONIC_CDQE:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_NOT:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_SARX:
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHLX:
		return;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		out->scrambles = true;
		break;
	case ZYDIS_MNEMONIC_STD:
	case ZYDIS_MNEMONIC_XBEGIN:
		out->unswitchable = true;
		break;
	default:
		out->unswitchable = insn->meta.category == ZYDIS_CATEGORY_AMX_TILE;
	}
	out->replayable = false;
}

static bool may_lock(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_XCHG || mnemonic == ZYDIS_MNEMONIC_CMPXCHG ||
	       mnemonic == ZYDIS_MNEMONIC_BTS;
}

struct rk_step rk_step_decode(struct rk_str code, uint64_t address, bool has_frame_pointer)
{
	struct rk_x86_instruction x;
	struct rk_step step = {.effects = rk_effects_of(code),
			       .address = {0, RK_NO_GPR, RK_NO_GPR, 0}};
	if (!rk_x86_decode(code, &x))
		return step;
	step.bytes = rk_str_head(code, x.insn.length);
	if (x.insn.mnemonic == ZYDIS_MNEMONIC_NOP ||
	    x.insn.meta.category == ZYDIS_CATEGORY_PREFETCH)
		return step;
	step.replayable =
		!((step.effects.reads | step.effects.writes) & (RK_REGS_SPECIAL | RK_REG(RK_RSP)));
	for (uint32_t i = 0; i < x.insn.operand_count_visible; i++)
		if (x.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			describe_memory(&x.insn, &x.operands[i], address + x.insn.length,
					has_frame_pointer, &step);
	describe_operation(&x.insn, &step);
	step.replayable &= !step.stores;
	step.strides &= !step.loads;
	// A locked operation on the stack is only a fence.
	step.atomic = step.stores && !step.on_stack &&
		      (x.insn.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
		       x.insn.mnemonic == ZYDIS_MNEMONIC_XCHG);
	step.may_lock = step.atomic && may_lock(x.insn.mnemonic);
	step.pauses = x.insn.mnemonic == ZYDIS_MNEMONIC_PAUSE;
	step.sets_frame_pointer = rk_str_starts(code, "\x48\x89\xe5");
	return step;
}

rk_regs rk_special_in_calls(rk_regs used)
{
	rk_regs state = used & RK_REG_X87;
	for (uint32_t v = 0; v < 8; v++)
		state |= RK_REG_XMM(v) | (used & RK_REG_VECTOR(v));
	return state;
}
