#include "yield/sharing.h"

#include "binary/name.h"
#include "co/abi.h"
#include "yield/clashes.h"

#include <inttypes.h>

struct survey {
	const struct rk_task_code *program;
	const struct rk_sharing_options *options;
	struct rk_follower follower;
	struct rk_variables variables;
	struct rk_sharing *out;
};

// The work on one task.
struct study {
	struct survey *survey;
	struct rk_arena *scratch;
	struct rk_footprint footprint;
	uint32_t *partner; // [touch]
	// The pairs of function and instruction that meet shared state, to the touch that does so.
	// The touch is A_CALL for a call of a library function.
	struct rk_map shared;
	struct rk_map returns; // function -> whether it can return before it meets any
	rk_keys open, waits;
	rk_ids vouched_callees; // RK_NONE stands for any that a pointer leads to
};

#define A_CALL (RK_NONE - 1)

static bool vouch_within(struct survey *s, uint32_t f, const char *name)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = s->program->binary;
	const struct rk_body *body = binary->bodies[f];
	const struct rk_function *function = rk_binary_function(binary, f);
	bool *scopes = rk_arena_array(&scratch, bool, body->num_scopes), found = false;
	scopes[0] = rk_name_answers_to(function->name, function->ordinal, name);
	for (uint32_t k = 1; k < body->num_scopes; k++)
		scopes[k] =
			scopes[body->scopes[k].parent] ||
			(body->scopes[k].name && rk_name_answers_to(body->scopes[k].name, 0, name));
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_call_site *call = rk_task_code_call_at(s->program, f, i);
		uint32_t ordinal = call && call->callee != RK_NONE
					   ? rk_binary_function(binary, call->callee)->ordinal
					   : 0;
		if (!scopes[body->insns[i].scope] &&
		    !(call && !s->options->own_scheduler && call->name.len &&
		      rk_name_answers_to(rk_str_dup(&scratch, call->name), ordinal, name)))
			continue;
		if (!s->follower.vouched[f])
			s->follower.vouched[f] =
				rk_arena_array(s->program->arena, bool, body->num_insns);
		s->follower.vouched[f][i] = found = true;
	}
	return found;
}

static struct rk_error *vouch_for(struct survey *s, const char *name)
{
	bool found = false;
	for (uint32_t f = 0; f < s->program->num_functions; f++)
		if (s->program->routines[f].in_tasks && s->program->binary->bodies[f])
			found |= vouch_within(s, f, name);
	return found ? NULL
		     : rk_error_new("the tasks of %s run no function %s to vouch for; if it was "
				    "inlined, build with -g or name its caller",
				    s->program->binary->elf.path, name);
}

static bool is_users_line(const struct rk_binary *binary, const struct rk_position *at)
{
	if (!rk_position_line(at))
		return false;
	const char *file = binary->units.files.text.data[at->file];
	return !rk_str_starts(rk_str(file), "/usr/include/") && !strstr(file, "/include/c++/");
}

// Code that was inlined from the system's headers is placed at its call.
static const struct rk_position *position_of(const struct rk_binary *binary, uint64_t place,
					     uint32_t *scope)
{
	const struct rk_body *body = binary->bodies[rk_high(place)];
	const struct rk_position *at = &body->insns[rk_low(place)].position;
	*scope = body->insns[rk_low(place)].scope;
	for (; *scope && !is_users_line(binary, at); *scope = body->scopes[*scope].parent)
		at = &body->scopes[*scope].call;
	return rk_position_line(at) ? at : &body->scopes[0].declared;
}

static const char *line_of(struct rk_arena *arena, const struct rk_task_code *program,
			   uint64_t place)
{
	const struct rk_binary *binary = program->binary;
	const struct rk_position *at = position_of(binary, place, &(uint32_t){0});
	if (!rk_position_line(at))
		return rk_format(arena, "0x%" PRIx64,
				 rk_insn_address(program->binary, rk_high(place), rk_low(place)));
	return rk_format(arena, "%s:%u", rk_path_base(binary->units.files.text.data[at->file]),
			 at->line);
}

