#include "binary/finder.h"

#include "binary/debuginfod.h"

#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <unistd.h>

// What a copy of a build is worth.
enum {
	WITH_DEBUG_INFORMATION = 1,
	WITH_SYMBOLS = 2,
	WITH_TRANSLATION = 4,
};

// Most files of a folder are something else, and cost only this look.
static bool is_linked_elf(const char *path)
{
	int file = rk_is_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (file < 0)
		return false;
	Elf64_Ehdr header;
	bool is_whole = read(file, &header, sizeof(header)) == sizeof(header);
	close(file);
	return is_whole && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

// A file that cannot be read is not the one that is wanted.
static bool try_open(struct rk_arena *arena, const char *path, struct rk_elf *out)
{
	*out = (struct rk_elf){0};
	if (!is_linked_elf(path))
		return false;
	struct rk_error *err = rk_elf_open(arena, path, out);
	bool opened = !err;
	rk_error_free(err);
	return opened;
}

static void shelve(struct rk_arena *arena, const char *path, rk_shelf *shelf)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	if (!try_open(&scratch, path, &elf))
		return;
	struct rk_shelved file = {
		rk_str_dup(arena, rk_str(path)), rk_build_id(arena, &elf),
		.from_bolt = rk_elf_is_from_bolt(&elf),
		.worth = (rk_elf_debug_section(&elf, ".debug_info") ? WITH_DEBUG_INFORMATION : 0U) +
			 (rk_elf_symbol_table(&elf) ? WITH_SYMBOLS : 0U) +
			 (rk_elf_section(&elf, RK_TRANSLATION_SECTION) ? WITH_TRANSLATION : 0U)};
	for (uint32_t i = 0; i < elf.num_sections; i++)
		file.has_code |= elf.sections[i].header.sh_flags & SHF_EXECINSTR &&
				 elf.sections[i].bytes.len;
	rk_push(arena, shelf, file);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Links to folders are not followed, since they may lead anywhere.
static void walk(struct rk_arena *arena, const char *folder, bool descends, rk_shelf *shelf)
{
	RK_SCRATCH scratch = {0};
	RK_VEC(const char *) links = {0};
	FTS *tree = fts_open((char *[]){(char *)folder, NULL},
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D && entry->fts_level && !descends)
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F)
			shelve(arena, entry->fts_path, shelf);
		else if (entry->fts_info == FTS_SL)
			rk_push(&scratch, &links, rk_str_dup(&scratch, rk_str(entry->fts_path)));
	}
	if (tree)
		fts_close(tree);
	rk_each (link, &links)
		shelve(arena, *link, shelf);
}

rk_shelf rk_shelf_read(struct rk_arena *arena, const char *folder)
{
	rk_shelf shelf = {0};
	walk(arena, folder, true, &shelf);
	return shelf;
}

// Returns NULL behind the last.
static const rk_shelf *shelf_at(struct rk_finder *finder, uint32_t index)
{
	struct rk_arena *arena = finder->arena;
	if (index > finder->debug.num_directories)
		return NULL;
	if (!finder->shelves)
		finder->shelves =
			rk_arena_array(arena, rk_shelf, finder->debug.num_directories + 1);
	rk_shelf *shelf = &finder->shelves[index];
	if (index < finder->num_read)
		return shelf;
	finder->num_read = index + 1;
	const char *place = index ? finder->debug.directories[index - 1] : finder->place;
	if (place && rk_is_directory(place))
		walk(arena, place, true, shelf);
	else if (place)
		walk(arena, rk_path_join(arena, place, ".."), false, shelf);
	if (!index && finder->debug.file)
		shelve(arena, finder->debug.file, shelf);
	return shelf;
}

// Returns whether `file` is the build, and tells `found`.
static bool consider(struct rk_arena *arena, const struct rk_shelved *file,
		     const struct rk_identity *build, struct rk_found *found)
{
	if (*build->id ? !rk_build_id_matches(build->id, file->id) : *file->id || !file->has_code)
		return false;
	if (!file->has_code) {
		found->instead =
			rk_format(arena, "%s is its debug file, which holds no code", file->path);
		return false;
	}
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf = {0};
	if (build->code && (!try_open(&scratch, file->path, &elf) ||
			    rk_elf_identity(&scratch, &elf).code != build->code)) {
		if (*build->id)
			found->instead = rk_format(
				arena,
				"%s has that id and other code, as after another run of BOLT",
				file->path);
		return false;
	}
	*found = (struct rk_found){file->path, file->id, file->from_bolt, NULL};
	return true;
}

static bool consider_all(struct rk_arena *arena, const rk_shelf *shelf,
			 const struct rk_identity *build, struct rk_found *found)
{
	struct rk_found other = *found;
	const struct rk_shelved *best = NULL;
	rk_each (file, shelf) {
		if ((!best || file->worth > best->worth) && consider(arena, file, build, &other)) {
			best = file;
			*found = other;
		}
	}
	if (!best)
		*found = other;
	return best;
}

static bool consider_path(struct rk_arena *arena, const char *path, const struct rk_identity *build,
			  struct rk_found *found)
{
	rk_shelf one = {0};
	if (path)
		shelve(arena, path, &one);
	return consider_all(arena, &one, build, found);
}

