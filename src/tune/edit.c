#include "tune/edit.h"

#include "tune/numbering.h"

#include <ctype.h>

enum {
	CONTEXT = 3 // lines
};

struct insertion {
	uint32_t offset;
	const char *text;
};

typedef RK_VEC(struct insertion) insertions;

// A directive needs a line of its own. If other code stands before the place, the line is broken.
static struct insertion on_own_lines(struct rk_arena *arena, const struct rk_loop_file *file,
				     uint32_t offset, const char *guard, const char *line)
{
	struct rk_str text = file->text;
	uint32_t first = (uint32_t)(text.len - rk_str_skip_bom(text).len), start = offset;
	while (start > first && isblank((unsigned char)text.data[start - 1]))
		start--;
	struct rk_str before = rk_str_head(text, start);
	bool alone = start == first || (rk_str_ends(before, "\n") && !rk_str_ends(before, "\\\n") &&
					!rk_str_ends(before, "\\\r\n"));
	const char *line_end = memchr(text.data + start, '\n', text.len - start);
	line_end = line_end ? line_end : memrchr(text.data, '\n', start);
	const char *eol = line_end && line_end > text.data && line_end[-1] == '\r' ? "\r\n" : "\n";
	const char *number = file->shows_numbers ? rk_format(arena, "#line %u%s",
							     rk_number_at(text, offset), eol)
						 : "";
	return (struct insertion){
		start, .text = rk_format(arena, "%s#if %s /* rekindle tune */%s%s%s#endif%s%s",
					 alone ? "" : eol, guard, eol, line, eol, eol, number)};
}

// The line is broken after `words`, and its rest gets its number and its columns back. gcc quotes
// lines in its messages by name and number, so it is told the real name. clang would then drop the
// file's checksum. With numbers of its own, a file's columns mean nothing to begin with.
static struct insertion in_place(struct rk_arena *arena, const struct rk_loop_file *file,
				 enum rk_family family, uint32_t offset, const char *words)
{
	struct rk_str before = rk_str_skip_bom(rk_str_head(file->text, offset));
	const char *newline = memrchr(before.data, '\n', before.len),
		   *path = file->compile->argv.data[file->compile->source];
	if (rk_has_own_numbers(file->text) || strpbrk(path, "\"\\?\r\n"))
		return (struct insertion){offset, rk_format(arena, "%s ", words)};
	int indent = (int)(before.data + before.len - (newline ? newline + 1 : before.data));
	return (struct insertion){
		offset,
		rk_format(arena, "%s\n#line %u%s\n%*s", words, rk_number_at(file->text, offset),
			  family == RK_GCC ? rk_format(arena, " \"%s\"", path) : "", indent, "")};
}

static int compare_insertions(const void *x, const void *y)
{
	const struct insertion *a = x, *b = y;
	return RK_COMPARE(a->offset, b->offset);
}

static insertions plan(struct rk_arena *arena, const struct rk_loop_file *file,
		       const rk_changes *changes, enum rk_family family, enum rk_edit_style style)
{
	insertions list = {0};
	const char *guard = rk_family_guards[family];
	rk_each (change, changes) {
		if ((*change)->file != file)
			continue;
		const char *pragma = (*change)->set->pragma, *attribute = (*change)->set->attribute;
		uint32_t start = (*change)->function->offset;
		if (attribute && style == RK_EDIT_INLINE)
			rk_push(arena, &list, in_place(arena, file, family, start, attribute));
		else if (attribute)
			rk_push(arena, &list, on_own_lines(arena, file, start, guard, attribute));
		rk_each (offset, &(*change)->targets)
			if (pragma && style == RK_EDIT_INLINE)
				rk_push(arena, &list,
					in_place(arena, file, family, *offset,
						 rk_format(arena, "_Pragma(\"%s\")", pragma)));
			else if (pragma)
				rk_push(arena, &list,
					on_own_lines(arena, file, *offset, guard,
						     rk_format(arena, "#pragma %s", pragma)));
	}
	rk_vec_sort(&list, compare_insertions);
	return list;
}

// The text from `start` to `end`, with the insertions from `*next` on that fall in it.
static struct rk_str merge(struct rk_arena *arena, const char *text, uint32_t start, uint32_t end,
			   const insertions *list, uint32_t *next)
{
	struct rk_bytes bytes = {.arena = arena};
	for (; *next < list->len && list->data[*next].offset < end; ++*next) {
		const struct insertion *insertion = &list->data[*next];
		rk_put_str(&bytes, (struct rk_str){text + start, insertion->offset - start});
		rk_put_str(&bytes, rk_str(insertion->text));
		start = insertion->offset;
	}
	rk_put_str(&bytes, (struct rk_str){text + start, end - start});
	return rk_bytes_str(&bytes);
}

