// The input is a .gcno file, and after it perhaps its dump.
#include "formats/gcc/gcno.h"
#include "notes_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char heading[] = "\n;; Function ";
	static struct rk_pool pool;
	rk_pool_init(&pool, 1, NULL);
	struct rk_str all = {(const char *)data, size};
	const uint8_t *dump = size ? memmem(data, size, heading, strlen(heading)) : NULL;
	size_t end = dump ? (size_t)(dump - data) : size;
	struct rk_notes part;
	const char *directory;
	check_notes(&pool,
		    rk_gcno_parse(&rk_pool_caller(&pool)->arena, rk_str_head(all, end),
				  rk_str_skip(all, end), &part, &directory),
		    &part);
	rk_pool_deinit(&pool);
	return 0;
}
