#include "tune/race.h"

#include "base/graph.h"
#include "binary/name.h"
#include "tune/function_options.h"
#include "tune/plan.h"
#include "tune/screen.h"

#include <math.h>

#define LEAST_GAIN 1.01	  // of an option, in its lane
#define FAR_BEHIND 0.05	  // a try waits while it is worth less than this share of the best one
#define LEAST_SHARE 0.005 // of the samples of all lanes, for a lane to be searched
#define PAIR_SECONDS 0.1  // a briefer benchmark is repeated, so that small lanes have samples
// Added to both sides of a ratio, which may then be of nothing.
#define HALF_A_SAMPLE 0.5
#define LEAST_SECONDS 1e-6

enum {
	FIRST_LOOK = 3, // pairs after which an option may be dropped
	FIRST_WIN = 7,	// and after which it may win
	MOST_REPEATS = 50,
	LEAST_SAMPLES = 8, // in one pair, for a lane's time to mean anything
};

// A candidate. Its value is an option set for a loop and a combination for a function, or else 0.
struct entrant {
	struct rk_choice *choice;
	uint32_t lane, next_try;
	uint32_t best, value;
	rk_ids hosts; // the entrants that are the functions which hold its code
};

struct lane {
	bool runs;
	struct entrant *on_trial; // or NULL
	enum {
		OPEN,
		LOST,
		WON
	} outcome;
	double old_samples, new_samples; // in the pair that is being played
	RK_VEC(double) ratios;
	struct rk_ratio gain;
};

struct race {
	struct rk_arena *arena, *scratch;
	struct rk_workshop *shop;
	const struct rk_race_rules *rules;
	RK_VEC(struct entrant) entrants;
	struct lane *lanes;
	uint32_t num_lanes;
	struct rk_meter meter;
	uint32_t repeats; // runs of each side that make one pair
	uint32_t turns;	  // so far
};

static bool holds_much(const struct rk_usage *usage, const struct rk_host *host)
{
	return host->percent >= RK_MIN(RK_HOT_PERCENT, usage->percent / usage->hosts.len);
}

// An entrant's own function counts as a host, since a change may keep it from being inlined.
static rk_ids keys_of(struct rk_arena *arena, const struct rk_choice *choice)
{
	rk_ids keys = {0};
	const struct rk_usage *usage = rk_choice_usage(choice);
	rk_push(arena, &keys, rk_name_key_of_source(choice->function->name));
	rk_each (host, &usage->hosts)
		if (holds_much(usage, host))
			rk_push(arena, &keys, host->key);
	return keys;
}

static bool is_host(const struct rk_choice *function, const struct rk_choice *choice)
{
	const struct rk_usage *usage = rk_choice_usage(choice);
	if (choice->loop && !function->loop)
		rk_each (host, &usage->hosts)
			if (host->function == function->function && holds_much(usage, host))
				return true;
	return function == choice && !choice->loop;
}

static void find_lanes(struct race *r)
{
	uint32_t count = r->entrants.len, *parent = rk_arena_ids(r->scratch, count);
	rk_ids *keys = rk_arena_array(r->scratch, rk_ids, count);
	struct rk_map first = {0}, numbers = {0};
	for (uint32_t i = 0; i < count; i++) {
		keys[i] = keys_of(r->scratch, r->entrants.data[i].choice);
		rk_each (key, &keys[i]) {
			uint32_t other = rk_root_of(parent,
						    rk_map_add(r->scratch, &first, *key, i)),
				 own = rk_root_of(parent, i);
			if (other != own)
				parent[own] = other;
		}
	}
	for (uint32_t i = 0; i < count; i++) {
		struct entrant *entrant = &r->entrants.data[i];
		entrant->lane = rk_map_number(r->scratch, &numbers, rk_root_of(parent, i));
		rk_each (key, &keys[i])
			rk_map_add(r->scratch, &r->meter.lanes, *key, entrant->lane);
		for (uint32_t f = 0; f < count; f++)
			if (is_host(r->entrants.data[f].choice, entrant->choice))
				rk_push(r->scratch, &entrant->hosts, f);
	}
	r->num_lanes = r->meter.num_lanes = numbers.len;
	r->lanes = rk_arena_array(r->scratch, struct lane, r->num_lanes);
	r->meter.readings = rk_arena_array(r->scratch, struct rk_reading, r->num_lanes);
}

