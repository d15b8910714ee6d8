// The new code of one function, as it is put together: bytes, labels and references that get their
// values once everything has its place. arch/x86_64/emit.h writes whole instructions into it.
#pragma once

#include "base/str.h"

struct rk_code;

// Something that code refers to.
struct rk_target {
	enum {
		RK_TO_LABEL,
		RK_TO_ADDRESS,	   // in the binary as it was linked, or in a segment that was added
		RK_TO_FUNCTION,	   // by index: its new entry if it moves, else the old one
		RK_TO_SECOND_COPY, // the same for the entry of its copy 1
	} kind;
	uint64_t value;
};

static inline struct rk_target rk_to_address(uint64_t address)
{
	return (struct rk_target){RK_TO_ADDRESS, address};
}

static inline struct rk_target rk_to_function(uint32_t function)
{
	return (struct rk_target){RK_TO_FUNCTION, function};
}

// A new label. It is known in the whole function, and must be bound once.
struct rk_target rk_code_label(struct rk_code *code);
void rk_code_bind(struct rk_code *code, struct rk_target label);
// Where a copy starts, before the code that is inserted at RK_AT_ENTRY.
struct rk_target rk_code_entry(struct rk_code *code, uint32_t copy);
// Where a block starts, after the code on its edges and before that of its first instruction.
struct rk_target rk_code_block(struct rk_code *code, uint32_t copy, uint32_t block);

void rk_code_bytes(struct rk_code *code, const void *bytes, size_t count);
// Four bytes: the distance to `target` from the end of the instruction, which has `trailing` more
// bytes after these.
void rk_code_relative(struct rk_code *code, struct rk_target target, uint32_t trailing);
// The shortest jump that reaches. `condition` is an enum rk_x86_condition.
void rk_code_jump(struct rk_code *code, uint32_t condition, struct rk_target target);

// What is written between these two goes out of line, behind the function: start it with a label
// and end it with a jump. They nest.
void rk_code_aside(struct rk_code *code);
void rk_code_resume(struct rk_code *code);

// Says that from here on the stack pointer is `bytes` below where the program has it, so that the
// unwind table stays true. Out-of-line code starts with the value that is in force.
void rk_code_stack(struct rk_code *code, uint32_t bytes);
uint32_t rk_code_stack_now(const struct rk_code *code);
