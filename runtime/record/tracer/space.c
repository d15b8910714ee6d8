// Modules are found in /proc/PID/maps, which is too slow to read for each burst. So a burst looks
// at the first page and the path of each module that it ran in. If either has changed, or the code
// is in no known mapping, there has been an exec or a dlopen, and the mappings are read again.
#include "tracer/space.h"

#include "outlet.h"
#include "tracer/proc.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum {
	MAX_SEGMENTS = 64
};

// The file that the mappings so far may belong to.
struct file {
	char path[RK_CHANNEL_PATH];
	struct code code;
	uint64_t end; // of its segments; 0 until they are read
};

static struct space *selected;
static pid_t selected_thread;

static uint64_t build_at(pid_t thread, uint64_t base)
{
	uint8_t page[RK_MARKED_BYTES];
	return proc_copy(thread, base, page, sizeof(page)) ? rk_build_mark(page) : 0;
}

static uint64_t name_at(pid_t thread, const struct code *code)
{
	struct proc_path link = proc_path(thread, "map_files/%lx-%lx", code->base, code->base_end);
	char path[RK_CHANNEL_PATH];
	ssize_t length = readlink(link.text, path, sizeof(path));
	return length > 0 ? outlet_hash(path, (size_t)length, 0) : 0;
}

// Returns false if it is no module for this emulator.
static bool read_segments(pid_t thread, struct file *file)
{
	ElfW(Ehdr) header;
	ElfW(Phdr) segments[MAX_SEGMENTS];
	uint64_t base = file->code.base;
	file->end = base + 1;
	if (!(file->code.build = build_at(thread, base)) ||
	    !proc_copy(thread, base, &header, sizeof(header)) || header.e_machine != MACHINE_KIND ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum > MAX_SEGMENTS ||
	    !proc_copy(thread, base + header.e_phoff, segments, header.e_phnum * sizeof(*segments)))
		return false;
	bool found = false;
	for (const ElfW(Phdr) *at = segments; at < segments + header.e_phnum; at++) {
		if (at->p_type != PT_LOAD)
			continue;
		if (!found)
			file->code.bias = base - (at->p_vaddr - at->p_offset);
		found = true;
		if (file->code.bias + at->p_vaddr + at->p_memsz > file->end)
			file->end = file->code.bias + at->p_vaddr + at->p_memsz;
	}
	return found;
}

// The first thread, unless it has ended.
static pid_t lasting_thread(pid_t thread)
{
	pid_t first = (pid_t)proc_field(proc_path(thread, "status"), "Tgid", 10);
	return access(proc_path(first, "exe").text, F_OK) == 0 ? first : thread;
}

static void enter_file(pid_t thread, struct rk_channel *channel, struct file *file, bool is_program)
{
	size_t length = strlen(file->path), remark = strlen(DELETED);
	if (length > remark && strcmp(file->path + length - remark, DELETED) == 0)
		length -= remark;
	uint8_t page[RK_MARKED_BYTES];
	bool has_page = proc_copy(thread, file->code.base, page, sizeof(page));
	uint32_t module = outlet_module(channel, file->path, length, has_page ? page : NULL);
	if (module) {
		if (!channel->modules[module - 1].thread)
			channel->modules[module - 1].thread = lasting_thread(thread);
		channel->modules[module - 1].is_program |= is_program;
	}
	file->code.module = module;
	file->code.name = name_at(thread, &file->code);
}

static void add_code(struct space *space, struct code code)
{
	struct code *codes = reallocarray(space->codes, space->num_codes + 1, sizeof(code));
	if (codes) {
		space->codes = codes;
		codes[space->num_codes++] = code;
	}
}

