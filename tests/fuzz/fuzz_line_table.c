// The input is a .debug_line section, and stands for both string sections too.
#include "binary/line_table.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	RK_SCRATCH scratch = {0};
	struct rk_str bytes = {(const char *)data, size};
	struct rk_line_table table;
	rk_line_files files = {0};
	struct rk_error *err = rk_line_table_open(
		&scratch, &(struct rk_line_sections){bytes, bytes, bytes}, 0, &table, &files);
	if (err) {
		rk_error_free(err);
		return 0;
	}
	rk_each (file, &files)
		if (file->name && (strlen(file->name) >= size || file->md5.len > size))
			abort();
	struct rk_line_row row = RK_LINE_START;
	for (size_t before = 0; rk_line_table_next(&table, &row); before = row.next)
		if (row.next <= before || row.next > table.program.len)
			abort();
	return 0;
}
