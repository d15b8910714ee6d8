#include "model/values/counts.h"

#include "base/cursor.h"

#include <inttypes.h>
#include <stdatomic.h>

static int compare_values(const void *left, const void *right)
{
	const struct rk_value_count *a = left, *b = right;
	return RK_COMPARE(a->value, b->value);
}

static int compare_counts(const void *left, const void *right)
{
	const struct rk_value_count *a = left, *b = right;
	return a->count != b->count ? RK_COMPARE(b->count, a->count) : compare_values(a, b);
}

static int compare_places(const void *left, const void *right)
{
	const struct rk_value_calls *a = left, *b = right;
	return a->function != b->function ? RK_COMPARE(a->function, b->function)
					  : RK_COMPARE(a->site, b->site);
}

// A call is counted before its values are, so they never outnumber the calls.
static bool read_stream(struct rk_arena *arena, const struct rk_value_table *table, uint64_t calls,
			uint64_t weight, struct rk_value_stream *out)
{
	out->changes = table->changes * weight;
	uint64_t left = calls;
	for (int i = 0; i < RK_TABLE_ENTRIES; i++) {
		if (table->count[i] > left)
			return false;
		left -= table->count[i];
		if (table->count[i])
			rk_push(arena, &out->top,
				(struct rk_value_count){table->value[i],
							.count = table->count[i] * weight});
	}
	return table->changes <= calls;
}

// The program may still be running, so the number of calls is read last.
static struct rk_error *read_record(struct rk_arena *arena, const char *head,
				    struct rk_cursor *cursor, uint64_t weight,
				    struct rk_value_calls *out)
{
	struct rk_value_table tables[RK_VALUE_MAX_PARAMETERS];
	uint32_t count = rk_value_num_streams(out);
	struct rk_str bytes = rk_cursor_bytes(cursor, count * sizeof(*tables));
	if (cursor->failed)
		return rk_error_new("they are cut short");
	memcpy(tables, bytes.data, bytes.len);
	atomic_thread_fence(memory_order_acquire);
	uint64_t calls;
	memcpy(&calls, head + offsetof(struct rk_value_record, calls), sizeof(calls));
	if (__builtin_mul_overflow(calls, weight, &out->calls) || out->calls > RK_COUNT_MAX)
		return rk_error_new("the number of calls is too large");
	out->streams = rk_arena_array(arena, struct rk_value_stream, count);
	for (uint32_t i = 0; i < count; i++)
		if (!read_stream(arena, &tables[i], calls, weight, &out->streams[i]))
			return rk_error_new("they hold more values than there were calls");
	return NULL;
}

struct rk_error *rk_value_counts_parse(struct rk_arena *arena, struct rk_str bytes, uint64_t weight,
				       rk_value_counts *counts)
{
	struct rk_cursor cursor = rk_cursor(bytes);
	while (rk_cursor_left(&cursor)) {
		struct rk_value_record record;
		struct rk_str head = rk_cursor_bytes(&cursor, sizeof(record));
		if (cursor.failed)
			return rk_error_new("the value tables are cut short");
		memcpy(&record, head.data, sizeof(record));
		if (!record.function && record.calls)
			return rk_error_new("damaged value tables: they belong to no function");
		if (!record.function)
			continue;
		struct rk_value_calls calls = {record.function, record.site,
					       .parameters = record.parameters};
		RK_TRY(rk_error_wrap(read_record(arena, head.data, &cursor, weight, &calls),
				     "damaged value tables of the function at 0x%" PRIx64,
				     record.function));
		if (calls.calls)
			rk_push(arena, counts, calls);
	}
	return NULL;
}

static void add_calls(struct rk_arena *arena, struct rk_value_calls *sum,
		      const struct rk_value_calls *more)
{
	sum->calls += more->calls;
	sum->runs += more->runs;
	for (uint32_t i = 0; i < rk_value_num_streams(sum); i++) {
		sum->streams[i].changes += more->streams[i].changes;
		rk_each (entry, &more->streams[i].top)
			rk_push(arena, &sum->streams[i].top, *entry);
	}
}

static void rank_values(struct rk_value_stream *stream)
{
	rk_vec_sort(&stream->top, compare_values);
	uint32_t kept = 0;
	rk_each (entry, &stream->top) {
		struct rk_value_count *last = kept ? &stream->top.data[kept - 1] : NULL;
		if (last && last->value == entry->value) {
			last->count += entry->count;
			last->runs += entry->runs;
			last->least = RK_MIN(last->least, entry->least);
		} else {
			stream->top.data[kept++] = *entry;
		}
	}
	stream->top.len = kept;
	rk_vec_sort(&stream->top, compare_counts);
}

struct rk_error *rk_value_counts_sum(struct rk_arena *arena, rk_value_counts *counts)
{
	rk_vec_sort(counts, compare_places);
	uint32_t kept = 0;
	rk_each (calls, counts) {
		struct rk_value_calls *last = kept ? &counts->data[kept - 1] : NULL;
		if (last && last->function == calls->function &&
		    last->parameters != calls->parameters)
			return rk_error_new("the value tables of the function at 0x%" PRIx64
					    " are for different parameters",
					    calls->function);
		if (!last || compare_places(last, calls) != 0)
			counts->data[kept++] = *calls;
		else if (last->calls + calls->calls > RK_COUNT_MAX)
			return rk_error_new("the function at 0x%" PRIx64
					    " has too many calls to count",
					    calls->function);
		else
			add_calls(arena, last, calls);
	}
	counts->len = kept;
	rk_each (calls, counts)
		for (uint32_t i = 0; i < rk_value_num_streams(calls); i++)
			rank_values(&calls->streams[i]);
	return NULL;
}

void rk_value_counts_close_run(rk_value_counts *counts)
{
	rk_each (calls, counts) {
		calls->runs = 1;
		for (uint32_t i = 0; i < rk_value_num_streams(calls); i++)
			rk_each (entry, &calls->streams[i].top) {
				entry->runs = 1;
				entry->least = (double)entry->count / (double)calls->calls;
			}
	}
}

struct rk_str rk_value_counts_encode(struct rk_arena *arena, const rk_value_counts *counts)
{
	size_t size = 0;
	rk_each (calls, counts)
		size += sizeof(struct rk_value_record) +
			rk_value_num_streams(calls) * sizeof(struct rk_value_table);
	char *bytes = rk_arena_array(arena, char, size), *at = bytes;
	rk_each (calls, counts) {
		struct rk_value_record record = {.function = calls->function,
						 .site = calls->site,
						 .parameters = calls->parameters,
						 .calls = calls->calls};
		at = mempcpy(at, &record, sizeof(record));
		for (uint32_t i = 0; i < rk_value_num_streams(calls); i++) {
			const struct rk_value_stream *stream = &calls->streams[i];
			struct rk_value_table table = {.changes = stream->changes};
			for (uint32_t k = 0; k < RK_MIN(stream->top.len, RK_TABLE_ENTRIES); k++) {
				table.value[k] = stream->top.data[k].value;
				table.count[k] = stream->top.data[k].count;
			}
			at = mempcpy(at, &table, sizeof(table));
		}
	}
	return (struct rk_str){bytes, size};
}
