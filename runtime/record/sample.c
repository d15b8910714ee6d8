#include "sample.h"

#include "isa/machine.h"
#include "modules.h"
#include "timer.h"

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
} workspaces[WORKSPACES];
static atomic_uchar workspace_states[WORKSPACES];

static struct rk_channel *channel;
static uint32_t burst_length, num_slots;
static void (*_Atomic displaced)(int, siginfo_t *, void *);

// Takes the first that is free, so that few are ever touched. Returns `count` if none is.
static uint32_t claim(atomic_uchar *states, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		unsigned char expected = RK_SLOT_FREE;
		if (states[i] == RK_SLOT_FREE &&
		    atomic_compare_exchange_strong(&states[i], &expected, RK_SLOT_CLAIMED))
			return i;
	}
	return count;
}

static bool take_burst(struct workspace *workspace, const ucontext_t *context)
{
	uint32_t slot = claim(channel->states, num_slots);
	if (slot == num_slots)
		return false;
	struct rk_burst *burst = rk_channel_slot(channel, burst_length, slot);
	struct machine *m = &workspace->machine;
	memory_reset(&m->memory, __libc_single_threaded,
		     LEAST_COPIES + burst_length / BRANCHES_A_COPY);
	machine_load(m, context);
	machine_burst(m, burst_length, burst);
	modules_place(channel, &m->memory, workspace->path, burst);
	channel->states[slot] = RK_SLOT_FULL;
	return true;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (!timer_sent(info)) {
		if (displaced)
			displaced(number, info, context);
		return;
	}
	if (channel->stopped) {
		timer_stop();
		return;
	}
	if (timer_is_due() && !machine_was_in_kernel(context)) {
		uint32_t own = claim(workspace_states, WORKSPACES);
		if (own == WORKSPACES || !take_burst(&workspaces[own], context))
			channel->lost++;
		if (own < WORKSPACES)
			workspace_states[own] = RK_SLOT_FREE;
	}
	timer_resume();
}

void sample_prepare(struct rk_channel *shared)
{
	channel = shared;
	burst_length = channel->burst;
	num_slots = channel->num_slots;
	machine_prepare();
	memory_prepare();
	modules_prepare(channel);
}

void sample_handle_signal(void)
{
	struct system_action old = {0};
	SYSTEM(rt_sigaction, TIMER_SIGNAL, 0, &old, KERNEL_MASK_BYTES);
	if (old.handler == (void *)on_signal)
		return;
	if (old.flags & SA_SIGINFO)
		displaced = old.handler;
	system_handle(TIMER_SIGNAL, on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK);
}

void sample_after_fork(void)
{
	for (unsigned i = 0; i < WORKSPACES; i++)
		workspace_states[i] = RK_SLOT_FREE;
}
