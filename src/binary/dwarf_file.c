#include "binary/dwarf_file.h"

#include "binary/compressed.h"

#include <dwarf.h>

static bool has_split_units(Elf *handle)
{
	Dwarf *dwarf = dwarf_begin_elf(handle, DWARF_C_READ, NULL);
	uint8_t type = DW_UT_compile;
	for (Dwarf_CU *unit = NULL;
	     type != DW_UT_skeleton &&
	     dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL) == 0;)
		;
	dwarf_end(dwarf);
	return type == DW_UT_skeleton;
}

static bool libelf_expands(const struct rk_elf *elf)
{
	for (uint32_t i = 0; i < elf->num_sections; i++)
		if (elf->sections[i].header.sh_flags & SHF_COMPRESSED &&
		    rk_str_starts(rk_str(elf->sections[i].name), ".debug_") &&
		    elf_compress(elf->sections[i].scn, 0, 0) < 0)
			return false;
	return true;
}

// libdw looks for .dwo files from the folder of the file that it reads, and our expanded copy has
// none. Little debug information is left in a binary that has them, so libelf may expand that too.
static Elf *choose_handle(const struct rk_dwarf_file *file)
{
	Elf *copy = file->expanded.handle;
	return !copy || (has_split_units(copy) && libelf_expands(file->elf)) ? file->elf->handle
									     : copy;
}

struct rk_error *rk_dwarf_file_open(struct rk_arena *arena, struct rk_pool *pool,
				    const struct rk_elf *elf, struct rk_dwarf_file *out)
{
	*out = (struct rk_dwarf_file){.elf = elf,
				      .handles = rk_arena_array(arena, Dwarf *, pool->num_workers)};
	RK_TRY(rk_expand_debug_sections(arena, pool, elf, &out->expanded));
	Elf *handle = choose_handle(out);
	for (; out->num_handles < pool->num_workers; out->num_handles++)
		if (!(out->handles[out->num_handles] = dwarf_begin_elf(handle, DWARF_C_READ, NULL)))
			return rk_error_new("debug information: %s", dwarf_errmsg(-1));
	return NULL;
}

void rk_dwarf_file_close(struct rk_dwarf_file *file)
{
	for (uint32_t i = 0; i < file->num_handles; i++)
		dwarf_end(file->handles[i]);
	rk_elf_close(&file->expanded);
	*file = (struct rk_dwarf_file){0};
}

struct rk_str rk_dwarf_file_section(const struct rk_dwarf_file *file, const char *name)
{
	const struct rk_section *section =
		rk_elf_debug_section(file->expanded.handle ? &file->expanded : file->elf, name);
	return section ? section->bytes : rk_str("");
}
