#include "layout/block_map.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_block_map map = {0};
	struct rk_error *err =
		rk_block_map_parse(&arena, (struct rk_str){(const char *)data, size}, &map);
	if (err)
		rk_error_free(err);
	for (uint32_t f = 0; f < map.functions.len; f++)
		if (!map.functions.data[f].len ||
		    rk_map_get(&map.by_address, map.functions.data[f].data->address) != f)
			abort();
	return 0;
}
