// A folder of .gcda files as one profile. It is written whole or not at all, and replaces only a
// folder that holds nothing else.
#include "base/folder.h"
#include "base/process.h"
#include "formats/format.h"
#include "formats/gcc/gcda.h"
#include "formats/gcc/records.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool detect(struct rk_str bytes)
{
	return rk_str_starts(bytes, RK_GCDA_MAGIC);
}

// A link to a file beside it; see struct rk_other_key.
static bool is_second_name(const char *path)
{
	char target[NAME_MAX + 1];
	ssize_t len = readlink(path, target, sizeof(target));
	return len > 0 && !memchr(target, '/', (size_t)len);
}

static struct rk_error *read_folder(struct rk_arena *arena, const char *path,
				    struct rk_counter_profile *out)
{
	rk_argv paths = {0};
	RK_TRY(rk_folder_find(arena, path, ".gcda", &paths));
	if (!paths.len)
		return rk_error_new("%s is a folder, and holds no .gcda file; a folder of other "
				    "profiles needs a folder as the binary",
				    path);
	*out = (struct rk_counter_profile){.path = path};
	rk_each (file, &paths) {
		if (is_second_name(*file))
			continue;
		RK_CLEANUP(rk_input_close) struct rk_input input = {0};
		RK_TRY(rk_input_open(*file, &input));
		RK_TRY(rk_error_wrap(
			rk_gcda_parse(arena, input.bytes, *file + strlen(path) + 1, out), "%s",
			*file));
	}
	return NULL;
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	if (!bytes.len)
		return read_folder(&out->arena, out->path, &out->counters);
	out->counters.path = out->path;
	bool is_named = rk_str_ends(rk_str(out->path), ".gcda");
	return rk_error_wrap(rk_gcda_parse(&out->arena, bytes,
					   is_named ? rk_path_base(out->path) : "unit.gcda",
					   &out->counters),
			     "%s", out->path);
}

// Fails if `folder` holds anything that an earlier profile would not.
static struct rk_error *require_only_profile(const char *root, const char *folder)
{
	RK_SCRATCH scratch = {0};
	rk_argv names = {0};
	RK_TRY(rk_folder_list(&scratch, folder, &names));
	const char *foreign = !names.len && folder != root ? folder : NULL;
	for (uint32_t i = 0; i < names.len && !foreign; i++) {
		const char *path = rk_format(&scratch, "%s/%s", folder, names.data[i]);
		struct stat info;
		if (lstat(path, &info) != 0)
			return rk_error_errno("cannot look at %s", path);
		if (S_ISDIR(info.st_mode))
			RK_TRY(require_only_profile(root, path));
		else if (!rk_str_ends(rk_str(path), ".gcda") ||
			 !(S_ISREG(info.st_mode) || is_second_name(path)))
			foreign = path;
		else if (rk_was_read(path))
			return rk_error_new("%s would be replaced, but %s is an input", root, path);
	}
	return foreign ? rk_error_new("%s would be replaced, but it holds %s; name a folder of its "
				      "own for the profile",
				      root, foreign)
		       : NULL;
}

static struct rk_error *check_folder(const char *path)
{
	if (rk_is_standard_output(path) || (access(path, F_OK) == 0 && !rk_is_directory(path)))
		return rk_error_new(
			"gcc's profile is a folder of files, and %s is none; name a folder for it",
			path);
	return rk_is_directory(path) ? require_only_profile(path, path) : NULL;
}

static struct rk_error *write_folder(const struct rk_counter_profile *profile, const char *path)
{
	RK_SCRATCH scratch = {0};
	const char *target = rk_path_real(&scratch, NULL, path);
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary beside = {0};
	RK_TRY(rk_temporary_make_in(
		rk_path_join(&scratch,
			     rk_path_join(&scratch, rk_path_real(&scratch, NULL, "."), target),
			     ".."),
		&beside));
	const char *draft = rk_path_join(&scratch, beside.path, "new");
	RK_TRY(rk_folder_make(draft));
	rk_gcda_files files = rk_gcda_encode(&scratch, profile);
	rk_each (file, &files) {
		const char *inner = rk_path_join(&scratch, draft, file->key);
		if (!rk_path_inside(draft, inner))
			return rk_error_new("%s is no name for a file of a profile", file->key);
		RK_TRY(rk_folder_make(rk_path_join(&scratch, inner, "..")));
		RK_TRY(rk_file_save(inner, file->bytes));
	}
	rk_each (name, &profile->other_keys)
		if (rk_is_file(rk_path_join(&scratch, draft, name->key)) &&
		    symlink(name->key, rk_path_join(&scratch, draft, name->other)) != 0 &&
		    errno != EEXIST)
			return rk_error_errno("cannot write %s in %s", name->other, path);
	const char *former = rk_path_join(&scratch, beside.path, "old");
	if (rename(target, former) != 0 && errno != ENOENT)
		return rk_error_errno("cannot replace %s", path);
	if (rename(draft, target) == 0)
		return NULL;
	struct rk_error *err = rk_error_errno("cannot write %s", path);
	rename(former, target);
	return err;
}

// The file that was opened for the output is not needed.
static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	const char *path = to->output->path;
	rk_output_close(to->output);
	return write_folder(&profile->counters, path);
}

const struct rk_file_format rk_gcda = {"gcda",
				       "an instrumented gcc profile",
				       "a folder, for gcc -fprofile-use",
				       RK_MODEL_COUNTERS,
				       .detect = detect,
				       .read = read_profile,
				       .check_folder = check_folder,
				       .write = write_profile};
