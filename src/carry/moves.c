// Each module is first matched alone. What its new build lacks is then looked for in the others,
// and copied into the snapshot of the module that has it now, as if it had always been there:
//
//	old app		main parse lex		new app		main parse@PLT
//	old libx	put			new libx	put parse
//
//	snapshot of libx: put, and from app: parse, since libx has that name now and had not before,
//	and lex, which parse called and app has lost too. It may have been renamed or inlined.
//
// The ordinary matcher then judges the copies, so a mere namesake gets nothing. A module to which
// nothing moved is carried exactly as it would be alone. A function is copied if
//
//   - its name is new in the other module, or that module no longer imports it;
//   - its source file is new there, and gone from its own module;
//   - a copied function calls it, and it is lost at home or new there. If it is still at home too,
//     the copy gets the share of its runs that those calls make up;
//   - it had inlined a function that it now imports from there. Only those inlined calls count.
#include "carry/moves.h"

#include "base/file.h"
#include "binary/name.h"
#include "match/evidence.h"

// Every program or library has these, so they are no sign of a move.
#define STARTUP_CODE \
	"_start _init _fini frame_dummy register_tm_clones deregister_tm_clones " \
	"__do_global_dtors_aux __libc_csu_* call_weak_fn"

enum {
	SHARING_SWEEPS = 8 // as deep as shares of runs are passed along calls
};

// The names of one build of a module, by name_key.
struct names {
	struct rk_map defined, imported; // to a function
	struct rk_map files;		 // by the hash of the base name
};

struct rk_departures {
	struct rk_snapshot old; // before anything came
	double gain, sample;	// as in struct rk_carry
	const uint8_t *method;	// [old function] when the module was matched alone
	const uint32_t *new_file;
	struct names was, is;
	rk_ids gone;   // functions whose names the new build lacks
	rk_keys calls; // function and scope, of inlined calls to functions that are now imported
};

struct arrival {
	struct rk_arena *arena, *scratch;
	struct rk_carry *carry;
	struct names was, is;
	RK_VEC(struct rk_old_function) functions;
	RK_VEC(struct rk_source_file) files;
	struct rk_map file_by_path;
	// Of the module from which functions are being taken.
	const struct rk_mover *mover;
	const struct rk_departures *from;
	uint32_t module;
	rk_ids taken;
	double *share;	  // [its function] of the runs; 0 unless it is taken
	uint32_t **heirs; // [its function] as in struct rk_journey
	uint32_t *function_ids, *file_ids;
};

static uint64_t name_key(const char *symbol)
{
	struct rk_str stem = rk_name_stem(symbol), bare = rk_name_bare(symbol);
	return rk_name_rust_key(symbol) ?: rk_str_hash(stem.len < bare.len ? stem : bare);
}

static bool is_stub_name(const char *name)
{
	return rk_str_ends(rk_str(name), "@PLT");
}

static uint64_t file_key(const char *path)
{
	return rk_str_hash(rk_str(rk_path_base(path)));
}

static bool has(const struct rk_map *map, uint64_t key)
{
	return rk_map_get(map, key) != RK_NONE;
}

static void add_name(struct rk_arena *arena, struct names *names, const char *name, uint32_t f)
{
	rk_map_add(arena, is_stub_name(name) ? &names->imported : &names->defined, name_key(name),
		   f);
}

static struct names old_names(struct rk_arena *arena, const struct rk_snapshot *old)
{
	struct names names = {0};
	for (uint32_t f = 0; f < old->num_functions; f++)
		add_name(arena, &names, old->functions[f].name, f);
	for (uint32_t a = 0; a < old->num_aliases; a++)
		add_name(arena, &names, old->aliases[a].name, old->aliases[a].function);
	for (uint32_t file = 0; file < old->num_files; file++)
		rk_map_add(arena, &names.files, file_key(old->files[file].path), file);
	return names;
}

static struct names new_names(struct rk_arena *arena, const struct rk_program *new)
{
	struct names names = {0};
	rk_each (symbol, &new->symbols->names)
		if (!symbol->offset)
			add_name(arena, &names, symbol->name,
				 rk_program_function(new, symbol->function)->owner);
	for (uint32_t file = 0; file < new->files->text.len; file++)
		rk_map_add(arena, &names.files, file_key(new->files->text.data[file]), file);
	return names;
}

