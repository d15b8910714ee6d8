// Runs a task's code on guesses in place of values, until no guess changes any more. Each load and
// store on the way is noted with the guess for its address.
#include "yield/footprint.h"

#include "binary/imports.h"
#include "binary/name.h"
#include "yield/frame.h"

enum {
	// Instructions for one task, counted each time that they are followed. The second is for a
	// function that only may be a task, of which a program can have thousands.
	MOST_STEPS = 1000000,
	MOST_STEPS_IN_DOUBT = 100000,
	DEEPEST_CALL = 64,
	NULL_PAGE = 4096, // bytes
	MOST_TOUCHES = 5000,
};

struct activation {
	uint32_t function;
	const struct rk_task_state *entry; // NULL unless it stands for all deeper calls too
};

struct run {
	struct rk_arena *arena;
	const struct rk_follower *follower;
	const struct rk_task_code *program;
	struct rk_footprint *out;
	struct rk_guesses *g;
	struct rk_map touch_at, import_at;
	RK_VEC(const struct rk_import *) imports;
	uint64_t place; // of the instruction in hand
	bool vouched;	// likewise
	bool faults;	// likewise: the path that led to it is one that never runs
	bool has_index;
	uint32_t steps_left, throws, depth;
	struct activation active[DEEPEST_CALL];
};

static void follow_function(struct run *r, uint32_t function, struct rk_task_state *state);

static void lose(struct run *r, const char *why)
{
	if (r->out->lost)
		return;
	r->out->lost = why;
	r->out->lost_at = r->place;
}

static rk_guess_id number(struct run *r, int64_t value)
{
	return rk_guess_exact(r->g, RK_FROM_NOWHERE, 0, value);
}

static rk_guess_id somewhere(struct run *r, enum rk_origin_kind origin)
{
	return rk_guess_blur(r->g, rk_guess_exact(r->g, origin, 0, 0));
}

// A size that is known, or 0.
static uint32_t as_size(const struct run *r, rk_guess_id count, uint32_t unit)
{
	const struct rk_value_guess *guess = &r->g->all.data[count];
	return guess->exact && !guess->base && !guess->stride && guess->offset > 0 &&
			       guess->offset < UINT32_MAX / RK_WORD
		       ? (uint32_t)guess->offset * unit
		       : 0;
}

static bool is_null(const struct run *r, rk_guess_id address)
{
	const struct rk_value_guess *guess = &r->g->all.data[address];
	return guess->exact && !guess->base && !guess->stride &&
	       (uint64_t)guess->offset < NULL_PAGE;
}

static void touch(struct run *r, rk_guess_id address, uint32_t size, int64_t field, bool writes)
{
	bool known = false, shared = false;
	rk_each_origin (o, r->g, address) {
		known |= o != RK_FROM_DIFFERENCE;
		shared |= o != RK_FROM_DIFFERENCE && !rk_origin_is_private(r->g, o);
		r->out->reads_errno |= o == RK_FROM_ERRNO && !r->vouched;
	}
	if (r->vouched || (known && !shared) || is_null(r, address))
		return;
	struct rk_touch new = {r->place, known ? address : somewhere(r, RK_FROM_ANYWHERE), size,
			       field, writes};
	uint64_t key = rk_mix(rk_mix(r->place, rk_pair(new.address, size)), writes);
	if (rk_map_number(r->arena, &r->touch_at, key) == r->out->touches.len)
		rk_push(r->arena, &r->out->touches, new);
	if (r->out->touches.len > MOST_TOUCHES)
		lose(r, "is too large to follow");
}

static rk_guess_id constant_of(struct run *r, const struct rk_operand *op)
{
	const struct rk_elf *elf = &r->program->binary->elf;
	bool in_image = op->in_image || (!elf->position_independent && !op->per_thread &&
					 (uint64_t)op->constant - elf->low <= elf->high - elf->low);
	return rk_guess_exact(r->g,
			      in_image	       ? RK_FROM_IMAGE
			      : op->per_thread ? RK_FROM_THREAD
					       : RK_FROM_NOWHERE,
			      0, op->constant);
}

