// One function may be broken into many that it does not call by name, as when the cases of an
// interpreter become handlers in a table. Many may also be gathered into one. No call leads to such
// a *piece*, but its lines do: where lines that ran and that no link reaches stand in
// another function, their old scope gets a link to it, in which only lines count.
#include "base/tuned.h"
#include "match/dispatch.h"
#include "match/evidence.h"
#include "match/links.h"

struct piece {
	struct rk_link_ends ends;
	size_t bytes; // of its unchanged lines
};

struct search {
	struct rk_match *match;
	struct rk_arena *arena;
	rk_keys declared;      // of the functions that may be hosts, sorted
	struct rk_map host_at; // by that line; AMBIGUOUS if it has several, as a template's does
	struct rk_map piece_ids, seen_lines;
	RK_VEC(struct piece) pieces;
};

#define AMBIGUOUS (RK_NONE - 1)

static void add_host(struct search *s, uint32_t f, const struct rk_position *declared)
{
	uint64_t line = rk_position_line(declared);
	if (!line)
		return;
	uint32_t *host = rk_map_slot(s->arena, &s->host_at, line);
	if (*host == RK_NONE)
		rk_push(s->arena, &s->declared, line);
	*host = *host == RK_NONE || *host == f ? f : AMBIGUOUS;
}

static void list_hosts(struct search *s, const struct rk_newcomers *newcomers)
{
	for (uint32_t k = 0; k < newcomers->functions.len; k++)
		add_host(s, newcomers->functions.data[k], &newcomers->declared[k]);
	for (uint32_t f = 0; f < rk_num_functions(s->match->new); f++)
		if (s->match->new->bodies[f])
			add_host(s, f, &s->match->new->bodies[f]->scopes[0].declared);
	rk_keys_sort(s->declared.data, s->declared.len);
}

// The function that is declared last before a new line, if it can take in code of this old scope.
static uint32_t find_host(const struct search *s, uint32_t f, uint32_t scope, uint64_t line)
{
	const struct rk_match *match = s->match;
	uint32_t after = rk_keys_lower_bound(s->declared.data, s->declared.len, line + 1);
	uint64_t declared = after ? s->declared.data[after - 1] : 0;
	uint32_t host = rk_map_get(&s->host_at, declared);
	if (host >= AMBIGUOUS || rk_high(declared) != rk_high(line))
		return RK_NONE;
	// Code that is still in the same source function did not move.
	const struct rk_scope *old = &match->old->functions[f].body->scopes[scope];
	if (old->key == rk_function_key(rk_program_function(match->new, host)))
		return RK_NONE;
	bool gathers = !scope && match->new_function[f] == RK_NONE;
	bool is_new = match->old_function[host] == RK_NONE && !rk_match_has_counts(match, host);
	return gathers || is_new ? host : RK_NONE;
}

static void add_line(struct search *s, uint32_t f, uint32_t block, uint32_t scope,
		     const struct rk_position *position)
{
	const struct rk_line_map *lines = &s->match->lines;
	uint64_t old = rk_position_line(position), new = rk_line_partner(&lines->old, old);
	uint32_t host = new ? find_host(s, f, scope, new) : RK_NONE, known = s->seen_lines.len;
	if (host == RK_NONE)
		return;
	rk_map_add(rk_match_arena(s->match), &s->match->piece_of_block, rk_pair(f, block), host);
	if (rk_map_number(s->arena, &s->seen_lines, rk_mix(rk_mix(1, old), rk_pair(f, scope))) <
	    known)
		return;
	uint32_t id =
		rk_map_number(s->arena, &s->piece_ids, rk_mix(rk_mix(1, host), rk_pair(f, scope)));
	if (id == s->pieces.len)
		rk_push(s->arena, &s->pieces, (struct piece){{f, scope, host, 0}, 0});
	if (!rk_lines_equal(lines, old, new))
		return;
	char buffer[LEAST_PIECE_BYTES];
	s->pieces.data[id].bytes +=
		rk_text_squeeze(rk_line_text(&lines->old, old), buffer, sizeof(buffer)).len;
}

static void add_lost_lines(struct search *s, uint32_t f, const uint8_t *basis)
{
	const struct rk_old_function *old = &s->match->old->functions[f];
	for (uint32_t b = 0; b < old->body->num_blocks; b++) {
		if (!old->counts->block[b] || basis[b] == RK_FROM_SOURCE)
			continue;
		rk_each_insn (i, old->body, b) {
			uint32_t scope = old->body->insns[i].scope;
			add_line(s, f, b, scope, &old->body->insns[i].position);
			// A piece may have no code but that of the calls which it inlined.
			if (scope)
				add_line(s, f, b, old->body->scopes[scope].parent,
					 &old->body->scopes[scope].call);
		}
	}
}

static void propose_pieces(struct search *s)
{
	struct rk_match *match = s->match;
	struct rk_map per_scope = {0};
	rk_each (piece, &s->pieces)
		rk_map_count(s->arena, &per_scope,
			     rk_pair(piece->ends.old_function, piece->ends.old_scope));
	rk_each (piece, &s->pieces) {
		uint32_t known = match->links.len,
			 pieces = rk_map_get(&per_scope, rk_pair(piece->ends.old_function,
								 piece->ends.old_scope));
		bool credible = piece->bytes >= LEAST_PIECE_BYTES ||
				pieces >= (piece->bytes ? 2 : LEAST_EDITED_PIECES);
		if (credible && rk_links_propose(match, &piece->ends, RK_LINK_MOVED_CODE) == known)
			match->links.data[known].portion = 1;
	}
}

struct rk_error *rk_links_find_pieces(struct rk_match *match, const struct rk_newcomers *newcomers)
{
	RK_SCRATCH scratch = {0};
	struct search s = {.match = match, .arena = &scratch};
	list_hosts(&s, newcomers);
	uint8_t **bases = rk_match_bases(&scratch, match);
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		if (bases[f] && !match->old->functions[f].is_fragment)
			add_lost_lines(&s, f, bases[f]);
	uint32_t first = match->links.len;
	propose_pieces(&s);
	RK_TRY(rk_links_explore(match, first));
	rk_links_dispatch(match);
	return NULL;
}
