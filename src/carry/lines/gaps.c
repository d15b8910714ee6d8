// Completes a carried profile: first from the hints, then with guesses.
#include "carry/lines/steps.h"

static void take_hints(struct rk_arena *arena, const struct rk_lines_carry_inputs *inputs,
		       struct rk_lines_carry *carry)
{
	RK_SCRATCH scratch = {0};
	struct rk_lines_view carried = rk_view_of(&scratch, &carry->profile);
	struct rk_line_profile believed = {0};
	rk_each (hint, &inputs->hints)
		rk_push(arena, &carry->summary.hints,
			rk_trust_hint(&scratch, &carried, hint, &believed));
	if (believed.lines.len && !inputs->options.disabled[RK_STAGE_NEW_CODE])
		rk_fill_from_hint(arena, &carried, &believed, inputs->old, &carry->profile);
}

static int compare_guesses(const void *left, const void *right)
{
	const struct rk_guess *a = left, *b = right;
	int order = RK_COMPARE(b->weight, a->weight);
	return order ? order : strcmp(a->name, b->name);
}

void rk_lines_close_gaps(struct rk_arena *arena, const struct rk_lines_carry_inputs *inputs,
			 const struct rk_profile_line *guesses, uint32_t num_guesses,
			 struct rk_lines_carry *carry)
{
	RK_SCRATCH scratch = {0};
	struct rk_line_profile *profile = &carry->profile;
	struct rk_grounds *output = &carry->summary.output;
	output->carried = rk_lines_weight(profile);
	uint32_t num_carried = profile->lines.len;
	if (inputs->hints.len)
		take_hints(arena, inputs, carry);
	struct rk_map hinted = {0}, by_name = {0};
	for (uint32_t l = num_carried; l < profile->lines.len; l++) {
		const struct rk_profile_line *line = &profile->lines.data[l];
		output->hinted += (double)line->count;
		rk_map_number(&scratch, &hinted, rk_pair(line->instance, line->site.offset));
	}
	for (uint32_t g = 0; g < num_guesses; g++) {
		const struct rk_profile_line *line = &guesses[g];
		if (rk_map_get(&hinted, rk_pair(line->instance, line->site.offset)) != RK_NONE)
			continue;
		rk_lines_add_line(arena, profile, line->instance, line->site, line->count);
		if (!line->count)
			continue;
		uint32_t name = profile->instances.data[line->instance].name,
			 id = rk_map_number(&scratch, &by_name, name);
		if (id == output->guesses.len)
			rk_push(arena, &output->guesses,
				(struct rk_guess){name, .name = profile->names.text.data[name]});
		output->guesses.data[id].weight += (double)line->count;
		output->guessed += (double)line->count;
	}
	rk_vec_sort(&output->guesses, compare_guesses);
}
