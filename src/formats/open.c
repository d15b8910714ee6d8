#include "formats/open.h"

#include "formats/table.h"

#include <stdlib.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#define INFLATED_LIMIT ((size_t)4 << 30)
#define MOST_LAYERS 2 // of compression; a pprof profile has one of its own
#define ZLIB_STEP ((size_t)1 << 30)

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

struct rk_error *rk_profile_file_identify(struct rk_profile_file *file)
{
	for (int layer = 0; layer < MOST_LAYERS; layer++) {
		bool gzipped = rk_str_starts(file->bytes, "\x1f\x8b");
		if (!gzipped && !rk_str_starts(file->bytes, "\x28\xb5\x2f\xfd"))
			break;
		ZSTD_outBuffer plain = {0};
		struct rk_error *err = (gzipped ? gunzip : unzstd)(file->bytes, &plain);
		rk_input_close(&file->input);
		file->bytes = file->input.bytes = (struct rk_str){plain.dst, plain.pos};
		RK_TRY(rk_error_wrap(err, "%s: cannot decompress", file->path));
	}
	file->bytes = rk_str_skip_bom(file->bytes);
	file->format = rk_format_detect(file->bytes);
	return NULL;
}

struct rk_error *rk_profile_file_open(const char *path, struct rk_profile_file *out)
{
	bool piped = strcmp(path, "-") == 0;
	*out = (struct rk_profile_file){.path = piped ? "standard input" : path};
	if (!piped && rk_is_directory(path)) {
		out->format = &rk_gcda;
		return NULL;
	}
	RK_TRY(rk_input_open(piped ? "/dev/stdin" : path, &out->input));
	out->bytes = out->input.bytes;
	return rk_profile_file_identify(out);
}

void rk_profile_file_close(struct rk_profile_file *file)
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

struct rk_error *rk_profile_read(const struct rk_profile_file *file, struct rk_profile *out)
{
	*out = (struct rk_profile){file->path, file->format, .model = file->format->model};
	if (file->format->is_text)
		RK_TRY(require_text(file));
	RK_TRY(file->format->read(file->bytes, out));
	const struct rk_records *records = &out->records;
	if (out->model == RK_MODEL_RECORDS && !records->counted && !records->list.len &&
	    !records->runs.len && !records->memory.len)
		return rk_error_new("%s: the profile is empty; record it again", file->path);
	if ((out->model == RK_MODEL_LINES && !out->lines.instances.len) ||
	    (out->model == RK_MODEL_COUNTERS && !out->counters.records.len))
		return rk_error_new("%s: the profile has no functions", file->path);
	return NULL;
}

struct rk_error *rk_profile_open(const char *path, struct rk_profile *out)
{
	*out = (struct rk_profile){0};
	RK_CLEANUP(rk_profile_file_close) struct rk_profile_file file;
	RK_TRY(rk_profile_file_open(path, &file));
	return rk_profile_read(&file, out);
}

struct rk_error *rk_profile_open_records(const char *path, struct rk_profile *out)
{
	RK_TRY(rk_profile_open(path, out));
	return out->model == RK_MODEL_RECORDS ? NULL : rk_profile_refusal(out);
}

const char *rk_profile_noun(const struct rk_profile *profile)
{
	return profile->model == RK_MODEL_VALUES ? "a count file with value tables"
						 : profile->format->noun;
}

struct rk_error *rk_profile_refusal(const struct rk_profile *profile)
{
	const char *path = profile->path, *noun = profile->format->noun;
	if (profile->model == RK_MODEL_VALUES)
		return rk_error_new("%s holds the values of parameters, which only 'show' and "
				    "'merge' take; for branches, instrument with --edges",
				    path);
	if (profile->model == RK_MODEL_SNAPSHOT)
		return rk_error_new(
			"%s is %s, and records are needed here; make them with 'rekindle "
			"convert PACK --binary BIN'",
			path, noun);
	return rk_error_new(
		"%s is %s, which %s; give a profile from BOLT, perf or 'rekindle record'", path,
		noun,
		rk_profile_is_order(profile)	      ? "has no counts"
		: profile->model == RK_MODEL_COUNTERS ? "counts a compiler's graphs and not code"
						      : "counts source lines and not code");
}
