// Integer arithmetic, logic and comparisons on each element of two vectors. The C library's string
// functions are made of these, and a burst that ended in them would miss all that follows a call.
#include "isa/vector.h"

enum operation {
	NONE,
	PLUS,
	MINUS,
	TIMES,
	TIMES_HALVES,
	BOTH,
	ONLY_SECOND,
	EITHER,
	DIFFERING,
	LEAST,
	MOST,
	LEAST_SIGNED,
	MOST_SIGNED,
	// With EVEX the rest write a mask.
	EQUAL,
	GREATER,
	OVERLAPS,
	CHOSEN, // by the immediate, as the next
	CHOSEN_SIGNED,
};

// With EVEX, the W bit doubles the size of the elements of those that are `widened`.
static const struct form {
	uint8_t operation, size;
	bool widened;
} forms[NUM_OPCODES] = {
	[MAP_0F + 0xfc] = {PLUS, 1, false},	    [MAP_0F + 0xfd] = {PLUS, 2, false},
	[MAP_0F + 0xfe] = {PLUS, 4, false},	    [MAP_0F + 0xd4] = {PLUS, 8, false},
	[MAP_0F + 0xf8] = {MINUS, 1, false},	    [MAP_0F + 0xf9] = {MINUS, 2, false},
	[MAP_0F + 0xfa] = {MINUS, 4, false},	    [MAP_0F + 0xfb] = {MINUS, 8, false},
	[MAP_0F + 0xd5] = {TIMES, 2, false},	    [MAP_38 + 0x40] = {TIMES, 4, true},
	[MAP_0F + 0xf4] = {TIMES_HALVES, 8, false}, [MAP_0F + 0x54] = {BOTH, 4, true},
	[MAP_0F + 0xdb] = {BOTH, 4, true},	    [MAP_0F + 0x55] = {ONLY_SECOND, 4, true},
	[MAP_0F + 0xdf] = {ONLY_SECOND, 4, true},   [MAP_0F + 0x56] = {EITHER, 4, true},
	[MAP_0F + 0xeb] = {EITHER, 4, true},	    [MAP_0F + 0x57] = {DIFFERING, 4, true},
	[MAP_0F + 0xef] = {DIFFERING, 4, true},	    [MAP_0F + 0xda] = {LEAST, 1, false},
	[MAP_38 + 0x3a] = {LEAST, 2, false},	    [MAP_38 + 0x3b] = {LEAST, 4, true},
	[MAP_0F + 0xde] = {MOST, 1, false},	    [MAP_38 + 0x3e] = {MOST, 2, false},
	[MAP_38 + 0x3f] = {MOST, 4, true},	    [MAP_38 + 0x38] = {LEAST_SIGNED, 1, false},
	[MAP_0F + 0xea] = {LEAST_SIGNED, 2, false}, [MAP_38 + 0x39] = {LEAST_SIGNED, 4, true},
	[MAP_38 + 0x3c] = {MOST_SIGNED, 1, false},  [MAP_0F + 0xee] = {MOST_SIGNED, 2, false},
	[MAP_38 + 0x3d] = {MOST_SIGNED, 4, true},   [MAP_0F + 0x74] = {EQUAL, 1, false},
	[MAP_0F + 0x75] = {EQUAL, 2, false},	    [MAP_0F + 0x76] = {EQUAL, 4, false},
	[MAP_38 + 0x29] = {EQUAL, 8, false},	    [MAP_0F + 0x64] = {GREATER, 1, false},
	[MAP_0F + 0x65] = {GREATER, 2, false},	    [MAP_0F + 0x66] = {GREATER, 4, false},
	[MAP_38 + 0x37] = {GREATER, 8, false},	    [MAP_38 + 0x26] = {OVERLAPS, 1, true},
	[MAP_38 + 0x27] = {OVERLAPS, 4, true},	    [MAP_3A + 0x3e] = {CHOSEN, 1, true},
	[MAP_3A + 0x1e] = {CHOSEN, 4, true},	    [MAP_3A + 0x3f] = {CHOSEN_SIGNED, 1, true},
	[MAP_3A + 0x1f] = {CHOSEN_SIGNED, 4, true},
};

