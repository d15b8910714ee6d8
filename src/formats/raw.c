// A part lists its modules, and then its records column by column. An offset is stored as the
// distance from one that tends to lie near it, which leaves zstd mostly small numbers.
#include "formats/raw.h"

#include "base/bytes.h"
#include "base/cursor.h"
#include "formats/format.h"
#include "model/modules.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

#define MAGIC "\x89RKR\r\n\x1a\n"

enum {
	VERSION = 1,
	HEADER_BYTES = 24,
	QUICK_LEVEL = 1,
	SMALL_LEVEL = 9,
	MAX_PART_BYTES = 1 << 28, // decompressed
	MAX_RECORDS = 1 << 24,	  // in each list
	MAX_MODULES = 1 << 16,
	MAX_TEXT_BYTES = 4096,
	LEAST_RECORD_BYTES = 6,
};

// The file holds these values.
enum {
	HAS_SAMPLES = 1,
	IS_FROM_STACKS = 2
};

enum module_kind {
	NO_FILE,
	AT_ADDRESSES,
	AT_OFFSETS
};

static bool detect(struct rk_str bytes)
{
	// A transfer in text mode spoils the rest of the magic number.
	return rk_str_starts(bytes, "\x89RKR");
}

static void put_text(struct rk_bytes *out, const char *text)
{
	rk_put(out, text, strnlen(text, MAX_TEXT_BYTES));
	rk_put_uint(out, 0, 1);
}

static void put_module(struct rk_bytes *out, const char *label)
{
	struct rk_profiled module;
	if (!rk_profiled_parse(out->arena, label, &module)) {
		rk_put_uleb(out, NO_FILE);
		return;
	}
	rk_put_uleb(out, module.at_offsets ? AT_OFFSETS : AT_ADDRESSES);
	put_text(out, module.build.id);
	rk_put_uint(out, module.build.code, sizeof(module.build.code));
	put_text(out, module.name);
}

static void put_list(struct rk_bytes *out, const rk_record_list *list, const uint32_t *numbers,
		     bool has_targets)
{
	rk_put_uleb(out, list->len);
	rk_each (record, list) {
		rk_put_uleb(out, numbers[record->from.name]);
		rk_put_uleb(out, has_targets ? numbers[record->to.name] : 0);
	}
	rk_each (record, list)
		rk_put_sleb(out, (int64_t)(record->from.offset -
					   (record > list->data ? record[-1].from.offset : 0)));
	rk_each (record, list)
		rk_put_sleb(out,
			    has_targets ? (int64_t)(record->to.offset - record->from.offset) : 0);
	rk_each (record, list)
		rk_put_uleb(out, record->count);
	rk_each (record, list)
		rk_put_uleb(out, record->mispredicts);
}

static struct rk_error *encode(const struct rk_records *records, struct rk_bytes *out)
{
	const rk_record_list *lists[] = {&records->list, &records->runs, &records->returns};
	uint32_t *numbers = rk_arena_ids(out->arena, records->names.text.len);
	rk_ids used = {0};
	for (size_t i = 0; i < RK_LENGTH(lists); i++) {
		if (lists[i]->len > MAX_RECORDS)
			return rk_error_new("a raw recording is limited to %d records; keep "
					    "different programs in different files",
					    MAX_RECORDS);
		rk_each (record, lists[i]) {
			uint32_t names[] = {record->from.name, record->to.name};
			for (int end = 0; end < (records->samples ? 1 : 2); end++) {
				if (numbers[names[end]] != RK_NONE)
					continue;
				numbers[names[end]] = used.len;
				rk_push(out->arena, &used, names[end]);
			}
		}
	}
	rk_put_uleb(out, (records->samples ? HAS_SAMPLES : 0U) |
				 (records->from_stacks ? IS_FROM_STACKS : 0U));
	put_text(out, records->event ? records->event : "");
	rk_put_uleb(out, used.len);
	rk_each (name, &used)
		put_module(out, records->names.text.data[*name]);
	for (size_t i = 0; i < RK_LENGTH(lists); i++)
		put_list(out, lists[i], numbers, !records->samples);
	if (used.len > MAX_MODULES || out->list.len > MAX_PART_BYTES)
		return rk_error_new("a raw recording is limited to %d modules and 256 MiB before "
				    "compression; keep different programs in different files",
				    MAX_MODULES);
	return NULL;
}

