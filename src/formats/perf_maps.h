// Which file lay at an address of a process, as perf's records of mappings and tasks tell it.
#pragma once

#include "model/records.h"

struct rk_perf_mapping {
	uint64_t start, size, file_offset;
	uint32_t name;
	bool anonymous; // memory with no file of its own
};

struct rk_perf_maps {
	struct rk_arena *arena;
	uint32_t unmapped; // the name of addresses in no file
	// The rest starts as all zeros.
	RK_VEC(struct rk_perf_space) spaces;
	RK_VEC(struct rk_perf_entry) entries;
	struct rk_map by_task, newest; // the latter by space and region
	bool in_doubt; // an address of a process with no known parent lay in several files
};

// Whether a mapping of that name is memory to which a program may have copied its code.
bool rk_perf_is_anonymous(struct rk_str path);

void rk_perf_maps_add(struct rk_perf_maps *maps, uint64_t process, struct rk_perf_mapping mapping);
// A new thread has the process of its parent.
void rk_perf_maps_fork(struct rk_perf_maps *maps, uint64_t process, uint64_t thread,
		       uint64_t parent);
void rk_perf_maps_exec(struct rk_perf_maps *maps, uint64_t process);
// `task` is a process or a thread.
struct rk_location rk_perf_maps_locate(struct rk_perf_maps *maps, uint64_t task, uint64_t address);
