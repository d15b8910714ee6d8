// The pages of the process that the emulator runs in.
//
// A page is read in place once the kernel has said that it can be. With other threads about, that
// may stop being true at any moment, so there the kernel copies the page, which takes ten times as
// long. A device's memory is never read, since that can change the device. The kernel refuses to
// copy it, which is how it is known.
#include "memory.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/uio.h>

enum {
	MAX_LASTING = 64,
};

static struct {
	uint64_t first, count; // pages
	bool is_code;
} lasting[MAX_LASTING];
static unsigned num_lasting;
static uint64_t vdso_page;

static int note_segments(struct dl_phdr_info *module, size_t size, void *context)
{
	(void)size;
	(void)context;
	for (unsigned i = 0; i < module->dlpi_phnum && num_lasting < MAX_LASTING; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
			continue;
		uint64_t start = module->dlpi_addr + segment->p_vaddr;
		lasting[num_lasting].first = start / PAGE_BYTES;
		lasting[num_lasting].is_code = segment->p_flags & PF_X;
		lasting[num_lasting++].count =
			(start % PAGE_BYTES + segment->p_memsz + PAGE_BYTES - 1) / PAGE_BYTES;
	}
	return 0;
}

void memory_prepare(void)
{
	dl_iterate_phdr(note_segments, NULL);
	vdso_page = getauxval(AT_SYSINFO_EHDR) / PAGE_BYTES;
}

bool memory_is_code(uint64_t address)
{
	for (unsigned i = 0; i < num_lasting; i++)
		if (address / PAGE_BYTES - lasting[i].first < lasting[i].count)
			return lasting[i].is_code;
	return false;
}

static bool lasts(uint64_t number)
{
	for (unsigned i = 0; i < num_lasting; i++)
		if (number - lasting[i].first < lasting[i].count)
			return true;
	return false;
}

// The kernel reads the new mask before it sees that the request means nothing.
static bool is_readable(const void *page)
{
	return page && SYSTEM(rt_sigprocmask, -1, page, 0, KERNEL_MASK_BYTES) == -EINVAL;
}

static long copy_from(void *page, void *out, size_t size)
{
	struct iovec copy = {out, size}, original = {page, size};
	return SYSTEM(process_vm_readv, system_thread_id(), &copy, 1, &original, 1);
}

const uint8_t *memory_fetch(struct memory *memory, uint64_t number)
{
	void *page = as_pointer(number * PAGE_BYTES);
	uint8_t first;
	if ((lasts(number) || (memory->alone && copy_from(page, &first, 1) != -EFAULT)) &&
	    is_readable(page))
		return page;
	uint8_t *room = memory_room(memory);
	if (!room)
		return NULL;
	if (copy_from(page, room, PAGE_BYTES) == PAGE_BYTES)
		return memory->copies[memory->num_copies++];
	// The kernel maps the vDSO's clocks as it does a device.
	return vdso_page - number <= CLOCK_PAGES && is_readable(page) ? page : NULL;
}
