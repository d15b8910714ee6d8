"""How good a carried profile is: by the judge's score, by overlap with the fresh one, and with a stage off."""

from .corpus import judge
from .rekindle import carry, hinted_profiles, overlap, smoke_profile, stages
from .results import Figures

VARIANTS = ("exact", "sampled", "no-source")


def measure_scores(pair: str) -> Figures:
    return {
        "exact": judge(pair, {"rekindle": carry(pair), "no-source": carry(pair, "no-source"), **hinted_profiles(pair)}),
        "sampled": judge(pair, {"rekindle": carry(pair, "sampled")}, peers_from=None),
    }


def measure_overlap(pair: str) -> Figures:
    variants = (*VARIANTS, "hinted") if smoke_profile(pair) else VARIANTS
    return {
        **{variant: overlap(pair, carry(pair, variant)) for variant in variants},
        "without-new-code": {variant: overlap(pair, carry(pair, variant, "new-code")) for variant in ("exact", "sampled")},
    }


def measure_trial(pair: str) -> Figures:
    carried = carry(pair)
    return {"exact": judge(pair, {"rekindle": carried}), "overlap": overlap(pair, carried)}


def measure_ablation(pair: str) -> Figures:
    return {
        "whole": overlap(pair, carry(pair)),
        "without": {stage: overlap(pair, carry(pair, disable=stage)) for stage in stages()},
    }


def measure_ablation_scores(pair: str) -> Figures:
    ablated = {f"without-{stage}": carry(pair, disable=stage) for stage in stages()}
    rows = judge(pair, {"whole": carry(pair), **ablated}, peers_from=None)
    return {"whole": rows["whole"], "without": {label.removeprefix("without-"): rows[label] for label in ablated}}
