// After the header and the compiler's folder, each function has these records:
//
//	function  ident, line checksum, graph checksum, symbol, artificial, file, line, column, ...
//	blocks    how many there are; 0 stands for the entry and 1 for the exit
//	arcs      a block, then a target and flags for each of its arcs
//	lines     a block, then its lines; a 0 and a string name the file of those that follow
//
// The arcs that are not on gcc's spanning tree have the counters, in the order of the file.
#include "formats/gcc/gcno.h"

#include "binary/name.h"
#include "formats/gcc/dump.h"
#include "formats/gcc/records.h"

enum {
	FIRST_BLOCK = 2,
	ON_TREE = 1,
	FAKE = 2,
	FALLS_THROUGH = 4,
	LEAST_BYTES_PER_BLOCK = 12, // a record of arcs, which every block has
};

struct raw_arc {
	uint32_t from, to, flags;
};

// The function that is being read.
struct draft {
	struct rk_note_function function;
	struct rk_position declared;
	RK_VEC(struct raw_arc) arcs;
	RK_VEC(struct rk_note_op) lines;
};

struct parser {
	struct rk_arena *arena, *scratch;
	struct rk_notes *notes;
	struct rk_gcc_files files;
	struct rk_gcc_dump dump;
	struct draft draft;
	size_t blocks_left; // that the file can have
};

static struct rk_str read_string(struct rk_cursor *in)
{
	struct rk_str bytes = rk_cursor_bytes(in, rk_gcov_word(in));
	return rk_str_head(bytes, strnlen(bytes.data, bytes.len));
}

static void read_heading(struct parser *parser, struct rk_cursor *in)
{
	struct draft *draft = &parser->draft;
	struct rk_note_function *function = &draft->function;
	*function = (struct rk_note_function){.id = rk_gcov_word(in)};
	uint32_t line_checksum = rk_gcov_word(in);
	function->hash = rk_pair(line_checksum, rk_gcov_word(in));
	function->name = function->symbol = rk_str_dup(parser->arena, read_string(in));
	function->is_local = function->id != rk_gcov_ident(function->symbol);
	rk_gcov_word(in);
	draft->declared =
		(struct rk_position){.file = rk_gcc_file(&parser->files, read_string(in))};
	draft->declared.line = rk_gcov_word(in);
	draft->arcs.len = draft->lines.len = 0;
}

// Our number of a block that gcc numbers so.
static uint32_t read_block(const struct draft *draft, struct rk_cursor *in)
{
	uint32_t block = rk_gcov_word(in);
	if (block >= FIRST_BLOCK && block - FIRST_BLOCK >= draft->function.num_blocks)
		rk_cursor_fail(in);
	return block < FIRST_BLOCK || in->failed ? RK_CALLERS : block - FIRST_BLOCK;
}

static void read_arcs(struct parser *parser, struct rk_cursor *in)
{
	uint32_t from = read_block(&parser->draft, in);
	while (rk_cursor_left(in)) {
		uint32_t to = read_block(&parser->draft, in);
		rk_push(parser->scratch, &parser->draft.arcs,
			(struct raw_arc){from, to, rk_gcov_word(in)});
	}
}

static void read_lines(struct parser *parser, struct rk_cursor *in)
{
	struct draft *draft = &parser->draft;
	struct rk_note_op op = {read_block(draft, in), .position.file = draft->declared.file};
	if (op.block == RK_CALLERS ||
	    (draft->lines.len && rk_last(&draft->lines)->block > op.block))
		rk_cursor_fail(in);
	while (rk_cursor_left(in)) {
		op.position.line = rk_gcov_word(in);
		struct rk_str name = op.position.line ? rk_str("") : read_string(in);
		if (name.len)
			op.position.file = rk_gcc_file(&parser->files, name);
		if (op.position.line)
			rk_push(parser->scratch, &draft->lines, op);
	}
}

// What is known of a block from its arcs and its last operation.
struct ending {
	uint32_t real_arcs;
	bool has_fake_exit, is_on_tree, has_line, calls, jumps;
};

