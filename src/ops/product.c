// A profile finds its modules in the surest way that it allows: by build id if it has addresses, by
// a hash of the code if it is a count file, by the names in a pack, and else by its file's name.
#include "ops/product.h"

#include "base/folder.h"
#include "model/counted/file.h"
#include "model/lines/project.h"
#include "model/modules.h"
#include "model/place.h"
#include "ops/load.h"

#define NEGLIGIBLE 0.01 // a module's share of the product's counts

static struct rk_arena *arena_of(const struct rk_product *product)
{
	return &rk_pool_caller(product->pool)->arena;
}

struct rk_error *rk_first_profile(const struct rk_build *build, const rk_names *paths,
				  struct rk_profile *opened, struct rk_profile *out,
				  bool *is_product)
{
	*out = (struct rk_profile){0};
	*is_product = build->path && rk_is_directory(build->path);
	if (!*is_product || opened || !rk_is_directory(paths->data[0]))
		RK_TRY(rk_addend_read(&(struct rk_addend){paths->data[0], .opened = opened}, out));
	*is_product &= build->modules.len != 1 || out->records.placing != RK_AT_ADDRESSES;
	return NULL;
}

struct rk_error *rk_product_open(struct rk_pool *pool, const struct rk_build *build,
				 struct rk_product *out)
{
	*out = (struct rk_product){pool, build, .finder = rk_build_finder(pool, build)};
	if (build->debug.file && rk_is_directory(build->path))
		return rk_error_usage("%s is a product, so give the folder of its debug files with "
				      "--debug-dir",
				      build->path);
	return rk_product_list(out->finder, &out->modules);
}

struct rk_build rk_product_build(const struct rk_product *product, uint32_t module)
{
	struct rk_build build = *product->build;
	build.path = product->modules.data[module].file;
	build.modules = (rk_names){0};
	build.finder = product->finder;
	return build;
}

static struct rk_error *open_module(const struct rk_product *product, uint32_t module,
				    enum rk_detail detail, struct rk_binary *out)
{
	struct rk_build build = rk_product_build(product, module);
	return rk_build_open(product->pool, &build, detail, out);
}

struct rk_error *rk_profile_files(struct rk_arena *arena, const rk_names *paths, rk_names *out)
{
	*out = (rk_names){0};
	rk_each (path, paths) {
		rk_argv files = {0};
		uint32_t before = out->len;
		struct rk_str folder = rk_str(*path);
		folder.len -= folder.len > 1 && rk_str_ends(folder, "/");
		if (!rk_is_directory(*path))
			rk_push(arena, out, *path);
		else
			RK_TRY(rk_folder_find(arena, rk_str_dup(arena, folder), "", &files));
		rk_each (file, &files)
			if (!strstr(*file + folder.len, "/."))
				rk_push(arena, out, *file);
		if (out->len == before)
			return rk_error_new("%s holds no profile", *path);
	}
	return NULL;
}

struct sharing {
	struct rk_product *product;
	struct rk_shares *shares;
	const char *path; // as it was given
	const struct rk_profile *profile;
};

static void give(const struct sharing *s, uint32_t module)
{
	rk_names *paths = &s->shares->paths[module];
	if (!paths->len || *rk_last(paths) != s->path)
		rk_push(arena_of(s->product), paths, s->path);
}

static bool was_given(const struct sharing *s, uint32_t module)
{
	const rk_names *paths = &s->shares->paths[module];
	return paths->len && *rk_last(paths) == s->path;
}

static uint32_t module_that_ran(const struct rk_product *product, const struct rk_profiled *ran)
{
	RK_SCRATCH scratch = {0};
	if (!rk_identity_is_known(&ran->build))
		return *ran->name ? rk_module_named(&product->modules, ran->name) : RK_NONE;
	const char *file =
		*ran->build.id ? NULL : rk_finder_find(product->finder, &ran->build).path;
	rk_each (module, &product->modules)
		if (file ? rk_is_same_file(file, module->file)
			 : rk_build_id_matches(ran->build.id, module->id) ||
				    rk_build_id_matches(
					    ran->build.id,
					    rk_build_id_across_bolt(&scratch, module->id)))
			return (uint32_t)(module - product->modules.data);
	return RK_NONE;
}

