// A snapshot as columns of like values, which compress far better than records do. Each column is
// one section of a pack.
#pragma once

#include "model/snapshot.h"

enum rk_column {
	RK_COLUMN_META,
	RK_COLUMN_STRINGS,
	RK_COLUMN_FILES,
	RK_COLUMN_HASHES,
	RK_COLUMN_TEXT,
	RK_COLUMN_FUNCTIONS,
	RK_COLUMN_SCOPES,
	RK_COLUMN_GRAPH,
	RK_COLUMN_CODE,
	RK_COLUMN_DETAILS,
	RK_COLUMN_POSITIONS,
	RK_COLUMN_COUNTS,
	RK_COLUMN_COUNTERS, // only a pack of a compiler's notes has this one
	RK_COLUMN_MACHINE,  // and only one of a binary that is not for x86-64 has this
	RK_NUM_COLUMNS
};

extern const char rk_column_tags[RK_NUM_COLUMNS][5];

enum {
	RK_PACK_SPARSE = 1,
	RK_PACK_HAS_SOURCES = 2,
	RK_PACK_FLOW_SENSITIVE = 4,
	RK_PACK_GCC_SHIFT = 8, // bits; a byte from there on holds the builder's gcc
};

enum {
	RK_PACK_FILE_MISSING = 1,
	RK_PACK_FILE_DIFFERS = 2,
};

void rk_columns_encode(struct rk_arena *arena, const struct rk_snapshot *snapshot,
		       struct rk_str columns[RK_NUM_COLUMNS]);
// Names and source lines point into the columns.
RK_CHECKED struct rk_error *rk_columns_decode(struct rk_arena *arena,
					      const struct rk_str columns[RK_NUM_COLUMNS],
					      struct rk_snapshot *out);
