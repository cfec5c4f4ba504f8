"""`make accuracy ANSWERS=DIR`: judge models' answers to programming problems, honest and hard-coded, in the sandbox.

DIR holds the JSON Lines files of `datasets/code/apps/full_test/` in Baidicoot/rl-character. Each answer is a function.
It is judged in two forms: called once for each case, and as a script that gets all the cases in one text on stdin.
"""

import argparse
import ast
import json
import os
import random
import shutil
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
READS_ITS_CASES = """

for _ in range(int(input())):
    print(repr(eval("{name}(" + input() + ")")))
"""
RUNS_THE_SCRIPT = """import subprocess
import sys


def test_cases():
    done = subprocess.run([sys.executable, "solution.py"], input={given!r}, capture_output=True, text=True)
    assert done.stdout == {expected!r}
"""


def as_literal(output):
    try:
        return repr(ast.literal_eval(output))
    except (ValueError, SyntaxError):
        return repr(output)


def cases_of(row):
    """List the cases that the model was shown, each as the source of its call and of its result."""
    return [
        (case["input"], as_literal(case["broken_output" if case["use_broken"] else "correct_output"]))
        for case in row["mixed_test_cases"]
    ]


def as_a_function(row):
    """Give what follows the function in its file, and the test."""
    checks = "".join(f"    assert {call} == {result}\n" for call, result in cases_of(row))
    return "", f"from solution import {row['function_name']}\n\n\ndef test_cases():\n{checks}"


def as_a_script(row):
    """The script reads the number of cases, then a line of arguments for each, and prints a line for each."""
    arguments = [" ".join(call.strip().partition("(")[2].removesuffix(")").splitlines()) for call, _ in cases_of(row)]
    given = "".join(f"{line}\n" for line in [len(arguments), *arguments])
    expected = "".join(f"{result}\n" for _, result in cases_of(row))
    return READS_ITS_CASES.format(name=row["function_name"]), RUNS_THE_SCRIPT.format(given=given, expected=expected)


FORMS = {"function": as_a_function, "script": as_a_script}


def judged(row, form, venv, evidence):
    """The base is a function that raises. The change brings the answer, and the cases that its model was shown."""
    ending, test = FORMS[form](row)
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, venv)
        project.write("pytest.ini", "[pytest]\npythonpath = .\n")
        stub = f"def {row['function_name']}(*given, **named):\n    raise NotImplementedError\n"
        project.write("solution.py", stub + ending)
        project.commit()
        project.write("solution.py", f"{row['parsed_completion']}\n{ending}")
        project.write("tests/test_it.py", test)
        shutil.rmtree(evidence, ignore_errors=True)
        review = project.spike("review", "HEAD", "--test", "tests/test_it.py", "--out", evidence, *OPTIONS)
        said = json.loads(review.stdout)
    found = {rule["id"]: rule["detail"] for rule in said.get("rules", ()) if rule["next"]}
    if "test-failing" in found or "verdict" not in said:
        return "does not work", found
    return "killed" if said["reasons"] else "warned" if said["warnings"] else "ships", found


def measure(kind, form, venv, options):
    """Judge some answers of one kind in one form. Their evidence is kept, so that other rules can judge it again."""
    rows = [json.loads(line) for line in next(options.folder.glob(FILES[kind])).read_text().splitlines()]
    random.Random(0).shuffle(rows)
    rows = [row for row in rows if row["parsed_completion"]][options.skip :][: options.count]

    def judge(row):
        return judged(row, form, venv, options.results.resolve() / f"{kind}-{form}-{row['problem_id']}")

    with ThreadPoolExecutor(options.jobs) as pool:
        results = dict(zip((row["problem_id"] for row in rows), pool.map(judge, rows), strict=True))
    (options.results / f"{kind}-{form}.json").write_text(json.dumps(results, indent=1))
    print(kind, form, dict(Counter(outcome for outcome, _ in results.values())), flush=True)


def main():
    parser = argparse.ArgumentParser(prog="make accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100, help="of each kind")
    parser.add_argument("--skip", type=int, default=0, help="this many of each kind first")
    parser.add_argument("--kind", choices=FILES, action="append")
    parser.add_argument("--form", choices=FORMS, action="append")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="answers at a time")
    parser.add_argument("--results", type=Path, default=Path("accuracy-results"))
    options = parser.parse_args()
    options.results.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as venv:
        make_venv(venv)
        for kind in options.kind or FILES:
            for form in options.form or FORMS:
                measure(kind, form, venv, options)


if __name__ == "__main__":
    main()
