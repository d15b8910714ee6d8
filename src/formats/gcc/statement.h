// One statement of gcc's intermediate code, as its dumps print it.
#pragma once

#include "model/notes/notes.h"

// Takes a leading "[file:line:column] " off `text`. False if there is none.
bool rk_gcc_take_place(struct rk_str *text, struct rk_str *file, struct rk_position *position);
// Sets the kind, operation, detail and condition. The last is that of the source, under which a
// branch goes its first way. Returns the callee of a direct call, or nothing.
struct rk_str rk_gcc_statement(struct rk_str text, struct rk_note_op *op);
// Takes a decimal number off `text`. RK_NONE if there is none, or if it is larger.
uint32_t rk_gcc_take_number(struct rk_str *text);
