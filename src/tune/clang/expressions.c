// Counts the operands and operators of an expression. Constants are neither.
#include "tune/clang/reader.h"

static struct rk_source_node *node_of(struct rk_syntax *syntax)
{
	return rk_last(&syntax->out->stream.nodes);
}

static void count(struct rk_syntax *syntax, enum rk_cost_class operation)
{
	node_of(syntax)->operators[operation]++;
}

static void add_operand(struct rk_syntax *syntax, struct rk_node_operand operand)
{
	rk_push(syntax->arena, &syntax->out->stream.operands, operand);
	node_of(syntax)->num_operands++;
}

static enum CXTypeKind type_of(CXCursor cursor)
{
	return clang_getCanonicalType(clang_getCursorType(cursor)).kind;
}

// A type that depends on a template's parameter may turn out to be one.
static bool is_floating(CXCursor cursor)
{
	switch (type_of(cursor)) {
	case CXType_Half:
	case CXType_Float16:
	case CXType_Float:
	case CXType_Double:
	case CXType_LongDouble:
	case CXType_Float128:
	case CXType_Complex:
	case CXType_Vector:
	case CXType_ExtVector:
	case CXType_Dependent:
	case CXType_Unexposed:
		return true;
	default:
		return false;
	}
}

CXCursor rk_cursor_strip(struct rk_syntax *syntax, CXCursor cursor)
{
	while (cursor.kind == CXCursor_ParenExpr || cursor.kind == CXCursor_UnexposedExpr) {
		rk_cursors children = rk_cursor_children(syntax, cursor);
		if (children.len != 1)
			break;
		cursor = children.data[0];
	}
	return cursor;
}

static uint32_t variable_id(struct rk_syntax *syntax, CXCursor declaration)
{
	return rk_map_number(syntax->scratch, &syntax->variables, (uintptr_t)declaration.data[0]);
}

// The variable that an expression names, or RK_NONE.
static uint32_t variable_of(struct rk_syntax *syntax, CXCursor cursor)
{
	if (cursor.kind != CXCursor_DeclRefExpr)
		return RK_NONE;
	CXCursor declaration = clang_getCursorReferenced(cursor);
	return declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl
		       ? variable_id(syntax, declaration)
		       : RK_NONE;
}

// `spellings` has a space before and after each.
static bool is_one_of(struct rk_syntax *syntax, const char *spelling, const char *spellings)
{
	return strstr(spellings, rk_format(syntax->scratch, " %s ", spelling));
}

static bool is_element(struct rk_syntax *syntax, CXCursor cursor)
{
	return cursor.kind == CXCursor_ArraySubscriptExpr ||
	       (cursor.kind == CXCursor_MemberRefExpr &&
		clang_getCursorReferenced(cursor).kind != CXCursor_CXXMethod) ||
	       (cursor.kind == CXCursor_UnaryOperator &&
		strcmp(rk_cursor_operator(syntax, cursor), "*") == 0);
}

static void read_children(struct rk_syntax *syntax, CXCursor cursor, bool in_header)
{
	rk_cursors children = rk_cursor_children(syntax, cursor);
	rk_each (child, &children)
		rk_read_expression(syntax, *child, in_header);
}

static enum rk_cost_class operation_of(struct rk_syntax *syntax, CXCursor cursor)
{
	static const struct {
		const char *spellings;
		enum rk_cost_class operation;
	} operations[] = {
		{" * *= ", RK_COST_MULTIPLY},
		{" / /= % %= ", RK_COST_DIVIDE},
		{" + += - -= ", RK_COST_ARITHMETIC},
		{" << <<= >> >>= ", RK_COST_SHIFT},
		{" <=> < > <= >= == != ", RK_COST_COMPARE},
		{" && || ", RK_COST_BRANCH},
		{" = ", RK_COST_MOVE},
	};
	const char *spelling = rk_cursor_operator(syntax, cursor);
	enum rk_cost_class operation = RK_COST_LOGICAL;
	for (size_t i = 0; i < RK_LENGTH(operations); i++)
		if (is_one_of(syntax, spelling, operations[i].spellings))
			operation = operations[i].operation;
	return operation == RK_COST_ARITHMETIC && is_floating(cursor) ? RK_COST_FLOAT_ADD
								      : operation;
}

static void read_assignment(struct rk_syntax *syntax, CXCursor cursor, const rk_cursors *sides,
			    bool in_header)
{
	CXCursor target = rk_cursor_strip(syntax, sides->data[0]);
	uint32_t variable = variable_of(syntax, target);
	bool updates = cursor.kind == CXCursor_CompoundAssignOperator;
	rk_read_expression(syntax, sides->data[1], in_header);
	if (variable == RK_NONE)
		read_children(syntax, target, in_header);
	if (updates)
		add_operand(syntax, (struct rk_node_operand){.variable = variable});
	bool steps = updates && operation_of(syntax, cursor) == RK_COST_ARITHMETIC &&
		     (type_of(target) == CXType_Pointer ||
		      rk_cursor_strip(syntax, sides->data[1]).kind == CXCursor_IntegerLiteral);
	if (!in_header || !updates)
		add_operand(syntax, (struct rk_node_operand){variable, true, steps});
	count(syntax, operation_of(syntax, cursor));
}

