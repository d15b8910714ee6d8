"""A folder in place of a binary: its modules are found, paired and carried in one run, and moved code is followed."""
import json
import random
import re
import shutil
import unittest
import zlib

from products import EDITED, SOURCES, Product, branches, contents
from support import ROOT, SharedCase, calls_from, function_name, read_fdata, records_from, rekindle, run

OLD = {"lib/libcodec.so.2.9.14": "encode", "lib/libstore-1.2.so": "store audit", "bin/server": "main parse"}
NEW = {"lib64/libcodec.so.16.0.1": "encode", "lib64/libstore-1.10.so": "store audit", "bin/server": "main parse"}
STORED = ROOT / "tests/fixtures/product"


def name_of(path):
    return path.rsplit("/", 1)[1]


class Products(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old, cls.new = Product(cls.shared / "old", OLD), Product(cls.shared / "new", NEW, EDITED)
        cls.counts, cls.fdata, cls.pack = cls.old.count(), cls.shared / "fdata", cls.shared / "old.rkp"
        rekindle("convert", cls.counts, "--binary", cls.old.install, "-o", cls.fdata)
        rekindle("pack", cls.fdata, "--binary", cls.old.install, "--src", cls.old.src, "-o", cls.pack)

    def carry(self, *words):
        """The folder of profiles, and the summary."""
        out = self.dir / f"out{len(list(self.dir.iterdir()))}"
        self.said = rekindle("carry", *words, "-o", out, "--json", f"{out}.json").stderr
        return out, json.loads(out.with_suffix(".json").read_text())

    def assert_follows(self, new, *given):
        """The carry gives each branch of each module the count that it really has."""
        out, summary = self.carry(*(given or [self.pack]), *new.as_new())
        rekindle("convert", new.count(), "--binary", new.install, "-o", new.dir / "fresh")
        self.assertEqual(branches(out), branches(new.dir / "fresh"))
        self.assertGreater(summary["carried_percent"], 99)
        return summary

    def test_each_module_is_carried_as_it_is_alone(self):
        out, summary = self.carry(self.fdata, *self.old.as_old(), *self.new.as_new())
        alone = {}
        for old, new in zip(OLD, NEW):
            flags = ["--new", self.new.install / new, "--new-src", self.new.src, "-o", "-"]
            text = rekindle("carry", self.fdata / f"{name_of(old)}.fdata", "--old", self.old.install / old, "--old-src", self.old.src, *flags).stdout
            self.assertEqual(rekindle("carry", self.pack, *flags).stdout, text)
            alone[f"{name_of(new)}.fdata"] = text.encode()
        self.assertEqual(contents(out), alone)
        self.assertEqual({(row["old_name"], row["name"], row["status"]) for row in summary["modules"]},
                         {(name_of(old), name_of(new), "paired") for old, new in zip(OLD, NEW)})
        self.assertAlmostEqual(sum(row["weight_percent"] for row in summary["modules"]), 100, places=2)
        self.assertRegex(self.said, r"%  libcodec.so.16.0.1 \(was libcodec.so.2.9.14\)\n")
        packs = [self.dir / f"{number}.rkp" for number in range(len(OLD))]
        for old, pack in zip(OLD, packs):
            rekindle("pack", self.pack, "--binary", self.old.install / old, "--src", self.old.src, "-o", pack)
        for given in [self.pack], [self.pack, "-j1"], packs, [self.counts, *self.old.as_old()]:
            self.assertEqual(contents(self.carry(*given, *self.new.as_new())[0]), alone)

    def test_files_are_named_as_the_recorder_names_them(self):
        named = self.dir / "named"
        named.mkdir()
        for old, name in zip(OLD, ("libcodec.so.2.fdata", "libstore-1.2.so.host1.fdata", "server.fdata")):
            shutil.copy(self.fdata / f"{name_of(old)}.fdata", named / name)
        (named / ".hidden").write_text("no profile")
        rekindle("convert", named, "--binary", self.old.install, "-o", self.dir / "once")
        self.assertEqual(contents(self.dir / "once"), contents(self.fdata))
        shutil.copy(named / "server.fdata", named / "server.host2.fdata")
        rekindle("convert", named, "--binary", self.old.install, "-o", self.dir / "twice")
        self.assertEqual(branches(self.dir / "twice"), {key: count * (1 + (key[0] == "server.fdata")) for key, count in branches(self.fdata).items()})
        (named / "server.fdata").rename(named / "perf.fdata")
        self.assertRegex(rekindle("show", named, "--binary", self.old.install, status=1).stderr, "perf.fdata does not tell which module.*server")

    def test_recordings_find_their_modules_by_build_id(self):
        # On the host the files are stripped, and lie in the folder that is packed too.
        host, recordings = self.dir / "host", [self.dir / "raw", self.dir / "pprof"]
        shutil.copytree(self.old.install, host, symlinks=True)
        run("strip", *(host / path for path in OLD))
        rekindle("record", "--format", "raw", "--frequency", 2000, "-o", recordings[0], "--", host / "bin/server", input="10000000\n")
        rekindle("convert", recordings[0], "--binary", self.old.install, "--format", "pprof", "-o", recordings[1])
        for number, file in enumerate(sorted(recordings[1].iterdir())):
            file.rename(file.with_name(str(number)))
        if not run("perf", "record", "-N", "-e", "cpu-clock:u", "-o", self.dir / "perf", host / "bin/server", input="10000000\n", status=None).returncode:
            recordings.append(self.dir / "perf")
        for recording in recordings:
            out, summary = self.carry(recording, "--old", host, "--debug-dir", self.old.install, "--old-src", self.old.src, *self.new.as_new())
            self.assertEqual({(name, function_name(source)) for name, source, _, _ in branches(out) if source in ("scan/1", "encode", "store")},
                             {("server.fdata", "scan"), ("libcodec.so.16.0.1.fdata", "encode"), ("libstore-1.10.so.fdata", "store")})
            self.assertGreater(summary["carried_percent"], 95)
            self.assertRegex(rekindle("show", recording, "--binary", self.new.install, status=1).stderr, "of another build|for no module of")
        self.assertIn("no symbol table", rekindle("show", recordings[0], "--binary", host, status=1).stderr)

    def test_namesakes_pair_by_their_folders(self):
        old = Product(self.dir / "old", {"a/mod.so.1.0": "encode", "b/mod.so.2.0": "store audit", "server": "main parse"})
        new = Product(self.dir / "new", {"x/a/mod.so.2.0": "encode", "x/b/mod.so.2.0": "store audit", "server": "main parse"})
        shutil.copy(new.program, new.install / "server.copy")
        summary = self.assert_follows(new, old.count(), *old.as_old())
        self.assertEqual([(row["old_name"], row["name"]) for row in summary["modules"]],
                         [("server", "server"), ("mod.so.1.0", "x/a/mod.so.2.0"), ("mod.so.2.0", "x/b/mod.so.2.0")])
        self.assertEqual(summary["moves"], [])
        rekindle("convert", new.dir / "fresh", "--binary", new.install, "-o", self.dir / "again")
        self.assertEqual(contents(self.dir / "again"), contents(new.dir / "fresh"))

    def test_code_is_followed_however_files_are_dealt_out(self):
        rng = random.Random(17)
        shifted = {name: "// The next release.\n" + text for name, text in SOURCES.items()}
        for number in range(4):
            homes = {unit: rng.choice(["lib/libcodec.so.3", "lib/libstore-2.so", "lib/libcore.so", "bin/server"])
                     for unit in ("parse", "encode", "store", "audit")}
            modules = {path: " ".join(unit for unit in homes if homes[unit] == path) for path in sorted(set(homes.values()))}
            modules["bin/server"] = "main " + modules.pop("bin/server", "")
            with self.subTest(modules=modules):
                self.assertTrue(self.assert_follows(Product(self.dir / f"new{number}", modules, shifted))["moves"])

    def test_modules_that_are_new_or_missing_are_named(self):
        new = Product(self.dir / "new", {"lib/libcore.so.1": "parse encode", "lib/libstore-2.so": "store audit", "bin/server": "main"})
        summary = self.assert_follows(new)
        self.assertEqual({row["name"]: row["status"] for row in summary["modules"] if row["status"] != "paired"},
                         {"libcore.so.1": "new", "libcodec.so.2.9.14": "missing"})
        self.assertEqual({(move["from"], move["to"], move["functions"]) for move in summary["moves"]},
                         {("server", "libcore.so.1", 2), ("libcodec.so.2.9.14", "libcore.so.1", 1)})
        self.assertRegex(self.said, r"libcore.so.1 \(new\)(?s:.*)libcodec.so.2.9.14 \(missing")
        text = rekindle("explain", self.pack, *new.as_new(), "--function", "scan").stdout
        self.assertRegex(text, r"\AIn libcore.so.1\nscan came from server.\n")
        self.assertNotIn("In server", text)
        self.assertIn("no function 'none'", rekindle("explain", self.pack, *new.as_new(), "--function", "none", status=1).stderr)
        # What went with a module is lost, and fails the one gate.
        (new.install / "lib/libcore.so.1").unlink()
        done = rekindle("check", self.pack, *new.as_new(), "--min-carried", 90, "--html", self.dir / "page", status=3)
        self.assertRegex(done.stdout, r"0.0% +0.0%  libcodec.so.2.9.14 \(missing(?s:.*)%  encode in libcodec.so.2.9.14")
        page = json.loads(re.search(r'id="data">(.*?)</script>', (self.dir / "page").read_text())[1])
        self.assertEqual(len(page["summary"]["modules"]), 3)
        evict = next(function for function in page["functions"] if function["name"] == "evict")
        self.assertEqual((evict["module"], evict["new_file"]), ("libstore-2.so", "store.c"))

    def test_a_program_is_split_into_libraries_and_joined_again(self):
        whole = Product(self.dir / "whole", {"server": "main parse encode store audit"})
        self.assert_follows(Product(self.dir / "split", OLD), whole.count(), "--old", whole.program, "--old-src", whole.src)
        self.assert_follows(Product(self.dir / "joined", {"server": "main parse encode store audit"}))

    def test_moved_code_that_is_inlined_on_one_side(self):
        inlined = {**SOURCES, "main.c": SOURCES["main.c"].replace('#include "all.h"', '#include "all.h"\n#include "encode.c"'),
                   "all.h": "#pragma once\n" + SOURCES["all.h"].replace("encode(unsigned), ", "") + "static inline unsigned encode(unsigned);\n"}
        together = Product(self.dir / "together", {"lib/libstore-1.2.so": "store audit", "bin/server": "main parse"}, inlined)
        self.assertNotIn("encode", run("nm", together.program).stdout)
        apart = Product(self.dir / "apart", OLD)
        rekindle("convert", together.count(), "--binary", together.install, "-o", self.dir / "together.fdata")
        for given, new, fresh in ([self.pack], together, self.dir / "together.fdata"), ([self.dir / "together.fdata", *together.as_old()], apart, self.fdata):
            out, summary = self.carry(*given, *new.as_new())
            self.assertEqual([move["functions"] for move in summary["moves"]], [1])
            self.assertGreater(summary["carried_percent"], 95)
            carried, true = branches(out), branches(fresh)
            self.assertGreater((carried & true).total(), 0.97 * (carried | true).total())

    def test_a_function_that_is_renamed_goes_with_its_file(self):
        renamed = {name: re.sub(r"\bparse\b", "lex_request", text).replace("scan(", "skip_blanks(") for name, text in SOURCES.items()}
        new = Product(self.dir / "new", {"libcodec.so.3": "encode parse", "libstore-2.so": "store audit", "server": "main"}, renamed)
        counts = read_fdata(self.carry(self.pack, *new.as_new())[0] / "libcodec.so.3.fdata")
        self.assertEqual(calls_from(counts, "lex_request"), {"skip_blanks": 1875})

    def test_a_callee_that_is_now_in_both_modules_shares_its_runs(self):
        sources = {**SOURCES, "all.h": SOURCES["all.h"].replace(", audit(unsigned);", '; __attribute__((visibility("hidden"))) unsigned audit(unsigned);'),
                   "parse.c": SOURCES["parse.c"].replace("digits += 5", "digits += audit(request)")}
        old = Product(self.dir / "old", {"libstore.so": "store encode", "server": "main parse audit"}, sources)
        new = Product(self.dir / "new", {"libstore.so": "store encode parse audit", "server": "main audit"}, sources)
        out, _ = self.carry(old.count(), *old.as_old(), *new.as_new())
        counts = read_fdata(out / "libstore.so.fdata")
        self.assertEqual(calls_from(counts, "parse")["audit"], 125)
        # No guess would come near the loop's trips.
        rekindle("convert", new.count(), "--binary", new.install, "-o", self.dir / "fresh")
        trips = [max(records_from(read_fdata(folder / "libstore.so.fdata"), "audit").values()) for folder in (out, self.dir / "fresh")]
        self.assertAlmostEqual(trips[0] / trips[1], 1, delta=0.25)

    def test_a_library_without_symbols_is_left_out_only_if_it_hardly_ran(self):
        host = self.dir / "host"
        shutil.copytree(self.old.install, host, symlinks=True)
        run("strip", host / "lib/libcodec.so.2.9.14")
        lines = []
        for path, function in ("bin/server", "scan"), ("lib/libcodec.so.2.9.14", "encode"):
            build = re.search(r"Build ID: (\w+)", run("readelf", "-n", host / path).stdout)[1]
            lines.append(f"S {build}:" + re.search(rf"(\w+) . {function}\n", run("nm", self.old.install / path).stdout)[1])
        for samples, status in (5, 0), (50, 1):
            (self.dir / "samples").write_text(f"{lines[0]} 1000\n{lines[1]} {samples}\n")
            said = rekindle("pack", self.dir / "samples", "--binary", host, "-o", self.dir / "pack", status=status).stderr
            self.assertRegex(said, "libcodec.so.2.9.14: no symbol table")
            self.assertEqual("is left out" in said, not status)

    def test_a_namesake_in_a_module_that_never_ran_gets_nothing(self):
        modules = {"lib/libcodec.so.2": "encode", "lib/libstore.so": "store audit", "lib/libspare.so": "encode", "bin/server": "main parse"}
        old = Product(self.dir / "old", modules)
        new = Product(self.dir / "new", {path: units for path, units in modules.items() if "codec" not in path})
        shutil.copytree(self.fdata, self.dir / "fdata")
        out, summary = self.carry(self.dir / "fdata", *old.as_old(), *new.as_new())
        self.assertEqual((sorted(contents(out)), summary["moves"]), (["libstore.so.fdata", "server.fdata"], []))
        self.assertIn("1 more had no counts", self.said)

    def test_hints_go_to_their_modules(self):
        grown = {**SOURCES, "store.c": SOURCES["store.c"].replace("    table[key", """    if (key % 17 > 0)
        for (unsigned slot = 0; slot < key % 9; slot++)
            table[slot] += evictions;
    table[key""")}
        grown["extra.c"] = SOURCES["audit.c"].replace("audit", "extra").replace("40", "70")
        grown["main.c"] = "unsigned extra(unsigned);\n" + SOURCES["main.c"].replace("sum += serve(i)", "sum += serve(i) + extra(i)")
        new = Product(self.dir / "new", {"lib/libextra.so": "extra", **NEW}, grown)
        hints = new.count(300)
        out, summary = self.carry(self.pack, *new.as_new(), "--hint", hints)
        self.assertEqual({hint["module"] for hint in summary["hints"]}, set(map(name_of, NEW)))
        self.assertGreater(summary["output_percent"]["hinted"], 5)
        self.assertEqual(read_fdata(out / "libextra.so.fdata")["[unknown]", 0, "extra", 0], 300)
        alone = rekindle("carry", self.pack, "--new", new.install / "lib64/libstore-1.10.so", "--new-src", new.src,
                         "--hint", next(hints.glob("*libstore*")), "-o", "-").stdout
        self.assertEqual((out / "libstore-1.10.so.fdata").read_text(), alone)
        self.assertRegex(rekindle("check", self.pack, *new.as_new(), "--hint", self.counts, status=1).stderr, "a hint must be a profile of the new build")

    def test_the_folder_is_written_whole_or_not_at_all(self):
        out = self.dir / "out"
        words = ["carry", self.pack, *self.new.as_new(), "-o", out]
        shutil.copytree(self.new.install, self.dir / "bare", symlinks=True)
        run("strip", self.dir / "bare/lib64/libstore-1.10.so")
        self.assertIn("libstore-1.10.so", rekindle("carry", self.pack, "--new", self.dir / "bare", "-o", out, status=1).stderr)
        self.assertFalse(out.exists())
        (out / "libstore-1.10.so.fdata").mkdir(parents=True)
        before = {"server.fdata": b"earlier", "notes": b"mine"}
        for name, data in before.items():
            (out / name).write_bytes(data)
        rekindle(*words, status=1)
        self.assertEqual(contents(out), before)
        (out / "libstore-1.10.so.fdata").rmdir()
        rekindle(*words, "--format", "lld-order", "--json", out / "summary.json")
        self.assertEqual(set(contents(out)), {*before, "summary.json", *(f"{name_of(path)}.lld-order" for path in NEW)})
        shutil.copytree(self.fdata, self.dir / "fdata")
        self.assertIn("is an input", rekindle("carry", self.dir / "fdata", *self.old.as_old(), *self.new.as_new(), "-o", self.dir / "fdata", status=2).stderr)
        self.assertEqual(contents(self.dir / "fdata"), contents(self.fdata))
        for path in "-", out / "notes":
            self.assertIn("-o takes a folder", rekindle(*words[:-1], path, status=2).stderr)

    def test_a_carry_may_give_the_next_pack(self):
        rekindle("carry", self.pack, *self.new.as_new(), "--format", "pack", "-o", self.dir / "next.rkp")
        rekindle("convert", self.dir / "next.rkp", "--binary", self.new.install, "-o", self.dir / "unpacked")
        self.assertEqual(branches(self.dir / "unpacked"), branches(self.carry(self.pack, *self.new.as_new())[0]))

    def test_a_compilers_profile_needs_no_new_build(self):
        words = ["carry", self.pack, "--new-src", self.new.src, "--format", "llvm-sample", "-o", "-"]
        self.assertIn("pick one module with --module", rekindle(*words, status=2).stderr)
        self.assertRegex(rekindle(*words, "--module", "libcodec.so").stdout, r"\Aencode:\d+:500\n")
        for_gcc = rekindle("carry", self.pack, "--new-src", self.new.src, "--module", "libcodec.so", "--format", "gcc-afdo",
                           "-o", self.dir / "afdo")
        self.assertNotIn("--compiler-version", for_gcc.stderr)

    def test_show_has_each_module(self):
        for given in [self.pack], [self.fdata, "--binary", self.old.install], [self.counts, "--binary", self.old.install]:
            shown = json.loads(rekindle("show", *given, "--json", "-", "--html", self.dir / "page").stdout)
            self.assertEqual({module["name"]: module["functions"][0]["name"] for module in shown["modules"]},
                             {"server": "scan", "libcodec.so.2.9.14": "encode", "libstore-1.2.so": "store"})
            self.assertEqual(shown["total"], sum(module["total"] for module in shown["modules"]))
            self.assertRegex((self.dir / "page").read_text(), "<h2>libcodec.so.2.9.14</h2>(?s:.*)encode")
            self.assertEqual(re.findall(r"Module  +(\S+)", rekindle("show", *given, "--function", "evict").stdout), ["libstore-1.2.so"])
            self.assertEqual(re.findall(r"Module  +(\S+)", rekindle("show", *given, "--module", "libcodec.so").stdout), ["libcodec.so.2.9.14"])
            rekindle("show", *given, "--function", "none", status=1)

    def test_version_2_of_packs(self):
        shown = json.loads(rekindle("show", STORED / "product-v2.rkp", "--json", "-").stdout)
        self.assertEqual({module["name"]: module["total"] for module in shown["modules"]}, json.loads((STORED / "totals.json").read_text()))
        self.assertGreater(self.carry(STORED / "product-v2.rkp", *self.new.as_new())[1]["carried_percent"], 90)
        data = self.pack.read_bytes()[:-4]
        self.assertEqual(data[8:16], b"\2\0\0\0MODL")
        second = data.index(b"MODL", 16)
        for spoiled in data[:12], data[:20], data[:second + 30], data[:12] + data[data.index(b"META"):], data[:8] + b"\1" + data[9:]:
            (self.dir / "bad").write_bytes(spoiled + zlib.crc32(spoiled).to_bytes(4, "little"))
            self.assertRegex(rekindle("show", self.dir / "bad", status=1).stderr, "bad: .*(make the pack again|newer rekindle)")


if __name__ == "__main__":
    unittest.main()
