// After the header come a summary and then, for each function, these records:
//
//	function  ident, line checksum, graph checksum; empty if another unit has its counters
//	counters  64 bits each, in a record for each kind. A negative length stands for zeros
//
// gcc ignores a file that has no summary. A zero word ends the file.
#include "formats/gcc/gcda.h"

#include "base/bytes.h"
#include "formats/gcc/records.h"

enum {
	COUNTER_SIZE = 8
};

// The counters of one record, which may all be zeros that the file leaves out.
struct counters {
	struct rk_cursor data;
	uint32_t left;
};

static uint64_t next_counter(struct counters *counters)
{
	if (!counters->left) {
		rk_cursor_fail(&counters->data);
		return 0;
	}
	counters->left--;
	return rk_cursor_left(&counters->data) ? rk_cursor_uint(&counters->data, COUNTER_SIZE) : 0;
}

static uint64_t next_count(struct counters *counters)
{
	uint64_t count = next_counter(counters);
	counters->data.failed |= count > RK_COUNT_MAX;
	return count;
}

static struct rk_watched read_site(struct rk_arena *arena, uint32_t watch, struct counters *in)
{
	struct rk_watched site = {.watch = watch};
	uint64_t pairs = watch == RK_WATCH_AVERAGE ? 1 : rk_gcov_kinds[watch].width;
	if (rk_gcov_kinds[watch].has_pairs) {
		// A negative total only says that some values found no room.
		uint64_t total = next_counter(in);
		site.total = RK_MIN(total, -total) & RK_COUNT_MAX;
		pairs = next_counter(in);
	}
	in->data.failed |= pairs > in->left;
	if (in->data.failed)
		return site;
	rk_vec_reserve(arena, &site.seen, (uint32_t)pairs);
	bool is_histogram = watch == RK_WATCH_INTERVAL || watch == RK_WATCH_POWER;
	for (uint32_t k = 0; k < pairs; k++) {
		struct rk_seen seen = {.value = is_histogram ? k : next_counter(in)};
		if (watch != RK_WATCH_BITS && watch != RK_WATCH_ORDER)
			seen.count = next_count(in);
		rk_push(arena, &site.seen, seen);
	}
	return site;
}

struct parser {
	struct rk_arena *arena, *scratch;
	struct rk_counter_profile *profile;
	struct rk_counter_record record; // its ident is 0 between functions
	RK_VEC(struct rk_watched) sites;
	uint32_t zeros[2]; // of arcs, and of values
};

static void finish_record(struct parser *parser)
{
	struct rk_counter_record *record = &parser->record;
	if (record->id) {
		record->sites = rk_arena_array(parser->arena, struct rk_watched, parser->sites.len);
		for (uint32_t watch = 0; watch < RK_NUM_WATCHES; watch++)
			rk_each (site, &parser->sites)
				if (site->watch == watch)
					record->sites[record->num_sites++] = *site;
		rk_push(parser->arena, &parser->profile->records, *record);
	}
	parser->sites.len = record->num_sites = record->num_counters = 0;
}

// Kinds that only coverage uses are passed over.
static void read_counters(struct parser *parser, uint32_t kind, struct counters *in)
{
	struct rk_counter_record *record = &parser->record;
	if (!kind) {
		record->num_counters = in->left;
		record->counters = rk_arena_array(parser->arena, uint64_t, in->left);
		for (uint32_t c = 0; c < record->num_counters; c++)
			record->counters[c] = next_count(in);
	}
	uint32_t watch = rk_gcov_watch(kind);
	while (watch != RK_NONE && in->left && !in->data.failed)
		rk_push(parser->scratch, &parser->sites, read_site(parser->arena, watch, in));
}

