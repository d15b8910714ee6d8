// Walks the two trees of inlined calls together. A *site* is a call in the source, whether it was
// inlined or not. Sites pair by their place and the callee's name:
//
//	inlined in both		the two scopes pair, and their sites in turn
//	inlined in old only	a link from the old scope to the new callee
//	inlined in new only	a link from the old callee to the new scope, scaled by this call's
//				share of the callee's entries
//
// Sites that are left over then pair across the whole link, which finds a call that
// has moved into a new inlined wrapper.
#include "match/callees.h"
#include "match/pairing.h"

#include "binary/name.h"
#include "match/pairs.h"
#include "match/scope_lines.h"

struct site {
	const struct rk_position *position;
	uint32_t owner;	 // the scope that it is in
	uint32_t scope;	 // if it was inlined, else RK_NONE
	uint32_t callee; // if it was not
	uint32_t key;	 // of the callee's base name
	uint64_t place, count;
	bool paired;
};

enum fate {
	STRAY,
	PAIRED,
	ABSENT,
	ABSENT_COLD
};

// One side's subtree. Its scopes are numbered from `root`.
struct tree {
	const struct rk_body *body;
	const struct rk_line_side *lines;
	uint32_t root, end;
	RK_VEC(struct site) sites; // by owner
	uint32_t *first_site;	   // [scope], and one more
	uint8_t *fate;		   // [scope]
	uint64_t *call_place;	   // [scope] of an absent one
	uint64_t *place;	   // [instruction, in the order of `in_scope`]
	uint32_t *column;	   // [the same] its new one if its line was split or joined, else 0
};

struct walk {
	struct rk_pairing *pairing;
	struct rk_arena *arena;
	struct tree old, new;
	rk_keys pending; // pairs of scopes
};

typedef RK_VEC(struct site *) site_list;

enum site_key {
	SAME_SPOT_AND_FORM,
	SAME_LINE_AND_FORM,
	SAME_SPOT,
	SAME_LINE,
	SAME_SOURCE_LINE,
	SAME_NAME,
	RENAMED
};

static void add_call_site(struct walk *w, struct tree *tree, struct rk_map *copies, uint32_t scope,
			  uint32_t i)
{
	const struct rk_insn *insn = &tree->body->insns[i];
	uint64_t identity =
		rk_mix(rk_mix(rk_pair(scope, insn->callee), rk_position_line(&insn->position)),
		       insn->position.column);
	uint32_t s = rk_map_add(w->arena, copies, identity, tree->sites.len);
	if (s == tree->sites.len)
		rk_push(w->arena, &tree->sites,
			(struct site){.position = &insn->position,
				      .owner = scope,
				      .scope = RK_NONE,
				      .callee = insn->callee,
				      .key = insn->detail});
	if (tree == &w->old)
		tree->sites.data[s].count =
			rk_count_add(tree->sites.data[s].count,
				     rk_calls_total(rk_calls_at(&w->pairing->counts->calls, i)));
}

static void plant(struct walk *w, struct tree *tree, const struct rk_body *body,
		  const struct rk_line_side *lines, uint32_t root)
{
	uint32_t end = body->scopes[root].end;
	*tree = (struct tree){
		.body = body,
		.lines = lines,
		.root = root,
		.end = end,
		.first_site = rk_arena_ids(w->arena, end - root + 1),
		.fate = rk_arena_array(w->arena, uint8_t, end - root),
		.call_place = rk_arena_array(w->arena, uint64_t, end - root),
		.place = rk_arena_array(w->arena, uint64_t, rk_scope_size(body, root)),
		.column = rk_arena_array(w->arena, uint32_t, rk_scope_size(body, root))};
	rk_vec_reserve(w->arena, &tree->sites, end - root + rk_scope_size(body, root) / 8);
	struct rk_map copies = {0};
	for (uint32_t s = root; s < end; s++) {
		tree->first_site[s - root] = tree->sites.len;
		for (uint32_t child = s + 1; child < body->scopes[s].end;
		     child = body->scopes[child].end)
			rk_push(w->arena, &tree->sites,
				(struct site){.position = &body->scopes[child].call,
					      .owner = s,
					      .scope = child,
					      .callee = RK_NONE,
					      .key = body->scopes[child].key});
		rk_each_member (i, &body->in_scope, s) {
			const struct rk_insn *insn = &body->insns[*i];
			if (rk_insn_calls_directly(insn))
				add_call_site(w, tree, &copies, s, *i);
		}
	}
	tree->first_site[end - root] = tree->sites.len;
}

