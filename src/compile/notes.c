#include "compile/notes.h"

#include "base/file.h"
#include "base/process.h"
#include "compile/rerun.h"
#include "formats/gcc/gcno.h"
#include "formats/gcc/names.h"
#include "formats/llvm_notes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

// One run of a compiler: one that is still to be made, or one that left its notes.
struct unit {
	const struct rk_compile *compile; // or NULL
	const char *auxiliary_name;	  // gcc
	const char *path, *dump;	  // of the notes, and for gcc of its dump if there is one
	struct rk_notes notes;
};

struct job {
	const char *path;
	enum rk_family family;
	uint32_t counting;
	RK_VEC(struct unit) units;
	uint32_t *order;
	struct rk_error **errors; // by unit
	atomic_bool has_failed;
};

static struct rk_error *read_notes(struct rk_arena *arena, const struct job *job, struct unit *unit)
{
	RK_CLEANUP(rk_input_close) struct rk_input notes = {0}, dump = {0};
	RK_TRY(rk_input_open(unit->path, &notes));
	if (job->family == RK_CLANG)
		return rk_llvm_notes_parse(arena, unit->path, notes.bytes, &unit->notes);
	if (unit->dump && rk_is_file(unit->dump))
		RK_TRY(rk_input_open(unit->dump, &dump));
	const char *directory;
	RK_TRY(rk_error_wrap(
		rk_gcno_parse(arena, notes.bytes, dump.bytes, &unit->notes, &directory), "%s",
		unit->path));
	if (!dump.bytes.len && unit->notes.functions.len)
		return rk_error_new("%s has no dump beside it, which tells of calls and values; "
				    "build with -fdump-ipa-profile-details-lineno-asmname too",
				    unit->path);
	struct rk_note_unit *own = unit->notes.units.data;
	if (unit->compile) {
		const char *prefix = rk_compile_flag_value(unit->compile, "-fprofile-prefix-path=");
		own->source = unit->compile->path;
		own->key =
			rk_gcda_name(arena, unit->compile->directory, unit->auxiliary_name, prefix);
		const char *other = rk_gcda_name(arena, unit->compile->listed_directory,
						 unit->auxiliary_name, prefix);
		own->other_key = strcmp(other, own->key) == 0 ? NULL : other;
	} else {
		own->key = rk_gcda_name_of_notes(arena, directory, job->path, unit->path);
	}
	return NULL;
}

// The first of a compiler's messages that tells of an error, or else its first.
static struct rk_str first_complaint(struct rk_str messages)
{
	struct rk_str first = {0}, line;
	while (rk_str_next_line(&messages, &line)) {
		if (memmem(line.data, line.len, "error: ", strlen("error: ")))
			return line;
		first = first.len ? first : line;
	}
	return first;
}

static struct rk_error *compile_notes(struct rk_arena *arena, const struct job *job,
				      struct unit *unit)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_temporary_remove) struct rk_temporary folder = {0};
	RK_TRY(rk_temporary_make(&folder));
	const struct rk_compile *compile = unit->compile;
	struct rk_rerun rerun;
	if (job->family == RK_GCC)
		RK_TRY(rk_rerun_gcc(&scratch, compile, unit->auxiliary_name, folder.path, &rerun));
	else
		rerun = rk_rerun_clang(&scratch, compile, job->counting, folder.path);
	// A cache may stand in for the compiler under its name, and would not write the notes.
	struct rk_process process = {rerun.argv.data, compile->directory,
				     RK_WORDS("CCACHE_DISABLE=1", "LC_ALL=C",
					      rk_format(&scratch, "PWD=%s", compile->directory)),
				     .capture = true,
				     .until_written = rerun.stops_early ? folder.path : NULL};
	struct rk_process_result result;
	RK_TRY(rk_process_run(&scratch, &process, &result));
	if (result.status && !result.has_written) {
		struct rk_str complaint = first_complaint(result.err);
		return rk_error_new("it does not compile (status %d)%s%.*s; if the build generates "
				    "sources or headers, generate them first",
				    result.status, complaint.len ? ": " : "",
				    RK_STR_ARG(complaint));
	}
	rk_argv written = {0};
	RK_TRY(rk_folder_find(arena, folder.path, job->family == RK_GCC ? RK_GCC_NOTES : ".ll",
			      &written));
	if (!written.len)
		return rk_error_new("%s wrote no notes for it", compile->argv.data[0]);
	unit->path = written.data[0];
	unit->dump = rk_path_join(arena, folder.path, RK_GCC_DUMP);
	return read_notes(arena, job, unit);
}

static void load_unit(void *context, struct rk_worker *worker, uint32_t item)
{
	struct job *job = context;
	if (job->has_failed)
		return;
	struct unit *unit = &job->units.data[job->order[item]];
	job->errors[item] = unit->compile ? rk_error_wrap(compile_notes(&worker->arena, job, unit),
							  "%s", unit->compile->path)
					  : read_notes(&worker->arena, job, unit);
	if (job->errors[item])
		job->has_failed = true;
}

// Each program is asked once.
static struct rk_error *identify(struct rk_arena *arena, const rk_compiles *compiles,
				 enum rk_family *out)
{
	static const long oldest[RK_NUM_FAMILIES] = {[RK_GCC] = 12, [RK_CLANG] = 18};
	struct rk_strings asked = {0};
	rk_each (compile, compiles) {
		const char *program = compile->argv.data[0];
		if (!rk_is_directory(compile->directory))
			return rk_error_new(
				"its commands run in %s, which does not exist; configure "
				"the build again",
				compile->directory);
		if (rk_strings_find(&asked, rk_str(program)) != RK_NONE)
			continue;
		struct rk_toolchain compiler;
		RK_TRY(rk_toolchain_identify(arena, program, compile->directory, &compiler));
		if (strtol(compiler.version, NULL, 10) < oldest[compiler.family])
			return rk_error_new("%s is %s %s, but notes need %ld or later", program,
					    rk_family_names[compiler.family], compiler.version,
					    oldest[compiler.family]);
		if (asked.text.len && compiler.family != *out)
			return rk_error_new("it uses both %s and %s, which cannot share a profile",
					    asked.text.data[0], program);
		*out = compiler.family;
		rk_strings_add(arena, &asked, rk_str(program));
	}
	return NULL;
}

