#include "tune/search.h"

#include "base/file.h"
#include "trial/statistics.h"
#include "tune/embedded.h"

#include <stdlib.h>

enum {
	ROUNDS = 9,
	NUM_PLACES =
		4, // functions are aligned to 16 bytes, so they start at one of these in a line
	PLACE_BYTES = 16,
	TIME_LIMIT = 300, // seconds for one step
};

static struct rk_error *run(struct rk_arena *arena, const struct rk_search *search,
			    const char *const *argv, struct rk_process_result *result)
{
	struct rk_process process = {argv, search->folder.path, .capture = true,
				     .time_limit = TIME_LIMIT};
	return rk_process_check(arena, &process, result);
}

static struct rk_error *compile(const struct rk_search *search, const char *words)
{
	RK_SCRATCH scratch = {0};
	rk_argv argv = {0};
	rk_push(&scratch, &argv, search->program);
	rk_each (flag, &search->flags)
		rk_push(&scratch, &argv, *flag);
	rk_argv_split(&scratch, &argv, words);
	rk_push(&scratch, &argv, NULL);
	struct rk_process_result result;
	return run(&scratch, search, argv.data, &result);
}

static const char *path_of(struct rk_arena *arena, const struct rk_search *search, const char *name)
{
	return rk_path_join(arena, search->folder.path, name);
}

static struct rk_error *prepare(struct rk_arena *arena, struct rk_search *search)
{
	RK_TRY(rk_temporary_make(&search->folder));
	RK_TRY(rk_file_save(path_of(arena, search, "driver.c"), rk_str(rk_proxy_driver)));
	return compile(search, "-w -O1 -c driver.c");
}

static struct rk_error *write_source(struct rk_arena *arena, const struct rk_search *search,
				     const struct rk_proxy *proxy, const rk_ids *sets)
{
	RK_CLEANUP(rk_output_close) struct rk_output out = {0};
	RK_TRY(rk_output_open(path_of(arena, search, "proxy.c"), &out));
	for (uint32_t variant = 0; variant < RK_NUM_VARIANTS; variant++)
		for (uint32_t i = 0; i < sets->len; i++)
			rk_proxy_write(out.stream, proxy, variant,
				       &rk_option_sets[search->family][sets->data[i]], i);
	return rk_output_commit(&out);
}

// Repeats the compiler's assembly under other names, each time at another offset in a cache line.
static struct rk_error *write_places(struct rk_arena *arena, const struct rk_search *search,
				     uint32_t num_sets)
{
	struct rk_str code;
	RK_TRY(rk_file_load(arena, path_of(arena, search, "proxy.s"), &code));
	RK_CLEANUP(rk_output_close) struct rk_output out = {0};
	RK_TRY(rk_output_open(path_of(arena, search, "places.s"), &out));
	for (int place = 0; place < NUM_PLACES; place++) {
		struct rk_str copy = rk_str_replace(
			arena, code, "\nproxy_",
			rk_format(arena, "\n.p2align 6\n.fill %d\nproxy_", place * PLACE_BYTES));
		copy = rk_str_replace(arena, copy, "proxy_", rk_format(arena, "proxy%d_", place));
		fputs(rk_str_replace(arena, copy, ".L", rk_format(arena, ".L%d_", place)).data,
		      out.stream);
	}
	fputs(".data\n.p2align 3\n.globl proxies\nproxies:\n", out.stream);
	for (int variant = 0; variant < RK_NUM_VARIANTS; variant++)
		for (uint32_t set = 0; set < num_sets; set++)
			for (int place = 0; place < NUM_PLACES; place++)
				fprintf(out.stream, ".quad proxy%d_%d_%u\n", place, variant, set);
	return rk_output_commit(&out);
}

static struct rk_error *read_speedups(const char *text, const rk_ids *sets, double *speedup)
{
	double numbers[RK_MAX_OPTION_SETS][1 + ROUNDS] = {0};
	for (int line = 0; line <= ROUNDS; line++)
		for (uint32_t i = 0; i < sets->len; i++) {
			char *end;
			numbers[i][line] = strtod(text, &end);
			if (end == text)
				return rk_error_new("a proxy program printed too little");
			text = end;
		}
	struct rk_measure paired = {.control = rk_ratio_of(&numbers[0][1], ROUNDS)};
	for (uint32_t i = 0; i < sets->len; i++) {
		paired.speedup = rk_ratio_of(&numbers[i][1], ROUNDS);
		bool same_output = numbers[i][0] > 0;
		bool differs = i && (paired.speedup.high < 1 || rk_measure_wins(&paired, 0));
		// As the database stores it, so that a resumed run decides as an unbroken one.
		double rounded = (double)rk_count_round(paired.speedup.median * 100) / 100;
		speedup[sets->data[i]] = !same_output ? 0 : differs ? rounded : 1;
	}
	return NULL;
}

struct rk_error *rk_search_options(struct rk_search *search, const struct rk_proxy *proxy,
				   double speedup[RK_MAX_OPTION_SETS])
{
	RK_SCRATCH scratch = {0};
	if (!search->folder.path)
		RK_TRY(prepare(&scratch, search));
	rk_ids sets = {0};
	for (uint32_t i = 0; rk_option_sets[search->family][i].name; i++)
		if (rk_option_set_is_safe(&rk_option_sets[search->family][i], proxy->traits))
			rk_push(&scratch, &sets, i);
	RK_TRY(write_source(&scratch, search, proxy, &sets));
	RK_TRY(compile(search,
		       search->family == RK_GCC ? "-w -fno-ipa-icf -S proxy.c" : "-w -S proxy.c"));
	RK_TRY(write_places(&scratch, search, sets.len));
	RK_TRY(compile(search, "-w places.s driver.o -lm -o proxy"));
	char elements[RK_NUM_VARIANTS + 1] = "";
	for (uint32_t variant = 0; variant < RK_NUM_VARIANTS; variant++)
		elements[variant] = rk_proxy_element(proxy, variant);
	const char *argv[] = {path_of(&scratch, search, "proxy"),
			      elements,
			      rk_format(&scratch, "%u", sets.len),
			      rk_format(&scratch, "%d", NUM_PLACES),
			      rk_format(&scratch, "%d", ROUNDS),
			      strpbrk(proxy->shape, "CS") ? "1" : "0",
			      NULL};
	struct rk_process_result result;
	RK_TRY(run(&scratch, search, argv, &result));
	return read_speedups(result.out.data, &sets, speedup);
}

void rk_search_close(struct rk_search *search)
{
	rk_temporary_remove(&search->folder);
}
