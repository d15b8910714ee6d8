// The counting runtime, as the build linked it.
#include "instrument/instrument.h"

__asm__(".pushsection .rodata\n"
	"rk_runtime_first: .incbin \"" RK_RUNTIME_IMAGE "\"\n"
	"rk_runtime_end:\n"
	".popsection");

extern const char rk_runtime_first[], rk_runtime_end[];

struct rk_str rk_runtime_image(void)
{
	return (struct rk_str){rk_runtime_first,
			       (uintptr_t)rk_runtime_end - (uintptr_t)rk_runtime_first};
}
