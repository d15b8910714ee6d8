"""Our files in the real pprof and callgrind_annotate, theirs in rekindle, and the page of `show`."""
import contextlib
import gzip
import html
import json
import os
import re
import signal
import socket
import subprocess
import time
import unittest
import urllib.error
import urllib.request

from support import Release, SharedCase, rekindle, run
from toolchains import count

HEADER = """static inline __attribute__((always_inline)) long mix(long n)
{
    return n * n % 7;
}
"""
MAIN = """#include "mix.h"
#include <stdlib.h>
volatile long sink; // <b>
__attribute__((noipa)) void leaf(long n)
{
    sink += mix(n); /* </pre><script> */
}
__attribute__((noipa)) void pong(long n);
__attribute__((noipa)) void ping(long n) { leaf(n); if (n) pong(n - 1); sink++; }
__attribute__((noipa)) void pong(long n) { ping(n); sink++; }
int main(int argc, char **argv)
{
    for (long n = argc > 1 ? atol(argv[1]) : 1000; n--;)
        leaf(n);
    ping(9);
}
"""
GO = """package main
import ("os"; "runtime/pprof")
var sink int
//go:noinline
func work() { for i := 0; i < 150000000; i++ { if i%3 == 0 { sink += i } } }
func main() {
    cpu, _ := os.Create("cpu.pb.gz")
    pprof.StartCPUProfile(cpu)
    work()
    pprof.StopCPUProfile()
    heap, _ := os.Create("heap.pb.gz")
    pprof.WriteHeapProfile(heap)
}
"""


def fetch(address):
    """From a server that may not be listening yet."""
    for _ in range(600):
        with contextlib.suppress(urllib.error.URLError):
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                return page.read().decode()
        time.sleep(0.1)
    raise AssertionError(f"{address} does not answer")


def varint(value):
    value &= (1 << 64) - 1
    return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])


