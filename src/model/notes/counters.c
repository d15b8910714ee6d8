#include "model/notes/counters.h"

uint64_t rk_record_key(enum rk_compiler compiler, const char *unit, uint64_t id, uint64_t hash)
{
	return rk_mix(rk_mix(compiler == RK_COMPILER_GCC ? rk_str_hash(rk_str(unit)) : 0, id),
		      hash);
}

const char *rk_record_symbol(struct rk_arena *arena, const struct rk_counter_record *record)
{
	if (!*record->name)
		return rk_format(arena, "function %u of %s", (uint32_t)record->id, record->unit);
	// The front end puts a colon between the two.
	const char *end = strrchr(record->name, ';') ?: strrchr(record->name, ':');
	return end && end[1] ? end + 1 : record->name;
}

const char *rk_unit_last_part(const char *unit)
{
	const char *part = unit + strlen(unit);
	while (part > unit && part[-1] != '/' && part[-1] != '#')
		part--;
	return part;
}

// Ever less of a record that two checkouts may spell differently. In gcc's, that is the folder of
// the unit, the checksum of the place, and the ident of a static function. In LLVM's, it is the
// folder in a static function's name.
enum strictness {
	SAME_SPELLING,
	SAME_FUNCTION,
	SAME_GRAPH,
	NUM_STRICTNESSES
};

static uint64_t pairing_key(enum rk_compiler compiler, const struct rk_counter_record *record,
			    enum strictness strictness)
{
	uint64_t key;
	if (strictness == SAME_SPELLING)
		key = rk_record_key(compiler, record->unit, record->id, record->hash);
	else if (compiler == RK_COMPILER_GCC)
		key = rk_record_key(compiler, rk_unit_last_part(record->unit),
				    strictness == SAME_FUNCTION ? record->id : 0,
				    rk_low(record->hash));
	else
		key = rk_mix(rk_str_hash(rk_str(rk_unit_last_part(record->name))), record->hash);
	return rk_mix(key, record->num_counters);
}

uint32_t *rk_records_pair(struct rk_arena *arena, const struct rk_counter_profile *from,
			  const struct rk_counter_profile *to)
{
	RK_SCRATCH scratch = {0};
	uint32_t *partner = rk_arena_ids(arena, from->records.len),
		 *next = rk_arena_ids(&scratch, to->records.len);
	bool *taken = rk_arena_array(&scratch, bool, to->records.len);
	for (enum strictness s = 0; s < NUM_STRICTNESSES; s++) {
		// Records with one key pair in their order.
		struct rk_map groups = {0};
		rk_ids first = {0}; // [group] of those that are still free
		for (uint32_t r = to->records.len; r--;) {
			if (taken[r])
				continue;
			uint32_t group =
				rk_map_number(&scratch, &groups,
					      pairing_key(to->compiler, &to->records.data[r], s));
			if (group == first.len)
				rk_push(&scratch, &first, RK_NONE);
			next[r] = first.data[group];
			first.data[group] = r;
		}
		for (uint32_t r = 0; r < from->records.len; r++) {
			if (partner[r] != RK_NONE)
				continue;
			uint32_t group = rk_map_get(
				&groups, pairing_key(to->compiler, &from->records.data[r], s));
			if (group >= first.len || first.data[group] == RK_NONE)
				continue;
			partner[r] = first.data[group];
			taken[partner[r]] = true;
			first.data[group] = next[partner[r]];
		}
	}
	return partner;
}

double rk_record_weight(const struct rk_counter_record *record)
{
	double weight = 0;
	for (uint32_t c = 0; c < record->num_counters; c++)
		weight += (double)record->counters[c];
	return weight;
}

static int by_value(const void *left, const void *right)
{
	const struct rk_seen *a = left, *b = right;
	return RK_COMPARE(a->value, b->value);
}

static int by_count(const void *left, const void *right)
{
	const struct rk_seen *a = left, *b = right;
	return a->count != b->count ? RK_COMPARE(b->count, a->count) : by_value(a, b);
}

// The others have a fixed number of pairs.
static bool lists_values(const struct rk_watched *site)
{
	return site->watch <= RK_WATCH_COMMON;
}

void rk_watched_normalize(struct rk_watched *site)
{
	if (!lists_values(site))
		return;
	rk_vec_sort(&site->seen, by_value);
	uint32_t kept = 0;
	rk_each (seen, &site->seen) {
		struct rk_seen *last = kept ? &site->seen.data[kept - 1] : NULL;
		if (last && last->value == seen->value)
			last->count = rk_count_add(last->count, seen->count);
		else if (seen->count)
			site->seen.data[kept++] = *seen;
	}
	site->seen.len = kept;
	rk_vec_sort(&site->seen, by_count);
}

static uint64_t times(uint64_t count, uint64_t factor)
{
	return (uint64_t)RK_MIN((unsigned __int128)count * factor, RK_COUNT_MAX);
}

static void multiply(struct rk_counter_record *record, uint64_t factor)
{
	for (uint32_t c = 0; c < record->num_counters; c++)
		record->counters[c] = times(record->counters[c], factor);
	record->largest = times(record->largest, factor);
	for (uint32_t s = 0; s < record->num_sites; s++) {
		struct rk_watched *site = &record->sites[s];
		site->total = times(site->total, factor);
		rk_each (seen, &site->seen) {
			seen->value *= site->watch == RK_WATCH_AVERAGE ? factor : 1;
			seen->count = times(seen->count, factor);
		}
	}
}

