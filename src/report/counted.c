#include "report/counted.h"

#include "binary/name.h"
#include "fold/branches.h"
#include "report/words.h"

#include <inttypes.h>

enum {
	MOST_LEFT = 20,
	MOST_ABANDONED = 10,
};

static const char *mode_name(uint32_t mode)
{
	return mode == RK_COUNTED_EDGES ? "edges" : mode == RK_COUNTED_PATHS ? "paths" : "values";
}

static const char *short_name(struct rk_arena *arena, const struct rk_program *program, uint32_t f)
{
	return rk_short_name(arena, rk_program_function(program, f)->name);
}

static json_t *function_json(const struct rk_program *program, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_function *function = rk_program_function(program, f);
	const char *name = rk_function_profile_name(&scratch, function->name, function->ordinal);
	return json_pack("{s:s}", "function", rk_printable(&scratch, rk_str(name)));
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)RK_MIN(count, RK_COUNT_MAX)));
}

void rk_report_instrumented(FILE *stream, const struct rk_instrumenting *job,
			    const struct rk_instrumented *result)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "Instrumented %u of %u functions for %s, with %.1f%% of their code",
		result->num_moved, result->num_moved + result->left.len, mode_name(job->mode->id),
		100.0 * (double)result->moved_bytes /
			(double)(result->moved_bytes + result->left_bytes));
	if (job->num_counters)
		fprintf(stream, " and %u counters", job->num_counters);
	fputs(result->left.len ? ".\nLeft as they are:\n" : ".\n", stream);
	for (uint32_t i = 0; i < result->left.len && i < MOST_LEFT; i++)
		fprintf(stream, "  %s: %s\n",
			short_name(&scratch, &job->binary->program, result->left.data[i].function),
			rk_printable(&scratch, rk_str(result->left.data[i].why)));
	if (result->left.len > MOST_LEFT)
		fprintf(stream, "  and %u more, which --json FILE lists\n",
			result->left.len - MOST_LEFT);
}

json_t *rk_instrumented_json(const struct rk_instrumenting *job,
			     const struct rk_instrumented *result)
{
	RK_SCRATCH scratch = {0};
	json_t *left = json_array();
	rk_each (function, &result->left) {
		json_t *item = function_json(&job->binary->program, function->function);
		json_object_set_new(item, "reason",
				    json_string(rk_printable(&scratch, rk_str(function->why))));
		json_array_append_new(left, item);
	}
	json_t *all = json_pack("{s:i, s:s}", "version", RK_JSON_VERSION, "mode",
				mode_name(job->mode->id));
	set_count(all, "sample", job->sample);
	set_count(all, "burst", job->burst);
	set_count(all, "functions", result->num_moved);
	set_count(all, "bytes", result->moved_bytes);
	set_count(all, "bytes_left", result->left_bytes);
	set_count(all, "counters", job->num_counters);
	json_object_set_new(all, "left", left);
	return all;
}

static double weight_of(const struct rk_path_count *path)
{
	return (double)path->count * path->length;
}

static int compare_paths(const void *left, const void *right)
{
	const struct rk_listed_path *a = left, *b = right;
	if (weight_of(a->path) != weight_of(b->path))
		return RK_COMPARE(weight_of(b->path), weight_of(a->path));
	return RK_COMPARE(rk_pair(a->function->function, a->path->number),
			  rk_pair(b->function->function, b->path->number));
}

void rk_choose_paths(struct rk_arena *arena, struct rk_counted_showing *showing, const char *wanted,
		     uint32_t most)
{
	rk_each (function, &showing->profile->functions) {
		const struct rk_function *named =
			rk_program_function(showing->profile->flow.program, function->function);
		if (wanted && !rk_name_answers_to(named->name, named->ordinal, wanted))
			continue;
		rk_each (path, &function->paths)
			rk_push(arena, &showing->paths, (struct rk_listed_path){function, path});
	}
	rk_vec_sort(&showing->paths, compare_paths);
	showing->paths.len = RK_MIN(showing->paths.len, most);
}

struct totals {
	uint64_t distinct, runs, abandoned;
	double weight;
};

