// Tells the recorder whether a signal went to its whole process group, and so has reached the
// program already. Nothing in the signal says so.
//
// This process is in that group and has every signal blocked. It is asked with a signal's number on
// standard input, and answers there with the sender's id, or with -1 if it has no such signal. It
// is a program of its own so that a signal to all that is called "rekindle" passes it by.
#include <signal.h>
#include <unistd.h>

int main(void)
{
	int number;
	while (read(STDIN_FILENO, &number, sizeof(number)) == sizeof(number)) {
		sigset_t wanted;
		sigemptyset(&wanted);
		sigaddset(&wanted, number);
		siginfo_t info;
		pid_t sender =
			sigtimedwait(&wanted, &info, &(struct timespec){0}) > 0 ? info.si_pid : -1;
		if (write(STDIN_FILENO, &sender, sizeof(sender)) != sizeof(sender))
			return 1;
	}
	return 0;
}
