#include "binary/stubs.h"

struct imports {
	struct rk_map by_slot;
	RK_VEC(const char *) names;
};

// A stub is the entry of its section that holds a jump through an import's slot.
static void read_section(struct rk_arena *arena, const struct rk_elf *elf,
			 const struct rk_section *section, const struct imports *imports,
			 rk_stub_list *stubs)
{
	uint64_t start = section->header.sh_addr;
	struct rk_decoded insn;
	for (size_t at = 0; elf->arch->decode(rk_str_skip(section->bytes, at), start + at, &insn);
	     at += insn.length) {
		if (insn.kind != RK_INSN_INDIRECT_JUMP)
			continue;
		struct rk_stub_shape stub = elf->arch->stub_around(section->bytes, start,
								   section->header.sh_entsize, at);
		uint32_t import = rk_map_get(&imports->by_slot, stub.slot);
		if (import != RK_NONE && stub.size)
			rk_push(arena, stubs,
				(struct rk_stub){
					rk_format(arena, "%s@PLT", imports->names.data[import]),
					stub.address, stub.size});
	}
}

rk_stub_list rk_stubs_read(struct rk_arena *arena, const struct rk_elf *elf,
			   struct rk_map *relocated, rk_keys *values)
{
	RK_SCRATCH scratch = {0};
	struct imports imports = {0};
	for (struct rk_relocation r = {0}; rk_elf_next_relocation(elf, &r);) {
		if (r.name) {
			rk_map_add(&scratch, &imports.by_slot, r.entry.r_offset, imports.names.len);
			rk_push(&scratch, &imports.names, r.name);
		} else if (GELF_R_TYPE(r.entry.r_info) == elf->arch->relative_relocation) {
			rk_map_add(arena, relocated, r.entry.r_offset, values->len);
			rk_push(arena, values, (uint64_t)r.entry.r_addend);
		}
	}
	rk_stub_list stubs = {0};
	for (uint32_t i = 0; i < elf->num_sections; i++)
		if (rk_str_starts(rk_str(elf->sections[i].name), ".plt") &&
		    elf->sections[i].bytes.len)
			read_section(arena, elf, &elf->sections[i], &imports, &stubs);
	return stubs;
}
