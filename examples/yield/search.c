// Binary search in a sorted array.
#include "example.h"

struct job {
	const uint64_t *sorted, *keys;
	size_t count;
	uint64_t *places;
};

static void search(size_t i, void *context)
{
	const struct job *job = context;
	const uint64_t *sorted = job->sorted, key = job->keys[i];
	size_t low = 0, high = job->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (sorted[middle] < key)
			low = middle + 1;
		else
			high = middle;
	}
	job->places[i] = low;
}

static void search_by_hand(const struct job *job, size_t lookups)
{
	const uint64_t *sorted = job->sorted;
	struct {
		size_t i, low, high;
		uint64_t key;
	} searches[WIDTH] = {0};
	for (size_t started = 0, ended = 0, w = 0; ended < lookups; w = (w + 1) % WIDTH) {
		__typeof__(*searches) *own = &searches[w];
		size_t low = own->low, high = own->high, middle = (low + high) / 2;
		if (low < high) {
			if (sorted[middle] < own->key)
				low = middle + 1;
			else
				high = middle;
			own->low = low;
			own->high = high;
			if (low < high) {
				__builtin_prefetch(&sorted[(low + high) / 2]);
				continue;
			}
			job->places[own->i] = low;
			ended++;
		}
		if (started < lookups) {
			*own = (__typeof__(*own)){started, 0, job->count, job->keys[started]};
			started++;
		}
	}
}

int main(int argc, char **argv)
{
	struct options options = read_options(argc, argv);
	size_t count = options.bytes / sizeof(uint64_t);
	uint64_t *sorted = allocate(count, sizeof(*sorted));
	for (size_t i = 0; i < count; i++)
		sorted[i] = 4 * i + below(scramble(i), 4);
	struct job job = {sorted, draw(options.lookups, 4 * count), count,
			  make_results(options.lookups)};
	double start = cpu_ns();
	if (options.by_hand)
		search_by_hand(&job, options.lookups);
	else
		rk_co_for_each(options.lookups, search, &job, WIDTH);
	report(job.places, options.lookups, start);
	return 0;
}
