// Decoding for matching needs no operand list, so it uses Zydis's minimal mode and the raw fields.
#include "arch/x86_64/hooks.h"

#include <Zydis/Zydis.h>
#include <elf.h>

enum form {
	REGISTERS,
	LOAD,
	STORE,
	STACK
};
enum {
	RSP = 4,
	RBP = 5
};

enum {
	REMEMBERED = 2048 // instructions, by each thread
};

static ZydisDecoder decoder;
// Made from each mnemonic's name, because its number changes between versions of Zydis.
static uint16_t mnemonic_key[ZYDIS_MNEMONIC_MAX_VALUE + 1];

static void set_up(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	for (unsigned m = 0; m <= ZYDIS_MNEMONIC_MAX_VALUE; m++)
		mnemonic_key[m] =
			rk_x86_mnemonic_key(rk_str(ZydisMnemonicGetString((ZydisMnemonic)m)));
	rk_x86_set_up_classes();
}

// A branch and its opposite share an operation, so that reversing one does not hide it.
static void describe_branch(uint8_t opcode, struct rk_decoded *out)
{
	static const struct {
		uint8_t condition;
		ZydisMnemonic family;
	} codes[] = {
		{RK_IF_OTHER, ZYDIS_MNEMONIC_JO},    {RK_IF_LESS, ZYDIS_MNEMONIC_JB},
		{RK_IF_EQUAL, ZYDIS_MNEMONIC_JZ},    {RK_IF_AT_MOST, ZYDIS_MNEMONIC_JB},
		{RK_IF_NEGATIVE, ZYDIS_MNEMONIC_JS}, {RK_IF_UNORDERED, ZYDIS_MNEMONIC_JP},
		{RK_IF_LESS, ZYDIS_MNEMONIC_JL},     {RK_IF_AT_MOST, ZYDIS_MNEMONIC_JL},
	};
	out->kind = RK_INSN_BRANCH;
	out->condition = (uint8_t)(codes[opcode >> 1 & 7].condition | (opcode & 1));
	out->op = mnemonic_key[codes[opcode >> 1 & 7].family];
	out->is_signed = codes[opcode >> 1 & 7].family == ZYDIS_MNEMONIC_JL;
}

static bool writes_its_memory_operand(const ZydisDecodedInstruction *insn)
{
	uint8_t opcode = insn->opcode;
	if (insn->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return opcode == 0x11 || opcode == 0x29 || opcode == 0x7f || opcode == 0xd6;
	if (insn->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT || insn->mnemonic == ZYDIS_MNEMONIC_CMP)
		return false;
	return (opcode < 0x40 && !(opcode & 2)) || (opcode >= 0x80 && opcode <= 0x83) ||
	       opcode == 0x88 || opcode == 0x89 || opcode == 0xc6 || opcode == 0xc7;
}

static enum form describe_memory(const ZydisDecodedInstruction *insn, uint64_t next,
				 struct rk_decoded *out)
{
	if (!(insn->attributes & ZYDIS_ATTRIB_HAS_MODRM) || insn->raw.modrm.mod == 3)
		return REGISTERS;
	bool extended = insn->attributes & ZYDIS_ATTRIB_HAS_REX && insn->raw.rex.B;
	if (insn->attributes & ZYDIS_ATTRIB_HAS_SIB && insn->raw.sib.base == RSP && !extended)
		return STACK;
	if (insn->raw.modrm.rm == RBP && insn->raw.modrm.mod == 0)
		out->reference = next + (uint64_t)insn->raw.disp.value;
	else if (insn->raw.modrm.rm == RBP && !extended && insn->raw.disp.value < 0)
		return STACK;
	else
		out->displacement = insn->raw.disp.value;
	return writes_its_memory_operand(insn) ? STORE : LOAD;
}

static void classify(const ZydisDecodedInstruction *insn, enum form form, struct rk_decoded *out)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		out->kind = RK_INSN_NOP;
		break;
	case ZYDIS_MNEMONIC_CALL:
		out->kind = RK_INSN_CALL;
		out->op = mnemonic_key[ZYDIS_MNEMONIC_CALL];
		break;
	case ZYDIS_MNEMONIC_JMP:
		out->kind = out->target ? RK_INSN_JUMP : RK_INSN_INDIRECT_JUMP;
		out->op = mnemonic_key[ZYDIS_MNEMONIC_CALL]; // as a tail call it is one
		break;
	case ZYDIS_MNEMONIC_RET:
		out->kind = RK_INSN_RETURN;
		break;
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		out->kind = RK_INSN_TRAP;
		break;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_ENDBR64:
		out->kind = RK_INSN_SHUFFLE;
		break;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVAPD:
		if (!insn->raw.imm[0].size && (form == REGISTERS || form == STACK))
			out->kind = RK_INSN_SHUFFLE;
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		out->test = RK_TEST_ARITHMETIC;
		if (form == REGISTERS && insn->raw.imm[0].size && insn->raw.modrm.rm == RSP &&
		    !insn->raw.rex.B) {
			out->kind = RK_INSN_SHUFFLE;
			out->immediate = 0;
		}
		break;
	case ZYDIS_MNEMONIC_CMP:
		out->test = RK_TEST_COMPARE;
		break;
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_BT:
		out->test = RK_TEST_BITS;
		break;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		out->test = RK_TEST_ARITHMETIC;
		break;
	case ZYDIS_MNEMONIC_COMISD:
	case ZYDIS_MNEMONIC_COMISS:
	case ZYDIS_MNEMONIC_UCOMISD:
	case ZYDIS_MNEMONIC_UCOMISS:
		out->test = RK_TEST_FLOAT;
		break;
	default:
		// Every other relative jump is conditional: jrcxz, loop and xbegin as well.
		if (out->target)
			out->kind = RK_INSN_BRANCH;
	}
}

