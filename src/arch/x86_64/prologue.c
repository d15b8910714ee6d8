// Follows arguments through a function's first instructions. Each register carries the place that
// its value had at entry, for as long as it is only copied.
#include "arch/x86_64/hooks.h"

#include "arch/x86_64/instruction.h"
#include "arch/x86_64/registers.h"

enum {
	// Registers go by DWARF's numbers here.
	RBP = RK_DWARF_FRAME_POINTER,
	RSP = RK_DWARF_STACK_POINTER,
	XMM0 = RK_DWARF_XMM0,
	NUM_REGISTERS = XMM0 + 16,
	PAGE = 4096,
	// Once the stack is realigned, its slots are known relative to each other only.
	REALIGNED = -(1 << 30),
	MAX_OFFSET = 1 << 28,
	MAX_FOLLOWED = 400, // instructions
};

struct trace {
	struct rk_str code; // what is still to be read
	struct rk_x86_instruction x;
	int32_t points[NUM_REGISTERS]; // where in the stack, or RK_UNKNOWN_FRAME
	struct rk_first_write held[NUM_REGISTERS];
	struct rk_prologue *out;
};

static int argument_turn(int32_t reg, bool is_float)
{
	if (is_float)
		return reg >= XMM0 && reg < XMM0 + 8 ? reg - XMM0 : -1;
	for (int turn = 0; turn < RK_NUM_ARGUMENTS; turn++)
		if (rk_argument_places[turn] == rk_dwarf_register((uint64_t)reg))
			return turn;
	return -1;
}

// -1 for a register that we do not follow.
static int32_t dwarf_number(ZydisRegister reg)
{
	static const int32_t legacy[] = {0, 2, 1, 3, RSP, RBP, 4, 5};
	ZydisRegister whole = rk_x86_whole(reg);
	if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
		return whole < ZYDIS_REGISTER_R8 ? legacy[whole - ZYDIS_REGISTER_RAX]
						 : (int32_t)(whole - ZYDIS_REGISTER_RAX);
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
		return XMM0 + (int32_t)(whole - ZYDIS_REGISTER_ZMM0);
	return -1;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool is_high_byte(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
}

static bool next(struct trace *t)
{
	if (!t->code.len || !rk_x86_decode(t->code, &t->x))
		return false;
	t->code = rk_str_skip(t->code, t->x.insn.length);
	return true;
}

static int32_t moved(int32_t pointer, int64_t by)
{
	if (pointer == RK_UNKNOWN_FRAME || by <= -MAX_OFFSET || by >= MAX_OFFSET)
		return RK_UNKNOWN_FRAME;
	return pointer + by < REALIGNED - MAX_OFFSET || pointer + by > MAX_OFFSET
		       ? RK_UNKNOWN_FRAME
		       : (int32_t)(pointer + by);
}

// Applies the instruction if it is one of those that build a frame.
static bool build_frame(struct trace *t)
{
	const ZydisDecodedOperand *to = &t->x.operands[0], *from = &t->x.operands[1];
	ZydisMnemonic mnemonic = t->x.insn.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		t->points[RSP] = moved(t->points[RSP], -RK_WORD);
		return true;
	}
	if (t->x.insn.operand_count_visible != 2)
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(to, ZYDIS_REGISTER_RBP) &&
	    is_register(from, ZYDIS_REGISTER_RSP)) {
		t->points[RBP] = t->points[RSP];
		return true;
	}
	if (!is_register(to, ZYDIS_REGISTER_RSP) || from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_AND)
		t->points[RSP] = REALIGNED;
	else if (mnemonic == ZYDIS_MNEMONIC_SUB)
		t->points[RSP] = moved(t->points[RSP], -from->imm.value.s);
	else if (mnemonic == ZYDIS_MNEMONIC_ADD && from->imm.value.s < 0)
		t->points[RSP] = moved(t->points[RSP], from->imm.value.s);
	else
		return false;
	return true;
}

// Whether the instruction starts to lay out a call's arguments, which may follow a prologue at
// once.
static bool prepares_call(const struct trace *t)
{
	if (t->x.insn.mnemonic == ZYDIS_MNEMONIC_SUB)
		return is_register(&t->x.operands[0], ZYDIS_REGISTER_RSP) &&
		       t->points[RSP] % (2 * RK_WORD) == 0 &&
		       t->x.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		       t->x.operands[1].imm.value.s == RK_WORD;
	return t->x.insn.mnemonic == ZYDIS_MNEMONIC_PUSH &&
	       (t->x.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		argument_turn(dwarf_number(t->x.operands[0].reg.value), false) >= 0);
}

// The first run of such instructions is the prologue, even where an early exit comes before it.
static void measure_frame(struct trace t)
{
	bool started = false, probes = false, at_entry = true;
	for (int i = 0; i < MAX_FOLLOWED && next(&t); i++) {
		int32_t before = t.points[RSP];
		if (!prepares_call(&t) && build_frame(&t))
			started = true;
		else if (started)
			break;
		else
			at_entry &= t.x.insn.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
		t.out->size += at_entry ? t.x.insn.length : 0;
		// A large frame may be built page by page, with other instructions between.
		probes |= t.points[RSP] == moved(before, -PAGE);
	}
	t.out->stack_pointer =
		probes || (!started && t.code.len) ? RK_UNKNOWN_FRAME : t.points[RSP];
	t.out->frame_pointer = t.points[RBP];
}

