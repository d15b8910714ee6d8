#include "base/process.h"

#include "base/file.h"
#include "base/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MESSAGE_TAIL = 600 // bytes of a failed child's messages that an error repeats
};

static bool is_set_in(const char *const *settings, const char *setting)
{
	for (; settings && *settings; settings++)
		if (strncmp(*settings, setting, strcspn(setting, "=") + 1) == 0)
			return true;
	return false;
}

static char *const *environment_with(struct rk_arena *arena, const char *const *settings)
{
	RK_VEC(const char *) all = {0};
	for (char **setting = environ; *setting; setting++)
		if (!is_set_in(settings, *setting))
			rk_push(arena, &all, *setting);
	for (; settings && *settings; settings++)
		rk_push(arena, &all, *settings);
	rk_push(arena, &all, NULL);
	return (char *const *)all.data;
}

// Output goes to files in memory, which unlike pipes never fill and need no reader meanwhile.
struct streams {
	int out, err;
};

static void close_streams(struct streams *streams)
{
	if (streams->out >= 0)
		close(streams->out);
	if (streams->err >= 0)
		close(streams->err);
}

static struct rk_str contents(struct rk_arena *arena, int file)
{
	off_t size = lseek(file, 0, SEEK_END);
	size_t total = size > 0 ? (size_t)size : 0, len = 0;
	char *bytes = rk_arena_array(arena, char, total + 1);
	for (ssize_t got; (got = pread(file, bytes + len, total - len, (off_t)len)) > 0;)
		len += (size_t)got;
	return (struct rk_str){bytes, len};
}

static struct rk_error *start(const struct rk_process *process, const struct streams *streams,
			      pid_t *child)
{
	RK_SCRATCH scratch = {0};
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (process->directory)
		posix_spawn_file_actions_addchdir_np(&actions, process->directory);
	if (process->capture) {
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
		posix_spawn_file_actions_adddup2(&actions, streams->out, STDOUT_FILENO);
		posix_spawn_file_actions_adddup2(&actions, streams->err, STDERR_FILENO);
	}
	errno = posix_spawnp(child, process->argv[0], &actions, NULL, (char *const *)process->argv,
			     environment_with(&scratch, process->environment));
	struct rk_error *err = errno ? rk_error_errno("cannot start %s", process->argv[0]) : NULL;
	posix_spawn_file_actions_destroy(&actions);
	return err;
}

static void close_watch(const int *watch)
{
	if (*watch >= 0)
		close(*watch);
}

// If the system has no watch to spare, the child simply runs to its end.
static int watch_folder(const char *folder)
{
	int watch = folder ? inotify_init1(IN_CLOEXEC) : -1;
	if (watch >= 0)
		inotify_add_watch(watch, folder, IN_CLOSE_WRITE);
	return watch;
}

