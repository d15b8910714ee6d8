"""Carries between x86-64 and AArch64, and gives an AArch64 binary to each command."""
import json
import os
import unittest

import edits
import gcc_builds
import llvm_builds
from arm import GCC, QEMU, TARGET, ArmRelease
from compilers import read_afdo, read_text
from support import (EVERY_EDGE, ROOT, Case, Release, SharedCase, calls_from, carry_flags, read_fdata, records_from,
                     rekindle, run)

FLAGS = ["-O2", "-g", "-I."]
MAIN = """
int main(void)
{
	for (int i = 0; i < 1000; i++)
		work(i, i * 7 % 10, i % 5);
	return 0;
}
"""


def program(body):
    return {"app.h": edits.HEADER, "markers.c": edits.MARKERS,
            "main.c": f'#include "app.h"\nKEEP void work(int i, int tenth, int fifth)\n{{\n{body}\n\tsink = 0;\n}}\n{MAIN}'}


class Differences(Case):
    def both_ways(self, body, compiler="gcc", x86_flags=(), arm_flags=()):
        """For each direction, the new release, the carried counts of `work`, and the fresh ones."""
        x86 = Release(self.dir / compiler / "x86", program(body), compiler, [*FLAGS, *x86_flags])
        self.arm = ArmRelease(self.dir / compiler / "arm", program(body), compiler, [*FLAGS, *arm_flags])
        profiles = {release: release.profile(flags=EVERY_EDGE) for release in (x86, self.arm)}
        for old, new in (x86, self.arm), (self.arm, x86):
            rekindle("carry", profiles[old], *carry_flags(old, new), "-o", self.dir / "out")
            yield new, records_from(read_fdata(self.dir / "out"), "work"), records_from(read_fdata(profiles[new]), "work")

    def arm_code(self):
        return run("aarch64-linux-gnu-objdump", "--disassemble=work", self.arm.binary).stdout

    def test_a_select_leaves_the_shares_around_it_alone(self):
        body = """
	int size = i;
	if (tenth < 2)
		size = fifth * 3;
	if (size % 7 == 0)
		hit(size);
	else
		miss(size);"""
        for new, carried, fresh in self.both_ways(body, x86_flags=["-fno-if-conversion", "-fno-if-conversion2"]):
            self.assertIn("csel", self.arm_code())
            self.assertEqual(calls_from(carried, "work"), calls_from(fresh, "work"))
            if new is self.arm:
                self.assertEqual(carried, fresh)

    def test_two_branches_that_became_one_chained_comparison(self):
        for condition in "tenth < 3 && fifth != 2", "tenth == 9 || i > 899":
            body = f"\tif ({condition})\n\t\thit(i);"
            for new, carried, fresh in self.both_ways(body, x86_flags=["--param=logical-op-non-short-circuit=0"]):
                self.assertRegex(self.arm_code(), r"ccmp")
                self.assertEqual(calls_from(carried, "work"), calls_from(fresh, "work"))
                if new is self.arm:
                    self.assertEqual(carried, fresh)

    def test_a_table_that_became_a_tree_of_comparisons(self):
        body = """
	volatile int kind = tenth < 6 ? 4 : tenth + i / 10 % 2;
	switch (kind) {
	case 4: hit(i); break;
	case 5: never(i); break;
	case 6: extra(i); break;
	case 7: miss(i); break;
	case 8: rare(i); break;
	case 9: sink = 7; break;
	case 10: sink ^= 3; break;
	}"""
        for new, carried, fresh in self.both_ways(body, "clang-19"):
            self.assertNotRegex(self.arm_code(), r"\tbr\t")
            self.assertEqual(calls_from(carried, "work"), calls_from(fresh, "work"))
            if new is self.arm:
                self.assertEqual(carried, fresh)

    def test_code_for_one_machine_is_new_on_the_other(self):
        body = """
	if (tenth < 3) {
#ifdef __aarch64__
		extra(i);
#else
		rare(i);
		if (fifth == 1)
			never(i);
#endif
		hit(i);
	}"""
        for new, carried, _ in self.both_ways(body):
            calls = calls_from(carried, "work")
            self.assertLessEqual(calls.pop("never", 0), 300)
            self.assertEqual(calls, {"extra" if new is self.arm else "rare": 300, "hit": 300})


