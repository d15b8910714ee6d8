#include "arch/processor.h"

#include <cpuid.h>

bool rk_flag_may_fuse(struct rk_str flag)
{
	return rk_str_starts(flag, "-mfma") || rk_str_starts(flag, "-mavx512") ||
	       (rk_str_starts(flag, "-march=") && !rk_str_is(flag, "-march=x86-64") &&
		!rk_str_is(flag, "-march=x86-64-v2"));
}

bool rk_flag_widens_floats(struct rk_str flag)
{
	return rk_str_is(flag, "-m32") ||
	       (rk_str_starts(flag, "-mfpmath=") && !rk_str_is(flag, "-mfpmath=sse"));
}

bool rk_flag_selects_target(struct rk_str flag)
{
	return rk_str_among(flag, "-march=* -mtune=* -msse* -mssse3* -mavx* -mfma* -mbmi* -mf16c* "
				  "-mpopcnt* -mlzcnt* -maes* -msha* -mpclmul*");
}

const char *rk_processor_name(struct rk_arena *arena)
{
	unsigned brand[13] = {0}, version = 0, unused;
	for (size_t i = 0; i < 3; i++)
		__get_cpuid(0x80000002 + (unsigned)i, &brand[4 * i], &brand[4 * i + 1],
			    &brand[4 * i + 2], &brand[4 * i + 3]);
	__get_cpuid(1, &version, &unused, &unused, &unused);
	struct rk_str name = rk_str((const char *)brand + strspn((const char *)brand, " "));
	while (rk_str_ends(name, " "))
		name.len--;
	return rk_format(arena, "%.*s (family %u, model %u)", RK_STR_ARG(name),
			 (version >> 8 & 15) + (version >> 20 & 255),
			 (version >> 4 & 15) | (version >> 12 & 0xf0));
}
