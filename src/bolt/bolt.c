#include "bolt/bolt.h"

#include "base/folder.h"
#include "bolt/input.h"
#include "trial/supervisor.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#define VERSION_SECONDS 60 // to wait for an answer to --version
#define INSTALL "install the package bolt-22 or bolt-19, or give --bolt PATH"

enum {
	OLDEST_VERSION = 18 // the first with -reorder-functions=cdsort
};

// docs/benchmarks/optimize.md compares the flags of the layout with others. BOLT's note would hold
// the names of our temporary files, and so make the output differ from run to run.
#define STANDARD_FLAGS \
	"-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold " \
	"-split-eh -enable-bat -bolt-info=0"

// The major version is 0 if the program does not tell it.
static struct rk_error *ask_version(const char *bolt, unsigned long *major)
{
	RK_SCRATCH scratch = {0};
	struct rk_launch launch = {(const char *[]){bolt, "--version", NULL},
				   .time_limit = VERSION_SECONDS};
	struct rk_run run;
	RK_TRY(rk_supervise(&scratch, &launch, &run));
	if (!rk_run_succeeded(&run))
		return rk_error_new("%s --version %s", bolt, rk_run_failure(&scratch, &run));
	const char *at = strstr(run.out.data, "LLVM version ");
	*major = at ? strtoul(at + strlen("LLVM version "), NULL, 10) : 0;
	return NULL;
}

static int is_called_bolt(const struct dirent *entry)
{
	return fnmatch("llvm-bolt?(-+([0-9.]))", entry->d_name, FNM_EXTMATCH) == 0;
}

// Among equals, the first in PATH wins.
static const char *newest_in_path(struct rk_arena *arena, unsigned long *newest)
{
	const char *found = NULL, *list = getenv("PATH");
	char *rest = rk_str_dup(arena, rk_str(list ? list : "/usr/bin"));
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		struct dirent **entries = NULL;
		int count = scandir(folder, &entries, is_called_bolt, alphasort);
		for (int i = 0; i < count; i++) {
			const char *path = rk_format(arena, "%s/%s", folder, entries[i]->d_name);
			free(entries[i]);
			unsigned long major = 0;
			if (!found || !rk_is_same_file(found, path))
				rk_error_free(ask_version(path, &major));
			if (major > *newest) {
				*newest = major;
				found = path;
			}
		}
		free(entries);
	}
	return found;
}

struct rk_error *rk_bolt_find(struct rk_arena *arena, const char *given, const char **out)
{
	unsigned long major = 0;
	if (given)
		RK_TRY(rk_error_wrap(ask_version(given, &major), "--bolt must name llvm-bolt"));
	*out = given ? given : newest_in_path(arena, &major);
	if (!*out)
		return rk_error_new("BOLT is not installed, or llvm-bolt is not in PATH; " INSTALL);
	if (major && major < OLDEST_VERSION)
		return rk_error_new("%s is BOLT %lu, and %d or later is needed; " INSTALL, *out,
				    major, OLDEST_VERSION);
	return NULL;
}

static const char *quoted(struct rk_arena *arena, const char *const *argv)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
	RK_VEC(char) text = {0};
	for (; *argv; argv++) {
		bool needs_quotes = !**argv || (*argv)[strspn(*argv, plain)];
		if (needs_quotes)
			rk_push(arena, &text, '\'');
		for (const char *c = *argv; *c; c++)
			for (const char *part = *c == '\'' ? "'\\''" : (char[]){*c, '\0'}; *part;
			     part++)
				rk_push(arena, &text, *part);
		if (needs_quotes)
			rk_push(arena, &text, '\'');
		rk_push(arena, &text, argv[1] ? ' ' : '\0');
	}
	return text.data;
}

// Warnings come before an error, and a crash's backtrace after it.
static struct rk_error *failure(const struct rk_bolt_job *job, struct rk_run run)
{
	RK_SCRATCH scratch = {0};
	struct rk_str line;
	for (struct rk_str rest = run.err; rk_str_next_line(&rest, &line);)
		if (rk_str_starts(line, "BOLT-ERROR"))
			run.err = line;
	return rk_error_new("BOLT failed on %s: it %s", job->input, rk_run_failure(&scratch, &run));
}

struct rk_error *rk_bolt_run(const struct rk_bolt_job *job)
{
	RK_SCRATCH scratch = {0};
	struct rk_bolt_input input;
	RK_TRY(rk_bolt_prepare_input(job->input, job->copy, &input));
	rk_argv argv = {0};
	rk_argv_add(&scratch, &argv,
		    RK_WORDS(job->bolt, input.path, "-data", job->profile, "-o", job->output));
	rk_argv_split(&scratch, &argv, STANDARD_FLAGS);
	// This would make any other file bind its imports at once, which changes how it loads.
	if (input.binds_now)
		rk_push(&scratch, &argv, "-plt=hot");
	if (input.has_debug)
		rk_push(&scratch, &argv, "-update-debug-sections");
	// Otherwise BOLT would write them among the user's object files.
	if (input.has_split_debug)
		rk_push(&scratch, &argv,
			rk_format(&scratch, "-dwarf-output-path=%s", job->split_folder));
	rk_each (flag, &job->flags)
		rk_push(&scratch, &argv, *flag);
	rk_push(&scratch, &argv, NULL);
	const char *command = quoted(&scratch, argv.data);
	job->announce("%s", command);
	struct rk_run run;
	RK_TRY(rk_supervise(&scratch, &(struct rk_launch){.argv = argv.data}, &run));
	RK_TRY(rk_file_save(job->log, rk_str(rk_format(&scratch, "%s\n%s%s", command, run.out.data,
						       run.err.data))));
	if (!rk_run_succeeded(&run))
		return failure(job, run);
	return rk_is_file(job->output)
		       ? NULL
		       : rk_error_new("%s succeeded, but wrote no binary", job->bolt);
}
