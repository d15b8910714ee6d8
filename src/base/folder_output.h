// Several files for one folder, which all appear or none does. They stay in memory until then.
// Whatever else the folder holds is left as it is.
#pragma once

#include "base/file.h"

struct rk_pending_file {
	const char *path;
	FILE *stream;
	char *data;
	size_t len;
	struct rk_output output;
};

struct rk_folder_output {
	struct rk_arena arena;
	const char *path; // NULL unless it is open
	bool was_made;	  // so it goes again if it stays empty
	RK_VEC(struct rk_pending_file *) files;
};

// Makes the folder if it is missing.
RK_CHECKED struct rk_error *rk_folder_output_open(const char *path, struct rk_folder_output *out);
// Removes it again until it is needed, if it was made and is still empty. Then a run that ends at
// once leaves nothing behind.
void rk_folder_output_defer(const struct rk_folder_output *folder);
// `name` may have folders of its own.
FILE *rk_folder_output_add(struct rk_folder_output *folder, const char *name);
// Takes back the file that was added last.
void rk_folder_output_drop(struct rk_folder_output *folder);
// Writes each file under a temporary name. Fails if one would replace an input.
RK_CHECKED struct rk_error *rk_folder_output_flush(struct rk_folder_output *folder);
// Gives the files that were flushed their names.
RK_CHECKED struct rk_error *rk_folder_output_commit(struct rk_folder_output *folder);
// Discards what was not committed. All zeros may be closed too.
void rk_folder_output_close(struct rk_folder_output *folder);
