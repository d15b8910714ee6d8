// What is accepted must be written in a form that reads back the same.
#include "formats/gcc/gcda.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_counter_profile first = {0}, second = {0};
	struct rk_error *err =
		rk_gcda_parse(&arena, (struct rk_str){(const char *)data, size}, "a.gcda", &first);
	if (!err && first.records.len) {
		struct rk_str bytes = rk_gcda_encode(&arena, &first).data->bytes;
		if (rk_gcda_parse(&arena, bytes, "a.gcda", &second) ||
		    second.records.len != first.records.len ||
		    !rk_str_equal(bytes, rk_gcda_encode(&arena, &second).data->bytes))
			abort();
	}
	rk_error_free(err);
	return 0;
}
