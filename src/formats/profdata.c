// Fields are 64-bit unless marked.
//
//	header   magic, version and flags, 0, 0, table offset, and one more field for each of the
//	         versions 8, 9, 10 and 12 that is reached
//	summary  number of totals, number of cutoffs, totals, cutoffs
//	bucket   u16 items, each {id, name size, data size, name, records}
//	record   hash, n, n counters, [from version 11: m, m words], u32 size, u32 kinds, values
//	values   u32 kind, u32 sites, u8 pairs for each site, padding, pairs {value, count}
//	table    buckets, items, the offset of each bucket or 0
#include "formats/profdata.h"

#include "base/bytes.h"
#include "base/cursor.h"
#include "formats/format.h"

#include <inttypes.h>
#include <stdlib.h>

#define INDEXED_MAGIC "\377lprofi\201"
#define FLAG(bit) ((uint64_t)1 << (bit))
#define LOOP_ENTRIES FLAG(55)
#define CONTEXT_SENSITIVE FLAG(57)
#define CORRELATED FLAG(59)
#define CONTEXT_HASH FLAG(60) // in the hash of a context-sensitive record
// Counters that LLVM's tools leave in place of counts, to call a function hot or warm.
#define PSEUDO_COUNT (UINT64_MAX - 1)

enum {
	FLAG_SHIFT = 56,
	WORD = 8,
	MAX_PAIRS = 255, // at one site
	NUM_TOTALS = 6,
	MILLION = 1000000,
};

static bool detect(struct rk_str bytes)
{
	return rk_str_starts(bytes, INDEXED_MAGIC);
}

uint64_t rk_profdata_id(struct rk_str name)
{
	struct rk_md5 digest = rk_str_md5(name);
	uint64_t id;
	memcpy(&id, digest.bytes, sizeof(id));
	return id;
}

struct rk_error *rk_profdata_flags(uint64_t version_word, uint32_t *out)
{
	const uint64_t kept = RK_COUNTING_IR | RK_COUNTING_ENTRY_FIRST,
		       known = kept << FLAG_SHIFT | LOOP_ENTRIES | CONTEXT_SENSITIVE | CORRELATED;
	if ((version_word & ~known) > UINT32_MAX)
		return rk_error_new("it holds coverage, memory or temporal data (flags 0x%" PRIx64
				    "); only plain counts, as from -fprofile-generate, can be used",
				    version_word >> 32);
	*out = (uint32_t)(version_word >> FLAG_SHIFT & kept) |
	       (version_word & LOOP_ENTRIES ? RK_COUNTING_LOOP_ENTRIES : 0);
	return NULL;
}

static uint64_t word(struct rk_cursor *c)
{
	return rk_cursor_uint(c, WORD);
}

static struct rk_cursor take(struct rk_cursor *c, uint64_t count, size_t size)
{
	return rk_cursor(
		rk_cursor_bytes(c, count > rk_cursor_left(c) / size ? UINT64_MAX : count * size));
}

static void read_values(struct rk_arena *arena, struct rk_cursor *c, struct rk_counter_record *out)
{
	uint64_t size = rk_cursor_uint(c, 4), kinds = rk_cursor_uint(c, 4);
	struct rk_cursor values = take(c, size - WORD, 1);
	RK_VEC(struct rk_watched) sites = {0};
	for (uint64_t k = 0, least = 0; k < kinds && !values.failed; k++) {
		uint64_t kind = rk_cursor_uint(&values, 4), count = rk_cursor_uint(&values, 4);
		if (kind < least || kind > RK_WATCH_VTABLE)
			rk_cursor_fail(&values);
		least = kind + 1;
		struct rk_cursor lengths = take(&values, count, 1);
		take(&values, -count % WORD, 1);
		while (rk_cursor_left(&lengths) && !values.failed) {
			struct rk_watched site = {.watch = (uint32_t)kind};
			for (unsigned n = rk_cursor_u8(&lengths); n && !values.failed; n--) {
				uint64_t value = word(&values), times = word(&values);
				rk_push(arena, &site.seen,
					(struct rk_seen){value, RK_MIN(times, RK_COUNT_MAX)});
			}
			rk_push(arena, &sites, site);
		}
	}
	out->sites = sites.data;
	out->num_sites = sites.len;
	if (values.failed)
		rk_cursor_fail(c);
}

