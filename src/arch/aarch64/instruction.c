// Decodes AArch64. Every instruction is one word, and its upper bits select a group: arithmetic,
// memory, vectors, or branches and the system. Only the last can transfer control, so only there
// must each encoding be known. In the others a row stands for a whole family, such as all of SVE's
// loads, and so covers instructions that are yet to be defined.
#include "arch/aarch64/instruction.h"

typedef struct rk_a64_instruction insn;

// Stands for each family of branches in an operation. A branch and its opposite share one.
enum family {
	ON_EQUALITY = 1,
	ON_UNSIGNED_ORDER,
	ON_SIGNED_ORDER,
	ON_SIGN,
	ON_OVERFLOW,
};

enum {
	// x0, x1 and x30. Any other register that is read after a call has outlived it, since gcc
	// knows what its callees really change.
	CHANGED_BY_CALL = 0x40000003,
	PAGE_BITS = 12, // of adrp, whatever the system's pages are
};

static uint32_t field(const insn *a, unsigned low, unsigned count)
{
	return a->word >> low & ((1U << count) - 1);
}

static bool bit(const insn *a, unsigned at)
{
	return field(a, at, 1);
}

static uint64_t signed_field(const insn *a, unsigned low, unsigned count)
{
	uint64_t sign = 1ULL << (count - 1);
	return (field(a, low, count) ^ sign) - sign;
}

static void set_operation(insn *a, enum rk_op_class class, uint32_t opcode)
{
	a->decoded.op = (uint16_t)(rk_mix(0, opcode) << RK_A64_OPCODE_SHIFT | class);
}

static void set_constant(insn *a, uint64_t value)
{
	a->decoded.immediate = a->decoded.width == 4 ? (int32_t)value : (int64_t)value;
}

static void gives_nothing(insn *a, uint64_t address)
{
	(void)address;
	a->writes = 0;
}

// Arithmetic.

static void address_of(insn *a, uint64_t address)
{
	uint64_t distance = signed_field(a, 5, 19) << 2 | field(a, 29, 2);
	a->form = RK_A64_ADDRESS;
	if (!bit(a, 31)) {
		a->decoded.reference = a->value = address + distance;
		return;
	}
	// A page says nothing until another instruction adds the rest of the address.
	a->value = ((address >> PAGE_BITS) + distance) << PAGE_BITS;
	a->decoded.kind = RK_INSN_SHUFFLE;
}

// An instruction that sets the flags and drops its result is a comparison.
static void sets_flags(insn *a, enum rk_test test, enum rk_test if_dropped)
{
	a->decoded.test = (uint8_t)(a->d == RK_A64_SP ? if_dropped : test);
	if (a->d == RK_A64_SP)
		set_operation(a, RK_CLASS_COMPARE, if_dropped);
}

static void add_constant(insn *a, uint64_t address)
{
	(void)address;
	uint64_t amount = (uint64_t)field(a, 10, 12) << (bit(a, 22) ? 12 : 0);
	a->value = bit(a, 30) ? -amount : amount;
	set_constant(a, amount);
	if (bit(a, 29)) {
		sets_flags(a, RK_TEST_ARITHMETIC, RK_TEST_COMPARE);
		if (a->d == RK_A64_SP)
			set_constant(a, -a->value);
		return;
	}
	a->form = RK_A64_ADD_CONSTANT;
	if (a->n == RK_A64_SP || a->n == RK_A64_FP || a->d == RK_A64_SP)
		a->decoded.immediate = 0;
	if (a->d == RK_A64_SP || (a->d == RK_A64_FP && a->n == RK_A64_SP))
		a->decoded.kind = RK_INSN_SHUFFLE;
}

