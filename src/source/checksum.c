#include "source/checksum.h"

struct check {
	struct rk_source_file *files;
	const struct rk_str *checksums;
	const uint32_t *items;
};

static bool has_checksum(struct rk_str bytes, struct rk_str checksum)
{
	struct rk_md5 md5 = rk_str_md5(bytes);
	return rk_str_equal((struct rk_str){md5.bytes, sizeof(md5.bytes)}, checksum);
}

// The text as a checkout with other settings would hold it.
static struct rk_str respell(struct rk_arena *arena, struct rk_str bytes, bool with_mark,
			     bool with_return)
{
	char *start = rk_arena_array(arena, char, 2 * bytes.len + 4),
	     *end = stpcpy(start, with_mark ? "\xef\xbb\xbf" : "");
	bytes = rk_str_skip_bom(bytes);
	for (size_t i = 0; i < bytes.len; i++) {
		if (bytes.data[i] == '\r' && i + 1 < bytes.len && bytes.data[i + 1] == '\n')
			continue;
		if (bytes.data[i] == '\n' && with_return)
			*end++ = '\r';
		*end++ = bytes.data[i];
	}
	return (struct rk_str){start, (size_t)(end - start)};
}

static void verify(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct check *check = context;
	struct rk_source_file *file = &check->files[check->items[item]];
	struct rk_str checksum = check->checksums[check->items[item]];
	file->differs = !has_checksum(file->bytes, checksum);
	for (unsigned way = 0; way < 4 && file->differs; way++) {
		RK_SCRATCH scratch = {0};
		file->differs =
			!has_checksum(respell(&scratch, file->bytes, way & 2, way & 1), checksum);
	}
}

bool rk_checksum_is_known(struct rk_str checksum)
{
	static const struct rk_md5 zeros;
	return checksum.len && !rk_str_equal(checksum, (struct rk_str){zeros.bytes, sizeof(zeros)});
}

void rk_sources_verify(struct rk_pool *pool, struct rk_source_file *files,
		       const struct rk_str *checksums, uint32_t num_files)
{
	RK_SCRATCH scratch = {0};
	rk_ids items = {0};
	for (uint32_t i = 0; i < num_files; i++)
		if (files[i].relative && rk_checksum_is_known(checksums[i]))
			rk_push(&scratch, &items, i);
	if (items.len)
		rk_pool_run(pool, "checking sources", items.len, verify,
			    &(struct check){files, checksums, items.data});
}
