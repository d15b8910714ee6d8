// The kernel writes samples, and news of mappings and processes, to one ring for each processor.
// They are replayed in order of time, so that each address meets the mappings that it had then.
#include "record/sampler.h"

#include "arch/host.h"
#include "base/file.h"
#include "formats/perf_maps.h"
#include "record/mapped.h"

#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	NANOSECONDS = 1000000000,
	RING_BYTES = 256 << 10, // half of what the kernel lets any user lock
};

#define PAGE_BYTES ((size_t)getpagesize()) // up to 64 KiB on AArch64

struct mapping {
	uint64_t start, size, file_offset;
	uint32_t module;
};

struct rk_sampled_process {
	uint32_t pid, threads;
	bool starting; // it has just called exec, so the next code to be mapped is its program
	struct rk_arena arena;
	RK_VEC(struct mapping) mappings;
};

// The kernel's records, as our attributes shape them. Each ends in its time.
union event {
	struct perf_event_header header;
	struct {
		uint64_t header, ip;
		uint32_t pid, tid;
	} sample;
	struct {
		uint64_t header;
		uint32_t pid, tid;
		uint64_t start, size, file_offset; // and then the path
	} map;
	struct {
		uint64_t header;
		uint32_t pid, parent;
	} task;
	struct {
		uint64_t header, id, count;
	} lost;
};

struct timed {
	uint64_t time;
	const union event *event;
};

typedef RK_VEC(struct timed) timed_list;

static struct rk_sampled_process *find_process(const struct rk_sampler *s, uint32_t pid)
{
	rk_each (process, &s->processes)
		if ((*process)->pid == pid)
			return *process;
	return NULL;
}

static struct rk_sampled_process *need_process(struct rk_sampler *s, uint32_t pid)
{
	struct rk_sampled_process *process = find_process(s, pid);
	if (!process) {
		process = rk_must(malloc(sizeof(*process)));
		*process = (struct rk_sampled_process){.pid = pid, .threads = 1};
		rk_push(s->tally->arena, &s->processes, process);
	}
	return process;
}

static void free_process(struct rk_sampled_process *process)
{
	rk_arena_deinit(&process->arena);
	free(process);
}

static void end_thread(struct rk_sampler *s, uint32_t pid)
{
	for (uint32_t i = 0; i < s->processes.len; i++) {
		struct rk_sampled_process *process = s->processes.data[i];
		if (process->pid == pid && !--process->threads) {
			s->processes.data[i] = s->processes.data[--s->processes.len];
			free_process(process);
			return;
		}
	}
}

static void start_thread(struct rk_sampler *s, uint32_t pid, uint32_t parent_pid)
{
	const struct rk_sampled_process *parent = find_process(s, parent_pid);
	struct rk_sampled_process *process = need_process(s, pid);
	if (pid == parent_pid)
		process->threads++;
	else if (parent && !process->mappings.len)
		rk_each (mapping, &parent->mappings)
			rk_push(&process->arena, &process->mappings, *mapping);
}

// Servers copy their code onto huge pages. Such memory stands for the file that it covers or, in a
// process that we joined, for the one that ends where it starts. Returns whether there is one.
static bool stands_for_file(struct rk_sampled_process *process, struct mapping copy)
{
	rk_each (old, &process->mappings) {
		if (old->module && copy.start - old->start <= old->size) {
			old->size = RK_MAX(old->size, copy.start + copy.size - old->start);
			return true;
		}
		if (old->module && old->start - copy.start < copy.size)
			return true;
	}
	return false;
}

static void add_mapping(struct rk_sampler *s, struct rk_sampled_process *process,
			struct mapping mapping, struct rk_module module)
{
	const char *path = module.path;
	if (rk_perf_is_anonymous(rk_str(path)) && stands_for_file(process, mapping))
		return;
	// Other code that is in no file is called "//anon".
	if ((path[0] == '/' && path[1] != '/') || strcmp(path, RK_VDSO) == 0)
		mapping.module = rk_tally_module(s->tally, module);
	uint32_t kept = 0;
	rk_each (old, &process->mappings)
		if (old->start < mapping.start ||
		    old->start + old->size > mapping.start + mapping.size)
			process->mappings.data[kept++] = *old;
	process->mappings.len = kept;
	rk_push(&process->arena, &process->mappings, mapping);
}

