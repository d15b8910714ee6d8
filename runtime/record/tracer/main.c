// The tracer takes bursts from outside a process, and fills the channel as the preloaded library
// does. It is a process and a session of its own, so that it can put a thread right and let it go
// although the recorder has been killed. src/record/tracer.c is the other end of its input.
//
// At random moments it looks at every thread, and stops those that are running. One that sleeps is
// left alone. So samples fall by CPU time, however brief a thread's life. Between those looks it
// glances at the threads that have had too few, as dues.c explains.
#include "tracer/dues.h"
#include "tracer/holds.h"
#include "tracer/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched/types.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// Times are in nanoseconds.
enum {
	STOP_WAIT = MILLISECOND, // for one thread, before the next is stopped too
	TIME_SLICE = 500000,	 // shorter than the program's, so that we need not wait for its end
	// What a look may cost for each thread that it finds on a processor, and for each branch of
	// that thread's burst. If many other threads make it dearer, looks are that much rarer.
	THREAD_BUDGET = 400000,
	BRANCH_BUDGET = 500,
};

#define LOOKS_AVERAGED 32.0
#define GLANCES_A_LOOK 16.0 // at most
#define GLANCE_INTERVAL 3e5 // on average, at least

// Waits for at most that many nanoseconds, or for a thread to stop. Returns whether there is input.
static bool await(int64_t time, int input)
{
	sigset_t mask;
	sigfillset(&mask);
	sigdelset(&mask, SIGCHLD);
	struct timespec limit = {time / NANOSECONDS, time % NANOSECONDS};
	return ppoll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, &limit, &mask) > 0;
}

// Returns whether the thread was asked to stop.
static bool take(struct process *process, pid_t thread, int64_t moment)
{
	if (!holds_take(process, thread, moment))
		return false;
	if (holds_serve()) {
		await(STOP_WAIT, -1);
		holds_serve();
	}
	return true;
}

static bool glance_at(pid_t pid, pid_t thread)
{
	int64_t moment = clock_now(CLOCK_MONOTONIC);
	struct process *process = family_find(pid);
	return process && proc_state(pid, thread).letter == 'R' && take(process, thread, moment);
}

static void look(int64_t moment)
{
	for (struct process *process = family; process; process = process->next) {
		for (pid_t thread; (thread = family_next_thread(process));) {
			struct proc_state state = proc_state(process->pid, thread);
			if (state.letter)
				dues_note_time(process->pid, thread, state.user_time);
			if (state.letter == 'R')
				take(process, thread, moment);
		}
	}
}

// By how much the next look is put off, as a factor.
static double restraint(const struct rk_channel *channel)
{
	static double cost, found; // by a recent look
	static int64_t used;
	int64_t now = clock_now(CLOCK_THREAD_CPUTIME_ID);
	cost += ((double)(used ? now - used : 0) - cost) / LOOKS_AVERAGED;
	used = now;
	found += (holds_count_running() - found) / LOOKS_AVERAGED;
	double budget = (THREAD_BUDGET + BRANCH_BUDGET * channel->burst) * (found > 1 ? found : 1);
	return cost > budget ? cost / budget : 1;
}

static bool answer(int value)
{
	return write(STDIN_FILENO, &value, sizeof(value)) == sizeof(value);
}

// Each byte of input asks whether any process is left. Returns false at its end.
static bool take_question(void)
{
	char byte;
	if (read(STDIN_FILENO, &byte, 1) != 1)
		return false;
	family_update(true);
	return answer(family != NULL);
}

// `interval` is the mean one between looks.
static int64_t next_glance(double interval)
{
	double mean = interval / GLANCES_A_LOOK;
	mean = mean > GLANCE_INTERVAL ? mean : GLANCE_INTERVAL;
	return clock_now(CLOCK_MONOTONIC) + (int64_t)(mean * (0.5 + drand48()));
}

