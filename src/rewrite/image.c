// The new file is the old one, with jumps over the entries of moved functions, and behind it the
// new segments, a longer table of program headers, and symbols for the new code. Data that was
// appended to the old file keeps its offset, and is also appended to the new one.
#include "rewrite/parts.h"
#include "rewrite/rewriter.h"

#include <sys/stat.h>

// Linux before 5.18 finds a program's headers only if their address and their offset differ as
// those of the first segment do. That costs padding, of which this much is acceptable.
#define MAX_PADDING ((uint64_t)64 << 20)

struct image {
	struct rk_rewriter *rewriter;
	const struct rk_elf *elf;
	struct rk_arena *arena;
	uint64_t first_offset; // of the new segments
	RK_VEC(Elf64_Shdr) sections;
	struct rk_bytes names; // of the sections
	struct rk_bytes tail;  // what is not loaded
	uint64_t tail_offset;
};

static uint64_t offset_of(const struct image *image, uint64_t address)
{
	return image->first_offset + address - image->rewriter->first_free;
}

// By how much the first segment's addresses exceed its offsets in the file. There is such a
// segment.
static uint64_t first_bias(const struct rk_rewriter *rewriter)
{
	const Elf64_Phdr *header = rewriter->program_headers.data;
	while (header->p_type != PT_LOAD)
		header++;
	return header->p_vaddr - header->p_offset;
}

static uint64_t choose_first_offset(const struct rk_rewriter *rewriter)
{
	uint64_t end = rk_round_up(rewriter->binary->elf.input.bytes.len, RK_PAGE),
		 matching = rewriter->first_free - first_bias(rewriter);
	return matching >= end && matching - end <= MAX_PADDING ? matching : end;
}

uint64_t rk_image_first_free(const struct rk_rewriter *rewriter, uint64_t end_of_memory)
{
	uint64_t size = RK_MIN(rewriter->binary->elf.input.bytes.len, 8 * MAX_PADDING);
	return RK_MAX(end_of_memory, rk_round_up(first_bias(rewriter) + size, RK_PAGE));
}

static void patch_entries(struct image *image)
{
	const struct rk_binary *binary = image->rewriter->binary;
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++) {
		const struct rk_moved *moved = &image->rewriter->functions[f];
		if (!moved->fragments || moved->keeps_old_entry)
			continue;
		uint64_t address = binary->symbols.addresses[f] + moved->patch;
		uint8_t jump[RK_PATCH_SIZE];
		rk_jump_encode(jump, RK_X86_ALWAYS, true,
			       (int64_t)(moved->pieces[0].address - address - RK_PATCH_SIZE));
		rk_rewriter_patch(image->rewriter, address,
				  (struct rk_str){(const char *)jump, sizeof(jump)});
	}
}

// Profilers keep binaries and their symbols by this id, and would take one file for the other.
static void change_build_id(struct image *image)
{
	enum {
		ID_OFFSET = sizeof(Elf64_Nhdr) + sizeof("GNU")
	};
	const struct rk_section *note = rk_elf_section(image->elf, ".note.gnu.build-id");
	uint64_t hash = 0;
	if (!note || note->bytes.len < ID_OFFSET + sizeof(hash))
		return;
	memcpy(&hash, note->bytes.data + ID_OFFSET, sizeof(hash));
	rk_each (segment, &image->rewriter->segments)
		hash = rk_mix(hash, rk_str_hash((struct rk_str){(const char *)segment->bytes,
								segment->size}));
	memcpy(image->rewriter->old + note->header.sh_offset + ID_OFFSET, &hash, sizeof(hash));
}

static Elf64_Phdr describe(const struct image *image, uint32_t type,
			   const struct rk_new_segment *segment)
{
	return (Elf64_Phdr){.p_type = type,
			    .p_flags = PF_R | (segment->access == RK_WRITABLE	  ? PF_W
					       : segment->access == RK_EXECUTABLE ? PF_X
										  : 0),
			    .p_offset = offset_of(image, segment->address),
			    .p_vaddr = segment->address,
			    .p_paddr = segment->address,
			    .p_filesz = segment->size,
			    .p_memsz = segment->size,
			    .p_align = type == PT_LOAD ? RK_PAGE : 4};
}

