// What the files that run vector instructions share. SSE has two operands and leaves a register's
// upper bytes alone; VEX and EVEX have three and clear them; EVEX can also mask elements.
#pragma once

#include "isa/insn.h"

// Each returns false, having done nothing, if the instruction is not one that it knows.
bool run_move(struct machine *m, struct insn *insn);
bool run_shuffle(struct machine *m, struct insn *insn);
bool run_elementwise(struct machine *m, struct insn *insn);
bool run_float(struct machine *m, struct insn *insn);
bool run_mask(struct machine *m, struct insn *insn);

// The address of a memory operand of that size.
uint64_t vector_address(const struct insn *insn, unsigned size);
// The first bytes of the operand `rm`. The rest are zeros.
struct vector vector_operand(struct machine *m, const struct insn *insn, unsigned size);
// Writes the instruction's width of `value` to a register. A mask has a bit for each `element`.
void vector_set(struct machine *m, const struct insn *insn, unsigned number,
		const struct vector *value, unsigned element);

static inline const struct vector *first_source(const struct machine *m, const struct insn *insn)
{
	return &m->vectors[insn->encoding == LEGACY ? insn->reg : insn->other];
}

static inline uint64_t get_element(const struct vector *vector, size_t i, unsigned size)
{
	// The last element is followed by `unknown`, so there are always 8 bytes to read.
	uint64_t value;
	memcpy(&value, (const char *)vector + i * size, sizeof(value));
	return value & low_bits(8 * size);
}

static inline void set_element(struct vector *vector, size_t i, unsigned size, uint64_t value)
{
	for (unsigned k = 0; k < size; k++)
		vector->bytes[i * size + k] = (uint8_t)(value >> 8 * k);
}

static inline void copy_bytes(struct vector *to, unsigned at, const struct vector *from,
			      unsigned start, unsigned size)
{
	memcpy(to->bytes + at, from->bytes + start, size);
	to->unknown &= ~(low_bits(size) << at % VECTOR_BYTES);
	to->unknown |= (from->unknown >> start % VECTOR_BYTES & low_bits(size))
		       << at % VECTOR_BYTES;
}

// For a value that is about to leave the vector registers.
static inline void require_known(struct machine *m, uint64_t unknown)
{
	if (unknown)
		memory_end(&m->memory, RK_END_UNKNOWN);
}
