// Instructions that rearrange a vector, mostly within each lane of 16 bytes. Those of EVEX are left
// to give unknown results.
#include "isa/vector.h"

enum {
	LANE = 16
};

struct shuffle {
	const struct insn *insn;
	struct vector a, b, result;
	unsigned control;
};

static void interleave(struct shuffle *s, unsigned size, bool high)
{
	for (unsigned at = 0; at < s->insn->width; at += size) {
		unsigned i = at % LANE / size,
			 from = at - at % LANE + (high ? 8 : 0) + i / 2 * size;
		copy_bytes(&s->result, at, i & 1 ? &s->b : &s->a, from, size);
	}
}

// Fills four elements of each lane from byte `start` on, two from `low` and two from `b`.
static void pick_four(struct shuffle *s, const struct vector *low, unsigned size, unsigned start)
{
	s->result = s->b;
	for (unsigned lane = start; lane < s->insn->width; lane += LANE)
		for (unsigned i = 0; i < 4; i++)
			copy_bytes(&s->result, lane + i * size, i < 2 ? low : &s->b,
				   lane + (s->control >> 2 * i & 3) * size, size);
}

static void pick_two(struct shuffle *s)
{
	for (unsigned i = 0; i < s->insn->width / 8U; i++)
		copy_bytes(&s->result, 8 * i, i & 1 ? &s->b : &s->a,
			   i / 2 * LANE + (s->control >> i & 1) * 8, 8);
}

static void pick_bytes(struct shuffle *s)
{
	for (unsigned at = 0; at < s->insn->width; at++)
		if (!(s->b.bytes[at] & 0x80))
			copy_bytes(&s->result, at, &s->a, at - at % LANE + s->b.bytes[at] % LANE,
				   1);
	s->result.unknown |= s->b.unknown;
}

// Each lane is a window onto the lanes of `high` and `low` side by side.
static void slide(struct shuffle *s, const struct vector *high, const struct vector *low,
		  unsigned by)
{
	for (unsigned at = 0; at < s->insn->width; at++) {
		unsigned from = at % LANE + by;
		if (from < 2 * LANE)
			copy_bytes(&s->result, at, from < LANE ? low : high,
				   at - at % LANE + from % LANE, 1);
	}
}

static void shift_elements(struct shuffle *s, unsigned size)
{
	enum {
		RIGHT = 2,
		RIGHT_BYTES = 3,
		SIGNED_RIGHT = 4,
		LEFT_BYTES = 7
	};
	static const struct vector zeros;
	unsigned kind = s->insn->reg & 7, count = s->control;
	if (kind == RIGHT_BYTES)
		slide(s, &zeros, &s->b, count);
	if (kind == LEFT_BYTES && count < LANE)
		slide(s, &s->b, &zeros, LANE - count);
	if (kind & 1)
		return;
	for (unsigned i = 0; i < s->insn->width / size; i++) {
		uint64_t value = get_element(&s->b, i, size);
		if (kind == SIGNED_RIGHT)
			value = (uint64_t)(sign_extend(value, size) >> (count < 63 ? count : 63));
		else
			value = count > 63 ? 0 : kind == RIGHT ? value >> count : value << count;
		set_element(&s->result, i, size, value);
	}
	s->result.unknown = s->b.unknown ? UINT64_MAX : 0;
}

// pmovsx and pmovzx.
static void widen(struct machine *m, const struct insn *insn)
{
	static const uint8_t sizes[6][2] = {{1, 2}, {1, 4}, {1, 8}, {2, 4}, {2, 8}, {4, 8}};
	unsigned from = sizes[insn->opcode & 7][0], to = sizes[insn->opcode & 7][1];
	struct vector narrow = vector_operand(m, insn, insn->width / to * from);
	struct vector wide = {.unknown = narrow.unknown ? UINT64_MAX : 0};
	for (unsigned i = 0; i < insn->width / to; i++) {
		uint64_t value = get_element(&narrow, i, from);
		set_element(&wide, i, to,
			    insn->opcode & 0x10 ? value : (uint64_t)sign_extend(value, from));
	}
	vector_set(m, insn, insn->reg, &wide, to);
}

