#include "trial/supervisor.h"

#include "base/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINGER_SECONDS 0.2 // for what the command left running to end by itself
#define GRACE_SECONDS 2.0  // from SIGTERM to SIGKILL
#define SLOW_FACTOR 15	   // on both, for processes that are slow to end
#define SWEEP_SECONDS 0.05 // between looks for orphans, whose arrival no signal announces

enum {
	PIPE_BYTES = 1 << 20, // so that a command seldom waits for the supervisor
	CHUNK_BYTES = 1 << 16,
	MESSAGE_TAIL = 600, // bytes of a failed run's messages that are repeated
	MEANWHILE_MILLISECONDS = 10,
	OUT = 0,
	ERR = 1,
};

static volatile sig_atomic_t current_supervisor;

// In memory that we share with the supervisor.
struct findings {
	struct rk_run run;
	int failure; // the errno of a run that could not start or whose output could not be kept
	bool is_complete;
};

struct supervisor {
	const struct rk_launch *launch;
	struct findings *findings;
	pid_t parent, command, copier; // the last two are 0 once they have ended
	int signals;		       // a signalfd
	int pipes[2], kept[2];	       // from the command, and into the files that hold its output
	size_t bytes;		       // of both
	double started;
	int stop_signal; // that told the supervisor to stop, or 0
};

struct rk_error *rk_replay_open(struct rk_replay *out)
{
	*out = (struct rk_replay){0};
	struct stat status;
	if (fstat(STDIN_FILENO, &status) != 0)
		return NULL;
	if (S_ISREG(status.st_mode)) {
		*out = (struct rk_replay){RK_REPLAY_FILE, STDIN_FILENO,
					  lseek(STDIN_FILENO, 0, SEEK_CUR)};
	} else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
		int copy = memfd_create("input", MFD_CLOEXEC);
		if (copy < 0)
			return rk_error_errno("cannot keep standard input");
		*out = (struct rk_replay){RK_REPLAY_PIPE_UNREAD, copy, 0};
	}
	return NULL;
}

void rk_replay_close(struct rk_replay *replay)
{
	if (replay->kind == RK_REPLAY_FILE)
		lseek(replay->descriptor, replay->start, SEEK_SET);
	else if (replay->kind != RK_REPLAY_NOTHING)
		close(replay->descriptor);
	*replay = (struct rk_replay){0};
}

static _Noreturn void copy_input(const struct rk_replay *replay, int pipe)
{
	static char chunk[CHUNK_BYTES];
	bool is_first = replay->kind == RK_REPLAY_PIPE_UNREAD;
	int from = is_first ? STDIN_FILENO : replay->descriptor;
	for (ssize_t got; (got = read(from, chunk, sizeof(chunk))) > 0;)
		if ((is_first && write(replay->descriptor, chunk, (size_t)got) != got) ||
		    write(pipe, chunk, (size_t)got) != got)
			break;
	_exit(EXIT_SUCCESS);
}

// Returns the command's standard input, or -1. `copier` is the process that feeds it, if any does.
static int open_input(const struct rk_replay *replay, pid_t *copier)
{
	if (!replay || replay->kind == RK_REPLAY_NOTHING)
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (lseek(replay->descriptor, replay->start, SEEK_SET) < 0)
		return -1;
	if (replay->kind == RK_REPLAY_FILE)
		return replay->descriptor;
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0 || (*copier = fork()) < 0)
		return -1;
	if (!*copier)
		copy_input(replay, ends[1]);
	close(ends[1]);
	return ends[0];
}

// The command gets a session of its own, so that a script's `kill 0` reaches only its own
// processes.
static bool spawn(struct supervisor *s, const int streams[3], const sigset_t *mask)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++)
		posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawnp(&s->command, s->launch->argv[0], &actions, &attributes,
			     (char *const *)s->launch->argv, environ);
	return !errno;
}

static bool call_body(struct supervisor *s, const int streams[3], const sigset_t *mask)
{
	if ((s->command = fork()))
		return s->command > 0;
	setsid();
	for (int i = 0; i < 3; i++)
		dup2(streams[i], i);
	// Our handlers would remove files that belong to the first process.
	for (int number = 1; number < NSIG; number++)
		if (signal(number, SIG_DFL) == SIG_IGN)
			signal(number, SIG_IGN);
	sigprocmask(SIG_SETMASK, mask, NULL);
	_exit(s->launch->body(s->launch->context));
}

