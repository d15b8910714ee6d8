// A first pass over the lines indexes globals and debug information, and a second reads each
// function. Of an instruction it keeps the operation, a hash of its constants, and its position.
// These calls say where the counters are:
//
//	llvm.instrprof.increment(name, hash, counters, index)		counts its block
//	llvm.instrprof.increment.step(name, hash, counters, index, %v)	the next select's true side
//	llvm.instrprof.value.profile(name, hash, %v, kind, site)	watches the next call
#include "formats/llvm_notes.h"

#include "binary/name.h"
#include "formats/llvm_debug.h"
#include "formats/llvm_tokens.h"
#include "formats/profdata.h"

enum {
	MAX_COUNTERS = 1 << 24,	 // in one function
	FINGERPRINTED_TEXT = 64, // bytes of a string constant
	SHORT_HASHES_CLANG = 22, // the first release with RK_PROFDATA_SHORT_HASHES
	INTRINSIC_ARGUMENTS = 5,
};

struct global {
	const char *name;
	struct rk_str text; // the token of a string constant
	uint32_t detail;    // 0 until it is needed
	uint64_t key;	    // of the instrumented function of this name, or 0
	bool is_private;
};

struct module {
	struct rk_arena *arena, *scratch;
	struct rk_notes *notes;
	struct rk_llvm_debug debug;
	RK_VEC(struct global) globals;
	struct rk_map global_by_token;
	RK_VEC(struct rk_str) functions; // from "define" to "}"
	struct rk_map likelier_arc;	 // 0 or 1, by the token of a branch's weights
	bool has_debug_info;
};

struct builder {
	struct module *module;
	struct rk_arena *scratch;
	struct rk_note_function function;
	struct rk_str counter_name; // the token of the global that holds the function's name
	RK_VEC(struct rk_note_op) ops;
	RK_VEC(struct rk_note_arc) arcs;
	rk_keys labels;	 // [arc] the hash of the label that it leads to, or 0 if that is settled
	rk_keys sites;	 // kind and number, and the order of arrival
	rk_ids site_ops; // [arrival] RK_NONE until the call comes
	uint32_t sites_done; // those before this one have their call
	uint32_t select;     // the counter that waits for its select, or RK_NONE
	struct rk_map block_by_label, test_by_name;
	bool open; // the last block has no terminator yet
};

// One instruction, as far as one pass over its tokens tells.
struct statement {
	struct rk_str result, opcode, location, callee, arguments, first_value, rest;
	struct rk_str type, last_number, weights;
	uint64_t constants, strings;
};

static struct global *global_of(struct module *m, struct rk_str token)
{
	uint32_t g = rk_map_number(m->scratch, &m->global_by_token, rk_str_hash(token));
	if (g == m->globals.len)
		rk_push(m->scratch, &m->globals,
			(struct global){.name = rk_llvm_unquote(m->arena, token)});
	return &m->globals.data[g];
}

// Private constants are numbered anew in each build, so only their text tells them apart.
static uint32_t detail_of(struct global *global)
{
	if (!global->detail && global->text.len)
		global->detail =
			(uint32_t)rk_str_hash(rk_str_head(global->text, FINGERPRINTED_TEXT));
	else if (!global->detail)
		global->detail = global->is_private ? 1 : rk_name_key_of_symbol(global->name);
	return global->detail;
}

static bool is_integer_type(struct rk_str token)
{
	return token.len > 1 && token.data[0] == 'i' && (unsigned)(token.data[1] - '0') < 10;
}

