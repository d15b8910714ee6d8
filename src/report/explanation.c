#include "base/file.h"
#include "carry/traffic.h"
#include "report/report.h"
#include "report/words.h"

#include <inttypes.h>

enum {
	TEXT_WIDTH = 44,
	NAME_WIDTH = 60,
	LINKS_SHOWN = 20
};

static const char *line_name(struct rk_arena *arena, const struct rk_line_side *side, uint64_t line)
{
	if (!line)
		return "no line";
	return rk_format(arena, "%s:%u",
			 rk_printable(arena, rk_str(rk_path_base(side->files[rk_high(line)].path))),
			 rk_low(line));
}

static const char *place_name(struct rk_arena *arena, const struct rk_line_side *side,
			      const struct rk_position *position)
{
	return line_name(arena, side, rk_position_line(position));
}

static const char *scope_name(struct rk_arena *arena, const struct rk_line_side *side,
			      const char *symbol, const struct rk_body *body, uint32_t scope)
{
	const char *function = rk_shorten(arena, rk_display_name(arena, symbol), NAME_WIDTH);
	if (!scope)
		return function;
	return rk_format(
		arena, "%s, inlined in %s at %s",
		rk_shorten(arena, rk_display_name(arena, body->scopes[scope].name), NAME_WIDTH),
		function, place_name(arena, side, &body->scopes[scope].call));
}

static void report_heading(FILE *stream, struct rk_arena *arena, const struct rk_carry *carry,
			   const struct rk_explanation *e)
{
	const struct rk_line_map *map = &carry->match.lines;
	if (e->new_function == RK_NONE) {
		fputs("New: none\n", stream);
	} else {
		const struct rk_body *body = carry->new->bodies[e->new_function];
		fprintf(stream, "New: %s (%s)\n",
			rk_display_name(arena,
					rk_program_function(carry->new, e->new_function)->name),
			body ? place_name(arena, &map->new, &body->scopes[0].declared)
			     : "cannot be decoded");
	}
	if (e->old_function == RK_NONE) {
		fputs("Old: none\n", stream);
	} else {
		const struct rk_old_function *old = &carry->old.functions[e->old_function];
		fprintf(stream, "Old: %s (%s)\nMatch: %s\n", rk_display_name(arena, old->name),
			old->body ? place_name(arena, &map->old, &old->body->scopes[0].declared)
				  : "never ran",
			rk_method_words[carry->match.method[e->old_function]].phrase);
		if (old->counts && old->counts->opaque)
			fputs("The profile has calls to it but no records inside.\n", stream);
	}
	if (e->new_function != RK_NONE && carry->demand[e->new_function].called)
		fprintf(stream,
			"Its counts follow from its callers, which call it %" PRIu64 " times.\n",
			carry->demand[e->new_function].called);
}

static void report_links(FILE *stream, struct rk_arena *arena, const struct rk_carry *carry,
			 const rk_ids *links)
{
	const struct rk_line_map *map = &carry->match.lines;
	if (links->len)
		fprintf(stream, "\n%9s %10s  %s\n", "aligned", "runs taken",
			"old code -> new code");
	for (uint32_t i = 0; i < RK_MIN(links->len, LINKS_SHOWN); i++) {
		const struct rk_link *link = &carry->match.links.data[links->data[i]];
		const struct rk_old_function *old = &carry->old.functions[link->ends.old_function];
		uint32_t new = link->ends.new_function;
		fprintf(stream, "%9s %10s  %s -> %s\n",
			link->identical ? "identical"
					: rk_format(arena, "%.0f%%", 100.0 * link->quality),
			!link->accepted	 ? "refused"
			: link->absolute ? rk_format(arena, "%.1f%%", 100 * link->scale)
					 : "shape only",
			scope_name(arena, &map->old, old->name, old->body, link->ends.old_scope),
			scope_name(arena, &map->new, rk_program_function(carry->new, new)->name,
				   carry->new->bodies[new], link->ends.new_scope));
	}
	if (links->len > LINKS_SHOWN)
		fprintf(stream, "%21s and %u more\n", "", links->len - LINKS_SHOWN);
}

static const char *half_row(struct rk_arena *arena, const struct rk_line_side *side, uint64_t line,
			    uint64_t count)
{
	if (!line)
		return "";
	const char *text = rk_printable(arena, rk_line_text(side, line));
	return rk_format(arena, "%10" PRIu64 " %6u  %s", count, rk_low(line),
			 rk_shorten(arena, text + strspn(text, " "), TEXT_WIDTH));
}

static void report_lines(FILE *stream, struct rk_arena *arena, const struct rk_line_map *map,
			 const rk_line_pairs *lines)
{
	if (lines->len)
		fprintf(stream, "\n%10s %6s  %-*s   %10s %6s  %s\n", "count", "line", TEXT_WIDTH,
			"old source", "count", "line", "new source");
	rk_each (pair, lines) {
		char mark = !pair->old ? '>' : '<';
		if (pair->old && pair->new)
			mark = rk_line_pair_edited(map, pair) ? '~' : '=';
		fprintf(stream, "%-*s %c%s%s\n", TEXT_WIDTH + 19,
			half_row(arena, &map->old, pair->old, pair->old_count), mark,
			pair->new ? " " : "",
			half_row(arena, &map->new, pair->new, pair->new_count));
	}
}

