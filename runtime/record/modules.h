// From addresses in this process to places in modules, which mean the same in every process.
#pragma once

#include "memory.h"

// Enters the program itself in the channel. Call it once, before the rest.
void modules_prepare(struct rk_channel *channel);
// `path` is room for RK_CHANNEL_PATH bytes.
void modules_place(struct rk_channel *channel, struct memory *memory, char *path,
		   struct rk_burst *burst);
