// The seccomp filters that the program has put on itself. A filter may kill the process for a call
// that only we make, so each of our calls is first run through all of them.
#pragma once

#include "record/channel.h"
#include "system.h"

#include <stdbool.h>

// Takes on the filters that this process may have inherited from other recorded ones. Returns false
// if it also has one that nobody saw, so that no call is known to be safe.
bool filters_prepare(struct rk_channel *channel);
// Keeps a copy of a filter, and returns a set that holds only it.
uint64_t filters_keep(const struct sock_filter *rules, unsigned count);
// Both work on the set that holds for this process. The first returns those that were new to it.
uint64_t filters_add(uint64_t set);
void filters_remove(uint64_t set);

// NULL stands for arguments that are all zero.
bool filters_in_set_allow(uint64_t set, long number, const long arguments[NUM_ARGUMENTS]);
bool filters_allow(long number, const long arguments[NUM_ARGUMENTS]);
