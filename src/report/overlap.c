#include "report/report.h"
#include "report/words.h"

#include <inttypes.h>

enum {
	DIFFERENCES_SHOWN = 10,
	NAME_WIDTH = 72
};

static void report_agreement(FILE *stream, const char *what, const struct rk_agreement *a)
{
	fprintf(stream, "%-14s %9.3f %7.3f %7.3f %9" PRIu64 " %9" PRIu64 " %9" PRIu64 "\n", what,
		rk_agreement_precision(a), rk_agreement_recall(a), rk_agreement_f1(a), a->both,
		a->only_test, a->only_reference);
}

static void report_hot_functions(FILE *stream, const struct rk_agreement *functions)
{
	fprintf(stream, "\n%-14s %9s %7s %7s %9s %9s %9s\n", "", "precision", "recall", "F1",
		"in both", "only A", "only B");
	report_agreement(stream, "Hot functions", functions);
}

static void report_differences(FILE *stream, const struct rk_difference *list, uint32_t count)
{
	RK_SCRATCH scratch = {0};
	if (count)
		fprintf(stream, "\n%8s %8s %8s  %s\n", "differs", "in A", "in B", "function");
	for (uint32_t i = 0; i < RK_MIN(count, DIFFERENCES_SHOWN); i++) {
		const struct rk_difference *d = &list[i];
		fprintf(stream, "%7.2f%% %7.2f%% %7.2f%%  %s\n", 100 * d->lost, 100 * d->test,
			100 * d->reference,
			rk_shorten(&scratch, rk_display_name(&scratch, d->name), NAME_WIDTH));
	}
}

void rk_report_overlap(FILE *stream, const struct rk_overlap *overlap)
{
	fprintf(stream, "Edge overlap   %9.3f\nBlock overlap  %9.3f\n", overlap->edges,
		overlap->blocks);
	report_hot_functions(stream, &overlap->hot_functions);
	report_agreement(stream, "Hot blocks", &overlap->hot_blocks);
	report_differences(stream, overlap->differences.data, overlap->differences.len);
}

void rk_report_lines_overlap(FILE *stream, const struct rk_lines_overlap *overlap)
{
	fprintf(stream, "Line overlap   %9.3f\n", overlap->lines);
	report_hot_functions(stream, &overlap->hot_functions);
	report_agreement(stream, "Hot lines", &overlap->hot_lines);
	report_differences(stream, overlap->differences.data, overlap->differences.len);
}

static json_t *agreement_json(const struct rk_agreement *a)
{
	return json_pack("{sf sf sf sI sI sI}", "precision", rk_agreement_precision(a), "recall",
			 rk_agreement_recall(a), "f1", rk_agreement_f1(a), "both",
			 (json_int_t)a->both, "only_a", (json_int_t)a->only_test, "only_b",
			 (json_int_t)a->only_reference);
}

json_t *rk_overlap_json(const struct rk_overlap *overlap)
{
	return json_pack("{si sf sf so so}", "version", RK_JSON_VERSION, "edge_overlap",
			 overlap->edges, "block_overlap", overlap->blocks, "hot_functions",
			 agreement_json(&overlap->hot_functions), "hot_blocks",
			 agreement_json(&overlap->hot_blocks));
}

json_t *rk_lines_overlap_json(const struct rk_lines_overlap *overlap)
{
	return json_pack("{si sf so so}", "version", RK_JSON_VERSION, "line_overlap",
			 overlap->lines, "hot_functions", agreement_json(&overlap->hot_functions),
			 "hot_lines", agreement_json(&overlap->hot_lines));
}
