// Each process has a space of mappings, which exec replaces. A forked child's space starts as a
// view of its parent's at that moment:
//
//	entry 0	space 1 maps app at 0x400000
//		space 2 is forked from space 1, and sees its entries below 1
//	entry 1	space 3, a helper after its exec, maps another program at 0x400000
//
// So 0x400000 is in app for space 2, although the helper mapped that address later. Servers copy
// their code onto huge pages, so anonymous memory stands for the file that it covers or interrupts.
#include "formats/perf_maps.h"

enum {
	REGION_BITS = 22, // mappings are indexed by the 4 MiB regions that they touch
	MAX_REGIONS = 1024,
	MAX_LOOKS = 256, // at the mappings of one region, newest first
	MAX_ANCESTORS = 256,
};

// The space under which every mapping is listed a second time.
#define ALL_SPACES RK_NONE

struct rk_perf_space {
	uint32_t parent, inherited; // it sees the parent's entries below `inherited`
	bool complete;		    // its fork or its exec was seen
	bool sampled;
};

struct rk_perf_entry {
	struct rk_perf_mapping mapping;
	uint32_t space;
	uint32_t older; // in the same region, or RK_NONE
};

bool rk_perf_is_anonymous(struct rk_str path)
{
	static const char *const starts[] = {"//",	  "[anon", "/anon_hugepage",
					     "/dev/zero", "/SYSV", "/memfd:"};
	for (size_t i = 0; i < RK_LENGTH(starts); i++)
		if (rk_str_starts(path, starts[i]))
			return true;
	// A file system of huge pages holds files that are deleted as soon as they are made.
	return rk_str_ends(path, " (deleted)") &&
	       memmem(path.data, path.len, "huge", strlen("huge"));
}

static uint32_t new_space(struct rk_perf_maps *maps, uint64_t task, struct rk_perf_space space)
{
	rk_push(maps->arena, &maps->spaces, space);
	return *rk_map_slot(maps->arena, &maps->by_task, task) = maps->spaces.len - 1;
}

static uint32_t space_of(struct rk_perf_maps *maps, uint64_t task)
{
	uint32_t space = rk_map_get(&maps->by_task, task);
	return space != RK_NONE ? space
				: new_space(maps, task, (struct rk_perf_space){.parent = RK_NONE});
}

static uint64_t region_key(uint32_t space, uint64_t region)
{
	return rk_mix(rk_mix(0, space), region);
}

void rk_perf_maps_add(struct rk_perf_maps *maps, uint64_t process, struct rk_perf_mapping mapping)
{
	if (mapping.size >> REGION_BITS >= MAX_REGIONS)
		return;
	uint32_t lists[] = {space_of(maps, process), ALL_SPACES};
	for (uint64_t region = mapping.start >> REGION_BITS;
	     region <= (mapping.start + mapping.size) >> REGION_BITS; region++) {
		for (size_t i = 0; i < RK_LENGTH(lists); i++) {
			uint32_t *newest = rk_map_slot(maps->arena, &maps->newest,
						       region_key(lists[i], region));
			rk_push(maps->arena, &maps->entries,
				(struct rk_perf_entry){mapping, lists[0], *newest});
			*newest = maps->entries.len - 1;
		}
	}
}

void rk_perf_maps_fork(struct rk_perf_maps *maps, uint64_t process, uint64_t thread,
		       uint64_t parent)
{
	uint32_t space = space_of(maps, parent);
	if (process == parent)
		*rk_map_slot(maps->arena, &maps->by_task, thread) = space;
	else
		new_space(maps, process,
			  (struct rk_perf_space){space, maps->entries.len, true, false});
}

void rk_perf_maps_exec(struct rk_perf_maps *maps, uint64_t process)
{
	new_space(maps, process, (struct rk_perf_space){.parent = RK_NONE, .complete = true});
}

static const struct rk_perf_entry *entry_at(const struct rk_perf_maps *maps, uint32_t index)
{
	return index == RK_NONE ? NULL : &maps->entries.data[index];
}

