// Sorts the lines of perf script by their event, and parses each event's with the mappings.
#include "formats/perf_events.h"

#include "base/process.h"
#include "formats/fields.h"
#include "formats/open.h"
#include "formats/perf_script.h"

enum {
	MOST_EVENTS = 32
};

struct head {
	struct rk_str event; // empty if the line is no sample
	uint64_t period;
};

// "... [time:] [period] event: ip ...". A lone number before the event is the process.
static struct head read_head(struct rk_str line)
{
	struct head head = {0};
	uint32_t before = 0;
	uint64_t number = 0;
	for (struct rk_str field; (field = rk_next_field(&line)).len; before++) {
		if (rk_str_starts(field, "PERF_RECORD_") || *field.data == '#')
			break;
		if (field.data[field.len - 1] == ':' && *field.data > '9')
			return (struct head){rk_str_head(field, field.len - 1),
					     before > 1 ? number : 0};
		if (!rk_str_to_number(field, 10, &number))
			number = 0;
	}
	return head;
}

// Modifiers follow the last slash, or else the colon.
static const char *name_with_period(struct rk_arena *arena, const char *event, double period)
{
	const char *slash = strrchr(event, '/'), *end = slash ? slash : strchrnul(event, ':');
	if (period <= 0 || strstr(event, "period="))
		return rk_str_dup(arena, rk_str(event));
	return rk_format(arena, "%.*s%speriod=%.0f/%s", (int)(end - event), event,
			 slash ? "," : "/", period, *end ? end + 1 : "");
}

// Other events' lines are left blank, so that messages keep their line numbers.
static struct rk_error *parse_event(struct rk_arena *arena, const char *path, struct rk_str text,
				    struct rk_str ids, const char *event, struct rk_records *out)
{
	RK_SCRATCH scratch = {0};
	char *kept = rk_arena_array(&scratch, char, text.len + 1), *end = kept;
	double periods = 0, samples = 0;
	for (struct rk_str line; rk_str_next_line(&text, &line); *end++ = '\n') {
		struct head head = read_head(line);
		if (head.event.len && !rk_str_is(head.event, event))
			continue;
		end = mempcpy(end, line.data, line.len);
		periods += (double)head.period;
		samples += head.event.len > 0;
	}
	RK_TRY(rk_perf_script_parse(arena, path, (struct rk_str){kept, (size_t)(end - kept)}, ids,
				    out));
	out->path = path;
	out->event = name_with_period(arena, event, periods / samples);
	return NULL;
}

static struct rk_error *split(struct rk_arena *arena, const char *path, struct rk_str text,
			      struct rk_str ids, rk_event_list *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_strings events = {0};
	for (struct rk_str rest = text, line; rk_str_next_line(&rest, &line);) {
		struct head head = read_head(line);
		if (head.event.len && rk_strings_add(&scratch, &events, head.event) == MOST_EVENTS)
			return rk_error_new("%s has more than %d events; record fewer", path,
					    MOST_EVENTS);
	}
	rk_each (event, &events.text) {
		struct rk_records records = {0};
		RK_TRY(parse_event(arena, path, text, ids, *event, &records));
		rk_push(arena, out, records);
	}
	return NULL;
}

struct rk_error *rk_events_read(struct rk_arena *arena, const char *path, rk_event_list *out)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_profile_file_close) struct rk_profile_file file;
	RK_CLEANUP(rk_profile_close) struct rk_profile profile = {0};
	RK_TRY(rk_profile_file_open(path, &file));
	RK_TRY(rk_profile_read(&file, &profile));
	if (profile.model != RK_MODEL_RECORDS)
		return rk_profile_refusal(&profile);
	struct rk_records whole = profile.records;
	rk_arena_adopt(arena, &profile.arena);
	*out = (rk_event_list){0};
	if (whole.samples && file.format == &rk_perf_data) {
		const char *argv[] = {"perf",
				      "script",
				      "--force",
				      "--hide-call-graph",
				      "--show-mmap-events",
				      "--show-task-events",
				      "-F",
				      "pid,period,event,ip",
				      "-i",
				      path,
				      NULL};
		struct rk_process_result result;
		RK_TRY(rk_process_check(&scratch, &(struct rk_process){argv, .capture = true},
					&result));
		struct rk_str ids;
		RK_TRY(rk_perf_build_ids(&scratch, path, &ids));
		RK_TRY(split(arena, whole.path, result.out, ids, out));
	} else if (whole.samples && file.format == &rk_perf_script) {
		RK_TRY(split(arena, whole.path, file.bytes, rk_str(""), out));
	}
	if (!out->len)
		rk_push(arena, out, whole);
	return NULL;
}
