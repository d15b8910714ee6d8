#include "lines_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_lines(&rk_llvm_binary, (struct rk_str){(const char *)data, size});
	return 0;
}
