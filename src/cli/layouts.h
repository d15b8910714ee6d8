// `carry` for a Propeller cluster file or a symbol order.
#pragma once

#include "carry/layouts.h"
#include "cli/cli.h"
#include "formats/reader.h"

RK_CHECKED struct rk_error *cli_carry_layout(struct cli_args *args, struct rk_carry_inputs *inputs,
					     const struct rk_profile_file *file);