static void read_item(struct rk_arena *arena, struct rk_cursor *c, bool has_contexts,
		      struct rk_counter_profile *out)
{
	uint64_t id = word(c), name_size = word(c), data_size = word(c);
	struct rk_str name = rk_cursor_bytes(c, name_size);
	if (id != rk_profdata_id(name) || memchr(name.data, 0, name.len))
		rk_cursor_fail(c);
	struct rk_cursor data = take(c, data_size, 1);
	const char *kept_name = rk_str_dup(arena, name);
	while (rk_cursor_left(&data)) {
		struct rk_counter_record record = {"", kept_name, id, .hash = word(&data)};
		struct rk_cursor counters = take(&data, word(&data), WORD);
		record.num_counters = (uint32_t)(rk_cursor_left(&counters) / WORD);
		record.counters = rk_arena_array(arena, uint64_t, record.num_counters);
		bool pseudo = false;
		for (uint32_t k = 0; k < record.num_counters; k++) {
			uint64_t count = word(&counters);
			pseudo |= !k && count >= PSEUDO_COUNT;
			record.counters[k] = RK_MIN(count, RK_COUNT_MAX);
		}
		if (out->version >= 11)
			take(&data, word(&data), WORD);
		read_values(arena, &data, &record);
		if (has_contexts && record.hash & CONTEXT_HASH)
			out->dropped++;
		else if (!pseudo)
			rk_push(arena, &out->records, record);
	}
	if (data.failed)
		rk_cursor_fail(c);
}

static int by_name(const void *left, const void *right)
{
	const struct rk_counter_record *a = left, *b = right;
	int order = strcmp(a->name, b->name);
	return order ? order : RK_COMPARE(a->hash, b->hash);
}

static unsigned later_header_fields(uint32_t version)
{
	return (unsigned)((version >= 8) + (version >= 9) + (version >= 10) + (version >= 12));
}

// The buckets lie one after another, so the table is needed only for the number of their items.
struct rk_error *rk_profdata_parse(struct rk_arena *arena, const char *path, struct rk_str bytes,
				   struct rk_counter_profile *out)
{
	if (!detect(bytes))
		return rk_error_new("%s is not an indexed LLVM profile", path);
	if (bytes.len > INT32_MAX)
		return rk_error_new("%s is larger than the limit of 2 GiB", path);
	struct rk_cursor c = rk_cursor(rk_str_skip(bytes, WORD));
	uint64_t version_word = word(&c);
	*out = (struct rk_counter_profile){path, RK_COMPILER_LLVM,
					   .version = (uint32_t)version_word};
	if (!c.failed && (out->version < RK_PROFDATA_OLDEST || out->version > RK_PROFDATA_NEWEST))
		return rk_error_new("%s has version %u of the format, and only %d to %d are known; "
				    "index the profile with llvm-profdata 19 to 22",
				    path, out->version, RK_PROFDATA_OLDEST, RK_PROFDATA_NEWEST);
	RK_TRY(rk_error_wrap(rk_profdata_flags(version_word, &out->flags), "%s", path));
	take(&c, 2, WORD);
	struct rk_cursor table = rk_cursor(rk_str_skip(bytes, word(&c)));
	take(&c, later_header_fields(out->version), WORD);
	bool has_contexts = version_word & CONTEXT_SENSITIVE;
	for (int summaries = 1 + has_contexts; summaries; summaries--) {
		uint64_t totals = word(&c), cutoffs = word(&c);
		take(&c, totals, WORD);
		take(&c, cutoffs, 3 * (size_t)WORD);
	}
	uint64_t buckets = word(&table), items = word(&table);
	take(&table, buckets, WORD);
	const uint8_t *place = c.at;
	while (items && !c.failed)
		for (uint64_t n = rk_cursor_uint(&c, 2); n && items && !c.failed; n--, items--) {
			place = c.at;
			read_item(arena, &c, has_contexts, out);
		}
	if (table.failed)
		return rk_error_new("%s is cut short: its table of functions is missing", path);
	if (c.failed)
		return rk_error_new("%s: the record at byte %td is damaged", path,
				    (const char *)place - bytes.data);
	rk_vec_sort(&out->records, by_name);
	return NULL;
}

