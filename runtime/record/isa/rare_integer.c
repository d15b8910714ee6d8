// Strings, bits, atomic operations, the cycle counter and the BMI extensions.
#include "isa/insn.h"

#include <linux/prctl.h>

enum {
	MOVE_STRING = 0xa4,
	COMPARE_STRING = 0xa6,
	STORE_STRING = 0xaa,
	SCAN_STRING = 0xae,
};

// Handles the next elements of a string instruction, and returns how many bytes that was.
static unsigned string_step(struct machine *m, unsigned kind, unsigned size, uint64_t left)
{
	uint64_t from = m->registers[RSI], to = m->registers[RDI];
	if (kind == COMPARE_STRING || kind == SCAN_STRING) {
		uint64_t a = kind == SCAN_STRING ? m->registers[RAX]
						 : memory_load(&m->memory, from, size);
		arithmetic(m, COMPARE, a, memory_load(&m->memory, to, size), size);
		return size;
	}
	// A move may read what it has just written.
	bool singly = kind == MOVE_STRING && to - from < LINE_BYTES;
	unsigned part = singly			   ? size
			: left < LINE_BYTES / size ? (unsigned)left * size
						   : LINE_BYTES;
	uint8_t bytes[LINE_BYTES];
	uint64_t unknown = kind == MOVE_STRING ? memory_read(&m->memory, from, bytes, part) : 0;
	for (unsigned i = 0; kind == STORE_STRING && i < part; i++)
		bytes[i] = (uint8_t)(m->registers[RAX] >> 8 * (i & (size - 1)));
	memory_write(&m->memory, to, bytes, part, unknown);
	return part;
}

static void run_string(struct machine *m, const struct insn *insn, unsigned size)
{
	unsigned kind = insn->opcode & ~1U;
	bool repeats = insn->prefix >= PREFIX_F3,
	     compares = kind == COMPARE_STRING || kind == SCAN_STRING;
	if (m->backwards || insn->is_narrow || insn->is_relocated)
		refuse(m);
	uint64_t once = 1, *left = repeats ? &m->registers[RCX] : &once;
	while (*left && !m->memory.ending) {
		unsigned done = string_step(m, kind, size, *left);
		*left -= done / size;
		m->registers[RDI] += done;
		m->registers[RSI] += kind <= COMPARE_STRING ? done : 0;
		if (m->budget-- <= 0)
			memory_end(&m->memory, RK_END_BUDGET);
		if (compares && !(m->flags & ZERO) == (insn->prefix == PREFIX_F3))
			break;
	}
}

// bt, bts, btr and btc are kinds 0 to 3.
static void test_bit(struct machine *m, const struct insn *insn, unsigned kind, uint64_t number)
{
	uint64_t value = get_operand(m, insn, insn->size);
	uint64_t bit = UINT64_C(1) << (number & (8U * insn->size - 1));
	set_flags(m, CARRY, flag_if(value & bit, CARRY), OVERFLOW | SIGN | PARITY);
	if (kind)
		set_operand(m, insn, insn->size,
			    kind == 1	? value | bit
			    : kind == 2 ? value & ~bit
					: value ^ bit);
}

// A bit's number in a register may reach beyond the operand.
static void test_far_bit(struct machine *m, struct insn *insn)
{
	int64_t number = sign_extend(m->registers[insn->reg], insn->size);
	insn->address += (uint64_t)(number >> 3) & -(uint64_t)insn->size;
	if (insn->is_narrow)
		refuse(m);
	test_bit(m, insn, insn->opcode >> 3 & 3, (uint64_t)number);
}

static void find_bit(struct machine *m, const struct insn *insn, bool highest)
{
	uint64_t value = get_operand(m, insn, insn->size);
	unsigned bits = 8U * insn->size;
	unsigned place =
		!value ? bits
		       : (unsigned)(highest ? 63 - __builtin_clzll(value) : __builtin_ctzll(value));
	if (insn->prefix == PREFIX_F3 &&
	    (highest ? features.counts_leading : features.counts_trailing)) {
		unsigned count = highest && value ? bits - 1 - place : place;
		set_flags(m, CARRY | ZERO, flag_if(!value, CARRY) | flag_if(!count, ZERO),
			  OVERFLOW | SIGN | PARITY);
		set_register(m, insn, insn->reg, insn->size, count);
		return;
	}
	set_flags(m, ZERO, flag_if(!value, ZERO), ALL_FLAGS & ~ZERO);
	// With no bit set the target stays, but processors differ on its upper half.
	if (value)
		set_register(m, insn, insn->reg, insn->size, place);
	else if (insn->size == 4 && m->registers[insn->reg] >> 32)
		memory_end(&m->memory, RK_END_UNKNOWN);
}

