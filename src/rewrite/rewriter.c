#include "rewrite/rewriter.h"
#include "rewrite/parts.h"

#include <assert.h>
#include <stdlib.h>

static bool fits(struct rk_str file, uint64_t offset, uint64_t size)
{
	return offset <= file.len && size <= file.len - offset;
}

static struct rk_error *read_dynamic(struct rk_rewriter *rewriter, const Elf64_Phdr *dynamic)
{
	struct rk_str file = rewriter->binary->elf.input.bytes;
	uint64_t init = 0;
	bool is_program = false;
	for (uint64_t at = dynamic->p_offset;
	     at + sizeof(Elf64_Dyn) <= dynamic->p_offset + dynamic->p_filesz;
	     at += sizeof(Elf64_Dyn)) {
		Elf64_Dyn entry;
		memcpy(&entry, file.data + at, sizeof(entry));
		if (entry.d_tag == DT_NULL)
			break;
		// The loader would patch the old code, and not the new.
		if (entry.d_tag == DT_TEXTREL ||
		    (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
			return rk_error_new(
				"the loader changes its code; compile all of it with -fPIC");
		if (entry.d_tag == DT_INIT)
			init = at + offsetof(Elf64_Dyn, d_un);
		is_program |= entry.d_tag == DT_DEBUG ||
			      (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE);
	}
	rewriter->is_library = rewriter->header.e_type == ET_DYN && !is_program;
	if (rewriter->is_library)
		rewriter->start_offset = init;
	return NULL;
}

static struct rk_error *read_headers(struct rk_rewriter *rewriter)
{
	struct rk_str file = rewriter->binary->elf.input.bytes;
	memcpy(&rewriter->header, file.data, sizeof(rewriter->header));
	rewriter->start_offset = offsetof(Elf64_Ehdr, e_entry);
	for (uint32_t i = 0; i < rewriter->header.e_phnum; i++) {
		GElf_Phdr header;
		if (!gelf_getphdr(rewriter->binary->elf.handle, (int)i, &header) ||
		    !fits(file, header.p_offset, header.p_filesz))
			return rk_error_new("program header %u is damaged; copy the file again", i);
		rk_push(&rewriter->arena, &rewriter->program_headers, header);
		if (header.p_type == PT_LOAD)
			rewriter->first_free =
				RK_MAX(rewriter->first_free,
				       rk_round_up(header.p_vaddr + header.p_memsz, RK_PAGE));
		if (header.p_type == PT_DYNAMIC)
			RK_TRY(read_dynamic(rewriter, &header));
	}
	if (!rewriter->first_free)
		return rk_error_new("it has no segment to load; give the linked program");
	if (rewriter->start_offset)
		memcpy(&rewriter->start, file.data + rewriter->start_offset, sizeof(uint64_t));
	rewriter->next_free = rewriter->first_free =
		rk_image_first_free(rewriter, rewriter->first_free);
	return NULL;
}

static struct rk_error *check_binary(struct rk_rewriter *rewriter)
{
	const struct rk_elf *elf = &rewriter->binary->elf;
	if (rk_elf_section(elf, RK_TEXT_SECTION))
		return rk_error_new("rekindle has rewritten it already; give the binary that the "
				    "linker wrote");
	if (rk_elf_section(elf, ".gopclntab"))
		return rk_error_new("Go's runtime has tables of its own for its code, so that "
				    "cannot be moved; sample it with 'rekindle record'");
	RK_TRY(read_headers(rewriter));
	const struct rk_section *unwind = rk_elf_section(elf, ".eh_frame");
	return unwind ? rk_unwind_read(&rewriter->arena, unwind->bytes, unwind->header.sh_addr,
				       &rewriter->unwind)
		      : NULL;
}

struct rk_error *rk_rewriter_open(struct rk_binary *binary, const bool *chosen,
				  struct rk_rewriter **out)
{
	struct rk_rewriter *rewriter = *out = rk_must(calloc(1, sizeof(*rewriter)));
	rewriter->binary = binary;
	RK_TRY(rk_error_wrap(check_binary(rewriter), "%s", binary->elf.path));
	rewriter->old = rk_arena_copy(&rewriter->arena, binary->elf.input.bytes.data,
				      binary->elf.input.bytes.len, 1);
	uint32_t count = rk_binary_num_functions(binary);
	rewriter->functions = rk_arena_array(&rewriter->arena, struct rk_moved, count);
	for (uint32_t f = 0; f < count; f++)
		rewriter->functions[f].chosen =
			rk_binary_has_body(binary, f) && (!chosen || chosen[f]);
	RK_TRY(rk_binary_load_all(binary));
	rk_survey(rewriter);
	return rk_error_wrap(rk_check_addresses(rewriter), "%s", binary->elf.path);
}

uint32_t rk_rewriter_user_of_gs(const struct rk_rewriter *rewriter)
{
	return rewriter->user_of_gs;
}

void rk_rewriter_close(struct rk_rewriter **rewriter)
{
	if (*rewriter)
		rk_arena_deinit(&(*rewriter)->arena);
	free(*rewriter);
	*rewriter = NULL;
}

bool rk_rewriter_moves(const struct rk_rewriter *rewriter, uint32_t function)
{
	return rewriter->functions[function].chosen && !rewriter->functions[function].obstacle;
}

const char *rk_rewriter_obstacle(const struct rk_rewriter *rewriter, uint32_t function)
{
	return rewriter->functions[function].obstacle;
}

void rk_rewriter_leave(struct rk_rewriter *rewriter, uint32_t function, const char *why)
{
	rewriter->functions[function].obstacle = why;
}

static bool find_symbol(const struct rk_elf *elf, const char *name, bool thread_local,
			uint64_t *value)
{
	const struct rk_section *table = rk_elf_symbol_table(elf);
	GElf_Sym symbol;
	for (int i = 1; table && gelf_getsym(elf_getdata(table->scn, NULL), i, &symbol); i++) {
		const char *own = elf_strptr(elf->handle, table->header.sh_link, symbol.st_name);
		if (own && strcmp(own, name) == 0 && symbol.st_shndx != SHN_UNDEF &&
		    (GELF_ST_TYPE(symbol.st_info) == STT_TLS) == thread_local) {
			*value = symbol.st_value;
			return true;
		}
	}
	return false;
}

static const struct rk_elf *symbol_file(const struct rk_binary *binary)
{
	return rk_elf_symbol_table(&binary->debug_file) ? &binary->debug_file : &binary->elf;
}

uint64_t rk_rewriter_symbol(const struct rk_rewriter *rewriter, const char *name)
{
	uint64_t address;
	return find_symbol(symbol_file(rewriter->binary), name, false, &address) ? address : 0;
}

int64_t rk_rewriter_thread_offset(const struct rk_rewriter *rewriter, const char *name)
{
	uint64_t offset;
	if (rewriter->is_library ||
	    !find_symbol(symbol_file(rewriter->binary), name, true, &offset))
		return 0;
	// An executable's block ends at the thread pointer, which is aligned as the block is.
	rk_each (header, &rewriter->program_headers)
		if (header->p_type == PT_TLS)
			return (int64_t)(header->p_vaddr + offset -
					 rk_round_up(header->p_vaddr + header->p_memsz,
						     RK_MAX(header->p_align, 1)));
	return 0;
}

struct rk_frame_base rk_rewriter_frame_base(const struct rk_rewriter *rewriter, uint32_t function,
					    uint32_t insn)
{
	const struct rk_moved *moved = &rewriter->functions[function];
	uint64_t address = rk_insn_address(rewriter->binary, function, insn);
	uint32_t low = rk_bisect(change, &moved->frames, change->address <= address);
	return low ? moved->frames.data[low - 1].base : (struct rk_frame_base){RK_NONE, 0};
}

uint64_t rk_rewriter_add(struct rk_rewriter *rewriter, const char *name, enum rk_access access,
			 struct rk_str bytes)
{
	struct rk_arena *arena = &rewriter->arena;
	uint64_t address = rewriter->next_free;
	rk_push(arena, &rewriter->segments,
		(struct rk_new_segment){rk_str_dup(arena, rk_str(name)), access, address,
					rk_arena_copy(arena, bytes.data, bytes.len, 1), bytes.len});
	rewriter->next_free = rk_round_up(address + bytes.len, RK_PAGE);
	return address;
}

// The image is our own, so it opens. libelf may write to what it is given.
static struct rk_elf open_image(struct rk_arena *arena, struct rk_str image)
{
	struct rk_elf elf;
	image.data = rk_arena_copy(arena, image.data, image.len, 1);
	if (rk_elf_open_bytes(arena, "the runtime", image, &elf))
		abort();
	return elf;
}

uint64_t rk_image_symbol(struct rk_str image, const char *name)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf = open_image(&scratch, image);
	uint64_t offset = 0;
	find_symbol(&elf, name, false, &offset);
	return offset;
}

uint64_t rk_rewriter_load(struct rk_rewriter *rewriter, struct rk_str image)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf = open_image(&rewriter->arena, image);
	uint64_t base = rewriter->next_free;
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf.handle, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		uint64_t lead = header.p_vaddr % RK_PAGE;
		char *bytes = rk_arena_array(&scratch, char, lead + header.p_memsz);
		memcpy(bytes + lead, image.data + header.p_offset, header.p_filesz);
		assert(base + header.p_vaddr - lead >= rewriter->next_free);
		rewriter->next_free = base + header.p_vaddr - lead;
		rk_rewriter_add(rewriter,
				header.p_flags & PF_W ? ".rekindle.runtime.data"
						      : ".rekindle.runtime",
				header.p_flags & PF_W	? RK_WRITABLE
				: header.p_flags & PF_X ? RK_EXECUTABLE
							: RK_READ_ONLY,
				(struct rk_str){bytes, lead + header.p_memsz});
	}
	const struct rk_section *unwind = rk_elf_section(&elf, ".eh_frame");
	struct rk_loaded_unwind loaded = {.shift = base};
	if (!unwind ||
	    rk_unwind_read(&rewriter->arena, unwind->bytes, unwind->header.sh_addr, &loaded.table))
		abort();
	rk_push(&rewriter->arena, &rewriter->loaded_unwind, loaded);
	return base;
}

