#include "outlet.h"

#include "site.h"

struct outlet outlet_open(struct rk_channel *channel)
{
	channel->machine = MACHINE_KIND;
	machine_prepare();
	return (struct outlet){channel, channel->burst, channel->num_slots};
}

uint32_t outlet_claim(atomic_uchar *states, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		unsigned char expected = RK_SLOT_FREE;
		if (states[i] == RK_SLOT_FREE &&
		    atomic_compare_exchange_strong(&states[i], &expected, RK_SLOT_CLAIMED))
			return i;
	}
	return count;
}

// Returns where it lies, or 0 if there is no room.
static uint32_t add_path(struct rk_channel *channel, const char *path, size_t length)
{
	if (channel->path_bytes >= RK_CHANNEL_PATHS)
		return 0;
	uint32_t at = 1 + atomic_fetch_add(&channel->path_bytes, (uint32_t)length + 1);
	if (at + length >= RK_CHANNEL_PATHS)
		return 0;
	memcpy(channel->paths + at, path, length);
	return at;
}

uint64_t outlet_hash(const char *path, size_t length, uint64_t build)
{
	uint64_t hash = build;
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (uint8_t)path[i]) * 0x100000001b3U;
	return hash | 1;
}

// The file may be gone by the time that the recorder looks.
static void note_build_id(struct rk_channel_module *module, const uint8_t *start)
{
	uint32_t length;
	const uint8_t *id = rk_find_build_id(start, &length);
	for (uint32_t i = 0; i < length; i++)
		module->id[i] = id[i];
	module->id_length = length;
}

uint32_t outlet_module(struct rk_channel *channel, const char *path, size_t length,
		       const uint8_t *start)
{
	uint64_t build = start ? rk_build_mark(start) : 0, hash = outlet_hash(path, length, build);
	// From the start, so that a few modules touch few pages.
	for (uint32_t i = 0; i < RK_CHANNEL_MODULES; i++) {
		uint64_t found = channel->modules[i].hash;
		if (!found)
			atomic_compare_exchange_strong(&channel->modules[i].hash, &found, hash);
		if (found && found != hash)
			continue;
		// Whoever came first may not have finished.
		if (!channel->modules[i].path) {
			channel->modules[i].build = build;
			if (build)
				note_build_id(&channel->modules[i], start);
			uint32_t at = add_path(channel, path, length);
			if (!at)
				return 0;
			channel->modules[i].path = at;
		}
		return i + 1;
	}
	return 0;
}

static uint64_t current_site(struct machine *m)
{
	return site_of(&m->memory, m->pc, machine_stack(m));
}

// One sequel answers one request.
static bool is_wanted(struct rk_channel *channel, uint64_t site)
{
	return atomic_compare_exchange_strong(&channel->wanted[site % RK_CHANNEL_WANTED], &site, 0);
}

static void describe_ending(struct machine *m, struct rk_burst *burst)
{
	bool can_resume =
		burst->ending == RK_END_SYSTEM_CALL || burst->ending == RK_END_INSTRUCTION;
	burst->stop_site = can_resume ? current_site(m) : 0;
	m->memory.ending = RK_END_FULL;
	memory_read(&m->memory, burst->stop, burst->stop_code, sizeof(burst->stop_code));
}

struct rk_burst *outlet_take(const struct outlet *outlet, struct machine *m, bool is_sample)
{
	struct rk_channel *channel = outlet->channel;
	uint64_t site = current_site(m);
	if (!is_sample && !is_wanted(channel, site))
		return NULL;
	memory_reset(&m->memory, m->memory.alone, m->memory.max_copies);
	if (!memory_page(&m->memory, m->pc)) // a filter forbids all reading
		return NULL;
	uint32_t slot = outlet_claim(channel->states, outlet->num_slots);
	if (slot == outlet->num_slots) {
		channel->lost += is_sample;
		return NULL;
	}
	struct rk_burst *burst = rk_channel_slot(channel, outlet->length, slot);
	burst->start_site = site;
	burst->is_sample = is_sample;
	burst->thinning = channel->thinning;
	machine_burst(m, outlet->length, burst);
	describe_ending(m, burst);
	return burst;
}

void outlet_deliver(const struct outlet *outlet, const struct rk_burst *burst)
{
	size_t offset = (size_t)((const char *)burst - (const char *)outlet->channel->slots);
	outlet->channel->states[offset / rk_burst_size(outlet->length)] = RK_SLOT_FULL;
}