static void add_program_headers(struct image *image, Elf64_Ehdr *file)
{
	struct rk_rewriter *rewriter = image->rewriter;
	size_t most = rewriter->program_headers.len + rewriter->segments.len + 2;
	struct rk_new_segment own = {.address = rewriter->next_free,
				     .size = most * sizeof(Elf64_Phdr)};
	Elf64_Phdr *list = rk_arena_array(image->arena, Elf64_Phdr, most), *next = list;
	rk_each (header, &rewriter->program_headers)
		if (header->p_type != PT_GNU_EH_FRAME)
			*next++ = header->p_type == PT_PHDR ? describe(image, PT_PHDR, &own)
							    : *header;
	rk_each (segment, &rewriter->segments) {
		if (segment->size)
			*next++ = describe(image, PT_LOAD, segment);
		if (strcmp(segment->name, ".eh_frame_hdr") == 0)
			*next++ = describe(image, PT_GNU_EH_FRAME, segment);
	}
	*next++ = describe(image, PT_LOAD, &own);
	file->e_phoff = offset_of(image, own.address);
	file->e_phnum = (uint16_t)(next - list);
	rk_rewriter_add(rewriter, ".rekindle.headers", RK_READ_ONLY,
			(struct rk_str){(const char *)list, own.size});
}

static uint32_t add_name(struct rk_bytes *names, const char *name)
{
	uint32_t offset = names->list.len;
	rk_put(names, name, strlen(name) + 1);
	return offset;
}

static void replace_contents(struct image *image, uint32_t index, const struct rk_bytes *bytes)
{
	rk_put_align(&image->tail, 8, 0);
	image->sections.data[index].sh_offset = image->tail_offset + image->tail.list.len;
	image->sections.data[index].sh_size = bytes->list.len;
	rk_put(&image->tail, bytes->list.data, bytes->list.len);
}

// Returns the index of the section of moved code.
static uint32_t add_sections(struct image *image)
{
	uint32_t text = 0;
	add_name(&image->names, "");
	for (uint32_t i = 0; i < image->elf->num_sections; i++) {
		const struct rk_section *section = &image->elf->sections[i];
		Elf64_Shdr header = section->header;
		// Debuggers read the first section of that name.
		bool replaced = strcmp(section->name, ".eh_frame") == 0 ||
				strcmp(section->name, ".eh_frame_hdr") == 0;
		if (i)
			header.sh_name = add_name(&image->names,
						  rk_format(image->arena,
							    replaced ? ".rekindle.old%s" : "%s",
							    section->name));
		rk_push(image->arena, &image->sections, header);
	}
	rk_each (segment, &image->rewriter->segments) {
		if (strcmp(segment->name, RK_TEXT_SECTION) == 0)
			text = image->sections.len;
		else if (!segment->size)
			continue;
		rk_push(image->arena, &image->sections,
			(Elf64_Shdr){.sh_name = add_name(&image->names, segment->name),
				     .sh_type = SHT_PROGBITS,
				     .sh_flags = SHF_ALLOC |
						 (segment->access == RK_WRITABLE     ? SHF_WRITE
						  : segment->access == RK_EXECUTABLE ? SHF_EXECINSTR
										     : 0),
				     .sh_addr = segment->address,
				     .sh_offset = offset_of(image, segment->address),
				     .sh_size = segment->size,
				     .sh_addralign = RK_CODE_ALIGNMENT});
	}
	return text;
}

// Local symbols would have to come first, and relocations know symbols by their places.
static void add_symbols(struct image *image, uint32_t text)
{
	const struct rk_binary *binary = image->rewriter->binary;
	const struct rk_section *table = rk_elf_symbol_table(image->elf);
	if (!table || table->header.sh_link >= image->elf->num_sections ||
	    table->header.sh_link == image->rewriter->header.e_shstrndx)
		return;
	struct rk_str old_names = image->elf->sections[table->header.sh_link].bytes;
	struct rk_bytes symbols = {.arena = image->arena}, names = {.arena = image->arena};
	rk_put(&symbols, table->bytes.data, table->bytes.len);
	rk_put(&names, old_names.data, old_names.len);
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++) {
		const struct rk_moved *moved = &image->rewriter->functions[f];
		for (uint32_t p = 0; p < moved->num_pieces; p++) {
			const char *name = rk_format(
				image->arena, p < moved->num_parts ? "%s.moved" : "%s.copy",
				rk_binary_function(binary, moved->pieces[p].part)->name);
			Elf64_Sym symbol = {.st_name = add_name(&names, name),
					    .st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC),
					    .st_shndx = (uint16_t)text,
					    .st_value = moved->pieces[p].address,
					    .st_size = moved->fragments[p].size};
			if (symbol.st_size)
				rk_put(&symbols, &symbol, sizeof(symbol));
		}
	}
	replace_contents(image, (uint32_t)(table - image->elf->sections), &symbols);
	replace_contents(image, table->header.sh_link, &names);
}

