#include "tune/screen.h"

#include "tune/copy_tree.h"
#include "tune/edit.h"
#include "tune/numbering.h"

#define STRICT_FLAGS "-g0 -Wall -Wextra -Wno-error -fdiagnostics-color=never"

struct screening {
	rk_loop_files *files;
	rk_changes *changes; // [file]
	enum rk_family family;
	struct rk_error **errors; // [file]
};

struct trial {
	struct rk_arena *arena, *lasting;
	struct rk_loop_file *file;
	enum rk_family family;
	const char *folder;
	const struct rk_compile *unchanged, *changed;
	struct rk_stand_in stand_in;
	uint32_t usual; // warnings without any change; RK_NONE until that is needed
	rk_changes kept;
};

// The line of the first error, or else the first line.
static const char *complaint(struct rk_arena *arena, const char *messages)
{
	const char *line = strstr(messages, "error: ") ?: messages;
	while (line > messages && line[-1] != '\n')
		line--;
	return rk_format(arena, "it does not compile as it is: %.*s", (int)strcspn(line, "\n"),
			 line);
}

static struct rk_error *compile_unchanged(struct trial *t)
{
	struct rk_process_result result;
	RK_TRY(rk_try_compile(t->arena, t->folder, t->unchanged, NULL, STRICT_FLAGS, &result));
	if (result.status)
		t->file->problem = complaint(t->lasting, result.err.data);
	else
		t->usual = rk_warnings_in(result.err);
	return NULL;
}

// Keeps the changes if they are quiet together with those kept so far, and else tries each half.
static struct rk_error *sift(struct trial *t, struct rk_choice **changes, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		rk_push(t->arena, &t->kept, changes[i]);
	RK_TRY(rk_file_save(t->stand_in.path,
			    rk_edit_text(t->arena, t->file, &t->kept, t->family, RK_EDIT_GUARDED)));
	uint32_t warnings;
	RK_TRY(rk_count_warnings(t->folder, t->changed, &t->stand_in, STRICT_FLAGS, &warnings));
	if (warnings && t->usual == RK_NONE)
		RK_TRY(compile_unchanged(t));
	if (warnings != RK_NONE && warnings <= t->usual)
		return NULL;
	t->kept.len -= count;
	if (count > 1 && t->usual != RK_NONE) {
		RK_TRY(sift(t, changes, count / 2));
		return sift(t, changes + count / 2, count - count / 2);
	}
	for (uint32_t i = 0; i < count; i++)
		changes[i]->verdict = RK_WARNS;
	return NULL;
}

// Of the changes that still stand.
static struct rk_error *screen_with(struct trial *t, const rk_changes *changes)
{
	bool shows;
	RK_TRY(rk_shows_numbers(t->folder, t->changed, t->file->text, &t->stand_in, &shows));
	t->file->shows_numbers |= shows;
	rk_changes left = {0};
	rk_each (change, changes)
		if ((*change)->verdict == RK_CHOSEN)
			rk_push(t->arena, &left, *change);
	return left.len ? sift(t, left.data, left.len) : NULL;
}

static struct rk_compile relocated(struct rk_arena *arena, const struct rk_compile *compile,
				   const struct rk_tree_copy *tree)
{
	struct rk_compile moved = {
		rk_relocate(arena, rk_str(compile->directory), tree->original, tree->copy).data,
		.source = compile->source};
	rk_each (word, &compile->argv)
		rk_push(arena, &moved.argv,
			rk_relocate(arena, rk_str(*word), tree->original, tree->copy).data);
	return moved;
}

static struct rk_error *screen_file(struct rk_arena *arena, struct rk_loop_file *file,
				    const rk_changes *changes, enum rk_family family,
				    const struct rk_tree_copy *spare)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	struct trial trial = {&scratch,	   arena,	  file,		 family,
			      folder.path, file->compile, file->compile, .usual = RK_NONE};
	file->shows_numbers = false;
	if (!file->includers.len) {
		RK_TRY(rk_stand_in_make(&scratch, rk_format(&scratch, "%s/mirror", folder.path),
					file->compile, file->text, &trial.stand_in));
		return screen_with(&trial, changes);
	}
	trial.stand_in = (struct rk_stand_in){
		rk_path_join(&scratch, spare->copy, rk_path_inside(spare->original, file->path)),
		.is_included = true};
	rk_each (includer, &file->includers) {
		struct rk_compile moved = relocated(&scratch, *includer, spare);
		struct trial one = trial;
		one.unchanged = *includer;
		one.changed = &moved;
		RK_TRY(screen_with(&one, changes));
	}
	return NULL;
}

static void screen_item(void *context, struct rk_worker *worker, uint32_t item)
{
	struct screening *s = context;
	if (s->changes[item].len && !s->files->data[item].includers.len)
		s->errors[item] = screen_file(&worker->arena, &s->files->data[item],
					      &s->changes[item], s->family, NULL);
}

struct rk_error *rk_screen(struct rk_pool *pool, rk_loop_files *files, const rk_choices *choices,
			   enum rk_family family, const struct rk_tree_copy *spare)
{
	RK_SCRATCH scratch = {0};
	struct screening screening = {files, rk_arena_array(&scratch, rk_changes, files->len),
				      family,
				      rk_arena_array(&scratch, struct rk_error *, files->len)};
	rk_each (choice, choices)
		if (choice->verdict == RK_CHOSEN)
			rk_push(&scratch, &screening.changes[choice->file - files->data], choice);
	rk_pool_run(pool, "compiling", files->len, screen_item, &screening);
	RK_TRY(rk_error_first(screening.errors, files->len));
	// One at a time, since they share the copy.
	for (uint32_t i = 0; i < files->len; i++)
		if (screening.changes[i].len && files->data[i].includers.len)
			RK_TRY(screen_file(&rk_pool_caller(pool)->arena, &files->data[i],
					   &screening.changes[i], family, spare));
	return NULL;
}
