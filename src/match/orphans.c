// A call site may vanish, as when a sequence of calls becomes a table of lambdas. Then no link
// leads to the callee's old code, although the new build still has it. If exactly one place without
// counts holds a function of that name, that place inherits it. So does a new function that holds
// its lines, as when the old name stays behind for a wrapper.
#include "base/tuned.h"
#include "match/evidence.h"
#include "match/links.h"
#include "match/scope_lines.h"

struct orphan {
	uint32_t function, scope;
	uint32_t heirs;
	uint32_t heir_function, heir_scope;
};

struct search {
	struct rk_match *match;
	struct rk_arena *arena;
	RK_VEC(struct orphan) orphans;
	struct rk_map by_key; // of the base name; the first orphan with it
	bool *files;	      // [new file] orphans were declared there
};

static void find_orphans(struct search *s, uint32_t f, const uint8_t *basis)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = s->match->old->functions[f].body;
	const struct rk_counts *counts = s->match->old->functions[f].counts;
	bool any = false;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		any |= counts->block[b] && basis[b] == RK_LOST;
	if (!any)
		return;
	double *balance = rk_arena_array(&scratch, double, body->num_scopes);
	for (uint32_t i = 0; i < body->num_insns; i++) {
		uint32_t b = body->insns[i].block;
		balance[body->insns[i].scope] +=
			(double)counts->block[b] * ((basis[b] == RK_LOST) - ORPHANED_SHARE);
	}
	for (uint32_t scope = body->num_scopes; scope-- > 1;)
		balance[body->scopes[scope].parent] += balance[scope];
	for (uint32_t scope = 0; scope < body->num_scopes; scope++) {
		if (balance[scope] <= 0 || rk_scope_size(body, scope) < LEAST_ORPHAN_INSNS)
			continue;
		rk_map_add(s->arena, &s->by_key, body->scopes[scope].key, s->orphans.len);
		rk_push(s->arena, &s->orphans, (struct orphan){.function = f, .scope = scope});
		uint32_t file = body->scopes[scope].declared.file;
		if (file != RK_NONE && s->match->lines.new_file[file] != RK_NONE)
			s->files[s->match->lines.new_file[file]] = true;
	}
}

static void find_heirs(struct search *s, uint32_t f)
{
	const struct rk_body *body = s->match->new->bodies[f];
	for (uint32_t scope = 0; body && scope < body->num_scopes; scope++) {
		uint32_t id = rk_map_get(&s->by_key, body->scopes[scope].key);
		if (id == RK_NONE || rk_scope_size(body, scope) < LEAST_ORPHAN_INSNS)
			continue;
		s->orphans.data[id].heirs++;
		s->orphans.data[id].heir_function = f;
		s->orphans.data[id].heir_scope = scope;
	}
}

// The new function without counts that is declared last before the orphan's middle line, if it
// holds most of the others too.
static void find_heir_by_lines(const struct search *s, const rk_keys *declared,
			       const struct rk_map *hosts, struct orphan *orphan)
{
	RK_SCRATCH scratch = {0};
	rk_keys own = rk_scope_own_lines(&scratch, s->match->old->functions[orphan->function].body,
					 orphan->scope),
		moved = {0};
	rk_each (line, &own)
		if (rk_line_partner(&s->match->lines.old, *line))
			rk_push(&scratch, &moved, rk_line_partner(&s->match->lines.old, *line));
	if (moved.len < LEAST_ORPHAN_LINES)
		return;
	uint64_t middle = moved.data[moved.len / 2];
	uint32_t after = rk_keys_lower_bound(declared->data, declared->len, middle + 1);
	uint32_t host = after ? rk_map_get(hosts, declared->data[after - 1]) : RK_NONE;
	const struct rk_body *body = host == RK_NONE ? NULL : s->match->new->bodies[host];
	if (!body)
		return;
	own = rk_scope_own_lines(&scratch, body, 0);
	uint32_t inside = 0;
	rk_each (line, &moved)
		inside += own.len && own.data[0] <= *line && *line <= *rk_last(&own);
	if (2 * inside > moved.len)
		*orphan = (struct orphan){orphan->function, orphan->scope, 1, host, 0};
}

// The link of an outer scope takes the inner ones along, unless it turns out to be refused.
static void propose_heirs(struct search *s)
{
	struct rk_match *match = s->match;
	uint32_t first = match->links.len, function = RK_NONE, end = 0;
	rk_each (orphan, &s->orphans) {
		if (orphan->heirs != 1 || (orphan->function == function && orphan->scope < end))
			continue;
		struct rk_link_ends ends = {orphan->function, orphan->scope, orphan->heir_function,
					    orphan->heir_scope};
		uint32_t link = rk_links_propose(match, &ends, RK_LINK_HEIR);
		if (link >= first || match->links.data[link].accepted) {
			function = orphan->function;
			end = match->old->functions[function].body->scopes[orphan->scope].end;
		}
	}
}

struct rk_error *rk_links_rehome(struct rk_match *match, const struct rk_newcomers *newcomers)
{
	RK_SCRATCH scratch = {0};
	struct search s = {.match = match,
			   .arena = &scratch,
			   .files = rk_arena_array(&scratch, bool, match->lines.new.num_files)};
	uint8_t **bases = rk_match_bases(&scratch, match);
	for (uint32_t f = 0; f < match->old->num_functions; f++)
		if (bases[f] && !match->old->functions[f].is_fragment)
			find_orphans(&s, f, bases[f]);
	rk_ids hosts = {0};
	rk_keys declared = {0};
	struct rk_map host_at = {0};
	for (uint32_t k = 0; k < newcomers->functions.len; k++) {
		uint32_t f = newcomers->functions.data[k], file = newcomers->declared[k].file;
		if (file == RK_NONE || !s.files[file] || rk_match_has_counts(match, f))
			continue;
		rk_push(&scratch, &hosts, f);
		rk_push(&scratch, &declared, rk_position_line(&newcomers->declared[k]));
		rk_map_add(&scratch, &host_at, *rk_last(&declared), f);
	}
	RK_TRY(rk_program_load(match->new, hosts.data, hosts.len));
	rk_each (f, &hosts)
		find_heirs(&s, *f);
	rk_keys_sort(declared.data, declared.len);
	rk_each (orphan, &s.orphans)
		if (!orphan->heirs || !orphan->scope)
			find_heir_by_lines(&s, &declared, &host_at, orphan);
	for (unsigned round = 0; round < ORPHAN_ROUNDS; round++) {
		uint32_t first = match->links.len;
		propose_heirs(&s);
		RK_TRY(rk_links_explore(match, first));
	}
	return NULL;
}
