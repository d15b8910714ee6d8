#include "tune/copy_tree.h"

#include "base/file.h"
#include "tune/units.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static struct rk_str replace_path(struct rk_arena *arena, struct rk_str text, const char *from,
				  const char *to)
{
	struct rk_bytes result = {.arena = arena};
	for (const char *at; text.len && (at = memmem(text.data, text.len, from, strlen(from)));) {
		struct rk_str rest = rk_str_skip(text, (size_t)(at - text.data) + strlen(from));
		bool longer = rest.len &&
			      (isalnum((unsigned char)*rest.data) || strchr("._-", *rest.data));
		rk_put_str(&result, rk_str_head(text, (size_t)(at - text.data)));
		rk_put_str(&result, rk_str(longer ? from : to));
		text = rest;
	}
	rk_put_str(&result, text);
	return (struct rk_str){rk_str_dup(arena, rk_bytes_str(&result)), result.list.len};
}

struct rk_str rk_relocate(struct rk_arena *arena, struct rk_str text, const char *from,
			  const char *to)
{
	static const char *const spaces[] = {" ", "\\ ", "$ "};
	for (size_t i = 0; i < (strchr(from, ' ') ? RK_LENGTH(spaces) : 1); i++)
		text = replace_path(arena, text,
				    rk_str_replace(arena, rk_str(from), " ", spaces[i]).data,
				    rk_str_replace(arena, rk_str(to), " ", spaces[i]).data);
	return text;
}

enum {
	LARGE_DATA = 256 << 20 // bytes, above which a file outside the project is taken for input
};

struct copying {
	const char *from, *to, *skip;
	uint64_t bytes;
};

static struct rk_error *copy_file(const struct copying *c, const char *from, const char *to,
				  const struct stat *info)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_peek(from, &input));
	struct rk_str bytes = input.bytes;
	if (bytes.len && !rk_is_source_name(from) && !rk_str_ends(rk_str(from), ".h") &&
	    !memchr(bytes.data, '\0', bytes.len))
		bytes = rk_relocate(&scratch, bytes, c->from, c->to);
	FILE *stream = fopen(to, "wbe");
	bool failed = !stream || (bytes.len && fwrite(bytes.data, bytes.len, 1, stream) != 1);
	failed |= stream && fclose(stream) != 0;
	if (failed || chmod(to, (info->st_mode & 0777) | S_IWUSR) != 0 ||
	    utimensat(AT_FDCWD, to, (struct timespec[]){info->st_atim, info->st_mtim}, 0) != 0)
		return rk_error_errno("cannot write %s", to);
	return NULL;
}

static struct rk_error *copy_link(const struct copying *c, const char *from, const char *to)
{
	RK_SCRATCH scratch = {0};
	char text[PATH_MAX] = "";
	if (readlink(from, text, sizeof(text) - 1) < 0)
		return rk_error_errno("cannot read %s", from);
	const char *target = rk_path_join(&scratch, rk_path_join(&scratch, from, ".."), text);
	target = replace_path(&scratch, rk_str(target), c->from, c->to).data;
	return symlink(target, to) == 0 ? NULL : rk_error_errno("cannot write %s", to);
}

// A build may write through a link, as into `obj -> ../objects`. So what such a link leads to is
// copied, unless it holds the project. Returns its path, or NULL if the link stays one.
static const char *followed_link(struct rk_arena *arena, const struct copying *c, const char *path)
{
	const char *real = rk_path_real(arena, NULL, path);
	bool is_outside = rk_path_inside(c->from, path) && !rk_path_inside(c->from, real);
	return is_outside && strcmp(real, c->from) != 0 && !rk_path_inside(real, c->from) &&
			       (rk_is_file(real) || rk_is_directory(real)) &&
			       access(real, W_OK) == 0
		       ? real
		       : NULL;
}

// With no `to`, it only adds up the sizes.
static struct rk_error *copy(struct copying *c, const char *from, const char *to)
{
	RK_SCRATCH scratch = {0};
	struct stat info;
	if (lstat(from, &info) != 0)
		return rk_error_errno("cannot read %s", from);
	const char *followed = S_ISLNK(info.st_mode) ? followed_link(&scratch, c, from) : NULL;
	if (followed)
		return rk_error_wrap(copy(c, followed, to), "following the link %s", from);
	if (S_ISREG(info.st_mode) && info.st_size > LARGE_DATA && !rk_path_inside(c->from, from))
		return !to || symlink(from, to) == 0 ? NULL : rk_error_errno("cannot write %s", to);
	if (!to && (c->bytes += (uint64_t)info.st_size) > RK_MAX_TREE_BYTES)
		return rk_error_new("%s holds more than 2 GiB; name a smaller folder with --src",
				    c->from);
	if (to && S_ISREG(info.st_mode))
		return copy_file(c, from, to, &info);
	if (to && S_ISLNK(info.st_mode))
		return copy_link(c, from, to);
	if (!S_ISDIR(info.st_mode) || strcmp(from, c->skip) == 0)
		return NULL;
	if (to && mkdir(to, 0700) != 0)
		return rk_error_errno("cannot make %s", to);
	rk_argv names = {0};
	RK_TRY(rk_folder_list(&scratch, from, &names));
	rk_each (name, &names)
		if (strcmp(*name, ".git") != 0)
			RK_TRY(copy(c, rk_path_join(&scratch, from, *name),
				    to ? rk_path_join(&scratch, to, *name) : NULL));
	return NULL;
}

struct rk_error *rk_copy_tree(const char *from, const char *to, const char *skip)
{
	struct copying copying = {from, to, skip, 0};
	RK_TRY(copy(&copying, from, NULL));
	return copy(&copying, from, to);
}