static uint64_t place_of(const struct rk_sampled_process *process, uint64_t address)
{
	for (uint32_t i = process ? process->mappings.len : 0; i--;) {
		const struct mapping *m = &process->mappings.data[i];
		if (address - m->start < m->size)
			return m->module ? rk_place(m->module, address - m->start + m->file_offset)
					 : 0;
	}
	return 0;
}

static void replay(struct rk_sampler *s, const union event *event)
{
	struct rk_sampled_process *process;
	uint64_t place;
	const char *path;
	switch (event->header.type) {
	case PERF_RECORD_SAMPLE:
		place = place_of(find_process(s, event->sample.pid), event->sample.ip);
		rk_tally_sample(s->tally, place);
		rk_tally_trace(s->tally, place, 0, 0, 1, s->tally->samples);
		break;
	case PERF_RECORD_MMAP:
		process = need_process(s, event->map.pid);
		path = (const char *)event + sizeof(event->map);
		add_mapping(s, process,
			    (struct mapping){event->map.start, event->map.size,
					     event->map.file_offset, 0},
			    (struct rk_module){path, .build = rk_module_build_at(path),
					       .is_program = process->starting});
		process->starting = false;
		break;
	case PERF_RECORD_COMM:
		if (event->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
			process = need_process(s, event->task.pid);
			process->mappings.len = 0;
			process->starting = true;
		}
		break;
	case PERF_RECORD_FORK:
		start_thread(s, event->task.pid, event->task.parent);
		break;
	case PERF_RECORD_EXIT:
		end_thread(s, event->task.pid);
		break;
	case PERF_RECORD_LOST:
		s->tally->lost += event->lost.count;
		break;
	default:
		break;
	}
}

static void take_ring(struct rk_arena *arena, struct perf_event_mmap_page *ring, timed_list *out)
{
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	size_t size = head - ring->data_tail, at = ring->data_tail % RING_BYTES;
	size_t before_wrap = RK_MIN(size, RING_BYTES - at);
	const char *data = (const char *)ring + PAGE_BYTES;
	uint64_t *copy = rk_arena_array(arena, uint64_t, size / sizeof(*copy) + 1);
	memcpy(copy, data + at, before_wrap);
	memcpy((char *)copy + before_wrap, data, size - before_wrap);
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
	for (const uint64_t *next = copy; next < copy + size / sizeof(*copy);) {
		const union event *event = (const union event *)next;
		next += event->header.size / sizeof(*next);
		rk_push(arena, out, (struct timed){next[-1], event});
	}
}

static int compare_times(const void *left, const void *right)
{
	const struct timed *a = left, *b = right;
	return a->time != b->time ? RK_COMPARE(a->time, b->time) : RK_COMPARE(a->event, b->event);
}

void rk_sampler_drain(struct rk_sampler *sampler)
{
	RK_SCRATCH scratch = {0};
	timed_list events = {0};
	rk_each (ring, &sampler->rings)
		take_ring(&scratch, *ring, &events);
	rk_vec_sort(&events, compare_times);
	rk_each (timed, &events)
		replay(sampler, timed->event);
}

static struct rk_error *explain_refusal(pid_t pid, bool running)
{
	if (errno == ESRCH)
		return rk_error_new("there is no process %d", pid);
	if (errno == EMFILE)
		return rk_error_new("sampling process %d takes a descriptor for each thread and "
				    "processor; raise the limit with 'ulimit -Hn'",
				    pid);
	return rk_error_new(
		"perf events are forbidden here (%s). They need kernel.perf_event_paranoid at 2 or "
		"less, in a container CAP_PERFMON%s. %s",
		strerror(errno), running ? ", and a process of your own" : "",
		RK_HOST_MACHINE == EM_X86_64
			? "--mode bursts works without them, on a program that it starts or on a "
			  "process that you may trace"
			: "'llvm-bolt -instrument' works without them");
}