static bool start(struct supervisor *s, const sigset_t *mask)
{
	const struct rk_launch *launch = s->launch;
	int streams[3] = {open_input(launch->input, &s->copier)};
	if (streams[0] < 0 || (launch->prepare && !launch->prepare(launch->context)) ||
	    (launch->directory && chdir(launch->directory) != 0))
		return false;
	for (const char *const *setting = launch->environment; setting && *setting; setting++)
		putenv((char *)*setting);
	for (int i = OUT; i <= ERR; i++) {
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) != 0)
			return false;
		fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
		s->pipes[i] = ends[0];
		streams[1 + i] = ends[1];
	}
	// The supervisor keeps the writing ends, so the pipes never read as closed.
	s->started = rk_clock();
	return (launch->body ? call_body : spawn)(s, streams, mask);
}

static void keep_output(struct supervisor *s, int stream)
{
	static char chunk[CHUNK_BYTES];
	ssize_t got = read(s->pipes[stream], chunk, sizeof(chunk));
	if (got <= 0)
		return;
	s->bytes += (size_t)got;
	if (s->bytes > RK_MAX_RUN_OUTPUT)
		s->findings->run.end = RK_RUN_FLOODED;
	else if (write(s->kept[stream], chunk, (size_t)got) != got)
		s->findings->failure = ENOSPC;
}

// Waits for output or a signal, at most that long. Returns whether there was output.
static bool attend(struct supervisor *s, double seconds)
{
	struct pollfd events[] = {
		{s->pipes[OUT], POLLIN, 0}, {s->pipes[ERR], POLLIN, 0}, {s->signals, POLLIN, 0}};
	poll(events, RK_LENGTH(events), (int)fmax(0, fmin(ceil(seconds * 1000), INT32_MAX)));
	for (int i = OUT; i <= ERR; i++)
		if (events[i].revents)
			keep_output(s, i);
	struct signalfd_siginfo signal;
	if (events[2].revents && read(s->signals, &signal, sizeof(signal)) > 0 &&
	    signal.ssi_signo != SIGCHLD) {
		s->stop_signal = (int)signal.ssi_signo;
		// Whoever signals the command's parent means us.
		if ((pid_t)signal.ssi_pid != s->parent && getppid() == s->parent)
			kill(s->parent, s->stop_signal);
	}
	return events[OUT].revents || events[ERR].revents;
}

// Collects the children that have ended. Returns whether any are left.
static bool reap(struct supervisor *s)
{
	int status;
	pid_t child;
	while ((child = waitpid(-1, &status, WNOHANG)) > 0)
		if (child == s->command) {
			s->findings->run.wall_seconds = rk_clock() - s->started;
			s->findings->run.status =
				WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
			s->command = 0;
		} else if (child == s->copier) {
			s->copier = 0;
		}
	return child == 0;
}

// Signals each child with its process group, whose id cannot be reused while the child is ours.
// Other descendants become children as their parents die. No process gets SIGTERM twice, which many
// take as an order to skip cleaning up.
static void signal_children(int number, struct rk_arena *arena, struct rk_map *warned)
{
	FILE *list = fopen("/proc/thread-self/children", "re");
	char word[16];
	uint64_t child;
	while (list && fscanf(list, "%15s", word) == 1 &&
	       rk_str_to_number(rk_str(word), 10, &child)) {
		pid_t group = getpgid((pid_t)child);
		// A shell acts on a signal only once the program that it waits for has ended.
		pid_t target = group == getpgrp() ? (pid_t)child : -group;
		uint32_t known = warned->len;
		if (group > 0 &&
		    (number == SIGKILL || rk_map_number(arena, warned, (uint32_t)target) == known))
			kill(target, number);
	}
	if (list)
		fclose(list);
}

