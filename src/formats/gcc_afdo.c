// GCC's AutoFDO file. gcc 12 to 15 read version 2, and gcc 16 reads version 3, which adds the parts
// in brackets. Fields are u32 unless marked, and nothing is aligned.
//
//	file		"adcg", version, 0, [summary], names, functions, modules
//	summary		tag, 5 x u64 totals, u64 n, n x {share, u64 least count, u64 lines}
//	names		tag, length, [n, n x string of a source file], n, n x {string, [its file]}
//	string		size, bytes that end in NUL
//	functions	tag, length, n, n x {u64 entries, [u64 time of the first run], instance}
//	instance	name, lines, calls, lines x {site, n, u64 count, n x target},
//			calls x {site, instance}
//	target		kind, u64 name, u64 count
//	site		offset << 16 | discriminator
//
// gcc ignores the lengths, and the modules are always none. An instance's total is not stored; it
// is the sum of its counts.
//
// From 13 on, gcc takes a part of a line that has no record for one that never ran. Where the parts
// are not known, each line is therefore *spread*: written once for each of the first
// discriminators.
#include "formats/line_formats.h"

#define MAGIC "adcg"
#define TAG_SUMMARY 0xa8000000U
#define TAG_NAMES 0xaa000000U
#define TAG_FUNCTIONS 0xac000000U
#define TAG_MODULES 0xae000000U

enum {
	OLD_VERSION = 2,
	NEW_VERSION = 3,
	SUMMARY_TOTALS = 5,
	SPREAD = 32,	   // discriminators
	INDIRECT_CALL = 7, // the kind of a target
};

struct reader {
	struct rk_arena *arena;
	struct rk_line_profile *profile;
	struct rk_cursor in;
	RK_VEC(struct rk_str) names;
	uint32_t version;
	bool spread; // so a line's first record says it all
};

static uint32_t get32(struct rk_cursor *in)
{
	return (uint32_t)rk_cursor_uint(in, 4);
}

// A .gcda file has the same magic, and a version such as "B22*".
static bool detect(struct rk_str bytes)
{
	struct rk_cursor in = rk_cursor(rk_str_skip(bytes, strlen(MAGIC)));
	uint32_t version = get32(&in);
	get32(&in);
	return rk_str_starts(bytes, MAGIC) && (version < 256 || get32(&in) == TAG_NAMES);
}

static struct rk_str read_name(struct reader *r, size_t size)
{
	uint64_t index = rk_cursor_uint(&r->in, size);
	if (index < r->names.len)
		return r->names.data[index];
	rk_cursor_fail(&r->in);
	return rk_str("");
}

static struct rk_site read_site(struct reader *r)
{
	uint32_t site = get32(&r->in);
	return (struct rk_site){site >> 16, site & 0xffff};
}

static struct rk_error *read_instance(struct reader *r, uint32_t parent, struct rk_site site,
				      uint64_t head, unsigned depth)
{
	if (depth > RK_MAX_INLINE_DEPTH)
		return rk_error_new(RK_IS_TOO_DEEP);
	uint32_t instance = rk_lines_instance(r->arena, r->profile, parent, site, read_name(r, 4));
	uint32_t lines = get32(&r->in), calls = get32(&r->in);
	rk_lines_add_totals(r->profile, instance, 0, head);
	for (; lines && !r->in.failed; lines--) {
		struct rk_site at = read_site(r);
		uint32_t targets = get32(&r->in);
		uint64_t count = rk_cursor_uint(&r->in, 8);
		if (r->spread && at.discriminator) {
			rk_cursor_bytes(&r->in, (uint64_t)targets * (4 + 8 + 8));
			continue;
		}
		uint32_t line = rk_lines_add_line(r->arena, r->profile, instance, at, count);
		rk_lines_add_totals(r->profile, instance, count, 0);
		for (; targets && !r->in.failed; targets--) {
			get32(&r->in);
			struct rk_str name = read_name(r, 8);
			rk_lines_add_target(r->arena, r->profile, line, name,
					    rk_cursor_uint(&r->in, 8));
		}
	}
	for (; calls && !r->in.failed; calls--)
		RK_TRY(read_instance(r, instance, read_site(r), 0, depth + 1));
	return NULL;
}

// Returns the number of entries in the part that must come next.
static uint32_t open_part(struct reader *r, uint32_t tag)
{
	if (get32(&r->in) != tag)
		rk_cursor_fail(&r->in);
	get32(&r->in);
	return get32(&r->in);
}

// It is made anew from the counts.
static void skip_summary(struct reader *r)
{
	if (get32(&r->in) != TAG_SUMMARY)
		rk_cursor_fail(&r->in);
	rk_cursor_bytes(&r->in, SUMMARY_TOTALS * sizeof(uint64_t));
	for (uint64_t n = rk_cursor_uint(&r->in, 8); n && !r->in.failed; n--)
		rk_cursor_bytes(&r->in, 4 + 8 + 8);
}