// A line without its inline stack. Without text, its distance from the declaration has to do.
static uint64_t bare_line(const struct walk *w, const struct tree *tree, uint32_t scope,
			  const struct rk_position *position)
{
	uint64_t line = rk_position_line(position);
	if (!rk_line_has_text(tree->lines, line))
		return line ? rk_mix(tree->body->scopes[scope].key,
				     position->line - tree->body->scopes[scope].declared.line)
			    : 0;
	uint64_t partner = rk_line_partner(tree->lines, line);
	return tree == &w->old || !partner ? partner : line;
}

static const struct rk_token_move *reflowed(const struct rk_scope_lines *lines, bool is_old,
					    const struct rk_position *position)
{
	return is_old && lines->reflow.moves.len
		       ? rk_reflow_at(&lines->reflow, rk_position_line(position), position->column)
		       : NULL;
}

static uint64_t place_of(const struct rk_scope_lines *lines, bool is_old, uint32_t new_scope,
			 const struct rk_position *position)
{
	const struct rk_token_move *token = reflowed(lines, is_old, position);
	if (token)
		return rk_pair(new_scope + 1,
			       rk_keys_find(lines->new.data, lines->new.len, token->new_line));
	const rk_keys *own = is_old ? &lines->old : &lines->new;
	uint32_t at = rk_keys_find(own->data, own->len, rk_position_line(position));
	if (at == RK_NONE || (is_old ? lines->to_new : lines->to_old)[at] == RK_NONE)
		return 0;
	return rk_pair(new_scope + 1, is_old ? lines->to_new[at] : at);
}

static site_list place_scope(struct walk *w, struct tree *tree, const struct rk_scope_lines *lines,
			     uint32_t scope, uint32_t new_scope)
{
	const struct rk_body *body = tree->body;
	const struct rk_position *last = NULL;
	uint64_t place = 0;
	for (uint32_t k = body->in_scope.first[scope]; k < body->in_scope.first[scope + 1]; k++) {
		const struct rk_position *position = &body->insns[body->in_scope.item[k]].position;
		const struct rk_token_move *token = reflowed(lines, tree == &w->old, position);
		tree->column[k - body->in_scope.first[tree->root]] = token ? token->new_column : 0;
		if (token || !last || position->line != last->line || position->file != last->file)
			place = place_of(lines, tree == &w->old, new_scope, position);
		tree->place[k - body->in_scope.first[tree->root]] = place;
		last = position;
	}
	site_list sites = {0};
	for (uint32_t s = tree->first_site[scope - tree->root];
	     s < tree->first_site[scope - tree->root + 1]; s++) {
		tree->sites.data[s].place =
			place_of(lines, tree == &w->old, new_scope, tree->sites.data[s].position);
		rk_push(w->arena, &sites, &tree->sites.data[s]);
	}
	return sites;
}

static void make_absent(struct tree *tree, const struct site *site, uint64_t place, enum fate fate)
{
	for (uint32_t s = site->scope; s < tree->body->scopes[site->scope].end; s++) {
		tree->fate[s - tree->root] = (uint8_t)fate;
		tree->call_place[s - tree->root] = place;
	}
}

static void add_lead(struct walk *w, struct rk_link_ends ends, enum rk_link_kind kind, double ratio,
		     bool diverts)
{
	rk_push(w->arena, &w->pairing->link->leads,
		(struct rk_lead){ends, kind, ratio, diverts, RK_NONE});
}

static bool is_opaque(const struct walk *w, const struct site *old)
{
	return w->pairing->match->old->functions[old->callee].counts->opaque;
}

