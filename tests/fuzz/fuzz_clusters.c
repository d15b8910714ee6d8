#include "formats/layout_text.h"
#include "layout/clusters.h"

#include <stdlib.h>

// Parses and writes. The result is empty if the text is refused.
static struct rk_str rewrite(struct rk_arena *arena, struct rk_str text)
{
	struct rk_clusters clusters;
	struct rk_error *err = rk_clusters_parse(arena, "input", text, &clusters);
	if (err) {
		rk_error_free(err);
		return rk_str("");
	}
	char *data;
	size_t len;
	FILE *stream = rk_must(open_memstream(&data, &len));
	rk_clusters_write(stream, &clusters);
	fclose(stream);
	struct rk_str written = {rk_str_dup(arena, (struct rk_str){data, len}), len};
	free(data);
	return written;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH arena = {0};
	struct rk_str text = {(const char *)data, size};
	rk_clusters_detect(text);
	struct rk_str written = rewrite(&arena, text);
	if (written.len && !rk_str_equal(written, rewrite(&arena, written)))
		abort();
	return 0;
}