static struct statement scan(struct module *m, struct rk_str text)
{
	struct statement s = {.opcode = rk_llvm_token(&text), .type = rk_str("")};
	if (rk_str_starts(s.opcode, "%")) {
		s.result = s.opcode;
		rk_llvm_token(&text);
		s.opcode = rk_llvm_token(&text);
	}
	if (rk_str_ends(s.opcode, "tail"))
		s.opcode = rk_llvm_token(&text);
	s.rest = text;
	bool after_type = false;
	for (struct rk_str token; (token = rk_llvm_token(&text)).len;) {
		char first = token.data[0];
		if ((first == '@' || first == '%') && !s.callee.len && rk_str_starts(text, "(")) {
			s.callee = token;
			s.arguments = text;
		} else if (first == '@') {
			struct global *global = global_of(m, token);
			s.constants = rk_mix(s.constants, detail_of(global));
			s.strings =
				global->text.len ? rk_mix(s.strings, global->detail) : s.strings;
		} else if (first == '%') {
			s.first_value = s.first_value.len ? s.first_value : token;
		} else if (first == '!') {
			if (rk_str_is(token, "!dbg"))
				s.location = rk_llvm_token(&text);
			else if (rk_str_is(token, "!prof"))
				s.weights = rk_llvm_token(&text);
		} else if (first == '-' || (unsigned)(first - '0') < 10) {
			// The second operand of "add i32 %x, 1" has no type of its own.
			if (after_type)
				s.constants =
					rk_mix(s.constants, rk_str_hash(s.last_number = token));
		} else if (!s.type.len && (is_integer_type(token) || rk_str_is(token, "ptr") ||
					   rk_str_is(token, "double"))) {
			s.type = token;
		}
		after_type = first == ',' || is_integer_type(token);
	}
	return s;
}

static uint32_t current_block(const struct builder *b)
{
	return b->function.num_blocks - 1;
}

static struct rk_note_op *add_op(struct builder *b, const struct statement *s,
				 enum rk_insn_kind kind, uint64_t detail)
{
	struct rk_note_op op = {
		.block = current_block(b),
		.detail = (uint32_t)detail,
		.op = (uint16_t)rk_mix(rk_str_hash(s->opcode),
				       kind < RK_INSN_CALL ? rk_str_hash(s->type) : 0),
		.kind = (uint8_t)kind};
	rk_llvm_debug_place(&b->module->debug, s->location, &op);
	rk_push(b->scratch, &b->ops, op);
	return rk_last(&b->ops);
}

static void add_arc(struct builder *b, uint32_t from, uint32_t to, enum rk_note_arc_kind kind)
{
	rk_push(b->scratch, &b->arcs, (struct rk_note_arc){from, to, kind});
	rk_push(b->scratch, &b->labels, 0);
}

static uint64_t label_key(struct rk_str label)
{
	return rk_str_hash(label) | 1;
}

// Ends the block, with an arc to each label in `text`, or else one to outside.
static void end_block(struct builder *b, struct rk_str text, enum rk_note_arc_kind leaving)
{
	uint32_t before = b->arcs.len;
	bool unwinds = false;
	for (struct rk_str token; (token = rk_llvm_token(&text)).len;) {
		if (rk_str_is(token, "label")) {
			add_arc(b, current_block(b), 0, unwinds ? RK_ARC_THROW : RK_ARC_PLAIN);
			*rk_last(&b->labels) = label_key(rk_str_skip(rk_llvm_token(&text), 1));
		}
		unwinds = rk_str_is(token, "unwind");
	}
	if (b->arcs.len == before)
		add_arc(b, current_block(b), RK_CALLERS, leaving);
	b->open = false;
	b->select = RK_NONE;
}

static uint8_t condition_of(struct rk_str word)
{
	static const struct {
		const char *ending;
		uint8_t condition;
	} predicates[] = {{"eq", RK_IF_EQUAL},	    {"ne", RK_IF_EQUAL | RK_IF_NOT},
			  {"lt", RK_IF_LESS},	    {"ge", RK_IF_LESS | RK_IF_NOT},
			  {"le", RK_IF_AT_MOST},    {"gt", RK_IF_AT_MOST | RK_IF_NOT},
			  {"uno", RK_IF_UNORDERED}, {"ord", RK_IF_UNORDERED | RK_IF_NOT}};
	for (size_t k = 0; k < RK_LENGTH(predicates); k++)
		if (rk_str_ends(word, predicates[k].ending))
			return predicates[k].condition;
	return RK_IF_OTHER;
}

