#include "fold/abstract.h"

#include "base/cursor.h"

enum {
	WORD = 8,
	FRAME = 1,	  // the symbol of the stack pointer before the call
	REALIGNED = 4096, // how far an alignment of the stack is taken to move it
};

// Where a symbol comes from, beside the verbs.
enum {
	FROM_ENTRY = 100,
	FROM_INSTRUCTION,
	FROM_MEETING,
	FROM_MEMORY,
	FROM_WIDENING,
};

// What a symbol stands for, beside registers and places in the frame.
enum {
	OF_RESULT = RK_LIFTED_REGISTERS,
	OF_MEMORY,
	OF_SLOTS,
};

// An instruction as it runs.
struct running {
	struct rk_abstract *m;
	const struct rk_lifted_body *routine;
	uint32_t insn;
	bool reads_frame;
};

struct rk_lifted_body rk_lift_body(struct rk_arena *arena, const struct rk_binary *binary,
				   uint32_t function)
{
	const struct rk_body *body = binary->bodies[function];
	struct rk_lifted_body routine = {binary, body, rk_shape_of(arena, body),
					 rk_arena_array(arena, struct rk_lifted, body->num_insns)};
	for (uint32_t i = 0; i < body->num_insns; i++) {
		uint64_t address = rk_insn_address(binary, function, i);
		routine.lifted[i] =
			binary->elf.arch->lift(rk_elf_bytes_at(&binary->elf, address), address);
	}
	return routine;
}

static struct rk_known unknown(uint64_t from, uint64_t first, uint64_t second, uint32_t size)
{
	return (struct rk_known){rk_mix(rk_mix(from, first), second) | (FRAME + 1), 0, size,
				 RK_NONE};
}

static uint64_t hash_of(struct rk_known value)
{
	return rk_mix(rk_mix(value.symbol, value.offset), value.size);
}

static struct rk_known fresh(const struct running *r, uint64_t what, uint32_t size)
{
	return unknown(FROM_INSTRUCTION, rk_mix(r->m->round, r->insn), what, size);
}

// The low bytes, as far as they are known.
static struct rk_known cut(struct rk_known value, uint32_t size)
{
	value.size = RK_MIN(value.size, size);
	value.offset = rk_low_bytes(value.offset, value.size);
	return value;
}

// Exactly that many bytes.
static struct rk_known sized(struct rk_known value, uint32_t size)
{
	return value.size >= size ? cut(value, size)
				  : unknown(FROM_WIDENING, hash_of(value), 0, size);
}

static bool is_in_frame(struct rk_known address)
{
	return address.symbol == FRAME && address.size == WORD &&
	       (int64_t)address.offset == (int32_t)address.offset;
}

static void expose(struct rk_abstract *m, struct rk_known address)
{
	int64_t at = (int64_t)address.offset;
	if (is_in_frame(address))
		m->exposed[at >= 0] = RK_MIN(m->exposed[at >= 0], at);
}

static uint64_t calculate(enum rk_verb verb, uint64_t a, uint64_t b, uint32_t size)
{
	uint64_t count = b & (size == WORD ? 63 : 31);
	switch (verb) {
	case RK_DO_ADD:
		return a + b;
	case RK_DO_SUBTRACT:
		return a - b;
	case RK_DO_MULTIPLY:
		return a * b;
	case RK_DO_AND:
		return a & b;
	case RK_DO_OR:
		return a | b;
	case RK_DO_XOR:
		return a ^ b;
	case RK_DO_SHIFT_LEFT:
		return a << count;
	case RK_DO_SHIFT_RIGHT:
		return a >> count;
	default:
		return (uint64_t)(rk_signed_bytes(a, size) >> count);
	}
}

