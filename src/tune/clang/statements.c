// Turns the statements of a loop nest into nodes, and notes where each loop stands in the text.
#include "tune/clang/reader.h"

#include <ctype.h>

enum {
	FEW_ROUNDS = 16 // gcc's limit for unrolling a loop in full
};

static struct rk_source_node *node_at(struct rk_syntax *syntax, uint32_t node)
{
	return &syntax->out->stream.nodes.data[node];
}

static uint32_t open_node(struct rk_syntax *syntax, enum rk_node_type type)
{
	struct rk_stream *stream = &syntax->out->stream;
	rk_push(syntax->arena, &stream->nodes,
		(struct rk_source_node){type, stream->nodes.len + 1,
					.first_operand = stream->operands.len});
	if (type != RK_NODE_ASSIGNMENT)
		syntax->compound = type == RK_NODE_COMPOUND ? stream->nodes.len - 1 : RK_NONE;
	return stream->nodes.len - 1;
}

static void close_structure(struct rk_syntax *syntax, uint32_t node)
{
	node_at(syntax, node)->end = syntax->out->stream.nodes.len;
	syntax->compound = RK_NONE;
}

static uint32_t read_simple(struct rk_syntax *syntax, CXCursor cursor)
{
	if (syntax->compound == RK_NONE)
		open_node(syntax, RK_NODE_COMPOUND);
	uint32_t node = open_node(syntax, RK_NODE_ASSIGNMENT);
	node_at(syntax, syntax->compound)->end = node + 1;
	rk_read_expression(syntax, cursor, false);
	return node;
}

static void read_jump(struct rk_syntax *syntax, CXCursor cursor, bool leaves)
{
	uint32_t node = read_simple(syntax, cursor);
	node_at(syntax, node)->operators[RK_COST_BRANCH]++;
	node_at(syntax, node)->traits |= leaves ? RK_TRAIT_LEAVES : 0;
}

static void read_with_breaks(struct rk_syntax *syntax, CXCursor body, bool break_leaves)
{
	bool outer = syntax->break_leaves;
	syntax->break_leaves = break_leaves;
	rk_read_statement(syntax, body);
	syntax->break_leaves = outer;
}

// The test is the first expression. C++ may put declarations before it.
static void read_choice(struct rk_syntax *syntax, CXCursor cursor, const rk_cursors *children)
{
	bool is_switch = cursor.kind == CXCursor_SwitchStmt;
	uint32_t node = open_node(syntax, is_switch ? RK_NODE_SWITCH : RK_NODE_CONDITION), next = 0;
	node_at(syntax, node)->operators[RK_COST_BRANCH]++;
	for (bool tested = false; !tested && next + 1 < children->len; next++) {
		rk_read_expression(syntax, children->data[next], false);
		tested = clang_isExpression(children->data[next].kind);
	}
	for (uint32_t i = next; i < children->len; i++) {
		if (i > next)
			node = open_node(syntax, RK_NODE_ELSE);
		read_with_breaks(syntax, children->data[i], syntax->break_leaves && !is_switch);
		close_structure(syntax, node);
	}
}

struct loop_parts {
	CXCursor start, test, step, body;
};

// libclang lists only the parts of a `for` that are there, so its semicolons tell which they are.
static void split_for(struct rk_syntax *syntax, uint32_t keyword, const rk_cursors *children,
		      struct loop_parts *parts)
{
	CXCursor *slots[] = {&parts->start, &parts->test, &parts->step};
	uint32_t semicolons[2] = {0}, found = 0;
	int depth = 0;
	for (uint32_t t = keyword + 1; keyword != RK_NONE && t < syntax->tokens.len && found < 2;
	     t++) {
		struct rk_str text = syntax->tokens.data[t].text;
		if (!(depth += rk_str_is(text, "(") - rk_str_is(text, ")")))
			break;
		if (depth == 1 && rk_str_is(text, ";"))
			semicolons[found++] = syntax->tokens.data[t].offset;
	}
	for (uint32_t i = 0; i + 1 < children->len; i++) {
		uint32_t offset = rk_cursor_offset(syntax, children->data[i], NULL);
		uint32_t slot = (uint32_t)(offset > semicolons[0]) + (offset > semicolons[1]);
		*slots[found == 2 ? slot : RK_MIN(i, 2)] = children->data[i];
	}
}

static struct loop_parts parts_of(struct rk_syntax *syntax, CXCursor cursor, uint32_t keyword,
				  const rk_cursors *children)
{
	CXCursor none = clang_getNullCursor();
	struct loop_parts parts = {none, none, none, *rk_last(children)};
	if (cursor.kind == CXCursor_ForStmt)
		split_for(syntax, keyword, children, &parts);
	else if (cursor.kind == CXCursor_DoStmt)
		parts.test = parts.body, parts.body = children->data[0];
	else if (cursor.kind == CXCursor_WhileStmt)
		parts.test = children->data[0];
	return parts;
}

