// The module with the most samples is often not the one that the user is after. It may be the shell
// of a script, the interpreter of a test's client, or the C library. So samples count for less in a
// library, in a file of the system, and in one that has no symbols.
#include "record/choice.h"

#include "base/file.h"

// How many of a module's samples count as one.
#define IN_LIBRARY 32.0
#define IN_SYSTEM_PROGRAM 8.0
#define IN_SYSTEM_LIBRARY 1024.0
#define WITHOUT_SYMBOLS 8.0
#define WITHOUT_SYMBOLS_IN_SYSTEM 128.0

static bool is_of_the_system(const char *path)
{
	return rk_str_among(rk_str(path), "/usr/bin/* /usr/sbin/* /usr/lib* /bin/* /sbin/* /lib*");
}

static double claim_of(const struct rk_module *module)
{
	if (strcmp(module->path, RK_VDSO) == 0)
		return 0;
	bool is_system = is_of_the_system(module->path);
	double claim = (double)module->samples / (module->is_program ? 1 : IN_LIBRARY);
	if (is_system)
		claim /= module->is_program ? IN_SYSTEM_PROGRAM : IN_SYSTEM_LIBRARY;
	if (module->is_unreadable)
		claim /= is_system ? WITHOUT_SYMBOLS_IN_SYSTEM : WITHOUT_SYMBOLS;
	return claim;
}

static uint32_t earliest_build(const struct rk_tally *tally, uint32_t module)
{
	for (uint32_t m = 0; module && m < tally->modules.len; m++) {
		const struct rk_module *other = &tally->modules.data[m];
		if (other->samples && !other->is_unreadable &&
		    strcmp(other->path, tally->modules.data[module - 1].path) == 0)
			return m + 1;
	}
	return module;
}

uint32_t rk_choose_busiest(const struct rk_tally *tally)
{
	uint32_t best = 0;
	double most = 0;
	for (uint32_t m = 0; m < tally->modules.len; m++) {
		double claim = claim_of(&tally->modules.data[m]);
		if (claim > most) {
			most = claim;
			best = m + 1;
		}
	}
	return earliest_build(tally, best);
}

// The loader's name for a library is often a link to it.
bool rk_is_called(const char *path, const char *wanted)
{
	size_t len = strlen(wanted);
	const char *name = rk_path_base(path);
	return strcmp(wanted, path) == 0 || rk_is_same_file(wanted, path) ||
	       (strncmp(name, wanted, len) == 0 &&
		(!name[len] || (name[len] == '.' && strstr(wanted, ".so"))));
}

uint32_t rk_choose_named(const struct rk_tally *tally, const char *name, uint32_t chosen)
{
	for (uint32_t m = 0; !chosen && m < tally->modules.len; m++)
		if (rk_is_called(tally->modules.data[m].path, name))
			chosen = m + 1;
	return earliest_build(tally, chosen);
}
