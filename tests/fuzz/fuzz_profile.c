// Decompression and the detection of formats.
#include "formats/reader.h"

#include "records_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	struct rk_records records;
	struct rk_error *err =
		rk_profile_open_bytes("input", (struct rk_str){(const char *)data, size}, &file);
	check_records(err ? err : rk_profile_records(&arena, &file, &records), &records);
	return 0;
}
