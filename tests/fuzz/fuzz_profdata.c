// What is accepted must be stable when it is written and read again.
#include "formats/profdata.h"

#include <stdlib.h>

static struct rk_str rewrite(struct rk_arena *arena, struct rk_str bytes)
{
	struct rk_counter_profile profile;
	struct rk_error *err = rk_profdata_parse(arena, "input", bytes, &profile);
	rk_error_free(err);
	return err ? (struct rk_str){0} : rk_profdata_encode(arena, &profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH scratch = {0};
	struct rk_str once = rewrite(&scratch, (struct rk_str){(const char *)data, size});
	if (once.len && rewrite(&scratch, once).len != once.len)
		abort();
	return 0;
}