static void put_word(struct rk_bytes *out, uint64_t value)
{
	rk_put_uint(out, value, WORD);
}

// For each cutoff, the smallest counter among the largest ones that make up that share of the sum.
// The compiler takes its thresholds for hot and cold code from these.
static void put_summary(struct rk_bytes *out, const struct rk_counter_profile *profile)
{
	static const uint32_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000,
					   600000, 700000, 800000, 900000, 950000, 990000,
					   999000, 999900, 999990, 999999};
	RK_SCRATCH scratch = {0};
	rk_keys counts = {0};
	uint64_t sum = 0, most[2] = {0}; // of first counters, and of the others
	rk_each (record, &profile->records)
		for (uint32_t k = 0; k < record->num_counters; k++) {
			rk_push(&scratch, &counts, record->counters[k]);
			sum = rk_count_add(sum, record->counters[k]);
			most[k > 0] = RK_MAX(most[k > 0], record->counters[k]);
		}
	rk_keys_sort(counts.data, counts.len);
	const uint64_t head[] = {NUM_TOTALS,
				 RK_LENGTH(cutoffs),
				 profile->records.len,
				 counts.len,
				 most[0],
				 RK_MAX(most[0], most[1]),
				 most[1],
				 sum};
	rk_put(out, head, sizeof(head));
	uint64_t reached = 0, least = 0;
	for (uint32_t k = 0, left = counts.len; k < RK_LENGTH(cutoffs); k++) {
		uint64_t wanted = (uint64_t)((unsigned __int128)sum * cutoffs[k] / MILLION);
		while (left && reached < wanted)
			for (least = counts.data[left - 1]; left && counts.data[left - 1] == least;
			     left--)
				reached = rk_count_add(reached, least);
		const uint64_t entry[] = {cutoffs[k], least, counts.len - left};
		rk_put(out, entry, sizeof(entry));
	}
}

static void put_values(struct rk_bytes *out, const struct rk_counter_record *record)
{
	uint32_t start = out->list.len, kinds = 0;
	put_word(out, 0);
	for (uint32_t first = 0, end = 0; first < record->num_sites; first = end, kinds++) {
		const struct rk_watched *sites = record->sites;
		while (end < record->num_sites && sites[end].watch == sites[first].watch)
			end++;
		put_word(out, rk_pair(end - first, sites[first].watch));
		for (uint32_t s = first; s < end; s++)
			rk_put_uint(out, RK_MIN(sites[s].seen.len, MAX_PAIRS), 1);
		rk_put_uint(out, 0, (first - end) % WORD);
		for (uint32_t s = first; s < end; s++)
			rk_put(out, sites[s].seen.data,
			       RK_MIN(sites[s].seen.len, MAX_PAIRS) * sizeof(struct rk_seen));
	}
	rk_put_at(out, start, out->list.len - start);
	rk_put_at(out, start + 4, kinds);
}

// Writes the records of one name, and returns the one behind them.
static const struct rk_counter_record *put_item(struct rk_bytes *out, uint32_t version,
						const struct rk_counter_record *record,
						const struct rk_counter_record *end)
{
	const char *name = record->name;
	put_word(out, record->id);
	put_word(out, strlen(name));
	uint32_t size_at = out->list.len;
	put_word(out, 0);
	rk_put(out, name, strlen(name));
	uint32_t start = out->list.len;
	for (; record < end && strcmp(record->name, name) == 0; record++) {
		put_word(out, record->hash);
		put_word(out, record->num_counters);
		rk_put(out, record->counters, record->num_counters * sizeof(uint64_t));
		if (version >= 11)
			put_word(out, 0);
		put_values(out, record);
	}
	rk_put_at(out, size_at, out->list.len - start);
	return record;
}

