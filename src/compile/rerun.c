#include "compile/rerun.h"

#include "base/file.h"
#include "model/notes/counters.h"

// The flags below are known by how they start.

// They make the compiler write a file, or say what it writes.
#define OUTPUT_FLAGS \
	"-o", "-M", "-gen-cdb-", "-d", "--dump", "-Wa,", "-save-temps", "--save-temps", \
		"-save-stats", "--save-stats", "-ftime-trace", "-fproc-stat-report", \
		"-fstack-usage", "-fcallgraph-info", "-fdump-", "-fopt-info", \
		"-fsave-optimization-record", "-foptimization-record-", "-aux-info", \
		"--serialize-diagnostics", "-fdiagnostics-", "-fdeps-", "-fmodule-output", \
		"-fmodules-cache-path", "-fthin-link-bitcode", "-fcrash-diagnostics", \
		"-emit-llvm", "-time", "-fcompare-debug", "--output", "--write-"
// They ask for a profile or read one. Flags that choose what is counted stay.
#define PROFILE_FLAGS \
	"-fprofile-use", "-fprofile-generate", "-fprofile-instr-", "-fcs-profile-", \
		"-fprofile-sample-", "-fauto-profile", "-fprofile-arcs", "-fprofile-dir", \
		"-fprofile-note", "-fprofile-prefix-", "-fprofile-abs-path", \
		"-fprofile-remapping-file", "-fprofile-report", "-fbranch-probabilities", \
		"-ftest-coverage", "--coverage", "-coverage", "-fcoverage-m", \
		"-fcondition-coverage", "-fpath-coverage"
// They do not change the graphs, but cost time or hide where the sources are.
#define IDLE_FLAGS \
	"-gline-", "-gsplit-dwarf", "-gz", "-fdebug-prefix-map", "-fdebug-compilation-dir", \
		"-ffile-compilation-dir", "-fanalyzer", "-ffat-lto-objects", "-Werror"
// In the preprocessor, these take a value and are about a file of dependencies.
#define DEPENDENCY_FLAGS "-MD -MMD -MF -MT -MQ"

static bool is_dropped(struct rk_str word)
{
	return rk_words_find(word, RK_WORDS(OUTPUT_FLAGS, PROFILE_FLAGS, IDLE_FLAGS),
			     rk_str_starts) ||
	       rk_words_find(word, RK_WORDS("-c", "-S", "-fsyntax-only"), rk_str_is);
}

static bool has_word(const struct rk_compile *compile, const char *wanted)
{
	rk_each (word, &compile->argv)
		if (strcmp(*word, wanted) == 0)
			return true;
	return false;
}

const char *rk_compile_flag_value(const struct rk_compile *compile, const char *name)
{
	const char *value = NULL;
	for (uint32_t i = 1; i < compile->argv.len; i++) {
		const char *word = compile->argv.data[i];
		bool goes_on = rk_flag_takes_value(word) && i + 1 < compile->argv.len;
		i += goes_on;
		if (rk_str_starts(rk_str(word), name))
			value = goes_on ? compile->argv.data[i] : word + strlen(name);
	}
	return value;
}

bool rk_compile_makes_header(const struct rk_compile *compile)
{
	const char *language = rk_compile_flag_value(compile, "-x");
	return language && rk_str_ends(rk_str(language), "-header");
}

static const char *without_suffix(struct rk_arena *arena, const char *path)
{
	const char *dot = strrchr(rk_path_base(path), '.');
	return dot ? rk_str_dup(arena, (struct rk_str){path, (size_t)(dot - path)}) : path;
}

const char *rk_gcc_auxiliary_name(struct rk_arena *arena, const struct rk_compile *compile,
				  bool is_alone)
{
	const char *output = rk_compile_flag_value(compile, "-o");
	const char *stem = without_suffix(arena, rk_path_base(compile->argv.data[compile->source]));
	// bear adds -c to a command that also links, but keeps the program as its output.
	bool links = (!has_word(compile, "-c") && !has_word(compile, "-S")) ||
		     (output && (!is_alone || !strchr(rk_path_base(output), '.')));
	if (!links)
		return output ? without_suffix(arena, output) : stem;
	if (!output || strcmp(rk_path_base(output), "a.out") == 0)
		output = output ? without_suffix(arena, output) : "a";
	return is_alone && strcmp(rk_path_base(output), stem) == 0
		       ? output
		       : rk_format(arena, "%s-%s", output, stem);
}

// Whether the words from `at` on hand a flag and its value to the front end, and both can go. CMake
// names a precompiled header's source as well, so that header need not have been built.
static bool passes_on_file(const rk_argv *argv, uint32_t at)
{
	return at + 3 < argv->len && strcmp(argv->data[at], argv->data[at + 2]) == 0 &&
	       rk_str_among(rk_str(argv->data[at]), "-Xclang -Xpreprocessor") &&
	       rk_str_among(rk_str(argv->data[at + 1]),
			    "-include-pch -dependency-file -header-include-file " DEPENDENCY_FLAGS);
}

// Keeps all of -Wp,A,B but what asks for a file of dependencies.
static void add_preprocessor_flags(struct rk_arena *arena, const char *word, rk_argv *out)
{
	const char *kept = "-Wp";
	char *rest = rk_str_dup(arena, rk_str(word + strlen("-Wp,")));
	for (const char *flag; (flag = strsep(&rest, ","));)
		if (rk_str_among(rk_str(flag), DEPENDENCY_FLAGS))
			strsep(&rest, ",");
		else if (!rk_str_starts(rk_str(flag), "-M"))
			kept = rk_format(arena, "%s,%s", kept, flag);
	if (strchr(kept, ','))
		rk_push(arena, out, kept);
}

