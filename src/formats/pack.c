// A snapshot in a file, so that a carry needs nothing else of the old build. The container is a
// magic number, a version, tagged sections of one zstd frame each, and a CRC-32 of all that.
// Version 1 holds one binary. Version 2 holds a product: each module is a section with its names,
// and then the sections of version 1.
#include "base/cursor.h"
#include "formats/format.h"
#include "formats/pack_columns.h"

#include <ctype.h>
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

#define MAGIC "\x89RKP\r\n\x1a\n"
#define MODULE_TAG "MODL"

enum {
	BINARY_VERSION = 1,
	PRODUCT_VERSION = 2,
	LEVEL = 9,
	TAG_SIZE = 4,
	CHECKSUM_SIZE = 4,
	MAX_SECTION = 1 << 30,
	// A block of zstd takes at least 4 bytes and gives at most 128 KiB.
	MAX_RATIO = 1 << 15,
};

const char rk_column_tags[RK_NUM_COLUMNS][5] = {"META", "STRS", "FILE", "HASH", "TEXT",
						"FUNC", "SCOP", "GRPH", "CODE", "DETL",
						"POSN", "CNTS", "CTRS", "ARCH"};

static bool detect(struct rk_str bytes)
{
	// A transfer in text mode spoils the rest of the magic number.
	return rk_str_starts(bytes, "\x89RKP");
}

static void emit(FILE *stream, uLong *checksum, const void *data, size_t len)
{
	*checksum = crc32_z(*checksum, data, len);
	fwrite(data, 1, len, stream);
}

struct section {
	const char *tag;
	struct rk_str bytes;
};

typedef RK_VEC(struct section) sections;

static void add_snapshot(struct rk_arena *arena, const struct rk_snapshot *snapshot, sections *out)
{
	struct rk_str columns[RK_NUM_COLUMNS];
	rk_columns_encode(arena, snapshot, columns);
	for (int c = 0; c < RK_NUM_COLUMNS; c++)
		if (c < RK_COLUMN_COUNTERS || columns[c].len)
			rk_push(arena, out, (struct section){rk_column_tags[c], columns[c]});
}

// Its name and its paths, each with a NUL behind it.
static void add_module(struct rk_arena *arena, const struct rk_product_module *module,
		       sections *out)
{
	size_t len = strlen(module->name) + 1;
	rk_each (path, &module->paths)
		len += strlen(*path) + 1;
	char *names = rk_arena_array(arena, char, len), *end = stpcpy(names, module->name);
	rk_each (path, &module->paths)
		end = stpcpy(end + 1, *path);
	rk_push(arena, out, (struct section){MODULE_TAG, {names, len}});
	add_snapshot(arena, &module->snapshot, out);
}

static void compress_section(void *context, struct rk_worker *worker, uint32_t item)
{
	struct rk_str *bytes = &((struct section *)context)[item].bytes;
	size_t room = ZSTD_compressBound(bytes->len);
	char *frame = rk_arena_array(&worker->arena, char, room);
	size_t len = ZSTD_compress(frame, room, bytes->data, bytes->len, LEVEL);
	// With that much room, only a lack of memory makes it fail.
	*bytes = (struct rk_str){rk_must(ZSTD_isError(len) ? NULL : frame), len};
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	FILE *stream = to->stream;
	sections all = {0};
	rk_each (module, &profile->modules)
		add_module(&scratch, module, &all);
	if (!profile->modules.len)
		add_snapshot(&scratch, &profile->snapshot, &all);
	rk_each (section, &all)
		if (section->bytes.len > MAX_SECTION)
			return rk_error_new("section %s is over a pack's limit of 1 GiB; keep the "
					    "old build and carry from that",
					    section->tag);
	rk_pool_run(to->pool, "compressing", all.len, compress_section, all.data);
	uLong checksum = 0;
	uint32_t version = profile->modules.len ? PRODUCT_VERSION : BINARY_VERSION;
	emit(stream, &checksum, MAGIC, strlen(MAGIC));
	emit(stream, &checksum, &version, sizeof(version));
	rk_each (section, &all) {
		emit(stream, &checksum, section->tag, TAG_SIZE);
		emit(stream, &checksum, &(uint64_t){section->bytes.len}, sizeof(uint64_t));
		emit(stream, &checksum, section->bytes.data, section->bytes.len);
	}
	fwrite(&(uint32_t){(uint32_t)checksum}, CHECKSUM_SIZE, 1, stream);
	return NULL;
}

static struct rk_error *open_sections(struct rk_str bytes, struct rk_cursor *out, bool *is_product)
{
	struct rk_str covered = rk_str_head(bytes, bytes.len - CHECKSUM_SIZE);
	struct rk_cursor trailer = rk_cursor(rk_str_skip(bytes, covered.len));
	*out = rk_cursor(covered);
	struct rk_str magic = rk_cursor_bytes(out, strlen(MAGIC));
	uint64_t version = rk_cursor_uint(out, sizeof(uint32_t));
	if (out->failed || !rk_str_is(magic, MAGIC) ||
	    rk_cursor_uint(&trailer, CHECKSUM_SIZE) !=
		    crc32_z(0, (const Bytef *)covered.data, covered.len))
		return rk_error_new(
			"the pack is cut or damaged: its checksum differs; copy it again");
	*is_product = version == PRODUCT_VERSION;
	if (version != BINARY_VERSION && !*is_product)
		return rk_error_new("the pack has version %" PRIu64
				    ", and this rekindle reads versions up to %d; use a newer one",
				    version, PRODUCT_VERSION);
	return NULL;
}