static struct rk_error *make_part(struct rk_arena *arena, const struct rk_records *records,
				  int level, struct rk_raw_extent *extent, struct rk_str *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_bytes content = {.arena = &scratch};
	RK_TRY(encode(records, &content));
	size_t room = ZSTD_compressBound(content.list.len);
	char *frame = rk_arena_take(arena, room, 1);
	size_t len = ZSTD_compress(frame, room, content.list.data, content.list.len, level);
	// With that much room, only a lack of memory makes it fail.
	*out = (struct rk_str){rk_must(ZSTD_isError(len) ? NULL : frame), len};
	extent->bytes += len;
	extent->checksum = (uint32_t)crc32_z(extent->checksum, (const Bytef *)frame, len);
	return NULL;
}

struct rk_error *rk_raw_part(struct rk_arena *arena, const struct rk_records *records,
			     struct rk_raw_extent *extent, struct rk_str *out)
{
	return make_part(arena, records, QUICK_LEVEL, extent, out);
}

struct rk_str rk_raw_header(struct rk_arena *arena, const struct rk_raw_extent *extent)
{
	struct rk_bytes header = {.arena = arena};
	rk_put(&header, MAGIC, strlen(MAGIC));
	rk_put_uint(&header, VERSION, sizeof(uint32_t));
	rk_put_uint(&header, extent->checksum, sizeof(extent->checksum));
	rk_put_uint(&header, extent->bytes, sizeof(extent->bytes));
	return rk_bytes_str(&header);
}

// The same counts under the labels that reading them gives, each record once.
static struct rk_records canonical(struct rk_arena *arena, const struct rk_records *records)
{
	struct rk_records renamed = *records;
	renamed.memory.len = 0;
	renamed.names.text.data =
		rk_arena_clone(arena, records->names.text.data, records->names.text.len);
	struct rk_profiled module;
	rk_each (label, &renamed.names.text)
		*label = rk_profiled_parse(arena, *label, &module)
				 ? rk_profiled_label(arena, &module)
				 : RK_OUTSIDE;
	rk_record_list *lists[] = {&renamed.list, &renamed.runs, &renamed.returns};
	bool *outside = rk_arena_array(arena, bool, renamed.names.text.len);
	for (uint32_t name = 0; name < renamed.names.text.len; name++)
		outside[name] = strcmp(renamed.names.text.data[name], RK_OUTSIDE) == 0;
	for (size_t i = 0; i < RK_LENGTH(lists); i++) {
		lists[i]->data = rk_arena_clone(arena, lists[i]->data, lists[i]->len);
		// Addresses in no file differ from run to run, and would make a sum grow.
		rk_each (record, lists[i]) {
			record->from.offset = outside[record->from.name] ? 0 : record->from.offset;
			record->to.offset = outside[record->to.name] ? 0 : record->to.offset;
		}
	}
	struct rk_sum sum = {0};
	rk_sum_add(arena, &sum, &renamed, 1);
	rk_records_sort(&sum.records);
	return sum.records;
}

// The bytes depend only on the counts, not on their order.
static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	const struct rk_records *records = &profile->records;
	if (!rk_records_modules(&scratch, records).len)
		return rk_error_new("%s does not tell which files its addresses lie in; run perf "
				    "script with --show-mmap-events, or give the perf.data",
				    records->path);
	struct rk_records sorted = canonical(&scratch, records);
	struct rk_raw_extent extent = {0};
	struct rk_str part = {0};
	RK_TRY(make_part(&scratch, &sorted, SMALL_LEVEL, &extent, &part));
	fwrite(rk_raw_header(&scratch, &extent).data, 1, HEADER_BYTES, to->stream);
	fwrite(part.data, 1, part.len, to->stream);
	return NULL;
}

