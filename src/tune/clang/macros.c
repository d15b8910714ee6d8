// Tells whether a macro starts with a loop however the project is configured. Only then may a
// pragma stand before it: under other flags it might be empty, or have a pragma of its own.
#include "source/text.h"
#include "tune/clang/reader.h"

static struct rk_str text_of(CXTranslationUnit unit, CXFile file)
{
	struct rk_str text = {0};
	text.data = clang_getFileContents(unit, file, &text.len);
	return text;
}

// What follows the `#` of the next directive. False at the end.
static bool next_directive(struct rk_str *text, struct rk_str *out)
{
	while (rk_str_next_line(text, out)) {
		*out = rk_str_skip_blanks(*out);
		if (rk_str_starts(*out, "#")) {
			*out = rk_str_skip_blanks(rk_str_skip(*out, 1));
			return true;
		}
	}
	return false;
}

// Whether no `#if` is open there, but for the file's include guard.
static bool is_unconditional(CXTranslationUnit unit, CXSourceLocation location)
{
	CXFile file;
	unsigned offset;
	clang_getFileLocation(location, &file, NULL, NULL, &offset);
	if (!file)
		return false;
	struct rk_str all = rk_str_skip_bom(text_of(unit, file)), first = {0}, directive;
	struct rk_str text = rk_str_skip_bom(rk_str_head(text_of(unit, file), offset));
	bool has_guard = next_directive(&all, &first) && rk_str_starts(first, "if") &&
			 clang_isFileMultipleIncludeGuarded(unit, file);
	int depth = 0;
	while (next_directive(&text, &directive))
		depth += rk_str_starts(directive, "if") - rk_str_starts(directive, "endif");
	return depth <= has_guard;
}

static uint32_t definitions_in(struct rk_str text, struct rk_str name)
{
	uint32_t count = 0;
	for (struct rk_str directive; next_directive(&text, &directive);) {
		struct rk_str rest = rk_str_skip_blanks(rk_str_skip(directive, strlen("define")));
		count += rk_str_starts(directive, "define") && rest.len &&
			 rk_str_equal(rk_str_head(rest, rk_text_token_length(rest)), name);
	}
	return count;
}

struct chain {
	CXTranslationUnit unit;
	CXFile definer, user;
	bool is_sure;
};

// If the file that uses the macro is read at all, then so are the files that lead to it.
static void check_inclusion(CXFile file, CXSourceLocation *stack, unsigned depth, CXClientData data)
{
	struct chain *chain = data;
	if (!clang_File_isEqual(file, chain->definer))
		return;
	for (unsigned i = 0; i < depth; i++) {
		if (!is_unconditional(chain->unit, stack[i]))
			return;
		CXFile includer;
		clang_getFileLocation(stack[i], &includer, NULL, NULL, NULL);
		if (clang_File_isEqual(includer, chain->user))
			break;
	}
	chain->is_sure = true;
}

static bool starts_with_keyword(struct rk_syntax *syntax, CXCursor definition)
{
	CXToken *tokens;
	unsigned count, t = 1;
	clang_tokenize(syntax->unit, clang_getCursorExtent(definition), &tokens, &count);
	bool in_parameters = clang_Cursor_isMacroFunctionLike(definition), found = false;
	for (; t < count; t++) {
		struct rk_str word = rk_str(rk_take_string(
			syntax->scratch, clang_getTokenSpelling(syntax->unit, tokens[t])));
		if (!in_parameters && clang_getTokenKind(tokens[t]) != CXToken_Comment) {
			found = rk_str_among(word, "for while do");
			break;
		}
		in_parameters &= !rk_str_is(word, ")");
	}
	clang_disposeTokens(syntax->unit, tokens, count);
	return found;
}

bool rk_macro_is_always_a_loop(struct rk_syntax *syntax, uint32_t token)
{
	CXTranslationUnit unit = syntax->unit;
	const struct rk_c_token *name = &syntax->tokens.data[token];
	CXCursor definition = clang_getCursorReferenced(clang_getCursor(
		unit, clang_getLocationForOffset(unit, syntax->file, name->offset)));
	if (definition.kind != CXCursor_MacroDefinition ||
	    !starts_with_keyword(syntax, definition) ||
	    !is_unconditional(unit, clang_getCursorLocation(definition)))
		return false;
	struct chain chain = {unit, .user = syntax->file};
	clang_getFileLocation(clang_getCursorLocation(definition), &chain.definer, NULL, NULL,
			      NULL);
	if (clang_File_isEqual(chain.definer, chain.user))
		return definitions_in(syntax->out->text, name->text) == 1;
	clang_getInclusions(unit, check_inclusion, &chain);
	return chain.is_sure && definitions_in(text_of(unit, chain.definer), name->text) == 1 &&
	       !definitions_in(syntax->out->text, name->text);
}