static struct rk_known combine(enum rk_verb verb, struct rk_known a, struct rk_known b,
			       uint32_t size)
{
	bool shifts = verb >= RK_DO_SHIFT_LEFT;
	// The low bytes of the other results depend only on those of the operands.
	if (!shifts && !a.symbol && !b.symbol)
		size = RK_MIN(size, RK_MIN(a.size, b.size));
	a = sized(a, size);
	b = sized(b, shifts ? 1 : size);
	if (!shifts && verb != RK_DO_SUBTRACT && a.symbol < b.symbol)
		return combine(verb, b, a, size);
	struct rk_known result = {0, 0, size, RK_MIN(a.origin, b.origin)};
	uint64_t ones = rk_low_bytes(UINT64_MAX, size);
	if (!a.symbol && !b.symbol) {
		result.offset = calculate(verb, a.offset, b.offset, size);
	} else if (verb == RK_DO_ADD || verb == RK_DO_SUBTRACT) {
		result.offset = calculate(verb, a.offset, b.offset, size);
		if (verb == RK_DO_ADD || a.symbol != b.symbol)
			result.symbol = b.symbol ? unknown(verb, a.symbol, b.symbol, size).symbol
						 : a.symbol;
	} else if (rk_known_same(&a, &b) && !shifts && verb != RK_DO_MULTIPLY) {
		return verb == RK_DO_XOR ? result : a;
	} else if (!b.symbol && b.offset == (verb == RK_DO_MULTIPLY ? 1
					     : verb == RK_DO_AND    ? ones
								    : 0)) {
		return a;
	} else if (!b.symbol &&
		   (verb == RK_DO_OR ? b.offset == ones : !b.offset && verb != RK_DO_XOR)) {
		return b;
	} else if (!b.symbol && (verb == RK_DO_MULTIPLY || verb == RK_DO_SHIFT_LEFT)) {
		uint64_t factor = calculate(verb, 1, b.offset, size);
		result.symbol = unknown(RK_DO_MULTIPLY, a.symbol, factor, size).symbol;
		result.offset = a.offset * factor;
	} else {
		return unknown(verb, hash_of(a), hash_of(b), size);
	}
	return cut(result, size);
}

static struct rk_known address_of(const struct running *r, const struct rk_term *term,
				  uint32_t size)
{
	struct rk_known sum = rk_known_constant((uint64_t)term->constant, WORD);
	if (term->reg != RK_NO_REGISTER)
		sum = combine(RK_DO_ADD, r->m->registers[term->reg], sum, size);
	if (term->index == RK_NO_REGISTER)
		return sum;
	expose(r->m, sum);
	return combine(RK_DO_ADD, sum,
		       combine(RK_DO_SHIFT_LEFT, r->m->registers[term->index],
			       rk_known_constant(term->shift, 1), size),
		       size);
}

static void drop_slots(struct rk_abstract *m, int64_t from, int64_t to)
{
	uint32_t kept = 0;
	for (uint32_t k = 0; k < m->num_slots; k++)
		if (m->slots[k].at >= to || m->slots[k].at + (int64_t)m->slots[k].size <= from)
			m->slots[kept++] = m->slots[k];
	m->num_slots = kept;
}

// If there is no room, the oldest value that is no constant gives way.
static void add_slot(struct rk_abstract *m, int32_t at, uint32_t size, struct rk_known value)
{
	for (uint32_t k = 0; m->num_slots == RK_FRAME_SLOTS; k++)
		if (m->slots[k].value.symbol || k == RK_FRAME_SLOTS - 1)
			drop_slots(m, m->slots[k].at, (int64_t)m->slots[k].at + 1);
	m->slots[m->num_slots++] = (struct rk_frame_slot){at, size, value};
}

static const struct rk_frame_slot *slot_at(const struct rk_abstract *m, int64_t at)
{
	for (uint32_t k = 0; k < m->num_slots; k++)
		if (m->slots[k].at == at)
			return &m->slots[k];
	return NULL;
}

// A zero among relocated data may be a pointer that the loader fills in.
static bool read_constant(const struct rk_binary *binary, uint64_t address, uint32_t size,
			  uint64_t *out)
{
	const struct rk_section *section = rk_elf_section_at(&binary->elf, address);
	struct rk_cursor bytes = rk_cursor(rk_elf_bytes_at(&binary->elf, address));
	if (!section || section->header.sh_type != SHT_PROGBITS || rk_cursor_left(&bytes) < size)
		return false;
	*out = size == WORD ? rk_binary_pointer(binary, address) : rk_cursor_uint(&bytes, size);
	return !(section->header.sh_flags & SHF_WRITE) ||
	       (*out && strcmp(section->name, ".data.rel.ro") == 0);
}

static struct rk_known load(struct running *r, struct rk_known address, uint32_t size)
{
	uint64_t constant;
	if (!size || size > WORD)
		return fresh(r, OF_RESULT, WORD);
	if (rk_is_constant(&address) &&
	    read_constant(r->routine->binary, address.offset, size, &constant))
		return (struct rk_known){0, constant, size, address.origin};
	if (!is_in_frame(address))
		return unknown(FROM_MEMORY, hash_of(address), rk_mix(r->m->memory, size), size);
	r->reads_frame = true;
	int32_t at = (int32_t)address.offset;
	const struct rk_frame_slot *slot = slot_at(r->m, at);
	if (slot)
		return slot->size >= size ? cut(slot->value, size) : fresh(r, OF_MEMORY, size);
	struct rk_known value = fresh(r, OF_SLOTS, size);
	add_slot(r->m, at, size, value);
	return value;
}

