#include "profile/samples/formats.h"

#define INSTEAD \
	"; give a sample profile, or make one from a BOLT profile with " \
	"'rekindle convert PROFILE --binary BIN --format "

struct rk_error *rk_samples_refuse_probes(void)
{
	return rk_error_new("a pseudo-probe profile, which counts probes and not lines; let clang "
			    "match it (-mllvm -salvage-stale-profile), or profile a build without "
			    "-fpseudo-probe-for-profiling");
}

struct rk_error *rk_samples_refuse_contexts(void)
{
	return rk_error_new(
		"a context-sensitive profile, which rekindle does not read; make a plain "
		"one with 'llvm-profgen --ignore-stack-samples'");
}

struct rk_error *rk_samples_refuse_vtables(void)
{
	return rk_error_new("a profile with vtable counts, which rekindle does not read; make one "
			    "without llvm-profgen's --data-access-perftrace");
}

struct rk_error *rk_samples_refuse_depth(void)
{
	return rk_error_new("calls are inlined more than %d deep", RK_MAX_INLINE_DEPTH);
}

struct rk_error *rk_samples_refuse_joined(void)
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
	if (rk_afdo_detect(bytes) || rk_sample_text_detect(bytes))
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

bool rk_samples_detect(struct rk_str bytes)
{
	return rk_afdo_detect(bytes) || rk_sample_binary_detect(bytes) ||
	       rk_sample_text_detect(bytes) || instrumented_kind(bytes);
}

struct rk_error *rk_samples_refuse_instrumented(const char *path, struct rk_str bytes)
{
	const char *kind = instrumented_kind(bytes);
	return kind ? rk_error_new("%s: %s, whose counters only the compiler can place" INSTEAD
				   "%s'",
				   path, kind, strstr(kind, "gcc") ? "gcc-afdo" : "llvm-sample")
		    : NULL;
}

struct rk_error *rk_samples_parse(struct rk_arena *arena, const char *path, struct rk_str bytes,
				  struct rk_samples *out)
{
	*out = (struct rk_samples){0};
	RK_TRY(rk_samples_refuse_instrumented(path, bytes));
	if (rk_afdo_detect(bytes))
		RK_TRY(rk_error_wrap(rk_afdo_parse(arena, bytes, out), "%s", path));
	else if (rk_sample_binary_detect(bytes))
		RK_TRY(rk_error_wrap(rk_sample_binary_parse(arena, bytes, out), "%s", path));
	else if (rk_sample_text_detect(bytes))
		RK_TRY(rk_sample_text_parse(arena, path, bytes, out));
	else
		return rk_error_new("%s: not an LLVM sample profile or a GCC AutoFDO file" INSTEAD
				    "llvm-sample'",
				    path);
	return out->instances.len ? NULL : rk_error_new("%s: the profile has no functions", path);
}

// A name that the text form would take for a count, a comment, a context or an indent.
static const char *unfit_for_text(const struct rk_samples *samples)
{
	rk_each (name, &samples->names.text)
		if (strchr("0123456789#[! \t", **name) || strpbrk(*name, "\r\n"))
			return *name;
	return NULL;
}

struct rk_error *rk_samples_write(FILE *stream, const struct rk_samples *samples,
				  enum rk_samples_format format)
{
	if (samples->traits.hashed && format != RK_SAMPLES_EXTENSIBLE)
		return rk_error_new("the profile has MD5 hashes for names, which only --format "
				    "llvm-sample-binary can hold");
	if (format == RK_SAMPLES_TEXT) {
		const char *name = unfit_for_text(samples);
		if (name)
			return rk_error_new("the text form cannot hold the name '%s'; use --format "
					    "llvm-sample-binary",
					    name);
		rk_sample_text_write(stream, samples);
	} else if (format != RK_SAMPLES_GCC) {
		rk_sample_binary_write(stream, samples, format == RK_SAMPLES_EXTENSIBLE);
	} else {
		rk_afdo_write(stream, samples);
	}
	return NULL;
}

const char *rk_samples_format_name(enum rk_samples_format format)
{
	return format == RK_SAMPLES_TEXT  ? "llvm-sample"
	       : format == RK_SAMPLES_GCC ? "gcc-afdo"
					  : "llvm-sample-binary";
}

bool rk_samples_format_named(const char *name, enum rk_samples_format *out)
{
	for (enum rk_samples_format format = 0; format <= RK_SAMPLES_GCC; format++) {
		if (strcmp(name, rk_samples_format_name(format)) == 0) {
			*out = format;
			return true;
		}
	}
	return false;
}