static void pair_sites(struct walk *w, struct site *old, struct site *new)
{
	const struct rk_match *match = w->pairing->match;
	const struct rk_link_ends *ends = &w->pairing->link->ends;
	bool same = old->key == new->key;
	enum rk_link_kind kind = same ? RK_LINK_SAME_CALLEE : RK_LINK_OTHER_CALLEE;
	old->paired = new->paired = true;
	if (old->scope != RK_NONE && new->scope != RK_NONE) {
		w->old.fate[old->scope - w->old.root] = w->new.fate[new->scope - w->new.root] =
			PAIRED;
		rk_push(w->arena, &w->pending, rk_pair(old->scope, new->scope));
	} else if (match->options.disabled[RK_STAGE_INLINING]) {
		return;
	} else if (old->scope != RK_NONE) {
		add_lead(w, (struct rk_link_ends){ends->old_function, old->scope, new->callee, 0},
			 kind, 1, false);
		if (same && rk_program_has_body(match->new, new->callee))
			make_absent(&w->old, old, old->place, ABSENT);
	} else if (new->scope != RK_NONE) {
		double share = rk_share_of_entries(match, old->callee, old->count);
		if (share > 0)
			add_lead(w,
				 (struct rk_link_ends){old->callee, 0, ends->new_function,
						       new->scope},
				 kind, share, true);
		// A callee that the profiler could not see into gives up its runs, but tells
		// nothing.
		if (same && (!old->count || (share > 0 && !is_opaque(w, old))))
			make_absent(&w->new, new, new->place, old->count ? ABSENT : ABSENT_COLD);
	}
}

static bool is_open(const struct tree *tree, const struct site *site)
{
	return !site->paired && tree->fate[site->owner - tree->root] <= PAIRED;
}

static uint64_t site_key(const struct walk *w, const struct tree *tree, const struct site *site,
			 enum site_key kind)
{
	if (!is_open(tree, site) || (!site->place && kind != SAME_SOURCE_LINE && kind != SAME_NAME))
		return 0;
	uint64_t form = site->scope == RK_NONE ? 1 : 2, line;
	switch (kind) {
	case SAME_SPOT_AND_FORM:
		return rk_mix(rk_mix(site->place, rk_pair(site->key, site->position->column)),
			      form);
	case SAME_LINE_AND_FORM:
		return rk_mix(rk_mix(site->place, site->key), form);
	case SAME_SPOT:
		return rk_mix(site->place, rk_pair(site->key, site->position->column));
	case SAME_LINE:
		return rk_mix(site->place, site->key);
	case SAME_SOURCE_LINE:
		line = bare_line(w, tree, site->owner, site->position);
		return line ? rk_mix(line, site->key) : 0;
	case SAME_NAME:
		return site->key;
	default:
		return site->place;
	}
}

// Two inlined functions of different names are one if their declarations correspond. A name that is
// only an ordinal counts for nothing at another place.
static bool is_plausible(const struct walk *w, const struct site *old, const struct site *new)
{
	if (old->scope == RK_NONE || new->scope == RK_NONE ||
	    (old->key == new->key && (old->place == new->place ||
				      !rk_name_has_ordinal(w->old.body->scopes[old->scope].name))))
		return true;
	uint64_t declared = rk_position_line(&w->old.body->scopes[old->scope].declared);
	if (!rk_line_has_text(w->old.lines, declared))
		return old->position->column == new->position->column;
	return rk_line_partner(w->old.lines, declared) ==
	       rk_position_line(&w->new.body->scopes[new->scope].declared);
}

static void keep_open(const struct tree *tree, site_list *sites)
{
	uint32_t kept = 0;
	rk_each (site, sites)
		if (is_open(tree, *site))
			sites->data[kept++] = *site;
	sites->len = kept;
}

static uint64_t *site_keys(struct walk *w, const struct tree *tree, const site_list *sites,
			   enum site_key kind)
{
	uint64_t *keys = rk_arena_array(w->arena, uint64_t, sites->len);
	for (uint32_t i = 0; i < sites->len; i++)
		keys[i] = site_key(w, tree, sites->data[i], kind);
	return keys;
}

