#include "tune/clang/reader.h"

struct collection {
	struct rk_arena *arena;
	rk_cursors cursors;
};

static enum CXChildVisitResult collect(CXCursor cursor, CXCursor parent, CXClientData data)
{
	(void)parent;
	struct collection *collection = data;
	rk_push(collection->arena, &collection->cursors, cursor);
	return CXChildVisit_Continue;
}

rk_cursors rk_cursor_children(struct rk_syntax *syntax, CXCursor cursor)
{
	struct collection collection = {.arena = syntax->scratch};
	clang_visitChildren(cursor, collect, &collection);
	return collection.cursors;
}

uint32_t rk_location_offset(const struct rk_syntax *syntax, CXSourceLocation location,
			    uint32_t *line)
{
	CXFile file;
	unsigned offset;
	clang_getExpansionLocation(location, &file, line, NULL, &offset);
	return clang_File_isEqual(file, syntax->file) ? offset : RK_NONE;
}

uint32_t rk_cursor_offset(const struct rk_syntax *syntax, CXCursor cursor, uint32_t *line)
{
	return rk_location_offset(syntax, clang_getRangeStart(clang_getCursorExtent(cursor)), line);
}

struct rk_line_span rk_cursor_numbered_lines(CXCursor cursor)
{
	CXSourceRange extent = clang_getCursorExtent(cursor);
	struct rk_line_span span;
	clang_getPresumedLocation(clang_getRangeStart(extent), NULL, &span.first, NULL);
	clang_getPresumedLocation(clang_getRangeEnd(extent), NULL, &span.last, NULL);
	return span;
}

const char *rk_take_string(struct rk_arena *arena, CXString string)
{
	const char *text = clang_getCString(string);
	text = rk_str_dup(arena, rk_str(text ? text : ""));
	clang_disposeString(string);
	return text;
}

bool rk_cursor_constant(CXCursor cursor, long long *out)
{
	CXEvalResult result = clang_Cursor_Evaluate(cursor);
	bool known = result && clang_EvalResult_getKind(result) == CXEval_Int;
	if (known)
		*out = clang_EvalResult_getAsLongLong(result);
	clang_EvalResult_dispose(result);
	return known;
}

static bool ends_line(struct rk_str gap)
{
	for (size_t i = 0; i < gap.len; i++)
		if (gap.data[i] == '\n' && !rk_str_ends(rk_str_head(gap, i), "\\") &&
		    !rk_str_ends(rk_str_head(gap, i), "\\\r"))
			return true;
	return false;
}

void rk_syntax_tokenize(struct rk_syntax *syntax)
{
	struct rk_str text = syntax->out->text;
	CXSourceRange all = clang_getRange(
		clang_getLocationForOffset(syntax->unit, syntax->file, 0),
		clang_getLocationForOffset(syntax->unit, syntax->file, (unsigned)text.len));
	CXToken *tokens;
	unsigned count;
	clang_tokenize(syntax->unit, all, &tokens, &count);
	uint32_t last_end = 0;
	bool in_directive = false;
	for (unsigned i = 0; i < count; i++) {
		CXSourceRange extent = clang_getTokenExtent(syntax->unit, tokens[i]);
		uint32_t start = rk_location_offset(syntax, clang_getRangeStart(extent), NULL),
			 end = rk_location_offset(syntax, clang_getRangeEnd(extent), NULL);
		if (start < last_end || start > end || end > text.len)
			continue;
		struct rk_str word = {text.data + start, end - start};
		if (ends_line((struct rk_str){text.data + last_end, start - last_end}))
			in_directive = false;
		in_directive |= rk_str_is(word, "#");
		last_end = end;
		if (clang_getTokenKind(tokens[i]) != CXToken_Comment)
			rk_push(syntax->scratch, &syntax->tokens,
				(struct rk_c_token){start, word, in_directive});
	}
	clang_disposeTokens(syntax->unit, tokens, count);
}

uint32_t rk_token_at(const struct rk_syntax *syntax, uint32_t offset)
{
	uint32_t low = rk_bisect(token, &syntax->tokens, token->offset < offset);
	return low < syntax->tokens.len && syntax->tokens.data[low].offset == offset ? low
										     : RK_NONE;
}
