// Whole files in, and files out that appear complete or not at all.
#pragma once

#include "base/error.h"
#include "base/str.h"

#include <stdio.h>

// A file's bytes: mapped if it is a regular file, else read to its end.
struct rk_input {
	struct rk_str bytes;
	bool mapped;
};

RK_CHECKED struct rk_error *rk_input_open(const char *path, struct rk_input *out);
// The same for a file that is only looked at or copied, which rk_was_read does not count.
RK_CHECKED struct rk_error *rk_input_peek(const char *path, struct rk_input *out);
// Whether this process has opened the file as an input, by any name.
bool rk_was_read(const char *path);
void rk_input_close(struct rk_input *input);

// Writes go to a temporary file that replaces `path` on commit. The path "-" is standard output,
// and a device, a pipe or a descriptor such as /dev/fd/3 is written in place.
struct rk_output {
	FILE *stream;
	const char *path;
	char *target, *temporary, *buffer;
	bool spares_inputs; // if set, a flush fails once the file has been read as an input
};

// Where an output's name leads, through symbolic links, even if nothing is there yet.
struct rk_output_place {
	const char *path; // absolute, if its folder exists
	int descriptor;	  // of this process, or -1
	bool is_open;	  // it is a descriptor of this process or of another
};

struct rk_output_place rk_output_place_of(struct rk_arena *arena, const char *path);
// Whether an output of that name would be a new file that replaces the old, and not a stream.
bool rk_is_written_whole(const char *path);

RK_CHECKED struct rk_error *rk_output_open(const char *path, struct rk_output *out);
// Reports any write that failed. Several outputs can all be flushed before the first is committed.
RK_CHECKED struct rk_error *rk_output_flush(struct rk_output *output);
RK_CHECKED struct rk_error *rk_output_commit(struct rk_output *output);
// Discards what was not committed. All zeros may be closed too.
void rk_output_close(struct rk_output *output);
// Removes the temporary files of all open outputs, for a run that ends at once. A signal handler
// may call it.
void rk_output_abandon_all(void);

bool rk_is_standard_output(const char *path);
bool rk_is_file(const char *path);
bool rk_is_directory(const char *path);
// Whether both paths lead to one file that exists.
bool rk_is_same_file(const char *a, const char *b);

// `path` resolved against `directory`, without "." and ".." parts or repeated slashes.
char *rk_path_join(struct rk_arena *arena, const char *directory, const char *path);
const char *rk_path_base(const char *path);
// Absolute, with links resolved if it exists. `directory` may be NULL for the current one.
const char *rk_path_real(struct rk_arena *arena, const char *directory, const char *path);
