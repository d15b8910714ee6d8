#include "formats/fdata.h"

#include "formats/fields.h"
#include "formats/format.h"

enum {
	FIRST_MEMORY_KIND = 3,
	SHORTEST_RECORD = 8
};

struct spelling {
	struct rk_str text;
	uint32_t name;
};

struct parser {
	struct rk_arena *arena;
	struct rk_records *records;
	struct spelling source; // most names repeat the last record's source
};

// A backslash keeps the next byte in the name.
static struct spelling escaped_name(struct parser *p, struct rk_str line)
{
	RK_SCRATCH scratch = {0};
	RK_VEC(char) plain = {0};
	size_t len = 0;
	for (; len < line.len && !rk_is_blank(line.data[len]); len++) {
		len += line.data[len] == '\\' && len + 1 < line.len;
		rk_push(&scratch, &plain, line.data[len]);
	}
	return (struct spelling){rk_str_head(line, len),
				 rk_strings_add(p->arena, &p->records->names,
						(struct rk_str){plain.data, plain.len})};
}

// `line` starts with a name.
static inline struct spelling find_name(struct parser *p, struct rk_str line)
{
	struct rk_str last = p->source.text;
	if (last.len && last.len < line.len && rk_is_blank(line.data[last.len]) &&
	    memcmp(line.data, last.data, last.len) == 0)
		return p->source;
	struct rk_str rest = line, name = rk_next_field(&rest);
	if (memchr(name.data, '\\', name.len))
		return escaped_name(p, line);
	return (struct spelling){name, rk_strings_add(p->arena, &p->records->names, name)};
}

static inline __attribute__((always_inline)) struct rk_error *
read_location(struct parser *p, struct rk_str *line, bool memory, bool is_source,
	      struct rk_location *out)
{
	struct rk_str kind = rk_next_field(line);
	unsigned value = kind.len == 1 ? (unsigned)(*kind.data - '0') : RK_NONE;
	value -= memory ? FIRST_MEMORY_KIND : 0;
	if (value >= FIRST_MEMORY_KIND)
		return rk_expected(memory ? "a location kind (3, 4 or 5)"
					  : "a location kind (0, 1 or 2)",
				   kind);
	rk_skip_blanks(line);
	if (!line->len)
		return rk_expected("a function name", *line);
	struct spelling spelling = find_name(p, *line);
	if (is_source)
		p->source = spelling;
	*line = rk_str_skip(*line, spelling.text.len);
	out->is_symbol = value != 0;
	out->name = spelling.name;
	return rk_next_number(line, "an offset in hex, without 0x", 16, UINT64_MAX, &out->offset);
}

static struct rk_error *read_record(struct parser *p, struct rk_str line, bool memory)
{
	struct rk_records *records = p->records;
	struct rk_record record = {0};
	RK_TRY(read_location(p, &line, memory, true, &record.from));
	if (memory || !records->samples)
		RK_TRY(read_location(p, &line, memory, false, &record.to));
	if (!memory && !records->samples)
		RK_TRY(rk_next_number(&line, "a count of mispredictions", 10, RK_COUNT_MAX,
				      &record.mispredicts));
	RK_TRY(rk_next_count(&line, &record.count));
	RK_TRY(rk_end_of_line(&line));
	rk_record_list *list = memory ? &records->memory : &records->list;
	rk_push(p->arena, list, record);
	return NULL;
}

bool rk_fdata_take_record(struct rk_arena *arena, struct rk_str line, struct rk_records *records)
{
	if (memchr(line.data, '\0', line.len))
		return false;
	struct rk_error *err =
		read_record(&(struct parser){.arena = arena, .records = records}, line, false);
	bool taken = !err;
	rk_error_free(err);
	return taken;
}

// Files that were joined with cat repeat their headers.
bool rk_fdata_take_header(struct rk_arena *arena, struct rk_str line, struct rk_records *records)
{
	if (memchr(line.data, '\0', line.len))
		return false;
	struct rk_str word = rk_next_field(&line), event = rk_next_field(&line);
	if (rk_str_is(word, "boltedcollection") && !event.len) {
		records->placing = RK_AT_BLOCKS;
		return true;
	}
	if (!rk_str_is(word, "no_lbr") || (records->list.len && !records->samples))
		return false;
	records->samples = true;
	if (event.len && !records->event)
		records->event = rk_str_dup(arena, event);
	return true;
}

// Growing the list step by step would take longer than filling it.
static rk_record_list make_room(struct rk_arena *arena, struct rk_str text)
{
	size_t lines = 0, most = RK_MIN(text.len / SHORTEST_RECORD, UINT32_MAX / 4);
	for (struct rk_str line; lines < most && rk_str_next_line(&text, &line);)
		lines++;
	return (rk_record_list){rk_arena_array(arena, struct rk_record, lines), 0, (uint32_t)lines};
}

struct rk_error *rk_fdata_parse(struct rk_arena *arena, const char *path, struct rk_str text,
				struct rk_records *out)
{
	*out = (struct rk_records){.path = path};
	out->list = make_room(arena, text);
	struct parser parser = {.arena = arena, .records = out};
	struct rk_str line;
	for (size_t number = 1; rk_str_next_line(&text, &line); number++) {
		rk_skip_blanks(&line);
		if (!line.len || (*line.data > '9' && rk_fdata_take_header(arena, line, out)))
			continue;
		bool memory = *line.data >= '3' && *line.data <= '5';
		struct rk_error *err = read_record(&parser, line, memory);
		if (err)
			return rk_bad_line(
				err, path, number, text,
				memory ? "not a memory record like '4 main 4f 4 table 0 12'"
				: out->samples
					? "not a sample like '1 main 4f 12'"
					: "not a branch record like '1 main 4f 1 parse 0 0 12'");
	}
	return NULL;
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
			   const struct rk_location *location, unsigned first_kind)
{
	write_number(stream, first_kind + location->is_symbol, 10, ' ');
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
	// BOLT reads the two headers only in this order.
	if (records->samples)
		fprintf(stream, "no_lbr%s%s\n", records->event ? " " : "",
			records->event ? records->event : "");
	if (records->placing == RK_AT_BLOCKS)
		fputs("boltedcollection\n", stream);
	rk_fdata_write_records(stream, records);
}

void rk_fdata_write_records(FILE *stream, const struct rk_records *records)
{
	rk_each (record, &records->list) {
		write_location(stream, records, &record->from, 0);
		if (!records->samples) {
			write_location(stream, records, &record->to, 0);
			write_number(stream, record->mispredicts, 10, ' ');
		}
		write_number(stream, record->count, 10, '\n');
	}
	rk_each (record, &records->memory) {
		write_location(stream, records, &record->from, FIRST_MEMORY_KIND);
		write_location(stream, records, &record->to, FIRST_MEMORY_KIND);
		write_number(stream, record->count, 10, '\n');
	}
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return rk_fdata_parse(&out->arena, out->path, bytes, &out->records);
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	rk_fdata_write(to->stream, &profile->records);
	return NULL;
}

const struct rk_file_format rk_fdata = {"fdata",
					"fdata",
					"for llvm-bolt -data (the default)",
					RK_MODEL_RECORDS,
					.is_text = true,
					.read = read_profile,
					.write = write_profile};
