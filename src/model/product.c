#include "model/product.h"

#include "base/file.h"

#include <sys/stat.h>

enum {
	// What a likeness is made of.
	SAME_BUT_FOR_VERSION = 1,
	SAME_NAME = 2,
	SAME_FOLDER = 2,

	MOST_NAMED = 6, // modules in one message
};

// The files of a folder that are one build.
struct copies {
	RK_VEC(const struct rk_shelved *) files;
	const struct rk_shelved *best, *namer;
};

static bool is_link(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static const char *linked_id(struct rk_arena *arena, const struct rk_shelved *file)
{
	return file->from_bolt ? rk_build_id_across_bolt(arena, file->id) : file->id;
}

static uint64_t build_key(struct rk_arena *arena, const struct rk_shelved *file)
{
	return rk_str_hash(
		rk_str(*file->id ? linked_id(arena, file) : rk_path_real(arena, NULL, file->path)));
}

// "app" names the module before "app.unstripped" and "app.bolt" do, and a file before a link.
static bool names_better(const struct rk_shelved *a, const struct rk_shelved *b)
{
	if (is_link(a->path) != is_link(b->path))
		return is_link(b->path);
	return strlen(rk_path_base(a->path)) < strlen(rk_path_base(b->path));
}

static bool reads_better(const struct rk_shelved *a, const struct rk_shelved *b)
{
	if (a->from_bolt != b->from_bolt)
		return b->from_bolt;
	return a->worth != b->worth ? a->worth > b->worth : names_better(a, b);
}

static struct rk_product_module module_of(struct rk_finder *finder, const struct copies *copies)
{
	struct rk_arena *arena = finder->arena;
	const struct rk_shelved *best = copies->best;
	struct rk_product_module module = {.file = best->path, .id = linked_id(arena, best)};
	if (best->from_bolt)
		module.file = rk_finder_input(finder, &(struct rk_found){.id = best->id}).path
				      ?: best->path;
	rk_push(arena, &module.paths, copies->namer->path);
	rk_each (file, &copies->files)
		if (*file != copies->namer)
			rk_push(arena, &module.paths, (*file)->path);
	rk_each (path, &module.paths) {
		*path += strlen(finder->place);
		*path += strspn(*path, "/");
	}
	return module;
}

static int compare_paths(const void *left, const void *right)
{
	const struct rk_product_module *a = left, *b = right;
	return strcmp(a->paths.data[0], b->paths.data[0]);
}

static void name_modules(rk_product_modules *modules)
{
	RK_SCRATCH scratch = {0};
	struct rk_map uses = {0};
	rk_each (module, modules) {
		module->name = rk_path_base(module->paths.data[0]);
		rk_map_count(&scratch, &uses, rk_str_hash(rk_str(module->name)));
	}
	rk_each (module, modules)
		if (rk_map_get(&uses, rk_str_hash(rk_str(module->name))) > 1)
			module->name = module->paths.data[0];
}

static struct rk_error *list_file(struct rk_finder *finder, rk_product_modules *out)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	RK_TRY(rk_elf_open(&scratch, finder->place, &elf));
	struct rk_product_module module = {rk_path_base(finder->place), .file = finder->place,
					   .id = rk_build_id(finder->arena, &elf)};
	rk_push(finder->arena, &module.paths, finder->place);
	rk_push(finder->arena, out, module);
	return NULL;
}

struct rk_error *rk_product_list(struct rk_finder *finder, rk_product_modules *out)
{
	*out = (rk_product_modules){0};
	if (!rk_is_directory(finder->place))
		return list_file(finder, out);
	RK_SCRATCH scratch = {0};
	rk_shelf shelf = rk_shelf_read(finder->arena, finder->place);
	RK_VEC(struct copies) builds = {0};
	struct rk_map by_key = {0};
	rk_each (file, &shelf) {
		if (!file->has_code)
			continue;
		uint32_t id = rk_map_number(&scratch, &by_key, build_key(&scratch, file));
		if (id == builds.len)
			rk_push(&scratch, &builds, (struct copies){.best = file, .namer = file});
		struct copies *copies = &builds.data[id];
		rk_push(&scratch, &copies->files, file);
		copies->best = reads_better(file, copies->best) ? file : copies->best;
		copies->namer = names_better(file, copies->namer) ? file : copies->namer;
	}
	rk_each (copies, &builds)
		rk_push(finder->arena, out, module_of(finder, copies));
	rk_vec_sort(out, compare_paths);
	name_modules(out);
	return out->len ? NULL
			: rk_error_new("%s holds no program and no shared library", finder->place);
}

