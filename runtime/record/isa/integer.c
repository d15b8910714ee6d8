// The integer instructions that make up most of any program.
#include "isa/insn.h"

uint64_t arithmetic(struct machine *m, enum arithmetic operation, uint64_t a, uint64_t b,
		    unsigned size)
{
	uint64_t result, carries = 0, overflows = 0;
	uint64_t carry =
		operation == ADD_CARRY || operation == SUBTRACT_BORROW ? get_flags(m, CARRY) : 0;
	if (operation == ADD || operation == ADD_CARRY) {
		result = a + b + carry;
		carries = (a & b) | ((a | b) & ~result);
		overflows = (a ^ result) & (b ^ result);
	} else if (operation == OR || operation == AND || operation == XOR) {
		result = operation == AND ? a & b : operation == OR ? a | b : a ^ b;
	} else {
		result = a - b - carry;
		carries = (~a & b) | ((~a | b) & result);
		overflows = (a ^ b) & (a ^ result);
	}
	m->flags = flags_of(result, size) | flag_if(top_bit(carries, size), CARRY) |
		   flag_if(top_bit(overflows, size), OVERFLOW);
	m->unknown_flags = 0;
	return result;
}

// The low digit of the opcode of a jump, set or move names a test, and an odd one its opposite.
static inline bool holds(struct machine *m, unsigned opcode)
{
	static const uint16_t tested[8] = {OVERFLOW,
					   CARRY,
					   ZERO,
					   CARRY | ZERO,
					   SIGN,
					   PARITY,
					   SIGN | OVERFLOW,
					   SIGN | OVERFLOW | ZERO};
	unsigned flags = get_flags(m, tested[opcode >> 1 & 7]);
	// Where both are tested, what counts is whether they differ.
	flags ^= flag_if((flags & (SIGN | OVERFLOW)) == (SIGN | OVERFLOW), SIGN | OVERFLOW);
	return (flags != 0) != (opcode & 1);
}

// Processors disagree on what a branch with 16-bit operands does.
static inline void jump_if(struct machine *m, const struct insn *insn, bool taken, uint64_t target)
{
	if (insn->size == 2)
		refuse(m);
	m->pc = taken ? target : m->pc;
	m->jumped = taken;
}

static inline void push(struct machine *m, const struct insn *insn, uint64_t value)
{
	if (insn->size == 2)
		refuse(m);
	memory_store(&m->memory, m->registers[RSP] -= 8, 8, value);
}

static inline uint64_t pop(struct machine *m, const struct insn *insn)
{
	if (insn->size == 2)
		refuse(m);
	m->registers[RSP] += 8;
	return memory_load(&m->memory, m->registers[RSP] - 8, 8);
}

static inline void update_operand(struct machine *m, const struct insn *insn,
				  enum arithmetic operation, uint64_t b, unsigned size)
{
	uint64_t result = arithmetic(m, operation, get_operand(m, insn, size), b, size);
	if (operation != COMPARE)
		set_operand(m, insn, size, result);
}

// The opcodes below 0x40 are eight operations, each in six forms.
static inline void run_arithmetic(struct machine *m, const struct insn *insn, unsigned size)
{
	enum arithmetic operation = insn->opcode >> 3;
	unsigned form = insn->opcode & 6;
	if (form == 0) {
		update_operand(m, insn, operation, get_register(m, insn, insn->reg, size), size);
	} else if (form == 6) {
		refuse(m);
	} else {
		unsigned target = form == 2 ? insn->reg : RAX;
		uint64_t b = form == 2 ? get_operand(m, insn, size) : (uint64_t)insn->immediate;
		uint64_t result =
			arithmetic(m, operation, get_register(m, insn, target, size), b, size);
		if (operation != COMPARE)
			set_register(m, insn, target, size, result);
	}
}

