// The names of .gcda files. For `-o obj/e.o` in the folder /b, gcc -fprofile-use=D reads
//
//	D/#b#obj#e.gcda		as a rule
//	D/obj#e.gcda		with -fprofile-prefix-path=/b
//	D/b/obj/e.gcda		if the output was typed as /b/obj/e.o
//
// and plain -fprofile-generate writes /b/obj/e.gcda. The ident of a static function and the line
// checksum of every function depend on how the source and the output were typed as well.
#pragma once

#include "model/notes/notes.h"

// The name within D. `output` is as typed, without its suffix, and `prefix` may be NULL.
const char *rk_gcda_name(struct rk_arena *arena, const char *directory, const char *output,
			 const char *prefix);
// The same for the .gcno file at `path`, which was found below `root` and written in `directory`.
const char *rk_gcda_name_of_notes(struct rk_arena *arena, const char *directory, const char *root,
				  const char *path);
// For each unit of the notes, the one of `keys` that ends most like its own, or RK_NONE.
uint32_t *rk_gcda_pair_units(struct rk_arena *scratch, const struct rk_notes *notes,
			     const struct rk_strings *keys);

// Gives the records the keys, idents and line checksums that they have in the notes, which may
// have been made in another folder. Records that fit no function stay as they are.
void rk_gcda_adopt(const struct rk_notes *notes, struct rk_counter_profile *profile);
// Adds the adopted records of borrowed functions that are still the same in the new notes.
void rk_gcda_keep_borrowed(struct rk_arena *arena, const struct rk_counter_profile *old,
			   const struct rk_notes *notes, struct rk_counter_profile *new);
// Gives a profile that was made for the notes the second names of their units.
void rk_gcda_add_other_keys(struct rk_arena *arena, const struct rk_notes *notes,
			    struct rk_counter_profile *profile);
