// A statement's operation is a hash of its shape, and its detail a hash of the words in it that
// survive a rebuild. For `_7 = s_4(D)->len + 1;` the shape is `v = v->w + n;` and the words are s,
// len and 1. The numbers that gcc appends to values and temporaries count for nothing.
#include "formats/gcc/statement.h"

#include <ctype.h>

enum {
	LONGEST_PLACE = 4200 // bytes: a path, and three numbers
};

uint32_t rk_gcc_take_number(struct rk_str *text)
{
	size_t len = 0;
	while (len < text->len && isdigit((unsigned char)text->data[len]))
		len++;
	uint64_t number;
	bool fits = rk_str_to_number(rk_str_head(*text, len), 10, &number) && number < RK_NONE;
	*text = rk_str_skip(*text, len);
	return fits ? (uint32_t)number : RK_NONE;
}

// Takes a separator and a number off the end of `text`.
static bool take_last_number(struct rk_str *text, const char *separator, uint32_t *out)
{
	struct rk_str rest = *text;
	while (rest.len && isdigit((unsigned char)rest.data[rest.len - 1]))
		rest.len--;
	struct rk_str digits = rk_str_skip(*text, rest.len);
	if (!digits.len || !rk_str_ends(rest, separator))
		return false;
	*out = rk_gcc_take_number(&digits);
	*text = rk_str_head(rest, rest.len - strlen(separator));
	return true;
}

bool rk_gcc_take_place(struct rk_str *text, struct rk_str *file, struct rk_position *position)
{
	if (!rk_str_starts(*text, "["))
		return false;
	const char *end = memmem(text->data, RK_MIN(text->len, LONGEST_PLACE), "] ", 2);
	if (!end)
		return false;
	struct rk_str inside = {text->data + 1, (size_t)(end - text->data) - 1};
	struct rk_position found = {.file = RK_NONE};
	uint32_t ignored;
	take_last_number(&inside, " discrim ", &ignored);
	if (!take_last_number(&inside, ":", &found.column))
		return false;
	if (!take_last_number(&inside, ":", &found.line))
		inside.len = 0;
	*file = inside;
	*position = found;
	*text = rk_str_skip(*text, (size_t)(end - text->data) + 2);
	return true;
}

static bool is_word_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

// A name goes on over a dot before digits, as in iftmp.8_21 and f.part.0.
static size_t word_length(struct rk_str text)
{
	size_t len = 0;
	for (;;) {
		while (len < text.len && is_word_byte(text.data[len]))
			len++;
		struct rk_str rest = rk_str_skip(text, len);
		if (rest.len < 2 || *rest.data != '.' ||
		    !(isdigit((unsigned char)rest.data[1]) || rk_str_starts(rest, ".part.")))
			return len;
		len++;
	}
}

static size_t string_length(struct rk_str text)
{
	size_t len = 1;
	while (len < text.len && text.data[len] != '"')
		len += text.data[len] == '\\' ? 2 : 1;
	return RK_MIN(len + 1, text.len);
}

static struct rk_str without_serials(struct rk_str word)
{
	uint32_t ignored;
	take_last_number(&word, "_", &ignored);
	take_last_number(&word, ".", &ignored);
	return word;
}

struct reading {
	uint64_t shape, words;
	bool calls, stores;
	struct rk_str callee;
};

static bool is_keyword(struct rk_str word)
{
	return rk_str_is(word, "if") || rk_str_is(word, "switch") || rk_str_is(word, "__asm__") ||
	       rk_str_is(word, "__volatile__") || rk_str_is(word, "goto");
}

// A call is a name or a value outside all brackets, then a space and a parenthesis.
static struct reading read_tokens(struct rk_str text)
{
	struct reading found = {0};
	struct rk_str last_word = {0}, file;
	struct rk_position position;
	bool is_assigned = false, is_memory = false, after_operand = false;
	for (int depth = 0; text.len;) {
		if (rk_gcc_take_place(&text, &file, &position))
			continue;
		char first = *text.data;
		size_t len = 1;
		if (rk_str_starts(text, "(D)") || rk_str_starts(text, "(ab)")) {
			text = rk_str_skip(text, text.data[1] == 'D' ? 3 : 4);
			continue;
		}
		if (first == '"' || is_word_byte(first)) {
			len = first == '"' ? string_length(text) : word_length(text);
			last_word = rk_str_head(text, len);
			bool is_number = isdigit((unsigned char)first);
			struct rk_str word = is_number ? last_word : without_serials(last_word);
			if (word.len)
				found.words = rk_mix(found.words, rk_str_hash(word));
			found.shape = rk_mix(found.shape, is_number ? '0' : 'w');
			after_operand = !is_keyword(last_word);
		} else {
			if (!depth && after_operand && !found.calls && rk_str_starts(text, " (")) {
				found.calls = true;
				found.callee = last_word;
			}
			if (!depth && !is_assigned && rk_str_starts(text, " =")) {
				is_assigned = true;
				found.stores = is_memory;
			}
			is_memory |= first == '*' || first == '[' || first == '>' || first == '.';
			depth += (first == '(' || first == '[') - (first == ')' || first == ']');
			after_operand = first == ')';
			last_word = (struct rk_str){0};
			found.shape = rk_mix(found.shape, (uint8_t)first);
		}
		text = rk_str_skip(text, len);
	}
	return found;
}

