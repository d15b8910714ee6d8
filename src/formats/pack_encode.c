// Writes a snapshot's columns. pack_decode.c mirrors this file, function by function.
#include "formats/pack_columns.h"
#include "model/notes/counters.h"

#include <elf.h>

struct encoder {
	struct rk_arena *arena;
	RK_VEC(char) columns[RK_NUM_COLUMNS];
	struct rk_strings strings;
};

static void put_bytes(struct encoder *e, enum rk_column column, const void *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		rk_push(e->arena, &e->columns[column], ((const char *)data)[i]);
}

static void put(struct encoder *e, enum rk_column column, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		rk_push(e->arena, &e->columns[column], (char)(value | 0x80));
	rk_push(e->arena, &e->columns[column], (char)value);
}

// RK_NONE becomes 0.
static void put_id(struct encoder *e, enum rk_column column, uint32_t id)
{
	put(e, column, (uint32_t)(id + 1));
}

// Differences wrap at 32 bits, and 0, -1, 1, -2 become 0, 1, 2, 3.
static void put_change(struct encoder *e, enum rk_column column, uint32_t from, uint32_t to)
{
	uint32_t change = to - from;
	put(e, column, change << 1 ^ -(change >> 31));
}

// 0 stands for the next string that was not used before.
static void put_string(struct encoder *e, enum rk_column column, const char *text)
{
	uint32_t known = e->strings.text.len,
		 id = rk_strings_add(e->arena, &e->strings, rk_str(text));
	put(e, column, id == known ? 0 : id + 1);
	if (id == known)
		put_bytes(e, RK_COLUMN_STRINGS, text, strlen(text) + 1);
}

static void put_position(struct encoder *e, enum rk_column column, uint32_t previous_line,
			 const struct rk_position *position)
{
	put_id(e, column, position->file);
	put_change(e, column, previous_line, position->line);
	put(e, column, position->column);
	put(e, column, position->discriminator);
}

static void put_file(struct encoder *e, const struct rk_source_file *file)
{
	put_string(e, RK_COLUMN_FILES, file->path);
	put_string(e, RK_COLUMN_FILES, file->relative ? file->relative : "");
	put(e, RK_COLUMN_FILES,
	    (file->missing ? RK_PACK_FILE_MISSING : 0U) |
		    (file->differs ? RK_PACK_FILE_DIFFERS : 0U));
	put(e, RK_COLUMN_FILES, file->text.num_lines);
	put_bytes(e, RK_COLUMN_HASHES, file->text.hash, file->text.num_lines * sizeof(uint32_t));
	for (uint32_t i = 0; i < file->text.num_lines; i++) {
		put_bytes(e, RK_COLUMN_TEXT, file->text.lines[i].data, file->text.lines[i].len);
		put_bytes(e, RK_COLUMN_TEXT, "\n", 1);
	}
}

static void put_scopes(struct encoder *e, const struct rk_body *body)
{
	put(e, RK_COLUMN_SCOPES, body->num_scopes);
	for (uint32_t s = 0; s < body->num_scopes; s++) {
		const struct rk_scope *scope = &body->scopes[s];
		put_string(e, RK_COLUMN_SCOPES, scope->name);
		put_bytes(e, RK_COLUMN_SCOPES, &scope->key, sizeof(scope->key));
		put(e, RK_COLUMN_SCOPES, scope->end - s - 1);
		put_position(e, RK_COLUMN_SCOPES, 0, &scope->declared);
		put_position(e, RK_COLUMN_SCOPES, 0, &scope->call);
	}
}

static void put_graph(struct encoder *e, const struct rk_body *body)
{
	put(e, RK_COLUMN_GRAPH, body->num_blocks);
	put(e, RK_COLUMN_GRAPH, body->num_edges);
	put(e, RK_COLUMN_GRAPH, body->num_insns);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		put(e, RK_COLUMN_GRAPH, rk_block_length(body, b));
		put(e, RK_COLUMN_GRAPH, body->blocks[b].flags);
		put(e, RK_COLUMN_GRAPH, rk_block_degree(body, b));
		rk_each_edge (edge, body, b) {
			put(e, RK_COLUMN_GRAPH, body->edges[edge].kind);
			put_change(e, RK_COLUMN_GRAPH, b, body->edges[edge].to);
		}
	}
}

static void put_insns(struct encoder *e, const struct rk_body *body)
{
	const struct rk_insn *previous = &(struct rk_insn){0};
	for (uint32_t i = 0; i < body->num_insns; previous = &body->insns[i++]) {
		const struct rk_insn *insn = &body->insns[i];
		put(e, RK_COLUMN_CODE, insn->offset - previous->offset);
		put(e, RK_COLUMN_CODE, insn->op);
		put(e, RK_COLUMN_CODE, insn->kind);
		put(e, RK_COLUMN_CODE, insn->condition * 2U + insn->skips_entry);
		put(e, RK_COLUMN_DETAILS, insn->detail);
		put_id(e, RK_COLUMN_DETAILS, insn->callee);
		put_change(e, RK_COLUMN_POSITIONS, previous->scope, insn->scope);
		put_position(e, RK_COLUMN_POSITIONS, previous->position.line, &insn->position);
	}
}

