"""Reads compilers' profiles without rekindle's help, for the tests of those formats."""
import re
import struct
from collections import Counter
from pathlib import Path

from support import run

LLVMS = ["19", "22"]


def llvm(version, tool):
    return f"/usr/lib/llvm-{version}/bin/{tool}"


def parse_text(text):
    """Counts by path. A path is a function, then sites and inlined callees in turn, and last
    "total", "head", a site, or a site and a call target."""
    counts, stack = Counter(), []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(" "))
        if not depth:
            name, total, head = line.rsplit(":", 2)
            stack = [(name,)]
            counts[name, "total"] += int(total)
            counts[name, "head"] += int(head)
            continue
        del stack[depth:]
        site, rest = line.strip().split(": ", 1)
        if rest[0].isdigit():
            count, *targets = rest.split(" ")
            counts[(*stack[-1], site)] += int(count)
            for target in targets:
                name, count = target.rsplit(":", 1)
                counts[(*stack[-1], site, name)] += int(count)
        else:
            name, total = rest.rsplit(":", 1)
            stack.append((*stack[-1], site, name))
            counts[(*stack[-1], "total")] += int(total)
    return dict(counts)


def read_text(path):
    return parse_text(Path(path).read_text())


def read_llvm(path, version="22"):
    """Any of LLVM's forms, as llvm-profdata reads it."""
    return parse_text(
        run(llvm(version, "llvm-profdata"), "merge", "--sample", "--text", path, "-o", "-").stdout)


def read_afdo(path):
    """The same paths as parse_text, without totals."""
    data, at, counts = Path(path).read_bytes(), 0, {}

    def take(layout):
        nonlocal at
        values = struct.unpack_from("<" + layout, data, at)
        at += struct.calcsize("<" + layout)
        return values

    def site_of(number):
        return re.sub(r"\.0$", "", f"{number >> 16}.{number & 0xffff}")

    def instance(prefix):
        name, lines, calls = take("III")
        path = (*prefix, names[name])
        for _ in range(lines):
            site, targets, count = take("IIQ")
            counts[(*path, site_of(site))] = count
            for _ in range(targets):
                _, target, count = take("IQQ")
                counts[(*path, site_of(site), names[target])] = count
        for _ in range(calls):
            instance((*path, site_of(*take("I"))))
        return path

    names = [take(f"{take('I')[0]}s")[0][:-1].decode() for _ in range(take("6I")[5])]
    for _ in range(take("3I")[2]):
        head, = take("Q")
        counts[(*instance(()), "head")] = head
    return counts
