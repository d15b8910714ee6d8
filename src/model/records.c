#include "model/records.h"

#include <stdlib.h>

static bool same_location(const struct rk_location *a, const struct rk_location *b)
{
	return a->offset == b->offset && a->name == b->name && a->is_symbol == b->is_symbol;
}

// The key under which the record is or would be indexed: a hash, stepped past any collision.
static inline uint64_t index_key(const rk_record_list *list, const struct rk_map *index,
				 const struct rk_record *record, uint32_t *id)
{
	uint64_t key =
		rk_mix(rk_mix(rk_pair(record->from.name, record->to.name), record->from.offset),
		       record->to.offset);
	while ((*id = rk_map_get(index, key)) != RK_NONE &&
	       !(same_location(&list->data[*id].from, &record->from) &&
		 same_location(&list->data[*id].to, &record->to)))
		key++;
	return key;
}

// Returns the record's place in the list. `guess` is tried before the index.
static uint32_t tally(struct rk_arena *arena, rk_record_list *list, struct rk_map *index,
		      const struct rk_record *record, uint32_t guess)
{
	uint32_t id = guess;
	if (id >= list->len || !same_location(&list->data[id].from, &record->from) ||
	    !same_location(&list->data[id].to, &record->to)) {
		uint64_t key = index_key(list, index, record, &id);
		if (id == RK_NONE) {
			rk_push(arena, list, *record);
			return rk_map_add(arena, index, key, list->len - 1);
		}
	}
	struct rk_record *known = &list->data[id];
	known->count = rk_count_add(known->count, record->count);
	known->mispredicts = rk_count_add(known->mispredicts, record->mispredicts);
	return id;
}

void rk_record_tally(struct rk_arena *arena, rk_record_list *list, struct rk_map *index,
		     const struct rk_record *record)
{
	tally(arena, list, index, record, RK_NONE);
}

// Profiles of one program mostly list their records in the same order.
static void add_list(struct rk_arena *arena, rk_record_list *list, struct rk_map *index,
		     const rk_record_list *more, const uint32_t *names, uint64_t weight,
		     bool has_targets)
{
	uint32_t last = RK_NONE;
	rk_each (given, more) {
		struct rk_record record = *given;
		record.from.name = names[record.from.name];
		record.to.name = has_targets ? names[record.to.name] : 0;
		record.count = rk_count_times(record.count, weight);
		record.mispredicts = rk_count_times(record.mispredicts, weight);
		last = tally(arena, list, index, &record, last + 1);
	}
}

void rk_sum_add(struct rk_arena *arena, struct rk_sum *sum, const struct rk_records *more,
		uint64_t weight)
{
	struct rk_records *total = &sum->records;
	if (!total->list.len && (more->list.len || !total->memory.len)) {
		total->path = more->path;
		total->placing = more->placing;
		total->samples = more->samples;
		total->event = more->event ? rk_str_dup(arena, rk_str(more->event)) : NULL;
	}
	total->from_stacks |= more->from_stacks;
	RK_SCRATCH scratch = {0};
	uint32_t *names = rk_arena_ids(&scratch, more->names.text.len);
	for (uint32_t i = 0; i < more->names.text.len; i++)
		names[i] = rk_strings_add(arena, &total->names, rk_str(more->names.text.data[i]));
	add_list(arena, &total->list, &sum->by_branch, &more->list, names, weight, !more->samples);
	add_list(arena, &total->memory, &sum->by_access, &more->memory, names, weight, true);
	add_list(arena, &total->runs, &sum->by_run, &more->runs, names, weight, true);
	add_list(arena, &total->returns, &sum->by_return, &more->returns, names, weight, true);
}

// Without a period, and without modifiers such as ":u".
static struct rk_str event_name(const struct rk_records *records)
{
	const char *period = strstr(records->event, "/period=");
	return (struct rk_str){records->event, period ? (size_t)(period - records->event)
						      : strcspn(records->event, ":")};
}

struct rk_error *rk_records_require_alike(const struct rk_records *a, const struct rk_records *b)
{
	if (!a->list.len || !b->list.len)
		return NULL;
	if (a->samples != b->samples)
		return rk_error_new(
			"%s holds plain samples and %s holds branch counts, which do not "
			"mix; 'rekindle convert --binary BIN' turns samples into branch "
			"counts",
			(a->samples ? a : b)->path, (a->samples ? b : a)->path);
	if (a->placing != b->placing &&
	    (a->placing == RK_AT_ADDRESSES || b->placing == RK_AT_ADDRESSES))
		return rk_error_new(
			"%s and %s do not mix as they are: one holds addresses, the other "
			"symbols; give --binary BIN",
			a->path, b->path);
	if (a->placing != b->placing)
		return rk_error_new("%s and %s do not mix as they are: one names instructions, the "
				    "other only blocks (YAML, or a profile taken after BOLT); give "
				    "--binary BIN",
				    a->path, b->path);
	if (a->samples && a->event && b->event && !rk_str_equal(event_name(a), event_name(b)))
		return rk_error_new(
			"%s holds samples of %.*s and %s holds samples of %.*s, which do "
			"not mix",
			a->path, RK_STR_ARG(event_name(a)), b->path, RK_STR_ARG(event_name(b)));
	return NULL;
}

struct rk_error *rk_records_require_offsets(const struct rk_records *records)
{
	if (records->placing == RK_AT_BLOCK_NUMBERS)
		return rk_error_new("%s: its block hashes hold no offsets, so the blocks cannot be "
				    "found; write it again with 'llvm-bolt BIN -data FILE -o "
				    "/dev/null -w OUT' from BOLT 19 or later",
				    records->path);
	if (records->placing == RK_AT_COUNTERS)
		return rk_error_new(
			"%s holds counters, which only their binary explains; give --binary BIN",
			records->path);
	if (records->placing == RK_AT_ADDRESSES)
		return rk_error_new("%s holds addresses, not symbols; give --binary BIN",
				    records->path);
	for (uint32_t r = 0; records->placing == RK_AT_BLOCKS && r < records->list.len; r++)
		if (records->list.data[r].to.is_symbol && rk_high(records->list.data[r].to.offset))
			return rk_error_new(
				"%s names some blocks only by number; give --binary BIN",
				records->path);
	return NULL;
}

static int compare_locations(const struct rk_location *a, const struct rk_location *b,
			     const struct rk_strings *names)
{
	if (a->name != b->name)
		return strcmp(names->text.data[a->name], names->text.data[b->name]);
	return a->offset != b->offset ? RK_COMPARE(a->offset, b->offset)
				      : RK_COMPARE(a->is_symbol, b->is_symbol);
}

static int compare_records(const void *left, const void *right, void *names)
{
	const struct rk_record *a = left, *b = right;
	int order = compare_locations(&a->from, &b->from, names);
	return order ? order : compare_locations(&a->to, &b->to, names);
}

void rk_records_sort(struct rk_records *records)
{
	rk_record_list *lists[] = {&records->list, &records->memory, &records->runs,
				   &records->returns};
	for (size_t i = 0; i < RK_LENGTH(lists); i++)
		if (lists[i]->len)
			qsort_r(lists[i]->data, lists[i]->len, sizeof(struct rk_record),
				compare_records, &records->names);
}
