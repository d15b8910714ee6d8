// Loops whose inputs and results may be one array. Each prints a checksum, and its name to standard
// error if its calls were interleaved.
#include <rekindle/co.h>
#include <stdio.h>

enum {
	CALLS = 64
};

struct job {
	long *in, *out;
};

long first[2 * CALLS], second[2 * CALLS], steps[CALLS], *source;
static size_t latest;
static int interleaved;

static __attribute__((noinline)) void watch(size_t i, int starts)
{
	interleaved |= !starts && latest != i;
	latest = i;
}

static long walk(size_t i, long from)
{
	watch(i, 1);
	long to = steps[steps[from % CALLS]];
	watch(i, 0);
	return to + 1;
}

static void map(size_t i, void *context)
{
	struct job *job = context;
	job->out[i] = walk(i, job->in[i]);
}

static void gather(size_t i, void *context)
{
	struct job *job = context;
	job->out[i] = walk(i, job->in[i / 2]);
}

// As a lambda that captures by reference.
struct closure {
	long **in, **out, **unused;
};

static void map_captured(size_t i, void *context)
{
	struct closure *closure = context;
	long from = (*closure->in)[i];
	if (i >= CALLS)
		from += (*closure->unused)[i];
	(*closure->out)[i] = walk(i, from);
}

static void map_globals(size_t i, void *unused)
{
	(void)unused;
	first[i] = walk(i, source[i]);
}

static void run(const char *name, void (*task)(size_t, void *), void *job)
{
	for (long i = 0; i < CALLS; i++)
		first[i] = second[i] = steps[i] = (i * 5 + 3) % CALLS;
	interleaved = 0;
	rk_co_for_each(CALLS, task, job, 8);
	unsigned long sum = 0;
	for (int i = 0; i < 2 * CALLS; i++)
		sum = sum * 31 + (unsigned long)(first[i] + 3 * second[i]);
	printf("%s %lx\n", name, sum);
	fprintf(stderr, "%s\n", interleaved ? name : "");
}

int main(void)
{
	run("apart", map, &(struct job){first, second});
	run("in-place", map, &(struct job){first, first});
	run("behind", map, &(struct job){first, first + 1});
	run("gathered", gather, &(struct job){first, first});
	run("into-the-table", map, &(struct job){first, steps});
	long *in = first, *out = second;
	// Nothing is mapped at that address, and no call goes there.
	struct closure closure = {&in, &out,
				  (long **)0x7fff0000}; // NOLINT(performance-no-int-to-ptr)
	run("captured-apart", map_captured, &closure);
	out = first + 1;
	run("captured-behind", map_captured, &closure);
	source = second;
	run("global-apart", map_globals, NULL);
	source = first + 1;
	run("global-ahead", map_globals, NULL);
	return 0;
}
