// A profile has two measures. Under "instructions", each instruction that ran is a sample whose one
// location holds its inline stack. Under "calls", each call is a sample from its site to its
// callee. There are no deeper stacks to give.
//
// Messages that are joined add up their lists, so one is written for each function and then
// forgotten. Functions and strings are shared, and come last.
#include "binary/name.h"
#include "formats/pprof.h"
#include "model/executed.h"

#include <pprof.pb-c.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
	INSTRUCTIONS,
	CALLS,
	NUM_MEASURES
};

enum {
	GZIP_WINDOW = 16 + MAX_WBITS,
	GZIP_MEMORY_LEVEL = 8,
	GZIP_STEP_BYTES = 1 << 14
};

struct writer {
	struct rk_arena *arena;
	const struct rk_flow *flow;
	const struct rk_binary *binary;
	FILE *stream;
	z_stream gzip;
	struct rk_strings strings;
	RK_VEC(Pprof__Mapping *) mappings;
	RK_VEC(Pprof__Function *) functions;
	struct rk_map by_name_and_file;
	uint64_t num_locations;
	uint64_t *entries; // [function] the id of the location at its start, or 0
};

// What is written for one function.
struct batch {
	struct rk_arena arena;
	RK_VEC(Pprof__Sample *) samples;
	RK_VEC(Pprof__Location *) locations;
};

static void compress_bytes(struct writer *w, const uint8_t *bytes, size_t len, int flush)
{
	w->gzip.next_in = bytes;
	w->gzip.avail_in = (uInt)len;
	do {
		Bytef step[GZIP_STEP_BYTES];
		w->gzip.next_out = step;
		w->gzip.avail_out = sizeof(step);
		deflate(&w->gzip, flush);
		fwrite(step, 1, sizeof(step) - w->gzip.avail_out, w->stream);
	} while (!w->gzip.avail_out);
}

static void put_message(struct writer *w, const Pprof__Profile *message, int flush)
{
	RK_SCRATCH scratch = {0};
	uint8_t *bytes = rk_arena_take(&scratch, pprof__profile__get_packed_size(message) + 1, 1);
	compress_bytes(w, bytes, pprof__profile__pack(message, bytes), flush);
}

static int64_t text(struct writer *w, const char *string)
{
	return rk_strings_add(w->arena, &w->strings, rk_str(string ? string : ""));
}

static void add_mappings(struct writer *w)
{
	const struct rk_elf *elf = &w->binary->elf;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf->handle, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		Pprof__Mapping *mapping = rk_arena_new(w->arena, Pprof__Mapping);
		pprof__mapping__init(mapping);
		mapping->id = w->mappings.len + 1;
		mapping->start = segment.p_vaddr;
		mapping->end = segment.p_vaddr + segment.p_memsz;
		mapping->file_offset = segment.p_offset;
		mapping->path = text(w, elf->path);
		mapping->build_id = text(w, rk_build_id(w->arena, elf));
		mapping->has_functions = mapping->has_files = mapping->has_lines =
			mapping->has_inlined_frames = true;
		rk_push(w->arena, &w->mappings, mapping);
	}
}

// A frame has no file of its own, so a function is listed once for each file that its lines are in.
static Pprof__Frame *new_frame(struct writer *w, struct batch *batch, const char *symbol,
			       const struct rk_position *declared, const struct rk_position *at)
{
	const struct rk_position *in = rk_position_line(at) ? at : declared;
	uint32_t id = rk_map_number(w->arena, &w->by_name_and_file,
				    rk_pair((uint32_t)text(w, symbol), in->file));
	if (id == w->functions.len) {
		RK_SCRATCH scratch = {0};
		Pprof__Function *function = rk_arena_new(w->arena, Pprof__Function);
		pprof__function__init(function);
		function->id = id + 1;
		function->name =
			text(w, *symbol ? rk_name_demangle(&scratch, symbol) : "(unnamed)");
		function->symbol = text(w, symbol);
		function->file = text(w, rk_flow_file(w->flow, in));
		function->first_line = in->file == declared->file ? declared->line : 0;
		rk_push(w->arena, &w->functions, function);
	}
	Pprof__Frame *frame = rk_arena_new(&batch->arena, Pprof__Frame);
	pprof__frame__init(frame);
	frame->function = id + 1;
	frame->line = in->line;
	return frame;
}

// Its frames are left to the caller.
static Pprof__Location *add_location(struct writer *w, struct batch *batch, uint64_t address,
				     size_t most_frames)
{
	Pprof__Location *location = rk_arena_new(&batch->arena, Pprof__Location);
	pprof__location__init(location);
	location->id = ++w->num_locations;
	location->address = address;
	location->frames = rk_arena_array(&batch->arena, Pprof__Frame *, most_frames);
	rk_each (mapping, &w->mappings)
		if (address >= (*mapping)->start && address < (*mapping)->end)
			location->mapping = (*mapping)->id;
	rk_push(&batch->arena, &batch->locations, location);
	return location;
}

