// Each time is the least of several rounds, rounded so that most runs agree on it.
#include "arch/x86_64/machine.h"

#include "base/pool.h"
#include "co/abi.h"

#include <math.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <emmintrin.h>

enum {
	ROUNDS = 7,
	NODES = 2048,
	NODE_SPACING = 8192 + 64, // another page and another cache set for each
	REPEATS = 100000,
};

// To a power of the square root of two.
static double coarse(double value)
{
	return exp2(round(2 * log2(value)) / 2);
}

static double time_misses(void)
{
	RK_SCRATCH scratch = {0};
	char *memory = rk_arena_alloc(&scratch, NODES, NODE_SPACING);
	void **nodes[NODES];
	for (uint32_t i = 0; i < NODES; i++) {
		uint32_t other = (uint32_t)(rk_mix(1, i) % (i + 1));
		nodes[i] = other == i ? NULL : nodes[other];
		nodes[other] = (void **)(memory + (size_t)i * NODE_SPACING);
	}
	for (uint32_t i = 0; i < NODES; i++)
		*nodes[i] = i + 1 < NODES ? nodes[i + 1] : NULL;
	double least = INFINITY;
	for (int round = 0; round < ROUNDS; round++) {
		for (uint32_t i = 0; i < NODES; i++)
			_mm_clflush(nodes[i]);
		_mm_mfence();
		double start = rk_clock();
		for (void *volatile *node = nodes[0]; node;)
			node = *node;
		least = fmin(least, rk_clock() - start);
	}
	return least * 1e9 / (double)NODES;
}

// The inserted sequence with eight live registers, in a ring of one task.
static void repeat_switches(void)
{
	struct rk_co_context context = {.next = &context}, *current = &context;
	uint64_t left = REPEATS;
	__asm__ volatile(
		"1: lea -128(%%rsp), %%rsp\n"
		".irp reg, rbx, rdx, rsi, rdi, r12, r13, r14, r15\n push %%\\reg\n .endr\n"
		"mov (%1), %%rax; lea 2f(%%rip), %%rcx\n"
		"mov %%rsp, (%%rax); mov %%rcx, 8(%%rax); mov 16(%%rax), %%rax\n"
		"mov %%rax, (%1); mov (%%rax), %%rsp; jmp *8(%%rax)\n"
		"2: .irp reg, r15, r14, r13, r12, rdi, rsi, rdx, rbx\n pop %%\\reg\n .endr\n"
		"lea 128(%%rsp), %%rsp; dec %0; jnz 1b"
		: "+d"(left)
		: "S"(&current)
		: "rax", "rcx", "cc", "memory");
}

// A multiplication takes three cycles.
static void repeat_three_cycles(void)
{
	uint64_t left = REPEATS, product = 1;
	__asm__ volatile("1: imul %1, %1; dec %0; jnz 1b" : "+r"(left), "+r"(product) : : "cc");
}

static double time_each(void (*repeat)(void))
{
	double least = INFINITY;
	for (int round = 0; round < ROUNDS; round++) {
		double start = rk_clock();
		repeat();
		least = fmin(least, rk_clock() - start);
	}
	return least * 1e9 / (double)REPEATS;
}

void rk_machine_measure(struct rk_machine *machine)
{
	if (machine->miss_ns <= 0)
		machine->miss_ns = coarse(time_misses());
	if (machine->switch_ns <= 0)
		machine->switch_ns = coarse(time_each(repeat_switches));
	if (machine->cycle_ns <= 0)
		machine->cycle_ns = coarse(time_each(repeat_three_cycles) / 3);
}
#else
// Yields are refused on any other host, before they get here.
void rk_machine_measure(struct rk_machine *machine)
{
	(void)machine;
	abort();
}
#endif
