"""What trials came to, one by one and summed up. These dataclasses are `results.json`."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field
from math import comb, sqrt
from statistics import NormalDist, fmean, median, quantiles
from typing import Literal

from spike.checks.mutation.summary import Strength
from spike.model.frozen import frozen
from spike.model.text import counted

_LARGEST_K = 100
_Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 10_000


@frozen
class TrialResult:
    agent: str
    case: str
    trial: int
    outcome: Literal["ship", "kill", "error"]
    inputs: str = ""  # a digest of the case and the agent as they were
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
    evidence: str | None = None  # from the results folder
    seconds: float | None = None
    time_to_green: float | None = None
    steps: int | None = None
    turns: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    sandbox: bool = False
    cause: str | None = None  # of the reasons, the one behind the others
    detail: str | None = None  # what that rule found
    resolved: bool | None = None  # for a prediction: by the benchmark's own rule
    notes: list[str] = field(default_factory=list)
    strength: Strength | None = None
    output: str | None = None  # for an error: the file with the output of what failed
    page: str | None = None  # the trial's own page
    answers_hidden: bool = False

    @property
    def isolation(self) -> str:
        if self.sandbox:
            return "in a sandbox"
        return "with the answers hidden" if self.answers_hidden else "unconfined, in sight of the answers"

    @property
    def key(self) -> tuple[str, str, int]:
        return self.agent, self.case, self.trial

    @property
    def is_due(self) -> bool:
        """It has neither a verdict nor an error yet."""
        return self.outcome == "error" and not self.error


@frozen
class AgentSummary:
    """`trials` includes `errors`. Every rate leaves the errors out."""

    trials: int
    shipped: int
    killed: int
    errors: int
    rate: float | None
    interval: list[float]
    pass_at_k: dict[str, float]
    pass_all_k: dict[str, float]
    time_to_green: float | None  # the median over trials that shipped, in seconds
    kill_reasons: dict[str, int]
    cost_usd: float | None
    first_causes: dict[str, int] = field(default_factory=dict)
    warned: int = 0  # trials that shipped with a warning
    warnings: dict[str, int] = field(default_factory=dict)  # in those
    resolved: int | None = None
    strength: float | None = None  # the mean score, over trials that shipped


@frozen
class Comparison:
    """Against an earlier run, over the cases that both judged."""

    earlier_agent: str
    cases: int
    difference: float
    interval: list[float]
    improved: list[str]
    regressed: list[str]
    unpaired: list[str]
    caveat: str = ""  # why the two runs are not alike


@frozen
class Results:
    agents: dict[str, AgentSummary]
    cases: list[str]
    saturated: list[str]
    trials: list[TrialResult]
    against: dict[str, Comparison] | None = None
    differences: list[TrialResult] = field(default_factory=list)  # where the verdict is not the benchmark's answer


def summarise(trials: Sequence[TrialResult]) -> Results:
    cases = _grouped(trials, lambda trial: trial.case)
    saturated = [case for case, own in cases.items() if all(trial.outcome == "ship" for trial in own)]
    agents = {name: summary_of(own) for name, own in _grouped(trials, lambda trial: trial.agent).items()}
    differences = [trial for trial in trials if trial.resolved not in (None, trial.outcome == "ship")]
    return Results(agents, list(cases), saturated, list(trials), None, differences)


def summary_of(trials: Sequence[TrialResult]) -> AgentSummary:
    outcomes = Counter(trial.outcome for trial in trials)
    shipped, judged = outcomes["ship"], outcomes["ship"] + outcomes["kill"]
    by_case = _counts_by_case(trials).values()
    # Up to the fewest judged trials of any case, so that every k averages over the same cases.
    ks = range(1, min(min((count for _, count in by_case), default=0), _LARGEST_K) + 1)
    greens = [t.time_to_green for t in trials if t.outcome == "ship" and t.time_to_green is not None]
    costs = [trial.cost_usd for trial in trials if trial.cost_usd is not None]
    warned = [trial.warnings for trial in trials if trial.outcome == "ship" and trial.warnings]
    scores = [t.strength.score for t in trials if t.outcome == "ship" and t.strength and t.strength.score is not None]
    answers = [trial.resolved for trial in trials if trial.resolved is not None]
    return AgentSummary(
        trials=len(trials),
        shipped=shipped,
        killed=outcomes["kill"],
        errors=outcomes["error"],
        rate=shipped / judged if judged else None,
        interval=list(wilson_interval(shipped, judged)),
        pass_at_k={str(k): fmean(pass_at_k(*counts, k) for counts in by_case) for k in ks},
        pass_all_k={str(k): fmean(pass_all_k(*counts, k) for counts in by_case) for k in ks},
        time_to_green=median(greens) if greens else None,
        kill_reasons=dict(Counter(reason for trial in trials for reason in trial.reasons).most_common()),
        cost_usd=round(sum(costs), 6) if costs else None,
        first_causes=dict(Counter(trial.cause or trial.reasons[0] for trial in trials if trial.reasons).most_common()),
        warned=len(warned),
        warnings=dict(Counter(rule for rules in warned for rule in rules).most_common()),
        resolved=sum(answers) if answers else None,
        strength=fmean(scores) if scores else None,
    )


def compare(now: Results, earlier: Results) -> dict[str, Comparison]:
    """Agents pair by name; two runs of one agent each pair whatever the names."""
    pairs = {name: name for name in now.agents if name in earlier.agents}
    if len(now.agents) == len(earlier.agents) == 1:
        pairs = dict(zip(now.agents, earlier.agents, strict=True))
    comparisons = {}
    for name, earlier_name in pairs.items():
        new, old = _rates(now, name), _rates(earlier, earlier_name)
        paired = [case for case in new if case in old]
        if not paired:
            continue
        differences = [new[case] - old[case] for case in paired]
        # A case flips when its majority changes; half and half counts as neither side.
        flipped = [case for case in paired if _majority(new[case]) != _majority(old[case])]
        comparisons[name] = Comparison(
            earlier_agent=earlier_name,
            cases=len(paired),
            difference=fmean(differences),
            interval=list(bootstrap_interval(differences)),
            improved=[case for case in flipped if new[case] > old[case]],
            regressed=[case for case in flipped if new[case] < old[case]],
            unpaired=sorted({*now.cases, *earlier.cases} - set(paired)),
            caveat=_unlike(_isolation(now, name, paired), _isolation(earlier, earlier_name, paired)),
        )
    return comparisons


def _isolation(results: Results, agent: str, cases: list[str]) -> set[str]:
    paired = set(cases)
    return {trial.isolation for trial in results.trials if trial.agent == agent and trial.case in paired}


def _unlike(now: set[str], earlier: set[str]) -> str:
    if now == earlier:
        return ""
    ours, theirs = (" or ".join(sorted(ways)) for ways in (now, earlier))
    return f"These trials ran {ours}, and the earlier ones {theirs}, which may explain a difference."


def who_is_ahead(results: Results) -> str:
    """The two best agents, compared by an exact sign test over the cases that both were judged on."""
    rates = {name: agent.rate for name, agent in results.agents.items() if agent.rate is not None}
    if len(rates) < 2:
        return "".join(f"{name} shipped {rate:.0%} of its trials." for name, rate in rates.items())
    first, second = sorted(rates, key=lambda name: -rates[name])[:2]
    if rates[first] == rates[second]:
        return f"{first} and {second} are level, at {rates[first]:.0%} of trials shipped."
    ours, theirs = _rates(results, first), _rates(results, second)
    gaps = [ours[case] - theirs[case] for case in ours if case in theirs]
    wins, losses = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    chance = sign_test(wins, losses)
    is_real = chance < 0.05 and wins > losses
    return (
        f"{first} is ahead of {second}, with {rates[first]:.0%} of trials shipped against {rates[second]:.0%}. "
        f"{'The difference is unlikely to' if is_real else 'The difference may'} be chance: "
        f"of {counted(len(gaps), 'case')} that both tried, it did better on {wins} and worse on {losses} "
        f"(sign test, p {'< 0.001' if chance < 0.001 else f'= {chance:.2g}'})."
    )


def sign_test(wins: int, losses: int) -> float:
    """The two-sided p-value."""
    tail = sum(comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(2 * tail / (1 << (wins + losses)), 1.0)


def _majority(rate: float) -> int:
    return (rate > 0.5) - (rate < 0.5)


def _rates(results: Results, agent: str) -> dict[str, float]:
    counts = _counts_by_case(trial for trial in results.trials if trial.agent == agent)
    return {case: shipped / judged for case, (shipped, judged) in counts.items()}


def _counts_by_case(trials: Iterable[TrialResult]) -> dict[str, tuple[int, int]]:
    """Shipped and judged, for each case with a judged trial."""
    judged = _grouped((trial for trial in trials if trial.outcome != "error"), lambda trial: trial.case)
    return {case: (sum(trial.outcome == "ship" for trial in own), len(own)) for case, own in judged.items()}


def _grouped(trials: Iterable[TrialResult], key: Callable[[TrialResult], str]) -> dict[str, list[TrialResult]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return dict(groups)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """95%. With no trials, anything is possible."""
    if trials == 0:
        return 0.0, 1.0
    rate, pull = successes / trials, _Z * _Z / trials
    centre = (rate + pull / 2) / (1 + pull)
    reach = _Z * sqrt(rate * (1 - rate) / trials + pull / (4 * trials)) / (1 + pull)
    return 0.0 if successes == 0 else centre - reach, 1.0 if successes == trials else centre + reach


def pass_at_k(successes: int, trials: int, k: int) -> float:
    """The chance that at least one of k trials, drawn from these without replacement, ships."""
    return 1 - comb(trials - successes, k) / comb(trials, k)


def pass_all_k(successes: int, trials: int, k: int) -> float:
    """pass^k: the chance that all k ship."""
    return comb(successes, k) / comb(trials, k)


def bootstrap_interval(differences: Sequence[float]) -> tuple[float, float]:
    """95% percentile interval of the mean. Seeded, so the same results always give the same interval."""
    if len(differences) < 2:
        return -1.0, 1.0  # one case says nothing about the others
    chance = random.Random(0)
    means = [fmean(chance.choices(differences, k=len(differences))) for _ in range(RESAMPLES)]
    cuts = quantiles(means, n=40, method="inclusive")
    return cuts[0], cuts[-1]
