// Text and JSON views of one profile.
#pragma once

#include "ops/show.h"

#include <jansson.h>
#include <stdio.h>

void rk_report_show(FILE *stream, const struct rk_showing *showing);
json_t *rk_show_json(const struct rk_showing *showing);

// Of value tables: one self-contained page.
void rk_report_show_page(FILE *stream, const struct rk_showing *showing);
