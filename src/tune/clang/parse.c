// Parses a file, and finds its functions and their outermost loops.
#include "base/file.h"
#include "tune/clang/reader.h"

static bool mentions(const struct rk_syntax *syntax, uint32_t first, uint32_t end_offset,
		     const char *words)
{
	for (uint32_t t = first;
	     t < syntax->tokens.len && syntax->tokens.data[t].offset < end_offset; t++)
		if (rk_str_among(syntax->tokens.data[t].text, words))
			return true;
	return false;
}

static enum CXChildVisitResult find_nests(CXCursor cursor, CXCursor parent, CXClientData data)
{
	struct rk_syntax *syntax = data;
	struct rk_loop_function *function = rk_last(&syntax->out->functions);
	if (cursor.kind == CXCursor_LambdaExpr || cursor.kind == CXCursor_CXXMethod)
		function->takes_attribute = false;
	if (!rk_cursor_is_loop(cursor) || rk_cursor_runs_once(syntax, cursor)) {
		if (clang_isStatement(parent.kind))
			syntax->last_start = rk_cursor_offset(syntax, cursor, NULL);
		return CXChildVisit_Recurse;
	}
	function->nests++;
	rk_read_statement(syntax, parent.kind == CXCursor_UnexposedStmt ? parent : cursor);
	return CXChildVisit_Continue;
}

// The token after any `template <...>` that starts at `t`.
static uint32_t skip_template_heads(const struct rk_syntax *syntax, uint32_t t)
{
	while (t + 1 < syntax->tokens.len && rk_str_is(syntax->tokens.data[t].text, "template")) {
		int depth = 0;
		do {
			struct rk_str text = syntax->tokens.data[++t].text;
			depth += rk_str_is(text, "<") - rk_str_is(text, ">") -
				 2 * rk_str_is(text, ">>");
		} while (depth > 0 && t + 2 < syntax->tokens.len);
		t++;
	}
	return t < syntax->tokens.len && !rk_str_is(syntax->tokens.data[t].text, "requires")
		       ? t
		       : RK_NONE;
}

static void read_function(struct rk_syntax *syntax, CXCursor cursor)
{
	if (!syntax->tokens.len)
		rk_syntax_tokenize(syntax);
	struct rk_loop_function function = {
		.name = rk_take_string(syntax->arena, clang_getCursorSpelling(cursor))};
	function.offset = rk_cursor_offset(syntax, cursor, &function.line);
	function.span = rk_cursor_numbered_lines(cursor);
	uint32_t name = rk_location_offset(syntax, clang_getCursorLocation(cursor), NULL),
		 first = rk_token_at(syntax, function.offset);
	// One macro may define several functions, but a header that is read again has none new.
	bool in_macro = name == function.offset && cursor.kind != CXCursor_Constructor;
	if (rk_map_count(syntax->scratch, &syntax->functions, function.offset) > 1 && !in_macro)
		return;
	uint32_t place = first == RK_NONE ? RK_NONE : skip_template_heads(syntax, first);
	// Its declaration starts where the one before it ends, whatever the preprocessor skipped.
	while (first != RK_NONE && first && !rk_str_is(syntax->tokens.data[first - 1].text, "}") &&
	       !rk_str_is(syntax->tokens.data[first - 1].text, ";"))
		first--;
	syntax->under_options = mentions(syntax, first, name, "optimize __optimize__");
	function.has_place = place != RK_NONE && !in_macro && !syntax->file_has_options &&
			     !syntax->under_options &&
			     !mentions(syntax, first, name, "aligned __aligned__");
	if (function.has_place)
		function.offset = syntax->tokens.data[place].offset;
	// An attribute stops inlining.
	function.takes_attribute = function.has_place && cursor.kind == CXCursor_FunctionDecl &&
				   !clang_Cursor_isFunctionInlined(cursor);
	rk_push(syntax->arena, &syntax->out->functions, function);
	syntax->last_start = function.offset;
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

static bool load(struct rk_arena *arena, struct rk_loop_file *file)
{
	struct rk_error *err = rk_file_load(arena, file->path, &file->text);
	if (err)
		file->problem = rk_str_dup(arena, rk_str(err->message));
	rk_error_free(err);
	return !file->problem;
}

static void read_file(struct rk_arena *arena, CXTranslationUnit unit, CXFile source,
		      struct rk_loop_file *file)
{
	RK_SCRATCH scratch = {0};
	struct rk_syntax syntax = {arena,
				   &scratch,
				   unit,
				   source,
				   file,
				   .compound = RK_NONE,
				   .file_has_options = strstr(file->text.data, "GCC optimize")};
	clang_visitChildren(clang_getTranslationUnitCursor(unit), find_functions, &syntax);
}

struct inclusions {
	struct rk_arena *arena;
	CXTranslationUnit unit;
	const struct rk_heat *heat;
	rk_loop_files *files;
};

static void read_header(CXFile header, CXSourceLocation *stack, unsigned depth, CXClientData data)
{
	(void)stack;
	RK_SCRATCH scratch = {0};
	struct inclusions *in = data;
	if (!depth ||
	    clang_Location_isInSystemHeader(clang_getLocationForOffset(in->unit, header, 0)))
		return;
	const char *spelled = rk_take_string(&scratch, clang_getFileName(header));
	const char *path = rk_path_real(&scratch, NULL, spelled);
	const struct rk_file_heat *known = rk_heat_find(in->heat, path);
	if (!known || known->percent < RK_HOT_PERCENT)
		return;
	rk_each (file, in->files)
		if (strcmp(file->path, path) == 0)
			return;
	struct rk_loop_file file = {rk_str_dup(in->arena, rk_str(path)),
				    .compile = in->files->data[0].compile};
	rk_push(in->arena, &file.includers, file.compile);
	if (load(in->arena, &file))
		read_file(in->arena, in->unit, header, &file);
	rk_push(in->arena, in->files, file);
}

rk_loop_files rk_loops_parse(struct rk_arena *arena, const struct rk_compile *compile,
			     const struct rk_heat *heat)
{
	RK_SCRATCH scratch = {0};
	rk_loop_files files = {0};
	rk_push(arena, &files, (struct rk_loop_file){compile->path, .compile = compile});
	struct rk_loop_file *file = files.data;
	if (!load(arena, file))
		return files;
	rk_argv flags = rk_compile_parse_flags(&scratch, compile);
	rk_push(&scratch, &flags, "-Wno-everything");
	// By the name that the compiler gets, since a link's folder is where its includes are
	// sought.
	const char *name = compile->argv.data[compile->source];
	name = *name == '/' ? name : rk_format(&scratch, "%s/%s", compile->directory, name);
	struct CXUnsavedFile contents = {name, file->text.data, file->text.len};
	CXIndex index = clang_createIndex(0, 0);
	CXTranslationUnit unit = NULL;
	if (clang_parseTranslationUnit2(index, name, flags.data, (int)flags.len, &contents, 1,
					heat ? CXTranslationUnit_DetailedPreprocessingRecord
					     : CXTranslationUnit_None,
					&unit) != CXError_Success)
		file->problem = "libclang cannot read it with these flags";
	else if (!(file->problem = first_error(arena, unit))) {
		read_file(arena, unit, clang_getFile(unit, name), file);
		if (heat)
			clang_getInclusions(unit, read_header,
					    &(struct inclusions){arena, unit, heat, &files});
	}
	clang_disposeTranslationUnit(unit);
	clang_disposeIndex(index);
	return files;
}
