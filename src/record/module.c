#include "record/module.h"

#include "base/file.h"
#include "record/channel.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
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
	// A process's program is reached through a link, whose own name says nothing.
	char real[PATH_MAX] = "";
	bool is_link = rk_str_starts(rk_str(module->path), "/proc/") &&
		       readlink(module->path, real, sizeof(real) - 1) > 0;
	module->name = rk_str_dup(arena, rk_str(rk_path_base(is_link ? real : module->path)));
	module->identity.id = "";
	int file = open_file(module->path);
	if (holds_build(module, file))
		identify_by_file(arena, module, file);
	if (file >= 0)
		close(file);
}

void rk_module_identify_in(struct rk_arena *arena, struct rk_module *module, pid_t process,
			   uint64_t address)
{
	if (rk_identity_is_known(&module->identity) || module->segments.len)
		return;
	RK_SCRATCH scratch = {0};
	int memory = open(rk_format(&scratch, "/proc/%d/mem", process), O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return;
	uint8_t start[RK_MARKED_BYTES];
	if (pread(memory, start, sizeof(start), (off_t)address) == sizeof(start))
		identify_by_start(arena, module, start);
	close(memory);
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
	int file = open_file(module->path);
	if (holds_build(module, file))
		module->file = file;
	else if (file >= 0)
		close(file);
	return module->file;
}

bool rk_module_was_replaced(const struct rk_module *module)
{
	return module->build && rk_module_build_at(module->path) != module->build;
}

void rk_module_close(struct rk_module *module)
{
	if (module->file)
		close(module->file);
	module->file = 0;
}

const char *rk_module_reachable(struct rk_arena *arena, pid_t pid, const char *path,
				bool is_program)
{
	const char *theirs = is_program ? rk_format(arena, "/proc/%d/exe", pid)
					: rk_format(arena, "/proc/%d/root%s", pid, path);
	struct stat real, ours;
	if (stat(theirs, &real) != 0 ||
	    (stat(path, &ours) == 0 && ours.st_dev == real.st_dev && ours.st_ino == real.st_ino))
		return path;
	return theirs;
}
