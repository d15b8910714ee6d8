#include "formats/llvm_debug.h"

#include "base/file.h"
#include "binary/name.h"
#include "formats/llvm_tokens.h"

// A location, a block, a subprogram or a file. References are indices of nodes, or RK_NONE.
struct rk_llvm_node {
	struct rk_str text;
	bool parsed, is_subprogram;
	uint32_t parent, inlined_at;
	struct rk_position position; // its file is that of its parent, unless it has its own
	uint32_t subprogram;	     // the nearest one, going up by parents
	const char *name;
	uint32_t key;
	uint32_t function, scope; // of a location: its scope, and the function in which that holds
};

void rk_llvm_debug_add(struct rk_llvm_debug *debug, struct rk_str line)
{
	uint64_t number;
	if (!rk_llvm_number(rk_str_skip(rk_llvm_token(&line), 1), &number))
		return;
	line = rk_str_skip(line, strlen(" = "));
	line = rk_str_skip(line, rk_str_starts(line, "distinct ") ? strlen("distinct ") : 0);
	if ((rk_str_starts(line, "!DILocation(") || rk_str_starts(line, "!DISubprogram(") ||
	     rk_str_starts(line, "!DILexicalBlock") || rk_str_starts(line, "!DIFile(")) &&
	    rk_map_number(debug->scratch, &debug->by_number, number) == debug->nodes.len)
		rk_push(debug->scratch, &debug->nodes, (struct rk_llvm_node){.text = line});
}

static uint32_t small_number(struct rk_str token)
{
	uint64_t number;
	return rk_llvm_number(token, &number) && number < UINT32_MAX ? (uint32_t)number : 0;
}

// The arguments are tokens. A checksum of another length than MD5's is of another kind.
static uint32_t add_file(struct rk_llvm_debug *debug, struct rk_str folder, struct rk_str name,
			 struct rk_str checksum)
{
	struct rk_notes *notes = debug->notes;
	const char *path = rk_path_join(debug->scratch, rk_llvm_unquote(debug->scratch, folder),
					rk_llvm_unquote(debug->scratch, name));
	uint32_t file = rk_strings_add(debug->arena, &notes->files, rk_str(path));
	if (file < notes->checksums.len)
		return file;
	struct rk_str digits = rk_str(rk_llvm_unquote(debug->scratch, checksum));
	struct rk_md5 *md5 = rk_arena_new(debug->arena, struct rk_md5);
	bool known = digits.len == 2 * sizeof(md5->bytes);
	for (size_t k = 0; known && k < sizeof(md5->bytes); k++) {
		uint64_t byte = 0;
		known = rk_str_to_number(rk_str_head(rk_str_skip(digits, 2 * k), 2), 16, &byte);
		md5->bytes[k] = (char)byte;
	}
	rk_push(debug->arena, &notes->checksums,
		(struct rk_str){md5->bytes, known ? sizeof(md5->bytes) : 0});
	return file;
}

static uint32_t find(struct rk_llvm_debug *debug, struct rk_str token, unsigned depth);

static void parse(struct rk_llvm_debug *debug, uint32_t n, unsigned depth)
{
	struct rk_llvm_node *node = &debug->nodes.data[n];
	struct rk_str text = node->text, name = {0}, symbol = {0}, path = {0}, folder = {0},
		      checksum = {0};
	bool is_subprogram = rk_str_starts(text, "!DISubprogram");
	*node = (struct rk_llvm_node){text,
				      true,
				      is_subprogram,
				      RK_NONE,
				      RK_NONE,
				      {.file = RK_NONE},
				      .subprogram = is_subprogram ? n : RK_NONE,
				      .name = ""};
	uint32_t file = RK_NONE;
	for (struct rk_str field; (field = rk_llvm_token(&text)).len;) {
		if (!rk_str_starts(text, ":"))
			continue;
		text = rk_str_skip(text, 1);
		struct rk_str value = rk_llvm_token(&text);
		if (rk_str_is(field, "line"))
			node->position.line = small_number(value);
		else if (rk_str_is(field, "column"))
			node->position.column = small_number(value);
		else if (rk_str_is(field, "scope") && !is_subprogram)
			node->parent = find(debug, value, depth + 1);
		else if (rk_str_is(field, "inlinedAt"))
			node->inlined_at = find(debug, value, depth + 1);
		else if (rk_str_is(field, "file"))
			file = find(debug, value, depth + 1);
		else if (rk_str_is(field, "name"))
			name = value;
		else if (rk_str_is(field, "linkageName"))
			symbol = value;
		else if (rk_str_is(field, "filename"))
			path = value;
		else if (rk_str_is(field, "directory"))
			folder = value;
		else if (rk_str_is(field, "checksum"))
			checksum = value;
	}
	if (node->parent != RK_NONE && !is_subprogram)
		node->subprogram = debug->nodes.data[node->parent].subprogram;
	file = file == RK_NONE ? node->parent : file;
	if (file != RK_NONE)
		node->position.file = debug->nodes.data[file].position.file;
	if (path.len)
		node->position.file = add_file(debug, folder, path, checksum);
	if (is_subprogram) {
		const char *in_source = rk_llvm_unquote(debug->scratch, name);
		node->name = rk_llvm_unquote(debug->arena, symbol.len ? symbol : name);
		node->key = *in_source ? rk_name_key_of_source(in_source)
				       : rk_name_key_of_symbol(node->name);
	}
}

