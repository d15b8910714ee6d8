// The user chooses perf's fields, but their order is fixed:
//
//	comm pid/tid [cpu] time: period event: ip symbol (file) 0xFROM/0xTO/P/-/-/0/ ...
//
// So a line is read by the shapes of its fields. Only the address or the branch stack is needed.
#include "formats/perf_script.h"

#include "formats/fields.h"
#include "formats/format.h"
#include "formats/perf_maps.h"
#include "model/modules.h"

enum {
	SHORTEST_ADDRESS = 4,
	LINES_TO_DETECT = 3
};

struct parser {
	struct rk_arena *arena;
	struct rk_records *records;
	struct rk_perf_maps maps;
	const char *measure; // of the events whose samples are kept; see measure_of
	rk_record_list samples;
	struct rk_map by_branch, by_run, by_sample;
	uint64_t first_process;
	struct rk_str build_ids;
	struct rk_strings paths;      // of mapped files
	RK_VEC(struct rk_str) listed; // [path] its build id, or nothing
};

// What precedes the branch stack.
struct head {
	uint64_t process, ip;
	bool has_ip;
	struct rk_str event, stack;
};

static struct rk_str after(struct rk_str text, const char *mark)
{
	const char *at = text.len ? memmem(text.data, text.len, mark, strlen(mark)) : NULL;
	return at ? rk_str_skip(text, (size_t)(at - text.data) + strlen(mark))
		  : (struct rk_str){NULL, 0};
}

// Takes the hex digits, with or without 0x, off the front of `text`.
static bool take_hex(struct rk_str *text, uint64_t *out)
{
	*text = rk_str_skip(*text, rk_str_starts(*text, "0x") ? 2 : 0);
	size_t len = 0;
	while (len < text->len && ((unsigned)(text->data[len] - '0') < 10 ||
				   (unsigned)((text->data[len] | 0x20) - 'a') < 6))
		len++;
	struct rk_str digits = rk_str_head(*text, len);
	*text = rk_str_skip(*text, len);
	return rk_str_to_number(digits, 16, out);
}

// "123", or "123/456" with a thread.
static bool read_process(struct rk_str field, uint64_t *out)
{
	return rk_str_to_number(rk_take_until(&field, '/'), 10, out);
}

// A name such as "face" is no address.
static bool is_address(struct rk_str field, uint64_t *out)
{
	bool has_digit = false;
	for (size_t i = 0; i < field.len; i++)
		has_digit |= field.data[i] <= '9';
	return has_digit && (field.len >= SHORTEST_ADDRESS || rk_str_is(field, "0")) &&
	       rk_str_to_number(field, 16, out);
}

static struct head read_head(struct rk_str line)
{
	struct head head = {.stack = rk_str_skip(line, line.len)};
	bool in_symbol = false, has_process = false;
	for (struct rk_str rest = line, field; (field = rk_next_field(&rest)).len;) {
		uint64_t value;
		if (rk_str_starts(field, "0x")) {
			head.stack = rk_str_skip(line, (size_t)(field.data - line.data));
			break;
		}
		if (in_symbol)
			continue;
		struct rk_str more = rest;
		rk_skip_blanks(&more);
		if (field.data[field.len - 1] == ':') {
			head.has_ip = false;
			has_process = true;
			if (*field.data > '9')
				head.event = field;
		} else if (!has_process && more.len && read_process(field, &value)) {
			head.process = value;
			has_process = true;
			// Without a process, an address of decimal digits comes first.
			head.has_ip = is_address(field, &head.ip);
		} else if (is_address(field, &value)) {
			head.ip = value;
			head.has_ip = true;
		} else {
			in_symbol = head.has_ip && has_process && *field.data != '[' &&
				    !after(rest, ": ").data;
		}
	}
	return head;
}

// With `perf record --buildid-mmap`, " <77b0…>]: " follows the offset.
static struct rk_str id_in_mapping(struct rk_str rest)
{
	struct rk_str id = rk_str_skip(rest, strlen(" <")), behind = after(id, ">]: ");
	return rk_str_starts(rest, " <") && behind.data
		       ? rk_str_head(id, (size_t)(behind.data - id.data) - strlen(">]: "))
		       : rk_str("");
}

// Each line is "ID PATH". A path that is listed with several ids has none that is sure.
static struct rk_str id_in_list(struct rk_str list, struct rk_str path)
{
	struct rk_str found = rk_str("");
	for (struct rk_str line; rk_str_next_line(&list, &line);) {
		struct rk_str id = rk_next_field(&line);
		rk_skip_blanks(&line);
		if (!rk_str_equal(line, path))
			continue;
		if (found.len && !rk_str_equal(found, id))
			return rk_str("");
		found = id;
	}
	return found;
}

