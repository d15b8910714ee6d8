// Does all that a profiler's signal could disturb, and prints what it saw. Recorded or not, the
// output must be the same. Given a path, it starts anew in the same process until that file exists.
#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

namespace
{
constexpr size_t PAGE = 4096, SIGNAL_STACK = 4 * PAGE;
constexpr int THREADS = 16;

std::atomic<long> profiled, strays;
thread_local sigjmp_buf escape;
thread_local char *signal_stack, *volatile fault;
thread_local volatile bool on_own_stack;

__attribute__((noinline)) uint64_t work(uint64_t x, int rounds)
{
	for (int i = 0; i < rounds; i++)
		x = x & 1 ? 3 * x + i : x % 7 ? x / 2 : x * x + 1;
	return x;
}

// Memory with a guard page on either side.
char *guarded(size_t size)
{
	char *all = (char *)mmap(nullptr, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
				 -1, 0);
	mprotect(all + PAGE, size, PROT_READ | PROT_WRITE);
	return all + PAGE;
}

void on_fault(int, siginfo_t *info, void *)
{
	volatile char here = (char)work(5, 2000);
	on_own_stack = (size_t)(&here - signal_stack) < SIGNAL_STACK;
	fault = (char *)info->si_addr;
	siglongjmp(escape, 1);
}

void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = {}, now;
	action.sa_sigaction = handler;
	action.sa_flags = SA_SIGINFO | flags;
	sigfillset(&action.sa_mask);
	sigaction(number, &action, nullptr);
	sigaction(number, nullptr, &now);
	strays += sigismember(&now.sa_mask, 33) == 1;
}

__attribute__((noinline)) uint64_t recurse(uint64_t depth)
{
	volatile uint64_t kept = work(depth, 40);
	return depth == UINT64_MAX ? 0 : recurse(depth + 1) + kept;
}

__attribute__((noinline)) uint64_t throws(uint64_t x, int depth)
{
	std::string text(40, 'a' + x % 26);
	if (!depth)
		throw std::runtime_error(text);
	return throws(work(x, 50), depth - 1) + text.size();
}

// The other threads' bursts run ahead into pages that this one is about to take away.
std::atomic<char *> shared_page;
std::atomic<int> readers;

void swap_page()
{
	char *old = shared_page.exchange(guarded(PAGE));
	if (old && !readers)
		munmap(old - PAGE, 3 * PAGE);
}

std::string run_thread(int id)
{
	stack_t before, own = {signal_stack = guarded(SIGNAL_STACK), 0, SIGNAL_STACK};
	sigaltstack(&own, &before);
	volatile uint64_t sum = id, faults = 0, lost_errno = 0;
	char *volatile page = guarded(PAGE);
	for (volatile int round = 0; round < 12; round++) {
		errno = 1000 + round;
		sum = work(sum, 20000);
		lost_errno += *(volatile int *)&errno != 1000 + round;
		try {
			throws(sum, 4);
		} catch (const std::exception &error) {
			sum += error.what()[0];
		}
		if (!sigsetjmp(escape, 1))
			for (volatile char *at = page;; at++)
				*at = 1;
		faults += fault == page + PAGE && on_own_stack;
		swap_page();
		readers++;
		volatile char *shared = shared_page;
		for (size_t i = 0; i < PAGE; i += 8)
			sum += shared[i];
		readers--;
	}
	bool overflowed = sigsetjmp(escape, 1) ? fault && on_own_stack : recurse(0);
	own.ss_flags = SS_DISABLE;
	sigaltstack(&own, nullptr);
	sigaltstack(nullptr, &own);
	char line[128];
	snprintf(line, sizeof(line),
		 "thread %d: %lx, faults %lu, overflow %d, errno %lu, stacks %d %d", id, sum,
		 faults, overflowed, lost_errno, before.ss_flags, own.ss_flags);
	return line;
}

void many_threads()
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 32 * PAGE);
	pthread_setattr_default_np(&small);
	std::vector<std::string> lines(THREADS);
	std::vector<std::thread> threads;
	for (int id = 0; id < THREADS; id++)
		threads.emplace_back([&lines, id] { lines[id] = run_thread(id); });
	// glibc does this by a signal to each thread.
	printf("setgid %d\n", setgid(getgid()));
	for (int i = 0; i < 3; i++) {
		pid_t child = fork();
		if (!child)
			_exit(work(i, 300000) % 100);
		int status;
		waitpid(child, &status, 0);
		printf("child %d\n", status);
	}
	for (int id = 0; id < THREADS; id++) {
		threads[id].join();
		puts(lines[id].c_str());
	}
}

void cancel_thread()
{
	pthread_t thread;
	pthread_create(
		&thread, nullptr,
		[](void *) -> void * {
			for (volatile uint64_t x = 1;; pthread_testcancel())
				x = work(x, 1000);
		},
		nullptr);
	pthread_cancel(thread);
	void *result;
	pthread_join(thread, &result);
	printf("cancelled %d\n", result == PTHREAD_CANCELED);
}

// Its stack has no room for a signal's frame.
void tiny_coroutine()
{
	static ucontext_t caller, coroutine;
	static volatile uint64_t result;
	getcontext(&coroutine);
	coroutine.uc_stack = {guarded(PAGE), 0, 512};
	coroutine.uc_link = &caller;
	makecontext(&coroutine, [] { result = work(9, 500000); }, 0);
	swapcontext(&caller, &coroutine);
	printf("coroutine %lx\n", result);
}

void blocking_calls()
{
	int interrupted = 0;
	volatile uint64_t x = 3;
	for (int i = 0; i < 100; i++) {
		x = work(x, 5000);
		timespec pause = {0, 1000};
		interrupted +=
			nanosleep(&pause, nullptr) != 0 || ppoll(nullptr, 0, &pause, nullptr) != 0;
	}
	sigset_t all, before, pending;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	x = work(x, 500000);
	sigpending(&pending);
	timespec now = {};
	printf("interrupted %d, mask %d, pending %d %d\n", interrupted, sigisemptyset(&before),
	       sigisemptyset(&pending), sigtimedwait(&all, nullptr, &now));
	sigprocmask(SIG_SETMASK, &before, nullptr);
}
} // namespace

int main(int argc, char **argv)
{
	int taken = 0;
	for (int number = 1; number <= SIGRTMAX; number++) {
		struct sigaction old;
		if (sigaction(number, nullptr, &old) != 0)
			continue;
		taken += old.sa_handler != SIG_DFL && old.sa_handler != SIG_IGN;
		if (number != SIGCHLD && number != SIGTERM && number != SIGINT &&
		    number != SIGILL && number != SIGBUS)
			handle(number, [](int, siginfo_t *, void *) { strays++; }, 0);
	}
	closefrom(3);
	printf("handlers %d, first descriptor %d\n", taken, open("/dev/null", O_RDONLY));
	tiny_coroutine();
	blocking_calls();
	handle(SIGSEGV, on_fault, SA_ONSTACK);
	handle(SIGPROF, [](int, siginfo_t *, void *) { profiled++; }, SA_RESTART | SA_ONSTACK);
	itimerval often = {{0, 1000}, {0, 1000}};
	setitimer(ITIMER_PROF, &often, nullptr);
	many_threads();
	cancel_thread();
	for (volatile uint64_t x = 1; !profiled;)
		x = work(x, 1000);
	printf("stray signals %ld\n", strays.load());
	if (argc > 1 && access(argv[1], F_OK) != 0) {
		often = {};
		setitimer(ITIMER_PROF, &often, nullptr);
		fflush(stdout);
		execv(argv[0], argv);
	}
	return 42;
}