static int by_bucket(const void *left, const void *right, void *mask)
{
	const struct rk_counter_record *a = left, *b = right;
	int order = RK_COMPARE(a->id & *(uint64_t *)mask, b->id & *(uint64_t *)mask);
	return order ? order : by_name(a, b);
}

// Returns the offset of the table.
static uint32_t put_records(struct rk_bytes *out, const struct rk_counter_profile *profile,
			    uint32_t version)
{
	RK_SCRATCH scratch = {0};
	uint64_t mask = 1, items = 0;
	while (mask < profile->records.len)
		mask = 2 * mask + 1;
	struct rk_counter_record *sorted =
		rk_arena_clone(&scratch, profile->records.data, profile->records.len);
	qsort_r(sorted, profile->records.len, sizeof(*sorted), by_bucket, &mask);
	uint64_t *offsets = rk_arena_array(&scratch, uint64_t, mask + 1);
	for (const struct rk_counter_record *record = sorted, *end = sorted + profile->records.len;
	     record < end;) {
		uint64_t bucket = record->id & mask;
		uint16_t count = 0;
		offsets[bucket] = out->list.len;
		rk_put_uint(out, 0, sizeof(count));
		for (; record < end && (record->id & mask) == bucket; count++, items++)
			record = put_item(out, version, record, end);
		memcpy(out->list.data + offsets[bucket], &count, sizeof(count));
	}
	rk_put_align(out, WORD, 0);
	uint32_t table = out->list.len;
	put_word(out, mask + 1);
	put_word(out, items);
	rk_put(out, offsets, (mask + 1) * sizeof(*offsets));
	return table;
}

struct rk_str rk_profdata_encode(struct rk_arena *arena, const struct rk_counter_profile *profile)
{
	enum {
		TABLE_FIELD = 4 * WORD,
		BINARY_IDS_FIELD = 6 * WORD,
		VTABLES_FIELD = 8 * WORD
	};
	bool short_hashes =
		!(profile->flags & RK_COUNTING_IR) && profile->version >= RK_PROFDATA_SHORT_HASHES;
	uint32_t version = short_hashes ? RK_PROFDATA_SHORT_HASHES : RK_PROFDATA_OLDEST;
	struct rk_bytes out = {arena, {0}};
	rk_put(&out, INDEXED_MAGIC, WORD);
	put_word(&out, version | (uint64_t)(uint8_t)profile->flags << FLAG_SHIFT |
			       (profile->flags & RK_COUNTING_LOOP_ENTRIES ? LOOP_ENTRIES : 0));
	for (unsigned field = 0; field < 3 + later_header_fields(version); field++)
		put_word(&out, 0);
	put_summary(&out, profile);
	uint32_t table = put_records(&out, profile, version);
	rk_put_at(&out, TABLE_FIELD, table);
	if (short_hashes) {
		// Two lists that must be there, though they are empty.
		rk_put_at(&out, BINARY_IDS_FIELD, out.list.len);
		put_word(&out, 0);
		rk_put_at(&out, VTABLES_FIELD, out.list.len);
		put_word(&out, 0);
	}
	return rk_bytes_str(&out);
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return rk_profdata_parse(&out->arena, out->path, bytes, &out->counters);
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	struct rk_str bytes = rk_profdata_encode(&scratch, &profile->counters);
	fwrite(bytes.data, 1, bytes.len, to->stream);
	return NULL;
}

const struct rk_file_format rk_profdata = {"profdata",
					   "an instrumented LLVM profile",
					   "for clang -fprofile-use and rustc -Cprofile-use",
					   RK_MODEL_COUNTERS,
					   .detect = detect,
					   .read = read_profile,
					   .write = write_profile};
