#pragma once

#include <stdbool.h>

// Whether the file is a binary for another architecture than this machine's, and so runs only in an
// emulator.
bool rk_is_foreign(const char *path);
