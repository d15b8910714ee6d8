// Where arguments are when a function is entered, and where its first instructions put them.
#pragma once

#include "base/str.h"

struct rk_home {
	enum {
		RK_HOME_NONE,
		RK_HOME_REGISTER, // `at` is its DWARF number
		RK_HOME_STACK,	  // `at` counts from the stack pointer before the call
	} kind;
	int32_t at;
};

// The first write to a register or stack slot.
struct rk_first_write {
	struct rk_home to, from; // `from` is a place at entry, or none if the value was computed
	uint32_t size;		 // the bytes that arrived unchanged
	bool lowest_bit;	 // or only this one, which is all of a bool
};

enum {
	RK_MAX_MOVES = 128,
	RK_UNKNOWN_FRAME = INT32_MAX
};

struct rk_prologue {
	struct rk_first_write moves[RK_MAX_MOVES];
	uint32_t num_moves;
	uint32_t size; // of the code that builds the frame, if the function starts with that
	// Where these registers point once the frame is built, as in rk_home, or RK_UNKNOWN_FRAME.
	int32_t stack_pointer, frame_pointer;
};

struct rk_entry_rules {
	int32_t stack_pointer, frame_pointer; // DWARF numbers
	int32_t stack_at_entry;		      // where the stack pointer then points
	// The register's turn among those that pass integers, or floats; -1 if it passes none.
	int (*argument_turn)(int32_t reg, bool is_float);
	void (*read_prologue)(struct rk_str code, struct rk_prologue *out);
};
