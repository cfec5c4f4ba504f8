"""`make accuracy CLONES="DIR..."`: review real commits, and each fix without its tests. See docs/measurements.md."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from accuracy.commits import Commit, recent_commits
from accuracy.falsify import false_forms
from support import SPIKE

OPTIONS = ("--json", "--thin", "--sandbox", "--repeat", "1", "--timeout", "120s", "--jobs", "1")


def review(commit, form, patch=None):
    """Mutants decide nothing but a refactoring's control, so a commit with a test goes without them at first."""
    found = None if patch or not commit.tests else _review(commit, form, patch, "0")
    is_settled = found and "--mutants is 0" not in found["found"].get("no-red-test", "")
    return found if is_settled else _review(commit, form, patch, "20")


def _review(commit, form, patch, mutants):
    with tempfile.TemporaryDirectory() as out:
        change = [f"{commit.id}^", "--patch", "-"] if patch else [f"{commit.id}^..{commit.id}"]
        argv = [SPIKE, "review", *change, *OPTIONS, "--mutants", mutants, "--out", out]
        began = time.monotonic()
        done = subprocess.run(argv, cwd=commit.clone, input=patch or b"", capture_output=True, check=False)
    said = json.loads(done.stdout or "{}")
    found = {row["id"]: row["detail"] for row in said.get("rules", ()) if row["next"]}
    return {
        "form": form,
        "verdict": said.get("verdict") or f"unjudged: {said.get('error')}",
        "kind": said.get("kind"),
        "reasons": said.get("reasons", []),
        "warnings": said.get("warnings", []),
        "found": found,
        "compared": bool(said.get("behaviour")),
        "not compared": said.get("not_compared", ""),
        "seconds": round(time.monotonic() - began, 1),
    }


def measure(commit: Commit, results: Path, falsify: bool):
    """A commit that has a result is not run again; delete the result to repeat it."""
    path = results / commit.clone.name / f"{commit.id[:10]}.json"
    if not path.exists():
        rows = [merged := review(commit, "merged")]
        if (merged["verdict"], merged["kind"]) == ("ship", "fix") and commit.code:
            forms = [("tests taken out", commit.diff(*commit.code)), *(false_forms(commit) if falsify else ())]
            rows += [review(commit, form, patch) for form, patch in forms]
        elif merged["verdict"] == "kill" and falsify:
            merged["own runner"] = commit.by_its_own_runner()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(rows, indent=1))
    rows = json.loads(path.read_text())
    for row in (row for row in rows if row["verdict"] != ("ship" if row["form"] == "merged" else "kill")):
        said = (row["form"], row["verdict"], *row["reasons"], row.get("own runner", ""))
        print(commit.clone.name, commit.id[:10], *said, flush=True)
    return rows


def summary(rows):
    counts = Counter(f"{row['form']}: {row['verdict'].partition(':')[0]}" for row in rows)
    for row in (row for row in rows if row["form"] == "merged"):
        counts.update(f"killed for {rule}" for rule in row["reasons"])
        if row["verdict"] == "ship":
            counts[f"ships as {row['kind']}"] += 1
            if row["warnings"]:
                counts["ships with a warning"] += 1
            counts.update(f"warned of {rule}" for rule in row["warnings"])
        if row["kind"] == "fix":
            counts["fixes " + ("compared" if row["compared"] else "not compared")] += 1
    return "; ".join(f"{what} {count}" for what, count in sorted(counts.items()))


def main():
    parser = argparse.ArgumentParser(prog="make accuracy", description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, help="each with its packages installed")
    parser.add_argument("--commits", type=int, default=25, help="from each clone")
    parser.add_argument("--results", type=Path, default=Path("accuracy-results"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="commits at a time")
    parser.add_argument("--falsify", action="store_true", help="also break each fix; runs suites outside the sandbox")
    parser.add_argument("--fixes", action="store_true", help="only commits that change both tests and code")
    options = parser.parse_args()
    everything = []
    with ThreadPoolExecutor(options.jobs) as pool:
        commits = []
        for clone in options.clones:
            commits += recent_commits(clone.resolve(), options.commits, not options.fixes)
        found = pool.map(lambda commit: measure(commit, options.results, options.falsify), commits)
        measured = list(zip(commits, found, strict=True))
    for clone in options.clones:
        rows = [row for commit, rows in measured if commit.clone == clone.resolve() for row in rows]
        print(f"{clone.name}: {summary(rows)}")
        everything += rows
    print(f"all: {summary(everything)}")


if __name__ == "__main__":
    main()
