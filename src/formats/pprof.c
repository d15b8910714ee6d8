// Reads a CPU profile as plain samples. Of each stack only the innermost address counts, and its
// mapping turns that into an offset in a file with a build id. Names and lines are not needed.
#include "formats/pprof.h"

#include "base/cursor.h"
#include "model/modules.h"

#include <ctype.h>
#include <inttypes.h>
#include <pprof.pb-c.h>

#define MAX_BYTES ((size_t)1 << 28)  // decompressed
#define MAX_MEMORY ((size_t)4 << 30) // bytes of unpacked messages

// How a protocol buffer says what follows, in the low bits of a field's tag.
enum {
	WIRE_BITS = 3,
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2
};

enum {
	FIELD_MEASURE = 1,
	FIELD_PERIOD_MEASURE = 11,
	LAST_FIELD = 31,
	FIELD_KIND = 1,
	MOST_MEASURE_BYTES = 22,
};

struct reader {
	struct rk_arena *arena, *scratch;
	const Pprof__Profile *profile;
	struct rk_records *out;
	struct rk_map mappings, locations, index; // the first two by id
	uint32_t *names;			  // [mapping]
	size_t measure;
	int64_t period; // by which its values are divided
};

// There is no magic number. But fields lead from one to the next, and a measure starts with a
// byte that no text has.
static bool detect(struct rk_str bytes)
{
	for (struct rk_cursor in = rk_cursor(bytes); rk_cursor_left(&in);) {
		uint64_t tag = rk_cursor_uleb(&in), value = rk_cursor_uleb(&in);
		uint64_t field = tag >> WIRE_BITS, wire = tag % (1 << WIRE_BITS);
		if (!field || field > LAST_FIELD || (wire != WIRE_NUMBER && wire != WIRE_BYTES))
			return false;
		struct rk_str content = rk_cursor_bytes(&in, wire == WIRE_BYTES ? value : 0);
		if (field == FIELD_MEASURE || field == FIELD_PERIOD_MEASURE)
			return content.len && content.len <= MOST_MEASURE_BYTES &&
			       content.data[0] == (FIELD_KIND << WIRE_BITS | WIRE_NUMBER);
	}
	return false;
}

struct budget {
	struct rk_arena *arena;
	size_t used;
};

static void *allocate(void *context, size_t size)
{
	struct budget *budget = context;
	budget->used += RK_MIN(size, MAX_MEMORY);
	return budget->used < MAX_MEMORY ? rk_arena_take(budget->arena, size + 1, 1) : NULL;
}

static void keep(void *context, void *memory)
{
	(void)context;
	(void)memory;
}

static bool is_text(const Pprof__Profile *profile, int64_t index)
{
	return (uint64_t)index < profile->n_strings;
}

static bool has_all_texts(const Pprof__Profile *profile)
{
	bool has = profile->n_strings && !*profile->strings[0] &&
		   (!profile->period_measure || is_text(profile, profile->period_measure->kind));
	for (size_t i = 0; i < profile->n_measures; i++)
		has &= is_text(profile, profile->measures[i]->kind) &&
		       is_text(profile, profile->measures[i]->unit);
	for (size_t i = 0; i < profile->n_mappings; i++)
		has &= is_text(profile, profile->mappings[i]->path) &&
		       is_text(profile, profile->mappings[i]->build_id);
	return has;
}

// As perf would name the event, if it tells how often code runs; otherwise NULL.
static const char *event_of(const char *kind)
{
	static const char *const events[] = {"cpu-clock", "task-clock", "cycles",
					     RK_PPROF_INSTRUCTIONS};
	for (size_t i = 0; i < RK_LENGTH(events); i++)
		if (strstr(kind, events[i]))
			return events[i];
	return strcasecmp(kind, "cpu") == 0 ? events[0] : NULL;
}

// A count of samples is best, such as Go's "samples" or "cycles_sample" from perf. Time will do.
static struct rk_error *choose_measure(struct reader *r)
{
	const Pprof__Profile *profile = r->profile;
	const char *sampled =
		profile->period_measure ? profile->strings[profile->period_measure->kind] : "";
	bool is_timed = false;
	for (size_t i = 0; i < profile->n_measures && (!r->out->event || is_timed); i++) {
		const char *kind = profile->strings[profile->measures[i]->kind];
		const char *event = !rk_str_starts(rk_str(kind), "sample") ? event_of(kind)
				    : *sampled				   ? event_of(sampled)
									   : event_of("cpu");
		if (!event)
			continue;
		is_timed = strstr(profile->strings[profile->measures[i]->unit], "seconds");
		r->out->event = event;
		r->measure = i;
	}
	if (!r->out->event)
		return rk_error_new("it measures %s, not CPU time; give a CPU profile",
				    *sampled ? sampled
				    : profile->n_measures
					    ? profile->strings[profile->measures[0]->kind]
					    : "nothing");
	r->period = is_timed && profile->period > 0 ? profile->period : 1;
	return NULL;
}

// Go may give an id of its own making, which no linker's note holds.
static const char *gnu_build_id(struct rk_arena *arena, const char *text)
{
	char *id = rk_str_dup(arena, rk_str(text));
	for (char *digit = id; *digit; digit++)
		*digit = (char)tolower((unsigned char)*digit);
	return id[strspn(id, "0123456789abcdef")] ? "" : id;
}

