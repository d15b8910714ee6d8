// BOLT's YAML profile, as versions 19 and 22 write it.
//
// The file counts edges between numbered blocks. The low 16 bits of a block's hash are its offset,
// so records follow without the binary. They name blocks by their starts, as boltedcollection does.
#include "formats/fields.h"
#include "formats/format.h"

#include <yaml.h>

enum {
	MAX_DEPTH = 64,
	OFFSET_WRAP = 1 << 16,
	EVENTS_PER_SAMPLE = 1000
};

// An entry of `succ` or `calls`.
struct link {
	uint64_t target, offset, secondary_entry, count, mispredicts;
	bool is_call, has_count;
};

struct block {
	uint64_t number, insns, hash, entered, events;
	uint32_t first_link, end_link, offset;
	bool has_hash;
};

struct function {
	uint64_t id, entered;
	uint32_t name, first_block, end_block;
	bool has_size;
};

struct reader {
	yaml_parser_t parser;
	yaml_event_t event; // the current one
	struct rk_arena *arena, *scratch;
	struct rk_records *records;
	uint64_t version;
	bool depth_first;
	RK_VEC(struct function) functions;
	RK_VEC(struct block) blocks;
	RK_VEC(struct link) links;
};

static bool detect(struct rk_str text)
{
	for (struct rk_str line; rk_str_next_line(&text, &line);) {
		struct rk_str first = rk_next_field(&line);
		if (first.len && *first.data != '#')
			return rk_str_is(first, "---") || rk_str_is(first, "header:");
	}
	return false;
}

static struct rk_error *advance(struct reader *r)
{
	yaml_event_delete(&r->event);
	if (yaml_parser_parse(&r->parser, &r->event))
		return NULL;
	r->event.start_mark = r->parser.context ? r->parser.context_mark : r->parser.problem_mark;
	return rk_error_new("%s", r->parser.problem ? r->parser.problem : "bad YAML");
}

static struct rk_str scalar(const struct reader *r)
{
	if (r->event.type != YAML_SCALAR_EVENT)
		return rk_str("");
	return (struct rk_str){(const char *)r->event.data.scalar.value,
			       r->event.data.scalar.length};
}

// Each of these starts on a value's first event, and stops on its last.
static struct rk_error *skip_value(struct reader *r)
{
	for (int depth = 0;;) {
		yaml_event_type_t type = r->event.type;
		depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
		depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
		if (depth <= 0)
			return NULL;
		if (depth > MAX_DEPTH)
			return rk_error_new("nested more than %d deep", MAX_DEPTH);
		RK_TRY(advance(r));
	}
}

static struct rk_error *read_number(struct reader *r, uint64_t most, uint64_t *out)
{
	struct rk_str text = scalar(r);
	bool hex = rk_str_starts(text, "0x");
	if (!rk_str_to_number(rk_str_skip(text, hex ? 2 : 0), hex ? 16 : 10, out) || *out > most)
		return rk_expected(most == RK_COUNT_MAX ? "a count below 2^63" : "a number", text);
	return NULL;
}

typedef struct rk_error *key_reader(struct reader *r, struct rk_str key, void *item);

static struct rk_error *read_mapping(struct reader *r, key_reader *read_key, void *item)
{
	if (r->event.type != YAML_MAPPING_START_EVENT)
		return rk_error_new("expected keys and values");
	for (;;) {
		RK_TRY(advance(r));
		if (r->event.type == YAML_MAPPING_END_EVENT)
			return NULL;
		if (!scalar(r).len)
			return rk_error_new("expected a key");
		char key[32];
		size_t len = RK_MIN(scalar(r).len, sizeof(key));
		memcpy(key, scalar(r).data, len);
		RK_TRY(advance(r));
		RK_TRY(read_key(r, (struct rk_str){key, len}, item));
	}
}

static struct rk_error *read_list(struct reader *r, struct rk_error *(*read_item)(struct reader *))
{
	if (r->event.type != YAML_SEQUENCE_START_EVENT)
		return rk_error_new("expected a list");
	for (;;) {
		RK_TRY(advance(r));
		if (r->event.type == YAML_SEQUENCE_END_EVENT)
			return NULL;
		RK_TRY(read_item(r));
	}
}

static struct rk_error *link_key(struct reader *r, struct rk_str key, void *item)
{
	struct link *link = item;
	link->is_call |= rk_str_is(key, "fid");
	link->has_count |= rk_str_is(key, "cnt");
	if (rk_str_is(key, "bid") || rk_str_is(key, "fid"))
		return read_number(r, UINT32_MAX, &link->target);
	if (rk_str_is(key, "off"))
		return read_number(r, UINT32_MAX, &link->offset);
	if (rk_str_is(key, "disc"))
		return read_number(r, UINT32_MAX, &link->secondary_entry);
	if (rk_str_is(key, "cnt"))
		return read_number(r, RK_COUNT_MAX, &link->count);
	if (rk_str_is(key, "mis"))
		return read_number(r, RK_COUNT_MAX, &link->mispredicts);
	return skip_value(r);
}

