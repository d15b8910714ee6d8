// Writes LLVM's binary sample profiles; binary_read.c has their layout.
#include "formats/line_formats.h"

#include <stdlib.h>
#include <zlib.h>

struct writer {
	struct rk_arena *arena;
	const struct rk_line_profile *profile;
	struct rk_lines_order order;
	FILE *out;
	rk_keys offsets; // of each function in its section
};

static void put(struct writer *w, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		putc_unlocked((int)(value & 0x7f) | 0x80, w->out);
	putc_unlocked((int)value, w->out);
}

static void write_summary(struct writer *w)
{
	struct rk_lines_summary summary = rk_lines_summarize(w->profile);
	put(w, summary.total);
	put(w, summary.highest);
	put(w, summary.most_entries);
	put(w, w->profile->lines.len);
	put(w, w->order.functions.len);
	put(w, RK_LENGTH(summary.cutoffs));
	for (size_t i = 0; i < RK_LENGTH(summary.cutoffs); i++) {
		put(w, summary.cutoffs[i].share);
		put(w, summary.cutoffs[i].least);
		put(w, summary.cutoffs[i].lines);
	}
}

static void write_names(struct writer *w)
{
	put(w, w->profile->names.text.len);
	rk_each (name, &w->profile->names.text) {
		if (w->profile->traits.hashed)
			rk_write_uint(w->out, rk_lines_name_hash(rk_str(*name)), 8);
		else
			fwrite(*name, 1, strlen(*name) + 1, w->out);
	}
}

static void write_instance(struct writer *w, uint32_t instance)
{
	const struct rk_line_profile *profile = w->profile;
	put(w, profile->instances.data[instance].name);
	put(w, profile->instances.data[instance].total);
	put(w, rk_group_size(&w->order.lines, instance));
	rk_each_member (l, &w->order.lines, instance) {
		put(w, profile->lines.data[*l].site.offset);
		put(w, profile->lines.data[*l].site.discriminator);
		put(w, profile->lines.data[*l].count);
		put(w, rk_group_size(&w->order.targets, *l));
		rk_each_member (t, &w->order.targets, *l) {
			put(w, profile->targets.data[*t].name);
			put(w, profile->targets.data[*t].count);
		}
	}
	put(w, rk_group_size(&w->order.children, instance));
	rk_each_member (child, &w->order.children, instance) {
		put(w, profile->instances.data[*child].site.offset);
		put(w, profile->instances.data[*child].site.discriminator);
		write_instance(w, *child);
	}
}

static void write_functions(struct writer *w)
{
	rk_each (f, &w->order.functions) {
		rk_push(w->arena, &w->offsets, (uint64_t)ftell(w->out));
		put(w, w->profile->instances.data[*f].head);
		write_instance(w, *f);
	}
}

static void write_offsets(struct writer *w)
{
	put(w, w->offsets.len);
	for (uint32_t i = 0; i < w->offsets.len; i++) {
		put(w, w->profile->instances.data[w->order.functions.data[i]].name);
		put(w, w->offsets.data[i]);
	}
}

static void write_symbols(struct writer *w)
{
	rk_each (symbol, &w->profile->symbols.text)
		fwrite(*symbol, 1, strlen(*symbol) + 1, w->out);
}

// The bytes of one section, in the writer's arena.
static struct rk_str render(struct writer *w, void (*write)(struct writer *w), bool compressed)
{
	char *data;
	size_t size;
	w->out = rk_must(open_memstream(&data, &size));
	write(w);
	fflush(w->out);
	if (compressed && size) {
		uLongf packed_size = compressBound(size);
		Bytef *packed = rk_arena_array(w->arena, Bytef, packed_size);
		if (compress(packed, &packed_size, (const Bytef *)data, size) != Z_OK)
			rk_must(NULL);
		uint64_t plain_size = size;
		if (fseek(w->out, 0, SEEK_SET) != 0)
			rk_must(NULL);
		put(w, plain_size);
		put(w, packed_size);
		fwrite(packed, 1, packed_size, w->out);
	}
	if (ferror(w->out) | fclose(w->out))
		rk_must(NULL);
	struct rk_str bytes = {rk_arena_clone(w->arena, data, size), size};
	free(data);
	return bytes;
}

static uint32_t name_flags(const struct rk_line_profile *profile)
{
	uint32_t flags = profile->traits.hashed ? RK_NAMES_HASHED | RK_NAMES_FIXED_SIZE : 0;
	if (profile->traits.unique_names)
		flags |= RK_NAMES_UNIQUE_SUFFIX;
	rk_each (name, &profile->names.text)
		if (strstr(*name, ".__uniq."))
			flags |= RK_NAMES_UNIQUE_SUFFIX;
	return flags;
}

static void write_extensible_header(struct writer *w)
{
	put(w, RK_LLVM_MAGIC | RK_LLVM_EXTENSIBLE);
	put(w, RK_LLVM_VERSION);
}

static void write_extensible(struct writer *w, FILE *stream)
{
	const struct rk_lines_traits *traits = &w->profile->traits;
	// LLVM reads sections in this order, and needs the offsets before the functions.
	struct rk_str functions = render(w, write_functions, traits->compressed);
	const struct {
		enum rk_llvm_section type;
		uint32_t flags;
		struct rk_str bytes;
	} sections[] = {
		{RK_SECTION_SUMMARY,
		 (traits->partial ? RK_SUMMARY_PARTIAL : 0U) |
			 (traits->flow_sensitive ? RK_SUMMARY_FLOW_SENSITIVE : 0U),
		 render(w, write_summary, traits->compressed)},
		{RK_SECTION_NAMES, name_flags(w->profile),
		 render(w, write_names, traits->compressed)},
		{RK_SECTION_OFFSETS, 0, render(w, write_offsets, traits->compressed)},
		{RK_SECTION_FUNCTIONS, 0, functions},
		{RK_SECTION_SYMBOLS, 0, render(w, write_symbols, traits->compressed)},
	};
	struct rk_str header = render(w, write_extensible_header, false);
	fwrite(header.data, 1, header.len, stream);
	rk_write_uint(stream, RK_LENGTH(sections), 8);
	uint64_t offset = header.len + 8 + RK_LENGTH(sections) * 4 * 8;
	for (size_t i = 0; i < RK_LENGTH(sections); i++) {
		rk_write_uint(stream, sections[i].type, 8);
		rk_write_uint(stream, traits->compressed ? RK_SECTION_COMPRESSED : 0, 4);
		rk_write_uint(stream, sections[i].flags, 4);
		rk_write_uint(stream, offset, 8);
		rk_write_uint(stream, sections[i].bytes.len, 8);
		offset += sections[i].bytes.len;
	}
	for (size_t i = 0; i < RK_LENGTH(sections); i++)
		fwrite(sections[i].bytes.data, 1, sections[i].bytes.len, stream);
}

struct rk_error *rk_llvm_binary_write(const struct rk_writing *to, const struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	const struct rk_line_profile *lines = &profile->lines;
	struct writer w = {&scratch, lines, rk_lines_order(&scratch, lines), to->stream, {0}};
	if (lines->format == RK_LINES_EXTENSIBLE) {
		write_extensible(&w, to->stream);
		return NULL;
	}
	put(&w, RK_LLVM_MAGIC | RK_LLVM_RAW);
	put(&w, RK_LLVM_VERSION);
	write_summary(&w);
	write_names(&w);
	write_functions(&w);
	return NULL;
}