// Fills in a reading for each lane.
static struct rk_error *run(struct race *r, enum rk_side side, struct rk_reading *readings,
			    bool *differs)
{
	RK_SCRATCH scratch = {0};
	struct rk_run run;
	const char *difference = NULL;
	RK_TRY(rk_judge_run(&scratch, &r->shop->judge, side, &run, &difference));
	*differs |= difference != NULL;
	if (r->shop->meter)
		memcpy(readings, r->meter.readings, r->num_lanes * sizeof(*readings));
	else
		readings[0] = (struct rk_reading){run.cpu_seconds, 1 + side};
	return NULL;
}

// Lanes that the benchmark hardly runs are left out. If all are, its programs have no symbols.
static struct rk_error *choose_meter(struct race *r)
{
	RK_TRY(rk_judge_prepare(&r->shop->judge));
	double seconds =
		fmax(r->shop->judge.reference.wall_seconds, PAIR_SECONDS / (double)MOST_REPEATS);
	r->repeats = (uint32_t)ceil(PAIR_SECONDS / seconds);
	r->shop->meter = rk_meter_works() ? &r->meter : NULL;
	struct rk_reading *readings = rk_arena_array(r->scratch, struct rk_reading, r->num_lanes);
	double total = 0;
	for (uint32_t i = 0; r->shop->meter && i < r->repeats; i++) {
		RK_TRY(run(r, RK_BASELINE, readings, &(bool){false}));
		for (uint32_t l = 0; l < r->num_lanes; l++) {
			r->lanes[l].old_samples += readings[l].samples;
			total += readings[l].samples;
		}
	}
	bool any = false;
	for (struct lane *lane = r->lanes; lane < r->lanes + r->num_lanes; lane++)
		any |= lane->runs = lane->old_samples >= fmax(LEAST_SAMPLES, LEAST_SHARE * total);
	if (any)
		return NULL;
	r->shop->meter = NULL;
	r->repeats = 1;
	r->num_lanes = 1;
	r->lanes[0].runs = true;
	rk_each (entrant, &r->entrants)
		entrant->lane = 0;
	return NULL;
}

// Gives the choices the sets that the entrants' values stand for.
static rk_changes changes_of(struct rk_arena *arena, const struct race *r)
{
	rk_changes changes = {0};
	rk_each (entrant, &r->entrants) {
		struct rk_choice *choice = entrant->choice;
		choice->set = !entrant->value ? NULL
			      : choice->loop
				      ? &rk_option_sets[r->shop->project->family][entrant->value]
				      : rk_combination_set(arena, entrant->value);
		choice->combination = choice->loop ? 0 : entrant->value;
		if (choice->set)
			rk_push(arena, &changes, choice);
	}
	return changes;
}

static void reset_values(struct race *r)
{
	rk_each (entrant, &r->entrants)
		entrant->value = entrant->best;
}

static const struct rk_try *next_try(const struct entrant *entrant)
{
	return &entrant->choice->tries.data[entrant->next_try];
}

static void put_on_trial(struct race *r, struct entrant *entrant)
{
	uint32_t option = next_try(entrant)->option;
	entrant->value =
		entrant->choice->loop ? option : rk_combination_with(entrant->best, option);
	rk_each (host, &entrant->hosts)
		r->entrants.data[*host].value |= RK_ALIGNED_FUNCTION;
}

static struct rk_error *build(struct race *r, enum rk_side side, bool *built)
{
	RK_SCRATCH scratch = {0};
	rk_changes changes = changes_of(&scratch, r);
	return rk_workshop_build(r->shop, side, &changes, built);
}

// A lane is not dropped as slow before the first of these many pairs, nor kept open after the last.
struct patience {
	uint32_t first, last;
};

static void look(struct lane *lane, struct patience patience)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = lane->ratios.len;
	lane->gain = rk_ratio_of(rk_arena_clone(&scratch, lane->ratios.data, count), count);
	bool is_last = count >= patience.last;
	if (lane->gain.median >= LEAST_GAIN && lane->gain.low > 1 &&
	    (count >= FIRST_WIN || is_last))
		lane->outcome = WON;
	else if (is_last || (count >= patience.first && lane->gain.median < LEAST_GAIN))
		lane->outcome = LOST;
}

static bool any_open(const struct race *r)
{
	for (uint32_t l = 0; l < r->num_lanes; l++)
		if (r->lanes[l].outcome == OPEN)
			return true;
	return false;
}

