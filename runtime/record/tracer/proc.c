#include "tracer/proc.h"

#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

struct proc_path proc_path(pid_t pid, const char *name, ...)
{
	struct proc_path path;
	size_t used = (size_t)snprintf(path.text, sizeof(path.text), "/proc/%d/", pid);
	va_list arguments;
	va_start(arguments, name);
	vsnprintf(path.text + used, sizeof(path.text) - used, name, arguments);
	va_end(arguments);
	return path;
}

enum {
	KEPT_OPEN = 256,	// files of each kind
	FIELDS_BEFORE_TIME = 9, // of stat, between the parent and the user time
};

struct kept {
	pid_t thread; // 0 if there is none
	int file;
};

size_t proc_read(struct proc_path path, char *out, size_t size)
{
	int file = open(path.text, O_RDONLY);
	ssize_t length = file < 0 ? 0 : read(file, out, size - 1);
	if (file >= 0)
		close(file);
	length = length < 0 ? 0 : length;
	out[length] = '\0';
	return (size_t)length;
}

uint64_t proc_field(struct proc_path path, const char *name, int base)
{
	char text[16 << 10], key[32];
	proc_read(path, text, sizeof(text));
	int length = snprintf(key, sizeof(key), "\n%s:", name);
	const char *found = strstr(text, key);
	return found ? strtoull(found + length, NULL, base) : 0;
}

// As proc_read, for a thread's file that is read at every look. To open it costs as much again.
static void read_kept(struct kept *table, pid_t pid, pid_t thread, const char *name, char *out,
		      size_t size)
{
	struct kept *kept = &table[thread % KEPT_OPEN];
	ssize_t length = kept->thread == thread ? pread(kept->file, out, size - 1, 0) : -1;
	if (length < 0) {
		if (kept->thread)
			close(kept->file);
		int file = open(proc_path(pid, "task/%d/%s", thread, name).text, O_RDONLY);
		*kept = (struct kept){file < 0 ? 0 : thread, file};
		length = file < 0 ? 0 : read(file, out, size - 1);
	}
	out[length < 0 ? 0 : length] = '\0';
}

int64_t proc_time_step(void)
{
	return NANOSECONDS / sysconf(_SC_CLK_TCK);
}

// The file starts as in "75 (any name) R 71 ".
struct proc_state proc_state(pid_t pid, pid_t thread)
{
	static struct kept files[KEPT_OPEN];
	char text[320], *rest;
	read_kept(files, pid, thread, "stat", text, sizeof(text));
	const char *end = strrchr(text, ')');
	if (!end || strlen(end) < strlen(") R 1"))
		return (struct proc_state){0};
	pid_t parent = (pid_t)strtol(end + 3, &rest, 10);
	for (int i = 0; i < FIELDS_BEFORE_TIME; i++)
		(void)strtoll(rest, &rest, 10);
	return (struct proc_state){end[2], parent, strtoll(rest, NULL, 10) * proc_time_step()};
}

struct proc_usage proc_usage(pid_t pid, pid_t thread)
{
	static struct kept files[KEPT_OPEN];
	char text[96], *rest;
	read_kept(files, pid, thread, "schedstat", text, sizeof(text));
	int64_t ran = strtoll(text, &rest, 10);
	return (struct proc_usage){ran, strtoll(rest, NULL, 10)};
}

// It is the last field of the file.
pid_t proc_last_number(void)
{
	static int file = -1;
	char text[128] = "";
	if (file < 0)
		file = open("/proc/loadavg", O_RDONLY);
	const char *field = pread(file, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
	return field ? (pid_t)strtol(field, NULL, 10) : 0;
}

bool proc_copy(pid_t pid, uint64_t address, void *out, size_t size)
{
	struct iovec copy = {out, size}, original = {as_pointer(address), size};
	return process_vm_readv(pid, &copy, 1, &original, 1, 0) == (ssize_t)size;
}

int64_t clock_now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * NANOSECONDS + time.tv_nsec;
}

// For the emulator. No filter of the program's is in the way here.
long system_call(long number, const long arguments[NUM_ARGUMENTS])
{
	const long *a = arguments;
	long result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	return result == -1 ? -errno : result;
}