static struct rk_home home_of(const struct trace *t, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && dwarf_number(operand->reg.value) >= 0)
		return (struct rk_home){RK_HOME_REGISTER, dwarf_number(operand->reg.value)};
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return (struct rk_home){0};
	int32_t base = dwarf_number(operand->mem.base);
	int32_t at = moved(base < 0 ? RK_UNKNOWN_FRAME : t->points[base], operand->mem.disp.value);
	return at == RK_UNKNOWN_FRAME ? (struct rk_home){0} : (struct rk_home){RK_HOME_STACK, at};
}

static bool was_written(const struct rk_prologue *prologue, struct rk_home home)
{
	for (uint32_t i = 0; i < prologue->num_moves; i++)
		if (prologue->moves[i].to.kind == home.kind && prologue->moves[i].to.at == home.at)
			return true;
	return false;
}

static bool is_copy(ZydisMnemonic mnemonic)
{
	static const ZydisMnemonic copies[] = {
		ZYDIS_MNEMONIC_MOV,	ZYDIS_MNEMONIC_MOVZX,  ZYDIS_MNEMONIC_MOVSX,
		ZYDIS_MNEMONIC_MOVSXD,	ZYDIS_MNEMONIC_MOVD,   ZYDIS_MNEMONIC_MOVQ,
		ZYDIS_MNEMONIC_MOVSS,	ZYDIS_MNEMONIC_MOVSD,  ZYDIS_MNEMONIC_MOVAPS,
		ZYDIS_MNEMONIC_MOVAPD,	ZYDIS_MNEMONIC_VMOVD,  ZYDIS_MNEMONIC_VMOVQ,
		ZYDIS_MNEMONIC_VMOVSS,	ZYDIS_MNEMONIC_VMOVSD, ZYDIS_MNEMONIC_VMOVAPS,
		ZYDIS_MNEMONIC_VMOVAPD,
	};
	for (size_t i = 0; i < RK_LENGTH(copies); i++)
		if (copies[i] == mnemonic)
			return true;
	return false;
}

// What the instruction leaves in its first operand.
static struct rk_first_write result_of(const struct trace *t)
{
	const ZydisDecodedOperand *to = &t->x.operands[0], *from = &t->x.operands[1];
	if (t->x.insn.operand_count_visible != 2 || is_high_byte(to) || is_high_byte(from))
		return (struct rk_first_write){0};
	bool masks = t->x.insn.mnemonic == ZYDIS_MNEMONIC_AND &&
		     from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && from->imm.value.u == 1;
	if (!masks && !is_copy(t->x.insn.mnemonic))
		return (struct rk_first_write){0};
	struct rk_home source = home_of(t, masks ? to : from);
	struct rk_first_write move = {0};
	if (source.kind == RK_HOME_REGISTER)
		move = t->held[source.at];
	else if (source.kind == RK_HOME_STACK && source.at >= 0 && !was_written(t->out, source))
		move = (struct rk_first_write){.from = source, .size = RK_WORD};
	move.size = RK_MIN(move.size, RK_MIN(to->size, from->size) / 8U);
	move.lowest_bit |= masks;
	return move;
}

static void apply(struct trace *t)
{
	struct rk_first_write result = result_of(t);
	struct rk_home slot = t->x.insn.mnemonic == ZYDIS_MNEMONIC_LEA
				      ? home_of(t, &t->x.operands[1])
				      : (struct rk_home){0};
	for (int i = 0; i < t->x.insn.operand_count; i++) {
		struct rk_first_write move = i ? (struct rk_first_write){0} : result;
		move.to = home_of(t, &t->x.operands[i]);
		if (!(t->x.operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) || !move.to.kind)
			continue;
		if (!was_written(t->out, move.to) && t->out->num_moves < RK_MAX_MOVES)
			t->out->moves[t->out->num_moves++] = move;
		if (move.to.kind != RK_HOME_REGISTER)
			continue;
		t->held[move.to.at] = move;
		t->points[move.to.at] =
			slot.kind && t->x.insn.operand_width == 64 ? slot.at : RK_UNKNOWN_FRAME;
	}
}

static void follow_arguments(struct trace *t)
{
	for (int32_t reg = 0; reg < NUM_REGISTERS; reg++)
		if (argument_turn(reg, reg >= XMM0) >= 0)
			t->held[reg] = (struct rk_first_write){.from = {RK_HOME_REGISTER, reg},
							       .size = RK_WORD};
	// A variadic function skips saving the vector registers if al says that none is in use.
	bool tested_al = false;
	for (int i = 0; i < MAX_FOLLOWED && next(t); i++) {
		if (t->x.insn.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
		    !(tested_al && t->x.insn.mnemonic == ZYDIS_MNEMONIC_JZ))
			return;
		tested_al = t->x.insn.mnemonic == ZYDIS_MNEMONIC_TEST &&
			    is_register(&t->x.operands[0], ZYDIS_REGISTER_AL) &&
			    !was_written(t->out, (struct rk_home){RK_HOME_REGISTER, 0});
		if (!build_frame(t))
			apply(t);
	}
}

static void read_prologue(struct rk_str code, struct rk_prologue *out)
{
	struct trace t = {.code = code, .out = out};
	for (int32_t reg = 0; reg < NUM_REGISTERS; reg++)
		t.points[reg] = reg == RSP ? -RK_WORD : RK_UNKNOWN_FRAME;
	out->num_moves = out->size = 0;
	measure_frame(t);
	follow_arguments(&t);
}

const struct rk_entry_rules rk_x86_entry_rules = {RSP, RBP, -RK_WORD, argument_turn, read_prologue};
