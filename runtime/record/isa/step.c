// Fetches and decodes. The decoder is our own because this is the hot path inside the user's
// process: a general one takes longer than decoding and running an instruction do here together.
#include "isa/insn.h"

enum {
	MAX_LENGTH = 15,
	FETCH_BYTES = 32, // more than decoding can read, even of an instruction that is too long
	INSTRUCTIONS_A_BRANCH = 24, // on average, at most
	SPARE_INSTRUCTIONS = 256,
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	REX = 0x40
};

// What follows each opcode, a row for each high digit:
//
//	.  nothing	b  a byte		z  2 or 4 bytes		w  2 bytes
//	m  ModRM	B  ModRM and a byte	Z  ModRM, and z		v  2, 4 or 8 bytes
//	t  ModRM, and b or z if it is a test	p  it is a prefix	x  it is an escape
static const char forms[] = "mmmmbz..mmmmbz.x"
			    "mmmmbz..mmmmbz.."
			    "mmmmbzp.mmmmbzp."
			    "mmmmbzp.mmmmbzp."
			    "pppppppppppppppp"
			    "................"
			    "..xmp.ppzZbB...."
			    "bbbbbbbbbbbbbbbb"
			    "BZ.Bmmmmmmmmmmmm"
			    "................"
			    "........bz......"
			    "bbbbbbbbvvvvvvvv"
			    "BBw.xxBZ........"
			    "mmmm............"
			    "bbbb....zz.b...."
			    "p.pp..tt......mm"
			    // After 0F.
			    ".............m.."
			    "mmmmmmmmmmmmmmmm"
			    "........mmmmmmmm"
			    "................"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm"
			    "BBBBmmm.mmmmmmmm"
			    "zzzzzzzzzzzzzzzz"
			    "mmmmmmmmmmmmmmmm"
			    "...mBm.....mBmmm"
			    "mmmmmmmmmmBmmmmm"
			    "mmBmBBBm........"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm"
			    "mmmmmmmmmmmmmmmm";

static inline int64_t take(const uint8_t **at, unsigned size)
{
	uint64_t value;
	memcpy(&value, *at, sizeof(value));
	*at += size;
	return sign_extend(value, size);
}

static inline const uint8_t *read_prefixes(const uint8_t *at, struct insn *insn)
{
	// Nearly every instruction has no prefix but this one.
	bool has_rex = (*at & 0xf0) == REX;
	insn->rex = has_rex ? *at : 0;
	at += has_rex;
	for (unsigned seen = 0; forms[*at] == 'p' && seen < MAX_LENGTH / 2 + 1; seen++, at++) {
		insn->rex = (*at & 0xf0) == REX ? *at : 0;
		if (*at == 0x66) {
			insn->size = 2;
			insn->prefix = insn->prefix ? insn->prefix : PREFIX_66;
		} else if (*at == 0xf2 || *at == 0xf3) {
			insn->prefix = *at == 0xf2 ? PREFIX_F2 : PREFIX_F3;
		}
		insn->is_narrow |= *at == 0x67;
		insn->is_relocated |= *at == 0x64;
	}
	return at;
}

// Returns the bits that EVEX adds to the numbers of `reg` and `rm`, as 16 and 1.
static unsigned read_escape(struct machine *m, const uint8_t **next, struct insn *insn)
{
	const uint8_t *at = *next;
	if (insn->opcode == 0x0f) {
		unsigned map = *at == 0x38 ? MAP_38 : *at == 0x3a ? MAP_3A : MAP_0F;
		at += map != MAP_0F;
		insn->opcode = (uint16_t)(map | *at);
		*next = at + 1;
		return 0;
	}
	// The short form of VEX is spelled out as the long one.
	bool is_short = insn->opcode == 0xc5;
	unsigned first = is_short ? (at[0] & 0x80U) | 0x61 : at[0];
	unsigned second = is_short ? at[0] & 0x7fU : at[1], more = 0, map = first & 0x1f;
	at += is_short ? 1 : 2;
	insn->rex = (uint8_t)(REX | (~first >> 5 & 7) | (second >> 4 & REX_W));
	insn->other = ~second >> 3 & 15;
	insn->prefix = second & 3;
	insn->encoding = insn->opcode == 0x62 ? EVEX : VEX;
	insn->width = second & 4 ? 32 : 16;
	if (insn->encoding == EVEX) {
		unsigned third = *at++;
		map = second & 4 && (third >> 5 & 3) < 3 ? first & 15 : 0;
		insn->width = (uint8_t)(16 << (third >> 5 & 3));
		insn->other |= third & 8 ? 0 : 16;
		insn->mask = third & 7;
		insn->broadcast = third & 0x10;
		insn->zeroing = third & 0x80;
		more = (~first & 16) | (insn->rex & REX_X ? 1 : 0);
	}
	if (map < 1 || map > 3)
		refuse(m);
	insn->opcode = (uint16_t)((map & 3) << 8 | *at);
	*next = at + 1;
	return more;
}

