#include "compile/toolchain.h"

#include "base/process.h"

#include <stdlib.h>

const char *const rk_family_names[RK_NUM_FAMILIES] = {"gcc", "clang"};

static long macro_value(const char *definitions, const char *name)
{
	RK_SCRATCH scratch = {0};
	const char *start = rk_format(&scratch, "#define %s ", name),
		   *at = strstr(definitions, start);
	return at ? strtol(at + strlen(start), NULL, 10) : -1;
}

struct rk_error *rk_toolchain_identify(struct rk_arena *arena, const char *program,
				       const char *directory, struct rk_toolchain *out)
{
	static const char *const macros[RK_NUM_FAMILIES][3] = {
		{"__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"},
		{"__clang_major__", "__clang_minor__", "__clang_patchlevel__"}};
	struct rk_process process = {
		(const char *[]){program, "-dM", "-E", "-xc", "/dev/null", NULL}, directory,
		.capture = true, .time_limit = 60};
	struct rk_process_result result;
	RK_TRY(rk_process_check(arena, &process, &result));
	const char *text = result.out.data;
	out->family = macro_value(text, macros[RK_CLANG][0]) > 0 ? RK_CLANG : RK_GCC;
	const char *const *names = macros[out->family];
	if (macro_value(text, names[0]) <= 0)
		return rk_error_new("%s is neither gcc nor clang", program);
	out->version = rk_format(arena, "%ld.%ld.%ld", macro_value(text, names[0]),
				 macro_value(text, names[1]), macro_value(text, names[2]));
	return NULL;
}