static const char *take_text(struct rk_cursor *in)
{
	const char *text = rk_cursor_string(in);
	if (strlen(text) > MAX_TEXT_BYTES)
		rk_cursor_fail(in);
	return text;
}

static uint32_t take_module(struct rk_arena *arena, struct rk_cursor *in, struct rk_strings *names)
{
	uint64_t kind = rk_cursor_uleb(in);
	if (kind == NO_FILE)
		return rk_strings_add(arena, names, rk_str(RK_OUTSIDE));
	struct rk_profiled module = {.at_offsets = kind == AT_OFFSETS};
	module.build.id = take_text(in);
	module.build.code = rk_cursor_uint(in, sizeof(module.build.code));
	module.name = take_text(in);
	if (kind > AT_OFFSETS || strpbrk(module.build.id, "/ ") || strchr(module.name, '/'))
		rk_cursor_fail(in);
	RK_SCRATCH scratch = {0};
	return rk_strings_add(arena, names, rk_str(rk_profiled_label(&scratch, &module)));
}

static uint32_t take_name(struct rk_cursor *in, const rk_ids *names)
{
	uint64_t number = rk_cursor_uleb(in);
	if (number < names->len)
		return names->data[number];
	rk_cursor_fail(in);
	return 0;
}

static uint64_t take_count(struct rk_cursor *in)
{
	uint64_t count = rk_cursor_uleb(in);
	if (count > RK_COUNT_MAX)
		rk_cursor_fail(in);
	return count;
}

static void take_list(struct rk_arena *arena, struct rk_cursor *in, const rk_ids *names,
		      bool has_targets, rk_record_list *out)
{
	uint64_t count = rk_cursor_uleb(in), offset = 0;
	if (count > MAX_RECORDS || count > rk_cursor_left(in) / LEAST_RECORD_BYTES) {
		rk_cursor_fail(in);
		return;
	}
	out->len = out->cap = (uint32_t)count;
	out->data = rk_arena_array(arena, struct rk_record, count);
	rk_each (record, out) {
		record->from.name = take_name(in, names);
		record->to.name = take_name(in, names);
	}
	rk_each (record, out)
		record->from.offset = offset += (uint64_t)rk_cursor_sleb(in);
	rk_each (record, out) {
		record->to.offset = record->from.offset + (uint64_t)rk_cursor_sleb(in);
		if (!has_targets)
			record->to = (struct rk_location){0};
	}
	rk_each (record, out)
		record->count = take_count(in);
	rk_each (record, out)
		record->mispredicts = take_count(in);
}

struct rk_error *rk_raw_decode(struct rk_arena *arena, struct rk_str content,
			       struct rk_records *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_cursor in = rk_cursor(content);
	uint64_t flags = rk_cursor_uleb(&in);
	const char *event = take_text(&in);
	*out = (struct rk_records){.path = "a part",
				   .placing = RK_AT_ADDRESSES,
				   .samples = flags & HAS_SAMPLES,
				   .from_stacks = flags & IS_FROM_STACKS,
				   .event = *event ? rk_str_dup(arena, rk_str(event)) : NULL};
	uint64_t num_modules = rk_cursor_uleb(&in);
	if (flags > (HAS_SAMPLES | IS_FROM_STACKS) || num_modules > MAX_MODULES)
		rk_cursor_fail(&in);
	rk_ids names = {0};
	while (names.len < num_modules && !in.failed)
		rk_push(&scratch, &names, take_module(arena, &in, &out->names));
	take_list(arena, &in, &names, !out->samples, &out->list);
	take_list(arena, &in, &names, true, &out->runs);
	take_list(arena, &in, &names, true, &out->returns);
	if (in.failed || rk_cursor_left(&in) ||
	    (out->samples && (out->runs.len || out->returns.len)))
		return rk_error_new("it is damaged, or over the limit of %d records", MAX_RECORDS);
	return NULL;
}