// Returns whether the address is relative to the next instruction.
static inline bool read_operands(const struct machine *m, const uint8_t **at, struct insn *insn)
{
	unsigned modrm = *(*at)++, mode = modrm >> 6, base = modrm & 7, rex = insn->rex;
	insn->reg = (uint8_t)((modrm >> 3 & 7) | (rex & REX_R) << 1);
	insn->rm = (uint8_t)(base | (rex & REX_B) << 3);
	insn->in_memory = mode != 3;
	if (!insn->in_memory)
		return false;
	bool has_index = base == RSP;
	if (has_index) {
		unsigned sib = *(*at)++, index = (sib >> 3 & 7) | (rex & REX_X) << 2;
		insn->address = index == RSP ? 0 : m->registers[index] << (sib >> 6);
		base = sib & 7;
	}
	if (mode == 0 && base == RBP) {
		insn->address += (uint64_t)take(at, 4);
		return !has_index;
	}
	insn->address += m->registers[base | (rex & REX_B) << 3];
	// The displacement has 0, 1 or 4 bytes.
	int64_t word = take(at, 4), displacement = mode == 1 ? (int8_t)word : mode ? word : 0;
	*at -= 4 - mode * mode;
	insn->short_displacement = (int8_t)(mode == 1 ? word : 0);
	insn->address += (uint64_t)displacement;
	return false;
}

static inline unsigned immediate_size(const struct insn *insn, char form)
{
	static const uint8_t sizes[128] = {
		['b'] = 1, ['B'] = 1, ['w'] = 2, ['z'] = 4, ['Z'] = 4, ['v'] = 8, ['t'] = 4};
	unsigned size = sizes[form & 127];
	if (form == 't' && (insn->reg & 7) >= 2)
		return 0;
	if (form == 't' && !(insn->opcode & 1))
		return 1;
	return size < insn->size ? size : insn->size;
}

// Returns the instruction's length.
static inline unsigned decode(struct machine *m, const uint8_t *start, struct insn *insn)
{
	const uint8_t *at = read_prefixes(start, insn);
	insn->opcode = *at++;
	char form = forms[insn->opcode];
	unsigned more = 0;
	if (form == 'x') {
		more = read_escape(m, &at, insn);
		form = (char)(insn->opcode < MAP_38   ? forms[insn->opcode]
			      : insn->opcode < MAP_3A ? 'm'
						      : 'B');
	}
	insn->size = insn->rex & REX_W ? 8 : insn->size;
	insn->rm = (uint8_t)((insn->opcode & 7) | (insn->rex & REX_B) << 3);
	static const bool has_operands[128] = {
		['m'] = true, ['B'] = true, ['Z'] = true, ['t'] = true};
	bool is_relative = has_operands[form & 127] && read_operands(m, &at, insn);
	insn->reg |= (uint8_t)(more & 16);
	insn->rm |= (uint8_t)((more & 1) << 4);
	unsigned size = immediate_size(insn, form);
	insn->immediate = take(&at, size + !size);
	unsigned length = (unsigned)(at - start) - !size;
	insn->address += is_relative ? m->pc + length : 0;
	if (insn->is_narrow)
		insn->address = (uint32_t)insn->address;
	if (insn->is_relocated && insn->opcode != 0x8d)
		insn->address += m->thread_base;
	return length;
}

// Copies code that is near the end of its page, or on a page that the burst has written to. Returns
// how many of the bytes are real.
static unsigned fetch_slowly(struct machine *m, uint8_t *out)
{
	unsigned room = PAGE_BYTES - m->pc % PAGE_BYTES, real = FETCH_BYTES;
	if (memory_read(&m->memory, m->pc, out, FETCH_BYTES))
		memory_end(&m->memory, RK_END_UNKNOWN);
	if (m->memory.ending == RK_END_MEMORY && room < FETCH_BYTES) {
		m->memory.ending = RK_END_FULL;
		real = room;
	}
	return real;
}

static inline __attribute__((always_inline)) void step(struct machine *m)
{
	if (!m->code || m->code->number != m->pc / PAGE_BYTES)
		if (!(m->code = memory_page(&m->memory, m->pc)))
			return;
	uint8_t copy[FETCH_BYTES];
	const uint8_t *bytes = m->code->bytes + m->pc % PAGE_BYTES;
	unsigned real = FETCH_BYTES;
	if (m->code->written || m->pc % PAGE_BYTES > PAGE_BYTES - FETCH_BYTES) {
		real = fetch_slowly(m, copy);
		bytes = copy;
	}
	struct insn insn = {.size = 4, .width = 16};
	unsigned length = decode(m, bytes, &insn);
	m->pc += length;
	m->jumped = false;
	if (length > MAX_LENGTH || length > real || m->memory.ending)
		refuse(m);
	else if (insn.encoding == LEGACY)
		run_integer(m, &insn);
	else if (insn.encoding == VEX)
		run_rare_integer(m, &insn);
	else
		run_vector(m, &insn);
}

void machine_step(struct machine *m)
{
	step(m);
}

void machine_burst(struct machine *m, uint32_t most, struct rk_burst *out)
{
	uint32_t length = 0;
	out->start = out->stop = m->pc;
	int64_t allowed = m->budget = (int64_t)most * INSTRUCTIONS_A_BRANCH + SPARE_INSTRUCTIONS;
	while (length < most) {
		if (m->budget-- <= 0)
			memory_end(&m->memory, RK_END_BUDGET);
		step(m);
		if (m->memory.ending)
			break;
		out->branches[length] = (struct rk_taken){out->stop, m->pc};
		length += m->jumped;
		out->stop = m->pc;
	}
	out->instructions = (uint32_t)(allowed - m->budget);
	out->lines = memory_lines_touched(&m->memory);
	out->length = length;
	out->ending = m->memory.ending;
}
