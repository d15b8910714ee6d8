// Moved code runs at other addresses, and its calls push other return addresses. That is harmless
// where they are only returned to or looked up in unwind tables, which move with the code. This
// finds the three ways in which a binary shows that it does more:
//
//  - A function reads a return address. Its callers stay, and theirs if it reads further up.
//  - Code or data holds an address inside a function that no jump of that function can be meant
//    for, such as a label to compare with. That function stays.
//  - Data lists many return addresses, as a garbage collector's map of frames does. Such a runtime
//    walks the stack and has conventions of its own, so the binary is refused.
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/stack_use.h"
#include "binary/name.h"
#include "rewrite/parts.h"
#include "rewrite/rewriter.h"

#include <inttypes.h>

enum {
	// In a large binary, one address in twenty follows a call, so plain numbers often look like
	// one. This many different ones do not, with no other address of code among them.
	LEAST_IN_TABLE = 12,
	MOST_TABLE_GAP = 128, // bytes between two of them
};

// These read their return address only to resume there, to unwind by tables, to learn which library
// called, or to report it.
#define HARMLESS_READERS \
	"setjmp _setjmp __sigsetjmp sigsetjmp getcontext __getcontext swapcontext __swapcontext " \
	"vfork __vfork __libc_vfork _Unwind_* uw_init_context* __unw_getcontext __libunwind_* " \
	"dlopen dlmopen dlsym dlvsym __dlopen* ___dlopen* __dlmopen* ___dlmopen* __dlsym* " \
	"___dlsym* __dlvsym* ___dlvsym* __libc_dlopen* dl_iterate_phdr __dl_iterate_phdr _dl_* " \
	"__clone __clone3 mcount _mcount __fentry__ __interceptor_* ___interceptor_* __asan_* " \
	"__lsan_* __msan_* " \
	"__tsan_* __ubsan_* __sanitizer_* " HARMLESS_USERS
// A function that calls one of these has read its return address for a sanitizer.
#define HARMLESS_USERS \
	"__tsan_func_entry _ZN11__sanitizer* _ZN6__asan* _ZN6__lsan* _ZN6__msan* _ZN6__tsan* " \
	"_ZN7__ubsan*"

struct facts {
	// It, or a function that it calls, reads so many return addresses from its own upwards.
	uint32_t depth;
	uint32_t reader; // the function that does
	bool uses_gs, jumps_indirectly;
	atomic_bool address_taken, label_taken;
};

struct check {
	struct rk_rewriter *rewriter;
	const struct rk_binary *binary;
	struct facts *facts; // [function]
};

static const char *name_of(const struct check *c, uint32_t f)
{
	return rk_binary_function(c->binary, f)->name;
}

// A place in the code.
struct spot {
	uint32_t function, insn; // RK_NONE outside every body, and between instructions
};

static struct spot spot_at(const struct rk_binary *binary, uint64_t address)
{
	uint32_t part = address >= binary->elf.low && address < binary->elf.high
				? rk_symbols_function_at(&binary->symbols, address)
				: RK_NONE;
	uint32_t f = part == RK_NONE ? RK_NONE : rk_binary_function(binary, part)->owner;
	if (f == RK_NONE || !binary->bodies[f])
		return (struct spot){RK_NONE, RK_NONE};
	return (struct spot){f, rk_insn_at_address(binary, f, address)};
}

// Only if `certain` is the number known to be an address.
static void note_address(const struct check *c, uint64_t address, bool certain)
{
	struct spot spot = spot_at(c->binary, address);
	if (spot.insn == RK_NONE)
		return;
	// Tracers list the no-ops that they may patch, which may follow a landing mark.
	bool is_nop = c->binary->bodies[spot.function]->insns[spot.insn].kind == RK_INSN_NOP;
	if (!spot.insn)
		c->facts[spot.function].address_taken = true;
	else if (certain && !(is_nop && spot.insn == 1))
		c->facts[spot.function].label_taken = true;
}

