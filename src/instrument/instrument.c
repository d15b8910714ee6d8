// Sampling follows Arnold and Ryder, "A Framework for Reducing the Cost of Instrumented Code"
// (2001). Copy 0 of a function only counts down, at its entry and at the headers of its loops. When
// the count runs out, control goes to the same place in copy 1, which has the mode's code, and
// comes back at the next header. Each check has a countdown of its own, so each gets its share of
// the samples and not only a chance of it. For bursts (Hirzel and Chilimbi, 2001) all share one,
// and the next checks go to copy 1 too, in whichever function they are.
#include "instrument/instrument.h"

#include "base/bytes.h"
#include "binary/name.h"
#include "binary/shape.h"
#include "model/counted/file.h"

enum {
	FOLLOWING_LEVELS = 2,
	// Of the number of a tally's bucket.
	LEAST_TALLY_BITS = 10,
	MOST_TALLY_BITS = 15,
};

struct sampled {
	void *state; // the mode's
	struct rk_shape shape;
	uint32_t *countdown; // [block] of a header
};

uint64_t rk_runtime_symbol(const struct rk_instrumenting *job, const char *name)
{
	return job->runtime + rk_image_symbol(rk_runtime_image(), name);
}

static bool is_header(const struct sampled *s, uint32_t block)
{
	return s->shape.loop && s->shape.loop[block] == block;
}

static void count_checks(void *context, struct rk_worker *worker, uint32_t function)
{
	(void)worker;
	const struct rk_instrumenting *job = context;
	if (!rk_rewriter_moves(job->rewriter, function))
		return;
	RK_SCRATCH scratch = {0};
	struct sampled s = {0};
	if (job->mode->samples_loops)
		s.shape = rk_shape_of(&scratch, job->binary->bodies[function]);
	job->first_countdown[function + 1] = 1;
	rk_each (block, &s.shape.order)
		job->first_countdown[function + 1] += is_header(&s, *block);
}

// Those at the bottom of the call graph, which are called most and do least. With more of them,
// samples would be longer and fewer.
static bool *find_followers(const struct rk_instrumenting *job)
{
	uint32_t count = rk_binary_num_functions(job->binary);
	bool *follows = rk_arena_array(job->arena, bool, count);
	for (uint32_t level = 0; level < FOLLOWING_LEVELS; level++) {
		const bool *below = rk_arena_clone(job->arena, follows, count);
		for (uint32_t f = 0; f < count; f++) {
			const struct rk_body *body = job->binary->bodies[f];
			follows[f] = rk_rewriter_moves(job->rewriter, f);
			for (uint32_t i = 0; follows[f] && i < body->num_insns; i++) {
				uint32_t callee = body->insns[i].callee;
				follows[f] = callee == RK_NONE || below[callee] ||
					     !rk_rewriter_moves(job->rewriter, callee) ||
					     body->blocks[body->insns[i].block].flags &
						     RK_BLOCK_DEAD_END;
			}
		}
	}
	return follows;
}

// Returns how many there are.
static uint32_t number_countdowns(struct rk_instrumenting *job)
{
	uint32_t count = rk_binary_num_functions(job->binary);
	job->first_countdown = rk_arena_array(job->arena, uint32_t, count + 1);
	if (job->sample == 1 || job->burst > 1)
		return job->sample > 1;
	rk_pool_run(job->binary->pool, "placing checks", count, count_checks, job);
	for (uint32_t f = 0; f < count; f++)
		job->first_countdown[f + 1] += job->first_countdown[f];
	return job->first_countdown[count];
}

static void *begin(void *context, struct rk_arena *scratch, uint32_t function)
{
	const struct rk_instrumenting *job = context;
	struct sampled *s = rk_arena_new(scratch, struct sampled);
	s->state = job->mode->begin ? job->mode->begin(context, scratch, function) : NULL;
	if (job->sample > 1 && job->mode->samples_loops)
		s->shape = rk_shape_of(scratch, job->binary->bodies[function]);
	s->countdown = rk_arena_array(scratch, uint32_t, job->binary->bodies[function]->num_blocks);
	uint32_t last = job->first_countdown[function];
	rk_each (block, &s->shape.order)
		if (job->burst <= 1 && is_header(s, *block))
			s->countdown[*block] = ++last;
	return s;
}

static void check_at_header(struct rk_instrumenting *job, struct rk_code *code,
			    const struct rk_point *point, uint32_t countdown)
{
	struct rk_point start = *point;
	start.index = point->body->insns[point->insn].block;
	struct rk_target sample = rk_code_block(code, 1, start.index);
	if (job->mode->resume) {
		struct rk_target block = sample;
		rk_code_aside(code);
		rk_code_bind(code, sample = rk_code_label(code));
		job->mode->resume(job, code, &start);
		rk_code_jump(code, RK_X86_ALWAYS, block);
		rk_code_resume(code);
	}
	rk_probe_check(code, &job->probing, point->live, countdown, sample);
}

