// The compilation units of a binary, and where each function's debug information starts. A unit is
// indexed when one of its functions is first wanted; after that, reading one costs only its size.
#pragma once

#include "binary/dwarf_file.h"
#include "binary/elf.h"
#include "binary/line_table.h"
#include "binary/symbols.h"

#include <pthread.h>

struct rk_unit {
	Dwarf_Off offset; // of its root entry
	struct rk_line_table table;
	rk_ids files;		   // the binary's id for each of the unit's file numbers
	const char *missing_split; // the .dwo file that was needed and could not be read, or NULL
	pthread_mutex_t lock;
	enum {
		RK_UNIT_UNREAD,
		RK_UNIT_INDEXED,
		RK_UNIT_SEARCHED
	} state;
};

struct rk_debug_place {
	uint32_t unit;		      // RK_NONE: the function has no debug information
	Dwarf_Off entry;	      // 0: none was found
	struct rk_line_row first_row; // its `next` is 0 if there is none
};

struct rk_units {
	struct rk_dwarf_file own, shared; // the latter is the one that dwz made, or all zeros
	const struct rk_symbols *symbols;
	RK_VEC(struct rk_unit) list;   // our own by offset, then those of the shared file
	rk_keys offsets;	       // [unit] with the top bit set in the shared file
	struct rk_map by_split_id;     // the id that a unit shares with its .dwo file
	struct rk_debug_place *places; // [function]
	struct rk_strings files;
	RK_VEC(struct rk_str) checksums; // [file] MD5, or empty
	const char *package;		 // a .dwp file beside the binary, or NULL
};

// There are no units if `elf` is NULL. `shared` may be NULL too. Close them after a failure too.
RK_CHECKED struct rk_error *rk_units_open(struct rk_arena *arena, struct rk_pool *pool,
					  const struct rk_elf *elf, const struct rk_elf *shared,
					  const struct rk_symbols *symbols, struct rk_units *out);
void rk_units_close(struct rk_units *units);

RK_CHECKED struct rk_error *rk_units_index(struct rk_units *units, const struct rk_worker *worker,
					   uint32_t unit);
// Finds the function's entry. `out->addr` is NULL if it has none.
RK_CHECKED struct rk_error *rk_units_find_entry(struct rk_units *units,
						const struct rk_worker *worker, uint32_t function,
						Dwarf_Die *out);
// The unit whose file numbers `entry` uses, or NULL.
const struct rk_unit *rk_units_holding(const struct rk_units *units, Dwarf_Die *entry);

static inline uint32_t rk_unit_file(const struct rk_unit *unit, uint64_t number)
{
	return unit && number < unit->files.len ? unit->files.data[number] : RK_NONE;
}

// Entries nested deeper than this are passed over.
enum {
	RK_MAX_DEBUG_DEPTH = 512
};
