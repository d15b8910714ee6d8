// The file that `perf record` writes. Only perf knows every form of it, so `perf script` reads it.
#include "base/file.h"
#include "base/process.h"
#include "formats/format.h"
#include "formats/perf_script.h"

static bool detect(struct rk_str bytes)
{
	return rk_str_starts(bytes, "PERFILE2");
}

static struct rk_error *ask_perf(struct rk_arena *arena, const char *path, const char *const *argv,
				 struct rk_str *out)
{
	struct rk_process_result result;
	RK_TRY(rk_error_wrap(
		rk_process_check(arena, &(struct rk_process){argv, .capture = true}, &result),
		"%s is perf's own data, which needs a perf that can read it", path));
	*out = result.out;
	return NULL;
}

struct rk_error *rk_perf_build_ids(struct rk_arena *arena, const char *path, struct rk_str *out)
{
	return ask_perf(arena, path,
			(const char *[]){"perf", "buildid-list", "--force", "-i", path, NULL}, out);
}

// Whether the events have branch stacks, and those hold every taken branch. `perf evlist` prints
// their kind as in "branch_sample_type: USER|ANY,". With --call-graph lbr they hold the calls that
// have not returned, and with a filter such as -j cond only some branches.
static bool has_branch_history(const char *events)
{
	static const char label[] = "branch_sample_type: ";
	bool found = false;
	for (const char *at = events; (at = strstr(at, label)); found = true) {
		RK_SCRATCH scratch = {0};
		at += strlen(label);
		const char *kinds = rk_format(&scratch, "|%.*s|", (int)strcspn(at, ", \n"), at);
		if (!strstr(kinds, "|ANY|") || strstr(kinds, "|CALL_STACK|") ||
		    strstr(kinds, "|IN_TX|"))
			return false;
	}
	return found;
}

static struct rk_error *parse(struct rk_arena *arena, const char *path, struct rk_str bytes,
			      struct rk_records *out)
{
	RK_CLEANUP(rk_input_close) struct rk_input plain = {0};
	if (rk_is_file(path))
		RK_TRY(rk_input_open(path, &plain));
	if (plain.bytes.len != bytes.len || !detect(plain.bytes))
		return rk_error_new("%s is perf's own data; give it as a plain file, neither piped "
				    "nor compressed",
				    path);
	RK_SCRATCH scratch = {0};
	struct rk_str events, text, ids;
	RK_TRY(rk_perf_build_ids(&scratch, path, &ids));
	RK_TRY(ask_perf(
		&scratch, path,
		(const char *[]){"perf", "evlist", "--force", "--verbose", "-i", path, NULL},
		&events));
	const char *fields = has_branch_history(events.data) ? "pid,ip,brstack" : "pid,event,ip";
	RK_TRY(ask_perf(&scratch, path,
			(const char *[]){"perf", "script", "--force", "--hide-call-graph",
					 "--show-mmap-events", "--show-task-events", "-F", fields,
					 "-i", path, NULL},
			&text));
	return rk_perf_script_parse(arena, path, text, ids, out);
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return parse(&out->arena, out->path, bytes, &out->records);
}

const struct rk_file_format rk_perf_data = {"perf-data",	"perf's own data",
					    "from perf record", RK_MODEL_RECORDS,
					    .detect = detect,	.read = read_profile};
