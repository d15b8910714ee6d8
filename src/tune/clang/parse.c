// Parses a file, and finds its functions and their outermost loops.
#include "base/file.h"
#include "tune/clang/reader.h"

static bool mentions(const struct rk_syntax *syntax, uint32_t first, uint32_t end_offset,
		     const char *word)
{
	for (uint32_t t = first;
	     t < syntax->tokens.len && syntax->tokens.data[t].offset < end_offset; t++)
		if (rk_str_is(syntax->tokens.data[t].text, word))
			return true;
	return false;
}

static enum CXChildVisitResult find_nests(CXCursor cursor, CXCursor parent, CXClientData data)
{
	struct rk_syntax *syntax = data;
	struct rk_loop_function *function = rk_last(&syntax->out->functions);
	if (cursor.kind == CXCursor_LambdaExpr || cursor.kind == CXCursor_CXXMethod)
		function->takes_attribute = false;
	if (!rk_cursor_is_loop(cursor) || rk_cursor_runs_once(syntax, cursor))
		return CXChildVisit_Recurse;
	function->nests++;
	rk_read_statement(syntax, parent.kind == CXCursor_UnexposedStmt ? parent : cursor);
	return CXChildVisit_Continue;
}

static void read_function(struct rk_syntax *syntax, CXCursor cursor)
{
	if (!syntax->tokens.len)
		rk_syntax_tokenize(syntax);
	struct rk_loop_function function = {
		.name = rk_take_string(syntax->arena, clang_getCursorSpelling(cursor))};
	function.offset = rk_cursor_offset(syntax, cursor, &function.line);
	uint32_t name = rk_location_offset(syntax, clang_getCursorLocation(cursor), NULL),
		 first = rk_token_at(syntax, function.offset);
	// An attribute stops inlining, and one in a macro would have no place.
	function.takes_attribute = first != RK_NONE && name != function.offset &&
				   cursor.kind == CXCursor_FunctionDecl &&
				   !clang_Cursor_isFunctionInlined(cursor) &&
				   !syntax->file_has_options;
	// Its declaration starts where the one before it ends, whatever the preprocessor skipped.
	while (first != RK_NONE && first && !rk_str_is(syntax->tokens.data[first - 1].text, "}") &&
	       !rk_str_is(syntax->tokens.data[first - 1].text, ";"))
		first--;
	syntax->under_options = mentions(syntax, first, name, "optimize") ||
				mentions(syntax, first, name, "__optimize__");
	rk_push(syntax->arena, &syntax->out->functions, function);
	clang_visitChildren(cursor, find_nests, syntax);
}

static enum CXChildVisitResult find_functions(CXCursor cursor, CXCursor parent, CXClientData data)
{
	(void)parent;
	struct rk_syntax *syntax = data;
	if (rk_location_offset(syntax, clang_getCursorLocation(cursor), NULL) == RK_NONE)
		return CXChildVisit_Continue;
	switch (cursor.kind) {
	case CXCursor_FunctionDecl:
	case CXCursor_FunctionTemplate:
	case CXCursor_CXXMethod:
	case CXCursor_Constructor:
	case CXCursor_Destructor:
	case CXCursor_ConversionFunction:
		if (clang_isCursorDefinition(cursor))
			read_function(syntax, cursor);
		return CXChildVisit_Continue;
	case CXCursor_VarDecl:
		return CXChildVisit_Continue;
	default:
		return CXChildVisit_Recurse;
	}
}

// An error without a place is about a flag that only gcc knows, and does no harm.
static const char *first_error(struct rk_arena *arena, CXTranslationUnit unit)
{
	const char *text = NULL;
	for (unsigned i = 0; !text && i < clang_getNumDiagnostics(unit); i++) {
		CXDiagnostic diagnostic = clang_getDiagnostic(unit, i);
		enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(diagnostic);
		bool placed = !clang_equalLocations(clang_getDiagnosticLocation(diagnostic),
						    clang_getNullLocation());
		if (severity == CXDiagnostic_Fatal || (severity == CXDiagnostic_Error && placed))
			text = rk_take_string(
				arena, clang_formatDiagnostic(diagnostic,
							      CXDiagnostic_DisplaySourceLocation));
		clang_disposeDiagnostic(diagnostic);
	}
	return text;
}

// The first index sets up tables that all share.
void rk_loops_prepare(void)
{
	clang_disposeIndex(clang_createIndex(0, 0));
}

struct rk_loop_file rk_loops_parse(struct rk_arena *arena, const struct rk_compile *compile)
{
	RK_SCRATCH scratch = {0};
	struct rk_loop_file file = {.compile = compile};
	struct rk_error *err = rk_file_load(arena, compile->path, &file.text);
	if (err) {
		file.problem = rk_str_dup(arena, rk_str(err->message));
		rk_error_free(err);
		return file;
	}
	rk_argv flags = rk_compile_parse_flags(&scratch, compile);
	rk_push(&scratch, &flags, "-Wno-everything");
	// By the name that the compiler gets, since a link's folder is where its includes are
	// sought.
	const char *name = compile->argv.data[compile->source];
	name = *name == '/' ? name : rk_format(&scratch, "%s/%s", compile->directory, name);
	struct CXUnsavedFile contents = {name, file.text.data, file.text.len};
	CXIndex index = clang_createIndex(0, 0);
	struct rk_syntax syntax = {arena, &scratch, .out = &file, .compound = RK_NONE};
	if (clang_parseTranslationUnit2(index, name, flags.data, (int)flags.len, &contents, 1,
					CXTranslationUnit_None, &syntax.unit) != CXError_Success)
		file.problem = "libclang cannot read it with these flags";
	else if (!(file.problem = first_error(arena, syntax.unit))) {
		syntax.main_file = clang_getFile(syntax.unit, name);
		syntax.file_has_options = strstr(file.text.data, "GCC optimize");
		clang_visitChildren(clang_getTranslationUnitCursor(syntax.unit), find_functions,
				    &syntax);
	}
	clang_disposeTranslationUnit(syntax.unit);
	clang_disposeIndex(index);
	return file;
}
