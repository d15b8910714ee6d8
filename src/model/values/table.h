// The table of a parameter's most frequent values, as the count file stores it. It follows
// Kalamatianos, Kaeli and Chaiken, "Parameter Value Characterization of Windows NT-based
// Applications": ten entries ranked by count, where a new value replaces the last one. The lower
// five are cleared at intervals, so that a value that comes late can still climb.
//
// Entries never move. Their ranking is one word, replaced by one store, so a process that is killed
// in the middle of an update leaves no count with the wrong value.
#pragma once

#include "arch/increment.h"

enum {
	RK_TABLE_ENTRIES = 10,
	RK_TABLE_STEADY = 5,
	RK_TABLE_MIN_INTERVAL = 2000,
};

// All zeros is an empty table.
struct rk_value_table {
	uint64_t last, changes;
	uint64_t ranking;		  // exclusive-or RK_FIRST_RANKING
	uint64_t clear_at;		  // a number of calls, less RK_TABLE_MIN_INTERVAL
	uint64_t count[RK_TABLE_ENTRIES]; // 0: the entry is free
	uint64_t value[RK_TABLE_ENTRIES];
};

// Four bits for each rank, the best lowest, name the entry that holds it.
#define RK_FIRST_RANKING UINT64_C(0x9876543210)
#define RK_EVERY_RANK UINT64_C(0x1111111111)

static inline unsigned rk_table_entry(uint64_t ranking, unsigned rank)
{
	return ranking >> 4 * rank & 15;
}

// The lowest group of four bits that equals `entry` is the lowest to borrow.
static inline unsigned rk_table_rank(uint64_t ranking, unsigned entry)
{
	uint64_t differences = ranking ^ entry * RK_EVERY_RANK;
	return (unsigned)__builtin_ctzll((differences - RK_EVERY_RANK) & ~differences &
					 8 * RK_EVERY_RANK) /
	       4;
}

// Moves the entry ahead of those with lower counts. The first is compared with itself, which saves
// a branch that is hard to predict.
static inline void rk_table_promote(struct rk_value_table *table, uint64_t ranking, unsigned entry)
{
	for (unsigned rank = rk_table_rank(ranking, entry);; rank--) {
		unsigned ahead = rk_table_entry(ranking << 4 | entry, rank);
		if (table->count[ahead] >= table->count[entry] || ahead == entry)
			break;
		ranking ^= (uint64_t)(entry ^ ahead) * 0x11 << 4 * (rank - 1);
		table->ranking = ranking ^ RK_FIRST_RANKING;
	}
}

static inline void rk_table_clear(struct rk_value_table *table, uint64_t calls)
{
	uint64_t ranking = table->ranking ^ RK_FIRST_RANKING;
	for (unsigned rank = RK_TABLE_STEADY; rank < RK_TABLE_ENTRIES; rank++)
		table->count[rk_table_entry(ranking, rank)] = 0;
	uint64_t interval = 2 * table->count[rk_table_entry(ranking, RK_TABLE_STEADY - 1)];
	table->clear_at =
		calls + (interval > RK_TABLE_MIN_INTERVAL ? interval - RK_TABLE_MIN_INTERVAL : 0);
}

// Here and below, `calls` counts the values noted so far, with this one.
static inline void rk_table_note_change(struct rk_value_table *table, uint64_t value,
					uint64_t calls)
{
	rk_raise_own(&table->changes, (value != table->last) & (calls != 1));
	table->last = value;
}

// For a parameter that can only be 0 or 1. Each has the entry of its number, and neither is ever
// cleared, so there is nothing to rank.
static inline void rk_table_note_bit(struct rk_value_table *table, uint64_t bit, uint64_t calls)
{
	rk_table_note_change(table, bit, calls);
	if (!table->count[bit])
		table->value[bit] = bit;
	rk_raise_own(&table->count[bit], 1);
}

static inline void rk_table_note(struct rk_value_table *table, uint64_t value, uint64_t calls)
{
	rk_table_note_change(table, value, calls);
	uint64_t ranking = table->ranking ^ RK_FIRST_RANKING;
	unsigned entry = rk_table_entry(ranking, 0);
	// The short cut pays only where it is predictable.
	if (table->changes <= calls / 4 && table->value[entry] == value) {
		rk_raise_own(&table->count[entry], 1);
	} else {
		// A free entry that still holds the value will do. Of several, the first is the one
		// that earlier calls chose.
		entry = rk_table_entry(ranking, RK_TABLE_ENTRIES - 1);
#pragma GCC unroll 10
		for (unsigned i = RK_TABLE_ENTRIES; i--;)
			entry = table->value[i] == value ? i : entry;
		rk_mask_own(&table->count[entry], -(uint64_t)(table->value[entry] == value));
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		table->value[entry] = value;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		rk_raise_own(&table->count[entry], 1);
		rk_table_promote(table, ranking, entry);
	}
	if (calls >= table->clear_at + RK_TABLE_MIN_INTERVAL)
		rk_table_clear(table, calls);
}
