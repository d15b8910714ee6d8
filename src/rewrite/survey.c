// Decides which functions can move. The old code stays, and only a jump is written over its entry.
// So a move is safe if every instruction can be placed elsewhere, the tables that describe it can
// be said again, and nothing that still runs needs the bytes under that jump.
#include "rewrite/parts.h"

enum {
	MAX_CASES = UINT16_MAX - 1
};

struct survey {
	struct rk_rewriter *rewriter;
	const struct rk_binary *binary;
	atomic_bool *entered; // [function] other code jumps into it, or runs into it, off its start
	bool mostly_described; // by unwind tables
};

static void find_side_entries(void *context, struct rk_worker *worker, uint32_t f)
{
	(void)worker;
	const struct survey *s = context;
	const struct rk_body *body = s->binary->bodies[f];
	for (uint32_t i = 0; body && i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (insn->callee == RK_NONE)
			continue;
		uint32_t owner = rk_binary_function(s->binary, insn->callee)->owner;
		if (insn->skips_entry || owner != insn->callee)
			s->entered[owner] = true;
	}
}

// The function's own bytes, and the padding behind them.
static uint64_t room_at(const struct survey *s, uint32_t f)
{
	const struct rk_function *function = rk_binary_function(s->binary, f);
	struct rk_str code = rk_elf_bytes_at(&s->binary->elf, function->address);
	if (f + 1 < rk_binary_num_functions(s->binary))
		code = rk_str_head(code, function[1].address - function->address);
	return rk_is_padding(rk_str_skip(code, function->size)) ? code.len : function->size;
}

static const char *check_branches(const struct survey *s, uint32_t f, uint64_t patch_end)
{
	const struct rk_body *body = s->binary->bodies[f];
	bool old_code_runs = false, needs_patched_bytes = false;
	uint32_t cases = 0;
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		const struct rk_insn *last = rk_block_last(body, b);
		uint32_t offset = body->insns[body->blocks[b].first_insn].offset;
		for (uint32_t k = body->incoming.first[b]; k < body->incoming.first[b + 1]; k++) {
			uint32_t kind = body->edges[body->incoming.item[k]].kind;
			needs_patched_bytes |= offset > s->rewriter->functions[f].patch &&
					       offset < patch_end && kind != RK_EDGE_FALL &&
					       kind != RK_EDGE_NOT_TAKEN;
			if (kind == RK_EDGE_TABLE || kind == RK_EDGE_GUESS) {
				cases++;
				break;
			}
		}
		old_code_runs |= last->kind == RK_INSN_INDIRECT_JUMP &&
				 !(rk_block_degree(body, b) &&
				   body->edges[body->blocks[b].first_edge].kind == RK_EDGE_TABLE);
		if ((last->kind != RK_INSN_BRANCH && last->kind != RK_INSN_JUMP) ||
		    last->callee != RK_NONE)
			continue;
		uint64_t address = rk_insn_address(s->binary, f, (uint32_t)(last - body->insns)),
			 target = rk_elf_decode(&s->binary->elf, address).target;
		uint32_t holder = rk_symbols_function_at(&s->binary->symbols, target);
		if (!rk_branch_can_move(rk_elf_bytes_at(&s->binary->elf, address)))
			return "it starts a hardware transaction";
		if (holder != RK_NONE && rk_binary_function(s->binary, holder)->owner == f &&
		    rk_insn_at_address(s->binary, f, target) == RK_NONE)
			return "it jumps into the middle of an instruction";
	}
	if (cases > MAX_CASES)
		return "its jump tables have over 65,534 targets";
	return old_code_runs && needs_patched_bytes
		       ? "it has a jump with unknown targets, and a loop in its first bytes"
		       : NULL;
}

static const char *check_calls(const struct survey *s, uint32_t f)
{
	const struct rk_body *body = s->binary->bodies[f];
	for (uint32_t i = 0; i < body->num_insns; i++)
		if (body->insns[i].callee != RK_NONE &&
		    rk_str_starts(
			    rk_str(rk_binary_function(s->binary, body->insns[i].callee)->name),
			    "__morestack"))
			return "it splits its stack";
	return NULL;
}

