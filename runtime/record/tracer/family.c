// No process is traced for longer than a burst, so the kernel does not tell of its children. They
// are found in /proc, where each new number is asked once for its parent.
#include "tracer/family.h"

#include "tracer/proc.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
	MAX_PIDS = 4 << 20,
	FIRST_LISTING = 2,  // so that 0 is not the one before it
	SEARCH_PAUSE = 400, // times what the last search cost, at least
	MOST_TRIED = 64,    // numbers, one by one
	LISTING_INTERVAL = 2 * NANOSECONDS,
	ENVIRONMENT_BYTES = 256 << 10, // that are searched
};

struct process *family;

static DIR *listing;
static uint32_t seen[MAX_PIDS]; // the last listing that held each number
static uint32_t listings = FIRST_LISTING - 1;
static pid_t known; // the last number that was tried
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

// A thread answers with the parent of its process.
static void consider(pid_t pid)
{
	if (!family_find(pid) &&
	    (family_find(proc_state(pid, pid).parent) || is_orphan_of_ours(pid)) &&
	    proc_field(proc_path(pid, "status"), "Tgid", 10) == (uint64_t)pid)
		adopt(pid);
}

// Parents mostly have the lower numbers, and come first.
static void list_processes(void)
{
	listings++;
	for (pid_t pid; (pid = next_number(listing)); seen[pid] = listings)
		if (listings > FIRST_LISTING && seen[pid] != listings - 1)
			consider(pid);
}

void family_start(pid_t first, const char *program, const char *setting)
{
	listing = opendir("/proc");
	if (!listing)
		return;
	known = proc_last_number();
	list_processes();
	adopt(first);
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

// The whole listing is dear, so mostly only the numbers that were given out of late are tried. But
// a process gets its number some time before it is in /proc.
void family_update(bool now)
{
	static int64_t earliest, listed_at;
	int64_t time = clock_now(CLOCK_MONOTONIC);
	if (!listing || (!now && time < earliest))
		return;
	pid_t last = proc_last_number();
	bool lists = now || last < known || last - known > MOST_TRIED ||
		     time - listed_at > LISTING_INTERVAL;
	if (!lists && last == known)
		return;
	int64_t used = clock_now(CLOCK_THREAD_CPUTIME_ID);
	if (lists) {
		list_processes();
		prune();
		listed_at = time;
	}
	for (pid_t pid = known; !lists && pid <= last && pid < MAX_PIDS; pid++)
		if (seen[pid] != listings)
			consider(pid);
	known = last;
	earliest = time + SEARCH_PAUSE * (clock_now(CLOCK_THREAD_CPUTIME_ID) - used);
}