static struct rk_error *read_record(struct parser *parser, uint32_t tag, struct rk_cursor *in)
{
	uint32_t length = rk_gcov_word(in), kind = (tag - RK_GCOV_COUNTERS(0)) >> 17;
	bool has_counters = tag == RK_GCOV_COUNTERS(kind) && tag >> 24 == 1;
	bool is_zeros = has_counters && length > INT32_MAX;
	length = is_zeros ? -length : length;
	struct counters body = {rk_cursor(rk_cursor_bytes(in, is_zeros ? 0 : length)),
				length / COUNTER_SIZE};
	if (in->failed)
		return rk_error_new("the file is cut short");
	uint32_t most = kind ? RK_MAX_GCDA_ZERO_VALUES : RK_MAX_GCDA_ZEROS;
	if (is_zeros && (parser->zeros[kind != 0] += body.left) > most)
		return rk_error_new("a file may have at most %u counters of %s that never ran",
				    most, kind ? "values" : "arcs");
	struct rk_counter_record *record = &parser->record;
	if (tag == RK_GCOV_SUMMARY) {
		record->runs = rk_gcov_word(&body.data);
		record->largest = rk_gcov_word(&body.data);
		parser->profile->runs = RK_MAX(parser->profile->runs, record->runs);
	} else if (tag == RK_GCOV_FUNCTION) {
		finish_record(parser);
		record->id = length ? rk_gcov_word(&body.data) : 0;
		uint32_t line_checksum = length ? rk_gcov_word(&body.data) : 0;
		record->hash = rk_pair(line_checksum, length ? rk_gcov_word(&body.data) : 0);
	} else if (has_counters) {
		body.data.failed = !record->id || length % COUNTER_SIZE;
		read_counters(parser, kind, &body);
	}
	return body.data.failed ? rk_error_new("the record is damaged") : NULL;
}

struct rk_error *rk_gcda_parse(struct rk_arena *arena, struct rk_str bytes, const char *key,
			       struct rk_counter_profile *profile)
{
	RK_SCRATCH scratch = {0};
	struct rk_cursor in = rk_cursor(bytes);
	uint32_t version, stamp;
	RK_TRY(rk_gcov_header(&in, RK_GCDA_MAGIC, &version, &stamp));
	if (profile->version && profile->version != version)
		return rk_error_new("it is from another release of gcc than the files before it");
	profile->compiler = RK_COMPILER_GCC;
	profile->version = version;
	struct parser parser = {arena, &scratch, profile, .record = {key, .name = ""}};
	for (;;) {
		size_t offset = bytes.len - rk_cursor_left(&in);
		uint32_t tag = rk_gcov_word(&in);
		if (in.failed)
			return rk_error_new("at byte %zu: the file is cut short", offset);
		if (!tag)
			break;
		RK_TRY(rk_error_wrap(read_record(&parser, tag, &in), "at byte %zu", offset));
	}
	finish_record(&parser);
	return NULL;
}

// Returns where the record's length goes.
static uint32_t begin_record(struct rk_bytes *out, uint32_t tag)
{
	rk_put_uint(out, tag, 4);
	rk_put_uint(out, 0, 4);
	return out->list.len - 4;
}

static void end_record(struct rk_bytes *out, uint32_t length_at)
{
	rk_put_at(out, length_at, out->list.len - length_at - 4);
}

static void put_site(struct rk_bytes *out, const struct rk_watched *site)
{
	const struct rk_gcov_kind *kind = &rk_gcov_kinds[site->watch];
	uint32_t pairs = kind->has_pairs		   ? site->seen.len
			 : site->watch == RK_WATCH_AVERAGE ? 1
							   : kind->width;
	if (kind->has_pairs) {
		rk_put_uint(out, site->total, COUNTER_SIZE);
		rk_put_uint(out, pairs, COUNTER_SIZE);
	}
	for (uint32_t k = 0; k < pairs; k++) {
		struct rk_seen seen = k < site->seen.len ? site->seen.data[k] : (struct rk_seen){0};
		if (site->watch != RK_WATCH_INTERVAL && site->watch != RK_WATCH_POWER)
			rk_put_uint(out, seen.value, COUNTER_SIZE);
		if (site->watch != RK_WATCH_BITS && site->watch != RK_WATCH_ORDER)
			rk_put_uint(out, seen.count, COUNTER_SIZE);
	}
}

