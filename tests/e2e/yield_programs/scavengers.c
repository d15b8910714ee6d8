// A primary, and scavengers that would never give way unless checks were put in. It prints how
// many of the primary's 1000 loads each scavenger worked during.
#include <rekindle/co.h>

#include <stdio.h>

static volatile long word;
static long work[3], overlaps[3];

// These hide their loads from the tool, which takes addresses from the stack pointer for locals.
#define READ(variable, out) \
	__asm__ volatile("lea %1, %0; sub %%rsp, %0; mov (%%rsp,%0), %0" \
			 : "=r"(out) \
			 : "m"(variable))

static void primary(void *count)
{
	for (int i = 0; i < 1000; i++) {
		long before[3], after[3];
		for (int s = 0; s < 3; s++)
			READ(work[s], before[s]);
		(void)word;
		rk_co_no_yield_begin();
		for (int s = 0; s < 3; s++) {
			READ(work[s], after[s]);
			overlaps[s] += after[s] != before[s];
		}
		rk_co_no_yield_end();
	}
	(void)count;
}

static void loop(void *counter)
{
	for (long n = 1; rk_co_primaries_left(); n++)
		*(volatile long *)counter = n;
}

static void loop_in_regions(void *counter)
{
	for (long n = 1; rk_co_primaries_left(); n++) {
		rk_co_no_yield_begin();
		for (int i = 0; i < 5000; i++)
			*(volatile long *)counter = n;
		rk_co_no_yield_end();
	}
}

// It has no loop, and would take years.
__attribute__((noinline)) static long branch_out(volatile long *counter, long path, int depth)
{
	*counter = path;
	if (!depth || !rk_co_primaries_left())
		return path;
	path = branch_out(counter, path + 1, depth - 1);
	return *counter = branch_out(counter, path + 1, depth - 1);
}

static void recurse(void *counter)
{
	branch_out(counter, 1, 60);
}

static void miss(void *counter)
{
	for (long n = 1; rk_co_primaries_left(); n++)
		*(volatile long *)counter = n + word;
}

int main(int argc, char **argv)
{
	(void)argv;
	rk_co_add_primary(primary, NULL);
	if (argc > 1) {
		rk_co_add_scavenger(miss, &work[0]);
		rk_co_add_scavenger(miss, &work[1]);
		rk_co_add_scavenger(miss, &work[2]);
	} else {
		rk_co_add_scavenger(loop, &work[0]);
		rk_co_add_scavenger(loop_in_regions, &work[1]);
		rk_co_add_scavenger(recurse, &work[2]);
	}
	rk_co_run();
	printf("%ld %ld %ld\n", overlaps[0], overlaps[1], overlaps[2]);
	return 0;
}
