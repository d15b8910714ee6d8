#include "profile/samples/samples.h"

#include "base/cursor.h"
#include "binary/name.h"

#include <inttypes.h>
#include <stdlib.h>

uint32_t rk_samples_instance(struct rk_arena *arena, struct rk_samples *samples, uint32_t parent,
			     struct rk_site site, struct rk_str name)
{
	uint32_t name_id = rk_strings_add(arena, &samples->names, name);
	uint32_t id = rk_map_number(arena, &samples->instance_ids,
				    rk_mix(rk_mix(0, rk_pair(parent, name_id)), rk_site_key(site)));
	if (id == samples->instances.len)
		rk_push(arena, &samples->instances,
			(struct rk_instance){name_id, parent, site, 0, 0});
	return id;
}

uint32_t rk_samples_function(struct rk_arena *arena, struct rk_samples *samples, struct rk_str name)
{
	return rk_samples_instance(arena, samples, RK_NONE, (struct rk_site){0}, name);
}

uint32_t rk_samples_line(struct rk_arena *arena, struct rk_samples *samples, uint32_t instance,
			 struct rk_site site)
{
	uint32_t id = rk_map_number(arena, &samples->line_ids,
				    rk_mix(rk_mix(0, instance), rk_site_key(site)));
	if (id == samples->lines.len)
		rk_push(arena, &samples->lines, (struct rk_sample_line){instance, site, 0});
	return id;
}

uint32_t rk_samples_add_line(struct rk_arena *arena, struct rk_samples *samples, uint32_t instance,
			     struct rk_site site, uint64_t count)
{
	uint32_t id = rk_samples_line(arena, samples, instance, site);
	samples->lines.data[id].count = rk_count_add(samples->lines.data[id].count, count);
	return id;
}

struct rk_sample_target *rk_samples_add_target(struct rk_arena *arena, struct rk_samples *samples,
					       uint32_t line, struct rk_str name, uint64_t count)
{
	uint32_t name_id = rk_strings_add(arena, &samples->names, name);
	uint32_t id = rk_map_number(arena, &samples->target_ids, rk_pair(line, name_id));
	if (id == samples->targets.len)
		rk_push(arena, &samples->targets,
			(struct rk_sample_target){line, name_id, 0, false});
	samples->targets.data[id].count = rk_count_add(samples->targets.data[id].count, count);
	return &samples->targets.data[id];
}

void rk_samples_add_totals(struct rk_samples *samples, uint32_t instance, uint64_t total,
			   uint64_t head)
{
	struct rk_instance *to = &samples->instances.data[instance];
	to->total = rk_count_add(to->total, total);
	to->head = rk_count_add(to->head, head);
}

uint64_t rk_samples_name_hash(struct rk_str name)
{
	uint64_t hash;
	if (rk_str_to_number(name, 10, &hash))
		return hash;
	struct rk_md5 md5 = rk_str_md5(name);
	struct rk_cursor cursor = rk_cursor((struct rk_str){md5.bytes, sizeof(md5.bytes)});
	return rk_cursor_uint(&cursor, sizeof(hash));
}

struct rk_str rk_samples_name_of(const char *symbol)
{
	static const char unique[] = ".__uniq.";
	struct rk_str name = rk_name_stem(symbol);
	if (rk_str_starts(rk_str(symbol + name.len), unique)) {
		name.len += strlen(unique);
		name.len += strcspn(symbol + name.len, ".");
	}
	return name;
}

static uint64_t times(uint64_t count, uint64_t weight)
{
	uint64_t product;
	return __builtin_mul_overflow(count, weight, &product) ? RK_COUNT_MAX : product;
}

// With `fold`, sites lose their discriminators, and a line keeps the highest count that it gets.
static void add_profile(struct rk_arena *arena, struct rk_samples *into,
			const struct rk_samples *from, uint64_t weight, bool fold)
{
	RK_SCRATCH scratch = {0};
	struct rk_str *names = rk_arena_array(&scratch, struct rk_str, from->names.text.len);
	for (uint32_t n = 0; n < from->names.text.len; n++) {
		names[n] = rk_str(from->names.text.data[n]);
		if (into->traits.hashed)
			names[n] = rk_str(
				rk_format(&scratch, "%" PRIu64, rk_samples_name_hash(names[n])));
		else if (fold)
			names[n] = rk_name_stem(names[n].data);
	}
	uint32_t *instances = rk_arena_ids(&scratch, from->instances.len);
	for (uint32_t i = 0; i < from->instances.len; i++) {
		struct rk_instance old = from->instances.data[i];
		old.site.discriminator = fold ? 0 : old.site.discriminator;
		instances[i] = rk_samples_instance(
			arena, into, old.parent == RK_NONE ? RK_NONE : instances[old.parent],
			old.site, names[old.name]);
		rk_samples_add_totals(into, instances[i], times(old.total, weight),
				      times(old.head, weight));
	}
	// Copies that become one instance add up, while the parts of one copy's line do not.
	struct rk_map parts = {0};
	uint64_t *highest = rk_arena_array(&scratch, uint64_t, from->lines.len);
	uint32_t *lines = rk_arena_ids(&scratch, from->lines.len);
	for (uint32_t l = 0; l < from->lines.len; l++) {
		struct rk_sample_line old = from->lines.data[l];
		if (fold) {
			uint64_t *seen = &highest[rk_map_number(
				&scratch, &parts, rk_pair(old.instance, old.site.offset))];
			old.count -= RK_MIN(old.count, *seen);
			*seen += old.count;
			old.site.discriminator = 0;
		}
		lines[l] = rk_samples_add_line(arena, into, instances[old.instance], old.site,
					       times(old.count, weight));
	}
	rk_each (target, &from->targets)
		rk_samples_add_target(arena, into, lines[target->line], names[target->name],
				      times(target->count, weight))
			->unwritten |= target->unwritten;
	rk_each (symbol, &from->symbols.text)
		rk_strings_add(arena, &into->symbols, rk_str(*symbol));
}