static uint8_t condition_of(struct rk_str text)
{
	static const struct {
		const char *sign;
		uint8_t condition;
	} signs[] = {
		{" == ", RK_IF_EQUAL},	 {" != ", RK_IF_EQUAL | RK_IF_NOT},
		{" < ", RK_IF_LESS},	 {" >= ", RK_IF_LESS | RK_IF_NOT},
		{" <= ", RK_IF_AT_MOST}, {" > ", RK_IF_AT_MOST | RK_IF_NOT},
	};
	for (size_t i = 0; i < RK_LENGTH(signs); i++)
		if (memmem(text.data, text.len, signs[i].sign, strlen(signs[i].sign)))
			return signs[i].condition;
	return RK_IF_OTHER;
}

// A test reads as in `if (n_3 > 20)` or `if (p_4 != 0B)`, where B marks a pointer.
static struct rk_operands operands_of(struct rk_str text)
{
	const char *space = memrchr(text.data, ' ', text.len);
	struct rk_str right = rk_str_skip(text, (size_t)(space - text.data) + 1);
	bool is_negative = rk_str_starts(right, "-");
	right = rk_str_skip(right, is_negative);
	uint32_t number = rk_gcc_take_number(&right);
	int64_t immediate = number == RK_NONE ? 0 : is_negative ? -(int64_t)number : number;
	return (struct rk_operands){immediate,
				    rk_str_starts(right, ".") ? RK_TEST_FLOAT
				    : number		      ? RK_TEST_COMPARE
							      : RK_TEST_BITS,
				    rk_str_starts(right, "B") ? sizeof(uint64_t) : sizeof(uint32_t),
				    .is_signed = true};
}

struct rk_str rk_gcc_statement(struct rk_str text, struct rk_note_op *op)
{
	static const struct {
		const char *start;
		uint8_t kind;
		bool has_words;
	} forms[] = {
		{"if (", RK_INSN_BRANCH, true},
		{"switch (", RK_INSN_INDIRECT_JUMP, false},
		{"goto <bb ", RK_INSN_JUMP, false},
		{"goto ", RK_INSN_INDIRECT_JUMP, false},
		{"return ", RK_INSN_RETURN, false},
		{"return;", RK_INSN_RETURN, false},
		{"resx ", RK_INSN_PLAIN, false},
		{"eh_dispatch ", RK_INSN_INDIRECT_JUMP, false},
		{"// predicted ", RK_INSN_PLAIN, false},
	};
	for (size_t i = 0; i < RK_LENGTH(forms); i++) {
		if (!rk_str_starts(text, forms[i].start))
			continue;
		op->kind = forms[i].kind;
		op->op = (uint16_t)(i + 1);
		op->detail = forms[i].has_words ? (uint32_t)read_tokens(text).words : 0;
		op->condition = op->kind == RK_INSN_BRANCH ? condition_of(text) : RK_IF_OTHER;
		if (op->kind == RK_INSN_BRANCH)
			op->test = operands_of(text);
		return (struct rk_str){0};
	}
	struct reading found = read_tokens(text);
	// gcc's own functions, such as __builtin_expect and .ADD_OVERFLOW, leave no call behind.
	bool is_own =
		found.callee.len && found.callee.data > text.data && found.callee.data[-1] == '.';
	is_own |= rk_str_starts(found.callee, "__builtin_expect") ||
		  rk_str_is(found.callee, "__builtin_constant_p");
	bool calls = found.calls && !is_own;
	op->kind = calls ? RK_INSN_CALL : found.stores ? RK_INSN_STORE : RK_INSN_PLAIN;
	op->op = calls ? RK_LENGTH(forms) + 1 : (uint16_t)found.shape | 0x100;
	op->detail = (uint32_t)found.words;
	return calls ? found.callee : (struct rk_str){0};
}
