// A checksum would stop every mutation, so the input is also read as the content of one part. What
// is accepted must keep its modules when it is written, and be stable from then on.
#include "formats/raw.h"
#include "model/modules.h"

#include "read_as.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rk_str bytes = {(const char *)data, size};
	RK_CLEANUP(rk_profile_close)
	struct rk_profile whole, again = {0}, part = {"part", .format = &rk_raw};
	read_as(&rk_raw, bytes, &whole);
	struct rk_error *err = rk_raw_decode(&part.arena, bytes, &part.records);
	if (err) {
		rk_error_free(err);
		return 0;
	}
	struct rk_str written = write_back(&part);
	if (!written.len)
		return 0;
	if (!read_as(&rk_raw, written, &again) || !rk_str_equal(write_back(&again), written) ||
	    rk_records_modules(&again.arena, &again.records).len !=
		    rk_records_modules(&part.arena, &part.records).len)
		abort();
	return 0;
}
