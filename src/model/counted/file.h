// Count files, which instrumented programs write. layout.h has their bytes.
#pragma once

#include "binary/binary.h"
#include "model/counted/layout.h"

struct rk_counted_chunk {
	uint32_t kind;
	uint64_t bias;
	struct rk_str bytes; // after its header
};

static inline uint64_t rk_chunk_counter(const struct rk_counted_chunk *chunk, uint32_t index)
{
	uint64_t value;
	memcpy(&value, chunk->bytes.data + index * sizeof(value), sizeof(value));
	return value;
}

// The warning for a file that is `incomplete`. It takes the path.
#define RK_COUNTED_INCOMPLETE \
	"%s lacks counts that the program could not save. If it changes its user, let that one " \
	"write to the file and its folder; else make room on the disk"

// It points into the file's bytes, which are aligned as malloc's are.
struct rk_counted {
	const char *path; // for messages
	struct rk_counted_header header;
	struct rk_str plan; // what the mode needs to know beside the binary
	RK_VEC(struct rk_counted_chunk) chunks;
	bool incomplete; // some counts could not be saved
};

bool rk_counted_detect(struct rk_str bytes);
// Refuses a file that is damaged, cut short or of another version.
RK_CHECKED struct rk_error *rk_counted_parse(struct rk_arena *arena, const char *path,
					     struct rk_str bytes, struct rk_counted *out);

// A hash of the binary's code. Stripping does not change it.
uint64_t rk_counted_identity(const struct rk_binary *binary);
RK_CHECKED struct rk_error *rk_counted_require_binary(const struct rk_counted *file,
						      const struct rk_binary *binary);

// A file without chunks. This fills in the header's magic, version, sizes and checksum.
struct rk_str rk_counted_preamble(struct rk_arena *arena, struct rk_counted_header header,
				  struct rk_str plan);
void rk_counted_write(FILE *stream, const struct rk_counted *file);
