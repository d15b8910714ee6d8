// The HTML report: page/page.css and page/page.js around one JSON document. The script builds the
// view from it with text nodes only, so no name or source line is ever read as markup.
#include "base/file.h"
#include "report/modules.h"
#include "report/report.h"
#include "report/words.h"

// These bound the page's size, whatever that of the program.
enum {
	MAX_FUNCTIONS = 2000,
	MAX_ROWS = 20000, // of source, in all
	MAX_ROWS_EACH = 2000,
	NAME_WIDTH = 300,
	LINE_WIDTH = 160,
};

// A loss counts this many times when functions compete for room on the page.
#define LOSS_INTEREST 10.0

static const char style[] = {
#include "page.css.inc"
	0};
static const char script[] = {
#include "page.js.inc"
	0};

static int compare_interest(const void *left, const void *right)
{
	const struct rk_function_fate *a = left, *b = right;
	int order = RK_COMPARE(b->weight + LOSS_INTEREST * b->lost,
			       a->weight + LOSS_INTEREST * a->lost);
	return order ? order : RK_COMPARE(a->function, b->function);
}

static json_t *name_json(const char *symbol)
{
	RK_SCRATCH scratch = {0};
	return json_string(rk_shorten(&scratch, rk_display_name(&scratch, symbol), NAME_WIDTH));
}

// One side of a row: [line, count, text], or null.
static json_t *line_json(struct rk_arena *arena, const struct rk_line_side *side, uint64_t line,
			 uint64_t count)
{
	if (!line)
		return json_null();
	// A character takes at most four bytes, so this is more than can be shown.
	struct rk_str text = rk_str_head(rk_line_text(side, line), 4 * LINE_WIDTH + 4);
	int indent = 0;
	for (; rk_str_starts(text, "\t"); text = rk_str_skip(text, 1))
		indent += 4;
	const char *shown = rk_format(arena, "%*s%s", indent, "", rk_printable(arena, text));
	return json_pack("[IIs]", (json_int_t)rk_low(line), (json_int_t)count,
			 rk_shorten(arena, shown, LINE_WIDTH));
}

static json_t *file_json(const struct rk_line_side *side, uint64_t declared)
{
	if (!declared)
		return json_null();
	const struct rk_source_file *file = &side->files[rk_high(declared)];
	return rk_text_json(file->relative ? file->relative : rk_path_base(file->path));
}

// Rows are [old side, new side, whether their text differs].
static void add_source(json_t *function, struct rk_carried *carried,
		       const struct rk_function_fate *fate, uint32_t *room)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_map *map = carried->lines;
	rk_line_pairs pairs = rk_carried_lines(carried, fate);
	uint32_t shown = RK_MIN(pairs.len, RK_MIN(*room, MAX_ROWS_EACH));
	json_t *rows = json_array();
	for (const struct rk_line_pair *pair = pairs.data; json_array_size(rows) < shown; pair++) {
		bool differs = rk_line_pair_edited(map, pair);
		json_array_append_new(
			rows,
			rk_must(json_pack(
				"[ooi]", line_json(&scratch, &map->old, pair->old, pair->old_count),
				line_json(&scratch, &map->new, pair->new, pair->new_count),
				differs)));
	}
	json_object_set_new(function, "rows", rows);
	json_object_set_new(function, "rows_left_out", json_integer(pairs.len - shown));
	*room -= shown;
}

// `carried` is that of the function's module, if the summary is a product's.
static json_t *function_json(const struct rk_summary *summary, const struct rk_carried *carried,
			     const struct rk_function_fate *fate)
{
	RK_SCRATCH scratch = {0};
	return json_pack("{so so* so so ss sf sf sf ss*}", "name", name_json(fate->name),
			 "new_name",
			 strcmp(fate->new_name, fate->name) != 0 ? name_json(fate->new_name) : NULL,
			 "old_file", file_json(&carried->lines->old, fate->declared), "new_file",
			 file_json(&carried->lines->new, fate->new_declared), "method",
			 rk_method_words[fate->method].phrase, "weight",
			 rk_summary_percent(summary, fate->weight), "stale",
			 rk_summary_percent(summary, fate->stale), "lost",
			 rk_summary_percent(summary, fate->lost), "module",
			 rk_module_shown(&scratch, summary, fate->module));
}

static json_t *functions_json(struct rk_carried *carried)
{
	RK_SCRATCH scratch = {0};
	rk_fates fates = carried->summary.functions;
	rk_vec_keep(&scratch, &fates);
	rk_vec_sort(&fates, compare_interest);
	fates.len = RK_MIN(fates.len, MAX_FUNCTIONS);
	json_t *functions = json_array();
	uint32_t room = MAX_ROWS;
	rk_each (fate, &fates) {
		struct rk_carried *own =
			carried->modules.len ? carried->modules.data[fate->module] : carried;
		json_t *function = function_json(&carried->summary, own, fate);
		if (room)
			add_source(function, own, fate, &room);
		json_array_append_new(functions, function);
	}
	return functions;
}

static json_t *phrases_json(const struct rk_words *words, int count)
{
	json_t *phrases = json_object();
	for (int i = 0; i < count; i++)
		json_object_set_new(phrases, words[i].key, json_string(words[i].phrase));
	return phrases;
}

static json_t *page_json(struct rk_carried *carried)
{
	const struct rk_carry_job *job = carried->job;
	json_t *totals = rk_summary_json(&carried->summary);
	json_object_del(totals, "seconds");
	json_object_del(totals, "losses");
	json_object_del(totals, "stale");
	return json_pack("{so sI so so so so so}", "profile", rk_text_json(job->profiles.data[0]),
			 "profiles", (json_int_t)job->profiles.len, "new",
			 rk_text_json(job->new.path ?: job->new.sources), "summary", totals,
			 "method_phrases", phrases_json(rk_method_words, RK_NUM_METHODS),
			 "evidence_phrases", phrases_json(rk_basis_words, RK_NUM_BASES),
			 "functions", functions_json(carried));
}

// JSON has '<' only inside strings. With it escaped, nothing can end the script element.
static int write_escaped(const char *text, size_t size, void *stream)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", stream);
		else
			fputc(text[i], stream);
	}
	return 0;
}

static void write_page(FILE *stream, struct rk_carried *carried)
{
	fprintf(stream,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>rekindle report</title>\n<style>\n%s</style>\n<body>\n"
		"<noscript>%.1f%% of the profile's weight can be carried. The rest of this report "
		"needs JavaScript.</noscript>\n"
		"<script type=\"application/json\" id=\"data\">",
		style, rk_summary_carried_percent(&carried->summary));
	json_t *data = rk_must(page_json(carried));
	json_dump_callback(data, write_escaped, stream, JSON_COMPACT | JSON_REAL_PRECISION(6));
	json_decref(data);
	fprintf(stream, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", script);
}

void rk_report_carried(FILE *json, FILE *page, struct rk_carried *carried)
{
	if (json)
		rk_report_json(json, rk_summary_json(&carried->summary));
	if (page)
		write_page(page, carried);
}
