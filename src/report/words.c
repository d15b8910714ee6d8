#include "report/words.h"

#include "binary/name.h"
#include "report/report.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

const struct rk_words rk_method_words[RK_NUM_METHODS] = {
	[RK_BY_NAME] = {"name", "same name"},
	[RK_BY_FILE] = {"file", "same name, by file"},
	[RK_BY_CLONE] = {"clone", "other clone suffix"},
	[RK_BY_SIGNATURE] = {"signature", "other parameters"},
	[RK_BY_LINES] = {"lines", "renamed, by source"},
	[RK_BY_BASE_NAME] = {"base_name", "other namespace"},
	[RK_BY_CODE] = {"code", "renamed, by code"},
	[RK_BY_SIMILAR_NAME] = {"similar_name", "similar name"},
	[RK_BY_CALLER] = {"caller", "renamed, by callers"},
	[RK_BY_INLINING] = {"inlined", "now inlined"},
	[RK_BY_DEFINITION] = {"renamed", "renamed"},
	[RK_UNCOMPARED] = {"no_sources", "kept, with no sources to compare"},
	[RK_UNKNOWN] = {"unknown", "kept, though not in the old build"},
	[RK_UNMATCHED] = {"unmatched", "no match"},
};

const struct rk_words rk_basis_words[RK_NUM_BASES] = {
	[RK_LOST] = {"lost", "lost"},
	[RK_FROM_CODE] = {"code", "by names and code"},
	[RK_FROM_DEBUG_INFO] = {"debug_info", "by debug information"},
	[RK_FROM_SOURCE] = {"source", "by source lines"},
};

static locale_t utf8;

static void open_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

const char *rk_printable(struct rk_arena *arena, struct rk_str text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, open_utf8);
	locale_t before = uselocale(utf8);
	char *out = rk_arena_array(arena, char, 4 * text.len + 1), *at = out;
	while (text.len) {
		wchar_t c = 0;
		size_t size = mbrtowc(&c, text.data, text.len, &(mbstate_t){0});
		if (size <= text.len && c >= ' ' && (c < 0x7f || (c >= 0xa0 && c <= 0x10ffff))) {
			at = mempcpy(at, text.data, size);
		} else {
			at += *text.data == '\t' ? sprintf(at, " ")
						 : sprintf(at, "\\x%02x", (uint8_t)*text.data);
			size = 1;
		}
		text = rk_str_skip(text, size);
	}
	uselocale(before);
	return out;
}

const char *rk_display_name(struct rk_arena *arena, const char *symbol)
{
	return rk_printable(arena, rk_str(rk_name_demangle(arena, symbol)));
}

const char *rk_shorten(struct rk_arena *arena, const char *text, size_t width)
{
	size_t characters = 0, cut = 0;
	for (size_t i = 0; text[i]; i++) {
		if ((text[i] & 0xc0) == 0x80)
			continue;
		if (++characters + 2 == width)
			cut = i;
		if (characters > width)
			return rk_format(arena, "%.*s...", (int)cut, text);
	}
	return text;
}

const char *rk_short_name(struct rk_arena *arena, const char *symbol)
{
	return rk_shorten(arena, rk_display_name(arena, symbol), RK_NAME_WIDTH);
}

const char *rk_source_path(struct rk_arena *arena, const struct rk_source_file *file)
{
	return rk_printable(arena, rk_str(file->relative ? file->relative : file->path));
}

json_t *rk_text_json(const char *text)
{
	RK_SCRATCH scratch = {0};
	return text ? json_string(rk_printable(&scratch, rk_str(text))) : json_null();
}

json_t *rk_name_json(const char *symbol)
{
	RK_SCRATCH scratch = {0};
	return json_pack("{ss ss}", "name", rk_display_name(&scratch, symbol), "symbol",
			 rk_printable(&scratch, rk_str(symbol)));
}

json_t *rk_json_with(json_t *object, json_t *more)
{
	json_object_update_new(object, more);
	return object;
}

void rk_report_json(FILE *stream, json_t *value)
{
	json_dumpf(rk_must(value), stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
	fputc('\n', stream);
	json_decref(value);
}

void rk_write_html(FILE *stream, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(stream, "&#%d;", *text);
		else
			fputc(*text, stream);
	}
}
