"""Runs the manual's recipe for Cargo."""
import os
import re
import tempfile
import unittest
from pathlib import Path

from llvm_builds import records
from support import REKINDLE, ROOT, Case, rekindle, run
from toolchains import installed

OLD = """\
use std::hint::black_box;

trait Rule { fn apply(&self, n: u64) -> u64; }
struct Halve;
struct Triple;
impl Rule for Halve { fn apply(&self, n: u64) -> u64 { n / 2 } }
impl Rule for Triple { fn apply(&self, n: u64) -> u64 { 3 * n + 1 } }

#[inline(never)]
fn steps<const LIMIT: u64>(rules: &[&dyn Rule], mut n: u64) -> u64 {
    let mut count = 0;
    while n > LIMIT {
        n = rules[(n % 2) as usize].apply(n);
        count += 1;
    }
    count
}

fn main() {
    let rules: [&dyn Rule; 2] = [&Halve, &Triple];
    let rules = black_box(&rules[..]);
    let sum: u64 = (1..300).map(|n| if n % 7 == 0 { steps::<20>(rules, n) } else { steps::<1>(rules, n) }).sum();
    println!("{sum}");
}
"""
NEW = "// The second release.\n\n" + OLD.replace("    let mut count = 0;\n", "    assert!(n != 0);\n    let mut count = 0;\n")


class Cargo(Case):
    def setUp(self):
        super().setUp()
        tools = installed("rust/bin")
        self.env = {**os.environ, "PATH": f"{Path(REKINDLE).parent}:{tools}:{os.environ['PATH']}", "CARGO_NET_OFFLINE": "true"}
        self.target = run("rustc", "--print", "host-tuple", env=self.env).stdout.strip()
        self.env[f"CARGO_TARGET_{self.target.upper().replace('-', '_')}_LINKER"] = "cc"
        # The recipe passes its folder in RUSTFLAGS, where there can be no space.
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)

    def package(self, name, version, source):
        (self.dir / name / "src").mkdir(parents=True)
        (self.dir / name / "Cargo.toml").write_text(f'[package]\nname = "app"\nversion = "{version}"\nedition = "2021"\n')
        (self.dir / name / "src/main.rs").write_text(source)

    def program(self, name):
        return self.dir / name / "target" / self.target / "release/app"

    def build(self, name, flags):
        run("cargo", "build", "--release", "--target", self.target, cwd=self.dir / name, env={**self.env, "RUSTFLAGS": flags})
        return self.program(name)

    def train(self, name, profile):
        output = run(self.build(name, "-Cprofile-generate"), env={"LLVM_PROFILE_FILE": str(self.dir / "raw")}).stdout
        run("llvm-profdata-22", "merge", self.dir / "raw", "-o", self.dir / profile)
        return output

    def test_recipe(self):
        self.package("old", "1.0.0", OLD)
        self.package("new", "1.1.0", NEW)
        self.train("old", "app.profdata")
        expected = self.train("new", "fresh.profdata")
        recipe = re.search(r"(?s)recipe:cargo -->\n```sh\n(.*?)```", (ROOT / "docs/instrumented.md").read_text())[1]
        done = run("bash", "-ec", recipe, cwd=self.dir, env=self.env)
        self.assertNotIn("warning", done.stderr)
        self.assertEqual(run(self.program("new")).stdout, expected)

        stale, carried, fresh = (records(self.dir / f"{name}.profdata") for name in ("app", "new", "fresh"))
        steps = [name for name in fresh if "steps" in name]
        self.assertEqual(len(steps), 2)
        for name in steps:
            self.assertNotIn(name, stale)
            self.assertEqual(carried[name], fresh[name])

        own = self.dir / "own.profdata"
        rekindle("carry", "app.profdata", "--old-build", "old/notes", "--new-build", "old/notes", "--old-src", "old",
                 "--new-src", "old", "-o", own, cwd=self.dir)
        programs = [self.build("old", f"-Cprofile-use={path}").read_bytes() for path in (own, self.dir / "app.profdata")]
        self.assertEqual(*programs)


if __name__ == "__main__":
    unittest.main()