static void put_counts(struct encoder *e, const struct rk_body *body,
		       const struct rk_counts *counts)
{
	put(e, RK_COLUMN_COUNTS, counts->opaque);
	put(e, RK_COLUMN_COUNTS, counts->entry);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		put(e, RK_COLUMN_COUNTS, counts->block[b]);
		rk_each_edge (edge, body, b)
			put(e, RK_COLUMN_COUNTS, counts->edge[edge]);
	}
	put(e, RK_COLUMN_COUNTS, counts->calls.len);
	rk_each (call, &counts->calls) {
		put(e, RK_COLUMN_COUNTS, call->insn);
		put_id(e, RK_COLUMN_COUNTS, call->callee);
		put(e, RK_COLUMN_COUNTS, call->count);
	}
}

static void put_function(struct encoder *e, const struct rk_old_function *function)
{
	put_string(e, RK_COLUMN_FUNCTIONS, function->name);
	put_string(e, RK_COLUMN_FUNCTIONS, function->unit);
	put(e, RK_COLUMN_FUNCTIONS, function->ordinal);
	put(e, RK_COLUMN_FUNCTIONS, function->size);
	put(e, RK_COLUMN_FUNCTIONS, function->instance);
	put(e, RK_COLUMN_FUNCTIONS, function->is_fragment);
	put(e, RK_COLUMN_FUNCTIONS, function->body != NULL);
	if (!function->body)
		return;
	put_scopes(e, function->body);
	put_graph(e, function->body);
	put_insns(e, function->body);
	put_counts(e, function->body, function->counts);
}

static void put_record(struct encoder *e, const struct rk_counter_record *record)
{
	const enum rk_column column = RK_COLUMN_COUNTERS;
	put_string(e, column, record->unit);
	put_string(e, column, record->name);
	put(e, column, record->id);
	put(e, column, record->hash);
	put_id(e, column, record->function);
	put(e, column, record->shape);
	put(e, column, record->digest);
	put(e, column, record->runs);
	put(e, RK_COLUMN_COUNTS, record->largest);
	put(e, column, record->num_counters);
	for (uint32_t c = 0; c < record->num_counters; c++)
		put(e, RK_COLUMN_COUNTS, record->counters[c]);
	put(e, column, record->num_sites);
	for (uint32_t s = 0; s < record->num_sites; s++) {
		const struct rk_watched *site = &record->sites[s];
		put(e, column, site->watch);
		put_id(e, column, site->insn);
		put(e, RK_COLUMN_COUNTS, site->total);
		put(e, column, site->seen.len);
		rk_each (seen, &site->seen) {
			put(e, column, seen->value);
			put(e, RK_COLUMN_COUNTS, seen->count);
		}
	}
}

static void put_counters(struct encoder *e, const struct rk_counter_profile *profile)
{
	const uint32_t head[] = {profile->compiler, profile->flags,   profile->version,
				 profile->runs,	    profile->dropped, profile->records.len};
	for (size_t k = 0; k < RK_LENGTH(head); k++)
		put(e, RK_COLUMN_COUNTERS, head[k]);
	rk_each (record, &profile->records)
		put_record(e, record);
}

void rk_columns_encode(struct rk_arena *arena, const struct rk_snapshot *snapshot,
		       struct rk_str columns[RK_NUM_COLUMNS])
{
	struct encoder e = {.arena = arena};
	put_string(&e, RK_COLUMN_META, snapshot->binary);
	put(&e, RK_COLUMN_META,
	    (snapshot->sparse ? RK_PACK_SPARSE : 0U) |
		    (snapshot->has_sources ? RK_PACK_HAS_SOURCES : 0U) |
		    (snapshot->builder.is_flow_sensitive ? RK_PACK_FLOW_SENSITIVE : 0U) |
		    (uint32_t)snapshot->builder.gcc << RK_PACK_GCC_SHIFT);
	put_bytes(&e, RK_COLUMN_META, &snapshot->fit_percent, sizeof(double));
	put(&e, RK_COLUMN_FILES, snapshot->num_files);
	for (uint32_t file = 0; file < snapshot->num_files; file++)
		put_file(&e, &snapshot->files[file]);
	put(&e, RK_COLUMN_FUNCTIONS, snapshot->num_functions);
	for (uint32_t f = 0; f < snapshot->num_functions; f++)
		put_function(&e, &snapshot->functions[f]);
	put(&e, RK_COLUMN_FUNCTIONS, snapshot->num_aliases);
	for (uint32_t a = 0; a < snapshot->num_aliases; a++) {
		put_string(&e, RK_COLUMN_FUNCTIONS, snapshot->aliases[a].name);
		put(&e, RK_COLUMN_FUNCTIONS, snapshot->aliases[a].function);
	}
	if (snapshot->counters)
		put_counters(&e, snapshot->counters);
	if (snapshot->arch && snapshot->arch->machine != EM_X86_64)
		put(&e, RK_COLUMN_MACHINE, snapshot->arch->machine);
	for (int c = 0; c < RK_NUM_COLUMNS; c++)
		columns[c] = (struct rk_str){e.columns[c].data, e.columns[c].len};
}