static void shift(struct machine *m, const struct insn *insn, uint64_t given, unsigned size)
{
	enum {
		ROTATE_LEFT = 0,
		ROTATE_RIGHT = 1,
		LEFT = 4,
		RIGHT = 5,
		SIGNED_RIGHT = 7
	};
	unsigned count = (unsigned)given & (size == 8 ? 63 : 31), bits = 8 * size,
		 kind = insn->reg & 7;
	uint64_t value = get_operand(m, insn, size), result = value;
	unsigned known = ALL_FLAGS, undefined = flag_if(count > 1, OVERFLOW);
	bool carry = false, overflow = false;
	if (kind <= ROTATE_RIGHT) {
		unsigned left = (kind == ROTATE_LEFT ? count : 64 - count) % bits;
		result = value << left | value >> (bits - left) % bits;
		known = CARRY | OVERFLOW;
		carry = kind == ROTATE_LEFT ? result & 1 : top_bit(result, size);
		overflow = top_bit(value ^ result, size);
	} else if (kind == LEFT) {
		result = value << count;
		carry = count && top_bit(value << (count - 1), size);
		overflow = top_bit(value ^ result, size);
	} else if (kind == RIGHT || kind == SIGNED_RIGHT) {
		int64_t extended = sign_extend(value, size);
		result = kind == RIGHT ? value >> count : (uint64_t)(extended >> count);
		carry = count && (uint64_t)extended >> (count - 1) & 1;
		overflow = kind == RIGHT && extended < 0;
	} else {
		refuse(m);
	}
	if (count)
		set_flags(m, known,
			  flags_of(result, size) | flag_if(carry, CARRY) |
				  flag_if(overflow, OVERFLOW),
			  undefined | flag_if(count >= bits, CARRY));
	set_operand(m, insn, size, result);
}

static void set_product_flags(struct machine *m, bool overflows)
{
	set_flags(m, CARRY | OVERFLOW, flag_if(overflows, CARRY | OVERFLOW), ZERO | SIGN | PARITY);
}

static void multiply(struct machine *m, const struct insn *insn, uint64_t by)
{
	unsigned size = insn->size;
	__int128 product =
		(__int128)sign_extend(get_operand(m, insn, size), size) * sign_extend(by, size);
	set_product_flags(m, product != sign_extend((uint64_t)product, size));
	set_register(m, insn, insn->reg, size, (uint64_t)product);
}

// A result of twice the size lies in rdx and rax, or for bytes in the halves of ax.
static void set_pair(struct machine *m, const struct insn *insn, unsigned size, uint64_t high,
		     uint64_t low)
{
	if (size == 1) {
		set_register(m, insn, RAX, 2, high << 8 | (low & 0xff));
	} else {
		set_register(m, insn, RAX, size, low);
		set_register(m, insn, RDX, size, high);
	}
}

static void multiply_wide(struct machine *m, const struct insn *insn, uint64_t by, unsigned size,
			  bool is_signed)
{
	uint64_t a = get_register(m, insn, RAX, size);
	unsigned __int128 product = is_signed ? (unsigned __int128)((__int128)sign_extend(a, size) *
								    sign_extend(by, size))
					      : (unsigned __int128)a * by;
	uint64_t low = (uint64_t)product, high = (uint64_t)(product >> 8 * size);
	set_product_flags(m, is_signed ? (__int128)product != sign_extend(low, size) : high != 0);
	set_pair(m, insn, size, high, low);
}

static void divide(struct machine *m, const struct insn *insn, uint64_t by, unsigned size,
		   bool is_signed)
{
	uint64_t high =
		size == 1 ? m->registers[RAX] >> 8 & 0xff : get_register(m, insn, RDX, size);
	bool negative = is_signed && top_bit(high, size),
	     by_negative = is_signed && top_bit(by, size);
	unsigned __int128 dividend = negative ? (unsigned __int128)sign_extend(high, size) : high;
	dividend = dividend << 8 * size | get_register(m, insn, RAX, size);
	dividend = negative ? -dividend : dividend;
	by = by_negative ? -(uint64_t)sign_extend(by, size) : by;
	uint64_t most = low_bits(8 * size - is_signed) + (negative != by_negative);
	if (!by || dividend / by > most) {
		refuse(m);
		return;
	}
	uint64_t quotient = (uint64_t)(dividend / by), rest = (uint64_t)dividend - quotient * by;
	set_pair(m, insn, size, negative ? -rest : rest,
		 negative != by_negative ? -quotient : quotient);
	set_flags(m, 0, 0, ALL_FLAGS);
}