static void write_at(FILE *stream, uint64_t *position, uint64_t offset, const void *bytes,
		     size_t size)
{
	static const char zeros[RK_PAGE];
	for (; *position < offset; *position += RK_MIN(offset - *position, sizeof(zeros)))
		fwrite(zeros, 1, RK_MIN(offset - *position, sizeof(zeros)), stream);
	fwrite(bytes, 1, size, stream);
	*position += size;
}

// What follows the last byte that the headers describe. A program finds it from the end of its
// file, or from the end of the section headers.
static struct rk_str appended_data(const struct rk_rewriter *rewriter)
{
	const struct rk_elf *elf = &rewriter->binary->elf;
	const Elf64_Ehdr *file = &rewriter->header;
	uint64_t end = RK_MAX(file->e_shoff + elf->num_sections * sizeof(Elf64_Shdr),
			      file->e_phoff + file->e_phnum * sizeof(Elf64_Phdr));
	for (uint32_t i = 0; i < elf->num_sections; i++)
		if (elf->sections[i].bytes.len)
			end = RK_MAX(end, elf->sections[i].header.sh_offset +
						  elf->sections[i].bytes.len);
	rk_each (header, &rewriter->program_headers)
		end = RK_MAX(end, header->p_offset + header->p_filesz);
	return rk_str_skip(elf->input.bytes, end);
}

// Whoever may read the file may run it.
static struct rk_error *make_executable(const struct rk_output *output)
{
	struct stat status;
	int descriptor = fileno(output->stream);
	if (output->temporary &&
	    (fstat(descriptor, &status) != 0 ||
	     fchmod(descriptor, status.st_mode | (status.st_mode & 0444) >> 2) != 0))
		return rk_error_errno("cannot make %s executable", output->path);
	return NULL;
}

struct rk_error *rk_rewriter_write(struct rk_rewriter *rewriter, struct rk_output *output)
{
	RK_SCRATCH scratch = {0};
	const struct rk_elf *elf = &rewriter->binary->elf;
	if (elf->num_sections + rewriter->segments.len + 1 >= SHN_LORESERVE ||
	    rewriter->header.e_shstrndx >= elf->num_sections)
		return rk_error_new("%s: it has too many sections to take more", elf->path);
	struct image image = {rewriter,
			      elf,
			      &scratch,
			      choose_first_offset(rewriter),
			      .names.arena = &scratch,
			      .tail.arena = &scratch};
	Elf64_Ehdr header = rewriter->header;
	patch_entries(&image);
	change_build_id(&image);
	add_program_headers(&image, &header);
	image.tail_offset = offset_of(&image, rewriter->next_free);
	add_symbols(&image, add_sections(&image));
	replace_contents(&image, header.e_shstrndx, &image.names);
	rk_put_align(&image.tail, 8, 0);
	header.e_shoff = image.tail_offset + image.tail.list.len;
	header.e_shnum = (uint16_t)image.sections.len;
	rk_put(&image.tail, image.sections.data, image.sections.len * sizeof(Elf64_Shdr));
	memcpy(rewriter->old, &header, sizeof(header));
	if (rewriter->start_offset)
		memcpy(rewriter->old + rewriter->start_offset, &rewriter->start, sizeof(uint64_t));

	uint64_t position = 0;
	write_at(output->stream, &position, 0, rewriter->old, elf->input.bytes.len);
	rk_each (segment, &rewriter->segments)
		write_at(output->stream, &position, offset_of(&image, segment->address),
			 segment->bytes, segment->size);
	write_at(output->stream, &position, image.tail_offset, image.tail.list.data,
		 image.tail.list.len);
	struct rk_str appended = appended_data(rewriter);
	fwrite(appended.data, 1, appended.len, output->stream);
	return make_executable(output);
}
