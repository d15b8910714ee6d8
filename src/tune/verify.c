#include "tune/verify.h"

#include "base/file.h"
#include "base/pool.h"
#include "base/process.h"
#include "tune/copy_tree.h"
#include "tune/edit.h"

#define LEAST_GAIN 0.01
enum {
	FIRST_GROUPS = 8
};

struct bench {
	struct rk_arena *arena;
	const struct rk_verification *v;
	const char *roots[RK_NUM_SIDES];
	RK_VEC(const struct rk_loop_file *) files; // that some change touches
	struct rk_judge *judge;
	double deadline;
};

static const char *moved(struct rk_arena *arena, const struct bench *b, enum rk_side side,
			 const char *text)
{
	return rk_relocate(arena, rk_str(text), b->v->root, b->roots[side]).data;
}

static struct rk_process in_copy(struct rk_arena *arena, const struct bench *b, enum rk_side side,
				 const rk_argv *words)
{
	rk_argv argv = {0};
	rk_each (word, words)
		rk_push(arena, &argv, moved(arena, b, side, *word));
	rk_push(arena, &argv, NULL);
	const char *directory = moved(arena, b, side, b->v->start);
	const char **settings = rk_arena_array(arena, const char *, 2);
	settings[0] = rk_format(arena, "PWD=%s", directory);
	return (struct rk_process){argv.data, directory, settings, .capture = true};
}

// With no `changes`, every file gets a line that cannot compile. Files that stay keep their times,
// unless `force` is set.
static struct rk_error *write_sources(const struct bench *b, enum rk_side side,
				      const rk_changes *changes, bool force)
{
	rk_each (file, &b->files) {
		RK_SCRATCH scratch = {0};
		const char *path = rk_path_join(&scratch, b->roots[side],
						rk_path_inside(b->v->root, (*file)->compile->path));
		struct rk_str old, new = rk_str("#error is this copy compiled?\n");
		if (changes)
			new = rk_edit_text(&scratch, *file, changes, b->v->family, RK_EDIT_GUARDED);
		RK_TRY(rk_file_load(&scratch, path, &old));
		if (force || !rk_str_equal(old, new))
			RK_TRY(rk_file_save(path, new));
	}
	return NULL;
}

static struct rk_error *build_candidate(const struct bench *b, const rk_changes *changes,
					bool *built)
{
	RK_SCRATCH scratch = {0};
	RK_TRY(write_sources(b, RK_CANDIDATE, changes, false));
	struct rk_process process = in_copy(&scratch, b, RK_CANDIDATE, &b->v->build);
	struct rk_process_result result;
	RK_TRY(rk_process_run(&scratch, &process, &result));
	*built = !result.status;
	return NULL;
}

static struct rk_error *run_side(struct rk_arena *arena, void *context, enum rk_side side,
				 struct rk_launch launch, struct rk_run *out)
{
	const struct bench *b = context;
	struct rk_process process = in_copy(arena, b, side, &b->v->command);
	launch.argv = process.argv;
	launch.directory = process.directory;
	launch.environment = process.environment;
	RK_TRY(rk_supervise(arena, &launch, out));
	out->out = rk_str_replace(arena, out->out, b->roots[side], "");
	return NULL;
}

static struct rk_error *prepare(struct bench *b, const char *folder)
{
	for (enum rk_side side = 0; side < RK_NUM_SIDES; side++) {
		b->roots[side] = rk_format(b->arena, "%s/%u", folder, side);
		RK_TRY(rk_copy_tree(b->v->root, b->roots[side], folder));
		if (side == RK_CANDIDATE)
			break;
		RK_TRY(write_sources(b, side, &(rk_changes){0}, true));
		struct rk_process process = in_copy(b->arena, b, side, &b->v->build);
		struct rk_process_result result;
		RK_TRY(rk_error_wrap(rk_process_check(b->arena, &process, &result),
				     "building an unchanged copy of %s", b->v->root));
	}
	bool built;
	RK_TRY(build_candidate(b, NULL, &built));
	if (built)
		return rk_error_new(
			"in a copy of %s, the build does not compile the files that would "
			"change; give --build a command that does",
			b->v->root);
	return NULL;
}

