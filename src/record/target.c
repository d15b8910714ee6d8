#include "record/target.h"

#include "binary/elf.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
	LINKS_WITH_ONE_THREAD = 3
};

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

// A library has no interpreter either.
static bool is_program(const struct rk_elf *elf)
{
	const struct rk_section *dynamic = rk_elf_section(elf, ".dynamic");
	GElf_Dyn entry;
	for (int i = 0; dynamic && gelf_getdyn(elf_getdata(dynamic->scn, NULL), i, &entry); i++)
		if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
			return true;
	return !elf->position_independent;
}

bool rk_target_is_static(const char *path)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	struct rk_error *err = rk_elf_open(&scratch, path, &elf);
	bool is_static = !err && is_program(&elf);
	rk_error_free(err);
	GElf_Phdr segment;
	for (int i = 0; is_static && gelf_getphdr(elf.handle, i, &segment); i++)
		is_static = segment.p_type != PT_INTERP;
	return is_static;
}

static bool name_is_among(const struct rk_elf *elf, const struct rk_section *table, size_t name,
			  const char *words)
{
	return rk_str_among(rk_str(elf_strptr(elf->handle, table->header.sh_link, name) ?: ""),
			    words);
}

static bool needs_other_libraries(const struct rk_elf *elf, const struct rk_section *dynamic)
{
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(elf_getdata(dynamic->scn, NULL), i, &entry); i++)
		if (entry.d_tag == DT_NEEDED &&
		    !name_is_among(elf, dynamic, entry.d_un.d_val,
				   "libc.so* libm.so* libpthread.so* libdl.so* librt.so* "
				   "libstdc++.so* libgcc_s.so* ld-linux*"))
			return true;
	return false;
}

static bool can_start_other_code(const struct rk_elf *elf, const struct rk_section *symbols)
{
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(elf_getdata(symbols->scn, NULL), i, &symbol); i++)
		if (name_is_among(elf, symbols, symbol.st_name,
				  "exec* fexecve* posix_spawn* system* popen* dlopen* dlmopen* "
				  "syscall* wordexp*"))
			return true;
	return false;
}

bool rk_target_works_alone(const char *path)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	struct rk_error *err = rk_elf_open(&scratch, path, &elf);
	const struct rk_section *dynamic = err ? NULL : rk_elf_section(&elf, ".dynamic");
	const struct rk_section *symbols = err ? NULL : rk_elf_section(&elf, ".dynsym");
	rk_error_free(err);
	return dynamic && symbols && rk_elf_section(&elf, ".interp") &&
	       !needs_other_libraries(&elf, dynamic) && !can_start_other_code(&elf, symbols);
}

static void take_signals(struct rk_record_target *target, sigset_t *before)
{
	sigaddset(&target->handled, SIGCHLD);
	pthread_sigmask(SIG_BLOCK, &target->handled, before);
}

static _Noreturn void become_program(const char *const *argv, const char *const *environment,
				     pid_t tracer, int gate)
{
	char go;
	// Yama may let no other process trace it but its ancestors.
	if (tracer)
		prctl(PR_SET_PTRACER, tracer);
	if (send(gate, "", 1, MSG_NOSIGNAL) == 1 && read(gate, &go, 1) == 1) {
		for (; *environment; environment++)
			putenv((char *)*environment);
		execvp(argv[0], (char *const *)argv);
		int failure = errno;
		send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

struct rk_error *rk_target_start(const char *const *argv, const char *const *environment,
				 pid_t tracer, struct rk_record_target *out)
{
	*out = (struct rk_record_target){.name = argv[0]};
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return rk_error_errno("cannot run %s", argv[0]);
	sigset_t mask;
	rk_relay_signals(&out->handled);
	take_signals(out, &mask);
	// Were it ignored, the child's status would be thrown away.
	void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
	out->pid = fork();
	if (out->pid == 0) {
		close(ends[0]);
		signal(SIGCHLD, on_child);
		signal(SIGXFSZ, SIG_DFL);
		pthread_sigmask(SIG_SETMASK, &mask, NULL);
		become_program(argv, environment, tracer, ends[1]);
	}
	struct rk_error *err = out->pid < 0 ? rk_error_errno("cannot run %s", argv[0]) : NULL;
	close(ends[1]);
	out->gate = ends[0];
	out->is_child = !err;
	char ready;
	if (!err && read(out->gate, &ready, 1) != 1)
		err = rk_error_new("cannot run %s: its process was killed", argv[0]);
	return err ? err : rk_relay_open(&out->relay);
}

struct rk_error *rk_target_release(struct rk_record_target *target)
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

void rk_target_attach(pid_t pid, struct rk_record_target *out)
{
	*out = (struct rk_record_target){.pid = pid};
	static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
	sigemptyset(&out->handled);
	for (size_t i = 0; i < RK_LENGTH(numbers); i++)
		sigaddset(&out->handled, numbers[i]);
	take_signals(out, NULL);
}

// A process that has ended has no program, even before its parent has waited for it. Nor has one
// whose first thread has ended, but its folder of threads has a link for each that is left.
static bool is_running(pid_t pid)
{
	char path[32], first;
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (readlink(path, &first, 1) == 1)
		return true;
	struct stat threads;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return stat(path, &threads) == 0 && threads.st_nlink > LINKS_WITH_ONE_THREAD;
}

static int await_signal(const struct rk_record_target *target, double seconds, siginfo_t *info)
{
	struct timespec limit = {.tv_sec = (time_t)seconds};
	limit.tv_nsec = (long)((seconds - (double)limit.tv_sec) * 1e9);
	return sigtimedwait(&target->handled, info, &limit);
}

bool rk_target_pause(const struct rk_record_target *target, double seconds)
{
	int number = await_signal(target, seconds, NULL);
	return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

void rk_target_wait(struct rk_record_target *target, double seconds)
{
	siginfo_t info;
	struct rusage usage;
	int number = await_signal(target, seconds, &info), status;
	if (!target->is_child) {
		target->ended = number > 0 || !is_running(target->pid);
	} else if (number != SIGCHLD) {
		if (number > 0)
			rk_relay_pass_on(&target->relay, &info, target->pid);
	} else if (wait4(target->pid, &status, WNOHANG, &usage) == target->pid) {
		target->ended = true;
		target->user_seconds =
			(double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
		target->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
}

void rk_target_close(struct rk_record_target *target)
{
	if (target->gate > 0)
		close(target->gate);
	target->gate = 0;
	while (target->is_child && !target->ended)
		rk_target_wait(target, 3600);
	rk_relay_close(&target->relay);
}
