// Loads for made-up profiles to point at. The tasks are assembly, so that a label can follow each.
#include <rekindle/co.h>

#include <stdio.h>
#include <stdlib.h>

#define TASK(name, code) \
	void name(size_t i, void *table); \
	__asm__(".text\n.type " #name ", @function\n" #name ": .cfi_startproc\n.nops 5\n" code \
		"; lea results(%rip), %rcx; add %rax, (%rcx,%rdi,8); ret\n" \
		".cfi_endproc\n.size " #name ", . - " #name)

// The second load needs the first.
TASK(chain, "mov (%rsi,%rdi,8), %rax; chain_1: mov (%rsi,%rax,8), %rax; chain_2: nop");
// The second's address is worked out after the first, but not from it.
TASK(pair, "mov %rdi, %rdx; mov (%rsi,%rdi,8), %rax; pair_1: imul $5, %rdx, %rdx; and $63, %edx;"
	   "add (%rsi,%rdx,8), %rax; pair_2: add %rdx, %rax");
// A comparison that is fused with its branch.
TASK(fused,
     "xor %eax, %eax; cmp %rdi, (%rsi,%rdi,8); fused_0: jb fused_1; inc %eax; fused_1: inc %eax");
// A hash picks the slot that points to the entry.
TASK(hashed,
     "imul $77, %rdi, %rax; and $63, %eax; mov (%rsi,%rax,8), %rax; hashed_1: nop; nop; nop;"
     "mov (%rsi,%rax,8), %rax; hashed_2: nop");
TASK(stream, "xor %eax, %eax; xor %edx, %edx; 1: add (%rsi,%rdx,8), %rax; stream_1: inc %rdx;"
	     "cmp $64, %rdx; jb 1b");
TASK(setup, "mov (%rsi,%rdi,8), %rax; setup_1: nop");

size_t results[64];

int main(void)
{
	size_t table[64];
	for (size_t i = 0; i < 64; i++)
		table[i] = i * 29 % 64;
	setup(0, table);
	rk_co_for_each(64, chain, table, 8);
	rk_co_for_each(64, pair, table, 8);
	rk_co_for_each(64, fused, table, 8);
	rk_co_for_each(64, hashed, table, 8);
	rk_co_for_each(64, stream, table, 8);
	for (size_t i = 0; i < 64; i++)
		printf("%zu ", results[i]);
	return 0;
}
