// A yield steps over the red zone, pushes what is live, and then does what rk_co_switch does:
//
//	mov	%fs:current, %rax	; and skip to `resume` if it is null
//	lea	resume(%rip), %rcx
//	mov	%rsp, stack(%rax)
//	mov	%rcx, resume(%rax)
//	mov	next(%rax), %rax
//	mov	%rax, %fs:current
//	mov	stack(%rax), %rsp
//	jmp	*resume(%rax)
//
// Each place has its own indirect jump, which lets the processor predict where the next task is.
#include "arch/x86_64/stub.h"

#include "arch/x86_64/emit.h"
#include "co/abi.h"

enum {
	WIDE_LOAD = RK_X86_LOAD | RK_X86_WIDE,
	WIDE_STORE = RK_X86_STORE | RK_X86_WIDE,
	TEST = 0x85 | RK_X86_WIDE,
	PREFETCH = 0x0f18,
	X87_IMAGE = 112, // bytes that fnsave writes, rounded up
	NUM_VECTORS = 32,
	NUM_MASKS = 8,
};

#define BYTES(code, text) rk_code_bytes(code, text, sizeof(text) - 1)

static struct rk_x86_operand in_thread(const struct rk_hook *hook, size_t field)
{
	return rk_x86_in(RK_X86_FS, rk_x86_mem(RK_NONE, hook->thread_offset + (int32_t)field));
}

#define THREAD(hook, field) in_thread(hook, offsetof(struct rk_co_thread, field))
#define CONTEXT(field) rk_x86_mem(RK_RAX, offsetof(struct rk_co_context, field))

// The bytes of a vector register that are saved. Only AVX-512 reaches those from 16 on.
static int32_t vector_size(rk_regs live, uint32_t v)
{
	if (!(live & RK_REG_VECTOR(v)))
		return 0;
	return v >= 16 || live & RK_REG_ZMM_HIGH(v) ? 64 : live & RK_REG_YMM_HIGH(v) ? 32 : 16;
}

static int32_t widest(rk_regs live)
{
	int32_t size = live & RK_REGS_MASKS ? 64 : 0;
	for (uint32_t v = 0; v < NUM_VECTORS; v++)
		size = RK_MAX(size, vector_size(live, v));
	return size;
}

bool rk_stub_is_wide(rk_regs live)
{
	return widest(live) > 16;
}

// The operands `reg` and offset(%rsp).
static void stack_operand(struct rk_code *code, uint32_t reg, int32_t offset)
{
	rk_code_bytes(code, (uint8_t[]){(uint8_t)(0x84 | (reg & 7) << 3), 0x24}, 2);
	rk_code_bytes(code, &offset, sizeof(offset));
}

// movups. Beside wider registers it takes its VEX form, since mixing the two is slow.
static void move_vector(struct rk_code *code, uint32_t v, int32_t size, bool vex, int32_t offset,
			bool saving)
{
	uint8_t not_bit3 = v & 8 ? 0 : 0x80, not_bit4 = v & 16 ? 0 : 0x10;
	if (size == 64)
		rk_code_bytes(code, (uint8_t[]){0x62, not_bit3 | not_bit4 | 0x61, 0x7c, 0x48}, 4);
	else if (vex)
		rk_code_bytes(code, (uint8_t[]){0xc5, not_bit3 | (size == 32 ? 0x7c : 0x78)}, 2);
	else if (v & 8)
		BYTES(code, "\x44\x0f");
	else
		BYTES(code, "\x0f");
	rk_code_bytes(code, saving ? "\x11" : "\x10", 1);
	stack_operand(code, v, offset);
}

static int32_t special_size(rk_regs live)
{
	int32_t size = live & RK_REG_X87 ? X87_IMAGE : 0;
	for (uint32_t v = 0; v < NUM_VECTORS; v++)
		size += vector_size(live, v);
	for (uint32_t k = 0; k < NUM_MASKS; k++)
		size += live & RK_REG_MASK(k) ? 8 : 0;
	return size;
}

