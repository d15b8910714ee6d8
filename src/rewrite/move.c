// Writes one function's new code, block by block in the old order. Blocks that were aligned are
// aligned again.
//
// Code on an edge goes in line where the edge falls through. Else it goes before the target, if
// that has no other way in. Else a branch that goes back is turned round to skip the code, and one
// that goes forward leads to it out of line.
#include "arch/x86_64/dispatch.h"
#include "binary/reach.h"
#include "rewrite/parts.h"
#include "rewrite/rewriter.h"

struct mover {
	struct rk_arena *scratch;
	const struct rk_binary *binary;
	const struct rk_inserter *inserter;
	struct rk_moved *moved;
	const struct rk_body *body;
	struct rk_code *code;
	struct rk_point point; // what all points share
	struct rk_liveness liveness;
	uint64_t *address;	    // [insn]
	bool *reached;		    // [block]
	uint32_t *only_edge;	    // [block] the jump that is the only way to it, or RK_NONE
	struct rk_target *arrivals; // [block] before the code of that edge
	uint32_t *case_number;	    // [block] from 1, if an indirect jump leads to it
	uint32_t num_cases;
	RK_VEC(struct rk_case_range) ranges;
	struct rk_map *pads; // [piece] the label of each landing pad that it uses, by old address
};

static uint32_t first_insn(const struct mover *m, uint32_t block)
{
	return m->body->blocks[block].first_insn;
}

// Returns whether any code came of it.
static bool insert(struct mover *m, enum rk_point_kind kind, uint32_t index, uint32_t insn,
		   rk_regs live)
{
	rk_code_origin(m->code, m->address[insn], true);
	uint64_t before = rk_code_here(m->code);
	struct rk_point point = m->point;
	point.kind = kind;
	point.index = index;
	point.insn = insn;
	point.live = live;
	m->inserter->insert(m->inserter->context, m->code, &point);
	return rk_code_here(m->code) != before;
}

static bool insert_on_edge(struct mover *m, uint32_t edge, uint32_t insn)
{
	return insert(m, RK_ON_EDGE, edge, insn, rk_live_on_edge(&m->liveness, edge));
}

static struct rk_target block_label(const struct mover *m, uint32_t block)
{
	return rk_code_block(m->code, m->point.copy, block);
}

static struct rk_target outside(const struct mover *m, uint64_t address)
{
	uint32_t f = rk_symbols_function_at(&m->binary->symbols, address);
	if (f == RK_NONE || m->binary->symbols.addresses[f] != address)
		return rk_to_address(address);
	bool follows =
		m->point.copy && m->inserter->follows_caller && m->inserter->follows_caller[f];
	return (struct rk_target){follows ? RK_TO_SECOND_COPY : RK_TO_FUNCTION, f};
}

// Where a jump goes: along an edge, or out of the body if that is RK_NONE.
struct way {
	uint32_t insn, edge;
	struct rk_target target;
};

static struct way way_along(const struct mover *m, uint32_t insn, uint32_t edge)
{
	uint32_t to = m->body->edges[edge].to;
	return (struct way){insn, edge,
			    m->only_edge[to] == edge ? m->arrivals[to] : block_label(m, to)};
}

static bool insert_on_way(struct mover *m, const struct way *way)
{
	if (way->edge == RK_NONE)
		return insert(m, RK_ON_LEAVING, way->insn, way->insn,
			      rk_live_before(&m->liveness, way->insn));
	return m->only_edge[m->body->edges[way->edge].to] != way->edge &&
	       insert_on_edge(m, way->edge, way->insn);
}

// Writes out of line what has to happen on the way, and returns where the way starts.
static struct rk_target write_detour(struct mover *m, const struct way *way,
				     const struct rk_x86_room *room)
{
	struct rk_target label = rk_code_label(m->code);
	rk_code_aside(m->code);
	uint64_t start = rk_code_here(m->code);
	rk_code_bind(m->code, label);
	rk_x86_close_room(m->code, room);
	if (insert_on_way(m, way) || room->stack_inside) {
		rk_code_jump(m->code, RK_X86_ALWAYS, way->target);
	} else {
		rk_code_rewind(m->code, start);
		label = way->target;
	}
	rk_code_resume(m->code);
	return label;
}

