// The source functions that a binary has code of, inlined or not, under the names that a
// line profile uses.
#pragma once

#include "binary/program.h"
#include "model/lines/profile.h"

// Some code of a function, in any of its copies.
struct rk_mark {
	struct rk_site site;
	uint64_t line; // as from rk_position_line
	uint32_t column;
	uint32_t callee; // the key of the name that it calls or inlines, or 0
	bool calls;	 // by name or through a pointer
};

typedef RK_VEC(struct rk_mark) rk_marks;

struct rk_source_function {
	const char *name;
	uint32_t key;	   // of the base name; see binary/name.h
	uint32_t namesake; // the next function with this name, or RK_NONE
	uint64_t declared;
	rk_marks marks; // by site
	bool numbered;	// its name does not tell it from its siblings; see rk_name_has_ordinal
	uint64_t
		used_at; // of a numbered one: a line of an ordinary function that leads to it, or 0
};

struct rk_catalog {
	RK_VEC(struct rk_source_function) functions;
	struct rk_map by_name;
	rk_keys by_key;		// key and function, sorted
	rk_keys by_declaration; // a hash of the line, and function, sorted
	// Pairs of numbered functions of which one calls or inlines the other, both ways round,
	// sorted.
	rk_keys numbered_callees, numbered_callers;
	bool hashed, has_discriminators;
};

// Reads the functions that the profile names, and all others only if those do not account for all
// of its instances. The catalog lives in the binary's pool.
RK_CHECKED struct rk_error *rk_catalog_read(struct rk_program *program,
					    const struct rk_line_profile *profile,
					    struct rk_catalog *out);
// The first function that a name of the profile stands for, or RK_NONE.
uint32_t rk_catalog_find(const struct rk_catalog *catalog, const char *name);
// Appends the functions that one of the two lists of numbered calls pairs with `function`, unless
// the list has them or is full.
void rk_catalog_relatives(struct rk_arena *arena, const rk_keys *calls, uint32_t function,
			  rk_ids *list);
// The marks of one line.
rk_marks rk_marks_at(const struct rk_source_function *function, uint32_t offset);

static inline uint32_t rk_catalog_line_hash(uint64_t line)
{
	return (uint32_t)rk_mix(0, line);
}

// 0 for code without a line.
static inline uint64_t rk_line_from(uint64_t declared, uint32_t offset)
{
	int64_t number = (int64_t)rk_low(declared) + (int16_t)offset;
	return declared && number > 0 ? rk_pair(rk_high(declared), (uint32_t)number) : 0;
}