// Bytes behind the parts are those of one that was being written when the recorder ended.
static struct rk_error *find_parts(struct rk_str bytes, struct rk_str *out)
{
	struct rk_cursor in = rk_cursor(bytes);
	struct rk_str magic = rk_cursor_bytes(&in, strlen(MAGIC));
	uint64_t version = rk_cursor_uint(&in, sizeof(uint32_t));
	uint64_t checksum = rk_cursor_uint(&in, sizeof(uint32_t));
	uint64_t size = rk_cursor_uint(&in, sizeof(uint64_t));
	if (in.failed)
		return rk_error_new("the recording is cut within its header; copy it again");
	if (!rk_str_is(magic, MAGIC))
		return rk_error_new("the recording is damaged, as by a transfer in text mode; copy "
				    "it again");
	if (version != VERSION)
		return rk_error_new("the recording has version %" PRIu64
				    ", and this rekindle reads version %d; use a newer one",
				    version, VERSION);
	*out = rk_cursor_bytes(&in, size);
	if (in.failed)
		return rk_error_new("the recording is cut: it has %zu of its %" PRIu64
				    " bytes; copy it again",
				    bytes.len, rk_count_add(size, HEADER_BYTES));
	if (checksum != crc32_z(0, (const Bytef *)out->data, out->len))
		return rk_error_new(
			"the recording is damaged: its checksum differs; copy it again");
	if (memmem(in.at, rk_cursor_left(&in), MAGIC, strlen(MAGIC)))
		return rk_error_new("several recordings were joined in this file; add them up with "
				    "'rekindle merge' instead");
	return NULL;
}

// Takes it off `parts`.
static struct rk_error *take_part(struct rk_arena *arena, struct rk_str *parts,
				  struct rk_records *out)
{
	size_t len = ZSTD_findFrameCompressedSize(parts->data, parts->len);
	unsigned long long size = ZSTD_getFrameContentSize(parts->data, parts->len);
	if (ZSTD_isError(len) || size > MAX_PART_BYTES)
		return rk_error_new("it is damaged, or over the limit of 256 MiB");
	RK_SCRATCH scratch = {0};
	char *content = rk_arena_take(&scratch, size + 1, 1);
	if (ZSTD_decompress(content, size, parts->data, len) != size)
		return rk_error_new("it cannot be decompressed");
	*parts = rk_str_skip(*parts, len);
	return rk_raw_decode(arena, (struct rk_str){content, size}, out);
}

static struct rk_error *read_parts(struct rk_arena *arena, struct rk_str bytes,
				   struct rk_records *out)
{
	struct rk_str parts = {0};
	RK_TRY(find_parts(bytes, &parts));
	bool is_single = ZSTD_findFrameCompressedSize(parts.data, parts.len) == parts.len;
	struct rk_sum sum = {0};
	while (parts.len) {
		RK_SCRATCH scratch = {0};
		size_t at = (size_t)(parts.data - bytes.data);
		struct rk_records part = {0};
		struct rk_error *err = take_part(is_single ? arena : &scratch, &parts, &part);
		RK_TRY(rk_error_wrap(err ? err : rk_records_require_alike(&sum.records, &part),
				     "the part at byte %zu", at));
		if (is_single)
			sum.records = part;
		else
			rk_sum_add(arena, &sum, &part, 1);
		if (sum.records.list.len > MAX_RECORDS || sum.records.runs.len > MAX_RECORDS ||
		    sum.records.returns.len > MAX_RECORDS)
			return rk_error_new("it is over the limit of %d records", MAX_RECORDS);
	}
	*out = sum.records;
	return NULL;
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	RK_TRY(rk_error_wrap(read_parts(&out->arena, bytes, &out->records), "%s", out->path));
	out->records.path = out->path;
	return NULL;
}

const struct rk_file_format rk_raw = {"raw",
				      "a raw recording",
				      "every module by build id and address; needs no symbols",
				      RK_MODEL_RECORDS,
				      .detect = detect,
				      .read = read_profile,
				      .write = write_profile};
