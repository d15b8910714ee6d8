// Reads jump tables. The architecture says where a jump's table may be. A table then ends at its
// range check, at the next table, or at the first entry that is no instruction of this function.
#include "base/cursor.h"
#include "binary/decode.h"

enum {
	// Jumps times targets, as in a threaded interpreter. Tables past this are left unread.
	MAX_CASES = 1 << 22,
	COMPACT_ENTRY = 2,  // bytes, at most
	MAX_COMPACT = 1024, // entries of such a table, if it has no range check
	MAX_DOUBTFUL = 8,   // of those that lead into a block, since one led to unreached code
};

struct site {
	uint32_t jump;
	struct rk_table_shape shape;
	uint64_t table; // the address chosen, or 0
	bool certain;
};

typedef RK_VEC(struct site) site_list;

static uint64_t read_entry(const struct rk_draft *draft, const struct rk_table_shape *shape,
			   uint64_t table, uint64_t index)
{
	uint64_t address = table + index * shape->entry_size;
	uint32_t relocated =
		shape->relative ? RK_NONE : rk_map_get(&draft->symbols->relocated, address);
	if (relocated != RK_NONE)
		return draft->symbols->relocated_values.data[relocated];
	struct rk_cursor bytes = rk_cursor(rk_elf_bytes_at(draft->elf, address));
	uint64_t entry = rk_cursor_int(&bytes, shape->entry_size, shape->is_signed);
	return shape->relative ? (shape->origin ?: table) + (entry << shape->shift) : entry;
}

// A case that cannot happen points just past the code.
static bool is_end_of_part(const struct rk_draft *draft, uint64_t address)
{
	const struct rk_function *functions = draft->symbols->functions.data;
	for (uint32_t f = draft->function; f != RK_NONE; f = functions[f].next_part)
		if (address == functions[f].address + functions[f].size)
			return true;
	return false;
}

// The function's own start is no case: a table that holds it is one of functions.
static uint32_t case_at(const struct rk_draft *draft, uint64_t address)
{
	uint32_t insn = rk_part_insn_at(draft->symbols, draft->body, address);
	return insn ? insn : RK_NONE;
}

static bool looks_like_table(const struct rk_draft *draft, const struct rk_table_shape *shape,
			     uint64_t table)
{
	// One entry of a compact table proves little.
	uint32_t checked = shape->entry_size <= COMPACT_ENTRY ? RK_MAX(shape->bound, 1) : 1;
	for (uint32_t index = 0; index < RK_MIN(checked, MAX_COMPACT); index++) {
		uint64_t address = read_entry(draft, shape, table, index);
		if (case_at(draft, address) == RK_NONE && !is_end_of_part(draft, address))
			return false;
	}
	return true;
}

static void find_sites(const struct rk_draft *draft, const struct rk_function *part,
		       site_list *sites)
{
	const struct rk_body *body = draft->body;
	uint32_t first = rk_body_insn_from(body, part->base),
		 end = rk_body_insn_from(body, part->base + part->size);
	struct rk_listing listing = {
		rk_str_head(rk_elf_bytes_at(draft->elf, part->address), part->size), part->address,
		NULL, end - first};
	for (uint32_t i = first; i < end; i++) {
		if (body->insns[i].kind != RK_INSN_INDIRECT_JUMP)
			continue;
		if (!listing.offsets) {
			uint32_t *offsets = rk_arena_array(draft->scratch, uint32_t, listing.count);
			for (uint32_t k = 0; k < listing.count; k++)
				offsets[k] = body->insns[first + k].offset - part->base;
			listing.offsets = offsets;
		}
		struct site site = {.jump = i};
		if (draft->elf->arch->find_table(&listing, i - first, &site.shape))
			rk_push(draft->scratch, sites, site);
	}
}

// Of the guesses that hold up, one that no other jump has for certain is the likeliest.
static void choose_table(const struct rk_draft *draft, struct site *site, const rk_keys *claimed)
{
	uint32_t plausible = 0, unclaimed = 0;
	for (uint32_t i = 0; i < site->shape.num_addresses; i++) {
		uint64_t address = site->shape.address[i];
		if (!looks_like_table(draft, &site->shape, address))
			continue;
		bool is_free = rk_keys_find(claimed->data, claimed->len, address) == RK_NONE;
		if (!plausible || (is_free && !unclaimed))
			site->table = address;
		plausible++;
		unclaimed += is_free;
	}
	site->certain = plausible == 1 || unclaimed == 1;
}

