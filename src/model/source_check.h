// Tells whether source files are those that a program was compiled from.
#pragma once

#include "binary/program.h"
#include "source/tree.h"

// `files` are the program's, as rk_tree_read left them. One that was not compiled gets `differs`
// and loses its text. Where the compiler stored no checksum, the bodies that are loaded decide.
void rk_sources_check(const struct rk_program *program, struct rk_source_file *files);
