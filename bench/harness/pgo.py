"""What clang, gcc and rustc gain from a carried instrumented profile, and what carrying it costs."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from . import results
from .markdown import table
from .pgo_builds import COMPILERS, PROGRAMS, Release, cpu_seconds
from .pgo_rust import PAIR as RUST_PAIR
from .pgo_rust import RustRelease
from .process import Command, run
from .record import repeated
from .results import Figures
from .settings import REKINDLE

SUBJECTS = [*(f"{pair}-{compiler}" for pair in PROGRAMS for compiler in COMPILERS), f"{RUST_PAIR}-rustc"]
HINTED = ("lua", "redis")
RECORDED = ("lua-minor", "sqlite")
RECORDING_SECONDS = 10
# gcc refuses a stale profile unless it is told otherwise.
STALE_FLAGS = {"gcc": ["-Wno-error=coverage-mismatch"]}
# What the manual's recipe gives the instrumented build that is never run.
READABLE_FLAGS = ["-g", "-fprofile-generate", "-fprofile-update=atomic"]
READABLE_CLANG_FLAGS = ["-mllvm", "-sink-common-insts=false", "-mllvm", "-disable-vp"]
ROWS = {
    "none": "No profile", "stale": "Stale", "carried": "Carried", "hinted": "Hinted", "recorded": "Recorded",
    "other": "Other build", "fresh": "Fresh",
}


def digest(profile: Path) -> str:
    files = sorted(profile.iterdir()) if profile.is_dir() else [profile]
    return hashlib.sha1(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def record_old(pair: str, binary: Path, recording: Path) -> Path:
    """A recording of a binary that stands for the old release in production."""
    if not recording.is_file():
        command = repeated(pair, binary, RECORDING_SECONDS)
        run([REKINDLE, "record", "-o", recording, "--module", binary, "--frequency", "200", "--", *command])
    return recording


def measure(subject: str) -> Figures:
    pair, compiler = subject.rsplit("-", 1)
    old, new = (RustRelease(side) if pair == RUST_PAIR else Release(pair, side, compiler) for side in ("old", "new"))
    pack = results.work_file(subject, "old.rkp")
    run([REKINDLE, "pack", old.profile(), "--build-dir", old.notes(), "--src", old.sources, "-o", pack])

    def carry(row: str, *words: str | Path) -> Path:
        output = results.work_file(subject, row)
        command: Command = [REKINDLE, "carry", *words, "--new-build", new.notes(), "--new-src", new.sources, "-o", output]
        seconds[row] = cpu_seconds(lambda: run(command))
        return new.optimized(f"{row}-{digest(output)}", output)

    seconds: dict[str, float] = {}
    builds = {
        "none": new.build("plain", []),
        "stale": new.optimized("stale", old.profile(), STALE_FLAGS.get(compiler, [])),
        "carried": carry("carried", pack),
        "fresh": new.optimized("fresh", new.profile()),
    }
    if pair in HINTED:
        builds["hinted"] = carry("hinted", pack, "--hint", new.profile(smoke=True))
    if pair in RECORDED:
        readable = new.build("readable", [*READABLE_FLAGS, *(READABLE_CLANG_FLAGS if compiler == "clang" else [])])
        alike = old.build("released", ["-g"])
        for row, binary, sources, recording in (
            ("recorded", alike / "bin", old.sources, alike / "recording.fdata"),
            ("other", old.production, old.production.parent / "src", old.folder.parent / f"{pair}.recording.fdata"),
        ):
            builds[row] = carry(
                row, record_old(pair, binary, recording), "--old", binary, "--old-src", sources,
                "--new", readable / "bin", "--format", "gcda" if compiler == "gcc" else "profdata",
            )
    return {
        "rows": {row: new.simulate(build) for row, build in builds.items()},
        "warnings": {row: (build / "log").read_text(errors="replace").count("warning: ") for row, build in builds.items()},
        "carry_seconds": seconds["carried"] + new.notes_seconds(),
        "training_seconds": new.training_seconds(),
    }


def rows_table(cell: Callable[[dict[str, dict[str, int]], str], str], rows: list[str]) -> str:
    return table(
        ["Pair", "Compiler", *(ROWS[row] for row in rows)],
        [
            [*subject.rsplit("-", 1), *(cell(figures["rows"], row) if row in figures["rows"] else "" for row in rows)]
            for subject, figures in results.load("pgo", SUBJECTS).items()
        ],
    )


def share(rows: dict[str, dict[str, int]], row: str) -> str:
    none, fresh = rows["none"]["taken"], rows["fresh"]["taken"]
    return f"{100 * (none - rows[row]['taken']) / (none - fresh):.0f}"


def millions(event: str) -> str:
    return rows_table(lambda rows, row: f"{rows[row][event] / 1e6:.2f}", list(ROWS))


def cost_table() -> str:
    return table(
        ["Pair", "Compiler", "Instrumented build and run, s", "Notes and carry, s", "Ratio"],
        [
            [*subject.rsplit("-", 1), f"{(old := figures['training_seconds']):.1f}", f"{(new := figures['carry_seconds']):.1f}",
             f"{new / old:.2f}"]
            for subject, figures in results.load("pgo", SUBJECTS).items()
        ],
    )


SECTIONS: dict[str, tuple[str, Callable[[], str]]] = {
    "pgo-shares": (
        "Instrumented profiles: share of the fresh one's cut in taken branches, %",
        lambda: rows_table(share, ["stale", "carried", "hinted", "recorded", "other"]),
    ),
    "pgo-taken": ("Instrumented profiles: taken branches, millions", lambda: millions("taken")),
    "pgo-instructions": ("Instrumented profiles: instructions, millions", lambda: millions("instructions")),
    "pgo-cost": ("Instrumented profiles: CPU time", cost_table),
}
