"""Raw recordings: made with no symbols, added up with no binary, and read wherever their builds are found."""
import functools
import gzip
import http.server
import json
import os
import random
import re
import shutil
import subprocess
import threading
import time
import unittest
from collections import Counter

from support import BOLTS, REKINDLE, ROOT, SharedCase, function_name, read_fdata, rekindle, run

LIBRARY = """volatile unsigned sink;
__attribute__((noipa)) static void rare(int i) { sink ^= i; }
void in_library(int n) { for (int i = 0; i < n; i++) if (i % 5) sink += i; else rare(i); }
"""
MAIN = """#include <stdio.h>
#include <stdlib.h>
#include <time.h>
void in_library(int);
volatile unsigned total;
__attribute__((noipa)) void in_program(int n) { for (int i = 0; i < n; i++) if (i % 3) total += i; else total ^= n; }
int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    while (clock() < atol(argv[1]) * 1000)
        for (int i = 0; i < 300; i++) { in_program(200); in_library(100); }
}
"""
FAST = ("--frequency", 1000)
STORED = ROOT / "tests/fixtures/raw"


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def functions(counts):
    return {function_name(key[0]) for key in counts} & {"in_program", "in_library"}


class Raw(SharedCase):
    @classmethod
    def build(cls, folder, main=MAIN, flags=("-g",)):
        folder.mkdir()
        (folder / "main.c").write_text(main)
        (folder / "library.c").write_text(LIBRARY)
        run("gcc", "-O2", *flags, "-shared", "-fPIC", "-Wl,-q,-soname,libwork.so.1", "library.c", "-o", "libwork.so.1", cwd=folder)
        run("gcc", "-O2", *flags, "main.c", "libwork.so.1", "-Wl,-q,-rpath,$ORIGIN", "-o", "app", cwd=folder)
        return folder

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.built, cls.host = cls.build(cls.shared / "built"), cls.shared / "host"
        cls.host.mkdir()
        for name in "app", "libwork.so.1":
            run("strip", cls.built / name, "-o", cls.host / name)
        cls.raw = cls.shared / "live.raw"
        rekindle("record", "--format", "raw", *FAST, "-o", cls.raw, "--", cls.host / "app", 200)

    def convert(self, profile, *flags, **options):
        rekindle("convert", profile, *flags, "-o", self.dir / "out.fdata", **options)
        return read_fdata(self.dir / "out.fdata")

    def refusal(self, profile, *flags, **options):
        return rekindle("convert", profile, *flags, "-o", self.dir / "none", status=1, **options).stderr

    def modules(self, profile):
        shown = json.loads(rekindle("show", profile, "--json", "-").stdout)
        return {module["build_id"]: module for module in shown["modules"]}

    def test_every_module_is_found_by_its_build_id(self):
        modules = self.modules(self.raw)
        self.assertEqual([modules[build_id(self.built / name)]["name"] for name in ("app", "libwork.so.1")], ["app", "libwork.so.1"])
        program = self.convert(self.raw, "--binary", self.built / "app")
        library = self.convert(self.raw, "--binary", self.built / "libwork.so.1")
        self.assertEqual((functions(program), functions(library)), ({"in_program"}, {"in_library"}))
        # Names mislead here, and the debug files lie apart.
        store = self.dir / "store"
        (store / "deep/er").mkdir(parents=True)
        for name, other in ("app", "libwork.so.1"), ("libwork.so.1", "app"):
            shutil.copy(self.host / name, store / "deep" / other)
            run("objcopy", "--only-keep-debug", self.built / name, store / "deep/er" / f"{len(name)}.symbols")
        (store / "loop").symlink_to(store)
        (store / "cut").write_bytes((self.host / "app").read_bytes()[:999])
        os.mkfifo(store / "pipe")
        for flags in ("--binary", store), ("--debug-dir", store), ("--binary", self.host, "--debug-dir", store / "deep/er"):
            self.assertEqual(self.convert(self.raw, *flags, "--module", "app"), program)
            self.assertEqual(self.convert(self.raw, *flags, "--module", "libwork.so"), library)
        self.assertEqual(self.convert(self.raw, "--debug-dir", store), program)
        self.assertIn("holds no code", self.refusal(self.raw, "--debug-dir", store / "deep/er"))
        self.assertIn("in_program", rekindle("merge", self.raw, self.raw, "--binary", store, "--format", "llvm-sample", "-o", "-").stdout)
        done = rekindle("check", self.raw, "--debug-dir", store, "--new", self.built / "app", "--json", "-")
        self.assertEqual(json.loads(done.stdout)["carried_percent"], 100)

    def test_the_same_counts_as_symbolized_at_once(self):
        # Without debug information this format fails, and then both are kept of the one run.
        for number, (mode, flags) in enumerate([("bursts", ()), ("samples", ()), ("bursts", ("-Wl,--build-id=none",))]):
            bare, out = self.build(self.dir / f"bare{number}", flags=flags), self.dir / f"out{number}"
            done = rekindle("record", "--mode", mode, "--format", "llvm-sample", *FAST, "-o", out, "--",
                            "sh", "-c", "./app 150", cwd=bare, status=1)
            if "forbidden" in done.stderr:
                continue
            self.assertIn(f"kept raw in {out}.kept1", done.stderr)
            shutil.copy(bare / "app", self.dir / "renamed")
            at_once = self.convert(f"{out}.partial.fdata", "--binary", bare / "app")
            self.assertEqual(functions(at_once), {"in_program"})
            self.assertEqual(self.convert(f"{out}.kept1", "--binary", self.dir / "renamed"), at_once)

    def test_another_build_is_refused_by_name(self):
        other = self.build(self.dir / "other", MAIN.replace("200", "201"))
        said = self.refusal(self.raw, "--binary", other / "app")
        self.assertRegex(said, f"live.raw is of another build.*{build_id(self.built / 'app')}.*{build_id(other / 'app')}")
        self.assertRegex(self.refusal(self.raw, "--binary", other, "--module", "app"), "live.raw.*app .*was not found in")

    def test_cut_and_damaged_files_are_refused_by_name(self):
        data, bad = self.raw.read_bytes(), self.dir / "bad.raw"
        rng = random.Random(1)
        spoiled = [data[:size] for size in (4, 23, 24, len(data) // 2, len(data) - 1)] + [data + data, data.replace(b"\r\n", b"\n")]
        for at in 8, 12, 16, *rng.sample(range(24, len(data)), 8):
            spoiled.append(data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1:])
        for content in spoiled:
            bad.write_bytes(content)
            self.assertRegex(rekindle("merge", self.raw, bad, "-o", self.dir / "sum", status=1).stderr,
                             r"bad\.raw: .*(cut|damaged|version|joined)")

    def test_sums_need_no_binary_and_keep_builds_apart(self):
        other, second, total = self.build(self.dir / "other", MAIN.replace("200", "201")), self.dir / "second", self.dir / "total"
        rekindle("record", "--format", "raw", *FAST, "-o", second, "--", other / "app", 100)
        rekindle("merge", self.raw, second, "-o", total)
        rekindle("merge", total, self.raw, "-o", total)
        self.assertEqual(rekindle("merge", second, "--weighted-input", f"2,{self.raw}", "-o", "-").stdout,
                         rekindle("convert", total, "--format", "raw", "-o", "-").stdout)
        once = self.convert(self.raw, "--binary", self.built / "app")
        self.assertEqual(self.convert(total, "--binary", self.built / "app"), once + once)
        self.assertEqual(self.convert(total, "--binary", other / "app"), self.convert(second, "--binary", other / "app"))
        self.assertIn("pick one with --module", self.refusal(total, "--debug-dir", other, "--debug-dir", self.built))

    def test_the_file_is_whole_while_it_grows(self):
        live, copy = self.dir / "live", self.dir / "copy"
        with subprocess.Popen([REKINDLE, "record", "--format", "raw", "--frequency", "200", "-o", live, "--", self.host / "app", "60000"],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
            try:
                totals, deadline = set(), time.monotonic() + 120
                while len(totals) < 3 and time.monotonic() < deadline:
                    time.sleep(0.3)
                    if live.exists():
                        copy.write_bytes(live.read_bytes())
                        totals.add(self.modules(copy)[build_id(self.host / "app")]["total"])
            finally:
                recorder.terminate()
        self.assertEqual(len(totals), 3)
        whole = self.convert(copy, "--binary", self.built / "app")
        # A recorder that is killed may leave the start of one more part.
        copy.write_bytes(copy.read_bytes() + b"\x28\xb5\x2f\xfd\x60")
        self.assertEqual(self.convert(copy, "--binary", self.built / "app"), whole)
        self.assertEqual(whole - self.convert(live, "--binary", self.built / "app"), Counter())

    def test_a_running_process_whose_files_are_gone(self):
        shutil.copytree(self.host, self.dir / "gone")
        with subprocess.Popen([self.dir / "gone/app", "60000"], stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                shutil.rmtree(self.dir / "gone")
                for mode in "samples", "bursts":
                    done = rekindle("record", "--format", "raw", "--mode", mode, "-p", server.pid, *FAST, "--duration", 1,
                                    "-o", self.dir / mode, status=None)
                    if "forbidden" in done.stderr:
                        continue
                    for name, function in ("app", "in_program"), ("libwork.so.1", "in_library"):
                        self.assertEqual(self.modules(self.dir / mode)[build_id(self.host / name)]["name"], name)
                        self.assertEqual(functions(self.convert(self.dir / mode, "--binary", self.built / name)), {function})
            finally:
                server.kill()

    def test_a_program_that_removes_its_files(self):
        gone = self.build(self.dir / "gone", MAIN.replace('puts("ready");', 'remove(argv[0]); remove(argv[2]);'))
        shutil.copytree(gone, self.dir / "kept")
        rekindle("record", "--format", "raw", *FAST, "-o", self.dir / "raw", "--", gone / "app", 100, gone / "libwork.so.1")
        self.assertFalse((gone / "libwork.so.1").exists())
        self.assertLessEqual({build_id(self.dir / "kept" / name) for name in ("app", "libwork.so.1")}, set(self.modules(self.dir / "raw")))

    def test_debuginfod_is_asked_only_for_what_is_missing(self):
        asked, tree = [], self.dir / "served/buildid" / build_id(self.built / "app")
        tree.mkdir(parents=True)
        shutil.copy(self.host / "app", tree / "executable")
        run("objcopy", "--only-keep-debug", self.built / "app", tree / "debuginfo")

        class Server(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                asked.append(self.path.rsplit("/", 1)[1])

        expected = self.convert(self.raw, "--binary", self.built / "app")
        with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Server, directory=self.dir / "served")) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.addCleanup(server.shutdown)
            for number, (flags, wanted) in enumerate([(("--binary", self.built / "app"), []), (("--binary", self.host / "app"), ["debuginfo"]),
                                                      ((), ["executable", "debuginfo"])]):
                asked.clear()
                env = {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1",
                       "DEBUGINFOD_CACHE_PATH": str(self.dir / f"cache{number}")}
                self.assertEqual(self.convert(self.raw, *flags, env=env), expected)
                rekindle("show", self.raw, env=env)
                self.assertEqual(asked, wanted)
            self.assertIn("through DEBUGINFOD_URLS", self.refusal(self.raw, "--module", "libwork.so", env=env))

    def test_perf_data_goes_by_build_ids_too(self):
        data = self.dir / "perf.data"
        if run("perf", "record", "-N", "-o", data, "true", status=None).returncode:
            self.skipTest("perf cannot record here")
        other = self.build(self.dir / "other", MAIN.replace("200", "201"))
        shutil.copy(self.built / "libwork.so.1", self.dir / "app")
        for flags in (), ("--buildid-mmap",):
            run("perf", "record", "-N", *flags, "-e", "cpu-clock:u", "-o", data, self.host / "app", 100)
            self.assertEqual(functions(self.convert(data, "--binary", self.dir / "app")), {"in_library"})
            self.assertIn("is of another build", self.refusal(data, "--binary", other / "app"))
            rekindle("convert", data, "--format", "raw", "-o", self.dir / "raw")
            self.assertEqual(self.convert(self.dir / "raw", "--debug-dir", self.built), self.convert(data, "--binary", self.built / "app"))

    def optimize(self, bolt, out, *flags):
        self.convert(self.raw, "--binary", self.built / "app")
        run(bolt, self.built / "app", "-data", self.dir / "out.fdata", "-o", out, "-reorder-functions=cdsort", *flags)

    def test_the_loop_through_bolt_with_stripped_output(self):
        for number, bolt in enumerate(BOLTS):
            tools = os.path.dirname(bolt)
            host, kept, only_debug = (self.dir / f"{name}{number}" for name in ("host", "kept", "debug"))
            shutil.copytree(self.host, host)
            for folder in kept, only_debug:
                folder.mkdir()
            self.optimize(bolt, kept / "app.bolt", "--enable-bat", "-reorder-blocks=ext-tsp", "-split-functions")
            run(f"{tools}/llvm-objcopy", "--only-keep-debug", kept / "app.bolt", only_debug / "app.debug")
            run(f"{tools}/llvm-strip", kept / "app.bolt", "-o", host / "app")
            # This format needs BOLT's input, so the run is kept both as fdata and raw.
            out = self.dir / f"live{number}"
            said = rekindle("record", "--debug", only_debug / "app.debug", "--format", "lld-order", *FAST, "-o", out, "--",
                            "sh", "-c", "./app 150", cwd=host, status=1).stderr
            self.assertIn("kept raw", said)
            raw, at_once = f"{out}.kept1", self.convert(f"{out}.partial.fdata", "--binary", self.built / "app")
            self.assertEqual(functions(at_once), {"in_program"})
            for flags in (("--binary", self.built / "app", "--debug-dir", kept),
                          ("--binary", host, "--module", "app", "--debug-dir", only_debug, "--debug-dir", self.built)):
                self.assertEqual(self.convert(raw, *flags), at_once)
            self.assert_bolt_accepts(self.built / "app", self.dir / "out.fdata")
            self.assertIn("stripping has removed", self.refusal(raw, "--binary", host / "app"))
            self.assertRegex(self.refusal(raw, "--binary", self.built / "app"), "BOLT made from .* not found")
            self.assertIn("BOLT's input", self.refusal(raw, "--binary", kept / "app.bolt", "--format", "pack"))
        # Another layout has the same build id.
        self.optimize(bolt, kept / "app.bolt", "--enable-bat", "-reorder-blocks=reverse")
        self.assertEqual(build_id(kept / "app.bolt"), build_id(host / "app"))
        self.assertIn("another run of BOLT", self.refusal(raw, "--binary", kept / "app.bolt"))
        self.assertIn("another run of BOLT", self.refusal(raw, "--binary", self.built / "app", "--debug-dir", kept))
        self.optimize(bolt, kept / "app.bolt")
        self.assertIn("without --enable-bat", self.refusal(raw, "--binary", kept / "app.bolt"))

    def test_perf_data_of_one_of_several_layouts(self):
        data, folder = self.dir / "perf.data", self.dir / "layouts"
        if run("perf", "record", "-N", "-o", data, "true", status=None).returncode:
            self.skipTest("perf cannot record here")
        shutil.copytree(self.built, folder)
        for name, order in ("first", "reverse"), ("second", "ext-tsp"):
            self.optimize(BOLTS[-1], folder / name, "--enable-bat", f"-reorder-blocks={order}")
        run("perf", "record", "-N", "-e", "cpu-clock:u", "-o", data, folder / "second", 100)
        rekindle("convert", data, "--binary", folder / "second", "-o", self.dir / "out.fdata")
        rekindle("merge", self.dir / "out.fdata", "--binary", folder / "app", "-o", self.dir / "expected")
        for binary in folder, folder / "app":
            self.assertEqual(rekindle("merge", data, "--binary", binary, "-o", "-").stdout.splitlines()[1:],
                             (self.dir / "expected").read_text().splitlines()[1:])

    def test_version_1(self):
        (self.dir / "app").write_bytes(gzip.decompress((STORED / "app.gz").read_bytes()))
        self.assertEqual(self.convert(STORED / "parts-v1.raw", "--debug-dir", self.dir), read_fdata(STORED / "parts-v1.fdata"))
        self.assertEqual(self.modules(STORED / "parts-v1.raw")["93ac61ec5a8eb1396f9fbd350e3169a558528a40"]["name"], "libc.so.6")
        shown = json.loads(rekindle("show", STORED / "samples-v1.raw", "--binary", self.dir / "app", "--json", "-").stdout)
        self.assertEqual(shown["functions"][0]["name"], "work")


if __name__ == "__main__":
    unittest.main()