static struct rk_error *read_link(struct reader *r)
{
	struct link link = {.target = UINT64_MAX};
	RK_TRY(read_mapping(r, link_key, &link));
	if (link.target == UINT64_MAX || !link.has_count)
		return rk_error_new("an edge needs 'bid' and 'cnt', and a call 'fid' and 'cnt'");
	if (link.count)
		rk_push(r->scratch, &r->links, link);
	return NULL;
}

static struct rk_error *block_key(struct reader *r, struct rk_str key, void *item)
{
	struct block *block = item;
	block->has_hash |= rk_str_is(key, "hash");
	if (rk_str_is(key, "bid"))
		return read_number(r, UINT32_MAX, &block->number);
	if (rk_str_is(key, "insns"))
		return read_number(r, UINT32_MAX, &block->insns);
	if (rk_str_is(key, "hash"))
		return read_number(r, UINT64_MAX, &block->hash);
	if (rk_str_is(key, "exec"))
		return read_number(r, RK_COUNT_MAX, &block->entered);
	if (rk_str_is(key, "events"))
		return read_number(r, RK_COUNT_MAX, &block->events);
	if (rk_str_is(key, "succ") || rk_str_is(key, "calls"))
		return read_list(r, read_link);
	return skip_value(r);
}

static struct rk_error *read_block(struct reader *r)
{
	struct block block = {
		.number = UINT64_MAX, .insns = UINT64_MAX, .first_link = r->links.len};
	RK_TRY(read_mapping(r, block_key, &block));
	if (block.number == UINT64_MAX || block.insns == UINT64_MAX)
		return rk_error_new("the block before this line needs 'bid' and 'insns'");
	block.end_link = r->links.len;
	rk_push(r->scratch, &r->blocks, block);
	return NULL;
}

static bool is_name(struct rk_str text)
{
	return text.len && strcspn(text.data, "\t\n\r") == text.len;
}

static struct rk_error *function_key(struct reader *r, struct rk_str key, void *item)
{
	struct function *function = item;
	function->has_size |= rk_str_is(key, "nblocks");
	if (rk_str_is(key, "name") && is_name(scalar(r)))
		function->name = rk_strings_add(r->arena, &r->records->names, scalar(r));
	if (rk_str_is(key, "fid"))
		return read_number(r, UINT32_MAX, &function->id);
	if (rk_str_is(key, "exec"))
		return read_number(r, RK_COUNT_MAX, &function->entered);
	return rk_str_is(key, "blocks") ? read_list(r, read_block) : skip_value(r);
}

static struct rk_error *read_function(struct reader *r)
{
	struct function function = {.name = RK_NONE, .first_block = r->blocks.len};
	RK_TRY(read_mapping(r, function_key, &function));
	if (function.name == RK_NONE || !function.has_size)
		return rk_error_new("the function before this line needs 'name' and 'nblocks'");
	function.end_block = r->blocks.len;
	rk_push(r->scratch, &r->functions, function);
	return NULL;
}

static struct rk_error *read_flag(struct reader *r)
{
	r->records->samples |= rk_str_is(scalar(r), "sample");
	return skip_value(r);
}

static struct rk_error *header_key(struct reader *r, struct rk_str key, void *item)
{
	(void)item;
	if (rk_str_is(key, "profile-version"))
		return read_number(r, UINT32_MAX, &r->version);
	if (rk_str_is(key, "profile-flags"))
		return read_list(r, read_flag);
	if (rk_str_is(key, "profile-events") && is_name(scalar(r)))
		r->records->event = rk_str_dup(r->arena, scalar(r));
	if (rk_str_is(key, "dfs-order"))
		r->depth_first = !rk_str_is(scalar(r), "false");
	return skip_value(r);
}

static struct rk_error *top_key(struct reader *r, struct rk_str key, void *item)
{
	if (rk_str_is(key, "header"))
		return read_mapping(r, header_key, item);
	return rk_str_is(key, "functions") ? read_list(r, read_function) : skip_value(r);
}

static struct rk_error *read_document(struct reader *r)
{
	do
		RK_TRY(advance(r));
	while (r->event.type == YAML_STREAM_START_EVENT ||
	       r->event.type == YAML_DOCUMENT_START_EVENT);
	RK_TRY(read_mapping(r, top_key, NULL));
	if (r->version != 1)
		return rk_error_new("expected a header with 'profile-version: 1'");
	RK_TRY(advance(r));
	// BOLT always writes the mark, and most cuts leave valid YAML behind.
	if (r->event.type != YAML_DOCUMENT_END_EVENT || r->event.data.document_end.implicit)
		return rk_error_new(
			"the closing line '...' is missing, as if the file was cut short");
	RK_TRY(advance(r));
	return r->event.type == YAML_STREAM_END_EVENT
		       ? NULL
		       : rk_error_new("a second profile starts; give it as a file of its own");
}

static int compare_blocks(const void *left, const void *right)
{
	const struct block *a = left, *b = right;
	return RK_COMPARE(a->number, b->number);
}

