// Hands the sites to the rewriter. With the coroutine library, each function gets two copies: one
// with the yields, and one without, in which code outside tasks stays after a test at the entry.
#include "yield/job.h"

#include "binary/name.h"
#include "co/abi.h"

struct insertion {
	const struct rk_yield_job *job;
	rk_site_list sites;
	struct rk_map site_at, fenced, waiting;	    // by function and instruction
	RK_VEC(const struct rk_yield_task *) tasks; // that the library may interleave
};

static struct rk_error *find_function(struct rk_yield_job *job, const char *name)
{
	const struct rk_binary *binary = job->program.binary;
	const char *import = rk_format(job->arena, "%s@PLT", name);
	rk_each (symbol, &binary->symbols.names) {
		uint32_t f = symbol->function;
		const struct rk_function *function = rk_binary_function(binary, f);
		if (symbol->offset || function->owner != f || f == job->hook.function ||
		    (strcmp(symbol->name, import) != 0 &&
		     !rk_name_answers_to(symbol->name, function->ordinal, name)))
			continue;
		if (job->hook.function != RK_NONE)
			return rk_error_new(
				"%s has several functions named %s; give the symbol of one",
				binary->elf.path, name);
		job->hook.function = f;
	}
	if (job->hook.function == RK_NONE)
		return rk_error_new(
			"%s has no function %s; keep the compiler from inlining it away, "
			"with __attribute__((used))",
			binary->elf.path, name);
	return NULL;
}

struct rk_error *rk_find_hook(struct rk_yield_job *job)
{
	struct rk_binary *binary = job->program.binary;
	job->hook.function = job->region_begin = job->region_end = job->await_turn = RK_NONE;
	RK_CLEANUP(rk_rewriter_close) struct rk_rewriter *rewriter = NULL;
	RK_TRY(rk_rewriter_open(binary, NULL, &rewriter));
	job->obstacles = rk_arena_array(job->arena, const char *, job->program.num_functions);
	for (uint32_t f = 0; f < job->program.num_functions; f++)
		if (rk_rewriter_obstacle(rewriter, f))
			job->obstacles[f] =
				rk_str_dup(job->arena, rk_str(rk_rewriter_obstacle(rewriter, f)));
	if (job->options->yield_function)
		return find_function(job, job->options->yield_function);
	if (rk_rewriter_is_library(rewriter))
		return rk_error_new("%s is a shared library, which needs --yield-function",
				    binary->elf.path);
	job->hook.thread_offset = (int32_t)rk_rewriter_thread_offset(rewriter, "rk_co_thread");
	job->settings_address = rk_rewriter_symbol(rewriter, "rk_co_settings");
	job->region_begin = rk_symbols_function_at(
		&binary->symbols, rk_rewriter_symbol(rewriter, "rk_co_no_yield_begin"));
	job->region_end = rk_symbols_function_at(
		&binary->symbols, rk_rewriter_symbol(rewriter, "rk_co_no_yield_end"));
	job->await_turn = rk_symbols_function_at(&binary->symbols,
						 rk_rewriter_symbol(rewriter, "rk_co_await_turn"));
	struct rk_str bytes = rk_elf_bytes_at(&binary->elf, job->settings_address);
	uint32_t version;
	if (!job->hook.thread_offset || !job->settings_address || bytes.len < sizeof(version))
		return rk_error_new(
			"%s has no tasks to switch between; run its work through "
			"<rekindle/co.h>, or name its own scheduler with --yield-function",
			binary->elf.path);
	memcpy(&version, bytes.data, sizeof(version));
	if (version != RK_CO_ABI_VERSION || bytes.len < sizeof(struct rk_co_settings))
		return rk_error_new("%s was linked with another version of librekindle-co; link it "
				    "with the one that came with this rekindle",
				    binary->elf.path);
	return NULL;
}

// The library's two functions change only general registers.
static void insert_fence(const struct rk_yield_job *job, struct rk_code *code,
			 const struct rk_point *point)
{
	struct rk_hook hook = {.function = point->kind == RK_BEFORE ? job->region_begin
								    : job->region_end};
	rk_stub_yield(code, &hook, point->live & ~RK_REGS_SPECIAL, &(rk_prelude_list){0});
}

static void insert(void *context, struct rk_code *code, const struct rk_point *point)
{
	const struct insertion *insertion = context;
	const struct rk_hook *hook = &insertion->job->hook;
	if (hook->function == RK_NONE && !point->copy) {
		if (point->kind == RK_AT_ENTRY)
			rk_stub_dispatch(code, hook, rk_code_entry(code, 1));
		return;
	}
	uint64_t key = rk_pair(point->function, point->index);
	uint32_t at = point->kind == RK_BEFORE ? rk_map_get(&insertion->site_at, key) : RK_NONE;
	const struct rk_yield_site *site = at == RK_NONE ? NULL : &insertion->sites.data[at];
	if (point->kind == RK_BEFORE && rk_map_get(&insertion->waiting, key) != RK_NONE)
		rk_stub_yield(
			code, &(struct rk_hook){insertion->job->await_turn, hook->thread_offset, 0},
			rk_task_code_live(&insertion->job->program, point->function)[point->index],
			&(rk_prelude_list){0});
	if (site && site->ticks)
		rk_stub_check(code, hook, site->live, site->ticks);
	else if (site)
		rk_stub_yield(code, hook, site->live, &site->preludes);
	if ((point->kind == RK_BEFORE || point->kind == RK_AFTER_CALL) &&
	    rk_map_get(&insertion->fenced, key) != RK_NONE)
		insert_fence(insertion->job, code, point);
}