static void find_inlined_calls(struct rk_arena *arena, struct rk_departures *d, uint32_t f)
{
	const struct rk_body *body = d->old.functions[f].body;
	for (uint32_t s = 1; body && s < body->num_scopes;) {
		uint64_t key = name_key(body->scopes[s].name);
		bool left = has(&d->is.imported, key) && !has(&d->is.defined, key);
		if (left)
			rk_push(arena, &d->calls, rk_pair(f, s));
		s = left ? body->scopes[s].end : s + 1;
	}
}

void rk_moves_depart(struct rk_mover *module)
{
	const struct rk_carry *carry = module->carry;
	struct rk_arena *arena = rk_match_arena(&carry->match);
	struct rk_departures *d = module->departures = rk_arena_new(arena, struct rk_departures);
	*d = (struct rk_departures){carry->old,
				    carry->gain,
				    carry->sample,
				    carry->match.method,
				    carry->match.lines.new_file,
				    old_names(arena, &carry->old),
				    .is = new_names(arena, carry->new)};
	for (uint32_t f = 0; f < d->old.num_functions; f++) {
		const struct rk_old_function *function = &d->old.functions[f];
		if (!function->is_fragment && !has(&d->is.defined, name_key(function->name)) &&
		    !rk_is_among(function->name, STARTUP_CODE))
			rk_push(arena, &d->gone, f);
		find_inlined_calls(arena, d, f);
	}
}

// The function of the new build that has a name which the old one had not, or RK_NONE.
static uint32_t newcomer(const struct arrival *a, uint64_t key)
{
	return has(&a->was.defined, key) ? RK_NONE : rk_map_get(&a->is.defined, key);
}

static bool has_come(const struct arrival *a, uint32_t f)
{
	const struct rk_departures *from = a->from;
	const struct rk_old_function *function = &from->old.functions[f];
	uint64_t key = name_key(function->name);
	uint32_t new = newcomer(a, key);
	// It has a place at home, so it takes more than a name: the home imports it, or it is
	// global here and was only found to be alike there.
	if (from->method[f] != RK_UNMATCHED)
		return new != RK_NONE && (has(&from->is.imported, key) ||
					  (from->method[f] < RK_BY_CALLER &&
					   !rk_program_function(a->carry->new, new)->ordinal));
	if (new != RK_NONE || (has(&a->was.imported, key) && !has(&a->is.imported, key)))
		return true;
	uint32_t file = function->body ? function->body->scopes[0].declared.file : RK_NONE;
	if (file == RK_NONE || from->new_file[file] != RK_NONE)
		return false;
	key = file_key(from->old.files[file].path);
	return has(&a->is.files, key) && !has(&a->was.files, key);
}

static void take(struct arrival *a, uint32_t f, double share)
{
	a->share[f] = share;
	a->function_ids[f] = a->functions.len + a->taken.len;
	rk_push(a->scratch, &a->taken, f);
}

static void take_inlined_calls(struct arrival *a)
{
	rk_each (call, &a->from->calls) {
		uint32_t f = rk_high(*call);
		const struct rk_body *body = a->from->old.functions[f].body;
		uint32_t heir = newcomer(a, name_key(body->scopes[rk_low(*call)].name));
		if (heir == RK_NONE || (a->share[f] > 0 && !a->heirs[f]))
			continue;
		if (!a->heirs[f]) {
			a->heirs[f] = rk_arena_ids(a->arena, body->num_scopes);
			take(a, f, 1);
		}
		a->heirs[f][rk_low(*call)] = heir;
	}
}

// Whether a call of a function that is taken is made by code that moved.
static bool call_has_moved(const struct arrival *a, uint32_t f, const struct rk_call *call)
{
	const struct rk_body *body = a->from->old.functions[f].body;
	uint32_t s = body->insns[call->insn].scope;
	while (a->heirs[f] && s != RK_NONE && a->heirs[f][s] == RK_NONE)
		s = body->scopes[s].parent;
	return s != RK_NONE;
}

static void take_callees(struct arrival *a, bool *is_shared)
{
	const struct rk_departures *from = a->from;
	for (uint32_t i = 0; i < a->taken.len; i++) {
		uint32_t f = a->taken.data[i];
		if (!from->old.functions[f].counts)
			continue;
		rk_each (call, &from->old.functions[f].counts->calls) {
			uint32_t g = call->callee;
			if (g == RK_NONE || a->share[g] > 0 || !from->old.functions[g].body ||
			    !call_has_moved(a, f, call))
				continue;
			is_shared[g] = from->method[g] != RK_UNMATCHED;
			if (!is_shared[g] ||
			    newcomer(a, name_key(from->old.functions[g].name)) != RK_NONE)
				take(a, g, 1);
		}
	}
}

