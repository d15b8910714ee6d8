// A program as matching and inference see it: its functions and source files at once, and the
// functions' bodies when they are asked for. An ELF file is one kind (binary.h), and graphs made in
// memory are another (memory_program.h). Each kind embeds a `struct rk_program` and fills it in.
#pragma once

#include "base/pool.h"
#include "binary/body.h"
#include "binary/symbols.h"

// What compiled a program, as far as that decides how its discriminators are read; see frames.h.
struct rk_builder {
	uint8_t gcc; // enum rk_gcc
	bool is_flow_sensitive;
};

struct rk_program {
	const struct rk_program_kind *kind;
	const char *path; // for messages
	struct rk_pool *pool;
	struct rk_symbols *symbols;	// only its functions and their names are needed
	const struct rk_strings *files; // the source paths that positions refer to
	const struct rk_str *checksums; // [file] MD5, or empty; NULL if there are none at all
	// [function] NULL until it is loaded, and if it cannot be decoded. Bodies live in the pool,
	// so they outlast the program.
	struct rk_body **bodies;
	const struct rk_arch *arch; // NULL unless the bodies are of machine code
	struct rk_builder builder;  // of a program that has no debug information to ask
};

// What the branch model wants to know of an instruction, and a body does not keep.
struct rk_operands {
	int64_t immediate;
	uint8_t test;	// enum rk_test
	uint8_t width;	// in bytes
	uint8_t memory; // it reads 0: no memory, or at a bare pointer; 1: a field; 2: a global
	bool is_signed; // of a branch on order
	// 1 if the source expects the branch to be taken, -1 if not. Machine code shows this only
	// in its layout.
	int8_t expected;
};

// What the functions loaded so far had to do without. The names live in the pool.
struct rk_debug_gaps {
	const char *debug_file; // one that the binary links to and that was not found, or NULL
	RK_VEC(const char *) split_files; // .dwo files that could not be read
	rk_names undecoded;		  // functions with bytes that are no instruction
};

// Each hook serves the function of the same name below, and may be NULL. Without `load`, all bodies
// are there from the start. Without `declarations`, the bodies tell. Without another, its answer is
// "unknown". Any thread may call `referenced` and `operands`.
struct rk_program_kind {
	struct rk_error *(*load)(struct rk_program *, const uint32_t *functions, uint32_t count);
	struct rk_error *(*declarations)(struct rk_program *, const uint32_t *functions,
					 uint32_t count, struct rk_position *out);
	uint32_t (*instance)(struct rk_program *, uint32_t function);
	uint32_t (*referenced)(const struct rk_program *, uint32_t function, uint32_t insn);
	bool (*operands)(const struct rk_program *, uint32_t function, uint32_t insn,
			 struct rk_operands *out);
	struct rk_debug_gaps (*gaps)(const struct rk_program *);
};

// Loads the bodies of `functions`, in parallel. The list may hold repeats and RK_NONE. Stubs and
// split-off parts have no body.
RK_CHECKED struct rk_error *rk_program_load(struct rk_program *program, const uint32_t *functions,
					    uint32_t count);
// Finds where each of `functions` is declared, without loading it.
RK_CHECKED struct rk_error *rk_program_declarations(struct rk_program *program,
						    const uint32_t *functions, uint32_t count,
						    struct rk_position *out);
// Legacy Rust symbols tell the instances of a generic apart only by a hash that changes from build
// to build. For those, this is a hash of the name with its type arguments; otherwise it is 0. The
// function's body or declaration must have been loaded.
uint32_t rk_program_instance(struct rk_program *program, uint32_t function);
// The function whose address an instruction of a loaded body takes, or with which the pointer that
// it reads starts out. RK_NONE if there is none.
uint32_t rk_program_referenced(const struct rk_program *program, uint32_t function, uint32_t insn);
// Describes an instruction of a loaded body. False if nothing is known of it.
bool rk_program_operands(const struct rk_program *program, uint32_t function, uint32_t insn,
			 struct rk_operands *out);
struct rk_debug_gaps rk_program_gaps(const struct rk_program *program);

static inline uint32_t rk_num_functions(const struct rk_program *program)
{
	return program->symbols->functions.len;
}

static inline struct rk_function *rk_program_function(const struct rk_program *program, uint32_t f)
{
	return &program->symbols->functions.data[f];
}

static inline bool rk_program_has_body(const struct rk_program *program, uint32_t f)
{
	const struct rk_function *function = rk_program_function(program, f);
	return !function->is_stub && function->owner == f;
}