// A mapping that starts at 0 is a stand-in, and profilers that normalize addresses leave them
// outside theirs. Such addresses are as the file was linked.
static bool is_loaded_address(const Pprof__Mapping *mapping, uint64_t address)
{
	return (mapping->start || mapping->file_offset) && address >= mapping->start &&
	       address < mapping->end;
}

static uint32_t name_of(struct reader *r, uint32_t m, bool at_offsets)
{
	uint32_t *name = &r->names[2 * m + at_offsets];
	if (*name != RK_NONE)
		return *name;
	const char *path = r->profile->strings[r->profile->mappings[m]->path];
	struct rk_profiled module = {
		rk_path_base(path),
		{gnu_build_id(r->scratch, r->profile->strings[r->profile->mappings[m]->build_id]),
		 0},
		.at_offsets = at_offsets};
	if (!*module.name)
		module.name = module.build.id;
	bool is_file = *module.name && *path != '[' && !rk_str_starts(rk_str(path), "//");
	return *name = rk_strings_add(
		       r->arena, &r->out->names,
		       rk_str(is_file ? rk_profiled_label(r->scratch, &module) : RK_OUTSIDE));
}

static struct rk_error *add_sample(struct reader *r, const Pprof__Sample *sample)
{
	const Pprof__Profile *profile = r->profile;
	if (sample->n_values != profile->n_measures)
		return rk_error_new("it has %zu values for %zu measures", sample->n_values,
				    profile->n_measures);
	int64_t value = sample->values[r->measure];
	if (value < 0)
		return rk_error_new("its value is negative, as in the difference of two profiles");
	if (!value || !sample->n_stack)
		return NULL;
	uint32_t l = rk_map_get(&r->locations, sample->stack[0]);
	if (l == RK_NONE)
		return rk_error_new("its location %" PRIu64 " is missing", sample->stack[0]);
	const Pprof__Location *location = profile->locations[l];
	uint32_t m = rk_map_get(&r->mappings, location->mapping);
	if (m == RK_NONE && location->mapping)
		return rk_error_new("its mapping %" PRIu64 " is missing", location->mapping);
	if (!location->address)
		return NULL;
	struct rk_record record = {
		.count = r->period == 1
				 ? (uint64_t)value
				 : RK_MAX(rk_count_round((double)value / (double)r->period), 1)};
	if (m == RK_NONE) {
		record.from.name =
			rk_strings_add(r->arena, &r->out->names, rk_str(RK_RUN_TIME_ADDRESS));
		record.from.offset = location->address;
	} else {
		const Pprof__Mapping *mapping = profile->mappings[m];
		bool loaded = is_loaded_address(mapping, location->address);
		record.from.name = name_of(r, m, loaded);
		record.from.offset =
			location->address - (loaded ? mapping->start - mapping->file_offset : 0);
	}
	rk_record_tally(r->arena, &r->out->list, &r->index, &record);
	return NULL;
}

static struct rk_error *parse(struct rk_arena *arena, struct rk_str bytes, struct rk_records *out)
{
	RK_SCRATCH scratch = {0};
	struct budget budget = {&scratch, 0};
	ProtobufCAllocator allocator = {allocate, keep, &budget};
	const Pprof__Profile *profile =
		bytes.len > MAX_BYTES ? NULL
				      : pprof__profile__unpack(&allocator, bytes.len,
							       (const uint8_t *)bytes.data);
	if (bytes.len > MAX_BYTES || budget.used >= MAX_MEMORY)
		return rk_error_new("a pprof profile is limited to 256 MiB, and 4 GiB once it is "
				    "unpacked; give it in parts");
	if (!profile || !has_all_texts(profile))
		return rk_error_new("the pprof profile is cut or damaged; copy it again");
	struct reader r = {arena, &scratch, profile, out,
			   .names = rk_arena_ids(&scratch, 2 * profile->n_mappings)};
	RK_TRY(choose_measure(&r));
	for (uint32_t i = 0; i < profile->n_mappings; i++)
		rk_map_add(&scratch, &r.mappings, profile->mappings[i]->id, i);
	for (uint32_t i = 0; i < profile->n_locations; i++)
		rk_map_add(&scratch, &r.locations, profile->locations[i]->id, i);
	for (size_t i = 0; i < profile->n_samples; i++)
		RK_TRY(rk_error_wrap(add_sample(&r, profile->samples[i]), "cannot use sample %zu",
				     i + 1));
	if (profile->n_samples && !out->list.len)
		return rk_error_new(
			"its samples have no addresses, so they cannot be put on code; "
			"give the profile as it was before it was symbolized and stored");
	return NULL;
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	out->model = RK_MODEL_RECORDS;
	out->records =
		(struct rk_records){.path = out->path, .placing = RK_AT_ADDRESSES, .samples = true};
	return rk_error_wrap(parse(&out->arena, bytes, &out->records), "%s", out->path);
}

const struct rk_file_format rk_pprof = {"pprof",
					"a pprof profile",
					"for pprof, and the viewers that read its files",
					RK_MODEL_FLOW,
					.detect = detect,
					.read = read_profile,
					.write = rk_pprof_write};
