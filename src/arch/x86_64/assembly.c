// Code is kept as bytes, with marks between them for all that has no bytes yet. Jumps start short,
// and those that do not reach grow, until none is left that does not.
#include "arch/x86_64/assembly.h"
#include "arch/x86_64/encoding.h"

#include <assert.h>

enum mark_kind {
	LABEL,
	NOTE,
	FIXUP,
	JUMP,
	ALIGN
};

struct mark {
	uint32_t at;	 // in the stream's bytes
	uint32_t offset; // in the fragment
	uint8_t kind, condition;
	bool is_long;
	union {
		struct rk_fixup fixup; // of all but notes
		struct rk_note note;
	};
};

struct stream {
	RK_VEC(uint8_t) bytes;
	RK_VEC(struct mark) marks;
};

struct rk_code {
	struct rk_arena *arena;
	struct stream (*streams)[RK_MAX_ASIDES]; // [fragment][depth]
	uint32_t num_fragments, num_blocks;
	uint32_t fragment, depth;
	struct rk_note notes[RK_MAX_ASIDES]; // in force at each depth
	rk_keys places;			     // [label]
};

static struct stream *current(const struct rk_code *code)
{
	return &code->streams[code->fragment][code->depth];
}

static void add_mark(struct rk_code *code, struct mark mark)
{
	mark.at = current(code)->bytes.len;
	rk_push(code->arena, &current(code)->marks, mark);
}

struct rk_code *rk_code_new(struct rk_arena *scratch, uint32_t num_fragments, uint32_t num_blocks)
{
	struct rk_code *code = rk_arena_new(scratch, struct rk_code);
	*code = (struct rk_code){scratch,
				 rk_arena_alloc(scratch, num_fragments, sizeof(*code->streams)),
				 num_fragments, .num_blocks = num_blocks};
	for (uint32_t label = 0; label < 2 * (num_blocks + 1); label++)
		rk_code_label(code);
	return code;
}

void rk_code_select(struct rk_code *code, uint32_t fragment)
{
	assert(!code->depth);
	code->fragment = fragment;
}

uint32_t rk_code_selected(const struct rk_code *code)
{
	return code->fragment;
}

struct rk_target rk_code_label(struct rk_code *code)
{
	rk_push(code->arena, &code->places, UINT64_MAX);
	return (struct rk_target){RK_TO_LABEL, code->places.len - 1};
}

struct rk_target rk_code_entry(struct rk_code *code, uint32_t copy)
{
	return rk_code_block(code, copy, code->num_blocks);
}

struct rk_target rk_code_block(struct rk_code *code, uint32_t copy, uint32_t block)
{
	return (struct rk_target){RK_TO_LABEL, copy * (code->num_blocks + 1) + block};
}

void rk_code_bind(struct rk_code *code, struct rk_target label)
{
	add_mark(code, (struct mark){.kind = LABEL, .fixup.target = label});
}

void rk_code_align(struct rk_code *code)
{
	add_mark(code, (struct mark){.kind = ALIGN});
}

void rk_code_bytes(struct rk_code *code, const void *bytes, size_t count)
{
	struct stream *stream = current(code);
	for (size_t i = 0; i < count; i++)
		rk_push(code->arena, &stream->bytes, ((const uint8_t *)bytes)[i]);
}

static void add_fixup(struct rk_code *code, struct rk_fixup fixup)
{
	add_mark(code, (struct mark){.kind = FIXUP, .fixup = fixup});
	rk_code_bytes(code, &(uint32_t){0}, 4);
}

void rk_code_relative(struct rk_code *code, struct rk_target target, uint32_t trailing)
{
	add_fixup(code, (struct rk_fixup){target, -4 - (int64_t)trailing, .relative = true});
}

void rk_code_absolute(struct rk_code *code, struct rk_target target, uint64_t base)
{
	add_fixup(code, (struct rk_fixup){target, .addend = -(int64_t)base});
}

static bool follows_jump(const struct stream *stream)
{
	for (uint32_t m = stream->marks.len; m-- && stream->marks.data[m].at == stream->bytes.len;)
		if (stream->marks.data[m].kind != NOTE)
			return stream->marks.data[m].kind == JUMP &&
			       stream->marks.data[m].condition == RK_X86_ALWAYS;
	return false;
}

void rk_code_jump(struct rk_code *code, uint32_t condition, struct rk_target target)
{
	if (!follows_jump(current(code)))
		add_mark(code, (struct mark){.kind = JUMP,
					     .condition = (uint8_t)condition,
					     .fixup = {target, -4, .relative = true}});
}

static void add_note(struct rk_code *code)
{
	add_mark(code, (struct mark){.kind = NOTE, .note = code->notes[code->depth]});
}

void rk_code_aside(struct rk_code *code)
{
	assert(code->depth + 1 < RK_MAX_ASIDES);
	code->notes[code->depth + 1] = code->notes[code->depth];
	code->notes[++code->depth].inserted = true;
	add_note(code);
}

void rk_code_resume(struct rk_code *code)
{
	code->depth--;
}

void rk_code_origin(struct rk_code *code, uint64_t old, bool inserted)
{
	code->notes[code->depth] = (struct rk_note){old, .inserted = inserted};
	add_note(code);
}

void rk_code_stack(struct rk_code *code, uint32_t bytes)
{
	assert(bytes <= UINT16_MAX);
	code->notes[code->depth].stack = (uint16_t)bytes;
	add_note(code);
}