static void note_operands(const struct check *c, uint32_t f, struct rk_str code, uint64_t address)
{
	struct rk_decoded insn;
	if (!c->binary->elf.arch->decode(code, address, &insn))
		return;
	note_address(c, insn.reference, true);
	if (!c->binary->elf.position_independent)
		note_address(c, (uint64_t)insn.immediate,
			     spot_at(c->binary, (uint64_t)insn.immediate).function == f);
}

static struct rk_stack_use follow_stack(const struct check *c, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = c->binary->bodies[f];
	struct rk_stack_state *states =
		rk_arena_array(&scratch, struct rk_stack_state, body->num_blocks);
	bool *seen = rk_arena_array(&scratch, bool, body->num_blocks);
	struct rk_stack_use use = {0};
	rk_ids queue = {0};
	states[0] = rk_stack_at_entry();
	seen[0] = true;
	rk_push(&scratch, &queue, 0);
	for (uint32_t next = 0; next < queue.len; next++) {
		uint32_t b = queue.data[next];
		uint64_t address = rk_insn_address(c->binary, f, body->blocks[b].first_insn);
		struct rk_str code = rk_elf_bytes_at(&c->binary->elf, address);
		for (uint32_t left = rk_block_length(body, b); left--;) {
			note_operands(c, f, code, address);
			uint32_t length = rk_stack_step(code, &states[b], &use);
			code = rk_str_skip(code, length);
			address += length;
		}
		rk_stack_end_block(&states[b]);
		rk_each_edge (e, body, b) {
			const struct rk_edge *edge = &body->edges[e];
			if (seen[edge->to] || edge->kind == RK_EDGE_PHANTOM)
				continue;
			seen[edge->to] = true;
			states[edge->to] = states[b];
			rk_push(&scratch, &queue, edge->to);
		}
	}
	return use;
}

static void study_function(void *context, struct rk_worker *worker, uint32_t f)
{
	(void)worker;
	const struct check *c = context;
	const struct rk_body *body = c->binary->bodies[f];
	if (!body)
		return;
	struct rk_stack_use use = follow_stack(c, f);
	bool calls = false, harmless = false;
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		c->facts[f].jumps_indirectly |=
			insn->kind == RK_INSN_INDIRECT_JUMP && rk_block_degree(body, insn->block);
		calls |= insn->kind == RK_INSN_CALL;
		harmless |= use.return_addresses && insn->callee != RK_NONE &&
			    rk_is_among(name_of(c, insn->callee), HARMLESS_USERS);
	}
	// A switch of coroutines saves its return address to resume there.
	harmless |= use.loads_stack_pointer && !calls;
	// Nothing calls the entry point: the top of its stack is argc.
	harmless |= c->binary->symbols.addresses[f] == c->rewriter->header.e_entry;
	c->facts[f].depth = harmless ? 0 : use.return_addresses;
	c->facts[f].reader = f;
	c->facts[f].uses_gs = use.uses_gs;
}

// The addresses that the loader writes, by their places. A stub's slot is left out, since a call
// through it counts as direct.
static struct rk_map read_relocations(struct rk_arena *arena, const struct rk_elf *elf,
				      rk_keys *values)
{
	struct rk_map places = {0};
	for (struct rk_relocation r = {0}; rk_elf_next_relocation(elf, &r);) {
		uint32_t type = GELF_R_TYPE(r.entry.r_info);
		if (type != elf->arch->relative_relocation &&
		    (!rk_relocation_takes_address(type) || r.symbol.st_shndx == SHN_UNDEF))
			continue;
		rk_map_add(arena, &places, r.entry.r_offset, values->len);
		rk_push(arena, values, r.symbol.st_value + (uint64_t)r.entry.r_addend);
	}
	return places;
}

