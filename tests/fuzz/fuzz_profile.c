// Decompression and the detection of formats.
#include "formats/open.h"

#include "records_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_CLEANUP(rk_profile_file_close)
	struct rk_profile_file file = {"input", .bytes = {(const char *)data, size}};
	RK_CLEANUP(rk_profile_close) struct rk_profile profile = {0};
	struct rk_error *err = rk_profile_file_identify(&file);
	check_records(err ? err : rk_profile_read(&file, &profile), &profile.records);
	return 0;
}
