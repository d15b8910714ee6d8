// A symbol order, for lld's --symbol-ordering-file: one symbol on each line.
#pragma once

#include "base/file.h"

// Writes each name once, and none that lld would read as something else.
void rk_symbols_write(FILE *stream, const rk_names *symbols);
