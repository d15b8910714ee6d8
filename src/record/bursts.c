#include "record/bursts.h"

#include "base/file.h"
#include "record/parts.h"
#include "record/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// A link to the library. AddressSanitizer refuses to start unless the first library of the process
// has "libasan.so" in its name. The option that turns this off is lost as soon as the program or
// its script has options of its own.
#define LIBRARY "librekindle-record.before-libasan.so"

enum {
	SLOT_MEMORY = 32 << 20, // bytes, at most
	BACKLOG_SECONDS = 2,	// of samples from every processor, that the slots can hold
	LEAST_SLOTS = 64,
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
	const char *folder;
	RK_TRY(rk_record_part_folder(arena, LIBRARY, &folder));
	// LD_PRELOAD has no way to quote these.
	if (strpbrk(folder, " :$")) {
		if ((b->folder = open(folder, O_PATH | O_CLOEXEC)) < 0)
			return rk_error_errno("cannot open %s", folder);
		folder = descriptor_path(arena, b->folder);
	}
	*out = rk_path_join(arena, folder, LIBRARY);
	return NULL;
}

// The program maps them all, and may have a limit on its address space or on locked memory.
static uint32_t count_slots(uint32_t frequency, uint32_t burst)
{
	size_t busy = BACKLOG_SECONDS * (size_t)frequency * (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	size_t most = RK_MIN(SLOT_MEMORY / rk_burst_size(burst), RK_CHANNEL_MAX_SLOTS);
	return (uint32_t)RK_MIN(RK_MAX(busy, LEAST_SLOTS), most);
}

struct rk_error *rk_bursts_open(struct rk_tally *tally, uint32_t frequency, uint32_t burst,
				struct rk_bursts *out)
{
	*out = (struct rk_bursts){
		.tally = tally, .burst = burst, .num_slots = count_slots(frequency, burst)};
	out->descriptor = memfd_create("rekindle", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *memory = MAP_FAILED;
	if (out->descriptor >= 0 && ftruncate(out->descriptor, (off_t)channel_size(out)) == 0)
		memory = mmap(NULL, channel_size(out), PROT_READ | PROT_WRITE, MAP_SHARED,
			      out->descriptor, 0);
	if (memory == MAP_FAILED)
		return rk_error_errno("cannot share memory with the program");
	out->channel = memory;
	out->splicer =
		(struct rk_splicer){.tally = tally, .full = burst, .wanted = out->channel->wanted};
	out->copy = rk_must(malloc(rk_burst_size(burst)));
	out->channel->header = (struct rk_channel_header){RK_CHANNEL_MAGIC, channel_size(out)};
	out->channel->recorder_filters = rk_sandbox_filters();
	out->channel->frequency = frequency;
	out->channel->thinning = 1;
	out->channel->burst = burst;
	out->channel->num_slots = out->num_slots;
	out->environment[0] = out->setting =
		rk_format(tally->arena, RK_CHANNEL_VARIABLE "=%s",
			  descriptor_path(tally->arena, out->descriptor));
	return NULL;
}

struct rk_error *rk_bursts_preload(struct rk_bursts *bursts)
{
	struct rk_arena *arena = bursts->tally->arena;
	RK_TRY(rk_sandbox_check(bursts->channel->frequency));
	const char *library, *others = getenv("LD_PRELOAD");
	RK_TRY(find_library(arena, bursts, &library));
	bursts->environment[1] = rk_format(arena, "LD_PRELOAD=%s%s%s", others ? others : "",
					   others ? ":" : "", library);
	return NULL;
}

static uint32_t learn_module(struct rk_bursts *b, uint32_t module)
{
	char path[RK_CHANNEL_PATH], real[RK_CHANNEL_PATH];
	const struct rk_channel_module *entry = &b->channel->modules[module - 1];
	uint32_t at = entry->path % RK_CHANNEL_PATHS;
	snprintf(path, sizeof(path), "%.*s",
		 (int)RK_MIN(RK_CHANNEL_PATH - 1, RK_CHANNEL_PATHS - at), b->channel->paths + at);
	struct rk_module found = {path, .build = entry->build, .is_program = entry->is_program};
	if (entry->thread)
		rk_module_locate(b->tally->arena, &found, entry->thread);
	else if (*path == '/' && realpath(path, real))
		found.path = real;
	uint32_t number = rk_tally_module(b->tally, found);
	struct rk_identity *identity = &b->tally->modules.data[number - 1].identity;
	char id[RK_CHANNEL_BUILD_ID];
	for (size_t i = 0; i < sizeof(id); i++)
		id[i] = (char)entry->id[i];
	if (!rk_identity_is_known(identity))
		identity->id =
			rk_str_hex(b->tally->arena,
				   rk_str_head((struct rk_str){id, sizeof(id)}, entry->id_length));
	return number;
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

static void count_burst(struct rk_bursts *b, const struct rk_burst *shared)
{
	struct rk_burst *burst = b->copy;
	*burst = *shared;
	if (burst->length > b->burst || burst->ending >= RK_NUM_ENDINGS || !burst->thinning)
		return;
	burst->start = translate(b, burst->start);
	for (uint32_t i = 0; i < burst->length; i++) {
		burst->branches[i].from = translate(b, shared->branches[i].from);
		burst->branches[i].to = translate(b, shared->branches[i].to);
	}
	burst->stop = translate(b, burst->stop);
	b->due += burst->is_sample ? burst->thinning : 0;
	if (burst->is_sample)
		rk_tally_burst(b->tally, burst);
	rk_splicer_add(&b->splicer, burst);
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
	bursts->tally->machine = (uint16_t)channel->machine;
}

static void map_again(struct rk_bursts *b, int sharing)
{
	void *memory = mmap(b->channel, channel_size(b), PROT_READ | PROT_WRITE,
			    sharing | MAP_FIXED, b->descriptor, 0);
	rk_must(memory == MAP_FAILED ? NULL : memory);
}

// The kernel does not seal memory that some process can still write to, so ours steps aside.
bool rk_bursts_in_use(struct rk_bursts *bursts)
{
	map_again(bursts, MAP_PRIVATE);
	bool used = fcntl(bursts->descriptor, F_ADD_SEALS, F_SEAL_WRITE) != 0 && errno == EBUSY;
	if (used)
		map_again(bursts, MAP_SHARED);
	return used;
}

void rk_bursts_close(struct rk_bursts *bursts)
{
	if (bursts->channel) {
		bursts->channel->stopped = true;
		munmap(bursts->channel, channel_size(bursts));
	}
	if (bursts->descriptor > 0)
		close(bursts->descriptor);
	if (bursts->folder > 0)
		close(bursts->folder);
	free(bursts->copy);
	*bursts = (struct rk_bursts){0};
}
