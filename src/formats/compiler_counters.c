// Files of the compilers' own instrumentation that are not read. They are known so that they can be
// refused.
#include "formats/format.h"

// NULL if the bytes are none of them.
static const char *kind_of(struct rk_str bytes)
{
	static const struct {
		const char *start, *kind;
	} kinds[] = {
		{"\x81rforpm\xff", "a raw instrumented LLVM memory profile (.memprofraw)"},
		{"oncg", "the notes of an instrumented gcc profile (.gcno)"},
	};
	for (size_t i = 0; i < RK_LENGTH(kinds); i++)
		if (rk_str_starts(bytes, kinds[i].start))
			return kinds[i].kind;
	struct rk_str text = rk_str_head(bytes, 4096), line;
	while (rk_str_next_line(&text, &line))
		if (rk_str_is(line, ":ir") || rk_str_is(line, ":csir") || rk_str_is(line, ":fe") ||
		    rk_str_is(line, "# Func Hash:"))
			return "an instrumented LLVM profile in text form";
	return NULL;
}

static bool detect(struct rk_str bytes)
{
	return kind_of(bytes);
}

static struct rk_error *refuse(struct rk_str bytes, struct rk_profile *out)
{
	const char *kind = kind_of(bytes);
	return rk_error_new(
		"%s: %s, which is not read; give %s", out->path, kind,
		strstr(kind, "gcc")
			? "the folder of .gcda files"
			: "an indexed .profdata file of plain counts, as from llvm-profdata merge");
}

const struct rk_file_format rk_compiler_counters = {.detect = detect, .read = refuse};
