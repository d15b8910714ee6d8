// The code that a running process has mapped.
#pragma once

#include "record/module.h"

struct rk_mapped {
	uint64_t start, size, file_offset;
	uint64_t file_start;	 // where the file's first page is mapped
	struct rk_module module; // located, and with its build; no path if the code is in no file
};

typedef RK_VEC(struct rk_mapped) rk_mapped_list;

// By address.
RK_CHECKED struct rk_error *rk_mapped_read(struct rk_arena *arena, pid_t pid, rk_mapped_list *out);