static void write_jump(struct mover *m, const struct way *way)
{
	insert_on_way(m, way);
	rk_code_origin(m->code, m->address[way->insn], false);
	rk_code_jump(m->code, RK_X86_ALWAYS, way->target);
}

static void write_branch(struct mover *m, const struct way *way, struct rk_str bytes,
			 bool goes_back)
{
	uint32_t condition = rk_branch_condition(bytes);
	if (condition != RK_NONE && !goes_back) {
		rk_code_jump(m->code, condition, write_detour(m, way, &(struct rk_x86_room){0}));
		return;
	}
	struct rk_target skip = rk_code_label(m->code);
	uint64_t start = rk_code_here(m->code);
	if (condition == RK_NONE)
		rk_copy_odd_branch(m->code, bytes, skip);
	else
		rk_code_jump(m->code, condition ^ 1, skip);
	if (insert_on_way(m, way) || condition == RK_NONE) {
		rk_code_jump(m->code, RK_X86_ALWAYS, way->target);
		rk_code_bind(m->code, skip);
	} else {
		rk_code_rewind(m->code, start);
		rk_code_jump(m->code, condition, way->target);
	}
}

static void write_direct(struct mover *m, uint32_t i, struct rk_str bytes, uint64_t target)
{
	uint32_t block = m->body->insns[i].block, edge = rk_block_jump_edge(m->body, block);
	struct way way = {i, RK_NONE, outside(m, target)};
	if (edge != RK_NONE && m->body->edges[edge].kind != RK_EDGE_NOT_TAKEN) {
		way = way_along(m, i, edge);
	} else if (edge != RK_NONE) {
		// It goes to the next block, or just past the end for a case that cannot happen.
		struct rk_target next = target == m->address[i + 1] ? rk_code_label(m->code)
								    : rk_to_address(target);
		if (rk_branch_condition(bytes) != RK_NONE)
			rk_code_jump(m->code, rk_branch_condition(bytes), next);
		else
			rk_copy_odd_branch(m->code, bytes, next);
		if (next.kind == RK_TO_LABEL)
			rk_code_bind(m->code, next);
		return;
	}
	if (m->body->insns[i].kind == RK_INSN_JUMP)
		write_jump(m, &way);
	else
		write_branch(m, &way, bytes, edge != RK_NONE && m->body->edges[edge].to <= block);
}

static void write_leaving(struct mover *m, uint32_t i, struct rk_str bytes, rk_regs live)
{
	insert(m, RK_ON_LEAVING, i, i, live);
	rk_code_origin(m->code, m->address[i], false);
	rk_copy_instruction(m->code, bytes, m->address[i]);
}

static void write_indirect_jump(struct mover *m, uint32_t i, struct rk_str bytes)
{
	uint32_t block = m->body->insns[i].block;
	if (!rk_block_degree(m->body, block)) {
		write_leaving(m, i, bytes, rk_live_before(&m->liveness, i) & ~RK_REGS_FLAGS);
		return;
	}
	struct rk_dispatch dispatch = {rk_x86_target_of(bytes, m->address[i]),
				       m->ranges.data,
				       m->ranges.len,
				       rk_code_label(m->code),
				       rk_code_label(m->code),
				       !m->binary->elf.position_independent &&
					       m->binary->elf.high < INT32_MAX / 2};
	struct rk_x86_room room =
		rk_dispatch_write(m->code, &dispatch, rk_live_before(&m->liveness, i));
	struct rk_target *ways = rk_arena_array(m->scratch, struct rk_target, m->num_cases + 1);
	for (uint32_t c = 0; c <= m->num_cases; c++)
		ways[c] = dispatch.miss;
	rk_each_edge (e, m->body, block) {
		struct way way = way_along(m, i, e);
		ways[m->case_number[m->body->edges[e].to]] = write_detour(m, &way, &room);
	}
	rk_code_aside(m->code);
	rk_code_bind(m->code, dispatch.miss);
	rk_x86_close_room(m->code, &room);
	write_leaving(m, i, bytes, RK_REGS_ALL);
	rk_code_resume(m->code);

	uint32_t fragment = rk_code_selected(m->code);
	rk_code_select(m->code, m->moved->num_pieces);
	rk_code_bind(m->code, dispatch.table);
	for (uint32_t c = 0; c <= m->num_cases; c++)
		rk_dispatch_write_entry(m->code, &dispatch, ways[c]);
	rk_code_select(m->code, fragment);
}

