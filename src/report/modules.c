#include "report/modules.h"

#include "report/words.h"

static const char *printable(struct rk_arena *arena, const char *text)
{
	return text ? rk_printable(arena, rk_str(text)) : NULL;
}

const char *rk_module_shown(struct rk_arena *arena, const struct rk_summary *summary,
			    uint32_t module)
{
	if (!summary->modules.len)
		return NULL;
	const struct rk_module_fate *fate = &summary->modules.data[module];
	return printable(arena, fate->new_name ?: fate->old_name);
}

const char *rk_in_module(struct rk_arena *arena, const struct rk_summary *summary, uint32_t module)
{
	return summary->modules.len
		       ? rk_format(arena, " in %s", rk_module_shown(arena, summary, module))
		       : "";
}

static const char *status_of(const struct rk_module_fate *module)
{
	return !module->old_name ? "new" : !module->new_name ? "missing" : "paired";
}

static const char *remark_on(struct rk_arena *arena, const struct rk_module_fate *module)
{
	if (!module->old_name)
		return " (new)";
	if (!module->new_name)
		return " (missing from the new release)";
	return strcmp(module->old_name, module->new_name) == 0
		       ? ""
		       : rk_format(arena, " (was %s)", printable(arena, module->old_name));
}

static void report_names(FILE *stream, const char *title, const rk_names *names)
{
	RK_SCRATCH scratch = {0};
	rk_each (name, names)
		fprintf(stream, "%s%s%s", name == names->data ? title : ", ",
			printable(&scratch, *name), name == rk_last(names) ? "\n" : "");
}

void rk_report_outside(FILE *stream, const rk_names *outside)
{
	report_names(stream, "Not in the product: ", outside);
}

void rk_report_converted(FILE *stream, const struct rk_conversion *job)
{
	report_names(stream, "Modules with counts: ", &job->modules);
	rk_report_outside(stream, &job->outside);
}

// A module that is in both releases and never ran gets no row.
void rk_report_modules(FILE *stream, const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	if (!summary->modules.len)
		return;
	fprintf(stream, "Modules\n  %7s  %7s  %7s  %7s\n", "weight", "as is", "carried", "guessed");
	uint32_t idle = 0;
	for (uint32_t m = 0; m < summary->modules.len; m++) {
		const struct rk_module_fate *module = &summary->modules.data[m];
		const struct rk_summary *own = module->summary;
		if (!own && module->old_name && module->new_name) {
			idle++;
			continue;
		}
		if (own && own->weight > 0)
			fprintf(stream, "  %6.1f%%  %6.1f%%  %6.1f%%  %6.1f%%",
				rk_summary_percent(summary, module->weight),
				rk_summary_percent(own, own->as_is),
				rk_summary_carried_percent(own),
				rk_summary_output_percent(own, own->output.guessed));
		else
			fprintf(stream, "  %7s  %7s  %7s  %7s", "-", "-", "-", "-");
		fprintf(stream, "  %s%s\n", rk_module_shown(&scratch, summary, m),
			remark_on(&scratch, module));
	}
	if (idle)
		fprintf(stream, "  %u more had no counts\n", idle);
	rk_each (moved, &summary->moves)
		fprintf(stream, "%u function%s moved from %s to %s, with %.1f%% of the weight\n",
			moved->functions, moved->functions == 1 ? "" : "s",
			printable(&scratch, moved->from), printable(&scratch, moved->to),
			rk_summary_percent(summary, moved->weight));
	rk_report_outside(stream, &summary->outside);
}

static json_t *module_json(const struct rk_summary *summary, uint32_t m)
{
	RK_SCRATCH scratch = {0};
	const struct rk_module_fate *module = &summary->modules.data[m];
	const struct rk_summary *own = module->summary ?: &(struct rk_summary){.gain = 1};
	return json_pack("{ss ss? ss sb sf sf sf sf sf sf}", "name",
			 rk_module_shown(&scratch, summary, m), "old_name",
			 printable(&scratch, module->old_name), "status", status_of(module),
			 "has_counts", own->new_functions > 0, "weight_percent",
			 rk_summary_percent(summary, module->weight), "as_is_percent",
			 rk_summary_percent(own, own->as_is), "carried_percent",
			 rk_summary_carried_percent(own), "lost_percent",
			 rk_summary_percent(own, own->by_basis[RK_LOST]), "guessed_percent",
			 rk_summary_output_percent(own, own->output.guessed), "scale", own->gain);
}

json_t *rk_modules_json(const struct rk_summary *summary)
{
	RK_SCRATCH scratch = {0};
	if (!summary->modules.len)
		return json_object();
	json_t *modules = json_array(), *moves = json_array(), *outside = json_array();
	for (uint32_t m = 0; m < summary->modules.len; m++)
		json_array_append_new(modules, module_json(summary, m));
	rk_each (moved, &summary->moves)
		json_array_append_new(
			moves, json_pack("{ss ss sI sf}", "from", printable(&scratch, moved->from),
					 "to", printable(&scratch, moved->to), "functions",
					 (json_int_t)moved->functions, "weight_percent",
					 rk_summary_percent(summary, moved->weight)));
	rk_each (name, &summary->outside)
		json_array_append_new(outside, json_string(printable(&scratch, *name)));
	return json_pack("{so so so}", "modules", modules, "moves", moves, "outside", outside);
}
