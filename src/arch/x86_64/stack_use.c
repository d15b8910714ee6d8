// Each register is followed as an offset from the place of a return address. For
// __builtin_return_address(1):
//
//	push %rbp		rsp = own - 8
//	mov %rsp, %rbp		rbp = own - 8
//	mov (%rbp), %rax	rax = caller's - 8, since this loads what the frame pointer points
// to 	mov 8(%rax), %rax	reads the caller's return address
#include "arch/x86_64/stack_use.h"

#include "arch/x86_64/instruction.h"

enum {
	MOST_DEPTH = 16, // frames
};

static const struct rk_stack_pointer unknown;

struct rk_stack_state rk_stack_at_entry(void)
{
	return (struct rk_stack_state){.regs[RK_RSP].depth = 1};
}

void rk_stack_end_block(struct rk_stack_state *state)
{
	*state = (struct rk_stack_state){.regs[RK_RSP] = state->regs[RK_RSP],
					 .regs[RK_RBP] = state->regs[RK_RBP]};
}

static struct rk_stack_pointer plus(struct rk_stack_pointer pointer, int64_t bytes)
{
	pointer.offset = (int32_t)((uint32_t)pointer.offset + (uint32_t)bytes);
	return pointer;
}

static struct rk_stack_pointer value_of(const struct rk_stack_state *state, ZydisRegister reg)
{
	return rk_x86_gpr(reg) == RK_NONE ? unknown : state->regs[rk_x86_gpr(reg)];
}

static struct rk_stack_pointer address_of(const struct rk_stack_state *state,
					  const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index ||
	    operand->mem.segment == ZYDIS_REGISTER_FS)
		return unknown;
	return plus(value_of(state, operand->mem.base), operand->mem.disp.value);
}

static struct rk_stack_pointer load(const struct rk_stack_state *state,
				    const ZydisDecodedOperand *operand)
{
	struct rk_stack_pointer from = address_of(state, operand), frame = state->regs[RK_RBP];
	bool is_link = from.depth && from.depth < MOST_DEPTH && from.offset == -RK_WORD &&
		       (from.depth > 1 || (frame.depth == 1 && frame.offset == -RK_WORD));
	return is_link ? (struct rk_stack_pointer){from.depth + 1, -RK_WORD} : unknown;
}

// What the instruction leaves in its first operand, if that is a register.
static struct rk_stack_pointer result_of(const ZydisDecodedInstruction *insn,
					 const ZydisDecodedOperand *operands,
					 const struct rk_stack_state *state)
{
	const ZydisDecodedOperand *source = &operands[1];
	struct rk_stack_pointer old = value_of(state, operands->reg.value);
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		return address_of(state, source);
	case ZYDIS_MNEMONIC_MOV:
		return source->type == ZYDIS_OPERAND_TYPE_REGISTER
			       ? value_of(state, source->reg.value)
			       : load(state, source);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return unknown;
		return plus(old, insn->mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s
								      : -source->imm.value.s);
	default:
		return unknown;
	}
}

// These do the same to any return address: a fence such as `lock or $0, (%rsp)`, a guard that
// scrambles it and later undoes that, and the copy that gcc pushes on a realigned stack.
static bool ignores_value(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands)
{
	bool changes = operands->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		       operands->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return operands->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		       operands->mem.disp.value == -RK_WORD;
	return insn->mnemonic == ZYDIS_MNEMONIC_NOP || insn->mnemonic == ZYDIS_MNEMONIC_RET ||
	       (changes && insn->mnemonic == ZYDIS_MNEMONIC_XOR) ||
	       (changes && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		!operands[1].imm.value.u);
}

static void note_reads(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
		       const struct rk_stack_state *state, struct rk_stack_use *use)
{
	use->uses_gs |= insn->mnemonic == ZYDIS_MNEMONIC_WRGSBASE ||
			insn->mnemonic == ZYDIS_MNEMONIC_RDGSBASE;
	for (const ZydisDecodedOperand *op = operands; op < operands + insn->operand_count; op++) {
		if (op->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		use->uses_gs |= op->mem.segment == ZYDIS_REGISTER_GS;
		struct rk_stack_pointer at = address_of(state, op);
		if (at.depth && !at.offset && op->actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
		    !ignores_value(insn, operands))
			use->return_addresses = RK_MAX(use->return_addresses, at.depth);
	}
}

static void note_writes(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
			struct rk_stack_state *state, struct rk_stack_use *use)
{
	const struct rk_stack_state old = *state;
	for (const ZydisDecodedOperand *op = operands; op < operands + insn->operand_count; op++) {
		if (op->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(op->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		uint32_t reg = rk_x86_gpr(rk_x86_whole(op->reg.value));
		if (reg != RK_NONE)
			state->regs[reg] = op == operands && reg == rk_x86_gpr(op->reg.value)
						   ? result_of(insn, operands, &old)
						   : unknown;
		use->loads_stack_pointer |= reg == RK_RSP && insn->mnemonic == ZYDIS_MNEMONIC_MOV &&
					    operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
	}
	if (insn->meta.category == ZYDIS_CATEGORY_PUSH) {
		state->regs[RK_RSP] = plus(old.regs[RK_RSP], -RK_WORD);
	} else if (insn->meta.category == ZYDIS_CATEGORY_POP) {
		state->regs[RK_RSP] = plus(old.regs[RK_RSP], RK_WORD);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		state->regs[RK_RSP] = plus(old.regs[RK_RBP], RK_WORD);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_CALL) {
		for (uint32_t reg = 0; reg < RK_NUM_GPRS; reg++)
			state->regs[reg] =
				RK_REGS_PRESERVED & RK_REG(reg) ? old.regs[reg] : unknown;
	}
}

uint32_t rk_stack_step(struct rk_str code, struct rk_stack_state *state, struct rk_stack_use *use)
{
	struct rk_x86_instruction x;
	if (!rk_x86_decode(code, &x))
		return 0;
	note_reads(&x.insn, x.operands, state, use);
	note_writes(&x.insn, x.operands, state, use);
	return x.insn.length;
}
