// Text files that are built into the program, so that it needs none beside it.
#pragma once

extern const char rk_default_costs[], rk_gcc_database[], rk_clang_database[], rk_proxy_driver[];