// Such as "calls rand" or "writes total".
static const char *deed_of(const struct study *t, uint64_t place, uint32_t touch)
{
	const struct rk_call_site *call =
		rk_task_code_call_at(t->survey->program, rk_high(place), rk_low(place));
	if (call)
		return rk_format(t->scratch, "calls %s",
				 rk_name_demangle(t->scratch, rk_str_dup(t->scratch, call->name)));
	const struct rk_touch *own = &t->footprint.touches.data[touch];
	const char *name = rk_variable_touched(&t->survey->variables, &t->footprint, own);
	bool per_thread = rk_guess_origin(&t->footprint.guesses, own->address, RK_FROM_THREAD) ==
			  RK_FROM_THREAD;
	return rk_format(t->scratch, "%s %s", own->writes ? "writes" : "reads",
			 name	      ? rk_name_demangle(t->scratch, name)
			 : per_thread ? "thread-local memory"
				      : "memory");
}

static const char *explain(const struct study *t, uint64_t place)
{
	const struct rk_task_code *program = t->survey->program;
	uint32_t touch = rk_map_get(&t->shared, place);
	const char *deed = rk_format(t->scratch, "%s %s", line_of(t->scratch, program, place),
				     deed_of(t, place, touch));
	if (touch == A_CALL || t->partner[touch] == RK_NONE ||
	    t->footprint.touches.data[t->partner[touch]].place == place)
		return rk_format(program->arena, "%s, which %s", deed,
				 rk_task_code_call_at(program, rk_high(place), rk_low(place))
					 ? "uses state that tasks share"
					 : "tasks share");
	uint64_t other = t->footprint.touches.data[t->partner[touch]].place;
	return rk_format(program->arena, "%s, perhaps the same as where %s %s", deed,
			 line_of(t->scratch, program, other), deed_of(t, other, t->partner[touch]));
}

static void share_calls(struct study *t, const rk_keys *calls)
{
	rk_each (place, calls)
		rk_map_add(t->scratch, &t->shared, *place, A_CALL);
}

static void find_shared(struct study *t, bool has_index)
{
	struct rk_footprint *footprint = &t->footprint;
	t->partner = rk_find_clashes(t->scratch, &t->survey->variables, footprint, has_index);
	share_calls(t, &footprint->stateful);
	if (footprint->reads_errno)
		share_calls(t, &footprint->setting_errno);
	for (uint32_t k = 0; k < footprint->touches.len; k++) {
		const struct rk_touch *touch = &footprint->touches.data[k];
		if (t->partner[k] != RK_NONE || rk_guess_origin(&footprint->guesses, touch->address,
								RK_FROM_ERRNO) == RK_FROM_ERRNO)
			rk_map_add(t->scratch, &t->shared, touch->place, k);
	}
	// A task cannot wait inside a no-yield region, so it waits before.
	if (t->shared.len)
		share_calls(t, &footprint->opening_regions);
}

static bool open_function(struct study *t, uint32_t f);

// Returns whether the instruction after it can be reached without meeting shared state.
static bool open_insn(struct study *t, uint32_t f, uint32_t insn)
{
	const struct rk_task_code *program = t->survey->program;
	uint64_t place = rk_pair(f, insn);
	if (rk_map_get(&t->footprint.visited, place) == RK_NONE)
		return false;
	if (rk_map_get(&t->shared, place) != RK_NONE) {
		rk_push(t->scratch, &t->waits, place);
		return false;
	}
	rk_push(t->scratch, &t->open, place);
	const struct rk_call_site *call = rk_task_code_call_at(program, f, insn);
	if (!call || (call->callee == RK_NONE ? !rk_call_is_indirect(call)
					      : program->routines[call->callee].is_library))
		return true;
	if (!rk_is_vouched(&t->survey->follower, f, insn))
		return open_function(t, call->callee);
	rk_push(t->scratch, &t->vouched_callees, call->callee);
	return true;
}