static struct rk_error *read_names(struct rk_arena *arena, struct reader *r)
{
	uint32_t n = open_part(r, TAG_NAMES);
	if (r->version == NEW_VERSION) {
		for (; n && !r->in.failed; n--)
			rk_cursor_bytes(&r->in, get32(&r->in));
		n = get32(&r->in);
	}
	for (; n && !r->in.failed; n--) {
		struct rk_str name = rk_cursor_bytes(&r->in, get32(&r->in));
		if (name.len && strnlen(name.data, name.len) != name.len - 1)
			return rk_error_new("name %u does not end where its size says; an AutoFDO "
					    "file whose names are padded to words is for gcc 11 or "
					    "older, so make it again with a newer create_gcov",
					    r->names.len);
		rk_push(arena, &r->names, rk_str_head(name, name.len - 1));
		if (r->version == NEW_VERSION)
			get32(&r->in);
	}
	return NULL;
}

static struct rk_error *read_file(struct rk_arena *arena, struct rk_str bytes, bool spread,
				  struct rk_line_profile *out)
{
	RK_SCRATCH scratch = {0};
	struct reader r = {arena, out, rk_cursor(rk_str_skip(bytes, strlen(MAGIC))),
			   .spread = spread};
	r.version = get32(&r.in);
	get32(&r.in);
	if (r.version != OLD_VERSION && r.version != NEW_VERSION && !r.in.failed)
		return rk_error_new(
			"a GCC AutoFDO file of version %u (0x%x); rekindle reads versions 2 and 3, "
			"as gcc 12 to 16 do, so make it with create_gcov -gcov_version=2",
			r.version, r.version);
	*out = (struct rk_line_profile){.format = RK_LINES_GCC,
					.traits.gcc =
						r.version == NEW_VERSION ? RK_GCC_16 : RK_GCC_13};
	if (r.version == NEW_VERSION)
		skip_summary(&r);
	RK_TRY(read_names(&scratch, &r));
	uint32_t functions = open_part(&r, TAG_FUNCTIONS);
	if (r.in.failed)
		return rk_error_new("the AutoFDO table of names is damaged, or cut short");
	for (uint32_t f = 0; f < functions; f++) {
		size_t start = bytes.len - rk_cursor_left(&r.in);
		uint64_t head = rk_cursor_uint(&r.in, 8);
		if (r.version == NEW_VERSION)
			rk_cursor_uint(&r.in, 8);
		RK_TRY(read_instance(&r, RK_NONE, (struct rk_site){0}, head, 0));
		if (r.in.failed)
			return rk_error_new("the function at byte %zu is damaged, or cut short",
					    start);
	}
	if (open_part(&r, TAG_MODULES) || r.in.failed)
		return rk_error_new(
			"expected an empty list of modules after the functions; the file "
			"is damaged, or cut short");
	// create_gcov adds a part that gcc does not read.
	if (memmem(r.in.at, rk_cursor_left(&r.in), bytes.data, strlen(MAGIC) + sizeof(r.version)))
		return rk_error_new(RK_IS_JOINED);
	for (uint32_t i = out->instances.len; i--;)
		if (out->instances.data[i].parent != RK_NONE)
			rk_lines_add_totals(out, out->instances.data[i].parent,
					    out->instances.data[i].total, 0);
	return NULL;
}

static bool has_discriminators(const struct rk_line_profile *profile)
{
	bool found = false;
	rk_each (line, &profile->lines)
		found |= line->site.discriminator != 0;
	rk_each (instance, &profile->instances)
		found |= instance->site.discriminator != 0;
	return found;
}

static bool is_spread(const struct rk_line_profile *profile)
{
	for (uint32_t l = 0; l < profile->lines.len; l++) {
		const struct rk_profile_line *line = &profile->lines.data[l],
					     *first = line - l % SPREAD;
		if (line->site.discriminator != l % SPREAD ||
		    line->site.offset != first->site.offset || line->instance != first->instance ||
		    line->count != first->count)
			return false;
	}
	return profile->lines.len && profile->lines.len % SPREAD == 0;
}

// Version 2 does not say which gcc it is for, but its discriminators show it.
static struct rk_error *parse(struct rk_arena *arena, struct rk_str bytes,
			      struct rk_line_profile *out)
{
	RK_TRY(read_file(arena, bytes, false, out));
	if (is_spread(out))
		RK_TRY(read_file(arena, bytes, true, out));
	else if (out->traits.gcc == RK_GCC_13 && !has_discriminators(out))
		out->traits.gcc = RK_GCC_12;
	out->traits.whole_lines = !has_discriminators(out);
	return NULL;
}

static void write_site(FILE *stream, struct rk_site site)
{
	rk_write_uint(stream, site.offset << 16 | (site.discriminator & 0xffff), 4);
}