static struct totals add_up(const struct rk_counted_profile *profile)
{
	struct totals totals = {0};
	rk_each (function, &profile->functions) {
		totals.distinct += function->paths.len;
		totals.abandoned = rk_count_add(totals.abandoned, function->abandoned);
		rk_each (path, &function->paths) {
			totals.runs = rk_count_add(totals.runs, path->count);
			totals.weight += weight_of(path);
		}
	}
	return totals;
}

// In the order in which the path first comes to each, since compilers mix their instructions.
static rk_keys lines_of(struct rk_arena *arena, const struct rk_body *body, const rk_ids *insns)
{
	rk_keys lines = {0};
	struct rk_map seen = {0};
	rk_each (i, insns) {
		uint64_t line = rk_position_line(&body->insns[*i].position);
		if (line && body->insns[*i].kind != RK_INSN_NOP &&
		    rk_map_number(arena, &seen, line) == lines.len)
			rk_push(arena, &lines, line);
	}
	return lines;
}

static rk_ids blocks_of(struct rk_arena *arena, const struct rk_body *body, const rk_ids *insns)
{
	rk_ids offsets = {0};
	rk_each (i, insns)
		if (i == insns->data || *i == body->blocks[body->insns[*i].block].first_insn)
			rk_push(arena, &offsets, body->insns[*i].offset);
	return offsets;
}

static void report_lines(FILE *stream, const struct rk_source_file *files, const rk_keys *lines)
{
	RK_SCRATCH scratch = {0};
	bool has_text = false;
	rk_each (line, lines)
		has_text |= files[rk_high(*line)].relative != NULL;
	rk_each (line, lines) {
		const struct rk_source_file *file = &files[rk_high(*line)];
		const char *name = rk_path_base(rk_source_path(&scratch, file));
		if (has_text)
			fprintf(stream, "\n%24s%s:%u  %s", "", name, rk_low(*line),
				rk_printable(&scratch, rk_text_line(&file->text, rk_low(*line))));
		else if (line == lines->data || rk_high(line[-1]) != rk_high(*line))
			fprintf(stream, "\n%24s%s:%u", "", name, rk_low(*line));
		else
			fprintf(stream, ", %u", rk_low(*line));
	}
}

static const struct rk_words way_words[] = {
	[RK_WAY_FALLS] = {"not_taken", "not taken"},
	[RK_WAY_JUMPS] = {"taken", "taken"},
	[RK_WAY_CASE] = {"case", "switches"},
};

static rk_path_branches branches_of(struct rk_arena *arena,
				    const struct rk_counted_showing *showing,
				    const struct rk_listed_path *listed)
{
	return rk_branches_of_path(arena, rk_binary_of(showing->profile->flow.program),
				   listed->function, listed->path->number);
}

// The first instruction after the branch that has another line, or failing that, the very first.
// RK_NONE if the branch leaves the function.
static uint32_t insn_after(const struct rk_body *body, const struct rk_path_branch *branch)
{
	if (branch->block == RK_NONE)
		return RK_NONE;
	uint64_t own = rk_position_line(&body->insns[branch->insn].position);
	uint32_t block = rk_body_skip_empty(body, branch->block);
	rk_each_insn (i, body, block) {
		uint64_t line = rk_position_line(&body->insns[i].position);
		if (line && line != own && body->insns[i].kind != RK_INSN_NOP)
			return i;
	}
	return body->blocks[block].first_insn;
}

static const char *insn_text(struct rk_arena *arena, const struct rk_source_file *files,
			     const struct rk_insn *insn)
{
	if (!rk_position_line(&insn->position))
		return rk_format(arena, "+0x%x", insn->offset);
	return rk_format(arena, "%s:%u",
			 rk_path_base(rk_source_path(arena, &files[insn->position.file])),
			 insn->position.line);
}

static void report_branches(FILE *stream, const struct rk_counted_showing *showing,
			    const struct rk_listed_path *listed)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = listed->function->counters.graph.body;
	rk_path_branches branches = branches_of(&scratch, showing, listed);
	rk_each (branch, &branches) {
		uint32_t next = insn_after(body, branch);
		fprintf(stream, "%26sbranch at %s %s, to %s", "",
			insn_text(&scratch, showing->files, &body->insns[branch->insn]),
			way_words[branch->way].phrase,
			next == RK_NONE ? "another function"
					: insn_text(&scratch, showing->files, &body->insns[next]));
		if (branch->decided_by != RK_NONE)
			fprintf(stream, "; decided by the %s at %s",
				branch->by_constant ? "constant set" : "branch",
				insn_text(&scratch, showing->files,
					  &body->insns[branch->decided_by]));
		fputc('\n', stream);
	}
}

