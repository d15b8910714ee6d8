#include "model/modules.h"

#include <inttypes.h>
#include <stdlib.h>

#define FILE_PREFIX "[file] "
#define DELETED " (deleted)"

enum {
	MOST_NAMED = 4 // modules in one message
};

const char *rk_profiled_label(struct rk_arena *arena, const struct rk_profiled *module)
{
	const struct rk_identity *build = &module->build;
	return rk_format(arena, "%s%s%s%s%s", module->at_offsets ? FILE_PREFIX : RK_BUILD_PREFIX,
			 build->id, build->code ? rk_format(arena, "/%" PRIx64, build->code) : "",
			 *module->name ? " " : "", module->name);
}

// The kernel adds a remark to the name of a file that was replaced.
static const char *file_name(struct rk_arena *arena, const char *path)
{
	struct rk_str name = rk_str(rk_path_base(path));
	return rk_str_dup(arena, rk_str_ends(name, DELETED)
					 ? rk_str_head(name, name.len - strlen(DELETED))
					 : name);
}

bool rk_profiled_parse(struct rk_arena *arena, const char *label, struct rk_profiled *out)
{
	*out = (struct rk_profiled){.name = "", .build.id = "", .at_offsets = true};
	if (label[0] == '/') {
		out->name = file_name(arena, label);
		return label[1] != '/';
	}
	out->at_offsets = rk_str_starts(rk_str(label), FILE_PREFIX);
	if (!out->at_offsets && !rk_str_starts(rk_str(label), RK_BUILD_PREFIX))
		return strcmp(label, RK_ADDRESS) == 0;
	const char *id = strchr(label, ' ') + 1, *code = id + strcspn(id, "/ "),
		   *name = strchrnul(code, ' ');
	out->build.id = rk_str_dup(arena, (struct rk_str){id, (size_t)(code - id)});
	out->build.code = *code == '/' ? strtoull(code + 1, NULL, 16) : 0;
	out->name = *name ? file_name(arena, name + 1) : "";
	return true;
}

const char *rk_profiled_words(struct rk_arena *arena, const struct rk_profiled *module)
{
	const char *name = *module->name ? module->name : "a module";
	return *module->build.id ? rk_format(arena, "%s (build id %s)", name, module->build.id)
				 : rk_format(arena, "%s (no build id)", name);
}

// "libz.so" for "libz.so.1.3".
static struct rk_str without_version(const char *name)
{
	const char *version = strstr(name, ".so.");
	return version ? (struct rk_str){name, (size_t)(version - name) + strlen(".so")}
		       : rk_str(name);
}

bool rk_profiled_answers_to(const struct rk_profiled *module, const char *name)
{
	return rk_str_equal(without_version(module->name), without_version(rk_path_base(name)));
}

bool rk_profiled_is_library(const struct rk_profiled *module)
{
	return rk_str_ends(without_version(module->name), ".so");
}

static int compare_modules(const void *left, const void *right)
{
	const struct rk_profiled *a = left, *b = right;
	int order = RK_COMPARE(b->count, a->count);
	order = order ? order : strcmp(a->name, b->name);
	order = order ? order : strcmp(a->build.id, b->build.id);
	return order ? order : RK_COMPARE(a->build.code, b->build.code);
}

rk_profiled_list rk_records_modules(struct rk_arena *arena, const struct rk_records *records)
{
	rk_profiled_list modules = {0};
	if (records->placing != RK_AT_ADDRESSES)
		return modules;
	RK_SCRATCH scratch = {0};
	double *counts = rk_arena_array(&scratch, double, records->names.text.len);
	rk_each (record, &records->list)
		counts[record->from.name] += (double)record->count;
	struct rk_map by_build = {0};
	for (uint32_t name = 0; name < records->names.text.len; name++) {
		struct rk_profiled module;
		if (counts[name] <= 0 ||
		    !rk_profiled_parse(arena, records->names.text.data[name], &module))
			continue;
		const char *key =
			rk_identity_is_known(&module.build) ? module.build.id : module.name;
		uint32_t id = rk_map_number(&scratch, &by_build,
					    rk_mix(rk_str_hash(rk_str(key)), module.build.code));
		if (id == modules.len)
			rk_push(arena, &modules, module);
		modules.data[id].count += counts[name];
		if (strcmp(module.name, modules.data[id].name) < 0)
			modules.data[id].name = module.name;
	}
	rk_vec_sort(&modules, compare_modules);
	return modules;
}