static void share_runs(struct arrival *a, const bool *is_shared)
{
	const struct rk_snapshot *old = &a->from->old;
	double *calls = rk_arena_array(a->scratch, double, old->num_functions);
	for (unsigned sweep = 0; sweep < SHARING_SWEEPS; sweep++) {
		rk_each (f, &a->taken)
			calls[*f] = 0;
		rk_each (f, &a->taken)
			if (old->functions[*f].counts)
				rk_each (call, &old->functions[*f].counts->calls)
					if (call->callee != RK_NONE && call_has_moved(a, *f, call))
						calls[call->callee] +=
							a->share[*f] * (double)call->count;
		rk_each (f, &a->taken)
			if (is_shared[*f])
				a->share[*f] = RK_MIN(
					1,
					calls[*f] / (double)RK_MAX(old->functions[*f].counts->entry,
								   1));
	}
}

// A file has only the lines that ran in its own module, so two modules' lines are joined.
static uint32_t map_file(struct arrival *a, uint32_t file)
{
	if (file == RK_NONE || a->file_ids[file] != RK_NONE)
		return file == RK_NONE ? RK_NONE : a->file_ids[file];
	const struct rk_source_file *theirs = &a->from->old.files[file];
	uint32_t id = a->file_ids[file] = rk_map_add(
		a->scratch, &a->file_by_path, rk_str_hash(rk_str(theirs->path)), a->files.len);
	if (id == a->files.len)
		rk_push(a->arena, &a->files, *theirs);
	struct rk_source_file *own = &a->files.data[id];
	if (!own->text.num_lines) {
		*own = *theirs;
	} else if (own->text.num_lines == theirs->text.num_lines) {
		own->text.lines = rk_arena_clone(a->arena, own->text.lines, own->text.num_lines);
		for (uint32_t i = 0; i < own->text.num_lines; i++)
			if (!own->text.lines[i].len)
				own->text.lines[i] = theirs->text.lines[i];
	}
	return id;
}

// A callee that stays behind is only a name here.
static uint32_t map_callee(struct arrival *a, uint32_t f)
{
	if (f == RK_NONE || a->function_ids[f] != RK_NONE)
		return f == RK_NONE ? RK_NONE : a->function_ids[f];
	const struct rk_old_function *theirs = &a->from->old.functions[f];
	uint64_t key = name_key(theirs->name);
	uint32_t own = rk_map_get(&a->was.imported, key);
	if (is_stub_name(theirs->name) && !has(&a->is.imported, key) && has(&a->was.defined, key))
		own = rk_map_get(&a->was.defined, key);
	if (own != RK_NONE)
		return a->function_ids[f] = own;
	rk_push(a->arena, &a->functions,
		(struct rk_old_function){
			rk_format(a->arena, "%s: %s", a->mover->name, theirs->name), "",
			.is_fragment = true});
	return a->function_ids[f] = a->functions.len - 1;
}

static const struct rk_body *copy_body(struct arrival *a, const struct rk_body *theirs)
{
	struct rk_body *body = rk_arena_copy(a->arena, theirs, 1, sizeof(*theirs));
	body->insns = rk_arena_clone(a->arena, body->insns, body->num_insns);
	body->scopes = rk_arena_clone(a->arena, body->scopes, body->num_scopes);
	for (uint32_t i = 0; i < body->num_insns; i++) {
		body->insns[i].callee = map_callee(a, body->insns[i].callee);
		body->insns[i].position.file = map_file(a, body->insns[i].position.file);
	}
	for (uint32_t s = 0; s < body->num_scopes; s++) {
		body->scopes[s].declared.file = map_file(a, body->scopes[s].declared.file);
		body->scopes[s].call.file = map_file(a, body->scopes[s].call.file);
	}
	return body;
}

// What ran at all keeps one run.
static uint64_t scaled(uint64_t count, double scale)
{
	return count ? RK_MAX(rk_count_round((double)count * scale), 1) : 0;
}