// Runs `rival` and the candidate once each, and adds their samples to the open lanes.
static struct rk_error *run_both(struct race *r, enum rk_side rival, bool *differs)
{
	RK_SCRATCH scratch = {0};
	struct rk_reading *old = rk_arena_array(&scratch, struct rk_reading, r->num_lanes),
			  *new = rk_arena_array(&scratch, struct rk_reading, r->num_lanes);
	bool rival_first = r->turns++ % 2;
	if (rival_first)
		RK_TRY(run(r, rival, old, differs));
	RK_TRY(run(r, RK_CANDIDATE, new, differs));
	if (!rival_first)
		RK_TRY(run(r, rival, old, differs));
	for (uint32_t l = 0; l < r->num_lanes; l++) {
		struct lane *lane = &r->lanes[l];
		// The option changed nothing, or moved the code to where it is not measured.
		if (lane->outcome == OPEN &&
		    (*differs || old[l].code == new[l].code || !new[l].code))
			lane->outcome = LOST;
		lane->old_samples += old[l].samples;
		lane->new_samples += new[l].samples;
	}
	return NULL;
}

// Plays pairs until no lane is open.
static struct rk_error *play(struct race *r, enum rk_side rival, struct patience patience,
			     bool *differs)
{
	double least = r->shop->meter ? HALF_A_SAMPLE : LEAST_SECONDS;
	while (any_open(r)) {
		for (uint32_t l = 0; l < r->num_lanes; l++)
			r->lanes[l].old_samples = r->lanes[l].new_samples = 0;
		for (uint32_t i = 0; i < r->repeats && any_open(r); i++)
			RK_TRY(run_both(r, rival, differs));
		for (struct lane *lane = r->lanes; lane < r->lanes + r->num_lanes; lane++)
			if (lane->outcome == OPEN) {
				rk_push(r->scratch, &lane->ratios,
					(lane->old_samples + least) / (lane->new_samples + least));
				look(lane, patience);
			}
	}
	return NULL;
}

static void clear_lanes(struct race *r)
{
	for (uint32_t l = 0; l < r->num_lanes; l++) {
		r->lanes[l].outcome = LOST;
		r->lanes[l].ratios.len = 0;
	}
}

static struct rk_error *adopt_winners(struct race *r, struct entrant **batch, uint32_t count)
{
	bool any = false, built;
	reset_values(r);
	for (struct entrant **entrant = batch; entrant < batch + count; entrant++) {
		struct rk_choice *choice = (*entrant)->choice;
		const struct lane *lane = &r->lanes[(*entrant)->lane];
		if (lane->outcome != WON)
			continue;
		any = true;
		put_on_trial(r, *entrant);
		r->rules->found(choice,
				rk_try_name(choice, r->shop->project->family, next_try(*entrant)),
				&lane->gain);
	}
	if (!any)
		return NULL;
	rk_each (entrant, &r->entrants)
		entrant->best = entrant->value;
	RK_TRY(build(r, RK_CONTROL, &built));
	return built ? NULL
		     : rk_error_new("the build works only at times: it failed on changes that it "
				    "had built");
}

// Each entrant is of another lane. If they fail together, each half gets its own chance.
static struct rk_error *try_batch(struct race *r, struct entrant **batch, uint32_t count)
{
	bool built, differs = false;
	reset_values(r);
	clear_lanes(r);
	for (uint32_t i = 0; i < count; i++) {
		put_on_trial(r, batch[i]);
		r->lanes[batch[i]->lane].outcome = OPEN;
	}
	RK_TRY(build(r, RK_CANDIDATE, &built));
	if (built)
		RK_TRY(play(r, RK_CONTROL, (struct patience){FIRST_LOOK, r->rules->rounds},
			    &differs));
	if (built && !differs) {
		for (uint32_t i = 0; i < count; i++)
			batch[i]->choice->verdict = RK_NO_WIN;
		return adopt_winners(r, batch, count);
	}
	if (count > 1) {
		RK_TRY(try_batch(r, batch, count / 2));
		return try_batch(r, batch + count / 2, count - count / 2);
	}
	struct rk_choice *choice = (*batch)->choice;
	if (differs || choice->verdict == RK_NOT_TRIED)
		choice->verdict = differs ? RK_OUTPUT_DIFFERS : RK_WARNS;
	return NULL;
}

// Options that cannot change a correct program changed this one, so the code is best left alone.
static bool is_barred(const struct entrant *entrant)
{
	return entrant->choice->verdict == RK_OUTPUT_DIFFERS;
}

static double worth(const struct race *r, const struct entrant *entrant)
{
	if (!entrant || !r->lanes[entrant->lane].runs || is_barred(entrant) ||
	    entrant->next_try >= entrant->choice->tries.len)
		return 0;
	return entrant->choice->heat * next_try(entrant)->promise;
}

