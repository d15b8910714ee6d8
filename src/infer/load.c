#include "infer/load.h"

#include "profile/fdata.h"

struct rk_error *rk_flow_load(struct rk_binary *binary, const char *const *paths,
			      uint32_t num_paths, double min_fit_percent, struct rk_flow *out)
{
	if (num_paths != 1)
		return rk_error_new("give one profile");
	RK_SCRATCH scratch = {0};
	struct rk_records records;
	RK_TRY(rk_fdata_read(&scratch, paths[0], &records));
	RK_TRY(rk_flow_bind(binary, &records, out));
	return rk_flow_require_fit(out, &records, min_fit_percent);
}
