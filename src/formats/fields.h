// Takes a line of a text profile apart. Inline, because a profile has millions of fields.
#pragma once

#include "base/error.h"
#include "base/str.h"

static inline bool rk_is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline void rk_skip_blanks(struct rk_str *line)
{
	*line = rk_str_skip_blanks(*line);
}

// Takes the next field off `line`. It is empty at the line's end.
static inline struct rk_str rk_next_field(struct rk_str *line)
{
	rk_skip_blanks(line);
	struct rk_str field = {line->data, 0};
	while (field.len < line->len && !rk_is_blank(field.data[field.len]))
		field.len++;
	*line = (struct rk_str){line->data + field.len, line->len - field.len};
	return field;
}

// Takes what comes before the first `separator` off `text`, and the separator too.
static inline struct rk_str rk_take_until(struct rk_str *text, char separator)
{
	const char *at = text->len ? memchr(text->data, separator, text->len) : NULL;
	struct rk_str head = rk_str_head(*text, at ? (size_t)(at - text->data) : text->len);
	*text = rk_str_skip(*text, head.len + 1);
	return head;
}

__attribute__((returns_nonnull)) static inline struct rk_error *rk_expected(const char *what,
									    struct rk_str found)
{
	if (!found.len)
		return rk_error_new("expected %s, but the line ends", what);
	return rk_error_new("expected %s, found '%.*s'", what, RK_STR_ARG(rk_str_head(found, 40)));
}

// Takes a field that is a number of at most `most`, in base 10 or 16.
static inline __attribute__((always_inline)) RK_CHECKED struct rk_error *
rk_next_number(struct rk_str *line, const char *what, unsigned base, uint64_t most, uint64_t *out)
{
	rk_skip_blanks(line);
	uint64_t value = 0;
	size_t len = 0;
	// Up to 15 digits cannot overflow.
	for (size_t safe = RK_MIN(line->len, 15); len < safe; len++) {
		unsigned c = (unsigned char)line->data[len], digit = c - '0';
		if (digit > 9) {
			if (base == 10 || (c | 0x20) - 'a' >= 6)
				break;
			digit = (c | 0x20) - 'a' + 10;
		}
		value = value * base + digit;
	}
	if (len && value <= most && (len == line->len || rk_is_blank(line->data[len]))) {
		*line = (struct rk_str){line->data + len, line->len - len};
		*out = value;
		return NULL;
	}
	struct rk_str field = rk_next_field(line);
	return rk_str_to_number(field, base, out) && *out <= most ? NULL : rk_expected(what, field);
}

static inline RK_CHECKED struct rk_error *rk_next_count(struct rk_str *line, uint64_t *out)
{
	return rk_next_number(line, "a count below 2^63", 10, RK_COUNT_MAX, out);
}

static inline RK_CHECKED struct rk_error *rk_end_of_line(struct rk_str *line)
{
	struct rk_str extra = rk_next_field(line);
	return extra.len ? rk_expected("the end of the line", extra) : NULL;
}

// Names the place of a bad line. `rest` is the text after it.
static inline struct rk_error *rk_bad_line(struct rk_error *cause, const char *path, size_t number,
					   struct rk_str rest, const char *complaint)
{
	bool cut = !rest.len && rest.data[-1] != '\n';
	return rk_error_wrap(cause, "%s:%zu: %s%s", path, number,
			     cut ? "the file ends in mid-line, as if cut short: " : "", complaint);
}
