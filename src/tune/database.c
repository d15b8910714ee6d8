#include "tune/database.h"

#include "arch/processor.h"
#include "base/file.h"
#include "tune/embedded.h"
#include "tune/function_options.h"

#include <stdlib.h>

#define FORMAT "rekindle-tune"
enum {
	VERSION = 1
};

static struct rk_error *parse_weights(struct rk_arena *arena, json_t *list, uint32_t count,
				      uint32_t **out)
{
	if (!count || json_array_size(list) != count)
		return rk_error_new("expected a list of %u weights", count);
	*out = rk_arena_array(arena, uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		json_t *item = json_array_get(list, i);
		json_int_t weight = json_integer_value(item);
		if (!json_is_integer(item) || weight < 0 || weight > INT32_MAX)
			return rk_error_new("a weight must be a whole number, and not negative");
		(*out)[i] = (uint32_t)weight;
	}
	return NULL;
}

static struct rk_error *parse_range(struct rk_arena *arena, json_t *json, enum rk_family family,
				    struct rk_template *template)
{
	json_error_t problem;
	json_t *lower, *upper, *total;
	const char *name;
	struct rk_range range;
	if (json_unpack_ex(json, &problem, 0, "{so so so ss sF}", "total", &total, "lower", &lower,
			   "upper", &upper, "options", &name, "speedup", &range.speedup))
		return rk_error_new("%s", problem.text);
	uint32_t slots = rk_shape_slots(template->shape), *bounds;
	RK_TRY(parse_weights(arena, lower, slots, &range.lower));
	RK_TRY(parse_weights(arena, upper, slots, &range.upper));
	RK_TRY(parse_weights(arena, total, 2, &bounds));
	range.least = bounds[0], range.most = bounds[1];
	if ((range.option_set = rk_option_set_named(family, name)) == RK_NONE)
		return rk_error_new("%s has no option set '%s'", rk_family_names[family], name);
	rk_push(arena, &template->ranges, range);
	return NULL;
}

static struct rk_error *parse_trial(struct rk_arena *arena, json_t *json, enum rk_family family,
				    struct rk_template *template)
{
	struct rk_trial trial = {0};
	RK_TRY(parse_weights(arena, json_object_get(json, "weights"),
			     rk_shape_slots(template->shape), &trial.weights));
	json_t *speedups = json_object_get(json, "speedups");
	for (uint32_t i = 0; rk_option_sets[family][i].name; i++)
		trial.speedup[i] = json_number_value(
			json_object_get(speedups, rk_option_sets[family][i].name));
	rk_push(arena, &template->trials, trial);
	return NULL;
}

static struct rk_error *parse_traits(struct rk_arena *arena, const char *text, uint32_t *out)
{
	for (int i = 0; i < RK_NUM_TRAITS; i++)
		*out |= strstr(text, rk_trait_names[i]) ? 1U << i : 0;
	return strcmp(text, rk_traits_text(arena, *out)) == 0
		       ? NULL
		       : rk_error_new("unknown traits '%s'", text);
}

static struct rk_error *parse_lesson(struct rk_arena *arena, json_t *json, struct rk_database *db)
{
	json_error_t problem;
	json_t *weights;
	const char *shape, *traits, *place, *name;
	double speedup;
	if (json_unpack_ex(json, &problem, 0, "{ss ss so ss ss sF}", "shape", &shape, "traits",
			   &traits, "weights", &weights, "on", &place, "options", &name, "speedup",
			   &speedup))
		return rk_error_new("%s", problem.text);
	struct rk_segment segment = {rk_str_dup(arena, rk_str(shape)),
				     .num_weights = rk_shape_slots(shape)};
	RK_TRY(parse_traits(arena, traits, &segment.traits));
	RK_TRY(parse_weights(arena, weights, segment.num_weights, &segment.weights));
	for (uint32_t i = 0; i < segment.num_weights; i++)
		segment.total += segment.weights[i];
	uint32_t set = 0, combination = 0;
	if (strcmp(place, "loop") == 0
		    ? (set = rk_option_set_named(db->compiler.family, name)) == RK_NONE
		    : strcmp(place, "function") != 0 || !rk_combination_named(name, &combination))
		return rk_error_new("there are no options '%s' for a %s", name, place);
	rk_database_learn(arena, db, &segment, set, combination, speedup);
	return NULL;
}

static struct rk_error *parse_template(struct rk_arena *arena, json_t *json, struct rk_database *db)
{
	json_error_t problem;
	json_t *ranges, *trials = NULL, *item;
	const char *shape, *traits;
	int members;
	if (json_unpack_ex(json, &problem, 0, "{ss ss si so s?o}", "shape", &shape, "traits",
			   &traits, "members", &members, "ranges", &ranges, "trials", &trials))
		return rk_error_new("%s", problem.text);
	if (!json_is_array(ranges))
		return rk_error_new("its ranges must be a list");
	struct rk_template template = {rk_str_dup(arena, rk_str(shape)),
				       .members = (uint32_t)members};
	RK_TRY(parse_traits(arena, traits, &template.traits));
	size_t i;
	json_array_foreach (ranges, i, item)
		RK_TRY(parse_range(arena, item, db->compiler.family, &template));
	json_array_foreach (trials, i, item)
		RK_TRY(parse_trial(arena, item, db->compiler.family, &template));
	rk_push(arena, &db->templates, template);
	return NULL;
}

