#include "yield/program.h"

#include "co/abi.h"
#include "rewrite/liveness.h"

struct scan {
	struct rk_task_code *program;
	struct rk_map import_at; // a slot of the global offset table, to its place in `imports`
	RK_VEC(const char *) imports;
};

const struct rk_call_site *rk_task_code_call_at(const struct rk_task_code *program,
						uint32_t function, uint32_t insn)
{
	const struct rk_routine *routine = &program->routines[function];
	uint32_t at = rk_bisect(call, &routine->calls, call->insn < insn);
	return at < routine->calls.len && routine->calls.data[at].insn == insn
		       ? &routine->calls.data[at]
		       : NULL;
}

static bool result_is_read(const struct rk_step *steps, uint32_t count, uint32_t insn)
{
	enum {
		NEARBY = 6 // instructions
	};
	rk_regs result = steps[insn].effects.writes;
	for (uint32_t i = insn + 1; i < RK_MIN(count, insn + NEARBY); i++) {
		if (steps[i].effects.reads & result)
			return true;
		result &= ~steps[i].effects.kills;
	}
	return false;
}

static struct rk_step *decode(struct rk_arena *arena, const struct rk_task_code *program,
			      uint32_t function)
{
	const struct rk_body *body = program->binary->bodies[function];
	struct rk_step *steps = rk_arena_array(arena, struct rk_step, body->num_insns);
	bool has_frame_pointer = false, pauses = false;
	for (uint32_t i = 0; i < body->num_insns; i++) {
		uint64_t address = rk_insn_address(program->binary, function, i);
		steps[i] = rk_step_decode(rk_elf_bytes_at(&program->binary->elf, address), address,
					  has_frame_pointer);
		has_frame_pointer |= steps[i].sets_frame_pointer && !body->insns[i].block;
		pauses |= steps[i].pauses;
	}
	// An atomic addition mostly counts references, but beside a waiting loop it draws a ticket.
	// An exchange whose result is ignored is only a store.
	for (uint32_t i = 0; i < body->num_insns; i++)
		steps[i].may_lock = (steps[i].may_lock || (pauses && steps[i].atomic)) &&
				    result_is_read(steps, body->num_insns, i);
	return steps;
}

const struct rk_step *rk_task_code_steps(const struct rk_task_code *program, uint32_t function)
{
	struct rk_routine *routine = &program->routines[function];
	if (!routine->steps)
		routine->steps = decode(program->arena, program, function);
	return routine->steps;
}

const rk_regs *rk_task_code_live(const struct rk_task_code *program, uint32_t function)
{
	struct rk_routine *routine = &program->routines[function];
	if (routine->live)
		return routine->live;
	struct rk_liveness_facts facts = {.unused = RK_REGS_SPECIAL & ~routine->special};
	// Through a pointer, only the calling convention holds. A task has no result, and the
	// library keeps nothing in registers while it calls one.
	if (!routine->called_directly && !routine->called_unseen)
		facts.dead_after_return = routine->only_a_task ? RK_REGS_ALL
					  : routine->is_task
						  ? ~RK_REGS_PRESERVED
						  : ~(RK_REGS_PRESERVED | RK_REGS_RESULTS);
	routine->live =
		rk_liveness_compute(program->arena, program->binary, function, facts).before;
	return routine->live;
}

// Code built with -fno-plt calls imports through these slots.
static void find_imports(struct scan *scan)
{
	const struct rk_elf *elf = &scan->program->binary->elf;
	const struct rk_section *table = rk_elf_section(elf, ".got");
	for (struct rk_relocation r = {0}; table && rk_elf_next_relocation(elf, &r);) {
		if (strcmp(elf->sections[r.section].name, ".rela.dyn") != 0 ||
		    r.entry.r_offset - table->header.sh_addr >= table->header.sh_size)
			continue;
		rk_map_add(scan->program->arena, &scan->import_at, r.entry.r_offset,
			   scan->imports.len);
		rk_push(scan->program->arena, &scan->imports, r.name ?: "");
	}
}

// Looks back through the call's block for a function's address that reaches it in an argument.
static void find_passed(const struct rk_binary *binary, const struct rk_body *body,
			const struct rk_step *steps, struct rk_call_site *call)
{
	rk_regs overwritten = 0, read = 0;
	uint32_t first = body->blocks[body->insns[call->insn].block].first_insn;
	for (uint32_t i = call->insn; i-- > first && body->insns[i].kind != RK_INSN_CALL;) {
		uint32_t f = rk_function_starting_at(binary, steps[i].mentions);
		for (uint8_t n = 0; f != RK_NONE && n < RK_NUM_ARGUMENTS; n++)
			if (steps[i].effects.kills & ~overwritten & RK_REG(rk_argument_places[n])) {
				call->passed = f;
				call->argument = n;
				call->only_passed = !(read & RK_REG(rk_argument_places[n]));
				return;
			}
		overwritten |= steps[i].effects.writes;
		read |= steps[i].effects.reads;
	}
}

