// Lays out the moved functions, fills in their references, and adds their tables. Main parts come
// first, then cold parts, then second copies, so that what runs most stays together.
#include "rewrite/parts.h"
#include "rewrite/rewriter.h"

#define each_moved(moved, rewriter) \
	for (struct rk_moved *moved = (rewriter)->functions; \
	     moved < (rewriter)->functions + rk_binary_num_functions((rewriter)->binary); moved++) \
		if (moved->fragments)

enum rank {
	MAIN,
	COLD,
	SECOND_COPY,
	TABLES
};

static enum rank rank_of(const struct rk_moved *moved, uint32_t piece)
{
	return !piece			   ? MAIN
	       : piece < moved->num_parts  ? COLD
	       : piece < moved->num_pieces ? SECOND_COPY
					   : TABLES;
}

static uint64_t place(struct rk_rewriter *rewriter, enum rank rank, uint64_t address)
{
	each_moved (moved, rewriter)
		for (uint32_t p = 0; p <= moved->num_pieces; p++) {
			if (rank_of(moved, p) != rank)
				continue;
			moved->pieces[p].address = rk_round_up(address, RK_CODE_ALIGNMENT);
			if (moved->fragments[p].size)
				address = moved->pieces[p].address + moved->fragments[p].size;
		}
	return address;
}

static uint64_t resolve(const struct rk_rewriter *rewriter, const struct rk_moved *moved,
			struct rk_target target)
{
	if (target.kind == RK_TO_ADDRESS)
		return target.value;
	if (target.kind == RK_TO_LABEL)
		return moved->pieces[rk_high(target.value)].address + rk_low(target.value);
	const struct rk_moved *callee = &rewriter->functions[target.value];
	if (callee->fragments && target.kind == RK_TO_SECOND_COPY)
		return callee->pieces[callee->num_parts].address;
	return callee->fragments ? callee->pieces[0].address + callee->entry
				 : rewriter->binary->symbols.addresses[target.value];
}

static bool fill_in(const struct rk_rewriter *rewriter, const struct rk_moved *moved, uint32_t p,
		    const struct rk_new_segment *segment)
{
	const struct rk_fragment *fragment = &moved->fragments[p];
	uint8_t *bytes = segment->bytes + (moved->pieces[p].address - segment->address);
	memcpy(bytes, fragment->bytes, fragment->size);
	rk_each (fixup, &fragment->fixups) {
		int64_t value =
			(int64_t)(resolve(rewriter, moved, fixup->target) +
				  (uint64_t)fixup->addend -
				  (fixup->relative ? moved->pieces[p].address + fixup->offset : 0));
		if (value != (int32_t)value)
			return false;
		memcpy(bytes + fixup->offset, &value, 4);
	}
	return true;
}

// Gives the pieces up to the rank `last` a segment, and returns its index.
static uint32_t add_segment(struct rk_rewriter *rewriter, const char *name, enum rk_access access,
			    enum rank first, enum rank last)
{
	uint64_t start = rewriter->next_free, end = start;
	for (enum rank rank = first; rank <= last; rank++)
		end = place(rewriter, rank, end);
	RK_SCRATCH scratch = {0};
	char *traps =
		memset(rk_arena_array(&scratch, char, end - start), RK_TRAP_BYTE, end - start);
	rk_rewriter_add(rewriter, name, access, (struct rk_str){traps, end - start});
	return rewriter->segments.len - 1;
}

static void add_unwind_tables(struct rk_rewriter *rewriter)
{
	RK_SCRATCH scratch = {0};
	struct rk_bytes catches = {.arena = &scratch};
	RK_VEC(struct rk_unwind_entry) entries = {0};
	each_moved (moved, rewriter)
		for (uint32_t p = 0; p < moved->num_pieces; p++) {
			const struct rk_moved_part *piece = &moved->pieces[p];
			if (!piece->old_entry || !moved->fragments[p].size)
				continue;
			struct rk_unwind_entry entry = *piece->old_entry;
			entry.start = piece->address;
			entry.size = moved->fragments[p].size;
			entry.program = piece->unwind_program;
			if (entry.exception_table) {
				entry.exception_table = rewriter->next_free + catches.list.len;
				rk_catches_write(&catches, rewriter->next_free, &piece->catches);
			}
			rk_push(&scratch, &entries, entry);
		}
	rk_rewriter_add(rewriter, ".rekindle.except_table", RK_READ_ONLY, rk_bytes_str(&catches));

	struct rk_unwind_writer writer = {.out.arena = &scratch, .address = rewriter->next_free};
	rk_unwind_copy(&writer, &rewriter->unwind, 0);
	rk_each (loaded, &rewriter->loaded_unwind)
		rk_unwind_copy(&writer, &loaded->table, loaded->shift);
	rk_each (entry, &entries)
		rk_unwind_add(&writer, entry);
	struct rk_str index = rk_unwind_finish(
		&writer, rk_round_up(writer.address + writer.out.list.len + 4, RK_PAGE));
	rk_rewriter_add(rewriter, ".eh_frame", RK_READ_ONLY, rk_bytes_str(&writer.out));
	rk_rewriter_add(rewriter, ".eh_frame_hdr", RK_READ_ONLY, index);
}

struct rk_error *rk_link(struct rk_rewriter *rewriter)
{
	uint32_t text = add_segment(rewriter, RK_TEXT_SECTION, RK_EXECUTABLE, MAIN, SECOND_COPY);
	uint32_t tables = add_segment(rewriter, ".rekindle.cases", RK_READ_ONLY, TABLES, TABLES);
	bool reaches = true;
	each_moved (moved, rewriter)
		for (uint32_t p = 0; p <= moved->num_pieces; p++)
			if (moved->fragments[p].size)
				reaches &= fill_in(
					rewriter, moved, p,
					&rewriter->segments
						 .data[p < moved->num_pieces ? text : tables]);
	add_unwind_tables(rewriter);
	if (!reaches || rewriter->next_free - rewriter->binary->elf.low > INT32_MAX)
		return rk_error_new("%s: with its new code it would span over 2 GiB, which is "
				    "further than a jump reaches",
				    rewriter->binary->elf.path);
	return NULL;
}

static int compare_origins(const void *left, const void *right)
{
	const struct rk_origin_of_code *a = left, *b = right;
	return a->address != b->address ? RK_COMPARE(a->address, b->address)
					: RK_COMPARE(a->old, b->old);
}

rk_code_map rk_rewriter_map(struct rk_arena *arena, const struct rk_rewriter *rewriter)
{
	rk_code_map map = {0};
	each_moved (moved, rewriter)
		for (uint32_t p = 0; p < moved->num_pieces; p++) {
			const struct rk_fragment *fragment = &moved->fragments[p];
			uint64_t start = moved->pieces[p].address;
			rk_each (note, &fragment->notes)
				if (!note->offset || note->old != note[-1].old ||
				    note->inserted != note[-1].inserted)
					rk_push(arena, &map,
						(struct rk_origin_of_code){start + note->offset,
									   note->old,
									   note->inserted});
			if (fragment->size)
				rk_push(arena, &map,
					(struct rk_origin_of_code){.address =
									   start + fragment->size});
		}
	rk_vec_sort(&map, compare_origins);
	// Where one piece follows another at once, there is nothing between them.
	uint32_t kept = 0;
	rk_each (origin, &map)
		if (origin == rk_last(&map) || origin[1].address != origin->address)
			map.data[kept++] = *origin;
	map.len = kept;
	return map;
}