static bool is_chosen(const struct rk_product *product, uint32_t module)
{
	const rk_names *chosen = &product->build->modules;
	rk_each (name, chosen)
		if (rk_module_named(&product->modules, *name) == module ||
		    strcmp(*name, product->modules.data[module].id) == 0)
			return true;
	return !chosen->len;
}

static void note_outside(const struct sharing *s, const char *name)
{
	rk_each (known, &s->shares->outside)
		if (strcmp(*known, name) == 0)
			return;
	rk_push(arena_of(s->product), &s->shares->outside,
		rk_str_dup(arena_of(s->product), rk_str(name)));
}

// A module of the product that ran only in another build would silently get no counts.
static struct rk_error *share_by_build(const struct sharing *s, const rk_profiled_list *modules)
{
	RK_SCRATCH scratch = {0};
	const struct rk_product *product = s->product;
	rk_profiled_list others = {0};
	double total = 0;
	rk_each (ran, modules) {
		uint32_t m = module_that_ran(product, ran);
		if (m == RK_NONE) {
			rk_push(&scratch, &others, *ran);
			continue;
		}
		give(s, m);
		s->shares->counts[m] += ran->count;
		total += ran->count;
	}
	s->shares->total += total;
	rk_each (ran, &others) {
		uint32_t m = rk_module_named(&product->modules, ran->name);
		if (m != RK_NONE && !was_given(s, m) && is_chosen(product, m) &&
		    ran->count >= NEGLIGIBLE * total)
			return rk_error_new(
				"%s is of another build: it has counts for %s, and none "
				"for %s; give the build that ran",
				s->profile->path, rk_profiled_words(&scratch, ran),
				product->modules.data[m].file);
		if (*ran->name)
			note_outside(s,
				     m == RK_NONE ? ran->name : rk_profiled_words(&scratch, ran));
	}
	return total > 0
		       ? NULL
		       : rk_error_new("%s has counts for %s, and for no module of %s; give the "
				      "build that ran",
				      s->profile->path, rk_profiled_words(&scratch, modules->data),
				      product->build->path);
}

static void hash_modules(struct rk_product *product)
{
	product->counted_as = rk_arena_array(arena_of(product), uint64_t, product->modules.len);
	for (uint32_t m = 0; m < product->modules.len; m++) {
		RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
		struct rk_error *err = open_module(product, m, RK_CODE_ONLY, &binary);
		product->counted_as[m] = err ? 0 : rk_counted_identity(&binary);
		rk_error_free(err);
	}
}

// An instrumented library leaves a count file even if nothing in it ran.
static struct rk_error *share_count_file(const struct sharing *s)
{
	struct rk_product *product = s->product;
	struct rk_records records = s->profile->records;
	if (!product->counted_as)
		hash_modules(product);
	uint32_t m = 0;
	while (m < product->modules.len && product->counted_as[m] != records.counted->header.binary)
		m++;
	if (m == product->modules.len)
		return rk_error_new("%s was not counted on any module of %s; give the folder with "
				    "the binaries that 'rekindle instrument' was given",
				    s->profile->path, product->build->path);
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	if (!s->shares->paths[m].len) {
		RK_TRY(open_module(product, m, RK_CODE_ONLY, &binary));
		RK_TRY(rk_records_place(&scratch, &binary, &records));
	}
	if (s->shares->paths[m].len || records.list.len)
		give(s, m);
	return NULL;
}

static struct rk_error *share_packed(const struct sharing *s, const char *name)
{
	uint32_t m = rk_module_named(&s->product->modules, name);
	if (m == RK_NONE)
		return rk_error_new("%s has counts for %s, which is not one module of %s; give the "
				    "build that was packed",
				    s->profile->path, name, s->product->build->path);
	give(s, m);
	return NULL;
}