void rk_samples_merge(struct rk_arena *arena, struct rk_samples *into,
		      const struct rk_samples *from, uint64_t weight)
{
	if (from->traits.hashed && !into->traits.hashed) {
		struct rk_samples hashed = {.format = into->format, .traits = into->traits};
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

struct rk_samples rk_samples_fold(struct rk_arena *arena, const struct rk_samples *samples)
{
	struct rk_samples folded = {.format = RK_SAMPLES_GCC,
				    .traits = {.gcc = samples->traits.gcc,
					       .whole_lines = true,
					       .hashed = samples->traits.hashed}};
	add_profile(arena, &folded, samples, 1, true);
	return folded;
}

struct rk_samples rk_samples_for_gcc(struct rk_arena *arena, const struct rk_samples *samples,
				     enum rk_gcc gcc)
{
	bool fits = samples->traits.whole_lines || (samples->traits.gcc == gcc && gcc != RK_GCC_12);
	struct rk_samples result = fits ? *samples : rk_samples_fold(arena, samples);
	result.traits.gcc = gcc;
	return result;
}

struct rk_samples_summary rk_samples_summarize(const struct rk_samples *samples)
{
	static const uint32_t shares[] = {10000,  100000, 200000, 300000, 400000, 500000,
					  600000, 700000, 800000, 900000, 950000, 990000,
					  999000, 999900, 999990, 999999};
	RK_SCRATCH scratch = {0};
	struct rk_samples_summary summary = {0};
	uint32_t count = samples->lines.len, left = count;
	uint64_t *counts = rk_arena_array(&scratch, uint64_t, count);
	for (uint32_t l = 0; l < count; l++)
		summary.total =
			rk_count_add(summary.total, counts[l] = samples->lines.data[l].count);
	rk_keys_sort(counts, count);
	summary.highest = count ? counts[count - 1] : 0;
	rk_each (instance, &samples->instances)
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

double *rk_samples_weights(struct rk_arena *arena, const struct rk_samples *samples)
{
	double *weights = rk_arena_array(arena, double, samples->instances.len);
	rk_each (line, &samples->lines)
		weights[line->instance] += (double)line->count;
	for (uint32_t i = samples->instances.len; i--;)
		if (samples->instances.data[i].parent != RK_NONE)
			weights[samples->instances.data[i].parent] += weights[i];
	return weights;
}

double rk_samples_weight(const struct rk_samples *samples)
{
	double weight = 0;
	rk_each (line, &samples->lines)
		weight += (double)line->count;
	return weight;
}

static int compare_instances(const void *left, const void *right, void *context)
{
	const struct rk_samples *samples = context;
	const struct rk_instance *a = &samples->instances.data[*(const uint32_t *)left],
				 *b = &samples->instances.data[*(const uint32_t *)right];
	int order = a->parent == RK_NONE ? RK_COMPARE(b->total, a->total)
					 : RK_COMPARE(rk_site_key(a->site), rk_site_key(b->site));
	return order ? order
		     : strcmp(samples->names.text.data[a->name], samples->names.text.data[b->name]);
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct rk_sample_line *lines = ((const struct rk_samples *)context)->lines.data;
	return RK_COMPARE(rk_site_key(lines[*(const uint32_t *)left].site),
			  rk_site_key(lines[*(const uint32_t *)right].site));
}

static int compare_targets(const void *left, const void *right, void *context)
{
	const struct rk_samples *samples = context;
	const struct rk_sample_target *a = &samples->targets.data[*(const uint32_t *)left],
				      *b = &samples->targets.data[*(const uint32_t *)right];
	return a->count != b->count ? RK_COMPARE(b->count, a->count)
				    : strcmp(samples->names.text.data[a->name],
					     samples->names.text.data[b->name]);
}

static void sort_ids(uint32_t *ids, uint32_t count, const struct rk_samples *samples,
		     int (*compare)(const void *, const void *, void *))
{
	if (count > 1)
		qsort_r(ids, count, sizeof(*ids), compare, (void *)samples);
}

struct rk_samples_order rk_samples_order(struct rk_arena *arena, const struct rk_samples *samples)
{
	// Each entry's group is its first field, or for an instance its second.
	uint32_t count = samples->instances.len;
	struct rk_samples_order order = {
		.children = rk_group_by(arena, count ? &samples->instances.data->parent : NULL,
					sizeof(struct rk_instance), count, count),
		.lines = rk_group_by(arena, (const uint32_t *)samples->lines.data,
				     sizeof(struct rk_sample_line), samples->lines.len, count),
		.targets = rk_group_by(arena, (const uint32_t *)samples->targets.data,
				       sizeof(struct rk_sample_target), samples->targets.len,
				       samples->lines.len)};
	for (uint32_t i = 0; i < count; i++) {
		if (samples->instances.data[i].parent == RK_NONE)
			rk_push(arena, &order.functions, i);
		sort_ids(order.children.item + order.children.first[i],
			 rk_group_size(&order.children, i), samples, compare_instances);
		sort_ids(order.lines.item + order.lines.first[i], rk_group_size(&order.lines, i),
			 samples, compare_lines);
	}
	for (uint32_t l = 0; l < samples->lines.len; l++)
		sort_ids(order.targets.item + order.targets.first[l],
			 rk_group_size(&order.targets, l), samples, compare_targets);
	sort_ids(order.functions.data, order.functions.len, samples, compare_instances);
	return order;
}
