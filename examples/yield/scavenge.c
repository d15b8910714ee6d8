// A primary that chases pointers, and scavengers that compute while it waits.
//
//     scavenge MIB STEPS [INTERVAL_NS]
//
// First each runs alone, then both together. Standard error gets the time of a step of the primary
// and of a unit of the scavengers' work, in each case.
#include "cycle.h"

enum {
	SCAVENGERS = 2,
	BLOCK = 1024, // words in a unit of work
};

struct chase {
	const struct node *node;
	size_t steps;
	uint64_t sum;
};

struct digest {
	uint64_t block[BLOCK], state;
	size_t units, least_units;
};

static void follow(void *context)
{
	struct chase *chase = context;
	const struct node *node = chase->node;
	uint64_t sum = 0;
	for (size_t step = chase->steps; step; step--) {
		sum += node->value;
		node = node->next;
	}
	*chase = (struct chase){node, chase->steps, sum};
}

static void digest_blocks(void *context)
{
	struct digest *digest = context;
	size_t units = 0;
	for (; units < digest->least_units || rk_co_primaries_left(); units++) {
		uint64_t state = digest->state;
		for (int i = 0; i < BLOCK; i++)
			state = scramble(state + digest->block[i]);
		digest->state = state;
	}
	digest->units = units;
}

static void run(const char *title, struct chase *chase, int scavengers)
{
	static struct digest digests[SCAVENGERS];
	if (chase)
		rk_co_add_primary(follow, chase);
	for (int i = 0; i < scavengers; i++) {
		digests[i].least_units = chase ? 0 : 10000;
		rk_co_add_scavenger(digest_blocks, &digests[i]);
	}
	double start = cpu_ns();
	rk_co_run();
	double ns = cpu_ns() - start, units = 0;
	for (int i = 0; i < scavengers; i++)
		units += (double)digests[i].units;
	fprintf(stderr, "%s: %.2f ns per step, %.2f units per ms\n", title,
		chase ? ns / (double)chase->steps : 0, units * 1e6 / ns);
}

int main(int argc, char **argv)
{
	if (argc == 4)
		rk_co_set_interval((unsigned)strtoul(argv[--argc], NULL, 10));
	struct options options = read_options(argc, argv);
	struct chase chase = {make_cycle(options.bytes / sizeof(struct node)), options.lookups, 0};
	run("primary", &chase, 0);
	run("scavengers", NULL, SCAVENGERS);
	run("together", &chase, SCAVENGERS);
	printf("checksum %016" PRIx64 "\n", chase.sum);
	return 0;
}
