// What can run in a body, and where control can leave it.
#pragma once

#include "binary/body.h"

// [block] whether edges lead to it from the entry or from a landing pad.
bool *rk_body_reached(struct rk_arena *arena, const struct rk_body *body);
// The block's edge for the case that its last instruction jumps, or that it does not. RK_NONE if
// control then leaves the body. Neither is for a block that ends in an indirect jump.
uint32_t rk_block_jump_edge(const struct rk_body *body, uint32_t block);
uint32_t rk_block_next_edge(const struct rk_body *body, uint32_t block);
// Whether control can leave the body at the block's end, by anything but a trap. An indirect jump
// always can, since its table may hold more than was found.
bool rk_block_leaves(const struct rk_body *body, uint32_t block);
