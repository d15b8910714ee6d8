// The files that programs write after `rekindle instrument`. model/counted/layout.h has their
// bytes.
#include "formats/format.h"

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	struct rk_counted *file = rk_arena_new(&out->arena, struct rk_counted);
	bytes.data = rk_arena_clone(&out->arena, bytes.data, bytes.len);
	RK_TRY(rk_counted_parse(&out->arena, out->path, bytes, file));
	if (file->header.mode == RK_COUNTED_VALUES) {
		out->value_file = file;
	} else {
		out->model = RK_MODEL_RECORDS;
		out->records =
			(struct rk_records){out->path, .placing = RK_AT_COUNTERS, .counted = file};
	}
	return NULL;
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	rk_value_runs_write(to->stream, &profile->values);
	return NULL;
}

const struct rk_file_format rk_count_file = {
	"counts",
	"a count file",
	"from rekindle instrument; only value tables are written",
	RK_MODEL_VALUES,
	.detect = rk_counted_detect,
	.read = read_profile,
	.write = write_profile};
