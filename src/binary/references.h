// The functions that instructions point to without calling them.
#pragma once

#include "binary/binary.h"

// The function whose address an instruction of a loaded body takes, or with which the pointer that
// it reads starts out. RK_NONE if there is none.
uint32_t rk_referenced_function(const struct rk_binary *binary, uint32_t function, uint32_t insn);
