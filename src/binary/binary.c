#include "binary/binary.h"

#include "base/cursor.h"
#include "binary/decode.h"
#include "binary/name.h"
#include "binary/unwind.h"

#include <stdlib.h>

enum {
	TRAIL_LENGTH = 16 // instructions before one that are searched for the start of its address
};

static const struct rk_program_kind binary_kind;

struct batch {
	struct rk_binary *binary;
	const uint32_t *items;
	struct rk_error **errors;
	struct rk_position *declarations;
};

// BOLT keeps its command line in a note, and stripping takes that note along with the table.
static struct rk_error *read_translation(struct rk_binary *binary)
{
	const struct rk_elf *files[] = {&binary->elf, &binary->debug_file};
	const struct rk_section *command = NULL;
	for (size_t i = 0; i < RK_LENGTH(files); i++) {
		const struct rk_section *note = rk_elf_section(files[i], RK_TRANSLATION_SECTION);
		if (note && note->bytes.len)
			return rk_translation_parse(&binary->arena, note->bytes,
						    &binary->translation);
		command = command ? command : rk_elf_section(files[i], ".note.bolt_info");
	}
	if (command && command->bytes.len &&
	    !memmem(command->bytes.data, command->bytes.len, "-enable-bat", strlen("-enable-bat")))
		return rk_error_new("BOLT optimized it without --enable-bat, so nothing leads back "
				    "to BOLT's input; add that flag to llvm-bolt");
	return rk_error_new(
		"BOLT optimized it, and stripping has removed any translation table that it had; "
		"give BOLT's output as it was written, or a debug file made from that with "
		"'llvm-objcopy --only-keep-debug', in a --debug-dir");
}

static struct rk_error *open_files(struct rk_binary *binary, const char *path, const char *source,
				   enum rk_detail detail, const struct rk_debug_search *search)
{
	const struct rk_elf *elf = &binary->elf;
	RK_TRY(rk_elf_open(&binary->arena, source, &binary->elf));
	binary->elf.path = path;
	binary->optimized = rk_elf_is_from_bolt(elf);
	if (binary->optimized && detail != RK_AS_DEPLOYED)
		return rk_error_new("%s was already rewritten by BOLT; give the binary that the "
				    "linker wrote, which was BOLT's input",
				    path);
	if (search->file || !rk_elf_symbol_table(elf) ||
	    (binary->optimized && !rk_elf_section(elf, RK_TRANSLATION_SECTION)) ||
	    (detail == RK_WITH_DEBUG && !rk_elf_debug_section(elf, ".debug_info")))
		RK_TRY(rk_debug_file_open(&binary->arena, elf, search, &binary->debug_file));
	if (!rk_elf_symbol_table(elf) && !binary->debug_file.handle && rk_debug_link(elf))
		return rk_error_new("%s: no symbol table, and its debug file %s was not found; "
				    "give its folder with --debug-dir",
				    path, rk_debug_link(elf));
	return binary->optimized ? rk_error_wrap(read_translation(binary), "%s", path) : NULL;
}

static struct rk_error *open_units(struct rk_binary *binary, const struct rk_elf *debug,
				   const struct rk_debug_search *search)
{
	if (debug && !rk_elf_debug_section(debug, ".debug_info"))
		debug = NULL;
	if (debug)
		RK_TRY(rk_shared_debug_file_open(&binary->arena, debug, search,
						 &binary->shared_file));
	RK_TRY(rk_units_open(&binary->arena, binary->pool, debug,
			     binary->shared_file.handle ? &binary->shared_file : NULL,
			     &binary->symbols, &binary->units));
	const char *package = rk_format(&binary->arena, "%s.dwp", debug ? debug->path : "");
	if (!debug || !rk_is_file(package))
		package = rk_format(&binary->arena, "%s.dwp", binary->elf.path);
	binary->units.package = rk_is_file(package) ? package : NULL;
	return NULL;
}

