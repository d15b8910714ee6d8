// An old table says how often each case ran. To learn how the branches of a new tree divide those
// runs, every value is sent down the tree with an equal share of its case's count. The default has
// two counts: the table's, for the gaps between cases, and that of the range check, for the rest.
//
//	old				new			values	runs
//	case 2:		 50		x == 5 ->		5	10
//	case 5:		 10		x > 5 ->		6..255	99.2
//	3 and 4:	 40		x == 2 ->		2	50
//	out of range:	100		else			0 1 3 4	0.8 + 40
#include "match/switches.h"

#include "match/flattened.h"

enum {
	VALUES = 256, // a tree that compares with others gets no votes
	MAX_NODES = 64,
	MAX_CASES = 64, // of an old table, that are searched for a case without a mate
};

// One branch of a tree, which compares the value less `bias` with `constant`.
struct node {
	uint32_t block; // the side's
	int64_t bias, constant;
	bool is_signed;
	uint32_t child[2];    // by edge: a node, or RK_NONE where the tree ends
	uint32_t old_edge[2]; // of the table, for the case that it ends in; or RK_NONE
	double runs[2];
};

struct tree {
	struct rk_pairing *p;
	uint64_t place;
	uint32_t table;	  // the old body's block
	uint32_t outside; // the old edge for values out of range, or RK_NONE
	struct node nodes[MAX_NODES];
	uint32_t num_nodes;
};

static void list_switches(struct rk_arena *arena, const struct rk_half *side, rk_keys *places)
{
	rk_each (token, &side->tokens)
		if (token->place && !token->absent && token->insn->kind == RK_INSN_INDIRECT_JUMP &&
		    !rk_insn_calls(side->body, token->insn))
			rk_push(arena, places, token->place);
	places->len = rk_keys_unique(places->data, places->len);
}

struct rk_switches rk_find_switches(const struct rk_pairing *p)
{
	struct rk_switches switches = {0};
	if (rk_match_crosses(p->match)) {
		list_switches(p->arena, &p->old, &switches.places[0]);
		list_switches(p->arena, &p->new, &switches.places[1]);
	}
	return switches;
}

static int change_at(const struct rk_switches *switches, uint64_t place)
{
	const rk_keys *old = &switches->places[0], *new = &switches->places[1];
	if (!old->len && !new->len)
		return 0;
	return (rk_keys_find(new->data, new->len, place) != RK_NONE) -
	       (rk_keys_find(old->data, old->len, place) != RK_NONE);
}

static const struct rk_token *last_token(const struct rk_half *side, uint32_t block)
{
	return &side->tokens.data[side->first_token[block + 1] - 1];
}

static bool branches_at(const struct rk_half *side, uint32_t block, uint64_t place)
{
	const struct rk_token *token = block == RK_NONE ? NULL : last_token(side, block);
	return token && token->place == place && token->insn->kind == RK_INSN_BRANCH &&
	       rk_block_forks(side->body, token->insn->block);
}

// The branch that ends a token's block, unless that is the range check of a table; else NULL.
static const struct rk_token *comparison_of(const struct rk_half *side, uint32_t token)
{
	const struct rk_token *own = &side->tokens.data[token];
	if (!branches_at(side, own->block, own->place))
		return NULL;
	rk_each_edge (e, side->body, own->insn->block) {
		uint32_t to = rk_side_target(side, e);
		if (to != RK_NONE && last_token(side, to)->place == own->place &&
		    last_token(side, to)->insn->kind == RK_INSN_INDIRECT_JUMP)
			return NULL;
	}
	return last_token(side, own->block);
}

int rk_table_change(const struct rk_pairing *p, const struct rk_switches *switches, uint32_t token,
		    uint32_t partner)
{
	int change = change_at(switches, p->new.tokens.data[token].place);
	if (!change || partner == RK_NONE)
		return change;
	const struct rk_token *old = comparison_of(&p->old, partner),
			      *new = comparison_of(&p->new, token);
	return old && new && old->detail == new->detail ? 0 : change;
}

