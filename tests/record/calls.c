// `calls HOW MILLISECONDS` does for that long what a stop by ptrace could disturb, and prints how
// often it was. It starts when its input has a byte or ends.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum {
	BYTES = 1 << 20,
	SPLIT = 300001, // where a vector's second buffer starts
	PATTERN = 251,
	WATCHED = 900, // descriptors
};

static volatile unsigned sink;
static _Atomic long faults, received;
static double end;
static char sent[BYTES], came[BYTES];

static double now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static bool goes_on(void)
{
	return now(CLOCK_MONOTONIC) < end;
}

#define WORK(name) \
	static __attribute__((noipa)) void name(int rounds) \
	{ \
		for (int i = 0; i < rounds; i++) \
			sink += (unsigned)i; \
	}
WORK(steady)
WORK(in_spells)
WORK(in_brief_threads)

// These fail with EINTR although no handler ran. Many events that are over keep the first one
// running for a while before it sleeps.
static void waits(void)
{
	int poller = epoll_create1(0), counter = eventfd(0, 0);
	struct epoll_event event = {.events = EPOLLIN};
	for (int i = 0; i < WATCHED; i++)
		faults += epoll_ctl(poller, EPOLL_CTL_ADD, dup(counter), &event) != 0;
	sigset_t none;
	sigemptyset(&none);
	struct timespec brief = {0, 1000};
	for (eventfd_t count; goes_on();) {
		steady(3000);
		faults += eventfd_write(counter, 1) != 0 || eventfd_read(counter, &count) != 0;
		faults += epoll_pwait2(poller, &event, 1, &brief, NULL) != 0;
		faults += sigtimedwait(&none, NULL, &brief) != -1 || errno != EAGAIN;
	}
}

static void *read_pipe(void *descriptor)
{
	ssize_t length;
	for (size_t at = 0; (length = read(*(int *)descriptor, came, BYTES - at)) > 0;) {
		faults += memcmp(came, sent + at, (size_t)length) != 0;
		at = (at + (size_t)length) % BYTES;
	}
	return NULL;
}

static void *read_socket(void *descriptor)
{
	struct iovec parts[] = {{came, SPLIT}, {came + SPLIT, BYTES - SPLIT}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
	for (int i = 0;; i++) {
		memset(came, 0, BYTES);
		ssize_t length = i % 2 ? recv(*(int *)descriptor, came, BYTES, MSG_WAITALL)
				       : recvmsg(*(int *)descriptor, &message, MSG_WAITALL);
		if (!length)
			return NULL;
		faults += length != BYTES || memcmp(came, sent, BYTES) != 0;
	}
}

static int open_terminal(int ends[2])
{
	struct termios raw = {0};
	cfmakeraw(&raw);
	return openpty(&ends[0], &ends[1], NULL, &raw, NULL);
}

// These return fewer bytes than they were asked for.
static void transfers(const char *how)
{
	int ends[2];
	bool by_socket = strcmp(how, "socket") == 0;
	faults += by_socket		     ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends)
		  : strcmp(how, "pipe") == 0 ? pipe(ends)
					     : open_terminal(ends);
	for (int i = 0; i < BYTES; i++)
		sent[i] = (char)(i % PATTERN);
	pthread_t reader;
	pthread_create(&reader, NULL, by_socket ? read_socket : read_pipe, ends);
	struct iovec parts[] = {{sent, SPLIT}, {NULL, 0}, {sent + SPLIT, BYTES - SPLIT}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
	while (goes_on()) {
		steady(100000);
		faults += write(ends[1], sent, BYTES) != BYTES;
		faults += writev(ends[1], parts, 3) != BYTES;
		faults += by_socket && send(ends[1], sent, BYTES, MSG_NOSIGNAL) != BYTES;
		faults += by_socket && sendmsg(ends[1], &message, 0) != BYTES;
	}
	close(ends[1]);
	pthread_join(reader, NULL);
}

static void devices(void)
{
	for (int zero = open("/dev/zero", O_RDONLY); goes_on();) {
		steady(300000);
		memset(came, 1, BYTES);
		faults += read(zero, came, BYTES) != BYTES || memcmp(came, sent, BYTES) != 0;
		faults += getrandom(came, BYTES / 8, 0) != BYTES / 8;
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	faults += info->si_value.sival_int != received++;
}

// A child gets numbered signals, and is stopped and continued, while it works.
static void signals(void)
{
	sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
		  NULL);
	pid_t child = fork();
	while (!child) {
		steady(1000);
		if (faults)
			_exit(received < 2 || faults != 1);
	}
	int status, number = 0;
	while (goes_on() || number < 2) {
		number += sigqueue(child, SIGRTMIN, (union sigval){number}) == 0;
		usleep(50);
		if (number % 32)
			continue;
		kill(child, SIGSTOP);
		faults += waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status);
		usleep(2000);
		faults += waitpid(child, &status, WNOHANG | WCONTINUED) != 0;
		kill(child, SIGCONT);
	}
	// The one that is out of order ends it.
	faults += sigqueue(child, SIGRTMIN, (union sigval){-1}) != 0;
	faults += waitpid(child, &status, 0) != child || status != 0;
}

static void *spin(void *unused)
{
	for (;;)
		steady(1000);
	return unused;
}

static void *start_anew(void *program)
{
	steady(300000);
	char left[32];
	snprintf(left, sizeof(left), "%f", end);
	execl(program, program, "execs", "0", left, NULL);
	abort();
}

// One thread calls exec while others run.
static void execs(char *program)
{
	pthread_t thread;
	if (!goes_on())
		return;
	pthread_create(&thread, NULL, spin, NULL);
	pthread_create(&thread, NULL, start_anew, program);
	spin(NULL);
}

static void *work_briefly(void *unused)
{
	in_brief_threads(1000000);
	return unused;
}

static void *work_in_spells(void *unused)
{
	for (; goes_on(); usleep(3000))
		in_spells(1000000);
	return unused;
}

// Prints the CPU time that the three functions took.
static void shares(void)
{
	pthread_t sleepy, brief;
	clockid_t clock;
	pthread_create(&sleepy, NULL, work_in_spells, NULL);
	pthread_getcpuclockid(sleepy, &clock);
	double spells = 0;
	while (now(CLOCK_MONOTONIC) + 50 < end) {
		pthread_create(&brief, NULL, work_briefly, NULL);
		pthread_join(brief, NULL);
		steady(1000000);
		spells = now(clock);
	}
	double own = now(CLOCK_THREAD_CPUTIME_ID);
	printf("steady %f\nin_spells %f\nin_brief_threads %f\n", own, spells,
	       now(CLOCK_PROCESS_CPUTIME_ID) - own - spells);
	exit(0);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (argc == 3)
		getchar();
	end = argc == 3 ? now(CLOCK_MONOTONIC) + strtod(argv[2], NULL) : strtod(argv[3], NULL);
	const char *how = argv[1];
	if (strcmp(how, "waits") == 0)
		waits();
	else if (strcmp(how, "pipe") == 0 || strcmp(how, "socket") == 0 ||
		 strcmp(how, "terminal") == 0)
		transfers(how);
	else if (strcmp(how, "devices") == 0)
		devices();
	else if (strcmp(how, "signals") == 0)
		signals();
	else if (strcmp(how, "execs") == 0)
		execs(argv[0]);
	else
		shares();
	printf("%ld faults\n", faults);
	return 0;
}
