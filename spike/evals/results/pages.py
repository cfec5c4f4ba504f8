"""The HTML pages of an eval: one for the whole, and one for each trial."""

from collections import Counter, defaultdict

from spike.evals.results.records import EvalResults, TrialResult
from spike.evals.results.summary import who_is_ahead
from spike.evals.results.table import change_in_points
from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.outputs import excerpt
from spike.evidence.report.pages import html_report
from spike.judge.wording import FAULTS
from spike.model.frozen import frozen
from spike.system.templates import render


@frozen
class _TimePlot:
    """How long the trials that shipped took until their test passed."""

    slowest: float  # in seconds, at the right end of the axis
    dots: dict[str, list[float]]  # for each agent, positions on that axis from 0 to 100


def results_html(results: EvalResults) -> str:
    """Write the page of a whole eval."""
    grid: dict[tuple[str, str], list[TrialResult]] = defaultdict(list)
    for trial in results.trials:
        grid[trial.case, trial.agent].append(trial)
    models = [name for name, agent in results.agents.items() if agent.resolved is not None]
    return render(
        "eval.html",
        results=results,
        ahead=who_is_ahead(results),
        grid=grid,
        errors=[trial for trial in results.trials if trial.error],
        disagreements={model: _disagreements(model, results) for model in models},
        time_plot=_time_plot(results.trials),
        faults=FAULTS,
        change_in_points=change_in_points,
    )


def trial_html(trial: TrialResult, evidence: Evidence | None, failed_output: bytes) -> str:
    """Write a trial's page. It is the report of its evidence, or else says why there is none."""
    if evidence:
        return html_report(evidence, trial)
    return render("trial.html", trial=trial, output=excerpt(failed_output))


def _time_plot(trials: list[TrialResult]) -> _TimePlot:
    times_by_agent: dict[str, list[float]] = defaultdict(list)
    for trial in trials:
        if trial.shipped and trial.time_to_green is not None:
            times_by_agent[trial.agent].append(trial.time_to_green)
    slowest = max((max(times) for times in times_by_agent.values()), default=0)
    if not slowest:
        return _TimePlot(slowest, dots={})
    dots = {}
    for agent, times in times_by_agent.items():
        # Dots that fall on one spot are drawn once.
        dots[agent] = sorted({round(100 * seconds / slowest, 1) for seconds in times})
    return _TimePlot(slowest, dots)


def _disagreements(model: str, results: EvalResults) -> str:
    """Say how often, and why, the verdict on a model's patches is not the benchmark's answer."""
    causes = Counter(trial.cause for trial in results.differences if trial.agent == model)
    parts = []
    for cause, count in causes.most_common():
        if cause and cause in FAULTS:
            parts.append(f"{count} resolved, but killed because {FAULTS[cause]}")
        else:
            parts.append(f"{count} shipped, but not resolved")
    return "; ".join(parts) or "They agree on every patch"
