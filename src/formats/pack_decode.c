// Reads a snapshot's columns, as pack_encode.c wrote them. Matching trusts a snapshot, so all that
// it relies on is checked here. A value that fails its check reads as 0, and the first such place
// is reported.
#include "base/cursor.h"
#include "binary/frames.h"
#include "binary/units.h"
#include "formats/pack_columns.h"
#include "model/notes/counters.h"

struct decoder {
	struct rk_arena *arena;
	struct rk_snapshot *snapshot;
	struct rk_cursor columns[RK_NUM_COLUMNS];
	RK_VEC(const char *) strings;
	bool failed;
	enum rk_column bad_column;
	const uint8_t *bad_place;
};

static bool require(struct decoder *d, enum rk_column column, bool holds)
{
	if (!d->failed && (!holds || d->columns[column].failed)) {
		d->failed = true;
		d->bad_column = column;
		d->bad_place = d->columns[column].at;
	}
	return !d->failed;
}

static uint64_t get_count(struct decoder *d)
{
	uint64_t value = rk_cursor_uleb(&d->columns[RK_COLUMN_COUNTS]);
	return require(d, RK_COLUMN_COUNTS, value <= RK_COUNT_MAX) ? value : 0;
}

static uint32_t get_below(struct decoder *d, enum rk_column column, uint64_t limit)
{
	uint64_t value = rk_cursor_uleb(&d->columns[column]);
	return require(d, column, value < limit && value <= UINT32_MAX) ? (uint32_t)value : 0;
}

static uint32_t get(struct decoder *d, enum rk_column column)
{
	return get_below(d, column, UINT64_MAX);
}

// The number of items that take at least `size` bytes each of column `items`. That bound keeps
// memory in proportion to the input.
static uint32_t get_length(struct decoder *d, enum rk_column column, enum rk_column items,
			   size_t size)
{
	return get_below(d, column, rk_cursor_left(&d->columns[items]) / size + 1);
}

static uint32_t get_id(struct decoder *d, enum rk_column column, uint32_t count)
{
	return get_below(d, column, (uint64_t)count + 1) - 1;
}

static uint32_t get_change(struct decoder *d, enum rk_column column, uint32_t from)
{
	uint32_t value = get(d, column);
	return from + (value >> 1 ^ -(value & 1));
}

static const char *get_string(struct decoder *d, enum rk_column column)
{
	uint32_t id = get_id(d, column, d->strings.len);
	if (id != RK_NONE)
		return d->strings.data[id];
	rk_push(d->arena, &d->strings, rk_cursor_string(&d->columns[RK_COLUMN_STRINGS]));
	require(d, RK_COLUMN_STRINGS, true);
	return *rk_last(&d->strings);
}

static struct rk_position get_position(struct decoder *d, enum rk_column column,
				       uint32_t previous_line)
{
	struct rk_position position;
	position.file = get_id(d, column, d->snapshot->num_files);
	position.line = get_change(d, column, previous_line);
	position.column = get(d, column);
	position.discriminator = get(d, column);
	return position;
}

static void get_file(struct decoder *d, struct rk_source_file *file)
{
	file->path = get_string(d, RK_COLUMN_FILES);
	const char *relative = get_string(d, RK_COLUMN_FILES);
	file->relative = *relative ? relative : NULL;
	uint32_t flags = get(d, RK_COLUMN_FILES);
	file->missing = flags & RK_PACK_FILE_MISSING;
	file->differs = flags & RK_PACK_FILE_DIFFERS;
	struct rk_text *text = &file->text;
	text->num_lines = get_length(d, RK_COLUMN_FILES, RK_COLUMN_HASHES, sizeof(uint32_t));
	require(d, RK_COLUMN_FILES, file->relative || !text->num_lines);
	text->hash = rk_arena_array(d->arena, uint32_t, text->num_lines);
	text->lines = rk_arena_array(d->arena, struct rk_str, text->num_lines);
	struct rk_cursor *lines = &d->columns[RK_COLUMN_TEXT];
	for (uint32_t i = 0; i < text->num_lines; i++) {
		text->hash[i] =
			(uint32_t)rk_cursor_uint(&d->columns[RK_COLUMN_HASHES], sizeof(uint32_t));
		const uint8_t *end = memchr(lines->at, '\n', rk_cursor_left(lines));
		if (!require(d, RK_COLUMN_TEXT, end != NULL))
			return;
		text->lines[i] = rk_cursor_bytes(lines, (size_t)(end - lines->at));
		rk_cursor_u8(lines);
	}
}

