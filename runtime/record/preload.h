// What the files that put functions in front of the C library's share.
#pragma once

#include "record/channel.h"

#include <dlfcn.h>
#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))
// The function of that name in the next library. Other libraries may call it before we have
// started.
#define NEXT(name) \
	({ \
		static void *_Atomic next; \
		if (!next) \
			next = dlsym(RTLD_NEXT, #name); \
		(__typeof__(&(name)))next; \
	})

// Starts the library if that is still to do. Returns NULL if this process is not recorded.
struct rk_channel *preload_start(void);
// The end of this thread's stack for samples if `address` lies on it, or else 0.
uint64_t preload_stack_end(uint64_t address);