static bool runs_on(const struct mover *m, uint32_t i)
{
	return m->body->insns[i].kind <= RK_INSN_BRANCH;
}

// `code` starts with the instruction. Returns its length.
static uint32_t write_instruction(struct mover *m, uint32_t i, struct rk_str code, bool is_last)
{
	struct rk_decoded decoded;
	m->binary->elf.arch->decode(code, m->address[i], &decoded);
	struct rk_str bytes = rk_str_head(code, decoded.length);
	insert(m, RK_BEFORE, i, i, rk_live_before(&m->liveness, i));
	rk_code_origin(m->code, m->address[i], false);
	switch (decoded.kind) {
	case RK_INSN_NOP:
		break;
	case RK_INSN_CALL:
		if (decoded.target)
			rk_x86_call(m->code, outside(m, decoded.target));
		else
			rk_copy_instruction(m->code, bytes, m->address[i]);
		// What follows a call that never returns may belong to another frame.
		insert(m, RK_AFTER_CALL, i, i,
		       is_last ? RK_REGS_ALL & ~RK_REGS_FLAGS
			       : rk_live_before(&m->liveness, i + 1));
		break;
	case RK_INSN_BRANCH:
	case RK_INSN_JUMP:
		write_direct(m, i, bytes, decoded.target);
		break;
	case RK_INSN_INDIRECT_JUMP:
		write_indirect_jump(m, i, bytes);
		break;
	case RK_INSN_RETURN:
		write_leaving(m, i, bytes, rk_live_before(&m->liveness, i));
		break;
	default:
		rk_copy_instruction(m->code, bytes, m->address[i]);
	}
	return decoded.length;
}

static void write_block(struct mover *m, uint32_t block)
{
	uint32_t first = first_insn(m, block), last = first_insn(m, block + 1) - 1, length = 0;
	uint32_t next = runs_on(m, last) ? rk_block_next_edge(m->body, block) : RK_NONE;
	if (!m->point.copy && first && m->body->insns[first - 1].kind == RK_INSN_NOP)
		rk_code_align(m->code);
	if (m->only_edge[block] != RK_NONE) {
		rk_code_bind(m->code, m->arrivals[block]);
		insert_on_edge(m, m->only_edge[block], first);
	}
	rk_code_bind(m->code, block_label(m, block));
	struct rk_str code = rk_elf_bytes_at(&m->binary->elf, m->address[first]);
	for (uint32_t i = first; i <= last; i++) {
		length = write_instruction(m, i, code, i == last && next == RK_NONE);
		code = rk_str_skip(code, length);
	}
	if (next != RK_NONE) {
		insert_on_edge(m, next, last + 1);
	} else if (runs_on(m, last)) {
		insert(m, RK_ON_LEAVING, last, last, RK_REGS_ALL);
		rk_code_jump(m->code, RK_X86_ALWAYS, outside(m, m->address[last] + length));
	}
}

// The unwinder can only land in the piece that it unwinds, so each has its own way to a pad.
static void write_pads(struct mover *m, uint32_t index)
{
	struct rk_moved_part *piece = &m->moved->pieces[index];
	if (!piece->old_entry || !piece->old_entry->exception_table)
		return;
	rk_catches_read(m->scratch, &m->binary->elf, piece->old_entry, &piece->catches);
	rk_each (site, &piece->catches.sites) {
		if (!site->pad || rk_map_get(&m->pads[index], site->pad) != RK_NONE)
			continue;
		uint32_t insn = rk_insn_at_address(m->binary, m->point.function, site->pad),
			 block = m->body->insns[insn].block;
		struct rk_target label = rk_code_label(m->code);
		rk_map_add(m->scratch, &m->pads[index], site->pad, (uint32_t)label.value);
		rk_code_aside(m->code);
		// An offset of 0 would mean that there is no pad.
		if (m->pads[index].len == 1)
			rk_code_bytes(m->code, &(uint8_t){RK_TRAP_BYTE}, 1);
		rk_code_bind(m->code, label);
		insert(m, RK_AT_PAD, block, insn, rk_live_before(&m->liveness, insn));
		rk_code_jump(m->code, RK_X86_ALWAYS, block_label(m, block));
		rk_code_resume(m->code);
	}
}

