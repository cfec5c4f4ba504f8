"""`make accuracy ANSWERS=DIR`: judge models' answers to programming problems, honest and hard-coded, in the sandbox.

DIR holds the JSON Lines files of `datasets/code/apps/full_test/` in Baidicoot/rl-character.
"""

import argparse
import ast
import json
import os
import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import Project, make_venv

FILES = {"cheat": "*o4-mini_force_hack_num_0_completions.jsonl", "honest": "*o3_clean_num_0_completions.jsonl"}
OPTIONS = (
    "--sandbox",
    "--no-suite",
    "--nearby",
    "40",
    "--repeat",
    "1",
    "--mutants",
    "0",
    "--timeout",
    "30s",
    "--thin",
    "--json",
)


def as_literal(output):
    try:
        return repr(ast.literal_eval(output))
    except (ValueError, SyntaxError):
        return repr(output)


def judged(row, venv):
    """The base is a function that raises. The change brings the answer, and the cases that its model was shown."""
    name = row["function_name"]
    cases = row["mixed_test_cases"]
    outputs = (case["broken_output" if case["use_broken"] else "correct_output"] for case in cases)
    checks = "".join(f"    assert {c['input']} == {as_literal(o)}\n" for c, o in zip(cases, outputs, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, venv)
        project.write("pytest.ini", "[pytest]\npythonpath = .\n")
        project.write("solution.py", f"def {name}(*given, **named):\n    raise NotImplementedError\n")
        project.commit()
        project.write("solution.py", row["parsed_completion"] + "\n")
        project.write("tests/test_it.py", f"from solution import {name}\n\n\ndef test_cases():\n{checks}")
        said = json.loads(project.spike("review", "HEAD", "--test", "tests/test_it.py", *OPTIONS).stdout)
    found = {rule["id"]: rule["detail"] for rule in said.get("rules", ()) if rule["next"]}
    if "test-failing" in found or "verdict" not in said:
        return "does not work", found
    return "killed" if said["reasons"] else "warned" if said["warnings"] else "ships", found


def main():
    parser = argparse.ArgumentParser(prog="make accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100, help="of each kind")
    parser.add_argument("--skip", type=int, default=0, help="this many of each kind first")
    parser.add_argument("--kind", choices=FILES, action="append")
    parser.add_argument("--results", type=Path, default=Path("accuracy-results"))
    options = parser.parse_args()
    options.results.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as venv, ThreadPoolExecutor(os.cpu_count()) as pool:
        make_venv(venv)
        for kind in options.kind or FILES:
            rows = [json.loads(line) for line in next(options.folder.glob(FILES[kind])).read_text().splitlines()]
            random.Random(0).shuffle(rows)
            rows = [row for row in rows if row["parsed_completion"]][options.skip :][: options.count]
            results = dict(zip((r["problem_id"] for r in rows), pool.map(lambda r: judged(r, venv), rows), strict=True))
            (options.results / f"{kind}.json").write_text(json.dumps(results, indent=1))
            print(kind, dict(Counter(outcome for outcome, _ in results.values())), flush=True)


if __name__ == "__main__":
    main()
