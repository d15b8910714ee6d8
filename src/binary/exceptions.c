// A table does not say how long its lists are, so they end behind the last item that a call site
// leads to.
#include "binary/exceptions.h"

enum {
	MAX_CHAIN = 1 << 12,
	MAX_TYPES = 1 << 16,
};

// The table of the code from `start`, with its header read.
struct table {
	uint64_t start, size, pad_base, types_end;
	uint8_t site_encoding, type_encoding;
	struct rk_placed sites;
	struct rk_cursor rest;
};

static struct table open_table(const struct rk_elf *elf, uint64_t address, uint64_t start,
			       uint64_t size)
{
	struct table t = {.start = start, .size = size};
	struct rk_placed header = rk_placed(rk_elf_bytes_at(elf, address), address);
	struct rk_cursor *c = &header.cursor;
	uint8_t encoding = rk_cursor_u8(c);
	t.pad_base = encoding == DW_EH_PE_omit ? start : rk_read_pointer(&header, encoding);
	t.type_encoding = rk_cursor_u8(c);
	t.types_end = t.type_encoding == DW_EH_PE_omit ? 0 : rk_cursor_uleb(c);
	t.types_end += rk_placed_address(&header);
	t.site_encoding = rk_cursor_u8(c);
	t.sites.cursor = rk_cursor(rk_cursor_bytes(c, rk_cursor_uleb(c)));
	t.rest = *c;
	return t;
}

static bool next_site(struct table *t, struct rk_catch_site *site)
{
	if (!rk_cursor_left(&t->sites.cursor))
		return false;
	site->start = t->start + rk_read_pointer(&t->sites, t->site_encoding);
	site->end = site->start + rk_read_pointer(&t->sites, t->site_encoding);
	site->pad = rk_read_pointer(&t->sites, t->site_encoding);
	site->pad += site->pad ? t->pad_base : 0;
	site->action = rk_cursor_uleb(&t->sites.cursor);
	// The parts of a function that clang split share one table, so this part's may end early.
	return site->start - t->start < t->size;
}

void rk_exceptions_pads(struct rk_arena *arena, const struct rk_elf *elf,
			const struct rk_function *function, rk_keys *pads)
{
	if (!function->exception_table)
		return;
	struct table t =
		open_table(elf, function->exception_table, function->address, function->size);
	for (struct rk_catch_site site; next_site(&t, &site);)
		if (site.pad && !t.sites.cursor.failed)
			rk_push(arena, pads, site.pad);
}

struct extents {
	struct rk_str actions, specifications; // all that could belong to them
	uint64_t actions_end, specifications_end, num_types;
};

static bool follow_specification(struct extents *e, uint64_t offset)
{
	struct rk_cursor c = rk_cursor(rk_str_skip(e->specifications, offset));
	for (uint64_t type; (type = rk_cursor_uleb(&c));)
		e->num_types = RK_MAX(e->num_types, type);
	e->specifications_end =
		RK_MAX(e->specifications_end, e->specifications.len - rk_cursor_left(&c));
	return !c.failed;
}

static bool follow_actions(struct extents *e, uint64_t offset)
{
	for (uint32_t steps = 0; steps < MAX_CHAIN; steps++) {
		struct rk_cursor c = rk_cursor(rk_str_skip(e->actions, offset));
		int64_t filter = rk_cursor_sleb(&c);
		offset = e->actions.len - rk_cursor_left(&c);
		int64_t onward = rk_cursor_sleb(&c);
		if (c.failed || (filter < 0 && !follow_specification(e, ~(uint64_t)filter)))
			return false;
		e->actions_end = RK_MAX(e->actions_end, e->actions.len - rk_cursor_left(&c));
		if (filter > 0)
			e->num_types = RK_MAX(e->num_types, (uint64_t)filter);
		if (!onward)
			return true;
		offset += (uint64_t)onward;
	}
	return false;
}

static bool read_types(struct rk_arena *arena, const struct rk_elf *elf, uint64_t end,
		       uint8_t encoding, uint64_t count, struct rk_catches *out)
{
	uint64_t size = (encoding & 7) == DW_EH_PE_udata4 ? 4 : 8;
	// The loader fills in an absolute pointer of position-independent code.
	if (count && (count > MAX_TYPES || (encoding & 0x70) > DW_EH_PE_pcrel ||
		      (elf->position_independent && !(encoding & DW_EH_PE_pcrel))))
		return false;
	out->types_indirect = count && encoding & DW_EH_PE_indirect;
	for (uint64_t address = end - size; out->types.len < count; address -= size) {
		struct rk_placed type = rk_placed(rk_elf_bytes_at(elf, address), address);
		rk_push(arena, &out->types, rk_read_pointer(&type, encoding));
		if (type.cursor.failed)
			return false;
	}
	return true;
}

bool rk_catches_read(struct rk_arena *arena, const struct rk_elf *elf,
		     const struct rk_unwind_entry *entry, struct rk_catches *out)
{
	*out = (struct rk_catches){0};
	struct table t = open_table(elf, entry->exception_table, entry->start, entry->size);
	struct extents e = {rk_cursor_bytes(&t.rest, rk_cursor_left(&t.rest)),
			    .specifications = rk_elf_bytes_at(elf, t.types_end)};
	for (struct rk_catch_site site; next_site(&t, &site);) {
		if (out->sites.len && site.start < rk_last(&out->sites)->end)
			break;
		if (t.sites.cursor.failed || (site.action && !follow_actions(&e, site.action - 1)))
			return false;
		rk_push(arena, &out->sites, site);
	}
	out->actions = rk_str_head(e.actions, e.actions_end);
	out->specifications = rk_str_head(e.specifications, e.specifications_end);
	return !t.rest.failed &&
	       read_types(arena, elf, t.types_end, t.type_encoding, e.num_types, out);
}

const struct rk_catch_site *rk_catches_site(const struct rk_catches *catches, uint64_t address)
{
	uint32_t next = rk_bisect(site, &catches->sites, site->start <= address);
	return next && address < catches->sites.data[next - 1].end ? &catches->sites.data[next - 1]
								   : NULL;
}

void rk_catches_write(struct rk_bytes *out, uint64_t address, const struct rk_catches *catches)
{
	RK_SCRATCH scratch = {0};
	struct rk_bytes sites = {.arena = &scratch}, lists = {.arena = &scratch};
	rk_each (site, &catches->sites) {
		rk_put_uleb(&sites, site->start);
		rk_put_uleb(&sites, site->end - site->start);
		rk_put_uleb(&sites, site->pad);
		rk_put_uleb(&sites, site->action);
	}
	rk_put_uint(&lists, DW_EH_PE_uleb128, 1);
	rk_put_uleb(&lists, sites.list.len);
	rk_put(&lists, sites.list.data, sites.list.len);
	rk_put(&lists, catches->actions.data, catches->actions.len);

	rk_put_uint(out, DW_EH_PE_omit, 1);
	rk_put_uint(out,
		    DW_EH_PE_pcrel | DW_EH_PE_sdata4 |
			    (catches->types_indirect ? DW_EH_PE_indirect : 0),
		    1);
	rk_put_uleb(out, lists.list.len + (uint64_t)4 * catches->types.len);
	rk_put(out, lists.list.data, lists.list.len);
	for (uint32_t t = catches->types.len; t--;) {
		uint64_t type = catches->types.data[t];
		rk_put_uint(out, type ? type - address - out->list.len : 0, 4);
	}
	rk_put(out, catches->specifications.data, catches->specifications.len);
}
