// What is accepted must be plain samples that a raw recording can hold.
#include "model/modules.h"

#include "read_as.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile, again = {0};
	if (!read_as(&rk_pprof, (struct rk_str){(const char *)data, size}, &profile))
		return 0;
	if (!profile.records.samples || !profile.records.event)
		abort();
	profile.format = &rk_raw;
	if (rk_records_modules(&profile.arena, &profile.records).len &&
	    !read_as(&rk_raw, write_back(&profile), &again))
		abort();
	return 0;
}