static inline uint64_t apply(const struct insn *insn, enum operation operation, uint64_t a,
			     uint64_t b, unsigned size)
{
	bool below = sign_extend(a, size) < sign_extend(b, size);
	switch (operation) {
	case PLUS:
		return a + b;
	case MINUS:
		return a - b;
	case TIMES:
		return a * b;
	case TIMES_HALVES:
		return (a & UINT32_MAX) * (b & UINT32_MAX);
	case BOTH:
		return a & b;
	case ONLY_SECOND:
		return ~a & b;
	case EITHER:
		return a | b;
	case DIFFERING:
		return a ^ b;
	case LEAST:
	case MOST:
		return (a < b) == (operation == LEAST) ? a : b;
	case LEAST_SIGNED:
	case MOST_SIGNED:
		return below == (operation == LEAST_SIGNED) ? a : b;
	case EQUAL:
		return -(uint64_t)(a == b);
	case GREATER:
		return -(uint64_t)(!below && a != b);
	case OVERLAPS: // vptestm, or with F3 vptestnm
		return !(a & b) == (insn->prefix == PREFIX_F3);
	default: // equal, less, at most or never; 4 more is the opposite
		below = operation == CHOSEN ? a < b : below;
		return ((a == b	 ? 5U
			 : below ? 6U
				 : 0U) >>
				(insn->immediate & 3) ^
			(unsigned)insn->immediate >> 2) &
		       1;
	}
}

// Inlined for each size, so that elements are single loads and stores. Returns their low bits.
static inline __attribute__((always_inline)) uint64_t apply_all(const struct insn *insn,
								const struct vector *a,
								struct vector *b, unsigned size)
{
	enum operation operation = forms[insn->opcode].operation;
	uint64_t bits = 0;
	for (size_t i = 0; i < insn->width / size; i++) {
		uint64_t result = apply(insn, operation, get_element(a, i, size),
					get_element(b, i, size), size);
		memcpy(b->bytes + i * size, &result, size);
		bits |= (result & 1) << i;
	}
	return bits;
}

// vpternlog: the immediate is a truth table of three bits.
static void look_up_bits(struct machine *m, const struct insn *insn)
{
	const struct vector *a = &m->vectors[insn->reg], *b = first_source(m, insn);
	struct vector c = vector_operand(m, insn, insn->width);
	for (unsigned i = 0; i < insn->width / 8U; i++) {
		uint64_t x = get_element(a, i, 8), y = get_element(b, i, 8),
			 z = get_element(&c, i, 8), result = 0;
		for (unsigned row = 0; row < 8; row++)
			if (insn->immediate >> row & 1)
				result |= (row & 4 ? x : ~x) & (row & 2 ? y : ~y) &
					  (row & 1 ? z : ~z);
		set_element(&c, i, 8, result);
	}
	c.unknown |= a->unknown | b->unknown;
	vector_set(m, insn, insn->reg, &c, insn->size == 8 ? 8 : 4);
}

static void test_vectors(struct machine *m, const struct insn *insn)
{
	const struct vector *a = &m->vectors[insn->reg];
	struct vector b = vector_operand(m, insn, insn->width);
	require_known(m, (a->unknown | b.unknown) & low_bits(insn->width));
	uint64_t both = 0, only_second = 0;
	for (unsigned i = 0; i < insn->width / 8U; i++) {
		both |= get_element(a, i, 8) & get_element(&b, i, 8);
		only_second |= ~get_element(a, i, 8) & get_element(&b, i, 8);
	}
	set_flags(m, ALL_FLAGS, flag_if(!both, ZERO) | flag_if(!only_second, CARRY), 0);
}

// pcmpistri, in the modes of strspn, strcspn and strcmp. The processor does the work.
static bool scan_strings(struct machine *m, const struct insn *insn)
{
	typedef char bytes __attribute__((vector_size(16)));
	unsigned mode = insn->immediate & 0xff, index;
	if (!features.scans || insn->size == 8 ||
	    (mode != 0x02 && mode != 0x12 && mode != 0x1a && mode != 0x3a))
		return false;
	struct vector second = vector_operand(m, insn, 16);
	require_known(m, (m->vectors[insn->reg].unknown | second.unknown) & low_bits(16));
	bytes a, b;
	memcpy(&a, m->vectors[insn->reg].bytes, sizeof(a));
	memcpy(&b, second.bytes, sizeof(b));
	bool carry, zero, sign, overflow;
#define SCAN(how) \
	__asm__("pcmpistri $" #how ", %6, %5" \
		: "=c"(index), "=@ccc"(carry), "=@ccz"(zero), "=@ccs"(sign), "=@cco"(overflow) \
		: "x"(a), "x"(b))
	if (mode == 0x02)
		SCAN(0x02);
	else if (mode == 0x12)
		SCAN(0x12);
	else if (mode == 0x1a)
		SCAN(0x1a);
	else
		SCAN(0x3a);
	m->registers[RCX] = index;
	set_flags(m, ALL_FLAGS,
		  flag_if(carry, CARRY) | flag_if(zero, ZERO) | flag_if(sign, SIGN) |
			  flag_if(overflow, OVERFLOW),
		  0);
	return true;
}

