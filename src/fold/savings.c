// A function is run twice in the abstract: with nothing known, and with the candidate's value. What
// folds only the second time is owed to the value. Arguments that are constant only the second time
// take the search on into the callee. Each fold is weighed by how often its block runs.
#include "fold/savings.h"

#include "fold/rates.h"
#include "fold/worth.h"

enum {
	MOST_DEPTH = 4,	  // of calls below the candidate's function
	COST_OF_TEST = 2, // instructions, in each call that has to check for the value
};

// Calls that are made less often than this in each call of their caller are not followed.
#define LEAST_RATE 1e-3
// Of its calls, for a candidate that is part of another.
#define NEARLY_ALL 0.9
// Of all instructions, what a site with too few calls must save to be a candidate.
#define LEAST_SHARE_IF_RARE 1e-3
#define LEAST_SAVED_IF_RARE 1e3 // instructions

struct argument {
	uint32_t parameter;
	uint64_t value;
};

typedef RK_VEC(struct argument) argument_list;

// A fold in one call of the function where the search started, or of one on its way.
struct found {
	uint32_t function, insn;
	struct rk_worth worth;
	double runs;
};

// A value that goes down to a callee, likewise.
struct handing {
	uint64_t key; // see handing_key
	double runs;
};

struct findings {
	RK_VEC(struct found) folds;
	RK_VEC(struct handing) handings;
};

struct subject {
	struct rk_lifted_body routine;
	const struct rk_counts *counts; // NULL if they are guessed
	struct rk_rates rates;
	bool is_open; // the search is inside it
	// With nothing known.
	struct rk_worth *worth;	 // [insn]
	struct rk_map constants; // by call and place, the arguments that are constant
};

struct ranking {
	struct rk_arena *arena;
	struct rk_binary *binary;
	const struct rk_value_profile *profile;
	struct subject **subjects;	  // [function]
	const rk_parameters **parameters; // [function] once they are loaded
	struct rk_map asked;		  // indices into `answers`
	RK_VEC(struct findings) answers;
	struct rk_error *error; // of loading
};

static const rk_parameters *parameters_of(struct ranking *r, uint32_t f)
{
	if (!r->parameters[f]) {
		rk_parameters *list = rk_arena_new(r->arena, rk_parameters);
		if (!r->error && rk_binary_has_body(r->binary, f))
			r->error = rk_parameters_load(r->binary, &f, 1, list);
		r->parameters[f] = list;
	}
	return r->parameters[f];
}

static uint64_t place_key(uint32_t insn, struct rk_home home)
{
	return rk_pair(insn, (uint32_t)home.at << 2 | home.kind);
}

// How many of its low bytes are constant at each place that may hold an argument.
static void note_constants(struct ranking *r, struct subject *s, struct rk_abstract *m,
			   uint32_t insn)
{
	enum {
		STACK_ARGUMENTS = 16
	};
	for (int32_t k = 0; k < RK_LIFTED_REGISTERS + STACK_ARGUMENTS; k++) {
		struct rk_home home = {RK_HOME_REGISTER, k};
		if (k >= RK_LIFTED_REGISTERS)
			home = (struct rk_home){RK_HOME_STACK, 8 * (k - RK_LIFTED_REGISTERS)};
		for (uint32_t size = 1; size <= sizeof(uint64_t); size *= 2) {
			struct rk_known value =
				rk_abstract_argument(m, &s->routine, insn, home, size);
			if (!rk_is_constant(&value))
				break;
			*rk_map_slot(r->arena, &s->constants, place_key(insn, home)) = size;
		}
	}
}

static bool is_always_constant(const struct subject *s, uint32_t insn,
			       const struct rk_parameter *parameter)
{
	uint32_t size = rk_map_get(&s->constants, place_key(insn, parameter->home));
	return size != RK_NONE && size >= parameter->type->size;
}

// [block] for the headers of loops that run.
static struct rk_loop_bound *bounds_of(struct rk_arena *arena, const struct subject *s,
				       const struct rk_propagation *known)
{
	const struct rk_body *body = s->routine.body;
	struct rk_loop_bound *bounds =
		rk_arena_array(arena, struct rk_loop_bound, body->num_blocks);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		bounds[b] =
			s->routine.shape.loop[b] == b && known->before[b] && s->rates.block[b] > 0
				? rk_bound_of(known, b)
				: (struct rk_loop_bound){.branch = RK_NONE};
	return bounds;
}

