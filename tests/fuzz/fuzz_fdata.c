#include "formats/fdata_sum.h"

#include "records_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_str text = {(const char *)data, size};
	if (size && memchr(data, 0, size))
		return 0;
	struct rk_records records;
	struct rk_error *err = rk_fdata_parse(&arena, "input", text, &records);
	// What merging takes without the parser, the parser takes too, with the same counts.
	struct rk_fdata_sum sum = {0};
	if (rk_fdata_sum_add(&arena, &sum, &records, text, 1)) {
		struct rk_sum quick = {0}, parsed = {0};
		rk_sum_add(&arena, &quick, rk_fdata_sum_finish(&sum), 1);
		rk_sum_add(&arena, &parsed, &records, 1);
		if (err || quick.records.list.len != parsed.records.list.len)
			abort();
		for (uint32_t r = 0; r < parsed.records.list.len; r++)
			if (quick.records.list.data[r].count != parsed.records.list.data[r].count)
				abort();
	}
	check_records(err, &records);
	return 0;
}
