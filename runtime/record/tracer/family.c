// No process is traced for longer than a burst, so the kernel does not tell of its children. They
// are found in the listing of /proc, where each new number is asked once for its parent.
#include "tracer/family.h"

#include "tracer/proc.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
	MAX_PIDS = 4 << 20,
	FIRST_LISTING = 2,	       // so that 0 is not the one before it
	LISTING_PAUSE = 200,	       // times what the last listing cost, at least
	ENVIRONMENT_BYTES = 256 << 10, // that are searched
};

struct process *family;

static DIR *listing;
static uint32_t seen[MAX_PIDS]; // the last listing that held each number
static uint32_t listings = FIRST_LISTING - 1;
static const char *own_setting;
static struct stat own_program;

// Returns 0 at the end, and starts anew.
static pid_t next_number(DIR *folder)
{
	for (const struct dirent *entry; (entry = readdir(folder));) {
		long number = strtol(entry->d_name, NULL, 10);
		if (number > 0 && number < MAX_PIDS)
			return (pid_t)number;
	}
	rewinddir(folder);
	return 0;
}

pid_t family_next_thread(struct process *process)
{
	return next_number(process->threads);
}

struct process *family_find(pid_t pid)
{
	struct process *process = family;
	while (process && process->pid != pid)
		process = process->next;
	return process;
}

static void adopt(pid_t pid)
{
	struct process *process = malloc(sizeof(*process));
	DIR *threads = process ? opendir(proc_path(pid, "task").text) : NULL;
	if (!threads) {
		free(process);
		return;
	}
	*process = (struct process){.next = family, .pid = pid, .threads = threads};
	family = process;
}

// A server that puts itself in the background has lost its parent before it is seen.
static bool is_orphan_of_ours(pid_t pid)
{
	static char environment[ENVIRONMENT_BYTES];
	struct stat program;
	if (!own_setting || stat(proc_path(pid, "exe").text, &program) != 0 ||
	    program.st_dev != own_program.st_dev || program.st_ino != own_program.st_ino)
		return false;
	size_t length = proc_read(proc_path(pid, "environ"), environment, sizeof(environment));
	return memmem(environment, length, own_setting, strlen(own_setting) + 1);
}

// Parents mostly have the lower numbers, and come first.
static void list_processes(void)
{
	listings++;
	for (pid_t pid; (pid = next_number(listing)); seen[pid] = listings)
		if (listings > FIRST_LISTING && seen[pid] != listings - 1 && !family_find(pid) &&
		    (family_find(proc_state(pid, pid).parent) || is_orphan_of_ours(pid)))
			adopt(pid);
}

void family_start(pid_t first, const char *program, const char *setting)
{
	listing = opendir("/proc");
	if (!listing)
		return;
	list_processes();
	adopt(first);
	if (family)
		family->is_first = true;
	if (program && stat(program, &own_program) == 0)
		own_setting = setting;
}

static bool is_alive(struct process *process)
{
	bool found = false;
	for (pid_t thread; !found && (thread = family_next_thread(process));)
		found = !strchr("ZX", proc_state(process->pid, thread).letter);
	rewinddir(process->threads);
	return found;
}

static void prune(void)
{
	for (struct process **link = &family, *process; (process = *link);) {
		if (is_alive(process)) {
			link = &process->next;
			continue;
		}
		*link = process->next;
		closedir(process->threads);
		space_close(&process->space);
		free(process);
	}
}

// The last field of this file is the number that was given out last.
static long last_number(void)
{
	char text[128];
	proc_read((struct proc_path){"/proc/loadavg"}, text, sizeof(text));
	const char *field = strrchr(text, ' ');
	return field ? strtol(field, NULL, 10) : 0;
}

// A number is given out some time before its process is listed, so there is a listing each second
// in any case.
void family_update(bool now)
{
	static int64_t earliest, latest;
	static long known;
	int64_t time = clock_now(CLOCK_MONOTONIC);
	if (!listing || (!now && time < earliest))
		return;
	long last = last_number();
	if (!now && last == known && time < latest)
		return;
	int64_t used = clock_now(CLOCK_THREAD_CPUTIME_ID);
	list_processes();
	prune();
	earliest = time + LISTING_PAUSE * (clock_now(CLOCK_THREAD_CPUTIME_ID) - used);
	latest = time + NANOSECONDS;
	known = last;
}