static void get_scopes(struct decoder *d, struct rk_body *body)
{
	const enum rk_column column = RK_COLUMN_SCOPES;
	body->num_scopes = get_length(d, column, column, 14);
	body->scopes = rk_arena_array(d->arena, struct rk_scope, body->num_scopes);
	uint32_t parent = RK_NONE, depth = 0;
	for (uint32_t s = 0; s < body->num_scopes && !d->failed; parent = s++, depth++) {
		for (; s && body->scopes[parent].end == s; depth--)
			parent = body->scopes[parent].parent;
		struct rk_scope *scope = &body->scopes[s];
		scope->parent = parent;
		scope->name = get_string(d, column);
		scope->key = (uint32_t)rk_cursor_uint(&d->columns[column], sizeof(uint32_t));
		uint32_t limit = s ? body->scopes[parent].end : body->num_scopes;
		scope->end = s + 1 + get_below(d, column, limit - s);
		require(d, column,
			scope->key && (s || scope->end == limit) && depth <= RK_MAX_DEBUG_DEPTH);
		scope->declared = get_position(d, column, 0);
		scope->call = get_position(d, column, 0);
	}
	require(d, column, body->num_scopes > 0);
}

static void get_graph(struct decoder *d, struct rk_body *body)
{
	const enum rk_column column = RK_COLUMN_GRAPH;
	body->num_blocks = get_length(d, column, column, 3);
	body->num_edges = get_length(d, column, column, 2);
	body->num_insns = get_length(d, column, RK_COLUMN_CODE, 4);
	body->blocks = rk_arena_array(d->arena, struct rk_block, body->num_blocks + 1);
	body->edges = rk_arena_array(d->arena, struct rk_edge, body->num_edges);
	body->insns = rk_arena_array(d->arena, struct rk_insn, body->num_insns);
	uint32_t insn = 0, edge = 0;
	for (uint32_t b = 0; b < body->num_blocks && !d->failed; b++) {
		uint32_t length = get_below(d, column, body->num_insns - insn + 1);
		require(d, column, length > 0);
		while (length--)
			body->insns[insn++].block = b;
		body->blocks[b].flags = get_below(d, column, UINT16_MAX);
		for (uint32_t degree = get_below(d, column, body->num_edges - edge + 1); degree;
		     degree--) {
			uint32_t kind = get_below(d, column, RK_EDGE_PHANTOM + 1),
				 to = get_change(d, column, b);
			require(d, column, to < body->num_blocks);
			body->edges[edge++] = (struct rk_edge){.from = b, .to = to, .kind = kind};
		}
		body->blocks[b + 1] = (struct rk_block){.first_insn = insn, .first_edge = edge};
	}
	require(d, column, insn && insn == body->num_insns && edge == body->num_edges);
}

static void get_insns(struct decoder *d, struct rk_body *body)
{
	const struct rk_insn *previous = &(struct rk_insn){0};
	for (uint32_t i = 0; i < body->num_insns && !d->failed; previous = &body->insns[i++]) {
		struct rk_insn *insn = &body->insns[i];
		uint32_t step = get_below(d, RK_COLUMN_CODE, INT32_MAX - previous->offset);
		require(d, RK_COLUMN_CODE, !step == !i);
		insn->offset = previous->offset + step;
		insn->op = (uint16_t)get_below(d, RK_COLUMN_CODE, UINT16_MAX + 1);
		insn->kind = (uint8_t)get_below(d, RK_COLUMN_CODE, RK_INSN_TRAP + 1);
		uint32_t test = get_below(d, RK_COLUMN_CODE, (RK_IF_UNORDERED + RK_IF_NOT + 1) * 2);
		insn->condition = test >> 1 & 0x7f;
		insn->skips_entry = test & 1;
		insn->detail = get(d, RK_COLUMN_DETAILS);
		insn->callee = get_id(d, RK_COLUMN_DETAILS, d->snapshot->num_functions);
		insn->scope = get_change(d, RK_COLUMN_POSITIONS, previous->scope);
		require(d, RK_COLUMN_POSITIONS, insn->scope < body->num_scopes);
		insn->position = get_position(d, RK_COLUMN_POSITIONS, previous->position.line);
	}
}

