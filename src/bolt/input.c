// BOLT 19 and 22 spoil two kinds of debug information, so they get a copy that has neither.
//
// Compressed sections come out so damaged that gdb refuses the file. The copy has them inflated.
//
// BOLT also builds each DWARF 5 table of files anew. It starts with the unit's name, adds the old
// entries, and drops those that repeat, but it does not renumber what refers to them. gcc lists the
// main file twice, so every line then seems to be in the next file:
//
//	gcc's table      BOLT makes of it   the copy has
//	0 a.c            0 a.c              0 a.c
//	1 a.c            1 stdio.h          1 ./a.c
//	2 stdio.h                           2 stdio.h
//
// Changed sections are added to the end of the copy, and their headers are pointed there.
#include "bolt/input.h"

#include "base/bytes.h"
#include "base/cursor.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/stat.h>

enum {
	MOST_COLUMNS = 8, // of a table of folders or files; DWARF 5 defines five
	SECTION_ALIGNMENT = 16,
};

struct rk_error *rk_bolt_check_input(const char *path)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	RK_TRY(rk_elf_open(&scratch, path, &elf));
	if (rk_elf_section(&elf, ".bolt.org.text") || rk_elf_section(&elf, ".note.bolt_info"))
		return rk_error_new(
			"BOLT has already rewritten %s; give the file that the linker wrote", path);
	if (!rk_elf_section(&elf, ".symtab"))
		return rk_error_new("%s is stripped, and BOLT needs its symbols; link it with "
				    "-Wl,--emit-relocs and without -s, and strip only the result",
				    path);
	if (!rk_elf_section(&elf, ".rela.text") && !rk_elf_section(&elf, ".crel.text"))
		return rk_error_new("%s has no relocations, without which BOLT cannot move its "
				    "functions; link it with -Wl,--emit-relocs",
				    path);
	return NULL;
}

struct mender {
	struct rk_arena *arena;
	struct rk_str lines;   // .debug_line, which is changed in place
	struct rk_str strings; // .debug_line_str
	struct rk_bytes added; // what follows that
	// BOLT's offsets go wrong after a string that repeats, so each is added only if it is new.
	struct rk_strings known;
	rk_ids offsets; // [known string]
	bool is_changed, has_split_units;
};

// A row of a table of folders or files.
struct entry {
	const uint8_t *name_field; // an offset into the strings; NULL if it has another form
	const char *name;
	uint64_t folder;
};

typedef RK_VEC(struct entry) entries;

static const char *string_at(const struct mender *m, uint64_t offset)
{
	struct rk_cursor text = rk_cursor(rk_str_skip(m->strings, offset));
	return rk_cursor_string(&text);
}

static uint64_t read_field(struct rk_cursor *c, uint64_t form)
{
	switch (form) {
	case DW_FORM_line_strp:
		return rk_cursor_uint(c, sizeof(uint32_t));
	case DW_FORM_udata:
		return rk_cursor_uleb(c);
	case DW_FORM_data1:
		return rk_cursor_uint(c, 1);
	case DW_FORM_data2:
		return rk_cursor_uint(c, 2);
	case DW_FORM_data16:
		rk_cursor_bytes(c, 16);
		return 0;
	default:
		rk_cursor_fail(c);
		return 0;
	}
}

static entries read_entries(struct rk_arena *arena, const struct mender *m, struct rk_cursor *c)
{
	uint64_t content[MOST_COLUMNS] = {0}, form[MOST_COLUMNS] = {0};
	uint8_t num_columns = rk_cursor_u8(c);
	if (!num_columns || num_columns > MOST_COLUMNS)
		rk_cursor_fail(c);
	for (uint8_t i = 0; !c->failed && i < num_columns; i++) {
		content[i] = rk_cursor_uleb(c);
		form[i] = rk_cursor_uleb(c);
	}
	entries list = {0};
	for (uint64_t left = rk_cursor_uleb(c); left && !c->failed; left--) {
		struct entry entry = {0};
		for (uint8_t i = 0; i < num_columns; i++) {
			const uint8_t *field = c->at;
			uint64_t value = read_field(c, form[i]);
			if (content[i] == DW_LNCT_path && form[i] == DW_FORM_line_strp)
				entry = (struct entry){field, string_at(m, value), entry.folder};
			else if (content[i] == DW_LNCT_directory_index)
				entry.folder = value;
		}
		if (!entry.name_field)
			rk_cursor_fail(c);
		rk_push(arena, &list, entry);
	}
	return list;
}

