#include "sample.h"

#include "isa/machine.h"
#include "modules.h"
#include "site.h"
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

static void reset_memory(struct machine *m)
{
	memory_reset(&m->memory, __libc_single_threaded,
		     LEAST_COPIES + burst_length / BRANCHES_A_COPY);
}

static uint64_t current_site(struct machine *m)
{
	return site_of(&m->memory, m->pc, machine_stack(m));
}

// One sequel answers one request.
static bool is_wanted(uint64_t site)
{
	return atomic_compare_exchange_strong(&channel->wanted[site % RK_CHANNEL_WANTED], &site, 0);
}

static void describe_ending(struct machine *m, struct rk_burst *burst)
{
	bool can_resume =
		burst->ending == RK_END_SYSTEM_CALL || burst->ending == RK_END_INSTRUCTION;
	burst->stop_site = can_resume ? current_site(m) : 0;
	m->memory.ending = RK_END_FULL;
	memory_read(&m->memory, burst->stop, burst->stop_code, sizeof(burst->stop_code));
}

// Returns false if there was no room for it.
static bool take_burst(struct workspace *workspace, const ucontext_t *context, bool is_sample)
{
	struct machine *m = &workspace->machine;
	machine_load(m, context);
	reset_memory(m);
	uint64_t site = current_site(m);
	if (!is_sample && !is_wanted(site))
		return true;
	reset_memory(m);
	if (!memory_page(&m->memory, m->pc)) // a filter forbids all reading
		return true;
	uint32_t slot = claim(channel->states, num_slots);
	if (slot == num_slots)
		return false;
	struct rk_burst *burst = rk_channel_slot(channel, burst_length, slot);
	burst->start_site = site;
	burst->is_sample = is_sample;
	machine_burst(m, burst_length, burst);
	describe_ending(m, burst);
	modules_place(channel, &m->memory, workspace->path, burst);
	channel->states[slot] = RK_SLOT_FULL;
	return true;
}

// Time in the kernel is no sample. But it is the one chance to see what follows a system call.
static void on_timer(const siginfo_t *info, const ucontext_t *context)
{
	bool is_due = timer_is_due(info), in_kernel = machine_was_in_kernel(context);
	if (is_due || in_kernel) {
		uint32_t own = claim(workspace_states, WORKSPACES);
		if (own == WORKSPACES || !map_workspace(own) ||
		    !take_burst(workspaces[own], context, !in_kernel))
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
	burst_length = channel->burst;
	num_slots = channel->num_slots;
	channel->machine = MACHINE_KIND;
	machine_prepare();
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