static void store_anywhere(const struct running *r)
{
	r->m->memory = fresh(r, OF_MEMORY, WORD).symbol;
	if (r->m->exposed[0] < 0)
		drop_slots(r->m, r->m->exposed[0], 0);
	drop_slots(r->m, r->m->exposed[1], INT64_MAX);
}

static void store(const struct running *r, struct rk_known address, uint32_t size,
		  struct rk_known value)
{
	expose(r->m, value);
	if (!is_in_frame(address)) {
		store_anywhere(r);
		return;
	}
	int32_t at = (int32_t)address.offset;
	if (at >= r->m->exposed[at >= 0])
		r->m->memory = fresh(r, OF_MEMORY, WORD).symbol;
	drop_slots(r->m, at, (int64_t)at + size);
	if (size && size <= WORD)
		add_slot(r->m, at, size, cut(value, size));
}

static struct rk_known read_term(struct running *r, const struct rk_term *term)
{
	if (term->kind == RK_TERM_CONSTANT)
		return rk_known_constant((uint64_t)term->constant, WORD);
	if (term->kind == RK_TERM_MEMORY)
		return load(r, address_of(r, term, WORD), term->size);
	if (term->kind == RK_TERM_NONE || !term->size)
		return fresh(r, OF_RESULT, WORD);
	struct rk_known value = r->m->registers[term->reg];
	if (term->shift)
		value = combine(RK_DO_SHIFT_RIGHT, value, rk_known_constant(term->shift, 1), 2);
	return cut(value, term->size);
}

// Writing half of a register clears the rest, and writing less keeps it.
static void write_term(const struct running *r, const struct rk_term *term, struct rk_known value)
{
	const struct rk_entry_rules *rules = r->routine->binary->elf.arch->entry_rules;
	if (rk_is_constant(&value) && value.origin == RK_NONE)
		value.origin = r->insn;
	if (term->kind == RK_TERM_MEMORY)
		store(r, address_of(r, term, WORD), term->size, value);
	if (term->kind != RK_TERM_REGISTER)
		return;
	struct rk_known *reg = &r->m->registers[term->reg];
	if (term->reg != rules->stack_pointer && term->reg != rules->frame_pointer)
		expose(r->m, value);
	value = term->shift || !term->size ? fresh(r, OF_RESULT, WORD) : cut(value, term->size);
	if (!value.symbol && value.size == term->size && term->size >= WORD / 2) {
		value.size = WORD;
	} else if (!value.symbol && value.size == term->size && !reg->symbol) {
		value.offset |= reg->offset ^ rk_low_bytes(reg->offset, value.size);
		value.size = RK_MAX(value.size, reg->size);
	}
	*reg = value;
}

static struct rk_known widen(struct rk_known value, uint32_t from, uint32_t to, bool with_sign)
{
	value = sized(value, RK_MIN(from, to));
	if (from >= to)
		return value;
	if (value.symbol)
		return with_sign ? unknown(RK_DO_EXTEND, hash_of(value), 0, to) : value;
	value.offset = with_sign ? (uint64_t)rk_signed_bytes(value.offset, from) : value.offset;
	value.size = WORD;
	return cut(value, to);
}

static struct rk_compared flags_after(const struct rk_lifted *op, const struct rk_stepped *s,
				      uint32_t size)
{
	struct rk_known zero = rk_known_constant(0, size), one = rk_known_constant(1, size);
	switch (op->verb) {
	case RK_DO_SUBTRACT:
		return (struct rk_compared){RK_COMPARED_INTEGERS, sized(s->a, size),
					    sized(s->b, size)};
	case RK_DO_AND:
	case RK_DO_OR:
	case RK_DO_XOR:
		return (struct rk_compared){RK_COMPARED_INTEGERS, sized(s->result, size), zero};
	case RK_DO_ADD:
	case RK_DO_SHIFT_LEFT:
	case RK_DO_SHIFT_RIGHT:
	case RK_DO_SHIFT_SIGNED:
		return (struct rk_compared){RK_COMPARED_RESULT, sized(s->result, size), zero};
	case RK_DO_TEST_BIT:
		return (struct rk_compared){RK_COMPARED_INTEGERS, zero,
					    combine(RK_DO_AND,
						    combine(RK_DO_SHIFT_RIGHT, s->a, s->b, size),
						    one, size)};
	case RK_DO_COMPARE_FLOATS:
		return (struct rk_compared){RK_COMPARED_FLOATS, sized(s->a, size),
					    sized(s->b, size)};
	default:
		return (struct rk_compared){0};
	}
}

