#include "record/bursts.h"

#include "base/file.h"
#include "base/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIBRARY "librekindle-record.so"

enum {
	SLOT_MEMORY = 32 << 20, // of which only the slots in use take room
	LINE_COST = 30,		// of the first touch of a line of data, in instructions
	WEIGHT_SCALE = 128	// gives a usual burst a weight near 10
};

static size_t channel_size(const struct rk_bursts *b)
{
	return sizeof(struct rk_channel) + b->num_slots * rk_burst_size(b->burst);
}

static const char *descriptor_path(struct rk_arena *arena, int descriptor)
{
	return rk_format(arena, "/proc/%d/fd/%d", getpid(), descriptor);
}

static struct rk_error *find_library(struct rk_arena *arena, struct rk_bursts *b, const char **out)
{
	const char *folder = rk_own_directory(arena), *built = rk_path_join(arena, folder, LIBRARY);
	const char *installed = rk_path_join(arena, folder, RK_LIBRARY_FOLDER "/" LIBRARY);
	*out = rk_is_file(built) ? built : installed;
	if ((b->library = open(*out, O_RDONLY | O_CLOEXEC)) < 0)
		return rk_error_errno("bursts need %s; install rekindle again", installed);
	// LD_PRELOAD has no way to quote these.
	if (strpbrk(*out, " :$"))
		*out = descriptor_path(arena, b->library);
	return NULL;
}

struct rk_error *rk_bursts_open(struct rk_tally *tally, uint32_t frequency, uint32_t burst,
				struct rk_bursts *out)
{
	*out = (struct rk_bursts){.tally = tally,
				  .burst = burst,
				  .num_slots = (uint32_t)RK_MIN(SLOT_MEMORY / rk_burst_size(burst),
								RK_CHANNEL_MAX_SLOTS)};
	const char *library, *others = getenv("LD_PRELOAD");
	RK_TRY(find_library(tally->arena, out, &library));
	out->descriptor = memfd_create("rekindle", MFD_CLOEXEC);
	void *memory = MAP_FAILED;
	if (out->descriptor >= 0 && ftruncate(out->descriptor, (off_t)channel_size(out)) == 0)
		memory = mmap(NULL, channel_size(out), PROT_READ | PROT_WRITE, MAP_SHARED,
			      out->descriptor, 0);
	if (memory == MAP_FAILED)
		return rk_error_errno("cannot share memory with the program");
	out->channel = memory;
	out->channel->magic = RK_CHANNEL_MAGIC;
	out->channel->frequency = frequency;
	out->channel->burst = burst;
	out->channel->num_slots = out->num_slots;
	out->environment[0] = rk_format(tally->arena, "LD_PRELOAD=%s%s%s", others ? others : "",
					others ? ":" : "", library);
	out->environment[1] = rk_format(tally->arena, RK_CHANNEL_VARIABLE "=%s",
					descriptor_path(tally->arena, out->descriptor));
	return NULL;
}

static uint32_t learn_module(struct rk_bursts *b, uint32_t module)
{
	char path[RK_CHANNEL_PATH], real[RK_CHANNEL_PATH];
	snprintf(path, sizeof(path), "%.*s", RK_CHANNEL_PATH - 1, b->channel->paths[module - 1]);
	return rk_tally_module(b->tally, realpath(path, real) ? real : path,
			       b->channel->modules[module - 1].is_program);
}

static uint64_t translate(struct rk_bursts *b, uint64_t place)
{
	uint32_t module = rk_place_module(place);
	if (!module || module > RK_CHANNEL_MODULES)
		return 0;
	if (!b->modules[module])
		b->modules[module] = learn_module(b, module);
	return rk_place(b->modules[module], rk_place_address(place));
}

// Samples fall by time, and a profile counts branches. So a burst weighs as many branches as its
// code takes in a unit of time: less if they are far apart, or wait for memory.
static uint64_t weight_of(const struct rk_burst *burst, uint32_t length)
{
	uint64_t cost = 1 + (uint64_t)burst->instructions + LINE_COST * (uint64_t)burst->lines;
	return RK_MAX((WEIGHT_SCALE * (uint64_t)length + cost / 2) / cost, 1);
}

static void count_burst(struct rk_bursts *b, const struct rk_burst *burst)
{
	uint32_t length = burst->length, ending = burst->ending;
	if (length > b->burst || ending >= RK_NUM_ENDINGS)
		return;
	struct rk_tally *tally = b->tally;
	uint64_t from = 0, to = translate(b, burst->start), weight = weight_of(burst, length);
	rk_tally_sample(tally, to);
	tally->branches += length;
	tally->lengths[length]++;
	tally->endings[ending]++;
	for (uint32_t i = 0; i < length; i++) {
		uint64_t next = translate(b, burst->branches[i].from);
		rk_tally_trace(tally, from, to, next, weight);
		from = next;
		to = translate(b, burst->branches[i].to);
	}
	rk_tally_trace(tally, from, to, translate(b, burst->stop), weight);
}

void rk_bursts_drain(struct rk_bursts *bursts)
{
	struct rk_channel *channel = bursts->channel;
	for (uint32_t slot = 0; slot < bursts->num_slots; slot++) {
		if (channel->states[slot] == RK_SLOT_FULL) {
			count_burst(bursts, rk_channel_slot(channel, bursts->burst, slot));
			channel->states[slot] = RK_SLOT_FREE;
		}
	}
	bursts->tally->lost = channel->lost;
}

void rk_bursts_close(struct rk_bursts *bursts)
{
	if (bursts->channel) {
		bursts->channel->stopped = true;
		munmap(bursts->channel, channel_size(bursts));
	}
	if (bursts->descriptor > 0)
		close(bursts->descriptor);
	if (bursts->library > 0)
		close(bursts->library);
	*bursts = (struct rk_bursts){0};
}
