"""Instrumented profiles of builds that hold a function several times, of which only some ran."""
import json
import unittest

from support import Case, rekindle, run

FILES = {
    "weigh.h": "inline __attribute__((noinline)) int weigh(int x) { return x % 10 ? x : puts(\"\"); }\n",
    "lib.cc": "#include <stdio.h>\n#include \"weigh.h\"\nint lib(int x)\n{\n#ifdef SHARED\n\tif (x < 0)\n\t\treturn getchar();\n#endif\n"
              "\tif (x % 100 == 0)\n\t\treturn puts(\"\");\n\treturn weigh(x);\n}\n",
    "app.cc": "#include <stdio.h>\n#include \"weigh.h\"\nint lib(int);\nint main(int argc, char **)\n{\n\tint sum = 0;\n"
              "\tfor (int i = 0; i < 5000 * argc; i++)\n\t\tsum += lib(i) + weigh(i);\n\treturn sum == 1;\n}\n",
    "tool.cc": "#include <stdio.h>\nint main(int argc, char **argv)\n{\n\twhile (argc--)\n\t\tputs(argv[argc]);\n}\n",
}
# The program is linked from the last two, in the other order.
UNITS = {"shared.o": ["-DSHARED", "lib.cc"], "tool.o": ["tool.cc"], "lib.o": ["lib.cc"], "app.o": ["app.cc"]}


class Copies(Case):
    def release(self, name, compiler, files, units=UNITS):
        folder = self.dir / name
        folder.mkdir()
        for file, text in files.items():
            (folder / file).write_text(text)
        self.commands = {output: [compiler, "-O2", "-w", "-c", *words, "-o", output] for output, words in units.items()}
        (folder / "compile_commands.json").write_text(json.dumps(
            [{"directory": str(folder), "file": words[-3], "arguments": words} for words in self.commands.values()]))
        return folder

    def objects(self, folder, flag):
        for command in self.commands.values():
            run(*command, flag, cwd=folder)
        return {output: (folder / output).read_bytes() for output in self.commands}

    def train(self, compiler):
        self.old, profile = self.release("old", compiler, FILES), self.dir / "profile"
        self.objects(self.old, f"-fprofile-generate={profile}")
        run(compiler, "-fprofile-generate", "app.o", "lib.o", "-o", "app", cwd=self.old)
        run(self.old / "app")
        if compiler == "g++":
            return profile
        run("llvm-profdata-19", "merge", profile, "-o", f"{profile}.profdata")
        return f"{profile}.profdata"

    def builds(self, new):
        return ["--old-build", self.old, "--new-build", new, "--old-src", self.old, "--new-src", new]

    def check(self, compiler):
        profile, same, carried = self.train(compiler), self.dir / "same", self.dir / "carried"
        rekindle("carry", profile, *self.builds(self.old), "-o", same)
        before, after = (self.objects(self.old, f"-fprofile-use={path}") for path in (profile, same))
        self.assertEqual([name for name in before if before[name] != after[name]], [])

        edited = FILES["lib.cc"].replace("\treturn weigh", "\tif (x == -7)\n\t\tfflush(stdout);\n\treturn weigh")
        new = self.release("new", compiler, {**FILES, "lib.cc": edited})
        rekindle("carry", profile, *self.builds(new), "-o", carried)
        self.objects(new, f"-fprofile-use={carried}")
        self.assertRegex(run("objdump", "-t", new / "lib.o").stdout, r"\.text\.hot\S*\s+\w+ _Z3libi\n")
        self.assertRegex(run("objdump", "-t", new / "app.o").stdout, r"\.text\.hot\S*\s+\w+ _Z5weighi\n")
        self.assertNotIn("unlikely", run("objdump", "-t", new / "tool.o").stdout)

        without = self.release("without", compiler, FILES, {"app.o": UNITS["app.o"]})
        self.assertRegex(rekindle("check", profile, *self.builds(without)).stdout, r"lib\(int\) \(no match\)")

    def test_gcc(self):
        self.check("g++")

    def test_clang(self):
        self.check("clang++-19")


if __name__ == "__main__":
    unittest.main()
