// Binds a statement and runs it.
#include "tally.h"

static void run_insert(const struct statement *statement, struct table *table)
{
	if (statement->count != table->width)
		fail("%s has %d columns", table->name, table->width);
	struct value *row = append_row(table);
	for (int i = 0; i < table->width; i++)
		store(&row[i], eval(statement->exprs[i], NULL));
}

static void run_update(const struct statement *statement, struct table *table)
{
	int targets[MAX_COLUMNS];
	for (int i = 0; i < statement->count; i++)
		targets[i] = find_column(table, statement->names[i]);
	for (size_t r = 0; r < table->rows; r++) {
		struct value *row = table_row(table, r);
		if (!passes(statement->where, row))
			continue;
		for (int i = 0; i < statement->count; i++)
			store(&row[targets[i]], eval(statement->exprs[i], row));
	}
}

static void run_delete(const struct statement *statement, struct table *table)
{
	for (size_t r = table->rows; r-- > 0;) {
		if (passes(statement->where, table_row(table, r)))
			remove_row(table, r);
	}
}

void execute(struct statement *statement)
{
	if (statement->verb == T_CREATE) {
		create_table(statement->table, statement->names, statement->count);
		return;
	}
	struct table *table = find_table(statement->table);
	for (int i = 0; i < statement->count; i++)
		bind(statement->exprs[i], statement->verb == T_INSERT ? NULL : table);
	bind(statement->where, table);
	bind(statement->group, table);

	if (statement->verb == T_INSERT)
		run_insert(statement, table);
	else if (statement->verb == T_UPDATE)
		run_update(statement, table);
	else if (statement->verb == T_DELETE)
		run_delete(statement, table);
	else
		run_select(statement, table);
}