// "libx.so.2.host1.fdata" is tried without ".fdata", then without ".host1", and so on.
static struct rk_error *share_by_name(const struct sharing *s)
{
	RK_SCRATCH scratch = {0};
	const rk_product_modules *modules = &s->product->modules;
	char *name = rk_str_dup(&scratch, rk_str(s->path));
	uint32_t m = modules->len == 1 ? 0 : RK_NONE;
	for (char *dot; m == RK_NONE && (dot = strrchr(rk_path_base(name), '.'));) {
		*dot = '\0';
		m = rk_module_named(modules, name);
	}
	if (m == RK_NONE)
		return rk_error_new("%s does not tell which module of %s it is of; call it "
				    "NAME.fdata, where NAME is one of %s",
				    s->profile->path, s->product->build->path,
				    rk_modules_words(&scratch, modules));
	give(s, m);
	return NULL;
}

static struct rk_error *share_profile(const struct sharing *s)
{
	RK_SCRATCH scratch = {0};
	const struct rk_profile *profile = s->profile;
	if (profile->model == RK_MODEL_SNAPSHOT && !profile->modules.len)
		return share_packed(s, profile->snapshot.binary);
	rk_each (module, &profile->modules)
		if (rk_snapshot_has_counts(&module->snapshot))
			RK_TRY(share_packed(s, module->paths.data[0]));
	if (profile->model == RK_MODEL_SNAPSHOT)
		return NULL;
	if (profile->model != RK_MODEL_RECORDS)
		return rk_error_usage("%s is %s, which is not divided into modules; give one "
				      "binary in place of %s",
				      profile->path, rk_profile_noun(profile),
				      s->product->build->path);
	if (profile->records.counted)
		return share_count_file(s);
	rk_profiled_list modules = rk_records_modules(&scratch, &profile->records);
	rk_each (module, &modules)
		if (*module->name || *module->build.id)
			return share_by_build(s, &modules);
	return share_by_name(s);
}

static struct rk_error *keep_chosen(const struct rk_product *product, struct rk_shares *shares,
				    const char *path)
{
	RK_SCRATCH scratch = {0};
	rk_each (name, &product->build->modules) {
		bool is_id = false;
		rk_each (module, &product->modules)
			is_id |= strcmp(*name, module->id) == 0;
		if (!is_id && rk_module_named(&product->modules, *name) == RK_NONE)
			return rk_error_new("%s is not one module of %s; give one of %s", *name,
					    product->build->path,
					    rk_modules_words(&scratch, &product->modules));
	}
	bool any = false;
	for (uint32_t m = 0; m < product->modules.len; m++) {
		if (!is_chosen(product, m)) {
			shares->paths[m].len = 0;
			shares->total -= shares->counts[m];
		}
		any |= shares->paths[m].len > 0;
	}
	return any ? NULL
		   : rk_error_new("%s has no counts for %s of %s", path,
				  product->build->modules.len ? "those modules" : "any module",
				  product->build->path);
}

struct rk_error *rk_product_share(struct rk_product *product, const rk_names *paths,
				  struct rk_profile *opened, struct rk_shares *out)
{
	struct rk_arena *arena = arena_of(product);
	uint32_t count = product->modules.len;
	*out = (struct rk_shares){rk_arena_array(arena, rk_names, count),
				  .counts = rk_arena_array(arena, double, count)};
	rk_names files;
	RK_TRY(rk_profile_files(arena, paths, &files));
	out->first_path = files.data[0];
	struct rk_error *err = rk_addend_read(
		&(struct rk_addend){out->first_path,
				    .opened = opened && opened->path ? opened : NULL},
		&out->first);
	rk_arena_adopt(arena, &out->first.arena);
	RK_TRY(err);
	RK_TRY(share_profile(&(struct sharing){product, out, out->first_path, &out->first}));
	for (uint32_t i = 1; i < files.len; i++) {
		RK_CLEANUP(rk_profile_close) struct rk_profile profile;
		RK_TRY(rk_profile_open(files.data[i], &profile));
		if (!rk_is_file(files.data[i]))
			return rk_error_usage("of a product's profiles only the first may be a "
					      "pipe; save %s in a file",
					      profile.path);
		RK_TRY(share_profile(&(struct sharing){product, out, files.data[i], &profile}));
	}
	return keep_chosen(product, out, paths->data[0]);
}

