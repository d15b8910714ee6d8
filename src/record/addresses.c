#include "record/addresses.h"

#include "binary/elf.h"

#include <inttypes.h>

static void write_place(FILE *stream, uint64_t place, uint32_t module)
{
	if (rk_place_module(place) == module)
		fprintf(stream, " %" PRIx64, rk_place_address(place));
	else
		fputs(" X:0", stream);
}

static void write_traces(FILE *stream, const struct rk_tally *tally, uint32_t module)
{
	rk_each (trace, &tally->traces) {
		if (!trace->from || (rk_place_module(trace->from) != module &&
				     rk_place_module(trace->to) != module))
			continue;
		fputs("T", stream);
		write_place(stream, trace->from, module);
		write_place(stream, trace->to, module);
		write_place(stream, rk_place_module(trace->to) == module ? trace->end : 0, module);
		fprintf(stream, " %" PRIu64 "\n", trace->count);
	}
}

// Plain samples lie at offsets into the file, so only that can tell their addresses.
static struct rk_error *write_samples(FILE *stream, struct rk_tally *tally, uint32_t module)
{
	struct rk_module *sampled = &tally->modules.data[module - 1];
	if (!rk_module_hold(sampled))
		return rk_error_new("the build of %s that ran is gone", sampled->path);
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	RK_TRY(rk_elf_open(&scratch, rk_format(&scratch, "/proc/self/fd/%d", sampled->file), &elf));
	fprintf(stream, "E %s\n", tally->event);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf.handle, i, &segment); i++) {
		rk_each (trace, &tally->traces) {
			uint64_t offset = rk_place_address(trace->from) - segment.p_offset;
			if (rk_place_module(trace->from) == module && segment.p_type == PT_LOAD &&
			    offset < segment.p_filesz)
				fprintf(stream, "S %" PRIx64 " %" PRIu64 "\n",
					segment.p_vaddr + offset, trace->count);
		}
	}
	return NULL;
}

struct rk_error *rk_addresses_write(FILE *stream, struct rk_tally *tally, uint32_t module)
{
	if (tally->plain)
		return write_samples(stream, tally, module);
	write_traces(stream, tally, module);
	return NULL;
}
