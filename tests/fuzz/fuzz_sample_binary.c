#include "samples_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_str bytes = {(const char *)data, size};
	struct rk_samples samples = {0};
	if (rk_sample_binary_detect(bytes))
		check_samples(rk_sample_binary_parse(&arena, bytes, &samples), &samples);
	return 0;
}
