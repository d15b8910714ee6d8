#include "tune/costs.h"

#include "tune/embedded.h"

#define FIELD(name, member, most) {name, offsetof(struct rk_costs, member), most}

static const struct field {
	const char *name;
	size_t offset;
	uint32_t most;
} fields[] = {
	FIELD("move", latency[RK_COST_MOVE], 1000),
	FIELD("arithmetic", latency[RK_COST_ARITHMETIC], 1000),
	FIELD("logical", latency[RK_COST_LOGICAL], 1000),
	FIELD("shift", latency[RK_COST_SHIFT], 1000),
	FIELD("compare", latency[RK_COST_COMPARE], 1000),
	FIELD("branch", latency[RK_COST_BRANCH], 1000),
	FIELD("multiply", latency[RK_COST_MULTIPLY], 1000),
	FIELD("divide", latency[RK_COST_DIVIDE], 1000),
	FIELD("float_add", latency[RK_COST_FLOAT_ADD], 1000),
	FIELD("call", latency[RK_COST_CALL], 1000),
	FIELD("load", load, 1000),
	FIELD("store", store, 1000),
	FIELD("registers", registers, 1000),
	FIELD("instruction_bytes", instruction_bytes, 1000),
	FIELD("operand_bytes", operand_bytes, 1000),
	FIELD("instruction_cache", instruction_cache, 1 << 30),
	FIELD("data_cache", data_cache, 1 << 30),
};

struct rk_error *rk_costs_update(struct rk_costs *costs, json_t *table)
{
	if (!json_is_object(table))
		return rk_error_new("the costs must be a JSON object");
	const char *name;
	json_t *value;
	json_object_foreach (table, name, value) {
		size_t i = 0;
		while (i < RK_LENGTH(fields) && strcmp(fields[i].name, name) != 0)
			i++;
		if (i == RK_LENGTH(fields))
			return rk_error_new("there is no cost named '%s'", name);
		if (json_integer_value(value) < 1 || json_integer_value(value) > fields[i].most)
			return rk_error_new("'%s' must be a whole number from 1 to %u", name,
					    fields[i].most);
		uint32_t number = (uint32_t)json_integer_value(value);
		memcpy((char *)costs + fields[i].offset, &number, sizeof(number));
	}
	return NULL;
}

json_t *rk_costs_json(const struct rk_costs *costs)
{
	json_t *table = json_object();
	for (size_t i = 0; i < RK_LENGTH(fields); i++) {
		uint32_t number;
		memcpy(&number, (const char *)costs + fields[i].offset, sizeof(number));
		json_object_set_new(table, fields[i].name, json_integer(number));
	}
	return table;
}

struct rk_error *rk_costs_load(const char *path, struct rk_costs *out)
{
	RK_JSON *standard = NULL;
	RK_JSON *own = NULL;
	*out = (struct rk_costs){0};
	RK_TRY(rk_json_parse(rk_str(rk_default_costs), &standard));
	RK_TRY(rk_costs_update(out, standard));
	if (!path)
		return NULL;
	RK_TRY(rk_json_read(path, &own));
	return rk_error_wrap(rk_costs_update(out, own), "%s", path);
}
