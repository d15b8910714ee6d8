// How the views name things.
#pragma once

#include "match/match.h"

#include <jansson.h>

struct rk_words {
	const char *key; // in JSON
	const char *phrase;
};

extern const struct rk_words rk_method_words[RK_NUM_METHODS], rk_basis_words[RK_NUM_BASES];

// The version of every JSON document. Fields may be added without raising it.
enum {
	RK_JSON_VERSION = 1
};

#define RK_NAME_WIDTH 100 // characters

// `text` as valid UTF-8 that is safe on a terminal: any other byte becomes \xNN, and a tab a space.
const char *rk_printable(struct rk_arena *arena, struct rk_str text);
// The demangled name of a symbol, printable.
const char *rk_display_name(struct rk_arena *arena, const char *symbol);
// The same, cut to fit a line of a table.
const char *rk_short_name(struct rk_arena *arena, const char *symbol);
// Within its source tree if it was found there, and printable.
const char *rk_source_path(struct rk_arena *arena, const struct rk_source_file *file);
// A printable string, or null for NULL.
json_t *rk_text_json(const char *text);
// An object with the demangled "name" and the "symbol".
json_t *rk_name_json(const char *symbol);
// `object` with the fields of `more`, which is released.
json_t *rk_json_with(json_t *object, json_t *more);
// Cuts printable text to `width` characters, and marks the cut.
const char *rk_shorten(struct rk_arena *arena, const char *text, size_t width);
// Writes printable text so that a browser shows it as it is.
void rk_write_html(FILE *stream, const char *text);