static void move_special(struct rk_code *code, rk_regs live, bool saving)
{
	int32_t offset = 0;
	for (uint32_t v = 0; v < NUM_VECTORS; offset += vector_size(live, v++))
		if (vector_size(live, v))
			move_vector(code, v, vector_size(live, v), widest(live) > 16, offset,
				    saving);
	for (uint32_t k = 0; k < NUM_MASKS; k++) {
		if (!(live & RK_REG_MASK(k)))
			continue;
		rk_code_bytes(code, saving ? "\xc4\xe1\xf8\x91" : "\xc4\xe1\xf8\x90", 4); // kmovq
		stack_operand(code, k, offset);
		offset += 8;
	}
	if (!(live & RK_REG_X87))
		return;
	// fnsave empties the register stack for the next task, but also resets the control word.
	rk_x86_op(code, 0xdd, saving ? 6 : 4, rk_x86_mem(RK_RSP, offset)); // fnsave or frstor
	if (saving)
		rk_x86_op(code, 0xd9, 5, rk_x86_mem(RK_RSP, offset)); // fldcw
}

static rk_regs pushed(const struct rk_hook *hook, rk_regs live)
{
	return live & RK_REGS_GENERAL &
	       ~(hook->function == RK_NONE ? RK_REG(RK_RSP) : RK_REGS_PRESERVED);
}

// Every live register still has its value afterwards.
static void save_general(struct rk_code *code, rk_regs general, rk_regs live)
{
	rk_x86_reserve(code, RK_X86_RED_ZONE);
	for (uint32_t reg = RK_NUM_GPRS; reg--;)
		if (general & RK_REG(reg))
			rk_x86_push(code, reg);
	if (!(live & RK_REGS_FLAGS))
		return;
	BYTES(code, "\x9f\x0f\x90\xc0"); // lahf; seto %al
	rk_x86_push(code, RK_RAX);
	if (general & RK_REG(RK_RAX))
		rk_x86_op(code, WIDE_LOAD, RK_RAX, rk_x86_mem(RK_RSP, 8));
}

static void restore_general(struct rk_code *code, rk_regs general, rk_regs live)
{
	if (live & RK_REGS_FLAGS) {
		rk_x86_pop(code, RK_RAX);
		BYTES(code, "\x04\x7f\x9e"); // add $127, %al; sahf
	}
	for (uint32_t reg = 0; reg < RK_NUM_GPRS; reg++)
		if (general & RK_REG(reg))
			rk_x86_pop(code, reg);
	rk_x86_reserve(code, -RK_X86_RED_ZONE);
}

// From the task in rax to the next.
static void switch_task(struct rk_code *code, const struct rk_hook *hook)
{
	struct rk_target resume = rk_code_label(code);
	rk_x86_op(code, RK_X86_LEA | RK_X86_WIDE, RK_RCX, rk_x86_at(resume));
	rk_x86_op(code, WIDE_STORE, RK_RSP, CONTEXT(stack));
	rk_x86_op(code, WIDE_STORE, RK_RCX, CONTEXT(resume));
	rk_x86_op(code, WIDE_LOAD, RK_RAX, CONTEXT(next));
	rk_x86_op(code, WIDE_STORE, RK_RAX, THREAD(hook, current));
	rk_x86_op(code, WIDE_LOAD, RK_RSP, CONTEXT(stack));
	rk_x86_op(code, 0xff, 4, CONTEXT(resume)); // jmp
	rk_code_bind(code, resume);
}

// The stack is aligned by a branch, not by masking, so that the unwind table stays true.
static void call_scheduler(struct rk_code *code, const struct rk_hook *hook)
{
	struct rk_target aligned = rk_code_label(code), done = rk_code_label(code);
	BYTES(code, "\x40\xf6\xc4\x08"); // test $8, %spl
	rk_code_jump(code, RK_X86_EQUAL, aligned);
	rk_x86_reserve(code, 8);
	rk_x86_call(code, rk_to_function(hook->function));
	rk_x86_reserve(code, -8);
	rk_code_jump(code, RK_X86_ALWAYS, done);
	rk_code_bind(code, aligned);
	rk_x86_call(code, rk_to_function(hook->function));
	rk_code_bind(code, done);
}