static struct ending *study_endings(struct rk_arena *scratch, const struct draft *draft)
{
	const struct rk_note_function *function = &draft->function;
	struct ending *endings = rk_arena_array(scratch, struct ending, function->num_blocks);
	rk_each (arc, &draft->arcs) {
		if (arc->to != RK_CALLERS)
			endings[arc->to].is_on_tree |= arc->flags & ON_TREE;
		if (arc->from == RK_CALLERS)
			continue;
		endings[arc->from].real_arcs += !(arc->flags & FAKE);
		endings[arc->from].has_fake_exit |= arc->flags & FAKE;
	}
	for (uint32_t i = 0; i < function->num_ops; i++) {
		const struct rk_note_op *op = &function->ops[i];
		struct ending *ending = &endings[op->block];
		ending->has_line |= op->position.line != 0;
		ending->calls = op->kind == RK_INSN_CALL;
		ending->jumps = op->kind == RK_INSN_INDIRECT_JUMP;
	}
	return endings;
}

// gcc gathers a function's computed gotos in one block. It leaves out the arcs from there to the
// labels, and has fake ones instead: from that block to the exit, and from the entry to each label.
// Returns that block, or RK_NONE.
static uint32_t find_dispatch(const struct draft *draft, const struct ending *endings,
			      bool is_described)
{
	bool has_labels = false;
	rk_each (arc, &draft->arcs)
		has_labels |= arc->from == RK_CALLERS && arc->flags & FAKE;
	for (uint32_t b = 0; has_labels && b < draft->function.num_blocks; b++)
		if (endings[b].has_fake_exit && !endings[b].real_arcs &&
		    (is_described ? endings[b].jumps : !endings[b].has_line))
			return b;
	return RK_NONE;
}

static uint32_t kind_of(const struct raw_arc *arc, const struct ending *endings, bool is_described)
{
	if (arc->from == RK_CALLERS)
		return arc->flags & FAKE ? RK_ARC_FAKE : RK_ARC_PLAIN;
	const struct ending *ending = &endings[arc->from];
	if (arc->flags & FAKE)
		return ending->real_arcs ? RK_ARC_FAKE : RK_ARC_NOWHERE;
	bool calls = is_described ? ending->calls : ending->has_fake_exit;
	return calls && arc->to != RK_CALLERS && !(arc->flags & FALLS_THROUGH) ? RK_ARC_THROW
									       : RK_ARC_PLAIN;
}

// Gives the function its arcs and counters, with the real entry first.
static void build_graph(struct parser *parser, bool is_described)
{
	RK_SCRATCH scratch = {0};
	struct draft *draft = &parser->draft;
	struct rk_note_function *function = &draft->function;
	const struct ending *endings = study_endings(&scratch, draft);
	uint32_t dispatch = find_dispatch(draft, endings, is_described);
	RK_VEC(struct rk_note_arc) arcs = {0};
	RK_VEC(struct rk_counter_place) counters = {0};
	rk_each (raw, &draft->arcs) {
		struct rk_note_arc arc = {raw->from, raw->to, kind_of(raw, endings, is_described)};
		bool is_replaced = dispatch != RK_NONE && raw->flags & FAKE && raw->flags & ON_TREE;
		if (is_replaced && arc.from == dispatch)
			continue;
		if (is_replaced && arc.from == RK_CALLERS)
			arc = (struct rk_note_arc){dispatch, arc.to, RK_ARC_PLAIN};
		if (!(raw->flags & ON_TREE))
			rk_push(&scratch, &counters, (struct rk_counter_place){RK_NONE, arcs.len});
		rk_push(&scratch, &arcs, arc);
	}
	// Of a thunk, gcc lists only the entry.
	for (uint32_t b = 0; b < function->num_blocks; b++)
		if (!endings[b].real_arcs && !endings[b].has_fake_exit && !endings[b].is_on_tree)
			rk_push(&scratch, &arcs, (struct rk_note_arc){b, RK_CALLERS, RK_ARC_PLAIN});
	function->arcs = rk_arena_clone(parser->arena, arcs.data, arcs.len);
	function->num_arcs = arcs.len;
	function->counters = rk_arena_clone(parser->arena, counters.data, counters.len);
	function->num_counters = counters.len;
}