struct rk_counter_record rk_record_copy(struct rk_arena *arena,
					const struct rk_counter_record *record)
{
	struct rk_counter_record copy = *record;
	copy.unit = rk_str_dup(arena, rk_str(record->unit));
	copy.name = rk_str_dup(arena, rk_str(record->name));
	copy.counters = rk_arena_clone(arena, record->counters, record->num_counters);
	copy.sites = rk_arena_clone(arena, record->sites, record->num_sites);
	for (uint32_t s = 0; s < copy.num_sites; s++)
		rk_vec_keep(arena, &copy.sites[s].seen);
	return copy;
}

static void add_site(struct rk_arena *arena, struct rk_watched *sum, const struct rk_watched *part)
{
	sum->total = rk_count_add(sum->total, part->total);
	for (uint32_t k = 0; k < part->seen.len; k++) {
		struct rk_seen more = part->seen.data[k];
		if (lists_values(sum) || k >= sum->seen.len) {
			rk_push(arena, &sum->seen, more);
			continue;
		}
		struct rk_seen *seen = &sum->seen.data[k];
		seen->count = rk_count_add(seen->count, more.count);
		if (sum->watch == RK_WATCH_AVERAGE)
			seen->value += more.value;
		else if (sum->watch == RK_WATCH_BITS)
			seen->value |= more.value;
		else if (sum->watch == RK_WATCH_ORDER && more.value)
			seen->value = seen->value ? RK_MIN(seen->value, more.value) : more.value;
	}
	rk_watched_normalize(sum);
}

static bool same_sites(const struct rk_counter_record *a, const struct rk_counter_record *b)
{
	bool same = a->num_sites == b->num_sites;
	for (uint32_t s = 0; same && s < a->num_sites; s++)
		same = a->sites[s].watch == b->sites[s].watch;
	return same;
}

static void add_record(struct rk_arena *arena, struct rk_counter_record *sum,
		       const struct rk_counter_record *part)
{
	bool was_empty = rk_record_weight(sum) == 0;
	for (uint32_t c = 0; c < sum->num_counters; c++)
		sum->counters[c] = rk_count_add(sum->counters[c], part->counters[c]);
	sum->runs += part->runs;
	sum->largest = rk_count_add(sum->largest, part->largest);
	if (same_sites(sum, part)) {
		for (uint32_t s = 0; s < sum->num_sites; s++)
			add_site(arena, &sum->sites[s], &part->sites[s]);
	} else if (was_empty) {
		sum->num_sites = part->num_sites;
		sum->sites = part->sites;
	} else if (rk_record_weight(part) > 0 && sum->unit[0]) {
		// gcc refuses values that do not add up to their block's count.
		sum->num_sites = 0;
	}
}

const char *rk_counting_name(enum rk_compiler compiler, uint32_t flags)
{
	if (compiler == RK_COMPILER_GCC)
		return "gcc's -fprofile-generate";
	if (!(flags & RK_COUNTING_IR))
		return "clang's -fprofile-instr-generate";
	if (flags & RK_COUNTING_LOOP_ENTRIES)
		return flags & RK_COUNTING_ENTRY_FIRST
			       ? "LLVM's -pgo-instrument-entry and -pgo-instrument-loop-entries"
			       : "LLVM's -pgo-instrument-loop-entries";
	return flags & RK_COUNTING_ENTRY_FIRST ? "LLVM's -pgo-instrument-entry"
					       : "LLVM's -fprofile-generate";
}

struct rk_error *rk_counters_require_alike(const struct rk_counter_profile *a,
					   const struct rk_counter_profile *b)
{
	if (a->compiler != b->compiler || a->flags != b->flags)
		return rk_error_new("%s comes from %s and %s from %s, which do not mix; merge each "
				    "kind on its own",
				    a->path, rk_counting_name(a->compiler, a->flags), b->path,
				    rk_counting_name(b->compiler, b->flags));
	if (a->compiler == RK_COMPILER_GCC && a->version != b->version)
		return rk_error_new("%s and %s come from different releases of gcc; carry one of "
				    "them to the other's build first",
				    a->path, b->path);
	return NULL;
}

struct rk_error *rk_counters_add(struct rk_arena *arena, struct rk_counter_profile *sum,
				 const struct rk_counter_profile *part, uint64_t weight)
{
	if (!sum->path)
		*sum = (struct rk_counter_profile){rk_str_dup(arena, rk_str(part->path)),
						   part->compiler, part->flags,
						   .version = part->version};
	RK_TRY(rk_counters_require_alike(sum, part));
	sum->version = RK_MAX(sum->version, part->version);
	if (!sum->other_keys.len)
		sum->other_keys = part->other_keys;
	sum->runs += part->runs;
	sum->dropped += part->dropped;
	RK_SCRATCH scratch = {0};
	struct rk_map by_key = {0};
	rk_each (record, &sum->records)
		rk_map_add(&scratch, &by_key,
			   rk_record_key(sum->compiler, record->unit, record->id, record->hash),
			   (uint32_t)(record - sum->records.data));
	rk_each (record, &part->records) {
		struct rk_counter_record more = rk_record_copy(arena, record);
		multiply(&more, weight);
		uint32_t r = rk_map_add(&scratch, &by_key,
					rk_record_key(sum->compiler, more.unit, more.id, more.hash),
					sum->records.len);
		if (r == sum->records.len)
			rk_push(arena, &sum->records, more);
		else if (sum->records.data[r].num_counters == more.num_counters)
			add_record(arena, &sum->records.data[r], &more);
		else
			return rk_error_new(
				"%s has another number of counters for %s than %s; they "
				"are not of the same build",
				part->path, *more.name ? more.name : more.unit, sum->path);
	}
	return NULL;
}
