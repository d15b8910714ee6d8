// Switching stacks on x86-64. Inserted yields do the same, but save only what is live.
#pragma once

#include "../abi.h"

#ifdef __AVX512F__
#define RK_CO_AVX512_CLOBBERS \
	"xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", \
		"xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", \
		"k4", "k5", "k6", "k7",
#else
#define RK_CO_AVX512_CLOBBERS
#endif

// For functions that inserted code calls with only the general registers saved.
#define RK_CO_KEEPS_VECTORS __attribute__((target("general-regs-only")))

// It is inline because a return on another stack would be mispredicted.
static inline __attribute__((always_inline)) void rk_co_switch(struct rk_co_context *from,
							       struct rk_co_context *to)
{
	__asm__ volatile("lea -128(%%rsp), %%rsp\n\t"
			 "push %%rbp\n\t"
			 "lea 1f(%%rip), %%rdx\n\t"
			 "mov %%rsp, (%0)\n\t"
			 "mov %%rdx, 8(%0)\n\t"
			 "mov (%1), %%rsp\n\t"
			 "jmp *8(%1)\n"
			 "1:\tpop %%rbp\n\t"
			 "lea 128(%%rsp), %%rsp"
			 : "+c"(from), "+a"(to)
			 :
			 : "rbx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
			   "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
			   "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
			   "xmm15", RK_CO_AVX512_CLOBBERS "cc", "memory");
}

// Makes the context start in `entry`, which must not return. Its null return address is where
// unwinders stop. `top` is aligned to 16 bytes.
static inline void rk_co_prepare(struct rk_co_context *context, void *top, void (*entry)(void))
{
	void **return_address = (void **)top - 1;
	*return_address = 0;
	context->stack = return_address;
	context->resume = entry;
}

static inline int32_t rk_co_vector_bytes(void)
{
	__builtin_cpu_init();
	// Saving whole mask registers takes AVX512BW, which the Xeon Phi lacks.
	if (__builtin_cpu_supports("avx512f"))
		return __builtin_cpu_supports("avx512bw") ? 64 : 0;
	return __builtin_cpu_supports("avx") ? 32 : 16;
}
