// Leads from an indirect jump back to the table that it reads. Compilers write three forms:
//
//	jmp *table(,%i,8)	mov table(,%i,8),%a	lea table(%rip),%b
//				jmp *%a			movslq (%b,%i,4),%a
//							add %b,%a
//							jmp *%a
//
// In each, a register may stand for the table, and may have been loaded before a loop.
#include "arch/x86_64/hooks.h"

#include "arch/x86_64/instruction.h"

// How many instructions back a register's value is sought: on the straight path to the jump, and
// anywhere in the function.
enum {
	NEAR = 40,
	FAR = 4096
};

struct operation {
	uint32_t index;
	uint64_t next;
	struct rk_x86_instruction x;
};

static bool decode_at(const struct rk_listing *listing, uint32_t index, struct operation *out)
{
	if (!rk_x86_decode(rk_str_skip(listing->code, listing->offsets[index]), &out->x))
		return false;
	out->index = index;
	out->next = listing->address + listing->offsets[index] + out->x.insn.length;
	return true;
}

static bool writes(const struct operation *op, ZydisRegister reg)
{
	const ZydisDecodedOperand *first = &op->x.operands[0];
	return op->x.insn.operand_count_visible && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
	       rk_x86_whole(first->reg.value) == rk_x86_whole(reg);
}

// Decodes the instruction that runs straight into the one at `index`.
static bool step_back(const struct rk_listing *listing, uint32_t index, struct operation *out)
{
	return index && decode_at(listing, index - 1, out) &&
	       out->x.insn.mnemonic != ZYDIS_MNEMONIC_JMP &&
	       out->x.insn.mnemonic != ZYDIS_MNEMONIC_RET;
}

static bool find_writer(const struct rk_listing *listing, uint32_t before, ZydisRegister reg,
			struct operation *out)
{
	for (uint32_t index = before; before - index < NEAR && step_back(listing, index, out);
	     index--) {
		if (out->x.insn.mnemonic == ZYDIS_MNEMONIC_CALL &&
		    rk_x86_whole(reg) == ZYDIS_REGISTER_RAX)
			return false;
		if (!writes(out, reg))
			continue;
		if (out->x.insn.mnemonic != ZYDIS_MNEMONIC_MOV ||
		    out->x.operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER)
			return true;
		reg = out->x.operands[1].reg.value;
	}
	return false;
}

