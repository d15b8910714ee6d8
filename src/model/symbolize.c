// Does perf2bolt's job: gives addresses their symbols, cuts straight runs into fall-through records
// and drops returns, which fdata does not hold. In code that BOLT rewrote, its translation table
// stands in for the graph, and the records come out in terms of BOLT's input.
#include "model/modules.h"
#include "model/place.h"

enum {
	PROBES = 256, // branches that are tried in the search for the load address
	LEAST_VOTES = 3,
	// Branch stacks were filtered if this share of their runs cannot have happened, or if they
	// have this many calls and returns and no jump.
	MOST_IMPOSSIBLE_PERCENT = 25,
	MOST_WITHOUT_JUMP = 64,
};

// What a name's offsets are to the binary.
enum reading {
	ELSEWHERE,
	ADDRESSES,
	FILE_OFFSETS
};

struct symbolizer {
	struct rk_arena *arena, *scratch;
	const struct rk_binary *binary;
	const struct rk_records *raw;
	enum reading *readings; // [raw name]
	uint32_t loaded; // the raw name of run-time addresses that are the binary's, or RK_NONE
	uint64_t bias;	 // of `loaded` addresses
	struct rk_records out;
	struct rk_map index;
	uint32_t *names; // [function] in the new pool
	struct rk_location outside;
	rk_keys returned; // how often branches returned to each place
	struct rk_map by_return;
};

static bool is_code(const struct rk_section *section)
{
	return section->header.sh_flags & SHF_EXECINSTR;
}

// Loading keeps an address's place in its page. So each branch votes for the load addresses that
// put it on a direct jump or call of just its length.
static bool find_bias(struct symbolizer *s)
{
	const struct rk_elf *elf = &s->binary->elf;
	rk_keys votes = {0};
	const rk_record_list *list = &s->raw->list;
	for (uint32_t r = 0; r < list->len; r += list->len / PROBES + 1) {
		uint64_t from = list->data[r].from.offset, span = list->data[r].to.offset - from;
		for (uint32_t i = 0; i < elf->num_sections; i++) {
			const struct rk_section *section = &elf->sections[i];
			uint64_t start = section->header.sh_addr;
			for (uint64_t at = (from - start) % elf->arch->page_size;
			     is_code(section) && at < section->bytes.len;
			     at += elf->arch->page_size) {
				struct rk_decoded insn;
				if (elf->arch->decode(rk_str_skip(section->bytes, at), start + at,
						      &insn) &&
				    insn.target && insn.target == start + at + span)
					rk_push(s->scratch, &votes, from - start - at);
			}
		}
	}
	rk_keys_sort(votes.data, votes.len);
	uint32_t most = 0, second = 0;
	for (uint32_t first = 0, end = 0; first < votes.len; first = end) {
		while (end < votes.len && votes.data[end] == votes.data[first])
			end++;
		second = RK_MAX(second, RK_MIN(most, end - first));
		if (end - first > most) {
			most = end - first;
			s->bias = votes.data[first];
		}
	}
	return most >= LEAST_VOTES && most > 2 * second;
}

static uint64_t address_of(const struct symbolizer *s, const struct rk_location *location)
{
	if (s->readings[location->name] == ADDRESSES)
		return location->offset;
	if (location->name == s->loaded)
		return location->offset - s->bias;
	const struct rk_elf *elf = &s->binary->elf;
	for (uint32_t i = 0; s->readings[location->name] == FILE_OFFSETS && i < elf->num_sections;
	     i++) {
		const GElf_Shdr *header = &elf->sections[i].header;
		if (is_code(&elf->sections[i]) &&
		    location->offset - header->sh_offset < header->sh_size)
			return header->sh_addr + location->offset - header->sh_offset;
	}
	return UINT64_MAX;
}

static struct rk_spot spot_of(const struct symbolizer *s, const struct rk_location *location)
{
	uint64_t address = address_of(s, location);
	uint32_t f = rk_symbols_function_at(&s->binary->symbols, address);
	// BOLT may leave a jump at a function's old address, under this name.
	if (s->binary->optimized && f != RK_NONE &&
	    rk_str_ends(rk_str(rk_binary_function(s->binary, f)->name), ".org.0"))
		f = RK_NONE;
	return (struct rk_spot){
		f, f == RK_NONE ? 0 : (uint32_t)(address - s->binary->symbols.addresses[f])};
}

