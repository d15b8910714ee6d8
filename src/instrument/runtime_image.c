// The counting runtime, as the build linked it. On a host that cannot instrument, it is empty.
#include "instrument/instrument.h"

__asm__(".pushsection .rodata\n"
	"rk_runtime_first:\n"
#ifdef RK_RUNTIME_IMAGE
	".incbin \"" RK_RUNTIME_IMAGE "\"\n"
#endif
	"rk_runtime_end:\n"
	".popsection");

extern const char rk_runtime_first[], rk_runtime_end[];

struct rk_str rk_runtime_image(void)
{
	return (struct rk_str){rk_runtime_first,
			       (uintptr_t)rk_runtime_end - (uintptr_t)rk_runtime_first};
}
