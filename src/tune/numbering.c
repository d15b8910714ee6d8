// __LINE__ may be deep in a header's macro. So the file is preprocessed twice, once with other
// numbers, and the results are compared.
#include "tune/numbering.h"

#include "base/file.h"

#define PREPROCESS "-E -P -w -DNDEBUG -D__DATE__=0 -D__TIME__=0 -D__TIMESTAMP__=0"
#define OTHER_NUMBERS "#line 1001\n"

// "#line 7" or "# 7". Gives 0 if a macro stands for the number.
static bool is_line_directive(struct rk_str line, uint32_t *number)
{
	line = rk_str_skip_blanks(line);
	if (!rk_str_starts(line, "#"))
		return false;
	line = rk_str_skip_blanks(rk_str_skip(line, 1));
	bool is_named = rk_str_starts(line, "line");
	line = rk_str_skip_blanks(rk_str_skip(line, is_named ? strlen("line") : 0));
	size_t digits = 0;
	for (*number = 0; digits < line.len && (unsigned)(line.data[digits] - '0') < 10; digits++)
		*number = *number * 10 + (uint32_t)(line.data[digits] - '0');
	return is_named || digits;
}

bool rk_has_own_numbers(struct rk_str text)
{
	struct rk_str rest = rk_str_skip_bom(text), line;
	while (rk_str_next_line(&rest, &line))
		if (is_line_directive(line, &(uint32_t){0}) ||
		    (line.len > 1 && memchr(line.data, '\r', line.len - 1)))
			return true;
	return false;
}

uint32_t rk_number_at(struct rk_str text, uint32_t offset)
{
	const char *end = memrchr(text.data, '\n', offset);
	struct rk_str rest = rk_str_skip_bom(
			      rk_str_head(text, end ? (size_t)(end + 1 - text.data) : 0)),
		      line;
	uint32_t number = 1, given;
	while (rk_str_next_line(&rest, &line))
		number = is_line_directive(line, &given) && given ? given : number + 1;
	return number;
}

// A file that cannot be preprocessed gives no text; compiling it will say why.
static struct rk_error *preprocess(struct rk_arena *arena, const char *folder,
				   const struct rk_compile *compile, struct rk_str source,
				   const struct rk_stand_in *stand_in, const char *first_line,
				   struct rk_str *out)
{
	struct rk_bytes text = {.arena = arena};
	rk_put_str(&text, rk_str(first_line));
	rk_put_str(&text, rk_str_skip_bom(source));
	RK_TRY(rk_file_save(stand_in->path, rk_bytes_str(&text)));
	struct rk_process_result result;
	RK_TRY(rk_try_compile(arena, folder, compile, stand_in, PREPROCESS, &result));
	*out = rk_str("");
	return result.status
		       ? NULL
		       : rk_file_load(arena, rk_path_join(arena, folder, RK_TRIAL_OUTPUT), out);
}

struct rk_error *rk_shows_numbers(const char *folder, const struct rk_compile *compile,
				  struct rk_str source, const struct rk_stand_in *stand_in,
				  bool *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_str usual, moved;
	RK_TRY(preprocess(&scratch, folder, compile, source, stand_in, "#line 1\n", &usual));
	RK_TRY(preprocess(&scratch, folder, compile, source, stand_in, OTHER_NUMBERS, &moved));
	*out = !rk_str_equal(usual, moved) || rk_has_own_numbers(source) ||
	       rk_str_holds_any(
		       usual, (const char *[]){"__builtin_LINE", "source_location::current", NULL});
	return NULL;
}