static void report_path(FILE *stream, const struct rk_counted_showing *showing,
			const struct rk_listed_path *listed, double total)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = listed->function->counters.graph.body;
	rk_ids insns = {0};
	rk_counted_path(&scratch, listed->function, listed->path->number, &insns);
	fprintf(stream, "%14" PRIu64 " %5.1f%%  %s, path %u of %u, %u instructions",
		listed->path->count, 100 * weight_of(listed->path) / RK_MAX(total, 1),
		short_name(&scratch, showing->profile->flow.program, listed->function->function),
		listed->path->number, listed->function->numbers.count, listed->path->length);
	rk_keys lines = lines_of(&scratch, body, &insns);
	rk_ids blocks = blocks_of(&scratch, body, &insns);
	report_lines(stream, showing->files, &lines);
	for (uint32_t b = 0; !lines.len && b < blocks.len; b++)
		fprintf(stream, "%s%*s+0x%x", b ? ", " : "\n", b ? 0 : 24, "", blocks.data[b]);
	fputc('\n', stream);
	report_branches(stream, showing, listed);
}

static void report_abandoned(FILE *stream, const struct rk_counted_profile *profile)
{
	RK_SCRATCH scratch = {0};
	rk_keys most = {0};
	for (uint32_t i = 0; i < profile->functions.len; i++)
		if (profile->functions.data[i].abandoned)
			rk_push(&scratch, &most,
				rk_pair(~(uint32_t)RK_MIN(profile->functions.data[i].abandoned,
							  UINT32_MAX),
					i));
	rk_keys_sort(most.data, most.len);
	if (most.len)
		fputs("\nPaths that an exception, a longjmp or the program's end abandoned:\n",
		      stream);
	for (uint32_t k = 0; k < most.len && k < MOST_ABANDONED; k++) {
		const struct rk_counted_function *function =
			&profile->functions.data[rk_low(most.data[k])];
		fprintf(stream, "%14" PRIu64 "  %s\n", function->abandoned,
			short_name(&scratch, profile->flow.program, function->function));
	}
	if (most.len > MOST_ABANDONED)
		fprintf(stream, "%14s  and in %u more functions\n", "", most.len - MOST_ABANDONED);
}

void rk_report_counted(FILE *stream, const struct rk_counted_showing *showing)
{
	const struct rk_counted_header *header = &showing->profile->header;
	fprintf(stream, "\nCounted           %s, ", mode_name(header->mode));
	if (header->sample == 1)
		fputs("exactly\n", stream);
	else if (header->burst == 1)
		fprintf(stream, "1 in %u and scaled up\n", header->sample);
	else
		fprintf(stream, "1 in %u in bursts of %u, and scaled up\n", header->sample,
			header->burst);
	if (header->mode != RK_COUNTED_PATHS)
		return;
	struct totals totals = add_up(showing->profile);
	fprintf(stream, "Paths             %" PRIu64 " ran, %" PRIu64 " times in all\n",
		totals.distinct, totals.runs);
	if (header->sample == 1)
		fprintf(stream, "Abandoned         %" PRIu64 "\n", totals.abandoned);
	if (showing->paths.len)
		fprintf(stream, "\n%14s %6s  Hottest paths, by the instructions that they ran\n",
			"Runs", "Share");
	rk_each (listed, &showing->paths)
		report_path(stream, showing, listed, totals.weight);
	report_abandoned(stream, showing->profile);
}

// Null for RK_NONE, and for a file and line that are not known.
static json_t *insn_json(const struct rk_source_file *files, const struct rk_body *body, uint32_t i)
{
	RK_SCRATCH scratch = {0};
	if (i == RK_NONE)
		return json_null();
	const struct rk_position *position = &body->insns[i].position;
	bool has_line = rk_position_line(position);
	return json_pack("{s:I, s:s?, s:o?}", "offset", (json_int_t)body->insns[i].offset, "file",
			 has_line ? rk_source_path(&scratch, &files[position->file]) : NULL, "line",
			 has_line ? json_integer(position->line) : NULL);
}

