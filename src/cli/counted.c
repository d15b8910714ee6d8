#include "cli/counted.h"

#include "cli/inputs.h"

struct open_files {
	struct rk_profile_file *data;
	uint32_t len;
};

static void close_files(struct open_files *files)
{
	rk_each (file, files)
		rk_profile_close(file);
}

struct rk_error *cli_counted_read(struct cli_args *args, const struct rk_counted *first,
				  struct cli_counted *out)
{
	uint32_t count = args->operands.len;
	const char *binary = cli_required(args, FLAG_BINARY),
		   *directory = cli_value(args, FLAG_SRC);
	struct rk_counted *files = rk_arena_array(&args->arena, struct rk_counted, count);
	RK_CLEANUP(close_files)
	struct open_files open = {rk_arena_array(&args->arena, struct rk_profile_file, count), 0};
	files[0] = *first;
	for (uint32_t i = 1; i < count; i++) {
		struct rk_profile_file *file = &open.data[open.len++];
		RK_TRY(rk_profile_open(args->operands.data[i], file));
		RK_TRY(rk_counted_parse(&args->arena, file->path, file->bytes, &files[i]));
	}
	bool lines = first->header.mode == RK_COUNTED_PATHS || directory ||
		     cli_value(args, FLAG_FUNCTION);
	struct rk_tree sources;
	RK_TRY(cli_open_build(args, lines ? RK_WITH_DEBUG : RK_CODE_ONLY, &out->binary, &sources));
	RK_TRY(rk_counted_read(&out->binary, files, count, &out->profile));
	if (!out->profile.functions.len)
		return rk_error_new("%s has no counts: nothing that was instrumented ran, or no "
				    "sample was taken",
				    first->path);
	RK_TRY(rk_snapshot_take(&out->profile.flow, &sources, &out->snapshot));
	if (directory)
		cli_warn_of_snapshot(&out->snapshot, binary, directory);
	return NULL;
}

void cli_counted_close(struct cli_counted *counted)
{
	rk_binary_close(&counted->binary);
}