static void study_unspecialized(struct ranking *r, struct subject *s)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = s->routine.body;
	struct rk_abstract m;
	rk_abstract_start(&m, &s->routine);
	struct rk_propagation known = rk_propagate(&scratch, &s->routine, &m);
	s->worth = rk_arena_array(r->arena, struct rk_worth, body->num_insns);
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (!known.before[b])
			continue;
		m = *known.before[b];
		rk_each_insn (i, body, b) {
			struct rk_stepped step;
			if (rk_insn_calls(body, &body->insns[i]))
				note_constants(r, s, &m, i);
			s->worth[i] = rk_step_worth(&m, &s->routine, i, &step);
		}
	}
	const struct rk_loop_bound *bounds = bounds_of(&scratch, s, &known);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (bounds[b].branch != RK_NONE)
			s->worth[bounds[b].branch] = rk_bound_worth(&bounds[b]);
}

// NULL if it has no code that can be read.
static struct subject *subject_of(struct ranking *r, uint32_t f)
{
	if (r->subjects[f] || r->error || !r->binary->elf.arch->lift ||
	    !rk_binary_has_body(r->binary, f))
		return r->subjects[f];
	r->error = rk_binary_load(r->binary, &f, 1);
	if (r->error || !r->binary->bodies[f])
		return NULL;
	struct subject *s = r->subjects[f] = rk_arena_new(r->arena, struct subject);
	s->routine = rk_lift_body(r->arena, r->binary, f);
	s->counts = r->profile->counts ? r->profile->counts[f] : NULL;
	if (s->counts && !s->counts->entry)
		s->counts = NULL;
	s->rates = rk_rates_of(r->arena, &s->routine, s->counts);
	study_unspecialized(r, s);
	return s;
}

static struct findings search(struct ranking *r, uint32_t f, argument_list arguments,
			      uint32_t depth);

static uint64_t handing_key(uint64_t site, uint32_t parameter, const struct rk_type *type,
			    uint64_t value)
{
	return rk_mix(rk_mix(site, parameter), rk_low_bytes(value, type->size));
}

// The function that an instruction is about to call, or RK_NONE.
static uint32_t callee_at(const struct ranking *r, const struct subject *s,
			  const struct rk_abstract *before, uint32_t i)
{
	const struct rk_insn *insn = &s->routine.body->insns[i];
	uint32_t callee = insn->skips_entry ? RK_NONE : insn->callee;
	if (insn->callee == RK_NONE || insn->kind == RK_INSN_BRANCH) {
		struct rk_abstract m = *before;
		struct rk_stepped step = rk_abstract_step(&m, &s->routine, i);
		if (step.truth == RK_FAILS_ALWAYS)
			return RK_NONE;
		if (rk_is_constant(&step.a))
			callee = rk_function_starting_at(r->binary, step.a.offset);
	}
	return callee == RK_NONE ? RK_NONE : rk_behind_stub(&r->binary->symbols, callee);
}

// Adds what is found below a call that runs `rate` times.
static void search_callee(struct rk_arena *arena, struct ranking *r, const struct subject *s,
			  struct rk_abstract *m, uint32_t insn, uint32_t depth, double rate,
			  struct findings *all)
{
	uint32_t callee = callee_at(r, s, m, insn);
	if (callee == RK_NONE)
		return;
	const rk_parameters *parameters = parameters_of(r, callee);
	uint64_t site = rk_insn_address(r->binary, s->routine.body->function, insn);
	argument_list arguments = {0};
	for (uint32_t p = 0; p < parameters->len; p++) {
		const struct rk_parameter *parameter = &parameters->data[p];
		if (parameter->absence || is_always_constant(s, insn, parameter))
			continue;
		struct rk_known value = rk_abstract_argument(m, &s->routine, insn, parameter->home,
							     parameter->type->size);
		if (!rk_is_constant(&value))
			continue;
		rk_push(arena, &arguments, (struct argument){p, value.offset});
		rk_push(arena, &all->handings,
			(struct handing){handing_key(site, p, parameter->type, value.offset),
					 rate});
	}
	if (!arguments.len)
		return;
	struct findings inside = search(r, callee, arguments, depth + 1);
	rk_each (found, &inside.folds) {
		rk_push(arena, &all->folds, *found);
		rk_last(&all->folds)->runs *= rate;
	}
	rk_each (handing, &inside.handings)
		rk_push(arena, &all->handings,
			(struct handing){handing->key, handing->runs * rate});
}