static void add_comparison(struct builder *b, const struct statement *s)
{
	// Flags, which may come before the predicate, are longer.
	struct rk_str rest = s->rest, predicate;
	do
		predicate = rk_llvm_token(&rest);
	while (predicate.len > 3 || rk_str_among(predicate, "nsz afn"));
	*rk_map_slot(b->scratch, &b->test_by_name, rk_str_hash(s->result)) = b->ops.len;
	struct rk_note_op *op = add_op(b, s, RK_INSN_PLAIN, s->constants);
	op->condition = condition_of(predicate);
	uint64_t bits = 64, constant = 0;
	rk_llvm_number(rk_str_skip(s->type, 1), &bits);
	bool with_zero = rk_llvm_number(s->last_number, &constant)
				 ? !constant
				 : rk_str_is(rk_llvm_token_after(rest, ","), "null");
	op->test = (struct rk_operands){.immediate = (int64_t)constant,
					.test = rk_str_is(s->opcode, "fcmp") ? RK_TEST_FLOAT
						: with_zero		     ? RK_TEST_BITS
									     : RK_TEST_COMPARE,
					.width = (uint8_t)((bits + 7) / 8),
					.is_signed = rk_str_starts(predicate, "s")};
}

// A branch takes on the condition and the constants of the comparison that it tests.
static void add_branch(struct builder *b, const struct statement *s)
{
	uint32_t test = rk_map_get(&b->test_by_name, rk_str_hash(s->first_value));
	struct rk_note_op *op = add_op(b, s, RK_INSN_BRANCH, 0);
	op->op = RK_INSN_BRANCH; // a select in one build may be a branch in the other
	op->condition = RK_IF_EQUAL | RK_IF_NOT;
	if (test != RK_NONE) {
		op->detail = b->ops.data[test].detail;
		op->condition = b->ops.data[test].condition;
		op->test = b->ops.data[test].test;
	} else {
		op->test = (struct rk_operands){.test = RK_TEST_BITS, .width = 1};
	}
	uint32_t likelier = rk_map_get(&b->module->likelier_arc, rk_str_hash(s->weights));
	op->test.expected = (int8_t)(likelier == RK_NONE ? 0 : likelier ? -1 : 1);
}

static void add_select(struct builder *b, const struct statement *s)
{
	uint32_t block = current_block(b);
	add_branch(b, s);
	b->function.num_blocks++;
	add_op(b, s, RK_INSN_PLAIN, s->constants);
	b->function.num_blocks++;
	add_arc(b, block, block + 1, RK_ARC_PLAIN);
	add_arc(b, block, block + 2, RK_ARC_PLAIN);
	add_arc(b, block + 1, block + 2, RK_ARC_PLAIN);
	b->function.counters[b->select].block = block + 1;
	b->select = RK_NONE;
}

// The last token of each argument, which is its value.
static void split_arguments(struct rk_str text, struct rk_str values[INTRINSIC_ARGUMENTS])
{
	unsigned depth = 0, k = 0;
	for (struct rk_str token; k < INTRINSIC_ARGUMENTS && (token = rk_llvm_token(&text)).len;) {
		depth += rk_str_is(token, "(");
		if (rk_str_is(token, ")") && !--depth)
			break;
		if (depth == 1 && rk_str_is(token, ","))
			k++;
		else
			values[k] = token;
	}
}

static struct rk_error *add_site(struct builder *b, const struct rk_str *arguments)
{
	uint64_t kind, number;
	if (!rk_llvm_number(arguments[3], &kind) || !rk_llvm_number(arguments[4], &number) ||
	    kind > RK_WATCH_VTABLE || number >= MAX_COUNTERS)
		return rk_error_new("a value is watched in a way that is not known");
	rk_push(b->scratch, &b->sites,
		rk_pair((uint32_t)(kind * MAX_COUNTERS + number), b->site_ops.len));
	rk_push(b->scratch, &b->site_ops, RK_NONE);
	return NULL;
}

