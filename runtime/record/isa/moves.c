// Moves of whole vectors and of their parts. Compilers send integers and pointers this way too.
#include "isa/vector.h"

static void store(struct machine *m, const struct insn *insn, const struct vector *value,
		  unsigned start, unsigned size)
{
	memory_write(&m->memory, vector_address(insn, size), value->bytes + start, size,
		     value->unknown >> start);
}

static void move_whole(struct machine *m, const struct insn *insn, bool stores, unsigned element)
{
	struct vector value = stores ? m->vectors[insn->reg] : vector_operand(m, insn, insn->width);
	if (!stores || !insn->in_memory) {
		vector_set(m, insn, stores ? insn->rm : insn->reg, &value, element);
	} else if (!insn->mask) {
		store(m, insn, &value, 0, insn->width);
	} else {
		for (unsigned at = 0; at < insn->width; at += element)
			if (m->masks[insn->mask] >> at / element & 1)
				memory_write(&m->memory, vector_address(insn, insn->width) + at,
					     value.bytes + at, element, value.unknown >> at);
	}
}

// movss and movsd keep the rest of a register, unless they load.
static void move_scalar(struct machine *m, struct insn *insn, bool stores, unsigned size)
{
	struct vector value = stores ? m->vectors[insn->reg] : vector_operand(m, insn, size);
	if (stores && insn->in_memory) {
		store(m, insn, &value, 0, size);
		return;
	}
	unsigned target = stores ? insn->rm : insn->reg;
	if (!insn->in_memory)
		copy_bytes(&value, size,
			   &m->vectors[insn->encoding == LEGACY ? target : insn->other], size,
			   16 - size);
	insn->width = 16;
	vector_set(m, insn, target, &value, size);
}

// movlps, movhps, movhlps and movlhps.
static void move_half(struct machine *m, const struct insn *insn, bool stores, unsigned at)
{
	if (stores) {
		store(m, insn, &m->vectors[insn->reg], at, 8);
		return;
	}
	struct vector value = *first_source(m, insn),
		      half = vector_operand(m, insn, insn->in_memory ? 8 : 16);
	copy_bytes(&value, at, &half, insn->in_memory ? 0 : 8 - at, 8);
	vector_set(m, insn, insn->reg, &value, 8);
}

// The operand `rm` as a general register or memory. EVEX has no use for a fifth bit there.
static struct vector integer_operand(struct machine *m, const struct insn *insn, unsigned size)
{
	if (insn->in_memory)
		return vector_operand(m, insn, size);
	struct vector value = {0};
	set_element(&value, 0, size, m->registers[insn->rm % NUM_REGISTERS]);
	return value;
}

static void to_register(struct machine *m, unsigned target, const struct vector *from,
			unsigned index, unsigned size)
{
	require_known(m, from->unknown >> index * size & low_bits(size));
	m->registers[target % NUM_REGISTERS] = get_element(from, index, size);
}

static void extract(struct machine *m, const struct insn *insn, uint64_t index, unsigned size)
{
	unsigned i = (unsigned)index % (16 / size);
	if (insn->in_memory)
		store(m, insn, &m->vectors[insn->reg], i * size, size);
	else
		to_register(m, insn->rm, &m->vectors[insn->reg], i, size);
}

static void insert(struct machine *m, const struct insn *insn, unsigned size)
{
	struct vector value = *first_source(m, insn), part = integer_operand(m, insn, size);
	copy_bytes(&value, (unsigned)insn->immediate * size % 16, &part, 0, size);
	vector_set(m, insn, insn->reg, &value, size);
}

static void broadcast(struct machine *m, const struct insn *insn, struct vector value,
		      unsigned size)
{
	for (unsigned filled = size; filled < insn->width; filled *= 2)
		copy_bytes(&value, filled, &value, 0, filled);
	vector_set(m, insn, insn->reg, &value, size);
}

static void gather_signs(struct machine *m, const struct insn *insn, unsigned size)
{
	const struct vector *value = &m->vectors[insn->rm];
	require_known(m, value->unknown & low_bits(insn->width));
	uint64_t signs = 0;
	for (unsigned i = 0; i < insn->width / size; i++)
		signs |= (uint64_t)(value->bytes[i * size + size - 1] >> 7) << i;
	m->registers[insn->reg] = signs;
}

