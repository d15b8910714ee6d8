#include "read_as.h"
#include "records_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile;
	if (read_as(&rk_aggregated, (struct rk_str){(const char *)data, size}, &profile))
		check_records(NULL, &profile.records);
	return 0;
}
