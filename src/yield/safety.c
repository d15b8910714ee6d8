// A task that is suspended with a lock held makes the next one wait for its own thread. So neither
// a function that takes a lock may yield, nor any that it calls before letting go. The same goes
// for functions that a library calls back, since the library may hold one, or keep state of its
// own.
//
// Such a call is *fenced* by a no-yield region where that can be done, which leaves the callee free
// to yield at other times. Otherwise the callee is *closed*, with all that it may call.
#include "yield/safety.h"

#include "binary/name.h"

#include <ctype.h>

enum {
	LONGEST_SPIN_LOCK = 48 // instructions
};

// A catch counts too, since the exceptions being handled form one stack for the thread.
static const char acquirers[] =
	"pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock "
	"pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_try* pthread_rwlock_timed* "
	"pthread_rwlock_clock* pthread_spin_lock pthread_spin_trylock mtx_lock mtx_trylock "
	"mtx_timedlock sem_wait sem_trywait sem_timedwait flockfile ftrylockfile omp_set_lock "
	"omp_set_nest_lock GOMP_critical_start GOMP_critical_name_start GOMP_atomic_start "
	"__kmpc_critical g_mutex_lock __cxa_guard_acquire __cxa_begin_catch";
static const char releasers[] =
	"pthread_mutex_unlock pthread_rwlock_unlock pthread_spin_unlock mtx_unlock sem_post "
	"funlockfile omp_unset_lock omp_unset_nest_lock GOMP_critical_end GOMP_critical_name_end "
	"GOMP_atomic_end __kmpc_end_critical g_mutex_unlock __cxa_guard_release __cxa_guard_abort "
	"__cxa_end_catch";
// std::lock and its parts, in libstdc++ and libc++. They release locks only to try again in another
// order, and return with all of them held.
static const char taking_several[] =
	"_ZSt4lockI* _ZSt8try_lockI* _ZNSt11scoped_lockI* _ZNSt8__detail11__lock_implI* "
	"_ZNSt8__detail15__try_lock_implI* _ZNSt3__14lock* _ZNSt3__18try_lock* "
	"_ZNSt3__111scoped_lockI* _ZNSt3__112__lock_first*";
// These call back before they return, and keep nothing for later.
static const char calling_back[] =
	"qsort qsort_r bsearch lfind lsearch tsearch tfind tdelete twalk twalk_r pthread_once "
	"call_once dl_iterate_phdr ftw nftw scandir";
// These take a function that never runs inside a library call of a task.
static const char starters[] =
	"pthread_create thrd_create makecontext make_fcontext atexit __cxa_atexit "
	"__cxa_thread_atexit __cxa_throw __libc_start_main GOMP_parallel* __kmpc_fork_call rk_co_*";
static const char switchers[] = "swapcontext setcontext jump_fcontext";

struct search {
	const struct rk_task_code *program;
	struct rk_arena scratch;
	int8_t *balance;     // [function] the locks that it returns with, or -1 if it releases one
	const char **hazard; // [function]
	bool *closed;	     // [function] its callees have the hazard too
	const bool *can_fence;
	rk_keys fences;
	rk_ids work;
	bool pointers_closed;
};

// Other libraries' locks are known by their names, such as absl::Mutex::Lock or uv_mutex_unlock.
static int balance_by_name(struct rk_str name)
{
	char text[256];
	snprintf(text, sizeof(text), "%.*s", RK_STR_ARG(name));
	if (strcasestr(text, "unlock"))
		return -1;
	for (const char *at = text; (at = strcasestr(at, "lock")); at++) {
		bool starts_word = at == text || *at == 'L' || !isalpha((unsigned char)at[-1]);
		if (starts_word && (!at[4] || at[4] == 'E'))
			return 1;
	}
	return 0;
}

// Positive if the call takes a lock, -1 if it releases one.
static int balance_of(const struct search *s, const struct rk_call_site *call)
{
	if (rk_str_among(call->name, acquirers))
		return 1;
	if (rk_str_among(call->name, releasers))
		return -1;
	return call->callee == RK_NONE ? balance_by_name(call->name) : s->balance[call->callee];
}

static bool is_catch(const struct rk_call_site *call)
{
	return rk_str_is(call->name, "__cxa_begin_catch") ||
	       rk_str_is(call->name, "__cxa_end_catch");
}

static bool same_variable(const struct rk_step *a, const struct rk_step *b)
{
	return rk_address_alike(&a->address, &b->address) &&
	       a->address.displacement == b->address.displacement;
}

static bool is_spin_lock(const struct rk_task_code *program, uint32_t f)
{
	const struct rk_routine *routine = &program->routines[f];
	if (!routine->may_lock || routine->is_library ||
	    program->binary->bodies[f]->num_insns > LONGEST_SPIN_LOCK)
		return false;
	rk_each (call, &routine->calls)
		if (call->callee != RK_NONE || rk_call_is_indirect(call))
			return false;
	return true;
}

