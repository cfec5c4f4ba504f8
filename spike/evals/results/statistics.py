"""The statistics behind an eval's figures. Every interval is a 95% one."""

import random
from collections.abc import Sequence
from math import comb, isclose, sqrt
from statistics import NormalDist, fmean, quantiles

_Z = NormalDist().inv_cdf(0.975)  # about 1.96
_RESAMPLES = 10_000
_SLICES = 40  # of 2.5% each, so that 95% lies between the first cut and the last
FEWEST_FOR_A_BOOTSTRAP = 10


def wilson_interval(successes: int, trials: int) -> list[float] | None:
    """Give the two ends of a rate's Wilson score interval. With no trials there is no rate, and no interval."""
    if trials == 0:
        return None
    rate = successes / trials
    pull = _Z * _Z / trials  # how strongly the centre is drawn towards one half
    centre = (rate + pull / 2) / (1 + pull)
    half_width = _Z * sqrt(rate * (1 - rate) / trials + pull / (4 * trials)) / (1 + pull)
    # Rounding would leave the ends just off 0 and 1.
    low = 0.0 if successes == 0 else centre - half_width
    high = 1.0 if successes == trials else centre + half_width
    return [low, high]


def bootstrap_interval(differences: Sequence[float]) -> list[float] | None:
    """Give the two ends of a mean's percentile interval. It is seeded, so the same results give the same interval.

    Resampling shows only the spread that the sample has. So a small one gets no interval, nor does one with no spread.
    """
    if len(differences) < FEWEST_FOR_A_BOOTSTRAP or isclose(min(differences), max(differences), abs_tol=1e-9):
        return None
    generator = random.Random(0)
    means = [fmean(generator.choices(differences, k=len(differences))) for _ in range(_RESAMPLES)]
    cuts = quantiles(means, n=_SLICES, method="inclusive")
    return [cuts[0], cuts[-1]]


def pass_at_k(successes: int, trials: int, drawn: int) -> float:
    """Give pass@k, the chance that at least one ships of k trials that are `drawn` from these without replacement."""
    return 1 - comb(trials - successes, drawn) / comb(trials, drawn)


def pass_all_k(successes: int, trials: int, drawn: int) -> float:
    """Give pass^k, the chance that all ship of k trials that are `drawn` from these without replacement."""
    return comb(successes, drawn) / comb(trials, drawn)


def sign_test(wins: int, losses: int) -> float:
    """Give the two-sided p-value: the chance that a fair coin falls at least this unevenly."""
    tosses = wins + losses
    ways_in_one_tail = sum(comb(tosses, count) for count in range(min(wins, losses) + 1))
    all_ways: int = 2**tosses
    return min(2 * ways_in_one_tail / all_ways, 1.0)
