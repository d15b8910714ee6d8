"""No output replaces a file that its command reads or names, and outputs go where their names lead."""
import os
import shutil
import subprocess
import unittest

from support import REKINDLE, SharedCase, rekindle, run

PROGRAM = """#include "step.tbl"
int main(void) { for (volatile int i = 0; i < 100; i++) step(i); }
"""
STEP = "volatile int sink;\n__attribute__((noinline)) void step(int x)\n{\n\tif (x % 3)\n\t\tsink += x;\n}\n"


class Guard(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        at = cls.made = cls.shared / "made"
        (at / "src").mkdir(parents=True)
        for name, text in (("app.c", PROGRAM), ("step.tbl", STEP), ("unused.y", "%%\n"), ("Makefile", "all:\n")):
            (at / "src" / name).write_text(text)
        run("gcc", "-O1", "-g", "app.c", "-o", "../app", cwd=at / "src")
        run("gcc", "-O0", "-g", "app.c", "-o", "../other", cwd=at / "src")
        run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=at)
        run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", "stripped", cwd=at)
        for program, mode, counts in (("app", "--edges", "app.rkc"), ("app", "--values", "values.rkc"), ("other", "--edges", "other.rkc")):
            rekindle("instrument", program, "-o", "inst", mode, cwd=at)
            run("./inst", cwd=at, env={"REKINDLE_PROFILE": counts})
        rekindle("convert", "app.rkc", "--binary", "app", "-o", "app.fdata", cwd=at)
        rekindle("convert", "other.rkc", "--binary", "other", "-o", "other.fdata", cwd=at)
        rekindle("convert", "app.fdata", "--binary", "app", "--format", "llvm-sample", "-o", "app.prof", cwd=at)
        rekindle("pack", "app.fdata", "--binary", "app", "-o", "app.rkp", cwd=at)
        run("ar", "rc", "libapp.a", "app", cwd=at)
        (at / "list").write_text("2,app.rkp\n")
        (at / "data").write_text("the program's input\n")

    def setUp(self):
        super().setUp()
        shutil.copytree(self.made, self.dir, dirs_exist_ok=True)

    def contents(self):
        return {path: path.read_bytes() for path in self.dir.rglob("*") if path.is_file()}

    def shell(self, command):
        return subprocess.run(["bash", "-c", f'"$0" {command}', REKINDLE], cwd=self.dir, capture_output=True, text=True)

    def test_refusals(self):
        os.link(self.dir / "app.rkc", self.dir / "hard")
        (self.dir / "soft").symlink_to("app.rkp")
        (self.dir / "dangling").symlink_to("src/../fresh")
        before = self.contents()
        carry = "carry app.fdata --old app --new app --old-src src --new-src src"
        for command in ("convert app.rkc --binary app -o hard", "convert - --binary app -o app.rkc <app.rkc",
                        "merge -f list --new app -o soft", "merge -f list --new app -o list",
                        "merge --weighted-input 3,app.rkc --binary app -o ./app.rkc",
                        "convert app.prof --format gcc-afdo -o app.prof", "convert app.fdata -o /dev/fd/5 5>>app.fdata",
                        f"{carry} -o src/step.tbl", f"{carry} -o src/unused.y", f"{carry} -o out --html src/Makefile",
                        f"{carry} -o out --json app.fdata", f"{carry} -o fresh --json dangling", f"{carry} -o data --json - >>data",
                        "show app.fdata --binary stripped --json app.debug", "instrument stripped --edges -o app.debug",
                        "instrument app --edges --profile app.fdata -o app.fdata",
                        "record -o data -- ./app data", "record -o out --json data -- ./app --input=data",
                        "record -o data -- ./app <data", "record -o data -- ./app -idata", "record -o data -- ./app if=data",
                        "record -o data -- sh -c 'cat <./data|./app'", "convert app.fdata -o libapp.a",
                        "record -o out --format pack --json out.partial.fdata -- ./app", "record -o out --json other -- ./app"):
            with self.subTest(command):
                done = self.shell(command)
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertIn("would be overwritten", done.stderr)
                self.assertEqual(self.contents(), before)

    def test_a_profile_is_brought_up_to_date_in_place(self):
        for name in "app.fdata", "app.prof", "values.rkc":
            rekindle("merge", name, name, "-o", "expected", cwd=self.dir)
            rekindle("merge", "-f", "-", "-o", name, input=f"{name}\n{name}\n", cwd=self.dir)
            self.assertEqual((self.dir / name).read_bytes(), (self.dir / "expected").read_bytes())
        rekindle("carry", "app.fdata", "--old", "app", "--new", "other", "-o", "app.fdata", cwd=self.dir)

    def test_earlier_results_in_a_source_tree_are_replaced(self):
        for _ in range(2):
            rekindle("pack", "app.fdata", "--binary", "app", "--src", "src", "-o", "src/app.rkp", cwd=self.dir)
            rekindle("instrument", "app", "--edges", "--debug-dir", ".", "-o", "app.s", cwd=self.dir)

    def test_a_script_may_mention_the_profile_that_is_recorded_again(self):
        done = self.shell("record -o app.fdata -- sh -c 'cp app.fdata before'")
        self.assertNotEqual(done.returncode, 2, done.stderr)
        self.assertTrue((self.dir / "before").exists())

    def test_a_total_that_does_not_fit_is_not_left_out(self):
        before = self.contents()
        rekindle("merge", "other.fdata", "app.fdata", "--binary", "app", "--failure-mode", "all", "-o", "other.fdata",
                 cwd=self.dir, status=1)
        self.assertEqual(self.contents(), before)

    def test_descriptors_and_links(self):
        profile = rekindle("convert", "app.fdata", "-o", "-", cwd=self.dir).stdout
        (self.dir / "to-seven").symlink_to("/proc/self/fd/7")
        self.assertEqual(self.shell("convert app.fdata -o to-seven 7>>data").returncode, 0)
        self.assertEqual((self.dir / "data").read_text(), "the program's input\n" + profile)
        self.assertIn("Bad file descriptor", self.shell("convert app.fdata -o /dev/fd/7 7<data").stderr)
        for link, target in (("first", "src/second"), ("src/second", "result"), ("loop", "loop")):
            (self.dir / link).symlink_to(target)
        rekindle("convert", "app.fdata", "-o", "first", cwd=self.dir)
        self.assertEqual((self.dir / "src/result").read_text(), profile)
        rekindle("convert", "app.fdata", "-o", "loop", cwd=self.dir, status=1)
        self.assertTrue((self.dir / "loop").is_symlink())


if __name__ == "__main__":
    unittest.main()