// The node that a token such as "!7" names, parsed; or RK_NONE.
static uint32_t find(struct rk_llvm_debug *debug, struct rk_str token, unsigned depth)
{
	uint64_t number;
	if (!token.len || !rk_llvm_number(rk_str_skip(token, 1), &number))
		return RK_NONE;
	uint32_t n = rk_map_get(&debug->by_number, number);
	debug->too_deep |= depth > RK_LLVM_MAX_NESTING;
	if (n == RK_NONE || debug->too_deep)
		return RK_NONE;
	if (!debug->nodes.data[n].parsed)
		parse(debug, n, depth);
	return n;
}

static struct rk_position position_of(const struct rk_llvm_node *node)
{
	return rk_position_line(&node->position) ? node->position
						 : (struct rk_position){.file = RK_NONE};
}

void rk_llvm_debug_enter(struct rk_llvm_debug *debug, const char *symbol, struct rk_str node)
{
	debug->function++;
	debug->scopes.len = 0;
	debug->scope_by_site = (struct rk_map){0};
	struct rk_scope scope = {.name = rk_str_dup(debug->arena, rk_name_stem(symbol)),
				 .parent = RK_NONE,
				 .declared.file = RK_NONE,
				 .call.file = RK_NONE};
	uint32_t n = find(debug, node, 0);
	if (n != RK_NONE) {
		scope.key = debug->nodes.data[n].key;
		scope.declared = position_of(&debug->nodes.data[n]);
	}
	scope.key = scope.key ? scope.key : rk_name_key_of_symbol(symbol);
	rk_push(debug->scratch, &debug->scopes, scope);
}

// Copies of one inlined call are one scope.
static uint32_t scope_of(struct rk_llvm_debug *debug, struct rk_llvm_node *location, unsigned depth)
{
	debug->too_deep |= depth > RK_LLVM_MAX_NESTING;
	if (location->inlined_at == RK_NONE || location->subprogram == RK_NONE || debug->too_deep)
		return 0;
	if (location->function == debug->function)
		return location->scope;
	struct rk_llvm_node *call = &debug->nodes.data[location->inlined_at];
	const struct rk_llvm_node *callee = &debug->nodes.data[location->subprogram];
	uint32_t parent = scope_of(debug, call, depth + 1);
	uint64_t site = rk_mix(rk_mix(rk_pair(parent, callee->key),
				      rk_pair(call->position.line, call->position.column)),
			       callee->position.line);
	location->function = debug->function;
	location->scope =
		rk_map_add(debug->scratch, &debug->scope_by_site, site, debug->scopes.len);
	if (location->scope == debug->scopes.len)
		rk_push(debug->scratch, &debug->scopes,
			(struct rk_scope){callee->name, callee->key, parent, 0, position_of(callee),
					  position_of(call)});
	return location->scope;
}

void rk_llvm_debug_place(struct rk_llvm_debug *debug, struct rk_str node, struct rk_note_op *op)
{
	uint32_t n = find(debug, node, 0);
	op->position = n == RK_NONE ? (struct rk_position){.file = RK_NONE}
				    : position_of(&debug->nodes.data[n]);
	op->scope = n == RK_NONE ? 0 : scope_of(debug, &debug->nodes.data[n], 0);
}

void rk_llvm_debug_leave(struct rk_llvm_debug *debug, struct rk_note_function *function)
{
	RK_SCRATCH scratch = {0};
	function->num_scopes = debug->scopes.len;
	function->scopes = rk_arena_clone(debug->arena, debug->scopes.data, debug->scopes.len);
	const uint32_t *place = rk_scopes_order(&scratch, function->scopes, function->num_scopes);
	for (uint32_t i = 0; i < function->num_ops; i++)
		function->ops[i].scope = place[function->ops[i].scope];
}