uint32_t rk_code_stack_now(const struct rk_code *code)
{
	return code->notes[code->depth].stack;
}

uint64_t rk_code_here(const struct rk_code *code)
{
	return rk_pair(current(code)->bytes.len, current(code)->marks.len);
}

void rk_code_rewind(struct rk_code *code, uint64_t here)
{
	current(code)->bytes.len = rk_high(here);
	current(code)->marks.len = rk_low(here);
}

uint64_t rk_code_place(const struct rk_code *code, struct rk_target label)
{
	assert(code->places.data[label.value] != UINT64_MAX);
	return code->places.data[label.value];
}

static uint32_t padding_at(uint32_t offset)
{
	uint32_t padding = -offset % RK_CODE_ALIGNMENT;
	return padding <= RK_MAX_PADDING ? padding : 0;
}

// Gives each mark and label its offset, and returns the fragment's size.
static uint32_t measure(struct rk_code *code, uint32_t fragment)
{
	uint32_t before = 0;
	for (uint32_t depth = 0; depth < RK_MAX_ASIDES; depth++) {
		struct stream *stream = &code->streams[fragment][depth];
		rk_each (mark, &stream->marks) {
			mark->offset = before + mark->at;
			if (mark->kind == LABEL)
				code->places.data[mark->fixup.target.value] =
					rk_pair(fragment, mark->offset);
			else if (mark->kind == JUMP)
				before += rk_jump_size(mark->condition, mark->is_long);
			else if (mark->kind == ALIGN)
				before += padding_at(mark->offset);
		}
		before += stream->bytes.len;
	}
	return before;
}

static int64_t short_distance(const struct rk_code *code, const struct mark *jump)
{
	return (int64_t)rk_low(rk_code_place(code, jump->fixup.target)) - jump->offset -
	       rk_jump_size(jump->condition, false);
}

static bool grow_jumps(struct rk_code *code, uint32_t fragment)
{
	bool grown = false;
	for (uint32_t depth = 0; depth < RK_MAX_ASIDES; depth++) {
		rk_each (mark, &code->streams[fragment][depth].marks) {
			if (mark->kind != JUMP || mark->is_long)
				continue;
			mark->is_long =
				mark->fixup.target.kind != RK_TO_LABEL ||
				rk_high(rk_code_place(code, mark->fixup.target)) != fragment ||
				short_distance(code, mark) != (int8_t)short_distance(code, mark);
			grown |= mark->is_long;
		}
	}
	return grown;
}

static void write_mark(struct rk_code *code, const struct mark *mark, struct rk_fragment *out)
{
	if (mark->kind == NOTE) {
		if (out->notes.len && rk_last(&out->notes)->offset == mark->offset)
			out->notes.len--;
		rk_push(code->arena, &out->notes, mark->note);
		rk_last(&out->notes)->offset = mark->offset;
		return;
	}
	if (mark->kind == ALIGN) {
		rk_padding_encode(out->bytes + out->size, padding_at(mark->offset));
		out->size += padding_at(mark->offset);
	}
	struct rk_fixup fixup = mark->fixup;
	fixup.offset = mark->offset;
	if (mark->kind == JUMP) {
		rk_jump_encode(out->bytes + out->size, mark->condition, mark->is_long,
			       mark->is_long ? 0 : short_distance(code, mark));
		out->size += rk_jump_size(mark->condition, mark->is_long);
		fixup.offset = out->size - 4;
	}
	if (mark->kind != FIXUP && !mark->is_long)
		return;
	if (fixup.target.kind == RK_TO_LABEL)
		fixup.target.value = rk_code_place(code, fixup.target);
	rk_push(code->arena, &out->fixups, fixup);
}

static void write_stream(struct rk_code *code, const struct stream *stream, struct rk_fragment *out)
{
	for (uint32_t m = 0, at = 0; m <= stream->marks.len; m++) {
		uint32_t end = m < stream->marks.len ? stream->marks.data[m].at : stream->bytes.len;
		if (end > at)
			memcpy(out->bytes + out->size, stream->bytes.data + at, end - at);
		out->size += end - at;
		at = end;
		if (m < stream->marks.len)
			write_mark(code, &stream->marks.data[m], out);
	}
}

struct rk_fragment *rk_code_finish(struct rk_arena *arena, struct rk_code *code)
{
	struct rk_fragment *fragments =
		rk_arena_array(arena, struct rk_fragment, code->num_fragments);
	for (uint32_t f = 0; f < code->num_fragments; f++)
		fragments[f].size = measure(code, f);
	for (uint32_t f = 0; f < code->num_fragments; f++)
		while (grow_jumps(code, f))
			fragments[f].size = measure(code, f);
	for (uint32_t f = 0; f < code->num_fragments; f++) {
		struct rk_fragment *out = &fragments[f];
		out->bytes = rk_arena_array(arena, uint8_t, out->size);
		out->size = 0;
		for (uint32_t depth = 0; depth < RK_MAX_ASIDES; depth++)
			write_stream(code, &code->streams[f][depth], out);
		while (out->notes.len && rk_last(&out->notes)->offset == out->size)
			out->notes.len--;
		rk_vec_keep(arena, &out->fixups);
		rk_vec_keep(arena, &out->notes);
	}
	return fragments;
}
