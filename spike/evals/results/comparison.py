"""`spike eval --against`: comparing each agent with itself in an earlier run, case by case.

A case's rate is the share of an agent's judged trials (attempts) on it whose verdict was ship.
"""

from statistics import fmean

from spike.evals.results.records import AgentComparison, EvalResults
from spike.evals.results.statistics import bootstrap_interval
from spike.evals.results.summary import rates_by_case


def compare(now: EvalResults, earlier: EvalResults) -> dict[str, AgentComparison]:
    """Compare each agent that has a judged case in both runs."""
    comparisons = {}
    for agent, earlier_agent in _paired_agents(now, earlier).items():
        comparison = _compare_agent(now, agent, earlier, earlier_agent)
        if comparison:
            comparisons[agent] = comparison
    return comparisons


def _paired_agents(now: EvalResults, earlier: EvalResults) -> dict[str, str]:
    """Give each agent's name in the earlier run. Two runs of one agent each are paired whatever the names."""
    if len(now.agents) == len(earlier.agents) == 1:
        return dict(zip(now.agents, earlier.agents, strict=True))
    return {name: name for name in now.agents if name in earlier.agents}


def _compare_agent(now: EvalResults, agent: str, earlier: EvalResults, earlier_agent: str) -> AgentComparison | None:
    new_rates = rates_by_case(now.trials_of(agent))
    old_rates = rates_by_case(earlier.trials_of(earlier_agent))
    paired = [case for case in new_rates if case in old_rates]
    if not paired:
        return None
    differences = [new_rates[case] - old_rates[case] for case in paired]
    flipped = [case for case in paired if _majority(new_rates[case]) != _majority(old_rates[case])]
    return AgentComparison(
        earlier_agent=earlier_agent,
        cases=len(paired),
        difference=fmean(differences),
        interval=bootstrap_interval(differences),
        improved=[case for case in flipped if new_rates[case] > old_rates[case]],
        regressed=[case for case in flipped if new_rates[case] < old_rates[case]],
        unpaired=sorted({*now.cases, *earlier.cases} - set(paired)),
        caveat=_caveat(_isolation(now, agent, set(paired)), _isolation(earlier, earlier_agent, set(paired))),
    )


def _majority(rate: float) -> str:
    """Say what most trials of a case came to. A case has flipped when that changes."""
    if rate > 0.5:
        return "ship"
    if rate < 0.5:
        return "kill"
    return "neither"


def _isolation(results: EvalResults, agent: str, cases: set[str]) -> str:
    """Say in which ways an agent's trials on these cases ran."""
    ways = {trial.isolation for trial in results.trials_of(agent) if trial.case in cases}
    return " or ".join(sorted(ways))


def _caveat(isolation: str, earlier_isolation: str) -> str:
    if isolation == earlier_isolation:
        return ""
    return f"These trials ran {isolation}, and the earlier ones {earlier_isolation}, which may explain a difference."
