#include "record/parts.h"

#include "base/file.h"
#include "base/process.h"

#include <unistd.h>

struct rk_error *rk_record_part_folder(struct rk_arena *arena, const char *name, const char **out)
{
	*out = rk_own_directory(arena);
	if (!rk_is_file(rk_path_join(arena, *out, name)))
		*out = rk_path_join(arena, *out, RK_LIBRARY_FOLDER);
	const char *path = rk_path_join(arena, *out, name);
	return access(path, R_OK) == 0
		       ? NULL
		       : rk_error_errno("recording needs %s; install rekindle again", path);
}