static void switch_with_special(struct rk_code *code, const struct rk_hook *hook, rk_regs live)
{
	int32_t size = special_size(live);
	rk_x86_reserve(code, size);
	move_special(code, live, true);
	if (hook->function == RK_NONE)
		switch_task(code, hook);
	else
		call_scheduler(code, hook);
	move_special(code, live, false);
	rk_x86_reserve(code, -size);
}

// The part of `live` that exists on a processor whose vectors have `bytes`, which is 16 or 32.
static rk_regs narrowed(rk_regs live, int32_t bytes)
{
	rk_regs kept = live & ~(RK_REGS_VECTORS | RK_REGS_MASKS);
	for (uint32_t v = 0; v < 16; v++)
		if (vector_size(live, v))
			kept |= RK_REG_XMM(v) |
				(RK_MIN(vector_size(live, v), bytes) == 32 ? RK_REG_YMM_HIGH(v)
									   : 0);
	return kept;
}

// Fills in `width` the first time, as rk_co_vector_bytes does, but with 1 for its 0. It changes
// only general registers that a call may change.
static void learn_width(struct rk_code *code, struct rk_x86_operand width)
{
	struct rk_target found = rk_code_label(code), known = rk_code_label(code);
	rk_x86_op_constant(code, RK_X86_CMP, width, 0);
	rk_code_jump(code, RK_X86_NOT_EQUAL, known);
	BYTES(code, "\x48\x89\xde");		   // mov %rbx, %rsi
	BYTES(code, "\xbf\x10\0\0\0");		   // mov $16, %edi
	BYTES(code, "\xb8\x01\0\0\0\x0f\xa2");	   // mov $1, %eax; cpuid
	BYTES(code, "\xf7\xd1\xf7\xc1\0\0\0\x18"); // not %ecx; test $AVX | OSXSAVE, %ecx
	rk_code_jump(code, RK_X86_NOT_EQUAL, found);
	BYTES(code, "\x31\xc9\x0f\x01\xd0"); // xor %ecx, %ecx; xgetbv
	BYTES(code, "\xf7\xd0\xa8\x06");     // not %eax; test $AVX's state, %al
	rk_code_jump(code, RK_X86_NOT_EQUAL, found);
	BYTES(code, "\xd1\xe7\xa8\xe0"); // shl %edi; test $AVX-512's state, %al
	rk_code_jump(code, RK_X86_NOT_EQUAL, found);
	BYTES(code, "\xb8\x07\0\0\0\x0f\xa2");	   // mov $7, %eax; cpuid
	BYTES(code, "\xd1\xe7\xf7\xc3\0\0\0\x40"); // shl %edi; test $AVX512BW, %ebx
	rk_code_jump(code, RK_X86_NOT_EQUAL, found);
	BYTES(code, "\xbf\x01\0\0\0"); // mov $1, %edi
	rk_code_bind(code, found);
	BYTES(code, "\x48\x89\xf3"); // mov %rsi, %rbx
	rk_x86_op(code, RK_X86_STORE, RK_RDI, width);
	rk_code_bind(code, known);
}

// A program may choose its instruction set at run time, so wide registers can seem live on a
// processor that lacks them. There is a switch for each width, and the widest possible one runs.
static void switch_by_width(struct rk_code *code, const struct rk_hook *hook, rk_regs live,
			    struct rk_target done)
{
	struct rk_x86_operand width = hook->thread_offset
					      ? THREAD(hook, vector_bytes)
					      : rk_x86_at(rk_to_address(hook->vector_bytes));
	if (!hook->thread_offset)
		learn_width(code, width);
	for (int32_t bytes = widest(live); bytes >= 16; bytes /= 2) {
		struct rk_target narrower = rk_code_label(code);
		rk_x86_op_constant(code, RK_X86_CMP, width, bytes);
		rk_code_jump(code, RK_X86_BELOW, narrower);
		switch_with_special(code, hook, bytes == 64 ? live : narrowed(live, bytes));
		if (bytes > 16)
			rk_code_jump(code, RK_X86_ALWAYS, done);
		rk_code_bind(code, narrower);
	}
}

