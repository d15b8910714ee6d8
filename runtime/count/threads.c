// Gives each thread its own window; see arch/x86_64/window.h. A new thread inherits gs, but can
// reach moved code only through an old entry, where its thread pointer gives it away. No two live
// threads share a thread pointer, so a thread that gets an old one takes over its window too, and
// nothing has to happen when a thread ends. Windows outlast their library, since gs may point to
// one.
#include "internal.h"

#include <asm/prctl.h>
#include <elf.h>
#include <sys/mman.h>

enum {
	// The loader starts a program's own libraries with less of the stack in use than this, in
	// bytes. dlopen alone takes more.
	STACK_AT_START = 512
};

struct rk_runtime_settings rk_settings = {.self = 1};
struct rk_process_page rk_process;
static struct rk_thread *threads;
static uint32_t process; // the id of the one that `threads` are of
static bool can_read_gs;
// A static program runs for a while before it has a thread pointer.
static uint64_t early_thread[128];

static struct rk_thread *current_gs(void)
{
	if (can_read_gs)
		return rk_read_gs();
	struct rk_thread *gs = NULL;
	RK_CALL(SYS_arch_prctl, ARCH_GET_GS, &gs);
	return gs;
}

static struct rk_thread *find_window(uint64_t owner)
{
	struct rk_thread *thread = __atomic_load_n(&threads, __ATOMIC_ACQUIRE);
	while (thread && thread->owner != owner)
		thread = thread->next;
	return thread;
}

static void start_counts(struct rk_thread *thread)
{
	const struct rk_counted_header *header = rk_runtime_address(rk_settings.preamble);
	if (header->num_counters)
		rk_file_add(RK_CHUNK_COUNTERS, header->num_counters * sizeof(uint64_t),
			    (char *)thread + rk_settings.counters);
	thread->process = process;
	thread->bias = (uint64_t)rk_runtime_address(0);
	rk_start_countdowns(thread);
}

// What the thread counted so far stays in the file that it was counted in.
static void restart_counts(struct rk_thread *thread)
{
	thread->chunk = NULL;
	RK_CALL(SYS_mmap, thread->extra, rk_settings.frames - sizeof(*thread),
		PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
	start_counts(thread);
}

static void attach_program(void)
{
	rk_attach();
}

static struct rk_thread *new_window(uint64_t owner)
{
	struct rk_thread *thread = rk_allocate(rk_settings.window_size);
	thread->binary = rk_settings.id;
	thread->owner = owner;
	thread->attach_program = rk_settings.is_library ? NULL : attach_program;
	// An empty slot leads to a window too, so that inserted code has only one test to make.
	for (size_t i = 0; i < RK_NUM_SLOTS; i++)
		thread->slots[i] = thread;
	start_counts(thread);
	return thread;
}

static bool is_current(const struct rk_thread *thread)
{
	return thread->process == process && thread->bias == (uint64_t)rk_runtime_address(0);
}

static struct rk_thread *add_window(struct rk_thread *thread)
{
	thread->next = threads;
	__atomic_store_n(&threads, thread, __ATOMIC_RELEASE);
	return thread;
}

// A slot may still hold the window from when the library was last loaded.
static struct rk_thread *open_window(uint64_t owner)
{
	struct rk_thread *gs = current_gs(), *thread = gs ? gs->slots[rk_settings.slot] : NULL;
	if (!thread || thread->binary != rk_settings.id || thread->owner != owner)
		return add_window(new_window(owner));
	if (!is_current(thread))
		restart_counts(thread);
	return add_window(thread);
}

// Only anonymous memory can be cleared on a fork. The page holds the lock, so it is replaced in one
// step.
static void clear_page_on_fork(void)
{
	struct rk_process_page *page = rk_allocate(sizeof(*page));
	page->locked = true;
	RK_CALL(SYS_madvise, page, sizeof(*page), MADV_WIPEONFORK);
	RK_CALL(SYS_mremap, page, sizeof(*page), sizeof(*page), MREMAP_MAYMOVE | MREMAP_FIXED,
		&rk_process);
}

// The child of a fork would otherwise count in its parent's counters, at the same time.
static void start_process(uint64_t self)
{
	if (!process) {
		can_read_gs = rk_auxiliary(AT_HWCAP2) & RK_CAN_READ_GS;
		clear_page_on_fork();
	}
	process = (uint32_t)RK_CALL(SYS_getpid);
	struct rk_thread *survivor = find_window(self);
	threads = NULL;
	rk_file_forget();
	if (survivor)
		restart_counts(add_window(survivor));
	rk_process.started = true;
}

static __attribute__((noinline)) RK_FROM_INSERTED_CODE void attach_slowly(void)
{
	uint64_t self = rk_thread_pointer();
	struct rk_thread *gs = current_gs();
	// The library may switch to a coroutine that is in the middle of the program's code.
	if (rk_settings.is_library && gs && gs->owner != self && gs->attach_program)
		gs->attach_program();
	struct rk_locked locked = rk_lock();
	if (!rk_process.started)
		start_process(self);
	struct rk_thread *thread = find_window(self);
	if (!thread && (thread = find_window((uint64_t)early_thread)))
		thread->owner = self;
	if (!thread)
		thread = open_window(self);
	gs = current_gs();
	if (!rk_settings.is_library || !gs || gs->owner != self)
		RK_CALL(SYS_arch_prctl, ARCH_SET_GS, gs = thread);
	gs->slots[rk_settings.slot] = thread;
	if (RK_CALL(SYS_gettid) == RK_CALL(SYS_getpid))
		rk_process.main_thread = self;
	rk_unlock(locked);
}

void rk_attach(void)
{
	uint64_t self = rk_thread_pointer();
	struct rk_thread *gs = rk_process.started ? current_gs() : NULL, *thread;
	if (gs && gs->owner == self) {
		thread = gs->slots[rk_settings.slot];
		if (thread->binary == rk_settings.id && is_current(thread))
			return;
		if (rk_settings.is_library && (thread = find_window(self))) {
			gs->slots[rk_settings.slot] = thread;
			return;
		}
	}
	attach_slowly();
}

// Moved code may be under way in the child, and would not come by an old entry. Before Linux 4.14,
// the kernel does not clear the page.
static void after_fork(void)
{
	if (process != (uint32_t)RK_CALL(SYS_getpid)) {
		rk_process.main_thread = 0;
		rk_process.started = rk_process.locked = false;
	}
	rk_attach();
}

void *rk_start(void *stack, char **argv)
{
	uint64_t fs = 0;
	RK_CALL(SYS_arch_prctl, ARCH_GET_FS, &fs);
	if (!fs) {
		early_thread[0] = early_thread[2] = (uint64_t)early_thread;
		RK_CALL(SYS_arch_prctl, ARCH_SET_FS, early_thread);
	}
	if (!rk_settings.is_library || (uint64_t)argv - (uint64_t)stack < STACK_AT_START)
		rk_note_standard_error();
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
