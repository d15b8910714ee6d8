#include "binary/returning.h"

#include "binary/decode.h"
#include "binary/name.h"

// Imports that never return.
#define CRASHING "abort __assert_fail __stack_chk_fail __chk_fail _ZSt9terminatev"
#define STOPPING \
	CRASHING " exit _exit _Exit quick_exit pthread_exit err errx longjmp _longjmp siglongjmp " \
		 "__longjmp_chk _Unwind_Resume __cxa_throw __cxa_rethrow __cxa_bad_cast " \
		 "__cxa_bad_typeid __cxa_call_unexpected __cxa_throw_bad_array_new_length"

// Such as std::__throw_length_error.
static bool is_thrower(const char *name)
{
	return rk_str_starts(rk_str(name), "_ZSt") && strstr(name, "__throw_");
}

static bool has_way_out(const struct rk_elf *elf, const struct rk_symbols *symbols,
			const struct rk_function *function)
{
	struct rk_str code = rk_str_head(rk_elf_bytes_at(elf, function->address), function->size);
	struct rk_decoded insn = {0};
	for (uint32_t at = 0; at < function->size; at += insn.length) {
		if (!rk_decode_linked(elf, symbols, NULL, rk_str_skip(code, at),
				      function->address + at, &insn))
			return true;
		bool jumps = insn.kind == RK_INSN_JUMP || insn.kind == RK_INSN_BRANCH;
		if (insn.kind == RK_INSN_RETURN || insn.kind == RK_INSN_INDIRECT_JUMP ||
		    (jumps && insn.target - function->address >= function->size))
			return true;
	}
	// Assembly may run on into the next function.
	return insn.kind < RK_INSN_CALL;
}

bool rk_function_returns(const struct rk_elf *elf, struct rk_symbols *symbols, uint32_t function)
{
	enum {
		UNKNOWN,
		RETURNS,
		NEVER
	};
	struct rk_function *f = &symbols->functions.data[function];
	unsigned char known = atomic_load_explicit(&f->returns, memory_order_relaxed);
	if (known == UNKNOWN) {
		known = (f->is_stub ? !rk_is_among(f->name, STOPPING) && !is_thrower(f->name)
				    : has_way_out(elf, symbols, f))
				? RETURNS
				: NEVER;
		atomic_store_explicit(&f->returns, known, memory_order_relaxed);
	}
	return known == RETURNS;
}

// What the C and C++ libraries promise, or RK_NONE.
static uint32_t returning_by_name(const struct rk_function *function)
{
	const char *name = function->name;
	if (rk_is_among(name,
			"setjmp _setjmp sigsetjmp __sigsetjmp fork vfork __vfork _Fork forkpty "
			"daemon getcontext swapcontext"))
		return RK_RETURNS_TWICE;
	if (!function->is_stub)
		return RK_NONE;
	if (rk_is_among(name, CRASHING))
		return RK_CRASHES;
	return rk_is_among(name,
			   "memcpy memmove memset memcmp bcmp memchr strlen strnlen strcmp strncmp "
			   "strchr strrchr strstr strcpy strncpy strspn strcspn strcoll strtod "
			   "strtol malloc calloc realloc free _ZdlPv _ZdlPvm _ZdaPv _ZdaPvm "
			   "__errno_location __tls_get_addr __ctype_b_loc __ctype_tolower_loc "
			   "__ctype_toupper_loc tolower toupper sqrt pow exp log sin cos floor "
			   "ceil fmod frexp ldexp")
		       ? RK_RETURNS_ONCE
		       : RK_MAY_NOT_RETURN;
}

static bool leaves_sight(const struct rk_body *body)
{
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (insn->callee == RK_NONE ? rk_insn_calls(body, insn) : insn->skips_entry)
			return true;
	}
	return false;
}

uint8_t *rk_find_returning(struct rk_arena *arena, const struct rk_symbols *symbols,
			   struct rk_body *const *bodies)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = symbols->functions.len;
	uint8_t *returning = rk_arena_array(arena, uint8_t, count);
	rk_keys callers = {0}; // behind their callees
	rk_ids unsure = {0};
	for (uint32_t f = 0; f < count; f++) {
		const struct rk_body *body = bodies[f];
		uint32_t known = returning_by_name(&symbols->functions.data[f]);
		bool returns = false;
		for (uint32_t i = 0; body && i < body->num_insns; i++) {
			returns |= body->insns[i].kind == RK_INSN_RETURN ||
				   (body->insns[i].kind != RK_INSN_CALL &&
				    body->insns[i].callee != RK_NONE);
			if (body->insns[i].callee != RK_NONE)
				rk_push(&scratch, &callers, rk_pair(body->insns[i].callee, f));
		}
		returning[f] = (uint8_t)(known != RK_NONE		  ? known
					 : returns && !leaves_sight(body) ? RK_RETURNS_ONCE
									  : RK_MAY_NOT_RETURN);
		if (returning[f] == RK_MAY_NOT_RETURN || returning[f] == RK_RETURNS_TWICE)
			rk_push(&scratch, &unsure, f);
	}
	callers.len = rk_keys_unique(callers.data, callers.len);
	while (unsure.len) {
		uint32_t callee = unsure.data[--unsure.len];
		for (uint32_t k =
			     rk_keys_lower_bound(callers.data, callers.len, rk_pair(callee, 0));
		     k < callers.len && rk_high(callers.data[k]) == callee; k++) {
			if (returning[rk_low(callers.data[k])] != RK_RETURNS_ONCE)
				continue;
			returning[rk_low(callers.data[k])] = RK_MAY_NOT_RETURN;
			rk_push(&scratch, &unsure, rk_low(callers.data[k]));
		}
	}
	return returning;
}
