// Splits a statement into tokens.
#include "tally.h"

// In the order of their tokens, from T_AND.
static const char *const keywords[] = {
	"and",	  "by",	 "create", "delete", "desc",   "from",	"group", "insert",
	"into",	  "is",	 "like",   "limit",  "not",    "null",	"or",	 "order",
	"select", "set", "table",  "update", "values", "where",
};
enum {
	NUM_KEYWORDS = sizeof(keywords) / sizeof(*keywords)
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
	return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_';
}

static enum token classify(const char *word)
{
	for (int i = 0; i < NUM_KEYWORDS; i++) {
		if (keywords[i][0] == word[0] && compare(TEXT(keywords[i]), TEXT(word)) == 0)
			return T_AND + i;
	}
	return T_NAME;
}

static enum token scan_word(struct scanner *scanner)
{
	const char *start = scanner->cursor;
	while (is_letter(*scanner->cursor) || is_digit(*scanner->cursor))
		scanner->cursor++;
	char *word = scratch_text(start, scanner->cursor - start);
	for (char *c = word; *c; c++) {
		if (*c >= 'A' && *c <= 'Z')
			*c += 'a' - 'A';
	}
	scanner->value = TEXT(word);
	return classify(word);
}

static enum token scan_number(struct scanner *scanner)
{
	int64_t digits = 0, scale = 0;
	for (int length = 0;; scanner->cursor++) {
		char c = *scanner->cursor;
		if (c == '.' && !scale) {
			scale = 1;
			continue;
		}
		if (!is_digit(c))
			break;
		if (++length > 18)
			fail("a number has too many digits");
		digits = digits * 10 + (c - '0');
		scale *= 10;
	}
	scanner->value = scale ? REAL((double)digits / (double)scale) : INTEGER(digits);
	return T_LITERAL;
}

static enum token scan_string(struct scanner *scanner)
{
	const char *start = ++scanner->cursor;
	for (; *scanner->cursor != '\''; scanner->cursor++) {
		if (!*scanner->cursor)
			fail("a string is not closed");
	}
	scanner->value = TEXT(scratch_text(start, scanner->cursor++ - start));
	return T_LITERAL;
}

static bool skip(struct scanner *scanner, char c)
{
	if (*scanner->cursor != c)
		return false;
	scanner->cursor++;
	return true;
}

static enum token scan_symbol(struct scanner *scanner)
{
	char c = *scanner->cursor++;
	switch (c) {
	case '(':
		return T_OPEN;
	case ')':
		return T_CLOSE;
	case ',':
		return T_COMMA;
	case '+':
		return T_PLUS;
	case '-':
		return T_MINUS;
	case '*':
		return T_STAR;
	case '/':
		return T_SLASH;
	case '%':
		return T_PERCENT;
	case '=':
		return T_EQ;
	case '>':
		return skip(scanner, '=') ? T_GE : T_GT;
	case '<':
		return skip(scanner, '=') ? T_LE : skip(scanner, '>') ? T_NE : T_LT;
	default:
		break;
	}
	if (c != '|' || !skip(scanner, '|'))
		fail("unexpected character '%c'", c);
	return T_CONCAT;
}

void advance(struct scanner *scanner)
{
	while (*scanner->cursor == ' ' || *scanner->cursor == '\t')
		scanner->cursor++;
	char c = *scanner->cursor;
	if (c == '\0' || c == '\n' || c == ';')
		scanner->token = T_END;
	else if (c == '\'')
		scanner->token = scan_string(scanner);
	else if (is_digit(c))
		scanner->token = scan_number(scanner);
	else if (is_letter(c))
		scanner->token = scan_word(scanner);
	else
		scanner->token = scan_symbol(scanner);
}
