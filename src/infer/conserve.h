// Makes counts conserve flow in a compiler's own graph, where nothing may vanish inside a call.
#pragma once

#include "model/notes/notes.h"

// Changes the estimates in `arcs` as little as it takes.
void rk_notes_conserve(const struct rk_note_function *function, uint64_t *arcs);
