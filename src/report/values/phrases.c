#include "report/values/phrases.h"

#include "binary/name.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
	CALLER_WIDTH = 60,
	LINE_WIDTH = 80,
};

const struct rk_words rk_absence_words[RK_NUM_ABSENCES] = {
	[RK_PRESENT] = {"located", "located"},
	[RK_ABSENT_REMOVED] = {"optimized_out", "optimized out"},
	[RK_ABSENT_CONSTANT] = {"constant", "made constant"},
	[RK_ABSENT_COMPUTED] = {"no_plain_location", "without a plain location"},
	[RK_ABSENT_AMBIGUOUS] = {"ambiguous", "ambiguous"},
};

const struct rk_words rk_measure_words[RK_NUM_MEASURES] = {
	[RK_INVARIANCE_1] = {"invariance_1", "Inv-1"},
	[RK_INVARIANCE_4] = {"invariance_4", "Inv-4"},
	[RK_PREDICTABILITY] = {"predictability", "Predictability"},
};

const struct rk_words rk_fold_words[RK_NUM_FOLD_KINDS] = {
	[RK_FOLD_ARITHMETIC] = {"arithmetic", "arithmetic"},
	[RK_FOLD_BRANCH] = {"branch", "branch"},
	[RK_FOLD_SWITCH] = {"switch", "switch"},
	[RK_FOLD_BOUND] = {"loop_bound", "loop bound"},
	[RK_FOLD_DIVISOR] = {"divisor", "divisor"},
	[RK_FOLD_SIZE] = {"size", "size"},
	[RK_FOLD_CALL] = {"indirect_call", "indirect call"},
	[RK_FOLD_LIBRARY] = {"library_call", "library call"},
};

bool rk_value_view_lists(const struct rk_value_view *view, const struct rk_value_function *function)
{
	const struct rk_function *symbol = rk_binary_function(view->profile->binary, function->id);
	return !view->function || rk_name_answers_to(symbol->name, symbol->ordinal, view->function);
}

void rk_value_rows(const struct rk_value_study *study, struct rk_value_row *out)
{
	const struct rk_spread *parameters = study->parameters, *best = study->best;
	const struct rk_value_row rows[RK_NUM_VALUE_ROWS] = {
		{2, "parameters", "Parameters, over all their calls", &parameters[RK_BY_PROCEDURE],
		 RK_INVARIANCE_1, RK_INVARIANCE_4},
		{3, "procedures", "Functions, by best parameter", &best[RK_BY_PROCEDURE],
		 RK_INVARIANCE_1, RK_INVARIANCE_4},
		{4, "parameter_instances", "Parameters, at each call site",
		 &parameters[RK_BY_CALL_SITE], RK_INVARIANCE_1, RK_INVARIANCE_4},
		{5, "call_sites", "Call sites, by best parameter", &best[RK_BY_CALL_SITE],
		 RK_INVARIANCE_1, RK_INVARIANCE_4},
		{6, "parameters", "Parameters, over all their calls", &parameters[RK_BY_PROCEDURE],
		 RK_PREDICTABILITY, RK_PREDICTABILITY},
		{6, "parameter_instances", "Parameters, at each call site",
		 &parameters[RK_BY_CALL_SITE], RK_PREDICTABILITY, RK_PREDICTABILITY},
	};
	memcpy(out, rows, sizeof(rows));
}

struct rk_value_tally rk_value_share(const struct rk_spread *spread, struct rk_value_tally part)
{
	if (spread->all.things == 0)
		return (struct rk_value_tally){0};
	return (struct rk_value_tally){100 * part.things / spread->all.things,
				       100 * part.calls / spread->all.calls};
}

static const char *number_text(struct rk_arena *arena, const struct rk_type *type, uint64_t value)
{
	return type->is_signed ? rk_format(arena, "%" PRId64, (int64_t)value)
			       : rk_format(arena, "%" PRIu64, value);
}

