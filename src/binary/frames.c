#include "binary/frames.h"

#include "binary/name.h"

#include <dwarf.h>
#include <stdlib.h>

struct loading {
	struct rk_binary *binary;
	const uint32_t *functions;
	struct rk_frames *frames;
	struct rk_error **errors;
	struct rk_map aliases; // of each function and name
	bool flow_sensitive;
};

static uint64_t alias_key(uint32_t function, const char *name)
{
	return rk_mix(rk_str_hash(rk_name_stem(name)), function);
}

// The major release in a producer such as "GNU C++17 14.2.0 -O2", or 0 if that is not gcc.
static uint64_t gcc_release(Dwarf_Die *entry)
{
	Dwarf_Die unit;
	Dwarf_Attribute attribute;
	const char *producer =
		dwarf_diecu(entry, &unit, NULL, NULL)
			? dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_producer, &attribute))
			: NULL;
	const char *version = producer && rk_str_starts(rk_str(producer), "GNU ")
				      ? strchr(producer + strlen("GNU "), ' ')
				      : NULL;
	return version ? strtoull(version, NULL, 10) : 0;
}

static enum rk_numbering numbering_of(bool is_gcc, bool flow_sensitive)
{
	return is_gcc		? RK_NUMBERING_PLAIN
	       : flow_sensitive ? RK_NUMBERING_FLOW_SENSITIVE
				: RK_NUMBERING_PACKED;
}

static struct rk_error *load(struct loading *l, struct rk_worker *worker, uint32_t function)
{
	struct rk_binary *binary = l->binary;
	const struct rk_body *coarse = binary->bodies[function];
	if (!coarse || !coarse->scopes[0].declared.line)
		return NULL;
	struct rk_body *body = rk_arena_clone(&worker->arena, binary->bodies[function], 1);
	body->insns = rk_arena_clone(&worker->arena, coarse->insns, coarse->num_insns);
	for (uint32_t i = 0; i < body->num_insns; i++)
		body->insns[i].scope = 0;
	struct rk_debug_reader reader = {.units = &binary->units,
					 .worker = worker,
					 .origins = &binary->origins[worker->index],
					 .arena = &worker->arena,
					 .exact = true};
	RK_TRY(rk_debug_annotate(&reader, function, body));
	rk_body_index(&worker->arena, body);
	// The debug information tells which of a constructor's symbols is the real one. But gcc
	// leaves out the mangled names of local functions, and invents some for clones.
	if (rk_map_get(&l->aliases, alias_key(function, body->scopes[0].name)) == RK_NONE)
		body->scopes[0].name = rk_str_dup(
			&worker->arena, rk_str(rk_binary_function(binary, function)->name));
	Dwarf_Die entry;
	RK_TRY(rk_units_find_entry(&binary->units, worker, function, &entry));
	uint64_t release = gcc_release(&entry);
	l->frames[function] = (struct rk_frames){body, numbering_of(release, l->flow_sensitive),
						 rk_gcc_of_release(release)};
	return NULL;
}

static void load_task(void *context, struct rk_worker *worker, uint32_t item)
{
	struct loading *l = context;
	l->errors[item] = load(l, worker, l->functions[item]);
}

static bool is_flow_sensitive(const struct rk_binary *binary)
{
	rk_each (name, &binary->symbols.data_names)
		if (strcmp(*name, "__llvm_fs_discriminator__") == 0)
			return true;
	return false;
}

static struct rk_frames frames_as_they_are(const struct rk_program *program, uint32_t function)
{
	const struct rk_body *body = program->bodies[function];
	struct rk_builder builder = program->builder;
	return (struct rk_frames){body && body->scopes[0].declared.line ? body : NULL,
				  numbering_of(builder.gcc, builder.is_flow_sensitive),
				  builder.gcc};
}

struct rk_error *rk_frames_load(struct rk_program *program, const uint32_t *functions,
				uint32_t count, struct rk_frames *frames)
{
	struct rk_binary *binary = rk_binary_of(program);
	if (!binary) {
		for (uint32_t i = 0; i < count; i++)
			frames[functions[i]] = frames_as_they_are(program, functions[i]);
		return NULL;
	}
	if (rk_elf_section(&binary->elf, ".pseudo_probe_desc"))
		return rk_error_new("%s: built with pseudo probes, which take the place of "
				    "discriminators; build it without -fpseudo-probe-for-profiling",
				    binary->elf.path);
	RK_TRY(rk_binary_load(binary, functions, count));
	RK_SCRATCH scratch = {0};
	struct loading l = {.binary = binary,
			    .functions = functions,
			    .frames = frames,
			    .errors = rk_arena_array(&scratch, struct rk_error *, count)};
	rk_each (symbol, &binary->symbols.names)
		if (!symbol->offset && binary->bodies[symbol->function])
			rk_map_number(&scratch, &l.aliases,
				      alias_key(symbol->function, symbol->name));
	l.flow_sensitive = is_flow_sensitive(binary);
	rk_pool_run(binary->pool, "reading inline stacks", count, load_task, &l);
	return rk_error_wrap(rk_error_first(l.errors, count), "%s", binary->elf.path);
}

struct rk_error *rk_program_builder(struct rk_program *program, const uint32_t *functions,
				    uint32_t count, struct rk_builder *out)
{
	struct rk_binary *binary = rk_binary_of(program);
	*out = program->builder;
	if (!binary)
		return NULL;
	RK_TRY(rk_binary_load(binary, functions, count));
	uint64_t bytes[RK_GCC_16 + 1] = {0};
	out->is_flow_sensitive = is_flow_sensitive(binary);
	for (uint32_t i = 0; i < count; i++) {
		Dwarf_Die entry;
		RK_TRY(rk_units_find_entry(&binary->units, rk_pool_caller(binary->pool),
					   functions[i], &entry));
		enum rk_gcc gcc = entry.addr ? rk_gcc_of_release(gcc_release(&entry)) : RK_NOT_GCC;
		bytes[gcc] += gcc ? rk_binary_function(binary, functions[i])->size : 0;
		out->gcc = bytes[gcc] > bytes[out->gcc] ? (uint8_t)gcc : out->gcc;
	}
	return NULL;
}

// Takes a field off the low end: one set bit for 0, else 7 bits, or 14 if bit 6 is set.
static uint32_t take_field(uint32_t *packed)
{
	uint32_t bits = *packed;
	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	*packed >>= bits & 0x40 ? 14 : 7;
	return (bits >> 1 & 0x1f) | (bits & 0x40 ? bits >> 2 & 0xfe0 : 0);
}

uint32_t rk_frames_discriminator(const struct rk_frames *frames, enum rk_gcc reader,
				 uint32_t stored)
{
	if (reader)
		return reader != RK_GCC_12 && reader == frames->gcc ? stored & UINT16_MAX : 0;
	if (frames->numbering == RK_NUMBERING_PACKED)
		return take_field(&stored);
	return frames->numbering == RK_NUMBERING_FLOW_SENSITIVE ? stored & 0xff : 0;
}

uint32_t rk_frames_duplication(const struct rk_frames *frames, uint32_t stored)
{
	if (frames->numbering != RK_NUMBERING_PACKED)
		return 1;
	take_field(&stored);
	uint32_t factor = take_field(&stored);
	return factor ? factor : 1;
}
