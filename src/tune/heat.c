#include "tune/heat.h"

#include "base/file.h"
#include "binary/binary.h"
#include "binary/shape.h"

struct tally {
	struct rk_arena *arena, *scratch;
	struct rk_heat *heat;
	const struct rk_body *body;
	uint32_t host;
	struct rk_map places; // scope and line to a spot
};

static struct rk_hot_spot *spot_of(struct tally *t, const struct rk_insn *insn)
{
	uint32_t index =
		rk_map_add(t->scratch, &t->places,
			   rk_mix(rk_mix(0, insn->scope), rk_position_line(&insn->position)),
			   t->heat->spots.len);
	if (index == t->heat->spots.len) {
		struct rk_hot_spot spot = {.host = t->host};
		rk_lines_add(t->arena, &spot.lines, &insn->position);
		for (uint32_t s = insn->scope; s; s = t->body->scopes[s].parent)
			rk_lines_add(t->arena, &spot.lines, &t->body->scopes[s].call);
		if (!spot.lines.len)
			rk_lines_add(t->arena, &spot.lines, &t->body->scopes[0].declared);
		rk_push(t->arena, &t->heat->spots, spot);
	}
	return &t->heat->spots.data[index];
}

static void add_rounds(struct tally *t, const struct rk_counts *counts,
		       const struct rk_shape *shape, uint32_t header)
{
	const struct rk_body *body = t->body;
	double again = 0, runs = (double)counts->block[header];
	rk_each_member (e, &body->incoming, header)
		again += rk_edge_goes_back(shape, &body->edges[*e]) ? (double)counts->edge[*e] : 0;
	rk_each_member (e, &body->incoming, header) {
		if (!counts->edge[*e] || !rk_edge_goes_back(shape, &body->edges[*e]))
			continue;
		struct rk_hot_spot *spot = spot_of(t, rk_block_last(body, body->edges[*e].from));
		double share = (double)counts->edge[*e] / again;
		spot->rounds += share * runs;
		spot->entries += share * RK_MAX(runs - again, 1);
	}
}

// A branch that leaves a loop says how long the loop is, and nothing of the choices inside it.
static void add_odds(struct tally *t, const struct rk_counts *counts, const struct rk_shape *shape,
		     uint32_t block)
{
	uint32_t e = t->body->blocks[block].first_edge;
	for (const struct rk_edge *way = &t->body->edges[e]; way < &t->body->edges[e + 2]; way++)
		if (shape->depth[way->to] < shape->depth[block])
			return;
	struct rk_hot_spot *spot = spot_of(t, rk_block_last(t->body, block));
	spot->tests += (double)counts->edge[e] + (double)counts->edge[e + 1];
	spot->rare += (double)RK_MIN(counts->edge[e], counts->edge[e + 1]);
}

static void add_function(struct rk_arena *arena, const struct rk_flow *flow, uint32_t function,
			 struct rk_heat *heat)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = flow->program->bodies[function];
	const struct rk_counts *counts = flow->counts[function];
	struct tally t = {arena, &scratch, heat, body,
			  .host = rk_function_key(rk_program_function(flow->program, function))};
	struct rk_shape shape = rk_shape_of(&scratch, body);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (!counts->block[b])
			continue;
		rk_each_insn (i, body, b) {
			struct rk_hot_spot *spot = spot_of(&t, &body->insns[i]);
			spot->percent += (double)counts->block[b];
			spot->looped += shape.depth[b] ? (double)counts->block[b] : 0;
		}
		if (shape.loop[b] == b)
			add_rounds(&t, counts, &shape, b);
		if (rk_block_forks(body, b))
			add_odds(&t, counts, &shape, b);
	}
}

struct rk_error *rk_heat_of(struct rk_arena *arena, const struct rk_flow *flow, struct rk_heat *out)
{
	const struct rk_program *program = flow->program;
	for (uint32_t f = 0; f < rk_num_functions(program); f++)
		if (flow->counts[f] && program->bodies[f])
			add_function(arena, flow, f, out);
	double total = 0;
	bool has_lines = false;
	rk_each (spot, &out->spots) {
		total += spot->percent;
		has_lines |= spot->lines.len;
	}
	if (!has_lines || total <= 0)
		return rk_error_new("the code that ran has no source lines; build it with -g");
	rk_each (path, &program->files->text)
		rk_push(arena, &out->files,
			(struct rk_file_heat){.path = rk_str_dup(arena, rk_str(*path))});
	rk_each (spot, &out->spots) {
		spot->percent *= 100 / total;
		spot->looped *= 100 / total;
		rk_each (line, &spot->lines)
			out->files.data[rk_high(*line)].percent += spot->percent;
	}
	return NULL;
}

uint32_t rk_paths_shared_end(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b);
	uint32_t parts = 0;
	for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
		parts += a[i - 1] == '/';
	return parts + (!i && j && b[j - 1] == '/');
}

static bool have_same_bytes(const char *a, const char *b)
{
	RK_CLEANUP(rk_input_close) struct rk_input x = {0}, y = {0};
	struct rk_error *err = rk_input_open(a, &x);
	err = err ? err : rk_input_open(b, &y);
	bool same = !err && rk_str_equal(x.bytes, y.bytes);
	rk_error_free(err);
	return same;
}

const struct rk_file_heat *rk_heat_find(const struct rk_heat *heat, const char *path)
{
	const struct rk_file_heat *best = NULL;
	uint32_t most = 0;
	rk_each (file, &heat->files) {
		uint32_t parts = rk_paths_shared_end(file->path, path);
		// A file that is still there, with other text, is only a namesake.
		if (parts > most && (strcmp(file->path, path) == 0 || *file->path != '/' ||
				     !rk_is_file(file->path) || have_same_bytes(file->path, path)))
			best = file, most = parts;
	}
	return best;
}
