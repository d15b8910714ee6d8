// What /proc tells of other processes. Any of them may have ended by the time that it is asked.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

enum {
	NANOSECONDS = 1000000000,
	MILLISECOND = 1000000, // in nanoseconds
};

struct proc_path {
	char text[64];
};

struct proc_state {
	char letter; // as ps shows it; 0 if there is no such thread
	pid_t parent;
	int64_t user_time; // in nanoseconds of CPU time outside the kernel
};

// In nanoseconds. A wait for a processor is counted when it ends. Zeros if the kernel does not
// tell.
struct proc_usage {
	int64_t ran, waited;
};

// The path of a file of the process. The name is formatted as by printf.
__attribute__((format(printf, 2, 3))) struct proc_path proc_path(pid_t pid, const char *name, ...);
// Reads the start of the file, and ends it with a zero. Returns its length, or 0 on failure.
size_t proc_read(struct proc_path path, char *out, size_t size);
// The number behind "\nNAME:" in a file such as status, or 0.
uint64_t proc_field(struct proc_path path, const char *name, int base);
struct proc_state proc_state(pid_t pid, pid_t thread);
// The nanoseconds by which `user_time` grows at once.
int64_t proc_time_step(void);
struct proc_usage proc_usage(pid_t pid, pid_t thread);
// The number that a new process or thread got last.
pid_t proc_last_number(void);
// Copies from the memory of a process. Returns whether all of it could be read.
bool proc_copy(pid_t pid, uint64_t address, void *out, size_t size);
// In nanoseconds.
int64_t clock_now(clockid_t clock);
