#include "formats/gcc/dump.h"

#include "base/file.h"
#include "formats/gcc/records.h"
#include "formats/gcc/statement.h"

#include <ctype.h>

enum {
	FIRST_BLOCK = 2,       // gcc's blocks 0 and 1 stand for the entry and the exit
	EXPECTED_PERCENT = 90, // the chance that gcc gives to what the source expects
};

uint32_t rk_gcc_file(struct rk_gcc_files *files, struct rk_str name)
{
	uint32_t *slot = rk_map_slot(files->arena, &files->by_name, rk_str_hash(name));
	if (*slot == RK_NONE) {
		RK_SCRATCH scratch = {0};
		const char *path =
			rk_path_join(&scratch, files->directory, rk_str_dup(&scratch, name));
		*slot = rk_strings_add(files->arena, files->paths, rk_str(path));
	}
	return *slot;
}

// What follows the first `mark`, which is nothing if there is none.
static struct rk_str after(struct rk_str text, const char *mark)
{
	const char *at = text.len ? memmem(text.data, text.len, mark, strlen(mark)) : NULL;
	return at ? rk_str_skip(text, (size_t)(at - text.data) + strlen(mark)) : rk_str("");
}

// What stands before the first `mark`, which is all if there is none.
static struct rk_str before(struct rk_str text, const char *mark)
{
	const char *at = text.len ? memmem(text.data, text.len, mark, strlen(mark)) : NULL;
	return at ? rk_str_head(text, (size_t)(at - text.data)) : text;
}

static struct rk_gcc_texts *texts_of(struct rk_arena *arena, struct rk_gcc_dump *dump,
				     struct rk_str symbol)
{
	uint32_t id = rk_strings_add(arena, &dump->symbols, symbol);
	if (id == dump->texts.len)
		rk_push(arena, &dump->texts, (struct rk_gcc_texts){0});
	return &dump->texts.data[id];
}

// The symbol in the last heading, or nothing.
static struct rk_str heading_in(struct rk_str text)
{
	struct rk_str title = rk_str("");
	while ((text = after(text, ";; Function ")).len)
		title = before(before(text, "\n"), ", funcdef_no=");
	const char *open = memrchr(title.data, '(', title.len);
	return open ? rk_str_skip(title, (size_t)(open - title.data) + 1) : rk_str("");
}

// A hash of a function's text, without the serial numbers that depend on the rest of its unit, as
// in D.1234, iftmp.8_21, <L12> and <T14d4>.
static uint64_t digest_of(struct rk_str text)
{
	uint64_t digest = 1;
	bool in_serial = false;
	for (size_t i = 1; i + 1 < text.len; i++) {
		const unsigned char *at = (const unsigned char *)text.data + i;
		if (in_serial && isxdigit(*at))
			continue;
		in_serial = (isalpha(at[-1]) && *at == '.' && isdigit(at[1])) ||
			    (at[-1] == '<' && (*at == 'L' || *at == 'T'));
		digest = rk_mix(digest, *at);
	}
	return digest | 1;
}

// The table of symbols lists the functions with a body in the order in which their texts follow it.
// Each entry starts as "SYMBOL/12 (NAME)".
static void read_table(struct rk_arena *arena, struct rk_str table, rk_ids *idents,
		       struct rk_gcc_dump *dump)
{
	uint32_t ident = RK_NONE;
	struct rk_str symbol = {0};
	for (struct rk_str line; rk_str_next_line(&table, &line);) {
		if (!rk_str_starts(line, " ")) {
			ident = RK_NONE;
			symbol = before(line, "/");
		} else if (rk_str_starts(line, "  Profile id: ")) {
			line = after(line, ": ");
			ident = rk_gcc_take_number(&line);
		} else if (rk_str_starts(line, "  References: ") && after(line, " (alias").len) {
			rk_push(arena, &dump->aliases,
				(struct rk_gcc_alias){symbol, before(after(line, ": "), "/")});
		} else if (rk_str_starts(line, "  Function flags:") &&
			   (rk_str_ends(line, " body") || after(line, " body ").len)) {
			rk_push(arena, idents, ident);
		}
	}
}