// Callers extend what is narrower than an int.
static struct rk_known as_passed(const struct rk_type *type, uint64_t value)
{
	if (type->is_signed && type->size < sizeof(int32_t))
		value = (uint64_t)rk_signed_bytes(value, type->size);
	return rk_known_constant(rk_low_bytes(value, RK_MAX(type->size, sizeof(int32_t))),
				 sizeof(uint64_t));
}

static int compare_found(const void *left, const void *right)
{
	const struct found *a = left, *b = right;
	if (a->function != b->function || a->insn != b->insn)
		return RK_COMPARE(rk_pair(a->function, a->insn), rk_pair(b->function, b->insn));
	return a->worth.saves != b->worth.saves ? RK_COMPARE(b->worth.saves, a->worth.saves)
						: RK_COMPARE(b->runs, a->runs);
}

static int compare_handings(const void *left, const void *right)
{
	const struct handing *a = left, *b = right;
	return a->key != b->key ? RK_COMPARE(a->key, b->key) : RK_COMPARE(a->runs, b->runs);
}

// Several calls may lead to one instruction.
static struct findings add_up(struct rk_arena *arena, struct findings all)
{
	struct findings sums = {0};
	rk_vec_sort(&all.folds, compare_found);
	rk_each (found, &all.folds) {
		struct found *last = sums.folds.len ? rk_last(&sums.folds) : NULL;
		if (last && last->function == found->function && last->insn == found->insn)
			last->runs += found->runs * found->worth.saves / last->worth.saves;
		else
			rk_push(arena, &sums.folds, *found);
	}
	rk_vec_sort(&all.handings, compare_handings);
	rk_each (handing, &all.handings) {
		if (sums.handings.len && rk_last(&sums.handings)->key == handing->key)
			rk_last(&sums.handings)->runs += handing->runs;
		else
			rk_push(arena, &sums.handings, *handing);
	}
	return sums;
}

static void add_own(struct rk_arena *arena, struct findings *all, const struct subject *s,
		    uint32_t insn, struct rk_worth worth, const double *rate)
{
	const struct rk_body *body = s->routine.body;
	double runs = rate[body->insns[insn].block];
	worth.saves -= s->worth[insn].saves;
	if (worth.saves > 0 && runs > 0)
		rk_push(arena, &all->folds, (struct found){body->function, insn, worth, runs});
}

static struct findings specialize(struct ranking *r, const struct subject *s, struct rk_abstract *m,
				  uint32_t depth)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = s->routine.body;
	struct rk_propagation known = rk_propagate(&scratch, &s->routine, m);
	const struct rk_loop_bound *bounds = bounds_of(&scratch, s, &known);
	const double *rate = rk_rates_given(&scratch, &s->rates, &known, bounds);
	struct findings all = {0};
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		if (rate[b] <= 0)
			continue;
		if (bounds[b].branch != RK_NONE)
			add_own(&scratch, &all, s, bounds[b].branch, rk_bound_worth(&bounds[b]),
				rate);
		*m = *known.before[b];
		rk_each_insn (i, body, b) {
			if (depth < MOST_DEPTH && rate[b] >= LEAST_RATE &&
			    rk_insn_calls(body, &body->insns[i]))
				search_callee(&scratch, r, s, m, i, depth, rate[b], &all);
			struct rk_stepped step;
			add_own(&scratch, &all, s, i, rk_step_worth(m, &s->routine, i, &step),
				rate);
		}
	}
	return add_up(r->arena, all);
}

// What folds in one call with these arguments. A call back into a function on the way adds nothing:
// it is a candidate of its own.
static struct findings search(struct ranking *r, uint32_t f, argument_list arguments,
			      uint32_t depth)
{
	struct subject *s = subject_of(r, f);
	if (!s || s->is_open)
		return (struct findings){0};
	uint64_t key = rk_pair(f, depth);
	struct rk_abstract m;
	rk_abstract_start(&m, &s->routine);
	rk_each (argument, &arguments) {
		const struct rk_parameter *parameter =
			&parameters_of(r, f)->data[argument->parameter];
		rk_abstract_pass(&m, parameter->home, as_passed(parameter->type, argument->value));
		key = rk_mix(rk_mix(key, argument->parameter), argument->value);
	}
	if (rk_map_get(&r->asked, key) != RK_NONE)
		return r->answers.data[rk_map_get(&r->asked, key)];
	s->is_open = true;
	struct findings found = specialize(r, s, &m, depth);
	s->is_open = false;
	rk_map_add(r->arena, &r->asked, key, r->answers.len);
	rk_push(r->arena, &r->answers, found);
	return found;
}

