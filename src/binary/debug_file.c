// The places are those where gdb looks: by build id under each debug directory, and by debug link
// beside the binary, in .debug there, and under each debug directory.
#include "binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <zlib.h>

typedef RK_VEC(const char *) path_list;

const char *rk_debug_link(const struct rk_elf *binary)
{
	GElf_Word checksum;
	return dwelf_elf_gnu_debuglink(binary->handle, &checksum);
}

// In hexadecimal; empty if there is none.
static const char *build_id(struct rk_arena *arena, const struct rk_elf *elf)
{
	const void *bytes;
	ssize_t len = dwelf_elf_gnu_build_id(elf->handle, &bytes);
	char *text = rk_arena_array(arena, char, len > 0 ? 2 * (size_t)len + 1 : 1);
	for (ssize_t i = 0; i < len; i++)
		sprintf(text + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

// A debug file keeps the headers of the sections that it leaves out.
static uint64_t hash_code_layout(const struct rk_elf *elf)
{
	uint64_t hash = 0;
	for (uint32_t i = 0; i < elf->num_sections; i++) {
		const GElf_Shdr *header = &elf->sections[i].header;
		if (header->sh_flags & SHF_EXECINSTR)
			hash = rk_mix(rk_mix(hash, header->sh_addr), header->sh_size);
	}
	return hash;
}

// What tells the two apart, or NULL if they are of one build.
static const char *difference(struct rk_arena *arena, const struct rk_elf *binary,
			      const struct rk_elf *debug)
{
	const char *wanted = build_id(arena, binary), *found = build_id(arena, debug);
	struct rk_str bytes = debug->input.bytes;
	GElf_Word checksum;
	if (*wanted && *found && strcmp(wanted, found) != 0)
		return rk_format(arena, "its build id is %s, not %s", found, wanted);
	if (!(*wanted && *found) && dwelf_elf_gnu_debuglink(binary->handle, &checksum) &&
	    checksum != crc32_z(0, (const Bytef *)bytes.data, bytes.len))
		return "its checksum is not that of the debug link";
	return hash_code_layout(binary) == hash_code_layout(debug) ? NULL
								   : "its code sections differ";
}

static struct rk_error *try_file(struct rk_arena *arena, const struct rk_elf *binary,
				 const char *path, struct rk_elf *out)
{
	struct rk_error *err = rk_elf_open(arena, path, out);
	const char *why = err ? NULL : difference(arena, binary, out);
	if (why)
		err = rk_error_new("%s is the debug file of another build than %s: %s; give the "
				   "one that was split from it",
				   path, binary->path, why);
	if (err)
		rk_elf_close(out);
	return err;
}

static path_list list_places(struct rk_arena *arena, const struct rk_elf *binary,
			     const struct rk_debug_search *search)
{
	path_list places = {0};
	const char *id = build_id(arena, binary), *link = rk_debug_link(binary);
	char *real = realpath(binary->path, NULL);
	const char *home = rk_path_join(arena, real ? real : binary->path, "..");
	for (uint32_t i = 0; i <= search->num_directories; i++) {
		const char *root =
			i < search->num_directories ? search->directories[i] : "/usr/lib/debug";
		if (*id)
			rk_push(arena, &places,
				rk_format(arena, "%s/.build-id/%.2s/%s.debug", root, id, id + 2));
		if (link) {
			rk_push(arena, &places, rk_format(arena, "%s/%s", root, link));
			rk_push(arena, &places, rk_format(arena, "%s%s/%s", root, home, link));
		}
	}
	if (link) {
		// A link often has the binary's own name.
		if (!real || strcmp(link, rk_path_base(real)) != 0)
			rk_push(arena, &places, rk_format(arena, "%s/%s", home, link));
		rk_push(arena, &places, rk_format(arena, "%s/.debug/%s", home, link));
	}
	free(real);
	return places;
}

struct rk_error *rk_debug_file_open(struct rk_arena *arena, const struct rk_elf *binary,
				    const struct rk_debug_search *search, struct rk_elf *out)
{
	*out = (struct rk_elf){0};
	if (search->file)
		return try_file(arena, binary, search->file, out);
	struct rk_error *err = NULL;
	path_list places = list_places(arena, binary, search);
	rk_each (place, &places) {
		if (out->handle || !rk_is_file(*place))
			continue;
		if (err)
			rk_error_free(err);
		err = try_file(arena, binary, *place, out);
	}
	return err;
}
