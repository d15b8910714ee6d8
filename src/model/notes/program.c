#include "model/notes/program.h"

#include "base/file.h"
#include "model/notes/solve.h"

// The first of a function's operations that is not in an earlier block.
static uint32_t first_op(const struct rk_note_function *function, uint32_t block)
{
	uint32_t first = 0;
	for (uint32_t end = function->num_ops; first < end;) {
		uint32_t middle = first + (end - first) / 2;
		if (function->ops[middle].block < block)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

static bool operands(const struct rk_program *program, uint32_t f, uint32_t i,
		     struct rk_operands *out)
{
	const struct rk_note_function *function = &rk_noted(program)->notes.functions.data[f];
	const struct rk_insn *insn = &program->bodies[f]->insns[i];
	uint32_t op = first_op(function, insn->block) + i -
		      program->bodies[f]->blocks[insn->block].first_insn;
	if (op >= function->num_ops || function->ops[op].block != insn->block)
		return false;
	*out = function->ops[op].test;
	if (insn->condition != function->ops[op].condition)
		out->expected = (int8_t)-out->expected;
	return true;
}

static const struct rk_program_kind noted_kind = {.operands = operands};

struct maker {
	struct rk_noted_program *noted;
	struct rk_arena *scratch;
	struct rk_map by_symbol; // with the unit for a local function, and without for any other
};

static uint64_t symbol_key(const char *symbol, uint32_t unit)
{
	return rk_mix(rk_str_hash(rk_str(symbol)), unit);
}

// What tells a unit from all others, from the end backwards: "KEY OR SOURCE/N/FILE NAME". N numbers
// the units that are alike up to there, as when clang compiles one source twice.
static const char **label_units(struct rk_arena *arena, const struct rk_notes *notes)
{
	RK_SCRATCH scratch = {0};
	struct rk_map seen = {0};
	const char **labels = rk_arena_array(arena, const char *, notes->units.len);
	for (uint32_t u = 0; u < notes->units.len; u++) {
		const struct rk_note_unit *unit = &notes->units.data[u];
		const char *name = *unit->key ? unit->key : unit->source;
		uint32_t *number = rk_map_slot(&scratch, &seen, rk_str_hash(rk_str(name)));
		*number = *number == RK_NONE ? 0 : *number + 1;
		labels[u] = rk_format(arena, "%s/%u/%s", name, *number, rk_path_base(unit->source));
	}
	return labels;
}

static void add_functions(struct maker *m)
{
	struct rk_noted_program *noted = m->noted;
	struct rk_arena *arena = &rk_pool_caller(noted->memory.program.pool)->arena;
	const char **labels = label_units(arena, &noted->notes);
	rk_each (function, &noted->notes.functions) {
		uint32_t f = (uint32_t)(function - noted->notes.functions.data);
		rk_map_add(m->scratch, &m->by_symbol, symbol_key(function->symbol, function->unit),
			   f);
		// A second copy of an inline function is known by its file, like a local one.
		bool is_global = !function->is_local &&
				 rk_map_add(m->scratch, &m->by_symbol,
					    symbol_key(function->symbol, RK_NONE), f) == f;
		const char *source = noted->notes.units.data[function->unit].source;
		rk_memory_program_add(&noted->memory, function->symbol,
				      is_global ? "" : rk_path_base(source));
		rk_program_function(&noted->memory.program, f)->unit = labels[function->unit];
		rk_map_add(arena, &noted->by_id, function->id, f);
	}
	rk_each (alias, &noted->notes.aliases) {
		uint32_t f = rk_map_get(&m->by_symbol, symbol_key(alias->symbol, RK_NONE));
		if (f != RK_NONE)
			rk_map_add(m->scratch, &m->by_symbol, symbol_key(alias->name, RK_NONE), f);
	}
}

static uint32_t find_callee(struct maker *m, const struct rk_note_op *op, uint32_t unit)
{
	if (!op->callee)
		return RK_NONE;
	uint32_t f = op->callee_key ? rk_map_get(&m->noted->notes.by_key, op->callee_key) : RK_NONE;
	if (f == RK_NONE)
		f = rk_map_get(&m->by_symbol, symbol_key(op->callee, unit));
	if (f != RK_NONE)
		return f;
	uint32_t *slot = rk_map_slot(m->scratch, &m->by_symbol, symbol_key(op->callee, RK_NONE));
	if (*slot == RK_NONE)
		*slot = rk_memory_program_add(&m->noted->memory, op->callee, "");
	return *slot;
}

static bool is_edge(const struct rk_note_arc *arc)
{
	return arc->from != RK_CALLERS && arc->to != RK_CALLERS && arc->kind != RK_ARC_THROW;
}

// Makes the block's last instruction agree with its edges, or adds one that does.
static void end_block(struct rk_arena *arena, struct rk_sketch *sketch, uint32_t b, uint32_t degree)
{
	struct rk_insn *last = sketch->insns.len && rk_last(&sketch->insns)->block == b
				       ? rk_last(&sketch->insns)
				       : NULL;
	if (degree < 2 && last) {
		if (last->kind == RK_INSN_BRANCH)
			last->kind = RK_INSN_PLAIN;
		return;
	}
	if (last && last->kind == RK_INSN_INDIRECT_JUMP)
		return;
	if (!last || last->kind == RK_INSN_CALL) {
		struct rk_insn insn = {.callee = RK_NONE, .block = b, .position.file = RK_NONE};
		if (last) {
			insn.position = last->position;
			insn.scope = last->scope;
		}
		rk_push(arena, &sketch->insns, insn);
		last = rk_last(&sketch->insns);
	}
	last->kind = degree > 2	   ? RK_INSN_INDIRECT_JUMP
		     : degree == 2 ? RK_INSN_BRANCH
		     : degree	   ? RK_INSN_JUMP
				   : RK_INSN_RETURN;
	// As in machine code, the way into the next block is the one that is not taken.
	struct rk_edge *edges = sketch->edges.data + sketch->edges.len - degree;
	if (degree == 2 && edges[0].to == b + 1) {
		edges[0].to = edges[1].to;
		edges[1].to = b + 1;
		if (last->condition)
			last->condition ^= RK_IF_NOT;
	}
}

static struct rk_sketch sketch_of(struct rk_arena *arena, struct maker *m,
				  const struct rk_note_function *function)
{
	struct rk_sketch sketch = {
		.scopes = {function->scopes, function->num_scopes, function->num_scopes}};
	rk_vec_reserve(arena, &sketch.insns, function->num_ops + function->num_blocks);
	rk_vec_reserve(arena, &sketch.edges, function->num_arcs);
	struct rk_groups leaving =
		rk_group_by(arena, &function->arcs->from, sizeof(*function->arcs),
			    function->num_arcs, function->num_blocks);
	uint32_t *last_from = rk_arena_ids(arena, function->num_blocks);
	const struct rk_note_op *op = function->ops, *end = op + function->num_ops;
	for (uint32_t b = 0; b < function->num_blocks; b++) {
		for (; op < end && op->block == b; op++)
			rk_push(arena, &sketch.insns,
				(struct rk_insn){.detail = op->detail,
						 .callee = find_callee(m, op, function->unit),
						 .block = b,
						 .scope = op->scope,
						 .position = op->position,
						 .op = op->op,
						 .kind = op->kind,
						 .condition = op->condition & 0x7fU});
		uint32_t first = sketch.edges.len;
		for (uint32_t k = leaving.first[b]; k < leaving.first[b + 1]; k++) {
			const struct rk_note_arc *arc = &function->arcs[leaving.item[k]];
			if (is_edge(arc) && last_from[arc->to] != b) {
				last_from[arc->to] = b;
				rk_push(arena, &sketch.edges, (struct rk_edge){b, arc->to, 0});
			}
		}
		end_block(arena, &sketch, b, sketch.edges.len - first);
	}
	return sketch;
}

// The notes know these better than a sketch can tell.
static void mark_ways_in_and_out(const struct rk_note_function *function, struct rk_body *body)
{
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (!rk_block_degree(body, b))
			body->blocks[b].flags =
				(body->blocks[b].flags & ~(uint32_t)RK_BLOCK_EXITS) |
				RK_BLOCK_DEAD_END;
	for (uint32_t a = 0; a < function->num_arcs; a++) {
		const struct rk_note_arc *arc = &function->arcs[a];
		if (arc->to != RK_CALLERS) {
			if (arc->kind == RK_ARC_THROW || (arc->from == RK_CALLERS && arc->to))
				body->blocks[arc->to].flags |= RK_BLOCK_PAD;
		} else if (arc->from != RK_CALLERS && arc->kind == RK_ARC_PLAIN) {
			uint32_t *flags = &body->blocks[arc->from].flags;
			*flags = (*flags & ~(uint32_t)RK_BLOCK_DEAD_END) | RK_BLOCK_EXITS;
		}
	}
}

static void define(struct maker *m, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_note_function *function = &m->noted->notes.functions.data[f];
	struct rk_sketch sketch = sketch_of(&scratch, m, function);
	rk_memory_program_define(&m->noted->memory, f, &sketch);
	struct rk_body *body = m->noted->memory.program.bodies[f];
	mark_ways_in_and_out(function, body);
	// An inlined call may be known only by its name in the source.
	for (uint32_t s = 0; s < body->num_scopes; s++)
		if (function->scopes[s].key)
			body->scopes[s].key = function->scopes[s].key;
}

struct rk_program *rk_notes_program(struct rk_pool *pool, const struct rk_notes *notes)
{
	RK_SCRATCH scratch = {0};
	struct rk_noted_program *noted =
		rk_arena_new(&rk_pool_caller(pool)->arena, struct rk_noted_program);
	rk_memory_program_init(&noted->memory, pool, notes->path);
	noted->memory.program.kind = &noted_kind;
	noted->memory.files = notes->files;
	noted->memory.program.checksums = notes->checksums.data;
	noted->notes = *notes;
	struct maker m = {noted, .scratch = &scratch};
	add_functions(&m);
	for (uint32_t f = 0; f < notes->functions.len; f++)
		define(&m, f);
	return &noted->memory.program;
}

const struct rk_noted_program *rk_noted(const struct rk_program *program)
{
	return program->kind == &noted_kind ? (const struct rk_noted_program *)program : NULL;
}

// Instructions are added only at the ends of blocks.
uint32_t rk_noted_insn(const struct rk_noted_program *noted, uint32_t function, uint32_t op)
{
	if (op == RK_NONE)
		return RK_NONE;
	const struct rk_note_function *graph = &noted->notes.functions.data[function];
	uint32_t block = graph->ops[op].block;
	return noted->memory.program.bodies[function]->blocks[block].first_insn + op -
	       first_op(graph, block);
}

struct rk_counts *rk_noted_counts(struct rk_arena *arena, const struct rk_noted_program *noted,
				  uint32_t function, const uint64_t *arcs)
{
	const struct rk_note_function *graph = &noted->notes.functions.data[function];
	const struct rk_body *body = noted->memory.program.bodies[function];
	struct rk_counts *counts = rk_counts_new(arena, body);
	counts->block = rk_notes_block_counts(arena, graph, arcs);
	counts->entry = arcs[0];
	for (uint32_t a = 0; a < graph->num_arcs; a++)
		if (is_edge(&graph->arcs[a])) {
			uint64_t *edge = &counts->edge[rk_body_edge(body, graph->arcs[a].from,
								    graph->arcs[a].to)];
			*edge = rk_count_add(*edge, arcs[a]);
		}
	return counts;
}

static uint64_t take(uint64_t *left, uint64_t most)
{
	uint64_t taken = RK_MIN(*left, most);
	*left -= taken;
	return taken;
}

uint64_t *rk_noted_arcs(struct rk_arena *arena, const struct rk_noted_program *noted,
			uint32_t function, const struct rk_counts *counts)
{
	RK_SCRATCH scratch = {0};
	const struct rk_note_function *graph = &noted->notes.functions.data[function];
	const struct rk_body *body = noted->memory.program.bodies[function];
	uint64_t *arcs = rk_arena_array(arena, uint64_t, graph->num_arcs),
		 *edge = rk_arena_clone(&scratch, counts->edge, body->num_edges),
		 *in = rk_arena_clone(&scratch, counts->block, body->num_blocks),
		 *out = rk_arena_clone(&scratch, counts->block, body->num_blocks);
	arcs[0] = counts->entry;
	take(&in[0], arcs[0]);
	// First the edges, then the exceptions, then the ways to and from outside.
	for (unsigned pass = 0; pass < 3; pass++)
		for (uint32_t a = 1; a < graph->num_arcs; a++) {
			uint32_t from = graph->arcs[a].from, to = graph->arcs[a].to;
			bool inside = from != RK_CALLERS && to != RK_CALLERS;
			if (pass != (is_edge(&graph->arcs[a]) ? 0U
				     : inside		      ? 1U
							      : 2U) ||
			    (from == to && !inside))
				continue;
			arcs[a] = pass ? RK_MIN(from == RK_CALLERS ? UINT64_MAX : out[from],
						to == RK_CALLERS ? UINT64_MAX : in[to])
				       : take(&edge[rk_body_edge(body, from, to)], UINT64_MAX);
			if (from != RK_CALLERS)
				take(&out[from], arcs[a]);
			if (to != RK_CALLERS)
				take(&in[to], arcs[a]);
		}
	return arcs;
}
