"""Forces a yield at every load of a program, and checks that its output stays the same.

The loads are counted without rekindle: a copy of the compiler's assembly gets a counter before each. The yields
are counted by a rival task, which also spoils every register."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from .process import BenchError, run
from .settings import BENCH, REKINDLE, ROOT

LIBRARY = [f"-I{ROOT / 'include'}", str(Path(REKINDLE).parent / "librekindle-co.a")]
COUNTER = "leaq -128(%rsp), %rsp; pushfq; incq counted_loads(%rip); popfq; leaq 128(%rsp), %rsp"
NO_ACCESS = re.compile(r"lea[wlq]?$|nop|prefetch")
ONLY_STORES = re.compile(r"[vk]?p?mov|set|fi?st|fnst|v?stmx|v?p?extr|vp?(scatter|compress|maskmov)|vcvtps2ph")


class Forced(TypedDict):
    loads: int
    yields: int
    same_output: bool


def with_counters(assembly: str) -> Iterator[str]:
    stack = ["(%rsp"]
    for line in assembly.splitlines():
        mnemonic, operands, *_ = *line.split("#")[0].split(maxsplit=1), "", ""
        if mnemonic == ".cfi_startproc":
            stack = ["(%rsp"]
        elif (mnemonic, operands.strip()) == ("movq", "%rsp, %rbp"):
            stack.append("(%rbp")
        if mnemonic[:1].isalpha() and re.search(r"\(,?%[rexyz]|%fs:", operands) and not NO_ACCESS.match(mnemonic):
            stores = ONLY_STORES.match(mnemonic) and re.search(r"\)\s*({%k.})?\s*$", operands)
            if not stores and not any(base in operands for base in stack):
                yield COUNTER
        yield line


def execute(program: Path, text: str) -> tuple[str, int, int]:
    """Its output, the rival's turns and the counted loads."""
    done = subprocess.run([program], input=text, capture_output=True, text=True, errors="replace", check=False)
    counts = re.search(r"(\d+) turns, (\d+) loads", done.stderr)
    if done.returncode or not counts or not done.stdout:
        raise BenchError(f"status {done.returncode} from {program}\n{done.stderr[-2000:]}")
    return done.stdout, int(counts[1]), int(counts[2])


def force(folder: Path, compiler: str, flags: Sequence[str], sources: Sequence[Path], text: str = "") -> Forced:
    """`text` is the program's input."""
    plain, counting = [], []
    for source in sources:
        plain.append(folder / f"{source.stem}.s")
        counting.append(folder / f"{source.stem}-counting.s")
        run([compiler, *flags, "-Dmain=subject_main", "-S", source, "-o", plain[-1]])
        counting[-1].write_text("\n".join(with_counters(plain[-1].read_text())) + "\n")
    run(["gcc", "-O2", LIBRARY[0], "-c", BENCH / "yield/rival.c", "-o", folder / "rival.o"])
    for name, files in ("plain", plain), ("counting", counting):
        run([compiler, *files, folder / "rival.o", LIBRARY[1], "-lm", "-o", folder / name])
    apart = ["--vouch", "subject", "--vouch", "rival", "--skip", "rival"]
    run([REKINDLE, "yield", folder / "plain", "--policy", "all", *apart, "-o", folder / "forced"])
    output, yields, _ = execute(folder / "forced", text)
    return {
        "loads": execute(folder / "counting", text)[2],
        "yields": yields,
        "same_output": output == execute(folder / "plain", text)[0],
    }
