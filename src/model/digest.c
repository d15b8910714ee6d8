#include "model/digest.h"

static int compare_functions(const void *left, const void *right)
{
	const struct rk_digest_function *a = left, *b = right;
	int order = RK_COMPARE(b->total, a->total);
	order = order ? order : RK_COMPARE(b->entries, a->entries);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : RK_COMPARE(rk_pair(a->ordinal, a->id), rk_pair(b->ordinal, b->id));
}

// Takes "name/N" apart, and "name/file/M" too.
static void split_name(struct rk_arena *arena, const char *name, struct rk_digest_function *out)
{
	const char *first = strchr(name, '/'), *last = strrchr(name, '/');
	uint64_t ordinal = 0;
	bool local = last && first > name && rk_str_to_number(rk_str(last + 1), 10, &ordinal) &&
		     ordinal < RK_NONE;
	out->name = local ? rk_str_dup(arena, (struct rk_str){name, (size_t)(first - name)}) : name;
	out->ordinal = local ? (uint32_t)ordinal : 0;
}

struct rk_digest rk_digest_records(struct rk_arena *arena, const struct rk_records *records)
{
	RK_SCRATCH scratch = {0};
	struct rk_digest digest = {.records = records};
	struct rk_digest_function *by_name =
		rk_arena_array(&scratch, struct rk_digest_function, records->names.text.len);
	rk_each (record, &records->list) {
		digest.total += (double)record->count;
		digest.mispredicts += (double)record->mispredicts;
		digest.largest = RK_MAX(digest.largest, record->count);
		if (record->from.is_symbol) {
			struct rk_digest_function *function = &by_name[record->from.name];
			function->total += (double)record->count;
			function->largest = RK_MAX(function->largest, record->count);
		}
		if (record->to.is_symbol && !record->to.offset)
			by_name[record->to.name].entries =
				rk_count_add(by_name[record->to.name].entries, record->count);
	}
	rk_each (record, &records->memory)
		digest.memory_total += (double)record->count;
	for (uint32_t name = 0; name < records->names.text.len; name++) {
		if (!by_name[name].largest && !by_name[name].entries)
			continue;
		by_name[name].id = name;
		split_name(arena, records->names.text.data[name], &by_name[name]);
		rk_push(arena, &digest.functions, by_name[name]);
	}
	rk_vec_sort(&digest.functions, compare_functions);
	return digest;
}

struct rk_digest rk_digest_snapshot(struct rk_arena *arena, const struct rk_snapshot *snapshot)
{
	struct rk_digest digest = {.snapshot = snapshot, .total = snapshot->weight};
	for (uint32_t f = 0; f < snapshot->num_functions; f++) {
		const struct rk_old_function *old = &snapshot->functions[f];
		if (!old->counts)
			continue;
		struct rk_digest_function function = {old->name, old->ordinal,	    f, old->weight,
						      0,	 old->counts->entry};
		for (uint32_t b = 0; b < old->body->num_blocks; b++) {
			function.largest = RK_MAX(function.largest, old->counts->block[b]);
			digest.num_hot_blocks += old->counts->block[b] > 0;
		}
		digest.num_blocks += old->body->num_blocks;
		digest.largest = RK_MAX(digest.largest, function.largest);
		rk_push(arena, &digest.functions, function);
	}
	rk_vec_sort(&digest.functions, compare_functions);
	return digest;
}

struct rk_digest rk_digest_line_profile(struct rk_arena *arena, const struct rk_line_profile *lines)
{
	RK_SCRATCH scratch = {0};
	struct rk_digest digest = {.lines = lines,
				   .order = rk_lines_order(arena, lines),
				   .weights = rk_lines_weights(arena, lines),
				   .total = rk_lines_weight(lines)};
	uint64_t *largest = rk_arena_array(&scratch, uint64_t, lines->instances.len);
	rk_each (line, &lines->lines)
		largest[line->instance] = RK_MAX(largest[line->instance], line->count);
	for (uint32_t i = lines->instances.len; i--;) {
		const struct rk_instance *instance = &lines->instances.data[i];
		digest.largest = RK_MAX(digest.largest, largest[i]);
		if (instance->parent != RK_NONE)
			largest[instance->parent] = RK_MAX(largest[instance->parent], largest[i]);
		else
			rk_push(arena, &digest.functions,
				(struct rk_digest_function){rk_instance_name(lines, i), 0, i,
							    digest.weights[i], largest[i],
							    instance->head});
	}
	rk_vec_sort(&digest.functions, compare_functions);
	return digest;
}

struct rk_digest rk_digest_counters(struct rk_arena *arena,
				    const struct rk_counter_profile *counters)
{
	struct rk_digest digest = {.counters = counters};
	for (uint32_t r = 0; r < counters->records.len; r++) {
		const struct rk_counter_record *record = &counters->records.data[r];
		struct rk_digest_function function = {rk_record_symbol(arena, record), .id = r,
						      .total = rk_record_weight(record)};
		for (uint32_t c = 0; c < record->num_counters; c++)
			function.largest = RK_MAX(function.largest, record->counters[c]);
		digest.total += function.total;
		digest.largest = RK_MAX(digest.largest, function.largest);
		if (function.largest)
			rk_push(arena, &digest.functions, function);
	}
	rk_vec_sort(&digest.functions, compare_functions);
	return digest;
}

struct copy {
	bool elsewhere; // than in the function's own file
	uint64_t line;
	uint32_t scope;
	uint64_t count;
};

static int compare_copies(const void *left, const void *right)
{
	const struct copy *a = left, *b = right;
	int order = RK_COMPARE(a->elsewhere, b->elsewhere);
	order = order ? order : RK_COMPARE(a->line, b->line);
	order = order ? order : RK_COMPARE(a->scope, b->scope);
	return order ? order : RK_COMPARE(b->count, a->count);
}

rk_line_counts rk_digest_lines(struct rk_arena *arena, const struct rk_old_function *function)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = function->body;
	RK_VEC(struct copy) copies = {0};
	bool *entered = rk_arena_array(&scratch, bool, body->num_scopes);
	for (uint32_t i = 0; i < body->num_insns; i++) {
		const struct rk_insn *insn = &body->insns[i];
		const struct rk_position *position = &insn->position;
		// The first instruction of an inlined call counts for the line of the call too.
		for (uint32_t s = insn->scope; insn->kind != RK_INSN_NOP;
		     s = body->scopes[s].parent) {
			if (rk_position_line(position))
				rk_push(&scratch, &copies,
					(struct copy){position->file !=
							      body->scopes[0].declared.file,
						      rk_position_line(position), s,
						      function->counts->block[insn->block]});
			if (!s || entered[s])
				break;
			entered[s] = true;
			position = &body->scopes[s].call;
		}
	}
	rk_vec_sort(&copies, compare_copies);
	rk_line_counts lines = {0};
	rk_each (copy, &copies) {
		if (copy == copies.data || copy->line != copy[-1].line)
			rk_push(arena, &lines,
				(struct rk_line_count){rk_high(copy->line), rk_low(copy->line),
						       copy->count});
		else if (copy->scope != copy[-1].scope)
			rk_last(&lines)->count = rk_count_add(rk_last(&lines)->count, copy->count);
	}
	return lines;
}
