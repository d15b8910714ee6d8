#include "trial/swap.h"

#include "base/pool.h"
#include "binary/elf.h"
#include "binary/foreign.h"
#include "trial/mirror.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

// A copy is kept for this many times as long as it took to make.
#define COPY_LIFETIME 20
// AddressSanitizer refuses to start unless the first library has "libasan.so" in its name.
#define REDIRECTOR "redirect.before-libasan.so"

struct entry {
	const struct rk_swap *swap;
	enum rk_side side;
};

static const char *copy_path(struct rk_arena *arena, const struct rk_swap *swap, enum rk_side side,
			     uint32_t variant)
{
	return rk_format(arena, "%s/copies/%u.%u", swap->folder.path, side, variant);
}

static bool write_setting(const char *path, const char *text)
{
	int file = open(path, O_WRONLY | O_CLOEXEC);
	bool written = file >= 0 && write(file, text, strlen(text)) >= 0;
	if (file >= 0)
		close(file);
	return written;
}

// The user keeps their ids. Root never takes a user namespace, in which it could not become
// another.
static bool enter_namespace(void)
{
	RK_SCRATCH scratch = {0};
	uid_t user = geteuid();
	gid_t group = getegid();
	if (unshare(CLONE_NEWNS) != 0 &&
	    (!user || unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
	     !write_setting("/proc/self/setgroups", "deny") ||
	     !write_setting("/proc/self/uid_map", rk_format(&scratch, "%u %u 1", user, user)) ||
	     !write_setting("/proc/self/gid_map", rk_format(&scratch, "%u %u 1", group, group))))
		return false;
	// Otherwise our mounts would show outside.
	return mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
}

static bool mount_copies(const void *context)
{
	RK_SCRATCH scratch = {0};
	const struct entry *entry = context;
	const struct rk_swap *swap = entry->swap;
	bool mounted = enter_namespace();
	for (uint32_t i = 0; i < swap->variants->len; i++)
		rk_each (point, &swap->mount_points[i])
			mounted = mounted && mount(copy_path(&scratch, swap, entry->side, i),
						   *point, NULL, MS_BIND, NULL) == 0;
	return mounted;
}

static bool is_place(const rk_variants *variants, const char *path)
{
	rk_each (variant, variants)
		if (variant->place && strcmp(variant->place, path) == 0)
			return true;
	return false;
}

// Hard links near the place are the same program. Cargo, for one, links target/release/app to a
// file in target/release/deps, and tries to replace it if the two differ.
static void add_hard_links(struct rk_swap *swap, const char *folder, const struct stat *file,
			   int depth, rk_names *out)
{
	DIR *entries = opendir(folder);
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		RK_SCRATCH scratch = {0};
		const char *path = rk_path_join(&scratch, folder, entry->d_name);
		struct stat other;
		if (*entry->d_name == '.' || lstat(path, &other) != 0)
			continue;
		if (S_ISDIR(other.st_mode) && depth)
			add_hard_links(swap, path, file, depth - 1, out);
		else if (other.st_dev == file->st_dev && other.st_ino == file->st_ino &&
			 !is_place(swap->variants, path))
			rk_push(&swap->arena, out, rk_str_dup(&swap->arena, rk_str(path)));
	}
	if (entries)
		closedir(entries);
}

static void find_mount_points(struct rk_swap *swap)
{
	swap->mount_points = rk_arena_array(&swap->arena, rk_names, swap->variants->len);
	for (uint32_t i = 0; i < swap->variants->len; i++) {
		const char *place = swap->variants->data[i].place;
		struct stat file;
		if (!place)
			continue;
		rk_push(&swap->arena, &swap->mount_points[i], place);
		if (stat(place, &file) == 0 && file.st_nlink > 1)
			add_hard_links(swap, rk_path_join(&swap->arena, place, ".."), &file, 1,
				       &swap->mount_points[i]);
	}
}

static int try_mount(const void *folder)
{
	return !(enter_namespace() && mount(folder, folder, NULL, MS_BIND, NULL) == 0);
}

static bool can_mount(const char *folder)
{
	RK_SCRATCH scratch = {0};
	struct rk_launch launch = {(const char *[]){"a test of mounting", NULL}, .body = try_mount,
				   .context = folder};
	struct rk_run run;
	struct rk_error *err = rk_supervise(&scratch, &launch, &run);
	bool can = !err && rk_run_succeeded(&run);
	rk_error_free(err);
	return can;
}

// A setting that puts `first` before what our own variable lists.
static const char *prepended(struct rk_arena *arena, const char *variable, const char *first)
{
	const char *rest = getenv(variable);
	return rk_format(arena, "%s=%s%s%s", variable, first, rest && *rest ? ":" : "",
			 rest ? rest : "");
}

