// Random bytes are offered to the emulator. Each instruction that it accepts is then run by the
// processor, for one step from the same random state, and all that the emulator claims to know must
// agree. `test_emulator N` compares N instructions.
#include "isa/machine.h"
#include "unit.h"

#include <cpuid.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
	SANDBOX_BYTES = 2 * PAGE_BYTES,
	CODE_BYTES = 24,
	MOST_BRANCHES = 1024,
	TRAP_FLAG = 0x100,
	PARTS_OFFERED = 472,
	PARTS_IN_USE = 512,
};

static struct machine predicted, start, real;
static uint8_t *sandbox, *code, expected[SANDBOX_BYTES], offered[CODE_BYTES];
static uint64_t cycles_before; // the last prediction
static uint64_t seed = 1, unknown_memory[SANDBOX_BYTES / LINE_BYTES];
static unsigned form, trials = 60000;
static bool stepping;
static sigjmp_buf finished;

static uint64_t next(void)
{
	uint64_t z = seed += 0x9e3779b97f4a7c15U;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
	z = (z ^ z >> 27) * 0x94d049bb133111ebU;
	return z ^ z >> 31;
}

static unsigned below(unsigned limit)
{
	return (unsigned)(next() % limit);
}

static uint64_t random_word(void)
{
	static const uint64_t edges[] = {
		0,	    1,	  UINT64_MAX, INT64_MAX, 1ULL << 63,	     INT32_MAX, 1U << 31,
		UINT32_MAX, 0x7f, 0x80,	      0x8000,	 0x7ff0000000000000, 0x7fc00000};
	union {
		double wide;
		float narrow[2];
		uint64_t bits;
	} number;
	switch (below(7)) {
	case 0:
		return edges[below(sizeof(edges) / sizeof(*edges))];
	case 1:
		return below(70);
	case 2:
		return next() & 0x8101010101010101U; // bytes that are often equal, or zero
	case 3:
		number.wide = ((int)below(41) - 20) / 4.0;
		return number.bits;
	case 4:
		number.narrow[0] = number.narrow[1] = (float)((int)below(41) - 20) / 4;
		return number.bits;
	default:
		return next() >> (below(2) ? 0 : below(64));
	}
}

static void fill(uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t))
		memcpy(bytes + at, &(uint64_t){random_word()}, sizeof(uint64_t));
}

static void randomize(ucontext_t *context)
{
	greg_t *registers = context->uc_mcontext.gregs;
	for (int i = REG_R8; i <= REG_RSP; i++)
		registers[i] = (greg_t)(below(5) < 2 ? (uint64_t)sandbox + (below(SANDBOX_BYTES) &
									    (below(2) ? ~63U : ~0U))
						     : random_word());
	code = sandbox + PAGE_BYTES - below(below(8) ? PAGE_BYTES : CODE_BYTES);
	registers[REG_RIP] = (greg_t)code;
	registers[REG_EFL] =
		(greg_t)((next() & ALL_FLAGS) | TRAP_FLAG | (below(30) ? 0 : BACKWARDS));
	uint8_t *area = (uint8_t *)context->uc_mcontext.fpregs;
	context->uc_mcontext.fpregs->mxcsr = below(30) ? 0x1f80 : 0x3f80;
	fill(area + offsetof(struct _libc_fpstate, _xmm), 256);
	static unsigned sizes[8], offsets[8], ignored;
	area[PARTS_IN_USE] |= area[PARTS_OFFERED] & 0xe6;
	for (unsigned part = 2; part < 8; part++) {
		if (!(area[PARTS_OFFERED] & 0xe4 & 1U << part))
			continue;
		if (!sizes[part])
			__get_cpuid_count(0xd, part, &sizes[part], &offsets[part], &ignored,
					  &ignored);
		fill(area + offsets[part], sizes[part]);
	}
	fill(sandbox + (size_t)below(SANDBOX_BYTES / 512) * 512, 512);
}

