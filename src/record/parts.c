#include "record/parts.h"

#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

struct rk_error *rk_record_part_folder(struct rk_arena *arena, const char *name, const char **out)
{
	*out = rk_own_directory(arena);
	if (!rk_is_file(rk_path_join(arena, *out, name)))
		*out = rk_path_join(arena, *out, RK_LIBRARY_FOLDER);
	const char *path = rk_path_join(arena, *out, name);
	return access(path, R_OK) == 0
		       ? NULL
		       : rk_error_errno("recording needs %s; install rekindle again", path);
}

// Returns 0 or an error number. The part holds none of our files open.
static int spawn(const char *path, const char *const *argv, bool is_apart, int socket, pid_t *out)
{
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&files, STDOUT_FILENO);
	sigset_t all;
	sigfillset(&all);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSIGMASK | (is_apart ? POSIX_SPAWN_SETSID : 0));
	int failure =
		posix_spawn(out, path, &files, &attributes, (char *const *)argv, (char *[]){NULL});
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return failure;
}

struct rk_error *rk_record_part_start(const char *const *argv, bool is_apart,
				      struct rk_record_part *out)
{
	*out = (struct rk_record_part){0};
	RK_SCRATCH scratch = {0};
	const char *folder;
	RK_TRY(rk_record_part_folder(&scratch, argv[0], &folder));
	const char *path = rk_path_join(&scratch, folder, argv[0]);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return rk_error_errno("cannot run %s", path);
	pid_t pid;
	int failure = spawn(path, argv, is_apart, ends[1], &pid);
	close(ends[1]);
	if (failure) {
		close(ends[0]);
		errno = failure;
		return rk_error_errno("cannot run %s", path);
	}
	*out = (struct rk_record_part){pid, ends[0]};
	return NULL;
}
