#include "profile/fdata.h"

struct parser {
	struct rk_arena *arena;
	struct rk_records *records;
	struct rk_str rest; // of the line
	// Most records repeat the name before them.
	struct rk_str last_spelling;
	uint32_t last_name;
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

// A backslash keeps the next byte in the field.
static struct rk_str next_field(struct parser *p)
{
	while (p->rest.len && is_blank(p->rest.data[0]))
		p->rest = rk_str_skip(p->rest, 1);
	size_t len = 0;
	while (len < p->rest.len && !is_blank(p->rest.data[len]))
		len += p->rest.data[len] == '\\' ? 2 : 1;
	struct rk_str field = rk_str_head(p->rest, len);
	p->rest = rk_str_skip(p->rest, len);
	return field;
}

static struct rk_error *expected(const char *what, struct rk_str found)
{
	if (!found.len)
		return rk_error_new("expected %s, but the line ends", what);
	return rk_error_new("expected %s, found '%.*s'", what, RK_STR_ARG(rk_str_head(found, 40)));
}

static struct rk_error *read_number(struct parser *p, const char *what, unsigned base,
				    uint64_t most, uint64_t *out)
{
	struct rk_str field = next_field(p);
	return rk_str_to_number(field, base, out) && *out <= most ? NULL : expected(what, field);
}

static uint32_t add_name(struct parser *p, struct rk_str spelling)
{
	if (rk_str_equal(spelling, p->last_spelling))
		return p->last_name;
	p->last_spelling = spelling;
	RK_SCRATCH scratch = {0};
	if (memchr(spelling.data, '\\', spelling.len)) {
		char *plain = rk_arena_array(&scratch, char, spelling.len);
		size_t len = 0;
		for (size_t i = 0; i < spelling.len; i++) {
			i += spelling.data[i] == '\\' && i + 1 < spelling.len;
			plain[len++] = spelling.data[i];
		}
		spelling = (struct rk_str){plain, len};
	}
	return p->last_name = rk_strings_add(p->arena, &p->records->names, spelling);
}

static struct rk_error *read_location(struct parser *p, struct rk_location *out)
{
	uint64_t kind;
	RK_TRY(read_number(p, "a location kind (0, 1 or 2)", 10, 2, &kind));
	struct rk_str name = next_field(p);
	if (!name.len)
		return expected("a function name", name);
	out->is_symbol = kind != 0;
	out->name = add_name(p, name);
	return read_number(p, "an offset in hex, without 0x", 16, UINT64_MAX, &out->offset);
}

static struct rk_error *read_record(struct parser *p)
{
	struct rk_record record;
	RK_TRY(read_location(p, &record.from));
	RK_TRY(read_location(p, &record.to));
	RK_TRY(read_number(p, "a count of mispredictions", 10, RK_COUNT_MAX, &record.mispredicts));
	RK_TRY(read_number(p, "a count below 2^63", 10, RK_COUNT_MAX, &record.count));
	struct rk_str extra = next_field(p);
	if (extra.len)
		return expected("the end of the line", extra);
	rk_push(p->arena, &p->records->list, record);
	return NULL;
}

struct rk_error *rk_fdata_parse(struct rk_arena *arena, const char *path, struct rk_str text,
				struct rk_records *out)
{
	*out = (struct rk_records){.path = path};
	if (text.len && memchr(text.data, '\0', text.len))
		return rk_error_new("%s: not a text file; give a BOLT profile (.fdata)", path);
	struct parser parser = {.arena = arena, .records = out};
	struct rk_str line;
	text = rk_str_skip_bom(text);
	for (size_t number = 1; rk_str_next_line(&text, &line); number++) {
		parser.rest = line;
		if (!next_field(&parser).len)
			continue;
		parser.rest = line;
		struct rk_error *err = read_record(&parser);
		if (err)
			return rk_error_wrap(
				err, "%s:%zu: not a branch record like '1 main 4f 1 parse 0 0 12'",
				path, number);
	}
	return out->list.len ? NULL
			     : rk_error_new("%s: the profile is empty; record it again", path);
}

struct rk_error *rk_fdata_read(struct rk_arena *arena, const char *path, struct rk_records *out)
{
	RK_CLEANUP(rk_input_close) struct rk_input input;
	RK_TRY(rk_input_open(path, &input));
	return rk_fdata_parse(arena, path, input.bytes, out);
}

// printf would take a tenth of a whole carry.
static void write_number(FILE *stream, uint64_t value, unsigned base, char after)
{
	char digits[24], *first = digits + sizeof(digits);
	*--first = after;
	do
		*--first = "0123456789abcdef"[value % base];
	while (value /= base);
	fwrite_unlocked(first, 1, (size_t)(digits + sizeof(digits) - first), stream);
}

static void write_location(FILE *stream, const struct rk_records *records,
			   const struct rk_location *location)
{
	write_number(stream, location->is_symbol, 10, ' ');
	for (const char *name = records->names.text.data[location->name]; *name;) {
		size_t plain = strcspn(name, " \\");
		fwrite_unlocked(name, 1, plain, stream);
		name += plain;
		if (*name) {
			putc_unlocked('\\', stream);
			putc_unlocked(*name++, stream);
		}
	}
	putc_unlocked(' ', stream);
	write_number(stream, location->offset, 16, ' ');
}

void rk_fdata_write(FILE *stream, const struct rk_records *records)
{
	rk_each (record, &records->list) {
		write_location(stream, records, &record->from);
		write_location(stream, records, &record->to);
		write_number(stream, record->mispredicts, 10, ' ');
		write_number(stream, record->count, 10, '\n');
	}
}
