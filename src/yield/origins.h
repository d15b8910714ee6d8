// What is known of a value while a task's code is followed: where it comes from, if it is a
// pointer.
//
// In `job->sums[i] = node->value`, where `job` is the task's context, the store's address is
// *exact*: the pointer at offset 16 of the context, plus 8 times the task's index. `node` went
// round a loop, so it is *vague*: it points to somewhere within a set of origins, here "the pointer
// at offset 0 of the context" and "whatever can be reached from that".
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum rk_origin_kind {
	// There is one of each of these, and the kind is its id.
	RK_FROM_NOWHERE,    // a number
	RK_FROM_ANYWHERE,   // nothing is known
	RK_FROM_DIFFERENCE, // marks a value from which a pointer was subtracted
	RK_FROM_STACK,	    // the task's own; offsets count from where it started
	RK_FROM_ALLOCATOR,  // memory that the task allocated
	RK_FROM_IMAGE,	    // offsets are addresses in the binary
	RK_FROM_CONTEXT,
	RK_FROM_THREAD,
	RK_FROM_ERRNO,
	RK_FROM_ELSEWHERE, // a library, or code that the user vouches for, handed it over
	// There may be many of each of the rest.
	RK_FROM_LOCAL,	// the array at `offset` in the stack
	RK_FROM_GLOBAL, // the array at the address `offset`
	RK_FROM_FIELD,	// the pointer at `offset` from `parent`
	RK_FROM_REACH,	// any pointer that `parent` leads to
};

struct rk_pointer_origin {
	enum rk_origin_kind kind;
	uint32_t parent, depth;
	int64_t offset;
};

enum {
	RK_MOST_ORIGINS = 512 // further ones are RK_FROM_ANYWHERE
};

struct rk_origin_set {
	uint64_t words[RK_MOST_ORIGINS / 64];
};

// An exact value is `base` + `stride` * index + `offset`. A vague one has only `origins`.
struct rk_value_guess {
	bool exact;
	uint32_t base;
	int64_t stride, offset;
	struct rk_origin_set origins;
};

// Equal guesses have equal ids. Id 0 is a vague number.
typedef uint32_t rk_guess_id;

struct rk_guesses {
	struct rk_arena *arena;
	bool addresses_are_certain; // no plain number looks like an address in the binary
	RK_VEC(struct rk_pointer_origin) origins;
	RK_VEC(struct rk_value_guess) all;
	struct rk_map by_hash, origin_at;
};

void rk_guesses_init(struct rk_arena *arena, bool addresses_are_certain, struct rk_guesses *out);

rk_guess_id rk_guess_exact(struct rk_guesses *g, uint32_t base, int64_t stride, int64_t offset);
// The value after something unknown was added to it.
rk_guess_id rk_guess_blur(struct rk_guesses *g, rk_guess_id a);
// One or the other.
rk_guess_id rk_guess_join(struct rk_guesses *g, rk_guess_id a, rk_guess_id b);
rk_guess_id rk_guess_add(struct rk_guesses *g, rk_guess_id a, rk_guess_id b);
rk_guess_id rk_guess_multiply(struct rk_guesses *g, rk_guess_id a, int64_t factor);
rk_guess_id rk_guess_negate(struct rk_guesses *g, rk_guess_id a);
// What a load from `address` gives, as far as that lies outside the task's own memory. Unless the
// load is of `one_word`, the result is vague.
rk_guess_id rk_guess_load(struct rk_guesses *g, rk_guess_id address, bool one_word);

// The first of the value's origins from `from` on, or RK_NONE. An exact value has only its base.
uint32_t rk_guess_origin(const struct rk_guesses *g, rk_guess_id a, uint32_t from);

#define rk_each_origin(o, g, a) \
	for (uint32_t o = rk_guess_origin(g, a, 0); o != RK_NONE; o = rk_guess_origin(g, a, o + 1))

// Whether no other task can see memory of that origin, unless this one publishes it.
static inline bool rk_origin_is_private(const struct rk_guesses *g, uint32_t origin)
{
	enum rk_origin_kind kind = g->origins.data[origin].kind;
	return kind == RK_FROM_STACK || kind == RK_FROM_LOCAL || kind == RK_FROM_ALLOCATOR;
}