// The import whose slot the instruction reads, or RK_NONE.
static uint32_t import_read(const struct scan *scan, const struct rk_step *step)
{
	if (!step->loads || rk_address_regs(&step->address))
		return RK_NONE;
	return rk_map_get(&scan->import_at, (uint64_t)step->address.displacement);
}

// By instruction, the import that `reg` holds on every path to it. Other values are UNKNOWN, or
// RK_NONE where no path leads.
#define UNKNOWN (RK_NONE - 1)
static uint32_t *imports_held(struct rk_arena *arena, const struct scan *scan,
			      const struct rk_body *body, const struct rk_step *steps, rk_regs reg)
{
	uint32_t *before = rk_arena_ids(arena, body->num_insns),
		 *into = rk_arena_ids(arena, body->num_blocks);
	rk_ids work = {0};
	for (uint32_t b = body->num_blocks; b--;)
		rk_push(arena, &work, b);
	into[0] = UNKNOWN;
	while (work.len) {
		uint32_t b = work.data[--work.len], held = into[b];
		rk_each_insn (i, body, b) {
			before[i] = held;
			if (steps[i].effects.kills == reg)
				held = RK_MIN(import_read(scan, &steps[i]), UNKNOWN);
			else if (steps[i].effects.writes & reg ||
				 (body->insns[i].kind == RK_INSN_CALL &&
				  !(reg & RK_REGS_PRESERVED)))
				held = UNKNOWN;
		}
		rk_each_edge (e, body, b) {
			uint32_t to = body->edges[e].to;
			if (held == RK_NONE || into[to] == held || into[to] == UNKNOWN ||
			    body->edges[e].kind == RK_EDGE_PHANTOM)
				continue;
			into[to] = into[to] == RK_NONE ? held : UNKNOWN;
			rk_push(arena, &work, to);
		}
	}
	return before;
}

// With -fno-plt, clang keeps an import that it calls more than once in a register.
static void name_calls_by_register(const struct scan *scan, const struct rk_body *body,
				   const struct rk_step *steps, struct rk_routine *routine)
{
	RK_SCRATCH scratch = {0};
	rk_regs loaded = 0;
	for (uint32_t i = 0; i < body->num_insns; i++)
		if (import_read(scan, &steps[i]) != RK_NONE)
			loaded |= steps[i].effects.kills & ~RK_REG(RK_RSP);
	for (uint32_t r = 0; r < RK_NUM_GPRS; r++) {
		const uint32_t *held = NULL;
		rk_each (call, &routine->calls) {
			const struct rk_step *step = &steps[call->insn];
			if (!rk_call_is_indirect(call) || step->loads ||
			    !(step->effects.reads & loaded & RK_REG(r)))
				continue;
			held = held ? held : imports_held(&scratch, scan, body, steps, RK_REG(r));
			if (held[call->insn] < UNKNOWN)
				call->name = rk_str(scan->imports.data[held[call->insn]]);
		}
	}
}

static struct rk_call_site describe_call(const struct scan *scan, const struct rk_body *body,
					 const struct rk_step *steps, uint32_t insn)
{
	const struct rk_binary *binary = scan->program->binary;
	struct rk_call_site call = {
		.insn = insn, .callee = RK_NONE, .name = rk_str(""), .passed = RK_NONE};
	if (body->insns[insn].callee != RK_NONE) {
		const struct rk_function *callee =
			rk_binary_function(binary, body->insns[insn].callee);
		call.name = (struct rk_str){callee->name, strcspn(callee->name, "@")};
		call.callee = callee->is_stub ? RK_NONE : callee->owner;
	} else {
		uint32_t import = import_read(scan, &steps[insn]);
		if (import != RK_NONE)
			call.name = rk_str(scan->imports.data[import]);
	}
	find_passed(binary, body, steps, &call);
	return call;
}

static void scan_function(void *context, struct rk_worker *worker, uint32_t function)
{
	const struct scan *scan = context;
	const struct rk_body *body = scan->program->binary->bodies[function];
	struct rk_routine *routine = &scan->program->routines[function];
	if (!body)
		return;
	RK_SCRATCH scratch = {0};
	const struct rk_step *steps = decode(&scratch, scan->program, function);
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_step *step = &steps[i];
		routine->special |= (step->effects.reads | step->effects.writes) & RK_REGS_SPECIAL;
		routine->has_atomics |= step->atomic;
		routine->may_lock |= step->may_lock;
		routine->unswitchable |= step->unswitchable;
		uint32_t mentioned = rk_function_starting_at(scan->program->binary, step->mentions);
		if (mentioned != RK_NONE)
			rk_push(&worker->arena, &routine->mentioned, mentioned);
		else if (step->mentions && step->address.displacement)
			rk_push(&worker->arena, &routine->formed, step->mentions);
		if (rk_insn_calls(body, &body->insns[i]))
			rk_push(&worker->arena, &routine->calls,
				describe_call(scan, body, steps, i));
	}
	name_calls_by_register(scan, body, steps, routine);
}

