"""Real speedup of the optimized program, with its spread."""

import random
import statistics
from collections.abc import Sequence

from .corpus import judge
from .rekindle import carry, hinted_profiles
from .results import Figures, work_file

RESAMPLES = 2000


def share_of_fresh(speedups: Sequence[float], fresh: Sequence[float], rounds: Sequence[int]) -> float | None:
    """In percent, over the given rounds. None if the fresh profile gained nothing in them."""
    whole = statistics.median(fresh[i] for i in rounds)
    return 100 * statistics.median(speedups[i] for i in rounds) / whole if whole > 0 else None


def bootstrap_interval(speedups: Sequence[float], fresh: Sequence[float]) -> list[float] | None:
    """A 95% interval for the share. Whole rounds are resampled, since the runs of a round share the machine's state."""
    rng, rounds = random.Random(1), range(len(fresh))
    shares = [share_of_fresh(speedups, fresh, rng.choices(rounds, k=len(rounds))) for _ in range(RESAMPLES)]
    defined = [share for share in shares if share is not None]
    if len(defined) < 0.975 * RESAMPLES:
        return None
    cuts = statistics.quantiles(defined, n=40)
    return [cuts[0], cuts[-1]]


def measure_real_time(pair: str, rounds: int) -> Figures:
    log = work_file(pair, "rounds")
    hinted = {label: path for label, path in hinted_profiles(pair).items() if label == "hinted"}
    judge(pair, {"rekindle": carry(pair), **hinted}, options=["--time", str(rounds), "--rounds", log])
    times = {label: [int(cell) for cell in cells] for label, *cells in map(str.split, log.read_text().splitlines())}
    speedups = {
        label: [100 * (base / own - 1) for base, own in zip(times["base"], row, strict=True)]
        for label, row in times.items()
        if label != "base"
    }
    rows = {
        label: {
            "speedup_quartiles": statistics.quantiles(row, n=4, method="inclusive"),
            "share": share_of_fresh(row, speedups["fresh"], range(rounds)),
            "share_interval": bootstrap_interval(row, speedups["fresh"]),
        }
        for label, row in speedups.items()
    }
    return {"rounds": rounds, "rows": rows, "microseconds": times}
