#include "tune/workshop.h"

#include "tune/copy_tree.h"
#include "tune/edit.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char *moved(struct rk_arena *arena, const struct rk_workshop *shop, enum rk_side side,
			 const char *text)
{
	return rk_relocate(arena, rk_str(text), shop->project->root, shop->roots[side]).data;
}

static struct rk_process in_copy(struct rk_arena *arena, const struct rk_workshop *shop,
				 enum rk_side side, const rk_argv *words)
{
	rk_argv argv = {0};
	rk_each (word, words)
		rk_push(arena, &argv, moved(arena, shop, side, *word));
	rk_push(arena, &argv, NULL);
	const char *directory = moved(arena, shop, side, shop->project->start);
	const char **settings = rk_arena_array(arena, const char *, 2);
	settings[0] = rk_format(arena, "PWD=%s", directory);
	return (struct rk_process){argv.data, directory, settings, .capture = true};
}

// A makefile need not know which sources include a header.
static struct rk_error *touch_includers(const struct rk_workshop *shop, enum rk_side side,
					const struct rk_loop_file *header)
{
	RK_SCRATCH scratch = {0};
	rk_each (compile, &header->includers) {
		const char *inside = rk_path_inside(shop->project->root, (*compile)->path);
		const char *path =
			inside ? rk_path_join(&scratch, shop->roots[side], inside) : NULL;
		if (path && utimensat(AT_FDCWD, path, NULL, 0) != 0)
			return rk_error_errno("cannot write %s", path);
	}
	return NULL;
}

// With no `changes`, every file gets a line that cannot compile. Files that stay keep their times,
// unless `force` is set.
static struct rk_error *write_sources(const struct rk_workshop *shop, enum rk_side side,
				      const rk_changes *changes, bool force)
{
	const struct rk_project *project = shop->project;
	rk_each (file, &shop->files) {
		RK_SCRATCH scratch = {0};
		const char *path = rk_path_join(&scratch, shop->roots[side],
						rk_path_inside(project->root, (*file)->path));
		struct rk_str old, new = rk_str("#error is this copy compiled?\n");
		if (changes)
			new = rk_edit_text(&scratch, *file, changes, project->family,
					   RK_EDIT_GUARDED);
		RK_TRY(rk_file_load(&scratch, path, &old));
		if (!force && rk_str_equal(old, new))
			continue;
		RK_TRY(rk_file_save(path, new));
		RK_TRY(touch_includers(shop, side, *file));
	}
	return NULL;
}

struct rk_error *rk_workshop_build(struct rk_workshop *shop, enum rk_side side,
				   const rk_changes *changes, bool *built)
{
	RK_SCRATCH scratch = {0};
	RK_TRY(write_sources(shop, side, changes, false));
	struct rk_process process = in_copy(&scratch, shop, side, &shop->project->build);
	struct rk_process_result result;
	RK_TRY(rk_process_run(&scratch, &process, &result));
	*built = !result.status;
	return NULL;
}

static struct rk_error *run_side(struct rk_arena *arena, void *context, enum rk_side side,
				 struct rk_launch launch, struct rk_run *out)
{
	const struct rk_workshop *shop = context;
	struct rk_process process = in_copy(arena, shop, side, &shop->project->command);
	launch.argv = process.argv;
	launch.directory = process.directory;
	launch.environment = process.environment;
	if (shop->meter)
		shop->meter->root = shop->roots[side];
	RK_TRY(shop->meter ? rk_meter_run(arena, shop->meter, launch, out)
			   : rk_supervise(arena, &launch, out));
	out->out = rk_str_replace(arena, out->out, shop->roots[side], "");
	return NULL;
}

static struct rk_error *make_copies(struct rk_workshop *shop)
{
	struct rk_arena *arena = &shop->arena;
	const char *root = shop->project->root,
		   *folder = rk_path_real(arena, NULL, shop->folder.path);
	for (enum rk_side side = 0; side < RK_NUM_SIDES; side++) {
		shop->roots[side] = rk_format(arena, "%s/%u", folder, side);
		RK_TRY(rk_copy_tree(root, shop->roots[side], folder));
		if (side == RK_CANDIDATE)
			break;
		RK_TRY(write_sources(shop, side, &(rk_changes){0}, true));
		struct rk_process process = in_copy(arena, shop, side, &shop->project->build);
		struct rk_process_result result;
		RK_TRY(rk_error_wrap(rk_process_check(arena, &process, &result),
				     "building an unchanged copy of %s", root));
	}
	bool built;
	RK_TRY(rk_workshop_build(shop, RK_CANDIDATE, NULL, &built));
	if (built)
		return rk_error_new(
			"in a copy of %s, the build does not compile the files that would "
			"change; give --build a command that does",
			root);
	return NULL;
}

struct rk_error *rk_workshop_open(const struct rk_project *project, const rk_changes *changes,
				  struct rk_workshop *out)
{
	*out = (struct rk_workshop){.project = project};
	struct rk_map seen = {0};
	rk_each (change, changes)
		if (rk_map_number(&out->arena, &seen, (uintptr_t)(*change)->file) == out->files.len)
			rk_push(&out->arena, &out->files, (*change)->file);
	RK_TRY(rk_temporary_make(&out->folder));
	RK_TRY(make_copies(out));
	return rk_judge_open_with(&(struct rk_rules){.command = project->command.data}, run_side,
				  out, &out->judge);
}

void rk_workshop_close(struct rk_workshop *shop)
{
	rk_judge_close(&shop->judge);
	rk_temporary_remove(&shop->folder);
	rk_arena_deinit(&shop->arena);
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
