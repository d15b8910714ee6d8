// Writes chosen options into a copy of a file's text, or as a patch. Changes to other files are
// passed over.
#pragma once

#include "tune/choose.h"

#include <stdio.h>

enum rk_edit_style {
	RK_EDIT_GUARDED, // on lines of their own, which other compilers skip
	RK_EDIT_INLINE,	 // so that every token keeps its line and column
};

struct rk_str rk_edit_text(struct rk_arena *arena, const struct rk_loop_file *file,
			   const rk_changes *changes, enum rk_family family,
			   enum rk_edit_style style);
// A unified diff, in which the file is called `name`. Nothing if it does not change.
void rk_edit_patch(FILE *stream, const struct rk_loop_file *file, const char *name,
		   const rk_changes *changes, enum rk_family family);
