// A program: its functions at once, and their bodies when they are asked for.
#pragma once

#include "binary/debug.h"
#include "binary/debug_file.h"
#include "binary/translation.h"

enum rk_detail {
	RK_CODE_ONLY, // bodies have no positions and one scope
	RK_WITH_DEBUG,
	RK_AS_DEPLOYED, // code only, and it may be BOLT's output; for rk_records_symbolize alone
};

struct rk_binary {
	struct rk_arena arena;
	struct rk_pool *pool;
	struct rk_elf elf;
	struct rk_elf debug_file;  // all zeros unless a separate one is in use
	struct rk_elf shared_file; // all zeros unless dwz moved debug information to one
	struct rk_symbols symbols;
	bool optimized; // by BOLT
	struct rk_translation translation;
	struct rk_units units;
	struct rk_origins origins[RK_MAX_THREADS];
	// [function] NULL until it is loaded, and if it cannot be decoded. Bodies live in the pool,
	// so they outlast the binary.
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
void rk_binary_close(struct rk_binary *binary);

// Loads the bodies of `functions`, in parallel. The list may hold repeats and RK_NONE. Stubs and
// split-off parts have no body.
RK_CHECKED struct rk_error *rk_binary_load(struct rk_binary *binary, const uint32_t *functions,
					   uint32_t count);
// Finds where each of `functions` is declared, in parallel, without decoding it.
RK_CHECKED struct rk_error *rk_binary_declarations(struct rk_binary *binary,
						   const uint32_t *functions, uint32_t count,
						   struct rk_position *out);

// Legacy Rust symbols tell the instances of a generic apart only by a hash that changes from build
// to build. For those, this is a hash of the name with its type arguments; otherwise it is 0. The
// function's body or declaration must have been loaded.
uint32_t rk_binary_instance(struct rk_binary *binary, uint32_t function);

// What the functions loaded so far had to do without. The names live in the pool.
struct rk_debug_gaps {
	const char *debug_file; // one that the binary links to and that was not found, or NULL
	RK_VEC(const char *) split_files; // .dwo files that could not be read
};

struct rk_debug_gaps rk_binary_gaps(const struct rk_binary *binary);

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
	return !rk_binary_function(binary, function)->is_stub &&
	       rk_binary_function(binary, function)->owner == function;
}

// A place in the terms of symbols, where a split-off part is a function of its own.
struct rk_spot {
	uint32_t function, offset;
};

struct rk_spot rk_binary_spot(const struct rk_binary *binary, uint32_t function,
			      uint32_t body_offset);
// Decodes the instruction at a place again, for what a body does not keep. False if there is none.
bool rk_binary_decode(const struct rk_binary *binary, struct rk_spot spot, struct rk_decoded *out);
// Where the direct call or jump at `from` goes. The function is RK_NONE if it goes to none.
struct rk_spot rk_binary_target(const struct rk_binary *binary, struct rk_spot from);
