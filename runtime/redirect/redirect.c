// Preloaded into a command under test; src/trial/mirror.h says why. If the mirror holds another
// file in the place of this process's program, the process starts again as that file, with the same
// arguments. This runs before any other library is initialized, libc included, so it uses only
// functions that keep no state.
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "REKINDLE_MIRROR="

enum {
	CANNOT_RUN = 126 // as a shell's status
};

__attribute__((constructor)) static void redirect(int argc, char **argv, char **environment)
{
	(void)argc;
	char **setting = environment;
	while (setting && *setting && strncmp(*setting, VARIABLE, strlen(VARIABLE)) != 0)
		setting++;
	if (!setting || !*setting)
		return;
	const char *mirror = *setting + strlen(VARIABLE);
	size_t prefix = strlen(mirror);
	char path[2 * PATH_MAX];
	ssize_t length =
		prefix < PATH_MAX ? readlink("/proc/self/exe", path + prefix, PATH_MAX - 1) : -1;
	if (length <= 0)
		return;
	memcpy(path, mirror, prefix); // NOLINT(bugprone-not-null-terminated-result)
	path[prefix + (size_t)length] = '\0';
	struct stat own, other;
	if (stat(path + prefix, &own) != 0 || stat(path, &other) != 0 ||
	    (own.st_dev == other.st_dev && own.st_ino == other.st_ino))
		return;
	execve(path, argv, environment);
	_exit(CANNOT_RUN);
}
