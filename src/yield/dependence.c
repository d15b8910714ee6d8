// Which loads can share a yield. A later load can if its address does not depend on what the first
// one reads, and every way to it passes the first. Its address may still have to be worked out:
//
//	mov	(%rsi,%rax,8), %rbx	the yield goes before this load
//	imul	%r8, %rcx		these two run early, on registers that have been saved,
//	shr	$40, %rcx
//	mov	(%rdi,%rcx,8), %rdx	so that this address is prefetched too
//
// Other fields of the first load's object are prefetched as well, as they may lie in the next line.
#include "yield/job.h"

enum {
	MOST_AHEAD = 48, // instructions to look at
	MOST_SHARING = 8,
	MOST_REPLAYED = 16,
	ALIGNMENT = 16, // of objects, so bytes within such a piece share a line
	LINE = 64,
	MOST_BEHIND = 32,
};

struct group {
	struct rk_arena *arena;
	const struct rk_body *body;
	const struct rk_step *steps;
	struct rk_yield_candidate **candidate_at; // [insn] the accepted ones
	uint32_t leader, sharing, looked_at;
	int64_t lowest, highest; // displacements in the leader's object
	rk_prelude_list direct;
	// [insn - leader] within the leader's block
	bool replayed[MOST_AHEAD], prefetched[MOST_AHEAD];
};

static bool is_near(int64_t a, int64_t b)
{
	return a - b < LINE && b - a < LINE;
}

static bool in_leaders_object(struct group *g, const struct rk_step *step, rk_regs changed)
{
	const struct rk_address *own = &g->steps[g->leader].address;
	if (!rk_address_alike(own, &step->address) || changed & rk_address_regs(own) ||
	    !is_near(step->address.displacement, g->lowest) ||
	    !is_near(step->address.displacement, g->highest))
		return false;
	g->lowest = RK_MIN(g->lowest, step->address.displacement);
	g->highest = RK_MAX(g->highest, step->address.displacement);
	return true;
}

// Marks the instructions that compute the address of `load`, if they can all run early. One that
// reads memory can, since it is about to run anyway, unless it misses or a store comes before it.
static bool mark_slice(struct group *g, uint32_t load)
{
	bool slice[MOST_AHEAD] = {0}, reads_memory = false;
	uint32_t length = 0;
	rk_regs needed = rk_address_regs(&g->steps[load].address);
	for (uint32_t i = load; i-- > g->leader;) {
		const struct rk_step *step = &g->steps[i];
		if (step->stores && reads_memory)
			return false;
		if (!(step->effects.writes & needed))
			continue;
		if (!step->replayable || g->candidate_at[i] || ++length > MOST_REPLAYED ||
		    (step->loads && step->address.base == g->steps[g->leader].address.base))
			return false;
		slice[i - g->leader] = true;
		reads_memory |= step->loads;
		needed = (needed & ~step->effects.kills) | step->effects.reads;
	}
	for (uint32_t k = 0; k < MOST_AHEAD; k++)
		g->replayed[k] |= slice[k];
	g->prefetched[load - g->leader] = true;
	return true;
}

static void consider(struct group *g, uint32_t insn, rk_regs changed, bool dominated)
{
	const struct rk_step *step = &g->steps[insn];
	struct rk_yield_candidate *candidate = g->candidate_at[insn];
	if (!rk_step_loads_data(step) || !step->prefetchable)
		return;
	bool covered = in_leaders_object(g, step, changed);
	if (!candidate || candidate->verdict != RK_YIELDS || !dominated || insn < g->leader ||
	    g->sharing == MOST_SHARING)
		return;
	if (!covered && !(changed & rk_address_regs(&step->address))) {
		rk_push(g->arena, &g->direct, (struct rk_prelude){.address = step->address});
		covered = true;
	}
	if (covered || (g->body->insns[insn].block == g->body->insns[g->leader].block &&
			mark_slice(g, insn))) {
		candidate->verdict = RK_SHARES_YIELD;
		g->sharing++;
	}
}

