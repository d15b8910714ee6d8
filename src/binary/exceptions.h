// Exception tables: which calls have a landing pad, and which types it catches.
#pragma once

#include "base/bytes.h"
#include "binary/unwind.h"

struct rk_catch_site {
	uint64_t start, end, pad, action;
};

struct rk_catches {
	RK_VEC(struct rk_catch_site) sites; // in order
	struct rk_str actions;
	rk_keys types; // in the order of their numbers, from 1
	bool types_indirect;
	struct rk_str specifications;
};

// Appends the addresses of the function's landing pads. They may repeat.
void rk_exceptions_pads(struct rk_arena *arena, const struct rk_elf *elf,
			const struct rk_function *function, rk_keys *pads);
// The table of an entry that has one. False if it cannot be understood.
bool rk_catches_read(struct rk_arena *arena, const struct rk_elf *elf,
		     const struct rk_unwind_entry *entry, struct rk_catches *out);
// The site that holds `address`, or NULL.
const struct rk_catch_site *rk_catches_site(const struct rk_catches *catches, uint64_t address);
// Appends a table whose sites are offsets from the start of their code. `out` starts at `address`.
void rk_catches_write(struct rk_bytes *out, uint64_t address, const struct rk_catches *catches);
