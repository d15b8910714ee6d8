// An ELF executable or shared library: the kind of program that has machine code.
#pragma once

#include "binary/debug.h"
#include "binary/debug_file.h"
#include "binary/program.h"
#include "binary/translation.h"

enum rk_detail {
	RK_CODE_ONLY, // bodies have no positions and one scope
	RK_WITH_DEBUG,
	RK_AS_DEPLOYED, // code only, and it may be BOLT's output; for rk_records_symbolize alone
};

struct rk_binary {
	struct rk_program program; // points into the fields below, so a binary must not be moved
	struct rk_arena arena;
	struct rk_pool *pool;
	struct rk_elf elf;
	struct rk_elf debug_file;  // all zeros unless a separate one is in use
	struct rk_elf shared_file; // all zeros unless dwz moved debug information to one
	struct rk_debug_search search;
	struct rk_finder *finder;    // of the files that belong with it, or NULL
	struct rk_binary *next_made; // a list of BOLT's outputs for it; see model/modules.h
	struct rk_identity identity; // see rk_binary_identity
	struct rk_symbols symbols;
	bool optimized; // by BOLT
	struct rk_translation translation;
	struct rk_units units;
	struct rk_origins origins[RK_MAX_THREADS];
	struct rk_body **bodies;
	bool *loaded;
};

// Close the binary after a failure too.
RK_CHECKED struct rk_error *rk_binary_open(struct rk_pool *pool, const char *path,
					   enum rk_detail detail, struct rk_binary *out);
RK_CHECKED struct rk_error *rk_binary_open_with(struct rk_pool *pool, const char *path,
						enum rk_detail detail,
						const struct rk_debug_search *search,
						struct rk_binary *out);
// For a file that may have lost its path. It is read from `source`, such as /proc/self/fd/3.
RK_CHECKED struct rk_error *rk_binary_open_from(struct rk_pool *pool, const char *path,
						const char *source, enum rk_detail detail,
						const struct rk_debug_search *search,
						struct rk_binary *out);
void rk_binary_close(struct rk_binary *binary);
// Worked out on first use, since it may take reading all the code.
const struct rk_identity *rk_binary_identity(struct rk_binary *binary);

// The binary that the program is, or NULL if it is of another kind.
struct rk_binary *rk_binary_of(const struct rk_program *program);

// These are as for any program.
RK_CHECKED struct rk_error *rk_binary_load(struct rk_binary *binary, const uint32_t *functions,
					   uint32_t count);
RK_CHECKED struct rk_error *rk_binary_load_all(struct rk_binary *binary);

static inline uint32_t rk_binary_num_functions(const struct rk_binary *binary)
{
	return binary->symbols.functions.len;
}

static inline struct rk_function *rk_binary_function(const struct rk_binary *binary,
						     uint32_t function)
{
	return &binary->symbols.functions.data[function];
}

static inline bool rk_binary_has_body(const struct rk_binary *binary, uint32_t function)
{
	return rk_program_has_body(&binary->program, function);
}

// A place in the terms of symbols, where a split-off part is a function of its own.
struct rk_spot {
	uint32_t function, offset;
};

struct rk_spot rk_binary_spot(const struct rk_binary *binary, uint32_t function,
			      uint32_t body_offset);
static inline uint64_t rk_insn_address(const struct rk_binary *binary, uint32_t function,
				       uint32_t insn)
{
	struct rk_spot spot =
		rk_binary_spot(binary, function, binary->bodies[function]->insns[insn].offset);
	return binary->symbols.addresses[spot.function] + spot.offset;
}

// The instruction of a loaded body that starts at `address`, or RK_NONE.
uint32_t rk_insn_at_address(const struct rk_binary *binary, uint32_t function, uint64_t address);
// The function that starts at `address`, or RK_NONE.
uint32_t rk_function_starting_at(const struct rk_binary *binary, uint64_t address);
// Where the direct call or jump at `from` goes. The function is RK_NONE if it goes to none.
struct rk_spot rk_binary_target(const struct rk_binary *binary, struct rk_spot from);
// The pointer that is stored at `address` when the program starts.
uint64_t rk_binary_pointer(const struct rk_binary *binary, uint64_t address);