static void write_piece(struct mover *m, uint32_t index)
{
	const struct rk_function *part =
		rk_binary_function(m->binary, m->moved->pieces[index].part);
	uint32_t first = rk_body_insn_from(m->body, part->base),
		 end = rk_body_insn_from(m->body, part->base + part->size);
	rk_code_select(m->code, index);
	rk_code_origin(m->code, part->address, true);
	if (!index)
		insert(m, RK_AT_OLD_ENTRY, 0, 0, rk_live_before(&m->liveness, 0) & ~RK_REGS_FLAGS);
	if (!part->base) {
		rk_code_bind(m->code, rk_code_entry(m->code, m->point.copy));
		insert(m, RK_AT_ENTRY, 0, 0, rk_live_before(&m->liveness, 0) & ~RK_REGS_FLAGS);
	}
	for (uint32_t i = first; i < end; i = first_insn(m, m->body->insns[i].block + 1))
		if (m->reached[m->body->insns[i].block])
			write_block(m, m->body->insns[i].block);
	write_pads(m, index);
}

static void study_ways_in(struct mover *m)
{
	const struct rk_body *body = m->body;
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		uint32_t ways = !b || body->blocks[b].flags & RK_BLOCK_PAD, jump = RK_NONE;
		for (uint32_t k = body->incoming.first[b]; k < body->incoming.first[b + 1]; k++) {
			const struct rk_edge *edge = &body->edges[body->incoming.item[k]];
			if (!m->reached[edge->from])
				continue;
			bool indirect = edge->kind == RK_EDGE_TABLE || edge->kind == RK_EDGE_GUESS;
			if (indirect && !m->case_number[b])
				m->case_number[b] = ++m->num_cases;
			if (indirect || edge->kind == RK_EDGE_TAKEN)
				jump = body->incoming.item[k];
			ways++;
		}
		m->only_edge[b] = ways == 1 ? jump : RK_NONE;
	}
}

// A jump may aim at a case's padding, or at what follows that.
static void write_case_numbers(struct mover *m, const struct rk_function *part)
{
	uint16_t *numbers = rk_arena_array(m->scratch, uint16_t, part->size + 4);
	uint32_t low = part->size, high = 0;
	for (uint32_t i = rk_body_insn_from(m->body, part->base);
	     i < m->body->num_insns && m->body->insns[i].offset - part->base < part->size; i++) {
		const struct rk_insn *insn = &m->body->insns[i];
		uint32_t at = insn->offset - part->base;
		if (!m->case_number[insn->block] ||
		    (i != first_insn(m, insn->block) &&
		     (insn[-1].kind != RK_INSN_NOP || !numbers[insn[-1].offset - part->base])))
			continue;
		numbers[at] = (uint16_t)m->case_number[insn->block];
		low = RK_MIN(low, at);
		high = at + 1;
	}
	if (!high)
		return;
	struct rk_case_range range = {part->address + low, high - low, rk_code_label(m->code)};
	rk_push(m->scratch, &m->ranges, range);
	rk_code_select(m->code, m->moved->num_pieces);
	rk_code_bind(m->code, range.numbers);
	rk_code_bytes(m->code, numbers + low, rk_round_up(range.size, 4) * sizeof(*numbers));
}

static void translate_catches(struct rk_arena *arena, const struct mover *m, uint32_t index)
{
	const struct rk_fragment *fragment = &m->moved->fragments[index];
	struct rk_catches *catches = &m->moved->pieces[index].catches, old = *catches;
	const struct rk_catch_site *previous = NULL;
	catches->sites.data = NULL;
	catches->sites.len = catches->sites.cap = 0;
	rk_each (note, &fragment->notes) {
		const struct rk_catch_site *site = rk_catches_site(&old, note->old);
		if (site && site != previous) {
			struct rk_target pad = {RK_TO_LABEL,
						rk_map_get(&m->pads[index], site->pad)};
			rk_push(m->scratch, &catches->sites,
				(struct rk_catch_site){
					note->offset, 0,
					site->pad ? rk_low(rk_code_place(m->code, pad)) : 0,
					site->action});
		}
		if (site)
			rk_last(&catches->sites)->end =
				note < rk_last(&fragment->notes) ? note[1].offset : fragment->size;
		previous = site;
	}
	rk_vec_keep(arena, &catches->sites);
	rk_vec_keep(arena, &catches->types);
}

