// BOLT's pre-aggregated text: branches (B), straight runs (F, f, r), both at once (T, R) or
// samples (E, S), by link-time address.
#include "formats/fields.h"
#include "formats/format.h"

// In place of an address, -1 is none. As a trace's source, -2 is a jump from outside and -3 a
// return.
#define NO_ADDRESS UINT64_MAX
#define RETURN_FROM_OUTSIDE (UINT64_MAX - 2)

// The ids of the profile's first two names.
enum {
	INSIDE,
	OUTSIDE
};

static bool is_kind(struct rk_str field)
{
	return field.len == 1 && *field.data && strchr("BFfrTRES", *field.data);
}

static bool detect(struct rk_str text)
{
	for (struct rk_str line; rk_str_next_line(&text, &line);) {
		struct rk_str kind = rk_next_field(&line);
		// perf script starts its lines with the program's name, which may be one letter.
		if (kind.len)
			return is_kind(kind) && !memmem(line.data, line.len, ": ", 2) &&
			       !memmem(line.data, line.len, "PERF_RECORD", 11);
	}
	return false;
}

// "1a2b", "BUILD-ID:1a2b", or "X:1a2b" for a place outside the binary.
static struct rk_error *read_address(struct rk_arena *arena, struct rk_str *line,
				     struct rk_records *records, struct rk_location *out)
{
	struct rk_str field = rk_next_field(line), digits = field;
	const char *colon = memchr(field.data, ':', field.len);
	if (colon)
		digits = rk_str_skip(field, (size_t)(colon - field.data) + 1);
	*out = (struct rk_location){.name = INSIDE};
	bool negative =
		rk_str_is(digits, "-1") || rk_str_is(digits, "-2") || rk_str_is(digits, "-3");
	if (!rk_str_to_number(rk_str_skip(digits, negative), 16, &out->offset))
		return rk_expected("an address in hex, without 0x", field);
	out->offset = negative ? -out->offset : out->offset;
	if (out->offset >= RETURN_FROM_OUTSIDE) {
		out->name = OUTSIDE;
	} else if (rk_str_starts(field, "X:")) {
		*out = (struct rk_location){.name = OUTSIDE};
	} else if (colon) {
		RK_SCRATCH scratch = {0};
		out->name =
			rk_strings_add(arena, &records->names,
				       rk_str(rk_format(&scratch, RK_BUILD_PREFIX "%.*s",
							(int)(colon - field.data), field.data)));
	}
	return NULL;
}

static void add_run(struct rk_arena *arena, struct rk_records *out, struct rk_record run,
		    bool from_outside)
{
	rk_push(arena, &out->runs, run);
	if (from_outside)
		rk_push(arena, &out->returns,
			(struct rk_record){.to = run.from, .count = run.count});
}

static struct rk_error *read_record(struct rk_arena *arena, struct rk_str line,
				    struct rk_records *out)
{
	struct rk_str field = rk_next_field(&line);
	if (!is_kind(field))
		return rk_expected("one of B, F, f, r, T, R, E and S", field);
	char kind = *field.data;
	if (kind == 'E') {
		if (!(field = rk_next_field(&line)).len)
			return rk_expected("an event", field);
		out->event = rk_str_dup(arena, field);
		return rk_end_of_line(&line);
	}
	if ((out->list.len || out->runs.len) && out->samples != (kind == 'S'))
		return rk_error_new("samples (S) and branches do not mix");
	out->samples = kind == 'S';
	bool is_trace = kind == 'T' || kind == 'R';
	struct rk_record record = {0};
	struct rk_location end = {.name = OUTSIDE};
	RK_TRY(read_address(arena, &line, out, &record.from));
	if (kind != 'S')
		RK_TRY(read_address(arena, &line, out, &record.to));
	if (is_trace)
		RK_TRY(read_address(arena, &line, out, &end));
	RK_TRY(rk_next_count(&line, &record.count));
	rk_skip_blanks(&line);
	if (kind == 'B' || (is_trace && line.len))
		RK_TRY(rk_next_number(&line, "a count of mispredictions", 10, RK_COUNT_MAX,
				      &record.mispredicts));
	bool only_runs = is_trace && record.from.offset >= RETURN_FROM_OUTSIDE;
	if (strchr("Ffr", kind))
		add_run(arena, out, record, kind != 'F');
	else if (!only_runs)
		rk_push(arena, &out->list, record);
	if (end.name != OUTSIDE)
		add_run(arena, out, (struct rk_record){record.to, end, record.count, 0},
			only_runs && record.from.offset != NO_ADDRESS);
	return rk_end_of_line(&line);
}

static struct rk_error *read_profile(struct rk_str text, struct rk_profile *profile)
{
	struct rk_arena *arena = &profile->arena;
	struct rk_records *out = &profile->records;
	*out = (struct rk_records){.path = profile->path, .placing = RK_AT_ADDRESSES};
	rk_strings_add(arena, &out->names, rk_str(RK_ADDRESS));
	rk_strings_add(arena, &out->names, rk_str(RK_OUTSIDE));
	struct rk_str line;
	for (size_t number = 1; rk_str_next_line(&text, &line); number++) {
		rk_skip_blanks(&line);
		struct rk_error *err = line.len ? read_record(arena, line, out) : NULL;
		if (err)
			return rk_bad_line(err, out->path, number, text,
					   "not a pre-aggregated record like 'B 11a0 11c4 12 0'");
	}
	return NULL;
}

const struct rk_file_format rk_aggregated = {
	"pre-aggregated",    "pre-aggregated text", "BOLT's text of branches or samples by address",
	RK_MODEL_RECORDS,    .is_text = true,	    .detect = detect,
	.read = read_profile};
