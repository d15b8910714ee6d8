// Passes on to the program the signals that were sent to the recorder in its place.
#pragma once

#include "record/parts.h"

#include <signal.h>

// All zeros may be closed.
struct rk_relay {
	struct rk_record_part witness;
};

// The signals that a user may send, and that do not stop or continue a job.
void rk_relay_signals(sigset_t *out);
RK_CHECKED struct rk_error *rk_relay_open(struct rk_relay *out);
// Does nothing if the program has been sent the signal too.
void rk_relay_pass_on(const struct rk_relay *relay, const siginfo_t *info, pid_t program);
void rk_relay_close(struct rk_relay *relay);