struct rk_error *rk_binary_open_from(struct rk_pool *pool, const char *path, const char *source,
				     enum rk_detail detail, const struct rk_debug_search *search,
				     struct rk_binary *out)
{
	*out = (struct rk_binary){.pool = pool, .search = *search};
	RK_TRY(open_files(out, path, source, detail, search));
	const struct rk_elf *debug = out->debug_file.handle ? &out->debug_file : &out->elf;
	// Stripping debug information also drops the symbols that name each local function's file.
	RK_TRY(rk_symbols_read(&out->arena, &out->elf,
			       rk_elf_symbol_table(debug) ? debug : &out->elf, &out->symbols));
	rk_unwind_index_functions(&out->elf, &out->symbols);
	out->bodies = rk_arena_array(&out->arena, struct rk_body *, rk_binary_num_functions(out));
	out->loaded = rk_arena_array(&out->arena, bool, rk_binary_num_functions(out));
	RK_TRY(rk_error_wrap(open_units(out, detail == RK_WITH_DEBUG ? debug : NULL, search), "%s",
			     debug->path));
	out->program =
		(struct rk_program){&binary_kind,  out->elf.path,	 pool,
				    &out->symbols, &out->units.files,	 out->units.checksums.data,
				    out->bodies,   .arch = out->elf.arch};
	return NULL;
}

struct rk_error *rk_binary_open_with(struct rk_pool *pool, const char *path, enum rk_detail detail,
				     const struct rk_debug_search *search, struct rk_binary *out)
{
	return rk_binary_open_from(pool, path, path, detail, search, out);
}

struct rk_error *rk_binary_open(struct rk_pool *pool, const char *path, enum rk_detail detail,
				struct rk_binary *out)
{
	return rk_binary_open_with(pool, path, detail, &(struct rk_debug_search){0}, out);
}

void rk_binary_close(struct rk_binary *binary)
{
	if (binary->next_made)
		rk_binary_close(binary->next_made);
	free(binary->next_made);
	binary->next_made = NULL;
	rk_units_close(&binary->units);
	rk_elf_close(&binary->shared_file);
	rk_elf_close(&binary->debug_file);
	rk_elf_close(&binary->elf);
	rk_arena_deinit(&binary->arena);
}

const struct rk_identity *rk_binary_identity(struct rk_binary *binary)
{
	if (!binary->identity.id)
		binary->identity = rk_elf_identity(&binary->arena, &binary->elf);
	return &binary->identity;
}

static struct rk_error *run_batch(struct batch batch, const char *phase, uint32_t count,
				  rk_task *task)
{
	RK_SCRATCH scratch = {0};
	batch.errors = rk_arena_array(&scratch, struct rk_error *, count);
	rk_pool_run(batch.binary->pool, phase, count, task, &batch);
	return rk_error_wrap(rk_error_first(batch.errors, count), "%s", batch.binary->elf.path);
}

static void index_unit(void *context, struct rk_worker *worker, uint32_t item)
{
	struct batch *batch = context;
	batch->errors[item] = rk_units_index(&batch->binary->units, worker, batch->items[item]);
}

// Neighbouring functions share a unit, so threads that indexed on demand would wait for each other.
static struct rk_error *index_units(struct rk_binary *binary, const uint32_t *functions,
				    uint32_t count)
{
	RK_SCRATCH scratch = {0};
	rk_keys sized = {0};
	for (uint32_t i = 0; i < count; i++) {
		uint32_t u = binary->units.places[functions[i]].unit;
		if (u != RK_NONE && binary->units.list.data[u].state == RK_UNIT_UNREAD)
			rk_push(&scratch, &sized,
				rk_pair((uint32_t)binary->units.list.data[u].table.program.len, u));
	}
	struct batch batch = {.binary = binary, .items = rk_largest_first(&scratch, &sized)};
	return run_batch(batch, "indexing debug information", sized.len, index_unit);
}

static struct rk_debug_reader debug_reader(struct rk_binary *binary, struct rk_worker *worker)
{
	return (struct rk_debug_reader){&binary->units, worker, &binary->origins[worker->index],
					&worker->arena, false};
}