// Goes through the function up to where it meets shared state. Returns whether it can end first.
static bool open_function(struct study *t, uint32_t f)
{
	if (rk_map_get(&t->returns, f) != RK_NONE)
		return rk_map_get(&t->returns, f);
	rk_map_add(t->scratch, &t->returns, f, true);
	const struct rk_body *body = t->survey->program->binary->bodies[f];
	bool *seen = rk_arena_array(t->scratch, bool, body->num_blocks), returns = false;
	rk_ids work = {0};
	for (uint32_t b = body->num_blocks; b--;)
		if (!b || body->blocks[b].flags & RK_BLOCK_PAD)
			rk_push(t->scratch, &work, b);
	while (work.len) {
		uint32_t b = work.data[--work.len], i = body->blocks[b].first_insn,
			 end = body->blocks[b + 1].first_insn;
		if (seen[b])
			continue;
		seen[b] = true;
		while (i < end && open_insn(t, f, i))
			i++;
		returns |= i == end && body->blocks[b].flags & RK_BLOCK_EXITS;
		// A branch that leaves the function may not be taken.
		if (i == end || (i + 1 == end && body->insns[i].kind == RK_INSN_BRANCH))
			rk_each_edge (e, body, b)
				rk_push(t->scratch, &work, body->edges[e].to);
	}
	*rk_map_slot(t->scratch, &t->returns, f) = returns;
	return returns;
}

// `functions` and all that they may call, once each. RK_NONE stands for a call through a pointer.
static rk_ids with_callees(struct rk_arena *arena, const struct rk_task_code *program,
			   rk_ids functions)
{
	struct rk_map seen = {0};
	rk_ids all = {0};
	for (uint32_t next = 0; next < functions.len; next++) {
		uint32_t f = functions.data[next];
		if (rk_map_add(arena, &seen, f, next) != next)
			continue;
		for (uint32_t to = 0; f == RK_NONE && to < program->num_functions; to++)
			if (rk_task_code_may_point_to(program, to))
				rk_push(arena, &functions, to);
		if (f == RK_NONE || program->routines[f].is_library || !program->binary->bodies[f])
			continue;
		rk_push(arena, &all, f);
		rk_each (call, &program->routines[f].calls) {
			if (call->callee != RK_NONE || rk_call_is_indirect(call))
				rk_push(arena, &functions, call->callee);
			if (call->passed != RK_NONE)
				rk_push(arena, &functions, call->passed);
		}
	}
	return all;
}

// Gives the reason to `f` and to the functions that it calls, unless they have one.
static void blame(struct survey *s, uint32_t f, const char *why)
{
	RK_SCRATCH scratch = {0};
	rk_ids work = {0};
	rk_push(&scratch, &work, f);
	while (work.len) {
		f = work.data[--work.len];
		if (f == RK_NONE || s->out->why[f])
			continue;
		s->out->why[f] = why;
		rk_each (call, &s->program->routines[f].calls)
			rk_push(&scratch, &work, call->callee);
	}
}

static void note_use(struct survey *s, uint32_t task, uint64_t place, bool waits, const char *why)
{
	struct rk_shared_use use = {task, rk_high(place), .waits = waits, .why = why};
	use.position = *position_of(s->program->binary, place, &use.scope);
	rk_shared_uses *uses = &s->out->uses;
	if (!uses->len || rk_last(uses)->task != task || strcmp(rk_last(uses)->why, why) != 0)
		rk_push(s->program->arena, uses, use);
	blame(s, task, why);
}

static bool *open_in(struct survey *s, struct rk_yield_task *task, uint32_t f)
{
	if (!task->functions.len || *rk_last(&task->functions) != f)
		rk_push(s->program->arena, &task->functions, f);
	if (!s->out->open[f])
		s->out->open[f] = rk_arena_array(s->program->arena, bool,
						 s->program->binary->bodies[f]->num_insns);
	return s->out->open[f];
}

static void measure_context(const struct rk_footprint *footprint, struct rk_yield_task *task)
{
	rk_each (touch, &footprint->touches) {
		const struct rk_value_guess *at = &footprint->guesses.all.data[touch->address];
		if (rk_guess_origin(&footprint->guesses, touch->address, RK_FROM_CONTEXT) !=
		    RK_FROM_CONTEXT)
			continue;
		int64_t end = RK_MIN(at->offset + touch->size, UINT32_MAX);
		task->context_bytes = (uint32_t)RK_MAX(end, (int64_t)task->context_bytes);
		task->traits |= touch->writes ? RK_CO_WRITES_CONTEXT : 0;
	}
}

