#include "formats/perf_script.h"

#include "records_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_str text = {(const char *)data, size};
	struct rk_records records;
	rk_perf_script_detect(text);
	check_records(rk_perf_script_parse(&arena, "input", text, &records), &records);
	return 0;
}