// False if the hashes are of the older kind, which hold no offsets.
static bool find_offsets(struct reader *r, const struct function *function)
{
	uint32_t count = function->end_block - function->first_block, last = 0;
	struct block *blocks = count ? &r->blocks.data[function->first_block] : NULL;
	rk_sort(blocks, count, sizeof(*blocks), compare_blocks);
	bool found = true;
	for (uint32_t b = 0; b < count; b++) {
		uint32_t offset = blocks[b].hash % OFFSET_WRAP;
		found &= blocks[b].number ? blocks[b].has_hash : !offset;
		if (!r->depth_first)
			offset = last + (offset - last) % OFFSET_WRAP;
		last = blocks[b].offset = offset;
	}
	return found;
}

// A block that only receives counts may be left out. It is then named by a listed one before it.
static struct rk_location locate(const struct reader *r, const struct function *function,
				 uint64_t number)
{
	uint32_t low = function->first_block;
	for (uint32_t high = function->end_block; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (r->blocks.data[middle].number <= number)
			low = middle + 1;
		else
			high = middle;
	}
	struct block before = {0};
	if (low > function->first_block && r->records->placing == RK_AT_BLOCKS)
		before = r->blocks.data[low - 1];
	return (struct rk_location){rk_pair((uint32_t)(number - before.number), before.offset),
				    function->name, true};
}

static void add_sample(struct reader *r, const struct block *block, struct rk_location at)
{
	const char *event = r->records->event;
	bool divided = event && (strstr(event, "cycles") || strstr(event, "instructions"));
	double samples = (double)block->events / (double)EVENTS_PER_SAMPLE *
			 (double)(divided ? RK_MAX(block->insns, 1) : 1);
	if (block->events)
		rk_push(r->arena, &r->records->list,
			(struct rk_record){.from = at,
					   .count = RK_MAX(rk_count_round(samples), 1)});
}

static void make_records(struct reader *r)
{
	struct rk_records *records = r->records;
	struct rk_location outside = {
		.name = rk_strings_add(r->arena, &records->names, rk_str(RK_OUTSIDE))};
	struct rk_map by_id = {0};
	rk_each (function, &r->functions) {
		if (function->id)
			rk_map_add(r->scratch, &by_id, function->id, function->name);
		if (!find_offsets(r, function))
			records->placing = RK_AT_BLOCK_NUMBERS;
	}
	uint64_t *entered = rk_arena_array(r->scratch, uint64_t, records->names.text.len);
	rk_each (function, &r->functions) {
		for (uint32_t b = function->first_block; b < function->end_block; b++) {
			const struct block *block = &r->blocks.data[b];
			struct rk_location at = locate(r, function, block->number);
			if (records->samples) {
				add_sample(r, block, at);
				continue;
			}
			if (block->number && block->entered)
				rk_push(r->arena, &records->list,
					(struct rk_record){outside, at, block->entered, 0});
			for (uint32_t l = block->first_link; l < block->end_link; l++) {
				const struct link *link = &r->links.data[l];
				struct rk_record record = {at, outside, link->count,
							   link->mispredicts};
				record.from.offset += link->offset;
				uint32_t callee = rk_map_get(&by_id, link->target);
				if (!link->is_call)
					record.to = locate(r, function, link->target);
				else if (callee != RK_NONE)
					record.to = (struct rk_location){0, callee, true};
				if (!record.to.offset && !link->secondary_entry)
					entered[record.to.name] =
						rk_count_add(entered[record.to.name], link->count);
				rk_push(r->arena, &records->list, record);
			}
		}
	}
	rk_each (function, &r->functions)
		if (!records->samples && function->entered > entered[function->name])
			rk_push(r->arena, &records->list,
				(struct rk_record){outside,
						   {0, function->name, true},
						   function->entered - entered[function->name],
						   0});
}

static struct rk_error *read_profile(struct rk_str text, struct rk_profile *profile)
{
	RK_SCRATCH scratch = {0};
	profile->records = (struct rk_records){profile->path, .placing = RK_AT_BLOCKS};
	struct reader r = {.arena = &profile->arena,
			   .scratch = &scratch,
			   .records = &profile->records,
			   .depth_first = true};
	if (!yaml_parser_initialize(&r.parser))
		rk_must(NULL);
	yaml_parser_set_input_string(&r.parser, (const unsigned char *)text.data, text.len);
	struct rk_error *err = read_document(&r);
	err = rk_error_wrap(err, "%s:%zu: not a YAML profile of BOLT", profile->path,
			    r.event.start_mark.line + 1);
	yaml_event_delete(&r.event);
	yaml_parser_delete(&r.parser);
	if (!err)
		make_records(&r);
	return err;
}

const struct rk_file_format rk_bolt_yaml = {
	"bolt-yaml",	 "BOLT's YAML",	   "from llvm-bolt -w", RK_MODEL_RECORDS,
	.is_text = true, .detect = detect, .read = read_profile};