// Marks the instructions that a direct jump goes to.
static bool *find_jumped_to(const struct rk_draft *draft)
{
	bool *jumped_to = rk_arena_array(draft->scratch, bool, draft->body->num_insns);
	for (uint32_t i = 0; i < draft->body->num_insns; i++) {
		uint32_t target = draft->target[i] ? case_at(draft, draft->target[i]) : RK_NONE;
		if (target != RK_NONE)
			jumped_to[target] = true;
	}
	return jumped_to;
}

static bool is_fallen_into(const struct rk_body *body, uint32_t insn)
{
	while (insn > 1 && body->insns[insn - 1].kind == RK_INSN_NOP)
		insn--;
	return body->insns[insn - 1].kind <= RK_INSN_BRANCH;
}

// Nearly any byte passes for an entry of a compact table, so the bytes behind one do too. With no
// range check, it ends after the last entry that leads to code which nothing else reaches, and
// after those behind that which lead to the start of a block.
static uint64_t compact_length(const struct rk_draft *draft, const struct site *site, uint64_t most,
			       bool *reached)
{
	uint64_t length = 0, doubtful = 0;
	for (uint64_t index = 0; index < most && doubtful < MAX_DOUBTFUL; index++) {
		uint64_t address = read_entry(draft, &site->shape, site->table, index);
		uint32_t target = case_at(draft, address);
		if (target == RK_NONE && !is_end_of_part(draft, address))
			break;
		bool starts_block = target == RK_NONE || reached[target] ||
				    !is_fallen_into(draft->body, target);
		if (target != RK_NONE && starts_block && !reached[target]) {
			reached[target] = true;
			doubtful = 0;
		}
		doubtful += !starts_block;
		length = doubtful ? length : index + 1;
	}
	return length;
}

static void read_table(const struct rk_draft *draft, const struct site *site, const rk_keys *tables,
		       uint32_t *last_jump, bool **reached, rk_case_list *cases)
{
	uint64_t entries = site->shape.bound ? site->shape.bound : UINT32_MAX;
	uint32_t next = rk_keys_lower_bound(tables->data, tables->len, site->table + 1);
	if (next < tables->len)
		entries = RK_MIN(entries,
				 (tables->data[next] - site->table) / site->shape.entry_size);
	if (!site->shape.bound && site->shape.entry_size <= COMPACT_ENTRY) {
		*reached = *reached ?: find_jumped_to(draft);
		entries = compact_length(draft, site, RK_MIN(entries, MAX_COMPACT), *reached);
	}
	for (uint64_t index = 0; index < entries; index++) {
		uint64_t address = read_entry(draft, &site->shape, site->table, index);
		uint32_t target = case_at(draft, address);
		if (target == RK_NONE && !is_end_of_part(draft, address))
			break;
		if (target != RK_NONE && *reached)
			(*reached)[target] = true;
		if (target != RK_NONE && last_jump[target] != site->jump) {
			last_jump[target] = site->jump;
			rk_push(draft->scratch, cases,
				(struct rk_case){site->jump, target, site->certain});
		}
	}
}

rk_case_list rk_find_cases(const struct rk_draft *draft)
{
	const struct rk_function *functions = draft->symbols->functions.data;
	site_list sites = {0};
	rk_case_list cases = {0};
	for (uint32_t f = draft->function; f != RK_NONE; f = functions[f].next_part)
		find_sites(draft, &functions[f], &sites);
	if (!sites.len)
		return cases;
	rk_keys claimed = {0}, tables = {0};
	rk_each (site, &sites)
		if (site->shape.near_jump)
			rk_push(draft->scratch, &claimed, site->shape.address[0]);
	claimed.len = rk_keys_unique(claimed.data, claimed.len);
	rk_each (site, &sites) {
		choose_table(draft, site, &claimed);
		rk_push(draft->scratch, &tables, site->table);
	}
	tables.len = rk_keys_unique(tables.data, tables.len);
	uint32_t *last_jump = rk_arena_ids(draft->scratch, draft->body->num_insns);
	bool *reached = NULL;
	rk_each (site, &sites)
		if (site->table && cases.len < MAX_CASES)
			read_table(draft, site, &tables, last_jump, &reached, &cases);
	return cases;
}
