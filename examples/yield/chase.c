// A pointer chase: each lookup adds up a stretch of a linked list.
#include "cycle.h"

enum {
	STEPS = 100
};

struct job {
	const struct node *nodes;
	const uint64_t *starts;
	uint64_t *sums;
};

static void walk(size_t i, void *context)
{
	const struct job *job = context;
	const struct node *node = &job->nodes[job->starts[i]];
	uint64_t sum = 0;
	for (int step = 0; step < STEPS; step++) {
		sum += node->value;
		node = node->next;
	}
	job->sums[i] = sum;
}

static void walk_by_hand(const struct job *job, size_t lookups)
{
	struct {
		const struct node *node;
		uint64_t sum;
		size_t i, steps_left;
	} walks[WIDTH] = {0};
	for (size_t started = 0, ended = 0, w = 0; ended < lookups; w = (w + 1) % WIDTH) {
		__typeof__(*walks) *own = &walks[w];
		if (own->steps_left) {
			own->sum += own->node->value;
			own->node = own->node->next;
			if (--own->steps_left) {
				__builtin_prefetch(own->node);
				continue;
			}
			job->sums[own->i] = own->sum;
			ended++;
		}
		if (started < lookups) {
			*own = (__typeof__(*own)){&job->nodes[job->starts[started]], 0, started,
						  STEPS};
			started++;
			__builtin_prefetch(own->node);
		}
	}
}

int main(int argc, char **argv)
{
	struct options options = read_options(argc, argv);
	size_t count = options.bytes / sizeof(struct node);
	struct job job = {make_cycle(count), draw(options.lookups, count),
			  make_results(options.lookups)};
	double start = cpu_ns();
	if (options.by_hand)
		walk_by_hand(&job, options.lookups);
	else
		rk_co_for_each(options.lookups, walk, &job, WIDTH);
	report(job.sums, options.lookups, start);
	return 0;
}
