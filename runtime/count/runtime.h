// What the files of the counting runtime share. It is copied into instrumented programs, so it has
// no C library, no relocations (no pointers in initializers) and only general registers.
#pragma once

#include "arch/x86_64/window.h"
#include "isa/system.h"
#include "model/counted/layout.h"

#include <stdbool.h>
#include <stddef.h>

// The rewriter fills this in. Unless it is hidden, clang reaches it through a relocated pointer.
extern __attribute__((visibility("hidden"))) struct rk_runtime_settings rk_settings;

// The run-time address of what the binary has at `linked`.
static inline void *rk_runtime_address(uint64_t linked)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	return (void *)((uint64_t)&rk_settings - rk_settings.self + linked);
}

// Inserted code calls these with every register but the flags in use.
#define RK_FROM_INSERTED_CODE __attribute__((no_caller_saved_registers))

// Makes gs lead to a window of the calling thread, and this binary's slot there to its own.
RK_FROM_INSERTED_CODE void rk_attach(void);

// The calling thread's own memory. Any moved code may ask for it. It starts as zeros, and does so
// again in the child of a fork. A thread may inherit that of one which has ended.
static inline struct rk_thread *rk_runtime_thread(void)
{
	uint64_t slot = offsetof(struct rk_thread, slots) + rk_settings.slot * sizeof(void *);
	struct rk_thread *thread;
	while ((thread = rk_load_from_gs(slot))->binary != rk_settings.id)
		rk_attach();
	return thread;
}

// `rk_settings.extra_size` more bytes of it.
static inline void *rk_runtime_extra(void)
{
	return rk_runtime_thread()->extra;
}

// Adds a chunk to the count file, and returns its `size` bytes of zeros, aligned to 64. Sizes of
// whole pages less 64 bytes waste nothing. If the file cannot grow, this says so once and gives
// memory that is not saved, so it never fails. Signal handlers may call it.
void *rk_runtime_grow(enum rk_chunk_kind kind, uint64_t size);