// The part of a block from `insn` on, as it is reached from the leader.
struct way {
	uint32_t insn;
	rk_regs changed;   // since the leader
	uint32_t arrivals; // by edges from blocks that the leader dominates
	bool done;
};

static bool is_dominated(const struct group *g, const struct way *way)
{
	return way->insn == g->leader ||
	       way->arrivals == rk_group_size(&g->body->incoming, g->body->insns[way->insn].block);
}

// Blocks that the leader dominates come first, so that all the ways into them are known.
static struct way *next_way(const struct group *g, struct way *ways, uint32_t count)
{
	struct way *next = NULL;
	for (struct way *way = ways + count; way-- > ways;)
		if (!way->done && (!next || is_dominated(g, way) || !is_dominated(g, next)))
			next = way;
	return next;
}

// Returns false if it stopped short of the block's end, as it does at a call.
static bool follow(struct group *g, struct way *way, bool dominated)
{
	uint32_t end = g->body->blocks[g->body->insns[way->insn].block + 1].first_insn;
	way->done = true;
	for (uint32_t i = way->insn; i < end; i++) {
		if (g->looked_at++ >= MOST_AHEAD)
			return false;
		if (i != g->leader)
			consider(g, i, way->changed, dominated);
		if (g->body->insns[i].kind == RK_INSN_CALL)
			return false;
		way->changed |= g->steps[i].effects.writes;
	}
	return true;
}

static void look_ahead(struct group *g)
{
	const struct rk_body *body = g->body;
	struct way ways[MOST_AHEAD] = {{.insn = g->leader}};
	uint32_t count = 1;
	for (struct way *way; (way = next_way(g, ways, count));) {
		bool dominated = is_dominated(g, way);
		if (!follow(g, way, dominated))
			continue;
		rk_each_edge (e, body, body->insns[way->insn].block) {
			uint32_t to = body->edges[e].to, k = 0;
			while (k < count && body->insns[ways[k].insn].block != to)
				k++;
			if (k == MOST_AHEAD || !to)
				continue;
			if (k == count)
				ways[count++].insn = body->blocks[to].first_insn;
			ways[k].changed |= way->changed;
			ways[k].arrivals += dominated;
		}
	}
}

static void prefetch_object(struct group *g, int64_t displacement, rk_prelude_list *list)
{
	struct rk_address address = g->steps[g->leader].address;
	address.displacement = displacement;
	rk_push(g->arena, list, (struct rk_prelude){.address = address});
}

static rk_prelude_list make_preludes(struct group *g)
{
	rk_prelude_list list = {0};
	prefetch_object(g, g->lowest, &list);
	if ((g->lowest ^ g->highest) & -ALIGNMENT)
		prefetch_object(g, g->highest, &list);
	rk_each (prelude, &g->direct)
		rk_push(g->arena, &list, *prelude);
	for (uint32_t k = 0; k < MOST_AHEAD; k++) {
		if (g->prefetched[k])
			rk_push(g->arena, &list,
				(struct rk_prelude){.address = g->steps[g->leader + k].address});
		if (g->replayed[k])
			rk_push(g->arena, &list,
				(struct rk_prelude){.replay = g->steps[g->leader + k].bytes});
	}
	return list;
}

// `first` up to `end` are the candidates of one function.
static void place_in_function(struct rk_arena *arena, const struct rk_yield_job *job,
			      struct rk_yield_candidate *first, struct rk_yield_candidate *end,
			      rk_site_list *sites)
{
	RK_SCRATCH scratch = {0};
	uint32_t f = first->function;
	const struct rk_body *body = job->program.binary->bodies[f];
	const struct rk_step *steps = rk_task_code_steps(&job->program, f);
	struct rk_yield_candidate **at =
		rk_arena_array(&scratch, struct rk_yield_candidate *, body->num_insns);
	for (struct rk_yield_candidate *c = first; c < end; c++)
		if (rk_candidate_is_hidden(c)) {
			c->verdict = RK_YIELDS;
			at[c->insn] = c;
		}
	for (const struct rk_yield_candidate *c = first; c < end; c++) {
		if (c->verdict != RK_YIELDS)
			continue;
		int64_t displacement = steps[c->insn].address.displacement;
		struct group g = {arena,
				  body,
				  steps,
				  at,
				  c->insn,
				  .lowest = displacement,
				  .highest = displacement};
		struct rk_yield_site site = {
			f, c->insn, rk_task_code_live(&job->program, f)[c->insn], {0}, 0};
		if (job->options->policy != RK_POLICY_ALL)
			look_ahead(&g);
		if (steps[c->insn].prefetchable)
			site.preludes = make_preludes(&g);
		rk_push(arena, sites, site);
	}
}

