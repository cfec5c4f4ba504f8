"""An agent that fails before it does any work is an error, and is tried again. Any other is judged."""

import json
import signal
import time

import pytest
from suite_files import FIX, write_agents
from support import TEST, wait_until

from spike.evals.trials.outage import WorkWatch, pause_after
from spike.model.agent_record import AgentRecord, AgentUsage
from spike.session.state import Spike
from spike.session.verdict import VerdictInputs


def is_outage(watch, last_words="", exit=1, stopped=None, stop_reason=None, **inputs):
    agent = AgentRecord(["agent"], exit, 1.0, stopped, AgentUsage(stop_reason=stop_reason))
    return watch.is_outage(agent, last_words, VerdictInputs(**inputs))


def test_an_outage_is_an_error_with_the_agents_last_words(project):
    down = "echo 'Asking the model'; echo '429 <b>Too Many</b> Requests' >&2; exit 1"
    suite = write_agents(project, {"down": down, "crashes": "echo '# no' >>prices.py; exit 1"}, top="retries = 0")
    results = project.json("eval", suite, "--out", "../out", "--jobs", "2", code=69)
    counts = {name: (agent["errors"], agent["killed"], agent["rate"]) for name, agent in results["agents"].items()}
    assert counts == {"down": (1, 0, None), "crashes": (0, 1, 0)}
    trial = results["trials"][0]
    assert (trial["tries"], trial["last_words"]) == (1, "Asking the model 429 <b>Too Many</b> Requests")
    assert json.loads(project.read("../out/results.json"))["trials"][0] == trial
    for page in ("report.html", trial["page"]):
        assert "429 &lt;b&gt;Too Many&lt;/b&gt; Requests" in project.read(f"../out/{page}")


@pytest.mark.slow
def test_an_outage_is_tried_again_twice_after_growing_pauses_and_every_try_is_paid_for(project):
    pays = """echo '{"type": "result", "total_cost_usd": 0.25}'"""
    recovers = f"{pays}; date +%s >>~/recovers; [ $(wc -l <~/recovers) = 2 ] || exit 1; {FIX}"
    suite = write_agents(project, {"down": f"{pays}; date +%s >>~/down; exit 1", "recovers": recovers})
    down, recovered = project.json("eval", suite, "--out", "../out", "--jobs", "2", code=69)["trials"]
    assert (down["outcome"], down["tries"], down["cost_usd"]) == ("error", 3, 0.75)
    assert (recovered["outcome"], recovered["tries"], recovered["cost_usd"]) == ("ship", 2, 0.5)
    assert recovered["last_words"] is None
    first, second, third = map(int, project.read("../home/down").split())
    assert second - first >= 3 and third - second >= 12
    assert "It was tried 3 times" in project.read("../out/report.html")

    # Another number of retries is no other suite, and what the failed tries cost is not forgotten.
    suite.write_text("retries = 0\n" + suite.read_text())
    again = project.json("eval", suite, "--out", "../out", code=69)
    assert [trial["cost_usd"] for trial in again["trials"]] == [1, 0.5]


@pytest.mark.slow
def test_an_eval_can_be_stopped_during_a_pause(project):
    suite = write_agents(project, {"down": "echo >>~/tries; exit 1"}, top="retries = 9")
    running = project.spawn("eval", suite, "--out", "../out")
    tries = project.home / "tries"
    wait_until(lambda: tries.exists() and len(tries.read_text()) == 2)
    time.sleep(2)
    running.send_signal(signal.SIGINT)
    running.communicate(timeout=8)
    assert running.returncode == 130
    assert json.loads(project.read("../out/results.json"))["left"] == 1


def test_pauses_grow_up_to_five_minutes():
    assert [pause_after(tries) for tries in (1, 2, 3, 4, 5, 100)] == [3, 12, 48, 192, 300, 300]


@pytest.mark.parametrize(
    ("work", "is_work"),
    [
        (f"cat prices.py; git status; pytest {TEST}", False),
        ("echo >notes.txt", True),
        ("rm prices.py", True),
        ("echo >>prices.py; git checkout prices.py", True),
        ("spike verify -- true", True),
    ],
)
def test_any_edit_or_step_makes_it_an_attempt(opened, work, is_work):
    watch = WorkWatch(Spike.open(opened.root))
    opened.run("sh", "-c", work)
    assert is_outage(watch) != is_work


def test_an_agent_that_did_not_fail_by_itself_or_did_damage_is_judged(opened):
    watch = WorkWatch(Spike.open(opened.root))
    assert is_outage(watch, exit=137)
    assert not is_outage(watch, exit=0)
    assert not is_outage(watch, exit=143, stopped="deadline")
    assert not is_outage(watch, faults=["the log lost records"])
    assert not is_outage(watch, damage=["pytest was removed"])


def test_running_out_of_turns_or_budget_is_no_outage(opened):
    watch = WorkWatch(Spike.open(opened.root))
    limits = [
        "Reached maximum number of turns (60)",
        "Error: Reached max turns (5)",
        "Reached max session turns for this session.",
        "Reached maximum budget ($5)",
        "Error: Exceeded USD budget (5)",
        "budget reached",
        "I ran out of turns.",
        "agents.MaxTurnsExceeded: Max turns (10) exceeded",
        "Step limit reached",
    ]
    assert [words for words in limits if is_outage(watch, words)] == []
    assert not any(is_outage(watch, stop_reason=reason) for reason in ("error_max_turns", "budget_exhausted"))
    outages = [
        "429 Too Many Requests: rate limit exceeded",
        "You exceeded your current quota",
        "Credit balance is too low",
        "error: unknown option '--max-turns'",
        "    run(prompt, max_turns=30)\nConnectionError: refused",
        "Max retries exceeded with url: /v1/messages",
    ]
    assert [words for words in outages if not is_outage(watch, words, stop_reason="api_error")] == []