static rk_guess_id address_of(struct run *r, const struct rk_task_state *state,
			      const struct rk_operand *op)
{
	rk_guess_id base = op->place == RK_NO_PLACE ? number(r, 0) : state->places[op->place],
		    index = op->index == RK_NO_PLACE
				    ? number(r, 0)
				    : rk_guess_multiply(r->g, state->places[op->index],
							1 << op->shift);
	// The displacement goes to the exact part first, to tell which array is meant.
	if (!r->g->all.data[base].exact)
		return rk_guess_add(r->g, base, rk_guess_add(r->g, index, constant_of(r, op)));
	return rk_guess_add(r->g, rk_guess_add(r->g, base, constant_of(r, op)), index);
}

// Notes the access to a memory operand, and gives its address and size.
static rk_guess_id access_operand(struct run *r, const struct rk_task_state *state,
				  const struct rk_operand *op, bool writes, uint32_t *size)
{
	rk_guess_id address = address_of(r, state, op);
	*size = op->repeated ? as_size(r, state->places[RK_REPEAT_COUNT], op->size) : op->size;
	r->faults |= is_null(r, address) && !op->repeated && op->size <= RK_WORD;
	touch(r, address, *size, op->index == RK_NO_PLACE ? op->constant : -1, writes);
	return address;
}

static rk_guess_id get(struct run *r, const struct rk_task_state *state,
		       const struct rk_operand *op)
{
	if (op->kind == RK_IN_REGISTER)
		return rk_guess_narrow(r->g, state->places[op->place], op->size);
	if (op->kind == RK_CONSTANT)
		return constant_of(r, op);
	if (op->kind == RK_THREAD_POINTER)
		return rk_guess_exact(r->g, RK_FROM_THREAD, 0, 0);
	uint32_t size;
	rk_guess_id address = access_operand(r, state, op, false, &size);
	return rk_state_load(r->g, state, address, size);
}

static void put(struct run *r, struct rk_task_state *state, const struct rk_operand *op,
		rk_guess_id value)
{
	if (op->kind == RK_IN_MEMORY) {
		uint32_t size;
		rk_guess_id address = access_operand(r, state, op, true, &size);
		rk_state_store(r->g, state, address, size, value);
	} else if (op->size < sizeof(uint32_t)) {
		state->places[op->place] = rk_guess_blur(r->g, state->places[op->place]);
	} else {
		state->places[op->place] = rk_guess_narrow(r->g, value, op->size);
	}
}

// Memory comes first, since the registers that are written may be part of its address.
static void blend(struct run *r, struct rk_task_state *state, const struct rk_operation *operation)
{
	const struct rk_operand *first = operation->operands,
				*end = first + operation->num_operands;
	rk_guess_id value = 0;
	for (const struct rk_operand *op = first; op < end; op++)
		if (op->reads)
			value = rk_guess_join(r->g, value, get(r, state, op));
	value = operation->kind == RK_OP_SCRAMBLE ? 0 : value;
	for (const struct rk_operand *op = first; op < end; op++)
		if (op->writes && op->kind == RK_IN_MEMORY)
			put(r, state, op, value);
	for (const struct rk_operand *op = first; op < end; op++)
		if (op->writes && op->kind == RK_IN_REGISTER)
			put(r, state, op, value);
}

static rk_guess_id pop(struct run *r, struct rk_task_state *state)
{
	rk_guess_id top = state->places[RK_STACK_POINTER];
	state->places[RK_STACK_POINTER] = rk_guess_add(r->g, top, number(r, RK_WORD));
	return rk_state_load(r->g, state, top, RK_WORD);
}

