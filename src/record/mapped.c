#include "record/mapped.h"

#include "formats/perf_maps.h"
#include "record/channel.h"

#include <stdlib.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum {
	UNKNOWN_BUILD = 2 // is that of no file, since marks are odd
};

// The path of a deleted file may hold another build now, or the same one again.
static struct rk_module module_at(struct rk_arena *arena, pid_t pid, const char *path,
				  bool is_program, uint64_t file_start)
{
	struct rk_str text = rk_str(path);
	bool is_deleted = rk_str_ends(text, DELETED) && !rk_perf_is_anonymous(text);
	text.len -= is_deleted ? strlen(DELETED) : 0;
	struct rk_module module = {.path = rk_str_dup(arena, text), .is_program = is_program};
	rk_module_locate(arena, &module, pid);
	module.build = is_deleted && !module.link
			       ? rk_module_build_in(pid, file_start) ?: UNKNOWN_BUILD
			       : rk_module_build_at(module.link ?: module.path);
	return module;
}

// A line is "55000-56000 r-xp 00001000 fe:00 7    /bin/app".
struct rk_error *rk_mapped_read(struct rk_arena *arena, pid_t pid, rk_mapped_list *out)
{
	*out = (rk_mapped_list){0};
	char program[RK_CHANNEL_PATH] = "";
	if (readlink(rk_format(arena, "/proc/%d/exe", pid), program, sizeof(program) - 1) < 0)
		return rk_error_errno("cannot find the program of process %d", pid);
	FILE *maps = fopen(rk_format(arena, "/proc/%d/maps", pid), "re");
	if (!maps)
		return rk_error_errno("cannot read the mappings of process %d", pid);
	struct rk_mapped code = {0};
	for (char line[RK_CHANNEL_PATH + 128], *at; fgets(line, sizeof(line), maps);) {
		line[strcspn(line, "\n")] = '\0';
		code.start = strtoull(line, &at, 16);
		code.size = strtoull(at + 1, &at, 16) - code.start;
		code.file_offset = strtoull(at + strlen(" r-xp"), NULL, 16);
		const char *path = strchr(at, '/');
		if (path && !code.file_offset)
			code.file_start = code.start;
		if (at[3] != 'x' || (!path && strstr(at, "[vsyscall]")))
			continue;
		if (path)
			code.module = module_at(arena, pid, path, strcmp(path, program) == 0,
						code.file_start);
		else
			code.module =
				(struct rk_module){.path = strstr(at, RK_VDSO) ? RK_VDSO : NULL};
		rk_push(arena, out, code);
	}
	fclose(maps);
	return NULL;
}
