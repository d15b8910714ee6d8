// The block address map, which clang writes under -fbasic-block-address-map. It gives the place of
// each of the compiler's own blocks, and the ID by which a cluster file names it.
#pragma once

#include "binary/binary.h"

enum rk_mapped_flag {
	RK_MAPPED_PAD = 4,
	RK_MAPPED_FALLS = 8, // it can run into the block that follows it
};

struct rk_mapped_block {
	uint64_t address;
	uint32_t size, id, flags;
};

typedef RK_VEC(struct rk_mapped_block) rk_mapped_blocks;

struct rk_block_map {
	RK_VEC(rk_mapped_blocks) functions; // the entry block comes first in each
	struct rk_map by_address;	    // of the entry block
};

// Adds the functions of one section. It reads versions 2 (clang 19) to 5 (clang 22).
RK_CHECKED struct rk_error *rk_block_map_parse(struct rk_arena *arena, struct rk_str bytes,
					       struct rk_block_map *map);
// Fails if the binary has no map.
RK_CHECKED struct rk_error *
rk_block_map_read(struct rk_arena *arena, const struct rk_binary *binary, struct rk_block_map *out);
// Empty if the function was compiled without a map.
rk_mapped_blocks rk_block_map_find(const struct rk_block_map *map, const struct rk_binary *binary,
				   uint32_t function);
// For each instruction of the function's body, the index of its block; RK_NONE for padding.
uint32_t *rk_block_map_locate(struct rk_arena *arena, const struct rk_binary *binary,
			      uint32_t function, rk_mapped_blocks blocks);
// Whether they have the same IDs and flags, in the same order.
bool rk_mapped_blocks_alike(rk_mapped_blocks a, rk_mapped_blocks b);
