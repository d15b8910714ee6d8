#include "cli/samples.h"

#include "binary/name.h"
#include "formats/line_file.h"
#include "report/lines.h"
#include "report/report.h"

#include <stdlib.h>

bool cli_wants_samples(const struct cli_args *args)
{
	enum rk_lines_format format;
	return cli_value(args, FLAG_FORMAT) &&
	       rk_lines_format_named(cli_value(args, FLAG_FORMAT), &format);
}

bool cli_is_samples_file(const char *path)
{
	if (!rk_is_file(path))
		return false;
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file;
	struct rk_error *err = rk_profile_open(path, &file);
	bool found = !err && file.format == RK_FORMAT_COMPILER;
	rk_error_free(err);
	return found;
}

struct rk_error *cli_parse_samples(struct rk_arena *arena, const struct rk_profile_file *file,
				   struct rk_line_profile *out)
{
	return rk_lines_parse(arena, file->path, file->bytes, out);
}

struct rk_error *cli_add_samples(struct rk_arena *arena, struct rk_line_profile *sum,
				 const char *path, const struct rk_profile_file *opened,
				 uint64_t weight)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_profile_close) struct rk_profile_file file = {0};
	if (!opened)
		RK_TRY(rk_profile_open(path, &file));
	struct rk_line_profile one;
	RK_TRY(cli_parse_samples(&scratch, opened ? opened : &file, &one));
	if (!sum->instances.len) {
		sum->format = one.format;
		sum->traits = one.traits;
	}
	if ((one.format == RK_LINES_GCC) != (sum->format == RK_LINES_GCC))
		return rk_error_new(
			"%s: profiles for gcc and for clang do not mix; convert it with "
			"--format %s first",
			path, rk_lines_format_name(sum->format));
	if (one.traits.hashed)
		sum->format = RK_LINES_EXTENSIBLE;
	// Releases of gcc that number the parts of a line differently agree only on whole lines.
	if (rk_lines_numbering(sum) != rk_lines_numbering(&one)) {
		*sum = rk_lines_fold(arena, sum);
		one = rk_lines_fold(&scratch, &one);
	}
	sum->traits.gcc = RK_MAX(sum->traits.gcc, one.traits.gcc);
	rk_lines_merge(arena, sum, &one, weight);
	return NULL;
}

enum rk_gcc cli_gcc(const struct cli_args *args, enum rk_lines_format result)
{
	const char *version = cli_value(args, FLAG_COMPILER_VERSION);
	if (!version)
		return RK_NOT_GCC;
	if (result != RK_LINES_GCC)
		cli_usage_error(args, "--compiler-version goes with --format gcc-afdo");
	uint64_t major = 0;
	if (!rk_str_to_number((struct rk_str){version, strcspn(version, ".")}, 10, &major) ||
	    !rk_gcc_of_release(major))
		cli_usage_error(args,
				"--compiler-version takes a release of gcc from 12 on, as 'gcc "
				"-dumpversion' prints it, not '%s'",
				version);
	return rk_gcc_of_release(major);
}

struct rk_error *cli_put_samples(const struct cli_args *args, FILE *stream,
				 const struct rk_line_profile *samples, enum rk_lines_format format)
{
	enum rk_gcc gcc = cli_gcc(args, format);
	if (format != RK_LINES_GCC)
		return rk_lines_write(stream, samples, format);
	gcc = gcc ? gcc : samples->traits.gcc;
	if (!gcc)
		cli_warn("no build by gcc 12 or later tells which gcc the profile is for, so it is "
			 "written for gcc 12; for a later one, give --compiler-version");
	RK_SCRATCH scratch = {0};
	struct rk_line_profile fitted = rk_lines_for_gcc(&scratch, samples, gcc ? gcc : RK_GCC_12);
	return rk_lines_write(stream, &fitted, format);
}

struct rk_error *cli_write_samples(const struct cli_args *args,
				   const struct rk_line_profile *samples, struct rk_output *out)
{
	enum rk_lines_format format = samples->format;
	const char *name = cli_value(args, FLAG_FORMAT);
	if (name && !rk_lines_format_named(name, &format))
		cli_usage_error(args,
				"a compiler's profile counts lines, so --format takes llvm-sample, "
				"llvm-sample-binary or gcc-afdo for it, not '%s'",
				name);
	if (cli_value(args, FLAG_SYMBOL_ORDER))
		cli_usage_error(args, "--symbol-order goes with --format propeller");
	RK_TRY(cli_open_output(args, FLAG_OUTPUT, out));
	return cli_put_samples(args, out->stream, samples, format);
}