// Of `i = 3`, `int i = 3` or `i < 3`.
static bool ends_in_constant(struct rk_syntax *syntax, CXCursor cursor, long long *out)
{
	if (clang_Cursor_isNull(cursor))
		return false;
	rk_cursors children = rk_cursor_children(syntax, rk_cursor_strip(syntax, cursor));
	return children.len && rk_cursor_constant(*rk_last(&children), out) && *out > INT32_MIN &&
	       *out < INT32_MAX;
}

static bool has_few_rounds(struct rk_syntax *syntax, const struct loop_parts *parts)
{
	long long first, last = 0;
	if (clang_Cursor_isNull(parts->test) || !ends_in_constant(syntax, parts->start, &first))
		return false;
	bool counts_down = rk_cursor_strip(syntax, parts->test).kind == CXCursor_UnaryOperator;
	return (counts_down || ends_in_constant(syntax, parts->test, &last)) && last != first &&
	       last - first <= FEW_ROUNDS && first - last <= FEW_ROUNDS;
}

static bool is_directive(const struct rk_c_token *token, const char *prefix)
{
	return token->in_directive && rk_str_is(token->text, "#") &&
	       rk_str_starts(token[1].text, prefix);
}

// From the `#` of an #else or #elif, to that of its #if.
static uint32_t start_of_conditional(const struct rk_c_token *tokens, uint32_t t)
{
	for (int depth = 1; t && depth;) {
		t--;
		depth += is_directive(&tokens[t], "endif") - is_directive(&tokens[t], "if");
	}
	return t;
}

// From a closing parenthesis, to the token before the opening one.
static uint32_t before_parentheses(const struct rk_c_token *tokens, uint32_t t)
{
	int depth = 0;
	do
		depth += rk_str_is(tokens[t].text, ")") - rk_str_is(tokens[t].text, "(");
	while (t && (t--, depth));
	return t;
}

// A pragma may be one that this parse skipped, or hide in a macro just before the loop.
static bool follows_pragma(const struct rk_syntax *syntax, uint32_t keyword)
{
	const struct rk_c_token *tokens = syntax->tokens.data;
	uint32_t t = keyword;
	while (t && tokens[t - 1].in_directive) {
		if (rk_str_is(tokens[--t].text, "pragma"))
			return true;
		if (is_directive(&tokens[t], "el"))
			t = start_of_conditional(tokens, t);
	}
	if (!t--)
		return false;
	const struct rk_c_token *before =
		&tokens[rk_str_is(tokens[t].text, ")") ? before_parentheses(tokens, t) : t];
	if (rk_str_among(before->text, "else do if constexpr for while switch"))
		return false;
	// A macro that is itself a loop has this one as its body.
	if (syntax->out->loops.len && rk_last(&syntax->out->loops)->offset == before->offset)
		return false;
	return isalpha((unsigned char)before->text.data[0]) || before->text.data[0] == '_';
}

static uint32_t keyword_at(const struct rk_syntax *syntax, uint32_t offset)
{
	uint32_t t = rk_token_at(syntax, offset);
	return t != RK_NONE && rk_str_among(syntax->tokens.data[t].text, "for while do") ? t
											 : RK_NONE;
}

// A test that reads an element at a moving place, or that branches, is not a count.
static void read_loop_header(struct rk_syntax *syntax, CXCursor cursor,
			     const struct loop_parts *parts, struct rk_loop *loop)
{
	bool over_range = cursor.kind == CXCursor_CXXForRangeStmt;
	bool has_test = !clang_Cursor_isNull(parts->test);
	if (has_test)
		rk_read_expression(syntax, parts->test, true);
	struct rk_source_node *node = node_at(syntax, loop->node);
	loop->simple_test = over_range || (has_test && !node->operators[RK_COST_BRANCH]);
	bool counted = loop->simple_test;
	rk_cursors pending = {0};
	if (has_test)
		rk_push(syntax->scratch, &pending, parts->test);
	while (counted && pending.len) {
		CXCursor part = pending.data[--pending.len];
		counted = part.kind != CXCursor_ArraySubscriptExpr &&
			  (part.kind != CXCursor_UnaryOperator ||
			   strcmp(rk_cursor_operator(syntax, part), "*") != 0);
		rk_cursors children = rk_cursor_children(syntax, part);
		rk_each (child, &children)
			rk_push(syntax->scratch, &pending, *child);
	}
	node->traits |= counted ? 0 : RK_TRAIT_LEAVES;
	node->operators[RK_COST_BRANCH]++;
	node->operators[RK_COST_COMPARE] += over_range;
	node->operators[RK_COST_ARITHMETIC] += over_range;
	if (!clang_Cursor_isNull(parts->step))
		rk_read_expression(syntax, parts->step, true);
}

