// libdw would expand every section, one after another, and not every libdw knows zstd. So it gets a
// file of our making, in which nothing is compressed:
//
//	ELF header | section headers | section names | the sections, expanded in parallel
#include "binary/compressed.h"

#include "base/bytes.h"
#include "base/cursor.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

enum {
	STORED = 0,
	COMPRESS_ZSTD = 2,
	// A block of zstd takes at least 4 bytes and gives at most 128 KiB. zlib achieves less.
	MAX_RATIO = 1 << 15,
	// Sections of our file: none, the names, and then the debug sections.
	NAMES_INDEX = 1,
	FIRST_DEBUG_INDEX = 2,
};

static const char *const needed[] = {".debug_info",	   ".debug_types",    ".debug_abbrev",
				     ".debug_line",	   ".debug_line_str", ".debug_str",
				     ".debug_str_offsets", ".debug_addr",     ".debug_ranges",
				     ".debug_loc",	   ".debug_rnglists", ".debug_loclists"};

struct job {
	const struct rk_section *section;
	uint64_t method, size;
	struct rk_str packed;
	char *content;
};

// GNU's older form has a name of its own, and a header of "ZLIB" and the size, big-endian.
static bool is_old_form(const struct rk_section *section)
{
	return rk_str_starts(rk_str(section->name), ".zdebug_") &&
	       rk_str_starts(section->bytes, "ZLIB");
}

static bool is_compressed(const struct rk_section *section)
{
	return section->header.sh_flags & SHF_COMPRESSED || is_old_form(section);
}

static struct rk_error *read_header(const struct rk_section *section, struct job *out)
{
	*out = (struct job){.section = section, .method = STORED, .size = section->bytes.len};
	struct rk_cursor c = rk_cursor(section->bytes);
	if (is_old_form(section)) {
		rk_cursor_bytes(&c, strlen("ZLIB"));
		out->method = ELFCOMPRESS_ZLIB;
		out->size = __builtin_bswap64(rk_cursor_uint(&c, 8));
	} else if (is_compressed(section)) {
		out->method = (uint32_t)rk_cursor_uint(&c, 8);
		out->size = rk_cursor_uint(&c, 8);
		rk_cursor_uint(&c, 8);
	}
	out->packed = rk_cursor_bytes(&c, rk_cursor_left(&c));
	if (c.failed || out->size / MAX_RATIO > out->packed.len)
		return rk_error_new("section %s: damaged compression header; copy the file again",
				    section->name);
	if (is_compressed(section) && out->method != ELFCOMPRESS_ZLIB &&
	    out->method != COMPRESS_ZSTD)
		return rk_error_new("section %s: unknown compression %" PRIu64 "; use zlib or zstd",
				    section->name, out->method);
	return NULL;
}

static struct rk_error *expand(const struct job *job)
{
	uLongf size = job->size;
	bool done = true;
	if (job->method == STORED)
		memcpy(job->content, job->packed.data, size);
	else if (job->method == COMPRESS_ZSTD)
		done = ZSTD_decompress(job->content, size, job->packed.data, job->packed.len) ==
		       size;
	else
		done = uncompress((Bytef *)job->content, &size, (const Bytef *)job->packed.data,
				  job->packed.len) == Z_OK &&
		       size == job->size;
	return done ? NULL
		    : rk_error_new("section %s: damaged compressed data; copy the file again",
				   job->section->name);
}

struct rk_error *rk_section_content(struct rk_arena *arena, const struct rk_section *section,
				    struct rk_str *out)
{
	*out = section->bytes;
	if (!is_compressed(section))
		return NULL;
	struct job job;
	RK_TRY(read_header(section, &job));
	job.content = rk_arena_array(arena, char, job.size);
	*out = (struct rk_str){job.content, job.size};
	return expand(&job);
}

struct expansion {
	struct job jobs[RK_LENGTH(needed)];
	struct rk_error *errors[RK_LENGTH(needed)];
	Elf64_Shdr headers[FIRST_DEBUG_INDEX + RK_LENGTH(needed)];
	uint32_t num_jobs;
};

static void expand_task(void *context, struct rk_worker *worker, uint32_t item)
{
	(void)worker;
	struct expansion *e = context;
	e->errors[item] = expand(&e->jobs[item]);
}

static void add_header(Elf64_Shdr *header, struct rk_bytes *names, const char *name, uint32_t type,
		       uint64_t size)
{
	*header = (Elf64_Shdr){.sh_name = names->list.len, .sh_type = type, .sh_size = size};
	rk_put(names, name, strlen(name) + 1);
}

// Gives each section its place, and writes all but the debug sections' content.
static struct rk_str lay_out(struct rk_arena *arena, const struct rk_elf *elf, struct expansion *e,
			     const struct rk_bytes *names)
{
	uint32_t count = FIRST_DEBUG_INDEX + e->num_jobs;
	size_t size = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Shdr);
	e->headers[NAMES_INDEX].sh_size = names->list.len;
	for (uint32_t i = NAMES_INDEX; i < count; i++) {
		e->headers[i].sh_offset = size;
		size += e->headers[i].sh_size;
	}
	Elf64_Ehdr header;
	memcpy(&header, elf->input.bytes.data, sizeof(header));
	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = sizeof(header);
	header.e_shnum = (Elf64_Half)count;
	header.e_shstrndx = NAMES_INDEX;
	char *file = (char *)rk_arena_array(arena, uint64_t, size / sizeof(uint64_t) + 1);
	memcpy(file, &header, sizeof(header));
	memcpy(file + header.e_shoff, e->headers, count * sizeof(Elf64_Shdr));
	memcpy(file + e->headers[NAMES_INDEX].sh_offset, names->list.data, names->list.len);
	for (uint32_t j = 0; j < e->num_jobs; j++)
		e->jobs[j].content = file + e->headers[FIRST_DEBUG_INDEX + j].sh_offset;
	return (struct rk_str){file, size};
}

struct rk_error *rk_expand_debug_sections(struct rk_arena *arena, struct rk_pool *pool,
					  const struct rk_elf *elf, struct rk_elf *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_elf){0};
	struct expansion e = {0};
	struct rk_bytes names = {.arena = &scratch};
	add_header(&e.headers[0], &names, "", SHT_NULL, 0);
	add_header(&e.headers[NAMES_INDEX], &names, ".shstrtab", SHT_STRTAB, 0);
	bool compressed = false;
	for (size_t i = 0; i < RK_LENGTH(needed); i++) {
		const struct rk_section *section = rk_elf_debug_section(elf, needed[i]);
		if (!section)
			continue;
		compressed |= is_compressed(section);
		RK_TRY(read_header(section, &e.jobs[e.num_jobs]));
		add_header(&e.headers[FIRST_DEBUG_INDEX + e.num_jobs], &names, needed[i],
			   SHT_PROGBITS, e.jobs[e.num_jobs].size);
		e.num_jobs++;
	}
	if (!compressed)
		return NULL;
	struct rk_str file = lay_out(arena, elf, &e, &names);
	rk_pool_run(pool, "expanding debug information", e.num_jobs, expand_task, &e);
	RK_TRY(rk_error_first(e.errors, e.num_jobs));
	return rk_elf_open_bytes(arena, elf->path, file, out);
}