static void sample(const struct rk_channel *channel)
{
	double period = (double)NANOSECONDS / channel->frequency, interval = period;
	int64_t due = clock_now(CLOCK_MONOTONIC) + (int64_t)(period * drand48()), glance = due;
	for (;; holds_serve()) {
		int64_t now = clock_now(CLOCK_MONOTONIC);
		int64_t next = glance < due && dues_are_owed() ? glance : due;
		if (await(now < next ? next - now : 0, STDIN_FILENO) && !take_question())
			return;
		if ((now = clock_now(CLOCK_MONOTONIC)) < next)
			continue;
		if (now < due) {
			dues_glance(glance_at);
			glance = next_glance(interval);
			continue;
		}
		family_update(false);
		dues_begin_look(now, interval);
		look(now);
		interval = restraint(channel) * channel->thinning * period;
		glance = next_glance(interval);
		int64_t pause = (int64_t)(interval * (0.5 + drand48()));
		// However slow the look was, the program gets time to run.
		int64_t soonest = clock_now(CLOCK_MONOTONIC) + pause / 2;
		due = due + pause > soonest ? due + pause : soonest;
	}
}

// Only we can give a call that a stop cut short its whole count, so we stay while it blocks. After
// SIGTERM it gets a second, and then returns what it has moved, as it would for a signal.
static void part(void)
{
	sigset_t pending;
	for (int64_t last = clock_now(CLOCK_MONOTONIC); holds_serve(); await(NANOSECONDS, -1)) {
		int64_t now = clock_now(CLOCK_MONOTONIC);
		if (now - last >= NANOSECONDS && sigpending(&pending) == 0 &&
		    sigismember(&pending, SIGTERM)) {
			holds_give_up();
			last = now;
		}
	}
}

static bool is_foreign(const char *program)
{
	Elf64_Ehdr header;
	int file = open(program, O_RDONLY);
	bool known = file >= 0 && read(file, &header, sizeof(header)) == sizeof(header);
	if (file >= 0)
		close(file);
	return known &&
	       (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != MACHINE_KIND);
}

// Returns 0 or an error number. Reading a process's memory takes the same right as tracing it, and
// does not disturb it. The first request shows whether a filter forbids ptrace.
static int try_tracing(pid_t pid, const char *program)
{
	if (ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0 && errno != ESRCH)
		return ENOSYS;
	if (is_foreign(program ? program : proc_path(pid, "exe").text))
		return ENOEXEC;
	struct process *process = family_find(pid);
	int failure = ESRCH;
	uint8_t byte;
	// The first thread may have ended before the others.
	for (pid_t thread; process && (thread = family_next_thread(process));)
		if (failure == ESRCH)
			failure = proc_copy(thread, 0, &byte, 1) || errno == EFAULT ? 0 : errno;
	return failure;
}

static struct rk_channel *open_channel(const char *path)
{
	int file = open(path, O_RDWR);
	struct stat status;
	if (file < 0 || fstat(file, &status) != 0)
		return NULL;
	struct rk_channel *channel =
		mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	return channel != MAP_FAILED && channel->header.magic == RK_CHANNEL_MAGIC ? channel : NULL;
}

// A look is to come at its own moment, and not with the program's timers or when the program
// sleeps. Linux heeds the time slice since 6.12.
static void be_punctual(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	struct sched_attr attributes = {0};
	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0) {
		attributes.sched_runtime = TIME_SLICE;
		syscall(SYS_sched_setattr, 0, &attributes, 0);
	}
}

// burst-tracer REKINDLE_RECORDING=CHANNEL [PROGRAM], with all signals blocked.
int main(int argc, char **argv)
{
	const char *path = argc > 1 ? strchr(argv[1], '=') : NULL;
	struct rk_channel *channel = path ? open_channel(path + 1) : NULL;
	pid_t first;
	if (!channel || read(STDIN_FILENO, &first, sizeof(first)) != sizeof(first))
		return EXIT_FAILURE;
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	be_punctual();
	srand48(clock_now(CLOCK_MONOTONIC));
	holds_prepare(channel);
	family_start(first, argv[2], argv[1]);
	if (answer(try_tracing(first, argv[2])) && take_question())
		sample(channel);
	part();
	return EXIT_SUCCESS;
}
