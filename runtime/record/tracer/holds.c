// A thread is traced only from just before its stop until just after it. For the rest of the time
// its signals, forks and execs are none of our business, and a debugger can attach.
//
// A stop is only looked at, and not collected. So if we die during one, the kernel still delivers
// the signal that the thread had stopped for.
#include "tracer/holds.h"

#include "tracer/dues.h"
#include "tracer/mend.h"
#include "tracer/proc.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	WAKING = 50000,		  // nanoseconds that it takes us
	YOUTH = 20 * MILLISECOND, // of CPU time, in which a process is likely to call exec
	SURE_REFUSALS = 4,	  // in a row; a thread that is ending is refused too
	LOOK = WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL,
};

struct hold {
	struct hold *next;
	pid_t pid, thread;
	int64_t moment, asked_at, waited; // in nanoseconds; the last is its usage before the stop
	bool is_moving;			  // the rest of `transfer`
	struct transfer transfer;
};

static struct hold *holds;
static struct outlet outlet;
static struct machine machine;
static unsigned running;

// Returns false if the thread is not traced, or not any more.
static bool reap_if_ended(pid_t thread)
{
	siginfo_t info = {0};
	if (waitid(P_PID, (id_t)thread, &info, LOOK) != 0)
		return false;
	if (!info.si_pid || info.si_code == CLD_TRAPPED)
		return true;
	waitid(P_PID, (id_t)thread, &info, LOOK & ~WNOWAIT);
	return false;
}

// An exec waits until we have reaped the other threads, and PTRACE_SEIZE waits for the exec. This
// handler breaks that circle.
static void on_child(int number)
{
	(void)number;
	int saved = errno;
	for (const struct hold *hold = holds; hold; hold = hold->next)
		reap_if_ended(hold->thread);
	errno = saved;
}

void holds_prepare(struct rk_channel *channel)
{
	outlet = outlet_open(channel);
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL);
	// No thread is to wait for our page faults.
	memset(&machine, 0, sizeof(machine));
}

static struct hold **find_hold(pid_t thread)
{
	struct hold **link = &holds;
	while (*link && (*link)->thread != thread)
		link = &(*link)->next;
	return link;
}

static void forget(struct hold **link)
{
	struct hold *hold = *link;
	if (hold)
		*link = hold->next;
	free(hold);
}

static void admit_children(int how)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	if (holds)
		sigprocmask(how, &child, NULL);
}

static void note_refusal(struct process *process)
{
	if (++process->refusals == SURE_REFUSALS && !process->was_reported) {
		process->was_reported = true;
		outlet.channel->untraced++;
	}
}

bool holds_take(struct process *process, pid_t thread, int64_t moment)
{
	if (*find_hold(thread))
		return false;
	struct proc_usage usage = proc_usage(process->pid, thread);
	// An exec ignores setuid while a user other than root traces it.
	if (thread == process->pid && usage.ran < YOUTH && geteuid() != 0)
		return false;
	// The calls of another architecture could not be mended.
	if (!space_prepare(&process->space, thread, outlet.channel)) {
		uint8_t byte;
		errno = 0;
		if (!proc_copy(thread, 0, &byte, 1) && errno == EPERM)
			note_refusal(process);
		return false;
	}
	struct hold *hold = malloc(sizeof(*hold));
	if (!hold)
		return false;
	admit_children(SIG_UNBLOCK);
	int failure = ptrace(PTRACE_SEIZE, thread, NULL, PTRACE_O_TRACESYSGOOD) == 0 ? 0 : errno;
	*hold = (struct hold){holds,
			      process->pid,
			      thread,
			      moment,
			      clock_now(CLOCK_MONOTONIC),
			      .waited = usage.waited};
	// An exec since then has given the thread the number of its process.
	if (!failure && ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0)
		ptrace(PTRACE_INTERRUPT, process->pid, NULL, NULL);
	admit_children(SIG_BLOCK);
	if (failure == EPERM)
		note_refusal(process);
	if (failure) {
		free(hold);
		return false;
	}
	process->refusals = 0;
	holds = hold;
	return true;
}

// A thread also counts as running while it waits for a processor. It had one at the moment of the
// look if it has waited only since then, as when we took its place.
static bool had_processor(const struct hold *hold)
{
	return proc_usage(hold->pid, hold->thread).waited - hold->waited <
	       clock_now(CLOCK_MONOTONIC) - hold->moment + WAKING;
}

unsigned holds_count_running(void)
{
	unsigned count = running;
	running = 0;
	return count;
}

// Time in the kernel is no sample. But it is the one chance to see what follows a system call.
static void at_first_stop(struct hold *hold)
{
	struct registers *registers = &hold->transfer.registers;
	if (!registers_read(hold->thread, registers))
		return;
	bool in_kernel = registers_in_kernel(registers);
	if (in_kernel) {
		if (!registers_call(registers, &hold->transfer.call))
			return;
		enum mending mending = mend_call(hold->thread, &hold->transfer);
		hold->is_moving = mending == MEND_TRANSFER;
		if (mending != MEND_NOTHING)
			return;
	}
	struct process *process = family_find(hold->pid);
	if (!process || (!in_kernel && !had_processor(hold)))
		return;
	running++;
	if (!in_kernel)
		dues_note_sample(hold->thread);
	// It may have become a program of another architecture.
	if (!registers_load(hold->thread, registers, &machine)) {
		process->space.is_ours = false;
		return;
	}
	space_select(&process->space, hold->thread);
	memory_reset(&machine.memory, false, MAX_COPIES);
	struct rk_burst *burst = outlet_take(&outlet, &machine, !in_kernel);
	if (burst) {
		space_place(outlet.channel, burst);
		outlet_deliver(&outlet, burst);
	}
}

static void count_stop(const struct hold *hold)
{
	int64_t steps = (clock_now(CLOCK_MONOTONIC) - hold->asked_at) / RK_STOP_STEP;
	outlet.channel->stops[steps < RK_CHANNEL_STOPS ? steps : RK_CHANNEL_STOPS - 1]++;
}

static void serve_stop(pid_t thread, int status)
{
	struct hold **link = find_hold(thread), *hold = *link;
	if (hold && !hold->is_moving) {
		at_first_stop(hold);
		count_stop(hold);
	}
	if (hold && hold->is_moving && mend_transfer(thread, status, &hold->transfer)) {
		ptrace(PTRACE_SYSCALL, thread, NULL, NULL);
		return;
	}
	// If this fails, the thread has been killed, and must yet be reaped.
	if (ptrace(PTRACE_DETACH, thread, NULL, status < NSIG ? status : 0) == 0)
		forget(link);
}

// A thread that calls exec takes the number of its process.
static void forget_ended(void)
{
	for (struct hold **link = &holds, *hold; (hold = *link);) {
		if (reap_if_ended(hold->thread))
			link = &hold->next;
		else if (!*find_hold(hold->pid))
			hold->thread = hold->pid;
		else
			forget(link);
	}
}

void holds_give_up(void)
{
	for (struct hold *hold = holds; hold; hold = hold->next) {
		hold->transfer.is_given_up = true;
		ptrace(PTRACE_INTERRUPT, hold->thread, NULL, NULL);
	}
}

bool holds_serve(void)
{
	for (siginfo_t info = {0}; waitid(P_ALL, 0, &info, LOOK) == 0 && info.si_pid;) {
		if (info.si_code == CLD_TRAPPED)
			serve_stop(info.si_pid, info.si_status);
		else
			reap_if_ended(info.si_pid);
	}
	forget_ended();
	return holds;
}