// A value without a name may be a set of flags, if every name stands for one bit or none.
static const char *enum_text(struct rk_arena *arena, const struct rk_type *type, uint64_t value)
{
	bool flags = true;
	rk_each (named, &type->enumerators) {
		if (named->value == value)
			return named->name;
		flags &= __builtin_popcountll(named->value) <= 1;
	}
	const char *text = NULL;
	uint64_t left = value;
	rk_each (named, &type->enumerators) {
		if (flags && named->value & left)
			text = text ? rk_format(arena, "%s|%s", text, named->name) : named->name;
		left &= ~named->value;
	}
	return text && !left ? text : number_text(arena, type, value);
}

static const char *pointer_text(struct rk_arena *arena, const struct rk_value_profile *profile,
				uint64_t value)
{
	if (!value || !(profile->options & RK_VALUES_FULL_POINTERS))
		return value ? "non-null" : "null";
	if ((value & ~RK_VALUE_ADDRESS_MASK) != RK_VALUE_IN_IMAGE)
		return rk_format(arena, "0x%" PRIx64, value);
	const struct rk_symbols *symbols = &profile->binary->symbols;
	uint64_t address = value & RK_VALUE_ADDRESS_MASK;
	uint32_t f = rk_keys_find(symbols->addresses, symbols->functions.len, address),
		 d = rk_keys_find(symbols->data_addresses.data, symbols->data_addresses.len,
				  address);
	if (f != RK_NONE || d != RK_NONE)
		return rk_format(arena, "&%s",
				 rk_name_demangle(arena, f != RK_NONE
								 ? symbols->functions.data[f].name
								 : symbols->data_names.data[d]));
	const struct rk_section *section = rk_elf_section_at(&profile->binary->elf, address);
	return section ? rk_format(arena, "%s+0x%" PRIx64, section->name,
				   address - section->header.sh_addr)
		       : rk_format(arena, "0x%" PRIx64, address);
}

// The fewest digits that read back as the same number.
static const char *float_text(struct rk_arena *arena, const struct rk_type *type, uint64_t bits)
{
	float narrow;
	double wide;
	memcpy(&narrow, &bits, sizeof(narrow));
	memcpy(&wide, &bits, sizeof(wide));
	bool is_narrow = type->size == sizeof(narrow);
	for (int digits = 6;; digits++) {
		const char *text = rk_format(arena, "%.*g", digits, is_narrow ? narrow : wide);
		if (digits == 17 ||
		    (is_narrow ? strtof(text, NULL) == narrow : strtod(text, NULL) == wide))
			return text;
	}
}

const char *rk_value_text(struct rk_arena *arena, const struct rk_value_profile *profile,
			  const struct rk_type *type, uint64_t value)
{
	if (type->kind == RK_TYPE_POINTER)
		return rk_printable(arena, rk_str(pointer_text(arena, profile, value)));
	if (type->kind == RK_TYPE_ENUM)
		return rk_printable(arena, rk_str(enum_text(arena, type, value)));
	if (type->kind == RK_TYPE_FLOAT)
		return float_text(arena, type, value);
	if (type->kind == RK_TYPE_BOOL)
		return value ? "true" : "false";
	// Bytes that go by another name, such as uint8_t, are seldom text.
	if (type->kind == RK_TYPE_CHARACTER && value >= ' ' && value <= '~' &&
	    (strcmp(type->name, "char") == 0 || strcmp(type->name, "const char") == 0))
		return rk_format(arena, "'%s%c'", value == '\'' || value == '\\' ? "\\" : "",
				 (int)value);
	return number_text(arena, type, value);
}

const char *rk_value_amount(struct rk_arena *arena, double amount)
{
	if (amount < 1e4)
		return rk_format(arena, "%.0f", amount);
	const char *unit = "kMGTPE";
	for (amount /= 1000; amount >= 999.5 && unit[1]; unit++)
		amount /= 1000;
	return rk_format(arena, "%.*f %c", amount < 9.95, amount, *unit);
}

const char *rk_value_calls_text(struct rk_arena *arena, uint64_t calls)
{
	return rk_format(arena, "%s call%s", rk_value_amount(arena, (double)calls),
			 calls == 1 ? "" : "s");
}