// `starts_text`: it is not in the midst of a macro.
static void read_loop(struct rk_syntax *syntax, CXCursor cursor, const rk_cursors *children,
		      bool starts_text)
{
	struct rk_loop_file *file = syntax->out;
	struct rk_loop loop = {.node = open_node(syntax, RK_NODE_LOOP),
			       .function = file->functions.len - 1};
	loop.offset = rk_cursor_offset(syntax, cursor, &loop.line);
	loop.span = rk_cursor_numbered_lines(cursor);
	uint32_t keyword = keyword_at(syntax, loop.offset), index = file->loops.len;
	struct loop_parts parts = parts_of(syntax, cursor, keyword, children);
	bool was_under = syntax->under_options, was_unfit = syntax->unfit;
	uint32_t first = starts_text ? rk_token_at(syntax, loop.offset) : keyword;
	loop.has_place =
		first != RK_NONE && (first == keyword || rk_macro_is_always_a_loop(syntax, first));
	syntax->under_options |= first != RK_NONE && follows_pragma(syntax, first);
	syntax->unfit = false;
	read_loop_header(syntax, cursor, &parts, &loop);
	rk_push(syntax->arena, &file->loops, loop);
	if (cursor.kind == CXCursor_CXXForRangeStmt)
		read_simple(syntax, children->data[0]);
	read_with_breaks(syntax, parts.body, true);
	close_structure(syntax, loop.node);

	loop.end = file->loops.len;
	bool has_options = syntax->under_options;
	for (uint32_t inner = index + 1; inner < loop.end; inner++)
		has_options |= file->loops.data[inner].obstacle == RK_HAS_OPTIONS;
	if (has_options)
		loop.obstacle = RK_HAS_OPTIONS;
	else if (keyword == RK_NONE)
		loop.obstacle = RK_IN_MACRO;
	else if (syntax->unfit)
		loop.obstacle = RK_NOT_A_STREAM;
	else if (loop.end == index + 1 && has_few_rounds(syntax, &parts))
		loop.obstacle = RK_FEW_ROUNDS;
	file->loops.data[index] = loop;
	syntax->under_options = was_under;
	syntax->unfit |= was_unfit;
}

bool rk_cursor_is_loop(CXCursor cursor)
{
	return cursor.kind == CXCursor_ForStmt || cursor.kind == CXCursor_WhileStmt ||
	       cursor.kind == CXCursor_DoStmt || cursor.kind == CXCursor_CXXForRangeStmt;
}

bool rk_cursor_runs_once(struct rk_syntax *syntax, CXCursor cursor)
{
	if (cursor.kind != CXCursor_DoStmt)
		return false;
	rk_cursors children = rk_cursor_children(syntax, cursor);
	long long test;
	return children.len == 2 && rk_cursor_constant(children.data[1], &test) && !test;
}

static void read_by_kind(struct rk_syntax *syntax, CXCursor cursor, const rk_cursors *children)
{
	bool was_under = syntax->under_options;
	switch (cursor.kind) {
	case CXCursor_UnexposedStmt: // one with attributes or a pragma
		syntax->under_options |= children->len && rk_cursor_is_loop(*rk_last(children));
		__attribute__((fallthrough));
	case CXCursor_CompoundStmt:
		rk_each (child, children)
			rk_read_statement(syntax, *child);
		syntax->under_options = was_under;
		break;
	case CXCursor_CaseStmt:
	case CXCursor_DefaultStmt:
	case CXCursor_LabelStmt:
		if (children->len)
			rk_read_statement(syntax, *rk_last(children));
		break;
	case CXCursor_IfStmt:
	case CXCursor_SwitchStmt:
		read_choice(syntax, cursor, children);
		break;
	case CXCursor_DeclStmt:
		rk_each (child, children)
			if (child->kind == CXCursor_VarDecl &&
			    !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(*child)))
				read_simple(syntax, *child);
		break;
	case CXCursor_BreakStmt:
	case CXCursor_ContinueStmt:
		read_jump(syntax, cursor,
			  cursor.kind == CXCursor_BreakStmt && syntax->break_leaves);
		break;
	case CXCursor_GotoStmt:
	case CXCursor_IndirectGotoStmt:
	case CXCursor_ReturnStmt:
		read_jump(syntax, cursor, true);
		break;
	case CXCursor_NullStmt:
		break;
	default:
		read_simple(syntax, cursor);
	}
}

void rk_read_statement(struct rk_syntax *syntax, CXCursor cursor)
{
	if (syntax->depth >= RK_MAX_SYNTAX_DEPTH) {
		syntax->unfit = true;
		return;
	}
	syntax->depth++;
	rk_cursors children = rk_cursor_children(syntax, cursor);
	uint32_t before = syntax->last_start;
	syntax->last_start = rk_cursor_offset(syntax, cursor, NULL);
	if (!rk_cursor_is_loop(cursor) || !children.len)
		read_by_kind(syntax, cursor, &children);
	else if (rk_cursor_runs_once(syntax, cursor))
		read_with_breaks(syntax, children.data[0], false);
	else
		read_loop(syntax, cursor, &children, syntax->last_start != before);
	syntax->depth--;
}