static struct rk_error *add_counter(struct builder *b, const struct rk_str *arguments,
				    bool for_select, size_t text_size)
{
	struct rk_note_function *f = &b->function;
	uint64_t hash, count, index;
	if (!rk_llvm_number(arguments[1], &hash) || !rk_llvm_number(arguments[2], &count) ||
	    !rk_llvm_number(arguments[3], &index) || index >= count)
		return rk_error_new("a counter's increment is malformed");
	if (!f->name) {
		struct rk_str name = global_of(b->module, arguments[0])->text;
		if (!name.len)
			return rk_error_new("the name of a counter is not defined");
		if (count > RK_MIN(MAX_COUNTERS, text_size))
			return rk_error_new("the function has more counters than it can use");
		b->counter_name = arguments[0];
		f->name = rk_llvm_unquote(b->module->arena, name);
		f->id = rk_profdata_id(rk_str(f->name));
		f->hash = hash;
		f->num_counters = (uint32_t)count;
		f->counters = rk_arena_array(b->module->arena, struct rk_counter_place, count);
		memset(f->counters, 0xff, count * sizeof(*f->counters));
	}
	if (!rk_str_equal(arguments[0], b->counter_name) || count != f->num_counters)
		return rk_error_new("the function holds another's counters, so this is not the IR "
				    "from just after instrumentation");
	if (for_select)
		b->select = (uint32_t)index;
	else if (f->counters[index].block == RK_NONE)
		f->counters[index].block = current_block(b);
	return NULL;
}

static struct rk_error *add_instrumentation(struct builder *b, const struct statement *s,
					    size_t text_size)
{
	struct rk_str arguments[INTRINSIC_ARGUMENTS] = {0},
		      name = rk_str_skip(s->callee, strlen("@llvm.instrprof."));
	split_arguments(s->arguments, arguments);
	if (rk_str_is(name, "value.profile"))
		return add_site(b, arguments);
	if (rk_str_among(name, "increment increment.step"))
		return add_counter(b, arguments, rk_str_ends(name, "step"), text_size);
	return rk_str_starts(name, "mcdc.")
		       ? NULL
		       : rk_error_new(
				 "%.*s is no part of the instrumentation of -fprofile-generate",
				 RK_STR_ARG(s->callee));
}

static void add_call(struct builder *b, const struct statement *s)
{
	struct module *m = b->module;
	if (rk_str_among(s->callee, "@llvm.lifetime.* @llvm.dbg.* @llvm.assume "
				    "@llvm.experimental.noalias.scope.decl"))
		return;
	if (s->strings)
		add_op(b, s, RK_INSN_PLAIN, s->strings);
	if (!s->callee.len || rk_str_starts(s->callee, "@llvm.")) {
		add_op(b, s, RK_INSN_PLAIN, rk_str_hash(s->callee));
	} else {
		struct rk_note_op *op = add_op(b, s, RK_INSN_CALL, 0);
		op->op = RK_INSN_CALL; // whether or not it may throw
		if (rk_str_starts(s->callee, "@")) {
			struct global *callee = global_of(m, s->callee);
			op->callee = callee->name;
			op->detail = detail_of(callee);
			// Until all functions are read, this is the global, counted from 1.
			op->callee_key = (uint64_t)(callee - m->globals.data) + 1;
		}
	}
	for (; b->sites_done < b->site_ops.len; b->sites_done++)
		b->site_ops.data[b->sites_done] = b->ops.len - 1;
}