static void shift_pair(struct machine *m, const struct insn *insn, uint64_t given, bool right)
{
	unsigned size = insn->size, bits = 8 * size, count = (unsigned)given & (bits - 1);
	uint64_t value = get_operand(m, insn, size), more = get_register(m, insn, insn->reg, size);
	if (size == 2 || !count) {
		refuse(m);
		return;
	}
	uint64_t result = right ? value >> count | more << (bits - count)
				: value << count | more >> (bits - count);
	bool carry = value >> (right ? count - 1 : bits - count) & 1;
	set_flags(m, ALL_FLAGS, flags_of(result, size) | flag_if(carry, CARRY), OVERFLOW);
	set_operand(m, insn, size, result);
}

static void compare_exchange(struct machine *m, const struct insn *insn, unsigned size)
{
	uint64_t value = get_operand(m, insn, size);
	arithmetic(m, COMPARE, m->registers[RAX], value, size);
	if (!insn->in_memory)
		refuse(m);
	else if (m->flags & ZERO)
		set_operand(m, insn, size, get_register(m, insn, insn->reg, size));
	else
		set_register(m, insn, RAX, size, value);
}

static void exchange_add(struct machine *m, const struct insn *insn, unsigned size)
{
	uint64_t value = get_operand(m, insn, size);
	uint64_t sum = arithmetic(m, ADD, value, get_register(m, insn, insn->reg, size), size);
	set_register(m, insn, insn->reg, size, value);
	set_operand(m, insn, size, sum);
}

static uint64_t swap_bytes(uint64_t value, unsigned size)
{
	return __builtin_bswap64(value) >> (64 - 8 * size);
}

// A burst is far slower than the program, so its counter starts at the real one and then gains a
// cycle for each instruction. A process can have made it a fault to read the counter.
static void read_cycles(struct machine *m)
{
	if (!m->deadline) {
		int access = 0;
		SYSTEM(prctl, PR_GET_TSC, &access);
		if (access != PR_TSC_ENABLE) {
			refuse(m);
			return;
		}
		m->deadline = __builtin_ia32_rdtsc() + (uint64_t)m->budget;
	}
	uint64_t now = ++m->deadline - (uint64_t)m->budget;
	m->registers[RAX] = (uint32_t)now;
	m->registers[RDX] = now >> 32;
}

// Of the group at 0F 01, only rdtscp, which also tells the processor's number.
static void read_cycles_and_processor(struct machine *m, const struct insn *insn)
{
	if (insn->in_memory || insn->prefix || insn->reg != 7 || insn->rm != 1 ||
	    !features.tells_processor)
		refuse(m);
	else
		read_cycles(m);
	unsigned processor;
	if (!m->memory.ending) {
		__builtin_ia32_rdtscp(&processor);
		m->registers[RCX] = processor;
	}
}

static void run_legacy(struct machine *m, struct insn *insn)
{
	unsigned opcode = insn->opcode, full = insn->size, size = opcode & 1 ? full : 1;
	uint64_t value;
	switch (opcode) {
	case MOVE_STRING ... COMPARE_STRING + 1:
	case STORE_STRING ... STORE_STRING + 1:
	case SCAN_STRING ... SCAN_STRING + 1:
		run_string(m, insn, size);
		break;
	case 0xcd: // int
	case MAP_0F + 0x05:
		memory_end(&m->memory, RK_END_SYSTEM_CALL);
		break;
	case 0xd9: // of x87, only fnstcw, by which printf and strtod learn how to round
		if (insn->in_memory && (insn->reg & 7) == 7)
			set_operand(m, insn, 2, m->x87_control);
		else
			refuse(m);
		break;
	case MAP_0F + 0x01:
		read_cycles_and_processor(m, insn);
		break;
	case MAP_0F + 0x31:
		read_cycles(m);
		break;
	case MAP_0F + 0xa3:
	case MAP_0F + 0xab:
	case MAP_0F + 0xb3:
	case MAP_0F + 0xbb:
		test_far_bit(m, insn);
		break;
	case MAP_0F + 0xba:
		test_bit(m, insn, insn->reg & 3, (uint64_t)insn->immediate);
		break;
	case MAP_0F + 0xa4: // shld
	case MAP_0F + 0xa5:
	case MAP_0F + 0xac: // shrd
	case MAP_0F + 0xad:
		shift_pair(m, insn, opcode & 1 ? m->registers[RCX] : (uint64_t)insn->immediate,
			   opcode & 8);
		break;
	case MAP_0F + 0xae: // of this group, only the fences
		if (insn->in_memory || insn->prefix || (insn->reg & 7) < 5)
			refuse(m);
		break;
	case MAP_0F + 0xb0:
	case MAP_0F + 0xb1:
		compare_exchange(m, insn, size);
		break;
	case MAP_0F + 0xb8: // popcnt
		value = get_operand(m, insn, full);
		set_flags(m, ALL_FLAGS, flag_if(!value, ZERO), 0);
		set_register(m, insn, insn->reg, full, (uint64_t)__builtin_popcountll(value));
		break;
	case MAP_0F + 0xbc:
	case MAP_0F + 0xbd:
		find_bit(m, insn, opcode & 1);
		break;
	case MAP_0F + 0xc0:
	case MAP_0F + 0xc1:
		exchange_add(m, insn, size);
		break;
	case MAP_0F + 0xc8 ... MAP_0F + 0xcf: // bswap
		if (full == 2)
			refuse(m);
		set_operand(m, insn, full, swap_bytes(m->registers[insn->rm], full));
		break;
	case MAP_38 + 0xf0: // movbe, or with a prefix crc32
	case MAP_38 + 0xf1:
		if (insn->prefix > PREFIX_66)
			refuse(m);
		else if (opcode & 1)
			set_operand(m, insn, full, swap_bytes(m->registers[insn->reg], full));
		else
			set_register(m, insn, insn->reg, full,
				     swap_bytes(get_operand(m, insn, full), full));
		break;
	default:
		run_vector(m, insn);
	}
}