static bool is_constant_at(struct ranking *r, const struct rk_value_site *site,
			   const struct rk_parameter *parameter)
{
	const struct subject *caller = site->caller == RK_NONE ? NULL : subject_of(r, site->caller);
	uint32_t insn =
		caller ? rk_insn_at_address(r->binary, site->caller, site->address) : RK_NONE;
	return insn != RK_NONE && is_always_constant(caller, insn, parameter);
}

// Returns the calls that would have to test for the value.
static double count_constant_calls(struct ranking *r, struct rk_candidate *candidate)
{
	const struct rk_parameter *parameter = candidate->function->profiled[candidate->stream];
	uint64_t value = rk_candidate_top(candidate)->value;
	double tests = 0;
	rk_each (site, &candidate->function->sites) {
		uint64_t count =
			rk_value_find(&site->counts->streams[candidate->stream], value).count;
		if (!count || (candidate->site && site != candidate->site))
			continue;
		if (count == site->counts->calls && is_constant_at(r, site, parameter))
			candidate->constant_calls += count;
		else
			tests += (double)site->counts->calls;
	}
	return tests;
}

static int compare_places(const void *left, const void *right)
{
	const struct rk_fold *a = left, *b = right;
	if (a->function != b->function || a->kind != b->kind)
		return RK_COMPARE(rk_pair(a->function, a->kind), rk_pair(b->function, b->kind));
	uint64_t x = rk_position_line(&a->position), y = rk_position_line(&b->position);
	return x != y ? RK_COMPARE(x, y) : RK_COMPARE(a->address, b->address);
}

static int compare_folds(const void *left, const void *right)
{
	const struct rk_fold *a = left, *b = right;
	return a->saves != b->saves ? RK_COMPARE(b->saves, a->saves) : compare_places(a, b);
}

// Compilers leave some instructions without a line, and the one before stands in.
static struct rk_position position_of(const struct rk_body *body, uint32_t insn)
{
	while (insn && !rk_position_line(&body->insns[insn].position))
		insn--;
	return body->insns[insn].position;
}

// One fold for each kind and line. None runs more often than its block did.
static void list_folds(struct rk_arena *arena, const struct ranking *r, struct findings all,
		       double calls, struct rk_candidate *candidate)
{
	RK_SCRATCH scratch = {0};
	RK_VEC(struct rk_fold) folds = {0};
	rk_each (found, &all.folds) {
		const struct subject *s = r->subjects[found->function];
		double runs = found->runs * calls;
		if (s->counts)
			runs = RK_MIN(runs,
				      (double)s->counts
					      ->block[s->routine.body->insns[found->insn].block]);
		rk_push(&scratch, &folds,
			(struct rk_fold){found->worth.kind, found->function,
					 rk_insn_address(r->binary, found->function, found->insn),
					 position_of(s->routine.body, found->insn), runs,
					 runs * found->worth.saves});
	}
	rk_vec_sort(&folds, compare_places);
	rk_each (fold, &folds) {
		struct rk_fold *last = candidate->folds.len ? rk_last(&candidate->folds) : NULL;
		candidate->saves += fold->saves;
		if (last && last->function == fold->function && last->kind == fold->kind &&
		    rk_position_line(&last->position) == rk_position_line(&fold->position)) {
			last->runs += fold->runs;
			last->saves += fold->saves;
		} else if (fold->saves >= 0.5) {
			rk_push(arena, &candidate->folds, *fold);
		}
	}
	rk_vec_sort(&candidate->folds, compare_folds);
}

