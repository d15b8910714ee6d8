// A linker script that puts the ordered functions before .text, for the -T of GNU ld and lld.
#include "formats/format.h"

#include <ctype.h>

static bool is_plain(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '$';
}

// Scripts have no escapes, and GNU ld expands wildcards even between quotes. So a name with a quote
// or a wildcard becomes a pattern that leaves its odd characters open.
static void write_pattern(FILE *stream, const char *section)
{
	bool plain = true;
	for (const char *c = section; *c; c++)
		plain &= is_plain(*c);
	if (!strpbrk(section, "\"\\*?[")) {
		fprintf(stream, plain ? "%s" : "\"%s\"", section);
		return;
	}
	for (const char *c = section; *c; c++)
		fputc(is_plain(*c) ? *c : *c & 0x80 ? '*' : '?', stream);
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	fputs("SECTIONS {\n  .text.ordered : {\n", to->stream);
	rk_each (sections, &profile->order.sections) {
		rk_each (section, sections) {
			fputs(section == sections->data ? "    *(" : " ", to->stream);
			write_pattern(to->stream, *section);
		}
		fputs(")\n", to->stream);
	}
	fputs("  }\n} INSERT BEFORE .text;\n", to->stream);
	return NULL;
}

const struct rk_file_format rk_ld_script = {"ld-script", "a linker script", "for GNU ld -T",
					    RK_MODEL_FUNCTION_ORDER, .write = write_profile};
