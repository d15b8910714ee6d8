// The one way in for profile files. Content decides the format; names never do.
#pragma once

#include "base/file.h"
#include "model/records.h"

// A new format gets a value here and a row in reader.c.
enum rk_format {
	RK_FORMAT_PACK,
	RK_FORMAT_COUNTED, // see model/counted/file.h
	RK_FORMAT_PERF_DATA,
	RK_FORMAT_COMPILER, // see formats/line_file.h
	RK_FORMAT_BOLT_YAML,
	RK_FORMAT_AGGREGATED,
	RK_FORMAT_CLUSTERS,
	RK_FORMAT_SYMBOL_ORDER,
	RK_FORMAT_PERF_SCRIPT,
	RK_FORMAT_FDATA, // whatever is nothing else, so that its parser says what is wrong
};

struct rk_profile_file {
	const char *path;    // for messages
	struct rk_str bytes; // decompressed, and without a byte order mark
	enum rk_format format;
	struct rk_input input;
};

// Undoes gzip and zstd. The path "-" is standard input. Close the file after a failure too.
RK_CHECKED struct rk_error *rk_profile_open(const char *path, struct rk_profile_file *out);
// The same for bytes in memory, which must outlast the file.
RK_CHECKED struct rk_error *rk_profile_open_bytes(const char *path, struct rk_str bytes,
						  struct rk_profile_file *out);
void rk_profile_close(struct rk_profile_file *file);

// As JSON has it, such as "bolt-yaml".
const char *rk_format_name(enum rk_format format);

// Fails for a format that holds no records, and for an empty profile. The records outlast the file.
RK_CHECKED struct rk_error *rk_profile_records(struct rk_arena *arena,
					       const struct rk_profile_file *file,
					       struct rk_records *out);
// The same for records that will be written as fdata with no binary. Fails if BOLT would lose some.
RK_CHECKED struct rk_error *rk_profile_records_for_bolt(struct rk_arena *arena,
							const struct rk_profile_file *file,
							struct rk_records *out);
// Opens, parses and closes.
RK_CHECKED struct rk_error *rk_records_read(struct rk_arena *arena, const char *path,
					    struct rk_records *out);
