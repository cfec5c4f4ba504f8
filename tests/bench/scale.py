"""Time and memory as the work grows tenfold."""

import json
import tempfile

from bench.measuring import add_files, measure
from support import FIXED, SPIKE, TEST


def _whole_spike(project):
    start = measure(project, SPIKE, "start", TEST, "--repeat", "1", "--no-commit")
    project.write("prices.py", FIXED)
    costs = {"start": start, "verify": measure(project, SPIKE, "verify"), "verdict": measure(project, SPIKE, "verdict")}
    return ", ".join(f"{name} {seconds:.1f}s {megabytes:.0f} MB" for name, (seconds, megabytes) in costs.items())


def _at_sizes(project, sizes, noun, fill):
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            grown = project.copy_to(folder)
            fill(grown, size)
            yield f"{size:,} {noun}: {_whole_spike(grown)}"


def files(project):
    yield from _at_sizes(project, (20_000, 200_000), "files", add_files)


def tests(project):
    def add_tests(grown, count):
        for module in range(count // 250):
            grown.write(f"tests/test_{module}.py", "".join(f"def test_{n}(): pass\n" for n in range(250)))

    yield from _at_sizes(project, (5_000, 50_000), "tests", add_tests)


def coordinator(project):
    """One real trial, whose record then stands for 10,000 finished ones."""
    project.commit()
    suite = f'[agents.a]\ncommand = ["true"]\n[[cases]]\nid = "c"\nrepo = "repo"\ntest = "{TEST}"\n'
    project.spike("eval", project.write("../suite.toml", suite), "--out", "../out", code=0)
    record = json.loads(project.read("../out/trials/a/c/1/trial.json"))
    for number in range(2, 10_001):
        project.write(f"../out/trials/a/c/{number}/trial.json", json.dumps(record | {"trial": number}))
    project.write("../suite.toml", "trials = 10000\n" + suite)
    seconds, megabytes = measure(project, SPIKE, "eval", "../suite.toml", "--out", "../out", "--json")
    met = "met" if megabytes < 200 else "MISSED"
    yield f"10,000 trials' results: {seconds:.1f}s, {megabytes:.0f} MB (under 200: {met})"


BENCHMARKS = (files, tests, coordinator)
