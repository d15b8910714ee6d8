"""Standard streams, outputs that would destroy something, and sources that are the wrong ones."""
import os
import re
import signal
import socket
import subprocess
import time
import unittest

from support import REKINDLE, Release, SharedCase, carry_flags, rekindle, run

STEPS = "".join(f"\n\tif (x % {n} == 0)\n\n\t\tsink += {n};\n" for n in range(2, 8))
PROGRAM = ("volatile int sink;\n__attribute__((noinline)) void work(int x)\n{" + STEPS +
           "}\nint main(void)\n{\n\tfor (int i = 0; i < 100; i++)\n\t\twork(i);\n}\n")


class Files(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = Release(cls.shared / "old", {"app.c": PROGRAM})
        cls.new = Release(cls.shared / "new", {"app.c": "// One more line.\n" + PROGRAM})
        cls.profile = cls.old.profile()
        cls.carry = ["carry", cls.profile, *carry_flags(cls.old, cls.new)]

    def test_standard_input_as_a_socket(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(self.profile.read_bytes())
            ours.shutdown(socket.SHUT_WR)
            self.assertEqual(rekindle("merge", "-", "-o", "-", stdin=theirs).stdout,
                             rekindle("merge", self.profile, "-o", "-").stdout)

    def test_list_from_standard_input_to_standard_output(self):
        self.assertEqual(rekindle("merge", "-f", "-", "-o", "-", input=f"{self.profile}\n").stdout,
                         rekindle("merge", self.profile, "-o", "-").stdout)

    def test_a_log_behind_a_standard_stream_is_kept(self):
        log = self.dir / "log"
        for stream in "stdout", "stderr":
            log.write_text("earlier\n")
            with log.open("a") as file:
                subprocess.run([REKINDLE, "merge", self.profile, "-o", f"/dev/{stream}"], check=True,
                               **{"stderr": subprocess.DEVNULL, stream: file})
            self.assertTrue(log.read_text().startswith(
                "earlier\n" + rekindle("merge", self.profile, "-o", "-").stdout))

    def test_two_spellings_of_one_new_output(self):
        done = rekindle(*self.carry, "-o", "out", "--json", self.dir / "out", cwd=self.dir, status=2)
        self.assertIn("given for two things", done.stderr)
        self.assertEqual(os.listdir(self.dir), [])

    def test_an_input_is_not_replaced_by_another_kind(self):
        profile, pack = self.dir / "app.fdata", self.dir / "app.rkp"
        profile.write_bytes(self.profile.read_bytes())
        rekindle("pack", profile, "--binary", self.old.binary, "-o", profile, status=2)
        rekindle("pack", profile, "--binary", self.old.binary, "-o", pack)
        rekindle("carry", pack, "--new", self.new.binary, "-o", pack, status=2)
        rekindle("carry", pack, "--new", self.new.binary, "-o", profile)

    def test_a_closed_pipe_leaves_nothing(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([REKINDLE, *self.carry, "-o", "-", "--json", self.dir / "json"], stdout=writer)
        os.close(writer)
        self.assertEqual((done.returncode, os.listdir(self.dir)), (-signal.SIGPIPE, []))

    def test_termination_leaves_nothing(self):
        os.mkfifo(self.dir / "unread")
        with subprocess.Popen([REKINDLE, *self.carry, "-o", "out", "--json", "unread"], cwd=self.dir) as child:
            while len(os.listdir(self.dir)) < 2 and child.poll() is None:
                time.sleep(0.01)
            child.terminate()
        self.assertEqual((child.returncode, os.listdir(self.dir)), (-signal.SIGTERM, ["unread"]))

    def test_swapped_sources_without_checksums(self):
        self.assertNotIn("warning", rekindle(*self.carry, "-o", "-").stderr)
        done = rekindle("carry", self.profile, *carry_flags(self.old, self.new, sources=False),
                        "--old-src", self.new.src, "--new-src", self.old.src, "-o", "-")
        self.assertRegex(done.stderr, r"1 source file changed since .*old/app was compiled: .*app\.c;")

    def test_a_library_that_perf_names_with_its_version(self):
        library = self.dir / "libwork.so"
        run("gcc", "-O2", "-g", "-shared", "-fPIC", self.old.src / "app.c", "-o", library)
        work = int(re.search(r"(\w+) T work", run("nm", library).stdout)[1], 16)
        for name in "libwork.so.1.2", "libwork.so (deleted)":
            text = (f"7 PERF_RECORD_MMAP2 7/7: [0x70000(0x9000) @ 0 fe:00 1 0]: r-xp /lib/{name}\n"
                    + f"7 cpu-clock: {0x70000 + work:x}\n" * 200)
            done = rekindle("convert", "-", "--binary", library, "-o", "-", input=text)
            self.assertIn(" work ", done.stdout)


if __name__ == "__main__":
    unittest.main()
