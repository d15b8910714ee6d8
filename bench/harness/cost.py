"""What a carry adds to a build: its time and memory beside those of the BOLT run that reads its output."""

from .corpus import built
from .process import BenchError, Command, measure_in_turn, run
from .rekindle import carry_command
from .results import Figures, work_file
from .settings import BENCH


def measure_cost(pair: str, rounds: int) -> Figures:
    folder = built(pair)
    carried, serial, parallel, optimized = (
        work_file(pair, name) for name in ("timed.fdata", "j1.fdata", "j2.fdata", "optimized")
    )
    bolt = run([BENCH / "bolt-command"]).splitlines()
    commands: dict[str, Command] = {
        "carry": carry_command(folder, carried),
        "bolt": [*bolt, folder / "new/bin", "-data", carried, "-o", optimized],
        "j1": [*carry_command(folder, serial), "-j", "1"],
        "j2": [*carry_command(folder, parallel), "-j", "2"],
    }
    run(commands["carry"])  # Fills the page cache, which would otherwise favour whichever runs second.
    costs = measure_in_turn(commands, rounds)
    optimized.unlink()
    if serial.read_bytes() != parallel.read_bytes():
        raise BenchError(f"the output for {pair} depends on -j")
    return {
        **costs,
        "rounds": rounds,
        "time_ratio": costs["carry"]["seconds"] / costs["bolt"]["seconds"],
        "memory_ratio": costs["carry"]["peak_mib"] / costs["bolt"]["peak_mib"],
        "thread_speedup": costs["j1"]["seconds"] / costs["j2"]["seconds"],
    }