// A case of a jump table may follow a call too.
static bool is_only_returned_to(const struct rk_body *body, uint32_t insn)
{
	if (insn == RK_NONE || !insn || body->insns[insn - 1].kind != RK_INSN_CALL)
		return false;
	uint32_t b = body->insns[insn].block;
	for (uint32_t k = body->incoming.first[b];
	     body->blocks[b].first_insn == insn && k < body->incoming.first[b + 1]; k++) {
		uint32_t kind = body->edges[body->incoming.item[k]].kind;
		if (kind == RK_EDGE_TABLE || kind == RK_EDGE_GUESS)
			return false;
	}
	return true;
}

// The return addresses that data has listed lately, in one encoding.
struct run {
	uint64_t start, end; // in the data
	uint64_t seen[LEAST_IN_TABLE];
	uint32_t count;
};

static void extend_run(const struct check *c, struct run *run, uint64_t place, uint64_t address)
{
	struct spot spot = spot_at(c->binary, address);
	if (spot.function == RK_NONE || !spot.insn || run->count == LEAST_IN_TABLE)
		return;
	bool returns = is_only_returned_to(c->binary->bodies[spot.function], spot.insn);
	if (!returns || place - run->end > MOST_TABLE_GAP)
		run->count = 0;
	for (uint32_t i = 0; i < run->count; i++)
		returns &= run->seen[i] != address;
	if (!returns)
		return;
	run->start = run->count ? run->start : place;
	run->end = place;
	run->seen[run->count++] = address;
}