// NULL unless BOLT rewrote the code there.
static const struct rk_piece *piece_of(const struct symbolizer *s, struct rk_spot spot)
{
	return spot.function == RK_NONE
		       ? NULL
		       : rk_translation_piece(&s->binary->translation,
					      s->binary->symbols.addresses[spot.function]);
}

// The function whose body is needed to read the code there, or RK_NONE.
static uint32_t owner_of(const struct symbolizer *s, struct rk_spot spot)
{
	return spot.function == RK_NONE || piece_of(s, spot)
		       ? RK_NONE
		       : rk_binary_function(s->binary, spot.function)->owner;
}

// The instruction that starts there, or NULL.
static const struct rk_insn *insn_at(const struct symbolizer *s, struct rk_spot spot)
{
	uint32_t owner = owner_of(s, spot);
	const struct rk_body *body = owner == RK_NONE ? NULL : s->binary->bodies[owner];
	if (!body)
		return NULL;
	uint32_t i = rk_body_insn_at(body, rk_binary_function(s->binary, spot.function)->base +
						   spot.offset);
	return i == RK_NONE ? NULL : &body->insns[i];
}

// Local namesakes are numbered by address, and BOLT moves them. Their files stay as they were.
static const char *profile_name(const struct symbolizer *s, uint32_t f)
{
	const struct rk_function *function = rk_binary_function(s->binary, f);
	for (uint32_t n = 1; s->binary->optimized && *function->unit && n <= function->ordinal;
	     n++) {
		const char *name =
			rk_format(s->scratch, "%s/%s/%u", function->name, function->unit, n);
		const struct rk_symbol *symbol = rk_symbols_find(&s->binary->symbols, name);
		if (symbol && symbol->function == f)
			return name;
	}
	return rk_function_profile_name(s->scratch, function->name, function->ordinal);
}

static struct rk_location name_spot(struct symbolizer *s, struct rk_spot spot)
{
	if (spot.function == RK_NONE)
		return s->outside;
	if (s->names[spot.function] == RK_NONE)
		s->names[spot.function] = rk_strings_add(s->arena, &s->out.names,
							 rk_str(profile_name(s, spot.function)));
	return (struct rk_location){spot.offset, s->names[spot.function], true};
}

static void add(struct symbolizer *s, struct rk_spot from, struct rk_spot to, uint64_t count,
		uint64_t mispredicts)
{
	struct rk_record record = {.count = count, .mispredicts = mispredicts};
	record.from = name_spot(s, from);
	if (!s->out.samples)
		record.to = name_spot(s, to);
	rk_record_tally(s->arena, &s->out.list, &s->index, &record);
}

// The edge by which block `b` runs into the next, or NULL. A tracer that steps takes a jump to the
// next instruction for one.
static const struct rk_edge *falling_edge(const struct rk_body *body, uint32_t b)
{
	uint32_t e = rk_block_forks(body, b) ? body->blocks[b].first_edge + 1
					     : rk_body_edge(body, b, b + 1);
	return e == RK_NONE ? NULL : &body->edges[e];
}

static void fall_through(struct symbolizer *s, uint32_t f, uint32_t b, uint64_t count)
{
	const struct rk_body *body = s->binary->bodies[f];
	const struct rk_edge *edge = falling_edge(body, b);
	const struct rk_insn *last = rk_block_last(body, b);
	if (edge && rk_bolt_has_edge(body, edge))
		add(s, rk_bolt_spot(s->binary, f, (uint32_t)(last - body->insns)),
		    rk_binary_spot(s->binary, f, last[1].offset), count, 0);
}

static struct rk_spot input_spot(const struct symbolizer *s, const struct rk_piece *piece,
				 uint32_t offset)
{
	return (struct rk_spot){rk_symbols_function_at(&s->binary->symbols, piece->function),
				offset};
}

