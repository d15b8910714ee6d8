// Fetches and runs. A burst meets most of its instructions many times, and decodes each once. The
// next burst starts afresh, since the program may have changed its code in between.
#include "isa/insn.h"

enum {
	INSTRUCTIONS_A_BRANCH = 24, // on average, at most
	SPARE_INSTRUCTIONS = 256,
	MOST_AHEAD = 32,
	LEA = 0x8d,
};

// Copies code that is near the end of its page, or on a page that the burst has written to. Returns
// the length of the longest instruction that can lie there.
static unsigned fetch_slowly(struct machine *m, uint8_t *out)
{
	unsigned room = PAGE_BYTES - m->pc % PAGE_BYTES, longest = MAX_LENGTH;
	if (memory_read(&m->memory, m->pc, out, FETCH_BYTES))
		memory_end(&m->memory, RK_END_UNKNOWN);
	if (m->memory.ending == RK_END_MEMORY && room < FETCH_BYTES) {
		m->memory.ending = RK_END_FULL;
		longest = room < longest ? room : longest;
	}
	return longest;
}

// Works on a copy, which the files for rare instructions are free to change.
static void run_any(struct machine *m, const struct insn *decoded)
{
	struct insn insn = *decoded;
	insn.address = address_of(m, decoded);
	if (insn.is_narrow)
		insn.address = (uint32_t)insn.address;
	if (insn.is_relocated && insn.opcode != LEA)
		insn.address += m->thread_base;
	if (insn.encoding == LEGACY)
		run_integer(m, &insn);
	else if (insn.encoding == VEX)
		run_rare_integer(m, &insn);
	else if (insn.encoding == EVEX)
		run_vector(m, &insn);
	else
		refuse(m);
}

static void run_none(struct machine *m, const struct insn *insn)
{
	(void)insn;
	refuse(m);
}

static inline void decode_at(uint64_t pc, const uint8_t *bytes, unsigned longest,
			     struct decoded *out)
{
	decode(bytes, &out->insn);
	out->pc = pc;
	out->run = out->insn.length > longest ? run_none : common_runner(&out->insn) ?: run_any;
}

static inline bool is_near_end(uint64_t pc)
{
	return pc % PAGE_BYTES > PAGE_BYTES - FETCH_BYTES;
}

// Decodes up to the next branch. Returns the first instruction, or NULL if the burst ends here.
static const struct decoded *decode_ahead(struct machine *m)
{
	static const bool may_branch[NUM_OPCODES] = {[0x70 ... 0x7f] = true,
						     [0xc3] = true,
						     [0xe8 ... 0xeb] = true,
						     [0xff] = true,
						     [MAP_0F + 0x80 ... MAP_0F + 0x8f] = true};
	uint64_t pc = m->pc;
	struct page *page = memory_page(&m->memory, pc);
	if (!page)
		return NULL;
	if (m->num_decoded > MAX_DECODED - MOST_AHEAD)
		m->num_decoded = 0;
	struct decoded *first = &m->decoded[m->num_decoded], *next = first;
	if (page->written || is_near_end(pc)) {
		// Beyond `num_decoded`, so it is used only once.
		uint8_t copy[FETCH_BYTES];
		decode_at(pc, copy, fetch_slowly(m, copy), first);
		return m->memory.ending ? NULL : first;
	}
	page->was_decoded = true;
	do {
		decode_at(pc, page->bytes + pc % PAGE_BYTES, MAX_LENGTH, next);
		m->decoded_index[pc % DECODED_INDEX] = (uint16_t)m->num_decoded++;
		pc += next->insn.length;
	} while (!may_branch[next++->insn.opcode] && next < first + MOST_AHEAD && !is_near_end(pc));
	return first;
}

static inline const struct decoded *find_next(struct machine *m)
{
	if (m->memory.code_changed) {
		m->memory.code_changed = false;
		m->num_decoded = 0;
	}
	uint32_t guess = m->decoded_index[m->pc % DECODED_INDEX];
	return guess < m->num_decoded && m->decoded[guess].pc == m->pc ? &m->decoded[guess]
								       : decode_ahead(m);
}

static inline void run(struct machine *m, const struct decoded *next)
{
	m->pc = next->pc + next->insn.length;
	next->run(m, &next->insn);
}

void machine_step(struct machine *m)
{
	m->num_decoded = 0;
	const struct decoded *next = find_next(m);
	m->jumped = false;
	if (next)
		run(m, next);
}

// What follows an instruction was mostly decoded right after it, and needs no search. Returns the
// address of the last one that was tried.
static inline uint64_t run_straight(struct machine *m)
{
	uint64_t pc = m->pc;
	const struct decoded *first = find_next(m), *next = first,
			     *end = m->decoded + m->num_decoded;
	m->jumped = false;
	if (!first)
		return pc;
	do
		run(m, next++);
	while (!(m->memory.ending | m->jumped | m->memory.code_changed) && next < end &&
	       next->pc == m->pc);
	m->budget -= next - first;
	return next[-1].pc;
}

void machine_burst(struct machine *m, uint32_t most, struct rk_burst *out)
{
	uint32_t length = m->num_decoded = 0;
	uint64_t last = out->start = m->pc;
	int64_t allowed = m->budget = (int64_t)most * INSTRUCTIONS_A_BRANCH + SPARE_INSTRUCTIONS;
	while (length < most && m->budget > 0) {
		last = run_straight(m);
		if (m->memory.ending)
			break;
		out->branches[length] = (struct rk_taken){last, m->pc};
		length += m->jumped;
	}
	out->stop = m->memory.ending ? last : m->pc;
	if (length < most)
		memory_end(&m->memory, RK_END_BUDGET);
	out->instructions = (uint32_t)(allowed - m->budget);
	out->lines = memory_lines_touched(&m->memory);
	out->length = length;
	out->ending = m->memory.ending;
}
