#include "trial/builds.h"

#include "base/folder.h"
#include "binary/elf.h"

// What a file's dynamic section says.
struct linkage {
	const char *path; // real
	const char *search_path;
	bool is_library;
	RK_VEC(const char *) needed;
	RK_VEC(const char *) folders; // of its search path, those that start with $ORIGIN
};

static void add_folders(struct rk_arena *arena, const char *search_path, struct linkage *out)
{
	static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
	out->search_path = rk_str_dup(arena, rk_str(search_path));
	char *rest = rk_str_dup(arena, rk_str(search_path));
	int origin = (int)(rk_path_base(out->path) - out->path);
	for (const char *folder; (folder = strsep(&rest, ":"));)
		for (size_t i = 0; i < RK_LENGTH(spellings); i++)
			if (rk_str_starts(rk_str(folder), spellings[i]))
				rk_push(arena, &out->folders,
					rk_format(arena, "%.*s%s", origin, out->path,
						  folder + strlen(spellings[i])));
}

static struct rk_error *read_linkage(struct rk_arena *arena, const char *path, struct linkage *out)
{
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	RK_TRY(rk_elf_open(arena, path, &elf));
	*out = (struct linkage){rk_path_real(arena, NULL, path),
				.is_library = elf.position_independent &&
					      !rk_elf_section(&elf, ".interp")};
	const struct rk_section *dynamic = rk_elf_section(&elf, ".dynamic");
	GElf_Dyn entry;
	for (int i = 0; dynamic && gelf_getdyn(elf_getdata(dynamic->scn, NULL), i, &entry); i++) {
		const char *text =
			elf_strptr(elf.handle, dynamic->header.sh_link, entry.d_un.d_val);
		if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
			out->is_library = false;
		else if (entry.d_tag == DT_SONAME && strstr(rk_path_base(out->path), ".so"))
			out->is_library = true; // even if it can be started too, as libc can
		else if (entry.d_tag == DT_NEEDED && text)
			rk_push(arena, &out->needed, rk_str_dup(arena, rk_str(text)));
		else if ((entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) && text)
			add_folders(arena, text, out);
	}
	return NULL;
}

struct rk_error *rk_variants_add(struct rk_arena *arena, const char *path, rk_variants *variants)
{
	struct linkage linkage;
	RK_TRY(read_linkage(arena, path, &linkage));
	rk_push(arena, variants,
		(struct rk_variant){linkage.path, linkage.path, linkage.path,
				    .is_library = linkage.is_library,
				    .search_path = linkage.search_path});
	return NULL;
}

// NULL unless the file finds that library through $ORIGIN.
static const char *own_library(struct rk_arena *arena, const struct linkage *user, const char *name)
{
	rk_each (folder, &user->folders) {
		const char *path = rk_format(arena, "%s/%s", *folder, name);
		if (rk_is_file(path))
			return path;
	}
	return NULL;
}

// `baseline` is NULL for the library `name` that only the candidate has.
static struct rk_error *pair_files(struct rk_arena *arena, const char *baseline,
				   const char *candidate, const char *name, rk_variants *out)
{
	struct linkage old = {0}, new;
	if (baseline)
		RK_TRY(read_linkage(arena, baseline, &old));
	RK_TRY(read_linkage(arena, candidate, &new));
	if (baseline && old.is_library != new.is_library)
		return rk_error_new("%s is a library and %s is a program, so neither can take the "
				    "other's place",
				    old.is_library ? baseline : candidate,
				    old.is_library ? candidate : baseline);
	rk_each (known, out)
		if (baseline ? known->place && strcmp(known->place, old.path) == 0
			     : strcmp(known->candidate, new.path) == 0)
			return NULL;
	rk_push(arena, out,
		(struct rk_variant){old.path, old.path, new.path, name,
				    .is_library = new.is_library, .search_path = new.search_path});
	rk_each (needed, &new.needed) {
		const char *own = own_library(arena, &new, *needed);
		const char *other = own_library(arena, &old, *needed);
		if (own && !(other && rk_is_same_file(own, other)))
			RK_TRY(pair_files(arena, other, own, *needed, out));
	}
	return NULL;
}

static bool is_module(const char *path)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf = {0};
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	if (rk_is_file(path))
		rk_error_free(rk_input_peek(path, &input));
	if (!rk_str_starts(input.bytes, ELFMAG))
		return false;
	struct rk_error *err = rk_elf_open(&scratch, path, &elf);
	const struct rk_section *code = err ? NULL : rk_elf_section(&elf, ".text");
	rk_error_free(err);
	return code && code->bytes.len;
}

static struct rk_error *pair_folders(struct rk_arena *arena, const char *baseline,
				     const char *candidate, rk_variants *out)
{
	rk_names files = {0};
	RK_TRY(rk_folder_find(arena, candidate, "", &files));
	rk_each (new, &files) {
		const char *old = rk_format(arena, "%s%s", baseline, *new + strlen(candidate));
		if (is_module(*new) && is_module(old))
			RK_TRY(pair_files(arena, old, *new, NULL, out));
	}
	return NULL;
}

struct rk_error *rk_variants_pair(struct rk_arena *arena, const char *baseline,
				  const char *candidate, rk_variants *out)
{
	*out = (rk_variants){0};
	if (!rk_is_directory(baseline) || !rk_is_directory(candidate))
		return pair_files(arena, baseline, candidate, NULL, out);
	RK_TRY(pair_folders(arena, baseline, candidate, out));
	return out->len ? NULL
			: rk_error_new("no program or library has the same path in %s and in %s",
				       baseline, candidate);
}