static bool is_jcc(const ZydisDecodedInstruction *insn)
{
	return insn->opcode >> 4 == (insn->opcode_map == ZYDIS_OPCODE_MAP_0F ? 8 : 7);
}

static bool decode_anew(struct rk_str code, uint64_t address, struct rk_decoded *out,
			bool *is_relative)
{
	ZydisDecodedInstruction insn;
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.len, &insn)))
		return false;
	*out = (struct rk_decoded){.length = insn.length, .width = insn.operand_width / 8};
	*is_relative =
		insn.raw.imm[0].is_relative || (insn.raw.modrm.rm == RBP && !insn.raw.modrm.mod);
	uint64_t next = address + insn.length;
	if (insn.raw.imm[0].is_relative)
		out->target = next + insn.raw.imm[0].value.u;
	else
		out->immediate = insn.raw.imm[0].value.s;
	enum form form = describe_memory(&insn, next, out);
	out->op = (uint16_t)(mnemonic_key[insn.mnemonic] | form);
	out->kind = form == STORE ? RK_INSN_STORE : RK_INSN_PLAIN;
	if (out->target && is_jcc(&insn))
		describe_branch(insn.opcode, out);
	else
		classify(&insn, form, out);
	return true;
}

// The first `length` bytes of a word, for 1 to 8.
static uint64_t first_bytes(uint64_t word, unsigned length)
{
	return word & UINT64_MAX >> (64 - 8 * length);
}

// Most instructions recur, so each thread remembers those that mean the same at any address. The
// first three bytes suggest a length, and that many bytes are looked up.
static bool decode(struct rk_str code, uint64_t address, struct rk_decoded *out)
{
	static _Thread_local uint8_t lengths[REMEMBERED];
	static _Thread_local struct known {
		uint64_t bytes;
		struct rk_decoded insn;
	} remembered[REMEMBERED];
	bool is_relative;
	uint64_t word;
	if (code.len < sizeof(word))
		return decode_anew(code, address, out, &is_relative);
	memcpy(&word, code.data, sizeof(word));
	uint8_t *length = &lengths[rk_mix(0, first_bytes(word, 3)) % REMEMBERED];
	if (*length) {
		uint64_t bytes = first_bytes(word, *length);
		const struct known *known = &remembered[rk_mix(0, bytes) % REMEMBERED];
		if (known->bytes == bytes && known->insn.length == *length) {
			*out = known->insn;
			return true;
		}
	}
	if (!decode_anew(code, address, out, &is_relative))
		return false;
	if (!is_relative && out->length <= sizeof(word)) {
		*length = out->length;
		uint64_t bytes = first_bytes(word, *length);
		remembered[rk_mix(0, bytes) % REMEMBERED] = (struct known){bytes, *out};
	}
	return true;
}

static bool has_lock_prefix(struct rk_str code)
{
	return rk_str_starts(code, "\xf0");
}

// The form takes an operation's low bits, and STACK has all of them set.
static bool uses_memory(uint16_t op)
{
	return (op & STACK) == LOAD || (op & STACK) == STORE;
}

static const char *mnemonic(struct rk_str code)
{
	ZydisDecodedInstruction insn;
	ZyanStatus status =
		ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.len, &insn);
	return ZYAN_SUCCESS(status) ? ZydisMnemonicGetString(insn.mnemonic) : NULL;
}

static bool adds_atomically(struct rk_str code, uint64_t *step)
{
	ZydisDecodedInstruction insn;
	if (!has_lock_prefix(code) ||
	    !ZYAN_SUCCESS(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.len, &insn)) ||
	    (insn.mnemonic != ZYDIS_MNEMONIC_ADD && insn.mnemonic != ZYDIS_MNEMONIC_INC))
		return false;
	*step = insn.mnemonic == ZYDIS_MNEMONIC_INC ? 1
		: insn.raw.imm[0].size		    ? insn.raw.imm[0].value.u
						    : 0;
	return true;
}

static struct rk_stub_shape stub_around(struct rk_str section, uint64_t address,
					uint64_t entry_size, size_t jump)
{
	uint64_t size = entry_size == 8 ? 8 : 16;
	struct rk_decoded insn;
	return decode(rk_str_skip(section, jump), address + jump, &insn)
		       ? (struct rk_stub_shape){address + jump / size * size, size, insn.reference}
		       : (struct rk_stub_shape){0};
}

const struct rk_arch rk_x86_64 = {
	.name = "x86-64",
	.machine = EM_X86_64,
	.page_size = 4096,
	.relative_relocation = R_X86_64_RELATIVE,
	.set_up = set_up,
	.decode = decode,
	.classify = rk_x86_classify,
	.stub_around = stub_around,
	.find_table = rk_x86_find_table,
	.has_lone_prefix = has_lock_prefix,
	.uses_memory = uses_memory,
	.entry_rules = &rk_x86_entry_rules,
	.lift = rk_x86_lift,
	.adds_atomically = adds_atomically,
	.mnemonic = mnemonic,
};
