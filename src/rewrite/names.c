#include "rewrite/names.h"

bool rk_is_among(const char *symbol, const char *words)
{
	struct rk_str name = {symbol, strcspn(symbol, "@")};
	for (const char *at = words; *at; at += strspn(at, " ")) {
		struct rk_str word = {at, strcspn(at, " ")};
		at += word.len;
		if (at[-1] == '*' ? rk_str_equal(rk_str_head(name, word.len - 1),
						 rk_str_head(word, word.len - 1))
				  : rk_str_equal(name, word))
			return true;
	}
	return false;
}

uint32_t rk_behind_stub(const struct rk_binary *binary, uint32_t function)
{
	const struct rk_function *stub = rk_binary_function(binary, function);
	if (!stub->is_stub)
		return function;
	RK_SCRATCH scratch = {0};
	const struct rk_symbol *symbol = rk_symbols_find(
		&binary->symbols,
		rk_str_dup(&scratch, rk_str_head(rk_str(stub->name), strcspn(stub->name, "@"))));
	return symbol ? symbol->function : function;
}
