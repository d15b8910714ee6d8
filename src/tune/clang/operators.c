// Tells an expression's operator. libclang does that from 17 on. With 16 it is read from the
// tokens: a unary operator is the first one, and a binary operator is the one before the right
// operand.
#include "tune/clang/reader.h"

#define FIRST_INDEX_VERSION_WITH_OPERATORS 64 // that of libclang 17

#if CINDEX_VERSION_MINOR >= FIRST_INDEX_VERSION_WITH_OPERATORS

const char *rk_cursor_operator(struct rk_syntax *syntax, CXCursor cursor)
{
	return rk_take_string(syntax->scratch,
			      cursor.kind == CXCursor_UnaryOperator
				      ? clang_getUnaryOperatorKindSpelling(
						clang_getCursorUnaryOperatorKind(cursor))
				      : clang_getBinaryOperatorKindSpelling(
						clang_getCursorBinaryOperatorKind(cursor)));
}

#else

static CXSourceLocation start_of(CXCursor cursor)
{
	return clang_getRangeStart(clang_getCursorExtent(cursor));
}

// The punctuation `back` tokens before the one at `place`, or "". In a macro's expansion, tokens
// are those of its definition. The search goes back no further than the line above.
static const char *punctuation_before(struct rk_syntax *syntax, CXSourceLocation place,
				      unsigned back)
{
	CXToken *tokens;
	unsigned count, line, offset, end;
	CXFile file;
	clang_tokenize(syntax->unit, clang_getRange(place, place), &tokens, &count);
	if (!count)
		return "";
	place = clang_getTokenLocation(syntax->unit, tokens[0]);
	clang_disposeTokens(syntax->unit, tokens, count);
	clang_getFileLocation(place, &file, &line, NULL, &end);
	if (!file)
		return "";
	clang_tokenize(
		syntax->unit,
		clang_getRange(back ? clang_getLocation(syntax->unit, file, RK_MAX(line, 2U) - 1, 1)
				    : place,
			       place),
		&tokens, &count);
	const char *text = "";
	for (unsigned i = count; i--;) {
		clang_getFileLocation(clang_getTokenLocation(syntax->unit, tokens[i]), NULL, NULL,
				      NULL, &offset);
		if (offset > end || clang_getTokenKind(tokens[i]) == CXToken_Comment || back--)
			continue;
		if (clang_getTokenKind(tokens[i]) == CXToken_Punctuation)
			text = rk_take_string(syntax->scratch,
					      clang_getTokenSpelling(syntax->unit, tokens[i]));
		break;
	}
	clang_disposeTokens(syntax->unit, tokens, count);
	// A token that follows an escaped line end is spelled with it.
	return text + strspn(text, "\\\r\n");
}

const char *rk_cursor_operator(struct rk_syntax *syntax, CXCursor cursor)
{
	rk_cursors operands = rk_cursor_children(syntax, cursor);
	if (!operands.len)
		return "";
	CXSourceLocation last = start_of(*rk_last(&operands));
	// Of an operator that follows its operand, it only matters that it steps.
	if (cursor.kind == CXCursor_UnaryOperator)
		return clang_equalLocations(start_of(cursor), last)
			       ? "++"
			       : punctuation_before(syntax, start_of(cursor), 0);
	unsigned line;
	uint32_t left = rk_cursor_offset(syntax, operands.data[0], &line),
		 right = rk_location_offset(syntax, last, &line),
		 token = left < right && right != RK_NONE ? rk_token_at(syntax, right) : RK_NONE;
	if (token != RK_NONE && token && !syntax->tokens.data[token - 1].in_directive)
		return rk_str_dup(syntax->scratch, syntax->tokens.data[token - 1].text);
	// An operand that starts with an argument or with another macro is spelled elsewhere.
	const char *text = punctuation_before(syntax, last, 1);
	return strchr(",()", *text) ? "" : text;
}

#endif
