#include "report/report.h"
#include "report/words.h"

#include <inttypes.h>

enum {
	DIFFERENCES_SHOWN = 10
};

void rk_report_agreement_heading(FILE *stream)
{
	fprintf(stream, "\n%-14s %9s %7s %7s %9s %9s %9s\n", "", "precision", "recall", "F1",
		"in both", "only A", "only B");
}

void rk_report_agreement(FILE *stream, const char *what, const struct rk_agreement *a)
{
	fprintf(stream, "%-14s %9.3f %7.3f %7.3f %9" PRIu64 " %9" PRIu64 " %9" PRIu64 "\n", what,
		rk_agreement_precision(a), rk_agreement_recall(a), rk_agreement_f1(a), a->both,
		a->only_test, a->only_reference);
}

void rk_report_overlap(FILE *stream, const struct rk_overlap *overlap)
{
	RK_SCRATCH scratch = {0};
	if (overlap->of_lines)
		fprintf(stream, "Line overlap   %9.3f\n", overlap->blocks);
	else
		fprintf(stream, "Edge overlap   %9.3f\nBlock overlap  %9.3f\n", overlap->edges,
			overlap->blocks);
	rk_report_agreement_heading(stream);
	rk_report_agreement(stream, "Hot functions", &overlap->hot_functions);
	rk_report_agreement(stream, overlap->of_lines ? "Hot lines" : "Hot blocks",
			    &overlap->hot_blocks);
	if (overlap->differences.len)
		fprintf(stream, "\n%8s %8s %8s  %s\n", "differs", "in A", "in B", "function");
	for (uint32_t i = 0; i < RK_MIN(overlap->differences.len, DIFFERENCES_SHOWN); i++) {
		const struct rk_difference *d = &overlap->differences.data[i];
		fprintf(stream, "%7.2f%% %7.2f%% %7.2f%%  %s\n", 100 * d->lost, 100 * d->test,
			100 * d->reference, rk_short_name(&scratch, d->name));
	}
}

json_t *rk_agreement_json(const struct rk_agreement *a)
{
	return json_pack("{sf sf sf sI sI sI}", "precision", rk_agreement_precision(a), "recall",
			 rk_agreement_recall(a), "f1", rk_agreement_f1(a), "both",
			 (json_int_t)a->both, "only_a", (json_int_t)a->only_test, "only_b",
			 (json_int_t)a->only_reference);
}

json_t *rk_overlap_json(const struct rk_overlap *overlap)
{
	if (overlap->of_lines)
		return json_pack("{si sf so so}", "version", RK_JSON_VERSION, "line_overlap",
				 overlap->blocks, "hot_functions",
				 rk_agreement_json(&overlap->hot_functions), "hot_lines",
				 rk_agreement_json(&overlap->hot_blocks));
	return json_pack("{si sf sf so so}", "version", RK_JSON_VERSION, "edge_overlap",
			 overlap->edges, "block_overlap", overlap->blocks, "hot_functions",
			 rk_agreement_json(&overlap->hot_functions), "hot_blocks",
			 rk_agreement_json(&overlap->hot_blocks));
}
