// A bracket opens a lambda if it stands where an expression may start, so that it is no subscript,
// and if its partner is followed by parameters or a body.
#include "source/lambdas.h"

enum {
	MAX_HEAD = 256, // tokens between a lambda's brackets and its body
	MAX_LAMBDAS = 1024,
};

struct token {
	struct rk_str text;
	uint32_t line;
	uint32_t partner; // of an opening bracket, brace or parenthesis; else RK_NONE
};

typedef RK_VEC(struct token) token_list;

static token_list cut(struct rk_arena *arena, const struct rk_text *text,
		      const struct rk_definition *definition)
{
	token_list tokens = {0};
	rk_ids open = {0};
	for (uint32_t line = definition->first; line <= definition->last; line++) {
		for (struct rk_str rest = rk_text_line(text, line), word; rest.len;
		     rest = rk_str_skip(rest, word.len)) {
			word = rk_str_head(rest, rk_text_token_length(rest));
			if ((uint8_t)*word.data <= ' ')
				continue;
			if (strchr("([{", *word.data))
				rk_push(arena, &open, tokens.len);
			else if (strchr(")]}", *word.data) && open.len)
				tokens.data[open.data[--open.len]].partner = tokens.len;
			rk_push(arena, &tokens, (struct token){word, line, RK_NONE});
		}
	}
	return tokens;
}

static bool is(const token_list *tokens, uint32_t t, const char *one_of)
{
	return t < tokens->len && strchr(one_of, *tokens->data[t].text.data);
}

static bool is_word(const token_list *tokens, uint32_t t)
{
	return rk_text_is_word_byte(*tokens->data[t].text.data);
}

// The opening brace of the lambda that starts at token `t`, or RK_NONE if none does.
static uint32_t find_body(const token_list *tokens, uint32_t t)
{
	if (!t || !is(tokens, t, "[") || tokens->data[t].partner == RK_NONE ||
	    is(tokens, t + 1, "[") || is(tokens, t - 1, ")][>\"") ||
	    (is_word(tokens, t - 1) && !rk_str_is(tokens->data[t - 1].text, "return")))
		return RK_NONE;
	uint32_t at = tokens->data[t].partner + 1;
	for (unsigned left = MAX_HEAD; left && at < tokens->len && !is(tokens, at, ";=)]}");
	     left--) {
		if (is(tokens, at, "{"))
			return tokens->data[at].partner == RK_NONE ? RK_NONE : at;
		at = (tokens->data[at].partner == RK_NONE ? at : tokens->data[at].partner) + 1;
	}
	return RK_NONE;
}

// A parameter's last word is taken for its name, unless it is all that there is.
static uint64_t hash_types(const token_list *tokens, uint32_t open)
{
	uint64_t hash = 1;
	if (!is(tokens, open, "(") || tokens->data[open].partner == RK_NONE)
		return hash;
	for (uint32_t t = open + 1; t < tokens->data[open].partner; t++)
		if (!is_word(tokens, t) || !is(tokens, t + 1, ",)") || is(tokens, t - 1, "(,:"))
			hash = rk_mix(hash, rk_str_hash(tokens->data[t].text));
	return hash;
}

rk_lambda_list rk_lambdas_find(struct rk_arena *arena, const struct rk_text *text,
			       const struct rk_definition *definition)
{
	RK_SCRATCH scratch = {0};
	token_list tokens = cut(&scratch, text, definition);
	rk_lambda_list lambdas = {0};
	rk_ids ends = {0}; // [lambda] its last token
	struct rk_map counts = {0};
	for (uint32_t t = 0, around = RK_NONE; t < tokens.len && lambdas.len < MAX_LAMBDAS; t++) {
		uint32_t body = find_body(&tokens, t);
		if (body == RK_NONE)
			continue;
		while (around != RK_NONE && ends.data[around] < t)
			around = lambdas.data[around].parent;
		uint64_t types = hash_types(&tokens, tokens.data[t].partner + 1);
		rk_push(&scratch, &ends, tokens.data[body].partner);
		rk_push(arena, &lambdas,
			(struct rk_lambda){tokens.data[t].line, tokens.data[*rk_last(&ends)].line,
					   around, rk_map_count(&scratch, &counts, around) - 1,
					   rk_map_count(&scratch, &counts, rk_mix(types, around)) -
						   1});
		around = lambdas.len - 1;
	}
	return lambdas;
}

uint32_t rk_lambda_at(const rk_lambda_list *lambdas, uint32_t line)
{
	for (uint32_t k = lambdas->len; k--;)
		if (lambdas->data[k].first <= line && line <= lambdas->data[k].last)
			return k;
	return RK_NONE;
}
