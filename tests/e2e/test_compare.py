"""rekindle compare: how one build takes another's place, and what happens when a command misbehaves."""
import json
import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import REKINDLE, SharedCase, rekindle, run

# It tells its own number and that of its library, and reads a file beside itself.
APP = r"""
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int library(void);
int main(int argc, char **argv)
{
    char path[4096] = "", line[100] = "";
    if (readlink("/proc/self/exe", path, 4000) < 0) return 9;
    strcpy(strrchr(path, '/'), "/../share/greeting");
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file)) return 8;
    const char *mode = argc > 1 ? argv[1] : "";
    if (!*mode) printf("%s app %d library %d\n", line, NUMBER, library());
    if (!strcmp(mode, "status")) return NUMBER - 1;
    if (!strcmp(mode, "stderr")) fprintf(stderr, "app %d\n", NUMBER);
    if (!strcmp(mode, "log")) fprintf(stderr, "process %d\n", getpid());
    if (!strcmp(mode, "hang") && NUMBER == 2) pause();
    if (!strcmp(mode, "input")) while (fgets(line, sizeof line, stdin)) printf("%d %s", *line == '!' ? NUMBER : 0, line);
    if (!strcmp(mode, "daemon") && fork()) return 0;
    if (!strcmp(mode, "work") || !strcmp(mode, "daemon"))
        for (volatile int i = 0; i < 300000 * NUMBER * NUMBER * NUMBER; i++) {}
    if (!strcmp(mode, "daemon")) fclose(fopen(argv[2], "w")), pause();
}
"""
# Forbids what a container's default filter does, and then runs its arguments.
CONTAINER = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define FORBID(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM)
int main(int argc, char **argv)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), FORBID(SYS_unshare), FORBID(SYS_mount),
                                  FORBID(SYS_fanotify_init), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        execvp(argv[1], argv + 1);
    return 77;
}
"""
ORDINARY_USER = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
HAS_NAMESPACES = run(*ORDINARY_USER, "unshare", "-Urm", "true", status=None).returncode == 0


def await_file(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text().endswith("\n")):
        assert time.monotonic() < deadline, f"{path} was never written"
        time.sleep(0.01)
    return path.read_text()


def is_alive(pid):
    return Path(f"/proc/{pid}/cwd").exists()


class CompareCase(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shared.chmod(0o755)
        for name, number in ("old", 1), ("new", 2):
            for part in "bin", "lib", "share":
                (cls.shared / name / part).mkdir(parents=True)
            (cls.shared / name / "share/greeting").write_text("hello")
            cls.compile(f"int library(void) {{ return {number}; }}", "-shared", "-Wl,-soname,libn.so.1", "-o",
                        f"{name}/lib/libn.so.1.0")
            (cls.shared / name / "lib/libn.so.1").symlink_to("libn.so.1.0")
            cls.compile(APP, f"-DNUMBER={number}", f"{name}/lib/libn.so.1", "-Wl,-rpath,$ORIGIN/../lib", "-o", f"{name}/bin/app")
        # Away from any library, as an optimizer's output often is.
        shutil.copy(cls.shared / "new/bin/app", cls.shared / "loose")
        cls.compile(CONTAINER, "-o", "container")
        cls.program = shutil.copy(REKINDLE, cls.shared)

    @classmethod
    def compile(cls, source, *flags):
        run("gcc", "-xc", "-", "-xnone", *flags, input=source, cwd=cls.shared)

    def setUp(self):
        super().setUp()
        self.temporary = self.dir / "tmp"
        self.temporary.mkdir()
        self.dir.chmod(0o755)
        self.temporary.chmod(0o777)
        self.env = {**os.environ, "TMPDIR": str(self.temporary)}

    def compare(self, *command, builds=("old/bin/app", "loose"), flags=("--budget", "0.01"), prefix=(), **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = run(*prefix, self.program, "compare", *builds, *flags, "--json", "-", "--", *command, cwd=self.shared,
                   env=self.env, **options)
        self.assertEqual(os.listdir(self.temporary), [])
        return json.loads(done.stdout) if done.stdout else done.stderr

    def difference(self, *command, **options):
        return self.compare(*command, status=3, **options)["difference"]


class Places(CompareCase):
    def check_every_way_of_starting(self, prefix, namespace):
        app = self.shared / "old/bin/app"
        before = [(path, path.lstat().st_ctime_ns) for path in sorted(self.shared.rglob("*"))]
        commands = [["old/bin/app"], [app], ["./loose"], ["sh", "-c", "cd old/bin && ./app"], ["sh", "-c", f"'{app}' | cat"],
                    ["env", f"PATH={app.parent}", "app"]] + [["env", "-i", app]] * namespace
        for command in commands:
            with self.subTest(command):
                report = self.compare(*command, prefix=prefix, status=3)
                self.assertEqual(report["namespace"], namespace)
                self.assertIn("printed 'hello app 2 library 1' in place of 'hello app 1 library 1'", report["difference"])
        for builds, expected in [(("old/bin/app", "new/bin/app"), "app 2 library 2"), (("old", "new"), "app 2 library 2"),
                                 (("old/lib/libn.so.1", "new/lib/libn.so.1"), "app 1 library 2")]:
            with self.subTest(builds):
                self.assertIn(expected + "' in place", self.difference("sh", "-c", "old/bin/app", builds=builds, prefix=prefix))
        self.assertIn("never ran", self.compare("new/bin/app", prefix=prefix, status=1))
        self.assertEqual([(path, path.lstat().st_ctime_ns) for path in sorted(self.shared.rglob("*"))], before)

    @unittest.skipUnless(HAS_NAMESPACES, "this system forbids namespaces")
    def test_in_a_namespace(self):
        self.check_every_way_of_starting([], True)

    @unittest.skipUnless(HAS_NAMESPACES, "this system forbids namespaces")
    def test_as_an_ordinary_user(self):
        self.check_every_way_of_starting(ORDINARY_USER, True)

    def test_where_namespaces_are_forbidden(self):
        self.check_every_way_of_starting([*ORDINARY_USER, "./container"], False)
        message = self.compare("sh", "-c", "env -i old/bin/app", flags=["--no-namespace"], status=1)
        self.assertIn("a script must keep LD_PRELOAD", message)

    @unittest.skipUnless(HAS_NAMESPACES, "this system forbids namespaces")
    def test_a_hard_link_nearby_stays_the_same_file(self):
        shutil.copytree(self.shared / "old", self.dir / "old", symlinks=True)
        app, link = self.dir / "old/bin/app", self.dir / "old/bin/deps/app-1"
        link.parent.mkdir()
        os.link(app, link)
        self.assertIn("app 2", self.difference("sh", "-c", '[ "$0" -ef "$1" ] && "$0"', app, link, builds=[app, "loose"]))

    def test_a_library_that_only_the_candidate_has(self):
        (self.dir / "bin").mkdir()
        self.compile("int library(void) { return 7; }", "-shared", "-Wl,-soname,libm7.so", "-o", self.dir / "bin/libm7.so")
        self.compile(APP, "-DNUMBER=1", self.dir / "bin/libm7.so", "-Wl,-rpath,$ORIGIN", "-o", self.dir / "bin/app")
        self.assertIn("app 1 library 7", self.difference("old/bin/app", builds=["old/bin/app", self.dir / "bin/app"]))

    @unittest.skipUnless(HAS_NAMESPACES, "fanotify is forbidden where namespaces are")
    def test_reading_a_program_is_not_running_it(self):
        self.assertIn("never ran", self.compare("grep", "-q", "daemon", "old/bin/app", status=1))


class Judging(CompareCase):
    def test_status_and_both_streams_are_compared(self):
        self.assertEqual(self.difference("old/bin/app", "status"), "ended with status 1")
        self.assertIn("line 1 of standard error", self.difference("old/bin/app", "stderr"))
        self.assertEqual(self.compare("old/bin/app", "log")["compared_output"], "stdout")
        ignoring = ["--ignore-output", "--budget", "0.01"]
        self.assertEqual(self.compare("old/bin/app", flags=ignoring)["compared_output"], "neither")
        self.assertEqual(self.difference("old/bin/app", "status", flags=ignoring), "ended with status 1")

    def test_every_run_reads_the_same_input(self):
        text = "a\n" * 50000 + "!\n"
        (self.dir / "input").write_text(text)
        with open(self.dir / "input") as file:
            self.assertIn("line 50001", self.difference("old/bin/app", "input", stdin=file))
        self.assertIn("line 50001", self.difference("old/bin/app", "input", input=text))
        self.assertIsNone(self.compare("sh", "-c", "old/bin/app log; wc", input=text)["difference"])
        silent, other_end = os.pipe()
        self.assertIsNone(self.compare("old/bin/app", "log", stdin=silent)["difference"])
        os.close(silent)
        os.close(other_end)

    def test_a_slower_build_is_reported_and_misses_a_threshold(self):
        report = self.compare("old/bin/app", "work", flags=["--min-speedup", "-5", "--budget", "5"], status=3)
        self.assertEqual(report["verdict"], "slower")
        self.assertLess(report["cpu"]["speedup"]["high"], 1)

    def test_a_server_in_the_background_is_timed_and_ended(self):
        script = 'rm -f "$0"; old/bin/app daemon "$0"; until [ -e "$0" ]; do sleep 0.01; done'
        report = self.compare("sh", "-c", script, self.dir / "ready", flags=["--simulate"])
        instructions = report["simulated"]["instructions"]
        self.assertGreater(instructions["candidate"] - instructions["baseline"], 7 * 300000 * 4)
        self.assertEqual(report["verdict"], "slower")

    def test_a_simulation_repeats(self):
        report = self.compare("old/bin/app", "work", builds=["old/bin/app"] * 2, flags=["--simulate"])
        self.assertEqual(report["verdict"], "within-noise")
        branches = report["simulated"]["taken_branches"]
        self.assertEqual(branches["baseline"], branches["candidate"])
        self.assertAlmostEqual(branches["baseline"], 300000, delta=60000)

    def test_commands_that_cannot_be_judged(self):
        for script, message in [("echo broken >&2; exit 4", "ended with status 4: broken"),
                                *[("cp loose old/bin/app", "the command rewrites")] * HAS_NAMESPACES,
                                ("echo $$", "output differs between runs"),
                                (f"mkdir '{self.dir}/once'", "does not work every time")]:
            with self.subTest(script):
                self.assertIn(message, self.compare("sh", "-c", "old/bin/app; " + script, status=1))
        self.assertIn("cannot run no-such-program", self.compare("no-such-program", status=1))
        self.assertIn("raise --timeout", self.compare("sleep", "100", flags=["--timeout", "0.1"], status=1))

    def test_a_candidate_that_hangs_differs(self):
        self.assertIn("had not ended", self.difference("old/bin/app", "hang", flags=["--timeout", "2"]))

    def test_no_process_outlives_an_interruption(self):
        script = """old/bin/app; setsid sh -c 'sleep 100 & echo $$ $! $1 >"$0"; wait' "$0" $$ & sleep 100"""
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
            with self.subTest(number):
                ids = self.dir / f"ids{number}"
                process = subprocess.Popen([REKINDLE, "compare", "old/bin/app", "loose", "--", "sh", "-c", script, ids],
                                           cwd=self.shared, env=self.env, stdin=subprocess.DEVNULL,
                                           preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
                pids = await_file(ids).split()
                self.assertEqual([is_alive(pid) for pid in pids], [True] * 3)
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
                deadline = time.monotonic() + (30 if number == signal.SIGKILL else 0)
                while any(map(is_alive, pids)) and time.monotonic() < deadline:
                    time.sleep(0.01)
                self.assertFalse(any(map(is_alive, pids)))
                if number != signal.SIGKILL:
                    self.assertEqual(os.listdir(self.temporary), [])

    def test_wrong_usage(self):
        for words in [["a", "b"], ["a", "b", "--"], ["a", "--", "b"], ["a", "b", "--budget", "0", "--", "a"],
                      ["a", "b", "--min-speedup", "much", "--", "a"], ["loose", "loose", "--json", "loose", "--", "a"]]:
            with self.subTest(words):
                rekindle("compare", *words, cwd=self.shared, status=2)


if __name__ == "__main__":
    unittest.main()