// Returns a number for the encoding, the prefix and the opcode.
static unsigned random_instruction(uint8_t *at)
{
	static const uint8_t chosen[] = {0, 0x66, 0xf3, 0xf2},
			     others[] = {0x2e, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0};
	static const uint8_t encodings[] = {0, 0, 0, 1, 2},
			     string_modes[] = {0x02, 0x12, 0x1a, 0x3a};
	for (unsigned i = 0; i < CODE_BYTES; i++)
		at[i] = below(3) ? (uint8_t)next() : 0;
	unsigned encoding = encodings[below(5)], map = encoding ? 1 + below(3) : below(4);
	unsigned prefix = below(2) ? below(4) : encoding || map > 1;
	unsigned other = below(2) ? 0x78 : below(16) << 3, opcode = below(256),
		 wide = below(2) << 7;
	if (!below(12))
		*at++ = others[below(sizeof(others))];
	if (encoding == 0) {
		if (prefix)
			*at++ = chosen[prefix];
		if (below(2))
			*at++ = (uint8_t)(0x40 + below(16));
		if (map)
			*at++ = 0x0f;
		if (map > 1)
			*at++ = map == 2 ? 0x38 : 0x3a;
	} else if (encoding == 1 && map == 1 && below(2)) {
		*at++ = 0xc5;
		*at++ = (uint8_t)(wide | other | below(2) << 2 | prefix);
	} else if (encoding == 1) {
		*at++ = 0xc4;
		*at++ = (uint8_t)((below(2) ? 7 : below(8)) << 5 | map);
		*at++ = (uint8_t)(wide | (below(2) ? other : other | 0x40) | below(2) << 2 |
				  prefix);
	} else {
		*at++ = 0x62;
		*at++ = (uint8_t)((below(2) ? 15 : below(16)) << 4 | map);
		*at++ = (uint8_t)(wide | other | 4 | prefix);
		*at++ = (uint8_t)((below(4) ? 0 : 0x80) | below(3) << 5 | (below(12) ? 0 : 0x10) |
				  (below(4) ? 8 : 0) | (below(2) ? 0 : below(8)));
	}
	*at++ = (uint8_t)opcode;
	*at++ = (uint8_t)next();
	if (below(2))
		*at = below(2) ? (uint8_t)below(20) : string_modes[below(4)];
	if (below(2))
		memset(at + 1, 0, 3);
	return ((encoding * 4 + prefix) * 4 + map) * 256 + opcode;
}

// What the emulator does not know must not matter, so it is given wrong values for it.
static void forget_some(struct machine *m)
{
	m->unknown_flags = below(4) ? 0 : next() & ALL_FLAGS;
	m->flags ^= m->unknown_flags;
	for (unsigned n = below(3) ? 0 : 12; n; n--) {
		struct vector *vector = &m->vectors[below(NUM_VECTORS)];
		unsigned byte = below(below(2) ? 16 : VECTOR_BYTES);
		vector->unknown |= UINT64_C(1) << byte;
		vector->bytes[byte] = (uint8_t)next();
	}
}

static bool stays_in_sandbox(const struct memory *memory)
{
	for (unsigned i = 0; i < memory->num_pages; i++)
		if (memory->pages[i].number * PAGE_BYTES - (uint64_t)sandbox >= SANDBOX_BYTES)
			return false;
	return true;
}

static bool predict(void)
{
	memcpy(code, offered, CODE_BYTES);
	memcpy(&predicted, &start, offsetof(struct machine, memory));
	forget_some(&predicted);
	predicted.budget = 100;
	memory_reset(&predicted.memory, below(8), MAX_COPIES);
	cycles_before = __builtin_ia32_rdtsc();
	machine_step(&predicted);
	// Between the steps of a repeated instruction, the processor would fetch what it had
	// overwritten.
	uint8_t after[CODE_BYTES];
	memory_read(&predicted.memory, (uint64_t)code, after, CODE_BYTES);
	return !predicted.memory.ending && stays_in_sandbox(&predicted.memory) &&
	       memcmp(after, offered, CODE_BYTES) == 0;
}

static void on_signal(int number, siginfo_t *info, void *given)
{
	ucontext_t *context = given;
	if (stepping) {
		// A repeated string instruction traps after each element.
		if (number == SIGTRAP && !predicted.jumped &&
		    context->uc_mcontext.gregs[REG_RIP] == (greg_t)code)
			return;
		machine_load(&real, context);
		// The processor refuses invalid forms, misaligned vectors and impossible targets.
		bool refused =
			number == SIGILL || (number == SIGSEGV && info->si_code == SI_KERNEL);
		siglongjmp(finished, refused ? -1 : number);
	}
	randomize(context);
	machine_load(&start, context);
	do
		form = random_instruction(offered);
	while (!predict());
	for (size_t i = 0; i < SANDBOX_BYTES / LINE_BYTES; i++)
		unknown_memory[i] =
			memory_read(&predicted.memory, (uint64_t)sandbox + i * LINE_BYTES,
				    expected + i * LINE_BYTES, LINE_BYTES);
	stepping = true;
}

