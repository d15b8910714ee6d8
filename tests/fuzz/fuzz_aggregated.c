#include "formats/aggregated.h"

#include "records_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_str text = {(const char *)data, size};
	struct rk_records records;
	rk_aggregated_detect(text);
	check_records(rk_aggregated_parse(&arena, "input", text, &records), &records);
	return 0;
}