// Placing addresses or counters makes new records, so the modules can have the same ones.
struct rk_profile *rk_shares_first(struct rk_arena *arena, const struct rk_shares *shares,
				   uint32_t module)
{
	return shares->paths[module].data[0] == shares->first_path
		       ? rk_arena_copy(arena, &shares->first, 1, sizeof(shares->first))
		       : NULL;
}

struct rk_error *rk_shares_excuse(const struct rk_product *product, const struct rk_shares *shares,
				  uint32_t module, struct rk_error *cause)
{
	double count = shares->counts[module];
	if (!cause || cause->is_usage || count <= 0 || count >= NEGLIGIBLE * shares->total)
		return cause;
	rk_warn(product->pool, "%s is left out, with %.2g%% of the product's counts: %s",
		product->modules.data[module].name, 100 * count / shares->total, cause->message);
	rk_error_free(cause);
	return NULL;
}

void rk_product_names(struct rk_product *product, uint32_t module)
{
	struct rk_snapshot *snapshot = &product->modules.data[module].snapshot;
	*snapshot =
		(struct rk_snapshot){.binary = rk_path_base(product->modules.data[module].name)};
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	struct rk_error *err = open_module(product, module, RK_WITH_DEBUG, &binary);
	if (!err) {
		struct rk_flow flow = rk_flow_new(&binary.program);
		err = rk_snapshot_take(&flow, &(struct rk_tree){0}, snapshot);
	}
	rk_error_free(err);
}

static struct rk_error *take_snapshot(struct rk_product *product, const struct rk_shares *shares,
				      uint32_t module, bool repair)
{
	struct rk_build build = rk_product_build(product, module);
	struct rk_snapshot *snapshot = &product->modules.data[module].snapshot;
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_build_open(product->pool, &build, RK_WITH_DEBUG, &binary));
	struct rk_flow flow;
	RK_TRY(rk_flow_load(&binary, &shares->paths[module],
			    rk_shares_first(arena_of(product), shares, module),
			    build.min_fit_percent, &flow));
	RK_TRY(rk_snapshot_of(&flow, &build, repair, snapshot));
	rk_warn_of_snapshot(product->pool, snapshot, &build);
	return rk_flow_builder(&flow, &snapshot->builder);
}

struct rk_error *rk_product_snapshots(struct rk_product *product, const struct rk_shares *shares,
				      bool repair)
{
	for (uint32_t m = 0; m < product->modules.len; m++) {
		struct rk_error *err =
			shares->paths[m].len ? take_snapshot(product, shares, m, repair) : NULL;
		bool is_taken = shares->paths[m].len && !err;
		RK_TRY(rk_shares_excuse(product, shares, m, err));
		if (!is_taken)
			rk_product_names(product, m);
	}
	return NULL;
}

struct rk_error *rk_product_format(const struct rk_writing *to, const struct rk_file_format **out)
{
	if (to->symbol_order)
		return rk_error_usage("--symbol-order goes with one binary; for a product, write "
				      "the orders in a second run with --format %s",
				      rk_symbol_order.name);
	return rk_result_format(to, &(struct rk_profile){.model = RK_MODEL_FLOW}, out);
}

bool rk_format_is_by_module(const struct rk_file_format *format)
{
	return format != &rk_pack && format != &rk_raw;
}

struct rk_writing rk_module_writing(const struct rk_writing *to, const char *name)
{
	RK_SCRATCH scratch = {0};
	struct rk_writing own = *to;
	own.folder = NULL;
	if (to->folder)
		own.stream = rk_folder_output_add(
			to->folder,
			rk_format(&scratch, "%s.%s", name, (to->format ?: &rk_fdata)->name));
	return own;
}
