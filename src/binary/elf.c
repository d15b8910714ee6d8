#include "binary/elf.h"

#include "arch/host.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static struct rk_error *check_header(struct rk_elf *elf, struct rk_str bytes, bool linked)
{
	if (!bytes.len)
		return rk_error_new("the file is empty; give an ELF executable or shared library");
	if (!rk_str_starts(bytes, ELFMAG))
		return rk_error_new("not an ELF file; give an executable or shared library");
	elf_version(EV_CURRENT);
	if (elf->input.mapped && (elf->descriptor = open(elf->path, O_RDONLY | O_CLOEXEC)) < 0)
		return rk_error_errno("cannot open it again");
	elf->handle = elf->input.mapped ? elf_begin(elf->descriptor, ELF_C_READ_MMAP_PRIVATE, NULL)
					: elf_memory((char *)bytes.data, bytes.len);
	GElf_Ehdr header;
	if (!elf->handle || !gelf_getehdr(elf->handle, &header))
		return rk_error_new("the ELF header is truncated or damaged; copy the file again");
	elf->arch = rk_arch_find(header.e_machine);
	if (!elf->arch || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return rk_error_new(
			"built for another architecture (ELF machine %u); only x86-64 and "
			"little-endian AArch64 are supported, with 64-bit pointers",
			header.e_machine);
	if (linked && header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return rk_error_new("not an executable or shared library (ELF type %u); give the "
				    "linked program",
				    header.e_type);
	if (!header.e_shoff)
		return rk_error_new(
			"no section headers; give the binary as it was before stripping");
	if (header.e_shoff > bytes.len ||
	    RK_MAX(header.e_shnum, 1U) * sizeof(Elf64_Shdr) > bytes.len - header.e_shoff)
		return rk_error_new("truncated: the section headers at 0x%" PRIx64
				    " run past the end at 0x%zx; copy the file again",
				    header.e_shoff, bytes.len);
	elf->position_independent = header.e_type == ET_DYN;
	return NULL;
}

static bool occupies_addresses(const struct rk_section *section)
{
	return section->header.sh_flags & SHF_ALLOC && !(section->header.sh_flags & SHF_TLS);
}

static struct rk_error *read_sections(struct rk_arena *arena, struct rk_elf *elf,
				      struct rk_str bytes)
{
	size_t count, names;
	if (elf_getshdrnum(elf->handle, &count) != 0 || elf_getshdrstrndx(elf->handle, &names) != 0)
		return rk_error_new("damaged section headers: %s", elf_errmsg(-1));
	elf->sections = rk_arena_array(arena, struct rk_section, count);
	elf->num_sections = (uint32_t)count;
	elf->low = UINT64_MAX;
	for (size_t i = 0; i < count; i++) {
		struct rk_section *section = &elf->sections[i];
		GElf_Shdr *header = &section->header;
		section->scn = elf_getscn(elf->handle, i);
		if (!gelf_getshdr(section->scn, header) ||
		    !(section->name = elf_strptr(elf->handle, names, header->sh_name)))
			return rk_error_new("section %zu is damaged: %s", i, elf_errmsg(-1));
		if (header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL) {
			section->bytes =
				rk_str_head(rk_str_skip(bytes, header->sh_offset), header->sh_size);
			if (section->bytes.len != header->sh_size)
				return rk_error_new("truncated: section %s at 0x%" PRIx64
						    " runs past the end; copy the file again",
						    section->name, header->sh_offset);
		}
		if (occupies_addresses(section)) {
			elf->low = RK_MIN(elf->low, header->sh_addr);
			elf->high = RK_MAX(elf->high, header->sh_addr + header->sh_size);
		}
	}
	return NULL;
}

static struct rk_error *parse(struct rk_arena *arena, struct rk_elf *elf, struct rk_str bytes,
			      bool linked)
{
	struct rk_error *err = check_header(elf, bytes, linked);
	return rk_error_wrap(err ? err : read_sections(arena, elf, bytes), "%s", elf->path);
}

struct rk_error *rk_elf_open(struct rk_arena *arena, const char *path, struct rk_elf *out)
{
	*out = (struct rk_elf){.path = path};
	RK_TRY(rk_input_open(path, &out->input));
	return parse(arena, out, out->input.bytes, true);
}

struct rk_error *rk_elf_open_unlinked(struct rk_arena *arena, const char *path, struct rk_elf *out)
{
	*out = (struct rk_elf){.path = path};
	RK_TRY(rk_input_open(path, &out->input));
	return parse(arena, out, out->input.bytes, false);
}

struct rk_error *rk_elf_open_bytes(struct rk_arena *arena, const char *path, struct rk_str bytes,
				   struct rk_elf *out)
{
	*out = (struct rk_elf){.path = path};
	return parse(arena, out, bytes, false);
}

struct rk_error *rk_elf_require_x86_64(const struct rk_elf *elf, const char *what,
				       const char *instead)
{
	if (elf->arch->machine != EM_X86_64)
		return rk_error_new("%s is built for %s, and %s only on x86-64; %s", elf->path,
				    elf->arch->name, what, instead);
	return rk_host_require_x86_64(what, instead);
}

void rk_elf_close(struct rk_elf *elf)
{
	elf_end(elf->handle);
	if (elf->descriptor > 0)
		close(elf->descriptor);
	rk_input_close(&elf->input);
	*elf = (struct rk_elf){0};
}

const struct rk_section *rk_elf_section(const struct rk_elf *elf, const char *name)
{
	for (uint32_t i = 0; i < elf->num_sections; i++)
		if (strcmp(elf->sections[i].name, name) == 0)
			return &elf->sections[i];
	return NULL;
}

const struct rk_section *rk_elf_symbol_table(const struct rk_elf *elf)
{
	for (uint32_t i = 0; i < elf->num_sections; i++)
		if (elf->sections[i].header.sh_type == SHT_SYMTAB)
			return &elf->sections[i];
	return NULL;
}

const struct rk_section *rk_elf_debug_section(const struct rk_elf *elf, const char *name)
{
	RK_SCRATCH scratch = {0};
	const struct rk_section *section = rk_elf_section(elf, name);
	section = section ? section : rk_elf_section(elf, rk_format(&scratch, ".z%s", name + 1));
	return section && section->bytes.len ? section : NULL;
}

const struct rk_section *rk_elf_section_at(const struct rk_elf *elf, uint64_t address)
{
	for (uint32_t i = 0; i < elf->num_sections; i++) {
		const struct rk_section *section = &elf->sections[i];
		if (address - section->header.sh_addr < section->header.sh_size &&
		    occupies_addresses(section))
			return section;
	}
	return NULL;
}

struct rk_str rk_elf_bytes_at(const struct rk_elf *elf, uint64_t address)
{
	const struct rk_section *section = rk_elf_section_at(elf, address);
	return section && section->bytes.len
		       ? rk_str_skip(section->bytes, address - section->header.sh_addr)
		       : rk_str("");
}

struct rk_decoded rk_elf_decode(const struct rk_elf *elf, uint64_t address)
{
	struct rk_decoded insn;
	return elf->arch->decode(rk_elf_bytes_at(elf, address), address, &insn)
		       ? insn
		       : (struct rk_decoded){0};
}

bool rk_elf_next_relocation(const struct rk_elf *elf, struct rk_relocation *r)
{
	for (; r->section < elf->num_sections; r->section++, r->next = 0) {
		const struct rk_section *list = &elf->sections[r->section];
		if (list->header.sh_type != SHT_RELA || !(list->header.sh_flags & SHF_ALLOC) ||
		    !gelf_getrela(elf_getdata(list->scn, NULL), (int)r->next++, &r->entry))
			continue;
		int index = (int)GELF_R_SYM(r->entry.r_info);
		uint32_t table = list->header.sh_link;
		r->symbol = (GElf_Sym){0};
		r->name = NULL;
		if (index && table < elf->num_sections &&
		    gelf_getsym(elf_getdata(elf->sections[table].scn, NULL), index, &r->symbol))
			r->name = elf_strptr(elf->handle, elf->sections[table].header.sh_link,
					     r->symbol.st_name);
		return true;
	}
	return false;
}
