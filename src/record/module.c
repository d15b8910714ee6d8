#include "record/module.h"

#include "base/file.h"
#include "record/channel.h"

#include <fcntl.h>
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
