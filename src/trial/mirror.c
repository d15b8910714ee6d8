#include "trial/mirror.h"

#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
	"rk_redirector_first: .incbin \"" RK_REDIRECTOR_IMAGE "\"\n"
	"rk_redirector_end:\n"
	".popsection");

extern const char rk_redirector_first[], rk_redirector_end[];

struct rk_error *rk_mirror_write_redirector(const char *path)
{
	return rk_file_save(
		path, (struct rk_str){rk_redirector_first, (uintptr_t)rk_redirector_end -
								   (uintptr_t)rk_redirector_first});
}

// The real entry, unless it is a link itself: libx.so -> libx.so.1 must lead to the mirror's file.
static const char *link_target(struct rk_arena *arena, const char *root, const char *real)
{
	char target[PATH_MAX];
	ssize_t length = readlink(real, target, sizeof(target));
	return length <= 0 ? real
			   : rk_format(arena, "%s%.*s", *target == '/' ? root : "", (int)length,
				       target);
}

// Calls `visit` on the folders above each place, from the top down. The root is "".
static struct rk_error *each_folder(const char *root, const rk_variants *variants,
				    struct rk_error *(*visit)(const char *root, const char *folder))
{
	RK_SCRATCH scratch = {0};
	struct rk_strings seen = {0};
	rk_each (variant, variants)
		for (const char *slash = variant->place; slash; slash = strchr(slash + 1, '/')) {
			struct rk_str folder = {variant->place, (size_t)(slash - variant->place)};
			uint32_t known = seen.text.len;
			if (rk_strings_add(&scratch, &seen, folder) == known)
				RK_TRY(visit(root, seen.text.data[known]));
		}
	return NULL;
}

// It is as private as the real one.
static struct rk_error *make_folder(const char *root, const char *folder)
{
	RK_SCRATCH scratch = {0};
	const char *path = rk_format(&scratch, "%s%s", root, folder);
	struct stat real;
	if (stat(rk_format(&scratch, "%s/", folder), &real) != 0 || mkdir(path, S_IRWXU) != 0 ||
	    (geteuid() == 0 && chown(path, real.st_uid, real.st_gid) != 0 && errno != EPERM &&
	     errno != EINVAL) ||
	    chmod(path, S_IRWXU | (real.st_mode & (S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH))) != 0)
		return rk_error_errno("cannot make %s", path);
	return NULL;
}

static struct rk_error *link_entries(const char *root, const char *folder)
{
	RK_SCRATCH scratch = {0};
	DIR *entries = opendir(rk_format(&scratch, "%s/", folder));
	struct rk_error *err = NULL;
	for (const struct dirent *entry; entries && !err && (entry = readdir(entries));) {
		const char *real = rk_format(&scratch, "%s/%s", folder, entry->d_name);
		const char *path = rk_format(&scratch, "%s%s", root, real);
		if (symlink(link_target(&scratch, root, real), path) != 0 && errno != EEXIST)
			err = rk_error_errno("cannot make %s", path);
	}
	if (entries)
		closedir(entries);
	return err;
}

struct rk_error *rk_mirror_make(const char *root, const rk_variants *variants)
{
	RK_TRY(each_folder(root, variants, make_folder));
	return each_folder(root, variants, link_entries);
}
