#include "layout/block_map.h"

#include "binary/compressed.h"

enum {
	SECTION_TYPE = 0x6fff4c0a,
	OLDEST_VERSION = 2,
	NEWEST_VERSION = 5,
	WIDE_FEATURES_VERSION = 5,
};

enum feature {
	ENTRY_COUNT = 0x01,
	FREQUENCIES = 0x02,
	PROBABILITIES = 0x04,
	RANGES = 0x08,
	CALL_ENDS = 0x20,
	HASHES = 0x40,
	KNOWN_FEATURES = ENTRY_COUNT | FREQUENCIES | PROBABILITIES | RANGES | CALL_ENDS | HASHES,
};

static uint32_t read_small(struct rk_cursor *c)
{
	uint64_t value = rk_cursor_uleb(c);
	if (value > INT32_MAX)
		rk_cursor_fail(c);
	return c->failed ? 0 : (uint32_t)value;
}

static void read_range(struct rk_arena *arena, struct rk_cursor *c, uint64_t features,
		       rk_mapped_blocks *blocks)
{
	uint64_t end = rk_cursor_uint(c, 8);
	for (uint32_t left = read_small(c); left && !c->failed; left--) {
		struct rk_mapped_block block = {.id = read_small(c)};
		end = block.address = end + read_small(c);
		for (uint32_t calls = features & CALL_ENDS ? read_small(c) : 0; calls && !c->failed;
		     calls--)
			end += read_small(c);
		end += read_small(c);
		block.size = (uint32_t)(end - block.address);
		block.flags = read_small(c);
		rk_cursor_bytes(c, features & HASHES ? 8 : 0);
		rk_push(arena, blocks, block);
	}
}

// What the compiler believed about frequencies is of no use to us.
static void skip_analysis(struct rk_cursor *c, uint64_t features, uint32_t num_blocks)
{
	if (features & ENTRY_COUNT)
		rk_cursor_uleb(c);
	for (uint32_t b = 0; b < num_blocks; b++) {
		if (features & FREQUENCIES)
			rk_cursor_uleb(c);
		for (uint32_t left = features & PROBABILITIES ? read_small(c) : 0;
		     left && !c->failed; left--) {
			rk_cursor_uleb(c);
			rk_cursor_uleb(c);
		}
	}
}

static struct rk_error *require_distinct_ids(const rk_mapped_blocks *blocks)
{
	RK_SCRATCH scratch = {0};
	struct rk_map seen = {0};
	for (uint32_t b = 0; b < blocks->len; b++)
		if (rk_map_add(&scratch, &seen, blocks->data[b].id, b) != b)
			return rk_error_new("two blocks have the ID %u", blocks->data[b].id);
	return NULL;
}

static struct rk_error *read_function(struct rk_arena *arena, struct rk_cursor *c,
				      struct rk_block_map *map)
{
	unsigned version = rk_cursor_u8(c);
	if (version < OLDEST_VERSION || version > NEWEST_VERSION)
		return rk_error_new("version %u is not supported; build with clang 19 to 22",
				    version);
	uint64_t features = rk_cursor_uint(c, version >= WIDE_FEATURES_VERSION ? 2 : 1);
	if (features & ~(uint64_t)KNOWN_FEATURES)
		return rk_error_new("feature 0x%x is not supported; build with plain "
				    "-fbasic-block-address-map",
				    (unsigned)(features & ~(uint64_t)KNOWN_FEATURES));
	RK_SCRATCH scratch = {0};
	rk_mapped_blocks blocks = {0};
	for (uint32_t left = features & RANGES ? read_small(c) : 1; left && !c->failed; left--)
		read_range(&scratch, c, features, &blocks);
	skip_analysis(c, features, blocks.len);
	if (c->failed)
		return rk_error_new("the record is cut short or damaged");
	RK_TRY(require_distinct_ids(&blocks));
	// Functions that the linker folded have a record each.
	if (blocks.len &&
	    rk_map_number(arena, &map->by_address, blocks.data->address) == map->functions.len) {
		rk_vec_keep(arena, &blocks);
		rk_push(arena, &map->functions, blocks);
	}
	return NULL;
}

struct rk_error *rk_block_map_parse(struct rk_arena *arena, struct rk_str bytes,
				    struct rk_block_map *map)
{
	for (struct rk_cursor c = rk_cursor(bytes); rk_cursor_left(&c);) {
		size_t offset = bytes.len - rk_cursor_left(&c);
		RK_TRY(rk_error_wrap(read_function(arena, &c, map), "block address map at 0x%zx",
				     offset));
	}
	return NULL;
}

struct rk_error *rk_block_map_read(struct rk_arena *arena, const struct rk_binary *binary,
				   struct rk_block_map *out)
{
	*out = (struct rk_block_map){0};
	const struct rk_elf *elf = &binary->elf;
	for (uint32_t i = 0; i < elf->num_sections; i++) {
		if (elf->sections[i].header.sh_type != SECTION_TYPE)
			continue;
		RK_SCRATCH scratch = {0};
		struct rk_str bytes;
		struct rk_error *err = rk_section_content(&scratch, &elf->sections[i], &bytes);
		RK_TRY(rk_error_wrap(err ? err : rk_block_map_parse(arena, bytes, out), "%s",
				     elf->path));
	}
	if (!out->functions.len)
		return rk_error_new(
			"%s: no block address map, which Propeller needs; compile with clang "
			"-fbasic-block-address-map, and under LTO link with "
			"-Wl,--lto-basic-block-address-map",
			elf->path);
	return NULL;
}

rk_mapped_blocks rk_block_map_find(const struct rk_block_map *map, const struct rk_binary *binary,
				   uint32_t function)
{
	uint32_t found = rk_map_get(&map->by_address, binary->symbols.addresses[function]);
	return found == RK_NONE ? (rk_mapped_blocks){0} : map->functions.data[found];
}

uint32_t *rk_block_map_locate(struct rk_arena *arena, const struct rk_binary *binary,
			      uint32_t function, rk_mapped_blocks blocks)
{
	const struct rk_body *body = binary->bodies[function];
	uint32_t *block_of = rk_arena_ids(arena, body->num_insns);
	for (uint32_t b = 0; b < blocks.len; b++) {
		uint32_t f = rk_symbols_function_at(&binary->symbols, blocks.data[b].address);
		const struct rk_function *part =
			f == RK_NONE ? NULL : rk_binary_function(binary, f);
		if (!part || part->owner != function)
			continue;
		uint64_t start = part->base + (blocks.data[b].address - part->address);
		for (uint32_t i = rk_body_insn_from(body, start);
		     i < body->num_insns && body->insns[i].offset < start + blocks.data[b].size &&
		     block_of[i] == RK_NONE;
		     i++)
			block_of[i] = b;
	}
	return block_of;
}

bool rk_mapped_blocks_alike(rk_mapped_blocks a, rk_mapped_blocks b)
{
	for (uint32_t i = 0; a.len == b.len && i < a.len; i++)
		if (a.data[i].id != b.data[i].id || a.data[i].flags != b.data[i].flags)
			return false;
	return a.len == b.len;
}