// With the general registers saved. `task` holds the task that may yield, or null.
static void suspend(struct rk_code *code, const struct rk_hook *hook, rk_regs live,
		    struct rk_x86_operand task)
{
	struct rk_target done = rk_code_label(code);
	if (hook->thread_offset) {
		rk_x86_op(code, WIDE_LOAD, RK_RAX, task);
		rk_x86_op(code, TEST, RK_RAX, rk_x86_reg(RK_RAX));
		rk_code_jump(code, RK_X86_EQUAL, done);
	}
	if (rk_stub_is_wide(live))
		switch_by_width(code, hook, live, done);
	else
		switch_with_special(code, hook, live);
	rk_code_bind(code, done);
}

static uint32_t register_or_none(uint8_t reg)
{
	return reg == RK_NO_GPR ? RK_NONE : reg;
}

static void run_prelude(struct rk_code *code, const struct rk_prelude *prelude)
{
	const struct rk_address *a = &prelude->address;
	if (prelude->replay.len)
		rk_code_bytes(code, prelude->replay.data, prelude->replay.len);
	else
		rk_x86_op(code, PREFETCH, 1, // into every level of the cache
			  rk_x86_indexed(register_or_none(a->base), register_or_none(a->index),
					 a->shift, (int32_t)a->displacement));
}

void rk_stub_yield(struct rk_code *code, const struct rk_hook *hook, rk_regs live,
		   const rk_prelude_list *preludes)
{
	uint32_t next = 0;
	while (next < preludes->len && !preludes->data[next].replay.len)
		run_prelude(code, &preludes->data[next++]);
	// Replayed instructions may change any register, once it has been saved.
	rk_regs general = next < preludes->len ? live & RK_REGS_GENERAL & ~RK_REG(RK_RSP)
					       : pushed(hook, live);
	save_general(code, general, live);
	while (next < preludes->len)
		run_prelude(code, &preludes->data[next++]);
	suspend(code, hook, live, THREAD(hook, current));
	restore_general(code, general, live);
}

void rk_stub_check(struct rk_code *code, const struct rk_hook *hook, rk_regs live, int32_t ticks)
{
	struct rk_target spent = rk_code_label(code), back = rk_code_label(code);
	struct rk_x86_room room =
		rk_x86_open_room(code, live, (struct rk_x86_needs){.flags = true});
	live &= ~RK_REGS_FLAGS;
	rk_x86_op_constant(code, RK_X86_SUB, THREAD(hook, budget), ticks);
	rk_code_jump(code, RK_X86_SIGN, spent);

	rk_code_aside(code);
	rk_code_bind(code, spent);
	rk_x86_op_constant(code, RK_X86_STORE, THREAD(hook, budget), INT32_MAX);
	save_general(code, pushed(hook, live), live);
	suspend(code, hook, live, THREAD(hook, scavenging));
	restore_general(code, pushed(hook, live), live);
	rk_code_jump(code, RK_X86_ALWAYS, back);
	rk_code_resume(code);

	rk_code_bind(code, back);
	rk_x86_close_room(code, &room);
}

void rk_stub_dispatch(struct rk_code *code, const struct rk_hook *hook, struct rk_target target)
{
	rk_x86_op_constant(code, RK_X86_CMP | RK_X86_WIDE, THREAD(hook, current), 0);
	rk_code_jump(code, RK_X86_NOT_EQUAL, target);
}

// In pushes and pops. The timed switch has eight of each, and the rest of it takes about as long.
double rk_stub_cost(rk_regs live, bool calls_function)
{
	double pairs = __builtin_popcount((uint16_t)live) - 1 + (live & RK_REGS_FLAGS ? 4 : 0) +
		       special_size(live & ~RK_REG_X87) / 12.0 + (live & RK_REG_X87 ? 600 : 0);
	return (pairs + (calls_function ? 32 : 8)) / 16;
}
