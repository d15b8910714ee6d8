"""Runs programs and measures what they cost."""

import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

Command = Sequence[str | Path]


class BenchError(Exception):
    """A failure to report in one message, without a traceback."""


class Cost(TypedDict):
    seconds: float
    peak_mib: float


def run(command: Command, env: Mapping[str, str] | None = None, capture: bool = True) -> str:
    """Returns the command's output. `env` adds to the environment."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, env={**os.environ, **(env or {})}, capture_output=capture, text=True, errors="replace", check=False
        )
    except OSError as error:
        raise BenchError(f"cannot start {words[0]}: {error.strerror}") from error
    if done.returncode:
        raise BenchError(f"status {done.returncode} from {shlex.join(words)}\n{(done.stderr or '')[-2000:]}".rstrip())
    return done.stdout or ""


def measure(command: Command) -> Cost:
    # A direct child's peak memory would start at this interpreter's own, so GNU time stands between.
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        start = time.perf_counter()
        run(["/usr/bin/time", "-f", "%M", "-o", peak_kib.name, *command])
        seconds = time.perf_counter() - start
        return {"seconds": seconds, "peak_mib": int(peak_kib.read()) / 1024}


def measure_in_turn(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """Each command's median cost. A round runs them all in order, so drift in the machine's speed hits all alike."""
    samples = [{name: measure(command) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: {
            "seconds": statistics.median(sample[name]["seconds"] for sample in samples),
            "peak_mib": statistics.median(sample[name]["peak_mib"] for sample in samples),
        }
        for name in commands
    }