// Name 0 is a dummy, because gcc crashes on a target with that index.
static void write_line(FILE *stream, const struct rk_line_profile *profile,
		       const struct rk_lines_order *order, uint32_t l, uint32_t copy)
{
	const struct rk_profile_line *line = &profile->lines.data[l];
	write_site(stream, (struct rk_site){line->site.offset, line->site.discriminator + copy});
	rk_write_uint(stream, rk_group_size(&order->targets, l), 4);
	rk_write_uint(stream, line->count, 8);
	rk_each_member (t, &order->targets, l) {
		rk_write_uint(stream, INDIRECT_CALL, 4);
		rk_write_uint(stream, profile->targets.data[*t].name + 1, 8);
		rk_write_uint(stream, profile->targets.data[*t].count, 8);
	}
}

static void write_instance(FILE *stream, const struct rk_line_profile *profile,
			   const struct rk_lines_order *order, uint32_t instance)
{
	uint32_t copies =
		profile->traits.gcc >= RK_GCC_13 && profile->traits.whole_lines ? SPREAD : 1;
	rk_write_uint(stream, profile->instances.data[instance].name + 1, 4);
	rk_write_uint(stream, (uint64_t)copies * rk_group_size(&order->lines, instance), 4);
	rk_write_uint(stream, rk_group_size(&order->children, instance), 4);
	rk_each_member (l, &order->lines, instance) {
		for (uint32_t copy = 0; copy < copies; copy++)
			write_line(stream, profile, order, *l, copy);
	}
	rk_each_member (child, &order->children, instance) {
		write_site(stream, profile->instances.data[*child].site);
		write_instance(stream, profile, order, *child);
	}
}

static void write_part(FILE *stream, uint32_t tag, uint32_t count)
{
	rk_write_uint(stream, tag, 4);
	rk_write_uint(stream, 0, 4);
	rk_write_uint(stream, count, 4);
}

// In version 3 a name has no file, so it stands for the functions of that name in every file.
static void write_name(FILE *stream, uint32_t version, const char *name)
{
	rk_write_uint(stream, strlen(name) + 1, 4);
	fwrite(name, 1, strlen(name) + 1, stream);
	if (version == NEW_VERSION)
		rk_write_uint(stream, RK_NONE, 4);
}

static void write_summary(FILE *stream, const struct rk_line_profile *profile,
			  uint32_t num_functions)
{
	struct rk_lines_summary summary = rk_lines_summarize(profile);
	const uint64_t totals[SUMMARY_TOTALS] = {summary.total, summary.highest,
						 summary.most_entries, profile->lines.len,
						 num_functions};
	rk_write_uint(stream, TAG_SUMMARY, 4);
	for (size_t i = 0; i < SUMMARY_TOTALS; i++)
		rk_write_uint(stream, totals[i], 8);
	rk_write_uint(stream, RK_LENGTH(summary.cutoffs), 8);
	for (size_t i = 0; i < RK_LENGTH(summary.cutoffs); i++) {
		rk_write_uint(stream, summary.cutoffs[i].share, 4);
		rk_write_uint(stream, summary.cutoffs[i].least, 8);
		rk_write_uint(stream, summary.cutoffs[i].lines, 8);
	}
}

// The profile must come from an AutoFDO file, or from rk_lines_for_gcc.
static struct rk_error *write_profile(const struct rk_writing *to, const struct rk_profile *any)
{
	const struct rk_line_profile *profile = &any->lines;
	FILE *stream = to->stream;
	if (profile->traits.hashed)
		return rk_error_new(RK_HAS_HASHES);
	RK_SCRATCH scratch = {0};
	struct rk_lines_order order = rk_lines_order(&scratch, profile);
	uint32_t version = profile->traits.gcc == RK_GCC_16 ? NEW_VERSION : OLD_VERSION;
	fputs(MAGIC, stream);
	rk_write_uint(stream, version, 4);
	rk_write_uint(stream, 0, 4);
	if (version == NEW_VERSION) {
		write_summary(stream, profile, order.functions.len);
		write_part(stream, TAG_NAMES, 0);
		rk_write_uint(stream, profile->names.text.len + 1, 4);
	} else {
		write_part(stream, TAG_NAMES, profile->names.text.len + 1);
	}
	write_name(stream, version, "");
	rk_each (name, &profile->names.text)
		write_name(stream, version, *name);
	write_part(stream, TAG_FUNCTIONS, order.functions.len);
	rk_each (f, &order.functions) {
		rk_write_uint(stream, profile->instances.data[*f].head, 8);
		if (version == NEW_VERSION)
			rk_write_uint(stream, 0, 8);
		write_instance(stream, profile, &order, *f);
	}
	write_part(stream, TAG_MODULES, 0);
	return NULL;
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return rk_error_wrap(parse(&out->arena, bytes, &out->lines), "%s", out->path);
}

const struct rk_file_format rk_gcc_afdo = {
	"gcc-afdo",   "a profile for gcc", "for gcc -fauto-profile", RK_MODEL_LINES,
	RK_LINES_GCC, .detect = detect,	   .read = read_profile,     .write = write_profile};