static uint32_t name_file(struct parser *p, struct rk_str path, struct rk_str id)
{
	struct rk_arena *scratch = p->maps.arena;
	uint32_t file = rk_strings_add(scratch, &p->paths, path);
	if (file == p->listed.len)
		rk_push(scratch, &p->listed, id_in_list(p->build_ids, path));
	id = id.len ? id : p->listed.data[file];
	RK_SCRATCH own = {0};
	struct rk_profiled module;
	if (id.len && rk_profiled_parse(&own, p->paths.text.data[file], &module)) {
		module.build.id = rk_str_dup(&own, id);
		if (!module.build.id[strspn(module.build.id, "0123456789abcdef")])
			path = rk_str(rk_profiled_label(&own, &module));
	}
	return rk_strings_add(p->arena, &p->records->names, path);
}

// "123/123: [0x55000(0x1000) @ 0x1000 fe:00 7 0]: r-xp /bin/app"
static struct rk_error *read_mapping(struct parser *p, struct rk_str line)
{
	rk_next_field(&line);
	uint64_t process = 0;
	read_process(rk_next_field(&line), &process);
	struct rk_str start = after(line, "["), size = after(start, "("),
		      offset = after(size, "@ ");
	struct rk_str path = after(offset, "]: ");
	struct rk_perf_mapping mapping;
	if (!path.len || !take_hex(&start, &mapping.start) || !take_hex(&size, &mapping.size) ||
	    !take_hex(&offset, &mapping.file_offset))
		return rk_error_new(
			"expected a mapping like '[0x5000(0x1000) @ 0]: r-xp /bin/app'");
	struct rk_str access = rk_next_field(&path);
	rk_skip_blanks(&path);
	while (path.len && rk_is_blank(path.data[path.len - 1]))
		path.len--;
	if (!path.len)
		return rk_expected("the path of the mapped file", path);
	if (!memchr(access.data, 'x', access.len))
		return NULL;
	mapping.anonymous = rk_perf_is_anonymous(path);
	// A program may also be started from a memfd, which is then its file.
	mapping.name = mapping.anonymous && !rk_str_starts(path, "/memfd:")
			       ? p->maps.unmapped
			       : name_file(p, path, id_in_mapping(offset));
	rk_perf_maps_add(&p->maps, process, mapping);
	return NULL;
}

// Takes the next decimal number off `text`, and all that comes before it.
static uint64_t take_number(struct rk_str *text)
{
	while (text->len && (unsigned)(*text->data - '0') >= 10)
		*text = rk_str_skip(*text, 1);
	uint64_t number = 0;
	for (; text->len && (unsigned)(*text->data - '0') < 10; *text = rk_str_skip(*text, 1))
		number = number * 10 + (unsigned)(*text->data - '0');
	return number;
}

// "FORK(124:124):(123:123)" names the new process and thread, and then their parents.
// "COMM exec: app:124/124" ends in the process.
static struct rk_error *read_record(struct parser *p, struct rk_str record)
{
	if (rk_str_starts(record, "MMAP"))
		return read_mapping(p, record);
	if (rk_str_starts(record, "FORK(")) {
		uint64_t process = take_number(&record), thread = take_number(&record);
		rk_perf_maps_fork(&p->maps, process, thread, take_number(&record));
	} else if (rk_str_starts(record, "COMM exec:")) {
		const char *colon = memrchr(record.data, ':', record.len);
		record = rk_str_skip(record, (size_t)(colon - record.data));
		rk_perf_maps_exec(&p->maps, take_number(&record));
	}
	return NULL;
}

// Takes "0x1a2b/" or "0x1a2b(/bin/app)/" off the stack.
static bool take_end(struct rk_str *stack, uint64_t *out)
{
	if (!rk_str_starts(*stack, "0x") || !take_hex(stack, out))
		return false;
	if (rk_str_starts(*stack, "("))
		return (*stack = after(*stack, ")/")).len;
	bool closed = rk_str_starts(*stack, "/");
	*stack = rk_str_skip(*stack, 1);
	return closed && stack->len;
}

// The newest branch is first. Code ran straight from each one's target to the next newer source.
static struct rk_error *read_stack(struct parser *p, uint64_t process, struct rk_str stack)
{
	struct rk_location newer = {.name = RK_NONE};
	for (; stack.len; rk_skip_blanks(&stack)) {
		struct rk_str entry = stack;
		uint64_t from, to;
		if (!take_end(&stack, &from) || !take_end(&stack, &to))
			return rk_expected("a branch like 0x11a0/0x11c4/P/-/-/0",
					   rk_next_field(&entry));
		struct rk_record branch = {rk_perf_maps_locate(&p->maps, process, from),
					   rk_perf_maps_locate(&p->maps, process, to), 1,
					   *stack.data == 'M'};
		rk_next_field(&stack);
		rk_record_tally(p->arena, &p->records->list, &p->by_branch, &branch);
		if (newer.name == branch.to.name)
			rk_record_tally(p->arena, &p->records->runs, &p->by_run,
					&(struct rk_record){branch.to, newer, 1, 0});
		newer = branch.from;
	}
	return NULL;
}

