#include "base/json.h"

#include "base/file.h"

struct rk_error *rk_json_parse(struct rk_str text, json_t **out)
{
	json_error_t problem;
	text = rk_str_skip_bom(text);
	*out = json_loadb(text.len ? text.data : "", text.len, 0, &problem);
	return *out ? NULL : rk_error_new("line %d: %s", problem.line, problem.text);
}

struct rk_error *rk_json_read(const char *path, json_t **out)
{
	RK_CLEANUP(rk_input_close) struct rk_input input = {0};
	RK_TRY(rk_input_open(path, &input));
	return rk_error_wrap(rk_json_parse(input.bytes, out), "%s", path);
}
