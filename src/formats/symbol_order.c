#include "formats/symbol_order.h"

#include "formats/format.h"

#include <ctype.h>

// The addresses in perf's text and the headers of fdata are lone words too.
static bool looks_like_symbol(struct rk_str line)
{
	unsigned char first = (unsigned char)line.data[0];
	uint64_t address;
	if (line.len >= 6 && rk_str_to_number(line, 16, &address))
		return false;
	return (isalpha(first) || first == '_' || first == '.' || first == '$' || first > 127) &&
	       !rk_str_is(line, "boltedcollection") && !rk_str_is(line, "no_lbr") &&
	       !rk_str_has_control(line) && !memchr(line.data, ' ', line.len) &&
	       !memchr(line.data, ':', line.len);
}

// A symbol may hold any character, so the majority of the first lines decides.
static bool detect(struct rk_str text)
{
	struct rk_str line;
	int lead = 0;
	for (size_t number = 0, seen = 0; seen < 64 && rk_str_next_entry(&text, &number, &line);
	     seen++)
		lead += looks_like_symbol(line) ? 1 : -1;
	return lead > 0;
}

static struct rk_error *read_profile(struct rk_str text, struct rk_profile *out)
{
	struct rk_str line;
	for (size_t number = 0; rk_str_next_entry(&text, &number, &line);) {
		if (rk_str_has_control(line))
			return rk_error_new(
				"%s:%zu: a symbol order has one symbol on each line, but "
				"this one holds a tab or another control character",
				out->path, number);
		rk_push(&out->arena, &out->order.symbols, rk_str_dup(&out->arena, line));
	}
	return NULL;
}

void rk_symbols_write(FILE *stream, const rk_names *symbols)
{
	RK_SCRATCH scratch = {0};
	struct rk_strings seen = {0};
	rk_each (symbol, symbols) {
		struct rk_str name = rk_str(*symbol);
		if (name.len && !strchr("# ", name.data[0]) && !rk_str_ends(name, " ") &&
		    !rk_str_has_control(name) && rk_strings_add_new(&scratch, &seen, name))
			fprintf(stream, "%s\n", *symbol);
	}
}

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	rk_symbols_write(to->stream, &profile->order.symbols);
	return NULL;
}

const struct rk_file_format rk_symbol_order = {"lld-order",
					       "a symbol order",
					       "for lld --symbol-ordering-file",
					       RK_MODEL_FUNCTION_ORDER,
					       .detect = detect,
					       .read = read_profile,
					       .write = write_profile};
