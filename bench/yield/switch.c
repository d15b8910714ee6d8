// Sixteen tasks that do nothing but load a cached word. With a yield forced at the load, the time
// that they gain is that of the switches. They keep ten general registers live.
#include <rekindle/co.h>

#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum {
	TASKS = 16,
	LOADS = 2000000
};

static void spin(void *context)
{
	const volatile uint64_t *word = context;
	uint64_t a = 0, b = 1, c = 2, d = 3, e = 4, f = 5, g = 6, h = 7;
	for (int i = 0; i < LOADS; i++) {
		a += *word;
		__asm__ volatile(""
				 : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g),
				   "+r"(h));
	}
}

int main(void)
{
	static uint64_t word = 1;
	for (int i = 0; i < TASKS; i++)
		rk_co_add_primary(spin, &word);
	clock_t start = clock();
	rk_co_run();
	fprintf(stderr, "%.3f ns per load\n",
		(double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / TASKS / LOADS);
	return 0;
}
