// LLVM's binary sample profiles. Numbers are ULEB128, and names are indices into a table.
//
//	raw		magic, version, summary, names, function...
//	extensible	magic, version, u64 n, n x u64 {type, flags, offset, size}, the sections
//	function	entries, name, body
//	body		total, n, n x {offset, discriminator, count, n, n x {name, count}},
//			n, n x {offset, discriminator, name, body}
//
// The summary and the table of functions' offsets follow from the rest, so they are not kept.
#include "formats/line_formats.h"

#include <inttypes.h>
#include <zlib.h>

// The most that deflate can shrink data by.
enum {
	MAX_COMPRESSION = 1032
};

struct reader {
	struct rk_arena *arena, *scratch;
	struct rk_line_profile *profile;
	struct rk_cursor in;
	RK_VEC(struct rk_str) names;
	uint64_t num_functions;
};

static bool detect(struct rk_str bytes)
{
	struct rk_cursor in = rk_cursor(bytes);
	return rk_cursor_uleb(&in) >> 8 == RK_LLVM_MAGIC >> 8;
}

static struct rk_str read_name(struct reader *r)
{
	uint64_t index = rk_cursor_uleb(&r->in);
	if (index < r->names.len)
		return r->names.data[index];
	rk_cursor_fail(&r->in);
	return rk_str("");
}

static struct rk_site read_site(struct reader *r)
{
	uint64_t offset = rk_cursor_uleb(&r->in), discriminator = rk_cursor_uleb(&r->in);
	if (offset > RK_MAX_LINE_OFFSET || discriminator > UINT32_MAX)
		rk_cursor_fail(&r->in);
	return (struct rk_site){(uint32_t)offset, (uint32_t)discriminator};
}

static struct rk_error *read_body(struct reader *r, uint32_t instance, unsigned depth)
{
	if (depth > RK_MAX_INLINE_DEPTH)
		return rk_error_new(RK_IS_TOO_DEEP);
	rk_lines_add_totals(r->profile, instance, rk_cursor_uleb(&r->in), 0);
	for (uint64_t lines = rk_cursor_uleb(&r->in); lines && !r->in.failed; lines--) {
		struct rk_site site = read_site(r);
		uint32_t line = rk_lines_add_line(r->arena, r->profile, instance, site,
						  rk_cursor_uleb(&r->in));
		for (uint64_t n = rk_cursor_uleb(&r->in); n && !r->in.failed; n--) {
			struct rk_str name = read_name(r);
			rk_lines_add_target(r->arena, r->profile, line, name,
					    rk_cursor_uleb(&r->in));
		}
	}
	for (uint64_t calls = rk_cursor_uleb(&r->in); calls && !r->in.failed; calls--) {
		struct rk_site site = read_site(r);
		RK_TRY(read_body(
			r, rk_lines_instance(r->arena, r->profile, instance, site, read_name(r)),
			depth + 1));
	}
	return NULL;
}

static struct rk_error *read_functions(struct reader *r)
{
	for (; rk_cursor_left(&r->in); r->num_functions++) {
		uint64_t head = rk_cursor_uleb(&r->in);
		uint32_t function = rk_lines_function(r->arena, r->profile, read_name(r));
		rk_lines_add_totals(r->profile, function, 0, head);
		RK_TRY(read_body(r, function, 0));
	}
	return NULL;
}

static void read_names(struct reader *r, uint32_t flags)
{
	r->names.len = 0;
	r->profile->traits.hashed |= flags & RK_NAMES_HASHED;
	r->profile->traits.unique_names |= !!(flags & RK_NAMES_UNIQUE_SUFFIX);
	for (uint64_t n = rk_cursor_uleb(&r->in); n && !r->in.failed; n--) {
		const char *name;
		if (flags & RK_NAMES_HASHED)
			name = rk_format(r->scratch, "%" PRIu64,
					 flags & RK_NAMES_FIXED_SIZE ? rk_cursor_uint(&r->in, 8)
								     : rk_cursor_uleb(&r->in));
		else
			name = rk_cursor_string(&r->in);
		rk_push(r->scratch, &r->names, rk_str(name));
	}
}

static struct rk_error *inflate_section(struct reader *r)
{
	uLongf size = rk_cursor_uleb(&r->in);
	struct rk_str packed = rk_cursor_bytes(&r->in, rk_cursor_uleb(&r->in));
	if (r->in.failed || size / MAX_COMPRESSION > packed.len)
		return rk_error_new("the sizes of its compressed data are wrong");
	char *plain = rk_arena_array(r->scratch, char, size);
	int status = uncompress((Bytef *)plain, &size, (const Bytef *)packed.data, packed.len);
	if (status != Z_OK)
		return rk_error_new("cannot decompress it: %s", zError(status));
	r->in = rk_cursor((struct rk_str){plain, size});
	return NULL;
}

struct section {
	uint64_t type, flags, offset, size;
};

