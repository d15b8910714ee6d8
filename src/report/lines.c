#include "report/lines.h"

#include "formats/line_file.h"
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

static uint64_t largest_count(const struct rk_line_profile *profile)
{
	uint64_t largest = 0;
	rk_each (line, &profile->lines)
		largest = RK_MAX(largest, line->count);
	return largest;
}

static void report_site(FILE *stream, uint64_t count, int depth, struct rk_site site)
{
	fprintf(stream, site.discriminator ? "%14" PRIu64 "  %*s%+d.%u" : "%14" PRIu64 "  %*s%+d",
		count, 2 * depth, "", (int16_t)site.offset, site.discriminator);
}

static void report_instance(FILE *stream, const struct rk_lines_showing *showing, uint32_t i,
			    int depth)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *profile = showing->profile;
	rk_each_member(l, &showing->order.lines, i)
	{
		report_site(stream, profile->lines.data[*l].count, depth,
			    profile->lines.data[*l].site);
		rk_each_member(t, &showing->order.targets, *l) fprintf(
			stream, "  -> %s (%" PRIu64 ")",
			short_name(&scratch,
				   profile->names.text.data[profile->targets.data[*t].name]),
			profile->targets.data[*t].count);
		putc('\n', stream);
	}
	rk_each_member(child, &showing->order.children, i)
	{
		report_site(stream, rk_count_round(showing->weights[*child]), depth,
			    profile->instances.data[*child].site);
		fprintf(stream, "  inlined %s\n",
			short_name(&scratch, rk_instance_name(profile, *child)));
		report_instance(stream, showing, *child, depth + 1);
	}
}

