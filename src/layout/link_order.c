#include "layout/link_order.h"

#include "binary/binary.h"
#include "formats/layout_text.h"
#include "layout/functions.h"

#include <ctype.h>
#include <inttypes.h>

struct rk_error *rk_symbol_order_parse(struct rk_arena *arena, const char *path, struct rk_str text,
				       rk_names *out)
{
	*out = (rk_names){0};
	struct rk_str line;
	for (size_t number = 0; rk_next_entry(&text, &number, &line);) {
		if (rk_has_control(line))
			return rk_error_new(
				"%s:%zu: a symbol order has one symbol on each line, but "
				"this one holds a tab or another control character",
				path, number);
		rk_push(arena, out, rk_str_dup(arena, line));
	}
	return out->len ? NULL : rk_error_new("%s: the symbol order is empty", path);
}

// Adds the name to the set, and returns whether it is new there.
static bool is_first(struct rk_arena *arena, struct rk_strings *seen, const char *name)
{
	uint32_t before = seen->text.len;
	return rk_strings_add(arena, seen, rk_str(name)) == before;
}

void rk_symbol_order_write(FILE *stream, const rk_names *symbols)
{
	RK_SCRATCH scratch = {0};
	struct rk_strings seen = {0};
	rk_each (symbol, symbols) {
		struct rk_str name = rk_str(*symbol);
		if (name.len && !strchr("# ", name.data[0]) && !rk_str_ends(name, " ") &&
		    !rk_has_control(name) && is_first(&scratch, &seen, *symbol))
			fprintf(stream, "%s\n", *symbol);
	}
}

static struct rk_error *order_functions(struct rk_arena *arena, const struct rk_flow *flow,
					rk_ids *out)
{
	*out = rk_layout_functions(arena, flow, NULL);
	return out->len ? NULL
			: rk_error_new("no function of %s ran, so there is nothing to order",
				       flow->program->path);
}

struct rk_error *rk_lld_order_write(FILE *stream, const struct rk_flow *flow)
{
	RK_SCRATCH scratch = {0};
	rk_ids order;
	RK_TRY(order_functions(&scratch, flow, &order));
	rk_names symbols = {0};
	rk_each (f, &order)
		rk_push(&scratch, &symbols, rk_program_function(flow->program, *f)->name);
	rk_symbol_order_write(stream, &symbols);
	return NULL;
}

struct rk_error *rk_lld_call_graph_write(FILE *stream, const struct rk_flow *flow)
{
	RK_SCRATCH scratch = {0};
	struct rk_call_graph calls = rk_call_graph_of(&scratch, flow, NULL);
	bool written = false;
	rk_each (arc, &calls.graph.arcs) {
		const char *from =
			rk_program_function(flow->program, calls.functions.data[arc->from])->name;
		const char *to =
			rk_program_function(flow->program, calls.functions.data[arc->to])->name;
		if (!rk_name_is_word(from) || !rk_name_is_word(to))
			continue;
		fprintf(stream, "%s %s %" PRIu64 "\n", from, to, arc->count);
		written = true;
	}
	return written ? NULL
		       : rk_error_new("the profile has no calls between functions of %s; use "
				      "--format lld-order",
				      flow->program->path);
}

// The input sections that may hold the function. A section is named after one of the function's
// symbols, behind a prefix that tells what the compiler thought of it. Globs for the prefix would
// be shorter, but linkers try every glob on every section.
static rk_names sections_of(struct rk_arena *arena, const struct rk_name_index *index, uint32_t f,
			    struct rk_strings *seen)
{
	const struct rk_function *function = rk_binary_function(index->binary, f);
	static const char *const of_whole[] = {"unlikely.", "", "hot.", "startup.", "exit.", NULL};
	static const char *const of_part[] = {"unlikely.", "split.", NULL};
	const char *const *prefixes = of_whole;
	if (function->owner != f)
		prefixes = of_part;
	else if (function->next_part != RK_NONE)
		prefixes++; // that section holds its cold part
	rk_names names = rk_function_names(arena, index, function->owner), sections = {0};
	rk_each (name, &names) {
		for (const char *const *prefix = prefixes; *prefix; prefix++) {
			const char *section = rk_format(arena, ".text.%s%s", *prefix, *name);
			if (!rk_has_control(rk_str(section)) && is_first(arena, seen, section))
				rk_push(arena, &sections, section);
		}
	}
	return sections;
}

static struct rk_error *write_sections(FILE *stream, const struct rk_flow *flow,
				       void (*write)(FILE *stream, const rk_names *sections))
{
	RK_SCRATCH scratch = {0};
	rk_ids order;
	RK_TRY(order_functions(&scratch, flow, &order));
	struct rk_name_index index = rk_name_index_of(&scratch, rk_binary_of(flow->program));
	struct rk_strings seen = {0};
	rk_each (f, &order) {
		rk_names sections = sections_of(&scratch, &index, *f, &seen);
		if (sections.len)
			write(stream, &sections);
	}
	return NULL;
}

static void write_gold_lines(FILE *stream, const rk_names *sections)
{
	rk_each (section, sections) {
		for (const char *c = *section; *c; c++)
			fprintf(stream, strchr("*?[", *c) ? "[%c]" : "%c", *c);
		fputc('\n', stream);
	}
}

struct rk_error *rk_gold_order_write(FILE *stream, const struct rk_flow *flow)
{
	RK_TRY(write_sections(stream, flow, write_gold_lines));
	// gold puts the sections that are not listed first.
	fputs(".text*\n", stream);
	return NULL;
}

static bool is_plain(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '$';
}

// Scripts have no escapes, and GNU ld expands wildcards even between quotes. So a name with a quote
// or a wildcard becomes a pattern that leaves its odd characters open.
static void write_pattern(FILE *stream, const char *section)
{
	bool plain = true;
	for (const char *c = section; *c; c++)
		plain &= is_plain(*c);
	if (!strpbrk(section, "\"\\*?[")) {
		fprintf(stream, plain ? "%s" : "\"%s\"", section);
		return;
	}
	for (const char *c = section; *c; c++)
		fputc(is_plain(*c) ? *c : *c & 0x80 ? '*' : '?', stream);
}

static void write_script_line(FILE *stream, const rk_names *sections)
{
	rk_each (section, sections) {
		fputs(section == sections->data ? "    *(" : " ", stream);
		write_pattern(stream, *section);
	}
	fputs(")\n", stream);
}

struct rk_error *rk_ld_script_write(FILE *stream, const struct rk_flow *flow)
{
	fputs("SECTIONS {\n  .text.ordered : {\n", stream);
	RK_TRY(write_sections(stream, flow, write_script_line));
	fputs("  }\n} INSERT BEFORE .text;\n", stream);
	return NULL;
}