static bool is_data(const struct rk_section *section)
{
	return (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
	       section->header.sh_type != SHT_RELA && section->header.sh_type != SHT_DYNSYM &&
	       !rk_is_among(section->name, ".eh_frame* .gcc_except_table* .sframe");
}

static struct rk_error *refuse(const struct rk_section *section, uint64_t place)
{
	return rk_error_new("it has a table of return addresses in %s at 0x%" PRIx64
			    ", so its runtime would not know moved code; sample it with 'rekindle "
			    "record'",
			    section->name, place);
}

// Addresses are 64 bits, or are 32-bit distances from where they stand.
static struct rk_error *study_data(const struct check *c)
{
	RK_SCRATCH scratch = {0};
	const struct rk_elf *elf = &c->binary->elf;
	rk_keys values = {0};
	struct rk_map relocated = read_relocations(&scratch, elf, &values);
	rk_each (value, &values)
		note_address(c, *value, true);
	for (const struct rk_section *s = elf->sections; s < elf->sections + elf->num_sections;
	     s++) {
		if (strcmp(s->name, ".llvm_stackmaps") == 0)
			return refuse(s, s->header.sh_addr);
		// The kernel restarts the sequences that these name.
		bool certain = strcmp(s->name, "__rseq_cs") == 0;
		struct run whole = {0}, relative = {0};
		for (uint64_t at = -s->header.sh_addr % 4; is_data(s) && at + 4 <= s->bytes.len;
		     at += 4) {
			uint64_t place = s->header.sh_addr + at, word = 0;
			int32_t distance;
			memcpy(&distance, s->bytes.data + at, sizeof(distance));
			extend_run(c, &relative, place, place + (uint64_t)(int64_t)distance);
			uint32_t index = rk_map_get(&relocated, place);
			if (index != RK_NONE)
				word = values.data[index];
			else if (place % sizeof(word) == 0 && at + sizeof(word) <= s->bytes.len)
				memcpy(&word, s->bytes.data + at, sizeof(word));
			note_address(c, word, certain);
			extend_run(c, &whole, place, word);
		}
		if (whole.count == LEAST_IN_TABLE || relative.count == LEAST_IN_TABLE)
			return refuse(s,
				      whole.count == LEAST_IN_TABLE ? whole.start : relative.start);
	}
	return NULL;
}

static void leave_caller(const struct check *c, uint32_t f, uint32_t reader, bool directly)
{
	RK_SCRATCH scratch = {0};
	if (rk_rewriter_moves(c->rewriter, f))
		rk_rewriter_leave(c->rewriter, f,
				  rk_format(&c->rewriter->arena,
					    "%s %s, which reads return addresses",
					    directly ? "it calls" : "its calls may lead to",
					    rk_name_demangle(&scratch, name_of(c, reader))));
}

// `frames` is how many of the callee's return addresses lie below the caller's own.
static bool raise_depth(struct facts *caller, const struct facts *callee, uint32_t frames)
{
	if (callee->depth - frames <= caller->depth)
		return false;
	caller->depth = callee->depth - frames;
	caller->reader = callee->reader;
	return true;
}

struct call {
	uint32_t callee, caller;
	bool is_tail;
};

// A reader's tail caller hands it its own return address, and so is a reader too.
static void leave_callers(const struct check *c)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = rk_binary_num_functions(c->binary), through_pointer = count;
	rk_ids waiting = {0};
	for (uint32_t f = 0; f < count; f++)
		if (c->facts[f].depth)
			rk_push(&scratch, &waiting, f);
	RK_VEC(struct call) calls = {0};
	for (uint32_t f = 0; waiting.len && f < count; f++) {
		const struct rk_body *body = c->binary->bodies[f];
		for (uint32_t i = 0; body && i < body->num_insns; i++) {
			const struct rk_insn *insn = &body->insns[i];
			if (rk_insn_calls(body, insn))
				rk_push(&scratch, &calls,
					(struct call){insn->callee == RK_NONE
							      ? through_pointer
							      : rk_behind_stub(&c->binary->symbols,
									       insn->callee),
						      f, insn->kind != RK_INSN_CALL});
		}
	}
	if (!calls.len)
		return;
	struct rk_groups to = rk_group_by(&scratch, &calls.data->callee, sizeof(struct call),
					  calls.len, count + 1);
	while (waiting.len) {
		uint32_t callee = waiting.data[--waiting.len];
		const struct facts *facts = &c->facts[callee];
		if (facts->address_taken && raise_depth(&c->facts[through_pointer], facts, 0))
			rk_push(&scratch, &waiting, through_pointer);
		for (uint32_t k = to.first[callee]; k < to.first[callee + 1]; k++) {
			const struct call *call = &calls.data[to.item[k]];
			if (!call->is_tail)
				leave_caller(c, call->caller, facts->reader,
					     callee == facts->reader);
			if (raise_depth(&c->facts[call->caller], facts, !call->is_tail))
				rk_push(&scratch, &waiting, call->caller);
		}
	}
}

struct rk_error *rk_check_addresses(struct rk_rewriter *rewriter)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = rewriter->binary;
	uint32_t count = rk_binary_num_functions(binary);
	// One more stands for whatever a pointer leads to.
	struct check c = {rewriter, binary, rk_arena_array(&scratch, struct facts, count + 1)};
	rk_pool_run(binary->pool, "following return addresses", count, study_function, &c);
	RK_TRY(study_data(&c));
	rk_each (symbol, &binary->symbols.names)
		if (c.facts[symbol->function].depth && rk_is_among(symbol->name, HARMLESS_READERS))
			c.facts[symbol->function].depth = 0;
	leave_callers(&c);
	rewriter->user_of_gs = RK_NONE;
	for (uint32_t f = count; f--;) {
		if (c.facts[f].label_taken && !c.facts[f].jumps_indirectly &&
		    rk_rewriter_moves(rewriter, f))
			rk_rewriter_leave(rewriter, f, "the program holds an address inside it");
		// What has no unwind table may be data.
		uint64_t address = binary->symbols.addresses[f];
		if (c.facts[f].uses_gs && (rk_rewriter_moves(rewriter, f) ||
					   rk_unwind_find(&rewriter->unwind, address, address + 1)))
			rewriter->user_of_gs = f;
	}
	return NULL;
}
