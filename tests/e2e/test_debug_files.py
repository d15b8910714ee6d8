"""Debug information that was compressed, moved to other files or shared by dwz."""
import http.server
import json
import os
import re
import shutil
import threading
import unittest

from support import Release, SharedCase, read_fdata, rekindle, run
from toolchains import count, exact_profile, installed

HEADER = """\
struct Tally {
    volatile long even, odd;
    __attribute__((always_inline)) void add(long n)
    {
        if (n % 3)
            odd = odd + n;
        else
            even = even ^ n;
    }
};
"""
MAIN = """\
#include "tally.h"
#include <array>
Tally tally;
__attribute__((noipa)) long rest(long n) { return n % 7; }
__attribute__((noipa)) long work(long first, long count)
{
    std::array<long, 8> seen{};
    for (long n = rest(first); n < count; n++)
        tally.add(n + seen[rest(n)]++);
    return first;
}
int main(int argc, char **) { return work(7, 900 * argc) != 7; }
"""
FILES = {"main.cc": MAIN, "tally.h": HEADER}

PART = """\
extern volatile long sink;
__attribute__((cold)) void report(long);
static __attribute__((noinline)) void step(long n) { if (n % EVERY == 0) { report(n); sink++; } sink += n; }
void NAME(void) { for (long n = 0; n < 600; n++) step(n); }
"""