static const struct rk_counts *copy_counts(struct arrival *a, uint32_t f)
{
	const struct rk_old_function *theirs = &a->from->old.functions[f];
	double scale = a->share[f] * a->carry->gain / a->from->gain;
	struct rk_counts *counts = rk_counts_new(a->arena, theirs->body);
	counts->entry = scaled(theirs->counts->entry, scale);
	counts->opaque = theirs->counts->opaque;
	for (uint32_t b = 0; b < theirs->body->num_blocks; b++)
		counts->block[b] = scaled(theirs->counts->block[b], scale);
	for (uint32_t e = 0; e < theirs->body->num_edges; e++)
		counts->edge[e] = scaled(theirs->counts->edge[e], scale);
	rk_each (call, &theirs->counts->calls)
		if (call_has_moved(a, f, call))
			rk_push(a->arena, &counts->calls,
				(struct rk_call){call->insn, map_callee(a, call->callee),
						 scaled(call->count, scale)});
	rk_calls_normalize(&counts->calls);
	return counts;
}

static void copy_functions(struct arrival *a, const bool *is_shared)
{
	rk_each (f, &a->taken)
		rk_push(a->arena, &a->functions, a->from->old.functions[*f]);
	rk_each (f, &a->taken) {
		struct rk_old_function copy = a->from->old.functions[*f];
		if (!copy.body)
			continue;
		copy.body = copy_body(a, copy.body);
		copy.counts = copy_counts(a, *f);
		copy.weight = rk_counts_weight(copy.body, copy.counts);
		copy.journey = rk_arena_new(a->arena, struct rk_journey);
		*copy.journey = (struct rk_journey){a->mover->name, a->module, *f, a->heirs[*f],
						    .is_shared = is_shared[*f]};
		if (a->heirs[*f]) {
			copy.name = rk_format(a->arena, "%s: %s", a->mover->name, copy.name);
			copy.is_fragment = true;
		}
		a->functions.data[a->function_ids[*f]] = copy;
	}
}

static bool take_from(struct arrival *a)
{
	const struct rk_departures *from = a->from;
	uint32_t count = from->old.num_functions;
	a->taken.len = 0;
	a->share = rk_arena_array(a->scratch, double, count);
	a->heirs = rk_arena_array(a->scratch, uint32_t *, count);
	a->function_ids = rk_arena_ids(a->scratch, count);
	a->file_ids = rk_arena_ids(a->scratch, from->old.num_files);
	rk_each (f, &from->gone)
		if (has_come(a, *f))
			take(a, *f, 1);
	take_inlined_calls(a);
	bool ran = false;
	rk_each (f, &a->taken)
		ran |= from->old.functions[*f].body != NULL;
	// A snapshot has the code of one architecture.
	if (!ran || (a->carry->gain > 0 && a->carry->old.arch != from->old.arch))
		return false;
	bool *is_shared = rk_arena_array(a->scratch, bool, count);
	take_callees(a, is_shared);
	share_runs(a, is_shared);
	struct rk_carry *carry = a->carry;
	if (carry->gain <= 0) { // it has no counts of its own
		carry->gain = from->gain;
		carry->old.arch = from->old.arch;
		carry->old.fit_percent = from->old.fit_percent;
	}
	carry->old.sparse |= from->old.sparse;
	carry->old.has_sources |= from->old.has_sources;
	carry->sample = RK_MAX(carry->sample, from->sample * carry->gain / from->gain);
	copy_functions(a, is_shared);
	return true;
}

// Calls that went through a stub to a function that has come now go to it, or are inlined.
static void skip_stubs(struct arrival *a, uint32_t num_own)
{
	uint32_t *target = rk_arena_ids(a->scratch, a->functions.len);
	for (uint32_t f = num_own; f < a->functions.len; f++) {
		const struct rk_old_function *function = &a->functions.data[f];
		uint64_t key = name_key(function->name);
		if (!function->is_fragment && !function->ordinal && has(&a->was.imported, key) &&
		    !has(&a->is.imported, key))
			target[rk_map_get(&a->was.imported, key)] = f;
	}
	rk_each (function, &a->functions) {
		bool calls_one = false;
		for (uint32_t i = 0; function->body && i < function->body->num_insns; i++)
			calls_one |= function->body->insns[i].callee != RK_NONE &&
				     target[function->body->insns[i].callee] != RK_NONE;
		if (!calls_one)
			continue;
		struct rk_body *body = rk_arena_copy(a->arena, function->body, 1, sizeof(*body));
		struct rk_counts *counts =
			rk_arena_copy(a->arena, function->counts, 1, sizeof(*counts));
		body->insns = rk_arena_clone(a->arena, body->insns, body->num_insns);
		rk_vec_keep(a->arena, &counts->calls);
		for (struct rk_insn *insn = body->insns; insn < body->insns + body->num_insns;
		     insn++)
			if (insn->callee != RK_NONE && target[insn->callee] != RK_NONE)
				insn->callee = target[insn->callee];
		rk_each (call, &counts->calls)
			if (call->callee != RK_NONE && target[call->callee] != RK_NONE)
				call->callee = target[call->callee];
		rk_calls_normalize(&counts->calls);
		function->body = body;
		function->counts = counts;
	}
}

