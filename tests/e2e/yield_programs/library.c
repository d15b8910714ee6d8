// Uses the coroutine library in the way that its argument names, and prints what happened.
#include <rekindle/co.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static volatile int word;

// A rewritten program yields between the two letters.
static void speak(size_t i, void *context)
{
	(void)context;
	putchar('a' + (int)i);
	(void)word;
	putchar('A' + (int)i);
}

static void speak_in_region(size_t i, void *context)
{
	rk_co_no_yield_begin();
	rk_co_no_yield_begin();
	rk_co_no_yield_end();
	speak(i, context);
	rk_co_no_yield_end();
}

static void nest(size_t i, void *context)
{
	(void)i;
	rk_co_for_each(2, speak, context, 4);
	putchar(rk_co_run() == -1 && errno == EBUSY ? '!' : '?');
}

static void say(void *text)
{
	printf("%s%zu ", (const char *)text, rk_co_primaries_left());
}

static void add_another(void *text)
{
	rk_co_add_primary(say, "late");
	say(text);
}

static void use_stack(size_t i, void *pages)
{
	volatile char page[4000] = {0};
	if (i < *(size_t *)pages)
		use_stack(i + 1, pages);
	word = page[0] == 0;
}

static void square(size_t i, void *numbers)
{
	((size_t *)numbers)[i] = i * i + (size_t)word;
}

static void *sum_squares(void *sum)
{
	size_t numbers[1000];
	for (int round = 0; round < 50; round++) {
		rk_co_for_each(1000, square, numbers, 7);
		for (size_t i = 0; i < 1000; i++)
			*(size_t *)sum += numbers[i];
	}
	return NULL;
}

static void run_threads(void)
{
	pthread_t threads[3];
	size_t sums[3] = {0};
	for (int t = 0; t < 3; t++)
		pthread_create(&threads[t], NULL, sum_squares, &sums[t]);
	for (int t = 0; t < 3; t++) {
		pthread_join(threads[t], NULL);
		printf("%zu ", sums[t]);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];
	if (!strcmp(mode, "batch")) {
		rk_co_for_each(0, speak, NULL, 2);
		rk_co_for_each(4, speak, NULL, 2);
	} else if (!strcmp(mode, "outside")) {
		speak(0, NULL);
		rk_co_for_each(2, speak, NULL, 0);
	} else if (!strcmp(mode, "region")) {
		rk_co_for_each(3, speak_in_region, NULL, 3);
	} else if (!strcmp(mode, "nested")) {
		rk_co_for_each(2, nest, NULL, 2);
	} else if (!strcmp(mode, "tasks")) {
		rk_co_add_scavenger(say, "scavenger");
		rk_co_add_primary(add_another, "first");
		rk_co_add_primary(say, "second");
		return rk_co_run();
	} else if (!strcmp(mode, "threads")) {
		run_threads();
	} else {
		size_t pages = 20;
		if (rk_co_set_stack_size(100) != -1 || errno != EINVAL)
			return 1;
		rk_co_set_stack_size(strcmp(mode, "overflow") == 0 ? 32 << 10 : 128 << 10);
		rk_co_for_each(2, use_stack, &pages, 2);
		printf("fits");
	}
	return 0;
}