static struct rk_known move_stack(struct running *r, const struct rk_lifted *op)
{
	const struct rk_entry_rules *rules = r->routine->binary->elf.arch->entry_rules;
	struct rk_known *top = &r->m->registers[rules->stack_pointer],
			*frame = &r->m->registers[rules->frame_pointer], value = {0};
	if (op->verb == RK_DO_PUSH) {
		value = read_term(r, &op->a);
		top->offset -= WORD;
		store(r, *top, WORD, value);
		return value;
	}
	if (op->verb == RK_DO_LEAVE)
		*top = *frame;
	value = load(r, *top, WORD);
	top->offset += WORD;
	if (op->verb == RK_DO_LEAVE)
		*frame = value;
	return value;
}

static struct rk_known compute(struct running *r, const struct rk_lifted *op, struct rk_stepped *s,
			       uint32_t size)
{
	switch (op->verb) {
	case RK_DO_ADDRESS:
		return address_of(r, &op->a, size);
	case RK_DO_COPY:
	case RK_DO_EXTEND:
		s->a = read_term(r, &op->a);
		return op->a.size >= size || !op->a.size
			       ? s->a
			       : widen(s->a, op->a.size, size, op->verb == RK_DO_EXTEND);
	case RK_DO_PUSH:
	case RK_DO_POP:
	case RK_DO_LEAVE:
		return move_stack(r, op);
	case RK_DO_SET:
		return s->truth ? rk_known_constant(s->truth == RK_HOLDS_ALWAYS, size)
				: fresh(r, OF_RESULT, size);
	case RK_DO_JUMP:
	case RK_DO_CALL:
		s->a = read_term(r, &op->a);
		return fresh(r, OF_RESULT, WORD);
	case RK_DO_OTHER:
	case RK_DO_BRANCH:
		return fresh(r, OF_RESULT, size);
	default:
		break;
	}
	s->a = read_term(r, &op->a);
	s->b = read_term(r, &op->b);
	if (op->verb == RK_DO_SELECT && s->truth)
		return s->truth == RK_HOLDS_ALWAYS ? s->b : s->a;
	if (op->verb == RK_DO_AND && is_in_frame(s->a) && rk_is_constant(&s->b) &&
	    (int64_t)s->b.offset < 0)
		return (struct rk_known){FRAME, (s->a.offset - REALIGNED) & s->b.offset, WORD,
					 RK_NONE};
	return op->verb <= RK_DO_SHIFT_SIGNED ? combine(op->verb, s->a, s->b, size)
					      : fresh(r, OF_RESULT, size);
}

struct rk_stepped rk_abstract_step(struct rk_abstract *m, const struct rk_lifted_body *routine,
				   uint32_t insn)
{
	const struct rk_lifted *op = &routine->lifted[insn];
	struct running r = {m, routine, .insn = insn};
	struct rk_stepped s = {0};
	uint32_t size = op->to.kind ? op->to.size : op->a.size;
	size = size && size <= WORD ? size : WORD;
	if (op->verb >= RK_DO_SET && op->verb <= RK_DO_BRANCH)
		s.truth = rk_claim_truth(&(struct rk_claim){m->flags, op->when}, NULL, 0);
	s.result = compute(&r, op, &s, size);
	s.reads_frame = r.reads_frame;
	if (op->sets_flags)
		m->flags = flags_after(op, &s, size);
	write_term(&r, &op->to, s.result);
	for (uint32_t reg = 0; op->spoils && reg < RK_LIFTED_REGISTERS; reg++)
		if (op->spoils >> reg & 1)
			m->registers[reg] = fresh(&r, reg, WORD);
	if (op->stores)
		store_anywhere(&r);
	return s;
}

void rk_abstract_start(struct rk_abstract *m, const struct rk_lifted_body *routine)
{
	const struct rk_entry_rules *rules = routine->binary->elf.arch->entry_rules;
	*m = (struct rk_abstract){.exposed = {INT64_MAX, INT64_MAX}};
	for (uint32_t reg = 0; reg < RK_LIFTED_REGISTERS; reg++)
		m->registers[reg] = unknown(FROM_ENTRY, reg, 0, WORD);
	m->registers[rules->stack_pointer] =
		(struct rk_known){FRAME, (uint64_t)(int64_t)rules->stack_at_entry, WORD, RK_NONE};
}