struct rk_str rk_edit_text(struct rk_arena *arena, const struct rk_loop_file *file,
			   const rk_changes *changes, enum rk_family family,
			   enum rk_edit_style style)
{
	insertions list = plan(arena, file, changes, family, style);
	return merge(arena, file->text.data, 0, (uint32_t)file->text.len, &list, &(uint32_t){0});
}

struct line {
	struct rk_str old, new; // with their ends; `new` is empty if the line stays
};

static struct rk_str first_line(struct rk_str text)
{
	const char *end = memchr(text.data, '\n', text.len);
	return rk_str_head(text, end ? (size_t)(end + 1 - text.data) : text.len);
}

static uint32_t add_lines(struct rk_bytes *hunk, const char *mark, struct rk_str text)
{
	uint32_t count = 0;
	for (struct rk_str line; text.len; text = rk_str_skip(text, line.len), count++) {
		line = first_line(text);
		rk_put_str(hunk, rk_str(mark));
		rk_put_str(hunk, line);
		if (!rk_str_ends(line, "\n"))
			rk_put_str(hunk, rk_str("\n\\ No newline at end of file\n"));
	}
	return count;
}

// Returns how many lines the hunk adds.
static uint32_t write_hunk(FILE *stream, const struct line *lines, uint32_t first, uint32_t end,
			   uint32_t added_before)
{
	RK_SCRATCH scratch = {0};
	struct rk_bytes hunk = {.arena = &scratch};
	uint32_t count = 0;
	for (const struct line *line = lines + first; line < lines + end; line++) {
		struct rk_str added = rk_str_head(line->new, line->new.len - line->old.len);
		bool kept = !line->new.len ||
			    (rk_str_ends(added, "\n") &&
			     rk_str_equal(rk_str_skip(line->new, added.len), line->old));
		if (kept) {
			count += add_lines(&hunk, "+", added);
			count += add_lines(&hunk, " ", line->old);
		} else {
			add_lines(&hunk, "-", line->old);
			count += add_lines(&hunk, "+", line->new);
		}
	}
	fprintf(stream, "@@ -%u,%u +%u,%u @@\n", first + 1, end - first, first + 1 + added_before,
		count);
	fwrite(hunk.list.data, 1, hunk.list.len, stream);
	return count - (end - first);
}

// As git writes names: quoted if need be, and with a tab after one that holds a space.
static void write_name(FILE *stream, const char *mark, char side, const char *name)
{
	bool plain = true;
	for (const char *c = name; *c; c++)
		plain &= (unsigned char)*c >= ' ' && *c != '"' && *c != '\\';
	if (plain) {
		fprintf(stream, "%s %c/%s%s\n", mark, side, name, strchr(name, ' ') ? "\t" : "");
		return;
	}
	fprintf(stream, "%s \"%c/", mark, side);
	for (const unsigned char *c = (const unsigned char *)name; *c; c++)
		fprintf(stream, *c < ' ' || *c == '"' || *c == '\\' ? "\\%03o" : "%c", *c);
	fputs("\"\n", stream);
}

void rk_edit_patch(FILE *stream, const struct rk_loop_file *file, const char *name,
		   const rk_changes *changes, enum rk_family family)
{
	RK_SCRATCH scratch = {0};
	insertions list = plan(&scratch, file, changes, family, RK_EDIT_GUARDED);
	if (!list.len)
		return;
	RK_VEC(struct line) lines = {0};
	rk_ids changed = {0};
	for (uint32_t start = 0, next = 0, end; start < file->text.len; start = end) {
		struct line line = {first_line(rk_str_skip(file->text, start)), rk_str("")};
		end = start + (uint32_t)line.old.len;
		if (next < list.len && list.data[next].offset < end) {
			line.new = merge(&scratch, file->text.data, start, end, &list, &next);
			rk_push(&scratch, &changed, lines.len);
		}
		rk_push(&scratch, &lines, line);
	}
	write_name(stream, "---", 'a', name);
	write_name(stream, "+++", 'b', name);
	for (uint32_t i = 0, added = 0; i < changed.len; i++) {
		uint32_t first = changed.data[i] - RK_MIN(changed.data[i], CONTEXT);
		while (i + 1 < changed.len &&
		       changed.data[i + 1] <= changed.data[i] + 2 * CONTEXT + 1)
			i++;
		added += write_hunk(stream, lines.data, first,
				    RK_MIN(changed.data[i] + CONTEXT + 1, lines.len), added);
	}
}
