// libdw would inflate every section, one after another, and before 0.189 it does not know zstd.
#include "binary/compressed.h"

#include "base/cursor.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

enum {
	COMPRESS_ZSTD = 2,
	// A block of zstd takes at least 4 bytes and gives at most 128 KiB. zlib achieves less.
	MAX_RATIO = 1 << 15,
};

struct job {
	const struct rk_section *section;
	uint64_t method;
	struct rk_str packed;
	Elf_Data *data;
	bool done;
};

static bool is_needed(const char *name)
{
	static const char *const needed[] = {"info", "types",	    "abbrev", "line",	"line_str",
					     "str",  "str_offsets", "addr",   "ranges", "rnglists"};
	for (size_t i = 0; i < RK_LENGTH(needed); i++)
		if (strcmp(name + strlen(".debug_"), needed[i]) == 0)
			return true;
	return false;
}

static void expand(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct job *job = &((struct job *)context)[item];
	uLongf size = job->data->d_size;
	if (!size)
		job->done = true;
	else if (job->method == COMPRESS_ZSTD)
		job->done = ZSTD_decompress(job->data->d_buf, size, job->packed.data,
					    job->packed.len) == size;
	else
		job->done = uncompress(job->data->d_buf, &size, (const Bytef *)job->packed.data,
				       job->packed.len) == Z_OK &&
			    size == job->data->d_size;
}

static struct rk_error *prepare(struct rk_arena *arena, const struct rk_section *section,
				struct job *out)
{
	struct rk_cursor c = rk_cursor(section->bytes);
	uint64_t method = (uint32_t)rk_cursor_uint(&c, 8), size = rk_cursor_uint(&c, 8);
	rk_cursor_uint(&c, 8);
	*out = (struct job){section, method, rk_cursor_bytes(&c, rk_cursor_left(&c)),
			    elf_getdata(section->scn, NULL), false};
	GElf_Shdr header = section->header;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	if (c.failed || size / MAX_RATIO > out->packed.len || !out->data ||
	    !gelf_update_shdr(section->scn, &header))
		return rk_error_new("section %s: damaged compression header; copy the file again",
				    section->name);
	if (method != ELFCOMPRESS_ZLIB && method != COMPRESS_ZSTD)
		return rk_error_new("section %s: unknown compression %" PRIu64 "; use zlib or zstd",
				    section->name, method);
	out->data->d_type = ELF_T_BYTE;
	out->data->d_size = is_needed(section->name) ? size : 0;
	out->data->d_buf = rk_arena_array(arena, char, out->data->d_size);
	return NULL;
}

struct rk_error *rk_expand_debug_sections(struct rk_arena *arena, struct rk_pool *pool,
					  const struct rk_elf *elf)
{
	RK_VEC(struct job) jobs = {0};
	for (uint32_t i = 0; i < elf->num_sections; i++) {
		const struct rk_section *section = &elf->sections[i];
		if (section->header.sh_flags & SHF_COMPRESSED &&
		    rk_str_starts(rk_str(section->name), ".debug_")) {
			rk_push(arena, &jobs, (struct job){0});
			RK_TRY(prepare(arena, section, rk_last(&jobs)));
		}
	}
	if (jobs.len)
		rk_pool_run(pool, "expanding debug information", jobs.len, expand, jobs.data);
	rk_each (job, &jobs)
		if (!job->done)
			return rk_error_new(
				"section %s: damaged compressed data; copy the file again",
				job->section->name);
	return NULL;
}
