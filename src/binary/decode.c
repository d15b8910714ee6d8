// Decodes a function from its first byte to its last, as BOLT does, and gives each instruction a
// fingerprint that survives a rebuild: addresses stand for the name or the text that they point to.
#include "binary/decode.h"

#include "binary/name.h"

enum {
	FINGERPRINTED_TEXT = 64
};

static uint64_t fingerprint_address(const struct rk_draft *draft, uint64_t address)
{
	struct rk_symbols *symbols = draft->symbols;
	const struct rk_section *section = rk_elf_section_at(draft->elf, address);
	if (!section)
		return 1;
	if (section->header.sh_flags & SHF_EXECINSTR) {
		uint32_t f = rk_symbols_function_at(symbols, address);
		return f == RK_NONE ? 1 : rk_function_key(&symbols->functions.data[f]);
	}
	uint32_t datum = rk_keys_lower_bound(symbols->data_addresses.data,
					     symbols->data_addresses.len, address + 1) -
			 1;
	if (datum != RK_NONE && (symbols->data_addresses.data[datum] == address ||
				 section->header.sh_flags & SHF_WRITE))
		return rk_str_hash(rk_name_stem(symbols->data_names.data[datum]));
	struct rk_str text = rk_str_head(rk_elf_bytes_at(draft->elf, address), FINGERPRINTED_TEXT);
	size_t len = 0;
	while (len < text.len && text.data[len] && (uint8_t)text.data[len] < 0x7f)
		len++;
	// A short run of letters is as likely the start of a table of addresses.
	return len > 3 ? rk_str_hash(rk_str_head(text, len)) : 1;
}

static uint64_t fingerprint_constant(const struct rk_draft *draft, int64_t constant)
{
	uint64_t value = (uint64_t)constant;
	bool is_address = !draft->elf->position_independent && value >= draft->elf->low &&
			  value < draft->elf->high;
	return is_address ? fingerprint_address(draft, value) : value;
}

static uint32_t fingerprint(const struct rk_draft *draft, const struct rk_decoded *decoded)
{
	uint64_t memory = decoded->reference ? fingerprint_address(draft, decoded->reference)
					     : fingerprint_constant(draft, decoded->displacement);
	uint64_t immediate = fingerprint_constant(draft, decoded->immediate);
	return memory || immediate ? (uint32_t)rk_mix(rk_mix(1, memory), immediate) : 0;
}

// The function that a direct transfer enters, or RK_NONE if it stays in the body.
static uint32_t find_callee(const struct rk_draft *draft, const struct rk_function *part,
			    const struct rk_decoded *decoded)
{
	if (decoded->kind != RK_INSN_CALL && decoded->target - part->address <= part->size &&
	    (decoded->target < part->address + part->size || decoded->kind == RK_INSN_BRANCH))
		return RK_NONE;
	uint32_t f = rk_symbols_function_at(draft->symbols, decoded->target);
	if (f != RK_NONE && decoded->kind != RK_INSN_CALL &&
	    draft->symbols->functions.data[f].owner == draft->function)
		return RK_NONE;
	return f;
}

bool rk_decode_linked(const struct rk_elf *elf, const struct rk_symbols *symbols,
		      struct rk_trail *trail, struct rk_str code, uint64_t address,
		      struct rk_decoded *out)
{
	const struct rk_arch *arch = elf->arch;
	if (!arch->decode(code, address, out))
		return false;
	if (arch->veneer_target && out->target) {
		uint64_t veneer = out->target;
		out->target = rk_behind_veneers(symbols, veneer);
		// A veneer that comes straight back holds the instruction that belongs here.
		if (out->kind == RK_INSN_JUMP && out->target != veneer &&
		    out->target == address + out->length) {
			code = rk_elf_bytes_at(elf, address = veneer);
			if (!arch->decode(code, address, out))
				return false;
		}
	}
	if (arch->follow && trail)
		arch->follow(trail, code, address, out);
	return true;
}

bool rk_decode_insns(struct rk_arena *arena, struct rk_draft *draft)
{
	const struct rk_symbols *symbols = draft->symbols;
	struct rk_function *functions = draft->symbols->functions.data;
	const struct rk_function *last = rk_part_at(draft->symbols, draft->function, UINT32_MAX);
	// Instructions average about four bytes.
	uint32_t expected = (last->base + last->size) / 3 + 8;
	RK_VEC(struct rk_insn) insns = {0};
	rk_keys targets = {0};
	rk_vec_reserve(draft->scratch, &insns, expected);
	rk_vec_reserve(draft->scratch, &targets, expected);
	uint32_t test = 0;
	struct rk_trail trail = {0};
	for (uint32_t f = draft->function; f != RK_NONE; f = functions[f].next_part) {
		const struct rk_function *part = &functions[f];
		struct rk_str code =
			rk_str_head(rk_elf_bytes_at(draft->elf, part->address), part->size);
		struct rk_decoded decoded;
		for (uint32_t at = 0, length; at < part->size; at += length) {
			uint64_t address = part->address + at,
				 data = symbols->islands.len
						? rk_symbols_island_at(symbols, address)
						: 0;
			// Data inside code, such as a pool of literals, counts as padding. So does
			// the last of the zeros that gold puts after a function that has no size.
			if (!data && at + 1 == code.len && !code.data[at])
				data = 1;
			if (data)
				decoded = (struct rk_decoded){.kind = RK_INSN_NOP};
			else if (!rk_decode_linked(draft->elf, symbols, &trail,
						   rk_str_skip(code, at), address, &decoded))
				return false;
			length = data ? (uint32_t)RK_MIN(data, part->size - at) : decoded.length;
			struct rk_insn insn = {
				.offset = part->base + at,
				.detail = fingerprint(draft, &decoded),
				.callee = decoded.target ? find_callee(draft, part, &decoded)
							 : RK_NONE,
				.position.file = RK_NONE,
				.op = decoded.op,
				.kind = decoded.kind,
				.condition = decoded.condition & 0x7fU};
			insn.skips_entry = insn.callee != RK_NONE &&
					   decoded.target != functions[insn.callee].address;
			if (insn.kind == RK_INSN_BRANCH)
				insn.detail = decoded.test ? insn.detail : test;
			else if (insn.callee != RK_NONE)
				insn.detail = rk_function_key(&functions[insn.callee]);
			else if (decoded.test)
				test = insn.detail;
			rk_push(draft->scratch, &insns, insn);
			rk_push(draft->scratch, &targets, decoded.target);
		}
	}
	draft->body->insns = rk_arena_clone(arena, insns.data, insns.len);
	draft->body->num_insns = insns.len;
	draft->target = targets.data;
	return insns.len > 0;
}

uint32_t rk_part_insn_at(const struct rk_symbols *symbols, const struct rk_body *body,
			 uint64_t address)
{
	const struct rk_function *functions = symbols->functions.data;
	for (uint32_t f = body->function; f != RK_NONE; f = functions[f].next_part)
		if (address - functions[f].address < functions[f].size)
			return rk_body_insn_at(body,
					       address - functions[f].address + functions[f].base);
	return RK_NONE;
}
