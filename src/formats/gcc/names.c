#include "formats/gcc/names.h"

#include "base/file.h"
#include "base/folder.h"

const char *rk_gcda_name(struct rk_arena *arena, const char *directory, const char *output,
			 const char *prefix)
{
	if (*output == '/')
		return rk_format(arena, "%s.gcda", rk_path_join(arena, "/", output) + 1);
	const char *path = rk_format(arena, "%s/%s.gcda", directory, output);
	if (prefix && !rk_str_starts(rk_str(path), prefix))
		prefix = rk_path_real(arena, NULL, prefix);
	if (prefix && rk_str_starts(rk_str(path), prefix))
		path += strlen(prefix) + strspn(path + strlen(prefix), "/");
	char *name = rk_arena_array(arena, char, strlen(path) + 1), *end = name;
	for (const char *at = path; *at; at++) {
		bool goes_up = (at == path || at[-1] == '/') && strncmp(at, "../", 3) == 0;
		*end++ = (char)(goes_up ? '^' : *at == '/' ? '#' : *at);
		at += goes_up;
	}
	return name;
}

const char *rk_gcda_name_of_notes(struct rk_arena *arena, const char *directory, const char *root,
				  const char *path)
{
	const char *inside = rk_path_inside(rk_path_real(arena, NULL, directory),
					    rk_path_real(arena, NULL, path));
	struct rk_str output = rk_str(inside ? inside : path + strlen(root) + 1);
	output.len -= strlen(".gcno");
	return rk_gcda_name(arena, directory, rk_str_dup(arena, output), NULL);
}

// The indices of one unit's functions or records.
struct members {
	const uint32_t *item;
	uint32_t count;
};

static struct members members_of(const struct rk_groups *groups, uint32_t group)
{
	return (struct members){groups->item + groups->first[group], rk_group_size(groups, group)};
}

struct adoption {
	struct rk_arena *scratch;
	const struct rk_notes *notes;
	struct rk_counter_profile *profile;
	struct rk_strings keys; // of the profile's units
	struct rk_groups functions, records;
	struct rk_map renamed; // from an ident in the profile to that in the notes
};

static bool is_separator(char c)
{
	return c == '/' || c == '#';
}

// Ranks a pair of keys by their endings. Each whole part that they share counts.
static uint32_t shared_parts(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b);
	uint32_t parts = 0;
	for (;; i--, j--) {
		bool both_end = (!i || is_separator(a[i - 1])) && (!j || is_separator(b[j - 1]));
		parts += both_end;
		if (!i || !j || (!both_end && a[i - 1] != b[j - 1]))
			return parts + (!i && !j);
	}
}

static uint64_t hash_last_part(const char *key)
{
	return rk_str_hash(rk_str(rk_unit_last_part(key)));
}

static uint64_t copy_key(const char *unit, uint64_t id)
{
	return rk_mix(hash_last_part(unit), id);
}

static bool has_same_graph(const struct rk_note_function *function,
			   const struct rk_counter_record *record)
{
	return rk_low(function->hash) == rk_low(record->hash) &&
	       function->num_counters == record->num_counters;
}

static void take_name(struct adoption *adoption, const struct rk_note_function *function,
		      struct rk_counter_record *record)
{
	rk_map_add(adoption->scratch, &adoption->renamed, record->id, (uint32_t)function->id);
	record->id = function->id;
	record->hash = function->hash;
}

static void mark_borrowed(struct rk_counter_profile *profile, struct members records,
			  const struct rk_note_unit *unit)
{
	RK_SCRATCH scratch = {0};
	struct rk_map by_ident = {0};
	for (uint32_t i = 0; i < unit->borrowed.len; i++)
		rk_map_add(&scratch, &by_ident, unit->borrowed.data[i].id, i);
	for (uint32_t r = 0; r < records.count; r++) {
		struct rk_counter_record *record = &profile->records.data[records.item[r]];
		uint32_t at = rk_map_get(&by_ident, record->id);
		record->digest = at == RK_NONE ? 0 : unit->borrowed.data[at].digest;
	}
}

// Both files list a unit's functions in the same order. So where a static function has another
// ident, the next record of the same graph is its own.
static void adopt_unit(struct adoption *adoption, uint32_t unit, uint32_t key)
{
	RK_SCRATCH scratch = {0};
	struct members functions = members_of(&adoption->functions, unit),
		       records = members_of(&adoption->records, key);
	struct rk_map by_ident = {0};
	for (uint32_t i = 0; i < functions.count; i++)
		rk_map_add(&scratch, &by_ident,
			   adoption->notes->functions.data[functions.item[i]].id, i);
	uint32_t next = 0;
	bool is_spelled_alike = true;
	for (uint32_t r = 0; r < records.count; r++) {
		struct rk_counter_record *record =
			&adoption->profile->records.data[records.item[r]];
		record->unit = adoption->notes->units.data[unit].key;
		uint32_t named = rk_map_get(&by_ident, record->id),
			 at = named == RK_NONE ? next : named;
		if (at == functions.count)
			continue;
		const struct rk_note_function *function =
			&adoption->notes->functions.data[functions.item[at]];
		bool fits = has_same_graph(function, record) &&
			    (named != RK_NONE || function->is_local);
		is_spelled_alike &= !fits || function->hash == record->hash;
		if (fits)
			take_name(adoption, function, record);
		if (fits || named != RK_NONE)
			next = at + 1;
	}
	if (is_spelled_alike)
		mark_borrowed(adoption->profile, records, &adoption->notes->units.data[unit]);
}

