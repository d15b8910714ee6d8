// The one way in for profile files. Content decides the format; names never do.
#pragma once

#include "base/file.h"
#include "formats/format.h"

// Undoes gzip and zstd, and reads the profile. The path "-" is standard input. Fails for an empty
// profile. Close it after a failure too.
RK_CHECKED struct rk_error *rk_profile_open(const char *path, struct rk_profile *out);
// The same, but fails unless the profile is one of records.
RK_CHECKED struct rk_error *rk_profile_open_records(const char *path, struct rk_profile *out);
// As in "FILE is a pack".
const char *rk_profile_noun(const struct rk_profile *profile);
// For a profile that cannot stand where records are needed: what it is, and what to give instead.
struct rk_error *rk_profile_refusal(const struct rk_profile *profile);

// Opening in two steps, for those who need the bytes.
struct rk_profile_file {
	const char *path;    // for messages
	struct rk_str bytes; // decompressed, and without a byte order mark
	const struct rk_file_format *format;
	struct rk_input input;
};

// Close the file after a failure too.
RK_CHECKED struct rk_error *rk_profile_file_open(const char *path, struct rk_profile_file *out);
// The same for a file that has only its path and bytes, which must outlast it.
RK_CHECKED struct rk_error *rk_profile_file_identify(struct rk_profile_file *file);
RK_CHECKED struct rk_error *rk_profile_read(const struct rk_profile_file *file,
					    struct rk_profile *out);
void rk_profile_file_close(struct rk_profile_file *file);
