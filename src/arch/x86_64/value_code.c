#include "arch/x86_64/value_code.h"

#include <Zydis/Zydis.h>

enum {
	WORD = 8,
	DWARF_XMM0 = 17,
	// With this extension, the opcode pushes its operand.
	GROUP_5 = 0xff,
	PUSH = 6,
};

// Only these pass arguments.
static const uint8_t by_dwarf_number[] = {
	[1] = RK_RDX, [2] = RK_RCX, [4] = RK_RSI, [5] = RK_RDI, [8] = RK_R8, [9] = RK_R9};

static void push_memory(struct rk_code *code, int32_t at)
{
	uint32_t pushed = rk_code_stack_now(code);
	rk_x86_op(code, GROUP_5, PUSH, rk_x86_mem(RK_RSP, (int32_t)pushed + WORD + at));
	rk_code_stack(code, pushed + WORD);
}

static void push_vector(struct rk_code *code, int32_t xmm)
{
	const uint8_t movlps_to_top[] = {0x0f, 0x13, (uint8_t)(xmm << 3 | RK_RSP), 0x24};
	rk_x86_reserve(code, WORD);
	rk_code_bytes(code, movlps_to_top, sizeof(movlps_to_top));
}

// No function expects flags from its caller, or anything below its return address.
void rk_emit_value_probe(struct rk_code *code, uint32_t probe, const struct rk_home *homes,
			 uint32_t count, uint64_t runtime)
{
	for (uint32_t i = count; i--;) {
		if (homes[i].kind == RK_HOME_STACK)
			push_memory(code, homes[i].at);
		else if (homes[i].at >= DWARF_XMM0)
			push_vector(code, homes[i].at - DWARF_XMM0);
		else
			rk_x86_push(code, by_dwarf_number[homes[i].at]);
	}
	rk_x86_push_constant(code, (int32_t)probe);
	rk_x86_push(code, RK_RDI);
	rk_x86_op(code, RK_X86_LEA | RK_X86_WIDE, RK_RDI, rk_x86_mem(RK_RSP, WORD));
	rk_x86_call(code, rk_to_address(runtime));
	rk_x86_pop(code, RK_RDI);
	rk_x86_reserve(code, -WORD * (int32_t)(count + 1));
}

static uint32_t gpr(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ? reg - ZYDIS_REGISTER_RAX
								      : RK_NONE;
}

// Where an indirect jump reads its target. False for forms that compilers do not use.
static bool jump_operand(const struct rk_tail_call *call, struct rk_x86_operand *out)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, call->insn.data, call->insn.len, &insn,
					       operands)) ||
	    insn.address_width != 64 || operands->size != 64)
		return false;
	if (operands->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		*out = rk_x86_reg(gpr(operands->reg.value));
		return true;
	}
	const ZydisDecodedOperandMem *memory = &operands->mem;
	if (memory->base == ZYDIS_REGISTER_RIP)
		*out = rk_x86_at(
			rk_to_address(call->address + insn.length + (uint64_t)memory->disp.value));
	else
		*out = rk_x86_indexed(gpr(memory->base), gpr(memory->index),
				      (uint8_t)(memory->scale ? __builtin_ctz(memory->scale) : 0),
				      (int32_t)memory->disp.value);
	out->segment = memory->segment == ZYDIS_REGISTER_FS ? RK_X86_FS : 0;
	return memory->segment != ZYDIS_REGISTER_GS;
}

void rk_emit_tail_note(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		       const struct rk_tail_call *call)
{
	struct rk_x86_operand target = rk_x86_at(rk_to_address(call->target));
	if (!call->target && !jump_operand(call, &target))
		return;
	uint32_t before = rk_code_stack_now(code);
	struct rk_x86_room room =
		rk_x86_open_room(code, live,
				 (struct rk_x86_needs){1 + rk_window_registers(probing),
						       .flags = probing->settings.is_library});
	uint32_t reg = room.reg[0];
	if (target.base == RK_RSP)
		target.displacement += (int32_t)(rk_code_stack_now(code) - before);
	rk_x86_op(code, (call->target ? RK_X86_LEA : RK_X86_LOAD) | RK_X86_WIDE, reg, target);
	struct rk_x86_operand thread = rk_in_window(rk_probe_window(code, probing, &room, 1),
						    offsetof(struct rk_thread, extra));
	rk_x86_op(code, RK_X86_STORE | RK_X86_WIDE, reg,
		  rk_in_window(thread, offsetof(struct rk_tail_note, target)));
	rk_x86_op(code, RK_X86_LEA | RK_X86_WIDE, reg,
		  rk_x86_at(rk_to_address(call->address + call->insn.len - 1)));
	rk_x86_op(code, RK_X86_STORE | RK_X86_WIDE, reg,
		  rk_in_window(thread, offsetof(struct rk_tail_note, site)));
	rk_x86_close_room(code, &room);
}
