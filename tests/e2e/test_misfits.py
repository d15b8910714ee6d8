"""Profiles and sources that are not those of their binary."""
import json
import shutil
import unittest

from support import Release, SharedCase, carry_flags, read_fdata, rekindle
from toolchains import exact_profile

OLD = """\
#define KEEP __attribute__((noipa))
volatile long sink;
KEEP void minor(long count)
{
    for (long n = 0; n < count; n++) {
        if (n % 4 == 1)
            sink ^= n;
    }
}
KEEP void major(long count)
{
    for (long n = 0; n < count; n++) {
        if (n % 5 == 0)
            sink += n;
        else if (n % 7 == 0)
            sink = sink * 3;
    }
}
int main(int argc, char **argv)
{
    major(20000 * argc);
    minor(700 * argc);
    return 0;
}
"""
# The code moves up by a line. No line is blank, so only columns tell the two apart.
NEW = OLD.replace("#define KEEP __attribute__((noipa))\n", "").replace("KEEP", "__attribute__((noipa))") + "int unused;\n"
# So aligned, a function keeps its offsets when the one before it grows.
ALIGNED = ("-O2", "-g", "-falign-functions=64")


class Misfits(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = Release(cls.shared / "old", {"a.c": OLD}, flags=ALIGNED)
        cls.new = Release(cls.shared / "new", {"a.c": NEW.replace("sink += n;", "sink += n * n;")})
        cls.profile = exact_profile(cls.old.binary)

    def carry(self, profile, *flags, **options):
        done = rekindle("carry", profile, *flags, "-o", self.dir / "out", "--json", "-", **options)
        return json.loads(done.stdout or "{}"), done.stderr

    def test_counts_of_a_near_build_are_lost(self):
        near = Release(self.dir / "near", {"a.c": OLD.replace("sink ^= n;", "sink ^= n / (count - 3) + sink % 9;")
                                           .replace("void minor(long count)\n{", "void minor(long count)\n{ sink = 1;")}, flags=ALIGNED)
        rekindle("pack", self.profile, "--binary", near.binary, "-o", self.dir / "near.rkp")
        for inputs in [self.profile, "--old", near.binary], [self.dir / "near.rkp"]:
            summary, text = self.carry(*inputs, "--new", near.binary)
            self.assertLess(summary["old_fit_percent"], 99)
            self.assertAlmostEqual(summary["carried_percent"], summary["old_fit_percent"], 3)
            self.assertAlmostEqual(summary["lost_percent"], 100 - summary["old_fit_percent"], 3)
            self.assertIn("does not fit the old build, and counts as lost", text)
        done = rekindle("convert", self.profile, "--binary", near.binary, "--format", "lld-order", "-o", "-")
        self.assertRegex(done.stderr, "warning: .* do not fit")
        self.assertNotIn("fit", self.carry(self.profile, *carry_flags(self.old, self.new))[1])

    def test_lines_of_another_program_are_lost(self):
        (self.dir / "p.txt").write_text("major:950:1\n 3: 950\nstranger:50:1\n 1: 50\n")
        summary, text = self.carry(self.dir / "p.txt", *carry_flags(self.old, self.new))
        self.assertEqual((summary["carried_percent"], summary["lost_percent"]), (95, 5))
        self.assertIn("5% of the profile does not fit the old build", text)

    def test_wrong_sources_are_named_and_not_used(self):
        binaries = carry_flags(self.old, self.new, sources=False)
        self.carry(self.profile, *binaries)
        without = read_fdata(self.dir / "out")
        for old, new in (self.old, self.old), (self.new, self.new), (self.new, self.old):
            summary, text = self.carry(self.profile, *binaries, "--old-src", old.src, "--new-src", new.src)
            self.assertEqual([len(summary["sources"][side]["changed"]) for side in ("old", "new")],
                             [old is not self.old, new is not self.new])
            self.assertIn("changed since", text)
            self.assertEqual(summary["evidence_percent"]["source"], 0)
            self.assertEqual(read_fdata(self.dir / "out"), without)

    def test_a_compilers_profile_is_not_carried_through_wrong_sources(self):
        rekindle("convert", self.profile, "--binary", self.old.binary, "--format", "gcc-afdo", "-o", self.dir / "p")
        _, text = self.carry(self.dir / "p", "--old", self.old.binary, "--old-src", self.new.src,
                             "--new-src", self.old.src, status=1)
        self.assertIn("none of the old sources are those that", text)

    def assert_quiet(self, build):
        summary, text = self.carry(exact_profile(build.binary), *carry_flags(build, build))
        self.assertNotIn("warning", text)
        self.assertGreater(summary["carried_percent"], 99)

    def test_the_right_sources_as_people_save_them(self):
        text = "\ufeff" + OLD.replace("    ", "\t").replace("sink +=", "/* \u00e9t\u00e9 */ sink +=").replace("\n", "\r\n")
        for compiler in "gcc", "clang-19":
            self.assert_quiet(Release(self.dir / compiler, {"a.c": text}, compiler, ("-O2", "-gdwarf-4")))

    def test_members_that_are_defaulted(self):
        text = """#include <string>
            struct Box {
                std::string name = "a name that is too long to be kept inside";
                int size = 3;
                Box() = default;
                Box(const Box &) = default;
                ~Box() = default;
            };
            int main() { Box a, b(a); return a.name != b.name; }
            """
        self.assert_quiet(Release(self.dir, {"a.cc": text}, "clang++-19", ("-O0", "-gdwarf-4")))

    def test_memory_records_are_said_to_stay_behind(self):
        (self.dir / "p").write_text(self.profile.read_text() + "4 major 10 4 sink 0 9\n")
        self.assertIn("memory records are not carried", self.carry(self.dir / "p", *carry_flags(self.old, self.new))[1])

    def test_too_few_samples_give_no_empty_profile(self):
        build = Release(self.dir, {"a.c": "int straight(int x) { return x * 3; }\nint main(void) { return 0; }\n"})
        (self.dir / "p").write_text("no_lbr\n1 straight 0 1\n")
        for kind in "fdata", "llvm-sample", "gcc-afdo", "lld-order", "lld-call-graph", "gold-order", "ld-script":
            done = rekindle("convert", self.dir / "p", "--binary", build.binary, "--format", kind, "-o", "-", status=None)
            self.assertEqual(done.returncode, 0 if done.stdout else 1, kind)

    def test_files_that_line_directives_point_into(self):
        for name in "rules.grammar", "template.h":
            build = Release(self.dir / name, {"a.c": OLD.replace("KEEP void major", f'#line 2 "{name}"\nKEEP void major')})
            (build.src / name).write_text("first\n\n\n\nlast\n")
            self.assert_quiet(build)

    def test_a_system_header_is_not_its_namesake_in_the_tree(self):
        build = Release(self.dir / "app", {"a.c": "#include <stdlib.h>\n" + OLD.replace("700 *", "atoi(*argv) + 700 *")})
        (build.src / "include").mkdir()
        shutil.copy(build.src / "a.c", build.src / "include/stdlib.h")
        self.assert_quiet(build)


if __name__ == "__main__":
    unittest.main()
