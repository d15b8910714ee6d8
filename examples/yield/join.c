// The probe side of a hash join, on a table with chained buckets. Half of the keys have a match.
#include "example.h"

struct row {
	const struct row *next;
	uint64_t key, price, quantity;
};

struct job {
	const struct row **buckets;
	size_t num_buckets;
	const uint64_t *keys;
	uint64_t *totals;
};

static const struct row **bucket_of(const struct job *job, uint64_t key)
{
	return &job->buckets[below(scramble(key), job->num_buckets)];
}

static void probe(size_t i, void *context)
{
	const struct job *job = context;
	uint64_t key = job->keys[i], total = 0;
	for (const struct row *row = *bucket_of(job, key); row; row = row->next)
		if (row->key == key)
			total += row->price * row->quantity;
	job->totals[i] = total;
}

static void probe_by_hand(const struct job *job, size_t lookups)
{
	struct {
		const struct row **bucket, *row; // the one that was prefetched
		size_t i;
		uint64_t key, total;
	} probes[WIDTH] = {0};
	for (size_t started = 0, ended = 0, w = 0; ended < lookups; w = (w + 1) % WIDTH) {
		__typeof__(*probes) *own = &probes[w];
		if (own->bucket || own->row) {
			if (own->row && own->row->key == own->key)
				own->total += own->row->price * own->row->quantity;
			own->row = own->row ? own->row->next : *own->bucket;
			own->bucket = NULL;
			if (own->row) {
				__builtin_prefetch(own->row);
				continue;
			}
			job->totals[own->i] = own->total;
			ended++;
		}
		if (started < lookups) {
			uint64_t key = job->keys[started];
			*own = (__typeof__(*own)){bucket_of(job, key), NULL, started++, key, 0};
			__builtin_prefetch(own->bucket);
		}
	}
}

int main(int argc, char **argv)
{
	struct options options = read_options(argc, argv);
	size_t count = options.bytes / (sizeof(struct row) + sizeof(void *));
	struct job job = {allocate(count, sizeof(void *)), count, draw(options.lookups, 2 * count),
			  make_results(options.lookups)};
	struct row *rows = allocate(count, sizeof(*rows));
	for (size_t i = 0; i < count; i++) {
		const struct row **bucket = bucket_of(&job, 2 * i);
		rows[i] = (struct row){*bucket, 2 * i, i % 997, i % 13};
		*bucket = &rows[i];
	}
	double start = cpu_ns();
	if (options.by_hand)
		probe_by_hand(&job, options.lookups);
	else
		rk_co_for_each(options.lookups, probe, &job, WIDTH);
	report(job.totals, options.lookups, start);
	return 0;
}