const char *rk_value_percent(struct rk_arena *arena, uint64_t part, uint64_t whole)
{
	unsigned thousandths = whole ? (unsigned)((unsigned __int128)part * 1000 / whole) : 0;
	return rk_format(arena, "%g%%", thousandths / 10.0);
}

const char *rk_value_function_name(struct rk_arena *arena, const struct rk_value_profile *profile,
				   uint32_t function)
{
	return rk_display_name(arena, rk_binary_function(profile->binary, function)->name);
}

static const char *place_text(struct rk_arena *arena, const struct rk_value_profile *profile,
			      uint32_t function, uint64_t address,
			      const struct rk_position *position)
{
	const char *place = rk_format(arena, "0x%" PRIx64, address);
	if (function == RK_NONE)
		return place;
	if (rk_position_line(position)) {
		const char *path = profile->binary->units.files.text.data[position->file];
		place = rk_format(arena, "%s:%u", rk_printable(arena, rk_str(rk_path_base(path))),
				  position->line);
	}
	return rk_format(
		arena, "%s in %s", place,
		rk_shorten(arena, rk_value_function_name(arena, profile, function), CALLER_WIDTH));
}

const char *rk_value_site_text(struct rk_arena *arena, const struct rk_value_profile *profile,
			       const struct rk_value_site *site)
{
	return site->counts->site == RK_SITE_OUTSIDE
		       ? "outside the binary"
		       : place_text(arena, profile, site->caller, site->address, &site->position);
}

const char *rk_value_candidate_text(struct rk_arena *arena, const struct rk_value_profile *profile,
				    const struct rk_candidate *candidate)
{
	const struct rk_parameter *parameter = candidate->function->profiled[candidate->stream];
	const struct rk_value_count *top = candidate->counts->streams[candidate->stream].top.data;
	return rk_format(
		arena, "%s is %s in %s of %s from %s", rk_printable(arena, rk_str(parameter->name)),
		rk_value_text(arena, profile, parameter->type, top->value),
		rk_value_percent(arena, top->count, candidate->counts->calls),
		rk_value_calls_text(arena, candidate->counts->calls),
		candidate->site ? rk_value_site_text(arena, profile, candidate->site)
				: rk_format(arena, "%u sites", candidate->function->sites.len));
}

bool rk_candidate_is_constant(const struct rk_candidate *candidate)
{
	return candidate->constant_calls >= rk_candidate_top(candidate)->count;
}

bool rk_candidate_always_holds(const struct rk_value_view *view,
			       const struct rk_candidate *candidate)
{
	return candidate->counts->runs == view->profile->num_runs &&
	       rk_value_is_invariant(view->study, rk_candidate_least(candidate));
}

static const char *savings_text(struct rk_arena *arena, const struct rk_value_profile *profile,
				const struct rk_candidate *candidate)
{
	if (candidate->saves <= 0)
		return candidate->folds.len
			       ? "Testing for the value would cost as much as it saves."
			       : "Nothing would fold.";
	const char *amount = rk_value_amount(arena, candidate->saves);
	if (profile->instructions <= 0)
		return rk_format(arena, "Would save about %s instructions.", amount);
	double percent = 100 * candidate->saves / profile->instructions;
	return rk_format(arena, "Would save about %s instructions, %s%% of those counted.", amount,
			 percent < 0.05 ? "under 0.1" : rk_format(arena, "%.1f", percent));
}

static const char *constant_text(const struct rk_candidate *candidate)
{
	if (!candidate->folds.len)
		return "Constant at the call.";
	return (candidate->site ?: candidate->function->sites.data)->is_indirect
		       ? "Constant at the call, which must become a direct one before inlining or "
			 "LTO can help."
		       : "Constant at the call: inlining or LTO is the remedy.";
}

static const char *runs_text(struct rk_arena *arena, const struct rk_value_view *view,
			     const struct rk_candidate *candidate)
{
	uint32_t runs = view->profile->num_runs;
	if (rk_candidate_always_holds(view, candidate))
		return runs == 2 ? "Holds in both runs."
				 : rk_format(arena, "Holds in all %u runs.", runs);
	if (rk_value_is_invariant(view->study, rk_candidate_least(candidate)))
		return rk_format(arena,
				 "Holds wherever these calls were made, in %u of the %u runs.",
				 candidate->counts->runs, runs);
	return rk_format(arena,
			 "Depends on the input: in one run, %g%% of the calls had this value.",
			 floor(1000 * rk_candidate_least(candidate)) / 10);
}