// A key for where a command's result goes.
static uint64_t destination(const struct rk_compile *compile, const char *name)
{
	return rk_mix(rk_str_hash(rk_str(compile->directory)),
		      rk_str_hash(rk_str(name ? name : "")));
}

// A command that a database lists again makes the same object, so the last one counts.
static struct rk_error *list_commands(struct rk_arena *arena, struct job *job)
{
	rk_compiles compiles = {0};
	RK_TRY(rk_compiles_read(arena, job->path, &compiles));
	if (!compiles.len)
		return rk_error_new("%s lists no C or C++ source; with bear, clean the build first",
				    job->path);
	RK_TRY(rk_error_wrap(identify(arena, &compiles, &job->family), "%s", job->path));
	struct rk_map first_source = {0}, shared = {0}, objects = {0};
	for (uint32_t i = 0; i < compiles.len; i++) {
		const struct rk_compile *compile = &compiles.data[i];
		uint64_t output = destination(compile, rk_compile_flag_value(compile, "-o"));
		if (strcmp(compiles.data[rk_map_add(arena, &first_source, output, i)].path,
			   compile->path) != 0)
			rk_map_number(arena, &shared, output);
	}
	rk_each (compile, &compiles) {
		if (rk_compile_makes_header(compile))
			continue;
		uint64_t output = destination(compile, rk_compile_flag_value(compile, "-o"));
		const char *name = rk_gcc_auxiliary_name(arena, compile,
							 rk_map_get(&shared, output) == RK_NONE);
		uint64_t object =
			destination(compile, job->family == RK_GCC ? name
								   : rk_format(arena, "%s %s", name,
									       compile->path));
		uint32_t at = rk_map_number(arena, &objects, object);
		if (at == job->units.len)
			rk_push(arena, &job->units, (struct unit){0});
		job->units.data[at] = (struct unit){compile, .auxiliary_name = name};
	}
	return NULL;
}

// gcc names the dump that goes with e.gcno as in e.c.069i.profile.
static struct rk_error *find_dumps(struct rk_arena *arena, struct job *job)
{
	rk_argv dumps = {0};
	RK_TRY(rk_folder_find(arena, job->path, "i.profile", &dumps));
	struct rk_map by_notes = {0};
	for (uint32_t i = 0; i < dumps.len; i++) {
		struct rk_str stem = rk_str(dumps.data[i]);
		for (int suffixes = 3; suffixes && stem.len;)
			suffixes -= stem.data[--stem.len] == '.';
		rk_map_add(arena, &by_notes,
			   rk_str_hash(rk_str(rk_format(arena, "%.*s.gcno", RK_STR_ARG(stem)))), i);
	}
	rk_each (unit, &job->units) {
		uint32_t at = rk_map_get(&by_notes, rk_str_hash(rk_str(unit->path)));
		unit->dump = at == RK_NONE ? NULL : dumps.data[at];
	}
	return NULL;
}

static struct rk_error *list_files(struct rk_arena *arena, struct job *job)
{
	rk_argv paths = {0};
	RK_TRY(rk_folder_find(arena, job->path, ".gcno", &paths));
	job->family = paths.len ? RK_GCC : RK_CLANG;
	if (!paths.len)
		RK_TRY(rk_folder_find(arena, job->path, ".ll", &paths));
	if (!paths.len)
		return rk_error_new(
			"%s holds neither compile_commands.json nor a compiler's notes; "
			"CMake writes the former with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, "
			"and bear does for make",
			job->path);
	rk_each (path, &paths)
		rk_push(arena, &job->units, (struct unit){.path = *path});
	return job->family == RK_GCC ? find_dumps(arena, job) : NULL;
}

static uint32_t *largest_first(struct rk_arena *arena, const struct job *job)
{
	rk_keys sized = {0};
	for (uint32_t i = 0; i < job->units.len; i++) {
		const struct unit *unit = &job->units.data[i];
		struct stat info = {0};
		stat(unit->compile ? unit->compile->path : unit->path, &info);
		rk_push(arena, &sized, rk_pair((uint32_t)RK_MIN(info.st_size, INT32_MAX), i));
	}
	return rk_largest_first(arena, &sized);
}

struct rk_error *rk_notes_load(struct rk_arena *arena, struct rk_pool *pool, const char *path,
			       uint32_t counting, struct rk_notes *out)
{
	struct job job = {path, .counting = counting};
	bool has_commands = !rk_is_directory(path) ||
			    rk_is_file(rk_path_join(arena, path, "compile_commands.json"));
	RK_TRY(has_commands ? list_commands(arena, &job) : list_files(arena, &job));
	job.order = largest_first(arena, &job);
	job.errors = rk_arena_array(arena, struct rk_error *, job.units.len);
	rk_pool_run(pool, has_commands ? "compiling notes" : "reading notes", job.units.len,
		    load_unit, &job);
	RK_TRY(rk_error_first(job.errors, job.units.len));
	*out = (struct rk_notes){0};
	rk_each (unit, &job.units)
		RK_TRY(rk_error_wrap(rk_notes_join(arena, out, &unit->notes), "%s", path));
	out->path = path;
	if (!out->functions.len)
		return rk_error_new("the notes of %s hold no function", path);
	return NULL;
}