static void load_body(void *context, struct rk_worker *worker, uint32_t item)
{
	struct batch *batch = context;
	struct rk_binary *binary = batch->binary;
	uint32_t function = batch->items[item];
	RK_SCRATCH scratch = {0};
	struct rk_body *body = rk_arena_new(&worker->arena, struct rk_body);
	body->function = function;
	struct rk_draft draft = {&binary->elf, &binary->symbols, function, &scratch, body, NULL};
	if (!rk_decode_insns(&worker->arena, &draft))
		return;
	rk_build_graph(&worker->arena, &draft);
	struct rk_debug_reader reader = debug_reader(binary, worker);
	batch->errors[item] = rk_debug_annotate(&reader, function, body);
	rk_body_index(&worker->arena, body);
	binary->bodies[function] = body;
}

struct rk_error *rk_binary_load(struct rk_binary *binary, const uint32_t *functions, uint32_t count)
{
	RK_SCRATCH scratch = {0};
	rk_keys sized = {0};
	for (uint32_t i = 0; i < count; i++) {
		uint32_t f = functions[i];
		if (f == RK_NONE || binary->loaded[f] || !rk_binary_has_body(binary, f))
			continue;
		binary->loaded[f] = true;
		// Only the size class counts, so that neighbours still follow each other.
		rk_push(&scratch, &sized, rk_pair(rk_binary_function(binary, f)->size >> 13, f));
	}
	struct batch batch = {.binary = binary, .items = rk_largest_first(&scratch, &sized)};
	RK_TRY(index_units(binary, batch.items, sized.len));
	return run_batch(batch, "decoding functions", sized.len, load_body);
}

struct rk_error *rk_binary_load_all(struct rk_binary *binary)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = rk_binary_num_functions(binary), *all = rk_arena_ids(&scratch, count);
	for (uint32_t f = 0; f < count; f++)
		all[f] = f;
	return rk_binary_load(binary, all, count);
}

static struct rk_error *load(struct rk_program *program, const uint32_t *functions, uint32_t count)
{
	return rk_binary_load(rk_binary_of(program), functions, count);
}

static void find_declaration(void *context, struct rk_worker *worker, uint32_t item)
{
	struct batch *batch = context;
	struct rk_debug_reader reader = debug_reader(batch->binary, worker);
	batch->errors[item] =
		rk_debug_declaration(&reader, batch->items[item], &batch->declarations[item]);
}

static struct rk_error *declarations(struct rk_program *program, const uint32_t *functions,
				     uint32_t count, struct rk_position *out)
{
	struct rk_binary *binary = rk_binary_of(program);
	RK_TRY(index_units(binary, functions, count));
	struct batch batch = {.binary = binary, .items = functions, .declarations = out};
	return run_batch(batch, "reading declarations", count, find_declaration);
}

static uint32_t instance(struct rk_program *program, uint32_t function)
{
	struct rk_binary *binary = rk_binary_of(program);
	if (!rk_name_is_legacy_rust(rk_binary_function(binary, function)->name))
		return 0;
	Dwarf_Die entry;
	struct rk_error *err =
		rk_units_find_entry(&binary->units, rk_pool_caller(binary->pool), function, &entry);
	// Loading the function met the same error and reported it.
	if (err)
		rk_error_free(err);
	const char *name = entry.addr ? dwarf_diename(&entry) : NULL;
	return name ? (uint32_t)rk_str_hash(rk_str(name)) | 1 : 0;
}

static struct rk_debug_gaps debug_gaps(const struct rk_program *program)
{
	const struct rk_binary *binary = rk_binary_of(program);
	struct rk_arena *arena = &rk_pool_caller(binary->pool)->arena;
	struct rk_debug_gaps gaps = {0};
	if (!binary->units.list.len && !binary->debug_file.handle && rk_debug_link(&binary->elf))
		gaps.debug_file = rk_str_dup(arena, rk_str(rk_debug_link(&binary->elf)));
	rk_each (unit, &binary->units.list)
		if (unit->missing_split)
			rk_push(arena, &gaps.split_files,
				rk_str_dup(arena, rk_str(unit->missing_split)));
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++)
		if (binary->loaded[f] && !binary->bodies[f])
			rk_push(arena, &gaps.undecoded,
				rk_str_dup(arena, rk_str(rk_binary_function(binary, f)->name)));
	return gaps;
}

