// The memory that `rekindle record` shares with its library in every recorded process, or with
// its tracer. A thread claims a free slot, fills it with one burst and marks it full; the recorder
// counts it and frees it. Nobody ever waits.
#pragma once

#include <linux/filter.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Holds the path by which a process opens the channel.
#define RK_CHANNEL_VARIABLE "REKINDLE_RECORDING"
#define RK_CHANNEL_MAGIC 0x35646e696b6572U // changes with the layout below
// The path of the module that the kernel puts in every process.
#define RK_VDSO "[vdso]"

enum {
	RK_CHANNEL_MODULES = 1024,
	RK_CHANNEL_PATH = 4096,
	RK_CHANNEL_PATHS = 256 << 10, // bytes of them all
	RK_CHANNEL_RULES = 32768,     // of all filters; the kernel allows a thread no more
	RK_CHANNEL_MAX_SLOTS = 4096,
	RK_CHANNEL_WANTED = 1024,
	RK_CHANNEL_FILTERS = 63,
	RK_CHANNEL_STOPS = 1024,
	RK_STOP_STEP = 20000, // nanoseconds
	RK_PLACE_BITS = 48,
	RK_MARKED_BYTES = 4096,
	RK_CHANNEL_BUILD_ID = 32, // bytes
	RK_GNU_NOTE = 0x554e47,	  // "GNU"
	RK_BUILD_ID_NOTE = 3,
	RK_STOP_CODE_BYTES = 16,
};

// Tells builds apart by the first RK_MARKED_BYTES of their files, which hold the build id and the
// size of each segment. Times would not do, since scripts copy the same build again and again.
// Returns 0, for a build that is not known, if that is not the start of an ELF file.
static inline uint64_t rk_build_mark(const uint8_t *start)
{
	uint64_t hash = 0, word;
	for (size_t at = 0; at < RK_MARKED_BYTES; at += sizeof(word)) {
		memcpy(&word, start + at, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15U;
	}
	return start[0] == 0x7f && start[1] == 'E' ? hash | 1 : 0;
}

// The GNU build id among the first RK_MARKED_BYTES of a file, where linkers put it. `*len` is 0 if
// there is none. BOLT moves the program headers away, so the note is known by its own header.
static inline const uint8_t *rk_find_build_id(const uint8_t *start, uint32_t *len)
{
	struct {
		uint32_t name_size, size, type, name;
	} note;
	for (size_t at = 0; at + sizeof(note) <= RK_MARKED_BYTES; at += sizeof(uint32_t)) {
		memcpy(&note, start + at, sizeof(note));
		if (note.name == RK_GNU_NOTE && note.name_size == sizeof(note.name) &&
		    note.type == RK_BUILD_ID_NOTE && note.size <= RK_CHANNEL_BUILD_ID &&
		    at + sizeof(note) + note.size <= RK_MARKED_BYTES) {
			*len = note.size;
			return start + at + sizeof(note);
		}
	}
	*len = 0;
	return start;
}

// A place is a module's number, counted from 1, above an address in it. 0 is in no module.
static inline uint64_t rk_place(uint32_t module, uint64_t address)
{
	return (uint64_t)module << RK_PLACE_BITS | address;
}

static inline uint32_t rk_place_module(uint64_t place)
{
	return (uint32_t)(place >> RK_PLACE_BITS);
}

static inline uint64_t rk_place_address(uint64_t place)
{
	return place & ((UINT64_C(1) << RK_PLACE_BITS) - 1);
}

enum rk_ending {
	RK_END_FULL,
	RK_END_SYSTEM_CALL,
	RK_END_INSTRUCTION, // one that is not modelled, or would trap
	RK_END_UNKNOWN,	    // the next step depends on a value that is not known
	RK_END_MEMORY,	    // that cannot be read
	RK_END_BUDGET,	    // of instructions, stores or copies
	RK_NUM_ENDINGS
};

struct rk_taken {
	uint64_t from, to;
};

struct rk_burst {
	uint64_t start, stop; // the first instruction, and the first that was not emulated
	// Hashes of an instruction and its callers: of `start`, and of the instruction behind
	// `stop` if the program will go on there, or else 0.
	uint64_t start_site, stop_site;
	uint8_t stop_code[RK_STOP_CODE_BYTES];
	uint32_t is_sample; // else it was taken only because its `start_site` was wanted
	uint32_t thinning;  // the channel's, when it was taken
	uint32_t length, ending;
	uint32_t instructions, lines; // that it ran, and of the data cache that it touched
	struct rk_taken branches[];
};

enum rk_slot_state {
	RK_SLOT_FREE,
	RK_SLOT_CLAIMED,
	RK_SLOT_FULL
};

struct rk_channel_module {
	_Atomic uint64_t hash; // of the path and build; 0 if the entry is free
	_Atomic uint64_t build;
	atomic_uchar id[RK_CHANNEL_BUILD_ID];
	atomic_uint id_length;
	atomic_uint path; // where it lies among the paths; 0 until it is there
	atomic_bool is_program;
	atomic_int thread; // one that has it mapped, if the tracer entered it
};

// A seccomp filter that a recorded process has installed.
struct rk_channel_filter {
	atomic_uint first, count; // of its rules
};

struct rk_channel_header {
	uint64_t magic, size; // the latter in bytes, with the slots
};

struct rk_channel {
	struct rk_channel_header header;
	atomic_uint machine;	   // as ELF numbers it
	uint32_t recorder_filters; // seccomp filters that the recorder itself is under
	atomic_uint num_filters, filters_installed; // different ones, and all
	atomic_uint confined;			    // processes with a filter that hinders sampling
	uint32_t frequency, burst, num_slots;
	atomic_uint thinning; // one in this many of the samples that are due is taken
	atomic_bool stopped;
	atomic_uint processes;	     // that loaded the library
	atomic_uint slow_threads;    // that wanted more samples than ticks, and got no perf event
	atomic_uint failed_threads;  // that got no timer at all
	atomic_uint cramped_threads; // whose own alternate stack has no room for a sample
	atomic_uint untraced;	     // processes that the tracer was not allowed to stop
	atomic_uint stops[RK_CHANNEL_STOPS]; // by how many steps they lasted; the last has the rest
	_Atomic uint64_t lost;		     // samples for which no slot was free
	atomic_uchar states[RK_CHANNEL_MAX_SLOTS];
	_Atomic uint64_t wanted[RK_CHANNEL_WANTED]; // sites to start a burst at, by their hash
	struct rk_channel_module modules[RK_CHANNEL_MODULES];
	atomic_uint path_bytes, num_rules; // in use
	char paths[RK_CHANNEL_PATHS];
	struct sock_filter rules[RK_CHANNEL_RULES];
	struct rk_channel_filter filters[RK_CHANNEL_FILTERS];
	uint64_t slots[];
};

static inline size_t rk_burst_size(uint32_t length)
{
	return sizeof(struct rk_burst) + length * sizeof(struct rk_taken);
}

static inline struct rk_burst *rk_channel_slot(struct rk_channel *channel, uint32_t burst,
					       uint32_t slot)
{
	return (struct rk_burst *)((char *)channel->slots + slot * rk_burst_size(burst));
}
