#include "arch/x86_64/emit.h"

static void put(struct rk_code *code, uint32_t byte)
{
	rk_code_bytes(code, &(uint8_t){(uint8_t)byte}, 1);
}

static uint32_t high_bit(uint32_t reg)
{
	return reg != RK_NONE && reg >= RK_R8;
}

static void put_memory(struct rk_code *code, uint32_t field, struct rk_x86_operand memory)
{
	bool has_base = memory.base != RK_NONE;
	uint32_t base = has_base ? memory.base & 7 : RK_RBP;
	uint32_t size = !has_base || memory.displacement != (int8_t)memory.displacement ? 4
			: memory.displacement || base == RK_RBP				? 1
											: 0;
	uint32_t mode = !has_base ? 0 : size == 4 ? 0x80 : size << 6;
	if (!has_base || base == RK_RSP || memory.index != RK_NONE) {
		put(code, mode | field | RK_RSP);
		put(code, memory.index == RK_NONE
				  ? RK_RSP << 3 | base
				  : (uint32_t)memory.shift << 6 | (memory.index & 7) << 3 | base);
	} else {
		put(code, mode | field | base);
	}
	rk_code_bytes(code, &memory.displacement, size);
}

// `trailing` is the size of the constant that will follow.
static void put_op(struct rk_code *code, uint32_t opcode, uint32_t reg,
		   struct rk_x86_operand operand, uint32_t trailing)
{
	if (operand.segment)
		put(code, operand.segment);
	if (operand.short_address)
		put(code, 0x67);
	uint32_t rex = (opcode & RK_X86_WIDE ? 8 : 0) | high_bit(reg) << 2 |
		       high_bit(operand.index) << 1 | high_bit(operand.base);
	if (rex)
		put(code, 0x40 | rex);
	if (opcode & 0xff00)
		put(code, opcode >> 8);
	put(code, opcode);
	uint32_t field = (reg & 7) << 3;
	if (operand.kind == RK_X86_REGISTER) {
		put(code, 0xc0 | field | (operand.base & 7));
	} else if (operand.kind == RK_X86_RELATIVE) {
		put(code, field | RK_RBP);
		rk_code_relative(code, operand.target, trailing);
	} else {
		put_memory(code, field, operand);
	}
}

void rk_x86_op(struct rk_code *code, uint32_t opcode, uint32_t reg, struct rk_x86_operand operand)
{
	put_op(code, opcode, reg, operand, 0);
}

void rk_x86_op_constant(struct rk_code *code, uint32_t opcode, struct rk_x86_operand operand,
			int32_t constant)
{
	uint32_t wide = opcode & RK_X86_WIDE;
	bool stores = (opcode & ~wide) == RK_X86_STORE;
	uint32_t size = !stores && constant == (int8_t)constant ? 1 : 4;
	if (stores)
		put_op(code, 0xc7 | wide, 0, operand, size);
	else
		put_op(code, (size == 1 ? 0x83 : 0x81) | wide, opcode >> 3 & 7, operand, size);
	rk_code_bytes(code, &constant, size);
}

void rk_x86_call(struct rk_code *code, struct rk_target target)
{
	put(code, 0xe8);
	rk_code_relative(code, target, 0);
}

static void note_stack(struct rk_code *code, int32_t bytes)
{
	rk_code_stack(code, rk_code_stack_now(code) + (uint32_t)bytes);
}

static void put_with_register(struct rk_code *code, uint32_t opcode, uint32_t reg)
{
	if (high_bit(reg))
		put(code, 0x41);
	put(code, opcode | (reg & 7));
}

void rk_x86_push(struct rk_code *code, uint32_t reg)
{
	put_with_register(code, 0x50, reg);
	note_stack(code, 8);
}

void rk_x86_push_constant(struct rk_code *code, int32_t constant)
{
	put(code, 0x68);
	rk_code_bytes(code, &constant, 4);
	note_stack(code, 8);
}

void rk_x86_pop(struct rk_code *code, uint32_t reg)
{
	put_with_register(code, 0x58, reg);
	note_stack(code, -8);
}

void rk_x86_reserve(struct rk_code *code, int32_t bytes)
{
	if (!bytes)
		return;
	rk_x86_op(code, RK_X86_LEA | RK_X86_WIDE, RK_RSP, rk_x86_mem(RK_RSP, -bytes));
	note_stack(code, bytes);
}

struct rk_x86_room rk_x86_open_room(struct rk_code *code, rk_regs live, struct rk_x86_needs needs)
{
	// Those that are saved come from the start, and so are none that an unwinder restores.
	// rbp is left out because profilers follow it.
	static const uint8_t order[] = {RK_RAX, RK_RCX, RK_RDX, RK_RSI, RK_RDI, RK_R8,	RK_R9,
					RK_R10, RK_R11, RK_RBX, RK_R12, RK_R13, RK_R14, RK_R15};
	struct rk_x86_room room = {.stack_before = rk_code_stack_now(code),
				   .flags_saved = needs.flags && live & RK_REGS_FLAGS};
	uint32_t found = 0;
	for (uint32_t i = 0; i < RK_LENGTH(order) && found < needs.count; i++)
		if (!((live | needs.avoid) & RK_REG(order[i])))
			room.reg[found++] = order[i];
	for (uint32_t i = 0; i < RK_LENGTH(order) && found < needs.count; i++)
		if (live & ~needs.avoid & RK_REG(order[i]))
			room.reg[found++] = room.saved[room.num_saved++] = order[i];
	if (!room.stack_before && (room.num_saved || room.flags_saved))
		rk_x86_reserve(code, RK_X86_RED_ZONE);
	for (uint32_t i = 0; i < room.num_saved; i++)
		rk_x86_push(code, room.saved[i]);
	// This is several times as fast as pushf and popf.
	if (room.flags_saved) {
		rk_x86_push(code, RK_RAX);
		rk_code_bytes(code, "\x9f\x0f\x90\xc0", 4); // lahf; seto %al
		rk_x86_push(code, RK_RAX);
		rk_x86_op(code, RK_X86_LOAD | RK_X86_WIDE, RK_RAX, rk_x86_mem(RK_RSP, 8));
	}
	room.stack_inside = rk_code_stack_now(code);
	return room;
}

void rk_x86_close_room(struct rk_code *code, const struct rk_x86_room *room)
{
	if (room->stack_inside == room->stack_before)
		return;
	rk_code_stack(code, room->stack_inside);
	if (room->flags_saved) {
		rk_x86_pop(code, RK_RAX);
		rk_code_bytes(code, "\x04\x7f\x9e", 3); // add $127, %al; sahf
		rk_x86_pop(code, RK_RAX);
	}
	for (uint32_t i = room->num_saved; i--;)
		rk_x86_pop(code, room->saved[i]);
	rk_x86_reserve(code, (int32_t)(room->stack_before - rk_code_stack_now(code)));
}
