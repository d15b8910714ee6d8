// Text and JSON views of one profile.
#pragma once

#include "ops/show.h"

#include <jansson.h>
#include <stdio.h>

void rk_report_show(FILE *stream, const struct rk_showing *showing);
json_t *rk_show_json(const struct rk_showing *showing);

// One self-contained page.
void rk_report_show_page(FILE *stream, const struct rk_showing *showing);

// The page of all but value tables, and the parts of the text that it is made of.
void rk_report_profile_page(FILE *stream, const struct rk_showing *showing);
void rk_report_totals(FILE *stream, const struct rk_showing *showing);
// Whether a module of a product has anything that was asked for.
bool rk_module_is_shown(const struct rk_showing *module);
// With the "/N" that tells local functions apart.
const char *rk_show_name(struct rk_arena *arena, const struct rk_digest *digest,
			 const struct rk_digest_function *function);
// The records that start in each function, if the profile has records.
struct rk_groups rk_show_groups(struct rk_arena *arena, const struct rk_digest *digest);
// A function's records, blocks or lines.
void rk_report_details(FILE *stream, const struct rk_digest *digest, const struct rk_groups *groups,
		       const struct rk_digest_function *function);
// What only count files have.
void rk_report_paths(FILE *stream, const struct rk_showing *showing);
