#include "formats/layout_text.h"

#include <ctype.h>

static bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

bool rk_next_entry(struct rk_str *text, size_t *number, struct rk_str *line)
{
	if (!*number)
		*text = rk_str_skip_bom(*text);
	while (rk_str_next_line(text, line)) {
		++*number;
		while (line->len && is_blank(line->data[0]))
			*line = rk_str_skip(*line, 1);
		while (line->len && is_blank(line->data[line->len - 1]))
			line->len--;
		if (line->len && line->data[0] != '#')
			return true;
	}
	return false;
}

bool rk_has_control(struct rk_str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (iscntrl((unsigned char)text.data[i]))
			return true;
	return false;
}

// The addresses in perf's text and the headers of fdata are lone words too.
static bool looks_like_symbol(struct rk_str line)
{
	unsigned char first = (unsigned char)line.data[0];
	uint64_t address;
	if (line.len >= 6 && rk_str_to_number(line, 16, &address))
		return false;
	return (isalpha(first) || first == '_' || first == '.' || first == '$' || first > 127) &&
	       !rk_str_is(line, "boltedcollection") && !rk_str_is(line, "no_lbr") &&
	       !rk_has_control(line) && !memchr(line.data, ' ', line.len) &&
	       !memchr(line.data, ':', line.len);
}

// A symbol may hold any character, so the majority of the first lines decides.
bool rk_symbol_order_detect(struct rk_str text)
{
	struct rk_str line;
	int lead = 0;
	for (size_t number = 0, seen = 0; seen < 64 && rk_next_entry(&text, &number, &line); seen++)
		lead += looks_like_symbol(line) ? 1 : -1;
	return lead > 0;
}

bool rk_is_version_line(struct rk_str line, uint64_t *version)
{
	return line.data[0] == 'v' && rk_str_to_number(rk_str_skip(line, 1), 10, version);
}

bool rk_clusters_detect(struct rk_str text)
{
	struct rk_str first, second = {"", 0};
	size_t number = 0;
	uint64_t version;
	if (!rk_next_entry(&text, &number, &first))
		return false;
	if (!rk_next_entry(&text, &number, &second))
		return first.data[0] == '!' || rk_is_version_line(first, &version);
	// "v1" alone could be a symbol.
	if (rk_is_version_line(first, &version))
		return second.data[0] == '!' || memchr(second.data, ' ', second.len);
	return first.data[0] == '!' || (rk_str_starts(first, "f ") && second.data[0] == 'c') ||
	       (rk_str_starts(first, "m ") && rk_str_starts(second, "f "));
}
