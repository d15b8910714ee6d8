// LLVM's sample profile as text; model/lines/profile.h shows an example. Names may hold colons and
// spaces, so numbers are found from the right.
#include "formats/fields.h"
#include "formats/line_formats.h"

#include <inttypes.h>

struct parser {
	struct rk_arena *arena;
	struct rk_line_profile *profile;
	uint32_t depth, stack[RK_MAX_INLINE_DEPTH + 1]; // the instances that are open
};

// Takes ":NUMBER" off the end of `text`.
static bool take_last_number(struct rk_str *text, uint64_t *out)
{
	const char *colon = text->len ? memrchr(text->data, ':', text->len) : NULL;
	if (!colon ||
	    !rk_str_to_number(rk_str_skip(*text, (size_t)(colon + 1 - text->data)), 10, out))
		return false;
	text->len = (size_t)(colon - text->data);
	return true;
}

static struct rk_str skip_spaces(struct rk_str text)
{
	while (text.len && *text.data == ' ')
		text = rk_str_skip(text, 1);
	return text;
}

// The line without blanks at its end; empty if it is a comment.
static struct rk_str content(struct rk_str line)
{
	while (line.len && rk_is_blank(line.data[line.len - 1]))
		line.len--;
	return rk_str_head(line, rk_str_starts(skip_spaces(line), "#") ? 0 : line.len);
}

static bool split_header(struct rk_str *line, uint64_t *total, uint64_t *head)
{
	return take_last_number(line, head) && take_last_number(line, total) && line->len;
}

static bool detect(struct rk_str text)
{
	uint64_t total, head;
	for (struct rk_str line; rk_str_next_line(&text, &line);)
		if ((line = content(line)).len)
			return split_header(&line, &total, &head);
	return false;
}

static struct rk_error *parse_header(struct parser *p, struct rk_str line)
{
	uint64_t total, head;
	if (*line.data == '\t')
		return rk_error_new("a tab as indent; the format takes one space for each level");
	if (!split_header(&line, &total, &head))
		return rk_error_new("expected NAME:TOTAL:ENTRIES, or an indented line");
	if (*line.data == '[')
		return rk_error_new(RK_HAS_CONTEXTS);
	p->stack[0] = rk_lines_function(p->arena, p->profile, line);
	p->depth = 1;
	rk_lines_add_totals(p->profile, p->stack[0], total, head);
	return NULL;
}

static struct rk_error *parse_metadata(struct rk_str line)
{
	if (rk_str_starts(line, "!CFGChecksum"))
		return rk_error_new(RK_HAS_PROBES);
	if (rk_str_starts(line, "!Attributes"))
		return rk_error_new(RK_HAS_CONTEXTS);
	// It says only that nothing is inlined into the function.
	if (rk_str_is(line, "!Flat"))
		return NULL;
	return rk_error_new("unknown metadata '%.*s'", RK_STR_ARG(rk_str_head(line, 40)));
}

static struct rk_error *parse_site(struct rk_str text, struct rk_site *out)
{
	uint64_t offset, discriminator = 0;
	bool has_dot = memchr(text.data, '.', text.len);
	if (!rk_str_to_number(rk_take_until(&text, '.'), 10, &offset) ||
	    (has_dot && !rk_str_to_number(text, 10, &discriminator)))
		return rk_error_new("expected OFFSET: or OFFSET.DISCRIMINATOR:");
	if (offset > RK_MAX_LINE_OFFSET || discriminator > UINT32_MAX)
		return rk_error_new("a line offset above %d, or a discriminator above 32 bits",
				    RK_MAX_LINE_OFFSET);
	*out = (struct rk_site){(uint32_t)offset, (uint32_t)discriminator};
	return NULL;
}

// A target ends with the first word that ends in ":NUMBER".
static struct rk_error *parse_counts(struct parser *p, struct rk_site site, struct rk_str text)
{
	uint64_t count;
	if (!rk_str_to_number(rk_take_until(&text, ' '), 10, &count))
		return rk_error_new("expected a count below 2^64");
	uint32_t line =
		rk_lines_add_line(p->arena, p->profile, p->stack[p->depth - 1], site, count);
	while ((text = skip_spaces(text)).len) {
		const char *start = text.data;
		struct rk_str word;
		do {
			if (!text.len)
				return rk_error_new("expected a call target as NAME:COUNT");
			word = rk_take_until(&text, ' ');
		} while (!take_last_number(&word, &count));
		struct rk_str name = {start, (size_t)(word.data + word.len - start)};
		if (!name.len)
			return rk_error_new("a call target without a name");
		rk_lines_add_target(p->arena, p->profile, line, name, count);
	}
	return NULL;
}

