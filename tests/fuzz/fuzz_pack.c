// A checksum would stop every mutation, so the input is also read as the columns inside a pack,
// each after a 16-bit length. What is accepted must be stable when it is written and read again.
#include "base/cursor.h"
#include "formats/pack_columns.h"

#include "read_as.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH scratch = {0};
	struct rk_str bytes = {(const char *)data, size}, columns[RK_NUM_COLUMNS],
		      again[RK_NUM_COLUMNS];
	struct rk_snapshot snapshot;
	RK_CLEANUP(rk_profile_close) struct rk_profile whole;
	read_as(&rk_pack, bytes, &whole);
	struct rk_cursor cursor = rk_cursor(bytes);
	for (int c = 0; c < RK_NUM_COLUMNS; c++)
		columns[c] = rk_cursor_bytes(&cursor, rk_cursor_uint(&cursor, 2));
	struct rk_error *err = rk_columns_decode(&scratch, columns, &snapshot);
	if (err) {
		rk_error_free(err);
		return 0;
	}
	rk_columns_encode(&scratch, &snapshot, columns);
	if (rk_columns_decode(&scratch, columns, &snapshot))
		abort();
	rk_columns_encode(&scratch, &snapshot, again);
	for (int c = 0; c < RK_NUM_COLUMNS; c++)
		if (!rk_str_equal(columns[c], again[c]))
			abort();
	return 0;
}