// Pre-aggregated text may give build ids too, but with no names, and BOLT does not compare them.
bool rk_records_name_builds(const struct rk_records *records)
{
	RK_SCRATCH scratch = {0};
	struct rk_profiled module;
	rk_each (name, &records->names.text)
		if (records->placing == RK_AT_ADDRESSES &&
		    rk_profiled_parse(&scratch, *name, &module) && *module.name &&
		    rk_identity_is_known(&module.build))
			return true;
	return false;
}

static const char *name_some(struct rk_arena *arena, const rk_profiled_list *modules)
{
	const char *text = modules->len ? rk_profiled_words(arena, modules->data) : "no file";
	for (uint32_t i = 1; i < RK_MIN(modules->len, MOST_NAMED); i++)
		text = rk_format(arena, "%s, %s", text,
				 rk_profiled_words(arena, &modules->data[i]));
	return modules->len > MOST_NAMED
		       ? rk_format(arena, "%s and %u more", text, modules->len - MOST_NAMED)
		       : text;
}

struct rk_error *rk_records_foreign(const struct rk_records *records, const struct rk_elf *elf)
{
	RK_SCRATCH scratch = {0};
	struct rk_profiled own = {elf->path, .build = rk_elf_identity(&scratch, elf)};
	rk_profiled_list modules = rk_records_modules(&scratch, records);
	rk_each (module, &modules) {
		if (rk_build_id_matches(module->build.id, own.build.id))
			return rk_error_new(
				"%s is of another build than %s, which has the same build "
				"id and other code, as after another run of BOLT; give "
				"the file that ran",
				records->path, elf->path);
		if (rk_profiled_answers_to(module, elf->path) && !*module->build.id &&
		    !*own.build.id)
			return rk_error_new("%s is of another build than %s, whose code differs; "
					    "give the build that ran",
					    records->path, elf->path);
		if (rk_profiled_answers_to(module, elf->path))
			return rk_error_new(
				"%s is of another build: it has counts for %s, and none "
				"for %s; give the build that ran",
				records->path, rk_profiled_words(&scratch, module),
				rk_profiled_words(&scratch, &own));
	}
	return rk_error_new("%s has no counts for %s, but for %s; give the build that ran",
			    records->path, rk_profiled_words(&scratch, &own),
			    name_some(&scratch, &modules));
}

struct rk_found rk_module_find(struct rk_finder *finder, const struct rk_profiled *module)
{
	if (!rk_identity_is_known(&module->build))
		return rk_finder_find_named(finder, module->name);
	struct rk_found found = rk_finder_find(finder, &module->build);
	if (!found.from_bolt || module->build.code)
		return found;
	// Only their names are left to tell the outputs of several runs of BOLT apart.
	struct rk_found named = rk_finder_find_named(finder, module->name);
	return named.path && strcmp(named.id, found.id) == 0 ? named : found;
}

struct rk_error *rk_module_open(struct rk_finder *finder, struct rk_pool *pool,
				const struct rk_found *found, enum rk_detail detail,
				struct rk_binary *out)
{
	*out = (struct rk_binary){0};
	struct rk_found input = found->from_bolt ? rk_finder_input(finder, found) : *found;
	if (input.path)
		return rk_finder_open(finder, pool, input.path,
				      detail == RK_AS_DEPLOYED ? RK_CODE_ONLY : detail, out);
	if (detail == RK_AS_DEPLOYED)
		return rk_finder_open(finder, pool, found->path, detail, out);
	if (!*found->id)
		return rk_error_new(
			"%s was already rewritten by BOLT, and has no build id that leads "
			"to BOLT's input; convert the profile to fdata with it first",
			found->path);
	return rk_finder_miss(finder, &input,
			      rk_format(finder->arena,
					"%s was already rewritten by BOLT, and BOLT's input (build "
					"id %s)",
					found->path,
					rk_build_id_across_bolt(finder->arena, found->id)));
}

