#include "trial/simulate.h"

#include "base/folder.h"
#include "trial/supervisor.h"

#include <stdlib.h>

// Cycles. Those of the misses are the ones that KCachegrind's estimate uses.
static const double event_costs[RK_NUM_EVENTS] = {[RK_INSTRUCTIONS] = 1,
						  [RK_TAKEN_BRANCHES] = 2,
						  [RK_INSTRUCTION_MISSES] = 10,
						  [RK_DATA_MISSES] = 10,
						  [RK_LAST_LEVEL_MISSES] = 100};

double rk_events_cost(const struct rk_events *events)
{
	double cost = 0;
	for (int i = 0; i < RK_NUM_EVENTS; i++)
		cost += event_costs[i] * (double)events->counts[i];
	return cost;
}

struct rk_error *rk_simulator_require(void)
{
	RK_SCRATCH scratch = {0};
	struct rk_launch launch = {.argv = (const char *[]){"valgrind", "--version", NULL}};
	struct rk_run run;
	return rk_error_wrap(rk_supervise(&scratch, &launch, &run),
			     "--simulate needs the package valgrind");
}

const char *const *rk_simulated_command(struct rk_arena *arena, const char *const *argv,
					const char *folder)
{
	// The caches are given, or callgrind would take those of this machine. The first level is
	// fully associative, so that luck in placement plays no part.
	rk_argv words = {0};
	rk_argv_split(arena, &words,
		      "valgrind --quiet --tool=callgrind --trace-children=yes --vgdb=no "
		      "--dump-instr=yes --collect-jumps=yes --cache-sim=yes --I1=32768,512,64 "
		      "--D1=32768,8,64 --LL=8388608,16,64");
	rk_push(arena, &words, rk_format(arena, "--callgrind-out-file=%s/%%p", folder));
	rk_argv_add(arena, &words, argv);
	rk_push(arena, &words, NULL);
	return words.data;
}

// The command line has no quotes, so a name counts wherever a word ends in it.
static bool names_program(const char *command_line, const rk_variants *variants)
{
	rk_each (variant, variants) {
		if (variant->is_library)
			return true;
		const char *name = rk_path_base(variant->place);
		for (const char *at = command_line; (at = strstr(at, name)); at++)
			if (strchr("/ ", at[-1]) && strchr(" \n", at[strlen(name)]))
				return true;
	}
	return false;
}

// Returns whether the file is complete. The columns of its totals are Ir Dr Dw I1mr D1mr D1mw ILmr
// DLmr DLmw, and zeros at the end are left out.
static bool read_process(FILE *file, const rk_variants *variants, struct rk_events *out,
			 bool *is_under_test)
{
	static const int columns[] = {RK_INSTRUCTIONS,
				      -1,
				      -1,
				      RK_INSTRUCTION_MISSES,
				      RK_DATA_MISSES,
				      RK_DATA_MISSES,
				      RK_LAST_LEVEL_MISSES,
				      RK_LAST_LEVEL_MISSES,
				      RK_LAST_LEVEL_MISSES};
	char *line = NULL;
	bool is_complete = false;
	for (size_t size = 0; getline(&line, &size, file) > 0;) {
		struct rk_str text = rk_str(line);
		if (rk_str_starts(text, "cmd: "))
			*is_under_test = names_program(line + strlen("cmd: "), variants);
		if (rk_str_starts(text, "jump=") || rk_str_starts(text, "jcnd=") ||
		    rk_str_starts(text, "calls="))
			out->counts[RK_TAKEN_BRANCHES] += strtoull(strchr(line, '=') + 1, NULL, 10);
		if (!rk_str_starts(text, "totals:"))
			continue;
		is_complete = true;
		char *at = line + strlen("totals:");
		for (size_t i = 0; i < RK_LENGTH(columns); i++) {
			uint64_t count = strtoull(at, &at, 10);
			if (columns[i] >= 0)
				out->counts[columns[i]] += count;
		}
	}
	free(line);
	return is_complete;
}

struct rk_error *rk_simulation_read(const char *folder, const rk_variants *variants,
				    struct rk_events *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_events sums[2] = {0}; // of the others, and of those under test
	bool lost_one = false;
	rk_names files = {0};
	RK_TRY(rk_folder_find(&scratch, folder, "", &files));
	rk_each (path, &files) {
		FILE *file = fopen(*path, "re");
		if (!file)
			return rk_error_errno("%s", *path);
		struct rk_events events = {0};
		bool is_under_test = false;
		lost_one |= !read_process(file, variants, &events, &is_under_test);
		fclose(file);
		for (int i = 0; i < RK_NUM_EVENTS; i++)
			sums[is_under_test].counts[i] += events.counts[i];
	}
	bool found = sums[true].counts[RK_INSTRUCTIONS];
	*out = sums[found];
	if (!found && (lost_one || !out->counts[RK_INSTRUCTIONS]))
		return rk_error_new(
			"callgrind wrote no counts for a process of the command; a server "
			"must end by itself or by SIGTERM, and not by SIGKILL");
	return NULL;
}
