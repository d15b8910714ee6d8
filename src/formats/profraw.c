// The raw profiles that instrumented programs write. Their layout changes with each release of
// LLVM, so llvm-profdata indexes them first.
#include "base/folder.h"
#include "base/process.h"
#include "formats/format.h"

#include <stdlib.h>

static bool detect(struct rk_str bytes)
{
	return rk_str_starts(bytes, "\x81rforpl\xff") || rk_str_starts(bytes, "\x81Rforpl\xff");
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	RK_TRY(rk_file_save(rk_path_join(&scratch, folder.path, "raw"), bytes));
	const char *tool = getenv("LLVM_PROFDATA"),
		   *indexed = rk_path_join(&scratch, folder.path, "indexed");
	const char *argv[] = {tool && *tool ? tool : "llvm-profdata",
			      "merge",
			      rk_path_join(&scratch, folder.path, "raw"),
			      "-o",
			      indexed,
			      NULL};
	struct rk_process_result result;
	RK_TRY(rk_error_wrap(
		rk_process_check(&scratch, &(struct rk_process){argv, .capture = true}, &result),
		"%s is a raw profile, which only its own compiler's llvm-profdata can read; "
		"put that on the PATH, or name it in the variable LLVM_PROFDATA",
		out->path));
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_peek(indexed, &input));
	return rk_profdata.read(input.bytes, out);
}

const struct rk_file_format rk_profraw = {
	"profraw",
	"an instrumented LLVM profile",
	"what a program built with clang -fprofile-generate writes",
	RK_MODEL_COUNTERS,
	.detect = detect,
	.read = read_profile};