static bool run_special(struct machine *m, const struct insn *insn)
{
	if (insn->opcode == MAP_3A + 0x25)
		look_up_bits(m, insn);
	else if (insn->opcode == MAP_38 + 0x17)
		test_vectors(m, insn);
	else
		return insn->opcode == MAP_3A + 0x63 && scan_strings(m, insn);
	return true;
}

bool run_elementwise(struct machine *m, struct insn *insn)
{
	const struct form *form = &forms[insn->opcode];
	if (!form->operation)
		return insn->prefix == PREFIX_66 && run_special(m, insn);
	bool on_floats = insn->opcode < MAP_0F + 0x58;
	if (insn->prefix != PREFIX_66 && !(on_floats && !insn->prefix) &&
	    form->operation != OVERLAPS)
		return false;
	unsigned size = (unsigned)form->size
			<< (form->widened && insn->encoding == EVEX && insn->size == 8);
	const struct vector *a = first_source(m, insn);
	struct vector b = vector_operand(m, insn, insn->width);
	// This is how compilers make all zeros and all ones, whatever the register held.
	bool is_constant = !insn->in_memory && a == &m->vectors[insn->rm] &&
			   (form->operation == DIFFERING || form->operation == EQUAL);
	uint64_t unknown = is_constant ? 0 : (a->unknown | b.unknown) & low_bits(insn->width);
	uint64_t bits = size == 1   ? apply_all(insn, a, &b, 1)
			: size == 2 ? apply_all(insn, a, &b, 2)
			: size == 4 ? apply_all(insn, a, &b, 4)
				    : apply_all(insn, a, &b, 8);
	if (insn->encoding == EVEX && form->operation >= EQUAL) {
		require_known(m, unknown);
		m->masks[insn->reg % NUM_MASKS] = insn->mask ? bits & m->masks[insn->mask] : bits;
		return true;
	}
	bool is_bitwise = form->operation >= BOTH && form->operation <= DIFFERING;
	b.unknown = is_bitwise || !unknown ? unknown : UINT64_MAX;
	vector_set(m, insn, insn->reg, &b, size);
	return true;
}

static uint64_t combine_masks(unsigned opcode, uint64_t a, uint64_t b)
{
	const uint64_t results[] = {
		[1] = a & b, [2] = ~a & b, [4] = ~b, [5] = a | b, [6] = ~(a ^ b), [7] = a ^ b};
	return results[opcode & 7];
}

// The instructions on the mask registers of AVX-512.
bool run_mask(struct machine *m, struct insn *insn)
{
	if (insn->encoding != VEX)
		return false;
	bool wide = insn->size == 8;
	unsigned size = (insn->prefix == PREFIX_66 ? 1U : 2U) << (wide ? 2 : 0);
	if (insn->prefix == PREFIX_F2)
		size = wide ? 8 : 4;
	uint64_t *target = &m->masks[insn->reg % NUM_MASKS], all = low_bits(8 * size);
	uint64_t a = m->masks[insn->other % NUM_MASKS], b = m->masks[insn->rm % NUM_MASKS] & all;
	switch (insn->opcode) {
	case MAP_0F + 0x41 ... MAP_0F + 0x42: // kand, kandn, knot, kor, kxnor and kxor
	case MAP_0F + 0x44 ... MAP_0F + 0x47:
		*target = combine_masks(insn->opcode, a, b) & all;
		return true;
	case MAP_0F + 0x4b: // kunpck
		size = wide ? 4 : size;
		*target = (a & low_bits(8 * size)) << 8 * size | (b & low_bits(8 * size));
		return true;
	case MAP_0F + 0x90: // kmov
		*target = insn->in_memory ? get_operand(m, insn, size) : b;
		return true;
	case MAP_0F + 0x91:
		set_operand(m, insn, size, *target);
		return true;
	case MAP_0F + 0x92:
		*target = get_operand(m, insn, size);
		return true;
	case MAP_0F + 0x93:
		m->registers[insn->reg] = b;
		return true;
	case MAP_0F + 0x98: // kortest
		b |= *target & all;
		set_flags(m, ALL_FLAGS, flag_if(!b, ZERO) | flag_if(b == all, CARRY), 0);
		return true;
	case MAP_0F + 0x99: // ktest
		set_flags(m, ALL_FLAGS,
			  flag_if(!(*target & b), ZERO) | flag_if(!(~*target & b), CARRY), 0);
		return true;
	default:
		return false;
	}
}
