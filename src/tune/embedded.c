#include "tune/embedded.h"

#define EMBED(name, path) \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n" \
		".incbin \"" RK_SOURCE_ROOT "/" path "\"\n.byte 0\n.popsection")

EMBED(rk_default_costs, "src/arch/x86_64/costs.json");
EMBED(rk_gcc_database, "src/tune/data/gcc.db");
EMBED(rk_clang_database, "src/tune/data/clang.db");
EMBED(rk_proxy_driver, "runtime/tune/driver.c");