static struct rk_error *set_environment(struct rk_swap *swap)
{
	struct rk_arena *arena = &swap->arena;
	const char *folder = swap->folder.path, *libraries = rk_format(arena, "%s/lib", folder);
	bool needs_path = swap->mirror;
	rk_each (variant, swap->variants) {
		needs_path |= !variant->place;
		if (swap->mirror && variant->place && variant->is_library)
			libraries = rk_format(arena, "%s:%s%s", libraries, swap->mirror,
					      rk_path_join(arena, variant->place, ".."));
	}
	const char **setting = swap->environment = rk_arena_array(arena, const char *, 4);
	if (needs_path)
		*setting++ = prepended(arena, "LD_LIBRARY_PATH", libraries);
	if (!swap->mirror)
		return NULL;
	const char *redirector = rk_format(arena, "%s/lib/" REDIRECTOR, folder);
	// LD_PRELOAD has no way to quote a space, but a bare name is looked up in LD_LIBRARY_PATH.
	*setting++ = prepended(arena, "LD_PRELOAD", strchr(folder, ' ') ? REDIRECTOR : redirector);
	*setting = rk_format(arena, "REKINDLE_MIRROR=%s", swap->mirror);
	return rk_mirror_write_redirector(redirector);
}

struct rk_error *rk_swap_open(rk_variants *variants, struct rk_swap_options options,
			      struct rk_swap *out)
{
	*out = (struct rk_swap){.options = options, .variants = variants};
	struct rk_arena *arena = &out->arena;
	RK_TRY(rk_temporary_make(&out->folder));
	const char *folder = out->folder.path;
	struct statvfs system;
	if (statvfs(folder, &system) == 0 && system.f_flag & ST_NOEXEC)
		return rk_error_new("programs cannot run from %s; set TMPDIR to another folder",
				    rk_path_join(arena, folder, ".."));
	// The command may become another user, who must reach all but the copies.
	if (mkdir(rk_format(arena, "%s/copies", folder), 0700) != 0 ||
	    mkdir(rk_format(arena, "%s/lib", folder), 0755) != 0 || chmod(folder, 0711) != 0)
		return rk_error_errno("cannot write in %s", folder);
	for (enum rk_side side = 0; side < RK_NUM_SIDES; side++)
		out->watches[side] = rk_arena_array(arena, int, variants->len);
	if (options.avoids_namespace || !can_mount(folder)) {
		out->mirror = rk_format(arena, "%s/mirror", folder);
		RK_TRY(rk_mirror_make(out->mirror, variants));
	} else {
		find_mount_points(out);
	}
	RK_TRY(set_environment(out));
	bool is_emulated = options.is_simulated;
	rk_each (variant, variants)
		is_emulated |= rk_is_foreign(variant->candidate);
	return rk_witness_open(!is_emulated, &out->witness);
}

void rk_swap_close(struct rk_swap *swap)
{
	rk_witness_close(&swap->witness);
	rk_temporary_remove(&swap->folder);
	rk_arena_deinit(&swap->arena);
}

void rk_swap_forget(struct rk_swap *swap)
{
	memset(swap->is_copied, 0, sizeof(swap->is_copied));
	swap->due = rk_clock();
}

void rk_swap_start_round(struct rk_swap *swap)
{
	if (rk_clock() >= swap->due)
		rk_swap_forget(swap);
}

// The simulator takes long over debug information, and gives up on some. It knows it by name.
static void hide_debug_sections(const struct rk_elf *elf, FILE *copy)
{
	size_t names;
	if (elf_getshdrstrndx(elf->handle, &names) != 0 || names >= elf->num_sections)
		return;
	for (uint32_t i = 0; i < elf->num_sections; i++)
		if (strstr(elf->sections[i].name, "debug") &&
		    !(elf->sections[i].header.sh_flags & SHF_ALLOC) &&
		    fseeko(copy,
			   (off_t)(elf->sections[names].header.sh_offset +
				   elf->sections[i].header.sh_name),
			   SEEK_SET) == 0)
			fputc('_', copy);
}

// The copy has the mode and the times of the file at the place, so that `make` sees no change.
static struct rk_error *copy_file(const struct rk_swap *swap, const char *from, const char *place,
				  const char *to)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	RK_TRY(rk_elf_open(&scratch, from, &elf));
	struct stat status;
	if (stat(place, &status) != 0)
		return rk_error_errno("%s", place);
	unlink(to);
	FILE *copy = fopen(to, "wxe");
	if (!copy)
		return rk_error_errno("cannot copy %s to %s", from, to);
	fwrite(elf.input.bytes.data, 1, elf.input.bytes.len, copy);
	if (swap->options.is_simulated)
		hide_debug_sections(&elf, copy);
	bool failed = ferror(copy);
	if (fclose(copy) != 0 || failed ||
	    (!geteuid() && chown(to, status.st_uid, status.st_gid) != 0 && errno != EPERM &&
	     errno != EINVAL) ||
	    chmod(to, status.st_mode & 0777) != 0 ||
	    utimensat(AT_FDCWD, to, (struct timespec[]){status.st_atim, status.st_mtim}, 0) != 0)
		return rk_error_errno("cannot copy %s to %s", from, to);
	return NULL;
}

