// Text is cut into lower-case words and operators, so that no language needs a parser and symbols
// need no demangling:
//
//	if (!lookupKey(db, "a"))	->	if ! lookup key db "
//	_ZN6Parser9badHeaderEv		->	zn parser bad header ev
#include "infer/words.h"

enum {
	MAX_TEXT = 160, // bytes read of a line or a name
	MAX_FROM_ONE_TEXT = 10,
	MAX_LINES = 3,
	MAX_CALLS = 2,
	MAX_INSNS = 24,
	NEAR_LINES = 4,
	TAB_WIDTH = 8,
};

// Where a word was seen. The same word weighs differently in each.
enum role {
	IN_CODE,
	IN_CALLEE,
	IN_GUARD, // the way leads into the statement that the test guards
	IN_TESTED_CALL,
	IN_CONDITION, // the part of the test that this branch decides
};

struct rk_str rk_scene_line(const struct rk_scene *scene, const struct rk_position *position)
{
	return scene->files && rk_position_line(position)
		       ? rk_text_line(&scene->files[position->file].text, position->line)
		       : rk_str("");
}

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static bool is_letter(char c)
{
	return is_lower((char)(c | ' '));
}

static bool is_operator(char c)
{
	return c == '=' || c == '!' || c == '<' || c == '>' || c == '&' || c == '|' || c == '-' ||
	       c == '+';
}

// The length of the token at the start of `text`, or 0 if none starts there.
static size_t token_length(struct rk_str text, bool numbers)
{
	size_t len = 0;
	if (is_letter(text.data[0])) {
		while (len < text.len && is_letter(text.data[len]) && !is_lower(text.data[len]))
			len++;
		while (len < text.len && is_lower(text.data[len]))
			len++;
		return len > 1 ? len : 0;
	}
	while (len < text.len && is_operator(text.data[len]))
		len++;
	while (numbers && len < text.len && text.data[len] >= '0' && text.data[len] <= '9')
		len++;
	return len ? len : text.data[0] == '"' || text.data[0] == '\'' || text.data[0] == '?';
}

static void add_word(struct rk_words_seen *words, uint64_t role, struct rk_str word)
{
	uint64_t letters = 0;
	for (size_t i = 0; i < word.len; i++)
		letters = letters * 131 + (uint8_t)(word.data[i] | ' ');
	uint32_t hash = (uint32_t)rk_mix(role, letters);
	for (uint32_t i = 0; i < words->len; i++)
		if (words->hash[i] == hash)
			return;
	if (words->len < RK_MAX_WORDS)
		words->hash[words->len++] = hash;
}

static void add_text(struct rk_words_seen *words, uint64_t role, struct rk_str text, bool numbers)
{
	text = rk_str_head(text, MAX_TEXT);
	for (uint32_t end = words->len + MAX_FROM_ONE_TEXT; text.len && words->len < end;) {
		size_t len = token_length(text, numbers);
		if (len)
			add_word(words, role, rk_str_head(text, len));
		text = rk_str_skip(text, RK_MAX(len, 1));
	}
}

static void add_name(struct rk_words_seen *words, uint64_t role, const char *name)
{
	struct rk_str text = {name, strnlen(name, MAX_TEXT)};
	const char *version = memchr(text.data, '@', text.len);
	add_text(words, role, version ? rk_str_head(text, (size_t)(version - name)) : text, false);
}

static void add_callee(const struct rk_scene *scene, struct rk_words_seen *words, uint64_t role,
		       const struct rk_insn *call)
{
	if (scene->program && call->callee != RK_NONE)
		add_name(words, role, rk_program_function(scene->program, call->callee)->name);
}

// Where the instruction stands in the source of `scope`, if it was inlined there; else its own
// position.
static const struct rk_position *seen_from(const struct rk_body *body, const struct rk_insn *insn,
					   uint32_t scope)
{
	const struct rk_position *position = &insn->position;
	if (insn->scope > scope && insn->scope < body->scopes[scope].end)
		for (uint32_t s = insn->scope; s != scope; s = body->scopes[s].parent)
			position = &body->scopes[s].call;
	return position;
}

static size_t indentation(struct rk_str line)
{
	size_t width = 0;
	for (size_t i = 0; i < line.len && (line.data[i] == ' ' || line.data[i] == '\t'); i++)
		width += line.data[i] == ' ' ? 1 : TAB_WIDTH;
	return width;
}