static void execute(struct run *r, struct rk_task_state *state,
		    const struct rk_operation *operation)
{
	struct rk_guesses *g = r->g;
	const struct rk_operand *a = operation->operands, *b = a + 1;
	rk_guess_id *top = &state->places[RK_STACK_POINTER], value;
	switch ((enum rk_operation_kind)operation->kind) {
	case RK_OP_NOTHING:
		return;
	case RK_OP_UNKNOWN:
		if (!r->vouched)
			lose(r, "uses state that belongs to the whole thread");
		blend(r, state, operation);
		return;
	case RK_OP_BLEND:
	case RK_OP_SCRAMBLE:
		blend(r, state, operation);
		return;
	case RK_OP_ALIGN_STACK:
		if (g->all.data[*top].base == RK_FROM_STACK)
			*top = rk_guess_exact(g, RK_FROM_STACK, 0,
					      g->all.data[*top].offset & b->constant);
		return;
	case RK_OP_PUSH:
		rk_state_push(g, state, get(r, state, a));
		return;
	case RK_OP_LEAVE:
		*top = state->places[RK_FRAME_POINTER];
		state->places[RK_FRAME_POINTER] = pop(r, state);
		return;
	case RK_OP_POP:
		value = pop(r, state);
		break;
	case RK_OP_COPY:
		value = get(r, state, b);
		break;
	case RK_OP_ADDRESS:
		value = address_of(r, state, b);
		break;
	case RK_OP_NEGATE:
		value = rk_guess_blur(g, rk_guess_negate(g, get(r, state, a)));
		break;
	case RK_OP_MULTIPLY:
		b = a + operation->num_operands - 1;
		value = rk_guess_multiply(g, get(r, state, b - 1), b->constant);
		break;
	default: {
		rk_guess_id x = get(r, state, a), y = get(r, state, b);
		y = operation->kind == RK_OP_SUBTRACT ? rk_guess_negate(g, y) : y;
		value = operation->kind == RK_OP_SELECT ? rk_guess_join(g, x, y)
							: rk_guess_add(g, x, y);
	}
	}
	put(r, state, a, value);
}

static void clobber(struct rk_task_state *state, rk_regs regs, rk_guess_id value)
{
	for (uint32_t p = 0; p < RK_NUM_PLACES; p++)
		if (regs & ~RK_REGS_PRESERVED & rk_place_regs(p))
			state->places[p] = rk_place_regs(p) & RK_REGS_RESULTS ? value : 0;
}

static const struct rk_operation *operations_of(const struct run *r, uint32_t function)
{
	struct rk_operation **list = &r->follower->operations[function];
	uint32_t count = r->program->binary->bodies[function]->num_insns;
	if (*list)
		return *list;
	*list = rk_arena_array(r->program->arena, struct rk_operation, count);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t address = rk_insn_address(r->program->binary, function, i);
		(*list)[i] = rk_operation_decode(rk_elf_bytes_at(&r->program->binary->elf, address),
						 address);
	}
	return *list;
}

// What a call may change.
struct changes {
	rk_regs regs; // gcc keeps values in the others
	bool memory;  // other than its own frames
};

static const struct changes anything = {RK_REGS_ALL, true};

static bool stores_elsewhere(const struct rk_operation *operation, const struct rk_step *step)
{
	for (uint32_t k = 0; k < operation->num_operands; k++)
		if (operation->operands[k].kind == RK_IN_MEMORY && operation->operands[k].writes)
			return !step->on_stack && operation->operands[k].place != RK_STACK_POINTER;
	return false;
}

static struct changes changes_of(const struct run *r, uint32_t function)
{
	RK_SCRATCH scratch = {0};
	const struct rk_task_code *program = r->program;
	struct rk_map seen = {0};
	rk_ids work = {0};
	struct changes changes = {0};
	rk_push(&scratch, &work, function);
	for (uint32_t next = 0; next < work.len; next++) {
		uint32_t f = work.data[next];
		if (f == RK_NONE || !program->binary->bodies[f])
			return anything;
		if (rk_map_add(&scratch, &seen, f, next) != next)
			continue;
		const struct rk_step *steps = rk_task_code_steps(program, f);
		for (uint32_t i = 0; i < program->binary->bodies[f]->num_insns; i++) {
			changes.regs |= steps[i].effects.writes;
			changes.memory |= stores_elsewhere(&operations_of(r, f)[i], &steps[i]);
		}
		rk_each (site, &program->routines[f].calls)
			rk_push(&scratch, &work, site->callee);
	}
	return changes;
}

// A call that is not followed may return a pointer of that origin, or leave one in the caller's own
// memory.
static void pass_over(struct run *r, struct rk_task_state *state, struct changes changes,
		      enum rk_origin_kind origin)
{
	rk_guess_id value = somewhere(r, origin);
	for (uint32_t n = 0; changes.memory && n < RK_NUM_ARGUMENTS; n++)
		rk_state_store(r->g, state, state->places[rk_argument_places[n]], 0, value);
	clobber(state, changes.regs, value);
	r->throws++;
}

