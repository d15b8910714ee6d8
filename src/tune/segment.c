// A slot's weight is the sum of:
// - the latencies of its operators;
// - a store for each element that it assigns, and for each variable the first time that the segment
//   assigns it;
// - a load for each operand that it reads, except that the variables which are read most and never
//   assigned sit in registers, and are loaded only the first time;
// - the whole percents of the instruction cache and the data cache that it fills.
#include "tune/segment.h"

const char *const rk_trait_names[RK_NUM_TRAITS] = {"floating", "calls", "carries", "leaves"};

struct variable {
	uint32_t loads;
	bool assigned, in_register, carried;
	bool was_loaded, was_stored; // so far
};

struct walk {
	struct rk_arena *arena, *scratch;
	const struct rk_stream *stream;
	const struct rk_costs *costs;
	struct rk_map numbers;
	RK_VEC(struct variable) variables;
	RK_VEC(char) shape;
	rk_ids weights;
	uint32_t slot_operators, slot_operands;
	struct rk_segment segment;
};

static bool is_structure(const struct rk_source_node *node)
{
	return node->type != RK_NODE_COMPOUND && node->type != RK_NODE_ASSIGNMENT;
}

static const struct rk_node_operand *operand_of(const struct rk_stream *stream, uint32_t node,
						uint32_t i)
{
	return &stream->operands.data[stream->nodes.data[node].first_operand + i];
}

static struct variable *variable_of(struct walk *w, uint32_t id)
{
	uint32_t number = rk_map_number(w->scratch, &w->numbers, id);
	if (number == w->variables.len)
		rk_push(w->scratch, &w->variables, (struct variable){0});
	return &w->variables.data[number];
}

static void count_variables(struct walk *w, uint32_t loop)
{
	for (uint32_t n = loop; n < w->stream->nodes.data[loop].end; n++)
		for (uint32_t i = 0; i < w->stream->nodes.data[n].num_operands; i++) {
			const struct rk_node_operand *operand = operand_of(w->stream, n, i);
			if (operand->variable == RK_NONE)
				continue;
			struct variable *variable = variable_of(w, operand->variable);
			variable->carried |= operand->stored && !operand->steps &&
					     variable->loads && !variable->assigned;
			variable->assigned |= operand->stored;
			variable->loads += !operand->stored;
		}
}

static void allocate_registers(struct walk *w)
{
	rk_keys ranked = {0};
	for (uint32_t v = 0; v < w->variables.len; v++)
		if (!w->variables.data[v].assigned)
			rk_push(w->scratch, &ranked, rk_pair(~w->variables.data[v].loads, v));
	rk_keys_sort(ranked.data, ranked.len);
	for (uint32_t i = 0; i < RK_MIN(ranked.len, w->costs->registers); i++)
		w->variables.data[rk_low(ranked.data[i])].in_register = true;
}

static uint32_t access_cost(struct walk *w, const struct rk_node_operand *operand)
{
	if (operand->variable == RK_NONE)
		return operand->stored ? w->costs->store : w->costs->load;
	struct variable *variable = variable_of(w, operand->variable);
	bool *done = operand->stored ? &variable->was_stored : &variable->was_loaded, again = *done;
	*done = true;
	if (operand->stored)
		return again ? 0 : w->costs->store;
	return again && variable->in_register ? 0 : w->costs->load;
}

static void weigh_node(struct walk *w, uint32_t n)
{
	const struct rk_source_node *node = &w->stream->nodes.data[n];
	uint32_t *weight = rk_last(&w->weights);
	for (int op = 0; op < RK_NUM_OPERATIONS; op++) {
		*weight += node->operators[op] * w->costs->latency[op];
		w->slot_operators += node->operators[op];
	}
	for (uint32_t i = 0; i < node->num_operands; i++)
		*weight += access_cost(w, operand_of(w->stream, n, i));
	w->slot_operands += node->num_operands;
	w->segment.statements += node->type != RK_NODE_COMPOUND;
	w->segment.traits |= node->traits;
}

static void close_slot(struct walk *w)
{
	const struct rk_costs *costs = w->costs;
	uint64_t code = (uint64_t)w->slot_operators * costs->instruction_bytes,
		 data = (uint64_t)w->slot_operands * costs->operand_bytes;
	*rk_last(&w->weights) +=
		(uint32_t)(100 * code / costs->instruction_cache + 100 * data / costs->data_cache);
	w->segment.total += *rk_last(&w->weights);
	w->segment.operators += w->slot_operators;
	w->segment.operands += w->slot_operands;
	w->slot_operators = w->slot_operands = 0;
}

static bool carries(const struct rk_stream *stream, uint32_t loop)
{
	RK_SCRATCH scratch = {0};
	for (uint32_t n = loop + 1; n < stream->nodes.data[loop].end; n++)
		if (stream->nodes.data[n].type == RK_NODE_LOOP)
			return false;
	struct walk w = {.scratch = &scratch, .stream = stream};
	count_variables(&w, loop);
	rk_each (variable, &w.variables)
		if (variable->carried)
			return true;
	return false;
}

static void walk_structure(struct walk *w, uint32_t structure)
{
	const struct rk_source_node *nodes = w->stream->nodes.data;
	rk_push(w->arena, &w->shape, (char)nodes[structure].type);
	rk_push(w->arena, &w->weights, 0);
	weigh_node(w, structure);
	if (nodes[structure].type == RK_NODE_LOOP && carries(w->stream, structure))
		w->segment.traits |= RK_TRAIT_CARRIES;
	bool nested = false;
	for (uint32_t n = structure + 1; n < nodes[structure].end;) {
		if (!is_structure(&nodes[n])) {
			weigh_node(w, n++);
			continue;
		}
		if (!nested)
			rk_push(w->arena, &w->shape, '(');
		nested = true;
		close_slot(w);
		walk_structure(w, n);
		rk_push(w->arena, &w->weights, 0);
		n = nodes[n].end;
	}
	close_slot(w);
	if (nested)
		rk_push(w->arena, &w->shape, ')');
}

struct rk_segment rk_segment_of(struct rk_arena *arena, const struct rk_stream *stream,
				uint32_t loop, const struct rk_costs *costs)
{
	RK_SCRATCH scratch = {0};
	struct walk w = {.arena = arena, .scratch = &scratch, .stream = stream, .costs = costs};
	count_variables(&w, loop);
	allocate_registers(&w);
	walk_structure(&w, loop);
	rk_push(arena, &w.shape, '\0');
	w.segment.shape = w.shape.data;
	w.segment.weights = w.weights.data;
	w.segment.num_weights = w.weights.len;
	return w.segment;
}

const char *rk_stream_text(struct rk_arena *arena, const struct rk_stream *stream, uint32_t loop)
{
	uint32_t count = stream->nodes.data[loop].end - loop;
	char *text = rk_arena_array(arena, char, (size_t)count + 1);
	for (uint32_t i = 0; i < count; i++)
		text[i] = (char)stream->nodes.data[loop + i].type;
	return text;
}

uint32_t rk_shape_slots(const char *shape)
{
	uint32_t structures = 0;
	for (; *shape; shape++)
		structures += *shape != '(' && *shape != ')';
	return structures ? 2 * structures - 1 : 0;
}

const char *rk_traits_text(struct rk_arena *arena, uint32_t traits)
{
	const char *text = "";
	for (int i = 0; i < RK_NUM_TRAITS; i++)
		if (traits >> i & 1)
			text = rk_format(arena, "%s%s%s", text, *text ? "," : "",
					 rk_trait_names[i]);
	return text;
}