static struct rk_error *make_copies(struct rk_swap *swap, enum rk_side side)
{
	RK_SCRATCH scratch = {0};
	double started = rk_clock();
	for (uint32_t i = 0; i < swap->variants->len; i++) {
		const struct rk_variant *variant = &swap->variants->data[i];
		if (!variant->place)
			continue;
		const char *path = copy_path(&scratch, swap, side, i);
		RK_TRY(copy_file(swap,
				 side == RK_CANDIDATE ? variant->candidate : variant->baseline,
				 variant->place, path));
		RK_TRY(rk_witness_watch(&swap->witness, path, &swap->watches[side][i]));
	}
	swap->is_copied[side] = true;
	swap->due += COPY_LIFETIME * (rk_clock() - started);
	return NULL;
}

static struct rk_error *link_files(const struct rk_swap *swap, enum rk_side side)
{
	RK_SCRATCH scratch = {0};
	for (uint32_t i = 0; i < swap->variants->len; i++) {
		const struct rk_variant *variant = &swap->variants->data[i];
		if (variant->place && !swap->mirror)
			continue;
		const char *path =
			variant->place ? rk_format(&scratch, "%s%s", swap->mirror, variant->place)
				       : rk_format(&scratch, "%s/lib/%s", swap->folder.path,
						   variant->name);
		unlink(path);
		if (variant->place ? link(copy_path(&scratch, swap, side, i), path) != 0
				   : side == RK_CANDIDATE && symlink(variant->candidate, path) != 0)
			return rk_error_errno("cannot make %s", path);
	}
	return NULL;
}

// A word that is a link of another name stays, since programs act on the name that they are given.
// So does an argument that would get a space, since it may be a shell's script.
static const char *const *mirrored_words(struct rk_arena *arena, const struct rk_swap *swap,
					 const char *const *argv)
{
	RK_VEC(const char *) words = {0};
	for (; *argv; argv++) {
		const char *word = *argv;
		rk_each (variant, swap->variants) {
			if (!variant->place || !strchr(*argv, '/') ||
			    !rk_is_same_file(*argv, variant->place) ||
			    strcmp(rk_path_base(*argv), rk_path_base(variant->place)) != 0)
				continue;
			const char *mirrored =
				rk_format(arena, "%s%s", swap->mirror, variant->place);
			if (!words.len || !strchr(mirrored, ' ') || strchr(*argv, ' '))
				word = mirrored;
		}
		rk_push(arena, &words, word);
	}
	rk_push(arena, &words, NULL);
	return words.data;
}

struct rk_error *rk_swap_run(struct rk_arena *arena, struct rk_swap *swap, enum rk_side side,
			     struct rk_launch launch, struct rk_run *out)
{
	if (!swap->is_copied[side])
		RK_TRY(make_copies(swap, side));
	RK_TRY(link_files(swap, side));
	struct entry entry = {swap, side};
	launch.environment = swap->environment;
	if (swap->mirror) {
		launch.argv = mirrored_words(arena, swap, launch.argv);
	} else {
		launch.prepare = mount_copies;
		launch.context = &entry;
	}
	RK_TRY(rk_supervise(arena, &launch, out));
	rk_witness_testify(&swap->witness, swap->watches[side], swap->variants);
	rk_each (variant, swap->variants)
		if (variant->was_written)
			return rk_error_new(
				"the command rewrites %s, so the build under test would not run; "
				"give one that only runs it, and neither builds nor installs it",
				variant->place);
	return NULL;
}

// Others cannot list its parent, and so cannot learn its name.
struct rk_error *rk_swap_make_folder(struct rk_swap *swap, const char **out)
{
	char *path = rk_format(&swap->arena, "%s/XXXXXX", swap->folder.path);
	*out = path;
	return mkdtemp(path) && (geteuid() || chmod(path, S_ISVTX | 0733) == 0)
		       ? NULL
		       : rk_error_errno("cannot write in %s", swap->folder.path);
}

struct rk_error *rk_swap_require_use(const struct rk_swap *swap)
{
	rk_each (variant, swap->variants)
		if (variant->ran)
			return NULL;
	return rk_error_new(
		"the command never ran %s%s; give one that starts or loads that very file, and not "
		"a "
		"copy of it or a server that is already running%s",
		swap->variants->data[0].place,
		swap->variants->len > 1 ? " or any file with it" : "",
		swap->mirror
			? ". Without a mount namespace, a static program must be a word of the "
			  "command, a script must keep LD_PRELOAD and LD_LIBRARY_PATH, and a "
			  "library must be loaded by its name"
			: "");
}
