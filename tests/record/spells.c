// `spells MILLISECONDS` is a server that works for 50 microseconds on each request, and its client,
// which works five times as long. It prints the CPU time of each, without their waits.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	SPELL = 50, // microseconds
	CLIENT_SPELLS = 5,
	TRIAL_ROUNDS = 2000000,
};

static volatile unsigned sink;

static double microseconds(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

// Returns how long it took.
#define WORK(name) \
	static __attribute__((noipa, aligned(64))) double name(int rounds) \
	{ \
		double start = microseconds(); \
		for (int i = 0; i < rounds; i++) \
			sink += (unsigned)i; \
		return microseconds() - start; \
	}
WORK(trial)
WORK(server)
WORK(client)

int main(int argc, char **argv)
{
	int requests[2], replies[2];
	if (argc < 2 || pipe(requests) != 0 || pipe(replies) != 0)
		return 2;
	int rounds = (int)((double)(SPELL * TRIAL_ROUNDS) / trial(TRIAL_ROUNDS));
	double used = 0, limit = 1e3 * strtod(argv[1], NULL);
	char byte = 0;
	if (fork() == 0) {
		while (used < limit && write(requests[1], &byte, 1) == 1) {
			used += client(CLIENT_SPELLS * rounds);
			if (read(replies[0], &byte, 1) != 1)
				return 1;
		}
		printf("client %f\n", used);
		return 0;
	}
	close(requests[1]);
	while (read(requests[0], &byte, 1) == 1) {
		used += server(rounds);
		if (write(replies[1], &byte, 1) != 1)
			return 1;
	}
	wait(NULL);
	printf("server %f\n", used);
	return 0;
}
