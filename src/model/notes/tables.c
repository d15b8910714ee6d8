#include "model/notes/tables.h"

#include "base/cursor.h"

// Offsets in bytes. LLVM has a record for each function in one section.
enum {
	LLVM_HASH = 8,
	LLVM_COUNTERS = 16, // their distance from the record
	LLVM_NUM_COUNTERS = 48,
	LLVM_RECORD_SIZE = 64,
};

// gcc has a variable __gcov_.NAME for each function, which starts with a pointer to its unit's.
enum {
	GCC_IDENT = 8,
	GCC_LINE_CHECKSUM = 12,
	GCC_GRAPH_CHECKSUM = 16,
	GCC_NUM_COUNTERS = 24,
	GCC_COUNTERS = 32,
	GCC_UNIT_PATH = 24,
};

static uint64_t number_at(const struct rk_binary *binary, uint64_t address, size_t size)
{
	struct rk_cursor in = rk_cursor(rk_elf_bytes_at(&binary->elf, address));
	return rk_cursor_uint(&in, size);
}

struct reader {
	struct rk_arena *arena;
	const struct rk_binary *binary;
	struct rk_counter_tables *tables;
	size_t room; // for counters; each takes an instruction, and so some bytes of the file
};

// Returns false if the counters do not lie in the binary's data.
static bool add_record(struct reader *r, struct rk_counter_record record, uint64_t address)
{
	const struct rk_section *section = rk_elf_section_at(&r->binary->elf, address);
	if (!section || !(section->header.sh_flags & SHF_WRITE) || record.num_counters > r->room)
		return false;
	r->room -= record.num_counters;
	record.counters = rk_arena_array(r->arena, uint64_t, record.num_counters);
	rk_push(r->arena, &r->tables->profile.records, record);
	rk_push(r->arena, &r->tables->addresses, address);
	return true;
}

static bool add_llvm_record(struct reader *r, uint64_t at)
{
	struct rk_counter_record record = {
		"", "", number_at(r->binary, at, 8), number_at(r->binary, at + LLVM_HASH, 8),
		.num_counters = (uint32_t)number_at(r->binary, at + LLVM_NUM_COUNTERS, 4)};
	return add_record(r, record, at + number_at(r->binary, at + LLVM_COUNTERS, 8));
}

static bool add_gcc_record(struct reader *r, uint64_t at)
{
	const struct rk_binary *binary = r->binary;
	uint64_t unit = rk_binary_pointer(binary, at);
	struct rk_cursor path = rk_cursor(
		rk_elf_bytes_at(&binary->elf, rk_binary_pointer(binary, unit + GCC_UNIT_PATH)));
	struct rk_counter_record record = {
		rk_str_dup(r->arena, rk_str(rk_cursor_string(&path))), "",
		number_at(binary, at + GCC_IDENT, 4),
		rk_pair((uint32_t)number_at(binary, at + GCC_LINE_CHECKSUM, 4),
			(uint32_t)number_at(binary, at + GCC_GRAPH_CHECKSUM, 4)),
		.num_counters = (uint32_t)number_at(binary, at + GCC_NUM_COUNTERS, 4)};
	r->tables->profile.compiler = RK_COMPILER_GCC;
	r->tables->profile.version = (uint32_t)number_at(binary, unit, 4);
	return !record.num_counters ||
	       add_record(r, record, rk_binary_pointer(binary, at + GCC_COUNTERS));
}

struct rk_error *rk_counter_tables_read(struct rk_arena *arena, const struct rk_binary *binary,
					struct rk_counter_tables *out, uint64_t *llvm_version)
{
	const char *path = binary->elf.path;
	*out = (struct rk_counter_tables){.profile = {path, .runs = 1}};
	*llvm_version = 0;
	struct reader r = {arena, binary, out, binary->elf.input.bytes.len};
	const struct rk_section *llvm = rk_elf_section(&binary->elf, "__llvm_prf_data");
	bool fits = !llvm || llvm->bytes.len % LLVM_RECORD_SIZE == 0;
	for (size_t at = 0; fits && llvm && at < llvm->bytes.len; at += LLVM_RECORD_SIZE)
		fits = add_llvm_record(&r, llvm->header.sh_addr + at);
	for (uint32_t i = 0; fits && i < binary->symbols.data_names.len; i++) {
		struct rk_str name = rk_str(binary->symbols.data_names.data[i]);
		uint64_t address = binary->symbols.data_addresses.data[i];
		if (rk_str_is(name, "__llvm_profile_raw_version"))
			*llvm_version = number_at(binary, address, 8);
		else if (!llvm && rk_str_starts(name, "__gcov_."))
			fits = add_gcc_record(&r, address);
	}
	if (!fits)
		return rk_error_new("%s lists its counters as none of the known compilers does",
				    path);
	if (!out->profile.records.len)
		return rk_error_new("%s has no counters; for this format, --new must be built with "
				    "-g -fprofile-generate -fprofile-update=atomic",
				    path);
	return NULL;
}
