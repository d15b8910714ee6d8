// A child makes each call with arguments that mean nothing, and says beforehand which it is.
#include "record/sandbox.h"

#include "base/str.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Those that the recorder has not made itself by now. The last is made only above the tick rate.
#define CALL(name) {#name, SYS_##name}
static const struct {
	const char *name;
	long number;
} calls[] = {CALL(gettid),	 CALL(sigaltstack),    CALL(clock_getres), CALL(clock_gettime),
	     CALL(timer_create), CALL(timer_settime),  CALL(timer_delete), CALL(process_vm_readv),
	     CALL(prctl),	 CALL(perf_event_open)};

uint32_t rk_sandbox_filters(void)
{
	static const char label[] = "Seccomp_filters:";
	FILE *status = fopen("/proc/self/status", "re");
	if (!status)
		return 0;
	uint32_t count = 0;
	for (char line[256]; fgets(line, sizeof(line), status);)
		if (rk_str_starts(rk_str(line), label))
			count = (uint32_t)strtoul(line + strlen(label), NULL, 10);
	fclose(status);
	return count;
}

static _Noreturn void try_calls(uint8_t count, int progress)
{
	prctl(PR_SET_DUMPABLE, 0); // leaves no core file
	for (uint8_t i = 0; write(progress, &i, 1) == 1 && i < count; i++)
		syscall(calls[i].number, -1L, -1L, -1L, -1L, -1L, -1L);
	_exit(EXIT_SUCCESS);
}

struct rk_error *rk_sandbox_check(uint32_t frequency)
{
	if (!rk_sandbox_filters())
		return NULL;
	struct timespec tick = {0};
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	uint8_t count = RK_LENGTH(calls) - (frequency * (double)tick.tv_nsec <= 1e9),
		reached = count;
	int ends[2];
	if (pipe(ends) != 0)
		return rk_error_errno("cannot try the seccomp filter");
	pid_t child = fork();
	if (child == 0)
		try_calls(count, ends[1]);
	close(ends[1]);
	while (read(ends[0], &reached, 1) == 1)
		continue;
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	if (reached == count)
		return NULL;
	return rk_error_new(
		"the seccomp filter that rekindle runs under would kill the program for "
		"calling %s, which bursts need; allow that call, or make it fail "
		"instead",
		calls[reached].name);
}