// Where the code was before BOLT. BOLT adds and drops instructions, so a source goes back to the
// landmark before it.
static struct rk_spot translate(const struct symbolizer *s, struct rk_spot spot, bool is_source)
{
	const struct rk_piece *piece = piece_of(s, spot);
	if (!piece)
		return spot;
	const struct rk_landmark *mark = rk_piece_landmark(piece, spot.offset);
	if (!mark)
		return input_spot(s, piece, spot.offset);
	return input_spot(s, piece, mark->input + (is_source ? 0 : spot.offset - mark->output));
}

static struct rk_decoded decode_at(const struct symbolizer *s, struct rk_spot spot)
{
	return rk_elf_decode(&s->binary->elf,
			     s->binary->symbols.addresses[spot.function] + spot.offset);
}

// Counts the way from each block of rewritten code to the next, between two offsets.
static void run_through(struct symbolizer *s, const struct rk_piece *piece, uint32_t from,
			uint32_t to, uint64_t count)
{
	const struct rk_landmark *block = rk_piece_landmark(piece, from),
				 *last = rk_piece_landmark(piece, to);
	if (!block || !last)
		return;
	while (block->is_branch && block > piece->landmarks.data)
		block--;
	for (const struct rk_landmark *next = block + 1; next <= last; next++) {
		if (next->is_branch)
			continue;
		add(s, input_spot(s, piece, block->input), input_spot(s, piece, next->input), count,
		    0);
		block = next;
	}
}

// Whether a block of rewritten code starts there, right behind a call.
static bool follows_call(const struct symbolizer *s, const struct rk_piece *piece,
			 struct rk_spot spot)
{
	const struct rk_landmark *mark = rk_piece_landmark(piece, spot.offset);
	if (!spot.offset || !mark || mark->output != spot.offset || mark->is_branch ||
	    !(mark = rk_piece_landmark(piece, spot.offset - 1)))
		return false;
	struct rk_decoded insn = {.length = 1};
	for (uint32_t at = mark->output; at < spot.offset && insn.length; at += insn.length)
		insn = decode_at(s, (struct rk_spot){spot.function, at});
	return insn.kind == RK_INSN_CALL;
}

// A run starts after the call, so the return must count the edge if the call ends a block.
static void add_return(struct symbolizer *s, struct rk_spot to, uint64_t count)
{
	const struct rk_insn *target = insn_at(s, to);
	if (target && to.offset && target[-1].kind == RK_INSN_CALL &&
	    target[-1].block != target->block &&
	    !(s->binary->bodies[owner_of(s, to)]->blocks[target->block].flags & RK_BLOCK_PAD))
		fall_through(s, owner_of(s, to), target[-1].block, count);
	const struct rk_piece *piece = piece_of(s, to);
	if (piece && follows_call(s, piece, to))
		run_through(s, piece, to.offset - 1, to.offset, count);
}

// A profile may tell of one return twice: by its branch, and by the run that it entered.
static void add_returns_of_runs(struct symbolizer *s)
{
	rk_each (run, &s->raw->returns) {
		struct rk_spot to = spot_of(s, &run->to);
		uint32_t id = rk_map_get(&s->by_return, rk_pair(to.function, to.offset));
		uint64_t known = id == RK_NONE ? 0 : RK_MIN(s->returned.data[id], run->count);
		if (known)
			s->returned.data[id] -= known;
		if (run->count > known)
			add_return(s, to, run->count - known);
	}
}

static void add_branch(struct symbolizer *s, const struct rk_record *record)
{
	struct rk_spot from = spot_of(s, &record->from), to = spot_of(s, &record->to);
	const struct rk_insn *source = insn_at(s, from);
	bool returns = piece_of(s, from) ? decode_at(s, from).kind == RK_INSN_RETURN
					 : source && source->kind == RK_INSN_RETURN;
	const struct rk_piece *piece = piece_of(s, to);
	if (returns || from.function == RK_NONE) {
		add_return(s, to, record->count);
		uint32_t id =
			rk_map_number(s->scratch, &s->by_return, rk_pair(to.function, to.offset));
		if (id == s->returned.len)
			rk_push(s->scratch, &s->returned, 0);
		s->returned.data[id] = rk_count_add(s->returned.data[id], record->count);
	}
	// Within rewritten code, only a landmark is sure to be at an instruction of the input.
	const struct rk_landmark *mark = piece ? rk_piece_landmark(piece, to.offset) : NULL;
	returns |= from.function == RK_NONE && mark && mark->output != to.offset;
	if (!returns && (from.function != RK_NONE || to.function != RK_NONE))
		add(s, translate(s, from, true), translate(s, to, false), record->count,
		    record->mispredicts);
}

