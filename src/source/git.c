#include "source/git.h"

#include "base/cursor.h"
#include "base/file.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct object {
	const char *id; // NULL if there is none
	bool is_blob;
	struct rk_str bytes;
};

// With a socket in place of pipes, a child that has ended cannot raise SIGPIPE here.
static struct rk_error *start(struct rk_git *git)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return rk_error_errno("cannot start git");
	git->replies = rk_must(fdopen(ends[0], "r"));
	git->messages = memfd_create("git", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, git->messages, STDERR_FILENO);
	const char *argv[] = {
		"git", "-C", git->directory, "cat-file", "--batch", "--follow-symlinks", NULL};
	int failure =
		posix_spawnp(&git->child, "git", &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	errno = failure;
	return failure ? rk_error_errno("cannot start git, which --repo needs") : NULL;
}

static struct rk_error *child_error(const struct rk_git *git)
{
	char text[512] = "";
	if (pread(git->messages, text, sizeof(text) - 1, 0) <= 0)
		return rk_error_new("%s: git ended early", git->directory);
	return rk_error_new("%s: git says: %.*s", git->directory, (int)strcspn(text, "\n"), text);
}

static void free_line(char **line)
{
	free(*line);
}

// A reply is "ID TYPE SIZE" and the bytes, "KIND SIZE" and a name for a link that leads nowhere, or
// "NAME missing".
static struct rk_error *ask(struct rk_arena *arena, struct rk_git *git, const char *name,
			    struct object *out)
{
	*out = (struct object){0};
	if (strpbrk(name, "\r\n"))
		return NULL;
	struct rk_str request = rk_str(rk_format(arena, "%s\n", name));
	RK_CLEANUP(free_line) char *line = NULL;
	size_t room = 0;
	if (send(fileno(git->replies), request.data, request.len, MSG_NOSIGNAL) !=
		    (ssize_t)request.len ||
	    getline(&line, &room, git->replies) <= 0)
		return child_error(git);
	line[strcspn(line, "\n")] = '\0';
	const char *first = strchr(line, ' '), *last = strrchr(line, ' ');
	uint64_t size;
	if (!last || !rk_str_to_number(rk_str(last + 1), 10, &size))
		return NULL;
	char *bytes = rk_arena_array(arena, char, size + 1);
	if (fread(bytes, 1, size + 1, git->replies) != size + 1)
		return child_error(git);
	if (first != last)
		*out = (struct object){
			rk_str_dup(arena, (struct rk_str){line, (size_t)(first - line)}),
			rk_str_starts(rk_str(first), " blob "),
			{bytes, size}};
	return NULL;
}

struct rk_error *rk_git_open(struct rk_arena *arena, const char *directory, const char *revision,
			     struct rk_git *out)
{
	*out = (struct rk_git){.directory = directory};
	RK_TRY(start(out));
	struct object object;
	RK_TRY(ask(arena, out, revision, &object));
	if (!object.id || object.is_blob)
		return rk_error_new("%s has no revision '%s'; a shallow clone may need 'git fetch'",
				    directory, revision);
	// git refuses relative paths where there is no work tree.
	bool bare = rk_is_file(rk_path_join(arena, directory, "HEAD")) &&
		    rk_is_directory(rk_path_join(arena, directory, "objects"));
	RK_TRY(ask(arena, out, rk_format(arena, bare ? "%s:" : "%s:./", object.id), &object));
	out->tree = object.id;
	return out->tree ? NULL
			 : rk_error_new("%s: revision '%s' does not have this folder", directory,
					revision);
}

void rk_git_close(struct rk_git *git)
{
	if (git->replies) {
		fclose(git->replies);
		close(git->messages);
	}
	if (git->child > 0)
		waitpid(git->child, NULL, 0);
	*git = (struct rk_git){0};
}

struct rk_error *rk_git_read(struct rk_arena *arena, struct rk_git *git, const char *path,
			     struct rk_str *out)
{
	struct object object;
	RK_TRY(ask(arena, git, rk_format(arena, "%s:%s", git->tree, path), &object));
	*out = object.is_blob ? object.bytes : (struct rk_str){0};
	return NULL;
}

// A tree is a list of "MODE NAME", a NUL and an id in binary.
struct rk_error *rk_git_list(struct rk_arena *arena, struct rk_git *git, struct rk_strings *paths)
{
	RK_VEC(const char *) folders = {0};
	rk_push(arena, &folders, "");
	for (uint32_t i = 0; i < folders.len; i++) {
		struct object tree;
		RK_TRY(ask(arena, git, rk_format(arena, "%s:%s", git->tree, folders.data[i]),
			   &tree));
		for (struct rk_cursor c = rk_cursor(tree.bytes); rk_cursor_left(&c);) {
			const char *entry = rk_cursor_string(&c), *space = strchr(entry, ' ');
			rk_cursor_bytes(&c, strlen(git->tree) / 2);
			if (!space || space[1] == '.')
				continue;
			const char *path = rk_path_join(arena, folders.data[i], space + 1);
			if (rk_str_starts(rk_str(entry), "40000 "))
				rk_push(arena, &folders, path);
			else if (rk_str_starts(rk_str(entry), "100"))
				rk_strings_add(arena, paths, rk_str(path));
		}
	}
	return NULL;
}