static struct rk_error *open_given(struct rk_finder *finder, struct rk_pool *pool,
				   enum rk_detail detail, struct rk_binary *out)
{
	// A pipe can be read only once.
	if (detail == RK_AS_DEPLOYED || !rk_is_file(finder->place))
		return rk_finder_open(finder, pool, finder->place, detail, out);
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	RK_TRY(rk_elf_open(&scratch, finder->place, &elf));
	struct rk_found given = {finder->place, rk_build_id(&scratch, &elf),
				 rk_elf_is_from_bolt(&elf), NULL};
	return rk_module_open(finder, pool, &given, detail, out);
}

struct choice {
	rk_profiled_list modules; // that were found
	struct rk_found last, miss;
};

static void look_for(struct rk_finder *finder, const struct rk_profiled *module,
		     struct choice *choice)
{
	struct rk_found found = rk_module_find(finder, module);
	if (found.path) {
		rk_push(finder->arena, &choice->modules, *module);
		choice->last = found;
	} else if (!choice->miss.instead) {
		choice->miss = found;
	}
}

struct rk_error *rk_module_open_one(struct rk_finder *finder, struct rk_pool *pool,
				    const struct rk_records *records, const char *wanted,
				    enum rk_detail detail, struct rk_binary *out)
{
	*out = (struct rk_binary){0};
	if (finder->place && !rk_is_directory(finder->place))
		return open_given(finder, pool, detail, out);
	struct rk_arena *arena = finder->arena;
	rk_profiled_list all = rk_records_modules(arena, records), sought = {0};
	rk_each (module, &all)
		if (!wanted || rk_profiled_answers_to(module, wanted) ||
		    strcmp(module->build.id, wanted) == 0)
			rk_push(arena, &sought, *module);
	if (!sought.len)
		return rk_error_new("%s has no counts for %s, but for %s", records->path,
				    wanted ? wanted : "a module", name_some(arena, &all));
	struct choice choice = {0};
	bool has_program = false;
	rk_each (module, &sought) {
		if (!rk_profiled_is_library(module)) {
			has_program = true;
			look_for(finder, module, &choice);
		}
	}
	// Debug directories and servers hold the system's libraries, which are no stand-in for a
	// program that is missing.
	if (!choice.modules.len && (finder->place || !has_program))
		rk_each (module, &sought)
			if (rk_profiled_is_library(module))
				look_for(finder, module, &choice);
	if (choice.modules.len > 1)
		return rk_error_new(
			"%s has counts for %s; pick one with --module, by name or build id",
			records->path, name_some(arena, &choice.modules));
	if (choice.modules.len)
		return rk_module_open(finder, pool, &choice.last, detail, out);
	return rk_finder_miss(finder, &choice.miss,
			      rk_format(arena, "%s has counts for %s, but the build that ran",
					records->path, name_some(arena, &sought)));
}

// Many profiles may be placed on one binary, so what was opened for one is kept for the next.
struct rk_error *rk_module_made_from(struct rk_binary *binary, const struct rk_profiled *module,
				     struct rk_binary **out)
{
	*out = NULL;
	RK_SCRATCH scratch = {0};
	const char *id = rk_build_id_across_bolt(&scratch, rk_build_id(&scratch, &binary->elf));
	if (binary->optimized || !*module->name || !rk_build_id_matches(module->build.id, id))
		return NULL;
	for (*out = binary->next_made; *out; *out = (*out)->next_made)
		if (rk_identity_matches(&module->build, rk_binary_identity(*out)))
			return NULL;
	if (!binary->finder) {
		binary->finder = rk_arena_new(&binary->arena, struct rk_finder);
		*binary->finder = (struct rk_finder){&binary->arena, binary->elf.path,
						     .debug = binary->search};
	}
	struct rk_found found = rk_module_find(binary->finder, module);
	if (!found.path)
		return rk_finder_miss(
			binary->finder, &found,
			rk_format(&scratch, "what ran is %s, which BOLT made from %s; it",
				  rk_profiled_words(&scratch, module), binary->elf.path));
	struct rk_binary *made = rk_must(aligned_alloc(_Alignof(struct rk_binary), sizeof(*made)));
	struct rk_error *err =
		rk_finder_open(binary->finder, binary->pool, found.path, RK_AS_DEPLOYED, made);
	if (err) {
		rk_binary_close(made);
		free(made);
		return err;
	}
	made->next_made = binary->next_made;
	*out = binary->next_made = made;
	return NULL;
}