// The candidate's value as the code sees it. False for an address on the heap or the stack, which
// no compiler can know.
static bool argument_of(const struct rk_candidate *candidate, struct argument *out)
{
	const struct rk_parameter *parameter = candidate->function->profiled[candidate->stream];
	uint64_t value = rk_candidate_top(candidate)->value;
	bool is_address = parameter->type->kind == RK_TYPE_POINTER && value;
	*out = (struct argument){(uint32_t)(parameter - candidate->function->parameters.data),
				 is_address ? value & RK_VALUE_ADDRESS_MASK : value};
	return !is_address || (value & ~RK_VALUE_ADDRESS_MASK) == RK_VALUE_IN_IMAGE;
}

static struct findings findings_of(struct ranking *r, const struct rk_candidate *candidate)
{
	struct argument argument;
	return argument_of(candidate, &argument)
		       ? search(r, candidate->function->id, (argument_list){&argument, 1, 1}, 0)
		       : (struct findings){0};
}

static void weigh(struct rk_arena *arena, struct ranking *r, struct rk_candidate *candidate)
{
	double sample = r->profile->sample, tests = count_constant_calls(r, candidate);
	list_folds(arena, r, findings_of(r, candidate),
		   (double)rk_candidate_top(candidate)->count * sample, candidate);
	candidate->saves =
		(double)rk_count_round(candidate->saves - (double)COST_OF_TEST * tests * sample);
}

// One call says little about a value, and the bound of a loop is then most likely the size of the
// input.
static bool is_worth_listing(const struct rk_value_profile *profile,
			     const struct rk_candidate *candidate)
{
	double saves = candidate->saves;
	rk_each (fold, &candidate->folds)
		saves -= fold->kind == RK_FOLD_BOUND ? fold->saves : 0;
	return !candidate->is_rare ||
	       (profile->counts &&
		saves >= RK_MAX(LEAST_SHARE_IF_RARE * profile->instructions, LEAST_SAVED_IF_RARE));
}

// The calls that a candidate accounts for, at one site and with one value.
struct claim {
	const struct rk_candidate *by;
	double calls;
};

struct claims {
	struct rk_map by_handing;
	RK_VEC(struct claim) list;
};

static const struct rk_candidate *claimant_of(const struct claims *claims,
					      const struct rk_candidate *candidate)
{
	struct argument argument;
	argument_of(candidate, &argument);
	const struct rk_type *type = candidate->function->profiled[candidate->stream]->type;
	const struct rk_candidate *claimant = NULL;
	double claimed = 0;
	rk_each (site, &candidate->function->sites) {
		uint32_t k = rk_map_get(
			&claims->by_handing,
			handing_key(site->address, argument.parameter, type, argument.value));
		if (k == RK_NONE || (candidate->site && site != candidate->site))
			continue;
		const struct claim *claim = &claims->list.data[k];
		claimant = claimant ?: claim->by;
		if (claim->by == claimant)
			claimed += RK_MIN(claim->calls, (double)site->counts->calls);
	}
	return claimed >= NEARLY_ALL * (double)rk_candidate_top(candidate)->count ? claimant : NULL;
}

// The candidates are in their final order.
static void find_parts(struct ranking *r, struct rk_value_study *study)
{
	struct claims claims = {0};
	rk_each (candidate, &study->candidates) {
		if (candidate->saves <= 0 || (candidate->part_of = claimant_of(&claims, candidate)))
			continue;
		struct findings findings = findings_of(r, candidate);
		rk_each (handing, &findings.handings)
			if (rk_map_number(r->arena, &claims.by_handing, handing->key) ==
			    claims.list.len)
				rk_push(r->arena, &claims.list,
					(struct claim){candidate,
						       handing->runs *
							       (double)rk_candidate_top(candidate)
								       ->count});
	}
}

struct rk_error *rk_rank_candidates(struct rk_arena *arena, struct rk_binary *binary,
				    const struct rk_value_profile *profile,
				    struct rk_value_study *study)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = rk_binary_num_functions(binary);
	struct ranking r = {&scratch, binary, profile,
			    rk_arena_array(&scratch, struct subject *, count),
			    .parameters = rk_arena_array(&scratch, const rk_parameters *, count)};
	rk_each (function, &profile->functions)
		r.parameters[function->id] = &function->parameters;
	uint32_t kept = 0;
	rk_each (candidate, &study->candidates) {
		weigh(arena, &r, candidate);
		if (is_worth_listing(profile, candidate))
			study->candidates.data[kept++] = *candidate;
	}
	study->candidates.len = kept;
	rk_vec_sort(&study->candidates, rk_compare_candidates);
	find_parts(&r, study);
	return r.error;
}
