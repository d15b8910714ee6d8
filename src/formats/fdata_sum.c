#include "formats/fdata_sum.h"

#include "formats/fdata.h"

#include <endian.h>

#define EACH_BYTE 0x0101010101010101U

enum {
	SAFE_DIGITS = 18,
	GUESSES = 4
};

// Takes a space and a number off the text. A loop over the digits would mispredict on every line,
// so up to seven of them are added up at once: in pairs, fours and eights.
static inline bool take_number(struct rk_str *text, uint64_t *out)
{
	if (!text->len || *text->data != ' ')
		return false;
	*text = rk_str_skip(*text, 1);
	uint64_t word = 0;
	if (text->len >= sizeof(word))
		memcpy(&word, text->data, sizeof(word));
	word = le64toh(word) ^ '0' * EACH_BYTE;
	uint64_t others = (word | (word + 6 * EACH_BYTE)) & 0xf0 * EACH_BYTE;
	size_t len = others ? (size_t)__builtin_ctzll(others) / 8 : 0;
	if (len) {
		word <<= 64 - 8 * len;
		word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
		word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
		*out = (word * 10000 + (word >> 32)) & 0xffffffffU;
	} else {
		*out = 0;
		for (;
		     len < RK_MIN(text->len, SAFE_DIGITS) && (unsigned)(text->data[len] - '0') < 10;
		     len++)
			*out = *out * 10 + (unsigned)(text->data[len] - '0');
	}
	*text = (struct rk_str){text->data + len, text->len - len};
	return len;
}

static inline bool take_line_end(struct rk_str *text)
{
	if (text->len && *text->data == '\r')
		*text = rk_str_skip(*text, 1);
	bool ends = !text->len || *text->data == '\n';
	*text = rk_str_skip(*text, 1);
	return ends;
}

// Which known line `text` starts with, if it is one of the few that follow `last`.
static inline uint32_t guess_line(const struct rk_fdata_sum *sum, uint32_t last, struct rk_str text)
{
	for (unsigned i = 0; i < GUESSES && last != RK_NONE; i++) {
		if ((last = sum->lines.data[last].next) == RK_NONE)
			break;
		struct rk_str known = sum->lines.data[last].locations;
		if (known.len < text.len && text.data[known.len] == ' ' &&
		    memcmp(known.data, text.data, known.len) == 0)
			return last;
	}
	return RK_NONE;
}

// RK_NONE if the text does not start with a record of the sum's kind.
static uint32_t find_line(struct rk_arena *arena, struct rk_fdata_sum *sum, uint32_t last,
			  struct rk_str text)
{
	struct rk_str line;
	rk_str_next_line(&text, &line);
	struct rk_str locations = line;
	for (int counts = sum->records.samples ? 1 : 2; counts; counts--) {
		const char *space = memrchr(locations.data, ' ', locations.len);
		if (!space)
			return RK_NONE;
		locations.len = (size_t)(space - locations.data);
	}
	uint64_t key = rk_str_hash(locations);
	uint32_t id;
	while ((id = rk_map_get(&sum->by_text, key)) != RK_NONE &&
	       !rk_str_equal(sum->lines.data[id].locations, locations))
		key++;
	if (id == RK_NONE) {
		// Behind a tab or a last space, the parser would see other counts than we do.
		if (memchr(line.data, '\t', line.len) || line.data[line.len - 1] == ' ' ||
		    line.data[locations.len + 1] == ' ' ||
		    !rk_fdata_take_record(arena, line, &sum->records))
			return RK_NONE;
		rk_last(&sum->records.list)->count = rk_last(&sum->records.list)->mispredicts = 0;
		rk_push(arena, &sum->lines,
			(struct rk_known_line){{rk_str_dup(arena, locations), locations.len},
					       last == RK_NONE ? RK_NONE
							       : sum->lines.data[last].next,
					       false});
		id = rk_map_add(arena, &sum->by_text, key, sum->lines.len - 1);
	}
	if (last != RK_NONE)
		sum->lines.data[last].next = id;
	return id;
}

static bool skip_headers(struct rk_str *text, const struct rk_records *like)
{
	RK_SCRATCH scratch = {0};
	struct rk_records kind = {0};
	struct rk_str rest = *text, line;
	while (rk_str_next_line(&rest, &line) && rk_fdata_take_header(&scratch, line, &kind))
		*text = rest;
	return kind.samples == like->samples && kind.placing == like->placing &&
	       (!kind.event || (like->event && strcmp(kind.event, like->event) == 0));
}

bool rk_fdata_sum_add(struct rk_arena *arena, struct rk_fdata_sum *sum,
		      const struct rk_records *like, struct rk_str text, uint64_t weight)
{
	if (!skip_headers(&text, like) || !text.len)
		return false;
	sum->records.samples = like->samples;
	sum->pending.len = 0;
	for (uint32_t last = RK_NONE; text.len;) {
		struct rk_pending_counts counts = {.line = guess_line(sum, last, text)};
		if (counts.line == RK_NONE &&
		    (counts.line = find_line(arena, sum, last, text)) == RK_NONE)
			return false;
		last = counts.line;
		text = rk_str_skip(text, sum->lines.data[last].locations.len);
		if ((!like->samples && !take_number(&text, &counts.mispredicts)) ||
		    !take_number(&text, &counts.count) || !take_line_end(&text))
			return false;
		rk_push(arena, &sum->pending, counts);
	}
	rk_each (counts, &sum->pending) {
		struct rk_record *record = &sum->records.list.data[counts->line];
		record->count = rk_count_add(record->count, rk_count_times(counts->count, weight));
		record->mispredicts = rk_count_add(record->mispredicts,
						   rk_count_times(counts->mispredicts, weight));
		sum->lines.data[counts->line].counted = true;
	}
	return true;
}

const struct rk_records *rk_fdata_sum_finish(struct rk_fdata_sum *sum)
{
	rk_record_list *list = &sum->records.list;
	list->len = 0;
	for (uint32_t i = 0; i < sum->lines.len; i++)
		if (sum->lines.data[i].counted)
			list->data[list->len++] = list->data[i];
	return &sum->records;
}
