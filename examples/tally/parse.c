// Recursive descent for statements, precedence climbing for expressions.
#include "tally.h"

static struct expr *parse_expr(struct scanner *scanner, int floor);

static bool accept(struct scanner *scanner, enum token token)
{
	if (scanner->token != token)
		return false;
	advance(scanner);
	return true;
}

static struct value expect(struct scanner *scanner, enum token token)
{
	struct value value = scanner->value;
	if (!accept(scanner, token))
		fail("syntax error before \"%.20s\"", scanner->cursor);
	return value;
}

static struct expr *new_expr(enum node node, enum token op, struct expr *left, struct expr *right)
{
	struct expr *expr = scratch_alloc(sizeof(*expr));
	*expr = (struct expr){.node = node, .op = op, .left = left, .right = right};
	return expr;
}

static int precedence(enum token op)
{
	switch (op) {
	case T_OR:
		return 1;
	case T_AND:
		return 2;
	case T_EQ:
	case T_NE:
	case T_LT:
	case T_LE:
	case T_GT:
	case T_GE:
	case T_IS:
	case T_LIKE:
		return 3;
	case T_PLUS:
	case T_MINUS:
		return 4;
	case T_STAR:
	case T_SLASH:
	case T_PERCENT:
		return 5;
	case T_CONCAT:
		return 6;
	default:
		return 0;
	}
}

static struct expr *parse_operand(struct scanner *scanner)
{
	if (accept(scanner, T_NOT))
		return new_expr(NODE_UNARY, T_NOT, parse_expr(scanner, precedence(T_AND)), NULL);
	if (accept(scanner, T_MINUS))
		return new_expr(NODE_UNARY, T_MINUS, parse_operand(scanner), NULL);
	if (accept(scanner, T_OPEN)) {
		struct expr *inner = parse_expr(scanner, 0);
		expect(scanner, T_CLOSE);
		return inner;
	}
	struct expr *expr = new_expr(NODE_LITERAL, T_END, NULL, NULL);
	if (accept(scanner, T_NULL))
		return expr;
	if (scanner->token == T_LITERAL) {
		expr->value = expect(scanner, T_LITERAL);
		return expr;
	}
	expr->node = NODE_COLUMN;
	expr->value = expect(scanner, T_NAME);
	if (accept(scanner, T_OPEN)) {
		expr->node = NODE_CALL;
		expr->left = parse_expr(scanner, 0);
		if (accept(scanner, T_COMMA))
			expr->right = parse_expr(scanner, 0);
		expect(scanner, T_CLOSE);
	}
	return expr;
}

static struct expr *parse_expr(struct scanner *scanner, int floor)
{
	struct expr *left = parse_operand(scanner);
	while (precedence(scanner->token) > floor) {
		enum token op = scanner->token;
		advance(scanner);
		left = new_expr(NODE_BINARY, op, left, parse_expr(scanner, precedence(op)));
	}
	return left;
}

// A list of names, of expressions, or of `name = expression`.
static void parse_list(struct scanner *scanner, struct statement *statement, bool names, bool exprs)
{
	do {
		if (statement->count == MAX_COLUMNS)
			fail("too many columns");
		if (names)
			statement->names[statement->count] = expect(scanner, T_NAME).text;
		if (names && exprs)
			expect(scanner, T_EQ);
		if (exprs)
			statement->exprs[statement->count] = parse_expr(scanner, 0);
		statement->count++;
	} while (accept(scanner, T_COMMA));
}

static int64_t parse_bounded(struct scanner *scanner, int64_t most)
{
	struct value value = expect(scanner, T_LITERAL);
	if (value.type != TYPE_INTEGER || value.integer > most)
		fail("%s is out of range", as_text(value));
	return value.integer;
}

static void parse_clauses(struct scanner *scanner, struct statement *statement)
{
	if (accept(scanner, T_WHERE))
		statement->where = parse_expr(scanner, 0);
	if (statement->verb != T_SELECT)
		return;
	if (accept(scanner, T_GROUP)) {
		expect(scanner, T_BY);
		statement->group = parse_expr(scanner, 0);
	}
	if (accept(scanner, T_ORDER)) {
		expect(scanner, T_BY);
		statement->order = (int)parse_bounded(scanner, statement->count);
		statement->descending = accept(scanner, T_DESC);
	}
	if (accept(scanner, T_LIMIT))
		statement->limit = parse_bounded(scanner, INT64_MAX);
}

void parse(const char *text, struct statement *statement)
{
	struct scanner scanner = {.cursor = text};
	advance(&scanner);
	*statement = (struct statement){.verb = scanner.token, .limit = INT64_MAX};
	if (accept(&scanner, T_CREATE)) {
		expect(&scanner, T_TABLE);
		statement->table = expect(&scanner, T_NAME).text;
		expect(&scanner, T_OPEN);
		parse_list(&scanner, statement, true, false);
		expect(&scanner, T_CLOSE);
	} else if (accept(&scanner, T_INSERT)) {
		expect(&scanner, T_INTO);
		statement->table = expect(&scanner, T_NAME).text;
		expect(&scanner, T_VALUES);
		expect(&scanner, T_OPEN);
		parse_list(&scanner, statement, false, true);
		expect(&scanner, T_CLOSE);
	} else if (accept(&scanner, T_UPDATE)) {
		statement->table = expect(&scanner, T_NAME).text;
		expect(&scanner, T_SET);
		parse_list(&scanner, statement, true, true);
		parse_clauses(&scanner, statement);
	} else {
		if (!accept(&scanner, T_DELETE)) {
			expect(&scanner, T_SELECT);
			parse_list(&scanner, statement, false, true);
		}
		expect(&scanner, T_FROM);
		statement->table = expect(&scanner, T_NAME).text;
		parse_clauses(&scanner, statement);
	}
	expect(&scanner, T_END);
}
