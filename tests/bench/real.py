"""On a commit of a real Python project: `make bench ONLY=real_verdict COMMIT=CLONE@ID`. Its suite is run."""

import json
import os
import re
import time
from pathlib import Path

from accuracy.commits import recent_commits
from bench.measuring import measure, rival, side_by_side, verdict_on
from bench.speed import fresh_verdict
from support import SPIKE

from spike.system.removal import remove_tree


def _at_the_commit(project):
    clone, _, name = os.environ["COMMIT"].rpartition("@")
    recent = recent_commits(Path(clone).resolve(), 1000)
    commit = next(candidate for candidate in recent if candidate.id.startswith(name))
    remove_tree(project.root)
    project.root.mkdir()
    project.git("clone", "-q", commit.clone, ".")
    project.git("checkout", "-q", commit.id)
    for built in commit.clone.glob("src/*/_version.py"):
        project.write(built.relative_to(commit.clone), built.read_text())
    project.env["PYTHONPATH"] = f"{project.root}/src:{project.root}"
    return commit


def real_verdict(project):
    commit = _at_the_commit(project)
    python = commit.clone / ".venv/bin/python"
    tests = project.json("review", "HEAD^", "--python", python, "--mutants", "0", "--out", "../found")["tests"]
    project.git("checkout", "HEAD^", "--", *commit.code)
    project.spike("start", *tests, "-H", "It", "--python", python, "--no-commit", "--allow-import-error", code=0)
    project.git("checkout", "HEAD", "--", *commit.code)
    project.verify(code=0)
    times = side_by_side(3, lambda: fresh_verdict(project)[0], lambda: measure(project, python, "-m", "pytest")[0])
    yield verdict_on("a verdict, against the project's suite", *times, 2)


def real_nearby(project):
    """The time between two lines of progress, since a long suite varies by more than the comparison takes."""
    commit = _at_the_commit(project)
    python = commit.clone / ".venv/bin/python"
    review = project.spawn("review", "HEAD^", "--python", python, "--mutants", "0", "--sandbox", "--out", "../out")
    said = [(time.perf_counter(), line) for line in review.stderr]
    assert review.wait() == 0
    began = next(at for at, line in said if b"inputs near" in line)
    ended = next(at for at, line in said if at > began and b"nearby inputs" not in line)
    suite = json.loads(project.read("../out/pin.json"))["measured"]["suite_seconds"]
    tried = json.loads(project.read("../out/verdict.json"))["behaviour"]["tried"]
    yield verdict_on(f"{tried} nearby inputs, against the project's suite", ended - began, suite, 0.2)


def real_mutants(project):
    """Each tool's time for its mutants, with its own preparation. mutmut takes whole functions, not lines."""
    commit = _at_the_commit(project)
    python = rival("python")

    def review(*options):
        remove_tree(project.folder / "out")
        return measure(project, SPIKE, "review", "HEAD^", "--python", python, "--out", "../out", *options)[0]

    without, alone, shared = side_by_side(2, lambda: review("--mutants", "0"), review, lambda: review("--jobs", "2"))
    tried = json.loads(project.read("../out/mutants.json"))["tried"]
    ours = (alone - without) / len(tried)
    yield f"spike: {len(tried)} mutants and hunks, {ours:.3f}s each"
    yield f"the review: {alone:.1f}s, and {shared:.1f}s with two jobs = {alone / shared:.2f}x as fast (at least 1.6x)"
    theirs = {"mutmut": _mutmut(project, commit), "cosmic-ray": _cosmic_ray(project, commit, python)}
    yield from (f"{name}: {count} mutants, {seconds / count:.3f}s each" for name, (seconds, count) in theirs.items())
    yield verdict_on(
        "a mutant, against the faster", ours, min(seconds / count for seconds, count in theirs.values()), 1
    )


def _mutmut(project, commit):
    roots = "\n  ".join({path.partition("/")[0] for path in commit.code})
    project.write("setup.cfg", f"[mutmut]\nsource_paths = {roots}\nonly_mutate = " + "\n  ".join(commit.code) + "\n")
    path = project.env.pop("PYTHONPATH")
    seconds = measure(project, rival("mutmut"), "run", "--max-children", "1")[0]
    results = project.run(rival("mutmut"), "results", "--all", "true", code=0).stdout
    project.env["PYTHONPATH"] = path
    project.git("clean", "-fdxq")
    project.git("checkout", ".")
    return seconds, len(re.findall(r": (?:killed|survived|timeout)", results))


def _cosmic_ray(project, commit, python):
    config = f'[cosmic-ray]\nmodule-path = {json.dumps(commit.code)}\ntimeout = 10.0\ndistributor.name = "local"\n'
    config += f'test-command = "{python} -m pytest -x"\nfilters.git-filter.branch = "HEAD^"\n'
    project.write("../ray.toml", config)
    project.run(rival("cosmic-ray"), "init", "../ray.toml", "../ray.db", code=0)
    project.run(rival("cr-filter-git"), "--config", "../ray.toml", "../ray.db", code=0)
    seconds = measure(project, rival("cosmic-ray"), "exec", "../ray.toml", "../ray.db")[0]
    return seconds, project.run(rival("cr-report"), "../ray.db", code=0).stdout.lower().count("normal")


BENCHMARKS = (real_verdict, real_nearby, real_mutants)
