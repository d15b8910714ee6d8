// What a C library would do for us. The program's own may not be ready when its first code runs.
#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat standard_error; // all zeros if it is not known

bool rk_failed(int64_t result)
{
	return result < 0 && result > -4096;
}

bool rk_environment(const char *name, char *out, size_t size)
{
	int64_t file = RK_CALL(SYS_open, "/proc/self/environ", O_RDONLY | O_CLOEXEC), count;
	if (file < 0)
		return false;
	static char buffer[1024];
	const char *wanted = name; // NULL in a variable of another name
	size_t length = 0;
	bool found = false;
	while (!found && (count = RK_CALL(SYS_read, file, buffer, sizeof(buffer))) > 0)
		for (const char *c = buffer; c < buffer + count && !found; c++) {
			if (wanted && !*wanted) {
				if (length < size)
					out[length] = *c;
				length++;
				found = !*c;
			} else {
				wanted = !*c ? name : wanted && *c == *wanted ? wanted + 1 : NULL;
			}
		}
	RK_CALL(SYS_close, file);
	return found && length > 1 && length <= size;
}

uint64_t rk_auxiliary(uint64_t type)
{
	int64_t file = RK_CALL(SYS_open, "/proc/self/auxv", O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return 0;
	uint64_t entry[2] = {0}, value = 0;
	while (!value && RK_CALL(SYS_read, file, entry, sizeof(entry)) == sizeof(entry))
		value = entry[0] == type ? entry[1] : 0;
	RK_CALL(SYS_close, file);
	return value;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static uint64_t dynamic_entry(const Elf64_Dyn *entry, int64_t tag)
{
	for (; entry && entry->d_tag; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

static const struct link_map *first_object(void)
{
	const Elf64_Phdr *headers = (const Elf64_Phdr *)rk_auxiliary(AT_PHDR);
	uint64_t count = rk_auxiliary(AT_PHNUM), bias = 0, dynamic = 0;
	for (uint64_t i = 0; headers && i < count; i++) {
		if (headers[i].p_type == PT_PHDR)
			bias = (uint64_t)headers - headers[i].p_vaddr;
		if (headers[i].p_type == PT_INTERP)
			for (uint64_t k = 0; k < count; k++)
				dynamic = headers[k].p_type == PT_DYNAMIC ? headers[k].p_vaddr
									  : dynamic;
	}
	const struct r_debug *debug = (const struct r_debug *)dynamic_entry(
		dynamic ? (const Elf64_Dyn *)(bias + dynamic) : NULL, DT_DEBUG);
	return debug ? debug->r_map : NULL;
}

// The loader relocates such entries only where it can write to them.
static const void *table_of(const struct link_map *object, int64_t tag)
{
	uint64_t address = dynamic_entry(object->l_ld, tag);
	return (const void *)(address && address < object->l_addr ? address + object->l_addr
								  : address);
}

static bool same(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

static void *find_in(const struct link_map *object, const char *name, uint32_t hash)
{
	const uint32_t *table = table_of(object, DT_GNU_HASH);
	const Elf64_Sym *symbols = table_of(object, DT_SYMTAB);
	const char *names = table_of(object, DT_STRTAB);
	if (!table || !table[0])
		return NULL;
	const uint32_t *buckets = table + 4 + (size_t)2 * table[2], *chain = buckets + table[0];
	for (uint32_t i = buckets[hash % table[0]]; i; i = chain[i - table[1]] & 1 ? 0 : i + 1)
		if (symbols[i].st_shndx && same(names + symbols[i].st_name, name))
			return (void *)(object->l_addr + symbols[i].st_value);
	return NULL;
}
// NOLINTEND(performance-no-int-to-ptr)

void *rk_find_symbol(const char *name)
{
	uint32_t hash = 5381;
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;
	void *found = NULL;
	for (const struct link_map *object = first_object(); object && !found;
	     object = object->l_next)
		found = find_in(object, name, hash);
	return found;
}

char *rk_append(char *at, const char *end, const char *text)
{
	while (*text && at < end)
		*at++ = *text++;
	return at;
}

char *rk_append_number(char *at, const char *end, uint64_t number)
{
	char digits[21], *first = digits + sizeof(digits) - 1;
	*first = '\0';
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	return rk_append(at, end, first);
}

static const char *error_text(int64_t error)
{
	return error == -ENOENT	  ? ": no such directory"
	       : error == -EACCES ? ": permission denied"
	       : error == -ENOSPC ? ": the disk is full"
	       : error == -EFBIG  ? ": it would be larger than 'ulimit -f' allows"
	       : error == -ENOMEM ? ": out of memory"
	       : error == -EEXIST ? ": it holds something else"
	       : error == -EISDIR ? ": it is a directory"
				  : NULL;
}

void rk_note_standard_error(void)
{
	RK_CALL(SYS_fstat, STDERR_FILENO, &standard_error);
}

static bool may_complain(void)
{
	static struct stat now;
	pid_t session = 0;
	if (RK_CALL(SYS_fstat, STDERR_FILENO, &now) != 0)
		return false;
	if (standard_error.st_mode)
		return now.st_dev == standard_error.st_dev && now.st_ino == standard_error.st_ino;
	return S_ISCHR(now.st_mode) && RK_CALL(SYS_ioctl, STDERR_FILENO, TIOCGSID, &session) == 0 &&
	       session == RK_CALL(SYS_getsid, 0);
}

void rk_complain(const char *what, const char *subject, int64_t error)
{
	static char line[4400];
	const char *end = line + sizeof(line) - 1, *text = error_text(error);
	char *at =
		rk_append(rk_append(rk_append(line, end, "rekindle: "), end, what), end, subject);
	if (text)
		at = rk_append(at, end, text);
	else if (error)
		at = rk_append_number(rk_append(at, end, ": error "), end, (uint64_t)-error);
	*at++ = '\n';
	// A pipe without a reader would end the program by SIGPIPE, and a full one would stop it.
	struct pollfd stream = {STDERR_FILENO, POLLOUT, 0};
	if (may_complain() && RK_CALL(SYS_poll, &stream, 1, 0) == 1 && stream.revents == POLLOUT)
		RK_CALL(SYS_write, STDERR_FILENO, line, at - line);
}

void *rk_allocate(uint64_t size)
{
	int64_t start = RK_CALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	if (rk_failed(start)) {
		rk_complain("cannot go on counting", "", start);
		RK_CALL(SYS_exit_group, 127);
	}
	return (void *)start; // NOLINT(performance-no-int-to-ptr)
}

// A trap whose signal is blocked would be fatal.
struct rk_locked rk_lock(void)
{
	struct rk_locked locked = {.stepping = rk_set_stepping(false)};
	uint64_t all = UINT64_MAX;
	RK_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &locked.signals, sizeof(all));
	while (__atomic_test_and_set(&rk_process.locked, __ATOMIC_ACQUIRE))
		RK_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = 20000});
	return locked;
}

void rk_unlock(struct rk_locked locked)
{
	__atomic_clear(&rk_process.locked, __ATOMIC_RELEASE);
	RK_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &locked.signals, NULL, sizeof(locked.signals));
	rk_set_stepping(locked.stepping);
}