static void refuse_binary(const struct cli_args *args)
{
	if (cli_value(args, FLAG_BINARY) || cli_value(args, FLAG_NEW))
		cli_usage_error(args, "a compiler's profile needs no binary here; leave out --%s",
				cli_value(args, FLAG_BINARY) ? "binary" : "new");
}

static struct rk_error *write_result(const struct cli_args *args,
				     const struct rk_line_profile *samples)
{
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(cli_write_samples(args, samples, &output));
	return rk_output_commit(&output);
}

static int compare_weights(const void *left, const void *right, void *context)
{
	const struct rk_lines_showing *showing = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = RK_COMPARE(showing->weights[b], showing->weights[a]);
	return order ? order
		     : strcmp(rk_instance_name(showing->profile, a),
			      rk_instance_name(showing->profile, b));
}

static bool answers_to(const struct rk_line_profile *samples, uint32_t f, const char *wanted)
{
	const char *name = rk_instance_name(samples, f);
	return samples->traits.hashed
		       ? rk_lines_name_hash(rk_str(name)) == rk_lines_name_hash(rk_str(wanted))
		       : rk_name_answers_to(name, 0, wanted);
}

struct rk_error *cli_show_samples(struct cli_args *args, const struct rk_profile_file *file,
				  uint32_t most)
{
	struct rk_line_profile samples;
	RK_TRY(cli_parse_samples(&args->arena, file, &samples));
	refuse_binary(args);
	const char *wanted = cli_value(args, FLAG_FUNCTION);
	struct rk_lines_showing showing = {.profile = &samples,
					   .order = rk_lines_order(&args->arena, &samples),
					   .weights = rk_lines_weights(&args->arena, &samples),
					   .detailed = wanted};
	rk_each (f, &showing.order.functions)
		if (!wanted || answers_to(&samples, *f, wanted))
			rk_push(&args->arena, &showing.listed, *f);
	if (!showing.listed.len)
		return rk_error_new(
			"%s has no counts for a function '%s'; --topn N lists those that it has",
			file->path, wanted);
	qsort_r(showing.listed.data, showing.listed.len, sizeof(uint32_t), compare_weights,
		&showing);
	showing.listed.len = RK_MIN(showing.listed.len, most);
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	if (json.stream)
		rk_report_json(json.stream, rk_lines_json(&showing));
	RK_TRY(cli_commit((struct rk_output *[]){&json}, 1));
	if (json.stream != stdout)
		rk_report_lines(stdout, &showing);
	return NULL;
}

struct rk_error *cli_overlap_samples(struct cli_args *args, const struct rk_profile_file *a,
				     const struct rk_profile_file *b)
{
	struct rk_line_profile test, reference;
	RK_TRY(cli_parse_samples(&args->arena, a, &test));
	RK_TRY(cli_parse_samples(&args->arena, b, &reference));
	refuse_binary(args);
	if (rk_lines_weight(&test) <= 0 || rk_lines_weight(&reference) <= 0)
		return rk_error_new("%s: all its counts are 0",
				    rk_lines_weight(&test) <= 0 ? a->path : b->path);
	if (rk_lines_numbering(&test) != rk_lines_numbering(&reference)) {
		test = rk_lines_fold(&args->arena, &test);
		reference = rk_lines_fold(&args->arena, &reference);
	}
	struct rk_lines_overlap overlap = rk_overlap_lines(&args->arena, &test, &reference);
	RK_CLEANUP(rk_output_close) struct rk_output json = {0};
	RK_TRY(cli_open_output(args, FLAG_JSON, &json));
	if (json.stream)
		rk_report_json(json.stream, rk_lines_overlap_json(&overlap));
	RK_TRY(cli_commit((struct rk_output *[]){&json}, 1));
	if (json.stream != stdout)
		rk_report_lines_overlap(stdout, &overlap);
	return NULL;
}

struct rk_error *cli_merge_samples(struct cli_args *args, const struct rk_merge *merge)
{
	refuse_binary(args);
	struct rk_line_profile sum = {0};
	for (uint32_t i = 0; i < merge->num_inputs; i++) {
		const struct rk_merge_input *input = &merge->inputs[i];
		struct rk_error *err =
			cli_add_samples(&args->arena, &sum, input->path, NULL, input->weight);
		if (err && (!merge->skip_bad || input->required))
			return err;
		if (err)
			cli_warn("left out: %s", err->message);
		rk_error_free(err);
	}
	return sum.instances.len ? write_result(args, &sum)
				 : rk_error_new("none of the inputs could be read");
}

struct rk_error *cli_convert_samples(struct cli_args *args, const struct rk_profile_file *file)
{
	struct rk_line_profile samples;
	RK_TRY(cli_parse_samples(&args->arena, file, &samples));
	refuse_binary(args);
	cli_required(args, FLAG_FORMAT);
	return write_result(args, &samples);
}