static void move_lane(struct machine *m, struct insn *insn, bool extracts)
{
	unsigned at = insn->immediate & 1 ? LANE : 0;
	struct vector lane = {0}, whole = extracts ? m->vectors[insn->reg] : *first_source(m, insn);
	if (!extracts) {
		lane = vector_operand(m, insn, LANE);
		copy_bytes(&whole, at, &lane, 0, LANE);
		vector_set(m, insn, insn->reg, &whole, LANE);
	} else if (insn->in_memory) {
		memory_write(&m->memory, insn->address, whole.bytes + at, LANE,
			     whole.unknown >> at);
	} else {
		copy_bytes(&lane, 0, &whole, at, LANE);
		vector_set(m, insn, insn->rm, &lane, LANE);
	}
}

static bool is_shuffle(const struct insn *insn)
{
	switch (insn->opcode) {
	case MAP_0F + 0x14 ... MAP_0F + 0x15:
	case MAP_0F + 0xc6:
		return insn->prefix <= PREFIX_66;
	case MAP_0F + 0x70:
		return insn->prefix != PREFIX_NONE;
	case MAP_0F + 0x60 ... MAP_0F + 0x62:
	case MAP_0F + 0x68 ... MAP_0F + 0x6a:
	case MAP_0F + 0x6c ... MAP_0F + 0x6d:
	case MAP_0F + 0x71 ... MAP_0F + 0x73:
	case MAP_38 + 0x00:
	case MAP_3A + 0x0f:
		return insn->prefix == PREFIX_66;
	default:
		return false;
	}
}

static bool change_width(struct machine *m, struct insn *insn)
{
	switch (insn->opcode) {
	case MAP_38 + 0x20 ... MAP_38 + 0x25:
	case MAP_38 + 0x30 ... MAP_38 + 0x35:
		widen(m, insn);
		return true;
	case MAP_3A + 0x18 ... MAP_3A + 0x19: // vinsertf128 and vextractf128, and their twins
	case MAP_3A + 0x38 ... MAP_3A + 0x39:
		move_lane(m, insn, insn->opcode & 1);
		return true;
	default:
		return false;
	}
}

bool run_shuffle(struct machine *m, struct insn *insn)
{
	if (insn->encoding == EVEX)
		return false;
	if (!is_shuffle(insn))
		return insn->prefix == PREFIX_66 && change_width(m, insn);
	struct shuffle s = {insn, *first_source(m, insn), vector_operand(m, insn, insn->width),
			    .control = insn->immediate & 0xff};
	unsigned opcode = insn->opcode, target = insn->reg;
	switch (opcode) {
	case MAP_0F + 0x14 ... MAP_0F + 0x15: // unpcklps and its like
		interleave(&s, insn->prefix ? 8 : 4, opcode & 1);
		break;
	case MAP_0F + 0x60 ... MAP_0F + 0x6a: // punpcklbw and its like
		interleave(&s, 1U << (opcode & 3), opcode & 8);
		break;
	case MAP_0F + 0x6c ... MAP_0F + 0x6d:
		interleave(&s, 8, opcode & 1);
		break;
	case MAP_0F + 0x70: // pshufd, pshuflw and pshufhw
		pick_four(&s, &s.b, insn->prefix == PREFIX_66 ? 4 : 2,
			  insn->prefix == PREFIX_F3 ? 8 : 0);
		break;
	case MAP_0F + 0x71 ... MAP_0F + 0x73:
		shift_elements(&s, 1U << (opcode & 3));
		target = insn->encoding == LEGACY ? insn->rm : insn->other;
		break;
	case MAP_0F + 0xc6: // shufpd and shufps
		if (insn->prefix)
			pick_two(&s);
		else
			pick_four(&s, &s.a, 4, 0);
		break;
	case MAP_38 + 0x00: // pshufb
		pick_bytes(&s);
		break;
	default: // palignr
		slide(&s, &s.a, &s.b, s.control);
	}
	vector_set(m, insn, target, &s.result, LANE);
	return true;
}