uint32_t *rk_gcda_pair_units(struct rk_arena *scratch, const struct rk_notes *notes,
			     const struct rk_strings *keys)
{
	struct rk_map endings = {0};
	uint32_t *ending = rk_arena_ids(scratch, notes->units.len);
	for (uint32_t u = 0; u < notes->units.len; u++)
		ending[u] =
			rk_map_number(scratch, &endings, hash_last_part(notes->units.data[u].key));
	struct rk_groups namesakes =
		rk_group_by(scratch, ending, sizeof(*ending), notes->units.len, endings.len);
	uint64_t *best =
		rk_arena_array(scratch, uint64_t, notes->units.len); // shared parts and key
	for (uint32_t key = 0; key < keys->text.len; key++) {
		const char *name = keys->text.data[key];
		uint32_t group = rk_map_get(&endings, hash_last_part(name));
		struct members units =
			group == RK_NONE ? (struct members){0} : members_of(&namesakes, group);
		uint64_t choice = 0;
		for (uint32_t i = 0; i < units.count; i++) {
			uint64_t rank =
				rk_pair(shared_parts(name, notes->units.data[units.item[i]].key),
					units.item[i]);
			choice = RK_MAX(choice, rank);
		}
		// A lone file goes with a lone unit, whatever it is called.
		if (notes->units.len == 1 && keys->text.len == 1)
			choice = rk_pair(1, 0);
		if (choice && rk_high(choice) > rk_high(best[rk_low(choice)]))
			best[rk_low(choice)] = rk_pair(rk_high(choice), key);
	}
	uint32_t *partners = rk_arena_ids(scratch, notes->units.len);
	for (uint32_t u = 0; u < notes->units.len; u++)
		if (best[u])
			partners[u] = rk_low(best[u]);
	return partners;
}

static void rename_callees(const struct rk_map *renamed, struct rk_watched *site)
{
	rk_each (seen, &site->seen) {
		uint32_t ident = rk_map_get(renamed, seen->value);
		seen->value = ident == RK_NONE ? seen->value : ident;
	}
}

void rk_gcda_adopt(const struct rk_notes *notes, struct rk_counter_profile *profile)
{
	RK_SCRATCH scratch = {0};
	struct adoption adoption = {&scratch, notes, .profile = profile};
	uint32_t *key = rk_arena_ids(&scratch, profile->records.len);
	for (uint32_t r = 0; r < profile->records.len; r++)
		key[r] = rk_strings_add(&scratch, &adoption.keys,
					rk_str(profile->records.data[r].unit));
	adoption.records = rk_group_by(&scratch, key, sizeof(*key), profile->records.len,
				       adoption.keys.text.len);
	adoption.functions =
		rk_group_by(&scratch, &notes->functions.data->unit, sizeof(*notes->functions.data),
			    notes->functions.len, notes->units.len);
	const uint32_t *partners = rk_gcda_pair_units(&scratch, notes, &adoption.keys);
	for (uint32_t u = 0; u < notes->units.len; u++)
		if (partners[u] != RK_NONE)
			adopt_unit(&adoption, u, partners[u]);
	rk_each (record, &profile->records)
		for (uint32_t s = 0; s < record->num_sites; s++)
			if (record->sites[s].watch == RK_WATCH_CALLEE)
				rename_callees(&adoption.renamed, &record->sites[s]);
}

void rk_gcda_keep_borrowed(struct rk_arena *arena, const struct rk_counter_profile *old,
			   const struct rk_notes *notes, struct rk_counter_profile *new)
{
	RK_SCRATCH scratch = {0};
	struct rk_map kinds = {0};
	uint32_t *kind = rk_arena_ids(&scratch, old->records.len);
	for (uint32_t r = 0; r < old->records.len; r++) {
		const struct rk_counter_record *record = &old->records.data[r];
		if (record->digest)
			kind[r] = rk_map_number(
				&scratch, &kinds,
				rk_mix(copy_key(record->unit, record->id), record->digest));
	}
	struct rk_groups alike =
		rk_group_by(&scratch, kind, sizeof(*kind), old->records.len, kinds.len);
	rk_each (unit, &notes->units)
		rk_each (borrowed, &unit->borrowed) {
			uint32_t group =
				rk_map_get(&kinds, rk_mix(copy_key(unit->key, borrowed->id),
							  borrowed->digest));
			if (group == RK_NONE)
				continue;
			struct members records = members_of(&alike, group);
			uint64_t best = 0;
			for (uint32_t i = 0; i < records.count; i++) {
				uint64_t rank = rk_pair(
					shared_parts(old->records.data[records.item[i]].unit,
						     unit->key),
					records.item[i]);
				best = RK_MAX(best, rank);
			}
			rk_push(arena, &new->records,
				rk_record_copy(arena, &old->records.data[rk_low(best)]));
			rk_last(&new->records)->unit = unit->key;
		}
}

void rk_gcda_add_other_keys(struct rk_arena *arena, const struct rk_notes *notes,
			    struct rk_counter_profile *profile)
{
	rk_each (unit, &notes->units)
		if (unit->other_key)
			rk_push(arena, &profile->other_keys,
				(struct rk_other_key){unit->key, unit->other_key});
}
