#include "record/target.h"

#include "binary/elf.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *interpreter_of(struct rk_arena *arena, const char *path)
{
	char line[256] = "";
	FILE *file = fopen(path, "re");
	bool is_script = file && fgets(line, sizeof(line), file) && strncmp(line, "#!", 2) == 0;
	if (file)
		fclose(file);
	const char *start = line + 2 + strspn(line + 2, " \t");
	return is_script ? rk_str_dup(arena, (struct rk_str){start, strcspn(start, " \t\n")})
			 : path;
}

struct rk_error *rk_target_find(struct rk_arena *arena, const char *name, const char **out)
{
	if (strchr(name, '/')) {
		*out = interpreter_of(arena, name);
		return access(name, X_OK) == 0 ? NULL : rk_error_errno("cannot run %s", name);
	}
	const char *folders = getenv("PATH");
	for (const char *at = folders ? folders : "/bin:/usr/bin", *end;; at = end + 1) {
		end = strchrnul(at, ':');
		const char *path = rk_format(arena, "%.*s%s%s", (int)(end - at), at,
					     end > at ? "/" : "", name);
		if (rk_is_file(path) && access(path, X_OK) == 0) {
			*out = interpreter_of(arena, path);
			return NULL;
		}
		if (!*end)
			return rk_error_new("cannot run %s: it is not in PATH; give its path, such "
					    "as ./%s",
					    name, name);
	}
}

bool rk_target_is_privileged(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		(getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0));
}

bool rk_target_is_static(const char *path)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	struct rk_error *err = rk_elf_open(&scratch, path, &elf);
	bool is_static = !err;
	rk_error_free(err);
	GElf_Phdr segment;
	for (int i = 0; is_static && gelf_getphdr(elf.handle, i, &segment); i++)
		is_static = segment.p_type != PT_INTERP;
	return is_static;
}

static void take_signals(struct rk_target *target, sigset_t *before)
{
	static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
	sigemptyset(&target->handled);
	for (size_t i = 0; i < RK_LENGTH(numbers); i++)
		sigaddset(&target->handled, numbers[i]);
	pthread_sigmask(SIG_BLOCK, &target->handled, before);
}

static _Noreturn void become_program(const char *const *argv, const char *const *environment,
				     int gate)
{
	char go;
	if (read(gate, &go, 1) == 1) {
		for (; *environment; environment++)
			putenv((char *)*environment);
		execvp(argv[0], (char *const *)argv);
		int failure = errno;
		send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

struct rk_error *rk_target_start(const char *const *argv, const char *const *environment,
				 struct rk_target *out)
{
	*out = (struct rk_target){.name = argv[0]};
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return rk_error_errno("cannot run %s", argv[0]);
	sigset_t mask;
	take_signals(out, &mask);
	// Were it ignored, the child's status would be thrown away.
	void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
	out->pid = fork();
	if (out->pid == 0) {
		close(ends[0]);
		signal(SIGCHLD, on_child);
		signal(SIGXFSZ, SIG_DFL);
		pthread_sigmask(SIG_SETMASK, &mask, NULL);
		become_program(argv, environment, ends[1]);
	}
	struct rk_error *err = out->pid < 0 ? rk_error_errno("cannot run %s", argv[0]) : NULL;
	close(ends[1]);
	out->gate = ends[0];
	out->is_child = !err;
	return err;
}

struct rk_error *rk_target_release(struct rk_target *target)
{
	int failure;
	if (send(target->gate, "", 1, MSG_NOSIGNAL) != 1)
		return rk_error_errno("cannot run %s", target->name);
	// A successful exec closes the other end.
	if (read(target->gate, &failure, sizeof(failure)) != sizeof(failure))
		return NULL;
	errno = failure;
	return rk_error_errno("cannot run %s", target->name);
}

void rk_target_attach(pid_t pid, struct rk_target *out)
{
	*out = (struct rk_target){.pid = pid};
	take_signals(out, NULL);
}

// A process that has ended has no program, even before its parent has waited for it.
static bool is_running(pid_t pid)
{
	char path[32], first;
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, &first, 1) == 1;
}

void rk_target_wait(struct rk_target *target, double seconds)
{
	struct timespec limit = {.tv_sec = (time_t)seconds};
	limit.tv_nsec = (long)((seconds - (double)limit.tv_sec) * 1e9);
	siginfo_t info;
	int number = sigtimedwait(&target->handled, &info, &limit), status;
	if (!target->is_child) {
		target->ended = number > 0 || !is_running(target->pid);
	} else if (number != SIGCHLD) {
		// A terminal signals the whole group, so the child has those already.
		if (number > 0 && info.si_code != SI_KERNEL && info.si_pid != target->pid)
			kill(target->pid, number);
	} else if (waitpid(target->pid, &status, WNOHANG) == target->pid) {
		target->ended = true;
		target->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
}

void rk_target_close(struct rk_target *target)
{
	if (target->gate > 0)
		close(target->gate);
	target->gate = 0;
	while (target->is_child && !target->ended)
		rk_target_wait(target, 3600);
}
