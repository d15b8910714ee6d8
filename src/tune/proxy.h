// Writes runnable loops that stand for one point in a template's weights.
#pragma once

#include "tune/options.h"
#include "tune/segment.h"

#include <stdio.h>

// Many loops have the same weights, so each point is written in several ways.
enum {
	RK_NUM_VARIANTS = 3
};

struct rk_proxy {
	const char *shape;
	uint32_t traits;
	const uint32_t *weights;
	const struct rk_costs *costs;
};

// The letter by which runtime/tune/driver.c knows the variant's type of element.
char rk_proxy_element(const struct rk_proxy *proxy, uint32_t variant);
// Writes the function proxy_VARIANT_NUMBER. Only `set` differs between those of one variant.
void rk_proxy_write(FILE *stream, const struct rk_proxy *proxy, uint32_t variant,
		    const struct rk_option_set *set, uint32_t number);