static void read_binary(struct rk_syntax *syntax, CXCursor cursor, bool in_header)
{
	const char *spelling = rk_cursor_operator(syntax, cursor);
	rk_cursors sides = rk_cursor_children(syntax, cursor);
	if (sides.len == 2 &&
	    (cursor.kind == CXCursor_CompoundAssignOperator || strcmp(spelling, "=") == 0)) {
		read_assignment(syntax, cursor, &sides, in_header);
		return;
	}
	uint32_t before = node_of(syntax)->num_operands;
	rk_each (side, &sides)
		rk_read_expression(syntax, *side, in_header);
	if (strcmp(spelling, ",") != 0 && node_of(syntax)->num_operands > before)
		count(syntax, operation_of(syntax, cursor));
}

static void read_unary(struct rk_syntax *syntax, CXCursor cursor, bool in_header)
{
	const char *spelling = rk_cursor_operator(syntax, cursor);
	uint32_t before = node_of(syntax)->num_operands;
	read_children(syntax, cursor, in_header);
	if (node_of(syntax)->num_operands == before)
		return;
	if (is_one_of(syntax, spelling, " ~ ! "))
		count(syntax, RK_COST_LOGICAL);
	else if (is_one_of(syntax, spelling, " - ++ -- "))
		count(syntax, RK_COST_ARITHMETIC);
}

static void read_call(struct rk_syntax *syntax, CXCursor cursor, bool in_header)
{
	const char *name = rk_take_string(syntax->scratch, clang_getCursorSpelling(cursor));
	// Compilers turn these into an instruction or two.
	bool builtin = rk_str_among(rk_str(name), "abs labs llabs fabs fabsf __builtin_expect");
	rk_cursors children = rk_cursor_children(syntax, cursor);
	for (uint32_t i = builtin; i < children.len; i++)
		rk_read_expression(syntax, children.data[i], in_header);
	count(syntax, builtin ? RK_COST_ARITHMETIC : RK_COST_CALL);
	node_of(syntax)->traits |= builtin ? 0 : RK_TRAIT_CALLS;
}

static void read_declaration(struct rk_syntax *syntax, CXCursor cursor, bool in_header)
{
	CXCursor value = clang_Cursor_getVarDeclInitializer(cursor);
	if (clang_Cursor_isNull(value))
		return;
	rk_read_expression(syntax, value, in_header);
	add_operand(syntax, (struct rk_node_operand){variable_id(syntax, cursor), .stored = true});
	count(syntax, RK_COST_MOVE);
}

static void read_by_kind(struct rk_syntax *syntax, CXCursor cursor, bool in_header)
{
	switch (cursor.kind) {
	case CXCursor_DeclRefExpr:
		if (variable_of(syntax, cursor) != RK_NONE)
			add_operand(syntax, (struct rk_node_operand){
						    .variable = variable_of(syntax, cursor)});
		break;
	case CXCursor_BinaryOperator:
	case CXCursor_CompoundAssignOperator:
		read_binary(syntax, cursor, in_header);
		break;
	case CXCursor_UnaryOperator:
		read_unary(syntax, cursor, in_header);
		break;
	case CXCursor_CallExpr:
		read_call(syntax, cursor, in_header);
		break;
	case CXCursor_VarDecl:
		read_declaration(syntax, cursor, in_header);
		break;
	case CXCursor_UnaryExpr: // sizeof
		break;
	case CXCursor_ConditionalOperator:
	case CXCursor_IfStmt: // inside a statement expression
		count(syntax, RK_COST_BRANCH);
		read_children(syntax, cursor, in_header);
		break;
	case CXCursor_LambdaExpr:
	case CXCursor_GCCAsmStmt:
	case CXCursor_CXXTryStmt:
	case CXCursor_ForStmt:
	case CXCursor_WhileStmt:
		syntax->unfit = true;
		break;
	default:
		read_children(syntax, cursor, in_header);
	}
}

void rk_read_expression(struct rk_syntax *syntax, CXCursor cursor, bool in_header)
{
	if (syntax->depth >= RK_MAX_SYNTAX_DEPTH) {
		syntax->unfit = true;
		return;
	}
	syntax->depth++;
	if (clang_isExpression(cursor.kind) && is_floating(cursor))
		node_of(syntax)->traits |= RK_TRAIT_FLOATING;
	if (is_element(syntax, cursor)) {
		read_children(syntax, cursor, in_header);
		// A row of a table, or a structure in an array, is only an address.
		if (type_of(cursor) != CXType_ConstantArray && type_of(cursor) != CXType_Record)
			add_operand(syntax, (struct rk_node_operand){.variable = RK_NONE});
	} else {
		read_by_kind(syntax, cursor, in_header);
	}
	syntax->depth--;
}
