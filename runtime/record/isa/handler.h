// Moves a signal's frame to another stack before its handler runs.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

// A handler that calls handler_prepare, and then jumps as that says with the same three arguments.
void handler_entry(int number) __attribute__((visibility("hidden")));

struct handler_jump {
	void *handler;
	uint64_t distance; // by which the frame has moved
};

// Whoever uses handler_entry defines this. `frame` is the stack pointer with which it was entered.
struct handler_jump handler_prepare(int number, ucontext_t *context, uint64_t frame);

// Whether the kernel entered the handler, and not another handler that passes the signal on.
bool handler_is_frame(uint64_t frame, const ucontext_t *context);
uint64_t handler_interrupted_stack(const ucontext_t *context);
// Copies the bytes from `frame` to `end` onto the interrupted stack. Returns how far that is.
uint64_t handler_move_frame(uint64_t frame, uint64_t end, ucontext_t *context);
