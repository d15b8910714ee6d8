// Sampling follows Arnold and Ryder, "A Framework for Reducing the Cost of Instrumented Code"
// (2001). Copy 0 of a function only counts down, at its entry and at the headers of its loops. When
// the count runs out, control goes to the same place in copy 1, which has the mode's code, and
// comes back at the next header. Each check has a countdown of its own, so each gets its share of
// the samples and not only a chance of it. For bursts (Hirzel and Chilimbi, 2001) all share one,
// and the next checks go to copy 1 too, in whichever function they are.
#include "rewrite/instrument.h"

#include "base/bytes.h"
#include "binary/shape.h"
#include "profile/counted/file.h"
#include "rewrite/isa/emit.h"
#include "rewrite/isa/probes.h"
#include "rewrite/isa/window.h"

#define HALF_OF_WINDOWS ((uint64_t)1 << 30)

enum {
	FOLLOWING_LEVELS = 2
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
	rk_probe_check(code, job, point->live, countdown, sample);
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
	if (point.kind == RK_AT_OLD_ENTRY) {
		rk_probe_thread(code, job, point.live);
		if (follows)
			rk_probe_check(code, job, point.live, job->first_countdown[point.function],
				       rk_code_entry(code, 1));
	} else if (job->sample == 1 || point.copy) {
		job->mode->insert(job, code, &point);
		block = point.kind == RK_ON_EDGE ? body->edges[point.index].to : block;
		if ((point.kind == RK_ON_EDGE || point.kind == RK_AT_ENTRY ||
		     point.kind == RK_AT_PAD) &&
		    is_header(s, block))
			rk_code_jump(code, RK_X86_ALWAYS, rk_code_block(code, 0, block));
	} else if (point.kind == RK_AT_ENTRY && !follows) {
		rk_probe_check(code, job, point.live, job->first_countdown[point.function],
			       rk_code_entry(code, 1));
	} else if (point.kind == RK_BEFORE && point.insn == body->blocks[block].first_insn &&
		   is_header(s, block)) {
		check_at_header(job, code, &point, s->countdown[block]);
	}
}

static uint64_t whole_pages(uint64_t size)
{
	return (size + RK_COUNTED_PAGE - 1) / RK_COUNTED_PAGE * RK_COUNTED_PAGE;
}

// A program has the upper half of the windows to itself. Libraries spread over the lower one.
static void place_window(struct rk_instrumenting *job, const char *name,
			 struct rk_runtime_settings *settings)
{
	settings->num_countdowns = number_countdowns(job);
	settings->countdowns = whole_pages(sizeof(struct rk_thread) + job->extra_size);
	settings->counters =
		settings->countdowns + whole_pages(settings->num_countdowns * sizeof(int32_t));
	settings->window_size =
		settings->counters +
		whole_pages(sizeof(struct rk_chunk_header) +
			    (job->num_counters + RK_MAX_PATH_SLOTS) * sizeof(uint64_t));
	uint64_t places = (HALF_OF_WINDOWS - settings->window_size) / RK_COUNTED_PAGE;
	uint64_t hash = rk_mix(rk_counted_identity(job->binary), rk_str_hash(rk_str(name)));
	settings->window =
		-(int64_t)(rk_rewriter_is_library(job->rewriter)
				   ? 2 * HALF_OF_WINDOWS - hash % places * RK_COUNTED_PAGE
				   : HALF_OF_WINDOWS);
	job->window = (int32_t)settings->window;
	job->countdowns = job->window + (int32_t)settings->countdowns;
	job->counters =
		job->window + (int32_t)(settings->counters + sizeof(struct rk_chunk_header));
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
		rk_rewriter_is_library(job->rewriter)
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
	settings->start = rk_rewriter_start(rewriter);
	settings->register_atfork = rk_rewriter_symbol(rewriter, "__register_atfork");
	if (rk_rewriter_is_library(rewriter))
		settings->dso_handle = rk_rewriter_symbol(rewriter, "__dso_handle");
	memcpy(settings->extra, job->extra, sizeof(settings->extra));
	rk_rewriter_patch(rewriter, settings->self,
			  (struct rk_str){(const char *)settings, sizeof(*settings)});
	rk_rewriter_set_start(rewriter, rk_runtime_symbol(job, "rk_entry"));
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
			rk_push(arena, &out->left, (struct rk_left_function){f, why});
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
	job->arena = arena;
	job->rewriter = rewriter;
	job->runtime = rk_rewriter_load(rewriter, rk_runtime_image());
	struct rk_probe_calls *calls = rk_arena_new(arena, struct rk_probe_calls);
	*calls = (struct rk_probe_calls){rk_runtime_symbol(job, "rk_settings") +
						 offsetof(struct rk_runtime_settings, main_thread),
					 rk_runtime_symbol(job, "rk_attach"),
					 rk_runtime_symbol(job, "rk_count_key"),

					 rk_runtime_symbol(job, "rk_take_sample")};
	job->calls = calls;
	RK_TRY(job->mode->plan(job));
	RK_TRY(take_stock(arena, job, out));

	if (job->sample > 1 && job->mode->samples_loops)
		job->follows_caller = find_followers(job);
	struct rk_runtime_settings settings = {0};
	place_window(job, rk_path_base(output->path), &settings);
	RK_TRY(rk_rewriter_move(rewriter,
				&(struct rk_inserter){job->sample > 1 ? 2 : 1, begin, insert,
						      .context = job,
						      .follows_caller = job->follows_caller}));
	if (job->mode->finish)
		job->mode->finish(job);
	add_preamble(job, &settings);
	start_runtime(job, &settings);
	return rk_rewriter_write(rewriter, output);
}
