// Counting in memory that one thread owns, on the processor that we are compiled for.
#pragma once

#include "arch/x86_64/increment.h"