static struct rk_error *expand(struct rk_arena *arena, struct rk_str frame, struct rk_str *out)
{
	unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.len);
	if (size > MAX_SECTION || size / MAX_RATIO > frame.len)
		return rk_error_new("its size is damaged or over the limit of 1 GiB");
	char *data = rk_arena_array(arena, char, size + 1);
	if (ZSTD_decompress(data, size, frame.data, frame.len) != size)
		return rk_error_new("damaged zstd frame; make the pack again");
	*out = (struct rk_str){data, size};
	return NULL;
}

static bool starts_module(struct rk_cursor cursor)
{
	return rk_str_is(rk_cursor_bytes(&cursor, TAG_SIZE), MODULE_TAG);
}

// Reads up to the end, or in a product up to the next module.
static struct rk_error *parse_snapshot(struct rk_arena *arena, struct rk_str bytes,
				       struct rk_cursor *cursor, bool is_product,
				       struct rk_snapshot *out)
{
	struct rk_str columns[RK_NUM_COLUMNS] = {0};
	while (rk_cursor_left(cursor) && !(is_product && starts_module(*cursor))) {
		size_t at = (size_t)((const char *)cursor->at - bytes.data);
		struct rk_str tag = rk_cursor_bytes(cursor, TAG_SIZE);
		struct rk_str frame = rk_cursor_bytes(cursor, rk_cursor_uint(cursor, 8));
		int c = 0;
		while (c < RK_NUM_COLUMNS && !rk_str_is(tag, rk_column_tags[c]))
			c++;
		if (cursor->failed || (c < RK_NUM_COLUMNS && columns[c].data))
			return rk_error_new(
				"the section at byte %zu is cut or repeated; make the pack again",
				at);
		if (c < RK_NUM_COLUMNS)
			RK_TRY(rk_error_wrap(expand(arena, frame, &columns[c]), "section %s",
					     rk_column_tags[c]));
		else if (!islower((unsigned char)tag.data[0]))
			return rk_error_new("the section at byte %zu needs a newer rekindle", at);
	}
	for (int c = 0; c < RK_COLUMN_COUNTERS; c++)
		if (!columns[c].data)
			return rk_error_new("section %s is missing; make the pack again",
					    rk_column_tags[c]);
	return rk_columns_decode(arena, columns, out);
}

static struct rk_error *parse_names(struct rk_arena *arena, struct rk_cursor *cursor,
				    struct rk_product_module *out)
{
	bool is_module = rk_str_is(rk_cursor_bytes(cursor, TAG_SIZE), MODULE_TAG);
	struct rk_str frame = rk_cursor_bytes(cursor, rk_cursor_uint(cursor, 8)), names = {0};
	if (is_module && !cursor->failed)
		RK_TRY(rk_error_wrap(expand(arena, frame, &names), "section " MODULE_TAG));
	// `expand` puts one more NUL behind them.
	for (size_t at = 0; at < names.len; at += strlen(names.data + at) + 1)
		if (at)
			rk_push(arena, &out->paths, names.data + at);
	out->name = names.data;
	return out->paths.len ? NULL
			      : rk_error_new("a module's names are missing; make the pack again");
}

static struct rk_error *parse(struct rk_str bytes, struct rk_profile *out)
{
	struct rk_cursor cursor = {0};
	bool is_product = false, has_counts = false;
	RK_TRY(open_sections(bytes, &cursor, &is_product));
	if (!is_product)
		return parse_snapshot(&out->arena, bytes, &cursor, false, &out->snapshot);
	while (rk_cursor_left(&cursor)) {
		struct rk_product_module module = {0};
		RK_TRY(parse_names(&out->arena, &cursor, &module));
		RK_TRY(rk_error_wrap(
			parse_snapshot(&out->arena, bytes, &cursor, true, &module.snapshot),
			"module %s", module.name));
		if (module.snapshot.counters)
			return rk_error_new("module %s needs a newer rekindle", module.name);
		has_counts |= rk_snapshot_has_counts(&module.snapshot);
		rk_push(&out->arena, &out->modules, module);
	}
	return has_counts ? NULL : rk_error_new("no module has counts; make the pack again");
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return rk_error_wrap(parse(bytes, out), "%s", out->path);
}

const struct rk_file_format rk_pack = {"pack",
				       "a pack",
				       "for rekindle carry, with the code and sources that ran",
				       RK_MODEL_SNAPSHOT,
				       .detect = detect,
				       .read = read_profile,
				       .write = write_profile};
