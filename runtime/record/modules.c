// The loader is asked anew in each burst, so dlopen and dlclose need no watching. Its own records
// are read as the program's memory is, because another thread may be freeing them.
#include "modules.h"

#include "outlet.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

enum {
	MAX_SPANS = 8
};

struct span {
	uint64_t start, size, bias;
	uint32_t module;
};

struct finder {
	struct rk_channel *channel;
	struct memory *memory;
	char *path;
	struct span spans[MAX_SPANS];
	unsigned num_spans;
};

static uint32_t program, vdso;
static uint64_t vdso_start;

// If the loader was run as a command, then it is what the kernel takes for the program.
static long open_program(void)
{
	const char *path = getauxval(AT_BASE) ? "/proc/self/exe" : program_invocation_name;
	return SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static long name_program(long file, char *out)
{
	if (getauxval(AT_BASE))
		return SYSTEM(readlink, "/proc/self/exe", out, RK_CHANNEL_PATH - 1);
	char link[] = "/proc/self/fd/0000000000", *end = link + sizeof("/proc/self/fd/");
	for (long rest = file; rest >= 10; rest /= 10)
		end++;
	for (*end = '\0'; end[-1] != '/'; file /= 10)
		*--end = (char)('0' + file % 10);
	return SYSTEM(readlink, link, out, RK_CHANNEL_PATH - 1);
}

void modules_prepare(struct rk_channel *channel)
{
	char path[RK_CHANNEL_PATH];
	uint8_t page[RK_MARKED_BYTES] = {0};
	long file = open_program(), length = name_program(file, path);
	SYSTEM(read, file, page, sizeof(page));
	SYSTEM(close, file);
	if (length > 0 && (program = outlet_module(channel, path, (size_t)length, page)))
		channel->modules[program - 1].is_program = true;
	vdso_start = getauxval(AT_SYSINFO_EHDR);
	vdso = outlet_module(channel, RK_VDSO, sizeof(RK_VDSO) - 1, NULL);
}

static char *put_hex(char *at, uint64_t value, char end)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[value >> shift & 15];
	*at = end;
	return at + 1;
}

// A relative name meant something in the folder that the program was in then. The kernel knows the
// full one, given the bounds of the first mapping. Returns its length, or an error.
static long find_full_path(struct finder *f, uint64_t start)
{
	static const char folder[] = "/proc/self/map_files/";
	uint64_t segment = start + memory_load(f->memory, start + offsetof(Elf64_Ehdr, e_phoff), 8);
	while (memory_load(f->memory, segment, 4) != PT_LOAD && !f->memory->ending)
		segment += sizeof(Elf64_Phdr);
	uint64_t size = memory_load(f->memory, segment + offsetof(Elf64_Phdr, p_filesz), 8);
	char link[sizeof(folder) + 40];
	memcpy(link, folder, sizeof(folder));
	put_hex(put_hex(link + sizeof(folder) - 1, start, '-'),
		(start + size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES, '\0');
	return SYSTEM(readlink, link, f->path, RK_CHANNEL_PATH - 1);
}

// A library's first page is mapped as it lies in the file.
static const uint8_t *first_page(struct memory *memory, uint64_t start)
{
	const struct page *page = memory_page(memory, start);
	return page ? page->bytes : NULL;
}

static struct span find_span(struct finder *f, uint64_t address)
{
	struct dl_find_object found;
	if (_dl_find_object(as_pointer(address), &found) != 0)
		return (struct span){address / PAGE_BYTES * PAGE_BYTES, PAGE_BYTES, 0, 0};
	uint64_t start = (uint64_t)found.dlfo_map_start, map = (uint64_t)found.dlfo_link_map;
	struct span span = {start, (uint64_t)found.dlfo_map_end - start, 0, 0};
	if (start == vdso_start)
		return (struct span){start, span.size, start, vdso};
	memory_reset(f->memory, f->memory->alone, MAX_COPIES);
	span.bias = memory_load(f->memory, map + offsetof(struct link_map, l_addr), 8);
	uint64_t name = memory_load(f->memory, map + offsetof(struct link_map, l_name), 8);
	long length = 0;
	bool is_file = false;
	for (; length < RK_CHANNEL_PATH - 1; length++) {
		if (!(f->path[length] = (char)memory_load(f->memory, name++, 1)))
			break;
		is_file |= f->path[length] == '/';
	}
	long full = is_file && f->path[0] != '/' ? find_full_path(f, start) : 0;
	if (f->memory->ending)
		return span;
	if (!length)
		span.module = program;
	else if (is_file)
		span.module = outlet_module(f->channel, f->path, (size_t)(full > 0 ? full : length),
					    first_page(f->memory, start));
	return span;
}

static inline uint64_t place_of(struct finder *f, uint64_t address)
{
	const struct span *span = f->spans;
	while (span < f->spans + MAX_SPANS && address - span->start >= span->size)
		span++;
	if (span == f->spans + MAX_SPANS) {
		unsigned oldest = f->num_spans++ % MAX_SPANS;
		f->spans[oldest] = find_span(f, address);
		span = &f->spans[oldest];
	}
	return span->module ? rk_place(span->module, address - span->bias) : 0;
}

void modules_place(struct rk_channel *channel, struct memory *memory, char *path,
		   struct rk_burst *burst)
{
	struct finder f = {.channel = channel, .memory = memory, .path = path};
	burst->start = place_of(&f, burst->start);
	for (uint32_t i = 0; i < burst->length; i++) {
		burst->branches[i].from = place_of(&f, burst->branches[i].from);
		burst->branches[i].to = place_of(&f, burst->branches[i].to);
	}
	burst->stop = place_of(&f, burst->stop);
}
