// Binds names in an expression tree, and evaluates it against a row.
#include <string.h>

#include "tally.h"

void bind(struct expr *expr, const struct table *table)
{
	if (!expr)
		return;
	if (expr->node == NODE_COLUMN)
		expr->index = find_column(table, expr->value.text);
	else if (expr->node == NODE_CALL)
		bind_function(expr);
	bind(expr->left, table);
	bind(expr->right, table);
}

static bool like(const char *text, const char *pattern)
{
	for (; *pattern != '%'; text++, pattern++) {
		if (!*pattern || !*text)
			return *pattern == *text;
		if (*pattern != '_' && *pattern != *text)
			return false;
	}
	do {
		if (like(text, pattern + 1))
			return true;
	} while (*text++);
	return false;
}

static struct value concat(const char *a, const char *b)
{
	char *joined = scratch_alloc(strlen(a) + strlen(b) + 1);
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.strcpy): sized above
	strcpy(stpcpy(joined, a), b);
	return TEXT(joined);
}

static struct value arith(enum token op, struct value a, struct value b)
{
	if (a.type == TYPE_INTEGER && b.type == TYPE_INTEGER) {
		switch (op) {
		case T_PLUS:
			return INTEGER(a.integer + b.integer);
		case T_MINUS:
			return INTEGER(a.integer - b.integer);
		case T_STAR:
			return INTEGER(a.integer * b.integer);
		case T_SLASH:
			return b.integer ? INTEGER(a.integer / b.integer) : NULL_VALUE;
		default:
			return b.integer ? INTEGER(a.integer % b.integer) : NULL_VALUE;
		}
	}
	double x = as_real(a), y = as_real(b);
	switch (op) {
	case T_PLUS:
		return REAL(x + y);
	case T_MINUS:
		return REAL(x - y);
	case T_STAR:
		return REAL(x * y);
	case T_SLASH:
		return y != 0 ? REAL(x / y) : NULL_VALUE;
	default:
		fail("%% needs integers");
	}
}

static struct value eval_binary(const struct expr *expr, const struct value *row)
{
	struct value a = eval(expr->left, row);
	if (expr->op == T_AND)
		return INTEGER(is_true(a) && is_true(eval(expr->right, row)));
	if (expr->op == T_OR)
		return INTEGER(is_true(a) || is_true(eval(expr->right, row)));
	struct value b = eval(expr->right, row);
	if (expr->op == T_IS)
		return INTEGER(compare(a, b) == 0);
	if (a.type == TYPE_NULL || b.type == TYPE_NULL)
		return NULL_VALUE;
	switch (expr->op) {
	case T_EQ:
		return INTEGER(compare(a, b) == 0);
	case T_NE:
		return INTEGER(compare(a, b) != 0);
	case T_LT:
		return INTEGER(compare(a, b) < 0);
	case T_LE:
		return INTEGER(compare(a, b) <= 0);
	case T_GT:
		return INTEGER(compare(a, b) > 0);
	case T_GE:
		return INTEGER(compare(a, b) >= 0);
	case T_LIKE:
		return INTEGER(like(as_text(a), as_text(b)));
	case T_CONCAT:
		return concat(as_text(a), as_text(b));
	default:
		return arith(expr->op, a, b);
	}
}

struct value eval(const struct expr *expr, const struct value *row)
{
	if (!expr)
		return NULL_VALUE;
	switch (expr->node) {
	case NODE_LITERAL:
		return expr->value;
	case NODE_COLUMN:
		return row[expr->index];
	case NODE_UNARY: {
		struct value operand = eval(expr->left, row);
		if (operand.type == TYPE_NULL)
			return operand;
		return expr->op == T_NOT ? INTEGER(!is_true(operand))
					 : arith(T_MINUS, INTEGER(0), operand);
	}
	case NODE_BINARY:
		return eval_binary(expr, row);
	case NODE_CALL:
		return call_function(expr->index, eval(expr->left, row), eval(expr->right, row));
	default:
		fail("%s must be a whole result column", expr->value.text);
	}
}

bool passes(const struct expr *where, const struct value *row)
{
	return !where || is_true(eval(where, row));
}