static const struct rk_perf_entry *newest_near(const struct rk_perf_maps *maps, uint32_t space,
					       uint64_t address)
{
	return entry_at(maps, rk_map_get(&maps->newest, region_key(space, address >> REGION_BITS)));
}

static bool holds(const struct rk_perf_entry *entry, uint64_t address)
{
	return address - entry->mapping.start < entry->mapping.size;
}

// The newest file at the address, else the newest anonymous mapping, else NULL.
static const struct rk_perf_entry *search(const struct rk_perf_maps *maps, uint32_t space,
					  uint64_t address)
{
	const struct rk_perf_entry *anonymous = NULL;
	uint32_t visible = maps->entries.len;
	for (unsigned ancestors = 0; space != RK_NONE && ancestors < MAX_ANCESTORS; ancestors++) {
		const struct rk_perf_entry *entry = newest_near(maps, space, address);
		for (unsigned looks = 0; entry && looks < MAX_LOOKS;
		     looks++, entry = entry_at(maps, entry->older)) {
			if (entry >= maps->entries.data + visible || !holds(entry, address))
				continue;
			if (!entry->mapping.anonymous)
				return entry;
			anonymous = anonymous ? anonymous : entry;
		}
		visible = maps->spaces.data[space].inherited;
		space = maps->spaces.data[space].parent;
	}
	return anonymous;
}

// Without records of tasks, a thread or a forked child has the mappings of some other process.
// Where they disagree, those of the processes that have been sampled decide. Returns that space.
static uint32_t guess_space(struct rk_perf_maps *maps, uint64_t address)
{
	struct {
		const struct rk_perf_entry *entry;
		bool disputed;
	} found[2] = {0}; // among all, and among the sampled
	const struct rk_perf_entry *entry = newest_near(maps, ALL_SPACES, address);
	for (unsigned looks = 0; entry && looks < MAX_LOOKS;
	     looks++, entry = entry_at(maps, entry->older)) {
		for (int i = 0;
		     holds(entry, address) && i <= maps->spaces.data[entry->space].sampled; i++) {
			const struct rk_perf_entry *first = found[i].entry;
			if (!first || first->mapping.anonymous)
				found[i].entry = entry;
			else if (!entry->mapping.anonymous && entry->space != first->space)
				found[i].disputed |= entry->mapping.name != first->mapping.name;
		}
	}
	bool which = found[0].disputed && found[1].entry;
	maps->in_doubt |= found[which].disputed;
	return found[which].entry ? found[which].entry->space : RK_NONE;
}

// A recording that began after the copy shows only what is left of the file on either side.
static const struct rk_perf_entry *find_interrupted(const struct rk_perf_maps *maps, uint32_t space,
						    const struct rk_perf_entry *anonymous)
{
	const struct rk_perf_mapping *gap = &anonymous->mapping;
	const struct rk_perf_entry *before = search(maps, space, gap->start - 1),
				   *behind = search(maps, space, gap->start + gap->size);
	if (before && !before->mapping.anonymous)
		return before;
	return behind && !behind->mapping.anonymous && behind->mapping.file_offset >= gap->size
		       ? behind
		       : NULL;
}

struct rk_location rk_perf_maps_locate(struct rk_perf_maps *maps, uint64_t task, uint64_t address)
{
	uint32_t space = space_of(maps, task);
	maps->spaces.data[space].sampled = true;
	const struct rk_perf_entry *entry = search(maps, space, address);
	if (!entry && !maps->spaces.data[space].complete) {
		space = guess_space(maps, address);
		entry = search(maps, space, address);
	}
	const struct rk_perf_entry *file =
		entry && entry->mapping.anonymous ? find_interrupted(maps, space, entry) : NULL;
	entry = file ? file : entry;
	if (!entry || entry->mapping.name == maps->unmapped)
		return (struct rk_location){address, maps->unmapped, false};
	return (struct rk_location){address - entry->mapping.start + entry->mapping.file_offset,
				    entry->mapping.name, false};
}