static void pair_by(struct walk *w, site_list *old, site_list *new, enum site_key kind,
		    enum rk_ties ties)
{
	keep_open(&w->old, old);
	keep_open(&w->new, new);
	if (!old->len || !new->len)
		return;
	rk_keys pairs = rk_pair_equal(w->arena, site_keys(w, &w->old, old, kind), old->len,
				      site_keys(w, &w->new, new, kind), new->len, ties);
	rk_each (pair, &pairs) {
		struct site *from = old->data[rk_high(*pair)], *to = new->data[rk_low(*pair)];
		if (is_open(&w->old, from) && is_open(&w->new, to) && is_plausible(w, from, to))
			pair_sites(w, from, to);
	}
}

static void pair_pending(struct walk *w)
{
	const struct rk_link *link = w->pairing->link;
	while (w->pending.len) {
		uint64_t pair = w->pending.data[--w->pending.len];
		struct rk_link_ends scopes = {link->ends.old_function, rk_high(pair),
					      link->ends.new_function, rk_low(pair)};
		bool guess = link->kind != RK_LINK_MOVED_CODE || scopes.old_scope != w->old.root;
		struct rk_scope_lines lines =
			rk_match_scope_lines(w->arena, w->pairing->match, &scopes, guess);
		site_list old = place_scope(w, &w->old, &lines, scopes.old_scope, scopes.new_scope);
		site_list new = place_scope(w, &w->new, &lines, scopes.new_scope, scopes.new_scope);
		for (enum site_key kind = SAME_SPOT_AND_FORM; kind <= SAME_LINE; kind++)
			pair_by(w, &old, &new, kind, RK_TIES_IN_ORDER);
		if (guess)
			pair_by(w, &old, &new, SAME_NAME, RK_TIES_UNPAIRED);
	}
}

static site_list open_sites(struct walk *w, const struct tree *tree)
{
	site_list sites = {0};
	rk_each (site, &tree->sites)
		if (is_open(tree, site))
			rk_push(w->arena, &sites, site);
	return sites;
}

static void pair_leftovers(struct walk *w)
{
	site_list old = open_sites(w, &w->old), new = open_sites(w, &w->new);
	pair_by(w, &old, &new, SAME_SOURCE_LINE, RK_TIES_IN_ORDER);
	pair_pending(w);
	if (w->pairing->link->kind == RK_LINK_MOVED_CODE)
		return;
	pair_by(w, &old, &new, SAME_NAME, RK_TIES_UNPAIRED);
	pair_pending(w);
	pair_by(w, &old, &new, RENAMED, RK_TIES_UNPAIRED);
	pair_pending(w);
}

// Code may have moved between this function and a callee that only one build has.
static void follow_unpaired(struct walk *w)
{
	const struct rk_match *match = w->pairing->match;
	const struct rk_link *link = w->pairing->link;
	rk_each (old, &w->old.sites) {
		if (!is_open(&w->old, old) || old->scope != RK_NONE)
			continue;
		double share = rk_share_of_entries(match, old->callee, old->count);
		if (share > 0 && !is_opaque(w, old) &&
		    (match->new_function[old->callee] == RK_NONE ||
		     old->key == w->old.body->scopes[old->owner].key))
			add_lead(w,
				 (struct rk_link_ends){old->callee, 0, link->ends.new_function,
						       w->new.root},
				 RK_LINK_MOVED_CODE, share, true);
	}
	rk_each (new, &w->new.sites) {
		struct rk_lead lead;
		if (!is_open(&w->new, new))
			continue;
		if (new->scope == RK_NONE && (match->old_function[new->callee] == RK_NONE ||
					      new->key == w->new.body->scopes[new->owner].key))
			add_lead(w,
				 (struct rk_link_ends){link->ends.old_function, w->old.root,
						       new->callee, 0},
				 RK_LINK_MOVED_CODE, 1, false);
		if (new->scope != RK_NONE &&
		    rk_find_exemplar(match, link->ends.new_function, new->scope, &lead))
			rk_push(w->arena, &w->pairing->link->leads, lead);
	}
}

