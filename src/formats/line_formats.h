// The reader and the writer of each format. Only profile/samples/ uses them.
#pragma once

#include "base/cursor.h"
#include "formats/line_file.h"

bool rk_llvm_text_detect(struct rk_str text);
RK_CHECKED struct rk_error *rk_llvm_text_parse(struct rk_arena *arena, const char *path,
					       struct rk_str text, struct rk_line_profile *out);
void rk_llvm_text_write(FILE *stream, const struct rk_line_profile *profile);

bool rk_llvm_binary_detect(struct rk_str bytes);
RK_CHECKED struct rk_error *rk_llvm_binary_parse(struct rk_arena *arena, struct rk_str bytes,
						 struct rk_line_profile *out);
void rk_llvm_binary_write(FILE *stream, const struct rk_line_profile *profile, bool extensible);

bool rk_afdo_detect(struct rk_str bytes);
RK_CHECKED struct rk_error *rk_afdo_parse(struct rk_arena *arena, struct rk_str bytes,
					  struct rk_line_profile *out);
void rk_afdo_write(FILE *stream, const struct rk_line_profile *profile);

struct rk_error *rk_lines_refuse_probes(void);
struct rk_error *rk_lines_refuse_contexts(void);
struct rk_error *rk_lines_refuse_vtables(void);
struct rk_error *rk_lines_refuse_depth(void);
struct rk_error *rk_lines_refuse_joined(void);

// A little-endian number of `size` bytes.
static inline void rk_write_uint(FILE *stream, uint64_t value, unsigned size)
{
	for (; size--; value >>= 8)
		putc_unlocked((int)(value & 0xff), stream);
}

// LLVM's binary forms start with two numbers in ULEB128: "SPROF42" and the form's byte, and the
// version.
#define RK_LLVM_MAGIC 0x5350524f46343200U

enum {
	RK_LLVM_COMPACT = 2,
	RK_LLVM_EXTENSIBLE = 4,
	RK_LLVM_RAW = 0xff,
	RK_LLVM_VERSION = 103,
};

enum rk_llvm_section {
	RK_SECTION_SUMMARY = 1,
	RK_SECTION_NAMES = 2,
	RK_SECTION_SYMBOLS = 3,
	RK_SECTION_OFFSETS = 4,
	RK_SECTION_METADATA = 5,
	RK_SECTION_CONTEXTS = 6,
	RK_SECTION_FUNCTIONS = 32,
};

// The low half of a section's flags means the same for all sections. The high half is its own.
enum {
	RK_SECTION_COMPRESSED = 1,
	RK_SECTION_FLAT = 2,

	RK_SUMMARY_PARTIAL = 1,
	RK_SUMMARY_CONTEXTS = 2,
	RK_SUMMARY_FLOW_SENSITIVE = 4,
	RK_SUMMARY_PREINLINED = 16,
	RK_SUMMARY_VTABLES = 32,

	RK_NAMES_HASHED = 1,
	RK_NAMES_FIXED_SIZE = 2,
	RK_NAMES_UNIQUE_SUFFIX = 4,

	RK_METADATA_PROBES = 1,
	RK_METADATA_ATTRIBUTES = 2,
};
