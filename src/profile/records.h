// A profile as files and profilers give it: counts by symbol and offset, needing no binary.
#pragma once

#include "base/str.h"

struct rk_location {
	uint64_t offset;
	uint32_t name;	// in the profile's pool
	bool is_symbol; // else the name is a library's, or "[unknown]"
};

struct rk_record {
	struct rk_location from, to;
	uint64_t count, mispredicts;
};

// All zeros is an empty profile.
struct rk_records {
	const char *path; // for messages
	struct rk_strings names;
	RK_VEC(struct rk_record) list;
};