// A line is "55000-56000 r-xp 00001000 fe:00 7    /bin/app". Code without a file that lies among a
// module's segments is the module's, since servers copy theirs onto huge pages.
static void read_lines(FILE *maps, pid_t thread, struct rk_channel *channel, struct space *out)
{
	char program[RK_CHANNEL_PATH] = "", *at;
	if (readlink(proc_path(thread, "exe").text, program, sizeof(program) - 1) < 0)
		return;
	struct file file = {.end = 1};
	for (char line[RK_CHANNEL_PATH + 128]; fgets(line, sizeof(line), maps);) {
		line[strcspn(line, "\n")] = '\0';
		uint64_t start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16);
		if (strlen(at) < strlen(" r-xp "))
			continue;
		const char *path = strchr(at, '/');
		bool is_first = path && strtoull(at + strlen(" r-xp"), NULL, 16) == 0;
		// The segments of a small file may all start in its first page.
		if (is_first && (strcmp(path, file.path) != 0 || (file.end && start >= file.end))) {
			file = (struct file){.code = {.base = start, .base_end = end}};
			snprintf(file.path, sizeof(file.path), "%s", path);
		}
		if (at[3] != 'x')
			continue;
		if (!file.end && read_segments(thread, &file)) {
			bool is_program = strcmp(file.path, program) == 0;
			out->is_ours |= is_program;
			enter_file(thread, channel, &file, is_program);
		}
		struct code code = start < file.end ? file.code : (struct code){0};
		if (!path && strstr(at, RK_VDSO)) {
			out->vdso = start;
			code = (struct code){
				.module = outlet_module(channel, RK_VDSO, strlen(RK_VDSO), NULL),
				.base = start,
				.bias = start,
				.build = build_at(thread, start)};
		}
		code.start = start;
		code.size = end - start;
		add_code(out, code);
	}
}

// What was known is kept if the thread has ended.
static void read_mappings(struct space *space, pid_t thread, struct rk_channel *channel)
{
	struct space fresh = {.read_at = clock_now(CLOCK_MONOTONIC)};
	FILE *maps = fopen(proc_path(thread, "maps").text, "r");
	if (maps) {
		read_lines(maps, thread, channel, &fresh);
		fclose(maps);
	}
	if (fresh.num_codes) {
		space_close(space);
		*space = fresh;
	}
}

// Code that has no module may have become a library's, which is looked into once a second.
bool space_prepare(struct space *space, pid_t thread, struct rk_channel *channel)
{
	if (!space->is_ours ||
	    (space->ran_elsewhere && clock_now(CLOCK_MONOTONIC) - space->read_at > NANOSECONDS))
		read_mappings(space, thread, channel);
	return space->is_ours;
}

void space_close(struct space *space)
{
	free(space->codes);
	*space = (struct space){0};
}

void space_select(struct space *space, pid_t thread)
{
	selected = space;
	selected_thread = thread;
}

static int compare_address(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct code *code = element;
	return address < code->start ? -1 : address - code->start >= code->size;
}

static struct code *code_at(uint64_t address)
{
	return bsearch(&address, selected->codes, selected->num_codes, sizeof(struct code),
		       compare_address);
}

bool memory_is_code(uint64_t address)
{
	const struct code *code = code_at(address);
	return code && code->module;
}

// The kernel copies no device's memory, nor the vDSO's clocks. But ours show the same time.
const uint8_t *memory_fetch(struct memory *memory, uint64_t number)
{
	uint8_t *room = memory_room(memory);
	if (!room)
		return NULL;
	if (proc_copy(selected_thread, number * PAGE_BYTES, room, PAGE_BYTES))
		return memory->copies[memory->num_copies++];
	uint64_t below = selected->vdso / PAGE_BYTES - number;
	const void *own = as_pointer(getauxval(AT_SYSINFO_EHDR) - below * PAGE_BYTES);
	// The kernel reads the new mask before it sees that the request means nothing.
	return below <= CLOCK_PAGES &&
			       syscall(SYS_rt_sigprocmask, -1, own, 0, KERNEL_MASK_BYTES) != 0 &&
			       errno == EINVAL
		       ? own
		       : NULL;
}

static bool is_current(uint64_t address, uint64_t burst)
{
	struct code *code = code_at(address);
	if (!code || code->checked == burst)
		return code;
	code->checked = burst;
	selected->ran_elsewhere |= !code->module;
	return !code->module || (build_at(selected_thread, code->base) == code->build &&
				 name_at(selected_thread, code) == code->name);
}

static uint64_t place_of(uint64_t address)
{
	const struct code *code = code_at(address);
	return code && code->module ? rk_place(code->module, address - code->bias) : 0;
}

void space_place(struct rk_channel *channel, struct rk_burst *burst)
{
	static uint64_t number;
	bool current = is_current(burst->start, ++number);
	for (uint32_t i = 0; current && i < burst->length; i++)
		current = is_current(burst->branches[i].to, number);
	if (!current)
		read_mappings(selected, selected_thread, channel);
	burst->start = place_of(burst->start);
	for (uint32_t i = 0; i < burst->length; i++) {
		burst->branches[i].from = place_of(burst->branches[i].from);
		burst->branches[i].to = place_of(burst->branches[i].to);
	}
	burst->stop = place_of(burst->stop);
}