static void add_token(struct walk *w, const struct tree *tree, struct rk_half *side, uint32_t i,
		      uint32_t k)
{
	const struct rk_insn *insn = &tree->body->insns[i];
	if (insn->kind == RK_INSN_NOP || (insn->kind == RK_INSN_JUMP && insn->callee == RK_NONE))
		return;
	if (!side->blocks.len || *rk_last(&side->blocks) != insn->block) {
		side->first_token[side->blocks.len] = side->tokens.len;
		rk_push(w->arena, &side->blocks, insn->block);
	}
	enum fate fate = tree->fate[insn->scope - tree->root];
	struct rk_token token = {.insn = insn,
				 .place = tree->place[k],
				 .block = side->blocks.len - 1,
				 .column =
					 tree->column[k] ? tree->column[k] : insn->position.column,
				 .detail = insn->detail,
				 .op = rk_match_op(w->pairing->match, tree == &w->new, insn),
				 .absent = fate >= ABSENT};
	if (w->pairing->match->options.disabled[RK_STAGE_OPERANDS])
		token.column = token.detail = 0;
	if (token.absent)
		token.place = tree->call_place[insn->scope - tree->root];
	else if (w->pairing->has_strays)
		token.line = bare_line(w, tree, insn->scope, &insn->position);
	side->tokens.data[side->tokens.len++] = token;
	if (fate == ABSENT_COLD && !w->pairing->match->old->sparse)
		rk_push(w->arena, &w->pairing->link->votes.blocks,
			(struct rk_block_vote){
				insn->block, insn->scope, {0, 0, rk_token_weight(&token)}});
}

static void list_tokens(struct walk *w, const struct tree *tree, struct rk_half *side)
{
	const struct rk_body *body = tree->body;
	uint32_t first = body->in_scope.first[tree->root],
		 count = body->in_scope.first[tree->end] - first;
	uint64_t *order = rk_arena_array(w->arena, uint64_t, count);
	for (uint32_t k = 0; k < count; k++)
		order[tree->root ? k : body->in_scope.item[k]] =
			rk_pair(body->in_scope.item[first + k], k);
	if (tree->root)
		rk_keys_sort(order, count);
	*side = (struct rk_half){.body = body, .first_token = rk_arena_ids(w->arena, count + 1)};
	rk_vec_reserve(w->arena, &side->tokens, count);
	rk_vec_reserve(w->arena, &side->blocks, count);
	for (uint32_t k = 0; k < count; k++)
		add_token(w, tree, side, rk_high(order[k]), rk_low(order[k]));
	side->first_token[side->blocks.len] = side->tokens.len;
	side->mate = rk_arena_ids(w->arena, side->blocks.len);
	side->number = rk_arena_ids(w->arena, side->blocks.len ? *rk_last(&side->blocks) -
									 side->blocks.data[0] + 1
							       : 0);
	for (uint32_t b = 0; b < side->blocks.len; b++)
		side->number[side->blocks.data[b] - side->blocks.data[0]] = b;
}

void rk_pair_scopes(struct rk_pairing *pairing)
{
	const struct rk_match *match = pairing->match;
	const struct rk_link_ends *ends = &pairing->link->ends;
	struct walk w = {.pairing = pairing, .arena = pairing->arena};
	plant(&w, &w.old, match->old->functions[ends->old_function].body, &match->lines.old,
	      ends->old_scope);
	plant(&w, &w.new, match->new->bodies[ends->new_function], &match->lines.new,
	      ends->new_scope);
	w.old.fate[0] = w.new.fate[0] = PAIRED;
	rk_push(w.arena, &w.pending, rk_pair(ends->old_scope, ends->new_scope));
	pair_pending(&w);
	pair_leftovers(&w);
	if (!match->options.disabled[RK_STAGE_INLINING] &&
	    pairing->link->kind != RK_LINK_MOVED_CODE)
		follow_unpaired(&w);
	pairing->has_strays = memchr(w.old.fate, STRAY, w.old.end - w.old.root) ||
			      memchr(w.new.fate, STRAY, w.new.end - w.new.root);
	list_tokens(&w, &w.old, &pairing->old);
	list_tokens(&w, &w.new, &pairing->new);
}
