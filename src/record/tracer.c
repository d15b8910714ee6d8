#include "record/tracer.h"

#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACER "burst-tracer"
#define YAMA "/proc/sys/kernel/yama/ptrace_scope"

enum {
	PARTING_MILLISECONDS = 1000, // for the tracer to let its last thread go
	YAMA_ANCESTORS = 1,	     // may trace, and nobody else but root
	YAMA_NOBODY = 3,
};

struct rk_error *rk_tracer_open(const struct rk_bursts *bursts, const char *program,
				struct rk_tracer *out)
{
	*out = (struct rk_tracer){0};
	return rk_record_part_start((const char *[]){TRACER, bursts->setting, program, NULL}, true,
				    &out->part);
}

// Returns false if the tracer has ended.
static bool ask(struct rk_tracer *tracer, const void *question, size_t size, int *answer)
{
	int socket = tracer->part.socket;
	tracer->was_lost |= send(socket, question, size, MSG_NOSIGNAL) != (ssize_t)size ||
			    recv(socket, answer, sizeof(*answer), MSG_WAITALL) != sizeof(*answer);
	return !tracer->was_lost;
}

// The number on the first line that starts so, or 0.
static long number_in(const char *path, const char *start)
{
	FILE *file = fopen(path, "re");
	long number = 0;
	for (char line[256]; file && !number && fgets(line, sizeof(line), file);)
		if (rk_str_starts(rk_str(line), start))
			number = strtol(line + strlen(start), NULL, 10);
	if (file)
		fclose(file);
	return number;
}

static bool is_tracer(long pid)
{
	RK_SCRATCH scratch = {0};
	const char *program =
		rk_path_real(&scratch, NULL, rk_format(&scratch, "/proc/%ld/exe", pid));
	return strcmp(rk_path_base(program), TRACER) == 0;
}

static struct rk_error *explain_refusal(pid_t pid, const char *status, const char *who)
{
	long scope = number_in(YAMA, "");
	struct stat file;
	if (scope == YAMA_NOBODY)
		return rk_error_new("kernel.yama.ptrace_scope is 3, so nobody may trace %s; use "
				    "--mode samples",
				    who);
	if (number_in(status, "Uid:") != getuid())
		return rk_error_new(
			"process %d is another user's, so tracing it is forbidden, and so is "
			"--mode samples; record it as that user, or as root with CAP_SYS_PTRACE",
			pid);
	// The files of a process that is not dumpable belong to root.
	if (stat(status, &file) == 0 && file.st_uid != getuid())
		return rk_error_new(
			"process %d is not dumpable, as after a change of user, so tracing it is "
			"forbidden, and so is --mode samples; record it as root, or start it with "
			"'rekindle record -- PROGRAM'",
			pid);
	if (scope >= YAMA_ANCESTORS)
		return rk_error_new("kernel.yama.ptrace_scope is %ld, so tracing %s takes "
				    "CAP_SYS_PTRACE; record it as root, or use --mode samples",
				    scope, who);
	return rk_error_new("the system forbids tracing %s. In a container, add CAP_SYS_PTRACE, or "
			    "use --mode samples",
			    who);
}

struct rk_error *rk_tracer_aim(struct rk_tracer *tracer, pid_t pid, bool running)
{
	RK_SCRATCH scratch = {0};
	const char *status = rk_format(&scratch, "/proc/%d/status", pid);
	const char *who = running ? rk_format(&scratch, "process %d", pid) : "a static program";
	long other = number_in(status, "TracerPid:"), owner = number_in(status, "Tgid:");
	if (owner && owner != pid)
		return rk_error_new("%d is a thread; give its process, %ld", pid, owner);
	if (other && is_tracer(other))
		return rk_error_new("the " TRACER
				    " of another recording, process %ld, already traces %s; wait "
				    "for it to end, or use --mode samples",
				    other, who);
	if (other)
		return rk_error_new("process %ld, such as a debugger, already traces %s; use "
				    "--mode samples",
				    other, who);
	int failure;
	if (!ask(tracer, &pid, sizeof(pid), &failure) || failure == ENOSYS)
		return rk_error_new("ptrace is forbidden here, as by a container's seccomp filter, "
				    "and bursts from %s need it; use --mode samples",
				    who);
	if (failure == ESRCH)
		return rk_error_new("there is no process %d", pid);
	if (failure == ENOEXEC)
		return rk_error_new("bursts cannot be taken from %s, whose program is not one for "
				    "this processor's 64-bit mode; use --mode samples",
				    who);
	return failure ? explain_refusal(pid, status, who) : NULL;
}

bool rk_tracer_in_use(struct rk_tracer *tracer)
{
	int answer;
	return ask(tracer, "", 1, &answer) && answer;
}

// The tracer stays while a thread finishes a call that a stop cut short, which may wait for a
// reader. We do not wait that long.
void rk_tracer_close(struct rk_tracer *tracer)
{
	struct rk_record_part *part = &tracer->part;
	if (!part->pid)
		return;
	struct pollfd end = {.fd = part->socket, .events = POLLIN};
	tracer->was_lost |= poll(&end, 1, 0) > 0;
	shutdown(part->socket, SHUT_WR);
	if (poll(&end, 1, PARTING_MILLISECONDS) > 0)
		waitpid(part->pid, NULL, 0);
	else
		tracer->stays = part->pid;
	close(part->socket);
	*part = (struct rk_record_part){0};
}