static void add_terminator(struct builder *b, const struct statement *s)
{
	struct rk_str rest = s->rest;
	if (rk_str_is(s->opcode, "br") && rk_str_is(rk_llvm_token(&rest), "label"))
		add_op(b, s, RK_INSN_JUMP, 0);
	else if (rk_str_is(s->opcode, "br"))
		add_branch(b, s);
	else if (rk_str_is(s->opcode, "invoke"))
		add_call(b, s);
	else if (rk_str_is(s->opcode, "ret"))
		add_op(b, s, RK_INSN_RETURN, s->constants);
	else if (rk_str_among(s->opcode, "unreachable resume"))
		add_op(b, s, RK_INSN_TRAP, 0);
	else
		add_op(b, s, RK_INSN_INDIRECT_JUMP, 0);
	end_block(b, s->rest, rk_str_is(s->opcode, "ret") ? RK_ARC_PLAIN : RK_ARC_NOWHERE);
}

static struct rk_error *add_statement(struct builder *b, struct rk_str text, size_t text_size)
{
	if (!b->open)
		return rk_error_new("an instruction stands outside any block");
	struct statement s = scan(b->module, text);
	if (rk_str_is(s.opcode, "call") && rk_str_starts(s.callee, "@llvm.instrprof."))
		return add_instrumentation(b, &s, text_size);
	if (rk_str_is(s.opcode, "call")) {
		add_call(b, &s);
	} else if (rk_str_among(s.opcode, "br ret invoke switch unreachable resume indirectbr "
					  "callbr catchswitch catchret cleanupret")) {
		add_terminator(b, &s);
	} else if (rk_str_is(s.opcode, "select") && b->select != RK_NONE) {
		add_select(b, &s);
	} else if (rk_str_among(s.opcode, "icmp fcmp")) {
		add_comparison(b, &s);
	} else if (rk_str_among(s.opcode, "zext sext trunc bitcast ptrtoint inttoptr freeze "
					  "extractvalue insertvalue")) {
		add_op(b, &s, RK_INSN_SHUFFLE, 0);
	} else if (!rk_str_among(s.opcode, "phi alloca")) {
		add_op(b, &s, rk_str_is(s.opcode, "store") ? RK_INSN_STORE : RK_INSN_PLAIN,
		       s.constants);
	}
	return NULL;
}

static struct rk_error *start_block(struct builder *b, struct rk_str line)
{
	// The first block may have a label, or not.
	if (b->open && (b->ops.len || b->function.num_blocks > 1))
		return rk_error_new("a block ends without a branch or a return");
	b->function.num_blocks += !b->open;
	b->open = true;
	rk_map_add(b->scratch, &b->block_by_label, label_key(rk_llvm_token(&line)),
		   current_block(b));
	return NULL;
}

static struct rk_error *resolve_labels(struct builder *b)
{
	bool leaves = false;
	for (uint32_t a = 0; a < b->arcs.len; a++) {
		struct rk_note_arc *arc = &b->arcs.data[a];
		leaves |= arc->to == RK_CALLERS;
		if (b->labels.data[a] &&
		    (arc->to = rk_map_get(&b->block_by_label, b->labels.data[a])) == RK_NONE)
			return rk_error_new("a branch leads to a block that is not there");
	}
	// A function with no way out is left in the middle of a call.
	if (!leaves)
		add_arc(b, current_block(b), RK_CALLERS, RK_ARC_FAKE);
	return NULL;
}

static struct rk_error *finish(struct builder *b)
{
	struct rk_arena *arena = b->module->arena;
	struct rk_note_function *f = &b->function;
	if (b->open)
		return rk_error_new("a block ends without a branch or a return");
	if (!f->name)
		return NULL;
	RK_TRY(resolve_labels(b));
	f->num_arcs = b->arcs.len;
	f->arcs = rk_arena_clone(arena, b->arcs.data, b->arcs.len);
	f->num_ops = b->ops.len;
	f->ops = rk_arena_clone(arena, b->ops.data, b->ops.len);
	f->num_sites = b->sites.len;
	f->sites = rk_arena_array(arena, struct rk_note_site, b->sites.len);
	rk_keys_sort(b->sites.data, b->sites.len);
	for (uint32_t s = 0; s < f->num_sites; s++)
		f->sites[s] = (struct rk_note_site){rk_high(b->sites.data[s]) / MAX_COUNTERS,
						    b->site_ops.data[rk_low(b->sites.data[s])]};
	rk_llvm_debug_leave(&b->module->debug, f);
	if (b->module->debug.too_deep)
		return rk_error_new("its debug information is nested more than %d deep",
				    RK_LLVM_MAX_NESTING);
	rk_push(arena, &b->module->notes->functions, *f);
	return NULL;
}

