// What the runtime's own files call.
#pragma once

#include "isa/system.h"
#include "runtime.h"

// Inserted code calls these with every register but the flags in use.
#define RK_FROM_INSERTED_CODE __attribute__((no_caller_saved_registers))

// process.c
bool rk_failed(int64_t result);
// Copies what /proc/self/environ has for "NAME=". False if there is nothing, or too much.
bool rk_environment(const char *name, char *out, size_t size);
// 0 if the auxiliary vector has no such entry.
uint64_t rk_auxiliary(uint64_t type);
// A symbol of any library that is loaded, or NULL.
void *rk_find_symbol(const char *name);
// Writes "rekindle: " and the words to standard error. `error` may be 0.
void rk_complain(const char *what, const char *subject, int64_t error);
// Appends as much as fits before `end`, and returns where it stopped.
char *rk_append(char *at, const char *end, const char *text);
char *rk_append_number(char *at, const char *end, uint64_t number);

// Keeps out signals and other threads.
uint64_t rk_lock(void);
void rk_unlock(uint64_t signals);
void rk_lock_reset(void);

// file.c. The lock must be held. The chunk is mapped at `place`, or anywhere if that is NULL.
struct rk_chunk_header *rk_file_add(enum rk_chunk_kind kind, uint64_t size, void *place);
// The next chunk goes to the file of the process that asks for it.
void rk_file_forget(void);

// threads.c
RK_FROM_INSERTED_CODE void rk_attach(void);
void *rk_start(void);

// events.c
void rk_start_countdowns(struct rk_thread *thread);