static rk_guess_id with_reach(struct run *r, const struct rk_task_state *state, rk_guess_id pointer)
{
	for (rk_guess_id before = RK_NONE; before != pointer;) {
		before = pointer;
		pointer = rk_guess_join(r->g, pointer, rk_state_load(r->g, state, pointer, 0));
	}
	return pointer;
}

// The import's letters with those of its format, or NULL if this call's effects are unknown.
static const char *letters_of(struct run *r, const struct rk_task_state *state,
			      const struct rk_import *import)
{
	if (*import->arguments == 's' && !as_size(r, state->places[rk_argument_places[0]], 1))
		return NULL;
	const char *at = strchr(import->arguments, 'f');
	if (!at)
		return import->arguments;
	const struct rk_elf *elf = &r->program->binary->elf;
	const struct rk_value_guess *format =
		&r->g->all.data[state->places[rk_argument_places[at - import->arguments]]];
	const struct rk_section *section = rk_elf_section_at(elf, (uint64_t)format->offset);
	if (format->base != RK_FROM_IMAGE || format->stride || !section ||
	    section->header.sh_flags & SHF_WRITE)
		return NULL;
	const char *rest =
		rk_format_arguments(r->arena, rk_elf_bytes_at(elf, (uint64_t)format->offset));
	return rest ? rk_format(r->arena, "%s%s", import->arguments, rest) : NULL;
}

// Whatever the import writes may be a copy of what it read, or point into that.
static void use_arguments(struct run *r, struct rk_task_state *state, const char *letters)
{
	const char *sized = strchr(letters, 'n');
	uint32_t size =
		sized ? as_size(r, state->places[rk_argument_places[sized - letters]], 1) : 0;
	rk_guess_id copied = 0;
	for (uint32_t n = 0; letters[n]; n++) {
		if (letters[n] != 'r' && letters[n] != 'R')
			continue;
		rk_guess_id pointer = n < RK_NUM_ARGUMENTS ? state->places[rk_argument_places[n]]
							   : somewhere(r, RK_FROM_ANYWHERE);
		pointer = letters[n] == 'R' ? with_reach(r, state, pointer) : pointer;
		bool is_block = sized && !strchr(letters, 'f');
		touch(r, pointer, is_block ? size : 0, -1, false);
		copied = rk_guess_join(r->g, copied,
				       is_block ? rk_state_load(r->g, state, pointer, 0) : pointer);
	}
	const char *written = strchr(letters, 'w');
	rk_guess_id pointer = written ? state->places[rk_argument_places[written - letters]] : 0;
	if (!written || pointer == number(r, 0))
		return;
	touch(r, pointer, size, -1, true);
	rk_state_store(r->g, state, pointer, size, copied);
}

static rk_guess_id result_of(struct run *r, const struct rk_task_state *state, char letter)
{
	rk_guess_id first = state->places[rk_argument_places[0]];
	switch (letter) {
	case 'a':
		return somewhere(r, RK_FROM_ALLOCATOR);
	case '0':
		return rk_guess_blur(r->g, first);
	case 'R':
		return with_reach(r, state, first);
	case 'e':
		return rk_guess_exact(r->g, RK_FROM_ERRNO, 0, 0);
	case 'p':
		return somewhere(r, RK_FROM_ELSEWHERE);
	default:
		return 0;
	}
}

