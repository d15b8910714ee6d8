// The processes that are sampled: the first, and all that descend from it from then on.
#pragma once

#include "tracer/space.h"

#include <dirent.h>

struct process {
	struct process *next;
	pid_t pid;
	DIR *threads; // in /proc; it stays that of this process although the number is used again
	struct space space;
	bool was_reported;
	unsigned refusals; // in a row
};

extern struct process *family;

// If the recorder starts the first, it runs `program` with `setting` in its environment. Otherwise
// `program` is NULL.
void family_start(pid_t first, const char *program, const char *setting);
// Takes in new processes and forgets those that have ended, if that is due or `now` is set.
void family_update(bool now);
// Returns NULL if it is none of the family.
struct process *family_find(pid_t pid);
// The process's next thread. After the last it returns 0, and starts anew.
pid_t family_next_thread(struct process *process);
