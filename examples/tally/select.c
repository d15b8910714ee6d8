// SELECT: filter, group, sort and print.
#include <stdio.h>

#include "tally.h"

enum {
	NUM_BUCKETS = 16
};

struct result {
	struct result *next, *next_in_bucket;
	struct value key;
	struct accumulator columns[];
};

struct results {
	struct result *first, **end, *buckets[NUM_BUCKETS];
};

static struct result *add_result(struct results *results, int width)
{
	struct result *result = scratch_alloc(sizeof(*result) + width * sizeof(struct accumulator));
	*results->end = result;
	results->end = &result->next;
	return result;
}

static struct result *find_group(struct results *results, int width, struct value key)
{
	struct result **link = &results->buckets[hash(key) % NUM_BUCKETS];
	while (*link && compare((*link)->key, key) != 0)
		link = &(*link)->next_in_bucket;
	if (!*link) {
		*link = add_result(results, width);
		(*link)->key = key;
	}
	return *link;
}

static struct value column_value(const struct statement *statement, const struct result *result,
				 int column)
{
	const struct expr *expr = statement->exprs[column];
	if (expr->node == NODE_AGGREGATE)
		return accumulated(expr->index, &result->columns[column]);
	return result->columns[column].value;
}

static bool precedes(const struct statement *statement, const struct result *a,
		     const struct result *b)
{
	int column = statement->order - 1;
	int order = compare(column_value(statement, a, column), column_value(statement, b, column));
	return statement->descending ? order > 0 : order < 0;
}

static struct result *sort(const struct statement *statement, struct result *unsorted)
{
	struct result *sorted = NULL;
	while (unsorted) {
		struct result *result = unsorted, **link = &sorted;
		unsorted = result->next;
		while (*link && !precedes(statement, result, *link))
			link = &(*link)->next;
		result->next = *link;
		*link = result;
	}
	return sorted;
}

static void print_result(const struct statement *statement, const struct result *result)
{
	for (int i = 0; i < statement->count; i++) {
		for (const char *c = as_text(column_value(statement, result, i)); *c; c++)
			putchar_unlocked(*c);
		putchar_unlocked(i + 1 < statement->count ? '|' : '\n');
	}
}

void run_select(struct statement *statement, const struct table *table)
{
	struct results results = {.end = &results.first};
	bool grouped = statement->group;
	for (int i = 0; i < statement->count; i++)
		grouped |= statement->exprs[i]->node == NODE_AGGREGATE;
	if (grouped && !statement->group)
		find_group(&results, statement->count, NULL_VALUE);

	for (size_t r = 0; r < table->rows; r++) {
		const struct value *row = table_row(table, r);
		if (!passes(statement->where, row))
			continue;
		struct result *result = grouped ? find_group(&results, statement->count,
							     eval(statement->group, row))
						: add_result(&results, statement->count);
		for (int i = 0; i < statement->count; i++) {
			const struct expr *expr = statement->exprs[i];
			if (expr->node == NODE_AGGREGATE)
				accumulate(expr->index, &result->columns[i], eval(expr->left, row));
			else
				result->columns[i].value = eval(expr, row);
		}
	}

	struct result *result = statement->order ? sort(statement, results.first) : results.first;
	for (int64_t printed = 0; result && printed < statement->limit;
	     printed++, result = result->next)
		print_result(statement, result);
}
