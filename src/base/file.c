#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// A stream may never end, as /dev/zero does not.
#define STREAM_LIMIT ((size_t)4 << 30)

enum {
	MAX_LINKS = 40 // in a row, as in Linux
};

struct identity {
	dev_t device;
	ino_t inode;
};

// The regular files that were opened as inputs.
static struct {
	pthread_mutex_t lock;
	struct rk_arena arena;
	RK_VEC(struct identity) files;
} inputs = {.lock = PTHREAD_MUTEX_INITIALIZER};

// The temporary files that exist now. No command writes more at once.
static const char *_Atomic temporaries[8];

static struct rk_error *read_stream(int fd, const char *path, struct rk_input *out)
{
	size_t cap = 0;
	char *data = NULL;
	for (;;) {
		if (out->bytes.len == STREAM_LIMIT)
			return rk_error_new("%s: a stream is limited to 4 GiB; save it to a file",
					    path);
		if (out->bytes.len == cap) {
			cap = cap ? cap * 2 : 1 << 16;
			out->bytes.data = data = rk_must(realloc(data, cap));
		}
		ssize_t got = read(fd, data + out->bytes.len, cap - out->bytes.len);
		if (got == 0)
			return NULL;
		if (got > 0)
			out->bytes.len += (size_t)got;
		else if (errno != EINTR)
			return rk_error_errno("%s", path);
	}
}

static struct rk_error *read_all(int fd, const char *path, struct rk_input *out)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return rk_error_errno("%s", path);
	if (!S_ISREG(status.st_mode) || !status.st_size || lseek(fd, 0, SEEK_CUR) > 0)
		return read_stream(fd, path, out);
	// Private and writable, because libelf updates the headers of sections that it inflates.
	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (data == MAP_FAILED)
		return rk_error_errno("%s", path);
	*out = (struct rk_input){{data, (size_t)status.st_size}, true};
	return NULL;
}

struct rk_error *rk_input_peek(const char *path, struct rk_input *out)
{
	*out = (struct rk_input){0};
	// Standard input cannot be opened anew if it is a socket, or another user's pipe.
	int fd = strcmp(path, "/dev/stdin") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						 : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return rk_error_errno("%s", path);
	struct rk_error *err = read_all(fd, path, out);
	close(fd);
	if (err)
		rk_input_close(out);
	return err;
}

struct rk_error *rk_input_open(const char *path, struct rk_input *out)
{
	RK_TRY(rk_input_peek(path, out));
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	pthread_mutex_lock(&inputs.lock);
	rk_push(&inputs.arena, &inputs.files, (struct identity){status.st_dev, status.st_ino});
	pthread_mutex_unlock(&inputs.lock);
	return NULL;
}

bool rk_was_read(const char *path)
{
	struct stat status;
	if (rk_is_standard_output(path) || stat(path, &status) != 0)
		return false;
	bool found = false;
	pthread_mutex_lock(&inputs.lock);
	rk_each (file, &inputs.files)
		found |= file->device == status.st_dev && file->inode == status.st_ino;
	pthread_mutex_unlock(&inputs.lock);
	return found;
}

void rk_input_close(struct rk_input *input)
{
	if (input->mapped)
		munmap((void *)input->bytes.data, input->bytes.len);
	else
		free((void *)input->bytes.data);
	*input = (struct rk_input){0};
}

static void replace_temporary(const char *known, const char *replacement)
{
	for (size_t i = 0; i < RK_LENGTH(temporaries); i++) {
		const char *expected = known;
		if (atomic_compare_exchange_strong(&temporaries[i], &expected, replacement))
			return;
	}
}

static void forget_temporary(struct rk_output *output)
{
	replace_temporary(output->temporary, NULL);
	free(output->temporary);
	output->temporary = NULL;
}

void rk_output_abandon_all(void)
{
	for (size_t i = 0; i < RK_LENGTH(temporaries); i++) {
		const char *temporary = atomic_exchange(&temporaries[i], NULL);
		if (temporary)
			unlink(temporary);
	}
}

struct rk_output_place rk_output_place_of(struct rk_arena *arena, const char *path)
{
	if (rk_is_standard_output(path))
		return (struct rk_output_place){path, STDOUT_FILENO, true};
	char folder[PATH_MAX], link[PATH_MAX];
	for (int links = 0; links < MAX_LINKS; links++) {
		const char *base = rk_path_base(path);
		if (!realpath(rk_format(arena, "%.*s.", (int)(base - path), path), folder))
			break;
		path = rk_format(arena, "%s/%s", folder[1] ? folder : "", base);
		uint64_t number;
		if (fnmatch("/proc/[0-9]*/fd", folder, 0) == 0 &&
		    rk_str_to_number(rk_str(base), 10, &number) && number <= INT_MAX) {
			bool own = rk_is_same_file(folder, "/proc/self/fd") ||
				   rk_is_same_file(folder, "/proc/thread-self/fd");
			return (struct rk_output_place){path, own ? (int)number : -1, true};
		}
		ssize_t length = readlink(path, link, sizeof(link));
		if (length <= 0)
			break;
		path = *link == '/' ? rk_format(arena, "%.*s", (int)length, link)
				    : rk_format(arena, "%s/%.*s", folder, (int)length, link);
	}
	return (struct rk_output_place){path, -1, false};
}

