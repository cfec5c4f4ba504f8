"""`make accuracy MACHINES="DIR..."`: review real commits idle, with every core busy, and with no namespaces.

It prints how many get the same answer each time. A review that has a result is not run again; delete the result to
repeat it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from accuracy.commits import commits_that_change_code
from accuracy.conditions import CONDITIONS
from support import SPIKE

OPTIONS = ("--json", "--thin", "--sandbox", "--repeat", "1")
MUST_AGREE = ("verdict", "reasons", "warnings", "kind")


def review(commit, wrapper):
    """Review one commit, and keep what is needed to compare the review with another."""
    with tempfile.TemporaryDirectory() as out:
        command = [*wrapper, SPIKE, "review", f"{commit.id}^..{commit.id}", *OPTIONS, "--out", out]
        began = time.monotonic()
        done = subprocess.run(command, cwd=commit.clone, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        seconds = time.monotonic() - began
    said = json.loads(done.stdout or "{}")
    rows = {row["id"]: row for row in said.get("rules", ())}
    gaps = rows.get("inconclusive", {})
    behaviour = said.get("behaviour") or {}
    strength = said.get("strength") or {}
    return {
        "verdict": said.get("verdict", "unjudged"),
        "error": None if "verdict" in said else said.get("error") or done.stderr.decode(errors="replace")[-1000:],
        "reasons": said.get("reasons", []),
        "warnings": said.get("warnings", []),
        "kind": said.get("kind"),
        "rows": {rule: row["status"] for rule, row in rows.items()},
        "found": {rule: row["detail"] for rule, row in rows.items() if row["status"] in ("kill", "warning")},
        "inconclusive": gaps.get("details", []),
        "confinement": said.get("confinement"),
        "nearby": {count: behaviour.get(count) for count in ("tried", "changed", "unsteady", "not_tried")},
        "mutants": {count: strength.get(count) for count in ("caught", "survived", "not_tried")},
        "seconds": round(seconds, 1),
    }


def name_of(commit):
    """Name a commit with its clone, as in `parse/35b9ffb1c2`."""
    return f"{commit.clone.name}/{commit.id[:10]}"


def result_file(folder, commit, condition):
    """Give the file that keeps one review's result."""
    return folder / f"{name_of(commit)}.{condition}.json"


def measure(commits, condition, folder, jobs):
    """Review those of the commits that have no result for this condition. An idle machine reviews one at a time."""
    lacking = [commit for commit in commits if not result_file(folder, commit, condition).exists()]
    with CONDITIONS[condition]() as wrapper, ThreadPoolExecutor(1 if condition == "idle" else jobs) as pool:
        results = pool.map(lambda commit: review(commit, wrapper), lacking)
        for commit, result in zip(lacking, results, strict=True):
            path = result_file(folder, commit, condition)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(result, indent=1))
            print(f"{name_of(commit)} {condition}: {answer_of(result)} ({result['seconds']} s)", flush=True)


def results_of(commit, folder):
    """Read the results that a commit has so far, by their condition."""
    paths = {condition: result_file(folder, commit, condition) for condition in CONDITIONS}
    return {condition: json.loads(path.read_text()) for condition, path in paths.items() if path.exists()}


def answer_of(result):
    """Put what has to agree into one line."""
    return ", ".join(f"{key} {result[key]}" for key in MUST_AGREE if result[key])


def summary(results):
    """Say in lines how far the conditions agree. `results` holds each commit's results, by their condition."""
    lines = []
    complete = {name: found for name, found in results.items() if len(found) == len(CONDITIONS)}
    agreeing = 0
    for name, found in complete.items():
        answers = {condition: answer_of(result) for condition, result in found.items()}
        if len(set(answers.values())) > 1:
            lines.append(f"{name} differs:")
            lines += [f"  {condition}: {answer}" for condition, answer in answers.items()]
        elif found["idle"]["verdict"] == "unjudged":
            lines.append(f"{name} was never judged: {found['idle']['error']}")
        else:
            agreeing += 1
    lines.append(f"{agreeing} of {len(complete)} commits agree in all three conditions.")
    if len(complete) < len(results):
        lines.append(f"{len(results) - len(complete)} more still lack a condition.")

    for condition in CONDITIONS:
        reviews = [found[condition] for found in results.values() if condition in found]
        fixes = [result for result in reviews if result["kind"] == "fix"]
        inconclusive = [fix for fix in fixes if fix["rows"].get("inconclusive") in ("warning", "kill")]
        seconds = sum(result["seconds"] for result in reviews)
        counts = f"{len(inconclusive)} of {len(fixes)} fixes are inconclusive"
        lines.append(f"{condition}: {counts}; {len(reviews)} reviews took {seconds:.0f} s.")
    return lines


def used_landlock(results):
    """Tell whether Landlock, and nothing else, confined the reviews with no namespaces, if there are any."""
    reviews = [found["no-namespaces"] for found in results.values() if "no-namespaces" in found]
    confinements = {result["confinement"] for result in reviews} - {None}  # a review may need no run
    return not reviews or confinements == {"landlock"}


def main():
    """Make the reviews that are lacking, and sum up all of them."""
    parser = argparse.ArgumentParser(prog="make accuracy", description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, help="each with its packages installed")
    parser.add_argument("--commits", type=int, default=6, help="from each clone: the newest that change code")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many newer ones first")
    parser.add_argument("--condition", choices=CONDITIONS, action="append", help="run only this one")
    parser.add_argument("--results", type=Path, default=Path("accuracy-results/machines"))
    parser.add_argument("--jobs", type=int, default=2, help="reviews at a time, unless the machine is to be idle")
    options = parser.parse_args()

    commits = []
    for clone in options.clones:
        commits += commits_that_change_code(clone.resolve(), options.skip + options.commits)[options.skip :]
    for condition in options.condition or CONDITIONS:
        measure(commits, condition, options.results, options.jobs)

    results = {name_of(commit): results_of(commit, options.results) for commit in commits}
    print("\n".join(summary(results)))
    if not used_landlock(results):
        sys.exit(
            "The reviews with no namespaces did not use Landlock. Delete their results, and use Linux 6.2 or later."
        )


if __name__ == "__main__":
    main()
