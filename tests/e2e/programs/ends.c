// Calls `tick` a known number of times, and then ends in the way that the argument names.
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sum, signals, lost;

APART void tick(int n)
{
	sum += n;
}

APART void ticks(int count)
{
	for (int n = 0; n < count; n++)
		tick(n);
}

APART void on_alarm(int number)
{
	tick(number);
	signals++;
}

static void *outermost;

// The way out must be found from every instruction.
APART void on_step(int number)
{
	void *frames[32];
	// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp)
	int depth = backtrace(frames, 32);
	lost += frames[depth - 1] != outermost;
	signals += number != 0;
}

APART int varied(int n, void (*call)(int))
{
	switch (n % 7) {
	case 0:
		call(n);
		return 5;
	case 1:
		return sum * 3;
	case 2:
		return sum / n;
	case 3:
		ticks(2);
		return sum;
	case 4:
		return n < sum ? -1 : n > sum;
	default:
		return n;
	}
}

APART void step(void)
{
	void (*volatile calls[])(int) = {tick, ticks};
	void *frames[32];
	outermost = frames[backtrace(frames, 32) - 1];
	signal(SIGTRAP, on_step);
	__asm__ volatile("pushf; .cfi_adjust_cfa_offset 8; orl $0x100, (%rsp); popf;"
			 ".cfi_adjust_cfa_offset -8");
	for (int n = 0; n < 20; n++)
		sum += varied(n, calls[n & 1]);
	__asm__ volatile("pushf; .cfi_adjust_cfa_offset 8; andl $~0x100, (%rsp); popf;"
			 ".cfi_adjust_cfa_offset -8");
	printf("%d lost in %s steps\n", lost, signals > 200 ? "many" : "few");
}

APART void interrupted(void)
{
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
	int rounds = 0;
	for (; signals < 100; rounds++)
		ticks(1000);
	signal(SIGALRM, SIG_IGN);
	printf("%d %d\n", rounds, signals);
}

APART void end(const char *how)
{
	if (strcmp(how, "_exit") == 0)
		_exit(0);
	if (strcmp(how, "exit") == 0)
		exit(0);
	if (strcmp(how, "kill") == 0)
		raise(SIGKILL);
	if (strcmp(how, "crash") == 0)
		__asm__ volatile("movl $0, 0");
	if (strcmp(how, "step") == 0)
		step();
	if (strcmp(how, "signals") == 0)
		interrupted();
	if (strcmp(how, "fork") == 0 && chdir("/") == 0) {
		fork();
		fork();
		ticks(1000000);
		while (wait(NULL) > 0)
			continue;
	}
}

int main(int argc, char **argv)
{
	ticks(1000);
	end(argv[argc - 1]);
	return 0;
}
