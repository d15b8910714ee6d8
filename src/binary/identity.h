// What tells one build of a program or library from every other, whether it is stripped or not.
//
// Mostly the build id does. But BOLT only flips the last bit of its input's id, so all layouts of
// one input share an id. Those, and files without an id, are told apart by a hash of their code.
#pragma once

#include "binary/elf.h"

enum {
	RK_MAX_BUILD_ID = 64 // bytes
};

struct rk_identity {
	const char *id; // in hexadecimal; empty if there is none
	uint64_t code;	// the hash, or 0 if it is not needed or not known
};

// In hexadecimal; empty if there is none.
const char *rk_build_id(struct rk_arena *arena, const struct rk_elf *elf);
bool rk_elf_is_from_bolt(const struct rk_elf *elf);
struct rk_identity rk_elf_identity(struct rk_arena *arena, const struct rk_elf *elf);

static inline bool rk_identity_is_known(const struct rk_identity *identity)
{
	return *identity->id || identity->code;
}

// Whether a profile that gives `recorded` was taken of a file with the id `own`. Never for no id.
bool rk_build_id_matches(const char *recorded, const char *own);
// The same for all that is known of the two.
bool rk_identity_matches(const struct rk_identity *recorded, const struct rk_identity *own);
// The id of BOLT's output for that of its input, and the reverse.
const char *rk_build_id_across_bolt(struct rk_arena *arena, const char *id);
