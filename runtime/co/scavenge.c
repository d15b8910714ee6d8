// Fills the primaries' waits with scavengers. Each time round the primaries' ring, they get a turn
// of one interval. Reading a clock would take much of that, so a scavenger counts down a budget
// instead, by the tool's estimate of the code that it runs. Now and then a turn is timed, and the
// scavenger's budget corrected.
#include "scheduler.h"

enum {
	WHOLE_TURN = 1 << 10,
	HANDOVER_NS = 8,   // from one scavenger to the next
	EARLY_TURNS = 256, // all timed, so that a poor estimate is soon put right
	TIMED_EVERY = 128,
	MOST_QUANTUM = 1 << 30,
};

struct turns {
	struct rk_co_queue all;
	struct rk_co_task *next;
	size_t alive;
	int64_t interval_ns, clock_ns, handover;
};

// What two readings in a row differ by.
static int64_t rk_co_clock_cost(void)
{
	int64_t least = INT64_MAX;
	for (int i = 0; i < 8; i++) {
		int64_t start = rk_co_now(), cost = rk_co_now() - start;
		least = cost < least ? cost : least;
	}
	return least;
}

// Small steps towards the median, which an interrupt in one turn does not move.
static void rk_co_correct(struct rk_co_task *task, bool too_long)
{
	int64_t step = 1 + task->quantum / (task->turns < EARLY_TURNS ? 16 : 64);
	if (too_long ? task->quantum > step : task->quantum < MOST_QUANTUM - step)
		task->quantum += too_long ? -step : step;
}

static struct rk_co_task *rk_co_next_alive(struct turns *turns, struct rk_co_task *task)
{
	do
		task = task->link ? task->link : turns->all.first;
	while (task->ended && turns->alive);
	return task;
}

// A scavenger that comes back with budget left has met a miss, and hands the rest on. None runs
// twice in a turn, since its own prefetch is still under way.
static inline __attribute__((always_inline)) void rk_co_take_turn(struct turns *turns)
{
	int64_t left = WHOLE_TURN;
	for (size_t unvisited = turns->alive; unvisited && left > 0; unvisited--) {
		struct rk_co_task *task = turns->next;
		bool timed = left == WHOLE_TURN &&
			     (++task->turns < EARLY_TURNS || task->turns % TIMED_EVERY == 0);
		int32_t given = (int32_t)(task->quantum * left / WHOLE_TURN);
		int64_t start = timed ? rk_co_now() : 0;
		rk_co_thread.budget = given;
		rk_co_thread.scavenging = &task->context;
		rk_co_go(&rk_co_scheduler.home.context, &task->context);
		rk_co_thread.scavenging = NULL;

		bool ran_out = rk_co_thread.budget > given;
		if (timed && ran_out)
			rk_co_correct(task,
				      rk_co_now() - start - turns->clock_ns > turns->interval_ns);
		left = ran_out ? 0
			       : (int64_t)rk_co_thread.budget * WHOLE_TURN / task->quantum -
					 turns->handover;
		turns->alive -= task->ended;
		turns->next = rk_co_next_alive(turns, task);
	}
	rk_co_thread.budget = INT32_MAX;
}

void rk_co_scavenge(struct rk_co_queue scavengers, unsigned interval_ns)
{
	struct rk_co_context *home = &rk_co_scheduler.home.context;
	struct turns turns = {
		.all = scavengers,
		.next = scavengers.first,
		.interval_ns = interval_ns,
		.clock_ns = rk_co_clock_cost(),
		.handover = 1 + (int64_t)WHOLE_TURN * HANDOVER_NS / interval_ns,
	};
	int64_t quantum = turns.interval_ns * RK_CO_TICKS_PER_NS;
	for (struct rk_co_task *task = scavengers.first; task; task = task->link) {
		task->context.next = home;
		task->turns = 0;
		task->quantum = quantum < MOST_QUANTUM ? quantum : MOST_QUANTUM;
		turns.alive++;
	}
	while (rk_co_scheduler.primaries_left) {
		rk_co_go(home, home->next);
		if (rk_co_scheduler.primaries_left)
			rk_co_take_turn(&turns);
	}
}
