#include "formats/reader.h"

#include "formats/aggregated.h"
#include "formats/bolt_yaml.h"
#include "formats/fdata.h"
#include "formats/layout_text.h"
#include "formats/line_file.h"
#include "formats/pack.h"
#include "formats/perf_data.h"
#include "formats/perf_script.h"
#include "model/counted/read.h"

#include <stdlib.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#define INFLATED_LIMIT ((size_t)4 << 30)
#define ZLIB_STEP ((size_t)1 << 30)

// Tried in this order.
static const struct format {
	const char *name;
	const char *phrase; // "FILE is ..."
	bool (*detect)(struct rk_str bytes);
	// NULL if the format holds something other than records.
	struct rk_error *(*parse)(struct rk_arena *arena, const char *path, struct rk_str text,
				  struct rk_records *out);
} formats[] = {
	[RK_FORMAT_PACK] = {"pack", "a pack", rk_pack_detect, NULL},
	[RK_FORMAT_COUNTED] = {"counts", "a count file", rk_counted_detect, rk_counted_records},
	[RK_FORMAT_PERF_DATA] = {"perf-data", "perf's own data", rk_perf_data_detect,
				 rk_perf_data_parse},
	[RK_FORMAT_COMPILER] = {"compiler", "a compiler's profile", rk_lines_detect, NULL},
	[RK_FORMAT_BOLT_YAML] = {"bolt-yaml", "YAML", rk_bolt_yaml_detect, rk_bolt_yaml_parse},
	[RK_FORMAT_AGGREGATED] = {"pre-aggregated", "pre-aggregated text", rk_aggregated_detect,
				  rk_aggregated_parse},
	[RK_FORMAT_CLUSTERS] = {"propeller", "a Propeller cluster file", rk_clusters_detect, NULL},
	[RK_FORMAT_SYMBOL_ORDER] = {"lld-order", "a symbol order", rk_symbol_order_detect, NULL},
	[RK_FORMAT_PERF_SCRIPT] = {"perf-script", "perf script text", rk_perf_script_detect,
				   rk_perf_script_parse},
	[RK_FORMAT_FDATA] = {"fdata", "fdata", NULL, rk_fdata_parse},
};

const char *rk_format_name(enum rk_format format)
{
	return formats[format].name;
}

static struct rk_error *grow(ZSTD_outBuffer *out)
{
	if (out->pos < out->size)
		return NULL;
	if (out->size >= INFLATED_LIMIT)
		return rk_error_new("it is limited to 4 GiB; decompress it first");
	out->size = out->size ? out->size * 2 : 1 << 16;
	out->dst = rk_must(realloc(out->dst, out->size));
	return NULL;
}

static struct rk_error *gunzip(struct rk_str bytes, ZSTD_outBuffer *out)
{
	RK_CLEANUP(inflateEnd) z_stream z = {0};
	if (inflateInit2(&z, 16 + MAX_WBITS) != Z_OK)
		rk_must(NULL);
	for (int status = Z_OK; status != Z_STREAM_END || bytes.len;) {
		RK_TRY(grow(out));
		// Files that were joined with cat are one file.
		if (status == Z_STREAM_END)
			inflateReset(&z);
		z.next_in = (const Bytef *)bytes.data;
		z.avail_in = (uInt)RK_MIN(bytes.len, ZLIB_STEP);
		z.next_out = (Bytef *)out->dst + out->pos;
		z.avail_out = (uInt)RK_MIN(out->size - out->pos, ZLIB_STEP);
		status = inflate(&z, Z_NO_FLUSH);
		bytes = rk_str_skip(bytes, (size_t)((const char *)z.next_in - bytes.data));
		out->pos = (size_t)(z.next_out - (Bytef *)out->dst);
		if (status != Z_OK && status != Z_STREAM_END)
			return rk_error_new("%s", z.msg ? z.msg : "the file is cut short");
	}
	return NULL;
}

static struct rk_error *unzstd(struct rk_str bytes, ZSTD_outBuffer *out)
{
	ZSTD_DCtx *context = rk_must(ZSTD_createDCtx());
	ZSTD_inBuffer in = {bytes.data, bytes.len, 0};
	struct rk_error *err = NULL;
	for (size_t wanted = 1; !err && (wanted || in.pos < in.size) && !(err = grow(out));) {
		wanted = ZSTD_decompressStream(context, out, &in);
		if (ZSTD_isError(wanted))
			err = rk_error_new("%s", ZSTD_getErrorName(wanted));
		else if (wanted && in.pos == in.size && out->pos < out->size)
			err = rk_error_new("the file is cut short");
	}
	ZSTD_freeDCtx(context);
	return err;
}