static struct rk_error *parse_item(struct parser *p, struct rk_str line)
{
	struct rk_str text = skip_spaces(line);
	if (line.len - text.len > p->depth)
		return rk_error_new("indented by %zu, where at most %u can follow",
				    line.len - text.len, p->depth);
	p->depth = (uint32_t)(line.len - text.len);
	if (*text.data == '!')
		return parse_metadata(text);
	struct rk_site site = {0};
	RK_TRY(parse_site(rk_take_until(&text, ':'), &site));
	text = skip_spaces(text);
	if (text.len && *text.data >= '0' && *text.data <= '9')
		return parse_counts(p, site, text);
	if (rk_str_starts(text, "vtables "))
		return rk_error_new(RK_HAS_VTABLES);
	uint64_t total;
	if (!take_last_number(&text, &total) || !text.len)
		return rk_error_new("expected a count, or an inlined call as NAME:TOTAL");
	if (p->depth > RK_MAX_INLINE_DEPTH)
		return rk_error_new(RK_IS_TOO_DEEP);
	p->stack[p->depth] =
		rk_lines_instance(p->arena, p->profile, p->stack[p->depth - 1], site, text);
	rk_lines_add_totals(p->profile, p->stack[p->depth++], total, 0);
	return NULL;
}

static struct rk_error *read_profile(struct rk_str text, struct rk_profile *profile)
{
	struct parser p = {.arena = &profile->arena, .profile = &profile->lines};
	profile->lines.format = RK_LINES_TEXT;
	struct rk_str line;
	for (size_t number = 1; rk_str_next_line(&text, &line); number++) {
		if (!(line = content(line)).len)
			continue;
		struct rk_error *err = memchr(line.data, 0, line.len) ? rk_error_new("a NUL byte")
				       : *line.data == ' '	      ? parse_item(&p, line)
								      : parse_header(&p, line);
		if (err)
			return rk_error_wrap(err, "%s:%zu", profile->path, number);
	}
	return NULL;
}

static void write_site(FILE *stream, int depth, struct rk_site site)
{
	fprintf(stream, site.discriminator ? "%*s%u.%u: " : "%*s%u: ", depth, "", site.offset,
		site.discriminator);
}

static void write_body(FILE *stream, const struct rk_line_profile *profile,
		       const struct rk_lines_order *order, uint32_t instance, int depth)
{
	rk_each_member (l, &order->lines, instance) {
		write_site(stream, depth, profile->lines.data[*l].site);
		fprintf(stream, "%" PRIu64, profile->lines.data[*l].count);
		rk_each_member (t, &order->targets, *l)
			fprintf(stream, " %s:%" PRIu64,
				profile->names.text.data[profile->targets.data[*t].name],
				profile->targets.data[*t].count);
		putc('\n', stream);
	}
	rk_each_member (child, &order->children, instance) {
		write_site(stream, depth, profile->instances.data[*child].site);
		fprintf(stream, "%s:%" PRIu64 "\n", rk_instance_name(profile, *child),
			profile->instances.data[*child].total);
		write_body(stream, profile, order, *child, depth + 1);
	}
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *any)
{
	const struct rk_line_profile *profile = &any->lines;
	FILE *stream = to->stream;
	if (profile->traits.hashed)
		return rk_error_new(RK_HAS_HASHES);
	// Such a name would be taken for a count, a comment, a context or an indent.
	rk_each (name, &profile->names.text)
		if (strchr("0123456789#[! \t", **name) || strpbrk(*name, "\r\n"))
			return rk_error_new("the text form cannot hold the name '%s'; use --format "
					    "llvm-sample-binary",
					    *name);
	RK_SCRATCH scratch = {0};
	struct rk_lines_order order = rk_lines_order(&scratch, profile);
	rk_each (f, &order.functions) {
		fprintf(stream, "%s:%" PRIu64 ":%" PRIu64 "\n", rk_instance_name(profile, *f),
			profile->instances.data[*f].total, profile->instances.data[*f].head);
		write_body(stream, profile, &order, *f, 1);
	}
	return NULL;
}

const struct rk_file_format rk_llvm_text = {
	"llvm-sample",	      "a profile for clang", "for clang -fprofile-sample-use",
	RK_MODEL_LINES,	      RK_LINES_TEXT,	     .detect = detect,
	.read = read_profile, .write = write_profile};