// A flag that we do not know may change what the bytes mean.
static struct rk_error *check_flags(const struct section *section, struct rk_lines_traits *traits)
{
	uint32_t own = rk_high(section->flags), known = own;
	if (section->type == RK_SECTION_SUMMARY) {
		if (own & (RK_SUMMARY_CONTEXTS | RK_SUMMARY_PREINLINED))
			return rk_error_new(RK_HAS_CONTEXTS);
		if (own & RK_SUMMARY_VTABLES)
			return rk_error_new(RK_HAS_VTABLES);
		traits->partial |= !!(own & RK_SUMMARY_PARTIAL);
		traits->flow_sensitive |= !!(own & RK_SUMMARY_FLOW_SENSITIVE);
		known = RK_SUMMARY_PARTIAL | RK_SUMMARY_FLOW_SENSITIVE;
	} else if (section->type == RK_SECTION_METADATA) {
		if (own & RK_METADATA_PROBES)
			return rk_error_new(RK_HAS_PROBES);
		if (own & RK_METADATA_ATTRIBUTES)
			return rk_error_new(RK_HAS_CONTEXTS);
	} else if (section->type == RK_SECTION_NAMES) {
		known = RK_NAMES_HASHED | RK_NAMES_FIXED_SIZE | RK_NAMES_UNIQUE_SUFFIX;
	} else if (section->type == RK_SECTION_SYMBOLS || section->type == RK_SECTION_FUNCTIONS) {
		known = 0;
	}
	if (section->flags & ~rk_pair(known, RK_SECTION_COMPRESSED | RK_SECTION_FLAT))
		return rk_error_new("section type %" PRIu64 " has unknown flags 0x%" PRIx64
				    "; turn the profile into text with 'llvm-profdata merge "
				    "--sample --text'",
				    section->type, section->flags);
	traits->compressed |= section->flags & RK_SECTION_COMPRESSED;
	return NULL;
}

static struct rk_error *read_section(struct reader *r, const struct section *section)
{
	if (section->flags & RK_SECTION_COMPRESSED)
		RK_TRY(inflate_section(r));
	if (section->type == RK_SECTION_NAMES)
		read_names(r, rk_high(section->flags));
	else if (section->type == RK_SECTION_FUNCTIONS)
		RK_TRY(read_functions(r));
	else
		while (rk_cursor_left(&r->in))
			rk_strings_add(r->arena, &r->profile->symbols,
				       rk_str(rk_cursor_string(&r->in)));
	return r->in.failed ? rk_error_new("damaged") : NULL;
}

static struct rk_error *read_extensible(struct reader *r, struct rk_str bytes)
{
	RK_VEC(struct section) sections = {0};
	for (uint64_t n = rk_cursor_uint(&r->in, 8); n && !r->in.failed; n--) {
		uint64_t fields[4];
		for (size_t i = 0; i < RK_LENGTH(fields); i++)
			fields[i] = rk_cursor_uint(&r->in, 8);
		rk_push(r->scratch, &sections,
			(struct section){fields[0], fields[1], fields[2], fields[3]});
	}
	if (r->in.failed)
		return rk_error_new("the table of sections is cut short");
	uint64_t used = 0, end = 0;
	rk_each (section, &sections) {
		RK_TRY(check_flags(section, &r->profile->traits));
		if (section->offset > bytes.len || section->size > bytes.len - section->offset ||
		    (used += section->size) > bytes.len)
			return rk_error_new("cut short: the section at byte %" PRIu64
					    " does not fit the file's %zu bytes",
					    section->offset, bytes.len);
		end = RK_MAX(end, section->offset + section->size);
	}
	if (end && detect(rk_str_skip(bytes, end)))
		return rk_error_new(RK_IS_JOINED);
	rk_each (section, &sections) {
		if (!section->size ||
		    (section->type != RK_SECTION_NAMES && section->type != RK_SECTION_FUNCTIONS &&
		     section->type != RK_SECTION_SYMBOLS))
			continue;
		r->in = rk_cursor((struct rk_str){bytes.data + section->offset, section->size});
		RK_TRY(rk_error_wrap(read_section(r, section), "section at byte %" PRIu64,
				     section->offset));
	}
	return NULL;
}

// Only the summary's number of functions shows whether the file was cut between two of them.
static struct rk_error *read_raw(struct reader *r)
{
	for (int field = 0; field < 4; field++)
		rk_cursor_uleb(&r->in);
	uint64_t promised = rk_cursor_uleb(&r->in);
	for (uint64_t cutoffs = rk_cursor_uleb(&r->in); cutoffs && !r->in.failed; cutoffs--)
		for (int field = 0; field < 3; field++)
			rk_cursor_uleb(&r->in);
	read_names(r, 0);
	RK_TRY(read_functions(r));
	return r->in.failed || r->num_functions != promised ? rk_error_new("damaged, or cut short")
							    : NULL;
}

static struct rk_error *parse(struct rk_arena *arena, struct rk_str bytes,
			      struct rk_line_profile *out)
{
	RK_SCRATCH scratch = {0};
	struct reader r = {arena, &scratch, out, rk_cursor(bytes), {0}, 0};
	unsigned form = rk_cursor_uleb(&r.in) & 0xff;
	uint64_t version = rk_cursor_uleb(&r.in);
	if (r.in.failed)
		return rk_error_new("cut short in its header");
	if ((form != RK_LLVM_EXTENSIBLE && form != RK_LLVM_RAW) || version != RK_LLVM_VERSION)
		return rk_error_new(
			"an LLVM sample profile of %sform %u, version %" PRIu64
			"; rekindle reads version %d of the extensible and raw forms, "
			"so turn it into text with 'llvm-profdata merge --sample --text'",
			form == RK_LLVM_COMPACT ? "the compact " : "", form, version,
			RK_LLVM_VERSION);
	out->format = form == RK_LLVM_RAW ? RK_LINES_RAW : RK_LINES_EXTENSIBLE;
	return form == RK_LLVM_RAW ? read_raw(&r) : read_extensible(&r, bytes);
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return rk_error_wrap(parse(&out->arena, bytes, &out->lines), "%s", out->path);
}

const struct rk_file_format rk_llvm_binary = {"llvm-sample-binary",
					      "a profile for clang",
					      "for clang -fprofile-sample-use, in a smaller file",
					      RK_MODEL_LINES,
					      RK_LINES_EXTENSIBLE,
					      .detect = detect,
					      .read = read_profile,
					      .write = rk_llvm_binary_write};