static bool same_bytes(const uint8_t *a, const uint8_t *b, uint64_t unknown)
{
	for (unsigned i = 0; unknown && i < 64; i++)
		if (!(unknown >> i & 1) && a[i] != b[i])
			return false;
	return unknown || memcmp(a, b, 64) == 0;
}

// The processor reads its cycle counter later than the emulator, so only their order can agree.
static bool reads_cycles_in_order(void)
{
	uint64_t low = predicted.registers[RAX], high = predicted.registers[RDX];
	predicted.registers[RAX] = real.registers[RAX];
	predicted.registers[RDX] = real.registers[RDX];
	return (low | high) <= UINT32_MAX && cycles_before <= (high << 32 | low) &&
	       (high << 32 | low) <= (real.registers[RDX] << 32 | real.registers[RAX]);
}

static const char *difference(void)
{
	if (predicted.deadline && !reads_cycles_in_order())
		return "the cycle counter";
	if (predicted.pc != real.pc)
		return "the next address";
	if (memcmp(predicted.registers, real.registers, sizeof(real.registers)) != 0)
		return "a register";
	if ((predicted.flags ^ real.flags) & ~predicted.unknown_flags)
		return "a flag";
	if (memcmp(predicted.masks, real.masks, sizeof(real.masks)) != 0)
		return "a mask";
	for (unsigned i = 0; i < NUM_VECTORS; i++)
		if (!same_bytes(predicted.vectors[i].bytes, real.vectors[i].bytes,
				predicted.vectors[i].unknown))
			return "a vector";
	for (size_t i = 0; i < SANDBOX_BYTES / LINE_BYTES; i++)
		if (!same_bytes(expected + i * LINE_BYTES, sandbox + i * LINE_BYTES,
				unknown_memory[i]))
			return "memory";
	return NULL;
}

// Returns the signal that ended the step, or -1 if the processor refused the instruction.
static int try_one(void)
{
	stepping = false;
	int outcome = sigsetjmp(finished, 1);
	if (!outcome)
		__asm__ volatile("int3");
	return outcome;
}