// `timing` is all zeros if the changes do not build, or change the output.
static struct rk_error *measure(struct bench *b, const rk_changes *changes, uint32_t rounds,
				struct rk_measure *timing, enum rk_tune_verdict *verdict)
{
	bool built;
	struct rk_comparison comparison = {0};
	RK_TRY(build_candidate(b, changes, &built));
	b->judge->rules.rounds = rounds;
	if (built)
		RK_TRY(rk_judge_compare(b->arena, b->judge, &comparison));
	b->v->progress(changes, built ? &comparison : NULL);
	*timing = comparison.difference ? (struct rk_measure){0} : comparison.cpu;
	*verdict = !built				 ? RK_WARNS
		   : comparison.difference		 ? RK_OUTPUT_DIFFERS
		   : rk_measure_wins(timing, LEAST_GAIN) ? RK_CHOSEN
							 : RK_NO_WIN;
	return NULL;
}

static void set_verdicts(const rk_changes *changes, enum rk_tune_verdict verdict)
{
	rk_each (change, changes)
		(*change)->verdict = verdict;
}

static struct rk_error *try_group(struct bench *b, struct rk_choice **first, uint32_t count)
{
	if (rk_clock() >= b->deadline)
		return NULL;
	rk_changes group = {first, count, count};
	struct rk_measure paired;
	enum rk_tune_verdict verdict;
	RK_TRY(measure(b, &group, b->v->rounds, &paired, &verdict));
	// A loser may hide a winner.
	if (count > 1 && (verdict != RK_NO_WIN || paired.speedup.high < 1 - LEAST_GAIN)) {
		RK_TRY(try_group(b, first, count / 2));
		return try_group(b, first + count / 2, count - count / 2);
	}
	set_verdicts(&group, verdict);
	if (count == 1)
		(*first)->measured = paired.speedup;
	return NULL;
}

// Winners can spoil each other. Then the best one gets a chance alone.
static struct rk_error *confirm(struct bench *b, const rk_changes *changes, struct rk_measure *out)
{
	rk_changes winners = {0};
	struct rk_choice *best = NULL;
	rk_each (change, changes)
		if ((*change)->verdict == RK_CHOSEN) {
			rk_push(b->arena, &winners, *change);
			if (!best || (*change)->measured.low > best->measured.low)
				best = *change;
		}
	while (winners.len) {
		struct rk_measure paired;
		enum rk_tune_verdict verdict;
		RK_TRY(measure(b, &winners, 2 * b->v->rounds, &paired, &verdict));
		set_verdicts(&winners, verdict);
		if (verdict == RK_CHOSEN) {
			*out = paired;
			break;
		}
		winners.data[0] = best;
		winners.len = winners.len > 1;
	}
	return NULL;
}

struct rk_error *rk_verify(const struct rk_verification *verification, const rk_changes *changes,
			   struct rk_measure *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_measure){0};
	if (!changes->len)
		return NULL;
	struct bench bench = {&scratch, .v = verification};
	struct rk_map seen = {0};
	rk_each (change, changes)
		if (rk_map_number(&scratch, &seen, (uintptr_t)(*change)->file) == bench.files.len)
			rk_push(&scratch, &bench.files, (*change)->file);
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	RK_TRY(prepare(&bench, folder.path));
	RK_CLEANUP(rk_judge_close) struct rk_judge judge = {0};
	RK_TRY(rk_judge_open_with(&(struct rk_rules){.command = verification->command.data},
				  run_side, &bench, &judge));
	bench.judge = &judge;
	set_verdicts(changes, RK_NOT_TRIED);
	bench.deadline = rk_clock() + verification->budget;
	uint32_t size = (changes->len + FIRST_GROUPS - 1) / FIRST_GROUPS;
	for (uint32_t i = 0; i < changes->len; i += size)
		RK_TRY(try_group(&bench, changes->data + i, RK_MIN(size, changes->len - i)));
	return confirm(&bench, changes, out);
}

rk_argv rk_usual_build(struct rk_arena *arena, const char *start, const char *build_folder)
{
	static const char *const systems[][2] = {{"CMakeCache.txt", "cmake --build"},
						 {"build.ninja", "ninja -C"},
						 {"Makefile", "make -C"},
						 {"makefile", "make -C"},
						 {"GNUmakefile", "make -C"}};
	const char *folders[] = {build_folder ? build_folder : start, start};
	rk_argv argv = {0};
	for (size_t f = 0; f < RK_LENGTH(folders); f++)
		for (size_t s = 0; !argv.len && s < RK_LENGTH(systems); s++)
			if (rk_is_file(rk_path_join(arena, folders[f], systems[s][0]))) {
				rk_argv_split(arena, &argv, systems[s][1]);
				rk_push(arena, &argv, folders[f]);
			}
	return argv;
}