// Returns the string's offset, which is `offset` if it is new.
static uint32_t note_string(struct mender *m, const char *text, size_t offset)
{
	uint32_t id = rk_strings_add(m->arena, &m->known, rk_str(text));
	if (id == m->offsets.len)
		rk_push(m->arena, &m->offsets, (uint32_t)offset);
	return m->offsets.data[id];
}

static void rename_entry(struct mender *m, const struct entry *entry, const char *name)
{
	if (strcmp(entry->name, name) == 0)
		return;
	size_t end = m->strings.len + m->added.list.len;
	uint32_t offset = note_string(m, name, end);
	if (offset == end)
		rk_put(&m->added, name, strlen(name) + 1);
	memcpy((void *)entry->name_field, &offset, sizeof(offset));
	m->is_changed = true;
}

// A table in a form that compilers do not write is left as it is.
static void mend_table(struct mender *m, uint64_t offset, const char *unit_name)
{
	RK_SCRATCH scratch = {0};
	struct rk_cursor c = rk_cursor(rk_str_skip(m->lines, offset));
	if (rk_cursor_uint(&c, sizeof(uint32_t)) == UINT32_MAX || rk_cursor_uint(&c, 2) != 5)
		return;
	rk_cursor_bytes(&c, 11); // from the size of an address to the range of lines
	rk_cursor_bytes(&c, rk_cursor_u8(&c) - UINT64_C(1)); // the lengths of the opcodes
	entries folders = read_entries(&scratch, m, &c), files = read_entries(&scratch, m, &c);
	if (c.failed || !files.len)
		return;
	rename_entry(m, &files.data[0], unit_name);
	struct rk_strings seen = {0};
	for (uint32_t i = 1; i < files.len && files.data[i].folder < folders.len; i++) {
		const char *name = files.data[i].name,
			   *folder = folders.data[files.data[i].folder].name;
		for (;; name = rk_format(&scratch, *name == '/' ? "/.%s" : "./%s", name)) {
			uint32_t known = seen.text.len;
			const char *path =
				*name == '/' ? name : rk_format(&scratch, "%s/%s", folder, name);
			if (strcmp(name, unit_name) != 0 &&
			    rk_strings_add(&scratch, &seen, rk_str(path)) == known)
				break;
		}
		rename_entry(m, &files.data[i], name);
	}
}

static void mend_tables(struct mender *m, Elf *handle)
{
	for (size_t at = 0; at < m->strings.len; at += strlen(string_at(m, at)) + 1)
		note_string(m, string_at(m, at), at);
	Dwarf *dwarf = dwarf_begin_elf(handle, DWARF_C_READ, NULL);
	struct rk_map mended = {0};
	Dwarf_Die unit, split;
	uint8_t type;
	for (Dwarf_CU *at = NULL;
	     dwarf && dwarf_get_units(dwarf, at, &at, NULL, &type, &unit, &split) == 0;) {
		m->has_split_units |= type == DW_UT_skeleton;
		Dwarf_Attribute attribute;
		Dwarf_Word offset;
		const char *name = dwarf_diename(type == DW_UT_skeleton ? &split : &unit);
		uint32_t known = mended.len;
		if (name &&
		    dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) == 0 &&
		    rk_map_number(m->arena, &mended, offset) == known)
			mend_table(m, offset, name);
	}
	dwarf_end(dwarf);
}

