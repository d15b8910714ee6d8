// Shares are in percent. Values are text, because JSON's numbers cannot hold them all.
#include "report/values/phrases.h"

#include <inttypes.h>

static const char *const kind_keys[RK_NUM_TYPE_KINDS] = {
	[RK_TYPE_OTHER] = "other", [RK_TYPE_INTEGER] = "integer",
	[RK_TYPE_BOOL] = "bool",   [RK_TYPE_CHARACTER] = "character",
	[RK_TYPE_ENUM] = "enum",   [RK_TYPE_POINTER] = "pointer",
	[RK_TYPE_FLOAT] = "float",
};

static json_t *share_json(const struct rk_spread *spread, struct rk_value_tally part)
{
	struct rk_value_tally share = rk_value_share(spread, part);
	return json_pack("{sf sf}", "static", share.things, "dynamic", share.calls);
}

static json_t *tables_json(const struct rk_value_study *study)
{
	struct rk_value_row rows[RK_NUM_VALUE_ROWS];
	rk_value_rows(study, rows);
	json_t *tables = json_array();
	for (const struct rk_value_row *row = rows; row < rows + RK_NUM_VALUE_ROWS; row++) {
		const struct rk_spread *spread = row->spread;
		json_t *table =
			json_pack("{si ss sI sI so}", "table", row->table, "of", row->key,
				  "static_count", (json_int_t)spread->all.things, "dynamic_count",
				  (json_int_t)rk_count_round(spread->all.calls), "non_pointer",
				  share_json(spread, spread->non_pointer));
		for (unsigned m = row->first; m <= row->last; m++) {
			json_t *bins = json_array();
			for (int bin = 0; bin < RK_VALUE_BINS; bin++)
				json_array_append_new(bins,
						      share_json(spread, spread->bins[m][bin]));
			json_object_set_new(table, rk_measure_words[m].key, bins);
		}
		json_array_append_new(tables, table);
	}
	return tables;
}

static json_t *stream_json(const struct rk_value_profile *profile,
			   const struct rk_value_function *function,
			   const struct rk_value_calls *counts, uint32_t i)
{
	RK_SCRATCH scratch = {0};
	const struct rk_parameter *parameter = function->profiled[i];
	const struct rk_value_stream *stream = &counts->streams[i];
	json_t *top = json_array(), *invariance = json_array();
	for (uint32_t k = 0; k < RK_MIN(stream->top.len, RK_TABLE_ENTRIES); k++)
		json_array_append_new(top,
				      json_pack("{ss sI}", "value",
						rk_value_text(&scratch, profile, parameter->type,
							      stream->top.data[k].value),
						"count", (json_int_t)stream->top.data[k].count));
	for (uint32_t k = 1; k <= 4; k++)
		json_array_append_new(invariance,
				      json_real(100 * rk_value_invariance(counts, i, k)));
	return json_pack("{so sI so ss so sf sI so}", "name", rk_text_json(parameter->name),
			 "index", (json_int_t)(parameter - function->parameters.data), "type",
			 rk_text_json(parameter->type->name), "kind",
			 kind_keys[parameter->type->kind], "invariance", invariance,
			 "predictability", 100 * rk_value_predictability(counts, i), "changes",
			 (json_int_t)stream->changes, "top", top);
}

static json_t *streams_json(const struct rk_value_profile *profile,
			    const struct rk_value_function *function,
			    const struct rk_value_calls *counts)
{
	json_t *streams = json_array();
	for (uint32_t i = 0; i < rk_value_num_streams(counts); i++)
		json_array_append_new(streams, stream_json(profile, function, counts, i));
	return streams;
}

// Null stands for what is not known.
static json_t *position_json(const struct rk_value_profile *profile,
			     const struct rk_position *position)
{
	bool has_line = rk_position_line(position);
	return json_pack(
		"{so? so?}", "file",
		has_line ? rk_text_json(profile->binary->units.files.text.data[position->file])
			 : NULL,
		"line", has_line ? json_integer(position->line) : NULL);
}

static json_t *site_json(const struct rk_value_profile *profile, const struct rk_value_site *site)
{
	RK_SCRATCH scratch = {0};
	json_t *object = json_pack(
		"{ss? ss? sb}", "caller",
		site->caller == RK_NONE ? NULL
					: rk_value_function_name(&scratch, profile, site->caller),
		"address",
		site->counts->site == RK_SITE_OUTSIDE
			? NULL
			: rk_format(&scratch, "0x%" PRIx64, site->address),
		"tail_call", site->is_tail_call);
	return rk_json_with(object, position_json(profile, &site->position));
}

static json_t *function_json(const struct rk_value_view *view,
			     const struct rk_value_function *function)
{
	RK_SCRATCH scratch = {0};
	const struct rk_value_profile *profile = view->profile;
	json_t *sites = json_array(), *absent = json_array();
	uint32_t kept = rk_value_sites_kept(function, view->study->options.min_calls);
	for (const struct rk_value_site *site = function->sites.data; json_array_size(sites) < kept;
	     site++) {
		json_t *object = site_json(profile, site);
		json_object_set_new(object, "calls", json_integer((json_int_t)site->counts->calls));
		json_object_set_new(object, "parameters",
				    streams_json(profile, function, site->counts));
		json_array_append_new(sites, object);
	}
	rk_each (parameter, &function->parameters)
		if (parameter->absence && rk_values_want(profile->options, parameter->type))
			json_array_append_new(
				absent,
				json_pack("{so so ss}", "name", rk_text_json(parameter->name),
					  "type", rk_text_json(parameter->type->name), "reason",
					  rk_absence_words[parameter->absence].key));
	return json_pack("{ss so sI so so so}", "name",
			 rk_value_function_name(&scratch, profile, function->id), "symbol",
			 rk_text_json(rk_binary_function(profile->binary, function->id)->name),
			 "calls", (json_int_t)function->counts->calls, "parameters",
			 streams_json(profile, function, function->counts), "not_located", absent,
			 "sites", sites);
}

