// Leads from an indirect jump back to the table that it reads. A switch has a compact table, whose
// entries count instructions from a label. A computed goto has a table of addresses.
//
//	cmp  w0, 9			ldr x1, [x27, x0, lsl 3]
//	b.hi default			br  x1
//	adrp x1, table
//	add  x1, x1, :lo12:table
//	ldrb w0, [x1, w0, uxtw]		or ldrh, or ldr and ldrsw with no shift
//	adr  x2, label
//	add  x0, x2, w0, sxtb 2		clang has lsl 2
//	br   x0
//
// The table's address may have been formed before a loop, and kept in a register or the stack.
#include "arch/aarch64/hooks.h"
#include "arch/aarch64/instruction.h"

// How many instructions a register's value is sought in: on the straight path to the jump, and
// anywhere in the function, for all steps of one search together.
enum {
	NEAR = 40,
	FAR = 1 << 14,
	MAX_STEPS = 4, // copies, additions and reloads between an address and its use
};

struct step {
	uint32_t index;
	struct rk_a64_instruction a;
};

struct search {
	const struct rk_listing *listing;
	uint32_t budget; // instructions
};

static bool decode_at(const struct rk_listing *listing, uint32_t index, struct step *out)
{
	uint32_t offset = listing->offsets[index];
	out->index = index;
	return rk_a64_decode(rk_str_skip(listing->code, offset), listing->address + offset,
			     &out->a);
}

// Moves to the instruction that runs before this one, if control falls from there.
static bool step_back(const struct rk_listing *listing, struct step *step)
{
	return step->index && decode_at(listing, step->index - 1, step) &&
	       step->a.decoded.kind <= RK_INSN_BRANCH;
}

// The last write to a register on the straight path to `from`.
static bool near_write(const struct rk_listing *listing, const struct step *from, unsigned reg,
		       struct step *out)
{
	uint32_t start = from->index;
	for (*out = *from; start - out->index < NEAR && step_back(listing, out);)
		if (out->a.writes >> reg & 1)
			return true;
	return false;
}

// Visits the whole listing backwards, and goes on from its end until it is back at `start`.
static bool next_far(struct search *s, uint32_t start, struct step *step)
{
	while (s->budget) {
		s->budget--;
		step->index = (step->index ?: s->listing->count) - 1;
		if (step->index == start)
			return false;
		if (decode_at(s->listing, step->index, step))
			return true;
	}
	return false;
}

// The register that an access to the stack moves to or from the slot, or RK_A64_SP.
static unsigned register_for(const struct rk_a64_instruction *access, unsigned base, uint64_t slot)
{
	if (access->n != base || access->decoded.width != sizeof(uint64_t))
		return RK_A64_SP;
	return access->value == slot			  ? access->d
	       : access->value + sizeof(uint64_t) == slot ? access->m
							  : RK_A64_SP;
}

static uint64_t address_in(struct search *s, const struct step *user, unsigned reg, unsigned steps);

// The address that `write` leaves in `reg`, or 0.
static uint64_t address_from(struct search *s, const struct step *write, unsigned reg,
			     unsigned steps)
{
	const struct rk_a64_instruction *a = &write->a;
	if (a->form == RK_A64_ADDRESS)
		return a->value;
	if (!steps || a->decoded.width != sizeof(uint64_t))
		return 0;
	bool in_stack = a->n == RK_A64_SP || a->n == RK_A64_FP;
	if (!in_stack && (a->form == RK_A64_COPY || a->form == RK_A64_ADD_CONSTANT)) {
		uint64_t base = address_in(s, write, a->n, steps - 1);
		return base ? base + a->value : 0;
	}
	if (!in_stack || a->form != RK_A64_LOAD)
		return 0;
	uint64_t slot = a->value + (reg == a->d ? 0 : sizeof(uint64_t));
	for (struct step store = *write; next_far(s, write->index, &store);) {
		unsigned stored = register_for(&store.a, a->n, slot);
		if (store.a.form == RK_A64_STORE && stored != RK_A64_SP)
			return address_in(s, &store, stored, steps - 1);
	}
	return 0;
}

// Epilogues lie between a loop's start and its parts, and restore registers in pairs.
static bool is_far_source(const struct step *write, unsigned reg)
{
	return write->a.writes >> reg & 1 &&
	       (write->a.form != RK_A64_LOAD || write->a.m == RK_A64_SP);
}

static uint64_t address_in(struct search *s, const struct step *user, unsigned reg, unsigned steps)
{
	struct step write;
	if (near_write(s->listing, user, reg, &write))
		return address_from(s, &write, reg, steps);
	for (write = *user; next_far(s, user->index, &write);)
		if (is_far_source(&write, reg))
			return address_from(s, &write, reg, steps);
	return 0;
}

static void add_guess(struct rk_table_shape *shape, uint64_t address)
{
	for (uint32_t i = 0; i < shape->num_addresses; i++)
		if (shape->address[i] == address)
			return;
	if (address)
		shape->address[shape->num_addresses++] = address;
}