rk_names rk_value_verdicts(struct rk_arena *arena, const struct rk_value_view *view,
			   const struct rk_candidate *candidate)
{
	rk_names verdicts = {0};
	rk_push(arena, &verdicts, savings_text(arena, view->profile, candidate));
	const struct rk_candidate *whole = candidate->part_of;
	if (whole)
		rk_push(arena, &verdicts,
			rk_format(arena, "That is part of what %s in %s would save.",
				  rk_printable(
					  arena,
					  rk_str(whole->function->profiled[whole->stream]->name)),
				  rk_shorten(arena,
					     rk_value_function_name(arena, view->profile,
								    whole->function->id),
					     CALLER_WIDTH)));
	uint64_t count = rk_candidate_top(candidate)->count;
	if (rk_candidate_is_constant(candidate))
		rk_push(arena, &verdicts, constant_text(candidate));
	else if (candidate->constant_calls > count / 100)
		rk_push(arena, &verdicts,
			rk_format(arena, "Constant at the call in %s of the calls with this value.",
				  rk_value_percent(arena, candidate->constant_calls, count)));
	if (view->profile->num_runs > 1)
		rk_push(arena, &verdicts, runs_text(arena, view, candidate));
	return verdicts;
}

const char *rk_value_fold_text(struct rk_arena *arena, const struct rk_value_view *view,
			       const struct rk_fold *fold)
{
	struct rk_str line = {0};
	if (rk_position_line(&fold->position))
		line = rk_text_line(&view->files[fold->position.file].text, fold->position.line);
	while (line.len && (*line.data == ' ' || *line.data == '\t'))
		line = rk_str_skip(line, 1);
	return rk_format(
		arena, "%s at %s%s%s", rk_fold_words[fold->kind].phrase,
		place_text(arena, view->profile, fold->function, fold->address, &fold->position),
		line.len ? ":  " : "", rk_shorten(arena, rk_printable(arena, line), LINE_WIDTH));
}

const char *rk_value_overview(struct rk_arena *arena, const struct rk_value_view *view)
{
	const struct rk_value_study *study = view->study;
	const char *absent = "";
	for (int why = RK_PRESENT + 1; why < RK_NUM_ABSENCES; why++)
		if (study->absent[why])
			absent =
				rk_format(arena, "%s%s %" PRIu64 " %s", absent, *absent ? "," : ";",
					  study->absent[why], rk_absence_words[why].phrase);
	const char *sampled = view->profile->sample == 1
				      ? ""
				      : rk_format(arena,
						  "Sampled: 1 in %u; calls and changes are those "
						  "among the samples\n",
						  view->profile->sample);
	return rk_format(
		arena,
		"%sProcedures: %.0f, with %s calls from %.0f sites\n"
		"Parameters: %" PRIu64 " of %" PRIu64 " located (%s)%s\n"
		"Pointers: %s\n"
		"Left out: %.0f call sites with fewer than %u calls%s; %" PRIu64
		" floating-point parameters, and %" PRIu64 " of other types\n%s",
		sampled, study->best[RK_BY_PROCEDURE].all.things,
		rk_value_amount(arena, study->best[RK_BY_CALL_SITE].all.calls),
		study->best[RK_BY_CALL_SITE].all.things, study->absent[RK_PRESENT], study->wanted,
		rk_value_percent(arena, study->absent[RK_PRESENT], study->wanted), absent,
		view->profile->options & RK_VALUES_FULL_POINTERS ? "by value" : "null or not",
		study->rare_sites.things, study->options.min_calls,
		study->options.with_rare ? ", unless they would save much" : "",
		study->left_out[RK_TYPE_FLOAT], study->left_out[RK_TYPE_OTHER],
		view->profile->counts ? ""
				      : "Savings are guesses, since the files hold no block counts "
					"that add up; count with one newly instrumented program\n");
}