struct rk_spot rk_binary_spot(const struct rk_binary *binary, uint32_t function,
			      uint32_t body_offset)
{
	const struct rk_function *part = rk_part_at(&binary->symbols, function, body_offset);
	return (struct rk_spot){(uint32_t)(part - binary->symbols.functions.data),
				body_offset - part->base};
}

uint32_t rk_insn_at_address(const struct rk_binary *binary, uint32_t function, uint64_t address)
{
	return rk_part_insn_at(&binary->symbols, binary->bodies[function], address);
}

uint32_t rk_function_starting_at(const struct rk_binary *binary, uint64_t address)
{
	if (address < binary->elf.low || address >= binary->elf.high)
		return RK_NONE;
	return rk_keys_find(binary->symbols.addresses, rk_binary_num_functions(binary), address);
}

static struct rk_decoded decode_at(const struct rk_binary *binary, struct rk_trail *trail,
				   uint64_t address)
{
	struct rk_decoded insn;
	return rk_decode_linked(&binary->elf, &binary->symbols, trail,
				rk_elf_bytes_at(&binary->elf, address), address, &insn)
		       ? insn
		       : (struct rk_decoded){0};
}

static struct rk_decoded decode_insn(const struct rk_binary *binary, uint32_t function,
				     uint32_t insn)
{
	if (!binary->elf.arch->follow)
		return decode_at(binary, NULL, rk_insn_address(binary, function, insn));
	struct rk_trail trail = {0};
	for (uint32_t i = insn - RK_MIN(insn, TRAIL_LENGTH); i < insn; i++)
		decode_at(binary, &trail, rk_insn_address(binary, function, i));
	return decode_at(binary, &trail, rk_insn_address(binary, function, insn));
}

struct rk_spot rk_binary_target(const struct rk_binary *binary, struct rk_spot from)
{
	struct rk_decoded insn =
		decode_at(binary, NULL, binary->symbols.addresses[from.function] + from.offset);
	uint32_t f = insn.length ? rk_symbols_function_at(&binary->symbols, insn.target) : RK_NONE;
	return (struct rk_spot){
		f, f == RK_NONE ? 0 : (uint32_t)(insn.target - binary->symbols.addresses[f])};
}

uint64_t rk_binary_pointer(const struct rk_binary *binary, uint64_t address)
{
	uint32_t relocated = rk_map_get(&binary->symbols.relocated, address);
	if (relocated != RK_NONE)
		return binary->symbols.relocated_values.data[relocated];
	struct rk_cursor bytes = rk_cursor(rk_elf_bytes_at(&binary->elf, address));
	return rk_cursor_uint(&bytes, sizeof(uint64_t));
}

static uint32_t referenced(const struct rk_program *program, uint32_t function, uint32_t insn)
{
	const struct rk_binary *binary = rk_binary_of(program);
	struct rk_decoded decoded = decode_insn(binary, function, insn);
	if (!decoded.reference)
		return binary->elf.position_independent
			       ? RK_NONE
			       : rk_function_starting_at(binary, (uint64_t)decoded.immediate);
	uint32_t taken = rk_function_starting_at(binary, decoded.reference);
	return taken != RK_NONE ? taken
				: rk_function_starting_at(
					  binary, rk_binary_pointer(binary, decoded.reference));
}

static bool operands(const struct rk_program *program, uint32_t function, uint32_t insn,
		     struct rk_operands *out)
{
	const struct rk_binary *binary = rk_binary_of(program);
	struct rk_decoded decoded = decode_insn(binary, function, insn);
	uint64_t address = (uint64_t)decoded.displacement;
	bool global =
		decoded.reference || (!binary->elf.position_independent &&
				      address >= binary->elf.low && address < binary->elf.high);
	*out = (struct rk_operands){decoded.immediate, decoded.test, decoded.width,
				    global ? 2 : address != 0, .is_signed = decoded.is_signed};
	return true;
}

static const struct rk_program_kind binary_kind = {load,       declarations, instance,
						   referenced, operands,     debug_gaps};

struct rk_binary *rk_binary_of(const struct rk_program *program)
{
	return program->kind == &binary_kind ? (struct rk_binary *)program : NULL;
}
