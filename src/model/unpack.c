#include "model/unpack.h"

#include "binary/binary.h"

bool rk_same_graph(const struct rk_body *a, const struct rk_body *b)
{
	bool same = a->num_insns == b->num_insns && a->num_blocks == b->num_blocks &&
		    a->num_edges == b->num_edges;
	for (uint32_t i = 0; same && i < a->num_insns; i++)
		same = a->insns[i].op == b->insns[i].op && a->insns[i].block == b->insns[i].block;
	for (uint32_t e = 0; same && e < a->num_edges; e++)
		same = a->edges[e].from == b->edges[e].from && a->edges[e].to == b->edges[e].to;
	return same;
}

struct rk_error *rk_snapshot_flow(const struct rk_snapshot *snapshot, struct rk_binary *binary,
				  struct rk_flow *out)
{
	RK_SCRATCH scratch = {0};
	bool same = snapshot->arch == binary->elf.arch &&
		    snapshot->num_functions == rk_binary_num_functions(binary);
	rk_ids ran = {0};
	for (uint32_t f = 0; same && f < snapshot->num_functions; f++) {
		same = snapshot->functions[f].size == rk_binary_function(binary, f)->size &&
		       strcmp(snapshot->functions[f].name, rk_binary_function(binary, f)->name) ==
			       0;
		if (snapshot->functions[f].counts)
			rk_push(&scratch, &ran, f);
	}
	RK_TRY(rk_binary_load(binary, ran.data, ran.len));
	*out = rk_flow_new(&binary->program);
	out->sparse = snapshot->sparse;
	out->checked = 100;
	out->fitting = snapshot->fit_percent;
	rk_each (f, &ran) {
		const struct rk_old_function *old = &snapshot->functions[*f];
		same = same && binary->bodies[*f] && rk_same_graph(old->body, binary->bodies[*f]);
		out->counts[*f] = (struct rk_counts *)old->counts;
	}
	return same ? NULL
		    : rk_error_new("it is a pack of another build than %s; carry it onto that one",
				   binary->elf.path);
}
