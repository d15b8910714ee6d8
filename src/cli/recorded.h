// The files that `record` writes.
#pragma once

#include "cli/formats.h"
#include "record/record.h"

struct cli_recorded {
	const struct cli_format *format; // NULL for a pack
	bool is_fdata;
	const char **paths; // [subject]
};

// Fills in the subjects of `options`. What can be seen to be wrong fails now, before a long run.
RK_CHECKED struct rk_error *cli_recorded_plan(struct cli_args *args,
					      struct rk_record_options *options,
					      struct cli_recorded *out);
// If a format cannot be made, the counts are kept as fdata, or by address if they have no
// symbols, and the error says where.
RK_CHECKED struct rk_error *cli_recorded_write(struct cli_args *args,
					       struct rk_recording *recording,
					       const struct cli_recorded *outputs);