// A run of ones, rotated within an element of 2 to 64 bits, which is then repeated.
static uint64_t bit_pattern(const insn *a)
{
	uint32_t length = field(a, 10, 6), code = field(a, 22, 1) << 6 | (~length & 63);
	if (code < 2)
		return 0;
	unsigned size = 1U << (31 - __builtin_clz(code)), turn = field(a, 16, 6) & (size - 1);
	uint64_t pattern = UINT64_MAX >> (63 - (length & (size - 1)));
	for (unsigned filled = size; filled < 64; filled *= 2)
		pattern |= pattern << filled;
	return pattern >> turn | pattern << (-turn & 63);
}

enum logic {
	AND,
	OR,
	EXCLUSIVE_OR,
	AND_WITH_FLAGS
};

static void logic_with_constant(insn *a, uint64_t address)
{
	(void)address;
	set_constant(a, bit_pattern(a));
	if (field(a, 29, 2) == OR && a->n == RK_A64_SP)
		set_operation(a, RK_CLASS_CONSTANT, 0);
	if (field(a, 29, 2) == AND_WITH_FLAGS)
		sets_flags(a, RK_TEST_BITS, RK_TEST_BITS);
}

static void logic_with_register(insn *a, uint64_t address)
{
	(void)address;
	if (field(a, 29, 2) == AND_WITH_FLAGS)
		sets_flags(a, RK_TEST_BITS, RK_TEST_BITS);
}

static void move_constant(insn *a, uint64_t address)
{
	(void)address;
	uint64_t value = (uint64_t)field(a, 5, 16) << 16 * field(a, 21, 2);
	set_constant(a, field(a, 29, 2) ? value : ~value);
}

static void copy(insn *a, uint64_t address)
{
	(void)address;
	if (a->m == RK_A64_SP) {
		set_operation(a, RK_CLASS_CONSTANT, 0);
		return;
	}
	a->form = RK_A64_COPY;
	a->n = a->m;
	a->decoded.kind = RK_INSN_SHUFFLE;
}

static void shift_by_constant(insn *a, uint64_t address)
{
	(void)address;
	set_constant(a, field(a, 10, 12));
}

static void add_register(insn *a, uint64_t address)
{
	(void)address;
	bool extends = bit(a, 21);
	if (bit(a, 29))
		sets_flags(a, RK_TEST_ARITHMETIC, RK_TEST_COMPARE);
	else if (!bit(a, 30) && (extends || !field(a, 22, 2)))
		a->form = RK_A64_ADD_REGISTER;
	a->shift = (uint8_t)field(a, 10, extends ? 3 : 6);
	a->is_signed = extends && bit(a, 15);
}

static void compare_if(insn *a, uint64_t address)
{
	gives_nothing(a, address);
	a->decoded.test = RK_TEST_COMPARE;
	if (bit(a, 11))
		a->decoded.immediate = bit(a, 30) ? a->m : -a->m;
}

// Floats and vectors.

static void compare_floats(insn *a, uint64_t address)
{
	gives_nothing(a, address);
	a->decoded.test = RK_TEST_FLOAT;
}

static void compare_lanes(insn *a, uint64_t address)
{
	gives_nothing(a, address);
	a->decoded.test = RK_TEST_COMPARE;
}

static void shuffle(insn *a, uint64_t address)
{
	gives_nothing(a, address);
	a->decoded.kind = RK_INSN_SHUFFLE;
}

static void convert(insn *a, uint64_t address)
{
	uint32_t opcode = field(a, 16, 3);
	if (opcode == 2 || opcode == 3 || opcode == 7) // these give a float
		gives_nothing(a, address);
}

// Memory.

static void access(insn *a, bool loads)
{
	bool in_stack = a->n == RK_A64_SP || a->n == RK_A64_FP;
	set_operation(a, loads ? RK_CLASS_LOAD : RK_CLASS_STORE,
		      a->decoded.op * 2U + (uint32_t)in_stack);
	a->decoded.op |= in_stack ? 0 : RK_A64_USES_MEMORY;
	a->decoded.kind = in_stack ? RK_INSN_SHUFFLE : loads ? RK_INSN_PLAIN : RK_INSN_STORE;
	a->decoded.displacement = in_stack ? 0 : (int64_t)a->value;
	if (!loads || bit(a, 26)) // the bit selects the vector registers
		a->writes = 0;
}