static void guess_addresses(struct search *s, const struct step *load, unsigned reg,
			    struct rk_table_shape *out)
{
	struct step write;
	if (near_write(s->listing, load, reg, &write)) {
		add_guess(out, address_from(s, &write, reg, MAX_STEPS));
		out->near_jump = out->num_addresses;
		return;
	}
	for (write = *load;
	     out->num_addresses < RK_MAX_TABLE_GUESSES && next_far(s, load->index, &write);) {
		// A page alone is no table, and a search through copies must leave some budget.
		struct search inner = {s->listing,
				       RK_MIN(s->budget, write.a.form == RK_A64_LOAD ? FAR : NEAR)};
		uint32_t granted = inner.budget;
		if (is_far_source(&write, reg) &&
		    (write.a.form != RK_A64_ADDRESS || write.a.decoded.reference))
			add_guess(out, address_from(&inner, &write, reg, MAX_STEPS));
		s->budget -= granted - inner.budget;
	}
}

// The entries that a branch on unsigned order lets through, by its comparison with a constant.
static uint32_t checked_by(const struct rk_listing *listing, struct step branch)
{
	struct step test = branch;
	while (!test.a.decoded.test)
		if (branch.index - test.index == NEAR || !step_back(listing, &test))
			return 0;
	int64_t limit = test.a.decoded.immediate;
	if (test.a.decoded.test == RK_TEST_BITS || test.a.decoded.test == RK_TEST_FLOAT ||
	    limit <= 0 || limit > UINT16_MAX)
		return 0;
	return (uint32_t)limit + ((branch.a.decoded.condition & ~RK_IF_NOT) == RK_IF_AT_MOST);
}

// Whether a branch is taken for indexes that are too large, or for the others.
static bool checks_range(const struct step *branch, bool taken_if_large)
{
	const struct rk_decoded *decoded = &branch->a.decoded;
	unsigned test = decoded->condition & ~(unsigned)RK_IF_NOT;
	return decoded->kind == RK_INSN_BRANCH && !decoded->is_signed &&
	       (test == RK_IF_LESS || test == RK_IF_AT_MOST) &&
	       (decoded->condition & RK_IF_NOT) == taken_if_large;
}

// The range check either falls into the jump's block, or branches to it.
static uint32_t find_bound(const struct rk_listing *listing, const struct step *jump)
{
	struct step step = *jump;
	uint32_t first = jump->index;
	while (jump->index - first < NEAR && step_back(listing, &step) &&
	       step.a.decoded.kind != RK_INSN_BRANCH)
		first = step.index;
	if (checks_range(&step, true))
		return checked_by(listing, step);
	// What seems to fall into the block may be a call that never returns.
	uint64_t start = listing->address + listing->offsets[first],
		 end = listing->address + listing->offsets[jump->index];
	struct search s = {listing, FAR};
	for (step = *jump; next_far(&s, jump->index, &step);)
		if (step.a.decoded.target >= start && step.a.decoded.target <= end &&
		    checks_range(&step, false))
			return checked_by(listing, step);
	return 0;
}

// Finds the load of the entry that `sum` adds to a label.
static bool find_relative(struct search *s, const struct step *sum, struct step *load,
			  struct rk_table_shape *out)
{
	unsigned label = sum->a.n;
	if (!near_write(s->listing, sum, sum->a.m, load) || load->a.form != RK_A64_LOAD_INDEXED) {
		label = sum->a.m;
		if (sum->a.shift || !near_write(s->listing, sum, sum->a.n, load))
			return false;
	}
	out->relative = true;
	out->shift = sum->a.shift;
	out->is_signed = sum->a.is_signed || load->a.is_signed;
	// If the label is the table itself, it goes with each guess.
	struct step write;
	if (label == load->a.n &&
	    (!near_write(s->listing, sum, label, &write) || write.index < load->index))
		return true;
	out->origin = address_in(s, sum, label, MAX_STEPS);
	return out->origin;
}

bool rk_a64_find_table(const struct rk_listing *listing, uint32_t index, struct rk_table_shape *out)
{
	*out = (struct rk_table_shape){0};
	struct search s = {listing, FAR};
	struct step jump, source, load;
	if (!decode_at(listing, index, &jump) || !near_write(listing, &jump, jump.a.n, &source))
		return false;
	// With BTI, a jump out of a function goes through x16 or x17, by way of a copy.
	if (source.a.form == RK_A64_COPY) {
		struct step copy = source;
		if (!near_write(listing, &copy, copy.a.n, &source))
			return false;
	}
	load = source;
	if (source.a.form == RK_A64_ADD_REGISTER && !find_relative(&s, &source, &load, out))
		return false;
	if (load.a.form != RK_A64_LOAD_INDEXED ||
	    (!out->relative && load.a.decoded.width != sizeof(uint64_t)))
		return false;
	out->entry_size = load.a.decoded.width;
	out->bound = find_bound(listing, &jump);
	guess_addresses(&s, &load, load.a.n, out);
	return out->num_addresses;
}
