#include "report/lines.h"

#include "report/words.h"

#include <inttypes.h>

static void report_site(FILE *stream, uint64_t count, int depth, struct rk_site site)
{
	fprintf(stream, site.discriminator ? "%14" PRIu64 "  %*s%+d.%u" : "%14" PRIu64 "  %*s%+d",
		count, 2 * depth, "", (int16_t)site.offset, site.discriminator);
}

void rk_report_instance(FILE *stream, const struct rk_digest *digest, uint32_t i, int depth)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *profile = digest->lines;
	rk_each_member (l, &digest->order.lines, i) {
		report_site(stream, profile->lines.data[*l].count, depth,
			    profile->lines.data[*l].site);
		rk_each_member (t, &digest->order.targets, *l)
			fprintf(stream, "  -> %s (%" PRIu64 ")",
				rk_short_name(
					&scratch,
					profile->names.text.data[profile->targets.data[*t].name]),
				profile->targets.data[*t].count);
		putc('\n', stream);
	}
	rk_each_member (child, &digest->order.children, i) {
		report_site(stream, rk_count_round(digest->weights[*child]), depth,
			    profile->instances.data[*child].site);
		fprintf(stream, "  inlined %s\n",
			rk_short_name(&scratch, rk_instance_name(profile, *child)));
		rk_report_instance(stream, digest, *child, depth + 1);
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

static json_t *inlined_json(const struct rk_digest *digest, uint32_t i)
{
	json_t *object = rk_json_with(site_json(digest->lines->instances.data[i].site),
				      rk_name_json(rk_instance_name(digest->lines, i)));
	json_object_set_new(object, "total",
			    json_integer((json_int_t)rk_count_round(digest->weights[i])));
	return object;
}

json_t *rk_instance_json(const struct rk_digest *digest, uint32_t i)
{
	const struct rk_line_profile *profile = digest->lines;
	json_t *lines = json_array(), *inlined = json_array();
	rk_each_member (l, &digest->order.lines, i) {
		json_t *targets = json_array();
		rk_each_member (t, &digest->order.targets, *l) {
			const struct rk_line_target *target = &profile->targets.data[*t];
			json_array_append_new(
				targets,
				rk_json_with(rk_name_json(profile->names.text.data[target->name]),
					     count_json(target->count)));
		}
		json_t *line = rk_json_with(site_json(profile->lines.data[*l].site),
					    count_json(profile->lines.data[*l].count));
		json_object_set_new(line, "targets", targets);
		json_array_append_new(lines, line);
	}
	rk_each_member (child, &digest->order.children, i)
		json_array_append_new(inlined, rk_json_with(inlined_json(digest, *child),
							    rk_instance_json(digest, *child)));
	return json_pack("{so so}", "lines", lines, "inlined", inlined);
}
