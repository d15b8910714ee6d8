// Counts a call's arguments in two records: its call site's and its function's. Records belong to
// one thread and lie in the count file, so nothing is locked and nothing is left to do at exit. A
// signal handler may come in at any point; at worst it makes a second record for the same site.
#include "instrument/value_probes.h"
#include "runtime.h"

enum {
	FIRST_CHUNK = 16 << 10,
	LARGEST_CHUNK = 1 << 20,
};

// The key of a tail call's site, which no return address equals.
#define TAIL_CALL (UINT64_C(1) << 63)

// To a reader, this is a place without a record.
struct rk_value_chunk {
	uint64_t zeros[6];
	uint64_t used, size;
};

_Static_assert(sizeof(struct rk_value_chunk) == sizeof(struct rk_value_record), "one place");
_Static_assert(sizeof(struct rk_chunk_header) + 2 * sizeof(struct rk_value_record) +
			       RK_VALUE_MAX_PARAMETERS * sizeof(struct rk_value_table) <=
		       FIRST_CHUNK,
	       "any record fits a new chunk");

__attribute__((no_caller_saved_registers)) void rk_note_values(const struct rk_probe_frame *frame);

static uint64_t linked(uint64_t address)
{
	return address - (uint64_t)rk_runtime_address(0);
}

static struct rk_value_record *allocate(struct rk_value_thread *thread, uint64_t size)
{
	for (struct rk_value_chunk *chunk = thread->chunk;; thread->chunk = chunk) {
		uint64_t at = chunk ? rk_add_own(&chunk->used, size) : 0;
		if (chunk && at + size <= chunk->size)
			return (struct rk_value_record *)((char *)chunk + at);
		uint64_t next =
			chunk ? 2 * (chunk->size + sizeof(struct rk_chunk_header)) : FIRST_CHUNK;
		next = (next < LARGEST_CHUNK ? next : LARGEST_CHUNK) -
		       sizeof(struct rk_chunk_header);
		chunk = rk_runtime_grow(RK_CHUNK_VALUES, next);
		chunk->size = next;
		chunk->used = sizeof(*chunk);
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	}
}

static uint64_t site_of(uint64_t key)
{
	if (key & TAIL_CALL)
		return linked(key & ~TAIL_CALL);
	const struct rk_moved_calls *calls = rk_runtime_address(rk_settings.extra[RK_EXTRA_CALLS]);
	uint64_t address = linked(key - 1);
	if (address >= calls->low && address < calls->high)
		return address;
	if (address < calls->new_low || address >= calls->new_high)
		return RK_SITE_OUTSIDE;
	uint64_t before = 0;
	for (uint64_t end = calls->count; before < end;) {
		uint64_t middle = (before + end) / 2;
		if (calls->list[middle].start <= address - calls->new_low)
			before = middle + 1;
		else
			end = middle;
	}
	return before ? calls->low + calls->list[before - 1].site : RK_SITE_OUTSIDE;
}

static inline struct rk_value_record **bucket_of(struct rk_value_thread *thread,
						 const struct rk_probe *probe, uint64_t key)
{
	uint64_t hash = (key ^ probe->function << 24) * UINT64_C(0x9e3779b97f4a7c15);
	return &thread->buckets[hash >> rk_settings.extra[RK_EXTRA_HASH_SHIFT]];
}

static inline struct rk_value_record *find(struct rk_value_thread *thread,
					   const struct rk_probe *probe, uint64_t key)
{
	struct rk_value_record *record = *bucket_of(thread, probe, key);
	while (record && (record->key != key || record->function != probe->function))
		record = record->next;
	return record;
}

// `all_sites` is NULL for the function's own record.
static struct rk_value_record *add(struct rk_value_thread *thread, const struct rk_probe *probe,
				   uint64_t key, struct rk_value_record *all_sites)
{
	struct rk_value_record **bucket = bucket_of(thread, probe, key);
	struct rk_value_record *record =
		allocate(thread, sizeof(*record) + probe->count * sizeof(struct rk_value_table));
	record->site = all_sites ? site_of(key) : RK_SITE_ALL;
	record->parameters = probe->parameters;
	record->all_sites = all_sites;
	record->key = key;
	record->next = *bucket;
	__atomic_store_n(&record->function, probe->function, __ATOMIC_RELEASE);
	__atomic_store_n(bucket, record, __ATOMIC_RELEASE);
	return record;
}

// No call has this return address, not even the first of a new stack, whose may be 0.
#define ALL_SITES_KEY UINT64_MAX

__attribute__((noinline)) static struct rk_value_record *
add_site(struct rk_value_thread *thread, const struct rk_probe *probe, uint64_t key)
{
	struct rk_value_record *all_sites = find(thread, probe, ALL_SITES_KEY);
	return add(thread, probe, key,
		   all_sites ? all_sites : add(thread, probe, ALL_SITES_KEY, NULL));
}

// Addresses in the binary change from run to run, unless they are taken back to the file's.
static uint64_t stable_address(uint64_t address)
{
	const struct rk_moved_calls *calls = rk_runtime_address(rk_settings.extra[RK_EXTRA_CALLS]);
	bool inside = linked(address) >= calls->low && linked(address) < calls->high;
	return inside ? linked(address) | RK_VALUE_IN_IMAGE : address;
}

void rk_note_values(const struct rk_probe_frame *frame)
{
	const struct rk_probe *probe =
		rk_runtime_address(rk_settings.extra[RK_EXTRA_PROBES] + frame->probe);
	struct rk_value_thread *thread = rk_runtime_extra();
	uint64_t key = frame->arguments[probe->count] & ~TAIL_CALL;
	if (linked(thread->tail.target) == probe->function) {
		key = thread->tail.site | TAIL_CALL;
		thread->tail.target = 0;
	}
	struct rk_value_record *site = find(thread, probe, key);
	if (!site)
		site = add_site(thread, probe, key);
	struct rk_value_record *all = site->all_sites;
	uint64_t all_calls = rk_add_own(&all->calls, 1) + 1,
		 site_calls = rk_add_own(&site->calls, 1) + 1;
	for (uint64_t i = 0; i < probe->count; i++) {
		const struct rk_probe_parameter *parameter = &probe->list[i];
		uint64_t value = frame->arguments[i] & parameter->mask;
		if (parameter->kind == RK_PROBE_TRUTH) {
			rk_table_note_bit(&all->tables[i], value != 0, all_calls);
			rk_table_note_bit(&site->tables[i], value != 0, site_calls);
			continue;
		}
		value = parameter->kind == RK_PROBE_ADDRESS
				? stable_address(value)
				: (value ^ parameter->sign) - parameter->sign;
		rk_table_note(&all->tables[i], value, all_calls);
		rk_table_note(&site->tables[i], value, site_calls);
	}
}
