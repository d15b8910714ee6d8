// A build that was compiled with a profile shows that profile in its layout. It is then better
// evidence than a guess or a doubtful match.
#pragma once

#include "binary/program.h"
#include "model/counts.h"

// Replaces what is doubtful in a function's evidence by what its layout says.
void rk_trust_layout(const struct rk_program *program, uint32_t function,
		     struct rk_evidence *evidence);
