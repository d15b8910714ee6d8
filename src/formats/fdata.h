// BOLT's text profile. Offsets are in hex, and a line is one of
//
//	1 caller 4f 1 callee 0 MISPREDICTS COUNT	a branch
//	1 function 4f COUNT				a sample, under the header no_lbr
//	4 function 4f 4 data 0 COUNT			a memory access
#pragma once

#include "base/file.h"
#include "model/records.h"

// The text must hold no NUL.
RK_CHECKED struct rk_error *rk_fdata_parse(struct rk_arena *arena, const char *path,
					   struct rk_str text, struct rk_records *out);
// These take one line into `records`, or return false if it is not a header, or not a branch or
// sample of their kind.
bool rk_fdata_take_header(struct rk_arena *arena, struct rk_str line, struct rk_records *records);
bool rk_fdata_take_record(struct rk_arena *arena, struct rk_str line, struct rk_records *records);
// The records must pass rk_records_require_offsets. Failures show when the stream is flushed.
void rk_fdata_write(FILE *stream, const struct rk_records *records);
// The same without the header, to go on with a file.
void rk_fdata_write_records(FILE *stream, const struct rk_records *records);
