// A location list says outright where a parameter is at the entry address. A single location, as
// all are at -O0, holds only once the prologue has run. For those we follow the prologue backwards,
// from the register or slot that is named to the one that the caller filled.
#include "binary/locations.h"

#include <dwarf.h>

struct expression {
	Dwarf_Op *ops;
	size_t len;
	bool after_prologue;
};

// gcc describes a parameter that is assigned at once by an empty range, which comes first.
static struct expression at_entry(Dwarf_Die *entry, unsigned name, uint64_t address)
{
	Dwarf_Attribute attribute;
	if (!dwarf_attr(entry, name, &attribute))
		return (struct expression){0};
	struct expression e;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0;
	     (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &e.ops, &e.len)) > 0;) {
		e.after_prologue = start == 0 && end == (Dwarf_Addr)-1;
		if (start == address || (start < address && address < end))
			return e;
	}
	return (struct expression){0};
}

// The register that the operation names, or -1.
static int32_t register_of(const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx && op->number < 64 ? (int32_t)op->number : -1;
}

// The register that the operation adds an offset to, or -1.
static int32_t base_of(const Dwarf_Op *op)
{
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 ? op->atom - DW_OP_breg0 : -1;
}

static bool is_constant(const Dwarf_Op *op)
{
	return (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) ||
	       (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) || op->atom == DW_OP_addr ||
	       op->atom == DW_OP_addrx || op->atom == DW_OP_implicit_value;
}

// clang describes a bool as its register, masked to one bit and widened again.
static bool is_widened_bit(struct expression e)
{
	if (base_of(&e.ops[0]) < 0 || e.ops[0].number || e.ops[e.len - 1].atom != DW_OP_stack_value)
		return false;
	for (size_t i = 1; i + 1 < e.len; i++) {
		const Dwarf_Op *op = &e.ops[i];
		bool odd = op->atom == DW_OP_lit1 || (op->atom == DW_OP_constu && op->number & 1);
		if (odd && op[1].atom == DW_OP_and)
			i++;
		else if (op->atom != DW_OP_convert && op->atom != DW_OP_GNU_convert)
			return false;
	}
	return true;
}

static const struct rk_prologue *prologue_of(struct rk_locator *l)
{
	if (!l->has_prologue)
		l->rules->read_prologue(l->code, &l->prologue);
	l->has_prologue = true;
	return &l->prologue;
}

static int32_t points_to(struct rk_locator *l, int32_t reg, bool after_prologue)
{
	if (reg == l->rules->stack_pointer)
		return after_prologue ? prologue_of(l)->stack_pointer : l->rules->stack_at_entry;
	return reg == l->rules->frame_pointer && after_prologue ? prologue_of(l)->frame_pointer
								: RK_UNKNOWN_FRAME;
}

static struct rk_home slot(int32_t base, Dwarf_Word offset)
{
	int64_t at = (int64_t)((uint64_t)base + offset);
	if (base == RK_UNKNOWN_FRAME || at != (int32_t)at)
		return (struct rk_home){0};
	return (struct rk_home){RK_HOME_STACK, (int32_t)at};
}

static struct rk_home frame_slot(struct rk_locator *l, struct expression e)
{
	struct expression base = at_entry(&l->function, DW_AT_frame_base, l->address);
	if (base.len != 1)
		return (struct rk_home){0};
	if (base.ops->atom == DW_OP_call_frame_cfa)
		return slot(0, e.ops->number);
	if (base_of(base.ops) >= 0)
		return slot(points_to(l, base_of(base.ops), base.after_prologue),
			    base.ops->number + e.ops->number);
	// In a list, clang may mean the stack pointer either before or after the prologue.
	int32_t reg = register_of(base.ops);
	if (!e.after_prologue && points_to(l, reg, false) != RK_UNKNOWN_FRAME &&
	    points_to(l, reg, false) != points_to(l, reg, true))
		return (struct rk_home){0};
	return slot(points_to(l, reg, true), e.ops->number);
}

static struct rk_home named_home(struct rk_locator *l, struct expression e,
				 const struct rk_type *type)
{
	if (type->kind == RK_TYPE_BOOL && is_widened_bit(e))
		return (struct rk_home){RK_HOME_REGISTER, base_of(e.ops)};
	if (e.len != 1)
		return (struct rk_home){0};
	if (register_of(e.ops) >= 0)
		return (struct rk_home){RK_HOME_REGISTER, register_of(e.ops)};
	if (e.ops->atom == DW_OP_fbreg)
		return frame_slot(l, e);
	return slot(points_to(l, base_of(e.ops), e.after_prologue), e.ops->number);
}

static bool caller_fills(const struct rk_locator *l, struct rk_home home,
			 const struct rk_type *type)
{
	if (home.kind == RK_HOME_REGISTER)
		return l->rules->argument_turn(home.at, type->kind == RK_TYPE_FLOAT) >= 0;
	return home.kind == RK_HOME_STACK && home.at >= 0;
}

static struct rk_home copied_from(struct rk_locator *l, struct rk_home home,
				  const struct rk_type *type)
{
	const struct rk_prologue *prologue = prologue_of(l);
	for (uint32_t i = 0; i < prologue->num_moves; i++) {
		const struct rk_first_write *move = &prologue->moves[i];
		if (move->to.kind == home.kind && move->to.at == home.at &&
		    move->size >= type->size && (!move->lowest_bit || type->kind == RK_TYPE_BOOL))
			return move->from;
	}
	return (struct rk_home){0};
}

enum rk_absence rk_locate(struct rk_locator *locator, Dwarf_Die *parameter,
			  const struct rk_type *type, struct rk_home *out)
{
	*out = (struct rk_home){0};
	struct expression e = at_entry(parameter, DW_AT_location, locator->address);
	// clang's list for a parameter on the stack starts where the frame is complete.
	if (!e.len && dwarf_hasattr(parameter, DW_AT_location)) {
		e = at_entry(parameter, DW_AT_location,
			     locator->address + prologue_of(locator)->size);
		e.after_prologue = true;
	}
	if (!e.len)
		return dwarf_hasattr(parameter, DW_AT_const_value) ? RK_ABSENT_CONSTANT
								   : RK_ABSENT_REMOVED;
	if (is_constant(e.ops) && e.len <= 2)
		return RK_ABSENT_CONSTANT;
	if (e.ops->atom == DW_OP_GNU_parameter_ref)
		return RK_ABSENT_REMOVED;
	struct rk_home home = named_home(locator, e, type);
	if (home.kind && e.after_prologue && !caller_fills(locator, home, type))
		home = copied_from(locator, home, type);
	if (!caller_fills(locator, home, type))
		return RK_ABSENT_COMPUTED;
	*out = home;
	return RK_PRESENT;
}

uint64_t rk_locate_registers(const struct rk_locator *locator, Dwarf_Die *parameter)
{
	struct expression e = at_entry(parameter, DW_AT_location, locator->address);
	uint64_t registers = 0;
	for (size_t i = 0; i < e.len; i++)
		if (register_of(&e.ops[i]) >= 0)
			registers |= UINT64_C(1) << register_of(&e.ops[i]);
	return registers;
}
