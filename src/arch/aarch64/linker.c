// The code that linkers add. A PLT stub and a veneer for a distant callee look much alike:
//
//	bti  c			(optional)	adrp x16, callee	ldr x16, 1f
//	adrp x16, slot				add  x16, x16, :lo12:	br  x16
//	ldr  x17, [x16, :lo12:]			br   x16		1: .xword callee
//	add  x16, x16, :lo12:
//	autia1716		(optional)
//	br   x17
//
// To avoid an erratum, a linker moves one instruction into a veneer, which then jumps back.
#include "arch/aarch64/hooks.h"
#include "arch/aarch64/instruction.h"
#include "base/cursor.h"

enum {
	LONGEST = 6, // instructions in a stub or veneer
};

#define BTI_C 0xd503245fU

static bool decode_at(struct rk_str code, uint64_t address, size_t at,
		      struct rk_a64_instruction *out)
{
	return rk_a64_decode(rk_str_skip(code, at), address + at, out);
}

struct rk_stub_shape rk_a64_stub_around(struct rk_str section, uint64_t address,
					uint64_t entry_size, size_t jump)
{
	(void)entry_size;
	struct rk_a64_instruction a;
	uint64_t offset = 0;
	for (size_t at = jump; at && jump - at < (size_t)LONGEST * RK_A64_SIZE;) {
		at -= RK_A64_SIZE;
		if (!decode_at(section, address, at, &a))
			break;
		offset = a.form == RK_A64_LOAD ? a.value : offset;
		if (a.form != RK_A64_ADDRESS)
			continue;
		uint64_t slot = a.value + offset;
		if (at && decode_at(section, address, at - RK_A64_SIZE, &a) && a.word == BTI_C)
			at -= RK_A64_SIZE;
		return (struct rk_stub_shape){address + at, jump + RK_A64_SIZE - at, slot};
	}
	return (struct rk_stub_shape){0};
}

// GNU ld's and gold's names, then lld's.
static bool names_veneer(struct rk_str name)
{
	return (rk_str_starts(name, "__") && rk_str_ends(name, "_veneer")) ||
	       rk_str_among(name, "__erratum_835769_veneer_* __erratum_843419_veneer_* e843419@* "
				  "__AArch64ADRPThunk_* __AArch64AbsLongThunk_* "
				  "__AArch64BTIThunk_* __CortexA53843419_*");
}

uint64_t rk_a64_veneer_target(const char *name, struct rk_str code, uint64_t address)
{
	if (!names_veneer(rk_str(name)))
		return 0;
	uint64_t value[32] = {0};
	struct rk_a64_instruction a;
	for (size_t i = 0; i < LONGEST && decode_at(code, address, i * RK_A64_SIZE, &a); i++) {
		if (a.decoded.kind == RK_INSN_JUMP)
			return a.decoded.target;
		if (a.decoded.kind == RK_INSN_INDIRECT_JUMP)
			return value[a.n];
		struct rk_cursor literal =
			rk_cursor(rk_str_skip(code, a.decoded.reference - address));
		value[a.d] = a.form == RK_A64_ADDRESS	     ? a.value
			     : a.form == RK_A64_ADD_CONSTANT ? value[a.n] + a.value
			     : a.form == RK_A64_ADD_REGISTER ? value[a.n] + value[a.m]
							     : rk_cursor_uint(&literal, 8);
	}
	return 0;
}
