#include "formats/line_formats.h"

#define INSTEAD \
	"; give a sample profile, or make one from a BOLT profile with " \
	"'rekindle convert PROFILE --binary BIN --format "

struct rk_error *rk_lines_refuse_probes(void)
{
	return rk_error_new("a pseudo-probe profile, which counts probes and not lines; let clang "
			    "match it (-mllvm -salvage-stale-profile), or profile a build without "
			    "-fpseudo-probe-for-profiling");
}

struct rk_error *rk_lines_refuse_contexts(void)
{
	return rk_error_new(
		"a context-sensitive profile, which rekindle does not read; make a plain "
		"one with 'llvm-profgen --ignore-stack-samples'");
}

struct rk_error *rk_lines_refuse_vtables(void)
{
	return rk_error_new("a profile with vtable counts, which rekindle does not read; make one "
			    "without llvm-profgen's --data-access-perftrace");
}

struct rk_error *rk_lines_refuse_depth(void)
{
	return rk_error_new("calls are inlined more than %d deep", RK_MAX_INLINE_DEPTH);
}

struct rk_error *rk_lines_refuse_joined(void)
{
	return rk_error_new("several profiles were joined into one file; give them to 'rekindle "
			    "merge' as files of their own");
}

// What the bytes are if they come from a compiler's instrumentation, or else NULL.
static const char *instrumented_kind(struct rk_str bytes)
{
	static const struct {
		const char *start, *kind;
	} kinds[] = {
		{"\xfflprofi\x81", "an instrumented LLVM profile (.profdata)"},
		{"\x81rforpl\xff", "a raw instrumented LLVM profile (.profraw)"},
		{"\x81Rforpl\xff", "a raw instrumented LLVM profile (.profraw)"},
		{"\x81rforpm\xff", "a raw instrumented LLVM memory profile (.memprofraw)"},
		{"oncg", "the notes of an instrumented gcc profile (.gcno)"},
		{"adcg", "an instrumented gcc profile (.gcda)"},
	};
	if (rk_afdo_detect(bytes) || rk_llvm_text_detect(bytes))
		return NULL;
	for (size_t i = 0; i < RK_LENGTH(kinds); i++)
		if (rk_str_starts(bytes, kinds[i].start))
			return kinds[i].kind;
	struct rk_str text = rk_str_skip_bom(rk_str_head(bytes, 4096)), line;
	while (rk_str_next_line(&text, &line))
		if (rk_str_is(line, ":ir") || rk_str_is(line, ":csir") || rk_str_is(line, ":fe") ||
		    rk_str_is(line, "# Func Hash:"))
			return "an instrumented LLVM profile in text form";
	return NULL;
}

bool rk_lines_detect(struct rk_str bytes)
{
	return rk_afdo_detect(bytes) || rk_llvm_binary_detect(bytes) ||
	       rk_llvm_text_detect(bytes) || instrumented_kind(bytes);
}

struct rk_error *rk_lines_refuse_instrumented(const char *path, struct rk_str bytes)
{
	const char *kind = instrumented_kind(bytes);
	return kind ? rk_error_new("%s: %s, whose counters only the compiler can place" INSTEAD
				   "%s'",
				   path, kind, strstr(kind, "gcc") ? "gcc-afdo" : "llvm-sample")
		    : NULL;
}

struct rk_error *rk_lines_parse(struct rk_arena *arena, const char *path, struct rk_str bytes,
				struct rk_line_profile *out)
{
	*out = (struct rk_line_profile){0};
	RK_TRY(rk_lines_refuse_instrumented(path, bytes));
	if (rk_afdo_detect(bytes))
		RK_TRY(rk_error_wrap(rk_afdo_parse(arena, bytes, out), "%s", path));
	else if (rk_llvm_binary_detect(bytes))
		RK_TRY(rk_error_wrap(rk_llvm_binary_parse(arena, bytes, out), "%s", path));
	else if (rk_llvm_text_detect(bytes))
		RK_TRY(rk_llvm_text_parse(arena, path, bytes, out));
	else
		return rk_error_new("%s: not an LLVM sample profile or a GCC AutoFDO file" INSTEAD
				    "llvm-sample'",
				    path);
	return out->instances.len ? NULL : rk_error_new("%s: the profile has no functions", path);
}

// A name that the text form would take for a count, a comment, a context or an indent.
static const char *unfit_for_text(const struct rk_line_profile *profile)
{
	rk_each (name, &profile->names.text)
		if (strchr("0123456789#[! \t", **name) || strpbrk(*name, "\r\n"))
			return *name;
	return NULL;
}

struct rk_error *rk_lines_write(FILE *stream, const struct rk_line_profile *profile,
				enum rk_lines_format format)
{
	if (profile->traits.hashed && format != RK_LINES_EXTENSIBLE)
		return rk_error_new("the profile has MD5 hashes for names, which only --format "
				    "llvm-sample-binary can hold");
	if (format == RK_LINES_TEXT) {
		const char *name = unfit_for_text(profile);
		if (name)
			return rk_error_new("the text form cannot hold the name '%s'; use --format "
					    "llvm-sample-binary",
					    name);
		rk_llvm_text_write(stream, profile);
	} else if (format != RK_LINES_GCC) {
		rk_llvm_binary_write(stream, profile, format == RK_LINES_EXTENSIBLE);
	} else {
		rk_afdo_write(stream, profile);
	}
	return NULL;
}

const char *rk_lines_format_name(enum rk_lines_format format)
{
	return format == RK_LINES_TEXT	? "llvm-sample"
	       : format == RK_LINES_GCC ? "gcc-afdo"
					: "llvm-sample-binary";
}

bool rk_lines_format_named(const char *name, enum rk_lines_format *out)
{
	for (enum rk_lines_format format = 0; format <= RK_LINES_GCC; format++) {
		if (strcmp(name, rk_lines_format_name(format)) == 0) {
			*out = format;
			return true;
		}
	}
	return false;
}