static void prepare(void)
{
	// rdtscp tells the processor's number, which must not change between the two runs.
	cpu_set_t here = {0};
	CPU_SET((unsigned)sched_getcpu(), &here);
	assert_int_equal(sched_setaffinity(0, sizeof(here), &here), 0);
	static char stack[1 << 18];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
	static const int numbers[] = {SIGTRAP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		sigaction(numbers[i],
			  &(struct sigaction){.sa_sigaction = on_signal,
					      .sa_flags = SA_SIGINFO | SA_ONSTACK},
			  NULL);
	// At a fixed, low address, so that every run is the same and 32-bit addresses reach it.
	sandbox = mmap(as_pointer(0x31230000), SANDBOX_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
		       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(sandbox != MAP_FAILED);
	fill(sandbox, SANDBOX_BYTES);
	machine_prepare();
}

TEST(test_agrees_with_the_processor)
{
	prepare();
	static bool seen[3 * 4 * 4 * 256], wrong[sizeof(seen)];
	unsigned forms = 0, failures = 0;
	for (unsigned compared = 0; compared < trials && failures < 40;) {
		int outcome = try_one();
		if (outcome < 0)
			continue;
		compared++;
		forms += !seen[form];
		seen[form] = true;
		const char *what = outcome == SIGTRAP ? difference() : "whether it faults";
		if (!what || wrong[form])
			continue;
		wrong[form] = true;
		failures++;
		for (unsigned i = 0; i < 12; i++)
			printf("%02x ", offered[i]);
		printf("differs in %s\n", what);
	}
	printf("Compared %u instructions of %u forms\n", trials, forms);
	assert_int_equal(failures, 0);
	assert_true(forms > 1000);
}

TEST(test_memory_is_neither_written_nor_faulted_on)
{
	uint8_t *pages = mmap(NULL, SANDBOX_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t guard = (uint64_t)pages + PAGE_BYTES;
	assert_int_equal(mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE), 0);
	struct memory *memory = &predicted.memory;
	const uint64_t bad[] = {guard - 4, guard, 0, UINT64_C(1) << 63, UINT64_MAX - 7};
	for (unsigned i = 0; i < 2 * sizeof(bad) / sizeof(*bad); i++) {
		memory_reset(memory, i & 1, MAX_COPIES);
		memory_store(memory, guard - 68, 8, 0x1122334455667788);
		assert_int_equal(memory_load(memory, guard - 66, 4), 0x33445566);
		assert_int_equal(pages[PAGE_BYTES - 66], 0);
		assert_int_equal(memory->ending, RK_END_FULL);
		memory_load(memory, bad[i / 2], 8);
		assert_int_equal(memory->ending, RK_END_MEMORY);
	}
	memory_reset(memory, true, 0);
	memory_write(memory, guard - 66, "abcd", 4, 0x4);
	assert_int_equal(memory_load(memory, guard - 66, 2), 'b' << 8 | 'a');
	assert_int_equal(memory->ending, RK_END_FULL);
	memory_load(memory, guard - 64, 1);
	assert_int_equal(memory->ending, RK_END_UNKNOWN);
}

static struct rk_burst *burst_from(const uint8_t *first, uint32_t most)
{
	static uint64_t room[sizeof(struct rk_burst) + 2 * MOST_BRANCHES];
	memset(predicted.registers, 0, sizeof(predicted.registers));
	predicted.pc = (uint64_t)first;
	memory_reset(&predicted.memory, true, 0);
	machine_burst(&predicted, most, (struct rk_burst *)room);
	return (struct rk_burst *)room;
}

TEST(test_code_that_changes_is_decoded_again)
{
	static _Alignas(PAGE_BYTES) uint8_t page[PAGE_BYTES] = {
		0x83, 0xc0, 0x01,		    // add $1, %eax
		0xeb, 0x00,			    // jmp to the next
		0xfe, 0x05, 0x02, 0x00, 0x00, 0x00, // incb the constant below
		0x83, 0xc1, 0x00,		    // add $0, %ecx
		0xeb, 0xf0,			    // jmp to the start
	};
	burst_from(page, 1);
	assert_int_equal(predicted.registers[RAX], 1);
	page[2] = 7;
	burst_from(page, 1);
	assert_int_equal(predicted.registers[RAX], 7);
	assert_int_equal(burst_from(page, 6)->ending, RK_END_FULL);
	assert_int_equal(predicted.registers[RCX], 1 + 2 + 3);
}

TEST(test_a_loop_may_outgrow_the_decoded_instructions)
{
	enum {
		ADDS = 2 * MAX_DECODED,
		BYTES = 3 * ADDS + 5
	};
	static uint8_t loop[BYTES + FETCH_BYTES];
	uint64_t sum = 0;
	for (size_t i = 0; i < ADDS; i++) {
		memcpy(loop + 3 * i, (uint8_t[]){0x83, 0xc0, (uint8_t)(i % 101)}, 3); // add to %eax
		sum += i % 101;
	}
	loop[BYTES - 5] = 0xe9; // jmp to the start
	memcpy(loop + BYTES - 4, &(int32_t){-BYTES}, 4);
	const struct rk_burst *burst = burst_from(loop, MOST_BRANCHES);
	assert_int_equal(burst->ending, RK_END_BUDGET);
	assert_true(burst->length >= 2);
	assert_int_equal(burst->branches[1].from, loop + BYTES - 5);
	assert_int_equal(burst->branches[1].to, loop);
	sum *= burst->length;
	for (size_t i = 0; i < (burst->stop - (uint64_t)loop) / 3; i++)
		sum += i % 101;
	assert_int_equal(predicted.registers[RAX], sum);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		trials = (unsigned)strtoul(argv[1], NULL, 10);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_memory_is_neither_written_nor_faulted_on),
		cmocka_unit_test(test_code_that_changes_is_decoded_again),
		cmocka_unit_test(test_a_loop_may_outgrow_the_decoded_instructions),
		cmocka_unit_test(test_agrees_with_the_processor),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
