// Reads the registers out of a signal's frame, where vectors lie in the layout of XSAVE.
#include "isa/insn.h"

#include <cpuid.h>
#include <sys/platform/x86.h>
#include <unistd.h>

enum {
	KERNEL_NOTE = 464, // says whether the extended parts follow
	KERNEL_MAGIC = 0x46505853,
	PARTS_IN_USE = 512,
	FIRST_EXTENDED_PART = 576,
	TILE_BYTES = 8192,
	FLOAT_CONTROL = 0xffc0,
	USUAL_FLOAT_CONTROL = 0x1f80,
};

enum part {
	LOW_16 = 1,
	NEXT_16 = 2,
	MASKS = 5,
	NEXT_32 = 6,
	MORE_VECTORS = 7,
	NUM_PARTS = 8
};

struct features features;
static unsigned offsets[NUM_PARTS];

void machine_prepare(void)
{
	features = (struct features){CPU_FEATURE_PRESENT(BMI1),	  CPU_FEATURE_PRESENT(LZCNT),
				     CPU_FEATURE_PRESENT(SSE4_1), CPU_FEATURE_PRESENT(SSE4_2),
				     CPU_FEATURE_PRESENT(FMA),	  CPU_FEATURE_PRESENT(RDTSCP)};
	// In a virtual machine each question costs microseconds, at every start of a program.
	static const enum part parts[] = {MASKS, NEXT_32, MORE_VECTORS};
	for (size_t i = 0; CPU_FEATURE_PRESENT(AVX512F) && i < sizeof(parts) / sizeof(*parts);
	     i++) {
		unsigned size, flags, reserved;
		__cpuid_count(0xd, parts[i], size, offsets[parts[i]], flags, reserved);
	}
	offsets[NEXT_16] = FIRST_EXTENDED_PART;
	offsets[LOW_16] = offsetof(struct _libc_fpstate, _xmm);
}

// The system's figure includes the tiles of AMX, which only a program that asks for them has.
size_t machine_frame_bytes(void)
{
	size_t most = (size_t)sysconf(_SC_MINSIGSTKSZ);
	return CPU_FEATURE_PRESENT(AMX_TILE) && most > TILE_BYTES ? most - TILE_BYTES : most;
}

static void load_vectors(struct machine *m, const uint8_t *area)
{
	uint32_t magic;
	uint64_t in_use = 1 << LOW_16;
	memcpy(&magic, area + KERNEL_NOTE, sizeof(magic));
	if (magic == KERNEL_MAGIC)
		memcpy(&in_use, area + PARTS_IN_USE, sizeof(in_use));
	// A part that is not in use is all zeros.
	memset(m->vectors, 0, sizeof(m->vectors));
	memset(m->masks, 0, sizeof(m->masks));
	for (size_t i = 0; i < 16; i++) {
		if (in_use >> LOW_16 & 1)
			memcpy(m->vectors[i].bytes, area + offsets[LOW_16] + 16 * i, 16);
		if (in_use >> NEXT_16 & 1)
			memcpy(m->vectors[i].bytes + 16, area + offsets[NEXT_16] + 16 * i, 16);
		if (in_use >> NEXT_32 & 1)
			memcpy(m->vectors[i].bytes + 32, area + offsets[NEXT_32] + 32 * i, 32);
		if (in_use >> MORE_VECTORS & 1)
			memcpy(m->vectors[16 + i].bytes, area + offsets[MORE_VECTORS] + 64 * i, 64);
	}
	if (in_use >> MASKS & 1)
		memcpy(m->masks, area + offsets[MASKS], sizeof(m->masks));
}

void machine_load(struct machine *m, const ucontext_t *context)
{
	static const uint8_t places[NUM_REGISTERS] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
	const mcontext_t *saved = &context->uc_mcontext;
	for (unsigned i = 0; i < NUM_REGISTERS; i++)
		m->registers[i] = (uint64_t)saved->gregs[places[i]];
	m->pc = (uint64_t)saved->gregs[REG_RIP];
	m->flags = (unsigned)saved->gregs[REG_EFL] & ALL_FLAGS;
	m->backwards = saved->gregs[REG_EFL] & BACKWARDS;
	m->unknown_flags = 0;
	m->zero = m->deadline = 0;
	__asm__("mov %%fs:0, %0" : "=r"(m->thread_base));
	m->usual_floats = (saved->fpregs->mxcsr & FLOAT_CONTROL) == USUAL_FLOAT_CONTROL;
	m->x87_control = saved->fpregs->cwd;
	load_vectors(m, (const uint8_t *)saved->fpregs);
}

void machine_mark_extended(uint8_t *area)
{
	memcpy(area + KERNEL_NOTE, &(uint32_t){KERNEL_MAGIC}, sizeof(uint32_t));
}

uint64_t machine_stack(const struct machine *m)
{
	return m->registers[RSP];
}

// The instruction `syscall` leaves the address behind it in rcx. A call that is to be restarted
// goes back two bytes.
bool machine_was_in_kernel(const ucontext_t *context)
{
	greg_t distance = context->uc_mcontext.gregs[REG_RCX] - context->uc_mcontext.gregs[REG_RIP];
	return distance == 0 || distance == 2;
}