bool rk_is_written_whole(const char *path)
{
	RK_SCRATCH scratch = {0};
	struct stat status;
	return !rk_output_place_of(&scratch, path).is_open &&
	       (stat(path, &status) == 0 ? S_ISREG(status.st_mode) : errno != ELOOP);
}

// A descriptor that closes on exec is one of our own, and not one that the caller gave.
static FILE *open_descriptor(int descriptor)
{
	if (descriptor == STDOUT_FILENO)
		return stdout;
	if (fcntl(descriptor, F_GETFD) != 0 ||
	    (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
		errno = EBADF;
		return NULL;
	}
	return fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "w");
}

enum {
	OUTPUT_BUFFER =
		256 << 10 // bytes; with the usual one page, a profile takes thousands of writes
};

static FILE *open_temporary(struct rk_output *out, const char *target)
{
	struct stat status;
	const struct stat *existing = stat(target, &status) == 0 ? &status : NULL;
	out->target = strdup(target);
	if (!out->target || asprintf(&out->temporary, "%s.XXXXXX", out->target) < 0)
		return NULL;
	replace_temporary(NULL, out->temporary);
	int fd = mkostemp(out->temporary, O_CLOEXEC);
	if (fd < 0) {
		forget_temporary(out);
		return NULL;
	}
	mode_t mask = umask(0);
	umask(mask);
	fchmod(fd, existing ? existing->st_mode & 0777 : 0666 & ~mask);
	FILE *stream = rk_must(fdopen(fd, "w"));
	out->buffer = rk_must(malloc(OUTPUT_BUFFER));
	setvbuf(stream, out->buffer, _IOFBF, OUTPUT_BUFFER);
	return stream;
}

struct rk_error *rk_output_open(const char *path, struct rk_output *out)
{
	*out = (struct rk_output){.path = path};
	RK_SCRATCH scratch = {0};
	struct rk_output_place destination = rk_output_place_of(&scratch, path);
	// A descriptor may lead to a log file, which must not be replaced. Replacing the file
	// behind a symbolic link keeps the link.
	if (destination.descriptor >= 0)
		out->stream = open_descriptor(destination.descriptor);
	else if (rk_is_written_whole(path))
		out->stream = open_temporary(out, destination.path);
	else
		out->stream = fopen(path, destination.is_open ? "ae" : "we");
	return out->stream ? NULL : rk_error_errno("cannot write %s", path);
}

struct rk_error *rk_output_flush(struct rk_output *output)
{
	if (output->spares_inputs && output->temporary && rk_was_read(output->path))
		return rk_error_usage("'%s' is an input, and would be overwritten", output->path);
	if (fflush(output->stream) != 0 || ferror(output->stream))
		return rk_error_errno("cannot write %s", output->path);
	return NULL;
}

struct rk_error *rk_output_commit(struct rk_output *output)
{
	RK_TRY(rk_output_flush(output));
	if (!output->temporary)
		return NULL;
	FILE *stream = output->stream;
	output->stream = NULL;
	if (fclose(stream) != 0 || rename(output->temporary, output->target) != 0)
		return rk_error_errno("cannot write %s", output->path);
	forget_temporary(output);
	return NULL;
}

void rk_output_close(struct rk_output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	if (output->temporary)
		unlink(output->temporary);
	forget_temporary(output);
	free(output->target);
	free(output->buffer);
	*output = (struct rk_output){0};
}

bool rk_is_standard_output(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool rk_is_file(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool rk_is_same_file(const char *a, const char *b)
{
	struct stat x, y;
	return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

bool rk_is_directory(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// Appends the parts of `path` to the `len` bytes of `out`, each followed by a slash.
static size_t append_parts(char *out, size_t len, const char *path)
{
	while (*path) {
		struct rk_str part = {path, strcspn(path, "/")};
		path += part.len + (path[part.len] == '/');
		size_t last = len ? len - 1 : 0;
		while (last && out[last - 1] != '/')
			last--;
		struct rk_str previous = {out + last, len - last};
		if (rk_str_is(part, "..") && len == 1)
			continue; // the root is its own parent
		if (rk_str_is(part, "..") && previous.len > 1 && !rk_str_is(previous, "../")) {
			len = last;
		} else if (part.len && !rk_str_is(part, ".")) {
			memcpy(out + len, part.data, part.len);
			len += part.len;
			out[len++] = '/';
		}
	}
	return len;
}

char *rk_path_join(struct rk_arena *arena, const char *directory, const char *path)
{
	if (*path == '/')
		directory = "/";
	char *out = rk_arena_array(arena, char, strlen(directory) + strlen(path) + 4);
	size_t len = 0;
	if (*directory == '/')
		out[len++] = '/';
	len = append_parts(out, append_parts(out, len, directory), path);
	out[len > 1 ? len - 1 : len] = '\0';
	return out;
}

const char *rk_path_base(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

const char *rk_path_real(struct rk_arena *arena, const char *directory, const char *path)
{
	if (directory && *path != '/')
		path = rk_format(arena, "%s/%s", directory, path);
	char *real = realpath(path, NULL);
	if (real) {
		path = rk_str_dup(arena, rk_str(real));
		free(real);
	}
	return path;
}