static void end_the_rest(struct supervisor *s)
{
	RK_SCRATCH scratch = {0};
	struct rk_map warned = {0};
	double patience = s->launch->is_slow_to_end && !s->command ? SLOW_FACTOR : 1;
	double warning = rk_clock() + (s->command ? 0 : patience * LINGER_SECONDS);
	while (reap(s)) {
		if (s->stop_signal) {
			warning = fmin(warning, rk_clock());
			patience = 1;
		}
		double late = rk_clock() - warning;
		if (late >= 0)
			signal_children(late < patience * GRACE_SECONDS ? SIGTERM : SIGKILL,
					&scratch, &warned);
		attend(s, SWEEP_SECONDS);
	}
	while (s->bytes <= RK_MAX_RUN_OUTPUT && attend(s, 0))
		continue;
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

// All signals are blocked here. `mask` is the one that the command gets.
static _Noreturn void supervise(struct supervisor *s, const sigset_t *mask)
{
	struct rk_run *run = &s->findings->run;
	sigset_t taken;
	sigemptyset(&taken);
	static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};
	for (size_t i = 0; i < RK_LENGTH(numbers); i++)
		sigaddset(&taken, numbers[i]);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	setsid();
	bool started = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
		       (s->signals = signalfd(-1, &taken, SFD_CLOEXEC)) >= 0 && start(s, mask);
	if (!started)
		s->findings->failure = errno;
	// Only now, since entering a user namespace clears this setting.
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != s->parent)
		s->stop_signal = SIGTERM;
	double limit = s->launch->time_limit > 0 ? s->launch->time_limit : INFINITY;
	while (started && s->command && !s->stop_signal && run->end == RK_RUN_ENDED) {
		attend(s, s->started + limit - rk_clock());
		reap(s);
		if (s->command && rk_clock() - s->started >= limit)
			run->end = RK_RUN_TIMED_OUT;
	}
	if (s->copier > 0)
		kill(s->copier, SIGKILL);
	if (started)
		end_the_rest(s);
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	run->cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
	s->findings->is_complete = !s->stop_signal;
	_exit(EXIT_SUCCESS);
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

static void close_supervisor(struct supervisor *s)
{
	for (int i = OUT; i <= ERR; i++)
		if (s->kept[i] >= 0)
			close(s->kept[i]);
	if (s->findings != MAP_FAILED)
		munmap(s->findings, sizeof(*s->findings));
}

static void await(pid_t child)
{
	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
}

static bool is_running(pid_t child)
{
	siginfo_t info = {0};
	return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid;
}

struct rk_error *rk_supervise(struct rk_arena *arena, const struct rk_launch *launch,
			      struct rk_run *out)
{
	*out = (struct rk_run){.out = rk_str(""), .err = rk_str("")};
	RK_CLEANUP(close_supervisor)
	struct supervisor s = {
		.launch = launch,
		.findings = mmap(NULL, sizeof(struct findings), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0),
		.parent = getpid(),
		.kept = {memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)}};
	if (s.findings == MAP_FAILED || s.kept[OUT] < 0 || s.kept[ERR] < 0)
		return rk_error_errno("cannot run %s", launch->argv[0]);
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &mask);
	pid_t supervisor = fork();
	if (!supervisor)
		supervise(&s, &mask);
	current_supervisor = supervisor;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (supervisor < 0)
		return rk_error_errno("cannot run %s", launch->argv[0]);
	while (launch->meanwhile && is_running(supervisor)) {
		launch->meanwhile(launch->meanwhile_context);
		poll(NULL, 0, MEANWHILE_MILLISECONDS);
	}
	await(supervisor);
	current_supervisor = 0;
	if (launch->input && launch->input->kind == RK_REPLAY_PIPE_UNREAD)
		launch->input->kind = RK_REPLAY_PIPE;
	if ((errno = s.findings->failure))
		return rk_error_errno("cannot run %s", launch->argv[0]);
	if (!s.findings->is_complete)
		return rk_error_new("the run of %s was interrupted", launch->argv[0]);
	*out = s.findings->run;
	out->out = contents(arena, s.kept[OUT]);
	out->err = contents(arena, s.kept[ERR]);
	return NULL;
}

void rk_supervisor_abandon(void)
{
	pid_t supervisor = current_supervisor;
	if (supervisor > 0 && kill(supervisor, SIGTERM) == 0)
		await(supervisor);
}

const char *rk_run_failure(struct rk_arena *arena, const struct rk_run *run)
{
	if (run->end == RK_RUN_TIMED_OUT)
		return rk_format(arena, "had not ended after %.0f s", floor(run->wall_seconds));
	if (run->end == RK_RUN_FLOODED)
		return "printed more than 1 GiB";
	struct rk_str said = run->err.len ? run->err : run->out;
	struct rk_str tail = rk_str_skip(said, said.len - RK_MIN(said.len, MESSAGE_TAIL));
	while (rk_str_ends(tail, "\n"))
		tail.len--;
	char *words = rk_str_dup(arena, tail);
	for (char *end = words; (end = strchr(end, '\n'));)
		*end = ' ';
	const char *signal = run->status > 128 ? sigdescr_np(run->status - 128) : NULL;
	return rk_format(arena, "ended with status %d%s%s%s", run->status,
			 signal ? rk_format(arena, " (%s)", signal) : "", tail.len ? ": " : "",
			 words);
}
