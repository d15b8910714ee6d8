#include "binary/foreign.h"

#include "arch/host.h"
#include "binary/elf.h"

bool rk_is_foreign(const char *path)
{
	RK_SCRATCH scratch = {0};
	RK_CLEANUP(rk_elf_close) struct rk_elf elf;
	struct rk_error *err = rk_elf_open(&scratch, path, &elf);
	bool is_foreign = !err && elf.arch->machine != RK_HOST_MACHINE;
	rk_error_free(err);
	return is_foreign;
}
