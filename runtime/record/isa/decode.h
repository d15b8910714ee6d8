// An instruction as its bytes spell it, wherever it lies and whatever the registers hold.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_LENGTH = 15,
	FETCH_BYTES = 32, // more than decoding can read, even of an instruction that is too long
};

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI
};

// Only in addresses.
enum {
	RIP = 16,
	NO_REGISTER
};

// An opcode is its last byte, plus one of these.
enum {
	MAP_0F = 0x100,
	MAP_38 = 0x200,
	MAP_3A = 0x300,
	NUM_OPCODES = 0x400
};

enum prefix {
	PREFIX_NONE,
	PREFIX_66,
	PREFIX_F3,
	PREFIX_F2
};

enum encoding {
	LEGACY,
	VEX,
	EVEX,
	UNKNOWN_ENCODING
};

struct insn {
	uint64_t address; // of the memory operand; worked out as it runs
	int64_t immediate;
	int32_t displacement;
	uint8_t base, index, scale; // two registers, and the shift of the second
	uint8_t length;
	uint16_t opcode;
	uint8_t size; // of an operand that is not a byte: 2, 4 or 8
	uint8_t reg, rm;
	uint8_t rex;
	uint8_t prefix, encoding;
	bool in_memory;		      // else `rm` is a register
	bool is_narrow, is_relocated; // by an address-size prefix; by a segment prefix
	// Only with VEX and EVEX.
	uint8_t other; // the register of the third operand
	uint8_t width; // of the vectors, in bytes; 16 without them
	uint8_t mask;
	bool zeroing, broadcast;
	int8_t short_displacement; // EVEX scales it by the operand's size; `address` has it
				   // unscaled
};

void decode(const uint8_t *restrict start, struct insn *restrict insn);