static const char *block_name(struct rk_arena *arena, const struct rk_carry *carry,
			      uint32_t function, uint32_t block)
{
	const struct rk_body *body = carry->new->bodies[function];
	if (!rk_binary_of(carry->new))
		return rk_format(arena, "%u", block);
	struct rk_spot spot = rk_binary_spot(rk_binary_of(carry->new), function,
					     body->insns[body->blocks[block].first_insn].offset);
	return rk_format(arena, "%s%x", spot.function == function ? "" : "cold+", spot.offset);
}

static const char *ground_name(struct rk_backing backing)
{
	if (1 - backing.hinted - backing.guessed >= RK_MAX(backing.hinted, backing.guessed))
		return "carried";
	return backing.hinted > backing.guessed ? "hinted" : "guessed";
}

static void report_blocks(FILE *stream, struct rk_arena *arena, const struct rk_carry *carry,
			  const struct rk_explanation *e)
{
	const struct rk_body *body = carry->new->bodies[e->new_function];
	const struct rk_counts *counts = carry->flow.counts[e->new_function];
	fprintf(stream, "\n%10s %12s %11s %12s  %-8s %-24s %s\n", "block", "estimate", "confidence",
		"count", "mostly", "ends at", "edges");
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		const struct rk_estimate *estimate = &e->evidence.block[b];
		bool known = rk_estimate_known(estimate);
		fprintf(stream, "%10s %12s %11s %12" PRIu64 "  %-8s %-24s",
			block_name(arena, carry, e->new_function, b),
			known ? rk_format(arena, "%.0f", estimate->count) : "unknown",
			known ? rk_format(arena, "%.2f/%.2f", estimate->floor, estimate->ceiling)
			      : "-",
			counts ? counts->block[b] : 0,
			counts && counts->block[b]
				? ground_name(rk_carry_backing(carry, e->new_function, b))
				: "-",
			place_name(arena, &carry->match.lines.new,
				   &rk_body_last_real_insn(body, b)->position));
		rk_each_edge (edge, body, b)
			if (counts && counts->edge[edge])
				fprintf(stream, " %s:%" PRIu64,
					block_name(arena, carry, e->new_function,
						   body->edges[edge].to),
					counts->edge[edge]);
		fputc('\n', stream);
	}
	fputs("Confidence is that the true count is no lower / no higher than the estimate.\n",
	      stream);
}

static void report_fate(FILE *stream, struct rk_arena *arena, const struct rk_line_map *map,
			const struct rk_function_fate *fate)
{
	if (fate->method == RK_UNMATCHED)
		fputs("New: none\n", stream);
	else
		fprintf(stream, "New: %s (%s)\n", rk_display_name(arena, fate->new_name),
			line_name(arena, &map->new, fate->new_declared));
	fprintf(stream,
		"Old: %s (%s)\nMatch: %s\nCounts are those of all its copies together, inlined "
		"ones included.\n",
		rk_display_name(arena, fate->name), line_name(arena, &map->old, fate->declared),
		rk_method_words[fate->method].phrase);
}

static void report_by_module(FILE *stream, const struct rk_carried *product,
			     const rk_explanations *explanations)
{
	RK_SCRATCH scratch = {0};
	const char *gap = "";
	for (uint32_t m = 0; m < product->modules.len; m++) {
		if (!explanations[m].len)
			continue;
		const struct rk_carried *module = product->modules.data[m];
		fprintf(stream, "%sIn %s\n", gap, rk_printable(&scratch, rk_str(module->name)));
		rk_each (e, &explanations[m]) {
			const struct rk_old_function *old =
				e->old_function == RK_NONE
					? NULL
					: &module->blocks.old.functions[e->old_function];
			if (old && old->journey && old->journey->from)
				fprintf(stream, "%s came from %s.\n",
					rk_display_name(&scratch, old->name),
					rk_printable(&scratch, rk_str(old->journey->from)));
		}
		rk_report_explanations(stream, module, &explanations[m]);
		gap = "\n\n";
	}
}

void rk_report_explanations(FILE *stream, const struct rk_carried *carried,
			    const rk_explanations *explanations)
{
	RK_SCRATCH scratch = {0};
	if (carried->modules.len) {
		report_by_module(stream, carried, explanations);
		return;
	}
	if (rk_profile_is_order(&carried->profile))
		fputs("An order has no counts. These were made up from it, to guide the "
		      "matching.\n",
		      stream);
	rk_each (e, explanations) {
		fputs(e == explanations->data ? "" : "\n\n", stream);
		if (e->fate)
			report_fate(stream, &scratch, carried->lines, e->fate);
		else
			report_heading(stream, &scratch, &carried->blocks, e);
		report_links(stream, &scratch, &carried->blocks, &e->links);
		report_lines(stream, &scratch, carried->lines, &e->lines);
		if (e->evidence.block)
			report_blocks(stream, &scratch, &carried->blocks, e);
	}
}