// Finds wrappers: functions that only take or only release. The release of a spin lock is a plain
// store, which cannot be told, so a function that calls one is taken to release it unless it is
// too short to do anything else.
static int8_t find_balance(const struct search *s, uint32_t f)
{
	const struct rk_task_code *program = s->program;
	if (is_spin_lock(program, f))
		return 1;
	bool takes = false, releases = false;
	rk_each (call, &program->routines[f].calls) {
		int balance = is_catch(call) ? 0 : balance_of(s, call);
		takes |= balance > 0;
		releases |= balance < 0 ||
			    (call->callee != RK_NONE && is_spin_lock(program, call->callee) &&
			     program->routines[f].calls.len > 1);
	}
	if (takes && releases &&
	    rk_str_among(rk_str(rk_binary_function(program->binary, f)->name), taking_several))
		return 2;
	return (int8_t)(program->routines[f].is_library ? 0 : takes - releases);
}

static void find_wrappers(struct search *s)
{
	enum {
		DEEPEST = 8
	};
	bool changed = true;
	for (int depth = 0; changed && depth < DEEPEST; depth++) {
		changed = false;
		for (uint32_t f = 0; f < s->program->num_functions; f++) {
			int8_t balance =
				(int8_t)(s->program->routines[f].in_tasks ? find_balance(s, f) : 0);
			changed |= balance != s->balance[f];
			s->balance[f] = balance;
		}
	}
}

static void close_function(struct search *s, uint32_t f, const char *why)
{
	if (!s->hazard[f])
		s->hazard[f] = why;
	if (!s->closed[f])
		rk_push(&s->scratch, &s->work, f);
	s->closed[f] = true;
}

static void close_pointers(struct search *s, const char *why)
{
	for (uint32_t f = 0; !s->pointers_closed && f < s->program->num_functions; f++) {
		const struct rk_routine *routine = &s->program->routines[f];
		if (routine->in_tasks && !routine->is_task && !routine->is_library &&
		    rk_task_code_may_point_to(s->program, f))
			close_function(s, f, why);
	}
	s->pointers_closed = true;
}

// A tail call leaves no place for the region's end.
static bool fence(struct search *s, uint32_t f, const struct rk_call_site *call)
{
	if (!s->can_fence[f] ||
	    s->program->binary->bodies[f]->insns[call->insn].kind != RK_INSN_CALL)
		return false;
	rk_push(s->program->arena, &s->fences,
		rk_pair(f, (uint32_t)(call - s->program->routines[f].calls.data)));
	return true;
}

static void guard_call(struct search *s, uint32_t f, const struct rk_call_site *call,
		       const char *why)
{
	if ((call->callee == RK_NONE && !rk_call_is_indirect(call)) || fence(s, f, call))
		return;
	if (call->callee != RK_NONE)
		close_function(s, call->callee, why);
	else
		close_pointers(s, why);
}

// A spin lock is released by a plain store to the word that one of `locks` took it with.
static int spin_balance(const struct rk_step *steps, const rk_ids *locks, uint32_t insn)
{
	if (steps[insn].may_lock)
		return 1;
	rk_each (lock, locks)
		if (steps[insn].stores && same_variable(&steps[insn], &steps[*lock]))
			return -1;
	return 0;
}

// Follows the number of locks that may be held through the function, and closes what is called
// meanwhile. The count stops growing at a few, so that loops settle.
static void close_under_lock(struct search *s, uint32_t f)
{
	enum {
		MOST_HELD = 4
	};
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = s->program->binary->bodies[f];
	const struct rk_step *steps = rk_task_code_steps(s->program, f);

	int *held_into = rk_arena_array(&scratch, int, body->num_blocks);
	rk_ids work = {0}, locks = {0};
	for (uint32_t b = 0; b < body->num_blocks; b++)
		rk_push(&scratch, &work, b);
	for (uint32_t i = 0; i < body->num_insns && locks.len < MOST_HELD; i++)
		if (steps[i].may_lock)
			rk_push(&scratch, &locks, i);
	while (work.len) {
		uint32_t b = work.data[--work.len];
		int held = held_into[b];
		rk_each_insn (i, body, b) {
			const struct rk_call_site *call = rk_task_code_call_at(s->program, f, i);
			if (call && held)
				guard_call(s, f, call, "it may run while a lock is held");
			held += call ? balance_of(s, call) : spin_balance(steps, &locks, i);
			held = RK_MAX(0, RK_MIN(held, MOST_HELD));
		}
		rk_each_edge (e, body, b) {
			uint32_t to = body->edges[e].to;
			if (held > held_into[to] && body->edges[e].kind != RK_EDGE_PHANTOM) {
				held_into[to] = held;
				rk_push(&scratch, &work, to);
			}
		}
	}
}

