"""Gets notes from compilation databases as real builds write them."""
import json
import os
import shlex
import shutil
import unittest

from support import Case, rekindle, run

MAIN = """\
#include <stdio.h>
int other(int);
static __attribute__((noinline)) int odd(int x) { if (x % STEP) return puts("odd"); return 0; }
int main(void) { for (int i = 0; i < 9; i++) odd(other(i)); }
"""
OTHER = "int other(int x) { return x + 1; }\n"


def contents(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


class Databases(Case):
    def setUp(self):
        super().setUp()
        self.tree, self.temporary = self.dir / "my tree", self.dir / "tmp"
        self.build = self.tree / "build"
        (self.build / "obj").mkdir(parents=True)
        self.temporary.mkdir()
        (self.tree / "main.c").write_text(MAIN)
        (self.tree / "other.c").write_text(OTHER)

    def save(self, *entries):
        text = json.dumps([{"directory": str(self.build), **entry} for entry in entries], indent=1)
        (self.build / "compile_commands.json").write_text("\ufeff" + text, newline="\r\n")

    def carry(self, profile, status=0):
        before = contents(self.tree)
        done = rekindle("carry", profile, "--old-build", self.build, "--new-build", self.build / "compile_commands.json",
                        "-o", self.dir / "carried", status=status, env={**os.environ, "TMPDIR": str(self.temporary)})
        self.assertEqual(contents(self.tree), before)
        self.assertEqual(os.listdir(self.temporary), [])
        return done

    def train(self, compiler, *commands):
        """The last command links `app`."""
        counts = self.dir / f"counts{len(os.listdir(self.dir))}"
        for command in commands:
            run(compiler, f"-fprofile-generate={counts}", *command, cwd=self.build)
        run(self.build / "app")
        if compiler == "gcc":
            return counts
        run("llvm-profdata-19", "merge", counts, "-o", f"{counts}.profdata")
        return f"{counts}.profdata"

    def test_leaves_the_build_folder_alone(self):
        (self.build / "flags.rsp").write_text('-O2 "-DSTEP=(1 + 1)"\n')
        (self.build / "outer.rsp").write_text("@inner.rsp")
        (self.build / "inner.rsp").write_text("-MMD -MF obj/z.d")
        common = ["@flags.rsp", "@outer.rsp", "-g", "-gsplit-dwarf", "-MD", "-MT", "x", "-MF", "obj/x.d", "-fstack-usage", "-Werror",
                  "-fsave-optimization-record", "-frandom-seed=1", f"-ffile-prefix-map={self.tree}=."]
        own = {"gcc": ["-save-temps", "-fdump-tree-all", "-fcallgraph-info", "-da", "-Wp,-DA,-MD,obj/y.d", "-Wa,-al=obj/x.lst",
                       "-dpa", "-Xpreprocessor", "-MD", "-Xpreprocessor", "obj/w.d"],
               "clang-19": ["-ftime-trace", "-MJ", "obj/x.json", "--serialize-diagnostics", "obj/x.dia", "-save-stats",
                            "-gen-cdb-fragment-path", "obj/cdb"]}
        for compiler, flags in own.items():
            commands = {name: ["-c", f"../{name}.c", f"-oobj/{name}.o"] for name in ("main", "other")}
            profile = self.train(compiler, *(["@flags.rsp", *words] for words in commands.values()),
                                 ["obj/main.o", "obj/other.o", "-o", "app"])
            (self.build / "obj/main.gcda").write_text("of the user's")
            entries = [{"file": f"../{name}.c", "command": shlex.join(["env", "A=1", "ccache", "debug=true", compiler, *common, *flags, *words])}
                       for name, words in commands.items()]
            self.save(*entries, entries[0], {"file": "start.S", "command": "as start.S"})
            self.assertRegex(self.carry(profile).stderr, r"Carried 100\.0%")
            run("rm", "-r", self.dir / "carried")

    def test_names_gcc_s_files_as_gcc_does(self):
        flags, sources = ["-O2", "-DSTEP=2"], ["../main.c", "../other.c"]

        def apart(*outputs, more=()):
            commands = [[*flags, *more, "-c", source, *output] for source, output in zip(sources, outputs)]
            return commands, [[output[1] if output else "other.o" for output in outputs] + ["-o", "app"]]

        for commands, link in (
            apart(["-o", "../build/obj/main.c.o"], []),
            apart(["-o", f"{self.build}/obj/a.o"], ["-o", "./b.o"]),
            apart(["-o", "obj/a.o"], ["-o", "obj/b.o"], more=[f"-fprofile-prefix-path={self.tree}"]),
            ([[*flags, *sources, "-o", "app"]] * 2, []),
        ):
            with self.subTest(commands[0]):
                profile = self.train("gcc", *commands, *link)
                self.save(*({"file": source, "arguments": ["gcc", *words]} for source, words in zip(sources, commands)))
                self.carry(profile)
                # gcc warns of each file and each function that it does not find.
                for command in commands:
                    run("gcc", f"-fprofile-use={self.dir / 'carried'}", "-Werror", *command, cwd=self.build)

    def test_a_build_folder_behind_a_link(self):
        command = ["-O2", "-DSTEP=2", "../main.c", "../other.c", "-o", "app"]
        profile, link = self.train("gcc", command), self.dir / "link"
        link.symlink_to(self.tree)
        self.save(*({"directory": str(link / "build"), "file": source, "arguments": ["gcc", *command]} for source in command[2:4]))
        self.carry(profile)
        for folder in self.build, link / "build":
            run("gcc", f"-fprofile-use={self.dir / 'carried'}", "-Werror", *command, cwd=folder, env={**os.environ, "PWD": str(folder)})
        self.assertEqual(rekindle("show", self.dir / "carried", "--build-dir", self.build).stdout.count(" main\n"), 1)

    def test_keeps_the_flags_that_need_link_time_optimization(self):
        flags = ["-O2", "-DSTEP=2", "-flto=thin", "-fwhole-program-vtables"]
        profile = self.train("clang-19", [*flags, "../main.c", "../other.c", "-fuse-ld=lld-19", "-o", "app"])
        self.save(*({"file": source, "arguments": ["clang-19", *flags, "-c", source]} for source in ("../main.c", "../other.c")))
        self.assertRegex(self.carry(profile).stderr, r"Carried 100\.0%")

    def test_a_source_that_only_x_calls_c_and_one_that_is_not_listed(self):
        (self.tree / "other.inc").write_text(OTHER)
        commands = [["-O2", "-DSTEP=2", "-x", "c", "-c", source] for source in ("../other.inc", "../main.c")]
        profile = self.train("gcc", *commands, ["main.o", "other.o", "-o", "app"])
        entries = [{"file": words[-1], "arguments": ["gcc", *words]} for words in commands]
        self.save(*entries)
        self.carry(profile)
        self.assertEqual(sorted(os.listdir(self.dir / "carried")), sorted(os.listdir(profile)))
        rekindle("pack", profile, "--build-dir", self.build, "--src", self.tree, "-o", self.dir / "app.rkp")
        self.save(entries[0])
        done = rekindle("carry", self.dir / "app.rkp", "--new-build", self.build, "--new-src", self.tree, "-o", self.dir / "part")
        self.assertIn("main.c ran and still exists", done.stderr)

    def test_one_command_with_sources_of_several_kinds(self):
        (self.tree / "other.inc").write_text(OTHER)
        (self.tree / "start.S").write_text('.section .note.GNU-stack,"",@progbits\n')
        words = ["-O2", "-DSTEP=2", "../start.S", "../main.c", "-x", "c", "../other.inc", "-z", "now", "-o", "app"]
        profile = self.train("gcc", words)
        self.save(*({"file": source, "arguments": ["gcc", *words]} for source in ("../start.S", "../main.c", "../other.inc")))
        self.carry(profile)
        self.assertEqual(sorted(os.listdir(self.dir / "carried")), sorted(os.listdir(profile)))

    def test_a_command_keeps_its_variables(self):
        (self.tree / "step.h").write_text("#define STEP 2\n")
        words = ["-O2", "-include", "step.h", "../main.c", "../other.c", "-o", "app"]
        profile = self.train("gcc", ["-I..", *words])
        launcher = ["env", "CPATH=..", "DEPENDENCIES_OUTPUT=obj/x.d"]
        self.save(*({"file": source, "arguments": [*launcher, "gcc", *words]} for source in ("../main.c", "../other.c")))
        self.assertRegex(self.carry(profile).stderr, r"Carried 100\.0%")

    def test_overlap_of_two_checkouts(self):
        tests = [f"if (sink == {k}) sink = x;" for k in range(1, 31)]
        helpers = "volatile int sink;\n" + "".join(
            f"static __attribute__((noinline)) int f{k}(int x) {{ {' '.join(tests[:k])} return x; }}\n" for k in range(30))
        calls = "".join(f"f{k}(" for k in range(30))
        (self.tree / "other.c").write_text(f"{helpers}int other(int x) {{ return {calls}x{')' * 30}; }}\n")
        for compiler in "gcc", "clang-19":
            profiles = []
            for name, step in ("one", 2), ("two", 2), ("three", 3):
                self.build = shutil.copytree(self.tree, self.dir / compiler / name)
                profiles.append(self.train(compiler, ["-O2", f"-DSTEP={step}", self.build / "main.c", self.build / "other.c", "-o", "app"]))
            same, other = (json.loads(rekindle("overlap", profiles[0], path, "--json", "-").stdout)["block_overlap"] for path in profiles[1:])
            self.assertAlmostEqual(same, 1)
            self.assertTrue(0.8 < other < 1, other)

    def test_says_what_is_wrong(self):
        profile = self.train("gcc", ["-O2", "-DSTEP=2", "../main.c", "../other.c", "-o", "app"])

        def entry(compiler, name):
            return {"file": f"../{name}", "command": f"{compiler} -O2 -c ../{name}"}

        for entries, message in (
            ([entry("gcc", "other.c"), entry("gcc", "main.c")], r"main\.c: it does not compile.*STEP"),
            ([entry("gcc", "other.c"), entry("clang-19", "main.c")], "both gcc and clang-19"),
            ([entry("true", "other.c")], "true is neither gcc nor clang"),
            ([entry("no-such-cc", "other.c")], "cannot start no-such-cc"),
            ([{**entry("gcc", "other.c"), "directory": "/no/such/folder"}], "/no/such/folder, which does not exist"),
            ([], "lists no C or C\\+\\+ source"),
        ):
            self.save(*entries)
            self.assertRegex(self.carry(profile, status=1).stderr, message)
            self.assertFalse((self.dir / "carried").exists())


if __name__ == "__main__":
    unittest.main()