static struct rk_error *parse(struct rk_arena *arena, struct rk_str text, struct rk_database *out)
{
	RK_JSON *root = NULL;
	*out = (struct rk_database){0};
	RK_TRY(rk_error_wrap(rk_json_parse(text, &root),
			     "not a database of 'rekindle tune train'"));
	const char *format = json_string_value(json_object_get(root, "format")), *family, *version,
		   *processor, *flags, *samples;
	if (!format || strcmp(format, FORMAT) != 0)
		return rk_error_new("not a database of 'rekindle tune train'");
	if (json_integer_value(json_object_get(root, "version")) != VERSION)
		return rk_error_new("this rekindle reads only version %d; train it again", VERSION);
	json_error_t problem;
	json_t *costs, *templates, *item;
	if (json_unpack_ex(root, &problem, 0, "{ss ss ss ss ss so so}", "compiler", &family,
			   "compiler_version", &version, "processor", &processor, "flags", &flags,
			   "samples", &samples, "costs", &costs, "templates", &templates))
		return rk_error_new("%s", problem.text);
	out->compiler = (struct rk_toolchain){strcmp(family, "clang") == 0 ? RK_CLANG : RK_GCC,
					      rk_str_dup(arena, rk_str(version))};
	if (strcmp(family, rk_family_names[out->compiler.family]) != 0)
		return rk_error_new("the compiler must be gcc or clang, not '%s'", family);
	if (!json_is_array(templates))
		return rk_error_new("the templates must be a list");
	out->processor = rk_str_dup(arena, rk_str(processor));
	out->flags = rk_str_dup(arena, rk_str(flags));
	out->samples = rk_str_dup(arena, rk_str(samples));
	RK_TRY(rk_costs_load(NULL, &out->costs));
	RK_TRY(rk_costs_update(&out->costs, costs));
	size_t i;
	json_array_foreach (templates, i, item)
		RK_TRY(rk_error_wrap(parse_template(arena, item, out), "template %zu", i + 1));
	json_t *lessons = json_object_get(root, "lessons");
	if (lessons && !json_is_array(lessons))
		return rk_error_new("the lessons must be a list");
	json_array_foreach (lessons, i, item)
		RK_TRY(rk_error_wrap(parse_lesson(arena, item, out), "lesson %zu", i + 1));
	return NULL;
}

struct rk_error *rk_database_read(struct rk_arena *arena, const char *path, struct rk_database *out)
{
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_open(path, &input));
	return rk_error_wrap(parse(arena, input.bytes, out), "%s", path);
}

struct rk_error *rk_database_shipped(struct rk_arena *arena, enum rk_family family,
				     struct rk_database *out)
{
	return parse(arena, rk_str(family == RK_GCC ? rk_gcc_database : rk_clang_database), out);
}

static json_t *weights_json(const uint32_t *weights, uint32_t count)
{
	json_t *list = json_array();
	for (uint32_t i = 0; i < count; i++)
		json_array_append_new(list, json_integer(weights[i]));
	return list;
}

// Jansson's indentation would give every weight a line, so values are written one to a line.
static void put(FILE *stream, const char *before, json_t *value)
{
	fputs(before, stream);
	json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
	json_decref(value);
}

static void write_template(FILE *stream, const struct rk_template *template,
			   const struct rk_option_set *sets)
{
	RK_SCRATCH scratch = {0};
	uint32_t slots = rk_shape_slots(template->shape);
	put(stream, "\n  {\"shape\": ", json_string(template->shape));
	put(stream, ", \"traits\": ", json_string(rk_traits_text(&scratch, template->traits)));
	fprintf(stream, ", \"members\": %u, \"ranges\": [", template->members);
	rk_each (range, &template->ranges)
		put(stream, range == template->ranges.data ? "\n   " : ",\n   ",
		    json_pack("{s[ii] so so ss sf}", "total", range->least, range->most, "lower",
			      weights_json(range->lower, slots), "upper",
			      weights_json(range->upper, slots), "options",
			      sets[range->option_set].name, "speedup", range->speedup));
	rk_each (trial, &template->trials) {
		json_t *speedups = json_object();
		for (uint32_t i = 0; sets[i].name; i++)
			json_object_set_new(speedups, sets[i].name, json_real(trial->speedup[i]));
		put(stream, trial == template->trials.data ? "], \"trials\": [\n   " : ",\n   ",
		    json_pack("{so so}", "weights", weights_json(trial->weights, slots), "speedups",
			      speedups));
	}
	fputs("]}", stream);
}