static json_t *folds_json(const struct rk_value_profile *profile,
			  const struct rk_candidate *candidate)
{
	RK_SCRATCH scratch = {0};
	json_t *folds = json_array();
	rk_each (fold, &candidate->folds)
		json_array_append_new(
			folds,
			rk_json_with(
				json_pack("{ss ss ss sI sI}", "kind", rk_fold_words[fold->kind].key,
					  "function",
					  rk_value_function_name(&scratch, profile, fold->function),
					  "address",
					  rk_format(&scratch, "0x%" PRIx64, fold->address), "runs",
					  (json_int_t)rk_count_round(fold->runs), "saves",
					  (json_int_t)rk_count_round(fold->saves)),
				position_json(profile, &fold->position)));
	return folds;
}

json_t *rk_candidate_json(const struct rk_value_profile *profile,
			  const struct rk_candidate *candidate)
{
	RK_SCRATCH scratch = {0};
	const struct rk_parameter *parameter = candidate->function->profiled[candidate->stream];
	const struct rk_value_count *top = candidate->counts->streams[candidate->stream].top.data;
	return json_pack(
		"{ss so so ss sI sI sf sf so? ss sI so sb sI}", "function",
		rk_value_function_name(&scratch, profile, candidate->function->id), "parameter",
		rk_text_json(parameter->name), "type", rk_text_json(parameter->type->name), "value",
		rk_value_text(&scratch, profile, parameter->type, top->value), "count",
		(json_int_t)top->count, "calls", (json_int_t)candidate->counts->calls, "invariance",
		100 * rk_value_invariance(candidate->counts, candidate->stream, 1),
		"predictability",
		100 * rk_value_predictability(candidate->counts, candidate->stream), "site",
		candidate->site ? site_json(profile, candidate->site) : NULL, "text",
		rk_value_candidate_text(&scratch, profile, candidate), "saves",
		(json_int_t)rk_count_round(candidate->saves), "folds",
		folds_json(profile, candidate), "constant_at_call",
		rk_candidate_is_constant(candidate), "constant_calls",
		(json_int_t)candidate->constant_calls);
}

// What only a whole report can say of it.
static json_t *standing_json(const struct rk_value_view *view, const struct rk_candidate *candidate)
{
	json_t *whole =
		candidate->part_of
			? json_integer(candidate->part_of - view->study->candidates.data + 1)
			: NULL;
	return json_pack("{so? sI sf sb}", "part_of", whole, "runs",
			 (json_int_t)candidate->counts->runs, "least_invariance",
			 100 * rk_candidate_least(candidate), "holds_in_every_run",
			 rk_candidate_always_holds(view, candidate));
}

static json_t *parameters_json(const struct rk_value_study *study)
{
	json_t *counts = json_pack("{sI}", "wanted", (json_int_t)study->wanted);
	for (int why = 0; why < RK_NUM_ABSENCES; why++)
		json_object_set_new(counts, rk_absence_words[why].key,
				    json_integer((json_int_t)study->absent[why]));
	return counts;
}

json_t *rk_values_json(const struct rk_value_view *view)
{
	const struct rk_value_study *study = view->study;
	json_t *candidates = json_array(), *functions = json_array();
	rk_each (candidate, &study->candidates)
		if (json_array_size(candidates) < view->most &&
		    rk_value_view_lists(view, candidate->function))
			json_array_append_new(
				candidates,
				rk_json_with(rk_candidate_json(view->profile, candidate),
					     standing_json(view, candidate)));
	rk_each (function, &view->profile->functions)
		if (json_array_size(functions) < view->most && rk_value_view_lists(view, function))
			json_array_append_new(functions, function_json(view, function));
	return json_pack(
		"{si ss sI sb sb sI so s{sI sI sI} so so so sI so?}", "version", RK_JSON_VERSION,
		"format", "values", "sample", (json_int_t)view->profile->sample, "pointer_values",
		!!(view->profile->options & RK_VALUES_FULL_POINTERS), "floats",
		!!(view->profile->options & RK_VALUES_FLOATS), "min_calls",
		(json_int_t)study->options.min_calls, "parameters", parameters_json(study),
		"left_out", "call_sites", (json_int_t)study->rare_sites.things, "float_parameters",
		(json_int_t)study->left_out[RK_TYPE_FLOAT], "other_parameters",
		(json_int_t)study->left_out[RK_TYPE_OTHER], "tables", tables_json(study),
		"candidates", candidates, "functions", functions, "runs",
		(json_int_t)view->profile->num_runs, "instructions",
		view->profile->counts
			? json_integer((json_int_t)rk_count_round(view->profile->instructions))
			: NULL);
}
