// gcc stores no checksums, but each instruction has the line and column of a token. In the file
// that was compiled, a token starts there. In another version of it, most such places miss:
//
//	instruction at 12:9	compiled	"    if (count > 3)"	`count` starts in column 9
//				given		"    return total;"	column 9 is inside `return`
//
// That holds only for files that the compiler read. `#line` may point into any file, such as a
// grammar, and the code that follows need not be laid out as that file is.
#include "model/source_check.h"

#include "base/file.h"
#include "source/checksum.h"

enum {
	// A file differs if this many of its lines with code miss, and this share of them. A few do
	// in any file.
	LEAST_MISSES = 2,
	LEAST_MISS_PERCENT = 3,
};

enum language {
	NOT_IN_DOUBT, // or not read by a compiler
	WITH_COLUMNS, // of tokens, in bytes
	LINES_ONLY,
};

// An editor may have turned the indentation's tabs into spaces since, or its spaces into tabs.
struct indentation {
	uint32_t tab_bytes;  // that stood where a tab is now
	uint32_t tab_spaces; // that are now where a tab stood
};

static const struct indentation indentations[] = {{1, 1}, {1, 2}, {1, 4}, {1, 8},
						  {2, 1}, {4, 1}, {8, 1}};

struct check {
	struct indentation indentation;
	const struct rk_program *program;
	const struct rk_source_file *files;
	uint8_t *languages; // [file]
	struct {
		rk_keys used, missed; // lines
	} *functions;
};

static bool ends_in_one_of(const char *path, const char *endings)
{
	RK_SCRATCH scratch = {0};
	const char *dot = strrchr(rk_path_base(path), '.');
	return dot && strcasestr(endings, rk_format(&scratch, "%s ", dot));
}

static enum language language_of(const char *path)
{
	if (ends_in_one_of(path, ".c .cc .cp .cpp .cxx .c++ .cppm .ixx .m .mm .h .hh .hp .hpp .hxx "
				 ".h++ .tcc .ipp .inl .tpp "))
		return WITH_COLUMNS;
	return ends_in_one_of(path, ".rs .go .d .zig .s .f .for .f90 .f95 .f03 .f08 .adb .ads ")
		       ? LINES_ONLY
		       : NOT_IN_DOUBT;
}

static bool is_in_name(char c)
{
	return c == '_' || (unsigned)(c - '0') < 10 || (unsigned)((c | 0x20) - 'a') < 26;
}

static bool starts_token(struct rk_str line, uint64_t column, struct indentation then)
{
	uint64_t tabs = 0, spaces = 0;
	for (; line.len && (*line.data == '\t' || *line.data == ' '); line = rk_str_skip(line, 1))
		++*(*line.data == '\t' ? &tabs : &spaces);
	uint64_t indent =
		tabs * then.tab_bytes + spaces / then.tab_spaces + spaces % then.tab_spaces;
	if (column <= indent)
		return false;
	column -= indent;
	// The compiler may have counted other characters in another encoding.
	for (size_t i = 0; i < RK_MIN(line.len, column); i++)
		if (line.data[i] & 0x80)
			return true;
	if (column > line.len)
		return false;
	const char *at = line.data + column - 1;
	// clang puts the body of `= default` at that word's last letter.
	return rk_str_ends(rk_str_head(line, column), "default") ||
	       (*at > ' ' && !(column > 1 && is_in_name(at[0]) && is_in_name(at[-1])));
}

static void check_position(struct check *check, struct rk_arena *arena, uint32_t f,
			   const struct rk_position *position)
{
	if (!rk_position_line(position) || check->languages[position->file] == NOT_IN_DOUBT)
		return;
	const struct rk_text *text = &check->files[position->file].text;
	rk_lines_add(arena, &check->functions[f].used, position);
	if (!rk_text_hash(text, position->line) ||
	    (check->languages[position->file] == WITH_COLUMNS && position->column &&
	     !starts_token(rk_text_line(text, position->line), position->column,
			   check->indentation)))
		rk_lines_add(arena, &check->functions[f].missed, position);
}

static void check_function(void *context, struct rk_worker *worker, uint32_t f)
{
	struct check *check = context;
	const struct rk_body *body = check->program->bodies[f];
	if (!body)
		return;
	RK_SCRATCH scratch = {0};
	for (uint32_t i = 0; i < body->num_insns; i++)
		if (!i || memcmp(&body->insns[i].position, &body->insns[i - 1].position,
				 sizeof(struct rk_position)) != 0)
			check_position(check, &scratch, f, &body->insns[i].position);
	for (uint32_t s = 0; s < body->num_scopes; s++) {
		check_position(check, &scratch, f, &body->scopes[s].declared);
		check_position(check, &scratch, f, &body->scopes[s].call);
	}
	rk_keys *lists[] = {&check->functions[f].used, &check->functions[f].missed};
	for (size_t i = 0; i < RK_LENGTH(lists); i++) {
		lists[i]->len = rk_keys_unique(lists[i]->data, lists[i]->len);
		rk_vec_keep(&worker->arena, lists[i]);
	}
}

