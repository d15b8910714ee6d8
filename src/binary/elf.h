// An ELF executable or shared library, checked and mapped. libelf does the parsing.
#pragma once

#include "arch/arch.h"
#include "base/file.h"

#include <gelf.h>

struct rk_section {
	const char *name;
	Elf_Scn *scn;
	GElf_Shdr header;
	struct rk_str bytes; // as they lie in the file; empty for .bss
};

struct rk_elf {
	const char *path;
	struct rk_input input;
	Elf *handle;
	int descriptor; // of a regular file, from which libdw learns where to look for .dwo files
	const struct rk_arch *arch;
	bool position_independent;
	uint32_t num_sections;
	struct rk_section *sections; // by ELF index
	uint64_t low, high;	     // the addresses that sections occupy
};

RK_CHECKED struct rk_error *rk_elf_open(struct rk_arena *arena, const char *path,
					struct rk_elf *out);
// These take an ELF file of any type. The bytes must be writable, and outlive `out`.
RK_CHECKED struct rk_error *rk_elf_open_unlinked(struct rk_arena *arena, const char *path,
						 struct rk_elf *out);
RK_CHECKED struct rk_error *rk_elf_open_bytes(struct rk_arena *arena, const char *path,
					      struct rk_str bytes, struct rk_elf *out);
// Like rk_host_require_x86_64, and the binary must be for x86-64 too.
RK_CHECKED struct rk_error *rk_elf_require_x86_64(const struct rk_elf *elf, const char *what,
						  const char *instead);
void rk_elf_close(struct rk_elf *elf);

// NULL if there is none.
const struct rk_section *rk_elf_symbol_table(const struct rk_elf *elf);
// Takes a name such as ".debug_info", and also finds it in the old compressed form, .zdebug_info.
const struct rk_section *rk_elf_debug_section(const struct rk_elf *elf, const char *name);
const struct rk_section *rk_elf_section(const struct rk_elf *elf, const char *name);
const struct rk_section *rk_elf_section_at(const struct rk_elf *elf, uint64_t address);
// The bytes from `address` to the end of its section; empty if the file holds none there.
struct rk_str rk_elf_bytes_at(const struct rk_elf *elf, uint64_t address);
// The instruction at `address`. All zeros if there is none.
struct rk_decoded rk_elf_decode(const struct rk_elf *elf, uint64_t address);

// Goes through the relocations that the loader applies. It starts as all zeros.
struct rk_relocation {
	uint32_t section, next;
	GElf_Rela entry;
	GElf_Sym symbol;  // all zeros if it has none
	const char *name; // of the symbol, or NULL
};

bool rk_elf_next_relocation(const struct rk_elf *elf, struct rk_relocation *r);
