// The program shares our process group, as job control needs. A signal to the group reaches it
// without our help, and a second one would tell many servers to quit without saving. So a third
// process of the group, runtime/record/witness, is asked whether it got the signal too.
#include "record/relay.h"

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

struct rk_error *rk_relay_open(struct rk_relay *out)
{
	return rk_record_part_start((const char *[]){WITNESS, NULL}, false, &out->witness);
}

static bool went_to_the_group(const struct rk_relay *relay, const siginfo_t *info)
{
	nanosleep(&(struct timespec){.tv_nsec = GRACE_NANOSECONDS}, NULL);
	kill(relay->witness.pid, SIGCONT); // it may have been stopped with the group
	pid_t sender;
	return send(relay->witness.socket, &info->si_signo, sizeof(int), MSG_NOSIGNAL) ==
		       sizeof(int) &&
	       recv(relay->witness.socket, &sender, sizeof(sender), MSG_WAITALL) ==
		       sizeof(sender) &&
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
	if (relay->witness.pid) {
		close(relay->witness.socket);
		kill(relay->witness.pid, SIGKILL);
		waitpid(relay->witness.pid, NULL, 0);
	}
	*relay = (struct rk_relay){0};
}