// Compilers move single instructions far, so the block's calls, stores and last instruction decide.
uint8_t rk_nesting(const struct rk_scene *scene, const struct rk_insn *branch, uint32_t block)
{
	const struct rk_body *body = scene->body;
	const struct rk_insn *insn = &body->insns[body->blocks[block].first_insn],
			     *last = RK_MIN(rk_body_last_real_insn(body, block), insn + MAX_INSNS);
	if (last > insn && last->kind == RK_INSN_JUMP)
		last--;
	while (insn < last && insn->kind != RK_INSN_CALL && insn->kind != RK_INSN_STORE)
		insn++;
	const struct rk_position *own = &branch->position,
				 *other = seen_from(body, insn, branch->scope);
	struct rk_str test = rk_scene_line(scene, own), code = rk_scene_line(scene, other);
	if (!test.len || !code.len || other->file != own->file || insn->scope < branch->scope)
		return RK_NESTING_UNKNOWN;
	if (other->line == own->line)
		return RK_NESTING_SAME_LINE;
	if (indentation(code) <= indentation(test))
		return indentation(code) < indentation(test) ? RK_NESTING_OUTSIDE
							     : RK_NESTING_BESIDE;
	return other->line - own->line <= NEAR_LINES ? RK_NESTING_INSIDE : RK_NESTING_FAR_INSIDE;
}

void rk_words_of_block(const struct rk_scene *scene, uint32_t block, const struct rk_insn *branch,
		       struct rk_words_seen *out)
{
	const struct rk_body *body = scene->body;
	uint32_t first = body->blocks[block].first_insn, lines = 0, calls = 0;
	uint64_t last_line = 0;
	for (uint32_t i = first; i < RK_MIN(body->blocks[block + 1].first_insn, first + MAX_INSNS);
	     i++) {
		const struct rk_insn *insn = &body->insns[i];
		if (insn->callee != RK_NONE && calls++ < MAX_CALLS)
			add_callee(scene, out, IN_CALLEE, insn);
		const struct rk_position *position = seen_from(body, insn, branch->scope);
		uint64_t line = rk_position_line(position);
		if (!line || line == last_line || line == rk_position_line(&branch->position) ||
		    lines++ >= MAX_LINES)
			continue;
		last_line = line;
		add_text(out, IN_CODE, rk_scene_line(scene, position), true);
	}
}

static bool joins_conditions(struct rk_str line, size_t at)
{
	return at + 1 < line.len && (line.data[at] == '&' || line.data[at] == '|') &&
	       line.data[at + 1] == line.data[at];
}

// Of `if (a && b || c)`, the one of a, b and c that the column points into or just before.
static struct rk_str condition_at(const struct rk_scene *scene, const struct rk_position *position)
{
	struct rk_str line = rk_str_head(rk_scene_line(scene, position), MAX_TEXT);
	size_t start = 0;
	for (size_t at = 0; at < line.len; at++) {
		if (!joins_conditions(line, at))
			continue;
		if (at >= position->column)
			return rk_str_skip(rk_str_head(line, at), start);
		start = at + 2;
	}
	return rk_str_skip(line, start);
}

void rk_words_of_test(const struct rk_scene *scene, const struct rk_insn *branch,
		      const struct rk_insn *call, unsigned way, enum rk_nesting nesting,
		      struct rk_words_seen *out)
{
	// What holds on this way.
	uint64_t outcome = rk_pair((branch->condition ^ way) + 1, branch->detail != 0);
	if (call)
		add_callee(scene, out, rk_mix(IN_TESTED_CALL, outcome), call);
	else if (branch->scope)
		add_name(out, rk_mix(IN_TESTED_CALL, outcome),
			 scene->body->scopes[branch->scope].name);
	// clang gives the branch the column of the next operator, and its test that of the
	// condition.
	const struct rk_insn *test =
		branch > scene->body->insns && branch[-1].position.line == branch->position.line
			? branch - 1
			: branch;
	add_text(out, rk_mix(IN_CONDITION, (branch->condition ^ way) + 1),
		 condition_at(scene, &test->position), true);
	if (nesting == RK_NESTING_INSIDE || nesting == RK_NESTING_SAME_LINE)
		add_text(out, rk_mix(IN_GUARD, nesting), rk_scene_line(scene, &branch->position),
			 true);
}
