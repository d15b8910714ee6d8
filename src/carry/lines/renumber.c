// Works out the new names of C++ lambdas, and of what was made for them, from the sources alone.
// Compilers number a function's lambdas in the order of the text. So the lambdas of the old and the
// new definition are listed, and pair by where their lines went:
//
//	_ZZ5setupvENKUljE_clEj		the first of setup's		"UljE_" is 0, "UljE0_" is 1
//	_ZZ5setupvENKUljE0_clEj		the same, now the second	clang writes "3$_0", "3$_1"
//
// A number is changed only if it is the one that the old text predicts. Lambdas that macros make,
// or a compiler that counts otherwise, defeat that. Such a name stays as it is if the function's
// lambdas are as they were. If they are not, it might now be another's, so its counts are lost.
#include "carry/lines/steps.h"

#include <stdlib.h>

enum {
	FIRST_GCC_BY_TYPE = 13, // its major version
};

bool rk_numbers_by_type(const struct rk_program *program, bool is_gcc)
{
	const struct rk_binary *binary = rk_binary_of(program);
	if (!binary)
		return !is_gcc || program->builder.gcc >= FIRST_GCC_BY_TYPE;
	// Each compiler leaves a string such as "GCC: (Debian 12.2.0-14) 12.2.0".
	const struct rk_section *comment = rk_elf_section(&binary->elf, ".comment");
	struct rk_str rest = comment ? comment->bytes : rk_str("");
	for (const char *at; is_gcc && rest.len && (at = memmem(rest.data, rest.len, ") ", 2));) {
		rest = rk_str_skip(rest, (size_t)(at + 2 - rest.data));
		uint64_t major;
		if (rk_str_to_number(rk_str_head(rest, 2), 10, &major) &&
		    major >= FIRST_GCC_BY_TYPE)
			return true;
	}
	return !is_gcc;
}

// Each line of an old lambda votes for the new lambda that holds its partner, with its length.
// First lines are often alike, so the others count for more.
static uint32_t find_partner(const struct rk_definitions *d, uint32_t file, uint32_t new_file,
			     const struct rk_lambda_moves *found, uint32_t old)
{
	RK_SCRATCH scratch = {0};
	const struct rk_lambda *lambda = &found->old.data[old];
	size_t *votes = rk_arena_array(&scratch, size_t, found->new.len);
	uint32_t best = RK_NONE,
		 parent = lambda->parent == RK_NONE ? RK_NONE : found->partner[lambda->parent];
	for (uint32_t number = lambda->first; number <= lambda->last; number++) {
		uint64_t line = rk_pair(file, number),
			 partner = rk_line_partner(&d->lines->old, line);
		uint32_t new = partner &&rk_high(partner) == new_file
				       ? rk_lambda_at(&found->new, rk_low(partner))
				       : RK_NONE;
		while (new != RK_NONE && found->new.data[new].parent != parent)
			new = found->new.data[new].parent;
		if (new == RK_NONE)
			continue;
		char buffer[80];
		bool is_edge = number == lambda->first || number == lambda->last;
		votes[new] += rk_text_squeeze(rk_line_text(&d->lines->old, line), buffer,
					      is_edge ? 1 : sizeof(buffer))
				      .len;
		best = best == RK_NONE || votes[new] > votes[best] ? new : best;
	}
	// Two edges alone are not enough for a lambda that had lines between them.
	bool had_more = lambda->last > lambda->first + 1;
	return best != RK_NONE && had_more && votes[best] <= 2 && found->old.len > found->new.len
		       ? RK_NONE
		       : best;
}

// NULL if the definition has no partner.
static const struct rk_lambda_moves *lambdas_of(struct rk_moves *moves, uint32_t definition)
{
	struct rk_definitions *d = &moves->definitions;
	if (definition == RK_NONE || rk_definitions_seek(d, definition) == RK_NONE)
		return NULL;
	uint32_t id = rk_map_number(moves->arena, &moves->lambda_ids, definition);
	if (id < moves->lambdas.len)
		return moves->lambdas.data[id];
	const struct rk_placed_definition *from = &d->old.list.data[definition],
					  *to = &d->new.list.data[from->partner];
	struct rk_lambda_moves *found = rk_arena_new(moves->arena, struct rk_lambda_moves);
	found->old =
		rk_lambdas_find(moves->arena, &d->lines->old.files[from->file].text, &from->text);
	found->new = rk_lambdas_find(moves->arena, &d->lines->new.files[to->file].text, &to->text);
	found->partner = rk_arena_ids(moves->arena, found->old.len);
	for (uint32_t k = 0; k < found->old.len; k++)
		found->partner[k] = find_partner(d, from->file, to->file, found, k);
	rk_push(moves->arena, &moves->lambdas, found);
	return found;
}

// Where a mangled name spells a lambda's number.
struct numeral {
	size_t start, end;
	uint32_t number;
	bool is_local; // clang's "$_", with the length before it
};

// The first one from `from` on. The parameter types after "Ul" end in "E", the number less 1, "_".
static bool find_numeral(const char *name, size_t from, struct numeral *out)
{
	const char *local = strstr(name + from, "$_"), *at = strstr(name + from, "Ul");
	if (local && local > name && (!at || local < at)) {
		size_t digits = (size_t)(local[-1] - '0') - strlen("$_");
		uint64_t number;
		if (digits > strlen(local + 2) ||
		    !rk_str_to_number((struct rk_str){local + 2, digits}, 10, &number))
			return false;
		*out = (struct numeral){(size_t)(local - 1 - name),
					(size_t)(local + 2 - name) + digits, (uint32_t)number,
					true};
		return true;
	}
	while (at && (at = strchr(at, 'E'))) {
		size_t digits = strspn(++at, "0123456789");
		if (at[digits] != '_')
			continue;
		*out = (struct numeral){(size_t)(at - name), (size_t)(at - name) + digits,
					digits ? (uint32_t)strtoul(at, NULL, 10) + 1 : 0, false};
		return true;
	}
	return false;
}