static void call_import(struct run *r, struct rk_task_state *state, struct rk_str name)
{
	uint32_t at = rk_map_number(r->arena, &r->import_at, r->place);
	if (at == r->imports.len)
		rk_push(r->arena, &r->imports, rk_import_find(name));
	const struct rk_import *import = r->imports.data[at];
	const char *letters = import ? letters_of(r, state, import) : NULL;
	if (!letters && r->vouched) {
		pass_over(r, state, anything, RK_FROM_ELSEWHERE);
		return;
	}
	if (!letters) {
		lose(r, name.len ? rk_format(r->arena, "calls %s, whose effects are unknown",
					     rk_name_demangle(r->arena, rk_str_dup(r->arena, name)))
				 : "calls through a pointer");
		return;
	}
	use_arguments(r, state, letters);
	rk_guess_id result = result_of(r, state, import->result);
	clobber(state, RK_REGS_ALL, 0);
	state->places[RK_RESULT] = result;
	r->throws += !!(import->traits & RK_THROWS);
	// A region turns waiting off, so it counts even in vouched code.
	if (import->traits & RK_OPENS_REGION)
		rk_push(r->arena, &r->out->opening_regions, r->place);
	if (r->vouched)
		return;
	r->out->reads_errno |= import->traits & RK_READS_ERRNO;
	if (import->traits & RK_KEEPS_STATE || (import->traits & RK_FAILS && r->has_index))
		rk_push(r->arena, &r->out->stateful, r->place);
	if (import->traits & RK_SETS_ERRNO)
		rk_push(r->arena, &r->out->setting_errno, r->place);
}

// A function that calls itself is followed once more, with guesses so vague that they hold for
// every depth. What such a call returns is unknown.
static void call_again(struct run *r, uint32_t function, struct rk_task_state *state,
		       const struct rk_task_state *outer)
{
	RK_SCRATCH scratch = {0};
	struct rk_task_state *entry = rk_arena_clone(&scratch, state, 1);
	for (uint32_t p = 0; p < RK_NUM_PLACES; p++)
		entry->places[p] = rk_place_regs(p) & RK_REGS_ARGUMENTS
					   ? rk_guess_blur(r->g, entry->places[p])
					   : 0;
	while (entry->num_cells)
		entry->scattered = rk_guess_join(r->g, entry->scattered,
						 entry->cells[--entry->num_cells].value);
	bool is_new = true;
	if (outer) {
		struct rk_task_state *both = rk_arena_copy(&scratch, outer, 1, sizeof(*outer));
		is_new = rk_state_join(r->g, both, entry);
		entry = both;
	}
	if (is_new) {
		struct rk_task_state *inner = rk_arena_clone(&scratch, entry, 1);
		inner->places[RK_STACK_POINTER] = state->places[RK_STACK_POINTER];
		r->active[r->depth++] = (struct activation){function, entry};
		follow_function(r, function, inner);
		r->depth--;
	}
	pass_over(r, state, changes_of(r, function), RK_FROM_ANYWHERE);
}

static void call_function(struct run *r, uint32_t function, struct rk_task_state *state,
			  bool is_tail)
{
	if (r->depth == DEEPEST_CALL) {
		lose(r, "nests its calls too deeply to follow");
		return;
	}
	for (uint32_t d = r->depth; d--;)
		if (r->active[d].function == function) {
			call_again(r, function, state, r->active[d].entry);
			return;
		}
	rk_guess_id before[RK_NUM_PLACES];
	memcpy(before, state->places, sizeof(before));
	if (!is_tail)
		rk_state_push(r->g, state, 0);
	r->active[r->depth++] = (struct activation){function, NULL};
	follow_function(r, function, state);
	r->depth--;
	for (uint32_t p = 0; p < RK_NUM_PLACES; p++)
		if (rk_place_regs(p) & RK_REGS_PRESERVED)
			state->places[p] = before[p];
	rk_state_unwind(r->g, state);
}

static void call(struct run *r, struct rk_task_state *state, const struct rk_call_site *site,
		 const struct rk_insn *insn)
{
	const struct rk_task_code *program = r->program;
	if (site->callee == RK_NONE || program->routines[site->callee].is_library)
		call_import(r, state, site->name);
	else if (r->vouched)
		pass_over(r, state, changes_of(r, site->callee), RK_FROM_ELSEWHERE);
	else if (!program->binary->bodies[site->callee] || insn->skips_entry)
		lose(r, "calls code that cannot be decoded");
	else
		call_function(r, site->callee, state, insn->kind != RK_INSN_CALL);
}

// One call of a function that is being followed.
struct visit {
	struct rk_arena *scratch;
	uint32_t function;
	const struct rk_body *body;
	struct rk_task_state **into; // [block]
	bool *pending;		     // [block]
	struct rk_task_state *exit, *spare;
};

