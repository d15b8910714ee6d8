// The program shares our process group, as job control needs. A signal to the group reaches it
// without our help, and a second one would tell many servers to quit without saving. So a third
// process of the group, runtime/record/witness, is asked whether it got the signal too.
#include "record/relay.h"

#include "base/file.h"
#include "record/parts.h"

#include <errno.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WITNESS "signal-witness"

enum {
	// For senders that signal us first and then the rest, as `timeout` and systemd do.
	GRACE_NANOSECONDS = 30000000,
};

void rk_relay_signals(sigset_t *out)
{
	static const int numbers[] = {SIGHUP,  SIGINT,	  SIGQUIT, SIGTERM, SIGUSR1,
				      SIGUSR2, SIGALRM,	  SIGABRT, SIGPROF, SIGWINCH,
				      SIGURG,  SIGVTALRM, SIGIO,   SIGPWR};
	sigemptyset(out);
	for (size_t i = 0; i < RK_LENGTH(numbers); i++)
		sigaddset(out, numbers[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(out, number);
}

// Returns 0 or an error number. The witness holds none of our files open.
static int start_witness(const char *path, int socket, pid_t *out)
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
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	int failure = posix_spawn(out, path, &files, &attributes, (char *[]){WITNESS, NULL},
				  (char *[]){NULL});
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return failure;
}

struct rk_error *rk_relay_open(struct rk_relay *out)
{
	*out = (struct rk_relay){0};
	RK_SCRATCH scratch = {0};
	const char *folder;
	RK_TRY(rk_record_part_folder(&scratch, WITNESS, &folder));
	const char *path = rk_path_join(&scratch, folder, WITNESS);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return rk_error_errno("cannot run %s", path);
	pid_t witness;
	int failure = start_witness(path, ends[1], &witness);
	close(ends[1]);
	if (failure) {
		close(ends[0]);
		errno = failure;
		return rk_error_errno("cannot run %s", path);
	}
	*out = (struct rk_relay){witness, ends[0]};
	return NULL;
}

static bool went_to_the_group(const struct rk_relay *relay, const siginfo_t *info)
{
	nanosleep(&(struct timespec){.tv_nsec = GRACE_NANOSECONDS}, NULL);
	kill(relay->witness, SIGCONT); // it may have been stopped with the group
	pid_t sender;
	return send(relay->socket, &info->si_signo, sizeof(int), MSG_NOSIGNAL) == sizeof(int) &&
	       recv(relay->socket, &sender, sizeof(sender), MSG_WAITALL) == sizeof(sender) &&
	       sender == info->si_pid;
}

// If it was sent to us and then to the group, it is waiting here again.
static void drop_repeat(int number)
{
	sigset_t same;
	sigemptyset(&same);
	sigaddset(&same, number);
	sigtimedwait(&same, NULL, &(struct timespec){0});
}

void rk_relay_pass_on(const struct rk_relay *relay, const siginfo_t *info, pid_t program)
{
	// A program that has left the group would have led it without us, and so been signalled.
	bool has_it = went_to_the_group(relay, info) && getpgid(program) == getpgrp();
	if (has_it && info->si_signo < SIGRTMIN)
		drop_repeat(info->si_signo);
	if (has_it || info->si_pid == program)
		return;
	if (info->si_code == SI_QUEUE)
		sigqueue(program, info->si_signo, info->si_value);
	else
		kill(program, info->si_signo);
}

void rk_relay_close(struct rk_relay *relay)
{
	if (relay->witness) {
		close(relay->socket);
		kill(relay->witness, SIGKILL);
		waitpid(relay->witness, NULL, 0);
	}
	*relay = (struct rk_relay){0};
}
