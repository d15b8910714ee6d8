// What must hold of any records that a parser accepts.
#pragma once

#include "formats/fdata.h"
#include "model/digest.h"

#include <stdlib.h>

// Written as fdata and read again, they are as many and count as much.
static void check_records(struct rk_error *err, const struct rk_records *records)
{
	if (err || (err = rk_records_require_offsets(records)) || !records->list.len) {
		rk_error_free(err);
		return;
	}
	RK_SCRATCH arena = {0};
	struct rk_sum sum = {0};
	rk_sum_add(&arena, &sum, records, 3);
	rk_records_sort(&sum.records);
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	rk_fdata_write(stream, &sum.records);
	fclose(stream);
	struct rk_records again;
	if (rk_fdata_parse(&arena, "output", (struct rk_str){text, size}, &again) ||
	    again.list.len != sum.records.list.len || again.memory.len != sum.records.memory.len ||
	    rk_digest_records(&arena, &again).total !=
		    rk_digest_records(&arena, &sum.records).total)
		abort();
	free(text);
}
