// The character devices whose calls are short only if they are interrupted. With others a short
// count may be the answer, and a further call would take or make another record.
#pragma once

#include <stdbool.h>
#include <sys/sysmacros.h>
#include <sys/types.h>

// Not /dev/kmsg, which has the same major number.
static inline bool device_fills_buffers(dev_t device)
{
	enum {
		MEMORY = 1,
		DEV_ZERO = 5,
		DEV_FULL = 7,
		DEV_RANDOM = 8,
		DEV_URANDOM = 9
	};
	unsigned number = minor(device);
	return major(device) == MEMORY && (number == DEV_ZERO || number == DEV_FULL ||
					   number == DEV_RANDOM || number == DEV_URANDOM);
}

// Those and terminals.
static inline bool device_empties_buffers(dev_t device)
{
	enum {
		CONSOLES_AND_SERIAL = 4,
		TTY_AND_PTMX = 5,
		FIRST_PTS = 136,
		LAST_PTS = 143,
		USB_MODEMS = 166,
		USB_SERIAL = 188,
		OTHER_SERIAL = 204,
		HYPERVISOR_CONSOLES = 229,
	};
	unsigned kind = major(device);
	return device_fills_buffers(device) || kind == CONSOLES_AND_SERIAL ||
	       kind == TTY_AND_PTMX || (kind >= FIRST_PTS && kind <= LAST_PTS) ||
	       kind == USB_MODEMS || kind == USB_SERIAL || kind == OTHER_SERIAL ||
	       kind == HYPERVISOR_CONSOLES;
}
