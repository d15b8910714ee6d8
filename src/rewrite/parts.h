// What the files of the rewriter share.
#pragma once

#include "binary/exceptions.h"
#include "rewrite/inserter.h"
#include "rewrite/unwind.h"

#define RK_TEXT_SECTION ".rekindle.text"

enum {
	RK_PAGE = 4096
};

struct rk_new_segment {
	const char *name;
	enum rk_access access;
	uint64_t address;
	uint8_t *bytes;
	size_t size;
};

// The new code of one part of one copy of a function.
struct rk_moved_part {
	uint32_t part; // as a function
	uint64_t address;
	const struct rk_unwind_entry *old_entry; // NULL if the part has none
	struct rk_str unwind_program;
	struct rk_catches catches; // if the old entry has a table
};

struct rk_frame_change {
	uint64_t address;
	struct rk_frame_base base;
};

struct rk_moved {
	bool chosen, keeps_old_entry;
	const char *obstacle;
	uint32_t patch; // where the jump to the new code goes, from the function's start
	RK_VEC(struct rk_frame_change) frames;

	// Copy c of the pth part is at c * num_parts + p. One more fragment holds tables.
	uint32_t num_parts, num_pieces;
	struct rk_fragment *fragments;
	struct rk_moved_part *pieces;
	uint32_t entry; // in the first fragment, behind the code for RK_AT_OLD_ENTRY; copy 1 has
			// none
};

struct rk_loaded_unwind {
	struct rk_unwind_table table;
	uint64_t shift;
};

struct rk_rewriter {
	struct rk_arena arena;
	struct rk_binary *binary;
	uint8_t *old; // a copy of its file, with our changes
	Elf64_Ehdr header;
	RK_VEC(Elf64_Phdr) program_headers;
	struct rk_unwind_table unwind;
	RK_VEC(struct rk_loaded_unwind) loaded_unwind;
	struct rk_moved *functions;
	RK_VEC(struct rk_new_segment) segments;
	uint64_t first_free, next_free; // addresses
	uint64_t start;
	uint64_t start_offset; // of the field in the file that holds it, or 0
	bool is_library;
	uint32_t user_of_gs;
	const struct rk_inserter *inserter; // during rk_rewriter_move
};

static inline uint64_t rk_round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

// addresses.c: gives an obstacle to each chosen function whose addresses the program depends on,
// and fails if it has a table of return addresses.
RK_CHECKED struct rk_error *rk_check_addresses(struct rk_rewriter *rewriter);
// survey.c: sets each chosen function's obstacle, or else its patch and frames.
void rk_survey(struct rk_rewriter *rewriter);
// move.c: sets the function's fragments and pieces, apart from their addresses.
void rk_move_function(struct rk_arena *arena, const struct rk_rewriter *rewriter,
		      uint32_t function);
// link.c: gives them addresses, and adds their segments.
RK_CHECKED struct rk_error *rk_link(struct rk_rewriter *rewriter);
// image.c: the address at which new segments can start.
uint64_t rk_image_first_free(const struct rk_rewriter *rewriter, uint64_t end_of_memory);
