// The probes of --values.
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/probes.h"

enum {
	// With this extension, the opcode pushes its operand.
	GROUP_5 = 0xff,
	PUSH = 6,
};

static void push_memory(struct rk_code *code, int32_t at)
{
	uint32_t pushed = rk_code_stack_now(code);
	rk_x86_op(code, GROUP_5, PUSH, rk_x86_mem(RK_RSP, (int32_t)pushed + RK_WORD + at));
	rk_code_stack(code, pushed + RK_WORD);
}

static void push_vector(struct rk_code *code, int32_t xmm)
{
	const uint8_t movlps_to_top[] = {0x0f, 0x13, (uint8_t)(xmm << 3 | RK_RSP), 0x24};
	rk_x86_reserve(code, RK_WORD);
	rk_code_bytes(code, movlps_to_top, sizeof(movlps_to_top));
}

// No function expects flags from its caller, or anything below its return address.
void rk_emit_value_probe(struct rk_code *code, uint32_t probe, const struct rk_home *homes,
			 uint32_t count, uint64_t runtime)
{
	for (uint32_t i = count; i--;) {
		if (homes[i].kind == RK_HOME_STACK)
			push_memory(code, homes[i].at);
		else if (homes[i].at >= RK_DWARF_XMM0)
			push_vector(code, homes[i].at - RK_DWARF_XMM0);
		else
			rk_x86_push(code, rk_dwarf_register((uint64_t)homes[i].at));
	}
	rk_x86_push_constant(code, (int32_t)probe);
	rk_x86_push(code, RK_RDI);
	rk_x86_op(code, RK_X86_LEA | RK_X86_WIDE, RK_RDI, rk_x86_mem(RK_RSP, RK_WORD));
	rk_x86_call(code, rk_to_address(runtime));
	rk_x86_pop(code, RK_RDI);
	rk_x86_reserve(code, -RK_WORD * (int32_t)(count + 1));
}

void rk_emit_tail_note(struct rk_code *code, const struct rk_probing *probing, rk_regs live,
		       const struct rk_tail_call *call)
{
	struct rk_x86_operand target = call->target ? rk_x86_at(rk_to_address(call->target))
						    : rk_x86_target_of(call->insn, call->address);
	// Compilers use none of these forms.
	if (target.short_address || target.segment == RK_X86_GS)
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
