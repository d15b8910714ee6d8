#include "model/lines/profile.h"

#include "base/cursor.h"
#include "binary/name.h"
#include "model/records.h"

#include <inttypes.h>
#include <stdlib.h>

uint32_t rk_lines_instance(struct rk_arena *arena, struct rk_line_profile *profile, uint32_t parent,
			   struct rk_site site, struct rk_str name)
{
	uint32_t name_id = rk_strings_add(arena, &profile->names, name);
	uint32_t id = rk_map_number(arena, &profile->instance_ids,
				    rk_mix(rk_mix(0, rk_pair(parent, name_id)), rk_site_key(site)));
	if (id == profile->instances.len)
		rk_push(arena, &profile->instances,
			(struct rk_instance){name_id, parent, site, 0, 0});
	return id;
}

uint32_t rk_lines_function(struct rk_arena *arena, struct rk_line_profile *profile,
			   struct rk_str name)
{
	return rk_lines_instance(arena, profile, RK_NONE, (struct rk_site){0}, name);
}

uint32_t rk_lines_line(struct rk_arena *arena, struct rk_line_profile *profile, uint32_t instance,
		       struct rk_site site)
{
	uint32_t id = rk_map_number(arena, &profile->line_ids,
				    rk_mix(rk_mix(0, instance), rk_site_key(site)));
	if (id == profile->lines.len)
		rk_push(arena, &profile->lines, (struct rk_profile_line){instance, site, 0});
	return id;
}

uint32_t rk_lines_add_line(struct rk_arena *arena, struct rk_line_profile *profile,
			   uint32_t instance, struct rk_site site, uint64_t count)
{
	uint32_t id = rk_lines_line(arena, profile, instance, site);
	profile->lines.data[id].count = rk_count_add(profile->lines.data[id].count, count);
	return id;
}

struct rk_line_target *rk_lines_add_target(struct rk_arena *arena, struct rk_line_profile *profile,
					   uint32_t line, struct rk_str name, uint64_t count)
{
	uint32_t name_id = rk_strings_add(arena, &profile->names, name);
	uint32_t id = rk_map_number(arena, &profile->target_ids, rk_pair(line, name_id));
	if (id == profile->targets.len)
		rk_push(arena, &profile->targets, (struct rk_line_target){line, name_id, 0, false});
	profile->targets.data[id].count = rk_count_add(profile->targets.data[id].count, count);
	return &profile->targets.data[id];
}

void rk_lines_add_totals(struct rk_line_profile *profile, uint32_t instance, uint64_t total,
			 uint64_t head)
{
	struct rk_instance *to = &profile->instances.data[instance];
	to->total = rk_count_add(to->total, total);
	to->head = rk_count_add(to->head, head);
}

uint64_t rk_lines_name_hash(struct rk_str name)
{
	uint64_t hash;
	if (rk_str_to_number(name, 10, &hash))
		return hash;
	struct rk_md5 md5 = rk_str_md5(name);
	struct rk_cursor cursor = rk_cursor((struct rk_str){md5.bytes, sizeof(md5.bytes)});
	return rk_cursor_uint(&cursor, sizeof(hash));
}

struct rk_str rk_lines_name_of(const char *symbol)
{
	static const char unique[] = ".__uniq.";
	struct rk_str name = rk_name_stem(symbol);
	if (rk_str_starts(rk_str(symbol + name.len), unique)) {
		name.len += strlen(unique);
		name.len += strcspn(symbol + name.len, ".");
	}
	return name;
}

