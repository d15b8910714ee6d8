// A recording of several events at once, read as one profile for each.
#pragma once

#include "model/records.h"

typedef RK_VEC(struct rk_records) rk_event_list;

// Takes perf.data, or the text of perf script. Where samples have a period, the event is named with
// their mean, as in cache-misses/period=1009/pp. Any other profile gives a list of one.
RK_CHECKED struct rk_error *rk_events_read(struct rk_arena *arena, const char *path,
					   rk_event_list *out);
