#include "model/notes/notes.h"

uint64_t rk_note_key(const struct rk_notes *notes, const struct rk_note_function *function)
{
	return rk_record_key(notes->compiler, notes->units.data[function->unit].key, function->id,
			     function->hash);
}

uint64_t rk_note_shape(const struct rk_note_function *function)
{
	uint64_t hash = rk_pair(function->num_arcs, function->num_counters);
	for (uint32_t a = 0; a < function->num_arcs; a++)
		hash = rk_mix(hash, rk_pair(function->arcs[a].from, function->arcs[a].to));
	for (uint32_t c = 0; c < function->num_counters; c++)
		hash = rk_mix(hash,
			      rk_pair(function->counters[c].block, function->counters[c].arc));
	for (uint32_t s = 0; s < function->num_sites; s++)
		hash = rk_mix(hash, function->sites[s].watch);
	return hash;
}

static void renumber(struct rk_position *position, const uint32_t *files)
{
	if (position->file != RK_NONE)
		position->file = files[position->file];
}

static void renumber_files(struct rk_note_function *function, const uint32_t *files)
{
	for (uint32_t i = 0; i < function->num_ops; i++)
		renumber(&function->ops[i].position, files);
	for (uint32_t s = 0; s < function->num_scopes; s++) {
		renumber(&function->scopes[s].declared, files);
		renumber(&function->scopes[s].call, files);
	}
}

struct rk_error *rk_notes_join(struct rk_arena *arena, struct rk_notes *notes,
			       struct rk_notes *part)
{
	if (!part->functions.len && notes->units.len)
		return NULL;
	if (!notes->functions.len) {
		notes->compiler = part->compiler;
		notes->flags = part->flags;
		notes->version = part->version;
	}
	if (notes->compiler != part->compiler || notes->flags != part->flags)
		return rk_error_new("%s was instrumented by %s and %s by %s; one profile cannot "
				    "serve both",
				    rk_last(&notes->units)->source,
				    rk_counting_name(notes->compiler, notes->flags),
				    part->units.data->source,
				    rk_counting_name(part->compiler, part->flags));
	if (notes->version != part->version)
		return rk_error_new("%s and %s were compiled by different releases of the "
				    "compiler; one profile cannot serve both",
				    rk_last(&notes->units)->source, part->units.data->source);
	RK_SCRATCH scratch = {0};
	uint32_t *files = rk_arena_ids(&scratch, part->files.text.len);
	for (uint32_t file = 0; file < part->files.text.len; file++) {
		files[file] =
			rk_strings_add(arena, &notes->files, rk_str(part->files.text.data[file]));
		if (files[file] == notes->checksums.len)
			rk_push(arena, &notes->checksums,
				file < part->checksums.len ? part->checksums.data[file]
							   : rk_str(""));
	}
	rk_each (function, &part->functions) {
		if (rk_map_add(arena, &notes->by_key, rk_note_key(part, function),
			       notes->functions.len) != notes->functions.len)
			continue;
		renumber_files(function, files);
		rk_push(arena, &notes->functions, *function);
		rk_last(&notes->functions)->unit += notes->units.len;
	}
	rk_each (alias, &part->aliases)
		rk_push(arena, &notes->aliases, *alias);
	rk_each (unit, &part->units)
		rk_push(arena, &notes->units, *unit);
	return NULL;
}