static struct rk_error *identify(struct rk_profile_file *file)
{
	bool gzipped = rk_str_starts(file->bytes, "\x1f\x8b");
	if (gzipped || rk_str_starts(file->bytes, "\x28\xb5\x2f\xfd")) {
		ZSTD_outBuffer plain = {0};
		struct rk_error *err = (gzipped ? gunzip : unzstd)(file->bytes, &plain);
		rk_input_close(&file->input);
		file->bytes = file->input.bytes = (struct rk_str){plain.dst, plain.pos};
		RK_TRY(rk_error_wrap(err, "%s: cannot decompress", file->path));
	}
	file->bytes = rk_str_skip_bom(file->bytes);
	while (formats[file->format].detect && !formats[file->format].detect(file->bytes))
		file->format++;
	return NULL;
}

struct rk_error *rk_profile_open_bytes(const char *path, struct rk_str bytes,
				       struct rk_profile_file *out)
{
	*out = (struct rk_profile_file){.path = path, .bytes = bytes};
	return identify(out);
}

struct rk_error *rk_profile_open(const char *path, struct rk_profile_file *out)
{
	bool piped = strcmp(path, "-") == 0;
	*out = (struct rk_profile_file){.path = piped ? "standard input" : path};
	RK_TRY(rk_input_open(piped ? "/dev/stdin" : path, &out->input));
	out->bytes = out->input.bytes;
	return identify(out);
}

void rk_profile_close(struct rk_profile_file *file)
{
	rk_input_close(&file->input);
}

static struct rk_error *require_text(const struct rk_profile_file *file)
{
	struct rk_str bytes = file->bytes;
	if (rk_str_starts(bytes, "\177ELF"))
		return rk_error_new("%s: not a text file but a program; give a profile here",
				    file->path);
	if (rk_str_starts(bytes, "\xff\xfe") || rk_str_starts(bytes, "\xfe\xff"))
		return rk_error_new("%s is UTF-16; save it as UTF-8", file->path);
	if (bytes.len && memchr(bytes.data, '\0', bytes.len))
		return rk_error_new("%s: not a text file; give a profile such as BOLT's .fdata",
				    file->path);
	return NULL;
}

struct rk_error *rk_profile_records(struct rk_arena *arena, const struct rk_profile_file *file,
				    struct rk_records *out)
{
	const struct format *format = &formats[file->format];
	if (file->format == RK_FORMAT_COMPILER)
		RK_TRY(rk_lines_refuse_instrumented(file->path, file->bytes));
	if (!format->parse)
		return rk_error_new("%s is %s, and a profile from BOLT or perf is needed here",
				    file->path, format->phrase);
	if (file->format == RK_FORMAT_COUNTED)
		return format->parse(arena, file->path, file->bytes, out);
	if (file->format != RK_FORMAT_PERF_DATA)
		RK_TRY(require_text(file));
	RK_TRY(format->parse(arena, file->path, file->bytes, out));
	if (!out->list.len && !out->runs.len && !out->memory.len)
		return rk_error_new("%s: the profile is empty; record it again", file->path);
	return NULL;
}

struct rk_error *rk_profile_records_for_bolt(struct rk_arena *arena,
					     const struct rk_profile_file *file,
					     struct rk_records *out)
{
	RK_TRY(rk_profile_records(arena, file, out));
	RK_TRY(rk_records_require_offsets(out));
	// YAML names a branch by its block's start, and BOLT ignores a record that ends where it
	// starts. Any other source must be an instruction, which only the binary can tell.
	rk_each (record, &out->list)
		if (file->format == RK_FORMAT_BOLT_YAML && !out->samples && record->count &&
		    record->from.name == record->to.name &&
		    record->from.offset == record->to.offset)
			return rk_error_new("%s: a block of %s loops to itself, and BOLT would "
					    "drop that count from fdata that names only blocks; "
					    "give --binary BIN, or give BOLT the YAML",
					    file->path, out->names.text.data[record->from.name]);
	return NULL;
}

struct rk_error *rk_records_read(struct rk_arena *arena, const char *path, struct rk_records *out)
{
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	RK_TRY(rk_profile_open(path, &file));
	return rk_profile_records(arena, &file, out);
}
