// A line profile: counts by function, line and inline stack, as compilers take them.
//
//	work:699937:1		an instance with no parent: name, total, entries
//	 5: 100 rare:100	a line, 5 below the one that declares work, and a call target
//	 8.2: mix:140000	an instance that is inlined at offset 8, discriminator 2
//	  2: 10000		a line, 2 below the one that declares mix
#pragma once

#include "base/str.h"
#include "binary/frames.h"

enum rk_lines_format {
	RK_LINES_TEXT,
	RK_LINES_EXTENSIBLE, // LLVM's binary form with sections
	RK_LINES_RAW,	     // LLVM's older binary form
	RK_LINES_GCC,
};

enum {
	RK_MAX_LINE_OFFSET = 0xffff, // a line above the declaration wraps around
	RK_MAX_INLINE_DEPTH = 1000,
};

struct rk_site {
	uint32_t offset, discriminator;
};

// A function, or one inlined copy of it. A parent comes before its children.
struct rk_instance {
	uint32_t name, parent; // the parent is RK_NONE for a function
	struct rk_site site;   // in the parent
	uint64_t total;	       // includes its children's; only its size relative to others matters
	uint64_t head;	       // a function's entries
};

struct rk_profile_line {
	uint32_t instance;
	struct rk_site site;
	uint64_t count; // 0 is "never ran"; a line that is missing is unknown
};

struct rk_line_target {
	uint32_t line, name;
	uint64_t count;
	bool unwritten; // a direct call in a hint for gcc, whose files have none
};

// What a file says besides its counts.
struct rk_lines_traits {
	enum rk_gcc gcc;  // that it is for; RK_NOT_GCC if it is for LLVM, or if nothing tells
	bool whole_lines; // it is for gcc, and a count stands for all the parts of its line
	// Only LLVM's extensible form holds the rest.
	bool compressed;
	bool hashed;	     // names that are decimal numbers stand for MD5 hashes of names
	bool partial;	     // a function that is absent may still be hot
	bool unique_names;   // some end in the suffix of -funique-internal-linkage-names
	bool flow_sensitive; // discriminators are those of -enable-fs-discriminator
};

// All zeros is an empty profile.
struct rk_line_profile {
	enum rk_lines_format format;
	struct rk_lines_traits traits;
	struct rk_strings names;
	struct rk_strings symbols; // all functions of the profiled binary, if the file lists them
	RK_VEC(struct rk_instance) instances;
	RK_VEC(struct rk_profile_line) lines;
	RK_VEC(struct rk_line_target) targets;
	struct rk_map instance_ids, line_ids, target_ids;
};

// These find the entry, or add it with counts of zero.
uint32_t rk_lines_instance(struct rk_arena *arena, struct rk_line_profile *profile, uint32_t parent,
			   struct rk_site site, struct rk_str name);
uint32_t rk_lines_function(struct rk_arena *arena, struct rk_line_profile *profile,
			   struct rk_str name);
uint32_t rk_lines_line(struct rk_arena *arena, struct rk_line_profile *profile, uint32_t instance,
		       struct rk_site site);

// Returns the line.
uint32_t rk_lines_add_line(struct rk_arena *arena, struct rk_line_profile *profile,
			   uint32_t instance, struct rk_site site, uint64_t count);
struct rk_line_target *rk_lines_add_target(struct rk_arena *arena, struct rk_line_profile *profile,
					   uint32_t line, struct rk_str name, uint64_t count);
void rk_lines_add_totals(struct rk_line_profile *profile, uint32_t instance, uint64_t total,
			 uint64_t head);

// Adds `weight` times the counts of `from`. If either has hashed names, so has the sum.
void rk_lines_merge(struct rk_arena *arena, struct rk_line_profile *into,
		    const struct rk_line_profile *from, uint64_t weight);
// The same for profiles as they were read. The first gives the sum its form, and both must be for
// gcc or both for clang.
void rk_lines_add_file(struct rk_arena *arena, struct rk_line_profile *sum,
		       const struct rk_line_profile *more, uint64_t weight);
// The profile in whole lines, for gcc: no discriminators, and each line's highest count.
struct rk_line_profile rk_lines_fold(struct rk_arena *arena, const struct rk_line_profile *profile);

// The profile for that gcc. It is folded unless it has that one's discriminators.
struct rk_line_profile rk_lines_for_gcc(struct rk_arena *arena,
					const struct rk_line_profile *profile, enum rk_gcc gcc);
// Whose discriminators the profile has, as rk_frames_discriminator takes it.
static inline enum rk_gcc rk_lines_numbering(const struct rk_line_profile *profile)
{
	return profile->traits.whole_lines ? RK_GCC_12 : profile->traits.gcc;
}

// What compilers take their thresholds for hot and cold from.
struct rk_lines_summary {
	uint64_t total, highest, most_entries;
	// For each share of the weight, in millionths, the least count and the number of lines that
	// it takes to reach it.
	struct {
		uint32_t share, lines;
		uint64_t least;
	} cutoffs[16];
};

struct rk_lines_summary rk_lines_summarize(const struct rk_line_profile *profile);

// The number that stands for a name in a profile with hashed names. A number stands for itself.
uint64_t rk_lines_name_hash(struct rk_str name);
// The name that compilers look a symbol up by: without suffixes, except that of
// -funique-internal-linkage-names.
struct rk_str rk_lines_name_of(const char *symbol);

// A profile's weight is the sum of its lines' counts. Returns that of each instance with all that
// is inlined into it.
double *rk_lines_weights(struct rk_arena *arena, const struct rk_line_profile *profile);
double rk_lines_weight(const struct rk_line_profile *profile);

// The order of every output, whatever the order in which the entries were added.
struct rk_lines_order {
	rk_ids functions;	   // the highest total first
	struct rk_groups children; // by instance, then by site and name
	struct rk_groups lines;	   // by instance, then by site
	struct rk_groups targets;  // by line, then the highest count first
};

struct rk_lines_order rk_lines_order(struct rk_arena *arena, const struct rk_line_profile *profile);

static inline const char *rk_instance_name(const struct rk_line_profile *profile, uint32_t instance)
{
	return profile->names.text.data[profile->instances.data[instance].name];
}

static inline uint64_t rk_site_key(struct rk_site site)
{
	return rk_pair(site.offset, site.discriminator);
}

static inline uint32_t rk_line_offset(uint32_t line, uint32_t declared)
{
	return (line - declared) & RK_MAX_LINE_OFFSET;
}
