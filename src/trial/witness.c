#include "trial/witness.h"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
	EVENT_BYTES = 4096 // that are read at a time
};

struct rk_error *rk_witness_open(bool asks_starts, struct rk_witness *out)
{
	int openings = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (openings < 0)
		return rk_error_errno("cannot watch which build runs; raise "
				      "fs.inotify.max_user_instances");
	// An ordinary user may use fanotify only with FAN_REPORT_FID.
	int starts = asks_starts
			     ? fanotify_init(FAN_REPORT_FID | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY)
			     : -1;
	*out = (struct rk_witness){openings, starts, true};
	return NULL;
}

static void stop_asking_starts(struct rk_witness *witness)
{
	if (witness->starts >= 0)
		close(witness->starts);
	witness->starts = -1;
}

void rk_witness_close(struct rk_witness *witness)
{
	if (!witness->is_open)
		return;
	stop_asking_starts(witness);
	close(witness->openings);
	*witness = (struct rk_witness){0};
}

struct rk_error *rk_witness_watch(struct rk_witness *witness, const char *path, int *watch)
{
	if (witness->starts >= 0 &&
	    fanotify_mark(witness->starts, FAN_MARK_ADD, FAN_OPEN_EXEC, AT_FDCWD, path) != 0)
		stop_asking_starts(witness);
	*watch = inotify_add_watch(witness->openings, path, IN_OPEN | IN_MODIFY);
	return *watch < 0 ? rk_error_errno("cannot watch %s", path) : NULL;
}

void rk_witness_testify(struct rk_witness *witness, const int *watches, rk_variants *variants)
{
	// Events about a file have no name after them, so they are all of one size.
	struct inotify_event event;
	char starts[EVENT_BYTES];
	bool started = witness->starts < 0;
	while (witness->starts >= 0 && read(witness->starts, starts, sizeof(starts)) > 0)
		started = true;
	rk_each (variant, variants)
		variant->ran = variant->was_written = false;
	while (read(witness->openings, &event, sizeof(event)) > 0)
		for (uint32_t i = 0; i < variants->len; i++) {
			struct rk_variant *variant = &variants->data[i];
			if (watches[i] != event.wd)
				continue;
			variant->ran |= event.mask & IN_OPEN && (started || variant->is_library);
			variant->was_written |= (event.mask & IN_MODIFY) != 0;
		}
}