static void watch_calls(const struct rk_instrumenting *job, struct rk_code *code,
			const struct rk_point *point)
{
	uint32_t callee = point->body->insns[point->insn].callee;
	if (callee == RK_NONE)
		return;
	const char *name = rk_binary_function(job->binary, callee)->name;
	if (point->kind == RK_BEFORE &&
	    rk_is_among(name, "setuid seteuid setreuid setresuid setfsuid chroot"))
		rk_probe_call(code, point->live, job->probing.hold_file);
	// These may return in another process or on another thread, and nothing else need say so.
	if (point->kind == RK_AFTER_CALL &&
	    rk_is_among(name, "fork _Fork forkpty daemon syscall swapcontext jump_fcontext"))
		rk_probe_thread(code, &job->probing, point->live);
}

static void insert(void *context, struct rk_code *code, const struct rk_point *given)
{
	struct rk_instrumenting *job = context;
	const struct sampled *s = given->state;
	const struct rk_body *body = given->body;
	struct rk_point point = *given;
	point.state = s->state;
	uint32_t block = body->insns[point.insn].block;
	bool follows = job->follows_caller && job->follows_caller[point.function];
	watch_calls(job, code, &point);
	if (point.kind == RK_AT_OLD_ENTRY) {
		rk_probe_thread(code, &job->probing, point.live);
		if (follows)
			rk_probe_check(code, &job->probing, point.live,
				       job->first_countdown[point.function],
				       rk_code_entry(code, 1));
	} else if (job->sample == 1 || point.copy) {
		job->mode->insert(job, code, &point);
		block = point.kind == RK_ON_EDGE ? body->edges[point.index].to : block;
		if ((point.kind == RK_ON_EDGE || point.kind == RK_AT_ENTRY ||
		     point.kind == RK_AT_PAD) &&
		    is_header(s, block))
			rk_code_jump(code, RK_X86_ALWAYS, rk_code_block(code, 0, block));
	} else if (point.kind == RK_AT_ENTRY && !follows) {
		rk_probe_check(code, &job->probing, point.live,
			       job->first_countdown[point.function], rk_code_entry(code, 1));
	} else if (point.kind == RK_BEFORE && point.insn == body->blocks[block].first_insn &&
		   is_header(s, block)) {
		check_at_header(job, code, &point, s->countdown[block]);
	}
}

static uint64_t whole_pages(uint64_t size)
{
	return (size + RK_COUNTED_PAGE - 1) / RK_COUNTED_PAGE * RK_COUNTED_PAGE;
}

// Even a small function may have a great many paths, which are tallied.
static uint64_t tally_bits(const struct rk_instrumenting *job)
{
	uint64_t bits = job->mode->id == RK_COUNTED_PATHS ? MOST_TALLY_BITS : LEAST_TALLY_BITS;
	while (bits < MOST_TALLY_BITS && job->num_counters >> bits)
		bits++;
	return bits;
}

static void lay_out_window(struct rk_instrumenting *job)
{
	struct rk_runtime_settings *s = &job->probing.settings;
	bool paths = job->mode->id == RK_COUNTED_PATHS;
	// A path's number is cut to a power of 2, which may be past the last counter.
	uint64_t slack = paths ? RK_MIN(job->num_counters, RK_MAX_PATH_SLOTS) : 0;
	s->num_countdowns = number_countdowns(job);
	s->tally_bits = tally_bits(job);
	s->tallies = sizeof(struct rk_thread) + job->extra_size;
	s->countdowns = s->tallies + (sizeof(struct rk_key_tally *) << s->tally_bits);
	s->counters = whole_pages(s->countdowns + s->num_countdowns * sizeof(int32_t));
	job->probing.first_counter = s->counters + sizeof(struct rk_chunk_header);
	s->frames = whole_pages(job->probing.first_counter +
				(job->num_counters + slack) * sizeof(uint64_t));
	s->window_size = whole_pages(s->frames + (paths ? RK_FRAMES_SIZE : 0));
}

// Two binaries with one id and one slot would take each other's windows.
static void choose_slot(struct rk_instrumenting *job, const char *output)
{
	struct rk_runtime_settings *s = &job->probing.settings;
	const uint64_t traits[] = {rk_str_hash(rk_str(rk_path_base(job->binary->elf.path))),
				   rk_str_hash(rk_str(rk_path_base(output))),
				   rk_str_hash(job->plan),
				   job->mode->id,
				   job->sample,
				   job->burst,
				   job->options,
				   s->counters,
				   s->window_size};
	uint64_t hash = rk_counted_identity(job->binary);
	for (size_t i = 0; i < RK_LENGTH(traits); i++)
		hash = rk_mix(hash, traits[i]);
	s->is_library = rk_rewriter_is_library(job->rewriter);
	s->id = (uint32_t)hash;
	s->slot = s->is_library ? 1 + (uint32_t)(hash >> 32) % (RK_NUM_SLOTS - 1) : 0;
}

