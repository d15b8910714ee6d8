// Gives each thread its own counters; see rewrite/isa/window.h. A new thread inherits gs, but can
// reach moved code only through an old entry, where its thread pointer gives it away. No two live
// threads share a thread pointer, so a thread that gets an old one takes over its counters too, and
// nothing has to happen when a thread ends.
#include "internal.h"

#include <asm/prctl.h>
#include <elf.h>
#include <signal.h>
#include <sys/mman.h>

#define BELOW_GS ((uint64_t)2 << 30)
#define REGION_SIZE (BELOW_GS + ((uint64_t)4 << 30) + RK_COUNTED_PAGE)
#define PRIVATE_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

enum {
	MAX_WINDOWS = 160
};

// All instrumented binaries of a process share this.
struct region {
	uint64_t thread, num_windows;
	struct {
		int64_t start, end;
		uint64_t checksum;
	} windows[MAX_WINDOWS];
};

_Static_assert(sizeof(struct region) <= RK_COUNTED_PAGE, "it has one page");

struct rk_runtime_settings rk_settings = {.self = 1};
static struct rk_thread *threads;
static bool can_read_gs;
// A static program runs for a while before it has a thread pointer.
static uint64_t early_thread[128];

static struct region *region_at(char *gs)
{
	return (struct region *)(gs - RK_COUNTED_PAGE);
}

static struct rk_thread *window_at(char *gs)
{
	return (struct rk_thread *)(gs + rk_settings.window);
}

static char *current_gs(void)
{
	char *gs = NULL;
	RK_CALL(SYS_arch_prctl, ARCH_GET_GS, &gs);
	return gs;
}

static char *find_region(uint64_t self)
{
	char *gs = current_gs();
	if (gs && region_at(gs)->thread == (uint64_t)early_thread) {
		region_at(gs)->thread = self;
		if (window_at(gs)->owner)
			window_at(gs)->owner = self;
	}
	if (gs && region_at(gs)->thread == self)
		return gs;
	for (struct rk_thread *thread = threads; thread; thread = thread->next)
		if (thread->owner == self)
			return (char *)thread - rk_settings.window;
	int64_t start =
		RK_CALL(SYS_mmap, NULL, REGION_SIZE, PROT_READ | PROT_WRITE, PRIVATE_MEMORY, -1);
	if (rk_failed(start)) {
		rk_complain("each thread needs 6 GiB of address space; see ulimit -v", "", start);
		RK_CALL(SYS_exit_group, 127);
	}
	RK_CALL(SYS_madvise, start, REGION_SIZE, MADV_DONTDUMP);
	RK_CALL(SYS_madvise, start, REGION_SIZE, MADV_NOHUGEPAGE);
	gs = (char *)start + BELOW_GS; // NOLINT(performance-no-int-to-ptr)
	region_at(gs)->thread = self;
	return gs;
}

static void claim_window(struct region *region, uint64_t checksum)
{
	int64_t start = rk_settings.window, end = start + (int64_t)rk_settings.window_size;
	bool clashes = region->num_windows == MAX_WINDOWS;
	for (uint64_t i = 0; i < region->num_windows; i++) {
		if (region->windows[i].start == start && region->windows[i].checksum == checksum)
			return;
		clashes |= region->windows[i].start < end && start < region->windows[i].end;
	}
	if (clashes) {
		rk_complain("the counters of two libraries overlap; instrument this one again, to "
			    "an output of another name: *",
			    rk_runtime_address(rk_settings.suffix), 0);
		RK_CALL(SYS_exit_group, 127);
	}
	region->windows[region->num_windows].start = start;
	region->windows[region->num_windows].end = end;
	region->windows[region->num_windows++].checksum = checksum;
}

static void open_window(char *gs, uint64_t self)
{
	const struct rk_counted_header *header = rk_runtime_address(rk_settings.preamble);
	struct rk_thread *thread = window_at(gs);
	claim_window(region_at(gs), header->checksum);
	if (header->num_counters)
		rk_file_add(RK_CHUNK_COUNTERS, header->num_counters * sizeof(uint64_t),
			    (char *)thread + rk_settings.counters);
	thread->self = thread;
	thread->next = threads;
	rk_start_countdowns(thread);
	thread->owner = self;
	threads = thread;
}

static __attribute__((noinline)) RK_FROM_INSERTED_CODE void attach_slowly(void)
{
	uint64_t signals = rk_lock(), self = rk_thread_pointer();
	if (!threads)
		can_read_gs = rk_auxiliary(AT_HWCAP2) & RK_CAN_READ_GS;
	char *gs = find_region(self);
	RK_CALL(SYS_arch_prctl, ARCH_SET_GS, gs);
	if (window_at(gs)->owner != self)
		open_window(gs, self);
	if (RK_CALL(SYS_gettid) == RK_CALL(SYS_getpid))
		rk_settings.main_thread = self;
	rk_unlock(signals);
}

void rk_attach(void)
{
	char *gs = can_read_gs ? rk_read_gs() : current_gs();
	if (!gs || window_at(gs)->owner != rk_thread_pointer())
		attach_slowly();
}

// The child would otherwise count in its parent's counters, at the same time.
static void after_fork(void)
{
	rk_lock_reset();
	uint64_t signals = rk_lock();
	char *gs = current_gs();
	if (gs)
		RK_CALL(SYS_mmap, window_at(gs), rk_settings.window_size, PROT_READ | PROT_WRITE,
			PRIVATE_MEMORY | MAP_FIXED, -1);
	threads = NULL;
	rk_settings.main_thread = 0;
	rk_file_forget();
	rk_lock_reset();
	attach_slowly();
	RK_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &signals, NULL, sizeof(signals));
}

void *rk_start(void)
{
	uint64_t fs = 0;
	RK_CALL(SYS_arch_prctl, ARCH_GET_FS, &fs);
	if (!fs) {
		early_thread[0] = early_thread[2] = (uint64_t)early_thread;
		RK_CALL(SYS_arch_prctl, ARCH_SET_FS, early_thread);
	}
	rk_attach();
	int (*register_atfork)(void (*)(void), void (*)(void), void (*)(void), void *) =
		rk_settings.register_atfork ? rk_runtime_address(rk_settings.register_atfork)
					    : rk_find_symbol("__register_atfork");
	// With its handle, a library's handler goes when the library does.
	if (register_atfork)
		register_atfork(NULL, NULL, after_fork,
				rk_settings.dso_handle ? rk_runtime_address(rk_settings.dso_handle)
						       : NULL);
	return rk_runtime_address(rk_settings.start);
}
