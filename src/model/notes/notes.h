// The graphs that a compiler instruments, with their source lines and the place of each counter.
// They come from clang's and rustc's dumps of LLVM IR, or from gcc's .gcno files.
//
// A graph is the compiler's own, so that flow is conserved in it exactly as the compiler expects.
// Blocks count from 0, and the first arc leads from outside to the entry block. For
//
//	if (x) f(); return;
//
// the arcs are outside -> 0, 0 -> 1, 0 -> 2, 1 -> 2 and 2 -> outside. Two counters, say on blocks 0
// and 1, then decide all five. A reader turns a select into such a branch, with an empty block.
#pragma once

#include "binary/program.h"
#include "model/notes/counters.h"

// In an arc, all that is outside the function.
#define RK_CALLERS RK_NONE

// An instruction or a statement. Where only lines are known, there is one for each line.
struct rk_note_op {
	uint32_t block, scope;
	struct rk_position position; // its file is one of the notes' files
	const char *callee;	     // the symbol that it calls directly, or NULL
	uint64_t callee_key;	 // if the reader knows which copy that is, its rk_note_key; else 0
	uint32_t detail;	 // as in struct rk_insn; 0 if nothing is known
	uint16_t op;		 // any number for the operation, the same in every build
	uint8_t kind;		 // enum rk_insn_kind
	uint8_t condition;	 // enum rk_condition, under which a branch takes its first arc
	struct rk_operands test; // of a branch, likewise for its first arc; all zeros if not known
};

enum rk_note_arc_kind {
	RK_ARC_PLAIN,	// also the entry arc, and a return
	RK_ARC_THROW,	// to where an exception lands
	RK_ARC_FAKE,	// out of a call that may not return, or in from outside, as after setjmp
	RK_ARC_NOWHERE, // to outside, after a trap or a call that never returns
};

struct rk_note_arc {
	uint32_t from, to; // blocks, or RK_CALLERS. Several arcs may join the same two
	uint32_t kind;
};

// A counter counts a block or an arc, and the other is RK_NONE. An unused counter has neither.
struct rk_counter_place {
	uint32_t block, arc;
};

struct rk_note_site {
	uint32_t watch; // enum rk_watch
	uint32_t op;	// RK_NONE if the notes do not say
};

struct rk_note_function {
	const char *symbol;
	const char *name;  // in the profile; for gcc, the symbol
	uint64_t id, hash; // as in struct rk_counter_record
	uint32_t unit;
	bool is_local; // other units cannot call it by name
	uint32_t num_blocks, num_arcs, num_ops, num_scopes, num_counters, num_sites;
	struct rk_note_arc *arcs; // those of one block in the order of its successors
	struct rk_note_op *ops;	  // by block; a block may have none
	struct rk_scope *scopes;  // at least the function itself, in preorder
	struct rk_counter_place *counters;
	struct rk_note_site *sites; // by watch, then in the compiler's order
};

// gcc counts the inline functions that a unit only borrows, such as those of std::string, but
// leaves them out of its notes.
struct rk_borrowed {
	uint64_t id;
	uint64_t digest; // of its code and of where that stands; never 0
};

typedef RK_VEC(struct rk_borrowed) rk_borrowed_list;

// Another symbol for the same code, as C++ has for constructors.
struct rk_note_alias {
	const char *name, *symbol;
};

// One run of the compiler.
struct rk_note_unit {
	const char *source;    // its main file
	const char *key;       // gcc: the name of its .gcda file in a profile's folder. LLVM: ""
	uint32_t stamp;	       // gcc
	const char *other_key; // gcc: if its folder has a second name; else NULL
	rk_borrowed_list borrowed;
};

// LLVM has one record for all copies of an inline function, so its notes have one function for each
// name and hash. gcc has a record in each unit, and its notes have a function for each.
struct rk_notes {
	const char *path; // for messages
	enum rk_compiler compiler;
	uint32_t flags;			 // enum rk_counting_flag
	uint32_t version;		 // gcc's version word
	struct rk_strings files;	 // absolute paths, where the compiler gives its folder
	RK_VEC(struct rk_str) checksums; // [file] MD5, or empty; a reader may leave out all
	struct rk_map by_key;		 // of the functions that rk_notes_join added
	RK_VEC(struct rk_note_unit) units;
	RK_VEC(struct rk_note_function) functions;
	RK_VEC(struct rk_note_alias) aliases;
};

// Adds the units of `part` to `notes`, which may be all zeros, and shares memory with it. Units can
// thus be read in parallel, each into notes of its own. Fails if the two were made differently.
RK_CHECKED struct rk_error *rk_notes_join(struct rk_arena *arena, struct rk_notes *notes,
					  struct rk_notes *part);
// The key that the function's record has; see rk_record_key.
uint64_t rk_note_key(const struct rk_notes *notes, const struct rk_note_function *function);
// A hash of all that gives the counters their meaning: the arcs, and where counters and sites are.
// The compiler's own hash leaves the places out. Packs hold it, so the formula is fixed.
uint64_t rk_note_shape(const struct rk_note_function *function);