// What an event counts, if that tells how often code runs; otherwise NULL.
static const char *measure_of(struct rk_str event)
{
	static const char *const measures[] = {"cycles", "cpu-clock", "task-clock", "branches",
					       "instructions"};
	for (size_t i = 0; i < RK_LENGTH(measures); i++)
		if (after(event, measures[i]).data)
			return measures[i];
	return NULL;
}

// Samples of different events do not add up, so the first measure displaces all else. One measure
// may have several events, as on a processor with two kinds of core.
static void add_sample(struct parser *p, const struct head *head)
{
	const char *measure = measure_of(head->event);
	if (measure && !p->measure) {
		p->measure = measure;
		p->samples.len = 0;
		p->by_sample = (struct rk_map){0};
		p->records->event = NULL;
	}
	if (measure != p->measure)
		return;
	if (head->event.len && !p->records->event)
		p->records->event = rk_str_dup(p->arena, head->event);
	rk_record_tally(
		p->arena, &p->samples, &p->by_sample,
		&(struct rk_record){.from = rk_perf_maps_locate(&p->maps, head->process, head->ip),
				    .count = 1});
}

static bool is_call_chain(struct rk_str line)
{
	uint64_t address;
	return rk_str_starts(line, "\t") && rk_str_to_number(rk_next_field(&line), 16, &address);
}

static struct rk_error *read_line(struct parser *p, struct rk_str line, struct rk_str rest)
{
	struct rk_str event = after(line, "PERF_RECORD_"), next;
	if (event.data)
		return read_record(p, event);
	if (rk_str_next_line(&rest, &next) && is_call_chain(next))
		return rk_error_new("it has a call chain; run perf script with -G to leave it out");
	struct head head = read_head(line);
	if (!p->first_process)
		p->first_process = head.process;
	p->records->several_processes |= head.process != p->first_process;
	if (head.stack.len)
		return read_stack(p, head.process, head.stack);
	if (!head.has_ip)
		return rk_error_new("it has no address; run perf script with -F pid,ip, or with -F "
				    "pid,ip,brstack");
	add_sample(p, &head);
	return NULL;
}

static bool is_remark(struct rk_str line)
{
	rk_skip_blanks(&line);
	return !line.len || *line.data == '#';
}

// Other formats, cut short or damaged, must not pass for this one, whose lines may be very plain.
static bool detect(struct rk_str text)
{
	unsigned seen = 0;
	for (struct rk_str line; seen < LINES_TO_DETECT && rk_str_next_line(&text, &line);) {
		if (is_remark(line))
			continue;
		struct head head = read_head(line);
		if (after(line, "PERF_RECORD_").data || after(head.stack, "/0x").data ||
		    (seen && is_call_chain(line)))
			return true;
		struct rk_str first = rk_next_field(&line);
		if (first.len == 1 && *first.data >= '0' && *first.data <= '5' && !head.event.len &&
		    !is_address(rk_next_field(&line), &head.ip))
			return false;
		if (head.has_ip || (head.event.len && head.process))
			return true;
		seen++;
	}
	return false;
}

struct rk_error *rk_perf_script_parse(struct rk_arena *arena, const char *path, struct rk_str text,
				      struct rk_str build_ids, struct rk_records *out)
{
	RK_SCRATCH scratch = {0};
	*out = (struct rk_records){.path = path, .placing = RK_AT_ADDRESSES};
	struct parser parser = {
		.arena = arena, .records = out, .maps.arena = &scratch, .build_ids = build_ids};
	parser.maps.unmapped = rk_strings_add(arena, &out->names, rk_str(RK_RUN_TIME_ADDRESS));
	struct rk_str line;
	for (size_t number = 1; rk_str_next_line(&text, &line); number++) {
		struct rk_error *err = is_remark(line) ? NULL : read_line(&parser, line, text);
		if (!err && parser.maps.in_doubt)
			err = rk_error_new("several programs have its address, and nothing tells "
					   "which of them this process was forked from; run perf "
					   "script with --show-task-events");
		if (err)
			return rk_bad_line(err, path, number, text,
					   "cannot use this line of perf script");
	}
	out->from_stacks = out->list.len > 0;
	if (!out->list.len) {
		out->list = parser.samples;
		out->samples = true;
	}
	return NULL;
}

static struct rk_error *read_profile(struct rk_str bytes, struct rk_profile *out)
{
	return rk_perf_script_parse(&out->arena, out->path, bytes, rk_str(""), &out->records);
}

const struct rk_file_format rk_perf_script = {
	"perf-script",	 "perf script text", "from perf script",  RK_MODEL_RECORDS,
	.is_text = true, .detect = detect,   .read = read_profile};