static bool check_catches(struct rk_arena *scratch, const struct survey *s, uint32_t f,
			  const struct rk_unwind_entry *entry)
{
	const struct rk_body *body = s->binary->bodies[f];
	struct rk_catches catches;
	if (!entry->common.personality.address ||
	    !rk_catches_read(scratch, &s->binary->elf, entry, &catches))
		return false;
	rk_each (site, &catches.sites) {
		if (!site->pad)
			continue;
		uint32_t insn = rk_insn_at_address(s->binary, f, site->pad);
		if (insn == RK_NONE)
			return false;
		const struct rk_block *block = &body->blocks[body->insns[insn].block];
		if (block->first_insn != insn || !(block->flags & RK_BLOCK_PAD))
			return false;
	}
	return true;
}

static struct rk_frame_base base_of(const struct rk_unwind_row *row)
{
	bool simple = !row->base_expression.len && row->base_offset == (int32_t)row->base_offset;
	return (struct rk_frame_base){simple ? rk_dwarf_register(row->base_register) : RK_NONE,
				      (int32_t)row->base_offset};
}

static const char *check_tables(struct rk_arena *arena, const struct survey *s, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	struct rk_moved *moved = &s->rewriter->functions[f];
	rk_unwind_rows rows = {0};
	uint32_t undescribed = 0;
	for (uint32_t p = f; p != RK_NONE; p = rk_binary_function(s->binary, p)->next_part) {
		const struct rk_function *part = rk_binary_function(s->binary, p);
		const struct rk_unwind_entry *entry = rk_unwind_find(
			&s->rewriter->unwind, part->address, part->address + part->size);
		if (!entry) {
			undescribed++;
			continue;
		}
		if (entry->start != part->address || !rk_unwind_run(&scratch, entry, &rows))
			return "its unwind table is of an unusual kind";
		if (entry->exception_table && !check_catches(&scratch, s, f, entry))
			return "its exception table is of an unusual kind";
	}
	// Where compilers wrote the tables, what has none is assembly and may well be data.
	if (undescribed && (rows.len || s->mostly_described))
		return "it has no unwind table";
	if (rows.len && (rows.data[0].base_register != RK_DWARF_STACK_POINTER ||
			 rows.data[0].base_offset != RK_FRAME_AT_ENTRY))
		return "it starts inside another function's frame";
	rk_unwind_sort(&rows);
	rk_each (row, &rows)
		rk_push(&scratch, &moved->frames,
			(struct rk_frame_change){row->address, base_of(row)});
	rk_vec_keep(arena, &moved->frames);
	return NULL;
}

static const char *find_obstacle(struct rk_arena *arena, const struct survey *s, uint32_t f)
{
	const struct rk_function *function = rk_binary_function(s->binary, f);
	struct rk_moved *moved = &s->rewriter->functions[f];
	if (!s->binary->bodies[f])
		return "some of its bytes are not instructions";
	if (s->entered[f])
		return "it is entered in the middle";
	if (strstr(function->name, ".cold"))
		return "it is a cold part whose function was not found";
	moved->patch = rk_landing_size(rk_elf_bytes_at(&s->binary->elf, function->address));
	uint32_t patch_end = moved->patch + RK_PATCH_SIZE;
	if (function->size < patch_end && room_at(s, f) < patch_end)
		return "it is shorter than a jump";
	const char *obstacle = check_branches(s, f, patch_end);
	if (!obstacle)
		obstacle = check_calls(s, f);
	return obstacle ? obstacle : check_tables(arena, s, f);
}

static void survey_function(void *context, struct rk_worker *worker, uint32_t f)
{
	const struct survey *s = context;
	if (s->rewriter->functions[f].chosen)
		s->rewriter->functions[f].obstacle = find_obstacle(&worker->arena, s, f);
}

void rk_survey(struct rk_rewriter *rewriter)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = rewriter->binary;
	uint32_t count = rk_binary_num_functions(binary), bodies = 0, described = 0;
	for (uint32_t f = 0; f < count; f++) {
		uint64_t address = binary->symbols.addresses[f];
		bodies += binary->bodies[f] != NULL;
		described += binary->bodies[f] &&
			     rk_unwind_find(&rewriter->unwind, address, address + 1);
	}
	struct survey s = {rewriter, binary, rk_arena_array(&scratch, atomic_bool, count),
			   described > 1 && described > bodies / 8};
	rk_pool_run(binary->pool, "following jumps", count, find_side_entries, &s);
	// A second name may be a second way in, for any program that links to it.
	rk_each (symbol, &binary->symbols.names)
		if (symbol->offset && symbol->offset < RK_PATCH_SIZE + 4)
			s.entered[rk_binary_function(binary, symbol->function)->owner] = true;
	rk_pool_run(binary->pool, "checking functions", count, survey_function, &s);
}