static struct rk_operands operands_of(const struct rk_pairing *p, const struct rk_token *token)
{
	struct rk_operands operands = {0};
	rk_program_operands(p->match->new, p->new.body->function,
			    (uint32_t)(token->insn - p->new.body->insns), &operands);
	return operands;
}

// Without a comparison of its own, a node keeps its parent's. False if the test is of another kind.
static bool read_test(const struct tree *t, struct node *node)
{
	const struct rk_half *side = &t->p->new;
	const struct rk_token *first = &side->tokens.data[side->first_token[node->block]],
			      *branch = last_token(side, node->block), *token = branch;
	struct rk_operands test = operands_of(t->p, branch);
	node->is_signed = test.is_signed;
	while (!test.test && token > first)
		test = operands_of(t->p, --token);
	if (test.test) {
		bool subtracts = token > first && token[-1].op == RK_CLASS_ADD &&
				 token[-1].place == t->place;
		node->bias = subtracts ? operands_of(t->p, token - 1).immediate : 0;
		node->constant = test.immediate;
	}
	bool compares =
		!test.test || test.test == RK_TEST_COMPARE || (token == branch && !test.immediate);
	return compares && branch->insn->condition >= RK_IF_EQUAL &&
	       branch->insn->condition < RK_IF_NEGATIVE && node->constant >= 0 && node->bias >= 0 &&
	       node->constant < VALUES && node->bias < VALUES;
}

// The old table's edge to the case that a new block starts; else `outside`, or RK_NONE.
static uint32_t old_edge_to(const struct tree *t, uint32_t new)
{
	const struct rk_pairing *p = t->p;
	uint32_t best = RK_NONE, first = p->old.body->blocks[t->table].first_edge,
		 degree = RK_MIN(rk_block_degree(p->old.body, t->table), MAX_CASES);
	float most = (float)LEAST_VOUCHED;
	for (uint32_t k = 0; new != RK_NONE &&k < degree + (t->outside != RK_NONE); k++) {
		uint32_t e = k < degree ? first + k : t->outside, old = rk_side_target(&p->old, e);
		float likeness = rk_block_likeness(p, old, new) +
				 (float)(old != RK_NONE && p->new.mate[new] == old);
		if (likeness > most) {
			most = likeness;
			best = e;
		}
	}
	return best;
}

static bool grow(struct tree *t, uint32_t root)
{
	const struct rk_half *side = &t->p->new;
	t->nodes[t->num_nodes++] = (struct node){.block = root, .constant = -1};
	for (struct node *node = t->nodes; node < t->nodes + t->num_nodes; node++) {
		if (!read_test(t, node))
			return false;
		uint32_t first = side->body->blocks[side->blocks.data[node->block]].first_edge;
		for (unsigned way = 0; way < 2; way++) {
			uint32_t to = rk_side_target(side, first + way);
			bool goes_on = to != root && branches_at(side, to, t->place);
			if (goes_on && t->num_nodes == MAX_NODES)
				return false;
			node->child[way] = goes_on ? t->num_nodes : RK_NONE;
			node->old_edge[way] = goes_on ? RK_NONE : old_edge_to(t, to);
			if (goes_on)
				t->nodes[t->num_nodes++] =
					(struct node){to, node->bias, .constant = node->constant};
		}
	}
	return true;
}

// Sends a value down the tree with some runs, and returns the old edge of its case.
static uint32_t descend(struct tree *t, int64_t value, double runs)
{
	for (struct node *node = t->nodes;;) {
		unsigned condition = last_token(&t->p->new, node->block)->insn->condition;
		int64_t x = value < node->bias && !node->is_signed ? INT64_MAX : value - node->bias;
		bool holds = condition < RK_IF_LESS	 ? x == node->constant
			     : condition < RK_IF_AT_MOST ? x < node->constant
							 : x <= node->constant;
		unsigned way = holds == (condition & RK_IF_NOT);
		node->runs[way] += runs;
		if (node->child[way] == RK_NONE)
			return node->old_edge[way];
		node = &t->nodes[node->child[way]];
	}
}

