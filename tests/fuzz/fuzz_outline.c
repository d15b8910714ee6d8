#include "source/outline.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_text text = rk_text_split(&arena, (struct rk_str){(const char *)data, size});
	struct rk_text code = rk_text_without_comments(&arena, &text);
	struct rk_outline outline = rk_outline_find(&arena, &code);
	if (code.num_lines != text.num_lines)
		abort();
	rk_each (definition, &outline.list)
		if (definition->first > definition->last || definition->last > code.num_lines ||
		    &outline.list.data[rk_outline_at(&outline, definition->first)] != definition)
			abort();
	return 0;
}
