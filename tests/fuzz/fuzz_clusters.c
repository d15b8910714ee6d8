// What is accepted must be stable when it is written and read again.
#include "read_as.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile first, again = {0};
	if (!read_as(&rk_propeller_clusters, (struct rk_str){(const char *)data, size}, &first))
		return 0;
	struct rk_str written = write_back(&first);
	if (!read_as(&rk_propeller_clusters, written, &again) ||
	    !rk_str_equal(written, write_back(&again)))
		abort();
	return 0;
}
