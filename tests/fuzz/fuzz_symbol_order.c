#include "formats/layout_text.h"
#include "layout/link_order.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_str text = {(const char *)data, size};
	rk_symbol_order_detect(text);
	rk_names symbols;
	struct rk_error *err = rk_symbol_order_parse(&arena, "input", text, &symbols);
	if (err) {
		rk_error_free(err);
		return 0;
	}
	rk_each (symbol, &symbols)
		if (!**symbol || strchr(*symbol, '\n') ||
		    rk_name_owner(*symbol).len > strlen(*symbol))
			abort();
	return 0;
}
