// Two coroutines on ucontext, with a scheduler of their own. The argument makes the command
// "faster" or "slower" once they interleave, or makes it print the "order" in which they ran.
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

static ucontext_t contexts[3];
static int current, switches, ended;
static volatile double real = 0.25;
static double sums[3];

__attribute__((used, noinline)) void next_task(void)
{
	// The compiler takes the stack to be aligned.
	_Alignas(16) char slot[16];
	__asm__ volatile("movaps %%xmm0, %0" : "=m"(slot));
	if (!current || ended)
		return;
	switches++;
	current = 3 - current;
	swapcontext(&contexts[3 - current], &contexts[current]);
}

__attribute__((noinline)) static double work(double x)
{
	for (int i = 0; i < 20; i++)
		x = x * 1.5 + real;
	return x;
}

static void task(int number)
{
	sums[number] = work(number);
	ended = 1;
}

int main(int argc, char **argv)
{
	static char stacks[3][1 << 16];
	const char *mode = argv[argc - 1];
	for (int t = 1; t < 3; t++) {
		getcontext(&contexts[t]);
		contexts[t].uc_stack = (stack_t){stacks[t], 0, sizeof(stacks[t])};
		contexts[t].uc_link = &contexts[0];
		makecontext(&contexts[t], (void (*)(void))task, 1, t);
	}
	for (int t = 1; t < 3; t++) {
		current = t;
		swapcontext(&contexts[0], &contexts[t]);
	}
	current = 0;
	printf("%a %a %a\n", sums[1], sums[2], work(3));
	if (strcmp(mode, "order") == 0)
		printf("%d switches\n", switches);
	long rounds = strcmp(mode, switches ? "slower" : "faster") == 0 ? 100000000 : 15000000;
	for (long i = 0; i < rounds; i++)
		__asm__ volatile("");
	return 0;
}