static void flow_into(struct run *r, struct visit *v, uint32_t block,
		      const struct rk_task_state *state)
{
	if (!v->into[block])
		v->into[block] = rk_arena_new(v->scratch, struct rk_task_state);
	v->pending[block] |= rk_state_join(r->g, v->into[block], state);
}

static void follow_call(struct run *r, struct visit *v, uint32_t insn, struct rk_task_state *state)
{
	const struct rk_call_site *site = rk_task_code_call_at(r->program, v->function, insn);
	const struct rk_insn *own = &v->body->insns[insn];
	uint32_t throws = r->throws;
	*v->spare = *state;
	if (own->kind != RK_INSN_CALL) {
		call(r, v->spare, site, own);
		rk_state_join(r->g, v->exit, v->spare);
		return;
	}
	call(r, state, site, own);
	clobber(v->spare, RK_REGS_ALL, somewhere(r, RK_FROM_ELSEWHERE));
	for (uint32_t b = 0; throws != r->throws && b < v->body->num_blocks; b++)
		if (v->body->blocks[b].flags & RK_BLOCK_PAD)
			flow_into(r, v, b, v->spare);
}

static void follow_block(struct run *r, struct visit *v, uint32_t block,
			 struct rk_task_state *state)
{
	const struct rk_body *body = v->body;
	const struct rk_operation *operations = operations_of(r, v->function);
	for (uint32_t i = body->blocks[block].first_insn;
	     i < body->blocks[block + 1].first_insn && state->reached && !r->out->lost; i++) {
		r->place = rk_pair(v->function, i);
		r->vouched = rk_is_vouched(r->follower, v->function, i);
		rk_map_add(r->arena, &r->out->visited, r->place, 0);
		if (!--r->steps_left)
			lose(r, "is too large to follow");
		if (rk_insn_calls(body, &body->insns[i]))
			follow_call(r, v, i, state);
		else if (body->insns[i].kind == RK_INSN_RETURN)
			rk_state_join(r->g, v->exit, state);
		else
			execute(r, state, &operations[i]);
		state->reached &= !r->faults;
		r->faults = false;
	}
	rk_each_edge (e, body, block)
		if (body->edges[e].kind != RK_EDGE_PHANTOM)
			flow_into(r, v, body->edges[e].to, state);
}

// Leaves the state in which the function returns, which is not reached if it never does.
static void follow_function(struct run *r, uint32_t function, struct rk_task_state *state)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = r->program->binary->bodies[function];
	struct visit v = {&scratch,
			  function,
			  body,
			  rk_arena_array(&scratch, struct rk_task_state *, body->num_blocks),
			  rk_arena_array(&scratch, bool, body->num_blocks),
			  rk_arena_new(&scratch, struct rk_task_state),
			  rk_arena_new(&scratch, struct rk_task_state)};
	flow_into(r, &v, 0, state);
	for (bool again = true; again && !r->out->lost;) {
		again = false;
		for (uint32_t b = 0; b < body->num_blocks; b++) {
			if (!v.pending[b])
				continue;
			v.pending[b] = false;
			again = true;
			*state = *v.into[b];
			follow_block(r, &v, b, state);
		}
	}
	*state = *v.exit;
}

void rk_footprint_of(struct rk_arena *arena, const struct rk_follower *follower, uint32_t task,
		     bool has_index, struct rk_footprint *out)
{
	*out = (struct rk_footprint){0};
	struct run r = {arena,
			follower,
			follower->program,
			out,
			&out->guesses,
			.place = rk_pair(task, 0),
			.has_index = has_index};
	r.steps_left = r.program->routines[task].is_task ? MOST_STEPS : MOST_STEPS_IN_DOUBT;
	rk_guesses_init(arena, r.program->binary->elf.position_independent, r.g);
	struct rk_task_state *state = rk_arena_new(arena, struct rk_task_state);
	state->reached = true;
	state->places[RK_STACK_POINTER] = rk_guess_exact(r.g, RK_FROM_STACK, 0, 0);
	if (has_index)
		state->places[rk_argument_places[0]] = rk_guess_exact(r.g, RK_FROM_NOWHERE, 1, 0);
	state->places[rk_argument_places[has_index]] = rk_guess_exact(r.g, RK_FROM_CONTEXT, 0, 0);
	call_function(&r, task, state, false);
}
