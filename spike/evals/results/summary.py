"""Summing trials up: the figures for each agent, and a sentence on who is ahead.

A trial is one attempt by one agent at one case (a task with failing tests to make pass). It is judged if it got a
verdict, ship or kill, and not an error.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median

from spike.evals.results.records import AgentSummary, EvalResults, TrialResult
from spike.evals.results.statistics import pass_all_k, pass_at_k, sign_test, wilson_interval
from spike.model.agent_record import total_cost
from spike.model.frozen import frozen
from spike.model.text import counted

_LARGEST_K = 100
_SIGNIFICANCE = 0.05
_SMALLEST_P_SHOWN = 0.001


@frozen
class _CaseCounts:
    """One agent's trials on one case, leaving out the errors."""

    shipped: int
    judged: int


def summarise(trials: Sequence[TrialResult]) -> EvalResults:
    """Sum up these trials. Agents and cases keep the order in which they first appear."""
    by_agent = _grouped(trials, lambda trial: trial.agent)
    by_case = _grouped(trials, lambda trial: trial.case)
    return EvalResults(
        agents={name: _summary_of(agent_trials) for name, agent_trials in by_agent.items()},
        cases=list(by_case),
        saturated=[case for case, case_trials in by_case.items() if all(trial.shipped for trial in case_trials)],
        trials=list(trials),
        differences=[trial for trial in trials if trial.resolved is not None and trial.resolved != trial.shipped],
    )


def rates_by_case(trials: Sequence[TrialResult]) -> dict[str, float]:
    """Give the share of these trials that shipped, for each case that has a judged one."""
    return {case: counts.shipped / counts.judged for case, counts in _counts_by_case(trials).items()}


def who_is_ahead(results: EvalResults) -> str:
    """Compare the two best agents in words. With one agent, give its rate."""
    rates = {name: agent.rate for name, agent in results.agents.items() if agent.rate is not None}
    ranking = sorted(rates, key=lambda name: rates[name], reverse=True)
    if not ranking:
        return ""
    first = ranking[0]
    if len(ranking) == 1:
        return f"{first} shipped {rates[first]:.0%} of its trials."
    second = ranking[1]
    if rates[first] == rates[second]:
        return f"{first} and {second} are level, at {rates[first]:.0%} of trials shipped."
    lead = f"{first} is ahead of {second}, with {rates[first]:.0%} of trials shipped against {rates[second]:.0%}."
    return f"{lead} {_could_it_be_chance(results.trials_of(first), results.trials_of(second))}"


def _could_it_be_chance(leaders_trials: list[TrialResult], rivals_trials: list[TrialResult]) -> str:
    """Say what an exact sign test makes of a lead, over the cases on which both agents were judged."""
    leaders_rates = rates_by_case(leaders_trials)
    rivals_rates = rates_by_case(rivals_trials)
    cases = [case for case in leaders_rates if case in rivals_rates]
    wins = sum(leaders_rates[case] > rivals_rates[case] for case in cases)
    losses = sum(leaders_rates[case] < rivals_rates[case] for case in cases)
    p_value = sign_test(wins, losses)
    is_real = p_value < _SIGNIFICANCE and wins > losses
    finding = "The difference is unlikely to be chance" if is_real else "The difference may be chance"
    p_in_words = f"p < {_SMALLEST_P_SHOWN}" if p_value < _SMALLEST_P_SHOWN else f"p = {p_value:.2g}"
    return (
        f"{finding}: of {counted(len(cases), 'case')} that both tried, it did better on {wins} and worse on {losses} "
        f"(sign test, {p_in_words})."
    )


def _summary_of(trials: Sequence[TrialResult]) -> AgentSummary:
    """Sum up one agent's trials."""
    shipped = [trial for trial in trials if trial.shipped]
    outcomes = Counter(trial.outcome for trial in trials)
    judged = len(shipped) + outcomes["kill"]
    cases = list(_counts_by_case(trials).values())
    warned = [trial for trial in shipped if trial.warnings]
    times = [trial.time_to_green for trial in shipped if trial.time_to_green is not None]
    scores = [trial.strength.score for trial in shipped if trial.strength and trial.strength.score is not None]
    has_compared = any(trial.broke is not None for trial in trials)
    resolutions = [trial.resolved for trial in trials if trial.resolved is not None]
    return AgentSummary(
        trials=len(trials),
        shipped=len(shipped),
        killed=outcomes["kill"],
        errors=outcomes["error"],
        rate=len(shipped) / judged if judged else None,
        interval=wilson_interval(len(shipped), judged),
        pass_at_k=_mean_for_each_k(pass_at_k, cases),
        pass_all_k=_mean_for_each_k(pass_all_k, cases),
        time_to_green=median(times) if times else None,
        kill_reasons=_most_common_first(rule for trial in trials for rule in trial.reasons),
        cost_usd=total_cost(trial.cost_usd for trial in trials),
        first_causes=_most_common_first(trial.cause or trial.reasons[0] for trial in trials if trial.reasons),
        warned=len(warned),
        warnings=_most_common_first(rule for trial in warned for rule in trial.warnings),
        resolved=sum(resolutions) if resolutions else None,
        strength=fmean(scores) if scores else None,
        broke=sum(bool(trial.broke) for trial in shipped) if has_compared else None,
    )


def _mean_for_each_k(chance: Callable[[int, int, int], float], cases: list[_CaseCounts]) -> dict[str, float]:
    """Average pass@k or pass^k over the cases.

    k goes up to the fewest judged trials of any case, so that every k averages over the same cases.
    """
    fewest_trials = min((case.judged for case in cases), default=0)
    means = {}
    for drawn in range(1, min(fewest_trials, _LARGEST_K) + 1):
        means[str(drawn)] = fmean(chance(case.shipped, case.judged, drawn) for case in cases)
    return means


def _most_common_first(rules: Iterable[str]) -> dict[str, int]:
    return dict(Counter(rules).most_common())


def _counts_by_case(trials: Sequence[TrialResult]) -> dict[str, _CaseCounts]:
    judged = [trial for trial in trials if trial.is_finished]
    counts = {}
    for case, case_trials in _grouped(judged, lambda trial: trial.case).items():
        counts[case] = _CaseCounts(shipped=sum(trial.shipped for trial in case_trials), judged=len(case_trials))
    return counts


def _grouped(trials: Sequence[TrialResult], key: Callable[[TrialResult], str]) -> dict[str, list[TrialResult]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return dict(groups)
