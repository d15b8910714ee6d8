// A line's count is the highest among its instructions, and a total is the bytes of code that ran.
// Clones of a function share its name, so their counts add up.
#include "model/lines/project.h"

#include "binary/frames.h"
#include "binary/name.h"

struct projection {
	struct rk_arena *arena;
	const struct rk_flow *flow;
	struct rk_frames *frames; // [function]
	struct rk_line_profile *profile;
	bool for_gcc, all_calls;
	// gcc's debug information has no mangled name for a local function. Where there is a copy
	// that was not inlined, its declaration leads to one.
	struct rk_map by_declaration;
};

static uint64_t declaration_key(const struct rk_scope *scope)
{
	return rk_mix(rk_position_line(&scope->declared), scope->key);
}

static struct rk_str profile_name(const struct projection *p, const char *symbol)
{
	return p->for_gcc ? rk_name_stem(symbol) : rk_lines_name_of(symbol);
}

static struct rk_str function_name(const struct projection *p, uint32_t f)
{
	const struct rk_body *body = p->frames[f].body;
	struct rk_str name = profile_name(p, body ? body->scopes[0].name
						  : rk_program_function(p->flow->program, f)->name);
	return rk_str_ends(name, "@PLT") ? rk_str_head(name, name.len - strlen("@PLT")) : name;
}

static struct rk_str scope_name(const struct projection *p, const struct rk_scope *scope)
{
	uint32_t f = rk_str_starts(rk_str(scope->name), "_Z")
			     ? RK_NONE
			     : rk_map_get(&p->by_declaration, declaration_key(scope));
	return f == RK_NONE ? profile_name(p, scope->name) : function_name(p, f);
}

static struct rk_site site_of(const struct projection *p, const struct rk_frames *frames,
			      uint32_t scope, const struct rk_position *position)
{
	return (struct rk_site){
		rk_line_offset(position->line, frames->body->scopes[scope].declared.line),
		rk_frames_discriminator(frames, rk_lines_numbering(p->profile),
					position->discriminator)};
}

// An instance for each scope, or RK_NONE if it has no code or no name. gcc counts lines from the
// declaration even where its debug information leaves that out, so such a scope has none either.
static uint32_t *add_instances(struct rk_arena *scratch, struct projection *p, uint32_t f)
{
	const struct rk_frames *frames = &p->frames[f];
	const struct rk_body *body = frames->body;
	uint32_t *instances = rk_arena_ids(scratch, body->num_scopes);
	instances[0] = rk_lines_function(p->arena, p->profile, function_name(p, f));
	for (uint32_t s = 1; s < body->num_scopes; s++) {
		const struct rk_scope *scope = &body->scopes[s];
		if (instances[scope->parent] != RK_NONE && *scope->name &&
		    (scope->declared.line || frames->numbering != RK_NUMBERING_PLAIN) &&
		    body->in_scope.first[scope->end] > body->in_scope.first[s])
			instances[s] =
				rk_lines_instance(p->arena, p->profile, instances[scope->parent],
						  site_of(p, frames, scope->parent, &scope->call),
						  scope_name(p, scope));
	}
	return instances;
}

// gcc would promote a direct call's target at an indirect call on the same line.
static void add_targets(struct projection *p, uint32_t f, uint32_t insn, uint32_t line)
{
	const struct rk_insn *code = &p->frames[f].body->insns[insn];
	bool unwritten = p->for_gcc && code->callee != RK_NONE;
	if (code->skips_entry || (unwritten && !p->all_calls))
		return;
	rk_call_list calls = rk_calls_at(&p->flow->counts[f]->calls, insn);
	rk_each (call, &calls)
		if (call->callee != RK_NONE && call->count)
			rk_lines_add_target(p->arena, p->profile, line,
					    function_name(p, call->callee), call->count)
				->unwritten |= unwritten;
}

static uint32_t body_size(const struct rk_program *program, uint32_t f)
{
	uint32_t size = 0;
	for (; f != RK_NONE; f = rk_program_function(program, f)->next_part)
		size += rk_program_function(program, f)->size;
	return size;
}

static uint64_t place_key(const struct rk_insn *insn)
{
	return rk_mix(rk_mix(rk_mix(0, insn->scope), rk_position_line(&insn->position)),
		      rk_pair(insn->position.column, insn->position.discriminator));
}

// The code that sets up a call's arguments has the call's place, and gcc may have hoisted it above
// the branch that leads there. At such places, only the call tells how often it was made.
static struct rk_map places_of_calls(struct rk_arena *arena, const struct rk_frames *frames)
{
	struct rk_map places = {0};
	for (uint32_t i = 0; frames->gcc >= RK_GCC_13 && i < frames->body->num_insns; i++)
		if (rk_insn_calls(frames->body, &frames->body->insns[i]))
			rk_map_number(arena, &places, place_key(&frames->body->insns[i]));
	return places;
}