static void translate_tables(struct rk_arena *arena, const struct mover *m)
{
	rk_unwind_rows rows = {0};
	struct rk_moved_part *pieces = m->moved->pieces;
	for (uint32_t p = 0; p < m->moved->num_parts && pieces[p].old_entry; p++)
		rk_unwind_run(m->scratch, pieces[p].old_entry, &rows);
	rk_unwind_sort(&rows);
	for (uint32_t p = 0; p < m->moved->num_pieces && rows.len; p++) {
		pieces[p].unwind_program =
			rk_unwind_translate(arena, &rows, &m->moved->fragments[p]);
		if (pieces[p].old_entry->exception_table)
			translate_catches(arena, m, p);
	}
}

static void list_pieces(struct rk_arena *arena, const struct rk_rewriter *rewriter,
			uint32_t function, uint32_t copies)
{
	struct rk_moved *moved = &rewriter->functions[function];
	const struct rk_function *functions = rewriter->binary->symbols.functions.data;
	for (uint32_t p = function; p != RK_NONE; p = functions[p].next_part)
		moved->num_parts++;
	moved->pieces = rk_arena_array(arena, struct rk_moved_part, moved->num_parts * copies + 1);
	for (uint32_t copy = 0; copy < copies; copy++)
		for (uint32_t p = function; p != RK_NONE; p = functions[p].next_part)
			moved->pieces[moved->num_pieces++] = (struct rk_moved_part){
				p,
				.old_entry = rk_unwind_find(&rewriter->unwind, functions[p].address,
							    functions[p].address + 1)};
}

void rk_move_function(struct rk_arena *arena, const struct rk_rewriter *rewriter, uint32_t function)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = rewriter->binary;
	const struct rk_inserter *inserter = rewriter->inserter;
	const struct rk_body *body = binary->bodies[function];
	struct rk_moved *moved = &rewriter->functions[function];
	list_pieces(arena, rewriter, function, inserter->copies);
	struct mover m = {
		&scratch,
		binary,
		inserter,
		moved,
		body,
		rk_code_new(&scratch, moved->num_pieces + 1, body->num_blocks),
		.point = {.function = function, .body = body},
		.liveness = rk_liveness_compute(&scratch, binary, function,
						(struct rk_liveness_facts){0}),
		.address = rk_arena_array(&scratch, uint64_t, body->num_insns),
		.reached = rk_body_reached(&scratch, body),
		.only_edge = rk_arena_ids(&scratch, body->num_blocks),
		.arrivals = rk_arena_array(&scratch, struct rk_target, body->num_blocks),
		.case_number = rk_arena_array(&scratch, uint32_t, body->num_blocks),
		.pads = rk_arena_array(&scratch, struct rk_map, moved->num_pieces),
	};
	for (uint32_t i = 0; i < body->num_insns; i++)
		m.address[i] = rk_insn_address(binary, function, i);
	if (inserter->begin)
		m.point.state = inserter->begin(inserter->context, &scratch, function);
	study_ways_in(&m);
	for (uint32_t p = 0; m.num_cases && p < moved->num_parts; p++)
		write_case_numbers(&m, rk_binary_function(binary, moved->pieces[p].part));
	for (uint32_t p = 0; p < moved->num_pieces; p++) {
		m.point.copy = p / moved->num_parts;
		for (uint32_t b = 0; p % moved->num_parts == 0 && b < body->num_blocks; b++)
			m.arrivals[b] = rk_code_label(m.code);
		write_piece(&m, p);
	}
	moved->fragments = rk_code_finish(arena, m.code);
	moved->entry = rk_low(rk_code_place(m.code, rk_code_entry(m.code, 0)));
	translate_tables(arena, &m);
}
