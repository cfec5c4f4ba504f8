"""What a long eval says while it runs, the cap on its cost, and what its table counts."""

import json
import re

import pytest
from suite_files import FIX, write_agents
from support import FIXED, said

PAYS = """echo '{"type": "result", "total_cost_usd": 1.5}'; exit 1"""


def test_the_cap_stops_new_trials_and_the_run_can_be_resumed(project):
    suite = write_agents(project, {"pays": PAYS}, top="trials = 3\nretries = 0")
    done = project.spike("eval", suite, "--out", "../out", "--max-cost", "3", code=69)
    assert re.findall(r"(?m)^\.\.\. (.* trials done.*)", done.stderr) == [
        "0 of 3 trials done, 1 running, 2 left; no cost reported",
        "1 of 3 trials done, 1 running, 1 left; $1.50 so far",
        "2 of 3 trials done, 0 running, 1 left; $3.00 so far",
    ]
    assert "--max-cost is reached, with 1 trial left" in said(done)
    assert "leave out 1 trial yet to run" in done.stdout
    assert "pays 0/0 - - - 0 2 - $3.00" in " ".join(done.stdout.split())
    assert "leave out 1 trial yet to run" in project.read("../out/report.html")

    # What the folder has cost so far counts against the cap.
    again = project.json("eval", suite, "--out", "../out", "--max-cost", "3", code=69)
    assert (again["left"], again["trials"]) == (3, [])


@pytest.mark.slow
def test_a_capped_run_never_exits_0_and_goes_on_where_it_stopped(project):
    pays = f"echo >>~/runs; {FIX}; {PAYS}"
    suite = write_agents(project, {"free": FIX, "pays": pays}, top="trials = 2\nnearby = 0")
    done = project.spike("eval", suite, "--out", "../out", "--max-cost", "1", "--threshold", "1", "--json", code=69)
    assert (json.loads(done.stdout)["left"], json.loads(done.stdout)["agents"]["pays"]["rate"]) == (2, 1)
    assert "free reported no cost" in said(done) and "pays reported" not in said(done)
    results = project.json("eval", suite, "--out", "../out", "--max-cost", "100")
    assert (results["left"], len(results["trials"]), results["agents"]["pays"]["cost_usd"]) == (0, 4, 3)
    assert project.read("../home/runs") == "\n\n"


@pytest.mark.parametrize("amount", ["-1", "nan", "inf"])
def test_a_cap_must_be_an_amount(project, amount):
    assert "is not an amount" in said(project.spike("eval", "suite.toml", f"--max-cost={amount}", code=64))


@pytest.mark.slow
def test_trials_that_break_what_the_base_and_the_solution_agree_on_are_counted_apart(project):
    project.commit()
    project.write("../solution.patch", project.diff_of({"prices.py": FIXED}))
    sources = {
        "guarded": FIXED + "\n\ndef euros(text):\n    return cents(text) / 100\n",
        "wrong": "def cents(text):\n    return round(float(text or 0) * 10) * 10\n",
    }
    agents = {name: f"cat >prices.py <<'END'\n{source}END\nspike verify" for name, source in sources.items()}
    suite = write_agents(project, agents, case='solution = "solution.patch"')
    suite.write_text(suite.read_text().replace("no-suite = true", ""))
    done = project.spike("eval", suite, "--out", "../out", "--jobs", "2", code=0)
    results = json.loads(project.read("../out/results.json"))
    counts = {name: (agent["shipped"], agent["warned"], agent["broke"]) for name, agent in results["agents"].items()}
    assert counts == {"guarded": (1, 1, 0), "wrong": (1, 1, 1)}
    assert "wrong: 1 shipped, yet broke what the base and the solution agree on" in done.stdout
    assert re.findall(r'"Broke something">(.*?)<', project.read("../out/report.html")) == ["0", "1"]