struct rk_gcc_dump rk_gcc_dump_index(struct rk_arena *arena, struct rk_str text)
{
	struct rk_gcc_dump dump = {0};
	rk_ids idents = {0};
	uint32_t bodies = 0;
	for (struct rk_str rest; (rest = after(text, "\n{\n")).len;) {
		struct rk_str preface = rk_str_head(text, text.len - rest.len),
			      code = before(rest, "\n}\n");
		text = rk_str_skip(rest, code.len);
		if (after(preface, " instrumentation edges\n").len) {
			texts_of(arena, &dump, heading_in(preface))->plain = code;
			continue;
		}
		read_table(arena, preface, &idents, &dump);
		struct rk_str symbol = before(after(code, "__gcov0."), "[");
		if (symbol.len)
			texts_of(arena, &dump, symbol)->instrumented = code;
		else if (bodies < idents.len && idents.data[bodies] != RK_NONE)
			rk_push(arena, &dump.borrowed,
				(struct rk_borrowed){idents.data[bodies], digest_of(code)});
		bodies++;
	}
	if (bodies != idents.len)
		dump.borrowed.len = 0;
	return dump;
}

// A function's text, as it is being read.
struct reader {
	struct rk_arena *scratch;
	struct rk_gcc_files *files;
	const struct rk_note_function *function;
	const uint32_t *first_target;
	struct rk_strings values; // that the function has computed so far
	RK_VEC(struct rk_note_op) ops;
	rk_keys by_text; // pairs of a hash of its line and an operation
};

static uint32_t hash_line(struct rk_str line)
{
	return (uint32_t)rk_str_hash(line);
}

static bool is_bookkeeping(struct rk_str statement)
{
	return rk_str_starts(statement, "# ") || rk_str_is(statement, "else") ||
	       rk_str_is(statement, "GIMPLE_NOP") || after(statement, "{v} {CLOBBER").len;
}

// A name such as p_42 could also be that of a function. A parameter's is followed by "(D)".
static bool is_value(const struct reader *reader, struct rk_str name, struct rk_str statement)
{
	struct rk_str stem = name;
	while (stem.len && isdigit((unsigned char)stem.data[stem.len - 1]))
		stem.len--;
	if (stem.len == name.len || !rk_str_ends(stem, "_"))
		return false;
	struct rk_str rest =
		rk_str_skip(statement, (size_t)(name.data - statement.data) + name.len);
	return stem.len == 1 || rk_str_starts(rest, "(") ||
	       rk_strings_find(&reader->values, name) != RK_NONE;
}

static void add_statement(struct reader *reader, uint32_t block, struct rk_str line)
{
	struct rk_str statement = rk_str_skip(line, 2), file = {0};
	struct rk_note_op op = {block, .position.file = RK_NONE};
	rk_gcc_take_place(&statement, &file, &op.position);
	struct rk_str defined = before(
		before(rk_str_starts(statement, "# ") ? rk_str_skip(statement, 2) : statement, " "),
		"(");
	rk_strings_add(reader->scratch, &reader->values, defined);
	if (is_bookkeeping(statement))
		return;
	if (file.len && op.position.line)
		op.position.file = rk_gcc_file(reader->files, file);
	else
		op.position = (struct rk_position){.file = RK_NONE};
	struct rk_str callee = rk_gcc_statement(statement, &op);
	if (callee.len && !is_value(reader, callee, statement)) {
		op.callee = rk_str_dup(reader->files->arena, callee);
		op.detail = (uint32_t)rk_str_hash(callee);
	}
	const struct rk_note_op *last = reader->ops.len ? rk_last(&reader->ops) : NULL;
	// A branch on a temporary tests what the statement before it computed.
	if (op.kind == RK_INSN_BRANCH && rk_str_starts(statement, "if (_") && last &&
	    last->block == block)
		op.detail = (uint32_t)rk_mix(op.detail, last->detail);
	if (op.kind == RK_INSN_JUMP && op.position.file == RK_NONE)
		return;
	rk_push(reader->scratch, &reader->by_text, rk_pair(hash_line(line), reader->ops.len));
	rk_push(reader->scratch, &reader->ops, op);
}

// The line after an `if` says where its true way leads, and how likely gcc thinks that is. That is
// where __builtin_expect shows.
static void orient_branch(struct reader *reader, struct rk_str line)
{
	struct rk_note_op *branch = rk_last(&reader->ops);
	struct rk_str number = after(line, "goto <bb "), chance = after(number, "; [");
	uint32_t percent = rk_gcc_take_number(&chance);
	int expected = percent == RK_NONE ? 0
					  : (percent >= EXPECTED_PERCENT) -
						    (percent <= 100 - EXPECTED_PERCENT);
	bool is_first =
		rk_gcc_take_number(&number) - FIRST_BLOCK == reader->first_target[branch->block];
	branch->test.expected = (int8_t)(is_first ? expected : -expected);
	if (!is_first && branch->condition != RK_IF_OTHER)
		branch->condition ^= RK_IF_NOT;
}

