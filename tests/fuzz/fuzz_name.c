// The input is a symbol.
#include "binary/name.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH scratch = {0};
	const char *symbol = rk_str_dup(&scratch, (struct rk_str){(const char *)data, size});
	struct rk_name_parts parts = rk_name_split(&scratch, symbol);
	size_t len = parts.space.len + parts.base.len + parts.parameters.len + parts.suffix.len;
	if (len > strlen(rk_name_demangle(&scratch, symbol)) ||
	    rk_name_stem(symbol).len + parts.suffix.len != strlen(symbol) ||
	    !rk_name_key_of_symbol(symbol) || !rk_name_key_of_source(symbol))
		abort();
	rk_name_answers_to(symbol, 1, "main");
	return 0;
}
