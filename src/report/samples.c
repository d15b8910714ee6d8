#include "report/samples.h"

#include "profile/samples/file.h"
#include "report/grounds.h"
#include "report/words.h"

#include <inttypes.h>

enum {
	NAME_WIDTH = 100,
	FATES_LISTED = 50,
};

static const struct rk_words fate_words[RK_NUM_FATES] = {
	[RK_FATE_FOUND] = {"name", "by name"},
	[RK_FATE_RENAMED] = {"renamed", "renamed"},
	[RK_FATE_UNCOMPARED] = {"no_sources", "kept, with no sources to compare"},
	[RK_FATE_UNKNOWN] = {"unknown", "kept, though not in the old build"},
	[RK_FATE_GONE] = {"unmatched", "gone"},
};

static const char *short_name(struct rk_arena *arena, const char *symbol)
{
	return rk_shorten(arena, rk_display_name(arena, symbol), NAME_WIDTH);
}

static json_t *name_json(const char *symbol)
{
	RK_SCRATCH scratch = {0};
	return json_pack("{ss ss}", "name", rk_display_name(&scratch, symbol), "symbol",
			 rk_printable(&scratch, rk_str(symbol)));
}

// `object` with the fields of `more`, which is released.
static json_t *with(json_t *object, json_t *more)
{
	json_object_update_new(object, more);
	return object;
}

static uint64_t largest_count(const struct rk_samples *samples)
{
	uint64_t largest = 0;
	rk_each (line, &samples->lines)
		largest = RK_MAX(largest, line->count);
	return largest;
}

static void report_site(FILE *stream, uint64_t count, int depth, struct rk_site site)
{
	fprintf(stream, site.discriminator ? "%14" PRIu64 "  %*s%+d.%u" : "%14" PRIu64 "  %*s%+d",
		count, 2 * depth, "", (int16_t)site.offset, site.discriminator);
}

static void report_instance(FILE *stream, const struct rk_samples_showing *showing, uint32_t i,
			    int depth)
{
	RK_SCRATCH scratch = {0};
	const struct rk_samples *samples = showing->samples;
	rk_each_member(l, &showing->order.lines, i)
	{
		report_site(stream, samples->lines.data[*l].count, depth,
			    samples->lines.data[*l].site);
		rk_each_member(t, &showing->order.targets, *l) fprintf(
			stream, "  -> %s (%" PRIu64 ")",
			short_name(&scratch,
				   samples->names.text.data[samples->targets.data[*t].name]),
			samples->targets.data[*t].count);
		putc('\n', stream);
	}
	rk_each_member(child, &showing->order.children, i)
	{
		report_site(stream, rk_count_round(showing->weights[*child]), depth,
			    samples->instances.data[*child].site);
		fprintf(stream, "  inlined %s\n",
			short_name(&scratch, rk_instance_name(samples, *child)));
		report_instance(stream, showing, *child, depth + 1);
	}
}

void rk_report_samples(FILE *stream, const struct rk_samples_showing *showing)
{
	RK_SCRATCH scratch = {0};
	const struct rk_samples *samples = showing->samples;
	double weight = rk_samples_weight(samples);
	fprintf(stream,
		"Format            %s%s%s\nFunctions         %u\nInlined calls     %u\n"
		"Lines             %u\nTotal count       %.0f\nLargest count     %" PRIu64 "\n",
		rk_samples_format_name(samples->format),
		samples->traits.compressed ? ", compressed" : "",
		samples->traits.hashed ? ", MD5 names" : "", showing->order.functions.len,
		samples->instances.len - showing->order.functions.len, samples->lines.len, weight,
		largest_count(samples));
	if (showing->listed.len)
		fprintf(stream, "\n%7s %16s %14s  %s\n", "share", "count", "entries", "function");
	rk_each (f, &showing->listed)
		fprintf(stream, "%6.2f%% %16.0f %14" PRIu64 "  %s\n",
			weight > 0 ? 100 * showing->weights[*f] / weight : 0, showing->weights[*f],
			samples->instances.data[*f].head,
			short_name(&scratch, rk_instance_name(samples, *f)));
	for (uint32_t i = 0; showing->detailed && i < showing->listed.len; i++) {
		uint32_t f = showing->listed.data[i];
		fprintf(stream, "\n%s\n", rk_display_name(&scratch, rk_instance_name(samples, f)));
		report_instance(stream, showing, f, 0);
	}
}

static json_t *site_json(struct rk_site site)
{
	return json_pack("{sI sI}", "offset", (json_int_t)site.offset, "discriminator",
			 (json_int_t)site.discriminator);
}

static json_t *count_json(uint64_t count)
{
	return json_pack("{sI}", "count", (json_int_t)count);
}

