#include "formats/table.h"

const struct rk_file_format *const rk_formats[] = {
#define FORMAT(row) &(row),
#include "formats/table.inc"
	NULL};

const struct rk_file_format *rk_format_detect(struct rk_str bytes)
{
	for (const struct rk_file_format *const *row = rk_formats; *row; row++)
		if ((*row)->detect && (*row)->detect(bytes))
			return *row;
	return &rk_fdata; // its parser says what is wrong
}

const struct rk_file_format *rk_format_named(const char *name)
{
	const struct rk_file_format *const *row = rk_formats;
	while (*row && (!(*row)->write || strcmp((*row)->name, name) != 0))
		row++;
	return *row;
}

const struct rk_file_format *rk_format_of_lines(const struct rk_line_profile *profile)
{
	return profile->format == RK_LINES_GCC	  ? &rk_gcc_afdo
	       : profile->format == RK_LINES_TEXT ? &rk_llvm_text
						  : &rk_llvm_binary;
}

const struct rk_file_format *rk_format_of_counters(const struct rk_counter_profile *profile)
{
	return profile->compiler == RK_COMPILER_LLVM ? &rk_profdata : &rk_gcda;
}
