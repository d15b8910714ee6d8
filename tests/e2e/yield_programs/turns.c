// Tasks that share state in the way that the argument names. Standard error says whether one of
// them started while another was under way.
#include <rekindle/co.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile size_t word = 1;
static size_t hash, results[8], under_way, overlaps;
static const char *const names[8] = {"a", "b", "c", "d", "e"};

// The tests vouch for it.
__attribute__((noinline)) static size_t watch(size_t loads)
{
	size_t sum = 0;
	rk_co_no_yield_begin();
	overlaps += under_way++;
	rk_co_no_yield_end();
	while (loads--)
		sum += word;
	rk_co_no_yield_begin();
	under_way--;
	rk_co_no_yield_end();
	return sum;
}

static void fold(size_t i, void *unused)
{
	(void)unused;
	size_t sum = watch(8 - i);
	hash = hash * 31 + sum;
}

static void tokens(size_t i, void *unused)
{
	(void)unused;
	char text[] = "one two";
	results[i] = watch(8 - i) + strlen(strtok(text, " "));
}

// The calls after the one that ends the program would crash.
static void stop(size_t i, void *unused)
{
	(void)unused;
	if (watch(8 - i) == 3)
		exit(0);
	results[i] = strlen(names[i]);
}

static void count(void *context)
{
	volatile size_t *pair = context;
	size_t old = pair[1];
	pair[0] = pair[1] = old * 3 + watch(4);
}

static void converse(void *letters)
{
	for (int round = 0; round < 2; round++) {
		fputc(((const volatile char *)letters)[0], stdout);
		fputc(((const volatile char *)letters)[1], stdout);
		rk_co_yield();
	}
}

static void report(void)
{
	fputs(overlaps ? "interleaved\n" : "in turn\n", stderr);
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	atexit(report);
	if (!strcmp(mode, "converse")) {
		rk_co_add_primary(converse, "aA");
		rk_co_add_primary(converse, "bB");
		return rk_co_run();
	}
	if (!strcmp(mode, "fold")) {
		rk_co_for_each(8, fold, NULL, 4);
	} else if (!strcmp(mode, "tokens")) {
		rk_co_for_each(8, tokens, NULL, 4);
	} else if (!strcmp(mode, "stop")) {
		rk_co_for_each(8, stop, NULL, 4);
	} else {
		size_t step = !strcmp(mode, "apart") ? 2 : !strcmp(mode, "overlapping");
		for (size_t t = 0; t < 3; t++)
			rk_co_add_primary(count, &results[t * step]);
		rk_co_run();
	}
	for (size_t i = 0; i < 8; i++)
		printf("%zu ", results[i]);
	printf("%zu\n", hash);
	return 0;
}