static json_t *branches_json(const struct rk_counted_showing *showing,
			     const struct rk_listed_path *listed)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = listed->function->counters.graph.body;
	rk_path_branches branches = branches_of(&scratch, showing, listed);
	json_t *list = json_array();
	rk_each (branch, &branches) {
		json_t *decider = insn_json(showing->files, body, branch->decided_by);
		if (branch->decided_by != RK_NONE)
			json_object_set_new(
				decider, "kind",
				json_string(branch->by_constant ? "constant" : "branch"));
		json_t *more =
			json_pack("{s:s, s:o, s:o}", "outcome", way_words[branch->way].key, "to",
				  insn_json(showing->files, body, insn_after(body, branch)),
				  "decided_by", decider);
		json_array_append_new(
			list, rk_json_with(insn_json(showing->files, body, branch->insn), more));
	}
	return list;
}

static json_t *path_json(const struct rk_counted_showing *showing,
			 const struct rk_listed_path *listed)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = listed->function->counters.graph.body;
	rk_ids insns = {0};
	rk_counted_path(&scratch, listed->function, listed->path->number, &insns);
	rk_keys lines = lines_of(&scratch, body, &insns);
	rk_ids blocks = blocks_of(&scratch, body, &insns);
	json_t *item = function_json(showing->profile->flow.program, listed->function->function),
	       *line_list = json_array(), *block_list = json_array();
	rk_each (line, &lines)
		json_array_append_new(
			line_list,
			json_pack("{s:s, s:I}", "file",
				  rk_source_path(&scratch, &showing->files[rk_high(*line)]), "line",
				  (json_int_t)rk_low(*line)));
	rk_each (offset, &blocks)
		json_array_append_new(block_list, json_integer(*offset));
	set_count(item, "number", listed->path->number);
	set_count(item, "count", listed->path->count);
	set_count(item, "instructions", listed->path->length);
	json_object_set_new(item, "blocks", block_list);
	json_object_set_new(item, "lines", line_list);
	json_object_set_new(item, "branches", branches_json(showing, listed));
	return item;
}

static json_t *counters_json(const struct rk_counted_profile *profile,
			     const struct rk_counted_function *function)
{
	const struct rk_count_graph *graph = &function->counters.graph;
	json_t *item = function_json(profile->flow.program, function->function);
	uint32_t counted = 0;
	for (uint32_t a = 0; a < graph->arcs.len; a++)
		counted += function->counters.of_arc[a] != RK_NONE;
	set_count(item, "nodes", graph->num_nodes);
	set_count(item, "edges", graph->arcs.len);
	set_count(item, "edge_counters", counted);
	if (profile->header.mode == RK_COUNTED_PATHS) {
		set_count(item, "possible_paths", function->numbers.count);
		set_count(item, "paths", function->paths.len);
		json_object_set_new(
			item, "hashed",
			json_boolean(function->counters.end - function->counters.first_path <
				     function->numbers.count));
		set_count(item, "abandoned", function->abandoned);
	}
	return item;
}

json_t *rk_counted_json(const struct rk_counted_showing *showing)
{
	const struct rk_counted_profile *profile = showing->profile;
	json_t *all = json_pack("{s:s}", "mode", mode_name(profile->header.mode)),
	       *functions = json_array();
	set_count(all, "sample", profile->header.sample);
	set_count(all, "burst", profile->header.burst);
	set_count(all, "instrumented", profile->num_instrumented);
	rk_each (function, &profile->functions)
		json_array_append_new(functions, counters_json(profile, function));
	json_object_set_new(all, "functions", functions);
	if (profile->header.mode == RK_COUNTED_PATHS) {
		json_t *paths = json_array();
		rk_each (listed, &showing->paths)
			json_array_append_new(paths, path_json(showing, listed));
		set_count(all, "abandoned", add_up(profile).abandoned);
		json_object_set_new(all, "paths", paths);
	}
	return all;
}