void rk_place_yields(struct rk_arena *arena, struct rk_yield_job *job, rk_site_list *sites)
{
	struct rk_yield_candidate *candidates = job->result->candidates.data;
	for (uint32_t first = 0, end = 0; first < job->result->candidates.len; first = end) {
		while (end < job->result->candidates.len &&
		       candidates[end].function == candidates[first].function)
			end++;
		place_in_function(arena, job, &candidates[first], &candidates[end], sites);
	}
}

// The nearest instructions before `insn`, on any way, that write one of `regs`.
static rk_ids find_writers(struct rk_arena *arena, const struct rk_body *body,
			   const struct rk_step *steps, uint32_t insn, rk_regs regs)
{
	rk_ids writers = {0}, work = {0};
	struct rk_map seen = {0};
	rk_push(arena, &work, insn);
	for (uint32_t next = 0; next < work.len && next < MOST_BEHIND; next++) {
		uint32_t i = work.data[next], block = body->insns[i].block;
		if (next && (steps[i].effects.writes & regs ||
			     (body->insns[i].kind == RK_INSN_CALL && regs & RK_REGS_RESULTS))) {
			rk_push(arena, &writers, i);
		} else if (i != body->blocks[block].first_insn) {
			rk_push(arena, &work, i - 1);
		} else if (rk_map_add(arena, &seen, block, next) == next) {
			rk_each_member (e, &body->incoming, block)
				rk_push(arena, &work,
					body->blocks[body->edges[*e].from + 1].first_insn - 1);
		}
	}
	return writers;
}

// Whether a hash is among the last few steps that made one of `regs`.
static bool is_hashed(struct rk_arena *arena, const struct rk_body *body,
		      const struct rk_step *steps, uint32_t insn, rk_regs regs, int depth)
{
	for (uint32_t reg = 0; depth && reg < RK_NUM_GPRS; reg++) {
		rk_ids writers = {0};
		if (regs & RK_REG(reg))
			writers = find_writers(arena, body, steps, insn, RK_REG(reg));
		rk_each (w, &writers)
			if (steps[*w].scrambles || body->insns[*w].kind == RK_INSN_CALL ||
			    (!steps[*w].loads &&
			     is_hashed(arena, body, steps, *w, steps[*w].effects.reads, depth - 1)))
				return true;
	}
	return false;
}

rk_ids rk_hashed_feeders(struct rk_arena *arena, const struct rk_task_code *program,
			 uint32_t function, uint32_t insn)
{
	const struct rk_body *body = program->binary->bodies[function];
	const struct rk_step *steps = rk_task_code_steps(program, function);
	rk_ids feeders = {0}, writers = find_writers(arena, body, steps, insn,
						     rk_address_regs(&steps[insn].address));
	rk_each (w, &writers)
		if (rk_step_loads_data(&steps[*w]) &&
		    is_hashed(arena, body, steps, *w, rk_address_regs(&steps[*w].address), 4))
			rk_push(arena, &feeders, *w);
	return feeders;
}

bool rk_load_streams(const struct rk_task_code *program, uint32_t function, uint32_t insn)
{
	const struct rk_body *body = program->binary->bodies[function];
	const struct rk_step *steps = rk_task_code_steps(program, function);
	uint32_t block = body->insns[insn].block;
	rk_each_insn (i, body, block)
		if (steps[i].effects.writes & rk_address_regs(&steps[insn].address) &&
		    !steps[i].strides)
			return false;
	return rk_body_edge(body, block, block) != RK_NONE;
}
