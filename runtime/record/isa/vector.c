// Vector operands, and the way past instructions whose results are not worked out.
#include "isa/vector.h"

uint64_t vector_address(const struct insn *insn, unsigned size)
{
	int64_t more = insn->encoding == EVEX ? insn->short_displacement * (int64_t)(size - 1) : 0;
	return insn->address + (uint64_t)more;
}

struct vector vector_operand(struct machine *m, const struct insn *insn, unsigned size)
{
	struct vector value = {0};
	if (insn->in_memory)
		value.unknown =
			memory_read(&m->memory, vector_address(insn, size), value.bytes, size);
	else
		copy_bytes(&value, 0, &m->vectors[insn->rm], 0, size);
	return value;
}

void vector_set(struct machine *m, const struct insn *insn, unsigned number,
		const struct vector *value, unsigned element)
{
	static const struct vector zeros;
	struct vector result = insn->encoding == LEGACY ? m->vectors[number] : zeros;
	copy_bytes(&result, 0, value, 0, insn->width);
	for (unsigned at = 0; insn->mask && at < insn->width; at += element)
		if (!(m->masks[insn->mask] >> at / element & 1))
			copy_bytes(&result, at, insn->zeroing ? &zeros : &m->vectors[number], at,
				   element);
	m->vectors[number] = result;
}

// Whether the instruction changes nothing but the vector register `reg`.
static bool writes_only_vector(const struct insn *insn)
{
	switch (insn->opcode) {
	case MAP_0F + 0x51 ... MAP_0F + 0x5f: // arithmetic on floats, and conversions
		return true;
	case MAP_0F + 0x14 ... MAP_0F + 0x15: // shuffles of floats
	case MAP_0F + 0xc6:
		return insn->prefix <= PREFIX_66;
	case MAP_0F + 0xc2: // comparisons, which with EVEX write a mask
		return insn->encoding != EVEX;
	case MAP_0F + 0x12: // duplicates
	case MAP_0F + 0x16:
	case MAP_0F + 0x2a: // from an integer
		return insn->prefix > PREFIX_66;
	case MAP_0F + 0x70:
	case MAP_0F + 0x7c ... MAP_0F + 0x7d: // horizontal sums
	case MAP_0F + 0xe6:
		return insn->prefix != PREFIX_NONE;
	case MAP_0F + 0x60 ... MAP_0F + 0x63: // packing
	case MAP_0F + 0x67 ... MAP_0F + 0x6d:
	case MAP_0F + 0xd1 ... MAP_0F + 0xd5: // arithmetic on integers
	case MAP_0F + 0xd8 ... MAP_0F + 0xe5:
	case MAP_0F + 0xe8 ... MAP_0F + 0xef:
	case MAP_0F + 0xf1 ... MAP_0F + 0xf6:
	case MAP_0F + 0xf8 ... MAP_0F + 0xfe:
	case MAP_38 + 0x00 ... MAP_38 + 0x0d:
	case MAP_38 + 0x10 ... MAP_38 + 0x16: // blends and permutations
	case MAP_38 + 0x18 ... MAP_38 + 0x25: // broadcasts, magnitudes and widening
	case MAP_38 + 0x28:
	case MAP_38 + 0x2b:
	case MAP_38 + 0x30 ... MAP_38 + 0x36:
	case MAP_38 + 0x38 ... MAP_38 + 0x40:
	case MAP_38 + 0x45 ... MAP_38 + 0x47:
	case MAP_38 + 0x58 ... MAP_38 + 0x5b:
	case MAP_38 + 0x96 ... MAP_38 + 0x9f: // fused multiply and add
	case MAP_38 + 0xa6 ... MAP_38 + 0xaf:
	case MAP_38 + 0xb6 ... MAP_38 + 0xbf:
	case MAP_38 + 0xdb ... MAP_38 + 0xdf: // AES
	case MAP_3A + 0x00 ... MAP_3A + 0x0f:
	case MAP_3A + 0x18:
	case MAP_3A + 0x21:
	case MAP_3A + 0x38:
	case MAP_3A + 0x40 ... MAP_3A + 0x44:
	case MAP_3A + 0x46:
	case MAP_3A + 0x4a ... MAP_3A + 0x4c:
		return insn->prefix == PREFIX_66;
	case MAP_38 + 0xc8 ... MAP_38 + 0xcd: // SHA
	case MAP_3A + 0xcc:
		return insn->encoding == LEGACY;
	default:
		return false;
	}
}

void run_vector(struct machine *m, struct insn *insn)
{
	if (insn->opcode < MAP_0F || (insn->encoding == EVEX && insn->is_narrow)) {
		refuse(m);
		return;
	}
	if (!insn->broadcast && (run_move(m, insn) || run_elementwise(m, insn) ||
				 run_mask(m, insn) || run_shuffle(m, insn) || run_float(m, insn)))
		return;
	if (!writes_only_vector(insn)) {
		refuse(m);
		return;
	}
	// The operand must not fault, whichever size it has.
	for (unsigned size = 1; insn->in_memory && size <= insn->width; size *= 2) {
		memory_page(&m->memory, vector_address(insn, size));
		memory_page(&m->memory, vector_address(insn, size) + size - 1);
	}
	m->vectors[insn->reg].unknown |= insn->encoding == LEGACY ? low_bits(16) : UINT64_MAX;
}
