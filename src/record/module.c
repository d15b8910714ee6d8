#include "record/module.h"

#include "base/file.h"
#include "record/channel.h"

#include <fcntl.h>
#include <unistd.h>

static int open_file(const char *path)
{
	return *path == '/' && rk_is_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static uint64_t build_in(int file)
{
	uint8_t start[RK_MARKED_BYTES] = {0};
	return pread(file, start, sizeof(start), 0) > 0 ? rk_build_mark(start) : 0;
}

uint64_t rk_module_build_at(const char *path)
{
	int file = open_file(path);
	if (file < 0)
		return 0;
	uint64_t build = build_in(file);
	close(file);
	return build;
}

static bool holds_build(const struct rk_module *module, int file)
{
	return file > 0 && (!module->build || build_in(file) == module->build);
}

// Returns -1 if the build is out of reach.
static int open_build(const struct rk_module *module)
{
	const char *ways[] = {module->link ?: "", module->path};
	for (size_t i = 0; i < RK_LENGTH(ways); i++) {
		int file = open_file(ways[i]);
		if (holds_build(module, file))
			return file;
		if (file >= 0)
			close(file);
	}
	return -1;
}

static bool read_start(pid_t process, uint64_t address, uint8_t out[RK_MARKED_BYTES])
{
	RK_SCRATCH scratch = {0};
	int memory = open(rk_format(&scratch, "/proc/%d/mem", process), O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return false;
	bool is_whole = pread(memory, out, RK_MARKED_BYTES, (off_t)address) == RK_MARKED_BYTES;
	close(memory);
	return is_whole;
}

uint64_t rk_module_build_in(pid_t process, uint64_t address)
{
	uint8_t start[RK_MARKED_BYTES];
	return read_start(process, address, start) ? rk_build_mark(start) : 0;
}

// `start` has RK_MARKED_BYTES. A file without section headers has only this to go by.
static void identify_by_start(struct rk_arena *arena, struct rk_module *module,
			      const uint8_t *start)
{
	if (!rk_build_mark(start))
		return;
	uint32_t len;
	const uint8_t *id = rk_find_build_id(start, &len);
	module->identity.id = rk_str_hex(arena, (struct rk_str){(const char *)id, len});
	Elf64_Ehdr header;
	memcpy(&header, start, sizeof(header));
	if (header.e_phentsize != sizeof(Elf64_Phdr) || header.e_phoff > RK_MARKED_BYTES ||
	    header.e_phnum > (RK_MARKED_BYTES - header.e_phoff) / sizeof(Elf64_Phdr))
		return;
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;
		memcpy(&segment, start + header.e_phoff + i * sizeof(segment), sizeof(segment));
		if (segment.p_type == PT_LOAD)
			rk_push(arena, &module->segments, segment);
	}
}

static void identify_by_file(struct rk_arena *arena, struct rk_module *module, int file)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	struct rk_error *err =
		rk_elf_open(&scratch, rk_format(&scratch, "/proc/self/fd/%d", file), &elf);
	uint8_t start[RK_MARKED_BYTES] = {0};
	if (!err)
		module->identity = rk_elf_identity(arena, &elf);
	else if (pread(file, start, sizeof(start), 0) > 0)
		identify_by_start(arena, module, start);
	GElf_Phdr segment;
	for (int i = 0; !err && gelf_getphdr(elf.handle, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			rk_push(arena, &module->segments, segment);
	rk_error_free(err);
}

void rk_module_identify(struct rk_arena *arena, struct rk_module *module)
{
	module->name = rk_path_base(module->path);
	module->identity.id = "";
	int file = open_build(module);
	if (file < 0)
		return;
	identify_by_file(arena, module, file);
	close(file);
}

void rk_module_identify_in(struct rk_arena *arena, struct rk_module *module, pid_t process,
			   uint64_t address)
{
	uint8_t start[RK_MARKED_BYTES];
	if (!rk_identity_is_known(&module->identity) && !module->segments.len &&
	    read_start(process, address, start))
		identify_by_start(arena, module, start);
}

uint64_t rk_module_address(const struct rk_module *module, uint64_t offset)
{
	rk_each (segment, &module->segments)
		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	return module->segments.len ? 0 : offset;
}

bool rk_module_hold(struct rk_module *module)
{
	if (module->file)
		return holds_build(module, module->file);
	int file = open_build(module);
	module->file = RK_MAX(file, 0);
	return module->file;
}

bool rk_module_was_replaced(const struct rk_module *module)
{
	return module->build && rk_module_build_at(module->path) != module->build;
}

const char *rk_module_source(struct rk_arena *arena, const struct rk_module *module)
{
	return rk_module_was_replaced(module) ? rk_format(arena, "/proc/self/fd/%d", module->file)
					      : module->path;
}

void rk_module_close(struct rk_module *module)
{
	if (module->file)
		close(module->file);
	module->file = 0;
}

static bool is_another_file(const char *theirs, const char *ours)
{
	return rk_is_file(theirs) && !rk_is_same_file(theirs, ours);
}

void rk_module_locate(struct rk_arena *arena, struct rk_module *module, pid_t pid)
{
	const char *inside = rk_format(arena, "/proc/%d/root%s", pid, module->path);
	const char *program = rk_format(arena, "/proc/%d/exe", pid);
	if (is_another_file(inside, module->path))
		module->path = inside;
	if (module->is_program && is_another_file(program, module->path))
		module->link = program;
}