static void put_function(struct rk_bytes *out, const struct rk_counter_record *record)
{
	uint32_t at = begin_record(out, RK_GCOV_FUNCTION);
	rk_put_uint(out, record->id, 4);
	rk_put_uint(out, rk_high(record->hash), 4);
	rk_put_uint(out, rk_low(record->hash), 4);
	end_record(out, at);
	at = begin_record(out, RK_GCOV_COUNTERS(0));
	rk_put(out, record->counters, (size_t)record->num_counters * COUNTER_SIZE);
	end_record(out, at);
	for (uint32_t kind = 1, watch; (watch = rk_gcov_watch(kind)) != RK_NONE; kind++) {
		at = 0;
		for (uint32_t s = 0; s < record->num_sites; s++) {
			if (record->sites[s].watch != watch)
				continue;
			at = at ? at : begin_record(out, RK_GCOV_COUNTERS(kind));
			put_site(out, &record->sites[s]);
			end_record(out, at);
		}
	}
}

// gcc takes code for hot if it ran at least a ten-thousandth as often as `largest`.
struct summary {
	uint64_t runs, largest;
};

static struct summary whole_summary(const struct rk_counter_profile *profile)
{
	uint64_t said = 0, seen = 0;
	rk_each (record, &profile->records) {
		said = RK_MAX(said, record->largest);
		for (uint32_t c = 0; c < record->num_counters; c++)
			seen = RK_MAX(seen, record->counters[c]);
	}
	return (struct summary){RK_MAX(profile->runs, 1), said ? said : seen};
}

static struct rk_str encode_unit(struct rk_arena *arena, const struct rk_counter_profile *profile,
				 const uint32_t *records, uint32_t count, struct summary whole)
{
	struct summary own = {0};
	for (uint32_t i = 0; i < count; i++) {
		own.runs = RK_MAX(own.runs, profile->records.data[records[i]].runs);
		own.largest = RK_MAX(own.largest, profile->records.data[records[i]].largest);
	}
	own = own.runs ? own : whole;
	struct rk_bytes out = {.arena = arena};
	rk_put(&out, RK_GCDA_MAGIC, 4);
	rk_put_uint(&out, profile->version, 4);
	// The stamp and the checksum matter only to a program that adds to the file.
	rk_put_uint(&out, 0, 8);
	uint32_t at = begin_record(&out, RK_GCOV_SUMMARY);
	rk_put_uint(&out, own.runs, 4);
	rk_put_uint(&out, RK_MIN(own.largest, UINT32_MAX), 4);
	end_record(&out, at);
	for (uint32_t i = 0; i < count; i++)
		put_function(&out, &profile->records.data[records[i]]);
	rk_put_uint(&out, 0, 4);
	return rk_bytes_str(&out);
}

rk_gcda_files rk_gcda_encode(struct rk_arena *arena, const struct rk_counter_profile *profile)
{
	struct rk_strings keys = {0};
	uint32_t *unit = rk_arena_ids(arena, profile->records.len);
	for (uint32_t r = 0; r < profile->records.len; r++)
		unit[r] = rk_strings_add(arena, &keys, rk_str(profile->records.data[r].unit));
	struct rk_groups units =
		rk_group_by(arena, unit, sizeof(*unit), profile->records.len, keys.text.len);
	struct summary whole = whole_summary(profile);
	rk_gcda_files files = {0};
	for (uint32_t u = 0; u < keys.text.len; u++)
		rk_push(arena, &files,
			(struct rk_gcda_file){keys.text.data[u],
					      encode_unit(arena, profile,
							  units.item + units.first[u],
							  rk_group_size(&units, u), whole)});
	return files;
}