// Hardware reports some runs that cannot have happened, such as across an interrupt.
static void add_run(struct symbolizer *s, const struct rk_record *run)
{
	struct rk_spot from = spot_of(s, &run->from), to = spot_of(s, &run->to);
	if (piece_of(s, from) && from.function == to.function)
		run_through(s, piece_of(s, from), from.offset, to.offset, run->count);
	const struct rk_insn *first = insn_at(s, from), *last = insn_at(s, to);
	if (!first || !last || from.function != to.function)
		return;
	for (uint32_t b = first->block; b < last->block; b++)
		if (!falling_edge(s->binary->bodies[owner_of(s, from)], b))
			return;
	for (uint32_t b = first->block; b < last->block; b++)
		fall_through(s, owner_of(s, from), b, run->count);
}

// Whether code can run straight from `first` to `last`, which lie in one function.
static bool runs_straight(const struct rk_insn *first, const struct rk_insn *last)
{
	for (; first < last; first++)
		if (first->kind == RK_INSN_CALL || first->kind == RK_INSN_JUMP ||
		    first->kind == RK_INSN_INDIRECT_JUMP || first->kind == RK_INSN_RETURN)
			return false;
	return first == last;
}

// perf's text does not say which branches its stacks leave out, but the code shows that some are.
static struct rk_error *require_every_branch(const struct symbolizer *s)
{
	double runs = 0, impossible = 0, jumps = 0, others = 0;
	rk_each (run, &s->raw->runs) {
		struct rk_spot from = spot_of(s, &run->from), to = spot_of(s, &run->to);
		const struct rk_insn *first = insn_at(s, from), *last = insn_at(s, to);
		if (!first || !last)
			continue;
		runs += (double)run->count;
		if (from.function != to.function || !runs_straight(first, last))
			impossible += (double)run->count;
	}
	rk_each (branch, &s->raw->list) {
		struct rk_spot from = spot_of(s, &branch->from);
		if (from.function == RK_NONE ||
		    rk_binary_function(s->binary, from.function)->is_stub)
			continue;
		unsigned kind = decode_at(s, from).kind;
		*(kind == RK_INSN_CALL || kind == RK_INSN_RETURN ? &others : &jumps) +=
			(double)branch->count;
	}
	if (100 * impossible <= (double)MOST_IMPOSSIBLE_PERCENT * runs &&
	    (jumps > 0 || others < (double)MOST_WITHOUT_JUMP))
		return NULL;
	return rk_error_new(
		"%s: its branch stacks leave out branches that %s must have taken, as with "
		"--call-graph lbr or a filter other than -j any, or are of another build; "
		"give the perf.data, or run perf script with -F pid,event,ip for plain samples",
		s->raw->path, s->binary->elf.path);
}

// A module that the profile knows by name alone is taken to be the binary of that name. If a
// program was renamed since, only its being the busiest is left to go by; if that is wrong, the
// profile will not fit. Returns the name, or RK_NONE.
static uint32_t find_by_name(const struct symbolizer *s, const struct rk_profiled *modules,
			     bool may_guess)
{
	double *weight = rk_arena_array(s->scratch, double, s->raw->names.text.len);
	rk_each (record, &s->raw->list)
		weight[record->from.name] += (double)record->count;
	uint32_t best = RK_NONE;
	bool best_is_named = false;
	for (uint32_t name = 0; name < s->raw->names.text.len; name++) {
		const struct rk_profiled *module = &modules[name];
		if (weight[name] <= 0 || !*module->name || rk_identity_is_known(&module->build))
			continue;
		bool named = rk_profiled_answers_to(module, s->binary->elf.path);
		if (!named && (!may_guess || rk_profiled_is_library(module)))
			continue;
		if (best == RK_NONE || named > best_is_named ||
		    (named == best_is_named && weight[name] > weight[best])) {
			best = name;
			best_is_named = named;
		}
	}
	return best;
}

