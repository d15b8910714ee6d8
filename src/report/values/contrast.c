// Text and JSON views of how two value profiles agree.
#include "report/report.h"
#include "report/values/phrases.h"

#include <math.h>

enum {
	CANDIDATES_SHOWN = 10,
	NAME_WIDTH = 80,
};

static const struct rk_value_profile *profile_of(const struct rk_overlapping *compared,
						 const struct rk_contrasted *c)
{
	return &compared->values[c->is_reference].profile;
}

// The commonest value of the same calls in the other profile, or NULL.
static const char *other_value(struct rk_arena *arena, const struct rk_value_profile *profile,
			       const struct rk_contrasted *c)
{
	const struct rk_candidate *candidate = c->candidate;
	const struct rk_value_count *top =
		c->other ? c->other->streams[candidate->stream].top.data : NULL;
	return top ? rk_value_text(arena, profile,
				   candidate->function->profiled[candidate->stream]->type,
				   top->value)
		   : NULL;
}

static void print_other(FILE *stream, const struct rk_value_profile *profile,
			const struct rk_contrasted *c)
{
	RK_SCRATCH scratch = {0};
	fprintf(stream, "      %s: ", c->is_reference ? "A" : "B");
	if (!c->other) {
		fputs("no such calls\n", stream);
		return;
	}
	const struct rk_value_count *top = c->other->streams[c->candidate->stream].top.data;
	fprintf(stream, "in %s of %s", rk_value_percent(&scratch, c->other_count, c->other->calls),
		rk_value_calls_text(&scratch, c->other->calls));
	if (top && top->count > c->other_count)
		fprintf(stream, "; it is %s in %s", other_value(&scratch, profile, c),
			rk_value_percent(&scratch, top->count, c->other->calls));
	fputc('\n', stream);
}

static void print_list(FILE *stream, const struct rk_overlapping *compared, bool holds)
{
	uint32_t count = 0;
	rk_each (c, &compared->contrast.list) {
		if (c->holds != holds || ++count > CANDIDATES_SHOWN)
			continue;
		RK_SCRATCH scratch = {0};
		const struct rk_value_profile *profile = profile_of(compared, c);
		if (count == 1)
			fprintf(stream,
				"\nCandidates that hold in %s, by the work they would save:\n",
				holds ? "both" : "only one");
		fprintf(stream, "%4u. %s: %s: %s\n", count, c->is_reference ? "B" : "A",
			rk_shorten(&scratch,
				   rk_value_function_name(&scratch, profile,
							  c->candidate->function->id),
				   NAME_WIDTH),
			rk_value_candidate_text(&scratch, profile, c->candidate));
		print_other(stream, profile, c);
	}
	if (count > CANDIDATES_SHOWN)
		fprintf(stream, "      and %u more, which --json FILE lists\n",
			count - CANDIDATES_SHOWN);
}

void rk_report_contrast(FILE *stream, const struct rk_overlapping *compared)
{
	const struct rk_value_contrast *contrast = &compared->contrast;
	fprintf(stream, "Value overlap  %9.3f\n", contrast->values);
	if (!isnan(contrast->savings))
		fprintf(stream, "Savings kept   %9.3f\n", contrast->savings);
	rk_report_agreement_heading(stream);
	rk_report_agreement(stream, "Candidates", &contrast->candidates);
	print_list(stream, compared, true);
	print_list(stream, compared, false);
}

json_t *rk_contrast_json(const struct rk_overlapping *compared)
{
	const struct rk_value_contrast *contrast = &compared->contrast;
	json_t *list = json_array();
	rk_each (c, &contrast->list) {
		RK_SCRATCH scratch = {0};
		const struct rk_value_profile *profile = profile_of(compared, c);
		json_t *more = json_pack(
			"{ss s{sI sI ss?}}", "holds_in",
			c->holds	  ? "both"
			: c->is_reference ? "b"
					  : "a",
			"other", "calls", (json_int_t)(c->other ? c->other->calls : 0), "count",
			(json_int_t)c->other_count, "value", other_value(&scratch, profile, c));
		json_array_append_new(list,
				      rk_json_with(rk_candidate_json(profile, c->candidate), more));
	}
	return json_pack("{si ss sf so? so so}", "version", RK_JSON_VERSION, "format", "values",
			 "value_overlap", contrast->values, "savings_kept",
			 isnan(contrast->savings) ? NULL : json_real(contrast->savings),
			 "agreement", rk_agreement_json(&contrast->candidates), "candidates", list);
}
