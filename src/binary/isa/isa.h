// What the rest of the program may know about machine code. Each architecture fills in one table.
#pragma once

#include "binary/isa/entry.h"

// Stored snapshots hold these values.
enum rk_insn_kind {
	RK_INSN_PLAIN,
	RK_INSN_SHUFFLE, // copies between registers and the stack, which any build may add or drop
	RK_INSN_STORE,
	RK_INSN_NOP,
	RK_INSN_CALL,
	// The rest end a block.
	RK_INSN_BRANCH,
	RK_INSN_JUMP,
	RK_INSN_INDIRECT_JUMP,
	RK_INSN_RETURN,
	RK_INSN_TRAP,
};

// What a conditional branch tests. Stored snapshots hold these values.
enum rk_condition {
	RK_IF_OTHER = 0,
	RK_IF_EQUAL = 2,
	RK_IF_LESS = 4, // signed or not
	RK_IF_AT_MOST = 6,
	RK_IF_NEGATIVE = 8,
	RK_IF_UNORDERED = 10,
	RK_IF_NOT = 1, // added to any of them
};

// How an instruction arrives at the outcome that a branch tests.
enum rk_test {
	RK_TEST_NONE,
	RK_TEST_COMPARE,
	RK_TEST_BITS, // or whether a value is zero
	RK_TEST_ARITHMETIC,
	RK_TEST_FLOAT,
};

struct rk_decoded {
	uint64_t target;    // of a direct jump or call, else 0
	uint64_t reference; // an address formed from the program counter, else 0
	int64_t immediate;
	int64_t displacement; // of a memory operand outside the stack
	uint16_t op;	      // the operation and the form of its operands, without registers
	uint8_t length, kind, condition;
	uint8_t test;	// enum rk_test
	uint8_t width;	// of its operands, in bytes
	bool is_signed; // of a branch on order
};

// A function's decoded instructions, for the search that leads from a jump back to its table.
struct rk_listing {
	struct rk_str code;
	uint64_t address;
	const uint32_t *offsets;
	uint32_t count;
};

enum {
	RK_MAX_TABLE_GUESSES = 8
};

struct rk_table_shape {
	// The likeliest first. There are several when the register is loaded far from the jump.
	uint64_t address[RK_MAX_TABLE_GUESSES];
	uint32_t num_addresses;
	uint32_t bound; // entries that a range check allows, or 0
	bool relative;	// 32-bit distances from the table; else 64-bit addresses
	bool near_jump; // the address is given close by the jump, so there is no doubt
};

struct rk_isa {
	uint16_t machine;
	uint32_t relative_relocation;
	// Returns false if `code` does not start with a valid instruction.
	bool (*decode)(struct rk_str code, uint64_t address, struct rk_decoded *out);
	// Returns false if the indirect jump at `index` does not read a table.
	bool (*find_table)(const struct rk_listing *listing, uint32_t index,
			   struct rk_table_shape *out);
	// Whether the code starts with a one-byte prefix that BOLT takes for an instruction of its
	// own.
	bool (*has_lone_prefix)(struct rk_str code);
	// Whether an operation has an operand in memory outside the stack, and so may miss the
	// cache.
	bool (*uses_memory)(uint16_t op);
	const struct rk_entry_rules *entry_rules;
	// Of the instruction that the code starts with, or NULL.
	const char *(*mnemonic)(struct rk_str code);
};

// NULL for an architecture that we do not know.
const struct rk_isa *rk_isa_find(uint16_t machine);