static uint64_t locate(struct writer *w, struct batch *batch, uint32_t f,
		       const struct rk_executed *listed)
{
	const struct rk_scope *scopes = w->binary->bodies[f]->scopes;
	size_t depth = 0;
	for (uint32_t s = listed->insn->scope; s != RK_NONE; s = scopes[s].parent)
		depth++;
	Pprof__Location *location = add_location(w, batch, listed->address, depth);
	const struct rk_position *at = &listed->insn->position;
	struct rk_position declared = rk_flow_declared(w->flow, f);
	for (uint32_t s = listed->insn->scope; s != RK_NONE; s = scopes[s].parent) {
		location->frames[location->n_frames++] =
			s ? new_frame(w, batch, scopes[s].name, &scopes[s].declared, at)
			  : new_frame(w, batch, rk_binary_function(w->binary, f)->name, &declared,
				      at);
		at = &scopes[s].call;
	}
	return location->id;
}

static uint64_t locate_entry(struct writer *w, struct batch *batch, uint32_t f)
{
	if (!w->entries[f]) {
		const struct rk_function *function = rk_binary_function(w->binary, f);
		struct rk_position declared = rk_flow_declared(w->flow, f);
		Pprof__Location *location = add_location(w, batch, function->address, 1);
		location->frames[location->n_frames++] =
			new_frame(w, batch, function->name, &declared, &declared);
		w->entries[f] = location->id;
	}
	return w->entries[f];
}

static void add_sample(struct batch *batch, const uint64_t *stack, size_t depth, int measure,
		       uint64_t count)
{
	Pprof__Sample *sample = rk_arena_new(&batch->arena, Pprof__Sample);
	pprof__sample__init(sample);
	sample->stack =
		rk_arena_copy(&batch->arena, stack, sample->n_stack = depth, sizeof(*stack));
	sample->values = rk_arena_array(&batch->arena, int64_t, sample->n_values = NUM_MEASURES);
	sample->values[measure] = (int64_t)count;
	rk_push(&batch->arena, &batch->samples, sample);
}

static void put_function(struct writer *w, uint32_t f)
{
	struct batch batch = {0};
	rk_executed_list listing = rk_flow_executed(&batch.arena, w->flow, f);
	rk_each (listed, &listing) {
		uint64_t site = locate(w, &batch, f, listed);
		add_sample(&batch, &site, 1, INSTRUCTIONS, listed->count);
		rk_each (call, &listed->calls)
			add_sample(&batch,
				   (uint64_t[]){locate_entry(w, &batch, call->callee), site}, 2,
				   CALLS, call->count);
	}
	Pprof__Profile message = PPROF__PROFILE__INIT;
	message.samples = batch.samples.data;
	message.n_samples = batch.samples.len;
	message.locations = batch.locations.data;
	message.n_locations = batch.locations.len;
	if (listing.len)
		put_message(w, &message, Z_NO_FLUSH);
	rk_arena_deinit(&batch.arena);
}

static void put_head(struct writer *w)
{
	static const char *const kinds[NUM_MEASURES] = {RK_PPROF_INSTRUCTIONS, "calls"};
	Pprof__Measure measures[NUM_MEASURES], *list[NUM_MEASURES];
	for (int i = 0; i < NUM_MEASURES; i++) {
		pprof__measure__init(list[i] = &measures[i]);
		measures[i].kind = text(w, kinds[i]);
		measures[i].unit = text(w, "count");
	}
	Pprof__Profile message = PPROF__PROFILE__INIT;
	message.measures = list;
	message.n_measures = NUM_MEASURES;
	message.period_measure = &measures[INSTRUCTIONS];
	message.period = 1;
	message.default_measure = measures[INSTRUCTIONS].kind;
	message.mappings = w->mappings.data;
	message.n_mappings = w->mappings.len;
	put_message(w, &message, Z_NO_FLUSH);
}

struct rk_error *rk_pprof_write(const struct rk_writing *to, const struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	const struct rk_flow *flow = &profile->flow;
	RK_TRY(rk_flow_require_executed(flow));
	uint32_t count = rk_num_functions(flow->program);
	struct writer w = {&scratch, flow, rk_binary_of(flow->program), to->stream,
			   .entries = rk_arena_array(&scratch, uint64_t, count)};
	if (deflateInit2(&w.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		rk_must(NULL);
	text(&w, "");
	add_mappings(&w);
	put_head(&w);
	for (uint32_t f = 0; f < count; f++)
		put_function(&w, f);
	Pprof__Profile message = PPROF__PROFILE__INIT;
	message.functions = w.functions.data;
	message.n_functions = w.functions.len;
	message.strings = (char **)w.strings.text.data;
	message.n_strings = w.strings.text.len;
	put_message(&w, &message, Z_FINISH);
	deflateEnd(&w.gzip);
	return NULL;
}
