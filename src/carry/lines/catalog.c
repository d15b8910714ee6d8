#include "carry/lines/catalog.h"

#include "base/tuned.h"
#include "binary/name.h"

struct reading {
	struct rk_arena *arena, *scratch;
	struct rk_program *program;
	struct rk_catalog *catalog;
	struct rk_frames *frames; // [program's function]
	struct rk_map ids, seen_marks;
	enum rk_gcc numbering;
	rk_keys calls; // a numbered source function, and a function of the binary that it calls
	uint64_t *called_at; // [program's function] as `used_at` in struct rk_source_function
};

static uint64_t name_key(const struct rk_catalog *catalog, const char *symbol)
{
	struct rk_str name = rk_lines_name_of(symbol);
	return catalog->hashed ? rk_lines_name_hash(name) : rk_str_hash(name);
}

uint32_t rk_catalog_find(const struct rk_catalog *catalog, const char *name)
{
	return rk_map_get(&catalog->by_name, name_key(catalog, name));
}

static uint32_t add_function(struct reading *r, const struct rk_scope *scope)
{
	struct rk_catalog *catalog = r->catalog;
	uint64_t declared = rk_position_line(&scope->declared);
	if (!declared)
		return RK_NONE;
	struct rk_str name = rk_lines_name_of(scope->name);
	uint32_t id = rk_map_number(r->scratch, &r->ids, rk_mix(rk_str_hash(name), declared));
	if (id < catalog->functions.len)
		return id;
	uint32_t *first = rk_map_slot(r->arena, &catalog->by_name, name_key(catalog, scope->name));
	// gcc calls every inlined lambda the same.
	bool numbered = rk_name_has_ordinal(scope->name) || rk_str_starts(name, "operator()");
	rk_push(r->arena, &catalog->functions,
		(struct rk_source_function){rk_str_dup(r->arena, name),
					    scope->key,
					    *first,
					    declared,
					    {0},
					    numbered,
					    0});
	*first = id;
	rk_push(r->arena, &catalog->by_key, rk_pair(scope->key, id));
	rk_push(r->arena, &catalog->by_declaration, rk_pair(rk_catalog_line_hash(declared), id));
	return id;
}

static void add_mark(struct reading *r, const struct rk_frames *frames, uint32_t id,
		     const struct rk_position *position, uint32_t callee, bool calls)
{
	if (id == RK_NONE || !rk_position_line(position))
		return;
	struct rk_source_function *function = &r->catalog->functions.data[id];
	struct rk_mark mark = {
		{rk_line_offset(position->line, rk_low(function->declared)),
		 rk_frames_discriminator(frames, r->numbering, position->discriminator)},
		rk_position_line(position),
		position->column,
		callee,
		calls};
	uint32_t known = r->seen_marks.len;
	uint64_t key = rk_mix(rk_mix(rk_mix(0, id), rk_site_key(mark.site)),
			      rk_pair(2 * mark.column + calls, callee));
	if (rk_map_number(r->scratch, &r->seen_marks, key) == known)
		rk_push(r->arena, &function->marks, mark);
	r->catalog->has_discriminators |= mark.site.discriminator != 0;
}

static void add_numbered_call(struct reading *r, uint32_t caller, uint32_t callee)
{
	if (caller == RK_NONE || callee == RK_NONE || !r->catalog->functions.data[callee].numbered)
		return;
	rk_push(r->arena, &r->catalog->numbered_callees, rk_pair(caller, callee));
	rk_push(r->arena, &r->catalog->numbered_callers, rk_pair(callee, caller));
}

static void add_body(struct reading *r, const struct rk_frames *frames)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = frames->body;
	uint32_t *ids = rk_arena_ids(&scratch, body->num_scopes);
	// The innermost numbered function around each scope, itself included.
	uint32_t *numbered = rk_arena_ids(&scratch, body->num_scopes);
	// The line of the body's own that each scope is inlined at.
	uint64_t *outer_line = rk_arena_array(&scratch, uint64_t, body->num_scopes);
	for (uint32_t s = 0; s < body->num_scopes; s++) {
		const struct rk_scope *scope = &body->scopes[s];
		ids[s] = add_function(r, scope);
		if (s) {
			add_mark(r, frames, ids[scope->parent], &scope->call, scope->key, true);
			numbered[s] = numbered[scope->parent];
			outer_line[s] = scope->parent ? outer_line[scope->parent]
						      : rk_position_line(&scope->call);
		}
		if (ids[s] != RK_NONE && r->catalog->functions.data[ids[s]].numbered) {
			add_numbered_call(r, numbered[s], ids[s]);
			if (s && numbered[s] == RK_NONE)
				r->catalog->functions.data[ids[s]].used_at = outer_line[s];
			// Siblings may share one that gcc calls only "operator()", so it leads
			// nowhere.
			if (!rk_str_starts(rk_str(scope->name), "operator()"))
				numbered[s] = ids[s];
		}
	}
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		add_mark(r, frames, ids[insn->scope], &insn->position,
			 insn->callee == RK_NONE
				 ? 0
				 : rk_function_key(rk_program_function(r->program, insn->callee)),
			 rk_insn_calls(body, insn));
		if (insn->callee != RK_NONE && numbered[insn->scope] == RK_NONE)
			r->called_at[insn->callee] = insn->scope
							     ? outer_line[insn->scope]
							     : rk_position_line(&insn->position);
		else if (insn->callee != RK_NONE)
			rk_push(r->scratch, &r->calls,
				rk_pair(numbered[insn->scope], insn->callee));
	}
}

