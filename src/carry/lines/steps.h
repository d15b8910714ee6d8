// The steps of a carry by lines, for the files of this folder. Each has a file of its own.
#pragma once

#include "carry/lines/job.h"

// The old files are the old binary's. The new ones are the new binary's, or if that is NULL, the
// old ones' namesakes in the new tree and the files that have appeared beside them. Texts are
// without comments. The map lives in the old binary's pool.
RK_CHECKED struct rk_error *rk_lines_map_sources(const struct rk_lines_carry_inputs *inputs,
						 struct rk_line_map *out);

const struct rk_move *rk_move_of(struct rk_moves *moves, uint32_t old_function);

// Where a place went. If `elsewhere` is a definition, the offset counts from that one's first line.
struct rk_destination {
	bool found;
	struct rk_site site;
	uint32_t elsewhere;
};

struct rk_destination rk_move_site(struct rk_moves *moves, const struct rk_move *move,
				   struct rk_site site);
// The name that a profile needs for a new definition, which got code from `from`; NULL if unknown.
const char *rk_definition_symbol(const struct rk_moves *moves, uint32_t definition,
				 const struct rk_move *from);

// Sets `moves->siblings`, from the new build. The other functions should have been moved first,
// since that refines the line map.
void rk_moves_pair_siblings(struct rk_moves *moves);

// Corrects the move of a numbered function when there is no new build: its name, and where a lambda
// is declared. Returns false if the lambda that its name stands for is gone, or cannot be told.
bool rk_move_renumber(struct rk_moves *moves, struct rk_move *move);
// Whether the build's compiler numbers the lambdas of each parameter list apart.
bool rk_numbers_by_type(const struct rk_program *program, bool is_gcc);

struct rk_part {
	struct rk_site site;
	uint32_t callee; // as in struct rk_mark
	bool calls;
};

typedef RK_VEC(struct rk_part) rk_parts;

// The new sites, within the same function; a site may come twice. Empty for any other line.
rk_parts rk_move_parts(struct rk_arena *arena, const struct rk_moves *moves,
		       const struct rk_move *move, struct rk_site site);
// The site of the part that calls the function with that key; else of one that calls through a
// pointer; else of the first.
struct rk_site rk_parts_calling(const rk_parts *parts, uint32_t callee);

// `carried` is a view of `profile`, and `hint` the sum of what is believed. Counts go only on new
// lines, which are appended.
void rk_fill_from_hint(struct rk_arena *arena, const struct rk_lines_view *carried,
		       const struct rk_line_profile *hint, const struct rk_program *old,
		       struct rk_line_profile *profile);

// Adds each of the guessed lines that no hint has a count for, and says what the output rests on.
void rk_lines_close_gaps(struct rk_arena *arena, const struct rk_lines_carry_inputs *inputs,
			 const struct rk_profile_line *guesses, uint32_t num_guesses,
			 struct rk_lines_carry *carry);
