// The catalog and row storage. A cell owns its text.
#include <stdlib.h>
#include <string.h>

#include "tally.h"

static struct table tables[MAX_TABLES];
static int num_tables;

static char *copy_text(const char *text)
{
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.strcpy): sized to fit
	return strcpy(resize(NULL, strlen(text) + 1), text);
}

void create_table(const char *name, const char *const *columns, int width)
{
	if (num_tables == MAX_TABLES)
		fail("too many tables");
	struct table *table = &tables[num_tables++];
	table->name = copy_text(name);
	table->width = width;
	for (int i = 0; i < width; i++)
		table->columns[i] = copy_text(columns[i]);
}

struct table *find_table(const char *name)
{
	for (int i = num_tables - 1; i >= 0; i--) {
		if (compare(TEXT(tables[i].name), TEXT(name)) == 0)
			return &tables[i];
	}
	fail("no table named %s", name);
}

int find_column(const struct table *table, const char *name)
{
	for (int i = 0; table && i < table->width; i++) {
		if (compare(TEXT(table->columns[i]), TEXT(name)) == 0)
			return i;
	}
	fail("no column named %s", name);
}

struct value *table_row(const struct table *table, size_t row)
{
	return table->cells + row * table->width;
}

struct value *append_row(struct table *table)
{
	size_t row_size = table->width * sizeof(struct value);
	if (table->rows == table->capacity) {
		table->capacity = 2 * table->capacity + 4;
		table->cells = resize(table->cells, table->capacity * row_size);
	}
	return memset(table_row(table, table->rows++), 0, row_size);
}

// The last row takes its place.
void remove_row(struct table *table, size_t row)
{
	struct value *cells = table_row(table, row), *last = table_row(table, --table->rows);
	for (int i = 0; i < table->width; i++) {
		store(&cells[i], NULL_VALUE);
		cells[i] = last[i];
	}
}

void store(struct value *cell, struct value value)
{
	if (value.type == TYPE_TEXT)
		value.text = copy_text(value.text);
	if (cell->type == TYPE_TEXT)
		free((char *)cell->text);
	*cell = value;
}