static struct rk_error *add_bodies(struct reading *r, const bool *named, bool which)
{
	rk_ids functions = {0};
	for (uint32_t f = 0; f < rk_num_functions(r->program); f++)
		if (named[f] == which)
			rk_push(r->scratch, &functions, f);
	RK_TRY(rk_frames_load(r->program, functions.data, functions.len, r->frames));
	rk_each (f, &functions)
		if (r->frames[*f].body)
			add_body(r, &r->frames[*f]);
	return NULL;
}

// A name of the profile may have gone to any of its siblings.
static void name_siblings(struct reading *r, bool *named)
{
	struct rk_map families = {0};
	rk_each (symbol, &r->program->symbols->names)
		if (named[symbol->function] && rk_name_has_ordinal(symbol->name))
			rk_map_number(r->scratch, &families, rk_name_family(symbol->name));
	rk_each (symbol, &r->program->symbols->names)
		if (families.len && rk_map_get(&families, rk_name_family(symbol->name)) != RK_NONE)
			named[symbol->function] = true;
}

static void index_numbered_calls(struct reading *r)
{
	struct rk_catalog *catalog = r->catalog;
	rk_each (call, &r->calls)
		add_numbered_call(
			r, rk_high(*call),
			rk_catalog_find(catalog,
					rk_program_function(r->program, rk_low(*call))->name));
	for (uint32_t f = 0; f < rk_num_functions(r->program); f++) {
		uint32_t id =
			r->called_at[f]
				? rk_catalog_find(catalog, rk_program_function(r->program, f)->name)
				: RK_NONE;
		if (id != RK_NONE && catalog->functions.data[id].numbered)
			catalog->functions.data[id].used_at = r->called_at[f];
	}
	catalog->numbered_callees.len =
		rk_keys_unique(catalog->numbered_callees.data, catalog->numbered_callees.len);
	catalog->numbered_callers.len =
		rk_keys_unique(catalog->numbered_callers.data, catalog->numbered_callers.len);
}

static int compare_marks(const void *left, const void *right)
{
	const struct rk_mark *a = left, *b = right;
	int order = RK_COMPARE(rk_site_key(a->site), rk_site_key(b->site));
	order = order ? order
		      : RK_COMPARE(rk_pair(a->column, a->callee), rk_pair(b->column, b->callee));
	return order ? order : RK_COMPARE(a->calls, b->calls);
}

struct rk_error *rk_catalog_read(struct rk_program *program, const struct rk_line_profile *profile,
				 struct rk_catalog *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_catalog){.hashed = profile->traits.hashed};
	uint32_t num_functions = rk_num_functions(program);
	struct reading r = {.arena = &rk_pool_caller(program->pool)->arena,
			    .scratch = &scratch,
			    .program = program,
			    .catalog = out,
			    .called_at = rk_arena_array(&scratch, uint64_t, num_functions),
			    .numbering = rk_lines_numbering(profile),
			    .frames = rk_arena_array(&scratch, struct rk_frames, num_functions)};
	struct rk_map wanted = {0};
	rk_each (name, &profile->names.text)
		rk_map_number(&scratch, &wanted, name_key(out, *name));
	bool *named = rk_arena_array(&scratch, bool, num_functions), complete = true;
	rk_each (symbol, &program->symbols->names)
		named[symbol->function] |=
			rk_map_get(&wanted, name_key(out, symbol->name)) != RK_NONE;
	name_siblings(&r, named);
	RK_TRY(add_bodies(&r, named, true));
	for (uint32_t i = 0; i < profile->instances.len && complete; i++)
		complete = rk_catalog_find(out, rk_instance_name(profile, i)) != RK_NONE;
	if (!complete)
		RK_TRY(add_bodies(&r, named, false));
	index_numbered_calls(&r);
	rk_each (function, &out->functions)
		rk_vec_sort(&function->marks, compare_marks);
	rk_keys_sort(out->by_key.data, out->by_key.len);
	rk_keys_sort(out->by_declaration.data, out->by_declaration.len);
	return NULL;
}

rk_marks rk_marks_at(const struct rk_source_function *function, uint32_t offset)
{
	uint32_t first = rk_bisect(mark, &function->marks, mark->site.offset < offset),
		 count = rk_bisect(mark, &function->marks, mark->site.offset <= offset) - first;
	return (rk_marks){count ? function->marks.data + first : NULL, count, count};
}

void rk_catalog_relatives(struct rk_arena *arena, const rk_keys *calls, uint32_t function,
			  rk_ids *list)
{
	for (uint32_t k = rk_keys_lower_bound(calls->data, calls->len, rk_pair(function, 0));
	     k < calls->len && rk_high(calls->data[k]) == function && list->len < MAX_RELATIVES;
	     k++) {
		bool known = false;
		rk_each (relative, list)
			known |= *relative == rk_low(calls->data[k]);
		if (!known)
			rk_push(arena, list, rk_low(calls->data[k]));
	}
}