static void run_unary(struct machine *m, const struct insn *insn, unsigned size)
{
	uint64_t value = get_operand(m, insn, size);
	switch (insn->reg & 7) {
	case 0: // test
	case 1:
		arithmetic(m, AND, value, (uint64_t)insn->immediate, size);
		break;
	case 2: // not
		set_operand(m, insn, size, ~value);
		break;
	case 3: // neg
		set_operand(m, insn, size, arithmetic(m, SUBTRACT, 0, value, size));
		break;
	case 4:
	case 5:
		multiply_wide(m, insn, value, size, insn->reg & 1);
		break;
	default:
		divide(m, insn, value, size, insn->reg & 1);
	}
}

// inc, dec, and the indirect call, jump and push.
static void run_indirect(struct machine *m, const struct insn *insn, unsigned size)
{
	unsigned kind = insn->reg & 7, flags = m->flags, unknown = m->unknown_flags;
	if (kind < 2) {
		update_operand(m, insn, kind ? SUBTRACT : ADD, 1, size);
		set_flags(m, CARRY, flags, unknown & CARRY);
	} else if (size == 1 || kind & 1) {
		refuse(m);
	} else {
		uint64_t value = get_operand(m, insn, 8);
		if (kind != 4)
			push(m, insn, kind == 2 ? m->pc : value);
		if (kind != 6)
			jump_if(m, insn, true, value);
	}
}

static void exchange(struct machine *m, const struct insn *insn, unsigned other, unsigned size)
{
	uint64_t value = get_operand(m, insn, size);
	set_operand(m, insn, size, get_register(m, insn, other, size));
	set_register(m, insn, other, size, value);
}

static inline void extend(struct machine *m, const struct insn *insn, unsigned from, bool is_signed)
{
	uint64_t value = get_operand(m, insn, from);
	set_register(m, insn, insn->reg, insn->size,
		     is_signed ? (uint64_t)sign_extend(value, from) : value);
}