static void add_preamble(struct rk_instrumenting *job, struct rk_runtime_settings *settings)
{
	struct rk_counted_header header = {.mode = job->mode->id,
					   .binary = rk_counted_identity(job->binary),
					   .sample = job->sample,
					   .burst = RK_MAX(job->burst, 1),
					   .options = job->options,
					   .num_counters = job->num_counters};
	struct rk_str preamble = rk_counted_preamble(job->arena, header, job->plan);
	const char *suffix =
		job->count_file ? job->count_file
		: rk_rewriter_is_library(job->rewriter)
			? rk_format(job->arena, ".%s", rk_path_base(job->binary->elf.path))
			: "";
	struct rk_bytes bytes = {.arena = job->arena};
	rk_put(&bytes, preamble.data, preamble.len);
	rk_put(&bytes, suffix, strlen(suffix) + 1);
	settings->preamble = rk_rewriter_add(job->rewriter, ".rekindle.plan", RK_READ_ONLY,
					     rk_bytes_str(&bytes));
	settings->suffix = settings->preamble + preamble.len;
}

static void start_runtime(struct rk_instrumenting *job, struct rk_runtime_settings *settings)
{
	struct rk_rewriter *rewriter = job->rewriter;
	settings->self = rk_runtime_symbol(job, "rk_settings");
	settings->extra_size = job->extra_size;
	settings->start = rk_rewriter_swap_start(rewriter, rk_runtime_symbol(job, "rk_entry"));
	settings->register_atfork = rk_rewriter_symbol(rewriter, "__register_atfork");
	if (rk_rewriter_is_library(rewriter))
		settings->dso_handle = rk_rewriter_symbol(rewriter, "__dso_handle");
	memcpy(settings->extra, job->extra, sizeof(settings->extra));
	rk_rewriter_patch(rewriter, settings->self,
			  (struct rk_str){(const char *)settings, sizeof(*settings)});
}

static struct rk_error *take_stock(struct rk_arena *arena, const struct rk_instrumenting *job,
				   struct rk_instrumented *out)
{
	*out = (struct rk_instrumented){0};
	for (uint32_t f = 0; f < rk_binary_num_functions(job->binary); f++) {
		const struct rk_function *part = rk_binary_function(job->binary, f);
		const char *why = rk_rewriter_obstacle(job->rewriter, f);
		out->num_moved += rk_rewriter_moves(job->rewriter, f);
		out->moved_bytes += rk_rewriter_moves(job->rewriter, part->owner) ? part->size : 0;
		out->left_bytes +=
			rk_rewriter_obstacle(job->rewriter, part->owner) ? part->size : 0;
		if (why)
			rk_push(arena, &out->left,
				(struct rk_left_function){f, rk_str_dup(arena, rk_str(why))});
	}
	if (out->num_moved)
		return NULL;
	if (!out->left.len)
		return rk_error_new("%s has no function to instrument", job->binary->elf.path);
	return rk_error_new("%s: no function can be instrumented; as for %s, %s",
			    job->binary->elf.path,
			    rk_binary_function(job->binary, rk_last(&out->left)->function)->name,
			    rk_last(&out->left)->why);
}

struct rk_error *rk_instrument(struct rk_arena *arena, struct rk_instrumenting *job,
			       struct rk_output *output, struct rk_instrumented *out)
{
	RK_CLEANUP(rk_rewriter_close) struct rk_rewriter *rewriter = NULL;
	RK_TRY(rk_rewriter_open(job->binary, job->chosen, &rewriter));
	uint32_t user = rk_rewriter_user_of_gs(rewriter);
	if (user != RK_NONE)
		return rk_error_new("%s: %s uses the gs register, which counting needs for itself; "
				    "sample the program with 'rekindle record'",
				    job->binary->elf.path,
				    rk_binary_function(job->binary, user)->name);
	job->arena = arena;
	job->rewriter = rewriter;
	job->runtime = rk_rewriter_load(rewriter, rk_runtime_image());
	job->probing = (struct rk_probing){
		.main_thread = rk_runtime_symbol(job, "rk_process") +
			       offsetof(struct rk_process_page, main_thread),
		.attach = rk_runtime_symbol(job, "rk_attach"),
		.count_key = rk_runtime_symbol(job, "rk_count_key"),
		.take_sample = rk_runtime_symbol(job, "rk_take_sample"),
		.claim_place = rk_runtime_symbol(job, "rk_claim_place"),
		.hold_file = rk_runtime_symbol(job, "rk_hold_file"),
	};
	RK_TRY(job->mode->plan(job));
	RK_TRY(take_stock(arena, job, out));

	if (job->sample > 1 && job->mode->samples_loops)
		job->follows_caller = find_followers(job);
	lay_out_window(job);
	choose_slot(job, output->path);
	RK_TRY(rk_rewriter_move(rewriter,
				&(struct rk_inserter){job->sample > 1 ? 2 : 1, begin, insert,
						      .context = job,
						      .follows_caller = job->follows_caller}));
	if (job->mode->finish)
		job->mode->finish(job);
	add_preamble(job, &job->probing.settings);
	start_runtime(job, &job->probing.settings);
	return rk_rewriter_write(rewriter, output);
}
