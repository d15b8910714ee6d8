"""Counts from callgrind, as an oracle for rekindle's. It imports nothing of the harness, since tests use it too."""

import bisect
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

OPTIONS = ("-q", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes", "--compress-pos=no",
           "--compress-strings=no", "--skip-plt=no", "--dump-line=no")
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(?:(?:notrack|bnd|data16|rex\.W) )*(\S+) *(\*?)([0-9a-f]*)", re.MULTILINE)

Transfers = Counter[tuple[int, int]]


class Trace(NamedTuple):
    runs: Counter[int]  # of each instruction
    transfers: Transfers  # taken jumps and calls; the target is 0 in another file


class Symbols:
    """A binary's functions, under the names that profiles give them."""

    def __init__(self, binary: Path) -> None:
        self.address: dict[str, int] = {}
        self.ranges: list[tuple[int, int, str]] = []
        seen: Counter[str] = Counter()
        for line in output("nm", "-n", "-S", "--defined-only", binary).splitlines():
            start, *size, kind, name = line.split()
            seen[name] += kind.islower()
            name += f"/{seen[name]}" if kind.islower() else ""
            self.address[name] = int(start, 16)
            if kind in "tTwW" and size:
                self.ranges.append((int(start, 16), int(start, 16) + int(size[0], 16), name))

    def holder(self, address: int) -> str | None:
        start, end, name = self.ranges[bisect.bisect(self.ranges, (address, 1 << 64)) - 1]
        return name if start <= address < end else None


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def read_trace(path: Path, binary: Path) -> Trace:
    trace = Trace(Counter(), Counter())
    inside, callee_inside, pending = False, None, None
    for line in path.read_text(errors="replace").splitlines():
        key, _, value = line.partition("=")
        if key == "ob":
            inside = Path(value).name == binary.name
        elif key == "cob":
            callee_inside = Path(value).name == binary.name
        elif key in ("jump", "jcnd", "calls"):
            counts, target = value.split()[:2]
            elsewhere = key == "calls" and callee_inside is False
            pending, callee_inside = (int(counts.split("/")[0]), 0 if elsewhere else int(target, 16)), None
        elif line.startswith("0x"):
            address, *cost = line.split()
            if inside and pending:
                trace.transfers[int(address, 16), pending[1]] += pending[0]
            elif inside and cost:
                trace.runs[int(address, 16)] += int(cost[0])
            pending = None
    return trace


def read_profile(path: Path, symbols: Symbols) -> Transfers:
    """The records of an fdata file. Linkage stubs and all else without a symbol are at 0."""
    transfers: Transfers = Counter()
    for line in path.read_text().splitlines():
        _, source, at, _, target, to, _, count = line.split()
        if source in symbols.address:
            goal = symbols.address[target] + int(to, 16) if target in symbols.address else 0
            transfers[symbols.address[source] + int(at, 16), goal] += int(count)
    return transfers


def expected(trace: Trace, binary: Path, symbols: Symbols) -> dict[int, Counter[int]]:
    """For each branch, jump and call that ran: how often it went to each target other than the next instruction."""
    taken: dict[int, Counter[int]] = {}
    for (source, target), count in trace.transfers.items():
        taken.setdefault(source, Counter())[target if symbols.holder(target) else 0] += count
    result = {}
    for found in INSTRUCTION.finditer(output("objdump", "-d", "--no-show-raw-insn", binary)):
        address, operation, indirect, operand = int(found[1], 16), found[2], found[3], found[4]
        if trace.runs[address] and operation.startswith(("j", "call")) and symbols.holder(address):
            if operation.startswith(("jmp", "call")) and not indirect:
                target = int(operand, 16)
                result[address] = Counter({target if symbols.holder(target) else 0: trace.runs[address]})
            else:
                result[address] = taken.get(address, Counter())
    return result


def differences(truth: dict[int, Counter[int]], counted: Transfers, symbols: Symbols, left: Iterable[str]) -> list[str]:
    """One line for each instruction whose counts differ, outside the functions that were left alone."""
    skipped = {symbols.holder(symbols.address[name]) for name in left}
    ours: dict[int, Counter[int]] = {}
    for (source, target), count in counted.items():
        ours.setdefault(source, Counter())[target] += count
    lines = []
    for address, targets in truth.items():
        own = ours.get(address, Counter())
        # The way on from a branch that is not taken is no transfer to callgrind.
        onward = min((target for target in own if 0 < target - address <= 7 and target not in targets), default=None)
        if symbols.holder(address) not in skipped and +targets != +Counter({t: n for t, n in own.items() if t != onward}):
            lines.append(f"{symbols.holder(address)} at {address:#x}: {dict(own)}, not {dict(targets)}")
    return lines


def rewritten_share(trace: Trace, symbols: Symbols, left: Sequence[str]) -> float:
    """Of the instructions that ran in the binary, linkage stubs included, in percent."""
    skipped = {None, *(symbols.holder(symbols.address[name]) for name in left)}
    moved = sum(runs for address, runs in trace.runs.items() if symbols.holder(address) not in skipped)
    return 100 * moved / trace.runs.total()


def path_faults(edges: Transfers, paths: Transfers, abandoned: Mapping[str, int], symbols: Symbols) -> list[str]:
    """Where paths do not add up to the edges. An abandoned path may have taken each edge of its function once."""
    allowed: Counter[str] = Counter()
    by_address = {symbols.address[name]: count for name, count in abandoned.items()}
    for name, address in symbols.address.items():
        allowed[stem(name)] += by_address.get(address, 0)
    return [
        f"{symbols.holder(source)} at {source:#x}: {paths[source, target]} by paths, {edges[source, target]} by edges"
        for source, target in sorted(edges.keys() | paths.keys())
        if not 0 <= edges[source, target] - paths[source, target] <= allowed[stem(symbols.holder(source) or "")]
    ]


def stem(name: str) -> str:
    return name.split("/")[0].removesuffix(".cold")
