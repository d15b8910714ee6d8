// The input is AArch64 code, which goes through every hook that reads it.
#include "arch/arch.h"

#include <elf.h>
#include <stdlib.h>

enum {
	ADDRESS = 0x400000
};

static void check_jump(const struct rk_arch *arch, const struct rk_listing *listing, uint32_t index)
{
	struct rk_table_shape table;
	if (arch->find_table(listing, index, &table) &&
	    (!table.num_addresses || table.num_addresses > RK_MAX_TABLE_GUESSES ||
	     !table.entry_size || table.entry_size > sizeof(uint64_t) || table.shift >= 64))
		abort();
	struct rk_stub_shape stub =
		arch->stub_around(listing->code, ADDRESS, 0, listing->offsets[index]);
	if (stub.size &&
	    (stub.address < ADDRESS || stub.address + stub.size > ADDRESS + listing->code.len))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH scratch = {0};
	const struct rk_arch *arch = rk_arch_find(EM_AARCH64);
	uint32_t *offsets = rk_arena_array(&scratch, uint32_t, size / 4 + 1);
	struct rk_listing listing = {
		{(const char *)data, size}, ADDRESS, offsets, (uint32_t)size / 4};
	for (uint32_t i = 0; i <= listing.count; i++)
		offsets[i] = 4 * i;
	struct rk_trail trail = {0};
	for (uint32_t i = 0; i <= listing.count; i++) {
		struct rk_str code = rk_str_skip(listing.code, offsets[i]);
		struct rk_decoded insn;
		if (!arch->decode(code, ADDRESS + offsets[i], &insn))
			continue;
		arch->follow(&trail, code, ADDRESS + offsets[i], &insn);
		// A pack could not hold other values.
		if (i == listing.count || insn.length != 4 || insn.kind > RK_INSN_TRAP ||
		    insn.condition > RK_IF_UNORDERED + RK_IF_NOT || insn.target % 4 ||
		    (insn.target && insn.kind < RK_INSN_CALL) ||
		    rk_arch_class(arch, insn.kind, insn.op) > RK_CLASS_RETURN)
			abort();
		if (insn.kind == RK_INSN_INDIRECT_JUMP)
			check_jump(arch, &listing, i);
	}
	arch->veneer_target("__f_veneer", listing.code, ADDRESS);
	return 0;
}