// Returns whether some module is the binary. Pre-aggregated text has addresses of no module, and
// may have build ids without names. Those of other builds count only if none has the binary's.
static bool find_modules(struct symbolizer *s, const struct rk_identity *own, bool names_builds)
{
	uint32_t count = s->raw->names.text.len;
	struct rk_profiled *modules = rk_arena_array(s->scratch, struct rk_profiled, count);
	bool *nameless = rk_arena_array(s->scratch, bool, count), found = false;
	s->readings = rk_arena_array(s->scratch, enum reading, count);
	for (uint32_t name = 0; name < count; name++) {
		struct rk_profiled *module = &modules[name];
		if (!rk_profiled_parse(s->scratch, s->raw->names.text.data[name], module))
			module->name = "";
		else if (rk_identity_matches(&module->build, own))
			s->readings[name] = module->at_offsets ? FILE_OFFSETS : ADDRESSES;
		else
			nameless[name] = !*module->name;
		found |= s->readings[name] != ELSEWHERE;
	}
	for (uint32_t name = 0; name < count; name++)
		if (nameless[name] && (!found || !*modules[name].build.id))
			s->readings[name] = modules[name].at_offsets ? FILE_OFFSETS : ADDRESSES;
	uint32_t named = found ? RK_NONE : find_by_name(s, modules, !names_builds || !*own->id);
	if (named != RK_NONE)
		s->readings[named] = modules[named].at_offsets ? FILE_OFFSETS : ADDRESSES;
	return found || named != RK_NONE;
}

static struct rk_error *find_binary(struct symbolizer *s, const struct rk_identity *own)
{
	const struct rk_records *raw = s->raw;
	bool names_builds = rk_records_name_builds(raw), found = find_modules(s, own, names_builds);
	if (!found && names_builds)
		return rk_records_foreign(raw, &s->binary->elf);
	s->loaded = !found || !s->binary->elf.position_independent
			    ? rk_strings_find(&raw->names, rk_str(RK_RUN_TIME_ADDRESS))
			    : RK_NONE;
	if (s->loaded == RK_NONE || !s->binary->elf.position_independent ||
	    (!raw->samples && !raw->several_processes && find_bias(s)))
		return NULL;
	return rk_error_new("%s does not tell where %s was loaded; run perf script with "
			    "--show-mmap-events, on a recording of that program",
			    raw->path, s->binary->elf.path);
}

struct rk_error *rk_records_symbolize(struct rk_arena *arena, struct rk_binary *binary,
				      struct rk_records *records)
{
	RK_SCRATCH scratch = {0};
	struct symbolizer s = {
		.arena = arena,
		.scratch = &scratch,
		.binary = binary,
		.raw = records,
		.out = {.path = records->path,
			.placing = binary->optimized ? RK_AT_BLOCKS : RK_AT_INSTRUCTIONS,
			.samples = records->samples,
			.event = records->event},
		.names = rk_arena_ids(&scratch, rk_binary_num_functions(binary))};
	s.outside.name = rk_strings_add(arena, &s.out.names, rk_str(RK_OUTSIDE));
	RK_TRY(find_binary(&s, rk_binary_identity(binary)));
	rk_ids functions = {0};
	rk_each (record, &records->list) {
		rk_push(&scratch, &functions, owner_of(&s, spot_of(&s, &record->from)));
		if (!records->samples)
			rk_push(&scratch, &functions, owner_of(&s, spot_of(&s, &record->to)));
	}
	rk_each (run, &records->runs)
		rk_push(&scratch, &functions, owner_of(&s, spot_of(&s, &run->from)));
	RK_TRY(rk_binary_load(binary, functions.data, functions.len));
	if (records->from_stacks)
		RK_TRY(require_every_branch(&s));
	rk_each (record, &records->list) {
		struct rk_spot at = spot_of(&s, &record->from);
		if (!records->samples)
			add_branch(&s, record);
		else if (at.function != RK_NONE)
			add(&s, translate(&s, at, false), at, record->count, 0);
	}
	rk_each (run, &records->runs)
		add_run(&s, run);
	add_returns_of_runs(&s);
	if (!s.out.list.len)
		return rk_error_new("%s: none of its addresses lie in %s; give the binary that was "
				    "profiled",
				    records->path, binary->elf.path);
	rk_records_sort(&s.out);
	*records = s.out;
	return NULL;
}
