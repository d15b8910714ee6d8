// A snapshot in a file, so that a carry needs nothing else of the old build. The container is a
// magic number, a version, tagged sections of one zstd frame each, and a CRC-32 of all that.
#include "base/cursor.h"
#include "formats/format.h"
#include "formats/pack_columns.h"

#include <ctype.h>
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

#define MAGIC "\x89RKP\r\n\x1a\n"

enum {
	VERSION = 1,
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

static void compress_column(void *context, struct rk_worker *worker, uint32_t item)
{
	struct rk_str *column = &((struct rk_str *)context)[item];
	size_t room = ZSTD_compressBound(column->len);
	char *frame = rk_arena_array(&worker->arena, char, room);
	size_t len = ZSTD_compress(frame, room, column->data, column->len, LEVEL);
	// With that much room, only a lack of memory makes it fail.
	*column = (struct rk_str){rk_must(ZSTD_isError(len) ? NULL : frame), len};
}

static void emit(FILE *stream, uLong *checksum, const void *data, size_t len)
{
	*checksum = crc32_z(*checksum, data, len);
	fwrite(data, 1, len, stream);
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	FILE *stream = to->stream;
	struct rk_str columns[RK_NUM_COLUMNS];
	rk_columns_encode(&scratch, &profile->snapshot, columns);
	for (int c = 0; c < RK_NUM_COLUMNS; c++)
		if (columns[c].len > MAX_SECTION)
			return rk_error_new("section %s is over a pack's limit of 1 GiB; keep the "
					    "old build and carry from that",
					    rk_column_tags[c]);
	bool is_left_out[RK_NUM_COLUMNS];
	for (int c = 0; c < RK_NUM_COLUMNS; c++)
		is_left_out[c] = c >= RK_COLUMN_COUNTERS && !columns[c].len;
	rk_pool_run(to->pool, "compressing", RK_NUM_COLUMNS, compress_column, columns);
	uLong checksum = 0;
	emit(stream, &checksum, MAGIC, strlen(MAGIC));
	emit(stream, &checksum, &(uint32_t){VERSION}, sizeof(uint32_t));
	for (int c = 0; c < RK_NUM_COLUMNS; c++) {
		if (is_left_out[c])
			continue;
		emit(stream, &checksum, rk_column_tags[c], TAG_SIZE);
		emit(stream, &checksum, &(uint64_t){columns[c].len}, sizeof(uint64_t));
		emit(stream, &checksum, columns[c].data, columns[c].len);
	}
	fwrite(&(uint32_t){(uint32_t)checksum}, CHECKSUM_SIZE, 1, stream);
	return NULL;
}

static struct rk_error *open_sections(struct rk_str bytes, struct rk_cursor *out)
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
	if (version != VERSION)
		return rk_error_new("the pack has version %" PRIu64
				    ", and this rekindle reads version %d; use a newer one",
				    version, VERSION);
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

static struct rk_error *parse(struct rk_arena *arena, struct rk_str bytes, struct rk_snapshot *out)
{
	struct rk_cursor cursor = {0};
	struct rk_str columns[RK_NUM_COLUMNS] = {0};
	RK_TRY(open_sections(bytes, &cursor));
	while (rk_cursor_left(&cursor)) {
		size_t at = (size_t)((const char *)cursor.at - bytes.data);
		struct rk_str tag = rk_cursor_bytes(&cursor, TAG_SIZE);
		struct rk_str frame = rk_cursor_bytes(&cursor, rk_cursor_uint(&cursor, 8));
		int c = 0;
		while (c < RK_NUM_COLUMNS && !rk_str_is(tag, rk_column_tags[c]))
			c++;
		if (cursor.failed || (c < RK_NUM_COLUMNS && columns[c].data))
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

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return rk_error_wrap(parse(&out->arena, bytes, &out->snapshot), "%s", out->path);
}

const struct rk_file_format rk_pack = {"pack",
				       "a pack",
				       "for rekindle carry, with the code and sources that ran",
				       RK_MODEL_SNAPSHOT,
				       .detect = detect,
				       .read = read_profile,
				       .write = write_profile};