// An instruction goes on in lines that are indented further, and in the "]" of a switch.
static bool goes_on(struct rk_str text)
{
	return (rk_str_starts(text, "   ") && !rk_str_starts(text, "    #dbg_")) ||
	       rk_str_starts(text, "  ]");
}

// On failure, `*text` starts at the line that is at fault.
static struct rk_error *read_function(struct module *m, struct rk_str *text)
{
	RK_SCRATCH scratch = {0};
	struct rk_str rest = *text, line;
	size_t size = text->len;
	rk_str_next_line(&rest, &line);
	struct rk_str header = line, symbol;
	do
		symbol = rk_llvm_token(&header);
	while (symbol.len && symbol.data[0] != '@');
	struct builder b = {m, &scratch, .select = RK_NONE, .open = true};
	b.function =
		(struct rk_note_function){global_of(m, symbol)->name, .num_blocks = 1,
					  .is_local = rk_str_starts(line, "define internal ") ||
						      rk_str_starts(line, "define private ")};
	add_arc(&b, RK_CALLERS, 0, RK_ARC_PLAIN);
	rk_llvm_debug_enter(&m->debug, b.function.symbol, rk_llvm_token_after(header, "!dbg"));
	for (*text = rest; rk_str_next_line(&rest, &line); *text = rest) {
		if (!line.len || line.data[0] == ';' || rk_str_starts(line, "    #dbg_"))
			continue;
		if (line.data[0] != ' ') {
			RK_TRY(start_block(&b, line));
			continue;
		}
		for (struct rk_str more; goes_on(rest) && rk_str_next_line(&rest, &more);)
			line.len = (size_t)(more.data - line.data) + more.len;
		RK_TRY(add_statement(&b, line, size));
	}
	RK_TRY(finish(&b));
	if (b.function.name)
		global_of(m, symbol)->key = rk_note_key(m->notes, &b.function);
	return NULL;
}

static struct rk_error *index_global(struct module *m, struct rk_str line)
{
	struct rk_str name = rk_llvm_token(&line);
	struct global *global = global_of(m, name);
	global->is_private = rk_str_starts(line, " = private ");
	if (rk_str_is(name, "@__llvm_profile_raw_version")) {
		uint64_t word = 0;
		rk_llvm_number(rk_llvm_token_after(line, "i64"), &word);
		return rk_profdata_flags(word, &m->notes->flags);
	}
	if (memmem(line.data, line.len, " alias ", strlen(" alias "))) {
		struct rk_str target;
		for (struct rk_str rest = line; (target = rk_llvm_token(&rest)).len;)
			if (target.data[0] == '@')
				rk_push(m->arena, &m->notes->aliases,
					(struct rk_note_alias){global->name,
							       rk_llvm_unquote(m->arena, target)});
	}
	// As in: constant [3 x i8] c"ab\00"
	const char *bracket = memchr(line.data, ']', line.len);
	struct rk_str value = rk_str_skip(line, bracket ? (size_t)(bracket - line.data) : line.len);
	if (rk_str_starts(value, "] c\"") && !memchr(line.data, '{', line.len - value.len)) {
		value = rk_str_skip(value, strlen("] c"));
		global->text = rk_llvm_token(&value);
	}
	return NULL;
}

// Before there is a profile, they come from __builtin_expect and the like.
static void index_weights(struct module *m, struct rk_str number, struct rk_str text)
{
	uint64_t weights[2];
	unsigned count = 0;
	for (struct rk_str token; count < 2 && (token = rk_llvm_token(&text)).len;)
		count += rk_llvm_number(token, &weights[count]);
	if (count == 2 && weights[0] != weights[1])
		rk_map_add(m->scratch, &m->likelier_arc, rk_str_hash(number),
			   weights[1] > weights[0]);
}