static bool read_statements(struct reader *reader, struct rk_str text)
{
	uint32_t blocks = 0;
	bool after_branch = false;
	for (struct rk_str line; rk_str_next_line(&text, &line);) {
		uint32_t known = reader->ops.len;
		if (rk_str_starts(line, "  <bb ")) {
			line = after(line, "<bb ");
			if (rk_gcc_take_number(&line) != FIRST_BLOCK + blocks ||
			    ++blocks > reader->function->num_blocks)
				return false;
		} else if (after_branch) {
			orient_branch(reader, line);
		} else if (blocks && rk_str_starts(line, "  ") && !rk_str_starts(line, "   ")) {
			add_statement(reader, blocks - 1, line);
		}
		after_branch =
			reader->ops.len > known && rk_last(&reader->ops)->kind == RK_INSN_BRANCH;
	}
	return blocks == reader->function->num_blocks;
}

// The watch whose counters a line names, or RK_NONE.
static uint32_t watch_in(struct rk_str line, uint32_t *site)
{
	if (rk_str_starts(line, "  ["))
		return RK_NONE;
	struct rk_str name = after(line, "&__gcov");
	uint32_t watch = rk_gcov_watch(rk_gcc_take_number(&name));
	struct rk_str index = after(name, "[");
	if (watch == RK_NONE || watch == RK_WATCH_ORDER)
		return RK_NONE;
	*site = rk_gcc_take_number(&index) / rk_gcov_kinds[watch].width;
	return watch;
}

// The first operation from `from` on that was read from this line, or RK_NONE.
static uint32_t op_of_line(const struct reader *reader, struct rk_str line, uint32_t from)
{
	const rk_keys *keys = &reader->by_text;
	uint32_t at = rk_keys_lower_bound(keys->data, keys->len, rk_pair(hash_line(line), from));
	return at < keys->len && rk_high(keys->data[at]) == hash_line(line) ? rk_low(keys->data[at])
									    : RK_NONE;
}

// Sites of a watch must come in their order. If they do not, none are known.
static void read_sites(struct reader *reader, struct rk_str text, struct rk_note_function *function)
{
	rk_ids ops[RK_NUM_WATCHES] = {0};
	uint32_t waiting = 0, next_op = 0; // the former has a bit for each watch
	rk_keys_sort(reader->by_text.data, reader->by_text.len);
	bool has_order = after(text, "__gcov7.").len;
	for (struct rk_str line; rk_str_next_line(&text, &line);) {
		uint32_t site, watch = watch_in(line, &site), op;
		if (watch != RK_NONE) {
			if (site != ops[watch].len)
				return;
			rk_push(reader->scratch, &ops[watch], RK_NONE);
			waiting |= 1U << watch;
		} else if (waiting && (op = op_of_line(reader, line, next_op)) != RK_NONE) {
			for (; waiting; waiting &= waiting - 1)
				*rk_last(&ops[__builtin_ctz(waiting)]) = op;
			next_op = op + 1;
		}
	}
	if (has_order)
		rk_push(reader->scratch, &ops[RK_WATCH_ORDER], RK_NONE);
	RK_VEC(struct rk_note_site) sites = {0};
	for (uint32_t watch = 0; watch < RK_NUM_WATCHES; watch++)
		rk_each (op, &ops[watch])
			rk_push(reader->scratch, &sites, (struct rk_note_site){watch, *op});
	function->sites = rk_arena_clone(reader->files->arena, sites.data, sites.len);
	function->num_sites = sites.len;
}

bool rk_gcc_dump_describe(const struct rk_gcc_texts *texts, struct rk_gcc_files *files,
			  const uint32_t *first_target, struct rk_note_function *function)
{
	RK_SCRATCH scratch = {0};
	struct reader reader = {&scratch, files, function, .first_target = first_target};
	if (!read_statements(&reader, texts->plain))
		return false;
	function->ops = rk_arena_clone(files->arena, reader.ops.data, reader.ops.len);
	function->num_ops = reader.ops.len;
	read_sites(&reader, texts->instrumented, function);
	return true;
}