static const char *spell_number(struct rk_arena *arena, const struct numeral *numeral,
				uint32_t number)
{
	if (!numeral->is_local)
		return number ? rk_format(arena, "%u", number - 1) : "";
	const char *word = rk_format(arena, "$_%u", number);
	return rk_format(arena, "%zu%s", strlen(word), word);
}

// A name that is being rewritten. Numerals are sought in the old spelling, and each changes once.
struct spelling {
	const char *old;
	RK_VEC(struct numeral) changes; // with their new numbers
	bool gone;
	bool predicted; // the old text explains one of its numbers
	bool at_risk;	// it does not explain one, and the lambdas there have changed
};

static bool lambdas_changed(const struct rk_lambda_moves *found)
{
	bool changed = found->old.len != found->new.len;
	for (uint32_t k = 0; k < found->old.len; k++)
		changed |= found->partner[k] != k;
	return changed;
}

// Follows the numerals of a lambda and of those around it. Returns where the next may start, or
// SIZE_MAX if the name does not spell this lambda.
static size_t renumber(struct rk_arena *arena, const struct rk_moves *moves,
		       const struct rk_lambda_moves *found, uint32_t old, size_t from,
		       struct spelling *name)
{
	const struct rk_lambda *lambda = &found->old.data[old];
	if (lambda->parent != RK_NONE)
		from = renumber(arena, moves, found, lambda->parent, from, name);
	struct numeral numeral;
	if (from == SIZE_MAX || !find_numeral(name->old, from, &numeral))
		return SIZE_MAX;
	bool by_type = moves->numbers_by_type && !numeral.is_local;
	if (numeral.number != (by_type ? lambda->rank_by_type : lambda->rank)) {
		name->at_risk |= lambdas_changed(found);
		return SIZE_MAX;
	}
	name->predicted = true;
	if (found->partner[old] == RK_NONE) {
		name->gone = true;
		return numeral.end;
	}
	lambda = &found->new.data[found->partner[old]];
	numeral.number = by_type ? lambda->rank_by_type : lambda->rank;
	bool known = false;
	rk_each (change, &name->changes)
		known |= change->start == numeral.start;
	if (!known)
		rk_push(arena, &name->changes, numeral);
	return numeral.end;
}

// If an old line is in a lambda, renumbers that wherever the name spells it. Returns the line that
// is as far from the new lambda's start.
static uint64_t follow_lambda(struct rk_arena *arena, struct rk_moves *moves, uint64_t line,
			      struct spelling *name, bool *is_lambda)
{
	const struct rk_definitions *d = &moves->definitions;
	uint32_t definition =
		rk_line_has_text(&d->lines->old, line) ? rk_definition_at(&d->old, line) : RK_NONE;
	const struct rk_lambda_moves *found = lambdas_of(moves, definition);
	uint32_t old = found ? rk_lambda_at(&found->old, rk_low(line)) : RK_NONE;
	if (old == RK_NONE)
		return 0;
	*is_lambda = true;
	// Constructors and operators have no name of their own in a symbol.
	const struct rk_placed_definition *from = &d->old.list.data[definition];
	const char *word =
		rk_format(arena, "%zu%.*s", from->text.name.len, RK_STR_ARG(from->text.name));
	const char *at = strstr(name->old, word);
	if (!at)
		renumber(arena, moves, found, old, 0, name);
	for (; at; at = strstr(at + 1, word))
		renumber(arena, moves, found, old, (size_t)(at - name->old), name);
	if (found->partner[old] == RK_NONE)
		return 0;
	return rk_pair(d->new.list.data[from->partner].file,
		       found->new.data[found->partner[old]].first + rk_low(line) -
			       found->old.data[old].first);
}

static int compare_numerals(const void *left, const void *right)
{
	const struct numeral *a = left, *b = right;
	return RK_COMPARE(b->start, a->start);
}

bool rk_move_renumber(struct rk_moves *moves, struct rk_move *move)
{
	RK_SCRATCH scratch = {0};
	struct spelling name = {.old = rk_str_starts(rk_str(move->name), "_Z") ? move->name : ""};
	// The lambdas in a name are among those that the function calls, or else that its callers
	// do.
	rk_ids above = {0};
	rk_push(&scratch, &above, (uint32_t)(move->old - moves->old.functions.data));
	bool any = false;
	for (uint32_t k = 0; k < above.len && !any; k++) {
		rk_ids below = {0};
		rk_push(&scratch, &below, above.data[k]);
		for (uint32_t i = 0; i < below.len; i++) {
			uint64_t declared = follow_lambda(
				&scratch, moves, moves->old.functions.data[below.data[i]].declared,
				&name, &any);
			if (declared && !k && !i) {
				move->declared = declared;
				move->definition =
					rk_definition_at(&moves->definitions.new, declared);
			}
			rk_catalog_relatives(&scratch, &moves->old.numbered_callees, below.data[i],
					     &below);
		}
		if (!any)
			follow_lambda(&scratch, moves,
				      moves->old.functions.data[above.data[k]].used_at, &name,
				      &any);
		rk_catalog_relatives(&scratch, &moves->old.numbered_callers, above.data[k], &above);
	}
	// From the end, so that the places of the others hold.
	rk_vec_sort(&name.changes, compare_numerals);
	rk_each (change, &name.changes)
		move->name = rk_format(moves->arena, "%.*s%s%s", (int)change->start, move->name,
				       spell_number(&scratch, change, change->number),
				       move->name + change->end);
	return !name.gone && (name.predicted || !name.at_risk);
}
