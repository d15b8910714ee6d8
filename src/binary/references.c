#include "binary/references.h"

#include "base/cursor.h"

static uint32_t function_starting_at(const struct rk_symbols *symbols, uint64_t address)
{
	return rk_keys_find(symbols->addresses, symbols->functions.len, address);
}

static uint64_t initial_pointer(const struct rk_binary *binary, uint64_t address)
{
	uint32_t relocated = rk_map_get(&binary->symbols.relocated, address);
	if (relocated != RK_NONE)
		return binary->symbols.relocated_values.data[relocated];
	struct rk_cursor bytes = rk_cursor(rk_elf_bytes_at(&binary->elf, address));
	return rk_cursor_uint(&bytes, sizeof(uint64_t));
}

uint32_t rk_referenced_function(const struct rk_binary *binary, uint32_t function, uint32_t insn)
{
	struct rk_spot spot =
		rk_binary_spot(binary, function, binary->bodies[function]->insns[insn].offset);
	uint64_t address = rk_binary_function(binary, spot.function)->address + spot.offset;
	struct rk_decoded decoded;
	if (!binary->elf.arch->decode(rk_elf_bytes_at(&binary->elf, address), address, &decoded))
		return RK_NONE;
	if (!decoded.reference)
		return binary->elf.position_independent
			       ? RK_NONE
			       : function_starting_at(&binary->symbols,
						      (uint64_t)decoded.immediate);
	uint32_t taken = function_starting_at(&binary->symbols, decoded.reference);
	return taken != RK_NONE ? taken
				: function_starting_at(&binary->symbols,
						       initial_pointer(binary, decoded.reference));
}