static struct rk_error *finish_function(struct parser *parser)
{
	struct draft *draft = &parser->draft;
	struct rk_note_function *function = &draft->function;
	if (!function->symbol)
		return NULL;
	const struct raw_arc *entry = draft->arcs.data;
	if (!draft->arcs.len || entry->from != RK_CALLERS || entry->to == RK_CALLERS ||
	    entry->flags & FAKE)
		return rk_error_new("the graph of %s has no entry", function->symbol);
	RK_SCRATCH scratch = {0};
	uint32_t *first_target = rk_arena_ids(&scratch, function->num_blocks);
	for (uint32_t a = draft->arcs.len; a--;)
		if (draft->arcs.data[a].from != RK_CALLERS)
			first_target[draft->arcs.data[a].from] = draft->arcs.data[a].to;
	uint32_t id = rk_strings_find(&parser->dump.symbols, rk_str(function->symbol));
	bool is_described =
		id != RK_NONE && rk_gcc_dump_describe(&parser->dump.texts.data[id], &parser->files,
						      first_target, function);
	if (!is_described) {
		function->ops = rk_arena_clone(parser->arena, draft->lines.data, draft->lines.len);
		function->num_ops = draft->lines.len;
	}
	build_graph(parser, is_described);
	function->num_scopes = 1;
	function->scopes = rk_arena_new(parser->arena, struct rk_scope);
	*function->scopes =
		(struct rk_scope){function->symbol, rk_name_key_of_symbol(function->symbol),
				  RK_NONE,	    1,
				  draft->declared,  {.file = RK_NONE}};
	rk_push(parser->arena, &parser->notes->functions, *function);
	return NULL;
}

static struct rk_error *read_record(struct parser *parser, struct rk_cursor *in)
{
	struct rk_note_function *function = &parser->draft.function;
	uint32_t tag = rk_gcov_word(in);
	struct rk_cursor data = rk_cursor(rk_cursor_bytes(in, rk_gcov_word(in)));
	if (in->failed)
		return rk_error_new("the file is cut short");
	if (tag == RK_GCOV_FUNCTION) {
		RK_TRY(finish_function(parser));
		read_heading(parser, &data);
	} else if (tag == RK_GCOV_BLOCKS) {
		uint32_t count = rk_gcov_word(&data) - FIRST_BLOCK;
		data.failed |= function->num_blocks || count > parser->blocks_left;
		function->num_blocks = count;
		parser->blocks_left -= count;
	} else if (tag == RK_GCOV_ARCS) {
		read_arcs(parser, &data);
	} else if (tag == RK_GCOV_LINES) {
		read_lines(parser, &data);
	}
	return data.failed ? rk_error_new("the record is damaged") : NULL;
}

struct rk_error *rk_gcno_parse(struct rk_arena *arena, struct rk_str bytes, struct rk_str dump,
			       struct rk_notes *out, const char **directory)
{
	RK_SCRATCH scratch = {0};
	struct rk_cursor in = rk_cursor(bytes);
	struct rk_note_unit unit = {.source = "", .key = ""};
	*out = (struct rk_notes){.path = "", .compiler = RK_COMPILER_GCC};
	RK_TRY(rk_gcov_header(&in, RK_GCNO_MAGIC, &out->version, &unit.stamp));
	*directory = rk_str_dup(arena, read_string(&in));
	rk_gcov_word(&in);
	if (in.failed)
		return rk_error_new("its header is cut short");
	struct parser parser = {arena,
				&scratch,
				out,
				{arena, *directory, .paths = &out->files},
				rk_gcc_dump_index(&scratch, dump),
				.blocks_left = bytes.len / LEAST_BYTES_PER_BLOCK};
	while (rk_cursor_left(&in)) {
		size_t offset = bytes.len - rk_cursor_left(&in);
		RK_TRY(rk_error_wrap(read_record(&parser, &in), "at byte %zu", offset));
	}
	RK_TRY(finish_function(&parser));
	if (out->files.text.len)
		unit.source = out->files.text.data[0];
	rk_each (alias, &parser.dump.aliases)
		rk_push(arena, &out->aliases,
			(struct rk_note_alias){rk_str_dup(arena, alias->name),
					       rk_str_dup(arena, alias->symbol)});
	unit.borrowed = parser.dump.borrowed;
	rk_vec_keep(arena, &unit.borrowed);
	rk_push(arena, &out->units, unit);
	return NULL;
}