// Waits until the child ends, or until there is a reason to end it.
static void await(pid_t child, double seconds, int watch, struct rk_process_result *out)
{
	struct pollfd events[] = {{(int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN},
				  {watch, .events = POLLIN}};
	if (events[0].fd < 0)
		return;
	int ready;
	do
		ready = poll(events, RK_LENGTH(events),
			     seconds > 0 ? (int)RK_MIN(seconds * 1000 + 1, 2e9) : -1);
	while (ready < 0 && errno == EINTR);
	close(events[0].fd);
	out->timed_out = ready == 0;
	out->has_written = events[1].revents && !events[0].revents;
}

struct rk_error *rk_process_run(struct rk_arena *arena, const struct rk_process *process,
				struct rk_process_result *out)
{
	*out = (struct rk_process_result){.out = rk_str(""), .err = rk_str("")};
	RK_CLEANUP(close_streams) struct streams streams = {-1, -1};
	if (process->capture && ((streams.out = memfd_create("out", MFD_CLOEXEC)) < 0 ||
				 (streams.err = memfd_create("err", MFD_CLOEXEC)) < 0))
		return rk_error_errno("cannot start %s", process->argv[0]);
	RK_CLEANUP(close_watch) int watch = watch_folder(process->until_written);
	double started = rk_clock();
	pid_t child;
	RK_TRY(start(process, &streams, &child));
	if (process->time_limit > 0 || watch >= 0)
		await(child, process->time_limit, watch, out);
	if (out->timed_out || out->has_written)
		kill(child, SIGKILL);
	int status;
	struct rusage usage;
	while (wait4(child, &status, 0, &usage) < 0)
		if (errno != EINTR)
			return rk_error_errno("cannot wait for %s", process->argv[0]);
	out->seconds = rk_clock() - started;
	out->cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			   (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
	out->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	if (process->capture) {
		out->out = contents(arena, streams.out);
		out->err = contents(arena, streams.err);
	}
	return NULL;
}

struct rk_error *rk_process_check(struct rk_arena *arena, const struct rk_process *process,
				  struct rk_process_result *out)
{
	RK_TRY(rk_process_run(arena, process, out));
	if (out->timed_out)
		return rk_error_new("%s ran for more than %g s", process->argv[0],
				    process->time_limit);
	if (!out->status || out->has_written)
		return NULL;
	struct rk_str tail =
		rk_str_skip(out->err, out->err.len - RK_MIN(out->err.len, MESSAGE_TAIL));
	while (rk_str_ends(tail, "\n"))
		tail.len--;
	char *words = rk_str_dup(arena, tail);
	for (char *end = words; (end = strchr(end, '\n'));)
		*end = ' ';
	return rk_error_new("%s ended with status %d%s%s", process->argv[0], out->status,
			    tail.len ? ": " : "", words);
}

const char *rk_own_directory(struct rk_arena *arena)
{
	return rk_path_join(arena, rk_path_real(arena, NULL, "/proc/self/exe"), "..");
}

static const char *_Atomic folders[RK_MAX_THREADS];

static void replace_folder(const char *old, const char *new)
{
	for (size_t i = 0; i < RK_LENGTH(folders); i++) {
		const char *expected = old;
		if (atomic_compare_exchange_strong(&folders[i], &expected, new))
			return;
	}
}

// Walking a tree allocates, which a signal handler may not do. So another program does it.
void rk_temporary_abandon_all(void)
{
	for (size_t i = 0; i < RK_LENGTH(folders); i++) {
		const char *path = atomic_exchange(&folders[i], NULL);
		pid_t child = path ? _Fork() : -1;
		if (!child) {
			execl("/bin/rm", "rm", "-rf", "--one-file-system", "--", path,
			      (char *)NULL);
			_exit(1);
		}
		if (child > 0)
			waitpid(child, NULL, 0);
	}
}

struct rk_error *rk_temporary_make(struct rk_temporary *out)
{
	const char *parent = getenv("TMPDIR");
	return rk_temporary_make_in(parent && *parent ? parent : "/tmp", out);
}

struct rk_error *rk_temporary_make_in(const char *parent, struct rk_temporary *out)
{
	RK_SCRATCH scratch = {0};
	char *path = rk_format(&scratch, "%s/rekindle-XXXXXX", parent);
	out->path = mkdtemp(path) ? realpath(path, NULL) : NULL;
	if (!out->path)
		return rk_error_errno("cannot make a temporary folder in %s", parent);
	replace_folder(NULL, out->path);
	return NULL;
}

void rk_temporary_adopt(const char *path, struct rk_temporary *out)
{
	out->path = rk_must(strdup(path));
	replace_folder(NULL, out->path);
}

void rk_temporary_keep(struct rk_temporary *folder)
{
	replace_folder(folder->path, NULL);
	free(folder->path);
	folder->path = NULL;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
	(void)info, (void)kind, (void)walk;
	remove(path);
	return 0;
}

void rk_temporary_remove(struct rk_temporary *folder)
{
	if (folder->path)
		nftw(folder->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	rk_temporary_keep(folder);
}