// Adds the base name of each file whose lines a `#line` in this one numbers.
static void add_line_targets(struct rk_arena *arena, const struct rk_source_file *file,
			     struct rk_strings *targets)
{
	for (uint32_t i = 0; i < file->text.num_lines; i++) {
		struct rk_str line = file->text.lines[i];
		if (!rk_str_starts(line, "#"))
			continue;
		const char *rest = rk_str_dup(arena, rk_str_skip(line, 1));
		rest += strspn(rest, " \t");
		if (!rk_str_starts(rk_str(rest), "line") && (unsigned)(*rest - '0') >= 10)
			continue;
		const char *quote = strchr(rest, '"'),
			   *name = rk_path_base(quote ? quote + 1 : file->path);
		rk_strings_add(arena, targets, (struct rk_str){name, strcspn(name, "\"")});
	}
}

static void acquit_line_targets(struct check *check, uint32_t num_files)
{
	RK_SCRATCH scratch = {0};
	struct rk_strings targets = {0};
	for (uint32_t file = 0; file < num_files; file++)
		add_line_targets(&scratch, &check->files[file], &targets);
	for (uint32_t file = 0; file < num_files; file++)
		if (rk_strings_find(&targets, rk_str(rk_path_base(check->files[file].path))) !=
		    RK_NONE)
			check->languages[file] = NOT_IN_DOUBT;
}

// Counts, for each file, the lines that `seen` does not have yet.
static void count_lines(struct rk_arena *arena, const rk_keys *lines, struct rk_map *seen,
			uint64_t *counts)
{
	rk_each (line, lines) {
		uint32_t known = seen->len;
		counts[rk_high(*line)] += rk_map_number(arena, seen, *line) == known;
	}
}

// Acquits the files that fit with the check's indentation. Returns whether any are left.
static bool acquit_fitting(struct check *check, uint32_t num_files)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_functions = rk_num_functions(check->program);
	check->functions = rk_arena_alloc(&scratch, num_functions, sizeof(*check->functions));
	rk_pool_run(check->program->pool, "checking sources", num_functions, check_function, check);
	uint64_t *used = rk_arena_array(&scratch, uint64_t, num_files),
		 *missed = rk_arena_array(&scratch, uint64_t, num_files);
	struct rk_map seen_used = {0}, seen_missed = {0};
	for (uint32_t f = 0; f < num_functions; f++)
		count_lines(&scratch, &check->functions[f].missed, &seen_missed, missed);
	for (uint32_t f = 0; f < num_functions && seen_missed.len; f++)
		count_lines(&scratch, &check->functions[f].used, &seen_used, used);
	bool left = false;
	for (uint32_t file = 0; file < num_files; file++) {
		if (missed[file] < LEAST_MISSES ||
		    100 * missed[file] < LEAST_MISS_PERCENT * used[file])
			check->languages[file] = NOT_IN_DOUBT;
		left |= check->languages[file] != NOT_IN_DOUBT;
	}
	return left;
}

// Each file without a checksum is in doubt until something acquits it.
static void check_positions(const struct rk_program *program, struct rk_source_file *files)
{
	RK_SCRATCH scratch = {0};
	uint32_t num_files = program->files->text.len;
	struct check check = {.program = program,
			      .files = files,
			      .languages = rk_arena_array(&scratch, uint8_t, num_files)};
	bool left = false;
	for (uint32_t file = 0; file < num_files; file++) {
		if (files[file].relative &&
		    !(program->checksums && rk_checksum_is_known(program->checksums[file])))
			check.languages[file] = (uint8_t)language_of(files[file].path);
		left |= check.languages[file] != NOT_IN_DOUBT;
	}
	for (size_t i = 0; left && i < RK_LENGTH(indentations); i++) {
		check.indentation = indentations[i];
		left = acquit_fitting(&check, num_files);
	}
	if (left)
		acquit_line_targets(&check, num_files);
	for (uint32_t file = 0; file < num_files; file++)
		files[file].differs |= check.languages[file] != NOT_IN_DOUBT;
}

void rk_sources_check(const struct rk_program *program, struct rk_source_file *files)
{
	uint32_t num_files = program->files->text.len;
	if (program->checksums)
		rk_sources_verify(program->pool, files, program->checksums, num_files);
	check_positions(program, files);
	for (uint32_t file = 0; file < num_files; file++)
		if (files[file].differs)
			files[file].text = (struct rk_text){0};
}
