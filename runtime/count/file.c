// The count file. Counts are made in shared mappings of it, so they are there however the program
// ends. It is opened anew for each chunk, because programs close descriptors that they do not know.
// Processes that are given the same name add their chunks to the same file. The name
// belongs to the program that started last: the counts of another move to NAME.old1, NAME.old2 and
// so on, and follow there if it is still running.
#include "internal.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
	PATH_SIZE = 4096,
	MAX_TRIES = 8,
	// Descriptors; see open_high.
	USUAL_LIMIT = 1024,
	ROOM_BELOW_LIMIT = 24,
};

static char pattern[PATH_SIZE], path[PATH_SIZE];
static char aside[PATH_SIZE + 32];
static struct stat own_file; // where the last chunk went
// A view of the first chunk that was saved, in this process or an ancestor.
static struct rk_chunk_header *witness;
// A descriptor from before the program gave up its rights, and the file that it was for.
static int64_t held = -1;
static struct stat held_file;
static bool complained;

// It is made absolute at once, since the program may change its directory.
static void choose_pattern(void)
{
	const char *end = pattern + PATH_SIZE - 1, *suffix = rk_runtime_address(rk_settings.suffix);
	if (*suffix == '/') {
		*rk_append(pattern, end, suffix) = '\0';
		return;
	}
	bool given =
		!rk_auxiliary(AT_SECURE) && rk_environment("REKINDLE_PROFILE=", path, PATH_SIZE);
	const char *name = given ? path : "rekindle.%p.rkc";
	char *at = pattern;
	int64_t length = *name == '/' ? 0 : RK_CALL(SYS_getcwd, pattern, PATH_SIZE - 1);
	if (length > 0)
		at = rk_append(at + length - 1, end, "/");
	*rk_append(rk_append(at, end, name), end, suffix) = '\0';
}

static void choose_path(void)
{
	if (!*pattern)
		choose_pattern();
	char *at = path, *end = path + PATH_SIZE - 1;
	for (const char *c = pattern; *c && at < end; c++) {
		if (c[0] == '%' && c[1] == 'p') {
			at = rk_append_number(at, end, (uint64_t)RK_CALL(SYS_getpid));
			c++;
		} else {
			*at++ = *c;
		}
	}
	*at = '\0';
}

void rk_file_forget(void)
{
	*path = '\0';
}