static void access_at_offset(insn *a, bool loads, uint64_t offset, bool moves_base)
{
	a->value = offset;
	access(a, loads);
	if (moves_base)
		a->writes |= 1U << a->n;
	else
		a->form = loads ? RK_A64_LOAD : RK_A64_STORE;
	if (bit(a, 26))
		a->d = a->m = RK_A64_SP;
}

// For a single register: sets its width, and returns whether it is loaded.
static bool size_up(insn *a)
{
	bool is_vector = bit(a, 26);
	a->decoded.width = (uint8_t)(is_vector && bit(a, 23) ? 16 : 1 << field(a, 30, 2));
	a->is_signed = !is_vector && bit(a, 23);
	if (a->is_signed && a->decoded.width == 8) // a prefetch
		a->writes = 0;
	return bit(a, 22) || a->is_signed;
}

static void access_scaled(insn *a, uint64_t address)
{
	(void)address;
	bool loads = size_up(a);
	a->m = RK_A64_SP;
	access_at_offset(a, loads, (uint64_t)field(a, 10, 12) * a->decoded.width, false);
}

static void access_unscaled(insn *a, uint64_t address)
{
	(void)address;
	a->m = RK_A64_SP;
	access_at_offset(a, size_up(a), signed_field(a, 12, 9), bit(a, 10));
}

static void access_indexed(insn *a, uint64_t address)
{
	(void)address;
	bool loads = size_up(a);
	access(a, loads);
	if (loads && a->writes)
		a->form = RK_A64_LOAD_INDEXED;
}

static void access_pair(insn *a, uint64_t address)
{
	(void)address;
	a->decoded.width = (uint8_t)(4 << (bit(a, 26) ? field(a, 30, 2) : field(a, 31, 1)));
	a->m = (uint8_t)field(a, 10, 5);
	a->writes |= 1U << a->m;
	access_at_offset(a, bit(a, 22), signed_field(a, 15, 7) * a->decoded.width, bit(a, 23));
}

static void load_literal(insn *a, uint64_t address)
{
	a->n = 0;
	access(a, true);
	a->decoded.reference = address + (signed_field(a, 5, 19) << 2);
}

// Exclusive, ordered and other rare accesses. Any register that they name may change.
static void access_otherwise(insn *a, uint64_t address)
{
	(void)address;
	access(a, bit(a, 22));
	a->writes |= 1U << a->m | (bit(a, 26) ? 1U << a->n : 1U << field(a, 10, 5));
}

static void update_atomically(insn *a, uint64_t address)
{
	(void)address;
	access(a, field(a, 12, 4) == 12); // ldapr only loads
	a->writes = 1U << a->d;
}

static void load_authenticated(insn *a, uint64_t address)
{
	(void)address;
	access(a, true);
	a->writes |= field(a, 11, 1) << a->n;
}

static void access_lanes(insn *a, uint64_t address)
{
	access(a, field(a, 29, 3) != 7);
	gives_nothing(a, address);
}

// Branches.

static void transfer(insn *a, enum rk_insn_kind kind, uint64_t target)
{
	a->decoded.kind = (uint8_t)kind;
	a->decoded.target = target;
	a->writes = kind == RK_INSN_CALL ? CHANGED_BY_CALL : 0;
}

static void jump_or_call(insn *a, uint64_t address)
{
	transfer(a, bit(a, 31) ? RK_INSN_CALL : RK_INSN_JUMP,
		 address + (signed_field(a, 0, 26) << 2));
}

static void through_register(insn *a, uint64_t address)
{
	(void)address;
	transfer(a, bit(a, 21) ? RK_INSN_CALL : RK_INSN_INDIRECT_JUMP, 0);
}

