#include "lines_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_str bytes = {(const char *)data, size};
	struct rk_line_profile profile = {0};
	if (rk_afdo_detect(bytes))
		check_samples(rk_afdo_parse(&arena, bytes, &profile), &profile);
	return 0;
}