// A batch loop's task is of interest if it can yield. An added one always is, since it keeps the
// others from being interleaved unless it is listed.
static void choose_tasks(struct rk_arena *arena, const struct rk_yield_job *job, const bool *yields,
			 struct insertion *out)
{
	uint32_t num_arrays = 0;
	rk_each (task, &job->sharing.tasks) {
		bool wanted = task->traits & RK_CO_ADDED;
		rk_each (f, &task->functions)
			wanted |= yields[*f];
		if (wanted && out->sites.len && out->tasks.len < RK_CO_MOST_ENTRIES &&
		    num_arrays + task->arrays.len <= RK_CO_MOST_ARRAYS &&
		    (!task->waits.len || job->await_turn != RK_NONE)) {
			num_arrays += task->arrays.len;
			rk_push(arena, &out->tasks, task);
		}
	}
}

// Returns, by function, whether it has anything inserted.
static bool *plan(struct rk_arena *arena, struct rk_yield_job *job, struct insertion *out)
{
	struct rk_yield_result *result = job->result;
	rk_place_yields(arena, job, &out->sites);
	result->num_yields = out->sites.len;
	if (job->options->interval_ns)
		rk_place_checks(arena, job, &out->sites);
	result->num_checks = out->sites.len - result->num_yields;

	bool *chosen = rk_arena_array(arena, bool, job->program.num_functions);
	result->num_functions = 0;
	for (uint32_t i = 0; i < out->sites.len; i++) {
		const struct rk_yield_site *site = &out->sites.data[i];
		result->num_functions += !chosen[site->function];
		chosen[site->function] = true;
		rk_map_add(arena, &out->site_at, rk_pair(site->function, site->insn), i);
	}
	rk_keys fences = rk_needed_fences(arena, &job->program, &job->safety, chosen);
	result->num_fences = fences.len;
	choose_tasks(arena, job, chosen, out);
	rk_each (task, &out->tasks)
		rk_each (place, &(*task)->waits) {
			chosen[rk_high(*place)] = true;
			rk_map_add(arena, &out->waiting, *place, 0);
			// Threads read it later.
			rk_task_code_live(&job->program, rk_high(*place));
		}
	rk_each (fence, &fences) {
		uint32_t f = rk_high(*fence);
		chosen[f] = true;
		rk_map_add(arena, &out->fenced,
			   rk_pair(f, job->program.routines[f].calls.data[rk_low(*fence)].insn), 0);
	}
	return chosen;
}

static struct rk_co_entry entry_of(const struct rk_yield_job *job, struct rk_rewriter *rewriter,
				   const struct rk_yield_task *task)
{
	const struct rk_routine *routine = &job->program.routines[task->function];
	uint64_t as_built = job->program.binary->symbols.addresses[task->function],
		 rewritten = as_built;
	if (routine->only_a_task && !routine->called_directly && !routine->called_unseen &&
	    rk_rewriter_moves(rewriter, task->function))
		rewritten = rk_rewriter_keep_old_entry(rewriter, task->function);
	return (struct rk_co_entry){(int32_t)(as_built - job->settings_address),
				    (int32_t)(rewritten - job->settings_address), task->traits,
				    task->context_bytes, .num_arrays = (uint16_t)task->arrays.len};
}

static void write_settings(const struct insertion *insertion, struct rk_rewriter *rewriter)
{
	const struct rk_yield_job *job = insertion->job;
	struct rk_co_settings settings = {
		.version = RK_CO_ABI_VERSION,
		.mode = job->options->policy == RK_POLICY_ALL ? RK_CO_ALWAYS : RK_CO_WHILE_FASTER,
		.interval_ns = job->options->interval_ns,
	};
	if (!job->result->num_yields)
		settings.mode = RK_CO_AS_BUILT;
	uint16_t num_arrays = 0;
	rk_each (task, &insertion->tasks) {
		struct rk_co_entry *entry = &settings.entries[settings.num_entries++];
		*entry = entry_of(job, rewriter, *task);
		entry->first_array = num_arrays;
		rk_each (array, &(*task)->arrays)
			settings.arrays[num_arrays++] = *array;
	}
	rk_rewriter_patch(rewriter, job->settings_address,
			  (struct rk_str){(const char *)&settings, sizeof(settings)});
}

struct rk_error *rk_write_yields(struct rk_yield_job *job, struct rk_output *output,
				 rk_code_map *map)
{
	RK_SCRATCH scratch = {0};
	struct insertion insertion = {.job = job};
	const bool *chosen = plan(&scratch, job, &insertion);
	RK_CLEANUP(rk_rewriter_close) struct rk_rewriter *rewriter = NULL;
	RK_TRY(rk_rewriter_open(job->program.binary, chosen, &rewriter));
	bool is_wide = false;
	rk_each (site, &insertion.sites)
		is_wide |= rk_stub_is_wide(site->live);
	if (is_wide && !job->hook.thread_offset)
		job->hook.vector_bytes = rk_rewriter_add(
			rewriter, ".rekindle.data", RK_WRITABLE,
			(struct rk_str){(char[sizeof(int32_t)]){0}, sizeof(int32_t)});
	RK_TRY(rk_rewriter_move(rewriter, &(struct rk_inserter){
						  .copies = job->hook.function == RK_NONE ? 2 : 1,
						  .insert = insert,
						  .context = &insertion,
					  }));
	if (job->hook.function == RK_NONE)
		write_settings(&insertion, rewriter);
	if (map)
		*map = rk_rewriter_map(job->arena, rewriter);
	return rk_rewriter_write(rewriter, output);
}
