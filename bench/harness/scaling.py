"""How time and memory grow when a generated program grows tenfold in one dimension."""

import hashlib
import math
import shutil
from collections.abc import Callable
from pathlib import Path

from . import emit, interpreter, synthetic
from .process import BenchError, Command, measure, measure_in_turn
from .rekindle import carried_percent, carry_command
from .results import Figures, work_file
from .settings import CORPUS
from .synthetic import Shape

GROWTH = 10
LEAST_BASE_SECONDS = 0.5
STATEMENTS = 12  # in a function of ordinary size


def one_long_file(lines: int) -> Shape:
    functions = math.ceil(lines / (2 * STATEMENTS + emit.LINES_AROUND_STATEMENTS))
    return Shape(functions, functions, STATEMENTS)


# Each writes a pair of the given size into a folder.
SHAPES: dict[str, Callable[[int, Path], None]] = {
    "functions": lambda functions, folder: emit.write_pair(Shape(functions, 100, STATEMENTS), folder),
    "lines": lambda lines, folder: emit.write_pair(one_long_file(lines), folder),
    "blocks": lambda blocks, folder: emit.write_pair(Shape(1, 1, math.ceil(blocks / 2)), folder),
    "dispatch-edges": lambda edges, folder: interpreter.write_pair(math.isqrt(edges), folder),
}
FIRST_SIZES = {"functions": 2_000, "lines": 60_000, "blocks": 20_000, "dispatch-edges": 125_000}
MOST_DOUBLINGS = 5


def parse_subject(subject: str) -> tuple[str, int | None]:
    """Reads DIMENSION or DIMENSION=SIZE."""
    dimension, equals, size = subject.partition("=")
    if dimension not in SHAPES or (equals and not (size.isdecimal() and int(size) > 0)):
        raise BenchError(f"{subject}: expected one of {', '.join(SHAPES)}, with an optional =SIZE above zero")
    return dimension, int(size) if equals else None


def generated(dimension: str, size: int) -> Path:
    """The pair's folder. It is kept until the generator changes."""
    folder = CORPUS / ".generated" / f"{dimension}-{size}"
    generator = b"".join(Path(str(module.__file__)).read_bytes() for module in (emit, interpreter, synthetic))
    stamp = folder / hashlib.sha256(generator + Path(__file__).read_bytes()).hexdigest()[:12]
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        SHAPES[dimension](size, folder)
        stamp.touch()
    return folder


def command(dimension: str, size: int, output: Path) -> Command:
    return [*carry_command(generated(dimension, size), output), "--json", output.with_suffix(".json")]


def find_base_size(dimension: str, output: Path) -> int:
    """Doubles the size until the carry takes long enough, with a margin, that start-up costs hide nothing."""
    size = FIRST_SIZES[dimension]
    for _ in range(MOST_DOUBLINGS):
        if min(measure(command(dimension, size, output))["seconds"] for _ in range(2)) >= 1.1 * LEAST_BASE_SECONDS:
            break
        size *= 2
    return size


def measure_scaling(subject: str, rounds: int) -> Figures:
    dimension, size = parse_subject(subject)
    outputs = {case: work_file(f"scaling-{dimension}", f"{case}.fdata") for case in ("base", "grown")}
    size = size or find_base_size(dimension, outputs["base"])
    sizes = {"base": size, "grown": GROWTH * size}
    costs = measure_in_turn({case: command(dimension, sizes[case], outputs[case]) for case in sizes}, rounds)
    for output in outputs.values():
        output.unlink()
    return {
        # The share carried shows whether the large case was fast only because work was skipped.
        **{
            case: dict(costs[case], size=size, carried_percent=carried_percent(outputs[case]))
            for case, size in sizes.items()
        },
        "rounds": rounds,
        "time_growth": costs["grown"]["seconds"] / costs["base"]["seconds"],
        "memory_growth": costs["grown"]["peak_mib"] / costs["base"]["peak_mib"],
    }
