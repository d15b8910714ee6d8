#include "formats/llvm_notes.h"
#include "notes_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct rk_pool pool;
	rk_pool_init(&pool, 1, NULL);
	struct rk_str text = {(const char *)data, size};
	struct rk_notes part;
	check_notes(&pool, rk_llvm_notes_parse(&rk_pool_caller(&pool)->arena, "input", text, &part),
		    &part);
	rk_pool_deinit(&pool);
	return 0;
}