static struct rk_error *share_ring(struct rk_sampler *s, int descriptor, int *owner)
{
	if (*owner)
		return ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, *owner) == 0
			       ? NULL
			       : rk_error_errno("cannot share a buffer for samples");
	void *ring = mmap(NULL, PAGE_BYTES + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			  descriptor, 0);
	if (ring == MAP_FAILED)
		return rk_error_errno("cannot lock a buffer for samples; raise 'ulimit -l'");
	rk_push(s->tally->arena, &s->rings, ring);
	*owner = descriptor;
	return NULL;
}

// An event that children inherit must be tied to one processor.
static struct rk_error *open_events(struct rk_sampler *s, pid_t pid, const rk_ids *threads,
				    bool running, uint32_t frequency)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NANOSECONDS / frequency,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.disabled = !running,
		.enable_on_exec = !running,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
	};
	for (long cpu = 0, cpus = sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
		int owner = 0;
		rk_each (thread, threads) {
			int descriptor = (int)syscall(SYS_perf_event_open, &attributes, *thread,
						      cpu, -1, PERF_FLAG_FD_CLOEXEC);
			// The thread has ended, or the processor is offline.
			if (descriptor < 0 && (errno == ESRCH || errno == ENODEV))
				continue;
			if (descriptor < 0)
				return explain_refusal(pid, running);
			rk_push(s->tally->arena, &s->descriptors, (uint32_t)descriptor);
			RK_TRY(share_ring(s, descriptor, &owner));
		}
	}
	errno = ESRCH;
	return s->rings.len ? NULL : explain_refusal(pid, running);
}

static void list_threads(struct rk_arena *arena, pid_t pid, rk_ids *out)
{
	DIR *folder = opendir(rk_format(arena, "/proc/%d/task", pid));
	if (!folder)
		return;
	uint64_t thread;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (rk_str_to_number(rk_str(entry->d_name), 10, &thread))
			rk_push(arena, out, (uint32_t)thread);
	closedir(folder);
}

static struct rk_error *read_mappings(struct rk_arena *arena, struct rk_sampler *s,
				      struct rk_sampled_process *process)
{
	rk_mapped_list list;
	RK_TRY(rk_mapped_read(arena, (pid_t)process->pid, &list));
	rk_each (code, &list) {
		struct mapping mapping = {code->start, code->size, code->file_offset, 0};
		if (!code->module.path) {
			stands_for_file(process, mapping);
			continue;
		}
		add_mapping(s, process, mapping, code->module);
		const struct mapping *added = rk_last(&process->mappings);
		if (added->start == mapping.start && added->module)
			rk_module_identify_in(s->tally->arena,
					      &s->tally->modules.data[added->module - 1],
					      (pid_t)process->pid, code->file_start);
	}
	return NULL;
}

struct rk_error *rk_sampler_open(struct rk_tally *tally, pid_t pid, bool running,
				 uint32_t frequency, struct rk_sampler *out)
{
	*out = (struct rk_sampler){.tally = tally};
	RK_SCRATCH scratch = {0};
	rk_ids threads = {0};
	list_threads(&scratch, pid, &threads);
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	tally->event = rk_format(tally->arena, "cpu-clock/period=%u/u", NANOSECONDS / frequency);
	RK_TRY(open_events(out, pid, &threads, running, frequency));
	struct rk_sampled_process *process = need_process(out, (uint32_t)pid);
	process->threads = threads.len;
	return running ? read_mappings(&scratch, out, process) : NULL;
}

// An event hangs up when its thread and all that inherited it have ended.
bool rk_sampler_in_use(const struct rk_sampler *sampler)
{
	rk_each (descriptor, &sampler->descriptors)
		if (poll(&(struct pollfd){.fd = (int)*descriptor}, 1, 0) == 0)
			return true;
	return false;
}

void rk_sampler_close(struct rk_sampler *sampler)
{
	rk_each (ring, &sampler->rings)
		munmap(*ring, PAGE_BYTES + RING_BYTES);
	rk_each (descriptor, &sampler->descriptors)
		close((int)*descriptor);
	rk_each (process, &sampler->processes)
		free_process(*process);
	*sampler = (struct rk_sampler){0};
}