void rk_abstract_pass(struct rk_abstract *m, struct rk_home home, struct rk_known value)
{
	if (home.kind == RK_HOME_STACK)
		add_slot(m, home.at, WORD, value);
	else if (home.kind == RK_HOME_REGISTER && (uint32_t)home.at < RK_LIFTED_REGISTERS)
		m->registers[home.at] = value;
}

struct rk_known rk_abstract_argument(struct rk_abstract *m, const struct rk_lifted_body *routine,
				     uint32_t insn, struct rk_home home, uint32_t size)
{
	const struct rk_entry_rules *rules = routine->binary->elf.arch->entry_rules;
	if (home.kind == RK_HOME_REGISTER && (uint32_t)home.at < RK_LIFTED_REGISTERS)
		return sized(m->registers[home.at], size);
	struct rk_known address = m->registers[rules->stack_pointer];
	bool is_call = routine->lifted[insn].verb == RK_DO_CALL;
	address.offset += (uint64_t)((int64_t)home.at - (is_call ? 0 : rules->stack_at_entry));
	const struct rk_frame_slot *slot = home.kind == RK_HOME_STACK && is_in_frame(address)
						   ? slot_at(m, (int64_t)address.offset)
						   : NULL;
	return slot ? sized(slot->value, size) : (struct rk_known){0};
}

static struct rk_known met(const struct rk_abstract *m, uint32_t block, int64_t what, uint32_t size)
{
	return unknown(FROM_MEETING, rk_mix(m->round, block), (uint64_t)what, size);
}

static struct rk_known met_in_slot(const struct rk_abstract *m, uint32_t block,
				   const struct rk_frame_slot *slot)
{
	return met(m, block, (int64_t)rk_pair((uint32_t)slot->at, OF_SLOTS), slot->size);
}

// With `gave_up`, two values differ if `other` has the symbol of this meeting. Returns whether the
// result is not what `other` knows.
static bool join(struct rk_known *value, const struct rk_known *other, struct rk_known symbol,
		 bool gave_up)
{
	if (!gave_up && !value->symbol && !other->symbol) {
		uint32_t size = RK_MIN(value->size, other->size);
		*value = cut(*value, size).offset == cut(*other, size).offset ? cut(*value, size)
									      : symbol;
	} else if (gave_up ? rk_known_same(other, &symbol) : !rk_known_same(value, other)) {
		*value = symbol;
	}
	return !rk_known_same(value, other);
}

static bool join_all(struct rk_abstract *m, const struct rk_abstract *other, uint32_t block,
		     bool gave_up)
{
	bool differs = false;
	for (uint32_t reg = 0; reg < RK_LIFTED_REGISTERS; reg++)
		if (!rk_known_same(&m->registers[reg], &other->registers[reg]))
			differs |= join(&m->registers[reg], &other->registers[reg],
					met(m, block, reg, WORD), gave_up);
	uint32_t kept = 0;
	for (uint32_t k = 0; k < m->num_slots; k++) {
		struct rk_frame_slot slot = m->slots[k];
		const struct rk_frame_slot *theirs = slot_at(other, slot.at);
		if (!theirs)
			continue;
		slot.size = RK_MIN(slot.size, theirs->size);
		slot.value = cut(slot.value, slot.size);
		differs |= join(&slot.value, &theirs->value, met_in_slot(m, block, &slot), gave_up);
		m->slots[kept++] = slot;
	}
	m->num_slots = kept;
	if (m->flags.kind != other->flags.kind || !rk_known_same(&m->flags.a, &other->flags.a) ||
	    !rk_known_same(&m->flags.b, &other->flags.b))
		m->flags = (struct rk_compared){0};
	if (m->memory != other->memory)
		m->memory = met(m, block, OF_MEMORY, WORD).symbol;
	for (int part = 0; part < 2; part++) {
		differs |= m->exposed[part] < other->exposed[part];
		m->exposed[part] = RK_MIN(m->exposed[part], other->exposed[part]);
	}
	return differs || kept != other->num_slots || m->flags.kind != other->flags.kind ||
	       m->memory != other->memory;
}

void rk_abstract_meet(struct rk_abstract *m, const struct rk_abstract *other, uint32_t block)
{
	join_all(m, other, block, false);
}

bool rk_abstract_settle(struct rk_abstract *m, const struct rk_abstract *earlier, uint32_t block)
{
	return join_all(m, earlier, block, true);
}