bool rk_moves_arrive(const struct rk_mover *modules, uint32_t count, uint32_t to)
{
	RK_SCRATCH scratch = {0};
	struct rk_carry *carry = modules[to].carry;
	struct rk_snapshot *old = &carry->old;
	const struct rk_departures *own = modules[to].departures;
	// The vectors are full, so they are copied before they change.
	struct arrival a = {&rk_pool_caller(carry->new->pool)->arena,
			    &scratch,
			    carry,
			    own ? own->was : old_names(&scratch, old),
			    own ? own->is : new_names(&scratch, carry->new),
			    {old->functions, old->num_functions, old->num_functions},
			    .files = {old->files, old->num_files, old->num_files}};
	rk_vec_keep(a.arena, &a.files);
	for (uint32_t file = 0; file < old->num_files; file++)
		rk_map_add(&scratch, &a.file_by_path, rk_str_hash(rk_str(old->files[file].path)),
			   file);
	bool any = false;
	for (a.module = 0; a.module < count; a.module++) {
		a.mover = &modules[a.module];
		a.from = a.mover->departures;
		if (a.module != to && a.from && (a.from->gone.len || a.from->calls.len))
			any |= take_from(&a);
	}
	if (!any)
		return false;
	skip_stubs(&a, old->num_functions);
	old->functions = a.functions.data;
	old->num_functions = a.functions.len;
	old->files = a.files.data;
	old->num_files = a.files.len;
	return true;
}

// A whole function counts in the first module where it found a place. Inlined calls count at home.
static void settle(const struct rk_mover *modules, struct rk_carry *carry, uint32_t f,
		   const uint8_t *bases)
{
	struct rk_arena *arena = rk_match_arena(&carry->match);
	struct rk_journey *journey = carry->old.functions[f].journey;
	struct rk_old_function *home =
		&modules[journey->module].carry->old.functions[journey->function];
	if (!home->journey)
		home->journey = rk_arena_new(arena, struct rk_journey);
	journey->counts_elsewhere = journey->heirs || journey->is_shared ||
				    home->journey->counts_elsewhere ||
				    carry->match.method[f] == RK_UNMATCHED;
	home->journey->counts_elsewhere |= !journey->counts_elsewhere;
	if (!journey->heirs)
		return;
	if (!home->journey->bases)
		home->journey->bases = rk_arena_array(arena, uint8_t, home->body->num_blocks);
	for (uint32_t b = 0; b < home->body->num_blocks; b++)
		home->journey->bases[b] = RK_MAX(home->journey->bases[b], bases[b]);
}

void rk_moves_settle(const struct rk_mover *modules, uint32_t count)
{
	for (uint32_t m = 0; m < count; m++) {
		RK_SCRATCH scratch = {0};
		struct rk_carry *carry = modules[m].carry;
		uint8_t **bases = NULL;
		for (uint32_t f = 0; f < carry->old.num_functions; f++) {
			const struct rk_journey *journey = carry->old.functions[f].journey;
			if (!journey || !journey->from)
				continue;
			bases = bases ?: rk_match_bases(&scratch, &carry->match);
			settle(modules, carry, f, bases[f]);
		}
	}
	for (uint32_t m = 0; m < count; m++) {
		struct rk_snapshot *old = &modules[m].carry->old;
		old->weight = 0;
		for (uint32_t f = 0; f < old->num_functions; f++)
			if (rk_counts_here(&old->functions[f]))
				old->weight += old->functions[f].weight;
	}
}
