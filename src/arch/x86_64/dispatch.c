// With fixed addresses:		Without:
//
//	lea	-low(%target), %a		mov	%target, %a
//	cmp	$size, %a			lea	low(%rip), %b
//	jae	miss				sub	%b, %a
//	movzwl	numbers(,%a,2), %a		cmp	$size, %a
//	jmp	*table(,%a,8)			jae	miss
//						movzwl	numbers-low(%b,%a,2), %a
//						movslq	table-low(%b,%a,4), %a
//						add	%b, %a
//						jmp	*%a
#include "arch/x86_64/dispatch.h"

#include "arch/x86_64/assembly.h"

enum {
	JUMP = 0xff,
	JUMP_EXTENSION = 4,
	LONG_DISPLACEMENT = 1 << 30,
};

// An instruction that reads `target` - `base` + `reg_base` + (`index` << `shift`).
static void write_lookup(struct rk_code *code, uint32_t opcode, uint32_t reg, uint32_t reg_base,
			 uint32_t index, uint8_t shift, struct rk_target target, uint64_t base)
{
	rk_x86_op(code, opcode, reg, rk_x86_indexed(reg_base, index, shift, LONG_DISPLACEMENT));
	rk_code_rewind(code, rk_code_here(code) - rk_pair(4, 0));
	rk_code_absolute(code, target, base);
}

static void write_range(struct rk_code *code, const struct rk_dispatch *dispatch,
			const struct rk_case_range *range, const struct rk_x86_room *room,
			struct rk_target otherwise)
{
	uint32_t a = room->reg[0], b = dispatch->absolute ? RK_NONE : room->reg[1];
	uint64_t origin = dispatch->ranges[0].low;
	if (dispatch->absolute) {
		bool in_register = dispatch->target.kind == RK_X86_REGISTER;
		if (!in_register)
			rk_x86_load(code, a, dispatch->target);
		rk_x86_op(
			code, RK_X86_LEA | RK_X86_WIDE, a,
			rk_x86_mem(in_register ? dispatch->target.base : a, -(int32_t)range->low));
	} else {
		rk_x86_load(code, a, dispatch->target);
		rk_x86_op(code, RK_X86_LEA | RK_X86_WIDE, b, rk_x86_at(rk_to_address(origin)));
		rk_x86_op(code, RK_X86_SUB | RK_X86_WIDE, a, rk_x86_reg(b));
		if (range->low != origin)
			rk_x86_op_constant(code, RK_X86_SUB | RK_X86_WIDE, rk_x86_reg(a),
					   (int32_t)(range->low - origin));
	}
	rk_x86_op_constant(code, RK_X86_CMP | RK_X86_WIDE, rk_x86_reg(a), (int32_t)range->size);
	rk_code_jump(code, RK_X86_NOT_BELOW, otherwise);
	write_lookup(code, RK_X86_LOAD_16, a, b, a, 1, range->numbers,
		     dispatch->absolute ? 0 : origin);
	if (dispatch->absolute) {
		write_lookup(code, JUMP, JUMP_EXTENSION, RK_NONE, a, 3, dispatch->table, 0);
		return;
	}
	write_lookup(code, RK_X86_LOAD_SIGNED, a, b, a, 2, dispatch->table, origin);
	rk_x86_op(code, RK_X86_ADD | RK_X86_WIDE, a, rk_x86_reg(b));
	rk_x86_op(code, JUMP, JUMP_EXTENSION, rk_x86_reg(a));
}

struct rk_x86_room rk_dispatch_write(struct rk_code *code, const struct rk_dispatch *dispatch,
				     rk_regs live)
{
	struct rk_x86_room room = rk_x86_open_room(
		code, live,
		(struct rk_x86_needs){dispatch->absolute ? 1 : 2,
				      rk_x86_registers_of(dispatch->target), .flags = true});
	for (uint32_t r = 0; r < dispatch->num_ranges; r++) {
		bool is_last = r + 1 == dispatch->num_ranges;
		struct rk_target next = is_last ? dispatch->miss : rk_code_label(code);
		write_range(code, dispatch, &dispatch->ranges[r], &room, next);
		if (r)
			rk_code_resume(code);
		if (!is_last) {
			rk_code_aside(code);
			rk_code_bind(code, next);
		}
	}
	return room;
}

void rk_dispatch_write_entry(struct rk_code *code, const struct rk_dispatch *dispatch,
			     struct rk_target to)
{
	rk_code_absolute(code, to, dispatch->absolute ? 0 : dispatch->ranges[0].low);
	if (dispatch->absolute)
		rk_code_bytes(code, &(uint32_t){0}, 4);
}
