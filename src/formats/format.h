// A file format is a file in this folder, and a row in table.inc. Detection, --format, the help and
// the shell's completion all come from that table.
#pragma once

#include "base/folder_output.h"
#include "model/profile.h"

// Where a profile is written, and in which form.
struct rk_writing {
	const struct rk_file_format *format; // NULL leaves the choice to the profile
	enum rk_gcc gcc;		     // that the result is for, if the user said so
	FILE *stream;
	FILE *symbol_order; // that goes with an order of blocks; may be NULL
	struct rk_pool *pool;
	struct rk_output
		*output; // whose stream that is; it has none if it names a folder. May be NULL
	bool reads_counters_off; // a carry goes onto an instrumented binary; see ops/increments.h
	struct rk_folder_output *folder; // in place of the stream, for the modules of a product
};

struct rk_file_format {
	const char *name;    // for --format and JSON
	const char *noun;    // as in "FILE is a pack"
	const char *purpose; // for the help; NULL for a format that is known only to be refused
	enum rk_model model; // that it is written from, and read into unless `read` sets another
	enum rk_lines_format dialect; // of RK_MODEL_LINES
	bool is_text;		      // so bytes that no text has are refused before `read`
	// Judges by content. It is NULL if the format is only written.
	bool (*detect)(struct rk_str bytes);
	// `out` is empty but for its path, format and model. It must not point into the bytes.
	struct rk_error *(*read)(struct rk_str bytes, struct rk_profile *out);
	// Of a format that is a folder, and NULL for any other. Fails if it cannot be written
	// there.
	struct rk_error *(*check_folder)(const char *path);
	// Fails before it writes if the format cannot hold the profile. Other failures show when
	// the stream is flushed.
	struct rk_error *(*write)(const struct rk_writing *to, const struct rk_profile *profile);
};

#define FORMAT(row) extern const struct rk_file_format row;
#include "formats/table.inc"
#undef FORMAT