static void admit(struct study *t, uint32_t function, enum rk_co_trait kind)
{
	struct survey *s = t->survey;
	struct rk_yield_task task = {function, kind | (t->waits.len ? RK_CO_WAITS : 0),
				     .waits = t->waits};
	rk_vec_keep(s->program->arena, &task.waits);
	measure_context(&t->footprint, &task);
	if (kind == RK_CO_IN_BATCH)
		task.arrays =
			rk_list_arrays(s->program->arena, &t->footprint, function,
				       s->program->binary->bodies[function], s->options->settings);
	t->open.len = rk_keys_unique(t->open.data, t->open.len);
	rk_each (place, &t->open)
		open_in(s, &task, rk_high(*place))[rk_low(*place)] = true;
	rk_ids vouched = with_callees(t->scratch, s->program, t->vouched_callees);
	rk_each (f, &vouched)
		memset(open_in(s, &task, *f), true, s->program->binary->bodies[*f]->num_insns);
	rk_push(s->program->arena, &s->out->tasks, task);
}

static bool is_all_vouched(const struct survey *s, uint32_t f)
{
	return s->follower.vouched[f] &&
	       !memchr(s->follower.vouched[f], false, s->program->binary->bodies[f]->num_insns);
}

static void study_task(struct survey *s, uint32_t task, enum rk_co_trait kind)
{
	RK_SCRATCH scratch = {0};
	struct study t = {s, &scratch, .partner = NULL};
	if (is_all_vouched(s, task)) {
		rk_push(&scratch, &t.vouched_callees, task);
		admit(&t, task, kind);
		return;
	}
	rk_footprint_of(&scratch, &s->follower, task, kind == RK_CO_IN_BATCH, &t.footprint);
	if (t.footprint.lost) {
		note_use(s, task, t.footprint.lost_at, false,
			 rk_format(s->program->arena, "%s %s",
				   line_of(&scratch, s->program, t.footprint.lost_at),
				   t.footprint.lost));
		return;
	}
	find_shared(&t, kind == RK_CO_IN_BATCH);
	open_function(&t, task);
	bool can_wait = kind == RK_CO_IN_BATCH;
	rk_each (place, &t.waits)
		can_wait &= !s->options->obstacles[rk_high(*place)];
	rk_each (place, &t.waits)
		note_use(s, task, *place, can_wait, explain(&t, *place));
	if (can_wait || !t.waits.len)
		admit(&t, task, kind);
}

struct rk_error *rk_find_sharing(const struct rk_task_code *program,
				 const struct rk_sharing_options *options, struct rk_sharing *out)
{
	struct rk_arena *arena = program->arena;
	uint32_t count = program->num_functions;
	*out = (struct rk_sharing){.open = rk_arena_array(arena, bool *, count),
				   .why = rk_arena_array(arena, const char *, count)};
	struct survey s = {program,
			   options,
			   {program, rk_arena_array(arena, bool *, count),
			    rk_arena_array(arena, struct rk_operation *, count)},
			   .out = out};
	for (uint32_t i = 0; i < options->num_vouched; i++)
		RK_TRY(vouch_for(&s, options->vouched[i]));
	if (options->own_scheduler) {
		out->open = s.follower.vouched;
		for (uint32_t f = 0; f < count; f++)
			out->why[f] = "with --yield-function, only --vouch can say that it shares "
				      "no state";
		return NULL;
	}
	s.variables = rk_variables_scan(arena, program);
	for (uint32_t f = 0; f < count; f++) {
		const struct rk_routine *routine = &program->routines[f];
		if (routine->is_library || !program->binary->bodies[f])
			continue;
		uint32_t kinds =
			routine->task_kinds |
			(rk_task_code_may_point_to(program, f) ? program->unknown_task_kinds : 0);
		if (kinds & RK_CO_IN_BATCH)
			study_task(&s, f, RK_CO_IN_BATCH);
		if (kinds & RK_CO_ADDED)
			study_task(&s, f, RK_CO_ADDED);
	}
	return NULL;
}