// Tables, relocations and exported symbols all hold addresses as aligned words.
static void find_addresses_in_data(struct rk_task_code *program)
{
	const struct rk_elf *elf = &program->binary->elf;
	for (const struct rk_section *s = elf->sections; s < elf->sections + elf->num_sections;
	     s++) {
		if ((s->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
			continue;
		uint64_t word;
		for (size_t at = -s->header.sh_addr % 8; at + 8 <= s->bytes.len; at += 8) {
			memcpy(&word, s->bytes.data + at, 8);
			uint32_t f = rk_function_starting_at(program->binary, word);
			if (f != RK_NONE)
				program->routines[f].address_taken = true;
			if (word >= elf->low && word <= elf->high)
				rk_push(program->arena, &program->addresses_in_data, word);
		}
	}
}

// In code that cannot be decoded, any four bytes may be the distance to a function.
static void find_unseen_calls(struct rk_task_code *program, const struct rk_function *part)
{
	struct rk_str code =
		rk_str_head(rk_elf_bytes_at(&program->binary->elf, part->address), part->size);
	int32_t distance;
	for (size_t at = 0; at + 4 <= code.len; at++) {
		memcpy(&distance, code.data + at, 4);
		uint32_t f = rk_function_starting_at(program->binary,
						     part->address + at + 4 + (uint64_t)distance);
		if (f != RK_NONE)
			program->routines[f].called_unseen = true;
	}
}

// The argument of a library function that is the task, or -1.
static int task_argument(struct rk_str name)
{
	if (rk_str_is(name, "rk_co_for_each") || rk_str_is(name, "makecontext"))
		return 1;
	return rk_str_is(name, "rk_co_add_primary") || rk_str_is(name, "rk_co_add_scavenger") ? 0
											      : -1;
}

// Returns whether it is known of every task which function it is.
static bool link_functions(struct rk_task_code *program)
{
	RK_SCRATCH scratch = {0};
	uint32_t *other_uses = rk_arena_array(&scratch, uint32_t, program->num_functions);
	bool all_known = true, any = false;
	for (uint32_t f = 0; f < program->num_functions; f++) {
		const struct rk_function *function = rk_binary_function(program->binary, f);
		if (!function->is_stub && !program->binary->bodies[function->owner])
			find_unseen_calls(program, function);
		rk_each (mentioned, &program->routines[f].mentioned)
			other_uses[*mentioned]++;
		rk_each (call, &program->routines[f].calls) {
			if (call->callee != RK_NONE)
				program->routines[call->callee].called_directly = true;
			int argument = task_argument(call->name);
			bool known = call->passed != RK_NONE && call->argument == argument;
			uint32_t kind = argument < 0 || !rk_str_starts(call->name, RK_CO_PREFIX) ? 0
					: argument ? RK_CO_IN_BATCH
						   : RK_CO_ADDED;
			*(known ? &program->routines[call->passed].task_kinds
				: &program->unknown_task_kinds) |= kind;
			if (known) {
				program->routines[call->passed].is_task = any = true;
				other_uses[call->passed] -= call->only_passed &&
							    rk_str_starts(call->name, RK_CO_PREFIX);
			}
			all_known &= known || argument < 0;
		}
	}
	for (uint32_t f = 0; f < program->num_functions; f++) {
		struct rk_routine *routine = &program->routines[f];
		routine->address_taken |= other_uses[f] > 0;
		routine->only_a_task = routine->is_task && !routine->address_taken;
	}
	if (!any && all_known)
		program->unknown_task_kinds = RK_CO_IN_BATCH | RK_CO_ADDED;
	return any && all_known;
}

static bool has_lines(const struct rk_body *body)
{
	return body && body->insns[0].position.line;
}

static struct rk_error *find_libraries(struct rk_task_code *program)
{
	static const char names[] = RK_CO_PREFIX
		"* malloc calloc realloc free aligned_alloc posix_memalign _Znwm* _Znam* _ZdlPv* "
		"_ZdaPv* _Unwind_* __cxa_* __gxx_* __cpu_indicator_init _start _init _fini "
		"frame_dummy __do_global_dtors_aux register_tm_clones deregister_tm_clones";
	const struct rk_binary *binary = program->binary;
	bool has_libc = rk_symbols_find(&binary->symbols, "__libc_start_main") &&
			!rk_elf_section(&binary->elf, ".interp");
	for (uint32_t f = 0; f < program->num_functions; f++)
		program->routines[f].is_library = has_libc && !has_lines(binary->bodies[f]);
	rk_each (symbol, &binary->symbols.names)
		if (rk_str_among(rk_str(symbol->name), names))
			program->routines[symbol->function].is_library = true;
	bool any_own = !has_libc;
	for (uint32_t f = 0; f < program->num_functions; f++)
		any_own |= !program->routines[f].is_library;
	return any_own ? NULL
		       : rk_error_new("%s is static, so only debug information tells its code from "
				      "the C library's; build it with -g, or give --debug FILE",
				      binary->elf.path);
}

bool rk_task_code_may_point_to(const struct rk_task_code *program, uint32_t function)
{
	return program->routines[function].address_taken &&
	       !rk_str_among(rk_str(rk_binary_function(program->binary, function)->name),
			     "main _GLOBAL__sub_I_*");
}

static void reach(struct rk_arena *scratch, struct rk_task_code *program, rk_ids *work, uint32_t f)
{
	if (program->routines[f].in_tasks)
		return;
	program->routines[f].in_tasks = true;
	rk_push(scratch, work, f);
}

// Once tasks call through a pointer, they may reach any function whose address is taken.
static void find_task_code(struct rk_task_code *program, bool own_scheduler, bool tasks_known)
{
	RK_SCRATCH scratch = {0};
	rk_ids work = {0};
	for (uint32_t f = 0; f < program->num_functions; f++)
		if (own_scheduler || program->routines[f].is_task)
			reach(&scratch, program, &work, f);
	for (bool by_pointer = !tasks_known, widened = false; work.len || by_pointer != widened;) {
		for (uint32_t f = 0; by_pointer != widened && f < program->num_functions; f++)
			if (rk_task_code_may_point_to(program, f))
				reach(&scratch, program, &work, f);
		widened = by_pointer;
		if (!work.len)
			break;
		const struct rk_routine *routine = &program->routines[work.data[--work.len]];
		rk_each (call, &routine->calls) {
			by_pointer |= rk_call_is_indirect(call) && !routine->is_library;
			if (call->callee != RK_NONE && !routine->is_library)
				reach(&scratch, program, &work, call->callee);
		}
	}
}

// A function holds what it uses itself, what calls may hand it, and all that its direct callers
// hold, since gcc lets them keep values in any register that it leaves alone.
static void spread_special_state(struct rk_task_code *program)
{
	RK_SCRATCH scratch = {0};
	rk_regs used = 0;
	rk_ids work = {0};
	for (uint32_t f = 0; f < program->num_functions; f++)
		if (!program->routines[f].is_library)
			used |= program->routines[f].special;
	rk_regs in_calls = rk_special_in_calls(used);
	for (uint32_t f = 0; f < program->num_functions; f++) {
		struct rk_routine *routine = &program->routines[f];
		if (routine->called_unseen)
			routine->special |= used | in_calls;
		if (!routine->is_task && (routine->address_taken || !routine->called_directly))
			routine->special |= in_calls & RK_REGS_ARGUMENTS;
		if (routine->calls.len)
			routine->special |= in_calls & RK_REGS_RESULTS;
		rk_push(&scratch, &work, f);
	}
	while (work.len) {
		const struct rk_routine *caller = &program->routines[work.data[--work.len]];
		rk_regs held = caller->special & ~RK_REG_X87;
		rk_each (call, &caller->calls) {
			if (call->callee == RK_NONE ||
			    !(held & ~program->routines[call->callee].special))
				continue;
			program->routines[call->callee].special |= held;
			rk_push(&scratch, &work, call->callee);
		}
	}
}

struct rk_error *rk_task_code_scan(struct rk_arena *arena, struct rk_binary *binary,
				   bool own_scheduler, struct rk_task_code *out)
{
	uint32_t count = rk_binary_num_functions(binary);
	RK_TRY(rk_binary_load_all(binary));
	*out = (struct rk_task_code){arena, binary, count,
				     .routines = rk_arena_array(arena, struct rk_routine, count)};
	struct scan scan = {.program = out};
	find_imports(&scan);
	rk_pool_run(binary->pool, "scanning functions", count, scan_function, &scan);
	find_addresses_in_data(out);
	bool tasks_known = link_functions(out);
	RK_TRY(find_libraries(out));
	find_task_code(out, own_scheduler, tasks_known);
	spread_special_state(out);
	return NULL;
}
