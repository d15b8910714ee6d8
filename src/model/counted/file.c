#include "model/counted/file.h"

#include <inttypes.h>

static uint64_t whole_pages(uint64_t size)
{
	return (size + RK_COUNTED_PAGE - 1) / RK_COUNTED_PAGE * RK_COUNTED_PAGE;
}

static uint64_t checksum(const struct rk_counted_header *header, struct rk_str plan)
{
	size_t start = offsetof(struct rk_counted_header, binary);
	struct rk_str rest = {(const char *)header + start, sizeof(*header) - start};
	return rk_mix(rk_mix(rk_str_hash(rest), rk_str_hash(plan)), header->mode);
}

bool rk_counted_detect(struct rk_str bytes)
{
	return rk_str_starts(bytes, "\x89RKC");
}

static struct rk_error *damaged(const struct rk_counted *file, uint64_t at)
{
	return rk_error_new("%s is damaged at byte %" PRIu64 "; run the instrumented program again",
			    file->path, at);
}

static struct rk_error *read_chunks(struct rk_arena *arena, struct rk_str bytes,
				    struct rk_counted *file)
{
	struct rk_chunk_header chunk;
	for (uint64_t at = whole_pages(sizeof(file->header) + file->plan.len); at < bytes.len;
	     at += chunk.size) {
		memcpy(&chunk, bytes.data + at, sizeof(chunk));
		if (chunk.magic != RK_CHUNK_MAGIC || !chunk.size || chunk.size % RK_COUNTED_PAGE ||
		    chunk.size > bytes.len - at || chunk.kind < RK_CHUNK_COUNTERS ||
		    chunk.kind > RK_CHUNK_VALUES)
			return damaged(file, at);
		struct rk_str payload = {bytes.data + at + sizeof(chunk),
					 chunk.size - sizeof(chunk)};
		if (chunk.kind == RK_CHUNK_COUNTERS &&
		    payload.len / sizeof(uint64_t) < file->header.num_counters)
			return damaged(file, at);
		file->incomplete |= chunk.unsaved != 0;
		rk_push(arena, &file->chunks,
			(struct rk_counted_chunk){chunk.kind, chunk.bias, payload});
	}
	return NULL;
}

struct rk_error *rk_counted_parse(struct rk_arena *arena, const char *path, struct rk_str bytes,
				  struct rk_counted *out)
{
	*out = (struct rk_counted){.path = path};
	struct rk_counted_header *header = &out->header;
	memcpy(header, bytes.data, RK_MIN(bytes.len, sizeof(*header)));
	if (bytes.len < sizeof(*header))
		return rk_error_new("%s is cut short in its header; copy it again", path);
	if (memcmp(header->magic, RK_COUNTED_MAGIC, sizeof(header->magic)) != 0)
		return rk_error_new("%s was changed as if it were text; copy it again", path);
	if (header->version != RK_COUNTED_VERSION)
		return rk_error_new("%s is a count file of version %u, and this rekindle reads "
				    "version %d; use the one that instrumented the program",
				    path, header->version, RK_COUNTED_VERSION);
	if (header->size > bytes.len)
		return rk_error_new("%s is cut short: it has %zu of %" PRIu64
				    " bytes; copy it again",
				    path, bytes.len, header->size);
	if (header->size % RK_COUNTED_PAGE || !header->size ||
	    header->plan_size > header->size - sizeof(*header))
		return damaged(out, offsetof(struct rk_counted_header, size));
	out->plan = (struct rk_str){bytes.data + sizeof(*header), header->plan_size};
	if (header->checksum != checksum(header, out->plan) || !header->sample ||
	    header->mode < RK_COUNTED_EDGES || header->mode > RK_COUNTED_VALUES)
		return rk_error_new("%s is damaged: its checksum is wrong; run the instrumented "
				    "program again",
				    path);
	// A program that was killed while the file grew leaves a chunk without counts at the end.
	if (rk_counted_detect(rk_str_skip(bytes, header->size)))
		return rk_error_new("%s is several count files joined; give them one by one", path);
	return read_chunks(arena, rk_str_head(bytes, header->size), out);
}

uint64_t rk_counted_identity(const struct rk_binary *binary)
{
	uint64_t hash = 0;
	for (uint32_t i = 0; i < binary->elf.num_sections; i++) {
		const struct rk_section *section = &binary->elf.sections[i];
		if (section->header.sh_flags & SHF_EXECINSTR)
			hash = rk_mix(rk_mix(hash, section->header.sh_addr),
				      rk_str_hash(section->bytes));
	}
	return hash;
}

struct rk_error *rk_counted_require_binary(const struct rk_counted *file,
					   const struct rk_binary *binary)
{
	if (file->header.binary == rk_counted_identity(binary))
		return NULL;
	return rk_error_new("%s was not counted on %s; give the binary %s", file->path,
			    binary->elf.path,
			    rk_elf_section(&binary->elf, ".rekindle.text")
				    ? "as it was before it was instrumented"
				    : "that 'rekindle instrument' was given");
}

struct rk_str rk_counted_preamble(struct rk_arena *arena, struct rk_counted_header header,
				  struct rk_str plan)
{
	memcpy(header.magic, RK_COUNTED_MAGIC, sizeof(header.magic));
	header.version = RK_COUNTED_VERSION;
	header.plan_size = plan.len;
	header.size = whole_pages(sizeof(header) + plan.len);
	header.checksum = checksum(&header, plan);
	char *bytes = rk_arena_array(arena, char, header.size);
	memcpy(bytes, &header, sizeof(header));
	if (plan.len)
		memcpy(bytes + sizeof(header), plan.data, plan.len);
	return (struct rk_str){bytes, header.size};
}

void rk_counted_write(FILE *stream, const struct rk_counted *file)
{
	static const char zeros[RK_COUNTED_PAGE];
	RK_SCRATCH scratch = {0};
	struct rk_str preamble = rk_counted_preamble(&scratch, file->header, file->plan);
	struct rk_counted_header header;
	memcpy(&header, preamble.data, sizeof(header));
	rk_each (chunk, &file->chunks)
		header.size += whole_pages(sizeof(struct rk_chunk_header) + chunk->bytes.len);
	fwrite(&header, sizeof(header), 1, stream);
	fwrite(preamble.data + sizeof(header), 1, preamble.len - sizeof(header), stream);
	rk_each (chunk, &file->chunks) {
		size_t used = sizeof(struct rk_chunk_header) + chunk->bytes.len;
		struct rk_chunk_header start = {RK_CHUNK_MAGIC, chunk->kind, whole_pages(used),
						.bias = chunk->bias};
		fwrite(&start, sizeof(start), 1, stream);
		if (chunk->bytes.len)
			fwrite(chunk->bytes.data, 1, chunk->bytes.len, stream);
		fwrite(zeros, 1, start.size - used, stream);
	}
}