void run_integer(struct machine *m, struct insn *insn)
{
	// In most pairs of opcodes the even one works on bytes.
	unsigned opcode = insn->opcode, full = insn->size, size = opcode & 1 ? full : 1;
	uint64_t immediate = (uint64_t)insn->immediate, value;
	switch (opcode) {
	case 0x00 ... 0x3f:
		run_arithmetic(m, insn, size);
		break;
	case 0x50 ... 0x57:
		push(m, insn, m->registers[insn->rm]);
		break;
	case 0x58 ... 0x5f:
		value = pop(m, insn);
		m->registers[insn->rm] = value;
		break;
	case 0x63: // movsxd
		extend(m, insn, full == 2 ? 2 : 4, true);
		break;
	case 0x68:
	case 0x6a:
		push(m, insn, immediate);
		break;
	case 0x69:
	case 0x6b:
		multiply(m, insn, immediate);
		break;
	case 0x70 ... 0x7f:
	case MAP_0F + 0x80 ... MAP_0F + 0x8f:
		jump_if(m, insn, holds(m, opcode), m->pc + immediate);
		break;
	case 0x80:
	case 0x81:
	case 0x83:
		update_operand(m, insn, insn->reg & 7, immediate, size);
		break;
	case 0x84: // test
	case 0x85:
		arithmetic(m, AND, get_operand(m, insn, size),
			   get_register(m, insn, insn->reg, size), size);
		break;
	case 0x86:
	case 0x87:
		exchange(m, insn, insn->reg, size);
		break;
	case 0x88: // mov
	case 0x89:
		set_operand(m, insn, size, get_register(m, insn, insn->reg, size));
		break;
	case 0x8a:
	case 0x8b:
		set_register(m, insn, insn->reg, size, get_operand(m, insn, size));
		break;
	case 0x8d: // lea
		set_register(m, insn, insn->reg, full, insn->address);
		break;
	case 0x90 ... 0x97: // with rax itself, that is nop or pause
		if (insn->rm != RAX && insn->prefix > PREFIX_66)
			refuse(m);
		else if (insn->rm != RAX)
			exchange(m, insn, RAX, full);
		break;
	case 0x98: // cdqe
		set_register(m, insn, RAX, full,
			     (uint64_t)sign_extend(m->registers[RAX], full / 2));
		break;
	case 0x99: // cqo
		set_register(m, insn, RDX, full, -(uint64_t)top_bit(m->registers[RAX], full));
		break;
	case 0xa8: // test
	case 0xa9:
		arithmetic(m, AND, m->registers[RAX], immediate, size);
		break;
	case 0xb0 ... 0xbf: // mov
		set_register(m, insn, insn->rm, opcode & 8 ? full : 1, immediate);
		break;
	case 0xc0:
	case 0xc1:
		shift(m, insn, immediate, size);
		break;
	case 0xc3: // ret
		jump_if(m, insn, true, pop(m, insn));
		break;
	case 0xc6: // mov, or the start or end of a transaction
	case 0xc7:
		if (insn->reg & 7)
			refuse(m);
		set_operand(m, insn, size, immediate);
		break;
	case 0xc9: // leave
		m->registers[RSP] = m->registers[RBP];
		m->registers[RBP] = pop(m, insn);
		break;
	case 0xd0 ... 0xd3:
		shift(m, insn, opcode & 2 ? m->registers[RCX] : 1, size);
		break;
	case 0xe8: // call
		push(m, insn, m->pc);
		__attribute__((fallthrough));
	case 0xe9:
	case 0xeb:
		jump_if(m, insn, true, m->pc + immediate);
		break;
	case 0xf6:
	case 0xf7:
		run_unary(m, insn, size);
		break;
	case 0xfe:
	case 0xff:
		run_indirect(m, insn, size);
		break;
	case MAP_0F + 0x0d: // prefetch
	case MAP_0F + 0x18:
	case MAP_0F + 0x1f: // nop
		break;
	case MAP_0F + 0x1e: // endbr64; the others ask about the shadow stack
		if ((insn->reg & 7) != 7)
			refuse(m);
		break;
	case MAP_0F + 0x40 ... MAP_0F + 0x4f: // cmov
		value = get_operand(m, insn, full);
		set_register(m, insn, insn->reg, full,
			     holds(m, opcode) ? value : m->registers[insn->reg]);
		break;
	case MAP_0F + 0x90 ... MAP_0F + 0x9f: // set
		set_operand(m, insn, 1, holds(m, opcode));
		break;
	case MAP_0F + 0xaf:
		multiply(m, insn, m->registers[insn->reg]);
		break;
	case MAP_0F + 0xb6: // movzx
	case MAP_0F + 0xb7:
	case MAP_0F + 0xbe: // movsx
	case MAP_0F + 0xbf:
		extend(m, insn, 1 + (opcode & 1), opcode & 8);
		break;
	default:
		run_rare_integer(m, insn);
	}
}