static void branch(insn *a, enum family family, unsigned condition, uint64_t target)
{
	transfer(a, RK_INSN_BRANCH, target);
	set_operation(a, RK_CLASS_BRANCH, family);
	a->decoded.condition = (uint8_t)condition;
	a->decoded.is_signed = family == ON_SIGNED_ORDER;
}

static void branch_on_flags(insn *a, uint64_t address)
{
	// For eq, hs, mi, vs, hi, ge and gt. The lowest bit of the code negates each.
	static const uint8_t codes[][2] = {
		{ON_EQUALITY, RK_IF_EQUAL},
		{ON_UNSIGNED_ORDER, RK_IF_LESS | RK_IF_NOT},
		{ON_SIGN, RK_IF_NEGATIVE},
		{ON_OVERFLOW, RK_IF_OTHER},
		{ON_UNSIGNED_ORDER, RK_IF_AT_MOST | RK_IF_NOT},
		{ON_SIGNED_ORDER, RK_IF_LESS | RK_IF_NOT},
		{ON_SIGNED_ORDER, RK_IF_AT_MOST | RK_IF_NOT},
	};
	uint32_t code = field(a, 1, 3);
	uint64_t target = address + (signed_field(a, 5, 19) << 2);
	if (code < RK_LENGTH(codes)) {
		branch(a, codes[code][0], codes[code][1] ^ field(a, 0, 1), target);
		return;
	}
	transfer(a, RK_INSN_JUMP, target);
	set_operation(a, RK_CLASS_CALL, 0);
}

static void branch_on_zero(insn *a, uint64_t address)
{
	branch(a, ON_EQUALITY, RK_IF_EQUAL | field(a, 24, 1),
	       address + (signed_field(a, 5, 19) << 2));
	a->decoded.test = RK_TEST_BITS;
}

static void branch_on_bit(insn *a, uint64_t address)
{
	uint32_t tested = field(a, 31, 1) << 5 | field(a, 19, 5);
	uint64_t target = address + (signed_field(a, 5, 14) << 2);
	a->decoded.test = RK_TEST_BITS;
	if (tested == 8U * a->decoded.width - 1) {
		branch(a, ON_SIGN, RK_IF_NEGATIVE | !bit(a, 24), target);
		return;
	}
	branch(a, ON_EQUALITY, RK_IF_EQUAL | field(a, 24, 1), target);
	set_constant(a, 1ULL << tested);
}

// Armv9.6 has "greater", and then "at least" for a register but "less" for a constant.
static void compare_and_branch(insn *a, uint64_t address)
{
	bool has_constant = bit(a, 24), second = bit(a, 21);
	unsigned order = second ? RK_IF_LESS | !has_constant : RK_IF_AT_MOST | RK_IF_NOT;
	uint64_t target = address + (signed_field(a, 5, 9) << 2);
	if (bit(a, 23))
		branch(a, ON_EQUALITY, RK_IF_EQUAL | second, target);
	else
		branch(a, bit(a, 22) ? ON_UNSIGNED_ORDER : ON_SIGNED_ORDER, order, target);
	a->decoded.test = RK_TEST_COMPARE;
	a->decoded.immediate = has_constant ? field(a, 15, 6) : 0;
}

static void leave(insn *a, uint64_t address)
{
	(void)address;
	transfer(a, RK_INSN_RETURN, 0);
}

static void trap(insn *a, uint64_t address)
{
	(void)address;
	transfer(a, RK_INSN_TRAP, 0);
}

static void pad(insn *a, uint64_t address)
{
	(void)address;
	transfer(a, RK_INSN_NOP, 0);
}

// A word belongs to the first row whose `value` it has under `mask`. Its bits under `opcode` tell
// the operations of a row apart. An instruction writes d unless `describe` says otherwise.
struct row {
	uint32_t mask, value, opcode;
	enum rk_op_class class;
	void (*describe)(insn *a, uint64_t address);
};