// With `fold`, sites lose their discriminators, and a line keeps the highest count that it gets.
static void add_profile(struct rk_arena *arena, struct rk_line_profile *into,
			const struct rk_line_profile *from, uint64_t weight, bool fold)
{
	RK_SCRATCH scratch = {0};
	struct rk_str *names = rk_arena_array(&scratch, struct rk_str, from->names.text.len);
	for (uint32_t n = 0; n < from->names.text.len; n++) {
		names[n] = rk_str(from->names.text.data[n]);
		if (into->traits.hashed)
			names[n] = rk_str(
				rk_format(&scratch, "%" PRIu64, rk_lines_name_hash(names[n])));
		else if (fold)
			names[n] = rk_name_stem(names[n].data);
	}
	uint32_t *instances = rk_arena_ids(&scratch, from->instances.len);
	for (uint32_t i = 0; i < from->instances.len; i++) {
		struct rk_instance old = from->instances.data[i];
		old.site.discriminator = fold ? 0 : old.site.discriminator;
		instances[i] = rk_lines_instance(
			arena, into, old.parent == RK_NONE ? RK_NONE : instances[old.parent],
			old.site, names[old.name]);
		rk_lines_add_totals(into, instances[i], rk_count_times(old.total, weight),
				    rk_count_times(old.head, weight));
	}
	// Copies that become one instance add up, while the parts of one copy's line do not.
	struct rk_map parts = {0};
	uint64_t *highest = rk_arena_array(&scratch, uint64_t, from->lines.len);
	uint32_t *lines = rk_arena_ids(&scratch, from->lines.len);
	for (uint32_t l = 0; l < from->lines.len; l++) {
		struct rk_profile_line old = from->lines.data[l];
		if (fold) {
			uint64_t *seen = &highest[rk_map_number(
				&scratch, &parts, rk_pair(old.instance, old.site.offset))];
			old.count -= RK_MIN(old.count, *seen);
			*seen += old.count;
			old.site.discriminator = 0;
		}
		lines[l] = rk_lines_add_line(arena, into, instances[old.instance], old.site,
					     rk_count_times(old.count, weight));
	}
	rk_each (target, &from->targets)
		rk_lines_add_target(arena, into, lines[target->line], names[target->name],
				    rk_count_times(target->count, weight))
			->unwritten |= target->unwritten;
	rk_each (symbol, &from->symbols.text)
		rk_strings_add(arena, &into->symbols, rk_str(*symbol));
}

void rk_lines_merge(struct rk_arena *arena, struct rk_line_profile *into,
		    const struct rk_line_profile *from, uint64_t weight)
{
	if (from->traits.hashed && !into->traits.hashed) {
		struct rk_line_profile hashed = {.format = into->format, .traits = into->traits};
		hashed.traits.hashed = true;
		add_profile(arena, &hashed, into, 1, false);
		*into = hashed;
	}
	into->traits.compressed |= from->traits.compressed;
	into->traits.partial |= from->traits.partial;
	into->traits.unique_names |= from->traits.unique_names;
	into->traits.flow_sensitive |= from->traits.flow_sensitive;
	add_profile(arena, into, from, weight, false);
}

struct rk_line_profile rk_lines_fold(struct rk_arena *arena, const struct rk_line_profile *profile)
{
	struct rk_line_profile folded = {.format = RK_LINES_GCC,
					 .traits = {.gcc = profile->traits.gcc,
						    .whole_lines = true,
						    .hashed = profile->traits.hashed}};
	add_profile(arena, &folded, profile, 1, true);
	return folded;
}

struct rk_line_profile rk_lines_for_gcc(struct rk_arena *arena,
					const struct rk_line_profile *profile, enum rk_gcc gcc)
{
	bool fits = profile->traits.whole_lines || (profile->traits.gcc == gcc && gcc != RK_GCC_12);
	struct rk_line_profile result = fits ? *profile : rk_lines_fold(arena, profile);
	result.traits.gcc = gcc;
	return result;
}

struct rk_lines_summary rk_lines_summarize(const struct rk_line_profile *profile)
{
	static const uint32_t shares[] = {10000,  100000, 200000, 300000, 400000, 500000,
					  600000, 700000, 800000, 900000, 950000, 990000,
					  999000, 999900, 999990, 999999};
	RK_SCRATCH scratch = {0};
	struct rk_lines_summary summary = {0};
	uint32_t count = profile->lines.len, left = count;
	uint64_t *counts = rk_arena_array(&scratch, uint64_t, count);
	for (uint32_t l = 0; l < count; l++)
		summary.total =
			rk_count_add(summary.total, counts[l] = profile->lines.data[l].count);
	rk_keys_sort(counts, count);
	summary.highest = count ? counts[count - 1] : 0;
	rk_each (instance, &profile->instances)
		summary.most_entries = RK_MAX(summary.most_entries, instance->head);
	uint64_t sum = 0, least = 0;
	for (size_t i = 0; i < RK_LENGTH(summary.cutoffs); i++) {
		uint64_t wanted =
			(uint64_t)((unsigned __int128)summary.total * shares[i] / 1000000);
		while (left && (sum < wanted || (left < count && counts[left - 1] == least)))
			sum = rk_count_add(sum, least = counts[--left]);
		summary.cutoffs[i].share = shares[i];
		summary.cutoffs[i].lines = count - left;
		summary.cutoffs[i].least = least;
	}
	return summary;
}

