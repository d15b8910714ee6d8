// Calls between functions, from which lld works out an order: a caller, a callee and a count on
// each line.
#include "formats/format.h"

#include <inttypes.h>

static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *profile)
{
	if (!profile->order.calls.len)
		return rk_error_new(
			"the profile has no calls between functions; use --format lld-order");
	rk_each (call, &profile->order.calls)
		fprintf(to->stream, "%s %s %" PRIu64 "\n", call->caller, call->callee, call->count);
	return NULL;
}

const struct rk_file_format rk_lld_call_graph = {"lld-call-graph", "a call graph",
						 "for lld --call-graph-ordering-file",
						 RK_MODEL_FUNCTION_ORDER, .write = write_profile};
