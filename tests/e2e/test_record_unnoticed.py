"""A recorded program behaves as it does alone: its signals, stacks, sanitizer and seccomp filters."""
import os
import signal
import subprocess
import time
import unittest

from support import REKINDLE, SharedCase, rekindle, run

COMMON = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
volatile unsigned long sink;
__attribute__((noipa)) void spin(long n) { for (long i = 0; i < n; i++) if (i % 3) sink += i; }
"""
# Prints the real-time signals that it gets, which queue up and so cannot merge, until it gets SIGTERM.
LISTENER = r"""
int main(int argc, char **argv) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, 0);
    if (argc > 1) setpgid(0, 0);
    spin(20000000);
    setvbuf(stdout, 0, _IOLBF, 0);
    printf("%d\n", getpid());
    for (int number; (number = sigwaitinfo(&all, 0)) != SIGTERM;) printf("%d\n", number);
}
"""
HANDLERS = r"""
#include <execinfo.h>
static __thread char *base;
static struct sigaction first;
static void deep(int number, siginfo_t *info, void *context) {
    char large[900000];
    memset(large, number, sizeof large);
    __asm__ volatile("" :: "r"(large) : "memory");
    spin(5000000);
    void *calls[20];
    printf("%d %d %d %d\n", info->si_signo, (size_t)(base - large) < 1000000, (size_t)(base - (char *)context) < 99999,
           backtrace(calls, 20) > 4);
    ((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[15].element[0] = 77;
}
static void passes_on(int number, siginfo_t *info, void *context) { first.sa_sigaction(number, info, context); }
static void *signal_self(void *own_stack) {
    char here;
    base = &here + 4096;
    if (own_stack) sigaltstack(&(stack_t){own_stack, 0, 2 << 20}, 0);
    int value;
    raise(SIGUSR1);
    __asm__ volatile("movd %%xmm15, %0" : "=r"(value));
    printf("%d\n", value);
    return 0;
}
int main(void) {
    struct sigaction action = {.sa_sigaction = deep, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    sigaction(SIGUSR1, &action, 0);
    spin(20000000);
    signal_self(0);
    action.sa_sigaction = passes_on;
    action.sa_flags |= SA_NODEFER;
    sigaction(SIGUSR1, &action, &first);
    pthread_t thread;
    for (int i = 0; i < 2; i++) {
        pthread_create(&thread, 0, signal_self, i ? malloc(2 << 20) : 0);
        pthread_join(thread, 0);
    }
    printf("%d %d\n", first.sa_sigaction == deep, signal(SIGUSR1, SIG_DFL) == (sighandler_t)passes_on);
}
"""
SANITIZED = r"""
const char *__asan_default_options(void) { return "detect_leaks=0"; }
int main(void) {
    for (int i = 0; i < 200000; i++) {
        char *text = strdup("short" + i % 5); // glibc reads past its end, a vector at a time
        sink += strlen(text) + !strchr(text, 'x');
        free(text);
    }
    puts("done");
}
"""
# `app HOW CALL [COMMAND...]` installs a filter that kills for that call, or with -1 for all but a few.
CONFINED = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
static volatile int started, done;
static void *other(void *unused) { started = 1; spin(60000000); done = 1; for (;;) sink++; }
__attribute__((noipa)) void confined(void) { for (long i = 0; i < 60000000; i++) if (i % 3) sink += i; }
int main(int argc, char **argv) {
    struct sock_filter few[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(SYS_write), ALLOW(SYS_exit_group),
        ALLOW(SYS_rt_sigreturn), ALLOW(SYS_process_vm_readv), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    struct sock_filter most[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_STMT(BPF_ALU | BPF_ADD, 5),
        BPF_STMT(BPF_ST, 3), BPF_STMT(BPF_LDX | BPF_MEM, 3), BPF_STMT(BPF_LD | BPF_IMM, atoi(argv[2]) + 5),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = atoi(argv[2]) < 0 ? (struct sock_fprog){10, few} : (struct sock_fprog){8, most};
    pthread_t thread;
    if (!strcmp(argv[1], "threads")) for (pthread_create(&thread, 0, other, 0); !started;);
    spin(20000000);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, 0);
    if (!strcmp(argv[1], "prctl") ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
        : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter)) return 9;
    if (argc > 3) execv(argv[3], argv + 3);
    confined();
    while (started && !done);
    _exit(write(1, "done\n", 5) != 5);
}
"""
NOTIFIED = r"""
static void never(union sigval value) {}
__attribute__((noipa)) void later(void) { for (long i = 0; i < 90000000; i++) if (i % 3) sink += i; }
int main(void) {
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = never}, &timer);
    later();
}
"""
CALLS = {"rt_sigprocmask": 14, "rt_sigreturn": 15, "ioctl": 16, "readlink": 89, "sigaltstack": 131, "gettid": 186,
         "timer_create": 222, "timer_settime": 223, "perf_event_open": 298, "process_vm_readv": 310}


class Unnoticed(SharedCase):
    def build(self, name, source, *flags, compiler="gcc"):
        run(compiler, "-O1", "-w", *flags, "-xc", "-", "-o", self.dir / name, input=COMMON + source)
        return self.dir / name

    def record(self, *argv, frequency=2000, **options):
        return rekindle("record", "-o", self.dir / "out", "--frequency", frequency, "--", *argv, **options)

    def test_each_signal_arrives_once(self):
        listener, one = self.build("listener", LISTENER), signal.SIGRTMIN + 1
        for leaves_group in (), ["leave"]:
            with subprocess.Popen([REKINDLE, "record", "-o", self.dir / "out", "--frequency", "250", "--", listener,
                                   *leaves_group], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                                  start_new_session=True) as recorder:
                try:
                    int(recorder.stdout.readline())
                    for send, number in (os.killpg, one), (os.kill, one), (os.killpg, one + 1), (os.kill, signal.SIGALRM):
                        send(recorder.pid, number)
                        self.assertEqual(int(recorder.stdout.readline()), number)
                        time.sleep(0.15)
                finally:
                    recorder.terminate()
                self.assertEqual(recorder.stdout.read(), "")
            self.assertEqual(recorder.returncode, 0)

    def test_handlers_run_on_the_stack_that_they_would_have(self):
        app = self.build("app", HANDLERS)
        alone = run(app).stdout
        self.assertEqual(alone, "10 1 1 1\n77\n10 1 1 1\n77\n10 0 0 1\n77\n1 1\n")
        self.assertEqual(self.record(app).stdout, alone)

    def test_sanitizer_with_options_of_its_own(self):
        for compiler in "gcc", "clang-19":
            app = self.build("app", SANITIZED, "-fsanitize=address", compiler=compiler)
            self.assertEqual(self.record("env", "ASAN_OPTIONS=symbolize=0", app).stdout, "done\n")

    def test_little_address_space_is_taken(self):
        app = self.build("app", "int main(void) { spin(90000000); return !malloc(16 << 20); }")
        # Of the 56 MiB, the bursts of many processors may take 32.
        self.record("sh", "-c", 'ulimit -v 57344; exec "$0"', app, frequency=100)
        self.assertIn(" spin ", (self.dir / "out").read_text())

    def test_filter_that_allows_little_is_still_recorded(self):
        app = self.build("app", CONFINED)
        for how, frequency in ("prctl", 200), ("syscall", 2000), ("threads", 2000):
            self.assertEqual(self.record(app, how, -1, frequency=frequency).stdout, "done\n")
            self.assertIn(" confined ", (self.dir / "out").read_text())

    def test_no_forbidden_call_is_made(self):
        app = self.build("app", CONFINED)
        for name, number in CALLS.items():
            with self.subTest(name):
                inherited = () if name == "rt_sigprocmask" else (app, "prctl", 9999)
                self.assertEqual(self.record(app, "prctl", number, *inherited).stdout, "done\n")
        for name in "rt_sigreturn", "process_vm_readv":
            done = self.record(app, "threads", CALLS[name])
            self.assertEqual(done.stdout, "done\n")
            self.assertIn("seccomp filter", done.stderr)

    def test_recorder_under_a_deadly_filter_refuses(self):
        app = self.build("app", CONFINED)
        done = run(app, "prctl", CALLS["timer_create"], REKINDLE, "record", "-o", self.dir / "out", "--", app, "prctl", -1,
                   status=1)
        self.assertEqual(done.stdout, "")
        self.assertIn("timer_create", done.stderr)

    def test_sampling_goes_on_when_glibc_makes_the_first_thread(self):
        self.record(self.build("app", NOTIFIED), frequency=250)
        self.assertIn(" later ", (self.dir / "out").read_text())


if __name__ == "__main__":
    unittest.main()