void rk_rewriter_patch(struct rk_rewriter *rewriter, uint64_t address, struct rk_str bytes)
{
	struct rk_str file = rewriter->binary->elf.input.bytes,
		      old = rk_elf_bytes_at(&rewriter->binary->elf, address);
	if (old.len)
		memcpy(rewriter->old + (old.data - file.data), bytes.data,
		       RK_MIN(bytes.len, old.len));
	rk_each (segment, &rewriter->segments) {
		if (address - segment->address >= segment->size)
			continue;
		assert(bytes.len <= segment->size - (address - segment->address));
		memcpy(segment->bytes + (address - segment->address), bytes.data, bytes.len);
	}
}

uint64_t rk_rewriter_swap_start(struct rk_rewriter *rewriter, uint64_t address)
{
	uint64_t old = rewriter->start;
	rewriter->start = address;
	return old;
}

bool rk_rewriter_is_library(const struct rk_rewriter *rewriter)
{
	return rewriter->is_library;
}

static void move_function(void *context, struct rk_worker *worker, uint32_t function)
{
	if (rk_rewriter_moves(context, function))
		rk_move_function(&worker->arena, context, function);
}

struct rk_error *rk_rewriter_move(struct rk_rewriter *rewriter, const struct rk_inserter *inserter)
{
	rewriter->inserter = inserter;
	rk_pool_run(rewriter->binary->pool, "moving functions",
		    rk_binary_num_functions(rewriter->binary), move_function, rewriter);
	return rk_link(rewriter);
}

uint64_t rk_rewriter_keep_old_entry(struct rk_rewriter *rewriter, uint32_t function)
{
	rewriter->functions[function].keeps_old_entry = true;
	return rewriter->functions[function].pieces[0].address;
}
