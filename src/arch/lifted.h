// What an instruction computes, in terms that no architecture owns, and in just enough detail to
// follow constants. Registers have their DWARF numbers.
#pragma once

#include "base/str.h"

enum {
	RK_LIFTED_REGISTERS = 33,
	RK_NO_REGISTER = RK_LIFTED_REGISTERS,
};

// `to` gets the result. A comparison is a subtraction, and a test of bits an and, without a `to`.
enum rk_verb {
	RK_DO_OTHER,
	RK_DO_COPY,    // of `a`, filled up with zeros
	RK_DO_EXTEND,  // or with its sign
	RK_DO_ADDRESS, // of `a`
	RK_DO_ADD,
	RK_DO_SUBTRACT,
	RK_DO_MULTIPLY,
	RK_DO_AND,
	RK_DO_OR,
	RK_DO_XOR,
	RK_DO_SHIFT_LEFT,
	RK_DO_SHIFT_RIGHT,
	RK_DO_SHIFT_SIGNED,
	RK_DO_DIVIDE,	// by `b`
	RK_DO_TEST_BIT, // number `b` of `a`; RK_WHEN_BELOW then holds if it is set
	RK_DO_COMPARE_FLOATS,
	RK_DO_MULTIPLY_FLOATS,
	RK_DO_DIVIDE_FLOATS,
	RK_DO_SET,    // 1 if the condition holds, else 0
	RK_DO_SELECT, // `b` if it holds, else `a`
	RK_DO_BRANCH,
	RK_DO_JUMP, // to `a`, unless it is direct
	RK_DO_CALL,
	RK_DO_PUSH,
	RK_DO_POP,
	RK_DO_LEAVE,  // the frame pointer becomes the stack pointer, and is popped
	RK_DO_REPEAT, // copies or fills `b` elements of memory
};

// Of the two numbers that were compared last.
enum rk_when {
	RK_WHEN_OVERFLOW = 0,
	RK_WHEN_BELOW = 2, // without signs
	RK_WHEN_EQUAL = 4,
	RK_WHEN_NOT_ABOVE = 6,
	RK_WHEN_NEGATIVE = 8, // their difference
	RK_WHEN_UNORDERED = 10,
	RK_WHEN_LESS = 12,
	RK_WHEN_NOT_GREATER = 14,
	RK_WHEN_NOT = 1, // added to any of them
};

enum rk_term_kind {
	RK_TERM_NONE,
	RK_TERM_CONSTANT,
	RK_TERM_REGISTER, // its bits from `shift` up
	RK_TERM_MEMORY,	  // at `reg` + (`index` << `shift`) + `constant`
};

struct rk_term {
	int64_t constant;
	uint8_t kind; // enum rk_term_kind
	uint8_t size; // in bytes
	uint8_t reg, index, shift;
};

struct rk_lifted {
	struct rk_term to, a, b;
	uint64_t spoils; // other registers that it changes, as bits
	uint8_t verb;	 // enum rk_verb
	uint8_t when;	 // enum rk_when
	bool sets_flags;
	bool stores; // to memory other than `to`
};