// Asking the kernel to go past `ulimit -f` would kill the program with SIGXFSZ.
static bool may_grow_to(uint64_t size)
{
	static struct rlimit limit;
	return RK_CALL(SYS_getrlimit, RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

static int64_t write_all(int64_t file, const void *bytes, uint64_t size, uint64_t offset)
{
	if (!may_grow_to(offset + size))
		return -EFBIG;
	int64_t written = RK_CALL(SYS_pwrite64, file, bytes, size, offset);
	return written < 0 ? written : (uint64_t)written < size ? -ENOSPC : 0;
}

// Forked processes share the held descriptor, so a lock on it has to be that of the process.
static void set_lock(int64_t file, short type)
{
	static struct flock whole;
	whole.l_type = type;
	RK_CALL(SYS_fcntl, file, file == held ? F_SETLKW : F_OFD_SETLKW, &whole);
}

// Another process may hold a copy of the descriptor, so closing it would not be enough.
static void release(int64_t file)
{
	set_lock(file, F_UNLCK);
	if (file != held)
		RK_CALL(SYS_close, file);
}

static bool is_count_file(const struct rk_counted_header *header)
{
	for (size_t i = 0; i < sizeof(header->magic); i++)
		if (header->magic[i] != RK_COUNTED_MAGIC[i])
			return false;
	return true;
}

static bool is_at(const char *name, const struct stat *file)
{
	static struct stat status;
	return RK_CALL(SYS_stat, name, &status) == 0 && status.st_dev == file->st_dev &&
	       status.st_ino == file->st_ino;
}

// The lowest free descriptor is one that another thread may still write to, as to a closed standard
// output, or may close and get again for a file of its own. So we hold it only for a moment.
static int64_t open_high(const char *name)
{
	static struct rlimit limit;
	int64_t low = RK_CALL(SYS_open, name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
	if (low < 0 || RK_CALL(SYS_getrlimit, RLIMIT_NOFILE, &limit) != 0)
		return low;
	uint64_t top = limit.rlim_cur < USUAL_LIMIT ? limit.rlim_cur : USUAL_LIMIT;
	int64_t high = RK_CALL(SYS_fcntl, low, F_DUPFD_CLOEXEC, top - ROOM_BELOW_LIMIT);
	if (high < 0)
		return high == -EBADF ? high : low;
	RK_CALL(SYS_close, low);
	return high;
}

// Sets `aside` to the name that our own file was moved to, or else to the first that is free.
static bool find_aside(void)
{
	const char *end = aside + sizeof(aside) - 1;
	char *number = rk_append(rk_append(aside, end, path), end, ".old");
	for (uint64_t n = 1;; n++) {
		*rk_append_number(number, end, n) = '\0';
		if (RK_CALL(SYS_access, aside, F_OK) != 0)
			return false;
		if (own_file.st_ino && is_at(aside, &own_file))
			return true;
	}
}

// Returns it locked, and sets `size`. The counts of another program move aside; nothing else does.
static int64_t open_file(uint64_t *size)
{
	const struct rk_counted_header *own = rk_runtime_address(rk_settings.preamble);
	static struct rk_counted_header found;
	static struct stat status;
	const char *name = path;
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		int64_t file = open_high(name);
		if (file < 0)
			return file;
		set_lock(file, F_WRLCK);
		int64_t error = RK_CALL(SYS_fstat, file, &status);
		found.magic[0] = '\0';
		if (error || !is_at(name, &status)) {
			// It moved aside while we waited.
		} else if (!S_ISREG(status.st_mode)) { // NOLINT(bugprone-branch-clone)
			error = -EEXIST;
		} else if (!status.st_size) {
			*size = own->size;
			if (!(error = write_all(file, own, own->size, 0)))
				return file;
		} else if (RK_CALL(SYS_pread64, file, &found, sizeof(found), 0) < 0 ||
			   !is_count_file(&found)) {
			error = -EEXIST;
		} else if (found.checksum == own->checksum && found.version == own->version &&
			   found.size <= (uint64_t)status.st_size) {
			*size = found.size;
			return file;
		} else if (name == path && find_aside()) {
			name = aside;
		} else {
			error = name == path ? RK_CALL(SYS_rename, path, aside) : -EEXIST;
		}
		release(file);
		if (error)
			return error;
	}
	return -EBUSY;
}

// The program may have closed it, and opened something else.
static void check_held(void)
{
	static struct stat status;
	if (held >= 0 && (RK_CALL(SYS_fstat, held, &status) != 0 ||
			  status.st_dev != held_file.st_dev || status.st_ino != held_file.st_ino))
		held = -1;
}

static int64_t open_file_or_held(uint64_t *size)
{
	check_held();
	int64_t file = open_file(size);
	if (file >= 0 || held < 0)
		return file;
	set_lock(held, F_WRLCK);
	if (RK_CALL(SYS_pread64, held, size, sizeof(*size),
		    offsetof(struct rk_counted_header, size)) == sizeof(*size))
		return held;
	release(held);
	return file;
}

// Taking the disk's blocks now spares the program a SIGBUS when there are none left.
static int64_t extend(int64_t file, uint64_t offset, uint64_t size)
{
	if (!may_grow_to(offset + size))
		return -EFBIG;
	int64_t error = RK_CALL(SYS_fallocate, file, 0, offset, size);
	return error == -EOPNOTSUPP ? RK_CALL(SYS_ftruncate, file, offset + size) : error;
}

static void remember(int64_t file, uint64_t offset)
{
	RK_CALL(SYS_fstat, file, &own_file);
	if (witness)
		return;
	int64_t view = RK_CALL(SYS_mmap, NULL, RK_COUNTED_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
			       file, offset);
	if (!rk_failed(view))
		witness = (struct rk_chunk_header *)view; // NOLINT(performance-no-int-to-ptr)
}

static int64_t map_chunk(const struct rk_chunk_header *header, void *place)
{
	uint64_t offset = 0;
	int64_t file = open_file_or_held(&offset);
	if (file < 0)
		return file;
	uint64_t end = offset + header->size;
	int64_t result = extend(file, offset, header->size);
	if (!result)
		result = write_all(file, header, sizeof(*header), offset);
	if (!result)
		result = write_all(file, &end, sizeof(end),
				   offsetof(struct rk_counted_header, size));
	if (!result)
		result = RK_CALL(SYS_mmap, place, header->size, PROT_READ | PROT_WRITE,
				 MAP_SHARED | (place ? MAP_FIXED : 0), file, offset);
	if (!rk_failed(result))
		remember(file, offset);
	release(file);
	return result;
}

struct rk_chunk_header *rk_file_add(enum rk_chunk_kind kind, uint64_t size, void *place)
{
	static struct rk_chunk_header header;
	header.magic = RK_CHUNK_MAGIC;
	header.kind = kind;
	header.size = (sizeof(header) + size + RK_COUNTED_PAGE - 1) & -(uint64_t)RK_COUNTED_PAGE;
	header.bias = (uint64_t)rk_runtime_address(0);
	if (!*path)
		choose_path();
	int64_t result = map_chunk(&header, place);
	// Another thread may close every descriptor.
	for (int tries = 1; result == -EBADF && tries < MAX_TRIES; tries++)
		result = map_chunk(&header, place);
	if (rk_failed(result)) {
		if (witness)
			witness->unsaved = true;
		if (!complained)
			rk_complain("counts will be lost; cannot write ", path, result);
		complained = true;
		result = RK_CALL(SYS_mmap, place, header.size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1);
	}
	if (rk_failed(result)) {
		rk_complain("cannot go on counting", "", result);
		RK_CALL(SYS_exit_group, 127);
	}
	return (struct rk_chunk_header *)result; // NOLINT(performance-no-int-to-ptr)
}

static __attribute__((noinline)) void hold_file(void)
{
	struct rk_locked locked = rk_lock();
	if (!*path)
		choose_path();
	check_held();
	uint64_t size;
	int64_t file = held < 0 ? open_file(&size) : -1;
	if (file >= 0) {
		set_lock(file, F_UNLCK);
		RK_CALL(SYS_fstat, held = file, &held_file);
	}
	rk_unlock(locked);
}

void rk_hold_file(void)
{
	hold_file();
}

void *rk_runtime_grow(enum rk_chunk_kind kind, uint64_t size)
{
	struct rk_locked locked = rk_lock();
	struct rk_chunk_header *chunk = rk_file_add(kind, size, NULL);
	rk_unlock(locked);
	return chunk + 1;
}