static struct rk_counts *get_counts(struct decoder *d, const struct rk_body *body)
{
	const enum rk_column column = RK_COLUMN_COUNTS;
	struct rk_counts *counts = rk_counts_new(d->arena, body);
	counts->opaque = get_below(d, column, 2);
	counts->entry = get_count(d);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		counts->block[b] = get_count(d);
		rk_each_edge (edge, body, b)
			counts->edge[edge] = get_count(d);
	}
	uint32_t num_calls = get_length(d, column, column, 3);
	counts->calls = (rk_call_list){rk_arena_array(d->arena, struct rk_call, num_calls),
				       num_calls, num_calls};
	rk_each (call, &counts->calls) {
		call->insn = get_below(d, column, body->num_insns);
		call->callee = get_id(d, column, d->snapshot->num_functions);
		call->count = get_count(d);
		require(d, column, call == counts->calls.data || call[-1].insn <= call->insn);
	}
	return counts;
}

static void get_function(struct decoder *d, struct rk_old_function *function)
{
	const enum rk_column column = RK_COLUMN_FUNCTIONS;
	function->name = get_string(d, column);
	function->unit = get_string(d, column);
	function->ordinal = get(d, column);
	function->size = get(d, column);
	function->instance = get(d, column);
	function->is_fragment = get_below(d, column, 2);
	if (!get_below(d, column, function->is_fragment ? 1 : 2))
		return;
	struct rk_body *body = rk_arena_new(d->arena, struct rk_body);
	get_scopes(d, body);
	get_graph(d, body);
	get_insns(d, body);
	if (d->failed)
		return;
	rk_body_index(d->arena, body);
	function->body = body;
	function->counts = get_counts(d, body);
	function->weight = rk_counts_weight(body, function->counts);
	d->snapshot->weight += function->weight;
}

static void get_site(struct decoder *d, const struct rk_body *body, uint32_t num_watches,
		     struct rk_watched *site)
{
	const enum rk_column column = RK_COLUMN_COUNTERS;
	site->watch = get_below(d, column, num_watches);
	site->insn = get_id(d, column, body ? body->num_insns : RK_NONE);
	site->total = get_count(d);
	for (uint32_t n = get_length(d, column, column, 1); n && !d->failed; n--) {
		uint64_t value = rk_cursor_uleb(&d->columns[column]);
		rk_push(d->arena, &site->seen, (struct rk_seen){value, get_count(d)});
	}
}

static void get_record(struct decoder *d, enum rk_compiler compiler,
		       struct rk_counter_record *record)
{
	const enum rk_column column = RK_COLUMN_COUNTERS;
	record->unit = get_string(d, column);
	record->name = get_string(d, column);
	record->id = rk_cursor_uleb(&d->columns[column]);
	record->hash = rk_cursor_uleb(&d->columns[column]);
	record->function = get_id(d, column, d->snapshot->num_functions);
	record->shape = rk_cursor_uleb(&d->columns[column]);
	record->digest = rk_cursor_uleb(&d->columns[column]);
	record->runs = get(d, column);
	record->largest = get_count(d);
	record->num_counters = get_length(d, column, RK_COLUMN_COUNTS, 1);
	record->counters = rk_arena_array(d->arena, uint64_t, record->num_counters);
	for (uint32_t c = 0; c < record->num_counters; c++)
		record->counters[c] = get_count(d);
	record->num_sites = get_length(d, column, column, 3);
	record->sites = rk_arena_array(d->arena, struct rk_watched, record->num_sites);
	for (uint32_t s = 0; s < record->num_sites && !d->failed; s++) {
		get_site(d,
			 record->function == RK_NONE
				 ? NULL
				 : d->snapshot->functions[record->function].body,
			 compiler == RK_COMPILER_LLVM ? RK_WATCH_VTABLE + 1 : RK_NUM_WATCHES,
			 &record->sites[s]);
		require(d, column, !s || record->sites[s - 1].watch <= record->sites[s].watch);
	}
}