static void find_callbacks(struct search *s, uint32_t f)
{
	const struct rk_routine *routine = &s->program->routines[f];
	static const char why[] = "a library may call it back";
	rk_each (call, &routine->calls) {
		if (rk_str_is(call->name, "sigaction"))
			rk_each (handler, &routine->mentioned)
				if (!s->program->routines[*handler].is_task)
					close_function(s, *handler, "it may be a signal handler");
		bool at_once = rk_str_among(call->name, calling_back);
		if (at_once && !routine->in_tasks)
			continue;
		bool to_library = call->callee == RK_NONE
					  ? !rk_call_is_indirect(call)
					  : s->program->routines[call->callee].is_library;
		if (at_once && to_library && fence(s, f, call))
			continue;
		if (to_library && call->passed != RK_NONE && !rk_str_among(call->name, starters))
			close_function(s, call->passed, why);
		else if (at_once && to_library)
			close_pointers(s, why);
	}
}

static const char *own_hazard(struct search *s, uint32_t f)
{
	const struct rk_routine *routine = &s->program->routines[f];
	const char *why = routine->has_atomics	  ? "it has atomic operations"
			  : routine->unswitchable ? "it uses state that a switch does not save"
						  : NULL;
	bool locks = routine->may_lock;
	rk_each (call, &routine->calls) {
		locks |= balance_of(s, call) > 0;
		if (is_catch(call))
			why = why ? why : "it catches exceptions";
		else if (balance_of(s, call))
			why = "it takes a lock";
		else if (rk_str_among(call->name, switchers))
			why = "it is part of the scheduler";
		else if (!why && rk_str_is(call->name, "__errno_location"))
			why = "it uses errno, which tasks share";
	}
	if (locks)
		close_under_lock(s, f);
	return why;
}

static void close_callees(struct search *s, uint32_t scheduler)
{
	const struct rk_task_code *program = s->program;
	while (s->work.len) {
		uint32_t f = s->work.data[--s->work.len];
		const char *why =
			rk_format(program->arena, "it may run inside %s",
				  rk_name_demangle(program->arena,
						   rk_binary_function(program->binary, f)->name));
		rk_each (call, &program->routines[f].calls)
			if (call->callee != RK_NONE)
				close_function(s, call->callee, why);
			else if (!program->routines[f].is_library && f != scheduler)
				guard_call(s, f, call, why);
	}
}

struct rk_safety rk_find_hazards(const struct rk_task_code *program, uint32_t scheduler,
				 const bool *can_fence)
{
	struct search s = {.program = program, .can_fence = can_fence};
	s.balance = rk_arena_array(&s.scratch, int8_t, program->num_functions);
	s.closed = rk_arena_array(&s.scratch, bool, program->num_functions);
	s.hazard = rk_arena_array(program->arena, const char *, program->num_functions);
	find_wrappers(&s);
	for (uint32_t f = 0; f < program->num_functions; f++) {
		const struct rk_routine *routine = &program->routines[f];
		if (routine->is_library) {
			s.hazard[f] = "it is library code";
			if (routine->in_tasks)
				close_function(&s, f, NULL);
			continue;
		}
		find_callbacks(&s, f);
		const char *why = routine->in_tasks ? own_hazard(&s, f) : NULL;
		s.hazard[f] = why ? why : s.hazard[f];
	}
	if (scheduler != RK_NONE)
		close_function(&s, scheduler, "it is part of the scheduler");
	close_callees(&s, scheduler);
	rk_arena_deinit(&s.scratch);
	s.fences.len = rk_keys_unique(s.fences.data, s.fences.len);
	return (struct rk_safety){s.hazard, s.fences};
}

rk_keys rk_needed_fences(struct rk_arena *arena, const struct rk_task_code *program,
			 const struct rk_safety *safety, const bool *yields)
{
	// One more node stands for wherever pointers and libraries lead.
	uint32_t pointers = program->num_functions;
	rk_keys callers = {0}, needed = {0};
	rk_ids work = {0};
	bool *leads = rk_arena_array(arena, bool, pointers + 1);
	for (uint32_t f = 0; f < pointers; f++) {
		rk_each (call, &program->routines[f].calls)
			if (call->callee != RK_NONE || rk_call_is_indirect(call) ||
			    rk_str_among(call->name, calling_back))
				rk_push(arena, &callers,
					rk_pair(RK_MIN(call->callee, pointers), f));
		if (program->routines[f].address_taken)
			rk_push(arena, &callers, rk_pair(f, pointers));
		if ((leads[f] = yields[f]))
			rk_push(arena, &work, f);
	}
	callers.len = rk_keys_unique(callers.data, callers.len);
	while (work.len) {
		uint32_t f = work.data[--work.len];
		for (uint32_t k = rk_keys_lower_bound(callers.data, callers.len, rk_pair(f, 0));
		     k < callers.len && rk_high(callers.data[k]) == f; k++) {
			uint32_t caller = rk_low(callers.data[k]);
			if (!leads[caller])
				rk_push(arena, &work, caller);
			leads[caller] = true;
		}
	}
	rk_each (key, &safety->fences)
		if (leads[RK_MIN(program->routines[rk_high(*key)].calls.data[rk_low(*key)].callee,
				 pointers)])
			rk_push(arena, &needed, *key);
	return needed;
}
