#include "sample.h"

#include "modules.h"
#include "outlet.h"
#include "timer.h"

#include <sys/mman.h>
#include <sys/single_threaded.h>

enum {
	WORKSPACES = 16, // bursts that can be under way at once
	LEAST_COPIES = 16,
	BRANCHES_A_COPY = 12,
};

// Not on the stack, which may be a small one of the program's.
static struct workspace {
	struct machine machine;
	char path[RK_CHANNEL_PATH];
} first_workspace, *workspaces[WORKSPACES] = {&first_workspace};
static atomic_uchar workspace_states[WORKSPACES];

static struct rk_channel *channel;
static struct outlet outlet;
static void (*_Atomic displaced)(int, siginfo_t *, void *);

// Each takes 1.5 MB of address space, so further ones are made only when threads meet.
static bool map_workspace(uint32_t number)
{
	long address = workspaces[number]
			       ? -1
			       : SYSTEM(mmap, 0, sizeof(struct workspace), PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	if (address >= 0)
		workspaces[number] = as_pointer((uint64_t)address);
	return workspaces[number];
}

static void take_burst(struct workspace *workspace, const ucontext_t *context, bool is_sample)
{
	struct machine *m = &workspace->machine;
	machine_load(m, context);
	memory_reset(&m->memory, __libc_single_threaded,
		     LEAST_COPIES + outlet.length / BRANCHES_A_COPY);
	struct rk_burst *burst = outlet_take(&outlet, m, is_sample);
	if (burst) {
		modules_place(channel, &m->memory, workspace->path, burst);
		outlet_deliver(&outlet, burst);
	}
}

// Time in the kernel is no sample. But it is the one chance to see what follows a system call.
static void on_timer(const siginfo_t *info, const ucontext_t *context)
{
	bool is_due = timer_is_due(info) && timer_draw(channel->thinning),
	     in_kernel = machine_was_in_kernel(context);
	if (is_due || in_kernel) {
		uint32_t own = outlet_claim(workspace_states, WORKSPACES);
		if (own < WORKSPACES && map_workspace(own))
			take_burst(workspaces[own], context, !in_kernel);
		else
			channel->lost += !in_kernel;
		if (own < WORKSPACES)
			workspace_states[own] = RK_SLOT_FREE;
	}
	timer_resume(info);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (!timer_sent(info)) {
		if (displaced)
			displaced(number, info, context);
		return;
	}
	system_begin_busy();
	if (channel->stopped)
		timer_stop();
	else
		on_timer(info, context);
	system_end_busy();
}

void sample_prepare(struct rk_channel *shared)
{
	channel = shared;
	outlet = outlet_open(channel);
	memory_prepare();
	modules_prepare(channel);
}

bool sample_handle_signal(void)
{
	struct system_action old = {0};
	if (SYSTEM(rt_sigaction, TIMER_SIGNAL, 0, &old, KERNEL_MASK_BYTES) != 0)
		return false;
	if (old.handler == (void *)on_signal)
		return true;
	if (old.flags & SA_SIGINFO)
		displaced = old.handler;
	return system_handle(TIMER_SIGNAL, on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK);
}

void sample_after_fork(void)
{
	for (unsigned i = 0; i < WORKSPACES; i++)
		workspace_states[i] = RK_SLOT_FREE;
}
