// A copy of the processor, on which the instructions after a sample run ahead of the program.
// General registers are always known. Flags, and the bytes of vectors and of memory, may not be,
// and the burst ends when such a value would decide anything.
#pragma once

#include "isa/decode.h"
#include "memory.h"

#include <elf.h>
#include <ucontext.h>

enum {
	MACHINE_KIND = EM_X86_64,
	NUM_REGISTERS = 16,
	NUM_VECTORS = 32,
	VECTOR_BYTES = 64,
	NUM_MASKS = 8,
	MAX_DECODED = 4096,
	DECODED_INDEX = 8192,
};

// As in the flags register.
enum {
	CARRY = 0x1,
	PARITY = 0x4,
	ZERO = 0x40,
	SIGN = 0x80,
	BACKWARDS = 0x400,
	OVERFLOW = 0x800,
	ALL_FLAGS = CARRY | PARITY | ZERO | SIGN | OVERFLOW,
};

struct vector {
	uint8_t bytes[VECTOR_BYTES];
	uint64_t unknown; // a bit for each byte
};

struct machine;
typedef void runner(struct machine *m, const struct insn *insn);

struct decoded {
	uint64_t pc;
	runner *run;
	struct insn insn;
};

struct machine {
	union {
		struct {
			uint64_t registers[NUM_REGISTERS], pc, zero;
		};
		uint64_t terms[NO_REGISTER + 1]; // of an address
	};
	uint64_t thread_base;
	unsigned flags, unknown_flags;
	bool jumped;	   // the last instruction took a branch
	bool backwards;	   // string instructions count down
	bool usual_floats; // rounding and exceptions are as at the start of a program
	uint16_t x87_control;
	int64_t budget;	   // instructions that may still run
	uint64_t deadline; // the cycle counter when the budget is spent; 0 until it is first read
	uint64_t masks[NUM_MASKS];
	struct vector vectors[NUM_VECTORS];
	struct memory memory;
	// The instructions that this burst has met, in that order. The index is only a guess.
	uint32_t num_decoded;
	uint16_t decoded_index[DECODED_INDEX];
	struct decoded decoded[MAX_DECODED];
};

// Asks the processor what it has. Call it once, before the rest.
void machine_prepare(void);
// What the kernel puts on a stack for one signal.
size_t machine_frame_bytes(void);
// Takes the registers that a signal interrupted. The memory is reset separately.
void machine_load(struct machine *m, const ucontext_t *context);
// Makes an area of XSAVE, as ptrace gives it, look like the one in a signal's frame.
void machine_mark_extended(uint8_t *area);
// Whether the signal found the thread in a system call, and not in its own code.
bool machine_was_in_kernel(const ucontext_t *context);
uint64_t machine_stack(const struct machine *m);
// Runs one instruction, unless that ends the burst.
void machine_step(struct machine *m);
// Runs until `most` branches were taken, or it cannot go on. Places are left as addresses. If an
// instruction ended it, `pc` is left behind that.
void machine_burst(struct machine *m, uint32_t most, struct rk_burst *out);
