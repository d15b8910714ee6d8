// What the rest of the program may know about machine code. Each architecture has a folder here and
// fills in one struct rk_arch, which arch.c finds by the machine that an ELF file names.
#pragma once

#include "arch/entry.h"
#include "arch/lifted.h"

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

// What an operation does, in terms that every architecture has. Stored snapshots hold these values.
enum rk_op_class {
	RK_CLASS_OTHER,
	RK_CLASS_COPY,
	RK_CLASS_CONSTANT,
	RK_CLASS_LOAD,
	RK_CLASS_STORE,
	RK_CLASS_ADD,
	RK_CLASS_MULTIPLY,
	RK_CLASS_DIVIDE,
	RK_CLASS_LOGIC,
	RK_CLASS_SHIFT,
	RK_CLASS_COMPARE,
	RK_CLASS_CHAINED_COMPARE, // joins its test to the one before, so one branch does for both
	RK_CLASS_SELECT,	  // chooses a value by a test, with no branch
	RK_CLASS_CALL,
	RK_CLASS_BRANCH,
	RK_CLASS_RETURN,
};

struct rk_decoded {
	uint64_t target;    // of a direct jump or call, else 0
	uint64_t reference; // an address formed from the program counter, else 0
	int64_t immediate;
	int64_t displacement; // of a memory operand outside the stack
	uint16_t op;	      // the operation and the form of its operands, without registers
	uint8_t length, kind, condition;
	uint8_t test;	// enum rk_test; a branch has one only if it makes its own test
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
	// An entry is an address, or if `relative` a distance in units of 1 << `shift` bytes. That
	// counts from `origin`, or from the table if that is 0.
	uint64_t origin;
	uint8_t entry_size, shift;
	bool relative, is_signed;
	bool near_jump; // the address is given close by the jump, so there is no doubt
};

// What earlier instructions of a listing left in the registers. It starts as zeros.
struct rk_trail {
	uint64_t value[32];
};

// One stub of a PLT section, and the address of the pointer that it jumps through.
struct rk_stub_shape {
	uint64_t address, size, slot;
};

struct rk_arch {
	const char *name;
	uint16_t machine;	      // as in an ELF header
	uint32_t page_size;	      // the least, in bytes; a binary is loaded at a multiple of it
	uint32_t relative_relocation; // the type that only adds the load address
	bool has_mapping_symbols;     // $d starts data inside code, and $x ends it
	void (*set_up)(void);	      // runs once, before any other hook; may be NULL
	// Returns false if `code` does not start with a valid instruction.
	bool (*decode)(struct rk_str code, uint64_t address, struct rk_decoded *out);
	// Completes `reference` where several instructions form one address. It is called after
	// `decode`, for each instruction of a listing in order. May be NULL.
	void (*follow)(struct rk_trail *trail, struct rk_str code, uint64_t address,
		       struct rk_decoded *insn);
	// The class of an operation whose kind is RK_INSN_PLAIN.
	enum rk_op_class (*classify)(uint16_t op);
	// The stub with an indirect jump at that offset of a PLT section, whose header gives this
	// size of an entry. All zeros if there is none.
	struct rk_stub_shape (*stub_around)(struct rk_str section, uint64_t address,
					    uint64_t entry_size, size_t jump);
	// Where a function goes on, if it is a veneer that the linker made; else 0. May be NULL.
	uint64_t (*veneer_target)(const char *name, struct rk_str code, uint64_t address);
	// Returns false if the indirect jump at `index` does not read a table.
	bool (*find_table)(const struct rk_listing *listing, uint32_t index,
			   struct rk_table_shape *out);
	// Whether the code starts with a one-byte prefix that BOLT takes for an instruction of its
	// own. May be NULL.
	bool (*has_lone_prefix)(struct rk_str code);
	// Whether an operation has an operand in memory outside the stack, and so may miss the
	// cache.
	bool (*uses_memory)(uint16_t op);
	// Only an architecture whose programs we instrument and emulate has the rest.
	const struct rk_entry_rules *entry_rules;
	// What the instruction that the code starts with computes.
	struct rk_lifted (*lift)(struct rk_str code, uint64_t address);
	// Whether the code starts with an atomic addition to memory. If so, sets `step` to what it
	// adds, or to 0 if that is in a register. May be NULL.
	bool (*adds_atomically)(struct rk_str code, uint64_t *step);
	// Of the instruction that the code starts with, or NULL.
	const char *(*mnemonic)(struct rk_str code);
};

// NULL for an architecture that we do not know.
const struct rk_arch *rk_arch_find(uint16_t machine);
// The class of an instruction with this kind and operation.
enum rk_op_class rk_arch_class(const struct rk_arch *arch, enum rk_insn_kind kind, uint16_t op);