// Takes the try that is worth most in each lane. Returns how many there are.
static uint32_t next_batch(struct race *r, struct entrant **batch)
{
	double most = 0;
	uint32_t count = 0;
	for (uint32_t l = 0; l < r->num_lanes; l++)
		r->lanes[l].on_trial = NULL;
	rk_each (entrant, &r->entrants) {
		struct lane *lane = &r->lanes[entrant->lane];
		if (worth(r, entrant) > worth(r, lane->on_trial))
			lane->on_trial = entrant;
		most = fmax(most, worth(r, entrant));
	}
	for (uint32_t l = 0; l < r->num_lanes; l++)
		if (worth(r, r->lanes[l].on_trial) > FAR_BEHIND * most)
			batch[count++] = r->lanes[l].on_trial;
	return count;
}

static struct rk_error *search(struct race *r)
{
	struct entrant **batch = rk_arena_array(r->scratch, struct entrant *, r->num_lanes);
	uint32_t done = 0, total = 0;
	rk_each (entrant, &r->entrants)
		total += r->lanes[entrant->lane].runs ? entrant->choice->tries.len : 0;
	for (uint32_t count; rk_clock() < r->rules->deadline && (count = next_batch(r, batch));) {
		if (r->rules->pool->progress)
			r->rules->pool->progress("Options tried", done, total);
		RK_TRY(try_batch(r, batch, count));
		for (uint32_t i = 0; i < count; i++, done++)
			batch[i]->next_try++;
	}
	if (r->rules->pool->progress)
		r->rules->pool->progress("", 1, 1);
	return NULL;
}

// Drops the best options that would bring a warning.
static struct rk_error *screen(struct race *r)
{
	rk_each (entrant, &r->entrants) {
		entrant->value = is_barred(entrant) ? 0 : entrant->best;
		if (entrant->value)
			entrant->choice->verdict = RK_CHOSEN;
	}
	changes_of(r->scratch, r);
	struct rk_tree_copy spare = {r->shop->project->root, r->shop->roots[RK_CONTROL]};
	RK_TRY(rk_screen(r->rules->pool, r->rules->files, r->rules->choices,
			 r->shop->project->family, &spare));
	rk_each (entrant, &r->entrants)
		entrant->value = entrant->choice->verdict == RK_CHOSEN ? entrant->value : 0;
	return NULL;
}

// Picking the best of many noisy figures flatters them, so each lane must beat the baseline anew.
static struct rk_error *settle(struct race *r)
{
	bool built = true, differs = false, any = false;
	clear_lanes(r);
	rk_each (entrant, &r->entrants)
		if (entrant->value)
			r->lanes[entrant->lane].outcome = OPEN, any = true;
	if (any)
		RK_TRY(build(r, RK_CANDIDATE, &built));
	if (any && built)
		RK_TRY(play(r, RK_BASELINE,
			    (struct patience){r->rules->rounds, 3 * r->rules->rounds}, &differs));
	rk_each (entrant, &r->entrants) {
		const struct lane *lane = &r->lanes[entrant->lane];
		if (!entrant->value)
			continue;
		bool stays = lane->outcome == WON && !differs;
		entrant->choice->verdict = stays     ? RK_CHOSEN
					   : differs ? RK_OUTPUT_DIFFERS
						     : RK_NO_WIN;
		entrant->choice->measured = lane->ratios.len ? lane->gain : (struct rk_ratio){0};
		entrant->choice->lane = entrant->lane + 1;
		entrant->value = stays ? entrant->value : 0;
	}
	changes_of(r->arena, r);
	return NULL;
}

struct rk_error *rk_race(struct rk_arena *arena, struct rk_workshop *shop,
			 const struct rk_race_rules *rules, const rk_changes *candidates,
			 bool *sampled)
{
	RK_SCRATCH scratch = {0};
	struct race race = {arena, &scratch, shop, .rules = rules};
	rk_each (choice, candidates) {
		(*choice)->verdict = RK_NOT_TRIED;
		(*choice)->targets.len = 0;
		if ((*choice)->loop)
			rk_push(arena, &(*choice)->targets, (*choice)->loop->offset);
		rk_push(&scratch, &race.entrants, (struct entrant){.choice = *choice});
	}
	// Until the screen knows better, any file may show its line numbers to the program.
	rk_each (file, rules->files)
		file->shows_numbers = true;
	find_lanes(&race);
	struct rk_error *err = choose_meter(&race);
	err = err ?: search(&race);
	err = err ?: screen(&race);
	err = err ?: settle(&race);
	*sampled = shop->meter;
	shop->meter = NULL;
	return err;
}
