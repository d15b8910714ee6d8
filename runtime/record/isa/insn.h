// What the files that run instructions share.
#pragma once

#include "isa/machine.h"

struct features {
	bool counts_trailing, counts_leading; // tzcnt and lzcnt, which else run as bsf and bsr
	bool rounds, scans, fuses;	      // SSE4.1, SSE4.2 and FMA
	bool tells_processor;		      // rdtscp
};

extern struct features features;

// Each ends the burst if the instruction is not one that it knows.
void run_integer(struct machine *m, struct insn *insn);
void run_rare_integer(struct machine *m, struct insn *insn);
void run_vector(struct machine *m, struct insn *insn);
// A quicker way to run this instruction, or NULL.
runner *common_runner(const struct insn *insn);

static inline void refuse(struct machine *m)
{
	memory_end(&m->memory, RK_END_INSTRUCTION);
}

// Before any prefix has changed it.
static inline uint64_t address_of(const struct machine *m, const struct insn *insn)
{
	return m->terms[insn->base] + (m->terms[insn->index] << insn->scale) +
	       (uint64_t)insn->displacement;
}

static inline int64_t sign_extend(uint64_t value, unsigned size)
{
	return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

// Without a REX prefix, byte registers 4 to 7 are the second bytes of 0 to 3.
static inline bool is_high_byte(const struct insn *insn, unsigned number, unsigned size)
{
	return size == 1 && !insn->rex && number >= RSP;
}

static inline uint64_t get_register(const struct machine *m, const struct insn *insn,
				    unsigned number, unsigned size)
{
	if (is_high_byte(insn, number, size))
		return m->registers[number - RSP] >> 8 & 0xff;
	return m->registers[number] & low_bits(8 * size);
}

static inline void set_register(struct machine *m, const struct insn *insn, unsigned number,
				unsigned size, uint64_t value)
{
	if (size >= 4) {
		m->registers[number] = value & low_bits(8 * size);
		return;
	}
	unsigned shift = is_high_byte(insn, number, size) ? 8 : 0;
	uint64_t *whole = &m->registers[shift ? number - RSP : number];
	*whole ^= (*whole ^ value << shift) & low_bits(8 * size) << shift;
}

static inline uint64_t get_operand(struct machine *m, const struct insn *insn, unsigned size)
{
	return insn->in_memory ? memory_load(&m->memory, insn->address, size)
			       : get_register(m, insn, insn->rm, size);
}

static inline void set_operand(struct machine *m, const struct insn *insn, unsigned size,
			       uint64_t value)
{
	if (insn->in_memory)
		memory_store(&m->memory, insn->address, size, value);
	else
		set_register(m, insn, insn->rm, size, value);
}

// Sets the flags in `known` as in `values`. The processor leaves those in `undefined` to chance.
static inline void set_flags(struct machine *m, unsigned known, unsigned values, unsigned undefined)
{
	m->flags = (m->flags & ~known) | (values & known);
	m->unknown_flags = (m->unknown_flags & ~known) | undefined;
}

static inline unsigned get_flags(struct machine *m, unsigned wanted)
{
	if (m->unknown_flags & wanted)
		memory_end(&m->memory, RK_END_UNKNOWN);
	return m->flags & wanted;
}

static inline unsigned flag_if(bool condition, unsigned flag)
{
	return -(unsigned)condition & flag;
}

static inline bool top_bit(uint64_t value, unsigned size)
{
	return value >> (8 * size - 1) & 1;
}

static inline unsigned flags_of(uint64_t result, unsigned size)
{
	return flag_if(!(result & low_bits(8 * size)), ZERO) |
	       flag_if(top_bit(result, size), SIGN) |
	       flag_if(!__builtin_parity(result & 0xff), PARITY);
}

// In the order of their opcodes.
enum arithmetic {
	ADD,
	OR,
	ADD_CARRY,
	SUBTRACT_BORROW,
	AND,
	SUBTRACT,
	XOR,
	COMPARE
};

// Sets the flags too.
uint64_t arithmetic(struct machine *m, enum arithmetic operation, uint64_t a, uint64_t b,
		    unsigned size);