static void set_with_flags(struct machine *m, const struct insn *insn, unsigned target,
			   uint64_t result, bool carry)
{
	set_flags(m, ALL_FLAGS, flags_of(result, insn->size) | flag_if(carry, CARRY), PARITY);
	set_register(m, insn, target, insn->size, result);
}

// pdep spreads the low bits of `value` over the places in `mask`, and pext gathers them.
static uint64_t move_bits(uint64_t value, uint64_t mask, bool spreads)
{
	uint64_t result = 0;
	for (uint64_t low = 1; mask; mask &= mask - 1, low <<= 1) {
		uint64_t place = mask & -mask;
		if (value & (spreads ? low : place))
			result |= spreads ? place : low;
	}
	return result;
}

static void run_bit_extension(struct machine *m, const struct insn *insn)
{
	unsigned size = insn->size, bits = 8 * size, kind = insn->reg & 7;
	uint64_t value = get_operand(m, insn, size),
		 other = get_register(m, insn, insn->other, size);
	unsigned count = (unsigned)other & (bits - 1), index = other & 0xff;
	unsigned __int128 product;
	switch (insn->opcode << 2 | insn->prefix) {
	case (MAP_38 + 0xf2) << 2: // andn
		set_with_flags(m, insn, insn->reg, ~other & value, false);
		break;
	case (MAP_38 + 0xf3) << 2: // blsr, blsmsk and blsi
		set_with_flags(m, insn, insn->other,
			       kind == 1   ? value & (value - 1)
			       : kind == 2 ? value ^ (value - 1)
					   : value & -value,
			       !value == (kind != 3));
		break;
	case (MAP_38 + 0xf5) << 2: // bzhi
		set_with_flags(m, insn, insn->reg, value & low_bits(index), index >= bits);
		break;
	case (MAP_38 + 0xf5) << 2 | PREFIX_F2:
	case (MAP_38 + 0xf5) << 2 | PREFIX_F3:
		set_register(m, insn, insn->reg, size,
			     move_bits(other, value, insn->prefix == PREFIX_F2));
		break;
	case (MAP_38 + 0xf6) << 2 | PREFIX_F2: // mulx
		product = (unsigned __int128)value * get_register(m, insn, RDX, size);
		set_register(m, insn, insn->other, size, (uint64_t)product);
		set_register(m, insn, insn->reg, size, (uint64_t)(product >> bits));
		break;
	case (MAP_38 + 0xf7) << 2 | PREFIX_66: // shlx
		set_register(m, insn, insn->reg, size, value << count);
		break;
	case (MAP_38 + 0xf7) << 2 | PREFIX_F2: // shrx
		set_register(m, insn, insn->reg, size, value >> count);
		break;
	case (MAP_38 + 0xf7) << 2 | PREFIX_F3: // sarx
		set_register(m, insn, insn->reg, size,
			     (uint64_t)(sign_extend(value, size) >> count));
		break;
	case (MAP_3A + 0xf0) << 2 | PREFIX_F2: // rorx
		count = (unsigned)insn->immediate & (bits - 1);
		set_register(m, insn, insn->reg, size,
			     value >> count | value << (bits - count) % bits);
		break;
	default:
		refuse(m);
	}
}

void run_rare_integer(struct machine *m, struct insn *insn)
{
	if (insn->encoding == LEGACY)
		run_legacy(m, insn);
	else if (insn->opcode >= MAP_38 && (insn->opcode & 0xff) >= 0xf0)
		run_bit_extension(m, insn);
	else
		run_vector(m, insn);
}
