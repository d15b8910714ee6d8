// Sees the seccomp filters that the program installs, which it does by prctl or by syscall.
#include "filters.h"
#include "preload.h"
#include "timer.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

// The C library declares both with "...", which passes integers in the same way.
EXPORTED int own_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
EXPORTED long own_syscall(long number, long a, long b, long c, long d, long e,
			  long f) __asm__("syscall");

static __typeof__(&prctl) next_prctl(void)
{
	return NEXT(prctl);
}

static __typeof__(&syscall) next_syscall(void)
{
	return NEXT(syscall);
}

// Programs call both where the loader's lock must not be taken, as in a signal handler.
static __attribute__((constructor)) void find_next(void)
{
	next_prctl();
	next_syscall();
}

// What a call is about to install. `program` is NULL if it installs nothing.
struct request {
	const struct sock_fprog *program;
	bool on_all_threads;
	bool gives_descriptor; // on success; else that gives 0
};

// Strict mode allows none of the calls that sampling needs.
static const struct sock_fprog strict = {
	1, (struct sock_filter[]){BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)}};

static struct request read_request(long number, long a, long b, long c)
{
	bool by_prctl = number == SYS_prctl && (int)a == PR_SET_SECCOMP;
	if ((by_prctl && b == SECCOMP_MODE_STRICT) ||
	    (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b))
		return (struct request){.program = &strict};
	if (by_prctl && b == SECCOMP_MODE_FILTER)
		return (struct request){.program = as_pointer((uint64_t)c)};
	if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)
		return (struct request){as_pointer((uint64_t)c),
					(uint64_t)b & SECCOMP_FILTER_FLAG_TSYNC,
					(uint64_t)b & SECCOMP_FILTER_FLAG_NEW_LISTENER};
	return (struct request){0};
}

// Libraries ask what the kernel supports with requests that are sure to fail.
static bool is_real(struct request request)
{
	return request.program && request.program->filter && request.program->len &&
	       request.program->len <= BPF_MAXINSNS && preload_start();
}

static bool hinders_sampling(uint64_t filter)
{
	static const long needed[] = {SYS_rt_sigreturn, SYS_process_vm_readv, SYS_timer_create,
				      SYS_timer_settime, SYS_sigaltstack};
	for (size_t i = 0; i < sizeof(needed) / sizeof(*needed); i++)
		if (!filters_in_set_allow(filter, needed[i], NULL))
			return true;
	return false;
}

// A handler cannot do without rt_sigreturn, so no signal may come once that is forbidden.
static uint64_t before_installing(struct request request)
{
	uint64_t filter = filters_keep(request.program->filter, request.program->len);
	if (!filters_in_set_allow(filter, SYS_rt_sigreturn, NULL)) {
		timer_stop();
		if (request.on_all_threads)
			system_handle(TIMER_SIGNAL, SIG_IGN, 0);
	}
	uint64_t added = filters_add(filter);
	if (request.on_all_threads)
		system_wait_until_idle();
	return added;
}

static long after_installing(struct request request, uint64_t added, long result)
{
	if (result < 0 || (result > 0 && !request.gives_descriptor)) {
		filters_remove(added);
	} else {
		preload_start()->filters_installed++;
		preload_start()->confined += hinders_sampling(added);
	}
	return result;
}

int own_prctl(int option, long a, long b, long c, long d)
{
	struct request request = read_request(SYS_prctl, option, a, b);
	if (!is_real(request))
		return next_prctl()(option, a, b, c, d);
	uint64_t added = before_installing(request);
	return (int)after_installing(request, added, next_prctl()(option, a, b, c, d));
}

static __attribute__((noinline)) long install(struct request request, long number, long a, long b,
					      long c, long d, long e)
{
	uint64_t added = before_installing(request);
	return after_installing(request, added, next_syscall()(number, a, b, c, d, e, 0));
}

long own_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	struct request request = read_request(number, a, b, c);
	if (is_real(request))
		return install(request, number, a, b, c, d, e);
	return next_syscall()(number, a, b, c, d, e, f);
}
