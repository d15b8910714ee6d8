// The decoder is our own because it runs inside the user's process: a general one takes longer than
// decoding and running an instruction do here together. The processor cannot predict what the next
// bytes hold, so the usual choices are made by arithmetic and not by branches.
#include "isa/decode.h"

#include <string.h>

enum {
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
static const char forms[] = "mmmmbz..mmmmbz.."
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
			    "mmmm.....m......"
			    "bbbb....zz.b...."
			    "p.pp..tt......mm"
			    // After 0F.
			    ".m...........m.."
			    "mmmmmmmmmmmmmmmm"
			    "........mmmmmmmm"
			    "........x.x....."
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

static inline unsigned choose(bool condition, unsigned yes, unsigned no)
{
	return no ^ ((yes ^ no) & -(unsigned)condition);
}

// `size` is from 0 to 8.
static inline int64_t take(const uint8_t **at, unsigned size)
{
	uint64_t value;
	memcpy(&value, *at, sizeof(value));
	*at += size;
	unsigned unused = (64 - 8 * size) % 64;
	return (int64_t)(value << unused) >> unused & -(int64_t)(size != 0);
}

static inline const uint8_t *read_prefixes(const uint8_t *at, struct insn *insn)
{
	// Nearly every instruction has no prefix but this one.
	bool has_rex = (*at & 0xf0) == REX;
	insn->rex = (uint8_t)choose(has_rex, *at, 0);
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
static unsigned read_escape(const uint8_t **next, struct insn *insn)
{
	const uint8_t *at = *next;
	if (insn->opcode >= MAP_0F) {
		insn->opcode = (insn->opcode == MAP_0F + 0x38 ? MAP_38 : MAP_3A) | *at;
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
		insn->encoding = UNKNOWN_ENCODING;
	insn->opcode = (uint16_t)((map & 3) << 8 | *at);
	*next = at + 1;
	return more;
}

// An instruction without ModRM is read as if it had one that names the register in its opcode.
static inline void read_operands(const uint8_t **at, bool has_modrm, struct insn *insn)
{
	unsigned modrm = choose(has_modrm, **at, 0xc0 | (insn->opcode & 7U));
	unsigned mode = modrm >> 6, rex = insn->rex;
	*at += has_modrm;
	insn->reg = (uint8_t)((modrm >> 3 & 7) | (rex & REX_R) << 1);
	insn->rm = (uint8_t)((modrm & 7) | (rex & REX_B) << 3);
	insn->in_memory = mode != 3;
	bool has_sib = (mode != 3) & ((modrm & 7) == RSP);
	unsigned sib = choose(has_sib, **at, modrm), index = (sib >> 3 & 7) | (rex & REX_X) << 2;
	*at += has_sib;
	bool has_base = (mode != 0) | ((sib & 7) != RBP);
	insn->index = (uint8_t)choose(has_sib & (index != RSP), index, NO_REGISTER);
	insn->scale = (uint8_t)(sib >> 6);
	insn->base = (uint8_t)choose(has_base, (sib & 7) | (rex & REX_B) << 3,
				     choose(has_sib, NO_REGISTER, RIP));
	static const uint8_t sizes[4] = {0, 1, 4, 0};
	insn->displacement = (int32_t)take(at, choose(has_base, sizes[mode], 4));
	insn->short_displacement = (int8_t)choose(mode == 1, (unsigned)insn->displacement, 0);
}

static inline unsigned immediate_size(const struct insn *insn, char form)
{
	static const uint8_t sizes[128] = {
		['b'] = 1, ['B'] = 1, ['w'] = 2, ['z'] = 4, ['Z'] = 4, ['v'] = 8, ['t'] = 4};
	unsigned size = sizes[form & 127];
	if (form == 't')
		size = (insn->reg & 7) >= 2 ? 0 : insn->opcode & 1 ? size : 1;
	return size < insn->size ? size : insn->size;
}

void decode(const uint8_t *restrict start, struct insn *restrict insn)
{
	*insn = (struct insn){.size = 4, .width = 16};
	const uint8_t *at = read_prefixes(start, insn);
	bool has_0f = *at == 0x0f;
	at += has_0f;
	insn->opcode = (uint16_t)(has_0f * MAP_0F | *at++);
	char form = forms[insn->opcode];
	unsigned more = 0;
	if (form == 'x') {
		more = read_escape(&at, insn);
		form = (char)(insn->opcode < MAP_38   ? forms[insn->opcode]
			      : insn->opcode < MAP_3A ? 'm'
						      : 'B');
	}
	insn->size = (uint8_t)choose(insn->rex & REX_W, 8, insn->size);
	static const bool has_modrm[128] = {['m'] = true, ['B'] = true, ['Z'] = true, ['t'] = true};
	read_operands(&at, has_modrm[form & 127], insn);
	insn->reg |= (uint8_t)(more & 16);
	insn->rm |= (uint8_t)((more & 1) << 4);
	insn->immediate = take(&at, immediate_size(insn, form));
	insn->length = (uint8_t)(at - start);
}
