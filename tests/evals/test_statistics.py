"""An eval's figures, against scipy and against trials that are written out by hand."""

import random
from dataclasses import replace
from itertools import combinations
from statistics import fmean

import pytest
from scipy import stats

from spike.evals.evaluate import exit_code
from spike.evals.results.comparison import compare
from spike.evals.results.pages import results_html
from spike.evals.results.records import EvalResults, TrialResult
from spike.evals.results.spreadsheet import results_csv
from spike.evals.results.statistics import bootstrap_interval, pass_all_k, pass_at_k, wilson_interval
from spike.evals.results.summary import summarise
from spike.evals.results.table import change_in_points
from spike.model.serialization import decode, encode

OUTCOMES = {"+": "ship", "-": "kill", "!": "error"}


def results(**agents):
    """Sum up trials that are given as marks. In `a="++ +-"`, agent a ships case c0 twice, and c1 once of two."""
    trials = []
    for agent, cases in agents.items():
        for position, marks in enumerate(cases.split()):
            for number, mark in enumerate(marks, 1):
                reasons = ["flaky"] if mark == "-" else []
                outcome = OUTCOMES[mark]
                trials.append(
                    TrialResult(agent, f"c{position}", number, outcome, reasons=reasons, time_to_green=number)
                )
    return summarise(trials)


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (0, 10), (3, 10), (10, 10), (81, 263)])
def test_wilson_agrees_with_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(list(expected), abs=1e-12)


@pytest.mark.parametrize("successes", range(7))
def test_pass_rates_agree_with_enumeration(successes):
    for k in range(1, 7):
        draws = list(combinations([True] * successes + [False] * (6 - successes), k))
        assert pass_at_k(successes, 6, k) == pytest.approx(fmean(map(any, draws)))
        assert pass_all_k(successes, 6, k) == pytest.approx(fmean(map(all, draws)))


def test_the_bootstrap_agrees_with_scipy():
    generator = random.Random(1)
    differences = [generator.uniform(-0.5, 1) for _ in range(40)]
    expected = stats.bootstrap([differences], fmean, method="percentile", vectorized=False, random_state=1)
    assert bootstrap_interval(differences) == pytest.approx(list(expected.confidence_interval), abs=0.01)


def test_an_error_is_neither_ship_nor_kill_and_never_exit_0():
    summary = results(a="+++ +-!", b="+++ !!!")
    agent = summary.agents["a"]
    assert (agent.trials, agent.shipped, agent.errors, agent.rate) == (6, 4, 1, 0.8)
    assert agent.kill_reasons == {"flaky": 1}
    assert agent.pass_at_k == {"1": 0.75, "2": 1}
    assert agent.pass_all_k == {"1": 0.75, "2": 0.5}
    assert agent.time_to_green == 1.5
    assert summary.saturated == ["c0"]
    assert [exit_code(summary, threshold) for threshold in (None, 0.8, 0.81)] == [69, 69, 1]
    assert [exit_code(results(a="+-"), threshold) for threshold in (None, 0.5, 0.6)] == [0, 0, 1]
    assert exit_code(results(a="!"), 0) == 69
    assert decode(EvalResults, encode(summary), "results.json") == summary


def test_a_comparison_pairs_cases_and_names_those_that_flipped():
    change = compare(results(new="+++ --- ++- +++ +"), results(old="--- +++ +++ !!!"))["new"]
    assert (change.cases, change.difference) == (3, pytest.approx(-1 / 9))
    assert (change.improved, change.regressed, change.unpaired) == (["c0"], ["c1"], ["c3", "c4"])


def test_a_sample_that_cannot_bear_an_interval_gets_none():
    def change(now, earlier):
        return compare(results(a=now), results(a=earlier))["a"]

    assert change("- -", "+ +").interval is None
    assert change_in_points(change("- -", "+ +")) == "-100 points on 2 cases, which cannot bear an interval"
    assert change("+ - " * 4 + "+", "- " * 9).interval is None
    assert change("+ " * 30, "- " * 30).interval is None
    low, high = change("+ - " * 5, "- " * 10).interval
    assert low < 0.5 < high
    assert f"(95% interval {100 * low:+.0f} to {100 * high:+.0f})" in change_in_points(change("+ - " * 5, "- " * 10))

    only_errors = results(a="! !")
    assert only_errors.agents["a"].interval is None
    assert "0% to 100%" not in results_html(only_errors)
    page = results_html(replace(results(a="- -"), against={"a": change("- -", "+ +")}))
    assert "cannot bear an interval" in page and "-100 to" not in page


def test_names_stay_text_in_the_spreadsheet_and_the_page():
    hostile = summarise([TrialResult("=1+1", "<script>", 1, "error", error='@SUM(A1), "x"\n')])
    first_row = results_csv(hostile).decode("utf-8-sig").split("\r\n")[1]
    assert first_row.startswith("'=1+1,<script>,1,error,,,\"'@SUM(A1)")
    assert "<script>" not in results_html(hostile)