static void project_function(struct projection *p, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_frames *frames = &p->frames[f];
	const struct rk_body *body = frames->body;
	const struct rk_counts *counts = p->flow->counts[f];
	const uint32_t *instances = add_instances(&scratch, p, f);
	double *bytes = rk_arena_array(&scratch, double, body->num_scopes);
	uint64_t *highest = rk_arena_array(&scratch, uint64_t, body->num_insns);
	struct rk_map seen = {0}, calling = places_of_calls(&scratch, frames);
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (instances[insn->scope] == RK_NONE || (p->for_gcc && !insn->position.line))
			continue;
		uint32_t end =
			i + 1 < body->num_insns ? insn[1].offset : body_size(p->flow->program, f);
		double runs = (double)counts->block[insn->block];
		bytes[insn->scope] += runs * (end - insn->offset);
		uint64_t count = rk_count_round(
			runs * rk_frames_duplication(frames, insn->position.discriminator));
		uint32_t line = rk_lines_line(p->arena, p->profile, instances[insn->scope],
					      site_of(p, frames, insn->scope, &insn->position));
		uint64_t *most = &highest[rk_map_number(&scratch, &seen, line)];
		if (count > *most && (rk_insn_calls(body, insn) ||
				      rk_map_get(&calling, place_key(insn)) == RK_NONE)) {
			uint64_t *sum = &p->profile->lines.data[line].count;
			*sum = rk_count_add(*sum, count - *most);
			*most = count;
		}
		if (rk_insn_calls(body, insn))
			add_targets(p, f, i, line);
	}
	for (uint32_t s = body->num_scopes; s--;) {
		if (s)
			bytes[body->scopes[s].parent] += bytes[s];
		// The rest of a function that gcc split in two is entered from its first part.
		bool entered =
			!s && !strstr(rk_program_function(p->flow->program, f)->name, ".part.");
		if (instances[s] != RK_NONE)
			rk_lines_add_totals(p->profile, instances[s], rk_count_round(bytes[s]),
					    entered ? counts->entry : 0);
	}
}

static rk_ids functions_that_ran(struct rk_arena *arena, const struct rk_flow *flow)
{
	rk_ids ran = {0};
	for (uint32_t f = 0; f < rk_num_functions(flow->program); f++)
		if (flow->counts[f])
			rk_push(arena, &ran, f);
	return ran;
}

struct rk_error *rk_flow_builder(const struct rk_flow *flow, struct rk_builder *out)
{
	RK_SCRATCH scratch = {0};
	rk_ids ran = functions_that_ran(&scratch, flow);
	return rk_program_builder(flow->program, ran.data, ran.len, out);
}

static struct rk_error *project(struct rk_arena *arena, const struct rk_flow *flow,
				enum rk_lines_format format, bool all_calls,
				struct rk_line_profile *out)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_num_functions(flow->program);
	*out = (struct rk_line_profile){.format = format};
	struct projection p = {.arena = arena,
			       .flow = flow,
			       .frames = rk_arena_array(&scratch, struct rk_frames, num_functions),
			       .profile = out,
			       .for_gcc = format == RK_LINES_GCC,
			       .all_calls = all_calls};
	rk_ids ran = functions_that_ran(&scratch, flow);
	RK_TRY(rk_frames_load(flow->program, ran.data, ran.len, p.frames));
	struct rk_debug_gaps gaps = rk_program_gaps(flow->program);
	if (gaps.split_files.len)
		return rk_error_new(
			"%s: %s is missing or unreadable, so the counts of its functions would be "
			"lost; keep .dwo files where they were compiled, or beside the binary",
			flow->program->path, gaps.split_files.data[0]);
	if (p.for_gcc) {
		struct rk_builder builder;
		RK_TRY(rk_flow_builder(flow, &builder));
		out->traits.gcc = builder.gcc;
		out->traits.whole_lines = out->traits.gcc <= RK_GCC_12;
	}
	rk_each (f, &ran)
		if (p.frames[*f].body)
			rk_map_add(&scratch, &p.by_declaration,
				   declaration_key(&p.frames[*f].body->scopes[0]), *f);
	// Where the profiler could not see, lines of zeros would say "never ran".
	rk_each (f, &ran)
		if (p.frames[*f].body && !flow->counts[*f]->opaque)
			project_function(&p, *f);
	if (!out->lines.len)
		return rk_error_new("%s: the functions that ran have no debug information with the "
				    "lines of their declarations; build with -g, and for clang "
				    "with -fdebug-info-for-profiling too",
				    flow->program->path);
	return NULL;
}

struct rk_error *rk_flow_lines(struct rk_arena *arena, const struct rk_flow *flow,
			       enum rk_lines_format format, struct rk_line_profile *out)
{
	return project(arena, flow, format, false, out);
}

struct rk_error *rk_flow_lines_with_calls(struct rk_arena *arena, const struct rk_flow *flow,
					  enum rk_lines_format format, struct rk_line_profile *out)
{
	return project(arena, flow, format, true, out);
}

struct rk_error *rk_lines_builder(struct rk_program *program, const struct rk_line_profile *profile,
				  enum rk_gcc *out)
{
	RK_SCRATCH scratch = {0};
	rk_ids named = {0};
	for (uint32_t f = 0; f < rk_num_functions(program); f++)
		if (rk_strings_find(&profile->names,
				    rk_name_stem(rk_program_function(program, f)->name)) != RK_NONE)
			rk_push(&scratch, &named, f);
	struct rk_builder builder;
	RK_TRY(rk_program_builder(program, named.data, named.len, &builder));
	*out = builder.gcc;
	return NULL;
}