static struct rk_counter_profile *get_counters(struct decoder *d)
{
	const enum rk_column column = RK_COLUMN_COUNTERS;
	struct rk_counter_profile *profile = rk_arena_new(d->arena, struct rk_counter_profile);
	profile->path = d->snapshot->binary;
	profile->compiler = get_below(d, column, RK_COMPILER_GCC + 1);
	profile->flags = get(d, column);
	profile->version = get(d, column);
	profile->runs = get(d, column);
	profile->dropped = get(d, column);
	for (uint32_t n = get_length(d, column, column, 8); n && !d->failed; n--) {
		rk_push(d->arena, &profile->records, (struct rk_counter_record){0});
		get_record(d, profile->compiler, rk_last(&profile->records));
	}
	return profile;
}

static const struct rk_arch *get_arch(struct decoder *d)
{
	const enum rk_column column = RK_COLUMN_MACHINE;
	const struct rk_arch *arch = rk_arch_find(
		rk_cursor_left(&d->columns[column]) ? (uint16_t)get_below(d, column, UINT16_MAX + 1)
						    : EM_X86_64);
	require(d, column, arch);
	return arch;
}

static void get_meta(struct decoder *d, struct rk_snapshot *out)
{
	out->binary = get_string(d, RK_COLUMN_META);
	uint32_t flags = get(d, RK_COLUMN_META);
	out->sparse = flags & RK_PACK_SPARSE;
	out->has_sources = flags & RK_PACK_HAS_SOURCES;
	out->builder = (struct rk_builder){
		(uint8_t)rk_gcc_of_release(flags >> RK_PACK_GCC_SHIFT & UINT8_MAX),
		flags & RK_PACK_FLOW_SENSITIVE};
	uint64_t fit = rk_cursor_uint(&d->columns[RK_COLUMN_META], sizeof(fit));
	memcpy(&out->fit_percent, &fit, sizeof(fit));
	// Rounding can take it a little over 100.
	require(d, RK_COLUMN_META, out->fit_percent >= 0 && out->fit_percent < 101);
}

struct rk_error *rk_columns_decode(struct rk_arena *arena,
				   const struct rk_str columns[RK_NUM_COLUMNS],
				   struct rk_snapshot *out)
{
	struct decoder d = {.arena = arena, .snapshot = out};
	for (int c = 0; c < RK_NUM_COLUMNS; c++)
		d.columns[c] = rk_cursor(columns[c]);
	*out = (struct rk_snapshot){0};
	get_meta(&d, out);
	out->num_files = get_length(&d, RK_COLUMN_FILES, RK_COLUMN_FILES, 4);
	out->files = rk_arena_array(arena, struct rk_source_file, out->num_files);
	for (uint32_t file = 0; file < out->num_files && !d.failed; file++)
		get_file(&d, &out->files[file]);
	out->num_functions = get_length(&d, RK_COLUMN_FUNCTIONS, RK_COLUMN_FUNCTIONS, 7);
	out->functions = rk_arena_array(arena, struct rk_old_function, out->num_functions);
	for (uint32_t f = 0; f < out->num_functions && !d.failed; f++)
		get_function(&d, &out->functions[f]);
	out->num_aliases = get_length(&d, RK_COLUMN_FUNCTIONS, RK_COLUMN_FUNCTIONS, 2);
	out->aliases = rk_arena_array(arena, struct rk_symbol, out->num_aliases);
	for (uint32_t a = 0; a < out->num_aliases && !d.failed; a++) {
		out->aliases[a].name = get_string(&d, RK_COLUMN_FUNCTIONS);
		out->aliases[a].function = get_below(&d, RK_COLUMN_FUNCTIONS, out->num_functions);
	}
	if (columns[RK_COLUMN_COUNTERS].len)
		out->counters = get_counters(&d);
	else
		out->arch = get_arch(&d);
	for (enum rk_column c = 0; c < RK_NUM_COLUMNS; c++)
		require(&d, c, !rk_cursor_left(&d.columns[c]));
	if (!d.failed)
		return NULL;
	return rk_error_new("section %s: invalid value before byte %td; make the pack again",
			    rk_column_tags[d.bad_column],
			    (const char *)d.bad_place - columns[d.bad_column].data);
}
