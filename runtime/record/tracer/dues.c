// Looks alone miss a thread that works in brief spells. Its spell ends while the tracer waits for a
// processor or stops another thread, and if that one is its client, no further spell begins. So the
// kernel's count of CPU time says what is due, and glances between the looks make up the rest:
//
//	From one look to the next	30 ms
//	The thread ran in its own code	10 ms, so it is owed a third of a sample more
//	After three looks that miss it	a whole one, and it is glanced at until it gives that
#include "tracer/dues.h"

#include <stdlib.h>

enum {
	ACCOUNTS = 4096,  // threads whose numbers clash in this table get only the looks
	MOST_BEHIND = 32, // threads that are glanced at
};

#define MOST_OWED 8.0 // samples, either way, besides those of the clock's last steps
// The effort, in glances, that is spent on a thread which is hard to catch or has gone idle.
#define EFFORT_A_SAMPLE 128.0
#define MOST_EFFORT 512.0
#define EFFORT_OF_A_STOP 8.0

static struct account {
	pid_t pid, thread;
	int64_t user_time;
	double owed, effort;
} accounts[ACCOUNTS], *behind[MOST_BEHIND];

static unsigned num_behind;
static double interval, most_owed; // the former in nanoseconds, since the look before

static double at_most(double value, double limit)
{
	return value < limit ? value : limit;
}

static bool is_behind(const struct account *account)
{
	return account->owed >= 1 && account->effort > 0;
}

// The true interval keeps all threads in proportion, however rare or late the looks are.
void dues_begin_look(int64_t moment, double usual_interval)
{
	static int64_t last;
	interval = (double)(moment - last);
	last = moment;
	most_owed = MOST_OWED + 2.0 * (double)proc_time_step() / usual_interval;
	num_behind = 0;
}

void dues_note_time(pid_t pid, pid_t thread, int64_t user_time)
{
	struct account *account = &accounts[thread % ACCOUNTS];
	// A thread that lives to be owed a third of a sample has that chance of getting one.
	if (account->thread != thread || account->pid != pid || user_time < account->user_time)
		*account = (struct account){
			.pid = pid, .thread = thread, .user_time = user_time, .owed = drand48()};
	double due = (double)(user_time - account->user_time) / interval;
	account->user_time = user_time;
	account->owed = at_most(account->owed + due, most_owed);
	account->effort = at_most(account->effort + EFFORT_A_SAMPLE * due, MOST_EFFORT);
	if (is_behind(account) && num_behind < MOST_BEHIND)
		behind[num_behind++] = account;
}

void dues_note_sample(pid_t thread)
{
	struct account *account = &accounts[thread % ACCOUNTS];
	if (account->thread == thread && account->owed > -most_owed)
		account->owed--;
}

bool dues_are_owed(void)
{
	for (unsigned i = 0; i < num_behind; i++)
		if (is_behind(behind[i]))
			return true;
	return false;
}

// A stop disturbs the other threads' spells, so a glance ends with it, and the next goes on there.
void dues_glance(bool (*try_thread)(pid_t pid, pid_t thread))
{
	static unsigned turn;
	for (unsigned i = 0; i < num_behind; i++) {
		struct account *account = behind[turn++ % num_behind];
		if (!is_behind(account))
			continue;
		bool stopped = try_thread(account->pid, account->thread);
		account->effort -= stopped ? EFFORT_OF_A_STOP : 1;
		if (stopped)
			return;
	}
}
