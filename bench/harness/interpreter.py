"""Invents two releases of a threaded interpreter, whose graph is dense: every handler can jump to every other.

Half of the handlers are rewritten in the new release.
"""

import random
from collections.abc import Iterator
from pathlib import Path

from .process import run
from .settings import REKINDLE

# Without the last two, gcc would merge the dispatch jumps into one.
FLAGS = ("-O2", "-g", "-fno-pie", "-no-pie", "-Wl,--emit-relocs", "-fno-gcse", "-fno-crossjumping")
STEPS_PER_HANDLER = 16  # in the interpreted program


def source_text(handlers: int, rewritten: bool) -> Iterator[str]:
    rng = random.Random(1)
    program = [int(handlers * rng.random() ** 3) for _ in range(STEPS_PER_HANDLER * handlers)]
    yield f"unsigned short code[] = {{{', '.join(map(str, program))}, {handlers}}};\n"
    yield "volatile unsigned long r[64];\n#define NEXT goto *table[*pc++]\n"
    yield "__attribute__((noipa)) void run(unsigned short *pc)\n{\n"
    yield f"\tstatic void *table[] = {{{', '.join(f'&&h{i}' for i in range(handlers))}, &&end}};\n\tNEXT;\n"
    for i in range(handlers):
        rng = random.Random(2 * i + (rewritten and i % 2))
        yield f"h{i}:\n"
        for _ in range(rng.randrange(1, 4)):
            a, b, c = (rng.randrange(64) for _ in range(3))
            yield f"\tif (r[{a}] & {1 << rng.randrange(4)})\n\t\tr[{b}] ^= r[{c}] + {i};\n\tr[{a}] += {c};\n"
        yield "\tNEXT;\n"
    yield "end:;\n}\n\nint main(void)\n{\n\tfor (int i = 0; i < 100; i++)\n\t\trun(code);\n}\n"


def write_pair(handlers: int, folder: Path) -> None:
    """`folder` must not exist."""
    old = folder / "old"
    for side in (old, folder / "new"):
        (side / "src").mkdir(parents=True)
        (side / "src/vm.c").write_text("".join(source_text(handlers, side != old)))
        run(["gcc", *FLAGS, side / "src/vm.c", "-o", side / "bin"])
    run([REKINDLE, "instrument", old / "bin", "--edges", "-o", old / "counting"])
    run([old / "counting"], {"REKINDLE_PROFILE": str(old / "counts")})
    run([REKINDLE, "convert", old / "counts", "--binary", old / "bin", "-o", old / "profile.fdata"])