static const struct row with_constants[] = {
	{0x1f800000, 0x11000000, 0x60000000, RK_CLASS_ADD, add_constant},
	{0x1f800000, 0x12800000, 0, RK_CLASS_CONSTANT, move_constant},
	{0x1f000000, 0x10000000, 0x90000000, RK_CLASS_ADD, address_of},
	{0x1f800000, 0x12000000, 0x60000000, RK_CLASS_LOGIC, logic_with_constant},
	{0x1f800000, 0x13000000, 0x7f800000, RK_CLASS_SHIFT, shift_by_constant},
	{0x1f800000, 0x13800000, 0x7f800000, RK_CLASS_SHIFT, NULL},
	{0, 0, 0x7fc00000, RK_CLASS_OTHER, NULL},
};

static const struct row with_registers[] = {
	{0x7fe0ffe0, 0x2a0003e0, 0, RK_CLASS_COPY, copy},
	{0x1f000000, 0x0b000000, 0x60000000, RK_CLASS_ADD, add_register},
	{0x1f000000, 0x0a000000, 0x60000000, RK_CLASS_LOGIC, logic_with_register},
	{0x1fe00000, 0x1a400000, 0, RK_CLASS_CHAINED_COMPARE, compare_if},
	{0x1fe00000, 0x1a800000, 0, RK_CLASS_SELECT, NULL},
	{0x7fe0f800, 0x1ac00800, 0x00000400, RK_CLASS_DIVIDE, NULL},
	{0x7fe0f000, 0x1ac02000, 0x00000c00, RK_CLASS_SHIFT, NULL},
	{0x1f000000, 0x1b000000, 0x00e08000, RK_CLASS_MULTIPLY, NULL},
	{0, 0, 0x7fe0fc00, RK_CLASS_OTHER, NULL},
};

static const struct row with_memory[] = {
	{0x3b000000, 0x39000000, 0xc4c00000, RK_CLASS_LOAD, access_scaled},
	{0x3a000000, 0x28000000, 0xfc400000, RK_CLASS_LOAD, access_pair},
	{0x3b200000, 0x38000000, 0xc4c00000, RK_CLASS_LOAD, access_unscaled},
	{0x3b200c00, 0x38200800, 0xc4c00000, RK_CLASS_LOAD, access_indexed},
	{0x3b200c00, 0x38200000, 0xff20f000, RK_CLASS_LOAD, update_atomically},
	{0x3b200400, 0x38200400, 0xff000000, RK_CLASS_LOAD, load_authenticated},
	{0x3b000000, 0x18000000, 0xff000000, RK_CLASS_LOAD, load_literal},
	{0, 0, 0xffe00000, RK_CLASS_LOAD, access_otherwise},
};

static const struct row with_floats[] = {
	{0xff203c00, 0x1e202000, 0, RK_CLASS_COMPARE, compare_floats},
	{0xff200c00, 0x1e200400, 0, RK_CLASS_CHAINED_COMPARE, compare_floats},
	{0xff200c00, 0x1e200c00, 0xff000000, RK_CLASS_SELECT, gives_nothing},
	{0xff3ffc00, 0x1e204000, 0, RK_CLASS_COPY, shuffle},
	{0x5f20fc00, 0x1e200000, 0x001f0000, RK_CLASS_OTHER, convert},
	{0x5f200000, 0x1e000000, 0x001f0000, RK_CLASS_OTHER, convert}, // with a fixed point
	{0xbfe0ec00, 0x0e002c00, 0x00001000, RK_CLASS_OTHER, NULL},    // a lane to a register
	{0, 0, 0xffe0fc00, RK_CLASS_OTHER, gives_nothing},
};

static const struct row with_scalable_vectors[] = {
	{0x80000000, 0x80000000, 0xffe0e000, RK_CLASS_LOAD, access_lanes},
	{0xff20e000, 0x25200000, 0, RK_CLASS_COMPARE, compare_lanes},
	{0xff20f000, 0x04205000, 0xffe0f800, RK_CLASS_ADD, NULL}, // addvl and rdvl
	{0xff20e000, 0x0420e000, 0xff30f000, RK_CLASS_ADD, NULL}, // counts of lanes
	{0, 0, 0xff20e000, RK_CLASS_OTHER, gives_nothing},
};

