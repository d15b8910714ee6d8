// Tally: a small in-memory SQL engine. Each statement is scanned, parsed into a tree, bound to a
// table and run.
#ifndef TALLY_H
#define TALLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAX_COLUMNS = 12,
	MAX_TABLES = 8
};

// support.c

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *resize(void *memory, size_t size);
// Zeroed memory that lives until the end of the statement.
void *scratch_alloc(size_t size);
char *scratch_text(const char *text, size_t length);
void scratch_reset(void);

// value.c

enum type {
	TYPE_NULL,
	TYPE_INTEGER,
	TYPE_REAL,
	TYPE_TEXT
};

struct value {
	enum type type;
	union {
		int64_t integer;
		double real;
		const char *text;
	};
};

#define NULL_VALUE ((struct value){.type = TYPE_NULL})
#define INTEGER(n) ((struct value){.type = TYPE_INTEGER, .integer = (n)})
#define REAL(x) ((struct value){.type = TYPE_REAL, .real = (x)})
#define TEXT(s) ((struct value){.type = TYPE_TEXT, .text = (s)})

double as_real(struct value value);
const char *as_text(struct value value);
bool is_true(struct value value);
int compare(struct value a, struct value b);
uint32_t hash(struct value value);

// scan.c

enum token {
	T_END,
	T_NAME,
	T_LITERAL,
	T_OPEN,
	T_CLOSE,
	T_COMMA,
	T_PLUS,
	T_MINUS,
	T_STAR,
	T_SLASH,
	T_PERCENT,
	T_CONCAT,
	T_EQ,
	T_NE,
	T_LT,
	T_LE,
	T_GT,
	T_GE,
	T_AND,
	T_BY,
	T_CREATE,
	T_DELETE,
	T_DESC,
	T_FROM,
	T_GROUP,
	T_INSERT,
	T_INTO,
	T_IS,
	T_LIKE,
	T_LIMIT,
	T_NOT,
	T_NULL,
	T_OR,
	T_ORDER,
	T_SELECT,
	T_SET,
	T_TABLE,
	T_UPDATE,
	T_VALUES,
	T_WHERE,
};

struct scanner {
	const char *cursor;
	enum token token;
	struct value value; // of a T_NAME or T_LITERAL
};

void advance(struct scanner *scanner);

// parse.c

enum node {
	NODE_LITERAL,
	NODE_COLUMN,
	NODE_UNARY,
	NODE_BINARY,
	NODE_CALL,
	NODE_AGGREGATE
};

struct expr {
	enum node node;
	enum token op;
	struct value value; // the literal, or the name of a column or function
	int index;	    // of the column or function, once bound
	struct expr *left, *right;
};

struct statement {
	enum token verb;
	const char *table;
	int count; // of names, exprs or both
	const char *names[MAX_COLUMNS];
	struct expr *exprs[MAX_COLUMNS];
	struct expr *where, *group;
	int order; // one-based result column, or 0
	bool descending;
	int64_t limit;
};

void parse(const char *text, struct statement *statement);

// table.c

struct table {
	char *name, *columns[MAX_COLUMNS];
	int width;
	size_t rows, capacity;
	struct value *cells;
};

void create_table(const char *name, const char *const *columns, int width);
struct table *find_table(const char *name);
int find_column(const struct table *table, const char *name);
struct value *table_row(const struct table *table, size_t row);
struct value *append_row(struct table *table);
void remove_row(struct table *table, size_t row);
void store(struct value *cell, struct value value);

// functions.c

struct accumulator {
	int64_t count;
	struct value value;
};

void bind_function(struct expr *call);
struct value call_function(int function, struct value a, struct value b);
void accumulate(int function, struct accumulator *state, struct value value);
struct value accumulated(int function, const struct accumulator *state);

// eval.c

void bind(struct expr *expr, const struct table *table);
struct value eval(const struct expr *expr, const struct value *row);
bool passes(const struct expr *where, const struct value *row);

// select.c, execute.c

void run_select(struct statement *statement, const struct table *table);
void execute(struct statement *statement);

#endif
