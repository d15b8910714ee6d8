#include "binary/translation.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_translation table;
	struct rk_error *err =
		rk_translation_parse(&arena, (struct rk_str){(const char *)data, size}, &table);
	for (uint32_t i = 0; !err && i < table.pieces.len; i++)
		rk_each (mark, &table.pieces.data[i].landmarks)
			if (rk_piece_landmark(&table.pieces.data[i], mark->output)->output !=
			    mark->output)
				abort();
	rk_error_free(err);
	return 0;
}