// A jump has the operation of a call, because as a tail call it is one.
static const struct row with_control[] = {
	{0x7c000000, 0x14000000, 0, RK_CLASS_CALL, jump_or_call},
	{0xff000000, 0x54000000, 0, RK_CLASS_BRANCH, branch_on_flags},
	{0x7e000000, 0x34000000, 0, RK_CLASS_BRANCH, branch_on_zero},
	{0x7e000000, 0x36000000, 0, RK_CLASS_BRANCH, branch_on_bit},
	{0xfedff000, 0xd61f0000, 0, RK_CLASS_CALL, through_register}, // signed pointers too
	{0xfffff000, 0xd65f0000, 0, RK_CLASS_RETURN, leave},
	{0xffffffff, 0xd503201f, 0, RK_CLASS_OTHER, pad},
	{0xfffff01f, 0xd503201f, 0x00000fe0, RK_CLASS_COPY, shuffle}, // hints: bti, paciasp
	{0xffa00000, 0xd5000000, 0xffffffe0, RK_CLASS_OTHER, gives_nothing},
	{0xffa00000, 0xd5200000, 0xffffffe0, RK_CLASS_OTHER, NULL}, // reads a system register
	{0xffe0001f, 0xd4200000, 0, RK_CLASS_OTHER, trap},	    // brk
	{0xffe0001f, 0xd4400000, 0, RK_CLASS_OTHER, trap},	    // hlt
	{0xffe0001c, 0xd4000000, 0xffe0001f, RK_CLASS_OTHER, NULL}, // svc
	{0xffdff000, 0xd69f0000, 0, RK_CLASS_RETURN, leave},	    // from an exception
	{0xffc0001f, 0x5500001f, 0, RK_CLASS_RETURN, leave},	    // retaasppc
	{0x7e800000, 0x74000000, 0, RK_CLASS_BRANCH, compare_and_branch},
	{0x7ec00000, 0x74c00000, 0, RK_CLASS_BRANCH, compare_and_branch},
	{0},
};

static const struct row with_matrices[] = {
	{0xffff0000, 0, 0, RK_CLASS_OTHER, trap}, // udf
	{0x80000000, 0x80000000, 0xffe00000, RK_CLASS_OTHER, gives_nothing},
	{0},
};

static const struct row unallocated[] = {{0}};

// By bits 28 to 25. Each list ends in a row that takes any word, and refuses it if it has no
// opcode.
static const struct row *const groups[16] = {
	with_matrices,	unallocated,	with_scalable_vectors, unallocated,
	with_memory,	with_registers, with_memory,	       with_floats,
	with_constants, with_constants, with_control,	       with_control,
	with_memory,	with_registers, with_memory,	       with_floats,
};

bool rk_a64_decode(struct rk_str code, uint64_t address, struct rk_a64_instruction *out)
{
	if (code.len < RK_A64_SIZE || address % RK_A64_SIZE)
		return false;
	*out = (insn){.decoded.length = RK_A64_SIZE};
	memcpy(&out->word, code.data, RK_A64_SIZE);
	const struct row *row = groups[field(out, 25, 4)];
	while ((out->word & row->mask) != row->value)
		row++;
	if (!row->mask && !row->opcode)
		return false;
	out->d = (uint8_t)field(out, 0, 5);
	out->n = (uint8_t)field(out, 5, 5);
	out->m = (uint8_t)field(out, 16, 5);
	out->writes = 1U << out->d;
	out->decoded.width = bit(out, 31) ? 8 : 4;
	set_operation(out, row->class, out->word & row->opcode);
	if (row->describe)
		row->describe(out, address);
	out->writes &= ~(1U << RK_A64_SP);
	return true;
}
