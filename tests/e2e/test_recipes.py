"""Runs the commands of docs/recipes.md as they are written."""
import os
import re
import tempfile
import unittest
from pathlib import Path

from support import REKINDLE, ROOT, run

MAIN = """\
#include <stdio.h>
#include <stdlib.h>
unsigned mix(unsigned);
int main(int argc, char **argv)
{
	unsigned x = 1;
	for (long i = atol(argv[1]); i; i--)
		x = mix(x);
	printf("%u\\n", x);
}
"""
MIX = """\
volatile unsigned sink;
static __attribute__((noinline)) unsigned often(unsigned x)
{
	sink = x;
	return x * 5 + 1;
}

unsigned mix(unsigned x)
{
	if (x % 64 == 0)
		return x / 3 + sink;
	return often(x) + 2;
}
"""
NEW_MIX = MIX.replace("often", "usually").replace("\tsink = x;\n", "\t// Counts.\n\tif (x == 3)\n\t\treturn sink;\n\tsink = x;\n")
COMPILE = "%.o: %.c\n\t$(CC) $(CFLAGS) -Werror -MMD -c $< -o $@\n"
FILES = {
    "main.c": MAIN,
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app main.c lib/mix.c)\n"
                      "target_compile_options(app PRIVATE -Werror)\n",
    # A recursive build, whose program comes last, and needs an archive before its own object.
    "Makefile": "all:\n\t$(MAKE) -f part.mk first.a\n\t$(MAKE) -f part.mk lib/mix.a\n\t$(MAKE) -f app.mk\n",
    "first.c": "int first;\n",
    "part.mk": "%.a: %.o\n\tar rc $@ $<\n.SECONDARY:\n" + COMPILE,
    "app.mk": "app: first.a main.o\n\t$(CC) $(CFLAGS) main.o lib/mix.a -o $@\n" + COMPILE,
}


def blocks(text):
    return re.findall(r"(?s)```sh\n(.*?)```", text)


class Recipes(unittest.TestCase):
    def follow(self, kind, system, compiler, rounds):
        section = re.search(rf"(?s)\n## {kind} profiles\n(.*?)(\n## |$)", (ROOT / "docs/recipes.md").read_text())[1]
        settings = blocks(section)[compiler == "clang"]
        first, second = blocks(section.split(f"### With {system}\n")[1])[:2]
        # Flags that name a folder with a space in it need quotes, which differ between build systems.
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for side, mix in ("old", MIX), ("new", NEW_MIX):
                (folder / side / "lib").mkdir(parents=True)
                for file, text in {**FILES, "lib/mix.c": mix}.items():
                    (folder / side / file).write_text(text)
            (folder / "train").write_text(f'#!/bin/sh\n"$1" {rounds}\n')
            (folder / "train").chmod(0o755)
            path = os.pathsep.join([os.path.dirname(REKINDLE), "/usr/lib/llvm-19/bin", os.environ["PATH"]])
            options = {"cwd": folder, "env": {**os.environ, "PATH": path}}
            run("sh", "-ec", settings + first + "rm -r old\n" + second, **options)
            if kind == "Instrumented":
                self.assertIn("main.c", next(folder.glob("new/**/compile_commands.json")).read_text())
            self.assertRegex(run(next(folder.glob("new/**/app")), 10).stdout, r"^\d+\n$")
            symbols = run("objdump", "-t", next(folder.glob("new/**/mix*.o"))).stdout
            self.assertRegex(symbols, r"\.text\.hot\S*\s+\w+ usually")

    def test_instrumented(self):
        for system in "CMake", "Make":
            for compiler in "gcc", "clang":
                with self.subTest(system=system, compiler=compiler):
                    self.follow("Instrumented", system, compiler, 100_000)

    def test_samples(self):
        for system, compiler in ("CMake", "clang"), ("Make", "gcc"):
            with self.subTest(system=system, compiler=compiler):
                self.follow("Sample", system, compiler, 100_000_000)


if __name__ == "__main__":
    unittest.main()