class Commands(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = [*FLAGS, "-fdebug-info-for-profiling", "-ffunction-sections", "-fuse-ld=lld-19"]
        cls.x86 = Release(cls.shared / "x86", edits.OLD, "clang-19", flags)
        cls.arm = ArmRelease(cls.shared / "arm", edits.OLD, "clang-19", flags)
        cls.new = ArmRelease(cls.shared / "new", edits.NEW, "clang-19", flags)
        cls.x86_profile, cls.profile = cls.x86.profile(flags=EVERY_EDGE), cls.arm.profile(flags=EVERY_EDGE)
        cls.onto = ["--new", cls.new.binary, "--new-src", cls.new.src]

    def assert_carried(self, path):
        counts = read_fdata(path)
        self.assertEqual(calls_from(counts, "unchanged"), {"hit": 334, "miss": 666})
        self.assertEqual(calls_from(counts, "count_ballots"), {"hit": 250, "miss": 750})

    def pack(self, release, profile):
        path = self.dir / f"{release.src.name}.rkp"
        rekindle("pack", profile, "--binary", release.binary, "--src", release.src, "-o", path)
        return path

    def test_a_pack_of_either_machine_stands_for_its_build(self):
        for old, profile in (self.x86, self.x86_profile), (self.arm, self.profile):
            rekindle("carry", self.pack(old, profile), *self.onto, "-o", self.dir / "packed")
            rekindle("carry", profile, *carry_flags(old, self.new), "-o", self.dir / "direct")
            self.assertEqual((self.dir / "packed").read_bytes(), (self.dir / "direct").read_bytes())
            self.assert_carried(self.dir / "packed")

    def test_packs_of_both_machines_merge(self):
        rekindle("merge", self.pack(self.x86, self.x86_profile), self.pack(self.arm, self.profile), *self.onto,
                 "-o", self.dir / "sum")
        self.assertEqual(calls_from(read_fdata(self.dir / "sum"), "unchanged"), {"hit": 668, "miss": 1332})

    def test_a_stored_pack_of_aarch64_opens(self):
        stored = ROOT / "tests/fixtures/pack-v1-aarch64.rkp"
        for kind in Release, ArmRelease:
            new = kind(self.dir / kind.__name__, edits.NEW, flags=FLAGS)
            rekindle("carry", stored, "--new", new.binary, "--new-src", new.src, "-o", self.dir / "out")
            self.assert_carried(self.dir / "out")

    def test_a_pack_from_before_aarch64_is_of_x86_64(self):
        stored = ROOT / "tests/fixtures/released"
        source = (stored / "app.c").read_text().replace('"syscall" : : "a"(60), "D"(0)', '"mov x8, 93; svc 0"')
        new = ArmRelease(self.dir / "arm", {"app.c": source}, flags=["-O1", "-g", "-nostdlib", "-static", "-estart"])
        rekindle("carry", stored / "app.rkp", "--new", new.binary, "--new-src", new.src, "-o", self.dir / "out")
        self.assertEqual(calls_from(read_fdata(self.dir / "out"), "start"), {"add": 30})

    def test_commands_that_read(self):
        own = [self.profile, "--binary", self.arm.binary]
        self.assertRegex(rekindle("show", *own).stdout, r"Fit +100.0%(?s:.*) miss\n")
        self.assertRegex(rekindle("overlap", self.profile, *own).stdout, r"Edge overlap +1\.000")
        across = [self.x86_profile, *carry_flags(self.x86, self.new)]
        self.assertGreater(json.loads(rekindle("check", *across, "--json", "-").stdout)["carried_percent"], 80)
        self.assertIn("count_ballots", rekindle("explain", *across, "--function", "tally_votes").stdout)

    def test_every_format_is_written(self):
        rows = [line.split() for line in rekindle("convert", "--list-formats").stdout.splitlines()]
        # The others take a block map, a compiler's notes, a recording or values.
        for name in {row[0] for row in rows if row[2] == "write"} - {"propeller", "profdata", "gcda", "raw", "counts"}:
            with self.subTest(name):
                rekindle("convert", self.profile, "--binary", self.arm.binary, "--format", name, "-o", self.dir / name)
                self.assertGreater((self.dir / name).stat().st_size, 100)
        self.assert_bolt_accepts(self.arm.binary, self.dir / "fdata")

    def test_sample_profiles_cross(self):
        by_gcc = Release(self.dir / "x86", edits.OLD, flags=FLAGS)
        for name, read, old, profile, new in (
                ("llvm-sample", read_text, self.x86, self.x86_profile, self.new),
                ("gcc-afdo", read_afdo, by_gcc, by_gcc.profile(flags=EVERY_EDGE), ArmRelease(self.dir / "arm", edits.NEW, flags=FLAGS))):
            with self.subTest(name):
                rekindle("convert", profile, "--binary", old.binary, "--format", name, "-o", self.dir / "old")
                rekindle("carry", self.dir / "old", *carry_flags(old, new), "-o", self.dir / name)
                counts = read(self.dir / name)
                self.assertEqual((counts["count_ballots", "4"], counts["count_ballots", "7"]), (250, 750))
        run(GCC, *FLAGS, "-Werror", f"-fauto-profile={self.dir / 'gcc-afdo'}", "-c", "main.c", cwd=self.dir / "arm")
        run("clang-19", TARGET, *FLAGS, "-Werror", f"-fprofile-sample-use={self.dir / 'llvm-sample'}", "-c", "main.c",
            "-o", self.dir / "main.o", cwd=self.new.src)

    def test_an_emulators_times_do_not_withhold_the_result(self):
        script = 'grep -q bolt.org.text "$0" && sleep 0.15; exec "$@" "$0"'
        done = rekindle("optimize", self.pack(self.x86, self.x86_profile), *self.onto, "-o", self.dir / "app", "--budget", "1",
                        "--keep", self.dir / "kept", "--json", "-", "--", "sh", "-c", script, self.new.binary, *QEMU)
        report = json.loads(done.stdout)
        self.assertEqual((report["emulated"], report["written"]), (True, True))
        self.assertLess(report["wall"]["speedup"]["median"], 1)
        self.assertIn("An emulator's times say nothing", done.stderr)
        self.assert_carried(self.dir / "kept/app.fdata")
        run(*QEMU, self.dir / "app")

    def test_what_an_emulator_cannot_tell_is_refused(self):
        arm, new = self.arm.binary, self.new.binary
        for words, reason in ((["optimize", "--new", arm, "-o", self.dir / "app"], "give a profile to carry"),
                              (["compare", arm, new, "--simulate"], "the events of its emulator"),
                              (["compare", arm, self.x86.binary], "different architectures")):
            self.assertIn(reason, rekindle(*words, "--", *QEMU, arm, status=1).stderr)

    def test_what_writes_or_runs_code_refuses(self):
        for words, instead in ((["instrument", "--edges", self.arm.binary], "llvm-bolt -instrument"),
                               (["yield", self.arm.binary, "--profile", self.profile], "--mode samples")):
            done = rekindle(*words, "-o", self.dir / "out", status=1)
            self.assertRegex(done.stderr, f"built for AArch64, and {words[0]} works only on x86-64; .*{instead}")
        done = rekindle("record", "-o", self.dir / "out", "--", self.arm.binary, status=1)
        self.assertIn("record it on its own machine", done.stderr)
        self.assertEqual(os.listdir(self.dir), [])


class InstrumentedProfiles(Case):
    """The new build is made by a cross compiler, which must take the carried profile without a warning."""

    def test_clang(self):
        old = llvm_builds.Build(self.dir / "old", edits.OLD).train()
        new = llvm_builds.Build(self.dir / "new", edits.NEW, flags=[TARGET])
        carried = llvm_builds.carry(old, new)
        run(*new.driver, f"-fprofile-use={carried}", "-Werror", "-c", *new.units, cwd=new.dir)
        # No count of these edits depends on the machine.
        fresh = llvm_builds.records(llvm_builds.Build(self.dir / "fresh", edits.NEW).train().profile)
        for name in "unchanged", "count_ballots", "reversed":
            self.assertEqual(llvm_builds.records(carried)[name], fresh[name])

    def test_gcc(self):
        old = gcc_builds.Build(self.dir / "old", edits.OLD).train()
        new = gcc_builds.Build(self.dir / "new", edits.NEW, driver=GCC)
        carried = gcc_builds.carry(old, new)
        run(*QEMU, new.link(f"-fprofile-use={carried}", "-Werror", *gcc_builds.RECIPE))
        run(*QEMU, new.link(f"-fprofile-generate={self.dir / 'fresh'}"))
        wanted = {gcc_builds.ident(name) for name in ("unchanged", "count_ballots", "reversed")}
        ours, fresh = ({key[1]: record for key, record in gcc_builds.records(folder).items() if key[1] in wanted}
                       for folder in (carried, self.dir / "fresh"))
        self.assertEqual(len(fresh), 3)
        self.assertEqual(*({key: (record["checksums"], record[gcc_builds.ARCS]) for key, record in each.items()} for each in (ours, fresh)))


if __name__ == "__main__":
    unittest.main()
