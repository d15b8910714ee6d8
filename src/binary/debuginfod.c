#include "binary/debuginfod.h"

#include "binary/identity.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <unistd.h>

bool rk_debuginfod_is_set(void)
{
	const char *servers = getenv(RK_SERVERS_VARIABLE);
	return servers && *servers;
}

const char *rk_debuginfod_fetch(struct rk_arena *arena, const char *id, enum rk_fetch what)
{
	unsigned char bytes[RK_MAX_BUILD_ID];
	size_t len = strlen(id) / 2;
	if (!rk_debuginfod_is_set() || !len || len > sizeof(bytes))
		return NULL;
	for (size_t i = 0; i < len; i++) {
		uint64_t byte;
		if (!rk_str_to_number((struct rk_str){id + 2 * i, 2}, 16, &byte))
			return NULL;
		bytes[i] = (unsigned char)byte;
	}
	char *no_places = "", *name = NULL;
	const Dwfl_Callbacks callbacks = {.debuginfo_path = &no_places};
	Dwfl *session = rk_must(dwfl_begin(&callbacks));
	Dwfl_Module *module = rk_must(dwfl_report_module(session, id, 0, 1));
	dwfl_module_report_build_id(module, bytes, len, 0);
	dwfl_report_end(session, NULL, NULL);
	Elf *elf = NULL;
	int file = what == RK_FETCH_CODE ? dwfl_build_id_find_elf(module, NULL, id, 0, &name, &elf)
					 : dwfl_standard_find_debuginfo(module, NULL, id, 0, NULL,
									NULL, 0, &name);
	char *real = file < 0 ? NULL : realpath(rk_format(arena, "/proc/self/fd/%d", file), NULL);
	const char *path = real ? rk_str_dup(arena, rk_str(real)) : NULL;
	free(real);
	free(name);
	elf_end(elf);
	if (file >= 0)
		close(file);
	dwfl_end(session);
	return path;
}