// The instructions that need the prefix 66, without which they would be MMX's.
static bool move_integers(struct machine *m, const struct insn *insn)
{
	unsigned opcode = insn->opcode, word = insn->size == 8 ? 8 : 4;
	struct vector value = {0};
	switch (opcode) {
	case MAP_0F + 0x6e: // movd and movq
		value = integer_operand(m, insn, word);
		vector_set(m, insn, insn->reg, &value, word);
		return true;
	case MAP_0F + 0x7e:
		extract(m, insn, 0, word);
		return true;
	case MAP_0F + 0xd6:
		copy_bytes(&value, 0, &m->vectors[insn->reg], 0, 8);
		if (insn->in_memory)
			store(m, insn, &value, 0, 8);
		else
			vector_set(m, insn, insn->rm, &value, 8);
		return true;
	case MAP_0F + 0xc4: // pinsrw
		insert(m, insn, 2);
		return true;
	case MAP_3A + 0x20:
	case MAP_3A + 0x22:
		insert(m, insn, opcode & 2 ? word : 1);
		return true;
	case MAP_0F + 0xc5: // pextrw
		to_register(m, insn->reg, &m->vectors[insn->rm], insn->immediate & 7, 2);
		return true;
	case MAP_3A + 0x14 ... MAP_3A + 0x16:
		extract(m, insn, (uint64_t)insn->immediate, opcode & 2 ? word : 1 + (opcode & 1));
		return true;
	case MAP_38 + 0x78: // vpbroadcast
	case MAP_38 + 0x79:
		broadcast(m, insn, vector_operand(m, insn, 1 + (opcode & 1)), 1 + (opcode & 1));
		return true;
	case MAP_38 + 0x18:
	case MAP_38 + 0x19:
	case MAP_38 + 0x58:
	case MAP_38 + 0x59:
		if (insn->encoding == EVEX && opcode & 1 && word == 4)
			return false;
		broadcast(m, insn, vector_operand(m, insn, 4U << (opcode & 1)), 4U << (opcode & 1));
		return true;
	case MAP_38 + 0x7a ... MAP_38 + 0x7c:
		word = opcode & 4 ? word : 1 + (opcode & 1);
		broadcast(m, insn, integer_operand(m, insn, word), word);
		return true;
	default:
		return false;
	}
}

static void clear_vectors(struct machine *m, unsigned from)
{
	for (unsigned i = 0; i < 16; i++) {
		memset(m->vectors[i].bytes + from, 0, VECTOR_BYTES - from);
		m->vectors[i].unknown &= low_bits(from);
	}
}

bool run_move(struct machine *m, struct insn *insn)
{
	unsigned opcode = insn->opcode, prefix = insn->prefix, word = insn->size == 8 ? 8 : 4;
	struct vector value;
	switch (opcode) {
	case MAP_0F + 0x10: // movups, movss and their like
	case MAP_0F + 0x11:
	case MAP_0F + 0x28:
	case MAP_0F + 0x29:
	case MAP_0F + 0x2b:
		if (prefix <= PREFIX_66)
			move_whole(m, insn, opcode & 1, word);
		else if (insn->mask || opcode > MAP_0F + 0x11)
			return false;
		else
			move_scalar(m, insn, opcode & 1, prefix == PREFIX_F3 ? 4 : 8);
		return true;
	case MAP_0F + 0x6f: // movdqa, movdqu and their like
	case MAP_0F + 0x7f:
	case MAP_0F + 0xe7:
		if (prefix)
			move_whole(m, insn, opcode != MAP_0F + 0x6f,
				   prefix == PREFIX_F2 ? word / 4 : word);
		return prefix;
	case MAP_0F + 0x12:
	case MAP_0F + 0x13:
	case MAP_0F + 0x16:
	case MAP_0F + 0x17:
		if (prefix <= PREFIX_66)
			move_half(m, insn, opcode & 1, opcode & 4 ? 8 : 0);
		else if (prefix == PREFIX_F2 && opcode == MAP_0F + 0x12 && insn->width == 16)
			broadcast(m, insn, vector_operand(m, insn, 8), 8); // movddup
		else
			return false;
		return true;
	case MAP_0F + 0x7e: // movq
		if (prefix != PREFIX_F3)
			break;
		value = vector_operand(m, insn, 8);
		vector_set(m, insn, insn->reg, &value, 8);
		return true;
	case MAP_0F + 0x50: // movmskps and pmovmskb
	case MAP_0F + 0xd7:
		if (insn->encoding == EVEX || (opcode & 1 && !prefix))
			return false;
		gather_signs(m, insn, opcode & 1 ? 1 : prefix ? 8 : 4);
		return true;
	case MAP_0F + 0x77: // vzeroupper and vzeroall
		if (insn->encoding == VEX)
			clear_vectors(m, insn->width == 16 ? 16 : 0);
		return insn->encoding == VEX;
	default:
		break;
	}
	return prefix == PREFIX_66 && move_integers(m, insn);
}