static bool is_digit(struct rk_str text, size_t at)
{
	return at < text.len && (unsigned)(text.data[at] - '0') < 10;
}

// Skips a version at the start: ".2.9", "-19" or "3.11", but not the "2" of "libbz2".
static struct rk_str skip_version(struct rk_str text)
{
	size_t len = text.len && strchr("-_.", *text.data) && is_digit(text, 1);
	bool is_marked = len;
	for (; is_digit(text, len) || (len && is_digit(text, len + 1) && text.data[len] == '.');
	     len++)
		is_marked |= text.data[len] == '.';
	return rk_str_skip(text, is_marked ? len : 0);
}

static bool same_but_for_version(struct rk_str a, struct rk_str b)
{
	for (;; a = rk_str_skip(a, 1), b = rk_str_skip(b, 1)) {
		a = skip_version(a);
		b = skip_version(b);
		if (!a.len || !b.len || *a.data != *b.data)
			return !a.len && !b.len;
	}
}

// Takes the last name off a path.
static struct rk_str last_name(struct rk_str *path)
{
	const char *slash = memrchr(path->data, '/', path->len);
	struct rk_str name = rk_str_skip(*path, slash ? (size_t)(slash + 1 - path->data) : 0);
	path->len -= name.len + (slash != NULL);
	return name;
}

// Whatever follows ".so" and a number is a version, as in "libssl.so.1.0.2k".
static struct rk_str up_to_so(struct rk_str name)
{
	const char *so = memmem(name.data, name.len, ".so.", strlen(".so."));
	size_t len = so ? (size_t)(so - name.data) + strlen(".so") : name.len;
	return is_digit(name, len + 1) ? rk_str_head(name, len) : name;
}

static uint32_t likeness(struct rk_str a, struct rk_str b)
{
	struct rk_str x = last_name(&a), y = last_name(&b);
	if (!same_but_for_version(up_to_so(x), up_to_so(y)))
		return 0;
	uint32_t sum = rk_str_equal(x, y) ? SAME_NAME : SAME_BUT_FOR_VERSION;
	while (a.len && b.len) {
		if (!same_but_for_version(last_name(&a), last_name(&b)))
			return sum;
		sum += SAME_FOLDER;
	}
	// The one that has no folder left fits better than any that has another.
	return sum + (a.len ? 0 : SAME_FOLDER);
}

uint32_t rk_module_likeness(const struct rk_product_module *module, const char *path)
{
	uint32_t most = 0;
	rk_each (own, &module->paths)
		most = RK_MAX(most, likeness(rk_str(*own), rk_str(path)));
	return most;
}

uint32_t rk_module_named(const rk_product_modules *modules, const char *path)
{
	uint32_t best = RK_NONE, most = 0;
	for (uint32_t m = 0; m < modules->len; m++) {
		uint32_t own = rk_module_likeness(&modules->data[m], path);
		best = own > most ? m : own == most ? RK_NONE : best;
		most = RK_MAX(most, own);
	}
	return best;
}

const char *rk_modules_words(struct rk_arena *arena, const rk_product_modules *modules)
{
	const char *text = modules->data->name;
	for (uint32_t m = 1; m < RK_MIN(modules->len, MOST_NAMED); m++)
		text = rk_format(arena, "%s, %s", text, modules->data[m].name);
	return modules->len > MOST_NAMED
		       ? rk_format(arena, "%s and %u more", text, modules->len - MOST_NAMED)
		       : text;
}