// Values whose case was not found share the runs that are left. False if those are too many.
static bool spread(struct tree *t, double runs)
{
	const struct rk_half *old = &t->p->old;
	uint32_t edge[VALUES], low = VALUES, high = 0;
	for (uint32_t value = 0; value < VALUES; value++) {
		edge[value] = descend(t, value, 0);
		if (edge[value] == RK_NONE || t->outside == RK_NONE ||
		    rk_side_target(old, edge[value]) != rk_side_target(old, t->outside)) {
			low = RK_MIN(low, value);
			high = value;
		}
	}
	struct rk_map sharing = {0};
	double left = runs;
	for (uint32_t value = 0; value < VALUES; value++) {
		edge[value] = value < low || value > high ? t->outside : edge[value];
		if (rk_map_count(t->p->arena, &sharing, edge[value]) == 1 && edge[value] != RK_NONE)
			left -= (double)t->p->counts->edge[edge[value]];
	}
	for (uint32_t value = 0; value < VALUES; value++) {
		double all = edge[value] == RK_NONE ? RK_MAX(left, 0)
						    : (double)t->p->counts->edge[edge[value]];
		descend(t, value, all / rk_map_get(&sharing, edge[value]));
	}
	return left <= MOST_TREE_STRAYS * runs;
}

static void vote_on_tree(struct rk_pairing *p, uint32_t root, uint32_t table)
{
	struct tree t = {p, last_token(&p->new, root)->place, p->old.blocks.data[table],
			 .outside = RK_NONE};
	double runs = (double)p->counts->block[t.table];
	uint32_t check = rk_fork_above(&p->old, table);
	if (branches_at(&p->old, check, t.place)) {
		// Behind other comparisons, the table has only a part of the runs.
		if (branches_at(&p->old, rk_fork_above(&p->old, check), t.place))
			return;
		t.outside = p->old.body->blocks[p->old.blocks.data[check]].first_edge;
		t.outside += rk_side_target(&p->old, t.outside) == table;
		runs += (double)p->counts->edge[t.outside];
	}
	if (runs <= 0 || !grow(&t, root) || !spread(&t, runs))
		return;
	for (const struct node *node = t.nodes; node < t.nodes + t.num_nodes; node++)
		for (uint32_t way = 0; way < 2; way++)
			rk_push(p->arena, &p->link->votes.edges,
				(struct rk_edge_vote){
					p->new.body->blocks[p->new.blocks.data[node->block]]
							.first_edge +
						way,
					(float)TREE_SURE, node->runs[way]});
}

// Control comes to it from outside the tree.
static bool is_root(const struct rk_half *side, uint32_t block, uint64_t place)
{
	const struct rk_body *body = side->body;
	block = side->blocks.data[block];
	rk_each_member (way, &body->incoming, block) {
		uint32_t from = body->edges[*way].from;
		if (!(body->blocks[from].flags & RK_BLOCK_EMPTY) &&
		    !branches_at(side, rk_side_block(side, from), place))
			return true;
	}
	return !block || rk_group_size(&body->incoming, block) == 0;
}

void rk_vote_on_trees(struct rk_pairing *p, const struct rk_switches *switches)
{
	if (!switches->places[0].len || p->match->options.disabled[RK_STAGE_BRANCH_SHARES])
		return;
	struct rk_map table_at = {0};
	for (uint32_t old = 0; old < p->old.blocks.len; old++)
		if (last_token(&p->old, old)->insn->kind == RK_INSN_INDIRECT_JUMP &&
		    p->counts->block[p->old.blocks.data[old]])
			rk_map_add(p->arena, &table_at, last_token(&p->old, old)->place, old);
	for (uint32_t new = 0; new < p->new.blocks.len; new ++) {
		uint64_t place = last_token(&p->new, new)->place;
		if (change_at(switches, place) < 0 && branches_at(&p->new, new, place) &&
		    is_root(&p->new, new, place) && rk_map_get(&table_at, place) != RK_NONE)
			vote_on_tree(p, new, rk_map_get(&table_at, place));
	}
}
