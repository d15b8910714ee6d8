// What operations and memory cost on a processor. The table is data; arch/ has the default.
#pragma once

#include "base/json.h"
#include "base/str.h"

enum rk_cost_class {
	RK_COST_MOVE,
	RK_COST_ARITHMETIC,
	RK_COST_LOGICAL,
	RK_COST_SHIFT,
	RK_COST_COMPARE,
	RK_COST_BRANCH,
	RK_COST_MULTIPLY,
	RK_COST_DIVIDE,
	RK_COST_FLOAT_ADD,
	RK_COST_CALL,
	RK_NUM_OPERATIONS
};

struct rk_costs {
	uint32_t latency[RK_NUM_OPERATIONS], load, store; // cycles
	uint32_t registers;
	uint32_t instruction_bytes, operand_bytes, instruction_cache, data_cache;
};

// Entries that `table` lacks keep their values.
RK_CHECKED struct rk_error *rk_costs_update(struct rk_costs *costs, json_t *table);
json_t *rk_costs_json(const struct rk_costs *costs);
// The default table, with the entries of the file at `path` on top unless that is NULL.
RK_CHECKED struct rk_error *rk_costs_load(const char *path, struct rk_costs *out);