struct rk_found rk_finder_find(struct rk_finder *finder, const struct rk_identity *build)
{
	struct rk_arena *arena = finder->arena;
	struct rk_found found = {0};
	if (!rk_identity_is_known(build) || consider_path(arena, finder->place, build, &found))
		return found;
	const rk_shelf *shelf;
	for (uint32_t i = 0; (shelf = shelf_at(finder, i)); i++)
		if (consider_all(arena, shelf, build, &found))
			return found;
	consider_path(arena, rk_debuginfod_fetch(arena, build->id, RK_FETCH_CODE), build, &found);
	return found;
}

struct rk_found rk_finder_find_named(struct rk_finder *finder, const char *name)
{
	const rk_shelf *shelf = shelf_at(finder, 0);
	rk_each (file, shelf)
		if (file->has_code && strcmp(rk_path_base(file->path), name) == 0)
			return (struct rk_found){file->path, file->id, file->from_bolt, NULL};
	return (struct rk_found){0};
}

struct rk_found rk_finder_input(struct rk_finder *finder, const struct rk_found *output)
{
	return rk_finder_find(
		finder,
		&(struct rk_identity){rk_build_id_across_bolt(finder->arena, output->id), 0});
}

// The best file on the shelves that has more than `elf` itself, or NULL.
static const char *shelved_debug_file(struct rk_finder *finder, const struct rk_elf *elf,
				      uint32_t worth)
{
	RK_SCRATCH scratch = {0};
	const char *id = rk_build_id(&scratch, elf), *best = NULL;
	const rk_shelf *shelf;
	for (uint32_t i = 0; *id && !best && (shelf = shelf_at(finder, i)); i++) {
		rk_each (file, shelf) {
			if (file->worth <= worth || strcmp(file->id, id) != 0)
				continue;
			RK_CLEANUP(rk_elf_close) struct rk_elf debug;
			struct rk_error *err = rk_debug_file_open(
				&scratch, elf, &(struct rk_debug_search){.file = file->path},
				&debug);
			if (!err) {
				best = file->path;
				worth = file->worth;
			}
			rk_error_free(err);
		}
	}
	return best;
}

static const char *find_debug_file(struct rk_finder *finder, const char *path,
				   enum rk_detail detail, const struct rk_debug_search *search)
{
	RK_SCRATCH scratch = {0};
	rk_shelf own = {0};
	shelve(&scratch, path, &own);
	RK_CLEANUP(rk_elf_close) struct rk_elf elf = {0};
	if (!own.len || !try_open(&scratch, path, &elf))
		return NULL;
	uint32_t needed = WITH_SYMBOLS + (detail == RK_WITH_DEBUG ? WITH_DEBUG_INFORMATION : 0U) +
			  (own.data->from_bolt ? WITH_TRANSLATION : 0U);
	if ((own.data->worth & needed) == needed)
		return NULL;
	// The usual places come first, which spares reading a large debug directory.
	RK_CLEANUP(rk_elf_close) struct rk_elf usual;
	struct rk_debug_search local = *search;
	local.asks_servers = false;
	rk_error_free(rk_debug_file_open(&scratch, &elf, &local, &usual));
	return usual.handle ? rk_str_dup(finder->arena, rk_str(usual.path))
			    : shelved_debug_file(finder, &elf, own.data->worth);
}

struct rk_error *rk_finder_open(struct rk_finder *finder, struct rk_pool *pool, const char *path,
				enum rk_detail detail, struct rk_binary *out)
{
	struct rk_debug_search search = finder->debug;
	search.asks_servers = true;
	if (finder->place && rk_is_directory(finder->place)) {
		const char **all =
			rk_arena_array(finder->arena, const char *, ++search.num_directories);
		all[0] = finder->place;
		for (uint32_t i = 1; i < search.num_directories; i++)
			all[i] = search.directories[i - 1];
		search.directories = all;
	}
	// A debug file that the user named is that of the file that they named.
	if (!search.file || !finder->place || strcmp(path, finder->place) != 0) {
		search.file = NULL;
		search.file = find_debug_file(finder, path, detail, &search);
	}
	struct rk_error *err = rk_binary_open_with(pool, path, detail, &search, out);
	out->finder = finder;
	return err;
}

struct rk_error *rk_finder_miss(const struct rk_finder *finder, const struct rk_found *found,
				const char *what)
{
	RK_SCRATCH scratch = {0};
	const char *places = "";
	if (finder->place)
		places = rk_format(&scratch,
				   rk_is_directory(finder->place) ? " in %s" : " beside %s",
				   finder->place);
	for (uint32_t i = 0; i < finder->debug.num_directories; i++)
		places = rk_format(&scratch, "%s%s in %s", places, *places ? " or" : "",
				   finder->debug.directories[i]);
	if (rk_debuginfod_is_set())
		places = rk_format(&scratch, "%s%s through DEBUGINFOD_URLS", places,
				   *places ? " or" : "");
	return rk_error_new("%s was not found%s%s%s; give a folder that holds it with --debug-dir",
			    what, places, found->instead ? ": " : "",
			    found->instead ? found->instead : "");
}
