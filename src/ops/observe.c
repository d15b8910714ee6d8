#include "ops/observe.h"

#include "arch/host.h"
#include "instrument/instrument.h"
#include "record/record.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define SLOWDOWN 4	     // of a run that counts or is recorded, at most
#define WANTED_SAMPLES 20000 // of a recording
#define LEAST_FREQUENCY 100
#define MOST_FREQUENCY 10000

enum {
	BURST = 1024 // branches
};

static struct rk_error *write_counting_copy(struct rk_pool *pool, const char *path,
					    const char *copy, const char *counts)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_binary_close) struct rk_binary binary = {0};
	RK_TRY(rk_binary_open(pool, path, RK_CODE_ONLY, &binary));
	struct rk_instrumenting job = {&binary, &rk_mode_edges, .sample = 1, .count_file = counts};
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(copy, &output));
	struct rk_instrumented result;
	RK_TRY(rk_instrument(&scratch, &job, &output, &result));
	return rk_output_commit(&output);
}

static struct rk_error *count(struct rk_pool *pool, struct rk_judge *judge, const char *folder,
			      const char **profiles)
{
	RK_SCRATCH scratch = {0};
	rk_variants *variants = judge->swap.variants;
	for (uint32_t i = 0; i < variants->len; i++) {
		struct rk_variant *variant = &variants->data[i];
		profiles[i] = rk_format(&judge->arena, "%s/%u.rkc", folder, i);
		if (!variant->ran)
			continue;
		variant->candidate = rk_format(&judge->arena, "%s/%u.counting", folder, i);
		RK_TRY(write_counting_copy(pool, variant->place, variant->candidate, profiles[i]));
	}
	struct rk_run run;
	rk_swap_forget(&judge->swap);
	RK_TRY(rk_swap_run(&scratch, &judge->swap, RK_CANDIDATE, rk_judge_launch(judge, SLOWDOWN),
			   &run));
	return rk_run_succeeded(&run) ? NULL
				      : rk_error_new("with counters, the command %s",
						     rk_run_failure(&scratch, &run));
}

// Runs under a supervisor, so that the command has its input and leaves nothing behind.
static int record_in_child(const void *options)
{
	static struct rk_pool pool;
	rk_pool_init(&pool, 1, NULL);
	struct rk_recording recording;
	struct rk_error *err = rk_record(&pool, options, &recording);
	if (err) {
		dprintf(STDERR_FILENO, "%s\n", err->message);
		return EXIT_FAILURE;
	}
	rk_subjects_save(&recording);
	return recording.target.status;
}

static struct rk_error *record(struct rk_judge *judge, const char *folder, const char **profiles)
{
	RK_SCRATCH scratch = {0};
	const rk_variants *variants = judge->swap.variants;
	struct rk_record_options options = {
		.argv = judge->rules.command,
		.frequency = (uint32_t)fmin(
			MOST_FREQUENCY,
			fmax(LEAST_FREQUENCY, WANTED_SAMPLES / judge->reference.cpu_seconds)),
		.plain = RK_HOST_MACHINE != EM_X86_64,
		.burst = BURST,
		.subjects = rk_arena_array(&scratch, struct rk_subject, variants->len),
		.num_subjects = variants->len};
	for (uint32_t i = 0; i < variants->len; i++) {
		profiles[i] = rk_format(&judge->arena, "%s/%s.fdata", folder,
					rk_path_base(variants->data[i].place));
		options.subjects[i] = (struct rk_subject){.wanted = variants->data[i].place,
							  .checkpoint = profiles[i]};
		options.plain |= !variants->data[i].is_library &&
				 rk_target_is_static(variants->data[i].place);
	}
	struct rk_launch launch = rk_judge_launch(judge, SLOWDOWN);
	launch.body = record_in_child;
	launch.context = &options;
	struct rk_run run;
	RK_TRY(rk_supervise(&scratch, &launch, &run));
	return rk_run_succeeded(&run)
		       ? NULL
		       : rk_error_new("recording the command %s", rk_run_failure(&scratch, &run));
}

struct rk_error *rk_observe(struct rk_pool *pool, struct rk_judge *judge, const char **profiles)
{
	const char *folder;
	RK_TRY(rk_swap_make_folder(&judge->swap, &folder));
	if (judge->emulated)
		return rk_error_new("%s runs in an emulator, which cannot be profiled",
				    judge->emulated);
	struct rk_error *err =
		RK_HOST_MACHINE == EM_X86_64 ? count(pool, judge, folder, profiles) : NULL;
	bool records = err || RK_HOST_MACHINE != EM_X86_64;
	if (err) {
		rk_warn(pool,
			"%s. The command is recorded instead, which tells less about a brief run",
			err->message);
		rk_error_free(err);
	}
	if (records)
		err = record(judge, folder, profiles);
	for (uint32_t i = 0; i < judge->swap.variants->len; i++) {
		judge->swap.variants->data[i].candidate = judge->swap.variants->data[i].place;
		if (err || !rk_is_file(profiles[i]))
			profiles[i] = NULL;
	}
	return err;
}