static json_t *instance_json(const struct rk_samples_showing *showing, uint32_t i)
{
	const struct rk_samples *samples = showing->samples;
	json_t *object =
		with(name_json(rk_instance_name(samples, i)),
		     json_pack("{sI}", "total", (json_int_t)rk_count_round(showing->weights[i])));
	if (!showing->detailed)
		return object;
	json_t *lines = json_array(), *inlined = json_array();
	rk_each_member(l, &showing->order.lines, i)
	{
		json_t *targets = json_array();
		rk_each_member(t, &showing->order.targets, *l)
		{
			const struct rk_sample_target *target = &samples->targets.data[*t];
			json_array_append_new(
				targets, with(name_json(samples->names.text.data[target->name]),
					      count_json(target->count)));
		}
		json_t *line = with(site_json(samples->lines.data[*l].site),
				    count_json(samples->lines.data[*l].count));
		json_object_set_new(line, "targets", targets);
		json_array_append_new(lines, line);
	}
	rk_each_member(child, &showing->order.children, i)
		json_array_append_new(inlined, with(site_json(samples->instances.data[*child].site),
						    instance_json(showing, *child)));
	return with(object, json_pack("{so so}", "lines", lines, "inlined", inlined));
}

json_t *rk_samples_json(const struct rk_samples_showing *showing)
{
	const struct rk_samples *samples = showing->samples;
	double weight = rk_samples_weight(samples);
	json_t *functions = json_array();
	rk_each (f, &showing->listed)
		json_array_append_new(
			functions,
			with(instance_json(showing, *f),
			     json_pack("{sf sI}", "percent",
				       weight > 0 ? 100 * showing->weights[*f] / weight : 0,
				       "entries", (json_int_t)samples->instances.data[*f].head)));
	return json_pack("{si ss ss sI sI sI sI sb sb so}", "version", RK_JSON_VERSION, "format",
			 rk_samples_format_name(samples->format), "kind", "lines", "total",
			 (json_int_t)rk_count_round(weight), "largest",
			 (json_int_t)largest_count(samples), "num_functions",
			 (json_int_t)showing->order.functions.len, "num_lines",
			 (json_int_t)samples->lines.len, "compressed", samples->traits.compressed,
			 "md5_names", samples->traits.hashed, "functions", functions);
}

struct group {
	uint32_t functions;
	double percent;
};

static struct group group_of(const struct rk_samples_carry *carry, int fate)
{
	struct group group = {0};
	rk_each (function, &carry->functions) {
		if ((int)function->fate == fate) {
			group.functions++;
			group.percent += rk_samples_carry_percent(carry, function->weight);
		}
	}
	return group;
}

static struct rk_summary grounds_of(const struct rk_samples_carry *carry)
{
	return (struct rk_summary){.output = carry->output, .hints = carry->hints, .gain = 1};
}

void rk_report_samples_carry(FILE *stream, const struct rk_samples_carry *carry, uint32_t most)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "Functions: %u have counts, inlined ones included\n", carry->functions.len);
	for (int fate = 0; fate < RK_NUM_FATES; fate++) {
		struct group group = group_of(carry, fate);
		if (group.functions)
			fprintf(stream, "  %6.1f%%  %6u  %s\n", group.percent, group.functions,
				fate_words[fate].phrase);
	}
	const struct rk_samples_fate *fates = carry->functions.data;
	for (uint32_t i = 0; i < RK_MIN(carry->functions.len, most) && fates[i].lost > 0; i++)
		fprintf(stream, "%s  %6.2f%%  %s (%s)\n", i ? "" : "Costliest losses\n",
			rk_samples_carry_percent(carry, fates[i].lost),
			short_name(&scratch, fates[i].name), fate_words[fates[i].fate].phrase);
	if (carry->fit_percent < 100)
		fprintf(stream,
			"%.2g%% of the profile does not fit the old build, and counts as lost.\n",
			100 - carry->fit_percent);
	struct rk_summary grounds = grounds_of(carry);
	rk_report_grounds(stream, &grounds, most);
}

json_t *rk_samples_carry_json(const struct rk_samples_carry *carry, double seconds)
{
	json_t *methods = json_object(), *losses = json_array(), *renames = json_array();
	for (int fate = 0; fate < RK_NUM_FATES; fate++) {
		struct group group = group_of(carry, fate);
		json_object_set_new(methods, fate_words[fate].key,
				    json_pack("{sI sf}", "functions", (json_int_t)group.functions,
					      "weight_percent", group.percent));
	}
	rk_each (function, &carry->functions) {
		if (function->lost > 0 && json_array_size(losses) < FATES_LISTED)
			json_array_append_new(
				losses,
				with(name_json(function->name),
				     json_pack("{ss sf sf}", "method",
					       fate_words[function->fate].key, "weight_percent",
					       rk_samples_carry_percent(carry, function->weight),
					       "lost_percent",
					       rk_samples_carry_percent(carry, function->lost))));
		if (function->fate == RK_FATE_RENAMED)
			json_array_append_new(renames,
					      json_pack("{so so}", "old", name_json(function->name),
							"new", name_json(function->new_name)));
	}
	json_t *all = json_pack("{si sf sf sf so so so sf sf}", "version", RK_JSON_VERSION,
				"as_is_percent", rk_samples_carry_percent(carry, carry->as_is),
				"carried_percent", rk_samples_carried_percent(carry),
				"lost_percent", rk_samples_carry_percent(carry, carry->lost),
				"methods", methods, "losses", losses, "renames", renames,
				"old_fit_percent", carry->fit_percent, "seconds", seconds);
	struct rk_summary grounds = grounds_of(carry);
	return with(all, rk_grounds_json(&grounds));
}