static json_t *lesson_json(const struct rk_lesson *lesson, const struct rk_option_set *sets)
{
	RK_SCRATCH scratch = {0};
	const struct rk_option_set *set =
		lesson->combination ? rk_combination_set(&scratch, lesson->combination)
				    : &sets[lesson->range.option_set];
	return json_pack("{ss ss so ss ss sf}", "shape", lesson->shape, "traits",
			 rk_traits_text(&scratch, lesson->traits), "weights",
			 weights_json(lesson->range.lower, rk_shape_slots(lesson->shape)), "on",
			 lesson->combination ? "function" : "loop", "options", set->name, "speedup",
			 lesson->range.speedup);
}

struct rk_error *rk_database_write(const struct rk_database *db, const char *path)
{
	RK_CLEANUP(rk_output_close) struct rk_output out = {0};
	RK_TRY(rk_output_open(path, &out));
	fprintf(out.stream, "{\"format\": \"" FORMAT "\", \"version\": %d", VERSION);
	put(out.stream, ",\n \"compiler\": ", json_string(rk_family_names[db->compiler.family]));
	put(out.stream, ", \"compiler_version\": ", json_string(db->compiler.version));
	put(out.stream, ", \"flags\": ", json_string(db->flags));
	put(out.stream, ",\n \"processor\": ", json_string(db->processor));
	put(out.stream, ",\n \"samples\": ", json_string(db->samples));
	put(out.stream, ",\n \"costs\": ", rk_costs_json(&db->costs));
	fputs(",\n \"templates\": [", out.stream);
	rk_each (template, &db->templates) {
		fputs(template == db->templates.data ? "" : ",", out.stream);
		write_template(out.stream, template, rk_option_sets[db->compiler.family]);
	}
	rk_each (lesson, &db->lessons)
		put(out.stream, lesson == db->lessons.data ? "\n ],\n \"lessons\": [\n  " : ",\n  ",
		    lesson_json(lesson, rk_option_sets[db->compiler.family]));
	fputs("\n ]}\n", out.stream);
	return rk_output_commit(&out);
}

const char *rk_database_mismatch(struct rk_arena *arena, const struct rk_database *db,
				 const struct rk_toolchain *compiler)
{
	const char *processor = rk_processor_name(arena);
	if (compiler->family == db->compiler.family &&
	    strtol(compiler->version, NULL, 10) == strtol(db->compiler.version, NULL, 10) &&
	    strcmp(processor, db->processor) == 0)
		return NULL;
	return rk_format(arena,
			 "the database was trained with %s %s on %s, but this is %s %s on %s; "
			 "use --verify, or 'rekindle tune train'",
			 rk_family_names[db->compiler.family], db->compiler.version, db->processor,
			 rk_family_names[compiler->family], compiler->version, processor);
}

static bool holds(const struct rk_range *range, const struct rk_segment *segment,
		  enum rk_strategy strategy)
{
	for (uint32_t i = 0; strategy == RK_PRECISE && i < segment->num_weights; i++)
		if (segment->weights[i] < range->lower[i] || segment->weights[i] > range->upper[i])
			return false;
	return segment->total >= range->least && segment->total <= range->most;
}

static struct rk_lesson *lesson_about(const struct rk_database *db,
				      const struct rk_segment *segment, bool of_function)
{
	rk_each (lesson, &db->lessons)
		if ((lesson->combination != 0) == of_function &&
		    lesson->traits == segment->traits &&
		    strcmp(lesson->shape, segment->shape) == 0 &&
		    holds(&lesson->range, segment, RK_PRECISE))
			return lesson;
	return NULL;
}

void rk_database_learn(struct rk_arena *arena, struct rk_database *db,
		       const struct rk_segment *segment, uint32_t option_set, uint32_t combination,
		       double speedup)
{
	struct rk_lesson lesson = {segment->shape,
				   segment->traits,
				   {segment->weights, segment->weights, segment->total,
				    segment->total, option_set, speedup},
				   combination};
	struct rk_lesson *earlier = lesson_about(db, segment, combination);
	if (earlier)
		*earlier = lesson;
	else
		rk_push(arena, &db->lessons, lesson);
}

struct rk_template_match rk_database_match(const struct rk_database *db,
					   const struct rk_segment *segment,
					   enum rk_strategy strategy)
{
	const struct rk_lesson *lesson = lesson_about(db, segment, false);
	if (lesson)
		return (struct rk_template_match){true, &lesson->range};
	struct rk_template_match match = {0};
	rk_each (template, &db->templates) {
		if (!template->ranges.len || strcmp(template->shape, segment->shape) != 0)
			continue;
		match.similar = true;
		rk_each (range, &template->ranges)
			if (template->traits == segment->traits && holds(range, segment, strategy))
				match.range = range;
	}
	return match;
}
