// Chooses its vector instructions at run time. gcc keeps vectors in registers across `weigh`.
#include <stdio.h>

static volatile int weights[8] = {3, 1, 4, 1, 5, 9, 2, 6}, yields;

__attribute__((used, noinline)) void spoil(void)
{
	if (!yields++)
		fputs("yielded\n", stderr);
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vzeroall");
}

static __attribute__((noinline)) int weigh(int i)
{
	return weights[i];
}

#define SUM(name, extension, lanes) \
	static __attribute__((noinline, target(extension))) int name(void) \
	{ \
		int __attribute__((vector_size(4 * (lanes)))) all = {1, 2, 3, 4, 5, 6, 7, 8}; \
		for (int i = 0; i < 8; i++) \
			all = all * weights[i] + weigh(i); \
		return all[0] + all[(lanes) - 1]; \
	}

SUM(sum_512, "avx512f", 16)
SUM(sum_256, "avx2", 8)

int main(void)
{
	printf("%d\n", weigh(weights[0]));
	if (__builtin_cpu_supports("avx512f"))
		printf("%d\n", sum_512());
	if (__builtin_cpu_supports("avx2"))
		printf("%d\n", sum_256());
	return 0;
}