class DebugFiles(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.app = Release(cls.shared / "app", FILES, "g++")
        cls.profile = exact_profile(cls.app.binary)
        cls.expected = cls.lines(cls.app.binary)

    @classmethod
    def lines(cls, binary, *flags, **options):
        done = rekindle("convert", cls.profile, "--binary", binary, *flags, "--format", "llvm-sample",
                        "-o", "-", **options)
        return done.stdout + done.stderr

    def elfutils(self):
        """Environments with the system's elfutils and with a newer one."""
        yield os.environ
        for name in "libdw.so.1", "libelf.so.1":
            (self.dir / name).symlink_to(installed(f"elfutils/lib/{name}"))
        yield {**os.environ, "LD_LIBRARY_PATH": f"{self.dir}:{installed('elfutils/lib')}"}

    def test_compressed_sections(self):
        self.assertIn("_ZN5Tally3addEl", self.expected)
        methods = "zlib", "zlib-gnu", "zstd"
        for method in methods:
            run("objcopy", f"--compress-debug-sections={method}", self.app.binary, self.dir / method)
        Release(self.dir / "split", FILES, "g++", ("-O2", "-g", "-gz", "-gsplit-dwarf"))
        (self.dir / "split").rename(self.dir / "moved")
        for env in self.elfutils():
            for name in *methods, "moved/app":
                self.assertEqual(self.lines(self.dir / name, env=env), self.expected, name)
        next((self.dir / "moved").glob("*.dwo")).unlink()
        self.assertIn(".dwo is missing", self.lines(self.dir / "moved/app", status=1))

    def test_compressed_locations_of_parameters(self):
        def located(binary):
            rekindle("instrument", binary, "--values", "-o", self.dir / "counting")
            run(self.dir / "counting", env={"REKINDLE_PROFILE": f"{binary}.values"})
            text = rekindle("show", f"{binary}.values", "--binary", binary, "--json", "-").stdout
            return re.findall(r'"located": *(\d+)', text)

        for version in "4", "5":
            plain = Release(self.dir / version, FILES, "g++", ("-O2", f"-gdwarf-{version}")).binary
            run("objcopy", "--compress-debug-sections=zstd", plain, f"{plain}.zstd")
            self.assertGreaterEqual(int(located(plain)[0]), 3)
            self.assertEqual(located(f"{plain}.zstd"), located(plain))

    def test_a_compressed_block_address_map(self):
        padding = "".join(f"long pad{i}(long n) {{ return n ? rest(n) + {i} : 0; }}\n" for i in range(60))
        clusters = []
        for method in "none", "zstd":
            build = Release(self.dir / method, {**FILES, "main.cc": MAIN + padding}, "clang++-22",
                            ("-O2", "-g", "-w", "-fbasic-block-address-map", "-fuse-ld=lld",
                             f"-Wl,--compress-sections=.llvm_bb_addr_map={method}"))
            clusters.append(rekindle("convert", count(build.binary), "--binary", build.binary,
                                     "--format", "propeller", "-o", "-").stdout)
        self.assertRegex(run("readelf", "-SW", build.binary).stdout, r"llvm_bb_addr_map.* LC ")
        self.assertIn("f main\nc0 ", clusters[0])
        self.assertEqual(clusters[0], clusters[1])

    def test_dwz(self):
        first, second, shared = self.dir / "first", self.dir / "second", self.dir / "common.debug"
        for name in "common.debug", "/usr/lib/debug/.dwz/some-package/common.debug":
            for path in first, second:
                shutil.copy(self.app.binary, path)
            run("dwz", "-m", shared, "-M", name, first, second)
            self.assertEqual(self.lines(first), self.expected)
        store = self.dir / "debug: files"
        (store / ".dwz/some-package").mkdir(parents=True)
        run("objcopy", "--compress-debug-sections", shared, store / ".dwz/some-package/common.debug")
        shutil.copy(self.app.binary, shared)
        self.assertRegex(self.lines(first, status=1), "dwz moved .*common.debug.*--debug-dir")
        run("objcopy", "--only-keep-debug", first, store / "first.debug")
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={store / 'first.debug'}", first)
        for env in self.elfutils():
            self.assertEqual(self.lines(first, "--debug-dir", store.name, cwd=self.dir, env=env), self.expected)
        done = rekindle("check", self.profile, "--old", first, "--new", self.app.binary, "--debug-dir", store,
                        "--old-src", self.app.src, "--new-src", self.app.src, "--json", "-")
        self.assertNotIn("warning", done.stderr)
        self.assertEqual(json.loads(done.stdout)["carried_percent"], 100)

    def test_an_unpacked_debug_package(self):
        """As Debian's -dbgsym packages are laid out, with a compressed debug file and dwz's shared one."""
        app, other, store = self.dir / "app", self.dir / "other", self.dir / "unpacked/usr/lib/debug"
        build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", self.app.binary).stdout)[1]
        debug, shared = store / f".build-id/{build_id[:2]}/{build_id[2:]}.debug", ".dwz/x86_64-linux-gnu/app.debug"
        for path in debug, store / shared:
            path.parent.mkdir(parents=True)
        for path in app, other:
            shutil.copy(self.app.binary, path)
        run("dwz", "-m", store / shared, "-M", f"/usr/lib/debug/{shared}", app, other)
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", app, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", app)
        for folder in store, self.dir / "unpacked":
            self.assertEqual(self.lines(app, "--debug-dir", folder), self.expected)

    def test_a_package_of_split_files(self):
        system, newer = self.elfutils()
        for compiler, version, packer in ("g++", 4, "dwp"), ("clang++-19", 5, "llvm-dwp-19"):
            app = Release(self.dir / compiler, FILES, compiler, ("-O2", f"-gdwarf-{version}", "-gsplit-dwarf")).binary
            words = ("convert", count(app), "--binary", app, "--format", "llvm-sample", "-o", "-")
            expected = rekindle(*words).stdout
            self.assertIn("_ZN5Tally3addEl", expected)
            run(packer, "-e", app, "-o", f"{app}.dwp", cwd=app.parent, timeout=60)
            for split in app.parent.glob("*.dwo"):
                split.unlink()
            self.assertEqual(rekindle(*words, env=newer).stdout, expected)
            done = rekindle(*words, env=system, status=None)
            self.assertTrue(done.stdout == expected or "libdw 0.191" in done.stderr, done.stderr)
            run("objcopy", "--only-keep-debug", app, f"{app}.debug")
            run("objcopy", "--strip-all", f"--add-gnu-debuglink={app}.debug", app)
            self.assertIn("app.debug.dwp", rekindle(*words, env=newer, status=1).stderr)
            os.rename(f"{app}.dwp", f"{app}.debug.dwp")
            self.assertEqual(rekindle(*words, env=newer).stdout, expected)

    def test_no_server_is_asked_for_a_debug_file(self):
        asked = []

        class Server(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_error(404)

        run("objcopy", "--strip-all", self.app.binary, self.dir / "stripped")
        with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.addCleanup(server.shutdown)
            for env in self.elfutils():
                env = {**env, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                       "DEBUGINFOD_CACHE_PATH": str(self.dir / "cache")}
                self.assertIn("no symbol table", self.lines(self.dir / "stripped", env=env, status=1))
        self.assertEqual(asked, [])

    def test_cold_parts_of_namesakes_in_files_of_one_name(self):
        files = {f"{name}/part.c": PART.replace("EVERY", str(every)).replace("NAME", name)
                 for name, every in (("a", 2), ("b", 3), ("c", 5))}
        files["main.c"] = ("volatile long sink; void a(void), b(void), c(void);\n"
                           "void report(long n) { sink = n; } int main(void) { a(); b(); c(); }\n")
        for linker in "bfd", "lld":
            build = Release(self.dir / linker, files, "gcc", ("-O2", "-g", f"-fuse-ld={linker}"))
            profile = exact_profile(build.binary)
            into_cold = {(source, target): n for (source, _, target, _), n in read_fdata(profile).items()
                         if source.startswith("step/") and target.startswith("step.cold")}
            self.assertEqual(into_cold, {(f"step/{i}", f"step.cold/{i}"): n
                                         for i, n in ((1, 300), (2, 200), (3, 120))})
            done = rekindle("check", profile, "--old", build.binary, "--new", build.binary, "--json", "-")
            self.assertEqual(json.loads(done.stdout)["old_fit_percent"], 100)

    def test_namesakes_that_clang_cannot_tell_apart_get_no_clusters(self):
        files = {"one.c": PART.replace("EVERY", "2").replace("NAME", "a"),
                 "two.c": PART.replace("if (n % EVERY == 0)", "").replace("NAME", "b"),
                 "main.c": "volatile long sink; void a(void), b(void);\n"
                           "void report(long n) { sink = n; } int main(void) { a(); b(); }\n"}
        for flag, entries in ("-g", 2), ("-g0", 0):
            build = Release(self.dir / flag, files, "clang-19", ("-O2", flag, "-fbasic-block-address-map"))
            clusters = rekindle("convert", count(build.binary), "--binary", build.binary,
                                "--format", "propeller", "-o", "-").stdout
            self.assertEqual((clusters.count("f step\n"), clusters.count("f main\n")), (entries, 1))


if __name__ == "__main__":
    unittest.main()
