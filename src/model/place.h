// With the binary at hand, says every profile in the terms that BOLT expects of fdata: symbols,
// and the offsets of the very instructions that branch.
#pragma once

#include "binary/binary.h"
#include "model/records.h"

// Leaves the records RK_AT_INSTRUCTIONS. `arena` is the one that holds them. Whether they fit the
// binary is not judged here.
RK_CHECKED struct rk_error *rk_records_place(struct rk_arena *arena, struct rk_binary *binary,
					     struct rk_records *records);

// The part of it for RK_AT_ADDRESSES.
RK_CHECKED struct rk_error *rk_records_symbolize(struct rk_arena *arena, struct rk_binary *binary,
						 struct rk_records *records);

// The symbol behind each name of the profile, or NULL.
const struct rk_symbol **rk_records_symbols(struct rk_arena *arena, const struct rk_binary *binary,
					    const struct rk_records *records);
// Where a location lies in its owner's body. The function is RK_NONE if it is not in the binary,
// and the offset if it is past the function's end.
static inline struct rk_spot rk_location_in_body(const struct rk_binary *binary,
						 const struct rk_symbol *const *symbols,
						 const struct rk_location *location)
{
	const struct rk_symbol *symbol = location->is_symbol ? symbols[location->name] : NULL;
	if (!symbol)
		return (struct rk_spot){RK_NONE, 0};
	const struct rk_function *part = rk_binary_function(binary, symbol->function);
	if (location->offset >= part->size - symbol->offset)
		return (struct rk_spot){part->owner, RK_NONE};
	return (struct rk_spot){part->owner,
				part->base + symbol->offset + (uint32_t)location->offset};
}

// Whether BOLT's graph is certain to have the edge too. One record on any other edge makes it throw
// away the whole function.
bool rk_bolt_has_edge(const struct rk_body *body, const struct rk_edge *edge);

// To BOLT, x86's lock prefix is an instruction, and glibc even jumps over it. The first gives the
// place of an instruction as BOLT has it, behind the prefix. The second takes either place, and
// gives RK_NONE for any other.
struct rk_spot rk_bolt_spot(const struct rk_binary *binary, uint32_t function, uint32_t insn);
uint32_t rk_bolt_insn_at(const struct rk_binary *binary, uint32_t function, uint32_t offset);
