#include "layout/names.h"

#include "read_as.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile profile;
	if (!read_as(&rk_symbol_order, (struct rk_str){(const char *)data, size}, &profile))
		return 0;
	rk_each (symbol, &profile.order.symbols)
		if (!**symbol || strchr(*symbol, '\n') ||
		    rk_name_owner(*symbol).len > strlen(*symbol))
			abort();
	return 0;
}
