// What inserted code leaves to the runtime: counts by key, and the timing of samples. All belongs
// to one thread, so only a signal handler can come between, and each step is one instruction.
#include "internal.h"

enum {
	FIRST_TALLIES = 16 << 10,
	MOST_TALLIES = 4 << 20, // bytes in one chunk
};

RK_FROM_INSERTED_CODE void rk_count_key(struct rk_event event);
RK_FROM_INSERTED_CODE void rk_take_sample(struct rk_event event);

static inline struct rk_key_tally **bucket(struct rk_thread *thread, uint64_t site, uint64_t key)
{
	struct rk_key_tally **buckets =
		(struct rk_key_tally **)((char *)thread + rk_settings.tallies);
	return &buckets[(key + (site << 29)) * 0x9e3779b97f4a7c15U >>
			(64 - rk_settings.tally_bits)];
}

static struct rk_key_tally *new_tally(struct rk_thread *thread)
{
	for (;;) {
		// The first tally of a chunk has no count. It holds the chunk's length, and its
		// use.
		struct rk_key_tally *chunk = thread->chunk;
		uint64_t index = chunk ? __atomic_add_fetch(&chunk->site, 1, __ATOMIC_RELAXED) : 0;
		if (chunk && index < chunk->key)
			return chunk + index;
		uint64_t size =
			chunk ? 2 * (chunk->key * sizeof(*chunk) + sizeof(struct rk_chunk_header))
			      : FIRST_TALLIES;
		size = (size < MOST_TALLIES ? size : MOST_TALLIES) - sizeof(struct rk_chunk_header);
		chunk = rk_runtime_grow(RK_CHUNK_TALLIES, size);
		chunk->key = size / sizeof(*chunk);
		__atomic_store_n(&thread->chunk, chunk, __ATOMIC_RELEASE);
	}
}

// A tally that a handler's pushes off the list keeps its count, and readers add up equal keys.
static __attribute__((noinline)) void add_tally(uint64_t site, uint64_t key)
{
	struct rk_thread *thread = rk_runtime_thread();
	struct rk_key_tally *tally = new_tally(thread), **first = bucket(thread, site, key);
	tally->site = site;
	tally->key = key;
	tally->next = *first;
	__atomic_store_n(&tally->count, 1, __ATOMIC_RELEASE);
	__atomic_store_n(first, tally, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) RK_FROM_INSERTED_CODE void add_tally_keeping(struct rk_event event)
{
	add_tally(event.site, event.key);
}

static inline __attribute__((always_inline)) void tally_key(uint64_t site, uint64_t key)
{
	struct rk_key_tally *tally = *bucket(rk_runtime_thread(), site, key);
	while (tally && (tally->key != key || tally->site != site))
		tally = tally->next;
	if (tally)
		rk_increment(&tally->count);
	else
		add_tally_keeping((struct rk_event){site, key, 0});
}

// A site has two counters: its first key, which inserted code compares with, and that one's count.
void rk_count_key(struct rk_event event)
{
	uint64_t *site = (uint64_t *)((char *)rk_runtime_thread() + rk_settings.counters +
				      sizeof(struct rk_chunk_header)) +
			 event.site;
	if (!site[0] && __sync_bool_compare_and_swap(site, 0, event.key))
		rk_increment(site + 1);
	else
		tally_key(event.site, event.key);
}

static inline uint64_t random_below(struct rk_thread *thread, uint64_t bound)
{
	uint64_t x = thread->random;
	x ^= x << 13;
	x ^= x >> 7;
	x ^= x << 17;
	thread->random = x;
	return (x >> 32) * bound >> 32;
}

static inline int32_t *countdowns(struct rk_thread *thread)
{
	return (int32_t *)((char *)thread + rk_settings.countdowns);
}

// A random start gives each run of a check the same chance, however short the thread's life.
void rk_start_countdowns(struct rk_thread *thread)
{
	const struct rk_counted_header *header = rk_runtime_address(rk_settings.preamble);
	thread->random = __builtin_ia32_rdtsc() * 0x9e3779b97f4a7c15U | 1;
	for (uint64_t i = 0; i < rk_settings.num_countdowns; i++)
		countdowns(thread)[i] =
			(int32_t)random_below(thread, (uint64_t)header->sample * header->burst) -
			(int32_t)(header->burst - 1);
}

// A check has taken its countdown below 0, where it stays for the length of a burst. The gaps
// between bursts vary around their mean, or samples would keep step with loops.
void rk_take_sample(struct rk_event event)
{
	const struct rk_counted_header *header = rk_runtime_address(rk_settings.preamble);
	struct rk_thread *thread = rk_runtime_thread();
	int32_t *countdown = countdowns(thread) + event.site;
	uint64_t mean = (uint64_t)(header->sample - 1) * header->burst, spread = mean / 4 + 1;
	if (-*countdown >= (int32_t)header->burst)
		*countdown = (int32_t)(mean - spread + random_below(thread, 2 * spread + 1));
}
