// libdwfl finds a binary's debug file, by build id or by debug link. The file that dwz shares among
// binaries we look for ourselves, since libdwfl misses it in a debug package that was unpacked
// somewhere else.
#include "binary/debug_file.h"

#include "base/cursor.h"
#include "binary/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

const char *rk_debug_link(const struct rk_elf *binary)
{
	GElf_Word checksum;
	return dwelf_elf_gnu_debuglink(binary->handle, &checksum);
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
	const char *wanted = rk_build_id(arena, binary), *found = rk_build_id(arena, debug);
	struct rk_str bytes = debug->input.bytes;
	GElf_Word checksum;
	if (*wanted && *found && strcmp(wanted, found) != 0)
		return rk_format(arena, "its build id is %s, not %s", found, wanted);
	// All that BOLT makes of one input have one id, so their code or the link must decide.
	bool ids_decide = *wanted && *found && !rk_elf_is_from_bolt(binary);
	uint64_t code = *wanted && *found ? rk_elf_identity(arena, debug).code : 0;
	if (code)
		return code == rk_elf_identity(arena, binary).code ? NULL : "its code differs";
	if (!ids_decide && dwelf_elf_gnu_debuglink(binary->handle, &checksum) &&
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

// The path of the debug file, or NULL. `places` is in the form of libdwfl's debuginfo_path.
static const char *ask_libdwfl(struct rk_arena *arena, const struct rk_elf *binary, char *places)
{
	const Dwfl_Callbacks callbacks = {.find_debuginfo = rk_debug_link(binary)
								    ? dwfl_standard_find_debuginfo
								    : dwfl_build_id_find_debuginfo,
					  .debuginfo_path = &places};
	Dwfl *session = rk_must(dwfl_begin(&callbacks));
	const char *path = rk_path_real(arena, NULL, binary->path), *found = NULL;
	struct rk_str bytes = binary->input.bytes;
	// The path may hold another build by now. The module takes the descriptor over.
	int file = binary->input.mapped ? fcntl(binary->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
	Dwfl_Module *module = binary->input.mapped
				      ? dwfl_report_elf(session, path, path, file, 0, true)
				      : dwfl_report_offline_memory(session, path, path,
								   (char *)bytes.data, bytes.len);
	if (!module && file >= 0)
		close(file);
	dwfl_report_end(session, NULL, NULL);
	// It looks once it is asked for something that the binary lacks.
	if (rk_elf_symbol_table(binary))
		dwfl_module_getdwarf(module, &(Dwarf_Addr){0});
	else
		dwfl_module_getsymtab(module);
	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &found);
	found = found ? rk_path_real(arena, NULL, found) : NULL;
	dwfl_end(session);
	return found;
}

static const char *find_debug_file(struct rk_arena *arena, const struct rk_elf *binary,
				   const struct rk_debug_search *search)
{
	// libdwfl takes absolute names without a colon, and a descriptor gives every folder one.
	int *folders = rk_arena_array(arena, int, search->num_directories);
	const char *places = "";
	for (uint32_t i = 0; i < search->num_directories; i++) {
		folders[i] = open(search->directories[i], O_PATH | O_CLOEXEC);
		places =
			rk_format(arena, "%s/proc/self/fd/%d:/proc/self/fd/%d" SYSTEM_DIRECTORY ":",
				  places, folders[i], folders[i]);
	}
	// Only the environment can keep libdwfl from asking servers for the file.
	const char *servers = getenv(RK_SERVERS_VARIABLE);
	if (servers) {
		servers = rk_str_dup(arena, rk_str(servers));
		setenv(RK_SERVERS_VARIABLE, "", true);
	}
	const char *found = ask_libdwfl(arena, binary,
					rk_format(arena, "%s" SYSTEM_DIRECTORY "::.debug", places));
	if (servers)
		setenv(RK_SERVERS_VARIABLE, servers, true);
	for (uint32_t i = 0; i < search->num_directories; i++)
		close(folders[i]);
	return found;
}

static const char *beside(struct rk_arena *arena, const char *file, const char *name)
{
	return rk_path_join(arena, rk_path_join(arena, rk_path_real(arena, NULL, file), ".."),
			    name);
}

struct rk_error *rk_debug_file_open(struct rk_arena *arena, const struct rk_elf *binary,
				    const struct rk_debug_search *search, struct rk_elf *out)
{
	*out = (struct rk_elf){0};
	const char *path = search->file, *link = rk_debug_link(binary);
	if (!path && (link || *rk_build_id(arena, binary)))
		path = find_debug_file(arena, binary, search);
	if (!path && search->asks_servers)
		path = rk_debuginfod_fetch(arena, rk_build_id(arena, binary), RK_FETCH_DEBUG_FILE);
	// libdwfl passes over a file of another build. If one has the link's name, say what it is.
	for (uint32_t i = 0; link && !path && i <= search->num_directories; i++) {
		const char *place =
			i < search->num_directories
				? rk_format(arena, "%s/%s", search->directories[i], link)
				: beside(arena, binary->path, link);
		path = rk_is_file(place) && !rk_is_same_file(place, binary->path) ? place : NULL;
	}
	return path ? try_file(arena, binary, path, out) : NULL;
}

// Where a debug directory holds the file that its package installs as `name`.
static const char *place_within(struct rk_arena *arena, const char *directory, const char *name)
{
	const char *tail = strstr(name, "/.dwz/");
	return rk_format(arena, "%s/%s", directory, tail ? tail + 1 : rk_path_base(name));
}

struct rk_error *rk_shared_debug_file_open(struct rk_arena *arena, const struct rk_elf *debug,
					   const struct rk_debug_search *search, struct rk_elf *out)
{
	*out = (struct rk_elf){0};
	if (rk_elf_section(debug, ".debug_sup"))
		return rk_error_new("its debug information goes on in a supplementary file, which "
				    "cannot be read; run dwz without --dwarf-5");
	const struct rk_section *link = rk_elf_section(debug, ".gnu_debugaltlink");
	if (!link)
		return NULL;
	struct rk_cursor c = rk_cursor(link->bytes);
	const char *name = rk_cursor_string(&c),
		   *id = rk_str_hex(arena, rk_cursor_bytes(&c, rk_cursor_left(&c)));
	if (!*name || !*id)
		return rk_error_new("section %s is damaged; copy the file again", link->name);
	RK_VEC(const char *) places = {0};
	rk_push(arena, &places, beside(arena, debug->path, name));
	rk_push(arena, &places, beside(arena, debug->path, rk_path_base(name)));
	for (uint32_t i = 0; i <= search->num_directories; i++) {
		const char *directory = i < search->num_directories ? search->directories[i] : "";
		const char *roots[] = {rk_format(arena, "%s" SYSTEM_DIRECTORY, directory),
				       directory};
		for (size_t r = 0; r < RK_LENGTH(roots) && *roots[r]; r++) {
			rk_push(arena, &places,
				rk_format(arena, "%s/.build-id/%.2s/%s.debug", roots[r], id,
					  id + 2));
			rk_push(arena, &places, place_within(arena, roots[r], name));
			rk_push(arena, &places, place_within(arena, roots[r], rk_path_base(name)));
		}
	}
	for (uint32_t i = 0; i < places.len + search->asks_servers; i++) {
		const char *place = i < places.len
					    ? places.data[i]
					    : rk_debuginfod_fetch(arena, id, RK_FETCH_DEBUG_FILE);
		if (!place || !rk_is_file(place))
			continue;
		RK_TRY(rk_elf_open_unlinked(arena, place, out));
		if (strcmp(rk_build_id(arena, out), id) == 0)
			return NULL;
		rk_elf_close(out);
	}
	return rk_error_new(
		"dwz moved part of its debug information to %s, with build id %s, which "
		"was not found; give its folder with --debug-dir",
		name, id);
}
