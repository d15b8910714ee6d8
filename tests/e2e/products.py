"""A small server whose source files can be dealt out to a program and its libraries in any way."""
import os
import re
from collections import Counter
from pathlib import Path

from support import function_name, read_fdata, rekindle, run

SOURCES = {
    "all.h": """#define APART __attribute__((noinline))
unsigned parse(unsigned), encode(unsigned), store(unsigned), audit(unsigned);
""",
    "main.c": """#include <stdio.h>
#include "all.h"
APART static unsigned serve(unsigned request)
{
    unsigned word = parse(request);
    if (request % 4 == 1)
        word = encode(word + request);
    if (request % 10 < 7)
        word += store(request);
    return request % 50 ? word : audit(word);
}
int main(void)
{
    for (unsigned rounds; scanf("%u", &rounds) == 1; fflush(stdout)) {
        unsigned sum = 0;
        for (unsigned i = 0; i < rounds; i++)
            sum += serve(i);
        printf("%u\\n", sum);
    }
    return 0;
}
""",
    "parse.c": """#include "all.h"
static volatile unsigned spaces, digits;
APART static unsigned scan(unsigned text)
{
    for (unsigned left = text % 7; left; left--)
        if ((text + left) % 9 == 0)
            spaces++;
    return text * 3;
}
unsigned parse(unsigned request)
{
    if (request % 16 == 3)
        return digits += 5;
    return scan(request) + 1;
}
""",
    "encode.c": """#include "all.h"
static volatile unsigned escapes;
unsigned encode(unsigned word)
{
    for (int shift = 0; word >> shift > 12; shift += 3)
        if ((word >> shift & 7) != 5)
            escapes ^= word;
    return word ^ 0x55;
}
""",
    "store.c": """#include "all.h"
static volatile unsigned table[64], evictions;
APART static void evict(unsigned slot) { evictions += table[slot]; }
unsigned store(unsigned key)
{
    if (key % 13 > 1)
        evict(key % 64);
    table[key % 64] = key;
    return key / 5;
}
""",
    "audit.c": """#include "all.h"
static volatile unsigned alarms;
unsigned audit(unsigned word)
{
    while (word > 40 && word % 11)
        alarms += word /= 2;
    return word;
}
""",
}
FUNCTIONS = {"main", "serve", "parse", "scan", "encode", "store", "evict", "audit"}
EDITED = {**SOURCES, "encode.c": "// The next release.\n" + SOURCES["encode.c"].replace(
    "    for (int", "    if (word == 0xffffffff)\n        return escapes = 0;\n    for (int"),
    "main.c": SOURCES["main.c"].replace("    if (request % 4", "    if (request == 0xfffffff0)\n        puts(\"last\");\n    if (request % 4")}


class Product:
    """`modules` has the units of each path in the installed folder. The program comes last, and links with all others."""

    def __init__(self, folder, modules, sources=SOURCES, flags=("-O2", "-g"), compiler="gcc"):
        self.dir, self.modules = Path(folder), list(modules)
        self.src, self.install = self.dir / "src", self.dir / "install"
        self.src.mkdir(parents=True)
        for name, text in sources.items():
            (self.src / name).write_text(text)
        *libraries, program = self.modules
        self.program, sonames = self.install / program, []
        for path, units in modules.items():
            file = self.install / path
            file.parent.mkdir(parents=True, exist_ok=True)
            # A file with a whole version gets the usual link. Namesakes differ in the name of their link.
            soname = re.sub(r"(\.so\.\d+)\..*", r"\1", file.name)
            soname += "x" * sum(name.startswith(soname) for name in sonames)
            sonames.append(soname)
            kind = ["-shared", "-fPIC", f"-Wl,-soname,{soname}"] if path != program else ["-rdynamic", "-Wl,--no-as-needed", *(
                word for library in libraries
                for word in (self.install / library, f"-Wl,-rpath,$ORIGIN/{os.path.relpath((self.install / library).parent, file.parent)}"))]
            run(compiler, *flags, *(f"{unit}.c" for unit in units.split()), *kind, "-Wl,-q", "-o", file, cwd=self.src)
            if soname != file.name:
                file.with_name(soname).symlink_to(file.name)

    def count(self, rounds=2000):
        """A folder with a count file for each module."""
        counted, counts = self.dir / f"counted{rounds}", self.dir / f"counts{rounds}"
        run("cp", "-a", self.install, counted)
        counts.mkdir()
        for path in self.modules:
            rekindle("instrument", self.install / path, "--edges", "-o", counted / path)
        run(counted / self.modules[-1], input=f"{rounds}\n", env={**os.environ, "REKINDLE_PROFILE": str(counts / "run")})
        return counts

    def as_old(self):
        return ["--old", self.install, "--old-src", self.src]

    def as_new(self):
        return ["--new", self.install, "--new-src", self.src]


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def branches(folder):
    """The counts of the branches inside the server's own functions, by file of the folder."""
    counts = Counter()
    for name in contents(folder):
        for (source, at, target, to), count in read_fdata(Path(folder) / name).items():
            if source == target and function_name(source) in FUNCTIONS:
                counts[name, source, at, to] = count
    return counts