// Most of a burst's time would go on mispredicting the choices above. So the commonest instructions
// get copies of run_integer in which the compiler has made them: one for each size and for each
// place of the operand. The columns are a name, the first opcode, how many there are from it (a
// power of two), and the operation if `reg` holds one.
#define ANY 8
#define COMMON(X) \
	X(add_to, 0x01, 1, ANY) \
	X(add, 0x03, 1, ANY) \
	X(or_to, 0x09, 1, ANY) \
	X(and_to, 0x21, 1, ANY) \
	X(subtract_from, 0x29, 1, ANY) \
	X(subtract, 0x2b, 1, ANY) \
	X(xor_to, 0x31, 1, ANY) \
	X(compare_to, 0x39, 1, ANY) \
	X(compare, 0x3b, 1, ANY) \
	X(compare_al, 0x3c, 1, ANY) \
	X(push, 0x50, 8, ANY) \
	X(pop, 0x58, 8, ANY) \
	X(extend, 0x63, 1, ANY) \
	X(short_branch, 0x70, 16, ANY) \
	X(compare_byte, 0x80, 1, COMPARE) \
	X(add_constant, 0x83, 1, ADD) \
	X(and_constant, 0x83, 1, AND) \
	X(subtract_constant, 0x83, 1, SUBTRACT) \
	X(compare_constant, 0x83, 1, COMPARE) \
	X(test_bytes, 0x84, 1, ANY) \
	X(test, 0x85, 1, ANY) \
	X(store_byte, 0x88, 1, ANY) \
	X(store, 0x89, 1, ANY) \
	X(load, 0x8b, 1, ANY) \
	X(address, 0x8d, 1, ANY) \
	X(constant, 0xb8, 8, ANY) \
	X(shift_left, 0xc1, 1, 4) \
	X(shift_right, 0xc1, 1, 5) \
	X(return, 0xc3, 1, ANY) \
	X(store_constant, 0xc7, 1, 0) \
	X(call, 0xe8, 1, ANY) \
	X(jump, 0xe9, 1, ANY) \
	X(short_jump, 0xeb, 1, ANY) \
	X(test_byte, 0xf6, 1, 0) \
	X(branch, MAP_0F + 0x80, 16, ANY) \
	X(load_byte, MAP_0F + 0xb6, 1, ANY) \
	X(load_word, MAP_0F + 0xb7, 1, ANY)

#define COPY(name, first, count, operation, memory, bytes) \
	static __attribute__((flatten)) void name(struct machine *m, const struct insn *insn) \
	{ \
		run_integer(m, &(struct insn){ \
				       .address = address_of(m, insn), \
				       .immediate = insn->immediate, \
				       .opcode = (first) + insn->opcode % (count), \
				       .size = (bytes), \
				       .reg = (operation) == ANY ? insn->reg : (operation), \
				       .rm = insn->rm, \
				       .rex = insn->rex, \
				       .in_memory = (memory), \
			       }); \
	}
#define COPIES(name, ...) \
	COPY(name##_register_4, __VA_ARGS__, false, 4) \
	COPY(name##_register_8, __VA_ARGS__, false, 8) \
	COPY(name##_memory_4, __VA_ARGS__, true, 4) \
	COPY(name##_memory_8, __VA_ARGS__, true, 8)
#define NUMBER(name, ...) name##_number,
#define ROW(name, ...) {{name##_register_4, name##_register_8}, {name##_memory_4, name##_memory_8}},
// Fills the opcodes' rows at the operation, or for ANY at all eight.
#define PLACE(name, first, count, operation) \
	[(first)...(first) + (count) - 1][(operation) % ANY...(operation) - (operation) / ANY] = \
		name##_number,

COMMON(COPIES)

runner *common_runner(const struct insn *insn)
{
	enum {
		UNCOMMON,
		COMMON(NUMBER)
	};
	static const uint8_t numbers[MAP_38][8] = {COMMON(PLACE)};
	static runner *const copies[][2][2] = {{{NULL}}, COMMON(ROW)};
	if (insn->encoding != LEGACY || insn->opcode >= MAP_38 || insn->size == 2 ||
	    insn->is_narrow || insn->is_relocated)
		return NULL;
	return copies[numbers[insn->opcode][insn->reg & 7]][insn->in_memory][insn->size == 8];
}
