#include "binary/identity.h"

#include <elfutils/libdwelf.h>

const char *rk_build_id(struct rk_arena *arena, const struct rk_elf *elf)
{
	const void *bytes = NULL;
	ssize_t len = dwelf_elf_gnu_build_id(elf->handle, &bytes);
	return rk_str_hex(arena, (struct rk_str){bytes, len > 0 ? (size_t)len : 0});
}

// Stripping may remove BOLT's notes, but not the sections that it renamed.
bool rk_elf_is_from_bolt(const struct rk_elf *elf)
{
	for (uint32_t i = 0; i < elf->num_sections; i++)
		if (rk_str_starts(rk_str(elf->sections[i].name), ".bolt.org."))
			return true;
	return rk_elf_section(elf, ".note.bolt_info");
}

// Recordings store it, so the formula is fixed. The order of the sections plays no part.
static uint64_t hash_code(const struct rk_elf *elf)
{
	uint64_t hash = 0;
	for (uint32_t i = 0; i < elf->num_sections; i++) {
		const struct rk_section *section = &elf->sections[i];
		if (section->header.sh_flags & SHF_EXECINSTR && section->bytes.len)
			hash += rk_mix(rk_str_hash(section->bytes), section->header.sh_addr);
	}
	return hash;
}

struct rk_identity rk_elf_identity(struct rk_arena *arena, const struct rk_elf *elf)
{
	const char *id = rk_build_id(arena, elf);
	return (struct rk_identity){id, !*id || rk_elf_is_from_bolt(elf) ? hash_code(elf) : 0};
}

// perf may fill a short id up with zeros.
bool rk_build_id_matches(const char *recorded, const char *own)
{
	size_t len = strlen(own);
	return len && strncmp(recorded, own, len) == 0 &&
	       !recorded[len + strspn(recorded + len, "0")];
}

bool rk_identity_matches(const struct rk_identity *recorded, const struct rk_identity *own)
{
	if (!*recorded->id)
		return recorded->code && recorded->code == own->code;
	return rk_build_id_matches(recorded->id, own->id) &&
	       (!recorded->code || recorded->code == own->code);
}

const char *rk_build_id_across_bolt(struct rk_arena *arena, const char *id)
{
	static const char digits[] = "0123456789abcdef";
	char *other = rk_str_dup(arena, rk_str(id));
	size_t len = strlen(other);
	const char *last = len ? strchr(digits, other[len - 1]) : NULL;
	if (last)
		other[len - 1] = digits[(last - digits) ^ 1];
	return other;
}