// The file is mapped privately, so this is ours to change.
static struct rk_str contents(const struct rk_section *section)
{
	const Elf_Data *data = section ? elf_getdata(section->scn, NULL) : NULL;
	return data && data->d_buf ? (struct rk_str){data->d_buf, data->d_size} : rk_str("");
}

static void append_section(FILE *copy, const struct rk_elf *elf, uint32_t index, struct rk_str more)
{
	static const char padding[SECTION_ALIGNMENT];
	struct rk_str bytes = contents(&elf->sections[index]);
	GElf_Ehdr file;
	GElf_Shdr header;
	if (!gelf_getehdr(elf->handle, &file) || !gelf_getshdr(elf->sections[index].scn, &header))
		return;
	fseeko(copy, 0, SEEK_END);
	fwrite(padding, 1, -(size_t)ftello(copy) % SECTION_ALIGNMENT, copy);
	header.sh_offset = (uint64_t)ftello(copy);
	header.sh_size = bytes.len + more.len;
	fwrite(bytes.data, 1, bytes.len, copy);
	fwrite(more.len ? more.data : "", 1, more.len, copy);
	fseeko(copy, (off_t)(file.e_shoff + index * sizeof(header)), SEEK_SET);
	fwrite(&header, sizeof(header), 1, copy);
}

static bool was_compressed(const struct rk_section *section)
{
	return section->header.sh_flags & SHF_COMPRESSED;
}

static bool binds_now(const struct rk_elf *elf)
{
	const struct rk_section *dynamic = rk_elf_section(elf, ".dynamic");
	GElf_Dyn entry;
	for (int i = 0; dynamic && gelf_getdyn(elf_getdata(dynamic->scn, NULL), i, &entry); i++)
		if ((entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_BIND_NOW) ||
		    (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_NOW))
			return true;
	return false;
}

struct rk_error *rk_bolt_prepare_input(const char *path, const char *copy,
				       struct rk_bolt_input *out)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	RK_TRY(rk_elf_open(&scratch, path, &elf));
	*out = (struct rk_bolt_input){path, .has_debug = rk_elf_section(&elf, ".debug_info"),
				      .binds_now = binds_now(&elf)};
	if (!out->has_debug)
		return NULL;
	bool is_changed = false;
	for (uint32_t i = 0; i < elf.num_sections; i++) {
		is_changed |= was_compressed(&elf.sections[i]);
		if (was_compressed(&elf.sections[i]) && elf_compress(elf.sections[i].scn, 0, 0) < 0)
			return rk_error_new(
				"%s: cannot inflate %s, which BOLT needs; link it without "
				"-gz and --compress-debug-sections",
				path, elf.sections[i].name);
	}
	const struct rk_section *lines = rk_elf_section(&elf, ".debug_line"),
				*strings = rk_elf_section(&elf, ".debug_line_str");
	struct mender mender = {&scratch, contents(lines), contents(strings),
				.added.arena = &scratch};
	mend_tables(&mender, elf.handle);
	out->has_split_debug = mender.has_split_units;
	if (!is_changed && !mender.is_changed)
		return NULL;
	RK_CLEANUP(rk_output_close) struct rk_output output = {0};
	RK_TRY(rk_output_open(copy, &output));
	fwrite(elf.input.bytes.data, 1, elf.input.bytes.len, output.stream);
	for (uint32_t i = 0; i < elf.num_sections; i++)
		if (&elf.sections[i] == strings)
			append_section(output.stream, &elf, i, rk_bytes_str(&mender.added));
		else if (&elf.sections[i] == lines || was_compressed(&elf.sections[i]))
			append_section(output.stream, &elf, i, rk_str(""));
	fchmod(fileno(output.stream), S_IRWXU); // BOLT takes only executable files
	out->path = copy;
	return rk_output_commit(&output);
}
