// What the formats of line profiles share.
#pragma once

#include "base/cursor.h"
#include "formats/format.h"

// Why a file is refused.
#define RK_HAS_PROBES \
	"a pseudo-probe profile, which counts probes and not lines; let clang match it (-mllvm " \
	"-salvage-stale-profile), or profile a build without -fpseudo-probe-for-profiling"
#define RK_HAS_CONTEXTS \
	"a context-sensitive profile, which rekindle does not read; make a plain one with " \
	"'llvm-profgen --ignore-stack-samples'"
#define RK_HAS_VTABLES \
	"a profile with vtable counts, which rekindle does not read; make one without " \
	"llvm-profgen's --data-access-perftrace"
#define RK_IS_JOINED \
	"several profiles were joined into one file; give them to 'rekindle merge' as files of " \
	"their own"
#define RK_IS_TOO_DEEP "calls are inlined more than %d deep", RK_MAX_INLINE_DEPTH
// Why a profile cannot be written.
#define RK_HAS_HASHES \
	"the profile has MD5 hashes for names, which only --format llvm-sample-binary can hold"

RK_CHECKED struct rk_error *rk_llvm_binary_write(const struct rk_writing *to,
						 const struct rk_profile *profile);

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
