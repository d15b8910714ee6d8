#include "binary/body.h"

// Empty blocks can form a loop.
enum {
	MAX_EMPTY_RUN = 4
};

// Sizes sum backwards, and places are dealt forwards.
uint32_t *rk_scopes_order(struct rk_arena *arena, struct rk_scope *scopes, uint32_t count)
{
	uint32_t *size = rk_arena_array(arena, uint32_t, count),
		 *place = rk_arena_array(arena, uint32_t, count);
	const struct rk_scope *found = rk_arena_clone(arena, scopes, count);
	for (uint32_t s = count; s--;) {
		size[s]++;
		if (s)
			size[found[s].parent] += size[s];
	}
	for (uint32_t s = 0; s < count; s++) {
		struct rk_scope scope = found[s];
		if (s) {
			scope.parent = place[scope.parent];
			place[s] = scopes[scope.parent].end;
			scopes[scope.parent].end += size[s];
		}
		scope.end = place[s] + 1;
		scopes[place[s]] = scope;
	}
	return place;
}

void rk_body_index(struct rk_arena *arena, struct rk_body *body)
{
	body->incoming = rk_group_by(arena, &body->edges->to, sizeof(struct rk_edge),
				     body->num_edges, body->num_blocks);
	body->in_scope = rk_group_by(arena, &body->insns->scope, sizeof(struct rk_insn),
				     body->num_insns, body->num_scopes);
}

uint32_t rk_body_insn_from(const struct rk_body *body, uint64_t offset)
{
	uint32_t low = 0;
	for (uint32_t count = body->num_insns; count;) {
		uint32_t half = count / 2;
		bool above = body->insns[low + half].offset < offset;
		low = above ? low + half + 1 : low;
		count = above ? count - half - 1 : half;
	}
	return low;
}

uint32_t rk_body_insn_at(const struct rk_body *body, uint64_t offset)
{
	uint32_t i = rk_body_insn_from(body, offset);
	return i < body->num_insns && body->insns[i].offset == offset ? i : RK_NONE;
}

uint32_t rk_body_edge(const struct rk_body *body, uint32_t from, uint32_t to)
{
	// A switch has many edges out, and its cases few in.
	if (rk_block_degree(body, from) > rk_group_size(&body->incoming, to)) {
		for (uint32_t k = body->incoming.first[to]; k < body->incoming.first[to + 1]; k++)
			if (body->edges[body->incoming.item[k]].from == from)
				return body->incoming.item[k];
		return RK_NONE;
	}
	rk_each_edge (e, body, from)
		if (body->edges[e].to == to)
			return e;
	return RK_NONE;
}

uint32_t rk_body_skip_empty(const struct rk_body *body, uint32_t block)
{
	for (unsigned hops = 0; hops < MAX_EMPTY_RUN; hops++) {
		if (!(body->blocks[block].flags & RK_BLOCK_EMPTY) ||
		    rk_block_degree(body, block) != 1)
			break;
		block = body->edges[body->blocks[block].first_edge].to;
	}
	return block;
}

const struct rk_insn *rk_body_last_real_insn(const struct rk_body *body, uint32_t block)
{
	const struct rk_insn *insn = rk_block_last(body, block);
	while (insn->kind == RK_INSN_NOP && insn > &body->insns[body->blocks[block].first_insn])
		insn--;
	return insn;
}

bool rk_body_is_leader(const struct rk_body *body, uint32_t insn)
{
	uint32_t first = body->blocks[body->insns[insn].block].first_insn;
	while (insn > first && body->insns[insn - 1].kind == RK_INSN_NOP)
		insn--;
	return insn == first;
}

void rk_lines_add(struct rk_arena *arena, rk_keys *lines, const struct rk_position *position)
{
	uint64_t line = rk_position_line(position);
	if (line && (!lines->len || *rk_last(lines) != line))
		rk_push(arena, lines, line);
}

rk_keys rk_body_lines(struct rk_arena *arena, const struct rk_body *body)
{
	rk_keys lines = {0};
	for (uint32_t i = 0; i < body->num_insns; i++)
		rk_lines_add(arena, &lines, &body->insns[i].position);
	for (uint32_t s = 0; s < body->num_scopes; s++) {
		rk_lines_add(arena, &lines, &body->scopes[s].call);
		rk_lines_add(arena, &lines, &body->scopes[s].declared);
	}
	lines.len = rk_keys_unique(lines.data, lines.len);
	return lines;
}