double *rk_lines_weights(struct rk_arena *arena, const struct rk_line_profile *profile)
{
	double *weights = rk_arena_array(arena, double, profile->instances.len);
	rk_each (line, &profile->lines)
		weights[line->instance] += (double)line->count;
	for (uint32_t i = profile->instances.len; i--;)
		if (profile->instances.data[i].parent != RK_NONE)
			weights[profile->instances.data[i].parent] += weights[i];
	return weights;
}

double rk_lines_weight(const struct rk_line_profile *profile)
{
	double weight = 0;
	rk_each (line, &profile->lines)
		weight += (double)line->count;
	return weight;
}

static int compare_instances(const void *left, const void *right, void *context)
{
	const struct rk_line_profile *profile = context;
	const struct rk_instance *a = &profile->instances.data[*(const uint32_t *)left],
				 *b = &profile->instances.data[*(const uint32_t *)right];
	int order = a->parent == RK_NONE ? RK_COMPARE(b->total, a->total)
					 : RK_COMPARE(rk_site_key(a->site), rk_site_key(b->site));
	return order ? order
		     : strcmp(profile->names.text.data[a->name], profile->names.text.data[b->name]);
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct rk_profile_line *lines = ((const struct rk_line_profile *)context)->lines.data;
	return RK_COMPARE(rk_site_key(lines[*(const uint32_t *)left].site),
			  rk_site_key(lines[*(const uint32_t *)right].site));
}

static int compare_targets(const void *left, const void *right, void *context)
{
	const struct rk_line_profile *profile = context;
	const struct rk_line_target *a = &profile->targets.data[*(const uint32_t *)left],
				    *b = &profile->targets.data[*(const uint32_t *)right];
	return a->count != b->count ? RK_COMPARE(b->count, a->count)
				    : strcmp(profile->names.text.data[a->name],
					     profile->names.text.data[b->name]);
}

static void sort_ids(uint32_t *ids, uint32_t count, const struct rk_line_profile *profile,
		     int (*compare)(const void *, const void *, void *))
{
	if (count > 1)
		qsort_r(ids, count, sizeof(*ids), compare, (void *)profile);
}

struct rk_lines_order rk_lines_order(struct rk_arena *arena, const struct rk_line_profile *profile)
{
	// Each entry's group is its first field, or for an instance its second.
	uint32_t count = profile->instances.len;
	struct rk_lines_order order = {
		.children = rk_group_by(arena, count ? &profile->instances.data->parent : NULL,
					sizeof(struct rk_instance), count, count),
		.lines = rk_group_by(arena, (const uint32_t *)profile->lines.data,
				     sizeof(struct rk_profile_line), profile->lines.len, count),
		.targets = rk_group_by(arena, (const uint32_t *)profile->targets.data,
				       sizeof(struct rk_line_target), profile->targets.len,
				       profile->lines.len)};
	for (uint32_t i = 0; i < count; i++) {
		if (profile->instances.data[i].parent == RK_NONE)
			rk_push(arena, &order.functions, i);
		sort_ids(order.children.item + order.children.first[i],
			 rk_group_size(&order.children, i), profile, compare_instances);
		sort_ids(order.lines.item + order.lines.first[i], rk_group_size(&order.lines, i),
			 profile, compare_lines);
	}
	for (uint32_t l = 0; l < profile->lines.len; l++)
		sort_ids(order.targets.item + order.targets.first[l],
			 rk_group_size(&order.targets, l), profile, compare_targets);
	sort_ids(order.functions.data, order.functions.len, profile, compare_instances);
	return order;
}

void rk_lines_add_file(struct rk_arena *arena, struct rk_line_profile *sum,
		       const struct rk_line_profile *more, uint64_t weight)
{
	RK_SCRATCH scratch = {0};
	struct rk_line_profile one = *more;
	if (!sum->instances.len) {
		sum->format = one.format;
		sum->traits = one.traits;
	}
	if (one.traits.hashed)
		sum->format = RK_LINES_EXTENSIBLE;
	// Releases of gcc that number the parts of a line differently agree only on whole lines.
	if (rk_lines_numbering(sum) != rk_lines_numbering(&one)) {
		*sum = rk_lines_fold(arena, sum);
		one = rk_lines_fold(&scratch, &one);
	}
	sum->traits.gcc = RK_MAX(sum->traits.gcc, one.traits.gcc);
	rk_lines_merge(arena, sum, &one, weight);
}
