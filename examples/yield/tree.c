// Lookups in a balanced search tree whose nodes lie scattered in memory.
#include "example.h"

struct node {
	const struct node *child[2];
	uint64_t key, value;
};

struct job {
	const struct node *root;
	const uint64_t *keys;
	uint64_t *values;
};

static void find(size_t i, void *context)
{
	const struct job *job = context;
	const struct node *node = job->root;
	uint64_t key = job->keys[i];
	while (node && node->key != key)
		node = node->child[key > node->key];
	job->values[i] = node ? node->value : 0;
}

static void find_by_hand(const struct job *job, size_t lookups)
{
	struct {
		const struct node *node;
		size_t i;
		uint64_t key;
	} finds[WIDTH] = {0};
	for (size_t started = 0, ended = 0, w = 0; ended < lookups; w = (w + 1) % WIDTH) {
		__typeof__(*finds) *own = &finds[w];
		const struct node *node = own->node;
		if (node) {
			bool found = node->key == own->key;
			own->node = found ? NULL : node->child[own->key > node->key];
			if (own->node) {
				__builtin_prefetch(own->node);
				continue;
			}
			job->values[own->i] = found ? node->value : 0;
			ended++;
		}
		if (started < lookups) {
			*own = (__typeof__(*own)){job->root, started, job->keys[started]};
			started++;
		}
	}
}

// The tree of the even keys from 2 * low up to 2 * high. A prime stride scatters its nodes.
static const struct node *build(struct node *nodes, size_t count, size_t low, size_t high)
{
	if (low == high)
		return NULL;
	size_t middle = (low + high) / 2;
	struct node *node = &nodes[middle * 2654435761U % count];
	*node = (struct node){
		{build(nodes, count, low, middle), build(nodes, count, middle + 1, high)},
		2 * middle,
		scramble(middle)};
	return node;
}

int main(int argc, char **argv)
{
	struct options options = read_options(argc, argv);
	size_t count = options.bytes / sizeof(struct node);
	struct job job = {build(allocate(count, sizeof(struct node)), count, 0, count),
			  draw(options.lookups, 2 * count), make_results(options.lookups)};
	double start = cpu_ns();
	if (options.by_hand)
		find_by_hand(&job, options.lookups);
	else
		rk_co_for_each(options.lookups, find, &job, WIDTH);
	report(job.values, options.lookups, start);
	return 0;
}
