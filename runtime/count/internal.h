// What the runtime's own files call.
#pragma once

#include "runtime.h"

extern __attribute__((visibility("hidden"))) struct rk_process_page rk_process;

// Inserted code pushes the first two, or only the first. The size makes the compiler look for them
// on the stack.
struct rk_event {
	uint64_t site, key, unused;
};

// process.c
bool rk_failed(int64_t result);
// Copies what /proc/self/environ has for "NAME=". False if there is nothing, or too much.
bool rk_environment(const char *name, char *out, size_t size);
// 0 if the auxiliary vector has no such entry.
uint64_t rk_auxiliary(uint64_t type);
// A symbol of any library that is loaded, or NULL.
void *rk_find_symbol(const char *name);
// Zeroed pages. If there are none, the program ends.
void *rk_allocate(uint64_t size);
// Call this only while descriptor 2 is still what the program was started with.
void rk_note_standard_error(void);
// Writes "rekindle: " and the words to descriptor 2, if that is still the file that was noted, or
// is the user's terminal. Any other may hold the program's data. `error` may be 0.
void rk_complain(const char *what, const char *subject, int64_t error);
// Appends as much as fits before `end`, and returns where it stopped.
char *rk_append(char *at, const char *end, const char *text);
char *rk_append_number(char *at, const char *end, uint64_t number);

// What the thread had before it took the lock.
struct rk_locked {
	uint64_t signals;
	bool stepping;
};

// Keeps out signals and other threads.
struct rk_locked rk_lock(void);
void rk_unlock(struct rk_locked locked);

// file.c. The lock must be held. The chunk is mapped at `place`, or anywhere if that is NULL.
struct rk_chunk_header *rk_file_add(enum rk_chunk_kind kind, uint64_t size, void *place);
// The next chunk goes to the file of the process that asks for it.
void rk_file_forget(void);
// Keeps the file open, because the program is about to lose the right to open it. It takes the
// lock.
RK_FROM_INSERTED_CODE void rk_hold_file(void);

// threads.c
void *rk_start(void *stack, char **argv);

// events.c
void rk_start_countdowns(struct rk_thread *thread);