void rk_report_lines(FILE *stream, const struct rk_lines_showing *showing)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *profile = showing->profile;
	double weight = rk_lines_weight(profile);
	fprintf(stream,
		"Format            %s%s%s\nFunctions         %u\nInlined calls     %u\n"
		"Lines             %u\nTotal count       %.0f\nLargest count     %" PRIu64 "\n",
		rk_lines_format_name(profile->format),
		profile->traits.compressed ? ", compressed" : "",
		profile->traits.hashed ? ", MD5 names" : "", showing->order.functions.len,
		profile->instances.len - showing->order.functions.len, profile->lines.len, weight,
		largest_count(profile));
	if (showing->listed.len)
		fprintf(stream, "\n%7s %16s %14s  %s\n", "share", "count", "entries", "function");
	rk_each (f, &showing->listed)
		fprintf(stream, "%6.2f%% %16.0f %14" PRIu64 "  %s\n",
			weight > 0 ? 100 * showing->weights[*f] / weight : 0, showing->weights[*f],
			profile->instances.data[*f].head,
			short_name(&scratch, rk_instance_name(profile, *f)));
	for (uint32_t i = 0; showing->detailed && i < showing->listed.len; i++) {
		uint32_t f = showing->listed.data[i];
		fprintf(stream, "\n%s\n", rk_display_name(&scratch, rk_instance_name(profile, f)));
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

static json_t *instance_json(const struct rk_lines_showing *showing, uint32_t i)
{
	const struct rk_line_profile *profile = showing->profile;
	json_t *object =
		with(name_json(rk_instance_name(profile, i)),
		     json_pack("{sI}", "total", (json_int_t)rk_count_round(showing->weights[i])));
	if (!showing->detailed)
		return object;
	json_t *lines = json_array(), *inlined = json_array();
	rk_each_member(l, &showing->order.lines, i)
	{
		json_t *targets = json_array();
		rk_each_member(t, &showing->order.targets, *l)
		{
			const struct rk_line_target *target = &profile->targets.data[*t];
			json_array_append_new(
				targets, with(name_json(profile->names.text.data[target->name]),
					      count_json(target->count)));
		}
		json_t *line = with(site_json(profile->lines.data[*l].site),
				    count_json(profile->lines.data[*l].count));
		json_object_set_new(line, "targets", targets);
		json_array_append_new(lines, line);
	}
	rk_each_member(child, &showing->order.children, i)
		json_array_append_new(inlined, with(site_json(profile->instances.data[*child].site),
						    instance_json(showing, *child)));
	return with(object, json_pack("{so so}", "lines", lines, "inlined", inlined));
}

json_t *rk_lines_json(const struct rk_lines_showing *showing)
{
	const struct rk_line_profile *profile = showing->profile;
	double weight = rk_lines_weight(profile);
	json_t *functions = json_array();
	rk_each (f, &showing->listed)
		json_array_append_new(
			functions,
			with(instance_json(showing, *f),
			     json_pack("{sf sI}", "percent",
				       weight > 0 ? 100 * showing->weights[*f] / weight : 0,
				       "entries", (json_int_t)profile->instances.data[*f].head)));
	return json_pack("{si ss ss sI sI sI sI sb sb so}", "version", RK_JSON_VERSION, "format",
			 rk_lines_format_name(profile->format), "kind", "lines", "total",
			 (json_int_t)rk_count_round(weight), "largest",
			 (json_int_t)largest_count(profile), "num_functions",
			 (json_int_t)showing->order.functions.len, "num_lines",
			 (json_int_t)profile->lines.len, "compressed", profile->traits.compressed,
			 "md5_names", profile->traits.hashed, "functions", functions);
}

struct group {
	uint32_t functions;
	double percent;
};

static struct group group_of(const struct rk_lines_carry *carry, int fate)
{
	struct group group = {0};
	rk_each (function, &carry->functions) {
		if ((int)function->fate == fate) {
			group.functions++;
			group.percent += rk_lines_carry_percent(carry, function->weight);
		}
	}
	return group;
}

static struct rk_summary grounds_of(const struct rk_lines_carry *carry)
{
	return (struct rk_summary){.output = carry->output, .hints = carry->hints, .gain = 1};
}

void rk_report_lines_carry(FILE *stream, const struct rk_lines_carry *carry, uint32_t most)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "Functions: %u have counts, inlined ones included\n", carry->functions.len);
	for (int fate = 0; fate < RK_NUM_FATES; fate++) {
		struct group group = group_of(carry, fate);
		if (group.functions)
			fprintf(stream, "  %6.1f%%  %6u  %s\n", group.percent, group.functions,
				fate_words[fate].phrase);
	}
	const struct rk_lines_fate *fates = carry->functions.data;
	for (uint32_t i = 0; i < RK_MIN(carry->functions.len, most) && fates[i].lost > 0; i++)
		fprintf(stream, "%s  %6.2f%%  %s (%s)\n", i ? "" : "Costliest losses\n",
			rk_lines_carry_percent(carry, fates[i].lost),
			short_name(&scratch, fates[i].name), fate_words[fates[i].fate].phrase);
	if (carry->fit_percent < 100)
		fprintf(stream,
			"%.2g%% of the profile does not fit the old build, and counts as lost.\n",
			100 - carry->fit_percent);
	struct rk_summary grounds = grounds_of(carry);
	rk_report_grounds(stream, &grounds, most);
}

json_t *rk_lines_carry_json(const struct rk_lines_carry *carry, double seconds)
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
					       rk_lines_carry_percent(carry, function->weight),
					       "lost_percent",
					       rk_lines_carry_percent(carry, function->lost))));
		if (function->fate == RK_FATE_RENAMED)
			json_array_append_new(renames,
					      json_pack("{so so}", "old", name_json(function->name),
							"new", name_json(function->new_name)));
	}
	json_t *all = json_pack("{si sf sf sf so so so sf sf}", "version", RK_JSON_VERSION,
				"as_is_percent", rk_lines_carry_percent(carry, carry->as_is),
				"carried_percent", rk_lines_carried_percent(carry), "lost_percent",
				rk_lines_carry_percent(carry, carry->lost), "methods", methods,
				"losses", losses, "renames", renames, "old_fit_percent",
				carry->fit_percent, "seconds", seconds);
	struct rk_summary grounds = grounds_of(carry);
	return with(all, rk_grounds_json(&grounds));
}