// The command's variables may say where the compiler or its headers are.
static rk_argv environment_of(struct rk_arena *arena, const struct rk_compile *compile)
{
	rk_argv words = {0};
	rk_each (setting, &compile->settings) {
		struct rk_str name = {*setting, strcspn(*setting, "=")};
		if (!rk_str_among(name, "DEPENDENCIES_OUTPUT SUNPRO_DEPENDENCIES CCACHE_* LC_ALL"))
			rk_argv_add(arena, &words,
				    words.len ? RK_WORDS(*setting) : RK_WORDS("env", *setting));
	}
	return words;
}

// Whether the compiler would compile or assemble it. `language` is what -x last said.
static bool is_compiled(const char *word, const char *language)
{
	return *word != '-' && *word != '@' &&
	       (strcmp(language, "none") != 0 || rk_is_source_name(word) ||
		rk_words_find(rk_str(word), RK_WORDS(".s", ".S", ".sx", ".i", ".ii"), rk_str_ends));
}

// The compiler, its one source, and the flags that decide what code it makes.
static rk_argv essentials(struct rk_arena *arena, const struct rk_compile *compile)
{
	const rk_argv *argv = &compile->argv;
	const char *language = "none";
	rk_argv kept = environment_of(arena, compile);
	rk_push(arena, &kept, argv->data[0]);
	for (uint32_t i = 1; i < argv->len; i++) {
		const char *word = argv->data[i];
		struct rk_str flag = rk_str(word);
		bool has_value = rk_flag_takes_value(word) && i + 1 < argv->len;
		if (passes_on_file(argv, i)) {
			i += 3;
			continue;
		}
		if (rk_str_starts(flag, "-x"))
			language = has_value ? argv->data[i + 1] : word + strlen("-x");
		if (rk_str_starts(flag, "-Wp,"))
			add_preprocessor_flags(arena, word, &kept);
		else if (rk_str_starts(flag, "-ffile-prefix-map="))
			rk_push(arena, &kept,
				rk_format(arena, "-fmacro-prefix-map%s", strchr(word, '=')));
		else if (!is_dropped(flag) &&
			 (i == compile->source || !is_compiled(word, language)))
			rk_argv_add(arena, &kept,
				    RK_WORDS(word, has_value ? argv->data[i + 1] : NULL));
		i += has_value;
	}
	rk_argv_add(arena, &kept, RK_WORDS("-w", "-S"));
	return kept;
}

struct rk_error *rk_rerun_gcc(struct rk_arena *arena, const struct rk_compile *compile,
			      const char *auxiliary_name, const char *folder, struct rk_rerun *out)
{
	if (rk_compile_flag_value(compile, "-dumpbase") ||
	    rk_compile_flag_value(compile, "-dumpdir") ||
	    rk_compile_flag_value(compile, "-fmodules"))
		return rk_error_new("commands with -dumpbase, -dumpdir or -fmodules cannot be run "
				    "again; have the build write its own notes");
	*out = (struct rk_rerun){.argv = essentials(arena, compile)};
	rk_argv_add(arena, &out->argv,
		    RK_WORDS("-o", "/dev/null", "-dumpdir", "", "-dumpbase",
			     rk_format(arena, "%s.c", auxiliary_name), "-dumpbase-ext", ".c", "-g0",
			     "-ftest-coverage", rk_format(arena, "-fprofile-generate=%s", folder),
			     rk_format(arena, "-fprofile-note=%s/" RK_GCC_NOTES, folder),
			     rk_format(arena,
				       "-fdump-ipa-profile-details-lineno-asmname=%s/" RK_GCC_DUMP,
				       folder)));
	// For link-time optimization, gcc stops soon after it has instrumented. But it then also
	// puts off what it does for a whole program.
	if (!has_word(compile, "-fwhole-program") || rk_compile_flag_value(compile, "-flto"))
		rk_argv_add(arena, &out->argv,
			    RK_WORDS("-flto", "-fno-fat-lto-objects", "-flto-compression-level=1"));
	rk_push(arena, &out->argv, NULL);
	return NULL;
}

struct rk_rerun rk_rerun_clang(struct rk_arena *arena, const struct rk_compile *compile,
			       uint32_t counting, const char *folder)
{
	struct rk_rerun rerun = {essentials(arena, compile), counting & RK_COUNTING_IR};
	rk_argv_add(arena, &rerun.argv,
		    RK_WORDS("-emit-llvm", "-gline-tables-only", "-fintegrated-cc1",
			     "-fno-crash-diagnostics", "-Qunused-arguments"));
	// The pass has the first name in clang 19, and the second in clang 22.
	if (counting & RK_COUNTING_IR)
		rk_argv_add(arena, &rerun.argv,
			    RK_WORDS("-o", "/dev/null", "-fprofile-generate", "-mllvm",
				     "-print-after=pgo-instr-gen,ctx-instr-gen", "-mllvm",
				     rk_format(arena, "-ir-dump-directory=%s", folder)));
	else
		rk_argv_add(arena, &rerun.argv,
			    RK_WORDS("-o", rk_format(arena, "%s/unit.ll", folder),
				     "-fprofile-instr-generate", "-Xclang",
				     "-disable-llvm-passes"));
	// A build that uses the profile learns this from the profile, so its commands may not say.
	if (counting & RK_COUNTING_ENTRY_FIRST)
		rk_argv_add(arena, &rerun.argv, RK_WORDS("-mllvm", "-pgo-instrument-entry"));
	if (counting & RK_COUNTING_LOOP_ENTRIES)
		rk_argv_add(arena, &rerun.argv, RK_WORDS("-mllvm", "-pgo-instrument-loop-entries"));
	rk_push(arena, &rerun.argv, NULL);
	return rerun;
}