// The address that `op` puts in its register, or 0.
static uint64_t loaded_address(const struct operation *op)
{
	const ZydisDecodedOperand *source = &op->x.operands[1];
	if (op->x.insn.mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RIP)
		return op->next + (uint64_t)source->mem.disp.value;
	if (op->x.insn.mnemonic == ZYDIS_MNEMONIC_MOV &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return source->imm.value.u > UINT16_MAX ? source->imm.value.u : 0;
	return 0;
}

static void add_guess(struct rk_table_shape *shape, uint64_t address)
{
	for (uint32_t i = 0; i < shape->num_addresses; i++)
		if (shape->address[i] == address)
			return;
	if (address && shape->num_addresses < RK_MAX_TABLE_GUESSES)
		shape->address[shape->num_addresses++] = address;
}

static void guess_from(const struct rk_listing *listing, uint32_t index, ZydisRegister reg,
		       struct rk_table_shape *out)
{
	// A load of an address takes 5 to 7 bytes, which spares decoding most instructions.
	uint32_t end = index + 1 < listing->count ? listing->offsets[index + 1]
						  : (uint32_t)listing->code.len;
	struct operation op;
	if (end - listing->offsets[index] - 5 < 3 && decode_at(listing, index, &op) &&
	    writes(&op, reg))
		add_guess(out, loaded_address(&op));
}

static void find_base(const struct rk_listing *listing, uint32_t before, ZydisRegister reg,
		      struct rk_table_shape *out)
{
	struct operation op;
	if (find_writer(listing, before, reg, &op) && loaded_address(&op)) {
		out->near_jump = true;
		add_guess(out, loaded_address(&op));
		return;
	}
	for (uint32_t k = 1;
	     k <= RK_MIN(before, FAR) && out->num_addresses < RK_MAX_TABLE_GUESSES / 2; k++)
		guess_from(listing, before - k, reg, out);
	// What an interpreter keeps in a register throughout, it loads at its start.
	for (uint32_t index = 0; index < RK_MIN(listing->count, FAR); index++)
		guess_from(listing, index, reg, out);
}

// The number of entries that `cmp $n; ja` before the load allows, or 0.
static uint32_t find_bound(const struct rk_listing *listing, uint32_t load)
{
	struct operation op;
	bool checked = false;
	for (uint32_t index = load; load - index < NEAR / 4 && step_back(listing, index, &op);
	     index--) {
		if (op.x.insn.meta.category == ZYDIS_CATEGORY_COND_BR) {
			if (checked || op.x.insn.mnemonic != ZYDIS_MNEMONIC_JNBE)
				return 0;
			checked = true;
		} else if (checked && op.x.insn.cpu_flags && op.x.insn.cpu_flags->modified) {
			const ZydisDecodedOperand *limit = &op.x.operands[1];
			bool compares = op.x.insn.mnemonic == ZYDIS_MNEMONIC_CMP &&
					limit->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
			return compares && limit->imm.value.u < INT32_MAX
				       ? (uint32_t)limit->imm.value.u + 1
				       : 0;
		}
	}
	return 0;
}

static bool read_from(const struct rk_listing *listing, const struct operation *load,
		      const ZydisDecodedOperand *entry, struct rk_table_shape *out)
{
	if (entry->type != ZYDIS_OPERAND_TYPE_MEMORY || entry->mem.base == ZYDIS_REGISTER_RIP)
		return false;
	out->bound = find_bound(listing, load->index);
	if (entry->mem.disp.value > UINT16_MAX && !out->relative) {
		out->near_jump = true;
		add_guess(out, (uint64_t)entry->mem.disp.value);
	} else if (entry->mem.base && entry->mem.index && !entry->mem.disp.value) {
		// Unoptimized code scales the index itself, and may put the table in either place.
		if (entry->mem.scale == 1)
			find_base(listing, load->index, entry->mem.index, out);
		if (!out->near_jump)
			find_base(listing, load->index, entry->mem.base, out);
	}
	return out->num_addresses > 0;
}

static bool read_relative(const struct rk_listing *listing, const struct operation *sum,
			  struct rk_table_shape *out)
{
	out->relative = out->is_signed = true;
	out->entry_size = 4;
	for (unsigned side = 0; side < 2; side++) {
		struct operation load;
		if (!find_writer(listing, sum->index, sum->x.operands[side].reg.value, &load))
			continue;
		bool loads = load.x.insn.mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
			     load.x.insn.mnemonic == ZYDIS_MNEMONIC_MOV;
		if (loads && read_from(listing, &load, &load.x.operands[1], out))
			return true;
	}
	return false;
}

bool rk_x86_find_table(const struct rk_listing *listing, uint32_t index, struct rk_table_shape *out)
{
	*out = (struct rk_table_shape){.entry_size = 8};
	struct operation jump, writer;
	if (!decode_at(listing, index, &jump))
		return false;
	if (jump.x.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		return read_from(listing, &jump, &jump.x.operands[0], out);
	if (!find_writer(listing, index, jump.x.operands[0].reg.value, &writer))
		return false;
	if (writer.x.insn.mnemonic == ZYDIS_MNEMONIC_MOV)
		return read_from(listing, &writer, &writer.x.operands[1], out);
	return writer.x.insn.mnemonic == ZYDIS_MNEMONIC_ADD &&
	       writer.x.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       read_relative(listing, &writer, out);
}