def message(*fields):
    """A protocol buffer of (number, integer or bytes) pairs."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int) else
                    varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)


class Viewers(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.app = Release(cls.shared / "app", {"main.c": MAIN, "mix.h": HEADER})
        cls.counts = count(cls.app.binary)
        cls.shown = cls.show(cls.counts, "--binary", cls.app.binary)
        cls.totals = {function["name"]: function["total"] for function in cls.shown["functions"]}
        cls.env = {**os.environ, "HOME": str(cls.shared), "GOCACHE": str(cls.shared / "cache"), "GOFLAGS": "", "CGO_ENABLED": "0"}

    @staticmethod
    def show(*words):
        return json.loads(rekindle("show", *words, "--topn", 100, "--json", "-").stdout)

    def pprof(self, *words, **options):
        return run("go", "tool", "pprof", *words, env=self.env, **options).stdout

    def written(self, name):
        rekindle("convert", self.counts, "--binary", self.app.binary, "--format", name, "-o", self.dir / name)
        return self.dir / name

    def top(self, *words):
        text = self.pprof("-top", "-nodefraction=0", *words)
        return {name: (int(flat), int(cumulative)) for flat, cumulative, name in
                re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(\S+)", text, re.M)}

    def test_pprof_gives_our_totals_with_inlined_frames_and_lines(self):
        path = self.written("pprof")
        self.assertEqual({name: flat for name, (flat, _) in self.top("-noinlines", path).items()}, self.totals)
        top = self.top(path)
        self.assertGreater(top["mix"][0], 1010)
        self.assertEqual(top["leaf"], (self.totals["leaf"] - top["mix"][0], self.totals["leaf"]))
        self.assertRegex(self.pprof("-list", "mix", path), rf"{top['mix'][0]} +3: +return n \* n % 7;")
        calls = self.top("-sample_index=calls", path)
        self.assertEqual([calls[name][0] for name in ("leaf", "ping", "pong")], [1010, 10, 9])
        self.assertRegex(self.pprof("-dot", "-sample_index=calls", path), r'tooltip="main -> leaf \(1000\)"')

    def test_pprofs_web_view(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        with subprocess.Popen(["go", "tool", "pprof", f"-http=127.0.0.1:{port}", "-no_browser", self.written("pprof")], env=self.env,
                              stderr=subprocess.PIPE, text=True, start_new_session=True) as server:
            try:
                self.assertTrue(any("Serving" in line for line in server.stderr))
                pages = {view: fetch(f"http://127.0.0.1:{port}/ui/{view}") for view in ("flamegraph", "source?f=leaf")}
            finally:
                os.killpg(server.pid, signal.SIGKILL)
        self.assertIn("mix", pages["flamegraph"])
        self.assertIn("sink += mix(n);", pages["source?f=leaf"])

    def test_callgrind_annotate_gives_our_totals(self):
        def annotate(*flags):
            done = run("callgrind_annotate", "--threshold=100", *flags, path, cwd=self.app.src)
            self.assertEqual(done.stderr, "")
            return done.stdout.replace(",", "")

        def by_function(text):
            sums = {}
            for cost, name in re.findall(r"^ *(\d+) \([ \d.]+%\) +\S+:(\w+)", text, re.M):
                sums[name] = sums.get(name, 0) + int(cost)
            return sums

        path = self.written("callgrind")
        text = annotate("--auto=no")
        self.assertRegex(text, rf"\b{self.shown['total']} \(100.0%\) +PROGRAM TOTALS")
        self.assertEqual(by_function(text), self.totals)
        self.assertRegex(annotate("--auto=yes"), r"\d+ \([ \d.]+%\) +return n \* n % 7;")
        # main is charged with all that it calls, through the circle of ping and pong too.
        self.assertEqual(by_function(annotate("--auto=no", "--inclusive=yes"))["main"],
                         sum(self.totals[name] for name in ("main", "leaf", "ping", "pong")))

    def assert_read_whole(self, profile, binary, hottest):
        """Gives as many samples as pprof does, and finds them in the right function."""
        samples = sum(flat for flat, _ in self.top("-sample_index=samples", profile).values())
        self.assertEqual(self.show(profile)["total"], samples)
        shown = self.show(profile, "--binary", binary)
        self.assertEqual(shown["fit_percent"], 100)
        self.assertEqual(shown["functions"][0]["name"], hottest)

    def test_a_profile_from_gperftools(self):
        library = run("gcc", "-print-file-name=libprofiler.so").stdout.strip()
        profiled = Release(self.dir / "app", {"main.c": MAIN, "mix.h": HEADER}, flags=("-O2", "-g", "-Wl,--no-as-needed", library))
        run(profiled.binary, 100000000, env={"CPUPROFILE": str(self.dir / "legacy"), "CPUPROFILE_FREQUENCY": "1000"})
        self.pprof("-proto", "-output", self.dir / "cpu.pb.gz", profiled.binary, self.dir / "legacy")
        self.assert_read_whole(self.dir / "cpu.pb.gz", profiled.binary, "leaf")

    def test_a_profile_from_go(self):
        (self.dir / "main.go").write_text(GO)
        run("go", "build", "-ldflags=-B 0x0123456789abcdef", "-o", "app", "main.go", cwd=self.dir, env=self.env)
        run("./app", cwd=self.dir)
        self.pprof("-proto", "-output", "again.pb.gz", "cpu.pb.gz", cwd=self.dir)
        for name in "cpu.pb.gz", "again.pb.gz":
            self.assert_read_whole(self.dir / name, self.dir / "app", "main.work")
        self.assertIn("not CPU time", rekindle("show", self.dir / "heap.pb.gz", status=1).stderr)

    def fleet_profile(self, address, mapping, build_id, value=30_000_000):
        """As a fleet profiler stores one: time in place of samples, and no names."""
        strings = [b"", b"cpu", b"nanoseconds", b"/srv/renamed", build_id.encode()]
        return message((1, message((1, 1), (2, 2))), (2, message((1, 70), (2, value))), (3, message((1, 9), *mapping, (5, 3), (6, 4))),
                       (4, message((1, 70), (2, 9), (3, address))), *((6, text) for text in strings), (12, 10_000_000))

    def test_addresses_with_build_ids(self):
        binary, path = self.app.binary, self.dir / "fleet"
        build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]
        pong = int(re.search(r"(\w+) T pong", run("nm", binary).stdout)[1], 16)
        loaded = ((2, 0x7f0000001000), (3, 0x7f0000002000), (4, 0x1000))
        for address in 0x7f0000000000 + pong, pong:
            path.write_bytes(self.fleet_profile(address, loaded, build_id.upper()))
            self.assertEqual(self.show(path)["total"], 3)
            self.assertEqual([function["name"] for function in self.show(path, "--debug-dir", self.app.src)["functions"]], ["pong"])
        good = self.fleet_profile(pong, loaded, build_id)
        for content, said in ((self.fleet_profile(pong, loaded, "abcd"), "no counts for"), (self.fleet_profile(0, loaded, build_id), "no addresses"),
                              (self.fleet_profile(pong, loaded, build_id, -1), "negative"), (good[:-20], "cut or damaged"),
                              (gzip.compress(good)[:-9], "cut short")):
            path.write_bytes(content)
            self.assertRegex(rekindle("show", path, "--binary", binary, status=1).stderr, f"fleet.*{said}")

    def test_the_page_of_every_profile(self):
        binary, page = ("--binary", self.app.binary), self.dir / "page.html"
        rekindle("record", "--format", "raw", "--frequency", 1000, "-o", self.dir / "raw", "--", self.app.binary, 30000000)
        rekindle("pack", self.counts, *binary, "--src", self.app.src, "-o", self.dir / "pack")
        source = r'--warmth:1.00"> +1010 +6 +sink \+= mix\(n\); /\* </pre><script> \*/'
        for words, expected in (((self.dir / "pack",), source), ((self.counts, *binary, "--src", self.app.src), source),
                                ((self.written("fdata"),), r" 1000  main\+0x\w+ -> leaf\+0x0"),
                                ((self.written("llvm-sample"),), "inlined mix"), ((self.dir / "raw",), r"app \(build id"),
                                ((self.written("pprof"), *binary), r"mix\.h")):
            printed = rekindle("show", *words, "--html", page).stdout
            self.assertEqual(printed, rekindle("show", *words).stdout)
            self.assertNotIn("<script", page.read_text())
            self.assertRegex(html.unescape(page.read_text()), expected)


if __name__ == "__main__":
    unittest.main()