static void index_metadata(struct module *m, struct rk_str line)
{
	static const char unit[] = " = distinct !DICompileUnit(", clang[] = "clang version ";
	struct rk_str node = line;
	struct rk_str number = rk_llvm_token(&node);
	if (rk_str_starts(node, " = !{!\"branch_weights\"")) {
		index_weights(m, number, node);
		return;
	}
	if (!rk_str_starts(node, unit)) {
		rk_llvm_debug_add(&m->debug, line);
		return;
	}
	m->has_debug_info = true;
	const char *release = memmem(line.data, line.len, clang, strlen(clang));
	uint64_t major;
	if (release && !(m->notes->flags & RK_COUNTING_IR) &&
	    rk_str_to_number(
		    rk_str_head(rk_str_skip(line, (size_t)(release - line.data) + strlen(clang)),
				2),
		    10, &major) &&
	    major >= SHORT_HASHES_CLANG)
		m->notes->version = RK_PROFDATA_SHORT_HASHES;
}

// On failure, `*text` starts at the line that is at fault.
static struct rk_error *index_module(struct module *m, struct rk_str *text)
{
	const char *function = NULL;
	for (struct rk_str rest = *text, line; rk_str_next_line(&rest, &line); *text = rest) {
		if (function && rk_str_is(line, "}")) {
			rk_push(m->scratch, &m->functions,
				(struct rk_str){function, (size_t)(line.data - function)});
			function = NULL;
		} else if (function) {
			continue;
		} else if (rk_str_starts(line, "define ")) {
			function = line.data;
		} else if (rk_str_starts(line, "!")) {
			index_metadata(m, line);
		} else if (rk_str_starts(line, "@")) {
			RK_TRY(index_global(m, line));
		} else if (rk_str_starts(line, "source_filename = ")) {
			m->notes->units.data->source =
				rk_llvm_unquote(m->arena, rk_llvm_token_after(line, "="));
		}
	}
	return function ? rk_error_new("the file ends inside a function") : NULL;
}

static struct rk_error *read_module(struct module *m, struct rk_str *text)
{
	RK_TRY(index_module(m, text));
	rk_each (function, &m->functions) {
		*text = *function;
		RK_TRY(read_function(m, text));
	}
	rk_each (function, &m->notes->functions)
		for (struct rk_note_op *op = function->ops; op < function->ops + function->num_ops;
		     op++)
			if (op->callee_key)
				op->callee_key = m->globals.data[op->callee_key - 1].key;
	return NULL;
}

struct rk_error *rk_llvm_notes_parse(struct rk_arena *arena, const char *path, struct rk_str text,
				     struct rk_notes *out)
{
	if (text.len > UINT32_MAX)
		return rk_error_new("%s is larger than the limit of 4 GiB", path);
	RK_SCRATCH scratch = {0};
	*out = (struct rk_notes){.path = path, .compiler = RK_COMPILER_LLVM};
	rk_push(arena, &out->units, (struct rk_note_unit){.key = ""});
	struct module m = {arena, &scratch, out, .debug = {.arena = arena, &scratch, out}};
	struct rk_str at = text = rk_str_skip_bom(text);
	struct rk_error *err = read_module(&m, &at);
	if (err) {
		uint32_t line = 1;
		for (const char *c = text.data; c < at.data; c++)
			line += *c == '\n';
		return rk_error_wrap(err, "%s:%u", path, line);
	}
	if (!out->units.data->source)
		return rk_error_new("%s is not a module of LLVM's IR: it names no source file",
				    path);
	if (out->functions.len && !m.has_debug_info)
		return rk_error_new("%s has no source lines; compile with -gline-tables-only, or "
				    "with -Cdebuginfo=line-tables-only for Rust",
				    path);
	return NULL;
}
